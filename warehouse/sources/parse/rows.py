"""Turns the rows of a table into cells with a time each, for every kind of source. Bad rows are set aside."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import polars as pl

from warehouse.batches import prefetch
from warehouse.config.sources import NAME_LENGTH, FileSource
from warehouse.errors import MetercastError
from warehouse.sources import limits
from warehouse.sources.cells.numbers import find_decimal, is_blank, parse_numbers
from warehouse.sources.cells.stamps import find_time_format, parse_stamps, range_side, swap_day_and_month
from warehouse.sources.cells.words import plain
from warehouse.sources.formats.table import Table
from warehouse.sources.frames import per_distinct
from warehouse.sources.parse.rejects import OTHER_TABLE, REMARK, Rejects

NOT_A_TIME = "is not a time"
NOT_A_NUMBER = "is not a number"
NO_TIME = "has no time"
NO_NAME = "is in a row that does not say whose it is"
FAULTY = "is a status that marks the row as no measurement"
TOO_MANY_CELLS = "lies beyond the header's last column"

# The share of rows that may be set aside for some reasons before the file fails, and the advice then.
_TOO_MANY = (
    ({OTHER_TABLE}, 0.1, "Give each table a file of its own."),
    ({NOT_A_TIME, NO_TIME}, 0.05, "Check time and time_format in metercast.toml."),
    ({NOT_A_NUMBER}, 0.05, "Check decimal, or list the words for no value under missing."),
    ({TOO_MANY_CELLS, NO_NAME}, 0.05, "Rows need the header's columns. Quote a cell with a separator."),
)
_WHERE_AND_WHEN = "^(line|wall|utc_offset|end|end_offset|number|issued|issued_offset)$"
_TOTALS = r"(?i)\b(sub)?(tota|sum|som|gesamt|average|mean|avg|min|max|count|razem|yhteens)"


class RowReader:
    """Reads a table in chunks. A time format or decimal mark that is not set comes from the first chunk."""

    def __init__(self, table: Table, spec: FileSource, rejects: Rejects) -> None:
        if not spec.time:
            raise MetercastError(
                f'{table.name}: name its time column with time = "...", or let `metercast add` find it.'
            )
        self.table = table
        self.spec = spec
        self.rejects = rejects
        self.time_format = spec.time_format
        self.decimal = spec.decimal
        self.rows = 0
        self._is_past_table = False

    def cells(
        self, layout: Sequence[dict[str, Any]], issued: str | None = None, **labels: pl.Expr
    ) -> Iterator[pl.DataFrame]:
        """One row for each cell of some columns, a chunk at a time.

        Each entry of `layout` has a column's `position`, and what else holds for its cells, such as their
        `channel`. A cell has those, its `text`, the `labels` of its row, and the row's `line`, `wall` and
        `utc_offset`. It has an `end`, a `number` and the time that it was `issued` where the file gives them.
        """
        columns = pl.DataFrame(layout, infer_schema_length=None).cast({pl.Int64: pl.Int32})
        texts = {str(at): pl.col(str(column["position"])) for at, column in enumerate(layout)}
        # What all of the columns share takes no room as a constant.
        shared = {c.name: pl.lit(c[0], c.dtype) for c in columns.drop("position") if c.n_unique() == 1}
        used = [label.meta.root_names() for label in labels.values()]
        timing = [
            *self.spec.time,
            *self.spec.end,
            *filter(None, [self.spec.number, issued, self.spec.status]),
        ]
        others = {*map(self.table.position, timing), *map(int, chain(*used))}
        positions = sorted({*others, *columns["position"]})
        for chunk in prefetch(self._chunks(positions, set(columns["position"]) - others)):
            chunk = chunk.filter(pl.any_horizontal(pl.exclude("line", "overflow").is_not_null()))
            chunk = self._under_header(chunk, positions)
            if len(chunk):
                chunk = self._without_faulty(self._with_issues(self._timed(chunk, positions), issued))
                chunk = chunk.select(pl.col(_WHERE_AND_WHEN), **texts, **labels)
                kept = [name for name in chunk.columns if name not in texts]
                cells = chunk.unpivot(list(texts), index=kept, value_name="text").drop("variable")
                if cells["text"].dtype.is_numeric():
                    cells = _with_typed_numbers(cells)
                place = pl.int_range(len(cells), dtype=pl.UInt32) // max(len(chunk), 1)
                own = columns.select(pl.exclude("position", *shared).gather(place))
                yield cells.with_columns(*own, **shared)
        for reasons, share, advice in _TOO_MANY:
            self.rejects.refuse_if_many(reasons, self.rows, share, advice)

    def _chunks(self, positions: list[int], values: set[int]) -> Iterator[pl.DataFrame]:
        """The rows. Where the format has types, a time stays a time, and measurements stay numbers."""
        table = self.table
        spec = self.spec
        if table.typed_chunks is None or spec.kind not in ("meters", "weather"):
            return table.chunks(positions)
        is_one_time = len(spec.time) == 1 and spec.time != spec.end and not spec.number
        return table.typed_chunks(positions, table.position(spec.time[0]) if is_one_time else None, values)

    def _without_faulty(self, chunk: pl.DataFrame) -> pl.DataFrame:
        """Sets aside the rows whose status is under `skip`, or lists one that is, as {down,stale} does."""
        if not (self.spec.skip and self.spec.status):
            return chunk
        status = self.cell(self.spec.status)
        words = set(map(plain, self.spec.skip))
        statuses = chunk.select(status.unique().drop_nulls()).to_series()
        faulty = [text for text in statuses if words & set(map(plain, [text, *re.split("[,;|]", text)]))]
        return self.rejects.set_aside(chunk, status.is_in(faulty), status, FAULTY)

    def day_layout(self, first: str, last: str) -> list[dict[str, Any]]:
        """The layout of a row that holds a day, with a column for each of its intervals."""
        return [
            {"position": at, "number": number} for number, at in enumerate(self.table.run(first, last), 1)
        ]

    def cell(self, column: str) -> pl.Expr:
        return pl.col(str(self.table.position(column)))

    def name(self, column: str) -> pl.Expr:
        return as_name(self.cell(column))

    def parse(self, texts: pl.Series) -> pl.Series:
        """The numbers that texts spell, and NULL for any other text."""
        if self.decimal is None and texts.str.contains(r"\d[.,]|[.,]\d").any():
            self.decimal = find_decimal(texts, self.table.name, point_is_usual=self.table.point_is_usual)  # type: ignore[assignment]
        numbers = parse_numbers(texts, self.decimal or ".")
        return pl.select(pl.when(numbers.abs() < limits.LARGEST_VALUE).then(numbers)).to_series()

    def numbers(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Turns `text` into `written`, which is NULL for a blank and for what is set aside."""
        if "typed" in cells.columns:
            # Only the cells that have no number of their own, such as a blank that means zero, are read.
            cells = cells.with_columns(text=pl.when(pl.col("typed").is_null()).then("text"))
            written = pl.coalesce("typed", pl.lit(self.parse(cells["text"])))
            cells = cells.with_columns(written=written).drop("typed")
            self.rejects.set_aside(
                cells, pl.col("written").is_null() & ~is_blank(pl.col("text")), pl.col("text"), NOT_A_NUMBER
            )
            return cells.drop("text")
        cells = cells.with_columns(written=self.parse(cells["text"]))
        words = tuple(word for word in self.spec.missing if isinstance(word, str))
        unread = cells.filter(pl.col("written").is_null())
        self.rejects.set_aside(unread, ~is_blank(pl.col("text"), words), pl.col("text"), NOT_A_NUMBER)
        if words:
            cells = cells.with_columns(written=pl.when(~is_blank(pl.col("text"), words)).then("written"))
        return cells.drop("text")

    def named(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The cells whose `series` is a usable name."""
        is_named = (pl.col("series").str.len_chars() <= NAME_LENGTH).fill_null(False)
        self.rejects.set_aside(cells, ~is_named & pl.col("written").is_not_null(), pl.col("written"), NO_NAME)
        return cells.filter(is_named).cast({"series": pl.Categorical})

    def _stamps(self, chunk: pl.DataFrame, columns: Sequence[str], side: int = 0) -> pl.DataFrame:
        """Reads each row's `text`, `wall` and `utc_offset`. `side` picks from a range that fills one cell."""
        first = chunk.select(self.cell(columns[0])).to_series()
        if isinstance(first.dtype, pl.Datetime):
            offset = pl.lit(0 if first.dtype.time_zone else None, pl.Int32)
            walls = first.dt.replace_time_zone(None).alias("wall").to_frame()
            return walls.with_columns(utc_offset=offset, text=pl.lit(None, pl.String))
        texts = chunk.select(text=pl.concat_str(map(self.cell, columns), separator=" ")).to_series()
        if self.spec.time == self.spec.end:
            texts = range_side(texts, side)
        if side:
            texts = texts.replace("infinity", "9999-12-31")
        self.time_format = self.time_format or find_time_format(texts, self.table.name)
        stamps = parse_stamps(texts, self.time_format or "%Y-%m-%d").with_columns(texts)
        self._check_order(stamps.with_columns(chunk["line"]))
        return stamps

    def _with_issues(self, chunk: pl.DataFrame, column: str | None) -> pl.DataFrame:
        """Adds `issued` and `issued_offset` from a column, which may spell its times another way."""
        if column is None:
            return chunk
        stamps = self._stamps(chunk, [column])
        own = None if stamps["wall"].count() else find_time_format(stamps["text"], self.table.name)
        if own:
            stamps = parse_stamps(stamps["text"], own)
        chunk = chunk.with_columns(issued=stamps["wall"], issued_offset=stamps["utc_offset"])
        is_unread = pl.col("issued").is_null() & self.cell(column).is_not_null()
        return self.rejects.set_aside(chunk, is_unread, self.cell(column), NOT_A_TIME)

    def _under_header(self, chunk: pl.DataFrame, positions: list[int]) -> pl.DataFrame:
        """Drops repeated headers, and sets aside all that follows a header which differs."""
        if self.table.typed_chunks:
            return chunk
        time = self.cell(self.spec.time[0])
        is_header = time.eq_missing(self.table.columns[self.table.position(self.spec.time[0])])
        cut = 0 if self._is_past_table else None
        for row in chunk.filter(is_header).rows(named=True):
            if cut is None and any(
                plain(row[str(at)] or "") != plain(self.table.columns[at]) for at in positions
            ):
                cut = row["line"]
                self._is_past_table = True
        if cut is not None:
            chunk = self.rejects.set_aside(chunk, pl.col("line") > cut, time, OTHER_TABLE)
        return chunk.filter(~is_header)

    def _timed(self, chunk: pl.DataFrame, positions: list[int]) -> pl.DataFrame:
        spec = self.spec
        chunk = chunk.hstack(self._stamps(chunk, spec.time))
        if spec.stamp == "end":
            chunk = chunk.with_columns(_closing_midnights(chunk["wall"]))
        is_timed = pl.col("wall").is_not_null()
        if spec.number:
            number = self.cell(spec.number).str.extract(r"^\D{0,2}(\d{1,3})(?:[.,]0+)?$").cast(pl.Int32)
            chunk = chunk.with_columns(
                number=number,
                text=pl.concat_str("text", self.cell(spec.number), separator=" ", ignore_nulls=True),
            )
            is_timed &= (pl.col("number") >= 1).fill_null(False)
        if spec.end:
            ends = self._stamps(chunk, spec.end, -1)
            chunk = chunk.with_columns(end=ends["wall"], end_offset=ends["utc_offset"], end_text=ends["text"])
            is_unread = pl.col("end").is_null() & ~is_blank(pl.col("end_text"))
            chunk = chunk.with_columns(text=pl.when(is_timed & is_unread).then("end_text").otherwise("text"))
            is_timed &= ~is_unread
        overflow = pl.col("overflow")
        timed = chunk.filter(is_timed)
        if len(timed) < len(chunk):
            self._set_aside_untimed(chunk.filter(~is_timed), positions)
        self.rows += len(timed)
        return self.rejects.set_aside(timed, overflow.is_not_null(), overflow, TOO_MANY_CELLS)

    def _set_aside_untimed(self, rows: pl.DataFrame, positions: list[int]) -> None:
        whole = pl.concat_str([pl.col(str(at)) for at in positions], separator=" ", ignore_nulls=True)
        is_remark = whole.str.contains(_TOTALS) | ~whole.str.contains(r"\d") | whole.str.starts_with("#")
        # A line of words in the time's column alone, such as "Day starting 2026-02-16".
        is_remark |= (
            (whole == pl.col("text")).fill_null(False)
            & whole.str.contains(r"^\pL+ \pL+")
            & (len(positions) > 1)
        )
        rows = self.rejects.set_aside(rows, is_remark, whole, REMARK)
        self.rows += len(rows)
        self.rejects.set_aside(rows, pl.col("text").is_null(), whole, NO_TIME)
        self.rejects.set_aside(rows, pl.col("text").is_not_null(), pl.col("text"), NOT_A_TIME)

    def _check_order(self, stamps: pl.DataFrame) -> None:
        """Refuses a file with dates that fit only if day and month are swapped, as all may be."""
        unread = stamps.filter(pl.col("wall").is_null()).drop_nulls("text")
        if unread.is_empty() or not self.time_format or not self.time_format.startswith(("%d", "%m")):
            return
        swapped = swap_day_and_month(self.time_format)
        doubtful = unread.filter(parse_stamps(unread["text"], swapped)["wall"].is_not_null())
        proof = stamps.filter(pl.col("wall").dt.day() > 12)
        if len(doubtful) and (len(doubtful) > 3 or proof.is_empty()):
            raise MetercastError(
                f"{self.table.name} line {doubtful['line'][0]}: {doubtful['text'][0]!r} does not fit "
                f'"{self.time_format}". If the day and month are the other way round in the whole file, '
                f'set time_format = "{swapped}".'
            )


def _with_typed_numbers(cells: pl.DataFrame) -> pl.DataFrame:
    """Moves the numbers in `text` to `typed`. Text then only marks a filled cell, or shows a bad one."""
    number = pl.col("text")
    is_usable = number.abs() < limits.LARGEST_VALUE
    unusable = pl.when(~is_usable).then(number).cast(pl.String)
    return cells.with_columns(
        typed=pl.when(is_usable).then(number), text=pl.when(is_usable).then(pl.lit("0")).otherwise(unusable)
    )


def as_name(text: pl.Expr) -> pl.Expr:
    """An id, without the ="..." that keeps a spreadsheet from making a number of it."""

    def bare(texts: pl.Series) -> pl.Series:
        return texts.str.replace('^="(.*)"$', "${1}").str.normalize("NFC")

    return text.map_batches(lambda texts: per_distinct(texts, bare), pl.String)


def _closing_midnights(walls: pl.Series) -> pl.Series:
    """Moves a day's last stamp to 24:00, in files that write it as 00:00 of that same day."""
    wall = pl.col("value")
    runs = walls.drop_nulls().rle().struct.unnest()
    runs = runs.reverse() if runs.select(wall.diff().dt.total_seconds().sign().sum() < 0).item() else runs
    closes = (wall.shift().dt.truncate("1d") == wall) & (wall.shift().dt.hour() == 23)
    midnights = runs.with_columns(closes=closes.fill_null(False)).filter(wall == wall.dt.truncate("1d"))
    if midnights.is_empty() or not midnights["closes"].all():
        return walls
    stamp = pl.col("wall")
    later = pl.when(stamp == stamp.dt.truncate("1d")).then(stamp + pl.duration(days=1)).otherwise(stamp)
    return walls.to_frame().select(later).to_series()
