"""The training, validation and test periods, and the origins that belong to each."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from math import gcd

import numpy as np
import polars as pl

from runners.panel import Panel, Rows
from warehouse.config.project import Project
from warehouse.progress import say
from warehouse.session import Grid
from warehouse.zones import time_zone

FEWEST_TRAINING_DAYS = 14
_YEAR = timedelta(days=365)
Period = tuple[datetime, datetime]


@dataclass(frozen=True)
class Split:
    """The same instants for every meter, so that no meter's later data informs another's earlier forecast."""

    train_from: datetime
    validate_from: datetime
    test_from: datetime
    test_until: datetime
    end: datetime
    excluded: tuple[Period, ...] = ()

    def training(self, panel: Panel, cut: datetime) -> tuple[Panel, Rows]:
        """Gives what a fit at `cut` may see: a panel that ends there, and its origins with a target."""
        panel = self.with_targets_known(panel.until(cut), cut)
        origins = origins_between(panel, self.train_from, cut)
        present = np.concatenate([[0], np.isfinite(panel.column("target_kwh")).cumsum()])
        return panel, origins[present[origins + panel.horizon] > present[origins]]

    def has_enough_to_fit(self, panel: Panel, cut: datetime) -> bool:
        return self.training(panel, cut)[1].size >= FEWEST_TRAINING_DAYS * panel.steps_per_day

    def with_targets_known(self, panel: Panel, cut: datetime) -> Panel:
        """Blanks the targets that are excluded, before train_from, or not yet known at `cut`."""
        seconds = panel.seconds()
        step = 86400 // panel.steps_per_day
        # A reading that straddles intervals can come in up to two intervals late.
        known = seconds + (panel.known_after() + 2) * step
        keep = (seconds >= self.train_from.timestamp()) & (known <= cut.timestamp())
        for first, stop in self.excluded:
            keep &= (seconds < first.timestamp()) | (seconds >= stop.timestamp())
        series = panel.series.with_columns(target_kwh=pl.when(pl.Series(keep)).then("target_kwh"))
        return replace(panel, series=series)


def origins_between(panel: Panel, first: datetime, stop: datetime, every: int = 1) -> Rows:
    """Picks every nth origin from `first` that has a known load, and its whole horizon before `stop`."""
    seconds = panel.seconds()
    step = 86400 // panel.steps_per_day
    spans = panel.meters.select("start", "stop").rows()
    waits = panel.known_after()
    rows = np.concatenate([np.arange(0), *(np.arange(a + waits[a], b - panel.horizon + 1) for a, b in spans)])
    since = seconds[rows] - int(first.timestamp())
    inside = (since >= 0) & (seconds[rows] + panel.horizon * step <= stop.timestamp())
    return rows[inside & (since // step % every == 0)]


def stride(origins: int, wanted: int) -> int:
    """The thinning that leaves about `wanted` origins and still visits every time of day and weekday."""
    every = max(1, -(-origins // max(wanted, 1)))
    while gcd(every, 2 * 3 * 7) > 1:
        every += 1
    return every


def split_with_no_test(project: Project, meters: pl.DataFrame, end: datetime) -> Split:
    """Splits for a retrain: it validates on the newest data before `end`, whatever the project's dates."""
    given = project.file.train.model_copy(update=dict.fromkeys(("validate_from", "test_from", "test_until")))
    split = choose_split(replace(project, file=project.file.model_copy(update={"train": given})), meters)
    firsts = [max(first, split.train_from) for first in meters["first_ts"]]
    return Split(split.train_from, _validation_start(project, firsts, end), end, end, end, split.excluded)


def choose_split(project: Project, meters: pl.DataFrame, test_share: float | None = None) -> Split:
    """Chooses the periods. By default the last fifth tests, and the last third of the rest validates."""
    given = project.file.train
    grid = Grid.of(project)
    days = {key: getattr(given, key) for key in ("train_from", "validate_from", "test_from", "test_until")}
    dated = {key: grid.floor(project.instant(day)) for key, day in days.items() if day}
    end = max(meters["known_until"])
    firsts = sorted(max(first, dated.get("train_from", first)) for first in meters["first_ts"])
    for key in ("validate_from", "test_from", "test_until"):
        if key in dated and (dated[key] <= firsts[0] or (dated[key] >= end and key != "test_until")):
            say(f"{key} ({getattr(given, key)}) is outside the readings, so it is chosen from them instead.")
            del dated[key]
    test_until = min(dated.get("test_until", end), end)
    tested = (test_until - _median_start(firsts, test_until)) * (test_share or 0.2)
    test_from = dated.get("test_from") or _midnight(
        project, test_until - (tested if test_share else min(tested, _YEAR))
    )
    if "validate_from" in dated and "test_from" not in dated and test_from <= dated["validate_from"]:
        test_from = grid.floor(dated["validate_from"] + (test_until - dated["validate_from"]) / 2)
    validate_from = dated.get("validate_from") or _validation_start(project, firsts, test_from)
    excluded = tuple((project.instant(first), project.instant(stop)) for first, stop in given.exclude)
    return Split(
        firsts[0].astimezone(UTC), validate_from, test_from, test_until, end.astimezone(UTC), excluded
    )


def _validation_start(project: Project, firsts: list[datetime], test_from: datetime) -> datetime:
    return _midnight(project, test_from - min((test_from - _median_start(firsts, test_from)) / 3, _YEAR))


def _median_start(firsts: list[datetime], before: datetime) -> datetime:
    """One old meter among many new ones must not set periods that the rest have no data for."""
    earlier = sorted(first for first in firsts if first < before) or [before]
    return earlier[(len(earlier) - 1) // 2]


def _midnight(project: Project, moment: datetime) -> datetime:
    day = moment.astimezone(time_zone(project.settings.timezone)).date()
    return Grid.of(project).floor(project.instant(day))
