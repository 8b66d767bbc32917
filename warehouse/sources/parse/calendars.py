"""Reads a calendar as records: its days under the channel `CLOSED`, and each planned number by its name."""

from collections.abc import Iterator
from datetime import date, datetime

import polars as pl

from warehouse.config.sources import CalendarSource
from warehouse.errors import MetercastError
from warehouse.sources import limits
from warehouse.sources.cells.numbers import is_blank
from warehouse.sources.cells.words import listed, plain
from warehouse.sources.parse.clock import DAY
from warehouse.sources.parse.records import checked, timed
from warehouse.sources.parse.rejects import Rejects
from warehouse.sources.parse.rows import RowReader

CLOSED = ""
OPEN_END_YEAR = 2099
_LONGEST_RANGE_DAYS = 3660
_YES = [*listed("yes"), "1,0"]
_NO = [*listed("no"), "0,0"]
FLAGS = frozenset([*_YES, *_NO, *listed("closed_day", "open_day")])


def calendar_cells(reader: RowReader, spec: CalendarSource) -> Iterator[pl.DataFrame]:
    # In a plain list, the date itself says that its day is closed.
    flag = spec.closed or spec.open or spec.title or (spec.time[0] if spec.is_list else None)
    columns = ({CLOSED: flag} if flag else {}) | spec.columns
    layout = [{"position": reader.table.position(name), "channel": key} for key, name in columns.items()]
    for cells in reader.cells(layout, series=pl.lit("")):
        days = cells.filter(channel=CLOSED)
        if spec.title:
            chosen = [plain(word) for word in (spec.open_when if spec.open_only else spec.closed_when)]
            titles = days["text"].drop_nulls().unique()
            days = days.filter(
                pl.col("text").is_in([t for t in titles if any(w in plain(t) for w in chosen)])
            )
        yield days.with_columns(written=_closed(days, spec, reader.table.name)).drop("text")
        yield reader.numbers(cells.filter(pl.col("channel") != CLOSED))


def calendar_records(
    rows: pl.DataFrame, spec: CalendarSource, zone: str, rejects: Rejects
) -> Iterator[pl.DataFrame]:
    at_midnight = pl.col("wall") == pl.col("wall").dt.truncate("1d")
    has_hours = spec.number or not rows.select(at_midnight.all()).item()
    is_daily = pl.col("channel") == CLOSED if has_hours else pl.lit(True)
    for part, seconds in ((_days(rows.filter(is_daily), rejects), DAY), (rows.filter(~is_daily), None)):
        if len(part):
            yield checked(timed(part, spec, zone, rejects, seconds), spec, zone, rejects)


def _closed(days: pl.DataFrame, spec: CalendarSource, name: str) -> pl.Expr:
    """Gives 1 for each day that is closed, and 0 for each that is open."""
    if not (spec.closed or spec.open):
        return pl.lit(1.0)
    yes = 1.0 if spec.closed else 0.0
    meanings = (
        dict.fromkeys(_YES, yes)
        | dict.fromkeys(_NO, 1 - yes)
        | dict.fromkeys(listed("closed_day"), 1.0)
        | dict.fromkeys(listed("open_day"), 0.0)
        | {word.lower(): 1.0 for word in spec.closed_when}
        | {word.lower(): 0.0 for word in spec.open_when}
    )
    text = pl.col("text")
    flag = text.str.to_lowercase().replace_strict(meanings, default=None, return_dtype=pl.Float64)
    if spec.closed and days.select(flag.is_null().all() & is_blank(text).any()).item():
        # The column names each holiday, and is blank on other days.
        return (~is_blank(text)).cast(pl.Float64)
    unread = days.filter(flag.is_null() & ~is_blank(text)).select("line", text)
    if len(unread):
        line, word = unread.row(0)
        raise MetercastError(
            f"{name} line {line}: {word!r} in {spec.closed or spec.open!r} says neither yes nor no. "
            "Write 1 or 0, or list it under closed_when or open_when in metercast.toml."
        )
    # In a column of ticks, the blanks are the other answer.
    return pl.when((flag == yes).all()).then(flag.fill_null(1 - yes)).otherwise(flag)


def _days(rows: pl.DataFrame, rejects: Rejects) -> pl.DataFrame:
    """One row per day: a range includes its last day, and where a day's rows disagree the majority holds."""
    wall = pl.col("wall")
    written = pl.col("written")
    rows = rows.drop_nulls("written").with_columns(wall.dt.truncate("1d"), utc_offset=pl.lit(None, pl.Int32))
    first_day = datetime(limits.FIRST_YEAR, 1, 1)
    if "end" in rows.columns:
        # A range that ends in 9999 has no end, and is kept for as far ahead as a range may last.
        far = pl.max_horizontal(wall, datetime(date.today().year, 1, 1)) + pl.duration(
            days=_LONGEST_RANGE_DAYS
        )
        is_open = pl.col("end").dt.year() >= OPEN_END_YEAR
        rows = rows.with_columns(
            is_open=is_open.fill_null(False),
            wall=pl.when(is_open).then(wall.clip(first_day)).otherwise(wall),
            end=pl.when(is_open).then(far).otherwise("end"),
        )
        rows = rows.with_columns(days=(pl.col("end").dt.truncate("1d") - wall).dt.total_days().fill_null(0))
        fits = pl.col("days").is_between(0, _LONGEST_RANGE_DAYS) | pl.col("is_open")
        reason = "ends a range that is backwards, or longer than ten years"
        ranges = rejects.set_aside(rows, ~fits, pl.col("end").dt.date(), reason)
        rejects.refuse_if_many(
            {reason}, rows["line"].n_unique(), 0.05, "Check time and end in metercast.toml."
        )
        rows = ranges.with_columns(days=pl.int_ranges(pl.col("days") + 1)).explode("days")
        rows = rows.with_columns(wall=wall + pl.duration(days=pl.col("days"))).drop("days", "is_open")
    rows = rows.filter(wall >= first_day).drop("number", "end", "end_offset", strict=False)
    days = rows.group_by("channel", "wall", maintain_order=True).agg(
        pl.exclude("written").first(), written.mean()
    )
    return days.with_columns(
        written=pl.when(pl.col("channel") == CLOSED).then(written >= 0.5).otherwise(written).cast(pl.Float64)
    )
