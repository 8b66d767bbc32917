"""The feature store's columns as arrays on one scale, whatever they are called and however many they are."""

from collections import Counter
from functools import partial

import numpy as np
from numpy.typing import NDArray

from runners.models.parts.inputs import Inputs
from runners.models.parts.scaling import standard
from runners.models.parts.similar_days.history import History, Level
from runners.panel import Panel, Rows, Values, matrix

OUTLIER = 6.0
"""In standard deviations."""

RECENT_HOURS = [(0, 1), (1, 4), (4, 10), (0, 24)]
RECENT_MEANS = np.array(
    [[(first <= hour < stop) / (stop - first) for first, stop in RECENT_HOURS] for hour in range(24)],
    dtype=np.float32,
)
"""Multiplies the last 24 hours, newest first, into their means over `RECENT_HOURS`."""


def learn_moments(panel: Panel, origins: Rows) -> Values:
    """Gives each feature's mean and deviation at the training origins, as (2, features).

    Both are NaN for a feature that never varied there. Nothing has been learnt about such a feature, so
    it stays hidden until a later fit.
    """
    some = origins[:: len(origins) // 50_000 * 6 + 1]
    steps = (some + some // panel.steps_per_day) % panel.horizon
    grains = [(panel.by_origin, some), (panel.by_ts, some), (panel.by_pair, some * panel.horizon + steps)]
    values = np.concatenate([matrix(frame, rows)[0] for frame, rows in grains], axis=1)
    mean, deviation, _ = standard(values)
    varies = (deviation > 0) | (np.isnan(values).any(axis=0) & np.isfinite(values).any(axis=0))
    return np.where(varies, [mean, np.where(deviation > 0, deviation, 1)], np.nan).astype(np.float32)


class Grain:
    """The features that share their keys. Loads are scaled by the origin's level, the rest by `moments`."""

    def __init__(self, panel: Panel, names: list[str], moments: Values) -> None:
        self.names = names
        self.is_load: NDArray[np.bool_] = np.array(
            [name in panel.load_estimates for name in names], dtype=bool
        )
        self.is_weather: NDArray[np.bool_] = np.array(
            [name in panel.from_weather for name in names], dtype=bool
        )
        widths = Counter(names)
        self.is_scalar: NDArray[np.bool_] = np.array([widths[name] == 1 for name in names], dtype=bool)
        self._mean, self._deviation = moments

    def standardised(self, values: Values) -> Values:
        """Standardises all features but the loads, which stay in kWh until an origin is chosen."""
        others = ((values - self._mean) / self._deviation).clip(-OUTLIER, OUTLIER)
        return np.where(self.is_load & ~np.isnan(self._mean), values, others)

    def levelled(self, values: Values, level: Level) -> Values:
        values[..., self.is_load] = level.scale(values[..., self.is_load])
        return values


class Features:
    """Reads a panel's features at chosen origins and steps. Missing values are NaN."""

    def __init__(self, history: History, moments: Values) -> None:
        self.history = history
        self._inputs = inputs = Inputs(history.panel)
        names = inputs.origin_names, inputs.ts_names, inputs.pair_names
        split = np.split(moments, np.cumsum([len(each) for each in names[:2]]), axis=1)
        self.origin, self.ts, self.pair = map(partial(Grain, history.panel), names, split)
        self.by_origin = self.origin.standardised(inputs.by_origin)
        self.by_ts = self.ts.standardised(inputs.by_ts)
        self.is_profile = self.ts.is_load & self.ts.is_scalar
        """A load keyed by ts is a forecast in itself, and its recent errors say how to correct it."""
        self._profiles = [history.hourly(history.by_slot(kwh)) for kwh in self.by_ts.T[self.is_profile]]

    def at_origins(self, origins: Rows, level: Level) -> Values:
        return self.origin.levelled(self.by_origin[origins], level)

    def at_steps(self, origins: Rows, steps: Rows, level: Level) -> Values:
        return self.ts.levelled(self.by_ts[origins[:, None] + steps], level)

    def at_pairs(self, origins: Rows, steps: Rows, level: Level) -> Values:
        return self.pair.levelled(self.pair.standardised(self._inputs.at_pairs(origins, steps)), level)

    def profiles_before(self, newest: Rows, level: Level) -> list[Values]:
        """Each profile over the last 24 known hours."""
        return [level.scale(self.history.hours_before(profile, newest, 24)) for profile in self._profiles]
