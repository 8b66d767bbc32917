"""The pooled network, trained a little further on one meter."""

from dataclasses import dataclass
from typing import ClassVar

from runners.models.network import Network

BATCHES_PER_ROOT_DAY = 4.5


@dataclass(kw_only=True)
class MeterNetwork(Network):
    """Learns what five weeks of load cannot tell a pooled model: this building's own seasons and habits.
    Its width is that of the network it starts from."""

    pooled: ClassVar[bool] = False
    starts_from: ClassVar[str | None] = "network"

    max_batches: int = 100
    learning_rate: float = 0.002

    def _batches(self, days: float) -> int:
        return max(min(int(BATCHES_PER_ROOT_DAY * days**0.5), self.max_batches), 1)
