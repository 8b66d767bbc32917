"""Rewrites the part of the raw tables that a load reaches, which the temporary table `changes` lists."""

from collections import Counter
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
    registers = [s.source_id for s in sources if isinstance(s.spec, MeterSource) and s.spec.cumulative]
    if registers:
        run(con, "changes/widen_registers", registers)
    changed = dict(run(con, "changes/kinds"))
    outdated = Counter[str]()
    if "meters" in changed:
        run(con, "changes/set_windows", "meters")
        run(con, "raw/note_changed_readings")
        for windows in fetch(con, "raw/batched_windows", BATCH_ROWS).partition_by("batch"):
            outdated += _refresh_readings(con, windows)
    if "weather" in changed:
        _refresh_weather(con, project, sources)
    tables = ProjectTables(con, project, sources)
    is_covered = changed.get("meters", True)
    if not (is_routine and is_covered) or outdated or "calendar" in changed:
        tables.refresh(calendars_changed="calendar" in changed)
    notices = tables.notices + (refresh_tables(con, project, sources) if "tables" in changed else [])
    if outdated:
        counts = " and ".join(f"{count(size, 'earlier reading')} {fate}" for fate, size in outdated.items())
        notices.append(f"{counts}. `metercast loads` lists every load.")
    return notices, tables.mistakes


def _refresh_readings(con: Connection, windows: pl.DataFrame) -> Counter[str]:
    """Rewrites some meters' windows, and counts the readings that no longer hold, by what became of them."""
    bounds = windows["opens"].min(), windows["closes"].max(), windows["series"][0], windows["series"][-1]
    # As an Enum, a meter is its place among the windows.
    meters = pl.Enum(windows["series"])
    place = pl.col("meter_id").to_physical()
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
    removed = 0
    if len(outdated):
        # A reading was replaced if the last new one to start before its end reaches into it.
        successors = readings.select("meter_id", starts="ts", ends="until").sort("starts")
        paired = outdated.sort("until").join_asof(
            successors,
            left_on="until",
            right_on="starts",
            by="meter_id",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        removed = len(paired.remove(pl.col("ends") > pl.col("ts")))
    return Counter({"changed": len(outdated) - removed, "left the tables": removed})


def _refresh_weather(con: Connection, project: Project, sources: Sequence[Source]) -> None:
    timings = []
    for source in sources:
        spec = source.spec
        if isinstance(spec, WeatherSource):
            lead = project.settings.horizon if spec.stand_in_for_forecast else spec.lead
            is_late = spec.service == "nasa-power" and not spec.delay
            spans = (*(_NASA_POWER_DELAYS if is_late else [spec.delay] * 2), lead)
            seconds = (None if span is None else int(span.total_seconds()) for span in spans)
            timings.append([source.source_id, *seconds, int(spec.stand_in_for_forecast)])
    run(con, "changes/set_windows", "weather")
    run(con, "raw/drop_weather")
    run(con, "raw/add_weather", timings)
