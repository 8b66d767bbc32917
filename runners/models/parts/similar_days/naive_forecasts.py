"""Simple forecasts, and how far the load has lately run from each: what `linear` and `trees` correct."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from runners.models.parts.importances import LOAD_HISTORY
from runners.models.parts.similar_days.features import RECENT_MEANS, Features
from runners.models.parts.similar_days.history import Level, known_mean
from runners.panel import Rows, Values


@dataclass(frozen=True)
class Columns:
    """Inputs of shape (origins, steps or 1, columns), and the feature that each column is credited to."""

    values: Values
    names: list[str]


@dataclass(frozen=True)
class NaiveForecasts:
    """Simple reference forecasts and their recent errors, all scaled by `level`.

    The references are the same time on the last known day and in the last known week, and every profile in
    the feature store.
    """

    level: Level
    base: Values
    """(origins, steps): the references' median, moved by their recent error. Never NaN."""
    offsets: Columns
    """Each reference, and the newest load, minus `base`."""
    errors: Columns
    """Recent load minus each reference."""
    hours_ahead: Values
    is_workday: Values
    stays_alike: Values
    """Whether the target and the newest load are on the same kind of day."""
    day_share: Values
    """The target's local time of day, from 0 to 1."""
    context: Columns
    features: list[Columns]
    """The rest of the feature store."""


def naive_forecasts(features: Features, origins: Rows, steps: Rows) -> NaiveForecasts:
    history = features.history
    newest = history.newest(origins)
    level = history.level(newest)
    rows = origins[:, None] + steps
    slots = history.slot[rows]
    ahead = np.maximum(slots - newest[:, None], 1)
    is_workday = history.is_workday[slots]
    periods = np.array([history.day, 7 * history.day])
    repeats = slots[..., None] + -ahead[..., None] // periods * periods
    alike = history.is_workday[repeats] == is_workday[..., None]

    by_ts = features.at_steps(origins, steps, level)
    names = ["same time last day", "same time last week", *compress(features.ts.names, features.is_profile)]
    loads = np.concatenate([level.scale(history.kwh[repeats]), by_ts[..., features.is_profile]], axis=-1)
    recent, *earlier = (
        level.scale(history.hours_before(history.hourly_kwh, newest - back, 24)) for back in (0, *periods)
    )
    errors = (
        recent[:, None] - np.stack([*earlier, *features.profiles_before(newest, level)], 1)
    ) @ RECENT_MEANS
    usual_error = _median(errors.swapaxes(1, 2))[:, None]

    hours_ahead = (ahead / history.hour).astype(np.float32)
    trusted = loads.copy()
    trusted[..., :2][~alike] = np.nan
    base = (
        _median(trusted) + 0.7 * np.exp(-hours_ahead / 4) * usual_error[..., 0] + 0.3 * usual_error[..., -1]
    )
    last = level.scale(history.kwh[newest])[:, None, None]
    roughness = known_mean(np.abs(np.diff(recent)))
    context = [recent[:, 0] - recent[:, 1], roughness, level.centre / level.spread]
    return NaiveForecasts(
        level=level,
        base=base,
        offsets=Columns(
            side_by_side([trusted, loads[..., :2], last]) - base[..., None],
            [*names, *names[:2], LOAD_HISTORY],
        ),
        errors=Columns(
            side_by_side([errors.reshape(len(origins), 1, errors.shape[1] * errors.shape[2]), usual_error]),
            np.repeat([*names, LOAD_HISTORY], errors.shape[2]).tolist(),
        ),
        hours_ahead=hours_ahead,
        is_workday=is_workday,
        stays_alike=(is_workday == history.is_workday[newest, None]).astype(np.float32),
        day_share=(history.local_step[rows] % history.day / history.day).astype(np.float32),
        context=Columns(np.stack(context, axis=-1)[:, None], [LOAD_HISTORY] * len(context)),
        features=[
            Columns(features.at_origins(origins, level)[:, None], features.origin.names),
            Columns(
                by_ts[..., ~features.is_profile], list(compress(features.ts.names, ~features.is_profile))
            ),
            Columns(features.at_pairs(origins, steps, level), features.pair.names),
        ],
    )


def side_by_side(blocks: list[Values]) -> Values:
    """Joins columns, repeating for every step those that are given once per origin."""
    shape = np.broadcast_shapes(*(block.shape[:2] for block in blocks))
    return np.concatenate(
        [np.broadcast_to(b, (*shape, b.shape[2])) for b in blocks], axis=-1, dtype=np.float32
    )


def table(blocks: list[Columns]) -> tuple[Values, list[str]]:
    """One row per origin and step, and the columns' names."""
    values = side_by_side([block.values for block in blocks])
    return values.reshape(-1, values.shape[2]), [name for block in blocks for name in block.names]


def _median(values: Values) -> Values:
    """Gives the median of the known values along the last axis, or 0. It is far quicker than `nanmedian`."""
    ordered = np.sort(values, axis=-1)
    known = (~np.isnan(values)).sum(-1, keepdims=True)
    middle = np.concatenate([np.maximum(known - 1, 0) // 2, known // 2], axis=-1)
    return np.nan_to_num(np.take_along_axis(ordered, middle, axis=-1).mean(-1))
