"""A temporal convolutional network: residual blocks of dilated causal convolutions over the load window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor, nn

from runners.models.papers.deep import BY_SIZE
from runners.models.papers.sequence import CHANNELS, DEFAULT, PUBLISHED, SequenceModel


@dataclass(kw_only=True)
class Tcn(SequenceModel):
    sizes: ClassVar = {
        "default": DEFAULT | {"filters": 16, "dilations": (1, 4)},
        "published": PUBLISHED | {"filters": 400, "dilations": (1, 2, 4, 8, 16, 32), "rate": 1e-4},
    }

    filters: int = BY_SIZE
    dilations: Sequence[int] = BY_SIZE
    kernel: int = 4

    def encoder(self) -> nn.Module:
        return _Encoder(self)


class _Encoder(nn.Module):
    def __init__(self, model: Tcn) -> None:
        super().__init__()

        def causal(dilation: int) -> nn.Module:
            return nn.Sequential(
                nn.ZeroPad1d(((model.kernel - 1) * dilation, 0)),
                nn.Conv1d(model.filters, model.filters, model.kernel, dilation=dilation),
                model.activate(),
            )

        self.widen = nn.Conv1d(CHANNELS, model.filters, 1)
        self.blocks = nn.ModuleList(nn.Sequential(causal(each), causal(each)) for each in model.dilations)

    def forward(self, window: Tensor) -> Tensor:
        values = self.widen(window)
        for block in self.blocks:
            values = values + block(values)
        return values[:, :, -1]
