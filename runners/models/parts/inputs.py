"""A panel's features as arrays, in the layouts that estimators read."""

from functools import cached_property

import numpy as np
import polars as pl

from runners.panel import Panel, Rows, Values, matrix


class Inputs:
    """Holds a panel's features as arrays, with NaN for null."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        rows = np.arange(panel.series.height)
        self.by_origin, self.origin_names = matrix(panel.by_origin, rows)
        self.by_ts, self.ts_names = matrix(panel.by_ts, rows)
        _, self.pair_names = matrix(panel.by_pair, rows[:0])
        self.step_names = self.ts_names + self.pair_names

    @property
    def steps(self) -> Rows:
        return np.arange(self.panel.horizon)

    def spaced_steps(self, count: int) -> Rows:
        """Picks up to `count` steps, evenly spread from the first to the last. One is the first alone."""
        return np.unique(np.linspace(0, self.panel.horizon - 1, count).round().astype(np.int64))

    def at_steps(self, origins: Rows, steps: Rows) -> Values:
        """The features about each step, which are the same for all origins or a row of them for each."""
        return np.concatenate([self.by_ts[origins[:, None] + steps], self.at_pairs(origins, steps)], axis=2)

    def at_pairs(self, origins: Rows, steps: Rows) -> Values:
        return matrix(self.panel.by_pair, origins[:, None] * self.panel.horizon + steps)[0]

    def row(self, origins: Rows, steps: Rows) -> Values:
        """One row per origin: its own features, then those about each of the steps."""
        return np.hstack([self.by_origin[origins], self.at_steps(origins, steps).reshape(origins.size, -1)])

    def row_names(self, step_count: int) -> list[str]:
        return self.origin_names + self.step_names * step_count

    @cached_property
    def window_name(self) -> str | None:
        """The first load window among the features that spans a day or more."""
        for name, kind in self.panel.by_origin.schema.items():
            is_long = isinstance(kind, pl.Array) and kind.size >= self.panel.steps_per_day
            if is_long and name in self.panel.load_estimates:
                return name
        return None

    @cached_property
    def in_window(self) -> np.ndarray:
        return np.array([name == self.window_name for name in self.origin_names], dtype=bool)

    def window_rows(self, origins: Rows) -> Rows:
        """The rows under `window`. The meter's first row stands in for any before it."""
        length = int(self.in_window.sum()) or self.panel.steps_per_day + 1
        first, newest = self.panel.known_rows(origins)
        return np.maximum(newest[:, None] + np.arange(1 - length, 1), first[:, None])

    def window(self, origins: Rows) -> Values:
        """The newest loads, oldest first: the features' window, or else a day and a step of load_filled."""
        if self.window_name:
            return self.by_origin[origins][:, self.in_window]
        return self._kwh[self.window_rows(origins)]

    def beside_window(self, origins: Rows) -> Values:
        return self.by_origin[origins][:, ~self.in_window]

    def targets(self, origins: Rows) -> Values:
        return self._target_kwh[self.panel.step_rows(origins)]

    def whole_targets(self, origins: Rows) -> tuple[Rows, Values]:
        """Picks the origins that lack few targets, and fills those in, for an estimator that needs all."""
        present = np.isfinite(self.targets(origins)).mean(axis=1)
        kept = origins[present >= min(0.9, np.median(present))]
        known = np.flatnonzero(np.isfinite(self._target_kwh))
        return kept, np.interp(self.panel.step_rows(kept), known, self._target_kwh[known]).astype(np.float32)

    @cached_property
    def _kwh(self) -> Values:
        return self.panel.column("kwh")

    @cached_property
    def _target_kwh(self) -> Values:
        return self.panel.column("target_kwh")
