"""A baseline: the last known 24 hours, repeated."""

from dataclasses import dataclass
from typing import ClassVar

from runners.models.parts.seasonal_naive import SeasonalNaive


@dataclass(kw_only=True)
class PreviousDay(SeasonalNaive):
    context_days: ClassVar[int] = 1
