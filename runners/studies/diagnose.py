"""`diagnose`: a page on where the estimators err, whether they echo the past, and how they learnt."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from runners.studies.charts import by_model, figure, lines
from runners.studies.scope import CHARTED_METERS, Backtested, backtested
from warehouse.config.project import Project
from warehouse.errors import MetercastError
from warehouse.pages import Choice, Page, Part, Section, label
from warehouse.progress import say
from warehouse.session import Session

BREAKDOWNS = {
    "weekday": "weekday, from Monday",
    "month": "month",
    "week": "week of the year",
    "origin_hour": "local hour of the origin",
    "step": "step",
}


def diagnose(project: Project, meter_ids: Sequence[str], models: Sequence[str], page: Path) -> pl.DataFrame:
    """Writes the page, and gives the lag at which each estimator's forecasts best match the load."""
    charts = []
    peaks = []
    with Session.reading(project) as session:
        meters = backtested(session, meter_ids, models)
        if len(meters) > CHARTED_METERS:
            say(f"Charting {CHARTED_METERS} of {len(meters)} meters. Choose others with --meter.")
        curves = session.store.mart("loss_curves")
        for meter in meters[:CHARTED_METERS]:
            errors = session.studies.backtest_mart("error_breakdown", meter.meter_id, meter.models)
            lagged = session.studies.backtest_mart("lagged_correlation", meter.meter_id, meter.models)
            if errors.height and lagged.height:
                echo = by_model(
                    "Lagged correlation", lagged, "lag", "correlation", "lag in steps", "correlation"
                )
                parts = [*_errors(errors), _scatter(session, meter), echo, *_curves(curves, meter)]
                charts.append((meter.meter_id, parts))
                ranked = lagged.drop_nulls().sort("correlation", descending=True)
                peaks.append(ranked.unique("model").sort("model").rename({"lag": "peak_lag"}))
    if not charts:
        raise MetercastError("No chosen meter has a measured value in the test period.")
    notes = {
        "simulated data": project.settings.simulated,
        "observed weather standing in for forecasts": any(meter.uses_stand_in_weather for meter in meters),
    }
    subtitle = ", ".join([f"The test period of version {meters[0].run_id}", *filter(notes.get, notes)])
    Page("Diagnostics", subtitle, [Section("Meters", [Choice("Meter", charts)])]).write(page)
    say(f"{subtitle}.")
    return pl.concat(peaks)


def _errors(errors: pl.DataFrame) -> list[Part]:
    measure, unit = ("mae", "kWh") if errors["mape"].has_nulls() else ("mape", "%")
    return [
        by_model(
            f"{measure.upper()} by {title}", errors.filter(breakdown=name), "place", measure, title, unit
        )
        for name, title in BREAKDOWNS.items()
    ]


def _scatter(session: Session, meter: Backtested) -> Part:
    pairs = session.studies.forecasts_at_step(meter.meter_id, meter.models, session.grid.steps)
    drawn = figure(f"Forecast against actual at step {session.grid.steps}", "actual kWh", "forecast kWh")
    for (model,), own in pairs.group_by("model", maintain_order=True):
        x = own["actual_kwh"].round(4).to_list()
        y = own["kwh"].round(4).to_list()
        shown = True if model == meter.models[0] else "legendonly"
        drawn.add_scatter(x=x, y=y, name=label(model), mode="markers", marker_size=3, visible=shown)
    return drawn


def _curves(curves: pl.DataFrame | None, meter: Backtested) -> list[Part]:
    if curves is None:
        return []
    own = curves.filter(pl.col("meter_id").fill_null(meter.meter_id) == meter.meter_id, run_id=meter.run_id)
    shown = {"training": "train_loss", "held out": "validation_loss"}
    return [
        lines(f"Loss of {model}", epochs.select("epoch", **shown), "epoch", "loss")
        for (model,), epochs in own.sort("model", "epoch").group_by("model", maintain_order=True)
    ]
