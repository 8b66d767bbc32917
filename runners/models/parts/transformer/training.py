"""The loss and the optimiser, which pretraining and fine-tuning share."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from runners.models.parts.device import quick_precision
from runners.models.parts.transformer.inputs import History, Query, Window, day_inputs, query_inputs
from runners.models.parts.transformer.network import decode, encode
from runners.models.parts.transformer.operations import Weights
from runners.models.parts.transformer.optimisers import Adam, Muon
from runners.models.parts.transformer.rolling import at
from runners.panel import Values

_LEVELS, _LEVEL_WEIGHTS = (0.1, 0.5, 0.9), (0.6, 1.0, 0.6)


class Examples(NamedTuple):
    window: Window
    query: Query
    target: Values
    """(meters, queries, 24), with NaN where there is nothing to learn."""


def pinball_loss(quantiles: Tensor, target: Tensor, history: History, query: Query) -> Tensor:
    """Gives the mean pinball loss, in units of each meter's naive error."""
    counted = target.isfinite()
    actual = target.nan_to_num()[..., None]
    # A forecast is floored at zero, so below zero is a right answer for an hour in which nothing was used.
    is_floored = at(history.never_negative, query.position)[..., None] & (actual == 0)
    error = actual - quantiles.relu().where(is_floored, quantiles)
    levels, weights = (torch.tensor(each, device=target.device) for each in (_LEVELS, _LEVEL_WEIGHTS))
    hourly = (torch.maximum(levels * error, (levels - 1) * error) * weights).sum(-1) * counted
    # Half of the unit is the whole window's, or a gas meter's summer would count as much as its winter.
    unit = (at(history.unit, query.position) + history.unit.mean(1, keepdim=True))[..., 0] / 2
    daily = hourly.sum(-1) / 24 / unit / (1 + 0.1 * query.lead[:, None])
    # A day that nothing could have foreseen counts for less than its error.
    return (4 * (daily / 4).asinh()).sum() / (counted.sum() / 24).clamp(min=1)


class Optimiser:
    """Trains a copy of the weights: by Muon for the hidden layers' matrices, and by Adam for the rest."""

    def __init__(self, weights: Weights, weight_decay: float, device: torch.device | str = "cpu") -> None:
        self._device = torch.device(device)
        self._weights = {name: self._tensor(each).requires_grad_() for name, each in weights.items()}
        others = dict(self._weights)
        hidden = [name for name, each in others.items() if each.ndim == 2 and min(each.shape) >= 96]
        self._muon = Muon([others.pop(name) for name in hidden], weight_decay)
        self._adam = Adam(others.values())
        self.steps = 0

    def step(self, examples: Examples, learning_rate: float) -> float:
        window, query, target = examples
        history = History.of(window)
        target = np.where(np.isfinite(at(window.load[..., -1:], query.position)), target, np.nan)
        days, queries = map(self._tensor, (day_inputs(window, history), query_inputs(query, history)))
        history, query = History(*map(self._tensor, history)), Query(*map(self._tensor, query))
        precision, weights = quick_precision(self._device), self._weights
        with precision:
            quantiles = decode(weights, history, encode(weights, history, days), query, queries)
            loss = pinball_loss(quantiles, self._tensor(target), history, query)
        for each in weights.values():
            each.grad = None
        loss.backward()
        self.steps += 1
        if torch.nn.utils.clip_grad_norm_(weights.values(), 1.0).isfinite():
            self._adam.step(learning_rate, self.steps)
            with precision:
                self._muon.step(learning_rate)
        return loss.item()

    def weights(self) -> Weights:
        return {name: each.numpy(force=True) for name, each in self._weights.items()}

    def state(self) -> dict[str, Tensor]:
        """Gives the weights and moments from which training can resume."""
        moments = {str(number): each for number, each in enumerate([*self._muon.state, *self._adam.state])}
        weights = {name: each.detach() for name, each in self._weights.items()}
        return weights | moments | {"steps": torch.tensor(self.steps)}

    def restore(self, state: Mapping[str, Tensor]) -> None:
        for name, each in self.state().items():
            each.copy_(state[name])
        self.steps = int(state["steps"])

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self._device)
