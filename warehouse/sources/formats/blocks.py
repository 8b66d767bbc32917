"""Reads blocks of rows that each have a header of their own, such as "Delivered" and "Received"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from warehouse.sources.cells.headings import Heading
from warehouse.sources.formats.table import Table

BLOCK = "heading of the block"
"""The name of the column that is added. It can be a source's `direction` or `meter`."""


def with_blocks(table: Table) -> Table:
    """The table without its later headers, and with a column that says which one each row stands under."""
    width = len(table.columns)
    at = _readings_at(table)
    if at is None:
        return table

    def chunks(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        current = table.columns[at]
        for chunk in table.chunks(sorted({0, at, *positions} - {width})):
            is_header = _is_header(at)
            headings = chunk.select(
                pl.when(is_header).then(str(at)).forward_fill().fill_null(current)
            ).to_series()
            current = headings[-1] if len(headings) else current
            is_row = pl.col(str(at)).is_not_null()
            chunk = chunk.with_columns(pl.when(is_row).then(headings).alias(str(width))).remove(is_header)
            yield chunk.select("line", "overflow", *map(str, positions))

    return replace(table, columns=(*table.columns, BLOCK), chunks=chunks, typed_chunks=None)


def has_blocks(table: Table) -> bool:
    """Whether a later header gives the readings another name, and the same unit."""
    at = _readings_at(table)
    chunk = next(table.chunks([0, at]), None) if at and not table.typed_chunks else None
    if at is None or chunk is None:
        return False
    names = set(chunk.filter(_is_header(at))[str(at)].head(100)) - {table.columns[at]}
    return bool(names) and all(Heading(name).unit == table.heading(at).unit for name in names)


def _readings_at(table: Table) -> int | None:
    """The position of the one column that has a unit of load."""
    found = [at for at in range(1, min(len(table.columns), 12)) if table.heading(at).unit]
    return found[0] if len(found) == 1 else None


def _is_header(at: int) -> pl.Expr:
    """A header has words where the time and the reading belong."""
    return ~pl.col("0").str.contains(r"\d") & pl.col(str(at)).str.contains(r"^\pL.*\pL{2}")
