"""The small perceptron of Chia, Tan, Neo and Lian, with each of its options as a setting."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from runners.models.base import Forecast
from runners.models.papers.deep import Deep, mean_where_known
from runners.models.parts.inputs import Inputs
from runners.models.parts.scaling import min_max, scaled
from runners.panel import Panel, Rows, Values
from warehouse.errors import UsageError, suggest

_TRAINING = {"epochs": 40, "epoch_size": 16384, "batch": 128, "rate": 3e-3, "anneal": True}


@dataclass(kw_only=True)
class T96(Deep):
    context_days: ClassVar[int] = 8
    sizes: ClassVar = {"default": _TRAINING, "published": _TRAINING}

    width: int = 32
    layers: int = 4
    target: str = "range"
    """Or "last", which learns the last step alone. Each earlier step is then taken from the earlier origin
    whose last step it was."""
    features: Sequence[str] = ()
    """Reads only these, if any are named."""
    clamp: bool = True
    """A learnt scale per input, then tanh."""
    bottleneck: float = 1.5
    """The autoencoder has this many inputs per unit of its code. 0 is no autoencoder."""
    squared: bool = False
    dropout: float = 0.1
    weight_decay: float = 1e-4
    momentum: float = 0.0
    force: float = 0.0
    """The weights of the losses on first and second differences over consecutive origins."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_one_of("target", ("range", "last"))

    def fit_scalers(self, inputs: Inputs, origins: Rows) -> dict[str, np.ndarray]:
        known = inputs.row_names(1)
        unknown = sorted(set(self.features) - set(known))
        if unknown:
            name = unknown[0]
            raise UsageError(f"t96.features names {name}, which is no feature. {suggest(name, set(known))}")
        return {
            "load": min_max(inputs.targets(origins)[..., None]),
            "scale": min_max(self._rows(inputs, origins)),
        }

    def encode(self, inputs: Inputs, origins: Rows) -> tuple[np.ndarray, ...]:
        return (scaled(self._rows(inputs, origins), self.arrays["scale"]),)

    def build(self, horizon: int, *encoded: np.ndarray) -> nn.Module:
        return _Network(self, encoded[0].shape[1], horizon if self.target == "range" else 1)

    def error(self, network: Any, inputs: Inputs, origins: Rows) -> Tensor:
        """Gives the RMSE. In training, the autoencoder's and the differences' RMSEs are added to it."""
        weights = (
            [1.0, self.momentum, self.force] if network.training and (self.momentum or self.force) else [1.0]
        )
        runs = np.maximum(origins - np.arange(len(weights))[:, None], 0).ravel()
        forecast, rebuilding = network.with_rebuilding(*self.tensors(inputs, runs))
        targets, known = (values[:, -forecast.shape[1] :] for values in self.targets(inputs, runs))
        shape = (len(weights), origins.size, -1)
        loss = difference_loss((forecast - targets).reshape(shape), known.reshape(shape), weights)
        return loss + rebuilding if network.training else loss

    def predict(self, panel: Panel, origins: Rows) -> Forecast:
        if self.target == "range":
            return super().predict(panel, origins)
        first, _ = panel.known_rows(origins)
        earliest = np.maximum(first + 1, origins - (self.context_days - 1) * panel.steps_per_day)
        earlier = np.maximum(panel.step_rows(origins) - (panel.horizon - 1), earliest[:, None])
        distinct, places = np.unique(earlier, return_inverse=True)
        return Forecast(self.outputs(Inputs(panel), distinct)[places, 0])

    def _rows(self, inputs: Inputs, origins: Rows) -> Values:
        steps = inputs.spaced_steps(5) if self.target == "range" else inputs.steps[-1:]
        rows = inputs.row(origins, steps)
        return rows[:, np.isin(inputs.row_names(steps.size), self.features)] if self.features else rows


def difference_loss(misses: Tensor, known: Tensor, weights: Sequence[float]) -> Tensor:
    """The weighted RMSEs of the misses, and of their first and second differences along the first axis."""
    loss = misses.new_zeros(())
    for weight in weights:
        loss = loss + weight * _root(mean_where_known(misses[0].square(), known[0]))
        misses = misses.diff(dim=0)
        known = known[1:] & known[:-1]
    return loss


def _root(mean_square: Tensor) -> Tensor:
    # The root of zero has no gradient.
    return (mean_square + 1e-12).sqrt()


class _Perceptrons(nn.Linear):
    def __init__(self, inputs: int, outputs: int, *, squared: bool) -> None:
        super().__init__(inputs * (1 + squared), outputs)
        self.squared = squared

    def forward(self, values: Tensor) -> Tensor:
        return super().forward(torch.cat([values, values.square()], dim=1) if self.squared else values)


class _Network(nn.Module):
    def __init__(self, model: T96, inputs: int, outputs: int) -> None:
        super().__init__()
        self.gains = nn.Parameter(torch.ones(inputs)) if model.clamp else None
        code = max(1, round(inputs / model.bottleneck)) if model.bottleneck else inputs
        self.encoder = nn.Linear(inputs, code) if model.bottleneck else nn.Identity()
        self.decoder = nn.Linear(code, inputs) if model.bottleneck else None
        widths = [code, *[model.width] * (model.layers - 1)]
        hidden = [
            nn.Sequential(
                _Perceptrons(*pair, squared=model.squared), nn.LeakyReLU(), nn.Dropout(model.dropout)
            )
            for pair in pairwise(widths)
        ]
        output = _Perceptrons(widths[-1], outputs, squared=model.squared)
        # Targets lie between 0 and 1, so an untrained network starts in the middle.
        nn.init.constant_(output.bias, 0.5)
        self.layers = nn.Sequential(*hidden, output)

    def with_rebuilding(self, rows: Tensor) -> tuple[Tensor, Tensor | float]:
        """The forecast, and the RMSE of the autoencoder's copy of its input."""
        centred = 2 * rows - 1
        values = centred if self.gains is None else (centred * self.gains).tanh()
        code = self.encoder(values)
        if self.decoder is None:
            return self.layers(code), 0.0
        # The gains could shrink this loss by silencing every input, so it must not reach them.
        copy = self.decoder(self.encoder(values.detach()))
        return self.layers(code), _root((copy - values.detach()).square().mean())

    def forward(self, rows: Tensor) -> Tensor:
        return self.with_rebuilding(rows)[0]
