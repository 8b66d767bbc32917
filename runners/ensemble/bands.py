"""Makes the band p10..p90: a spread per forecast, calibrated on validation, then scaled by recent errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from runners.models.base import Forecast
from runners.panel import Panel, Rows, Values

COVERAGE = 0.8
VOLATILITY_DAYS = 14
RECENT_DAYS = 21
_GROWTH = 0.15
"""Past the horizon, errors grow with this power of the time since the newest reading."""
DECILES = np.arange(0.05, 1, 0.1)
"""Each day's misses are kept as these quantiles, as sql/marts/daily_accuracy.sql does for live ones."""


@dataclass(frozen=True)
class Spread:
    """A forecast with how far below and above it the truth is expected to fall: (origins, horizon) each."""

    kwh: Values
    below: Values
    above: Values

    @classmethod
    def around(cls, forecast: Forecast, volatility: Values) -> Self:
        if forecast.p10 is None or forecast.p90 is None:
            return cls(forecast.kwh, volatility, volatility)
        floor = np.float32(0.02) * volatility
        return cls(forecast.kwh, forecast.kwh - forecast.p10 + floor, forecast.p90 - forecast.kwh + floor)

    def misses(self, actual: Values) -> Values:
        """Each error in units of its side of the spread: up to 1 is inside."""
        error = actual - self.kwh
        return np.maximum(error / self.above, -error / self.below)

    def scaled(self, below: Values, above: Values) -> "Spread":
        return Spread(self.kwh, self.below * below, self.above * above)

    def where(self, chosen: np.ndarray, other: "Spread") -> "Spread":
        """Takes this spread at the chosen origins, and the other at the rest."""
        return Spread(
            np.where(chosen[:, None], self.kwh, other.kwh),
            np.where(chosen[:, None], self.below, other.below),
            np.where(chosen[:, None], self.above, other.above),
        )

    @classmethod
    def joined(cls, spreads: Sequence["Spread"]) -> Self:
        return cls(
            np.concatenate([spread.kwh for spread in spreads]),
            np.concatenate([spread.below for spread in spreads]),
            np.concatenate([spread.above for spread in spreads]),
        )

    def at(self, origins: np.ndarray | slice) -> "Spread":
        return Spread(self.kwh[origins], self.below[origins], self.above[origins])


@dataclass(frozen=True)
class Band:
    """Per step, the factors on a spread that held 80% of validation's actuals."""

    below: list[float]
    above: list[float]

    @classmethod
    def neutral(cls, horizon: int) -> Self:
        return cls([1.0] * horizon, [1.0] * horizon)

    @classmethod
    def typical(cls, bands: Sequence[Self]) -> Self:
        sides = np.median([[band.below, band.above] for band in bands], axis=0)
        return cls(*sides.tolist())

    @classmethod
    def calibrate(cls, spread: Spread, actual: Values) -> Self:
        # A summer in which a gas meter is off needs no band at all, which says nothing about its winter.
        is_running = (np.nan_to_num(actual) != 0).any(axis=1)
        if not is_running.any():
            return cls.neutral(actual.shape[1])
        spread = spread.at(is_running)
        actual = actual[is_running]
        error = actual - spread.kwh
        sides = np.maximum(
            [np.nanquantile(side, 0.9) for side in (-error / spread.below, error / spread.above)], 1e-3
        )
        # One period's bias seldom lasts, so only half of its lean to one side is kept.
        lean = float(np.clip((sides[0] / sides[1]) ** 0.25, 0.67, 1.5))
        misses = spread.scaled(*np.array([[lean], [1 / lean]], np.float32)).misses(actual)
        overall = np.nanquantile(misses, COVERAGE)
        counts = np.isfinite(misses).sum(axis=0)
        by_step = np.where(counts > 0, _quantiles(misses.T, np.array([COVERAGE]))[:, 0], overall)
        size = np.maximum((counts * by_step + 50 * overall) / (counts + 50), 1e-3)
        return cls((size * lean).tolist(), (size / lean).tolist())

    def damped(self, trust: float) -> Self:
        """Moves the factors towards 1, all the way for a trust of 0, and makes both sides equal.

        It is for a spread with a skew of its own, where a further lean would bias the mean.
        """
        # A season of light use says little about the next, so the band is never narrowed by over a third.
        sizes = np.maximum(np.multiply(self.below, self.above) ** (trust / 2), 2 / 3).tolist()
        return type(self)(sizes, sizes)

    def apply(self, spread: Spread) -> Spread:
        return spread.scaled(np.array(self.below, np.float32), np.array(self.above, np.float32))

    def widening(self, overdue: Rows) -> Values:
        """Gives the factor for each origin and step, where the newest reading is so many steps overdue.

        A step then lies that much further from what is known, and gets the width of that later step.
        """
        sizes = np.add(self.below, self.above)
        leads = np.arange(sizes.size) + overdue[:, None]
        later = sizes[np.minimum(leads, sizes.size - 1)] * np.maximum((leads + 1) / sizes.size, 1) ** _GROWTH
        return np.maximum(later / sizes, 1).astype(np.float32)


