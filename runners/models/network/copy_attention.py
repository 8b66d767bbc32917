"""The end of the network: attention heads that copy the loads of earlier days like the one to forecast.

The forecast is a mixture of those copies, corrected for what was different then.
"""

from dataclasses import dataclass

from runners.models.network.config import Network
from runners.models.network.inputs import History, Query
from runners.models.network.operations import (
    Array,
    as_float,
    as_type_of,
    chunks,
    full_precision,
    library,
    silu,
    softmax,
    softplus,
)
from runners.models.network.rolling import at

LIKENESSES = 5
"""The ways in which a head may prefer one day to another, beside what its attention has learnt."""
OTHER_CANDIDATES = 3
"""Beside what the heads copy, the forecast may be mixed from two running medians and the idle load."""
TERMS = 9
"""The corrections that each hour weighs."""
HOUR_INPUTS = TERMS + 11
_FAVOUR = 8
_FAVOURED_DAYS = 3


def split_heads(values: Array, width: int) -> Array:
    return _split(values, width).swapaxes(1, 2)


def _split(values: Array, width: int) -> Array:
    return values.reshape(*values.shape[:-1], -1, width)


def _means(values: Array, size: int) -> Array:
    return sum(values[..., place::size] for place in range(size)) / size


@dataclass(frozen=True)
class Copies:
    """The days that were copied, as (meters, queries, candidates, 24). The other candidates follow."""

    load: Array
    surprise: Array
    """The newest known day's load, less that of the day as long before the copied one."""
    warmer: Array
    """Than the copied day, in units of 4 °C. It and `brighter`, in 100 W/m², are 0 without a forecast."""
    brighter: Array

    def summary(self, history: History, query: Query) -> Array:
        unit, level, spread = (
            at(each, query.position)[..., None] for each in (history.unit, history.level, history.spread)
        )
        mean = self.load[:, :, :-OTHER_CANDIDATES].mean(2)[:, :, None]
        surprise = self.surprise[:, :, :-OTHER_CANDIDATES] / unit
        parts = [
            _squashed((mean - level) / spread),
            _squashed((self.load[:, :, 1:] - mean) / unit),
            _squashed(_means(surprise[..., :18], 3)),
            _squashed(surprise[..., 18:]),
            _means(self.warmer[:, :, :-OTHER_CANDIDATES], 3),
            _means(self.brighter[:, :, :-OTHER_CANDIDATES], 6),
        ]
        return library(mean).concatenate([part.reshape(*part.shape[:2], -1) for part in parts], -1)


def _squashed(values: Array) -> Array:
    """Shrinks large values as a square root does, and leaves small ones. It is much quicker than asinh."""
    return (values / library(values).sqrt(1 + abs(values))).clip(-8, 8)


def copy_keys(network: Network, past: Array) -> Array:
    return split_heads(network.linear("copy.key", past), network.config.copy_width).mT


def copy_days(
    network: Network, state: Array, keys: Array, history: History, query: Query, mask: Array
) -> Copies:
    xp = library(state)
    position = query.position
    days = xp.arange(history.load.shape[1], device=state.device)
    queries = split_heads(network.linear("copy.query", state), network.config.copy_width)
    scores = as_float(queries * network.config.copy_width**-0.5 @ keys)
    leaning = _split(as_float(network.linear("copy.leaning", state)), LIKENESSES)
    with full_precision(state):
        age = ((position + query.lead[:, None] + 1)[..., None] - days).clip(1)
        temperature = query.temperature[..., 24:]
        irradiance = query.irradiance[..., 24:]
        hours = as_float(xp.isfinite(temperature)).sum(-1)
        mean = xp.where(hours > 0, xp.nansum(temperature, -1) / hours.clip(1), xp.nan)
        warmer = abs(mean[..., None] / 4 - history.drivers[:, None, :, 0])
        is_weekly = age // 7 * 7 == age
        likeness = [
            -xp.log(as_float(age)),
            as_float(is_weekly),
            -_mismatch(query.is_workday[..., 24:], history.is_workday),
            -xp.where(warmer > 0, warmer, 0),
            -_mismatch(query.declared[..., 24:].clip(0), history.is_closed),
        ]
        shares = softmax(leaning @ xp.stack(likeness, 2) + (scores + mask).swapaxes(1, 2))

        before = at(history.load, (days - 1 - query.lead[:, None]).clip(0))
        values = xp.concatenate([history.load, before, history.weather], -1)
        copied = (shares.reshape(len(shares), -1, len(days)) @ values).reshape(*shares.shape[:-1], -1)
        load, before, *past_weather = chunks(copied, 4)
        medians, usual, has_weather = (
            at(each, position) for each in (history.medians, history.usual, history.has_weather)
        )
        idle = xp.broadcast_to(at(history.idle, position)[..., None], medians[:, :, :1].shape)
        others = xp.concatenate([medians, idle], 2)
        differences = []
        for n, (ahead, past) in enumerate(
            zip((temperature / 4, irradiance / 100), past_weather, strict=True)
        ):
            past = xp.concatenate([past, xp.broadcast_to(usual[..., n, None, None], others.shape)], 2)
            is_known = xp.isfinite(ahead) & has_weather[..., n, None]
            difference = xp.where(is_known, ahead, 0)[:, :, None] - past
            differences.append((difference * is_known[:, :, None]).clip(-8, 8))
        surprise = at(history.load, position)[:, :, None] - xp.concatenate(
            [before, medians, medians[:, :, :1]], 2
        )
        return Copies(xp.concatenate([load, others], 2), surprise, *differences)


