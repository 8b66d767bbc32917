"""Infers a file's settings. What the user has given is taken as it is.

The steps are the same for every kind of source: find the time, find what the other columns hold, find the
zone and which end a stamp marks, and find the decimal mark. evidence/ judges the values for each step.
"""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from warehouse.sources.ambiguous import Ambiguous, Settings
from warehouse.sources.cells.numbers import find_decimal
from warehouse.sources.formats.table import Table
from warehouse.sources.infer.calendars import infer_calendar
from warehouse.sources.infer.clock import infer_clock
from warehouse.sources.infer.columns import Sample
from warehouse.sources.infer.meters import infer_meters
from warehouse.sources.infer.status import infer_status
from warehouse.sources.infer.tables import infer_table
from warehouse.sources.infer.times import infer_times
from warehouse.sources.infer.weather import infer_weather

_BY_KIND = {
    "meters": infer_meters,
    "weather": infer_weather,
    "calendar": infer_calendar,
    "tables": infer_table,
}


def infer_settings(table: Table, kind: str, given: Settings, project_zone: str) -> Settings:
    if table.implied and (kind != "calendar" or "value" in table.implied):
        return table.suggested | given
    if table.implied:
        # iCalendar states its times, but not whether its days are closures.
        settings = infer_settings(replace(table, implied={}), kind, table.implied | given, project_zone)
        return {key: value for key, value in settings.items() if key not in table.implied}
    settings, sample = infer_times(Sample.of(table, project_zone), given, kind)
    settings = _BY_KIND[kind](sample, settings)
    if kind in ("meters", "weather"):
        settings = infer_status(sample, settings) | settings
    settings = infer_clock(sample, settings, kind)
    return {"header": table.has_header, **_decimal(sample, settings), **settings}


def _decimal(sample: Sample, settings: Settings) -> Settings:
    table = sample.table
    numeric = [column for column in sample.columns if column.kind == "number"]
    read = sample.values(settings) or (numeric if "name" in settings else [])
    texts = [column.bare.unique(maintain_order=True) for column in read]
    if "decimal" in settings or not any(each.str.contains("[.,]").any() for each in texts):
        return {}
    with suppress(Ambiguous):
        return {"decimal": find_decimal(pl.concat(texts), table.name, point_is_usual=table.point_is_usual)}
    # The file's other numbers were written by the same program.
    texts += [column.distinct for column in numeric]
    return {"decimal": find_decimal(pl.concat(texts), table.name, point_is_usual=table.point_is_usual)}
