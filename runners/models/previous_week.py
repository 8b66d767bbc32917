"""A baseline: the last known 168 hours, repeated."""

from dataclasses import dataclass
from typing import ClassVar

from runners.models.parts.seasonal_naive import SeasonalNaive


@dataclass(kw_only=True)
class PreviousWeek(SeasonalNaive):
    context_days: ClassVar[int] = 7
