"""Rewrites the part of the raw tables that a load reaches, which the temporary table `changes` lists."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from warehouse.config.project import Project
from warehouse.config.sources import MeterSource, WeatherSource
from warehouse.database import Connection
from warehouse.progress import count
from warehouse.sources.load.ledger import Source
from warehouse.sources.load.netting import net_readings
from warehouse.sources.load.project_tables import ProjectTables
from warehouse.sources.load.statements import fetch, run
from warehouse.sources.load.tables import refresh_tables
from warehouse.sources.parse.records import BATCH_ROWS

# How long NASA POWER takes to publish most variables, and irradiance.
_NASA_POWER_DELAYS = [timedelta(days=4), timedelta(days=8)]


def refresh_raw(
    con: Connection, project: Project, sources: Sequence[Source], *, is_routine: bool = False
) -> tuple[list[str], list[str]]:
    """Updates the raw tables. Returns notices, and mistakes in what the project file names.

    A routine load has the last one's settings, and only more values of the series that each source had.
    """
    if registers := [s.source_id for s in sources if isinstance(s.spec, MeterSource) and s.spec.cumulative]:
        run(con, "changes/widen_registers", registers)
    changed = dict(run(con, "changes/kinds"))
    corrected = 0
    if "meters" in changed:
        run(con, "changes/set_windows", "meters")
        run(con, "raw/note_changed_readings")
        batches = fetch(con, "raw/batched_windows", BATCH_ROWS).partition_by("batch")
        corrected = sum(_refresh_readings(con, windows) for windows in batches)
    if "weather" in changed:
        _refresh_weather(con, project, sources)
    tables, is_covered = ProjectTables(con, project, sources), changed.get("meters", True)
    if not (is_routine and is_covered) or corrected or "calendar" in changed:
        tables.refresh(calendars_changed="calendar" in changed)
    notices = tables.notices + (refresh_tables(con, project, sources) if "tables" in changed else [])
    if corrected:
        notices.append(f"{count(corrected, 'earlier reading')} changed. `metercast loads` lists every load.")
    return notices, tables.mistakes


def _refresh_readings(con: Connection, windows: pl.DataFrame) -> int:
    """Rewrites some meters' windows, and gives the number of readings that no longer hold."""
    bounds = windows["opens"].min(), windows["closes"].max(), windows["series"][0], windows["series"][-1]
    # As an Enum, a meter is its place among the windows.
    meters, place = pl.Enum(windows["series"]), pl.col("meter_id").to_physical()
    opens, closes = (pl.lit(windows[bound]).gather(place) for bound in ("opens", "closes"))
    readings = net_readings(fetch(con, "raw/meter_records", *bounds).cast({"series": meters}))
    readings = readings.filter(pl.col("ts").is_between(opens, closes, closed="left"))
    outdated = held = fetch(con, "raw/held_readings", *bounds).cast({"meter_id": meters})
    if len(held):
        outdated = held.join(readings, on=readings.columns, how="anti")
        readings = readings.join(held, on=readings.columns, how="anti", maintain_order="left")
    if len(outdated):
        run(con, "raw/drop_readings", fresh=outdated.select("row_id"))
    run(con, "raw/add_readings", fresh=readings)
    return len(outdated)


def _refresh_weather(con: Connection, project: Project, sources: Sequence[Source]) -> None:
    timings = []
    for source in sources:
        if isinstance(spec := source.spec, WeatherSource):
            lead = project.settings.horizon if spec.stand_in_for_forecast else spec.lead
            is_late = spec.service == "nasa-power" and not spec.delay
            spans = (*(_NASA_POWER_DELAYS if is_late else [spec.delay] * 2), lead)
            seconds = (None if span is None else int(span.total_seconds()) for span in spans)
            timings.append([source.source_id, *seconds, int(spec.stand_in_for_forecast)])
    run(con, "changes/set_windows", "weather")
    run(con, "raw/drop_weather")
    run(con, "raw/add_weather", timings)
