"""Shifts in a meter's level, and the date from which its history is like its present."""

from itertools import pairwise

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeRegressor

from runners.panel import Panel

SHORTEST_WEEKS = 3
SHIFT = 0.25
"""Two levels differ when they are this share of the larger apart."""

_YEAR = 52


def weekly_load(panel: Panel) -> pl.DataFrame:
    """The mean sound reading in each local week that has any: first_day, a Monday, and kwh."""
    day = (pl.col("local_step") // panel.steps_per_day).cast(pl.Int32).cast(pl.Date)
    weeks = panel.series.drop_nulls("target_kwh").group_by(first_day=day.dt.truncate("1w"))
    means = weeks.agg(kwh=pl.col("target_kwh").cast(pl.Float64).mean(), readings=pl.len())
    # The mean of a few days says more about which days they were than about the level.
    return means.filter(pl.col("readings") >= 5 * panel.steps_per_day).drop("readings").sort("first_day")


def stretches(weeks: pl.DataFrame) -> pl.DataFrame:
    """The rows of explore_levels.

    A stretch is unrepresentative if it differs from the same season of the newest year, so a summer peak
    is not. With under a year of history it is held against the newest stretch. The suggestion drops the last
    such stretch and all before it, provided that this leaves a year, or half of a history shorter than two.
    """
    if not weeks.height:
        return pl.DataFrame()
    kwh = weeks["kwh"].to_numpy()
    days = weeks["first_day"]
    age = (days[-1] - days).dt.total_days().to_numpy() // 7
    spans = list(pairwise(_edges(kwh)))
    levels = [float(np.median(kwh[first:stop])) for first, stop in spans]
    same_season = np.interp(age % _YEAR, age[::-1], kwh[::-1])
    odd = []
    for (first, stop), level in zip(spans, levels, strict=True):
        earlier = np.arange(first, stop)[age[first:stop] >= _YEAR]
        if earlier.size >= SHORTEST_WEEKS:
            odd.append(_differ(np.median(kwh[earlier]), np.median(same_season[earlier])))
        else:
            odd.append(age[0] < _YEAR + SHORTEST_WEEKS and _differ(level, levels[-1]))
    enough = min(_YEAR, age[0] / 2)
    start = max(
        (n for n in range(1, len(spans)) if odd[n - 1] and age[spans[n][0]] + 1 >= enough), default=None
    )
    return pl.DataFrame(
        {
            "first_day": days.gather([first for first, _ in spans]),
            "last_day": days.gather([stop - 1 for _, stop in spans]).dt.offset_by("6d"),
            "level_kwh": levels,
            "is_unrepresentative": [bool(each) for each in odd],
            "is_suggested_start": [n == start for n in range(len(spans))],
        }
    )


def _edges(kwh: np.ndarray) -> list[int]:
    """A regression tree over time cuts the weeks up. The closest neighbours merge until all differ."""
    tree = DecisionTreeRegressor(min_samples_leaf=SHORTEST_WEEKS, random_state=0)
    weeks = np.arange(kwh.size)[:, None]
    edges = [0, *(np.flatnonzero(np.diff(tree.fit(weeks, kwh).apply(weeks))) + 1).tolist(), kwh.size]
    while len(edges) > 2:
        levels = [np.median(kwh[first:stop]) for first, stop in pairwise(edges)]
        apart = [_apart(*pair) for pair in pairwise(levels)]
        if min(apart) >= SHIFT:
            break
        del edges[int(np.argmin(apart)) + 1]
    return edges


def _apart(one: float, other: float) -> float:
    return float(abs(one - other) / (max(abs(one), abs(other)) or 1))


def _differ(one: float, other: float) -> bool:
    return _apart(one, other) >= SHIFT
