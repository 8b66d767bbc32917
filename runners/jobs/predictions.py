"""Predicts each meter's next horizon with its model version in service, and issues the forecasts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from runners.ensemble.bands import RECENT_DAYS, first_open_day, recent_scale
from runners.ensemble.blending import limits, never_negative
from runners.frames import read_panels
from runners.jobs.job import Job
from runners.jobs.missing_inputs import features_run_out, lacks_weather
from runners.models.catalogue import BASELINES
from runners.panel import Panel
from runners.registry.serving import serve
from runners.registry.version import ModelVersion, load_version
from runners.workers import Failure, Workers
from warehouse.batches import prefetch
from warehouse.config.project import Project
from warehouse.errors import DamagedVersionError, MetercastError
from warehouse.progress import count, say, warn
from warehouse.records import IssuedForecast
from warehouse.session import LONGEST_WAIT, Session

DailyMisses = Mapping[str, Mapping[int, list[float]]]
"""By meter and UTC day from 1970: the deciles of its live errors, in units of its band."""


@dataclass(frozen=True)
class Predictions:
    by_meter: dict[str, IssuedForecast | Failure]
    groups: Mapping[str, Sequence[str]]
    """The meters that count towards each group's total."""
    for_groups: dict[tuple[str, datetime], IssuedForecast | Failure] = field(default_factory=dict)
    """By meter and origin: more forecasts, for the meters whose own origin is older than their group's."""

    @property
    def forecasts(self) -> list[IssuedForecast]:
        return [row for row in self.by_meter.values() if not isinstance(row, Failure)]

    def group_origins(self) -> Iterator[tuple[str, str, datetime]]:
        """Yields each group and meter in it, with the newest origin in the group."""
        origins = {row.meter_id: row.origin for row in self.forecasts}
        for group, meter_ids in sorted(self.groups.items()):
            if newest := max((origins[name] for name in meter_ids if name in origins), default=None):
                yield from ((group, meter_id, newest) for meter_id in sorted(meter_ids))


def predict_next(project: Project, workers: Workers, as_of: datetime | None = None) -> Predictions:
    """Predicts from the present interval or from `as_of`, and writes nothing."""
    with Session.predicting(project, as_of) as session:
        predictions = Predictions(_predict_meters(session, workers, as_of), session.store.groups())
    origins, behind = {row.meter_id: row.origin for row in predictions.forecasts}, defaultdict(set)
    for _, meter_id, origin in predictions.group_origins():
        if origins.get(meter_id, origin) < origin:
            behind[origin].add(meter_id)
    for origin, meter_ids in behind.items():
        with Session.reading(project, origin) as session:
            for meter_id, row in _predict_meters(session, workers, only=meter_ids).items():
                predictions.for_groups[meter_id, origin] = row
    return predictions


def issue(session: Session, job: Job, predictions: Predictions) -> int:
    """Writes the forecasts that are new or revised, and notes the failures. Counts the meters written for."""
    forecasts = predictions.forecasts
    for meter_id, failure in predictions.by_meter.items():
        if isinstance(failure, Failure):
            job.fail(meter_id, failure.message)
    for row in forecasts:
        for note in row.notes:
            job.note(row.meter_id, "warning", note)
    _report_groups(job, predictions)
    without_version = set(session.store.meters().filter(pl.col("run_id").is_null())["meter_id"])
    if added := [row for row in forecasts if row.meter_id in without_version]:
        session.versions.adopt(added[0].run_id, {row.meter_id: row.method for row in added})
    for row in added:
        say(f"{row.meter_id} is new since training, so it gets a {row.method} forecast.")
    if blind := sum(row.is_weather_missing for row in forecasts):
        say(f"Weather is missing for {count(blind, 'meter')}, whose forecasts are marked is_weather_missing.")
    for names, meters in Counter(row.missing_features for row in forecasts if row.missing_features).items():
        warn(
            f"{names} has run out for {count(meters, 'meter')}, whose forecasts name it in missing_features."
        )
    for_groups = [row for row in predictions.for_groups.values() if not isinstance(row, Failure)]
    # `forecast --as-of` leaves the store at the present, so a look at the past must not displace the latest.
    is_aside = job.command == "forecast" and job.as_of is not None
    return session.forecasts.issue(forecasts, job.as_of, for_groups, is_aside=is_aside)


def _report_groups(job: Job, predictions: Predictions) -> None:
    for group, meter_id, origin in predictions.group_origins():
        row = predictions.for_groups.get((meter_id, origin), predictions.by_meter.get(meter_id))
        if not isinstance(row, IssuedForecast):
            job.fail(group, f"The group has no total, because {meter_id} was not forecast.")
        elif row.readings_until and (age := origin - row.readings_until) > LONGEST_WAIT:
            warn(f"{group}: Its total counts {meter_id}, whose newest reading is {age.days} days old.")


