"""A baseline: the last known 24 hours, repeated."""

from dataclasses import dataclass
from typing import ClassVar

from runners.models.parts.repeating import Repeating


@dataclass(kw_only=True)
class PreviousDay(Repeating):
    context_days: ClassVar[int] = 1
