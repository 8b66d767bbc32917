"""A similar-day network, pooled over meters. It is told no meter's id, so it can forecast a new one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from safetensors import torch as safetensors

from runners.models.base import Forecast, Model
from runners.models.parts.day_attention import DayAttention
from runners.models.parts.features import learn_moments, sample_steps, whole_horizons
from runners.models.parts.history import CONTEXT_DAYS
from runners.models.parts.similar_days import Batch, SimilarDays
from runners.panel import Panel, Rows, Values

BATCH_ORIGINS = 128
STEPS_PER_ORIGIN = 8
BATCHES_PER_ROOT_DAY = 18
TOP_UP_BATCHES = 400
QUANTILES = torch.tensor([0.1, 0.5, 0.9])
QUANTILE_WEIGHTS = torch.tensor([0.5, 1.0, 0.5])


@dataclass(kw_only=True)
class Network(Model):
    """Weighs the last 35 days as candidates for each step, and corrects their mean. A later fit carries on
    from the last, for as long as the share of new data deserves."""

    pooled: ClassVar[bool] = True
    context_days: ClassVar[int] = CONTEXT_DAYS

    max_batches: int = 4000
    """Training grows with the square root of the data, up to this."""
    width: int = 64
    dropout: float = 0.1
    learning_rate: float = 0.008
    weight_decay: float = 0.05

    def __post_init__(self) -> None:
        self._weights: dict[str, torch.Tensor] = {}
        self._moments: Values | None = None
        self._days_seen = 0.0

    def fit(self, panel: Panel, origins: Rows) -> None:
        rng = np.random.default_rng(self.seed)
        self._moments = learn_moments(panel, origins, self._moments)
        inputs = SimilarDays(panel, self._moments)
        targets = panel.column("target_kwh")
        days = len(origins) / panel.steps_per_day
        batches = self._batches(days)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            layers = self._layers(inputs.batch(origins[:1], np.zeros((1, 1), np.int64))[0])
            optimiser = torch.optim.AdamW(
                layers.parameters(), betas=(0.9, 0.99), weight_decay=self.weight_decay, fused=True
            )
            for done in range(batches):
                warm_up, cool_down = (done + 1) / max(batches / 20, 10), 1 - done / batches
                optimiser.param_groups[0]["lr"] = self.learning_rate * min(warm_up, cool_down)
                some = rng.choice(origins, BATCH_ORIGINS)
                steps = sample_steps(rng, len(some), min(STEPS_PER_ORIGIN, panel.horizon), panel.horizon)
                batch, level = inputs.batch(some, steps, rng)
                actual = torch.from_numpy(level.scale(targets[some[:, None] + steps]))
                optimiser.zero_grad()
                _pinball(layers(batch), actual).backward()
                torch.nn.utils.clip_grad_norm_(layers.parameters(), 1.0, foreach=True)
                optimiser.step()
        self._weights, self._days_seen = layers.state_dict(), days

    @torch.no_grad()
    def predict(self, panel: Panel, origins: Rows) -> Forecast:
        assert self._moments is not None
        inputs = SimilarDays(panel, self._moments)
        layers, forecasts = None, []
        for some, steps in whole_horizons(origins, panel.horizon, pairs=4000):
            batch, level = inputs.batch(some, steps)
            layers = layers or self._layers(batch).eval()
            forecasts.append(level.restore(layers(batch).numpy()))
        p10, kwh, p90 = np.moveaxis(np.concatenate(forecasts), -1, 0)
        return Forecast(kwh, p10, p90)

    def save(self) -> dict[str, bytes]:
        extras = {"moments": torch.tensor(self._moments), "days_seen": torch.tensor(self._days_seen)}
        return {"network.safetensors": safetensors.save(self._weights | extras)}

    def load(self, files: Mapping[str, bytes]) -> None:
        self._weights = safetensors.load(files["network.safetensors"])
        self._moments = self._weights.pop("moments").numpy()
        self._days_seen = self._weights.pop("days_seen").item()

    def _batches(self, days: float) -> int:
        afresh = min(BATCHES_PER_ROOT_DAY * days**0.5, days, self.max_batches)
        new_share = 1 - self._days_seen / days
        return int(max(afresh * new_share, min(afresh / 4, TOP_UP_BATCHES), 1))

    def _layers(self, example: Batch) -> DayAttention:
        layers = DayAttention(example, self.width, self.dropout)
        if self._weights:
            layers.load_state_dict(self._weights)
        return layers


def _pinball(quantiles: torch.Tensor, actual: torch.Tensor) -> torch.Tensor:
    error = actual.nan_to_num()[..., None] - quantiles
    loss = torch.maximum(QUANTILES * error, (QUANTILES - 1) * error)
    return (loss * QUANTILE_WEIGHTS * ~actual.isnan()[..., None]).mean()
