"""Reads a user's own table as records: one for each cell, with the row's keys as its series."""

from collections.abc import Iterator

import polars as pl

from warehouse.config.sources import TableSource
from warehouse.errors import MetercastError
from warehouse.sources.cells.headings import sql_name
from warehouse.sources.cells.numbers import CURRENCY, is_blank
from warehouse.sources.formats.table import Table
from warehouse.sources.parse.clock import DAY
from warehouse.sources.parse.records import checked, timed
from warehouse.sources.parse.rejects import Rejects
from warehouse.sources.parse.rows import RowReader, as_name


def table_cells(reader: RowReader, spec: TableSource) -> Iterator[pl.DataFrame]:
    table = reader.table
    keys, columns = _columns(table, spec)
    if not (keys or columns):
        raise MetercastError(f"{table.name} has only times. To list days, use `metercast add calendar`.")
    layout = [{"position": table.position(name), "channel": key} for key, name in (keys | columns).items()]
    series = pl.concat_str(
        [reader.name(c).fill_null("") for c in keys.values()] or pl.lit(""), separator="\x1f"
    )
    missing = tuple(f"{mark:g}" if isinstance(mark, float) else mark for mark in spec.missing)
    text = pl.col("text")
    is_key = pl.col("channel").is_in(list(keys))
    for cells in reader.cells(layout, spec.issued, series=series):
        cells = cells.with_columns(words=pl.when(~is_blank(text, missing)).then(as_name(text))).drop("text")
        numbers = reader.parse(
            cells.select(pl.when(~is_key).then("words")).to_series().str.replace(CURRENCY, "")
        )
        # Every record needs a number as written, so a cell of text has 0 and is marked by its unit.
        is_text = numbers.is_null() & cells["words"].is_not_null()
        yield cells.with_columns(
            written=pl.when(is_text).then(0.0).otherwise(numbers),
            unit=pl.when(is_key).then(pl.lit("key")).when(is_text).then(pl.lit("text")),
        )


def table_records(
    rows: pl.DataFrame, spec: TableSource, zone: str, rejects: Rejects
) -> Iterator[pl.DataFrame]:
    rows, seconds = _with_lengths(rows, spec)
    yield checked(timed(rows, spec, zone, rejects, seconds), spec, zone, rejects)


def _with_lengths(rows: pl.DataFrame, spec: TableSource) -> tuple[pl.DataFrame, int | pl.Expr | None]:
    """How long each row lasts, where dates settle it: a day, or an even number of days or months."""
    wall = pl.col("wall")
    if spec.interval and not spec.end:
        return rows, int(spec.interval.total_seconds())
    if spec.number or not rows.select((wall == wall.dt.truncate("1d")).all()).item():
        return rows, None
    if spec.end:
        # A range of dates includes its last day, unless the next range starts on that day.
        end = pl.col("end")
        is_whole = (end == end.dt.truncate("1d")) & ~((end > wall) & end.is_in(wall.implode()).over("series"))
        last = pl.when(is_whole).then(end + pl.duration(days=1)).otherwise(end)
        return rows.with_columns(end=last.fill_null(wall + pl.duration(days=1))), None
    days = rows["wall"].unique().sort()
    if len(days) > 1 and (days.dt.day() == 1).all():
        months = (days.dt.year() * 12 + days.dt.month()).diff().min()
        return rows, (wall.dt.offset_by(f"{months!s}mo") - wall).dt.total_seconds()
    steps = days.diff().drop_nulls().dt.total_seconds()
    return rows, steps[0] if len(steps) > 2 and steps.n_unique() == 1 else DAY


def _columns(table: Table, spec: TableSource) -> tuple[dict[str, str], dict[str, str]]:
    """The key columns and the other columns, each as its name in SQL and its heading."""
    meter = spec.meter or next(
        (name for name in table.columns if sql_name(name) in ("meter_id", "meter")), None
    )
    keys = ({"meter_id": meter} if meter else {}) | {sql_name(key): key for key in spec.keys}
    if spec.columns:
        return keys, spec.columns
    taken = set(map(table.position, [*spec.named_columns(), *keys.values()]))
    columns: dict[str, str] = {}
    for at, heading in enumerate(table.columns):
        name = sql_name(heading) or f"column{at + 1}"
        if at not in taken:
            is_free = name not in (*keys, *columns, "meter_id", "ts", "until", "known_at")
            columns[name if is_free else f"{name}_{at + 1}"] = heading
    return keys, columns
