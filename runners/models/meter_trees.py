"""Small gradient-boosted trees for each meter."""

from dataclasses import dataclass
from typing import ClassVar

from runners.models.trees import Trees


@dataclass(kw_only=True)
class MeterTrees(Trees):
    """Learns what no pooled model can tell from five weeks of load: this building's own seasons, and its
    own response to the weather."""

    pooled: ClassVar[bool] = False

    rounds: int = 70
    depth: int = 5
    learning_rate: float = 0.13
    max_rows: int = 24_000
