"""Puts a window's days into one unit, where the readings jump by a power of ten.

Such a jump is a glitch, a change of unit or a building that has emptied. In each case the earlier days still
show the routine, once they are of the same size. Each day is judged by earlier ones alone.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from runners.panel import Values

_COMPARED_DAYS = 14
_FAR = 100
"""A peak that is so many times above or below the usual ones is a jump, on that evidence alone."""
_FEWEST_VALUES = 6
"""A day with fewer different readings is off, or shows a pilot flame or a few pulses. It tells no unit."""


class Units(NamedTuple):
    """Each is (meters, days, 1), and 1 until the first jump."""

    read_in: Values
    """What to divide a day's readings by. It is NaN for a day that is not yet believed."""
    forecast_in: Values
    """What to multiply a forecast from the end of that day by."""

    @classmethod
    def of(cls, load: Values) -> "Units":
        """A jump is believed on its second day, or at once if it follows a gap or is a jump back."""
        read_in = _scales(load)
        before = np.concatenate([read_in[:, :1], read_in[:, :-1]], 1)
        follows_gap = np.roll(np.isnan(load).all(-1), 1, 1)
        is_believed = (read_in == before) | (read_in == 1) | follows_gap
        forecast_in = np.where(is_believed, read_in, before)
        return cls(np.where(is_believed, read_in, np.nan)[..., None], forecast_in[..., None])


def _scales(load: Values) -> Values:
    """Finds each meter's first jump and rescales the days from it on, and so on until none is left."""
    is_telling = (np.diff(np.sort(load)) > 0).sum(-1) + 1 >= _FEWEST_VALUES
    order = np.argsort(~is_telling, axis=1, kind="stable")
    # The days that tell come first, and the others count as unknown.
    sizes = np.take_along_axis(np.where(is_telling[..., None], abs(load), np.nan), order[..., None], 1)
    peak = np.fmax.reduce(sizes, -1)
    base = np.fmin.reduce(sizes, -1)
    days = np.arange(peak.shape[1])
    powers = np.zeros(peak.shape, np.float32)
    is_settled = np.zeros(peak.shape, bool)
    while True:
        jumps = np.where(is_settled, 0, _jumps(peak / 10**powers, base / 10**powers, powers < 0))
        if not jumps.any():
            break
        first = np.where(jumps.any(1), (jumps != 0).argmax(1), days[-1])[:, None]
        powers += np.take_along_axis(jumps, first, 1) * (days >= first)
        is_settled = days <= first
    newest_telling = is_telling.cumsum(1) - 1
    return 10 ** np.take_along_axis(powers, newest_telling.clip(0), 1)


def _jumps(peak: Values, base: Values, has_fallen: np.ndarray) -> Values:
    """Gives the power of ten by which each day departs from the days before it, or 0."""
    low_peak, high_peak = _usual_range(peak)
    low_base, high_base = _usual_range(base)
    ratio = peak / np.sqrt(high_peak * np.maximum(low_peak, high_peak / 5))
    is_far = (peak > _FAR * high_peak) | ((ratio < 1 / _FAR) & (peak < low_peak / 5))
    # Closing a building or turning on its heating moves the peak. A smaller jump must move the base load too.
    rises = (ratio > 4) & (has_fallen | ((base > 5 * high_base) & (low_base > 0)))
    falls = (ratio < 1 / 4) & (base < low_base / 5) & (base > low_base / 30)
    return np.where(is_far | rises | falls, np.log10(ratio).round(), 0)


def _usual_range(by_day: Values) -> tuple[Values, Values]:
    """Gives the second lowest and the second highest of the last days, so that one odd day sets neither."""
    padded = np.pad(by_day[:, :-1], ((0, 0), (_COMPARED_DAYS, 0)), constant_values=np.nan)
    ordered = np.sort(sliding_window_view(padded, _COMPARED_DAYS, axis=1))
    days = np.arange(by_day.shape[1])
    count = days.clip(1, _COMPARED_DAYS)
    passed_over = (count >= 7).astype(int)
    return ordered[:, days, passed_over], ordered[:, days, count - 1 - passed_over]
