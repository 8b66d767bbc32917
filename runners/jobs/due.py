"""Decides which meters are due for a retrain, and why."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import polars as pl

from runners.jobs.job import Job
from runners.jobs.predictions import Predictions
from runners.models.catalogue import estimator_names
from runners.registry.version import ModelVersion, load_version
from runners.training.split import Period
from runners.workers import Failure
from warehouse.config.project import Project
from warehouse.errors import DamagedVersionError
from warehouse.features import FeatureSet
from warehouse.progress import figure
from warehouse.session import Session

REVIEW_EVERY = timedelta(days=7)
DRIFT_LASTS = timedelta(days=28)
"""An alarm stands this long: no second one is raised, and a challenger is tried every week."""
_HISTORY_TO_FIT, _HISTORY_TO_LEAVE_FLEET = timedelta(days=35), timedelta(days=120)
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


def find_due(session: Session, job: Job, predictions: Predictions) -> list[Due]:
    """Finds which of the trained meters to retrain, and raises the job's drift alarms."""
    if not (meters := session.store.meters().drop_nulls("run_id")).height:
        return []
    alarms = _raise_alarms(session, job, dict(meters.select("meter_id", "as_of").rows()))
    due_at = partial(_due_at, session, job, predictions, alarms)
    # Leaving out stray readings takes a pass over all history, so it waits until something looks due.
    if (end := session.store.steady_end()) and not due_at(meters, end):
        return []
    meters = session.store.meters_with_spans().drop_nulls("run_id")
    return due_at(meters, max(meters["known_until"]))


def _due_at(
    session: Session,
    job: Job,
    predictions: Predictions,
    alarms: Mapping[str, datetime],
    meters: pl.DataFrame,
    end: datetime,
) -> list[Due]:
    """Lists the meters that are due for a retrain, given that their readings end at `end`."""
    project, live, (cut, _) = job.project, session.store.live_sql_models(), holdout(job.project, end)
    versions = {run_id: _load_or_stand_in(project, run_id) for run_id in meters["run_id"].unique()}
    edited = {run_id: version.features.changed_in(live) for run_id, version in versions.items()}
    shipped, due = set(estimator_names()), []
    for meter in meters.iter_rows(named=True):
        meter_id, version, now = meter["meter_id"], versions[meter["run_id"]], meter["as_of"]
        can_be_judged = version.trained_until <= cut < now and meter["reviewed_at"] <= end - REVIEW_EVERY
        history = now - meter["first_ts"]
        enough = _HISTORY_TO_LEAVE_FLEET if version.blends and version.cold_start else _HISTORY_TO_FIT
        gone = [name for name in version.members if ":" not in name and name not in shipped]
        predicted = predictions.by_meter.get(meter_id)
        if gone or (isinstance(predicted, Failure) and predicted.needs_retrain):
            damage = f"{', '.join(gone)} no longer exists" if gone else "its saved version cannot be used"
            due.append(Due(meter_id, version, damage, afresh=True, contested=False))
        elif reason := version.outdated_because(session.grid, meter_id, meter["read_as"]):
            due.append(Due(meter_id, version, reason, afresh=True, contested=False))
        elif not (meter["is_pinned"] or job.as_of) and version.trained_until > end + REVIEW_EVERY:
            reason = "the newest readings that it was trained on are gone"
            due.append(Due(meter_id, version, reason, afresh=True, contested=False))
        elif meter["is_pinned"] or not can_be_judged:
            continue
        elif changed := edited[version.run_id]:
            # Versions that disagree on which readings are sound have no common targets to be compared on.
            reason = f"{', '.join(changed)} changed"
            due.append(Due(meter_id, version, reason, afresh=True, contested="readings" not in changed))
        elif meter_id not in version.blends and history >= enough:
            due.append(Due(meter_id, version, "it now has enough history", afresh=True))
        elif not version.blend_of(meter_id):
            continue
        elif meter_id in alarms and now - alarms[meter_id] < DRIFT_LASTS:
            due.append(Due(meter_id, version, "drift"))
        elif end - version.trained_until >= project.file.run.retrain_after:
            due.append(Due(meter_id, version, "age", afresh=history < _SETTLED))
    return due


def _load_or_stand_in(project: Project, run_id: str) -> ModelVersion:
    """Loads a version. One that cannot be read comes back empty, to be retrained as the project file says."""
    try:
        return load_version(project, run_id)
    except DamagedVersionError:
        recipe, nothing = project.file.train.recipe, FeatureSet((), ())
        return ModelVersion(Path(run_id), recipe, datetime.now(UTC), (0, 0), nothing, {}, {})


def _raise_alarms(session: Session, job: Job, origins: Mapping[str, datetime]) -> dict[str, datetime]:
    """Gives the origin of each meter's last alarm, new ones included."""
    alarms, drift = session.versions.drift_alarms(), session.store.mart("drift")
    for row in [] if drift is None else drift.filter("is_drifting").iter_rows(named=True):
        meter_id, shift = row["meter_id"], row["level_shift"]
        if meter_id not in alarms or origins[meter_id] - alarms[meter_id] >= DRIFT_LASTS:
            alarms[meter_id] = origins[meter_id]
            recent, usual = figure(row["recent_mae"]), figure(row["validation_mae"])
            errors = f"MAE is {recent} against {usual} on validation"
            level = f", and use is {shift:+.0%} on the weeks before" if shift else ""
            job.note(meter_id, "drift", f"Drift: the last five days' {errors}{level}.", origins[meter_id])
    return alarms
