"""Turns a CSV file in seeds/ into a SELECT that holds its rows.

So a seed is versioned, rolled back and saved with a model version like any other SQL.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from warehouse.config.sources import FileSource
from warehouse.database import identifier, literal
from warehouse.errors import MetercastError, suggest
from warehouse.sources.ambiguous import Ambiguous
from warehouse.sources.cells.headings import sql_name
from warehouse.sources.cells.numbers import find_decimal, is_blank, parse_numbers
from warehouse.sources.cells.stamps import find_time_format, is_stamp, parse_stamps
from warehouse.sources.formats.delimited import decode, read_delimited
from warehouse.sources.formats.table import Table, is_number
from warehouse.store.graph.files import SqlFile
from warehouse.store.graph.render import Rendered

LARGEST_BYTES = 2_000_000
_IDS = ("meter_id", "parent")


def render_seed(file: SqlFile, config: Mapping[str, Any]) -> Rendered:
    """Turns a seed into SQL. Beside config()'s keys, `config` may hold `delimiter` and `column_types`."""
    if file.path.stat().st_size > LARGEST_BYTES:
        raise MetercastError(
            f"{file.label} is over the 2 MB that a seed may hold. Use `metercast add table`."
        )
    config = dict(config)
    declared = {str(name).lower(): str(kind) for name, kind in config.pop("column_types", {}).items()}
    table = _open(file, config.pop("delimiter", None))
    cells = _cells(table)
    unknown = declared.keys() - {name.lower() for name in cells}
    if unknown:
        name = min(unknown)
        raise MetercastError(f"{file.label} has no column {name}. {suggest(name, cells)}")
    columns = []
    for name, texts in cells.items():
        kind = declared.get(name.lower(), "varchar" if name.lower() in _IDS else "")
        try:
            values, found = (
                (texts, kind) if re.match("varchar|text|string", kind, re.I) else _typed(texts, table)
            )
        except Ambiguous as error:
            cure = "Write dates as 2024-09-01 and numbers as 1234.5, or give the column the type varchar"
            raise MetercastError(f"{error.cause} {cure} in column_types.") from None
        listed = literal(json.dumps(values.cast(pl.String).to_list(), ensure_ascii=False))
        columns.append(f"unnest({listed}::json::varchar[])::{kind or found} as {identifier(name)}")
    sql = f"-- One row per row of {file.label}.\nselect\n    " + ",\n    ".join(columns)
    return Rendered(sql, (1,), config, ())


def _open(file: SqlFile, separator: str | None) -> Table:
    text = decode(file.label, file.path.read_bytes(), None)
    spec = FileSource(path=file.label, separator=separator)
    table = read_delimited(file.label, text, spec)
    # The reader looks for where numbers begin, but a seed's first rows may be all words, like its header.
    for row in table.titles:
        if all(row[: len(table.columns)]) and len(row) >= len(table.columns):
            return read_delimited(
                file.label, text, spec.model_copy(update={"time": tuple(filter(None, row))})
            )
    if not table.has_header:
        raise MetercastError(f"{file.label} needs a first row that names its columns.")
    return table


def _cells(table: Table) -> dict[str, pl.Series]:
    """Each column's text, under its name in SQL."""
    positions = range(len(table.columns))
    frames = list(table.chunks(positions))
    too_long = [line for frame in frames for line in frame.drop_nulls("overflow")["line"]]
    if too_long:
        raise MetercastError(
            f"{table.name} line {too_long[0]} has more cells than the header. Put quotes round its text."
        )
    # What the reader takes for more of the header is data if it starts with a key, as in "gas,kWh".
    below = [
        [*(cell or None for cell in row), *(None for _ in positions)] for row in table.subheadings if row[0]
    ]
    rows = [*below, *(row for frame in frames for row in frame.select(list(map(str, positions))).rows())]
    rows = [row for row in rows if any(row)]
    cells: dict[str, pl.Series] = {}
    for at, heading in enumerate(table.columns):
        name = heading if re.fullmatch(r"\w+", heading) else sql_name(heading) or f"column{at + 1}"
        if name.lower() in map(str.lower, cells):
            raise MetercastError(f"{table.name} has two columns that are named {name} in SQL. Rename one.")
        if heading != f"column{at + 1}" or any(row[at] for row in rows):
            cells[name] = pl.Series(name, [row[at] for row in rows], pl.String)
    return cells


def _typed(texts: pl.Series, table: Table) -> tuple[pl.Series, str]:
    """The values and SQL type of a column, which is text unless every cell is of one other type."""
    given = pl.select(pl.when(~is_blank(pl.lit(texts))).then(texts)).to_series()
    filled = given.drop_nulls()
    place = f"{table.name}, column {texts.name}"
    if filled.is_empty() or filled.str.contains(r"^0\d+$|^\d{16,}$").any():
        return texts, "varchar"
    if filled.str.to_lowercase().is_in(["true", "false"]).all():
        return given.str.to_lowercase(), "boolean"
    if filled.str.contains(r"^-?\d+$").all():
        return given, "bigint"
    if any(parse_numbers(filled, mark).null_count() == 0 for mark in ".,"):
        return parse_numbers(given, find_decimal(given, place, point_is_usual=table.point_is_usual)), "double"
    if all(map(is_stamp, filled.head(20))) and (time_format := find_time_format(filled, place)):
        wall, offset = parse_stamps(given, time_format)
        if wall.null_count() == offset.null_count() == given.null_count():
            utc = wall - (offset.cast(pl.Int64) * 10**6).cast(pl.Duration("us"))
            return utc.cast(pl.String) + "Z", "timestamptz"
        if wall.null_count() == given.null_count() and offset.null_count() == len(offset):
            return (wall.dt.date(), "date") if (wall == wall.dt.truncate("1d")).all() else (wall, "timestamp")
    # Codes such as 101 and B3 are text, but a remark among numbers would silently turn them all into text.
    odd = [text for text in filled if not is_number(text)]
    if 0 < 4 * len(odd) <= len(filled) and not any(re.fullmatch(r"[\w-]*\d[\w-]*", text) for text in odd):
        raise MetercastError(
            f"{place}: {odd[0]!r} is not a number like the rest. Correct it, or give the column the type "
            "varchar in column_types."
        )
    return texts, "varchar"
