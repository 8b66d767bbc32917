"""`what-if`: forecasts twice, as things stand and as they might be, and writes nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import partial

import numpy as np
import polars as pl

from runners.jobs.predictions import Outcomes, predict_meters
from runners.jobs.uncertainty import Sampler
from runners.panel import Panel
from runners.workers import Failure, Workers, cores
from warehouse.config.project import Project
from warehouse.errors import MetercastError, UsageError, among_known
from warehouse.progress import count, warn
from warehouse.records import IssuedForecast
from warehouse.session import Session
from warehouse.zones import time_zone


@dataclass(frozen=True)
class Scenario:
    closed: Sequence[date] = ()
    opened: Sequence[date] = ()
    temperature: float = 0
    """Degrees added to the weather forecast."""
    features: Mapping[str, float] = field(default_factory=dict)
    """Values for the project's own known-ahead features, throughout the horizon."""


def what_if(
    project: Project, scenario: Scenario, meter_ids: Sequence[str], as_of: datetime | None
) -> pl.DataFrame:
    """Gives one row per meter and local day of the horizon."""
    if not (scenario.closed or scenario.opened or scenario.temperature or scenario.features):
        raise UsageError("Say what to suppose, with --closed, --open, --temperature or --set.")
    if both := sorted({*scenario.closed} & {*scenario.opened}):
        raise UsageError(f"{both[0]} cannot be both closed and open.")
    with Session.predicting(project, as_of) as session:
        origin, chosen = _choose_meters(session, meter_ids)
        _check_days(session, origin, [*scenario.closed, *scenario.opened])
        predict = partial(predict_meters, session, Workers(cores=cores()), Sampler(session, {}), only=chosen)
        before = _forecasts(predict())
        session.scenario.declare_days(scenario.closed, is_closed=True)
        session.scenario.declare_days(scenario.opened, is_closed=False)
        if scenario.temperature and not session.scenario.add_degrees(scenario.temperature, origin):
            raise MetercastError(
                "The project has no temperature forecast for the horizon, so there is none to change. "
                "Add one with `metercast add weather`."
            )
        after = _forecasts(predict(edit=partial(_with_features, scenario.features)))
        for row in after:
            for note in row.notes:
                warn(f"{row.meter_id}: {note}")
        return session.scenario.compare(before, after)


def _choose_meters(session: Session, meter_ids: Sequence[str]) -> tuple[datetime, list[str]]:
    """Gives the newest origin of the meters asked for, and those that are forecast from it."""
    meters = session.store.meters()
    if meters["run_id"].is_null().all():
        raise MetercastError("No model version is in service yet. Run `metercast forecast` or `train` first.")
    if meter_ids:
        meters = meters.filter(
            pl.col("meter_id").is_in(among_known("meter", meter_ids, set(meters["meter_id"])))
        )
    origin = max(meters["as_of"])
    current = meters.filter(as_of=origin)["meter_id"].to_list()
    if silent := meters.height - len(current):
        warn(f"Left out {count(silent, 'meter')} whose readings end earlier than the others'.")
    return origin, current


def _check_days(session: Session, origin: datetime, days: Sequence[date]) -> None:
    settings = session.project.settings
    zone = time_zone(settings.timezone)
    first = origin.astimezone(zone).date()
    last = (origin + settings.horizon - settings.resolution).astimezone(zone).date()
    outside = [day for day in days if not first <= day <= last]
    if outside:
        raise UsageError(f"{outside[0]} is outside the forecast, which runs from {first} to {last}.")


def _forecasts(outcomes: Outcomes) -> list[IssuedForecast]:
    forecasts = []
    for meter_id, outcome in outcomes.items():
        if isinstance(outcome, Failure):
            raise MetercastError(f"{meter_id}: {outcome.message}")
        forecasts.append(outcome)
    return forecasts


def _with_features(values: Mapping[str, float], panel: Panel) -> Panel:
    known_ahead = panel.custom & {*panel.by_ts.columns, *panel.by_pair.columns}
    for name in among_known("known-ahead feature in the model version", list(values), known_ahead):
        grain = "ts" if name in panel.by_ts else "pair"
        frame = panel.features(grain)
        if frame.schema[name] != pl.Float32:
            raise UsageError(f"{name} is a list, and --set takes a feature that is one number.")
        rows = np.unique(panel.feature_rows(grain, panel.last_origins()))
        frame = frame.with_columns(frame[name].clone().scatter(rows, values[name]))
        panel = replace(panel, by_ts=frame) if grain == "ts" else replace(panel, by_pair=frame)
    return panel
