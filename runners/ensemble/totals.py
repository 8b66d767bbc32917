"""What is read off sample paths: the bands of a day's total and peak, and of a group."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from runners.panel import Panel, Rows, Values


def day_ahead_steps(panel: Panel, origins: Rows, day_ahead_hour: int) -> np.ndarray:
    """By origin and step: whether it is in the span of `day_ahead`. If the span ends too late, none is.

    The macro day_spans in sql/macros/days.sql says the same for the tables.
    """
    day = panel.steps_per_day
    if panel.horizon * 24 < (48 - day_ahead_hour) * day:
        return np.tile(np.arange(panel.horizon) < day, (origins.size, 1))
    clock = panel.series["local_step"].to_numpy()[panel.step_rows(origins)]
    tomorrow = clock[:, :1] // day + 1
    return (clock // day == tomorrow) & (clock[:, -1:] + 1 >= (tomorrow + 1) * day)


def band(outcomes: Values, expected: Values) -> tuple[Values, Values]:
    """Gives p10 and p90 over the last axis, widened if need be to hold the value published with them."""
    p10, p90 = np.quantile(outcomes, [0.1, 0.9], axis=-1)
    return np.minimum(p10, expected), np.maximum(p90, expected)


def day_bands(paths: Values, expected: Values, in_day: np.ndarray, steps_per_hour: int) -> dict[str, Values]:
    """Gives each origin's day_ columns of output.issued, from paths by origin, step and path."""
    p10, p90 = band(
        paths.sum(axis=1, where=in_day[..., None]), expected.sum(axis=1, where=in_day, dtype=float)
    )
    # An origin with no such day gets figures that are not used.
    counted = in_day | ~in_day.any(axis=1, keepdims=True)
    peaks = paths.max(axis=1, where=counted[..., None], initial=-np.inf) * steps_per_hour
    low, median, high = np.quantile(peaks, [0.1, 0.5, 0.9], axis=1)
    return {
        "day_p10": p10,
        "day_p90": p90,
        "day_peak_kw": median,
        "day_peak_p10_kw": low,
        "day_peak_p90_kw": high,
    }


@dataclass
class GroupSum:
    group_id: str
    origin: datetime
    members: list[str]
    paths: Values
    """By step and path."""
    expected: Values


class GroupSums:
    """Adds up the paths of each group's meters as they are made, since a fleet's would not fit in memory."""

    def __init__(self, groups: Mapping[str, Sequence[str]]) -> None:
        self._groups = groups
        self._sums: dict[tuple[str, datetime], GroupSum] = {}
        self._groups_of: dict[str, list[str]] = defaultdict(list)
        for group_id, meter_ids in groups.items():
            for meter_id in meter_ids:
                self._groups_of[meter_id].append(group_id)

    def counts(self, meter_id: str) -> bool:
        return meter_id in self._groups_of

    def add(self, meter_id: str, origin: datetime, paths: Values, expected: Values) -> None:
        for group_id in self._groups_of.get(meter_id, ()):
            key = group_id, origin
            if key not in self._sums:
                self._sums[key] = GroupSum(
                    group_id, origin, [], np.zeros_like(paths), np.zeros_like(expected)
                )
            summed = self._sums[key]
            summed.members.append(meter_id)
            summed.paths += paths
            summed.expected += expected

    def whole(self) -> Iterator[GroupSum]:
        """Yields the sums to which every meter of the group has been added."""
        for _, summed in sorted(self._sums.items()):
            if len(summed.members) == len(self._groups[summed.group_id]):
                summed.members.sort()
                yield summed
