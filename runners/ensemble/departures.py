"""How a meter's load has departed from that of like days, over the weeks before an origin.

These departures stand in for past forecast errors. Unlike those, they need no training and are there for any
meter and origin.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from runners.panel import Panel, Rows, Values

PAST_DAYS = 56
_FADING_DAYS = 7
"""A day this much further away has 1/e of the weight in the usual load."""
_SAME_WEEKDAY = 2
"""The weight of a day whole weeks away, against that of any other like day."""
_RECENT_DAYS = 21
_TAME = 0.01, 5
"""A day's peak outside these multiples of a recent busy day's is taken for a glitch, unless it is zero."""


@dataclass(frozen=True)
class Departures:
    """By origin, local day and time of day. The last day is the origin's own. Where no load is known, 0."""

    kwh: Values
    is_known: np.ndarray
    load: Values

    @classmethod
    def before(cls, panel: Panel, origins: Rows) -> Self:
        day = panel.steps_per_day
        rows, is_known = _past_days(panel, origins)
        load = np.where(is_known, _gathered(panel, "kwh", rows), 0)
        is_known &= ~_gathered(panel, "is_filled", rows)
        is_known &= _is_tame(load)[..., None]
        load = np.where(is_known, load, 0)

        is_workday = _gathered(panel, "is_workday", rows[:, :, day // 2])
        apart = np.abs(np.subtract.outer(np.arange(PAST_DAYS + 1), np.arange(PAST_DAYS + 1)))
        nearness = np.exp(-apart / _FADING_DAYS) * np.where(apart % 7, 1, _SAME_WEEKDAY) * (apart > 0)
        weights = nearness.astype(np.float32) * (is_workday[:, :, None] == is_workday[:, None, :])
        total_weight = weights @ is_known.astype(np.float32)
        is_known &= total_weight > 0
        usual = weights @ load / np.maximum(total_weight, 1e-30)
        return cls(np.where(is_known, load - usual, 0), is_known, load)


def clock_slots(panel: Panel, origins: Rows) -> Rows:
    """By origin and step: the intervals on the local clock since the midnight before the origin."""
    clock = panel.series["local_step"].to_numpy()[panel.step_rows(origins)]
    return np.maximum(clock - clock[:, :1] // panel.steps_per_day * panel.steps_per_day, 0)


def declared_closed(panel: Panel, origins: Rows) -> np.ndarray:
    """By origin and step: whether the project declares that day closed."""
    rows = panel.step_rows(origins)
    if "is_declared_closed" not in panel.series:
        return np.zeros(rows.shape, bool)
    return _gathered(panel, "is_declared_closed", rows)


def _past_days(panel: Panel, origins: Rows) -> tuple[Rows, np.ndarray]:
    """Gives the row for each origin, day and time of day, and whether the origin knows its load."""
    day = panel.steps_per_day
    clock = panel.series["local_step"].to_numpy()
    first, newest = (rows[:, None] for rows in panel.known_rows(origins))
    offsets = np.arange(-PAST_DAYS * day, day) - (clock[origins] % day)[:, None]
    rows = origins[:, None] + offsets
    inside = rows.clip(first, newest)
    # Across a change of the clocks, the same time of day is an hour's rows further off.
    rows -= clock[inside] - inside - (clock[origins] - origins)[:, None]
    shape = origins.size, PAST_DAYS + 1, day
    return rows.clip(first, origins[:, None]).reshape(shape), ((first <= rows) & (rows <= newest)).reshape(
        shape
    )


def _gathered(panel: Panel, column: str, rows: Rows) -> np.ndarray:
    """Reads a few rows of a fleet's series, without converting all of it."""
    return panel.series[column].gather(rows.ravel()).fill_null(strategy="zero").to_numpy().reshape(rows.shape)


def _is_tame(load: Values) -> np.ndarray:
    """By origin and day: whether it is free of glitches, such as a spike or readings in another unit."""
    peaks = np.abs(load).max(axis=2)
    recent = np.sort(peaks[:, -_RECENT_DAYS:], axis=1)[:, ::-1]
    in_use = (recent > 0).sum(axis=1, keepdims=True)
    busy = np.take_along_axis(recent, in_use * 2 // 5, axis=1)
    return (peaks == 0) | ((_TAME[0] * busy <= peaks) & (peaks <= _TAME[1] * busy))