def overdue_steps(panel: Panel, origins: Rows) -> Rows:
    """For each origin, how many of the newest known loads stand in for readings."""
    first, newest = panel.known_rows(origins)
    is_filled = panel.series["is_filled"].fill_null(False).to_numpy()
    last_read = np.maximum.accumulate(np.where(is_filled, -1, np.arange(is_filled.size)))
    return np.maximum(newest - np.maximum(last_read[newest], first), 0)


def volatility(panel: Panel, origins: Rows) -> Values:
    """Gives the spread for an estimator with no quantiles: the last fortnight's typical change from one
    day to the next, half at the step's own time of day and half overall."""
    kwh = panel.column("kwh")
    day = panel.steps_per_day
    first, newest = panel.known_rows(origins)
    slots = newest[:, None] - np.arange(day)
    total = np.zeros(slots.shape, np.float32)
    counted = np.zeros(slots.shape, np.float32)
    change = np.abs(kwh - np.roll(kwh, day))
    for back in range(VOLATILITY_DAYS - 1):
        rows = slots - back * day
        inside = rows - day >= first[:, None]
        total += np.where(inside, change[np.maximum(rows, 0)], 0)
        counted += inside
    level = np.abs(kwh[newest])
    overall = np.where(
        counted.any(axis=1), total.sum(axis=1) / np.maximum(counted.sum(axis=1), 1), 0.3 * level
    )
    by_slot = np.where(counted > 0, total / np.maximum(counted, 1), overall[:, None])
    own = np.take_along_axis(by_slot, (newest[:, None] - panel.step_rows(origins)) % day, axis=1)
    return np.maximum((own + overall[:, None]) * 0.6, 1e-4 * level[:, None] + 1e-6).astype(np.float32)


def recent_scale(daily_deciles: Values) -> float:
    """The factor that would have given recent days the right coverage. More days earn it more trust."""
    days = len(daily_deciles)
    if not days:
        return 1.0
    ordered = np.sort(daily_deciles, axis=None)
    needed = np.interp(COVERAGE * ordered.size - 0.5, np.arange(ordered.size), ordered)
    return float(np.clip(needed, 0.25, 4) ** (days / (days + 3)))


def replayed_scales(panel: Panel, origins: Rows, misses: Values) -> Values:
    """Gives the scale that a live run would have had at each origin of one meter's backtest."""
    day_of = panel.seconds()[panel.step_rows(origins)] // 86400
    known = np.isfinite(misses)
    order = np.argsort(day_of[known], kind="stable")
    days, starts, counts = np.unique(day_of[known][order], return_index=True, return_counts=True)
    by_day = np.full((days.size, counts.max(initial=1)), np.nan, np.float32)
    by_day[np.repeat(np.arange(days.size), counts), np.arange(order.size) - np.repeat(starts, counts)] = (
        misses[known][order]
    )
    deciles = _quantiles(by_day, DECILES)
    today, position = np.unique(first_open_day(panel, origins), return_inverse=True)
    windows = zip(np.searchsorted(days, today - RECENT_DAYS), np.searchsorted(days, today), strict=True)
    return np.array([recent_scale(deciles[first:stop]) for first, stop in windows], np.float32)[position]


def first_open_day(panel: Panel, origins: Rows) -> Rows:
    """The first UTC day, counted from 1970, whose readings are not all in at the origin."""
    return (panel.seconds()[panel.known_rows(origins)[1]] - 86400 // panel.steps_per_day) // 86400


def _quantiles(rows: Values, shares: np.ndarray) -> Values:
    """Gives each row's quantiles, passing over NaN. numpy's own nanquantile loops in Python."""
    ordered = np.sort(rows, axis=1)
    place = (np.maximum(np.isfinite(rows).sum(axis=1, keepdims=True), 1) - 1) * shares
    low, high = (np.take_along_axis(ordered, edge(place).astype(int), axis=1) for edge in (np.floor, np.ceil))
    return (low + (high - low) * (place % 1)).astype(np.float32)
