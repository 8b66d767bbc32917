"""What the torch estimators share: sizes, training that keeps the best epoch, and forecasting in batches."""

from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from runners.models.base import Forecast
from runners.models.papers.array_model import ArrayModel
from runners.models.parts.device import choose_device
from runners.models.parts.inputs import Inputs
from runners.models.parts.scaling import scaled, unscaled
from runners.panel import Panel, Rows
from warehouse.batches import batched

BY_SIZE: Any = None
"""The default of a setting that `size` gives, unless the user does."""

_WEIGHTS = "weights/"
_AT_A_TIME = 256
_MOST_JUDGED = 1024
_BLOCK_DAYS = 5
_ONE_BLOCK_IN = 12


def hold_out(panel: Panel, origins: Rows) -> tuple[Rows, Rows]:
    """Splits origins into those to learn from, and blocks to judge an epoch by. They share no target."""
    block = max(1, min(_BLOCK_DAYS * panel.steps_per_day, origins.size // _ONE_BLOCK_IN))
    held = origins[np.arange(origins.size)[::-1] // block % _ONE_BLOCK_IN == 0]
    near = np.searchsorted(held, origins + panel.horizon) > np.searchsorted(held, origins - panel.horizon + 1)
    return origins if near.all() else origins[~near], held


def mean_where_known(losses: Tensor, known: Tensor) -> Tensor:
    return (losses * known).sum() / known.sum().clamp(min=1)


@dataclass(kw_only=True)
class Deep(ArrayModel):
    sizes: ClassVar[Mapping[str, Mapping[str, Any]]]

    size: str = "default"
    epochs: int = BY_SIZE
    epoch_size: int = BY_SIZE
    """Origins drawn for each epoch. 0 is each origin once."""
    batch: int = BY_SIZE
    rate: float = BY_SIZE
    anneal: bool = BY_SIZE
    """The rate warms up and then falls away, and is not constant."""
    patience: int = 10
    """Epochs with no improvement before training stops."""
    clip: float = 1.0
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        self.require_one_of("size", self.sizes)
        for setting, value in self.sizes[self.size].items():
            if getattr(self, setting) is BY_SIZE:
                setattr(self, setting, value)

    @abstractmethod
    def fit_scalers(self, inputs: Inputs, origins: Rows) -> dict[str, np.ndarray]:
        """The scales that `encode` needs, and that of the targets as "load"."""

    @abstractmethod
    def encode(self, inputs: Inputs, origins: Rows) -> tuple[np.ndarray, ...]:
        """The network's arguments."""

    @abstractmethod
    def build(self, horizon: int, *encoded: np.ndarray) -> nn.Module:
        """An untrained network for arguments of this shape."""

    @abstractmethod
    def error(self, network: nn.Module, inputs: Inputs, origins: Rows) -> Tensor:
        """The loss on a batch."""

    def fit(self, panel: Panel, origins: Rows) -> None:
        inputs = Inputs(panel)
        self.arrays = self.fit_scalers(inputs, origins)
        torch.manual_seed(self.seed)
        network = self._untrained(inputs, origins)
        with torch.backends.cudnn.flags(enabled=True, deterministic=True):
            best = self._descend(network, inputs, *hold_out(panel, origins))
        self.arrays |= {_WEIGHTS + name: weights.cpu().numpy() for name, weights in best.items()}

    def predict(self, panel: Panel, origins: Rows) -> Forecast:
        return Forecast(self.outputs(Inputs(panel), origins))

    def outputs(self, inputs: Inputs, origins: Rows) -> np.ndarray:
        """The trained network's output, in kWh."""
        network = self.trained(inputs, origins)
        with torch.no_grad():
            parts = [network(*self.tensors(inputs, batch)).cpu() for batch in batched(origins, _AT_A_TIME)]
        return unscaled(torch.cat(parts).numpy(), self.arrays["load"])

    def trained(self, inputs: Inputs, origins: Rows) -> nn.Module:
        network = self._untrained(inputs, origins)
        network.load_state_dict(
            {name: torch.tensor(self.arrays[_WEIGHTS + name]) for name in network.state_dict()}
        )
        return network.eval()

    def tensors(self, inputs: Inputs, origins: Rows) -> list[Tensor]:
        return [torch.as_tensor(values, device=choose_device()) for values in self.encode(inputs, origins)]

    def targets(self, inputs: Inputs, origins: Rows) -> tuple[Tensor, Tensor]:
        """Gives the scaled targets, with zero where one is missing, and a mask of those that are known."""
        targets = scaled(inputs.targets(origins), self.arrays["load"], fill=False)
        values = torch.as_tensor(targets, device=choose_device())
        return values.nan_to_num(), values.isfinite()

    def _untrained(self, inputs: Inputs, origins: Rows) -> nn.Module:
        return self.build(inputs.panel.horizon, *self.encode(inputs, origins[:1])).to(choose_device())

    def _descend(self, network: nn.Module, inputs: Inputs, taught: Rows, held: Rows) -> dict[str, Tensor]:
        """The weights of the epoch that did best on the held-out origins."""
        generator = np.random.default_rng(self.seed)
        drawn = self.epoch_size or taught.size
        judged = batched(generator.permutation(held)[:_MOST_JUDGED], _AT_A_TIME)
        adam = torch.optim.Adam(network.parameters(), self.rate, weight_decay=self.weight_decay, fused=True)
        progress = np.linspace(0, 1, self.epochs * -(-drawn // self.batch) + 2)[1:]
        rates = iter(self.rate * np.interp(progress, [0, 0.1, 1], [0, 1, 0] if self.anneal else [1, 1, 1]))
        curve = []
        best = {}
        lowest = np.inf
        best_epoch = 0
        for epoch in range(1, self.epochs + 1):
            network.train()
            losses = []
            for batch in batched(np.resize(generator.permutation(taught), drawn), self.batch):
                adam.param_groups[0]["lr"] = float(next(rates))
                adam.zero_grad()
                loss = self.error(network, inputs, batch)
                loss.backward()
                nn.utils.clip_grad_norm_(network.parameters(), self.clip)
                adam.step()
                losses.append(loss.item())
            network.eval()
            with torch.no_grad():
                errors = [self.error(network, inputs, batch).item() for batch in judged]
            error = float(np.average(errors, weights=[batch.size for batch in judged]))
            curve.append({"epoch": epoch, "train_loss": float(np.mean(losses)), "validation_loss": error})
            if error < lowest:
                best = deepcopy(network.state_dict())
                lowest = error
                best_epoch = epoch
            if epoch - best_epoch >= self.patience:
                break
        if not best:
            raise ValueError("no epoch gave a finite loss. Lower its rate.")
        self.curve = pl.DataFrame(curve).fill_nan(None)
        return best
