"""A panel's past load on the local wall clock, where the same hour on any earlier day is a fixed offset."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from runners.panel import Panel, Rows, Values

DAYS = 35
"""How many earlier days the estimators compare with."""

CONTEXT_DAYS = DAYS + 3

LIMIT = 40.0
"""In spreads. A load further than this from its level is an outlier, and is cut to it."""


@dataclass(frozen=True)
class Level:
    """Each origin's typical load and its spread. In these units all meters look alike."""

    centre: Values
    spread: Values

    def scale(self, kwh: Values) -> Values:
        """Turns kWh into spreads from the level. `kwh` has one origin per place on its first axis."""
        shape = (-1,) + (1,) * (kwh.ndim - 1)
        return ((kwh - self.centre.reshape(shape)) / self.spread.reshape(shape)).clip(-LIMIT, LIMIT)

    def restore(self, scaled: Values) -> Values:
        shape = (-1,) + (1,) * (scaled.ndim - 1)
        return scaled * self.spread.reshape(shape) + self.centre.reshape(shape)


class History:
    """Holds the load by slot, which is one interval of local time.

    Each meter's slots follow `CONTEXT_DAYS` of empty ones, so looking back never reaches another meter.

    The hour skipped in spring borrows the next row, and the hour repeated in autumn keeps its first
    rows. Either way, a slot up to `newest(origin)` holds a load that is known at the origin.
    """

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self.day = panel.steps_per_day
        self.hour = max(self.day // 24, 1)
        self.local_step = panel.series["local_step"].to_numpy().astype(np.int64)
        self.slot = np.empty_like(self.local_step)
        padding = np.full(CONTEXT_DAYS * self.day, -1)
        rows = []
        taken = 0
        for start, stop in panel.meters.select("start", "stop").rows():
            local = self.local_step[start:stop]
            clock = np.arange(local.min(), local.max() + 1)
            rows += [padding, start + np.searchsorted(np.maximum.accumulate(local), clock)]
            self.slot[start:stop] = taken + len(padding) + local - clock[0]
            taken += len(padding) + len(clock)
        self.row = np.concatenate(rows)
        self.kwh = self.by_slot(panel.column("kwh"))
        self.hourly_kwh = self.hourly(self.kwh)
        self.is_workday = self.by_slot(panel.column("is_workday"))

    def by_slot(self, by_row: Values) -> Values:
        values = by_row[self.row]
        values[self.row < 0] = np.nan
        return values

    def hourly(self, by_slot: Values) -> Values:
        """The mean of the hour that ends with each slot."""
        return np.mean([np.roll(by_slot, back, axis=0) for back in range(self.hour)], axis=0)

    def newest(self, origins: Rows) -> Rows:
        """The slot of each origin's newest known load; an empty one where none is known."""
        first, newest = self.panel.known_rows(origins)
        return np.where(newest >= first, self.slot[np.maximum(newest, first)], self.slot[first] - self.day)

    def hours_before(self, hourly: Values, newest: Rows, hours: int) -> Values:
        """Gives the last hours of an hourly series as (origins, hours), the newest first."""
        return looking_back(hourly, newest, hours, self.hour)

    def level(self, newest: Rows) -> Level:
        # Every fifth hour visits all hours of the day and week, for a fifth of the work.
        past = looking_back(self.hourly_kwh, newest, DAYS * 24 // 5, 5 * self.hour)
        centre = known_mean(past, fallback=np.nan_to_num(self.kwh[newest]))
        deviation = known_mean(np.abs(past - centre[:, None]))
        # The floors keep a constant load, and a load of zero, from dividing by nothing.
        return Level(centre, (deviation + 0.02 * np.abs(centre) + 1e-6).astype(np.float32))


def looking_back(by_slot: Values, slots: Rows, count: int, stride: int) -> Values:
    """Adds a last axis: the values at `slots`, `stride` before them, and so on."""
    reach = (count - 1) * stride
    return sliding_window_view(by_slot, reach + 1, axis=0)[..., ::-stride][slots - reach]


def known_mean(values: Values, fallback: Values | float = 0.0) -> Values:
    """The mean along the last axis, leaving NaN out; `fallback` where nothing is left."""
    known = ~np.isnan(values)
    count = known.sum(-1, dtype=np.float32)
    return np.where(count > 0, np.where(known, values, 0).sum(-1) / np.maximum(count, 1), fallback)
