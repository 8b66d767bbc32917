"""A convolutional network over the load window, with pooling between its layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

from torch import nn

from runners.models.papers.deep import BY_SIZE
from runners.models.papers.sequence import CHANNELS, DEFAULT, PUBLISHED, SequenceModel


@dataclass(kw_only=True)
class Cnn(SequenceModel):
    sizes: ClassVar = {
        "default": DEFAULT | {"filters": (32, 16, 16)},
        "published": PUBLISHED | {"filters": (512, 256, 256), "dense": (200,), "rate": 1e-3},
    }

    filters: Sequence[int] = BY_SIZE
    kernel: int = 4

    def encoder(self) -> nn.Module:
        layers: list[nn.Module] = []
        for before, after in pairwise([CHANNELS, *self.filters]):
            if layers:
                layers.append(nn.MaxPool1d(2, ceil_mode=True))
            layers += [
                nn.ZeroPad1d((self.kernel - 1, 0)),
                nn.Conv1d(before, after, self.kernel),
                self.activate(),
            ]
        return nn.Sequential(*layers, nn.Flatten())
