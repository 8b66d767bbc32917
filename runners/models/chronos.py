"""Chronos-2, a pretrained forecaster from Amazon. Naming it in a project downloads its weights, once."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from runners.models.base import Forecast, Model
from runners.models.network.windows import workdays
from runners.panel import Panel, Rows
from warehouse.errors import MetercastError

CONTEXT_HOURS = 2048
MAX_CONTEXT_STEPS = 4096
BATCH_ORIGINS = 4


@dataclass(kw_only=True)
class Chronos(Model):
    """Learns nothing. It reads the load and, as a covariate known ahead, the days off."""

    pooled: ClassVar[bool] = True
    costly: ClassVar[bool] = True
    """A forecast takes about a CPU-second."""
    context_days: ClassVar[int] = CONTEXT_HOURS // 24 + 1

    weights: str = "amazon/chronos-2"
    """A Hugging Face model, or a folder that holds one."""

    def fit(self, panel: Panel, origins: Rows) -> None:
        _pipeline(self.weights)

    def predict(self, panel: Panel, origins: Rows) -> Forecast:
        kwh = panel.column("kwh")
        is_off = 1 - workdays(panel)
        context = min(CONTEXT_HOURS * panel.steps_per_day // 24, MAX_CONTEXT_STEPS)
        first, newest = panel.known_rows(origins)
        starts = np.maximum(newest + 1 - context, first)
        stops = newest + 1
        quantiles = np.empty((len(origins), panel.horizon, 3), np.float32)
        # The intervals that a delay hides are forecast too, and one call forecasts one length.
        for delay in np.unique(origins - stops):
            places = np.flatnonzero(origins - stops == delay)
            length = int(delay) + panel.horizon
            inputs = [
                {
                    "target": kwh[start:stop].copy(),
                    "past_covariates": {"is_off": is_off[start:stop]},
                    "future_covariates": {"is_off": is_off[stop : stop + length]},
                }
                for start, stop in zip(starts[places], stops[places], strict=True)
            ]
            found, _ = _pipeline(self.weights).predict_quantiles(
                inputs,
                prediction_length=length,
                quantile_levels=[0.1, 0.5, 0.9],
                batch_size=2 * BATCH_ORIGINS,
            )
            quantiles[places] = [np.asarray(one)[0, delay:] for one in found]
        p10, median, p90 = np.moveaxis(quantiles, -1, 0)
        return Forecast(median, np.minimum(p10, median), np.maximum(p90, median))

    def save(self) -> dict[str, bytes]:
        return {}

    def load(self, files: Mapping[str, bytes]) -> None:
        pass


@cache
def _pipeline(weights: str) -> Any:
    try:
        from chronos import Chronos2Pipeline
    except ImportError as error:
        raise MetercastError(
            "chronos needs an optional extra. Install it with: pip install 'metercast[chronos]'"
        ) from error
    try:
        return Chronos2Pipeline.from_pretrained(weights)
    except OSError as error:
        raise MetercastError(
            f"chronos could not load {weights}: {error}\nWithout a connection, "
            'download it elsewhere and set weights = "FOLDER" under [train.settings.chronos].'
        ) from error
