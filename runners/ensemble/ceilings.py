"""Holds back the peaks of sample paths on a meter that tops out at much the same load every day.

A heater or a charger that runs at full power at uncertain times gets a wide band, which may reach past that
power. Over a day's steps nearly every path would then pass it.
"""

import numpy as np

from runners.ensemble.departures import Departures
from runners.panel import Rows, Values

_PAST_DAYS = 28
_FEWEST_DAYS = 14
_TOLERANCE = 3.5
"""Paths are pulled halfway back when their peaks rise this many times as far as past peaks did."""


def hold_back_peaks(paths: Values, median: Values, past: Departures, slots: Rows) -> None:
    """Lowers each day's peaks in place, towards past peaks of the same rank, but no step below its median."""
    count = paths.shape[2]
    peaks, days = _past_peaks(past)
    levels = (np.arange(count) + 0.5) / count
    # Low peaks may be those of days off, so the lower half mirrors the upper.
    usual = _quantiles(peaks, days, np.array([0.5]))
    rises = _quantiles(peaks, days, np.maximum(levels, 1 - levels)) - usual
    rises[:, levels < 0.5] *= -1
    ninth_decile = slice(count * 9 // 10, count * 9 // 10 + 1)
    day_of = slots // past.kwh.shape[2]
    for day in range(day_of.max() + 1):
        in_day = day_of == day
        steps = np.flatnonzero(in_day.any(axis=0))
        span = slice(steps[0], steps[-1] + 1)
        own = paths[:, span]
        inside = in_day[:, span, None]
        # A forecast that is itself above the usual peak has a reason, such as cold weather.
        centre = np.maximum(usual, np.where(in_day, median, usual).max(axis=1, keepdims=True))
        path_peaks = np.where(inside.any(axis=1), own.max(axis=1, where=inside, initial=-np.inf), centre)
        order = np.argsort(path_peaks, axis=1)
        ranked = np.take_along_axis(path_peaks, order, axis=1)
        rise = np.maximum(ranked[:, ninth_decile] - centre, 1e-9).astype(float)
        pull = (days >= _FEWEST_DAYS) / (1 + (_TOLERANCE * rises[:, ninth_decile] / rise) ** 3)
        ceilings = np.empty_like(ranked)
        np.put_along_axis(ceilings, order, ranked - pull * np.maximum(ranked - centre - rises, 0), axis=1)
        np.minimum(own, np.maximum(ceilings[:, None], median[:, span, None]), out=own, where=inside)


def _past_peaks(past: Departures) -> tuple[Values, Rows]:
    """Gives each origin's recent daily peaks in order, with those of whole days first, and counts those."""
    recent = slice(-_PAST_DAYS - 1, -1)
    is_whole = past.is_known[:, recent].mean(axis=2) > 0.9
    peaks = np.where(is_whole, past.load[:, recent].max(axis=2), np.inf)
    return np.nan_to_num(np.sort(peaks, axis=1), posinf=0), is_whole.sum(axis=1, keepdims=True)


def _quantiles(ordered: Values, counts: Rows, levels: np.ndarray) -> Values:
    return np.take_along_axis(ordered, (counts * levels).astype(int), axis=1)
