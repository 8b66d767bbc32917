"""The table that every file format is read into: rows of text, each with the line that it came from."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import polars as pl

from warehouse.errors import MetercastError, suggest
from warehouse.sources.cells.headings import OBIS, REPEAT, Heading
from warehouse.sources.cells.words import plain
from warehouse.sources.files import stem_of

Row = Sequence[str]


@dataclass(frozen=True)
class Table:
    """A file's headings, and a function that reads its rows as text.

    `chunks(positions)` yields `line`, `overflow` (cells past the header's end) and a column per position.

    A column is named by its position, so that no heading is ever taken for an expression. Blank is NULL.
    """

    name: str
    columns: tuple[str, ...]
    chunks: Callable[[Sequence[int]], Iterator[pl.DataFrame]] = lambda _: iter(())
    # For a format with types. Given a time's position and some values' too, it keeps those as they are typed.
    typed_chunks: Callable[[Sequence[int], int | None, set[int]], Iterator[pl.DataFrame]] | None = None
    titles: tuple[Row, ...] = ()
    units: tuple[str, ...] = ()
    # The rows under the header that were taken for more of it.
    subheadings: tuple[Row, ...] = ()
    has_header: bool = True
    # Whether 1.234 can be trusted to be about one: the numbers are typed, or commas part the cells.
    point_is_usual: bool = True
    # Settings that the format itself states.
    implied: dict[str, Any] = field(default_factory=dict)
    # Settings that `add` should write, although the file can be read without them.
    suggested: dict[str, Any] = field(default_factory=dict)
    # Of the content, where there is no file to take it from.
    digest: str = ""
    # The highest value of a query's cursor, as a number.
    last_cursor: str = ""
    # In UTC. A measurement that ends later than this is padding or an estimate.
    written_by: datetime = field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))
    # In UTC, if the file says that it was written earlier than that.
    modified_at: datetime | None = None
    # The last line, if no line break ends it, as none does while it is being written.
    open_line: int | None = None

    @property
    def stem(self) -> str:
        return stem_of(self.name)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.columns)}

    def position(self, column: str) -> int:
        if column in self._positions:
            return self._positions[column]
        found = [at for at, name in enumerate(self.columns) if plain(name) == plain(column)]
        alike = found or self.repeats(column)
        if len(alike) > 1:
            names = " or ".join(repr(self.columns[at]) for at in alike[:6])
            raise MetercastError(
                f"{self.name} has {len(alike)} columns named {column!r}. Say which: {names}."
            )
        if not found:
            near = suggest(column, [name[:60] for name in self.columns if name])
            raise MetercastError(f"{self.name} has no column {column!r}. {near}")
        return found[0]

    def repeats(self, column: str) -> list[int]:
        """The positions of a heading that stands more than once."""
        return [
            at
            for at, name in enumerate(self.columns)
            if REPEAT.search(name) and plain(REPEAT.sub("", name)) == plain(column)
        ]

    def heading(self, position: int) -> Heading:
        return Heading(self.columns[position], self.unit(position))

    def run(self, first: str, last: str) -> list[int]:
        """The positions from one column to another, less any of another kind between them, such as flags."""
        start = self.position(first)
        stop = self.position(last)
        shape = heading_shape(self.columns[start])
        found = [at for at in range(start, stop + 1) if heading_shape(self.columns[at]) == shape]
        if stop not in found:
            raise MetercastError(
                f"{self.name}: {first!r} and {last!r} do not open and close a run of like columns."
            )
        return found

    def unit(self, position: int) -> str:
        return self.units[position].strip(" ()[]") if position < len(self.units) else ""


def heading_shape(name: str) -> str:
    """What the headings of a day's intervals have in common: kWh_1 and kWh_48, or 00:30 and 11:00 PM."""
    return re.sub(r"\d[\d:.h]*( ?[ap]m\b)?", "#", REPEAT.sub("", name).lower())


def is_number(cell: str) -> bool:
    spelling = r"(?i)[-+\u2212]?[\d.,' \xa0\u202f]*\d(e[-+]?\d+)?( ?[km]?wh?)?"
    return bool(re.fullmatch(spelling, cell)) and not OBIS.match(cell)


def unique_names(headings: Row) -> tuple[str, ...]:
    """Names each column: a blank heading column3, and a repeated one "Usage #1" and "Usage #2"."""
    counts = Counter(headings)
    seen = Counter[str]()
    names = []
    for number, heading in enumerate(headings, 1):
        seen[heading] += 1
        name = f"{heading} #{seen[heading]}" if counts[heading] > 1 else heading
        names.append(name if heading else f"column{number}")
    return tuple(names)


def text_cells(frame: pl.DataFrame) -> pl.DataFrame:
    cells = pl.col(pl.String)
    return frame.with_columns(cells.str.strip_chars()).with_columns(pl.when(cells != "").then(cells))


def rows_frame(
    rows: Sequence[Row], lines: Sequence[int], positions: Sequence[int], width: int
) -> pl.DataFrame:
    cells = {str(at): [row[at] if at < len(row) else None for row in rows] for at in positions}
    cells = {"overflow": [" ".join(row[width:]) for row in rows], **cells}
    frame = pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String))
    return text_cells(frame.insert_column(0, pl.Series("line", lines, pl.UInt32)))


def frame_table(name: str, frame: pl.DataFrame, lines: pl.Series | None = None, **details: Any) -> Table:
    """A table from typed columns. Unless `lines` are given, they are the rows' numbers."""
    numbers = pl.int_range(1, len(frame) + 1, eager=True) if lines is None else lines

    def chunks(
        positions: Sequence[int], time: int | None = None, values: Set[int] = frozenset()
    ) -> Iterator[pl.DataFrame]:
        # 0.1 as a Float32 is 0.10000000149, so such a number is better known by how it prints.
        are_numbers = all(frame.dtypes[at].is_numeric() and frame.dtypes[at] != pl.Float32 for at in values)
        for start in range(0, len(frame), 1_000_000):
            part = frame.slice(start, 1_000_000)
            typed = {at: part.to_series(at).cast(pl.Float64) for at in values if are_numbers}
            if time is not None and isinstance(frame.dtypes[time], pl.Datetime):
                typed[time] = _in_utc(part.to_series(time)).dt.cast_time_unit("us").dt.truncate("1s")
            cells = {str(at): typed[at] if at in typed else _as_text(part.to_series(at)) for at in positions}
            line = numbers.slice(start, len(part)).cast(pl.UInt32)
            yield text_cells(pl.DataFrame(cells).with_columns(line=line, overflow=pl.lit(None, pl.String)))

    return Table(name, tuple(frame.columns), chunks, chunks, **details)


def _in_utc(times: pl.Series) -> pl.Series:
    return times.dt.convert_time_zone("UTC") if times.dtype.time_zone else times  # type: ignore[attr-defined]


def _as_text(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime):
        if column.dtype.time_zone:
            return column.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%SZ")
        return column.dt.to_string("%Y-%m-%d %H:%M:%S")
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series([None] * len(column), dtype=pl.String)
    return column.cast(pl.String)
