"""Draws batches of windows from the corpus, varied and degraded as real sites' data are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from pretraining import synthetic
from pretraining.corpus import Meter, Series
from pretraining.synthetic import between, spells, wander
from runners.models.network.config import Config
from runners.models.network.inputs import LONGEST_LEAD, Query, Window
from runners.models.network.training import Examples
from runners.panel import Values

WINDOW_DAYS = Config().window_days
_DRAWN_DAYS = WINDOW_DAYS + LONGEST_LEAD + 2
_LEAD_SHARES = np.array([0.62, 0.18, 0.06, *[0.14 / (LONGEST_LEAD - 2)] * (LONGEST_LEAD - 2)])
_FOLDER_WEIGHTS = {"houses": 2.0, "oslo": 2.0, "germany": 1.5, "cambridge": 0.8}
_ARRAYS = ("load", "temperature", "irradiance", "is_workday")


@dataclass(frozen=True)
class Drawn:
    """One window, before it is cut into days."""

    read: Series
    """The load as read and the weather as observed."""
    ahead: Series
    """The load to forecast, and the weather as forecast."""
    lead: int
    observed_hours: int = 24
    """How many of a query's 48 hours have passed by the origin. Late readings leave more than 24."""
    forecast_hours: int = 48
    """And how many lie within the horizon."""


