"""What lstm, cnn and tcn share: each reads the load window with its own encoder, under the same head."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from runners.models.papers.deep import BY_SIZE, Deep, mean_where_known
from runners.models.parts.inputs import Inputs
from runners.models.parts.scaling import levels, one_hot, scaled, standard
from runners.panel import Rows, Values

DEFAULT = {
    **{"epochs": 16, "epoch_size": 16384, "batch": 128, "rate": 5e-3, "anneal": True},
    **{"activation": "relu", "loss": "absolute", "dense": (128, 128)},
}
PUBLISHED = {
    **{"epochs": 100, "epoch_size": 0, "batch": 5, "anneal": False},
    **{"activation": "linear", "loss": "squared", "dense": ()},
}
CHANNELS = 8
"""Of an encoder's input: the load, and a summary of the other features repeated along it."""

_ACTIVATIONS = {"relu": nn.ReLU, "linear": nn.Identity}
_STEP_WIDTH = 16


@dataclass(kw_only=True)
class SequenceModel(Deep):
    context_days: ClassVar[int] = 2

    dense: Sequence[int] = BY_SIZE
    """The hidden layers between the encoder and the outputs."""
    activation: str = BY_SIZE
    loss: str = BY_SIZE
    ahead: bool = True
    """Each output also reads the features about its own step."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_one_of("activation", _ACTIVATIONS)
        self.require_one_of("loss", ("absolute", "squared"))

    @abstractmethod
    def encoder(self) -> nn.Module:
        """Makes the layers that turn (origins, CHANNELS, window) into a row per origin."""

    def activate(self) -> nn.Module:
        return _ACTIVATIONS[self.activation]()

    def fit_scalers(self, inputs: Inputs, origins: Rows) -> dict[str, np.ndarray]:
        rows = _context(inputs, origins)
        names = [name for name in inputs.origin_names if name != inputs.window_name] + inputs.step_names
        load = standard(inputs.targets(origins)[..., None])
        return {
            "load": load,
            "context": standard(rows),
            "levels": levels(rows, names, inputs.panel.load_estimates),
        }

    def encode(self, inputs: Inputs, origins: Rows) -> tuple[np.ndarray, ...]:
        rows = _context(inputs, origins)
        scale = self.arrays["context"]
        context = np.hstack([scaled(rows, scale), one_hot(rows, self.arrays["levels"])])
        steps = inputs.at_steps(origins, inputs.steps if self.ahead else inputs.steps[:0])
        step_scale = scale[:, scale.shape[1] - len(inputs.step_names) :]
        return scaled(inputs.window(origins), self.arrays["load"]), context, scaled(steps, step_scale)

    def build(self, horizon: int, *encoded: np.ndarray) -> nn.Module:
        return _Network(self, horizon, *encoded)

    def error(self, network: nn.Module, inputs: Inputs, origins: Rows) -> Tensor:
        targets, known = self.targets(inputs, origins)
        misses = network(*self.tensors(inputs, origins)) - targets
        return mean_where_known(misses.abs() if self.loss == "absolute" else misses.square(), known)


def _context(inputs: Inputs, origins: Rows) -> Values:
    """The features beside the window, and those about the first step."""
    return np.hstack([inputs.beside_window(origins), inputs.at_steps(origins, inputs.steps[:1])[:, 0]])


class _Network(nn.Module):
    def __init__(
        self, model: SequenceModel, horizon: int, window: Values, context: Values, steps: Values
    ) -> None:
        super().__init__()
        self.summary = nn.Linear(context.shape[1], CHANNELS - 1)
        self.encoder = model.encoder()
        encoded = self.encoder(torch.zeros(1, CHANNELS, window.shape[1])).shape[1]
        widths = [encoded + window.shape[1] + context.shape[1], *model.dense]
        self.dense = nn.Sequential(
            *(nn.Sequential(nn.Linear(*pair), model.activate()) for pair in pairwise(widths))
        )
        self.output = nn.Linear(widths[-1], horizon)
        if steps.size:
            self.from_origin = nn.Linear(widths[-1], _STEP_WIDTH)
            self.from_step = nn.Linear(steps.shape[2], _STEP_WIDTH)
            self.adjustment = nn.Sequential(model.activate(), nn.Linear(_STEP_WIDTH, 1), nn.Flatten())

    def forward(self, window: Tensor, context: Tensor, steps: Tensor) -> Tensor:
        summary = self.summary(context)[:, :, None].expand(-1, -1, window.shape[1])
        encoded = self.encoder(torch.cat([window[:, None], summary], dim=1))
        hidden = self.dense(torch.cat([encoded, window, context], dim=1))
        if not steps.numel():
            return self.output(hidden)
        return self.output(hidden) + self.adjustment(
            self.from_origin(hidden)[:, None] + self.from_step(steps)
        )
