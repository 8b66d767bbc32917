"""A long short-term memory network over the load window."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from runners.models.papers.deep import BY_SIZE
from runners.models.papers.sequence import CHANNELS, DEFAULT, PUBLISHED, SequenceModel


@dataclass(kw_only=True)
class Lstm(SequenceModel):
    sizes: ClassVar = {
        "default": DEFAULT | {"width": 32, "layers": 1},
        "published": PUBLISHED | {"width": 640, "layers": 2, "rate": 1e-4},
    }

    width: int = BY_SIZE
    layers: int = BY_SIZE

    def encoder(self) -> nn.Module:
        return _Encoder(self.width, self.layers, is_linear=self.activation == "linear")


class _Encoder(nn.Module):
    def __init__(self, width: int, layers: int, *, is_linear: bool) -> None:
        super().__init__()
        self.lstm = nn.LSTM(CHANNELS, width, layers)
        self.is_linear = is_linear

    def forward(self, window: Tensor) -> Tensor:
        sequence = window.permute(2, 0, 1)
        if not self.is_linear:
            return self.lstm(sequence)[0][-1]
        for weights in self.lstm.all_weights:
            sequence = _linear_layer(sequence, *weights)
        return sequence[-1]


def _linear_layer(sequence: Tensor, from_input: Tensor, from_state: Tensor, *biases: Tensor) -> Tensor:
    """The cell with no tanh on its candidate or its output. torch's own has no such option."""
    state = memory = sequence.new_zeros(sequence.shape[1], from_state.shape[1])
    states = []
    for driven in sequence @ from_input.T + sum(biases):
        admit, keep, candidate, emit = (driven + state @ from_state.T).chunk(4, dim=1)
        memory = keep.sigmoid() * memory + admit.sigmoid() * candidate
        state = emit.sigmoid() * memory
        states.append(state)
    return torch.stack(states)
