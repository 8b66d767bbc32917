"""`train`: trains a model version, puts it into service, forecasts and publishes."""

import shutil
from dataclasses import dataclass

import polars as pl

from runners.jobs.job import Job, JobResult, running
from runners.jobs.predictions import issue, predict_next
from runners.registry.version import remove_other_versions
from runners.training.plan import TrainOptions
from runners.training.train import build_and_plan, train_version
from runners.training.verdicts import report_verdicts
from runners.workers import Workers, start_workers
from warehouse.alerts.history import update_alerts
from warehouse.config.project import Project
from warehouse.errors import MetercastError
from warehouse.progress import say
from warehouse.publishing.refresh import publish
from warehouse.session import Session, let_go, upgrade

_LISTED_METERS = 8


@dataclass(frozen=True)
class TrainResult(JobResult):
    version: str
    leaderboard: pl.DataFrame | None
    """The test period's scores, best first: by meter and model, or by model alone above eight meters."""
    uses_stand_in_weather: bool


def train(project: Project, options: TrainOptions, workers: int | None, scheduler: str | None) -> TrainResult:
    with running(project, "train") as job, start_workers(workers, scheduler) as pool:
        project = job.project
        upgrade(project)
        run_id = train_and_serve(job, options, pool)
        predictions = None if options.backtest_only else predict_next(project, pool)
        with Session.writing(project) as session:
            issued = issue(session, job, predictions) if predictions else 0
            job.record(session)
            leaderboard = session.versions.leaderboard(
                by_meter=session.store.meters().height <= _LISTED_METERS
            )
            result = TrainResult(
                issued, job.events, run_id, leaderboard, session.versions.uses_stand_in_weather()
            )
        update_alerts(project, notify=False)
        publish(project)
    return result


def train_and_serve(job: Job, options: TrainOptions, workers: Workers) -> str:
    """Trains a version for every meter, pinned or not, puts it into service, and gives its id."""
    project = job.project
    plan = build_and_plan(project, options)
    say(plan.describe(project))
    result = train_version(let_go(project), plan, workers)
    for meter_id, message in result.failures:
        job.fail(meter_id, message)
    if not result.meters:
        raise MetercastError("No meter has a usable reading, so there is nothing to train on.")
    report_verdicts(result.verdicts)
    say("Saving.")
    run_id = result.version.run_id
    with Session.writing(project) as session:
        result.register(session)
        session.versions.replace_backtest(run_id, result.version.staged_backtest)
        if not options.backtest_only:
            for meter_id, old in plan.meters.filter("is_pinned").select("meter_id", "run_id").rows():
                again = f"`metercast models promote {old}` pins it again"
                job.note(
                    meter_id, "unpinned", f"It was pinned to {old}, and now has the new version. {again}."
                )
            session.versions.serve({meter.meter_id: run_id for meter in result.meters}, plan.split.end)
        kept = session.versions.forget_old()
    shutil.rmtree(result.version.staged_backtest, ignore_errors=True)
    remove_other_versions(project, kept)
    return run_id
