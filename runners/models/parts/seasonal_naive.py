"""The baselines' one idea: repeat the last known days of load."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from runners.models.base import Forecast, Model
from runners.panel import Panel, Rows


@dataclass(kw_only=True)
class SeasonalNaive(Model):
    """Repeats the last `context_days` days: fewer if that is all there is, or else the last load."""

    pooled: ClassVar[bool] = True
    reads: ClassVar[tuple[str, ...]] = ()

    def fit(self, panel: Panel, origins: Rows) -> None:
        """There is nothing to learn."""

    def predict(self, panel: Panel, origins: Rows) -> Forecast:
        first, newest = panel.known_rows(origins)
        days = np.minimum(self.context_days, (newest - first + 1) // panel.steps_per_day)
        period = np.maximum(days * panel.steps_per_day, 1)[:, None]
        behind = (newest[:, None] - panel.step_rows(origins)) % period
        return Forecast(panel.column("kwh")[newest[:, None] - behind])

    def save(self) -> dict[str, bytes]:
        return {}

    def load(self, files: Mapping[str, bytes]) -> None:
        """There is nothing to restore."""