class Sampler:
    """A meter is drawn by the square root of its length, and a little more often if its kind is rare."""

    def __init__(self, meters: Sequence[Meter]) -> None:
        self._meters = meters
        weights = [np.isfinite(m.series.load).sum() ** 0.5 * _FOLDER_WEIGHTS.get(m.folder, 1) for m in meters]
        self._shares = np.array(weights) / sum(weights)
        self._neighbours = defaultdict(list)
        for meter in meters:
            self._neighbours[meter.site, meter.commodity].append(meter.series)

    def batch(self, rng: Generator, size: int) -> Examples:
        return as_examples([_degraded(rng, self._draw(rng)) for _ in range(size)])

    def _draw(self, rng: Generator) -> Series:
        """Draws whole days from a local midnight, which hold at least four weeks of a load that varies."""
        while True:
            meter = self._meters[rng.choice(len(self._meters), p=self._shares)]
            spare = max(meter.series.load.size // 24 - _DRAWN_DAYS, 0)
            start = 24 * (
                meter.series.first_hour // 24 + int(np.clip(rng.integers(-20, spare + 20), 0, spare))
            )
            series = cut(meter.series, start, _DRAWN_DAYS)
            if (np.abs(np.diff(series.load)) > 0).sum() > 28 * 8:
                break
        load = _unit_sized(series.load)
        if rng.random() < 0.2:
            others = self._neighbours[meter.site, meter.commodity]
            other = cut(others[rng.integers(len(others))], start, _DRAWN_DAYS).load
            load = load + between(rng, 0.2, 1.5) * _unit_sized(other) if np.isfinite(other).all() else load
        return _varied(rng, replace(series, load=load), is_electric=meter.commodity == "electricity")


def cut(series: Series, first_hour: int, days: int) -> Series:
    rows = first_hour - series.first_hour + np.arange(24 * days)
    inside = (rows >= 0) & (rows < series.load.size)
    arrays = [np.where(inside, getattr(series, name).take(rows, mode="clip"), np.nan) for name in _ARRAYS]
    return Series(first_hour, arrays[0], arrays[1], arrays[2], np.nan_to_num(arrays[3]))


def as_examples(drawn: Sequence[Drawn]) -> Examples:
    """Gives each window a query at the end of every day."""

    def days(values: Values, first: int, count: int) -> Values:
        return np.hstack([values.reshape(-1, 24)[first + n :][:WINDOW_DAYS] for n in range(count)])

    def coming(one: Drawn, name: str) -> Values:
        values = days(getattr(one.ahead, name), one.lead, 2)
        if name in ("temperature", "irradiance"):
            values[:, one.forecast_hours :] = np.nan
            values[:, : one.observed_hours] = days(getattr(one.read, name), one.lead, 2)[
                :, : one.observed_hours
            ]
        return values

    def stacked(arrays: list[Values]) -> Values:
        return np.stack(arrays).astype(np.float32)

    past: list[np.ndarray] = [
        stacked([days(getattr(one.read, name), 0, 1) for one in drawn]) for name in _ARRAYS
    ]
    load, *ahead = (stacked([coming(one, name) for one in drawn]) for name in _ARRAYS)
    past.append(np.array([one.read.first_hour for one in drawn]))
    asked = [
        np.tile(np.arange(WINDOW_DAYS), (len(drawn), 1)),
        np.array([one.lead for one in drawn]),
        *ahead,
    ]
    return Examples(Window(*past), Query(*asked), load[..., 24:])


def _unit_sized(load: Values) -> Values:
    return load / (np.abs(np.nan_to_num(load)).mean() + 1e-9)


def _varied(rng: Generator, series: Series, *, is_electric: bool) -> Series:
    """Makes another building of it: a new load or an added one, other closures, and another level."""
    load, temperature, irradiance, is_workday = (
        getattr(series, name).reshape(-1, 24).copy() for name in _ARRAYS
    )
    days = len(load)
    weekday, workdays = (series.first_hour // 24 + np.arange(days) + 3) % 7, is_workday[:, 0].copy()
    has_weather = np.isfinite(temperature).mean() > 0.9
    kind = rng.choice(["real", "business", "home", "plant"], p=[0.77, 0.13, 0.06, 0.04])
    if kind == "business":
        load = _unit_sized(synthetic.business(rng, weekday, workdays))
    elif kind == "home":
        load = _unit_sized(synthetic.home(rng, workdays))
    elif kind == "plant" and has_weather:
        load = load * between(rng, 0.01, 0.3)
    if has_weather and (kind == "plant" or rng.random() < (0.15 if kind == "real" else 0.4)):
        timetable = synthetic.opening_hours(rng, weekday, workdays)
        added = synthetic.plant(rng, _bridged(temperature), np.nan_to_num(irradiance), timetable)
        load = load + added * (1 if kind == "plant" else between(rng, 0.05, 1.5))
    if is_electric and rng.random() < 0.06:
        irradiance = irradiance if np.isfinite(irradiance).mean() > 0.9 else synthetic.sunshine(rng, days)
        shade = np.exp(0.12 * wander(rng, load.size, 2)).reshape(-1, 24)
        load = load - np.nan_to_num(irradiance) * shade / 600 * between(rng, 0.2, 4)
        load = load.clip(0) if rng.random() < 0.35 else load
    if rng.random() < 0.12:
        # A closure that lasts, with each day like the Sunday before. Half of the sites declare theirs.
        shut = np.flatnonzero(
            spells(rng, days, 60, between(rng, 1, 15)) * (weekday < 5) * (np.arange(days) > 6)
        )
        rest = rng.uniform(0, 0.4)
        load[shut] = rest * load[shut] + (1 - rest) * load[shut - weekday[shut] - 1 - rng.integers(2)]
        is_workday[shut] *= rng.random() < 0.25
    elif rng.random() < 0.15:
        is_workday[_quiet_weekdays(load, weekday)] = 0
    elif rng.random() < 0.1:
        is_workday[:] = (weekday < 5)[:, None]
    if rng.random() < 0.2:
        load = load * np.exp(
            between(rng, 0.02, 0.2) * wander(rng, load.size, between(rng, 50, 1000))
        ).reshape(-1, 24)
    for _ in range(rng.integers(1, 4) * (rng.random() < 0.18)):
        first = rng.integers(days)
        changed = slice(first, first + int(between(rng, 3, 300)))
        load[changed] = _reprogrammed(rng, load, synthetic.opening_hours(rng, weekday, workdays))[changed]
    if rng.random() < 0.05:
        pulse = between(rng, 0.02, 1)
        total = np.floor(np.nan_to_num(load).astype(float).cumsum() / pulse)
        load = load * 0 + pulse * np.diff(total, prepend=0).reshape(-1, 24)
    temperature = temperature + rng.normal(0, 2)
    arrays = [
        values.ravel() for values in (load, temperature, irradiance * between(rng, 0.8, 1.4), is_workday)
    ]
    return Series(series.first_hour, *arrays)


def _reprogrammed(rng: Generator, load: Values, timetable: synthetic.Array) -> synthetic.Array:
    """The load after someone changes its size, its timer or what is left running."""
    size = np.abs(np.nan_to_num(load)).mean()
    changes = [
        load * between(rng, 0.3, 3),
        np.roll(load, rng.choice([-4, -3, -2, -1, 1, 2, 3, 4])),
        load + size * between(rng, 0.1, 1.5) * np.roll(timetable, rng.integers(24) * (rng.random() < 0.5)),
        load + size * between(rng, 0.05, 1),
        load * (timetable + rng.uniform(-0.3, 0.7)).clip(0, 1),
        load * rng.choice([0, 0.03]),
    ]
    return changes[rng.choice(len(changes), p=[0.22, 0.22, 0.2, 0.14, 0.14, 0.08])]


def _bridged(values: Values) -> synthetic.Array:
    known = np.flatnonzero(np.isfinite(values))
    return np.interp(np.arange(values.size), known, values.ravel()[known]).reshape(values.shape)


def _quiet_weekdays(load: Values, weekday: np.ndarray) -> np.ndarray:
    """Marks the weekdays that a site's calendar would close: those of weeks that look like its weekends."""
    daytime = load[:, 8:17].mean(1) - load[:, :4].mean(1)
    usual, weekend = (np.quantile(np.nan_to_num(daytime[days]), 0.6) for days in (weekday < 5, weekday >= 5))
    weekly = (np.arange(len(load)) - weekday) // 7 + 1
    means = np.bincount(weekly, np.nan_to_num(daytime, nan=usual) * (weekday < 5)) / np.bincount(
        weekly, weekday < 5
    ).clip(1)
    return (means[weekly] < 0.55 * usual + 0.45 * weekend) & (usual > 2 * abs(weekend))


def _degraded(rng: Generator, series: Series) -> Drawn:
    """Starts the window at any hour, cuts gaps in it, and makes its weather late, wrong or absent."""
    lead, size = int(rng.choice(LONGEST_LEAD + 1, p=_LEAD_SHARES)), series.load.size
    shift = int(rng.integers(-2, 3)) if rng.random() < 0.3 else 0
    series = cut(
        replace(series, first_hour=series.first_hour + shift),
        series.first_hour + 2 + int(rng.integers(24)),
        _DRAWN_DAYS - 1,
    )
    size, load = series.load.size, series.load.copy()
    load[: rng.integers(23) * (rng.random() < 0.5)] = np.nan
    if rng.random() < 0.25:
        load[spells(rng, size, between(rng, 100, 1500), between(rng, 1, 100)) > 0] = np.nan
    if rng.random() < 0.05:
        load[rng.integers(size, size=3)] *= rng.choice([0, 4], 3)
    past, ahead, mode = (
        [],
        [],
        rng.choice(["none", "observed", "exact", "forecast"], p=[0.2, 0.22, 0.3, 0.28]),
    )
    is_daily = mode == "observed" and rng.random() < 0.2
    for values, is_sun in ((series.temperature, False), (series.irradiance, True)):
        absent = np.full(size, np.nan, np.float32)
        values = absent if mode == "none" or (is_sun and rng.random() < 0.25) else values
        error = (
            wander(rng, size, between(rng, 4, 30))
            * rng.uniform(0.3, 1.5)
            * (1 + 0.2 * lead)
            * (mode == "forecast")
        )
        forecast = (
            absent if mode == "observed" else values * np.exp(0.2 * error) if is_sun else values + error
        )
        if rng.random() < 0.15:
            forecast = np.where(spells(rng, size, 400, 30) > 0, np.nan, forecast)
        if rng.random() < 0.1:
            values = np.where(spells(rng, size, 800, 150) > 0, np.nan, values)
        past.append(_yesterdays_mean(values, series.first_hour) if is_daily else values)
        ahead.append(forecast)
    read = Series(series.first_hour, load, past[0], past[1], series.is_workday)
    observed = int(
        rng.choice([24, int(rng.integers(24, 48)), 0], p=[0.55, 0.15, 0.3] if lead else [0.88, 0.12, 0])
    )
    forecast_hours = int(rng.integers(25, 48)) if rng.random() < 0.08 else 48
    return Drawn(
        read, replace(series, temperature=ahead[0], irradiance=ahead[1]), lead, observed, forecast_hours
    )


def _yesterdays_mean(values: Values, first_hour: int) -> Values:
    """What a file of daily weather tells at each hour."""
    day = (np.arange(values.size) + first_hour % 24) // 24
    return np.concatenate([[np.nan], np.bincount(day, values) / np.bincount(day)])[day].astype(np.float32)
