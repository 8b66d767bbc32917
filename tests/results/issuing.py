"""Puts known forecasts into a project."""

from datetime import UTC, datetime

import numpy as np

from warehouse.config.project import read_project
from warehouse.records import IssuedForecast, JobEvent, Paths, Samples
from warehouse.session import Session


def flat(origin, kwh, *, meter="office", band=10.0, steps=24, run_id="by-hand"):
    """A forecast of `kwh`, a number or one per step, with a band of `band` either side."""
    kwh = [float(value) for value in (kwh if isinstance(kwh, list) else [kwh] * steps)]
    p10, p90 = ([value + offset for value in kwh] for offset in (-band, band))
    return IssuedForecast(run_id, meter, origin, "validated", False, 1.0, kwh, p10, p90, kwh, kwh)


def issue(folder, *forecasts, paths=None):
    """`paths` gives some meters' or groups' sample paths, each as kWh by step and path."""
    sampled = [Paths(name, forecasts[0].origin, np.float32(kwh)) for name, kwh in (paths or {}).items()]
    with Session.writing(read_project(folder)) as session:
        session.forecasts.issue(forecasts, None, samples=Samples([], sampled, []))
        # Only a job with --as-of can make an origin past the readings the latest.
        if (origin := max(forecast.origin for forecast in forecasts)) > session.store.meters()["as_of"].max():
            session.forecasts.record_job(
                "by-hand", "forecast", datetime.now(UTC), origin, JobEvent(None, "ok", "")
            )
