"""Decides which meters are due for a retrain, and why."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from runners.jobs.job import Job
from runners.jobs.untrained import UNTRAINED
from runners.models.catalogue import check_can_fit
from runners.registry.version import ModelVersion, load_version
from runners.training.split import Period
from warehouse.config.project import Project
from warehouse.errors import DamagedVersionError, UsageError
from warehouse.features import FeatureSet
from warehouse.progress import figure
from warehouse.session import Session

REVIEW_EVERY = timedelta(days=7)
DRIFT_LASTS = timedelta(days=28)
"""An alarm stands this long: no second one is raised, and a challenger is tried every week."""
_HISTORY_TO_FIT = timedelta(days=35)
_HISTORY_TO_LEAVE_FLEET = timedelta(days=120)
"""A meter that was too new to validate is trained on at this age: the second, if others' weights serve it."""
_SETTLED = timedelta(days=365)
"""With less history, which members suit a meter is still changing, so an old version is not just refitted."""


@dataclass(frozen=True)
class Due:
    meter_id: str
    champion: ModelVersion
    reason: str
    afresh: bool = False
    """Weights and bands must be chosen again, so a refit of the champion will not do."""
    contested: bool = True
    """False where the champion may not serve any more."""


def holdout(project: Project, end: datetime) -> Period:
    """Gives the span on which champion and challenger are compared: the week of origins before `end`."""
    return end - timedelta(days=6) - project.settings.horizon, end


def find_due(session: Session, job: Job) -> list[Due]:
    """Finds which of the trained meters to retrain, and raises the job's drift alarms."""
    meters = session.store.meters().drop_nulls("run_id")
    if meters.is_empty():
        return []
    alarms = _raise_alarms(session, job, dict(meters.select("meter_id", "as_of").rows()))
    champions = {
        run_id: _examine(session, run_id, own["meter_id"].to_list())
        for (run_id,), own in meters.group_by("run_id")
    }

    def due_at(meters: pl.DataFrame, end: datetime) -> Iterator[Due]:
        for meter in meters.iter_rows(named=True):
            review = _Review(job, meter, champions[meter["run_id"]], end, alarms.get(meter["meter_id"]))
            if due := review.unfit_to_serve(session) or review.worth_a_challenge():
                yield due

    # Leaving out stray readings takes a pass over all history, so it waits until something looks due.
    end = session.store.steady_end()
    if end and not any(due_at(meters, end)):
        return []
    meters = session.store.meters_with_spans().drop_nulls("run_id")
    return list(due_at(meters, max(meters["known_until"])))


@dataclass(frozen=True)
class _Champion:
    """A version in service, with what was found out about it."""

    version: ModelVersion
    faults: Mapping[str, str]
    """By meter: why the version cannot be run for it."""
    edited: list[str]
    """The SQL models that have changed since it was trained."""
    unlearnt_weather: list[str]
    """The weather features that it cannot use until it is trained on them."""


def _examine(session: Session, run_id: str, meter_ids: list[str]) -> _Champion:
    project = session.project
    damage = "its saved version cannot be used"
    try:
        version = load_version(project, run_id)
    except DamagedVersionError:
        # A version with no members is retrained as the project file says.
        recipe = project.file.train.recipe
        empty = ModelVersion(Path(run_id), recipe, datetime.now(UTC), (0, 0), FeatureSet((), ()), {}, {})
        return _Champion(empty, dict.fromkeys(meter_ids, damage), [], [])
    if reason := version.obsolete_because():
        faults = dict.fromkeys(meter_ids, reason)
    else:
        faults = dict.fromkeys(version.damaged_meters(meter_ids), damage)
    edited = version.features.changed_in(session.store.live_sql_models())
    unlearnt = set() if version.takes_new_features else set(version.new_weather(session).features)
    unlearnt -= set(version.features.features)
    return _Champion(version, faults, edited, sorted(feature.name for feature in unlearnt))


@dataclass(frozen=True)
class _Review:
    """Judges one meter's version, given that the project's readings end at `end`."""

    job: Job
    meter: Mapping
    """A row of `Store.meters`."""
    champion: _Champion
    end: datetime
    alarmed_at: datetime | None

    @property
    def was_just_reviewed(self) -> bool:
        return self.meter["reviewed_at"] > self.end - REVIEW_EVERY

    def unfit_to_serve(self, session: Session) -> Due | None:
        """Looks for a reason to replace the version at once, and with no contest."""
        meter_id = self.meter["meter_id"]
        version = self.champion.version
        reason = self.champion.faults.get(meter_id)
        reason = reason or version.outdated_because(session.grid, meter_id, self.meter["read_as"])
        if not reason and not self.meter["is_pinned"]:
            if self.meter["reason"] == UNTRAINED and not self.was_just_reviewed:
                reason = "it had no trained version"
                version = replace(version, recipe=self.job.project.file.train.recipe, members={})
            elif self.champion.unlearnt_weather:
                reason = f"{', '.join(self.champion.unlearnt_weather)} is new"
            elif not self.job.as_of and version.trained_until > self.end + REVIEW_EVERY:
                reason = "the newest readings that it was trained on are gone"
        return Due(meter_id, version, reason, afresh=True, contested=False) if reason else None

    def worth_a_challenge(self) -> Due | None:
        meter_id = self.meter["meter_id"]
        now = self.meter["as_of"]
        version = self.champion.version
        cut, _ = holdout(self.job.project, self.end)
        if self.meter["is_pinned"] or self.was_just_reviewed or not version.trained_until <= cut < now:
            return None
        if edited := self.champion.edited:
            # Versions that disagree on which readings are sound have no common targets to be compared on.
            reason = f"{', '.join(edited)} changed"
            return Due(meter_id, version, reason, afresh=True, contested="readings" not in edited)
        history = now - self.meter["first_ts"]
        enough = _HISTORY_TO_LEAVE_FLEET if version.blends and version.cold_start else _HISTORY_TO_FIT
        if meter_id not in version.blends and history >= enough:
            return Due(meter_id, version, "it now has enough history", afresh=True)
        if not version.blend_of(meter_id):
            return None
        if self.alarmed_at and now - self.alarmed_at < DRIFT_LASTS:
            return Due(meter_id, version, "drift", afresh=not _can_be_refitted(version))
        if self.end - version.trained_until >= self.job.project.file.run.retrain_after:
            return Due(meter_id, version, "age", afresh=history < _SETTLED or not _can_be_refitted(version))
        return None


def _can_be_refitted(version: ModelVersion) -> bool:
    """A version may forecast in an install that lacks the libraries which fitted it."""
    try:
        for name in version.members:
            check_can_fit(name)
    except UsageError:
        return False
    return True


def _raise_alarms(session: Session, job: Job, origins: Mapping[str, datetime]) -> dict[str, datetime]:
    """Gives the origin of each meter's last alarm, new ones included."""
    alarms = session.versions.drift_alarms()
    drift = session.store.mart("drift")
    if drift is None:
        return alarms
    for row in drift.filter("is_drifting").iter_rows(named=True):
        meter_id = row["meter_id"]
        if meter_id in alarms and origins[meter_id] - alarms[meter_id] < DRIFT_LASTS:
            continue
        alarms[meter_id] = origins[meter_id]
        errors = f"MAE is {figure(row['recent_mae'])} against {figure(row['validation_mae'])} on validation"
        level = f", and use is {row['level_shift']:+.0%} on the weeks before" if row["level_shift"] else ""
        job.note(meter_id, "drift", f"Drift: the last five days' {errors}{level}.", origins[meter_id])
    return alarms
