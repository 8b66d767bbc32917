"""`forecast`: loads what is new, forecasts with the model versions in service, and publishes."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from runners.jobs.job import JobResult, running
from runners.jobs.predictions import issue, predict_next
from runners.jobs.untrained import serve_untrained
from runners.workers import start_workers
from warehouse.alerts.history import update_alerts
from warehouse.config.project import Project
from warehouse.publishing.refresh import publish
from warehouse.session import Session, ingest


@dataclass(frozen=True)
class ForecastResult(JobResult):
    summary: pl.DataFrame
    """One row per meter, new or not: its origin, total energy and peak."""


def forecast(project: Project, as_of: datetime | None, scheduler: str | None) -> ForecastResult:
    with running(project, "forecast", as_of) as job, start_workers(1, scheduler) as workers:
        project = job.project
        ingest(project, as_of)
        serve_untrained(project)
        predictions = predict_next(project, workers, as_of)
        with Session.writing(project) as session:
            issued = issue(session, job, predictions)
            job.record(session)
            summary = session.forecasts.summary(predictions.forecasts if as_of else ())
        update_alerts(project, notify=False)
        publish(project)
    return ForecastResult(issued, job.events, summary)