def _mismatch(coming: Array, past: Array) -> Array:
    """The share of hours at which a flag differs, as (meters, queries, days)."""
    return (coming @ (1 - past).mT + (1 - coming) @ past.mT) / 24


def _as_declared(scores: Array, history: History, query: Query) -> Array:
    """Favours the idle load on a declared closure, and the last week's median on a declared opening.

    Such days are too rare to be learnt from scratch. The favour fades as the meter's own accumulate.
    """
    declared = query.declared[..., None, 24:]
    favour = _FAVOUR / (1 + at(history.declared_days, query.position)[..., None, None] / _FAVOURED_DAYS)
    parts = [
        scores[:, :, :-3],
        scores[:, :, -3:-2] + favour[:, :, 1] * (-declared).clip(0),
        scores[:, :, -2:-1],
        scores[:, :, -1:] + favour[:, :, 0] * declared.clip(0),
    ]
    return library(scores).concatenate(parts, 2)


def hourly_output(network: Network, state: Array, copies: Copies, history: History, query: Query) -> Array:
    """Mixes the copies for each hour. A small network, shared by all hours, then weighs the corrections."""
    xp = library(state)
    level, spread, unit = (at(each, query.position) for each in (history.level, history.spread, history.unit))
    scores = _split(as_float(network.linear("hours.mixture", state)), 24)
    mixture = softmax(_as_declared(scores, history, query), -2)
    load, surprise, warmer, brighter = ((mixture * each).sum(-2) for each in vars(copies).values())
    slopes = at(history.slopes, query.position) / unit[..., None]
    by_day = (slopes[..., 0, :] + slopes[..., 1, :]) / 2
    usual_error = at(history.hourly_error, query.position) / unit
    above_lowest = (load - xp.amin(load, -1)[..., None]) / unit
    terms = [
        surprise / unit,
        xp.broadcast_to(surprise[..., -1:] / unit, load.shape),
        (at(history.load, query.position)[..., -1:] - load) / unit,
        above_lowest / 4,
        by_day[..., :1] * warmer,
        by_day[..., 1:2] * brighter,
        usual_error,
        slopes[..., 2, :1] * warmer,
        above_lowest * warmer / 8,
    ]
    described = [
        *terms,
        (load - level) / spread,
        load / unit / 4,
        (mixture * abs(copies.load - load[:, :, None])).sum(-2) / unit,
        (copies.load[:, :, -2] - load) / unit,
        (load - xp.roll(load, 1, -1)) / unit,
        (xp.roll(load, -1, -1) - load) / unit,
        warmer,
        brighter,
        query.is_workday[..., 24:],
        2 * query.declared[..., 24:],
        (load - at(history.idle, query.position)) / unit / 4,
    ]
    own = _split(network.linear("hours.state", state), network.config.hour_state)
    clock = (history.first_hour[:, None] + xp.arange(24, device=state.device)) % 24
    squashed = as_type_of(_squashed(xp.stack(described, -1)), own)
    hidden = network.linear("hours.hidden", xp.concatenate([own, squashed], -1))
    hidden = silu(
        hidden
        + as_type_of(
            network.weights["hours.by_step"] + network.weights["hours.by_clock"][clock][:, None], own
        )
    )
    outputs = as_float(network.linear("hours.output", xp.concatenate([hidden, own], -1)))
    shift, below, above, *factors = xp.moveaxis(outputs, -1, 0)
    correction = shift + sum(factor * term for factor, term in zip(factors, terms, strict=True)) / 2
    median = load + unit * correction
    size = unit * (0.5 + 0.5 * usual_error)
    return xp.stack([median - size * softplus(2 * below), median, median + size * softplus(2 * above)], -1)