def _predict_meters(
    session: Session, workers: Workers, as_of: datetime | None = None, only: Collection[str] = ()
) -> dict[str, IssuedForecast | Failure]:
    """Predicts from the origins that the session's meters stand at."""
    predictions: dict[str, IssuedForecast | Failure] = {}
    meters = session.store.meters()
    if not (trained := meters.drop_nulls("run_id")).height:
        raise MetercastError("No trained meter had a reading by then, so there is nothing to forecast from.")
    # A meter added since training is forecast by the newest pooled estimators.
    newest = trained.sort("trained_at")["run_id"][-1]
    meters = meters.filter(pl.col("meter_id").is_in(list(only))) if only else meters
    misses, live = _daily_misses(session, meters), session.store.live_sql_models()
    for (run_id,), own in meters.group_by(pl.col("run_id").fill_null(newest), maintain_order=True):
        try:
            version = load_version(session.project, run_id)
        except DamagedVersionError as error:
            predictions |= dict.fromkeys(own["meter_id"], Failure(str(error)))
            continue
        if not only and (changed := ", ".join(version.features.changed_in(live))):
            say(f"A retrain is due: {changed} changed. Version {run_id} keeps the SQL it was trained on.")
        if as_of and as_of < version.trained_until:
            say(f"Version {run_id} has seen data from after --as-of, so its forecasts are not scored.")
        new_weather = version.new_weather(session)
        version = version.with_features(new_weather)
        ignores_weather = bool(new_weather.features) and not version.takes_new_features
        able = []
        for meter_id, read_as in own.select("meter_id", "read_as").rows():
            if reason := version.outdated_because(session.grid, meter_id, read_as):
                predictions[meter_id] = Failure(f"Not forecast, because {reason}. Run `metercast train`.")
            else:
                predictions[meter_id] = Failure("Not forecast, because it has no usable reading.")
                able.append(meter_id)
        for panel in prefetch(read_panels(session, version.inputs, able, version.context, last_only=True)):
            predictions.update(_predict(version, panel, misses, workers, ignores_weather))
    return predictions


def _predict(
    version: ModelVersion, panel: Panel, misses: DailyMisses, workers: Workers, ignores_weather: bool
) -> Iterator[tuple[str, IssuedForecast | Failure]]:
    origins, times = panel.last_origins(), panel.series["ts"]
    is_measured = np.isfinite(panel.column("actual_kwh"))
    floored, blind = never_negative(panel, origins), lacks_weather(version.inputs, panel, origins)
    today, run_out = first_open_day(panel, origins), features_run_out(panel)
    for n, (meter_id, served) in enumerate(serve(version, panel, origins, workers).items()):
        if isinstance(served, Failure):
            yield meter_id, served
            continue
        start, origin = panel.meters["start"][n], int(origins[n])
        recent = [own for day, own in misses.get(meter_id, {}).items() if 0 < today[n] - day <= RECENT_DAYS]
        scale = recent_scale(np.array(recent))
        steps, unfloored = (
            limits(served.spread, np.full(1, scale, np.float32), at)
            for at in (floored[[n]], np.zeros(1, bool))
        )
        if (unfloored["p10"] < steps["p10"]).any():
            steps |= {f"unfloored_{name}": kwh for name, kwh in unfloored.items()}
        steps |= {f"{name}_kwh": served.members[name].kwh for name in BASELINES}
        measured = start + np.flatnonzero(is_measured[start:origin])
        yield (
            meter_id,
            IssuedForecast(
                run_id=version.run_id,
                meter_id=meter_id,
                origin=times[origin],
                method=served.method,
                is_weather_missing=ignores_weather or bool(blind[n]),
                missing_features=", ".join(run_out[n]) or None,
                band_scale=scale,
                readings_until=times[int(measured[-1]) + 1] if measured.size else None,
                notes=sorted({note for member in served.members.values() for note in member.notes.values()}),
                **{name: kwh[0].tolist() for name, kwh in steps.items()},
            ),
        )


def _daily_misses(session: Session, meters: pl.DataFrame) -> DailyMisses:
    # Readings that come once a day may be two days older than their delay says.
    since = min(meters["as_of"]) - timedelta(days=RECENT_DAYS + 4, seconds=max(meters["delay_seconds"]))
    misses: dict[str, dict[int, list[float]]] = defaultdict(dict)
    if (daily := session.store.mart("daily_accuracy", since)) is not None:
        for meter_id, day, deciles in daily.select(
            "meter_id", pl.col("ts").dt.epoch("d"), "miss_deciles"
        ).rows():
            misses[meter_id][day] = deciles
    return misses
