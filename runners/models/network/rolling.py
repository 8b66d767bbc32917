"""Statistics over (meters, days, ...) arrays that use each day and earlier ones only, and pass over NaN."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from runners.models.network.operations import Array, library
from runners.panel import Values


def at(by_day: Array, position: Array) -> Array:
    """The rows of a (meters, days, ...) array at (meters, queries) positions."""
    return by_day[library(by_day).arange(len(by_day), device=by_day.device)[:, None], position]


def earlier(by_day: Values, days: int) -> Values:
    result = np.full_like(by_day, np.nan)
    result[:, days:] = by_day[:, :-days]
    return result


def zeroed(values: Values) -> Values:
    """Puts 0 in place of NaN."""
    return np.where(np.isfinite(values), values, 0)


def means(values: Values, size: int = 0) -> Values:
    """Averages each `size` places along the last axis, or them all. NaN only where all of them are."""
    width = values.shape[-1]
    rows = values.reshape(-1, width)
    groups = _groups(width, size or width)
    # A product with a matrix of ones is several times quicker than a sum over a short axis.
    with np.errstate(invalid="ignore"):
        found = zeroed(rows) @ groups / (np.isfinite(rows).astype(np.float32) @ groups)
    return found.reshape(*values.shape[:-1], -1)


def recent_sum(by_day: Values, decay: float) -> Values:
    """Sums the days up to each day, with each counting `decay` times as much as the next."""
    return _decays(decay, -(-by_day.shape[1] // 256) * 256)[: by_day.shape[1], : by_day.shape[1]] @ by_day


def recent_mean(by_day: Values, decay: float, prior: Values | None = None) -> Values:
    """A mean with fading memory. The prior counts as half a day."""
    total, count = (
        recent_sum(each, decay) for each in (zeroed(by_day), np.isfinite(by_day).astype(np.float32))
    )
    return total / count.clip(1e-20) if prior is None else (total + prior / 2) / (count + 0.5)


def running_median(by_day: Values, days: int) -> Values:
    """Gives the median of the last `days` at each day. Of two middle values it takes the lower."""
    padded = np.pad(by_day, ((0, 0), (days - 1, 0), (0, 0)), constant_values=np.inf)
    ordered = sliding_window_view(padded, days, axis=1).copy()
    ordered.sort()
    each = np.arange(by_day.shape[1])
    return ordered[:, each, :, each.clip(max=days - 1) // 2].swapaxes(0, 1)


def carried_forward(by_day: Values) -> Values:
    """Replaces each NaN with the same hour of the newest day that has it."""
    days = np.arange(by_day.shape[1], dtype=np.int16)[:, None]
    return np.take_along_axis(by_day, np.maximum.accumulate(days * np.isfinite(by_day), 1), 1)


@lru_cache
def _groups(width: int, size: int) -> Values:
    return np.eye(width // size, dtype=np.float32).repeat(size, 0)


@lru_cache
def _decays(decay: float, days: int) -> Values:
    return np.tril(decay ** np.subtract.outer(*[np.arange(days)] * 2).clip(0)).astype(np.float32)
