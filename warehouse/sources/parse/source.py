"""Reads a table as records, in two steps that each kind of source fills in.

The first gives the table's cells, each with its number and its time as written. The second takes the cells of
whole series, and works out their intervals and values.
"""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from warehouse.batches import prefetch
from warehouse.config.sources import FileSource, MeterSource, file_zone
from warehouse.errors import MetercastError
from warehouse.sources.formats.table import Table
from warehouse.sources.parse.calendars import calendar_cells, calendar_records
from warehouse.sources.parse.meters import meter_cells, meter_records
from warehouse.sources.parse.records import batches
from warehouse.sources.parse.rejects import FUTURE, WALL, Rejects
from warehouse.sources.parse.rows import RowReader
from warehouse.sources.parse.tables import table_cells, table_records
from warehouse.sources.parse.weather import weather_cells, weather_records

# How far a logger's clock may run ahead of this machine's.
_CLOCK_ERROR = timedelta(minutes=2)
_STEPS: dict[str, tuple[Callable, Callable]] = {
    "meters": (meter_cells, meter_records),
    "weather": (weather_cells, weather_records),
    "calendar": (calendar_cells, calendar_records),
    "tables": (table_cells, table_records),
}


def read_records(
    table: Table, spec: FileSource, project_zone: str, rejects: Rejects, followed: dict[str, Any]
) -> Iterator[pl.DataFrame]:
    """Batches of records. The table is read at once and not held, so that a large file's text can go.

    `followed` changes the settings for this file alone, whose columns are no longer those that `spec` names.
    """
    held = "meters" if "value" in table.implied else "calendar"
    if table.implied and held != spec.kind:
        raise MetercastError(f"{table.name} is not a file of this kind. Use `metercast add {held}`.")
    if not spec.time:
        spec = type(spec).model_validate(table.implied | spec.model_dump(exclude_defaults=True))
    to_cells, to_records = _STEPS[spec.kind]
    reader, spec = RowReader(table, spec, rejects), spec.model_copy(update=followed)
    cells = list(to_cells(reader, spec))
    zone, written_by = file_zone(spec, project_zone), table.written_by
    return prefetch(
        _without_future(records, spec, written_by, rejects)
        for rows in batches(cells, spec, rejects.name)
        for records in to_records(rows, spec, zone, rejects)
    )


def _without_future(
    records: pl.DataFrame, spec: FileSource, written_by: datetime, rejects: Rejects
) -> pl.DataFrame:
    """Sets aside measurements of times that had not passed when the file was written."""
    if spec.looks_ahead:
        return records
    is_future = pl.col("until") > written_by + _CLOCK_ERROR
    if not isinstance(spec, MeterSource):
        is_future &= pl.col("issued").is_null()
    return rejects.set_aside(records, is_future, WALL, FUTURE)
