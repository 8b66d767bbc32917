"""Spreads an hourly forecast over the intervals of 15 or 30 minutes within each hour."""

import numpy as np

from runners.models.network.inputs import Query, Window
from runners.models.network.rolling import at, earlier, means, recent_mean, zeroed
from runners.panel import Values

_NOISE_TO_P90 = 1.6
"""For normal errors, p90 lies this many mean absolute errors above the median."""
_CARRIED_OVER = 0.7
_FADING_HOURS = 1.0


class WithinHour:
    """How a meter's intervals have lately differed from a line through its hourly means."""

    def __init__(self, window: Window, load: Values) -> None:
        self._count = load.shape[-1] // 24
        detail = load - self._sloped(window.load)
        is_workday = self._repeated(window.is_workday) > 0.5
        self._profiles = [
            recent_mean(np.where(is_workday == kind, detail, np.nan), 0.95) for kind in (True, False)
        ]
        expected = np.where(is_workday, *(earlier(profile, 1) for profile in self._profiles))
        agreement, size = (recent_mean(means(expected * each), 0.95) for each in (detail, expected))
        self._trust = _ratio(agreement, size, size > 0).clip(0, 1)
        expected = zeroed(expected) * self._trust
        self._noise = recent_mean(abs(detail - expected), 0.93)
        # A last interval above its hour's mean tells of a rise, which the hourly network cannot see.
        self._rise = zeroed((detail - expected)[..., -1:])

    def spread(self, hourly: Values, query: Query) -> Values:
        """Turns quantiles of shape (meters, queries, 24, 3) into (meters, queries, intervals, 3)."""
        workday, other, trust, noise, rise = (
            at(each, query.position) for each in (*self._profiles, self._trust, self._noise, self._rise)
        )
        low, median, high = np.moveaxis(hourly, -1, 0)
        hours = np.arange(24 * self._count) / self._count + 24 * query.lead[:, None, None]
        is_workday = self._repeated(query.is_workday[..., 24:]) > 0.5
        kwh = self._sloped(median) + trust * np.where(is_workday, workday, other)
        kwh += _CARRIED_OVER * rise * np.exp(-hours / _FADING_HOURS)
        below, above = (
            np.hypot(self._repeated(side), _NOISE_TO_P90 * noise) for side in (median - low, high - median)
        )
        return np.stack([kwh - below, kwh, kwh + above], -1)

    def _repeated(self, hourly: Values) -> Values:
        return hourly.repeat(self._count, -1)

    def _sloped(self, hourly: Values) -> Values:
        """Each hour keeps its mean, and leans towards its neighbours where they agree on the direction."""
        changes = zeroed(np.diff(hourly, prepend=hourly[..., :1], append=hourly[..., -1:]))
        before = changes[..., :-1]
        after = changes[..., 1:]
        slope = _ratio(2 * before * after, before + after, before * after > 0)
        offsets = (np.arange(self._count, dtype=np.float32) + 0.5) / self._count - 0.5
        return (hourly[..., None] + slope[..., None] * offsets).reshape(*hourly.shape[:-1], -1)


def _ratio(above: Values, below: Values, is_defined: np.ndarray) -> Values:
    return np.divide(above, below, out=np.zeros_like(above), where=is_defined)
