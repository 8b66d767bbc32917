"""Infers which columns hold the time, and how it is written."""

import re
from dataclasses import replace
from datetime import timedelta

import polars as pl

from warehouse.errors import MetercastError
from warehouse.sources.ambiguous import Ambiguous, Settings
from warehouse.sources.cells.headings import REPEAT
from warehouse.sources.cells.stamps import RANGE_MARK, find_time_format, is_stamp, parse_stamps, range_side
from warehouse.sources.infer.columns import Column, Sample, joined, names_of

HOUR = timedelta(hours=1)
_OFFSET = r"^((UTC|GMT)?[+-]\d\d:\d\d|CES?T|MES?Z|BST|GMT|UTC|[ECMP][SD]T)$"


def infer_times(sample: Sample, given: Settings, kind: str) -> tuple[Settings, Sample]:
    """The settings so far, and the sample with its `stamps` in place of the columns that hold them."""
    table = sample.table
    time, end, number = (sample.named(given.get(key)) for key in ("time", "end", "number"))
    ranked = _ranked_times(sample.columns, given, kind)
    time = time or next(iter(ranked), [])
    if not time:
        raise Ambiguous(f"{table.name}: none of its columns holds dates in a known spelling.", "time", ())
    # A row that is written as its interval ends would pass for one that states its end.
    others = [o for o in ranked if o != time and not (o[0].says("bookkeeping") and not o[-1].says("end"))]
    others = [other for other in others if other[0].name != given.get("cursor") or other[0].says("end")]
    texts = joined(time)
    lasts = [joined(other) for other in others[:1]]
    if kind == "calendar" and len(time) == 1 and texts.str.contains(RANGE_MARK).any():
        end = time
        lasts = [range_side(texts, -1)]
        texts = range_side(texts, 0)
    time_format = given.get("time_format") or _format(table.name, time[0], texts, lasts)
    stamps = parse_stamps(texts, time_format)

    start = time
    if not end and ("time" not in given or kind == "tables"):
        start, end = _start_and_end(time, stamps["wall"], others, time_format, kind)
    if not (end or number or "time" in given):
        number = _interval_number([c for c in sample.columns if c not in time], texts, stamps["wall"])
        # Hours of the clock start from 0.
        if number and number[0].numbers.min() == 0 and (number[0].numbers <= 24).all():
            start = time + number
            number = []
            time_format = given.get("time_format") or f"{time_format} %H"
    if start != time:
        stamps = parse_stamps(joined(start), time_format)

    settings = {"time": names_of(start), "end": names_of(end), "time_format": time_format}
    settings |= {"number": number[0].name} if number else {}
    stamps = stamps.with_columns(key=joined(start + number), order=number[0].numbers if number else 0)
    if kind == "calendar":
        stamps = stamps.with_columns(
            last=parse_stamps(range_side(joined(end or start), -1), time_format)["wall"]
        )
    # Totals and remarks have no time, and say nothing about a column.
    is_row = stamps["wall"].is_not_null()
    if not is_row.any():
        raise Ambiguous(
            f'{table.name}: no time in {start[0].name!r} fits "{time_format}".', "time_format", ()
        )
    rest = [column for column in sample.columns if column not in start + end + number]
    remarks = start[0].texts.filter(~is_row).drop_nulls().head(20).to_list()
    return settings | given, replace(sample, columns=rest, stamps=stamps, remarks=remarks).where(
        is_row
    ).keyed([])


def _ranked_times(columns: list[Column], given: Settings, kind: str) -> list[list[Column]]:
    """The ways to tell each row's time. The time at which a forecast was issued is the last resort."""
    is_forecast = kind in ("weather", "tables")
    free = [c for c in columns if not (is_forecast and c.says("issued")) and c.name != given.get("issued")]
    # Of tables side by side under the same headings, each has its own time.
    part = REPEAT.search(next(iter(given.get("value", ())), ""))
    own = [column for column in free if part and column.name.endswith(part[0])]
    return _candidates(own) or _candidates(free) or _candidates(columns)


def _candidates(columns: list[Column]) -> list[list[Column]]:
    """Each way to put a time together from the columns, the likeliest first."""
    offsets = [c for c in columns if 0 < len(c.distinct) <= 3 and c.distinct.str.contains(_OFFSET).all()]
    clocks = [column for column in columns if column.kind == "clock" and column not in offsets]
    dated = [column for column in columns if _holds_dates(column)]
    has_hours = r"[ T_][\d:.]*[1-9][\d:]*:|:0?[1-9]"
    days = [c for c in dated if c.kind == "stamp" and not c.distinct.str.contains(has_hours).any()]
    found = []
    for column in dated:
        later = [other.at for other in days if other.at > column.at and not other.says("bookkeeping")]
        own = [clock for clock in clocks if column.at < clock.at < min(later, default=clock.at + 1)]
        if not own and (len(days) == 1 or len(clocks) == len(dated)):
            own = clocks if len(days) == 1 else [clocks[dated.index(column)]]
        found += [[column, clock] for clock in own] if column in days and own else [[column]]
    if not found and _parts(columns):
        found = [_parts(columns) + clocks[:1]]
    most = max((joined(time).n_unique() for time in found), default=0)

    def drawbacks(time: list[Column]) -> tuple[bool, ...]:
        """The worst comes first. A long number may be an id, and a local time may stand twice."""
        is_instant = time[0].says("utc") or time[0].distinct.str.contains(r":\d\d ?(Z|[+-]\d\d:?\d\d)$").any()
        is_bare_number = time[0].kind == "number" and not time[0].says("time", "end")
        is_coarse = joined(time).n_unique() * 2 < most
        return is_bare_number, is_coarse, time[0].says("bookkeeping"), time[-1].says("end"), not is_instant

    return [time + offsets[:1] for time in sorted(found, key=drawbacks)]


def _holds_dates(column: Column) -> bool:
    """Whether it holds dates, seconds since 1970, or a spreadsheet's days. Many ends may say "ongoing"."""
    if column.kind != "number":
        return column.kind == "stamp" or (column.says("end") and any(map(is_stamp, column.distinct.head(20))))
    is_proposed = (column.says("time", "end") or column.at == 0) and not column.says("meter")
    return is_proposed and len(column.distinct) > 1 and bool(find_time_format(column.distinct.head(200), ""))


def _parts(columns: list[Column]) -> list[Column]:
    """The columns of a time that is given as a year, a month, a day and so on."""
    year, month, day, hour, minute, day_of_year = (
        [c for c in columns if c.kind == "number" and c.words and c.says_only(f"{part}_part")][:1]
        for part in ("year", "month", "day", "hour", "minute", "day_of_year")
    )
    if year and month and day:
        return year + month + day + (hour + minute if minute else [])
    return year + day_of_year if year and day_of_year else []


def _format(name: str, column: Column, texts: pl.Series, lasts: list[pl.Series]) -> str:
    try:
        found = find_time_format(texts, name)
    except Ambiguous as doubt:
        # The heading may spell out the order, or the last day of a range show what the first days do not.
        first = re.search(r"(?i)\bdd?\W?mm?\W?[yja]|\bmm?\W?dd?\W?y", f"{column.name} {column.below}")
        told = [choice for choice in doubt.choices if first and choice[1] == first[0][0].lower()]
        found = told[0] if told else find_time_format(pl.concat([texts, *lasts]), name)
    if not found and texts.count():
        raise Ambiguous(
            f"{name}: {texts.drop_nulls()[0]!r} is not a time in a known spelling.", "time_format", ()
        )
    if not found:
        raise MetercastError(f"{name}: the column {column.name!r} is empty.")
    return found


def _start_and_end(
    time: list[Column], walls: pl.Series, others: list[list[Column]], time_format: str, kind: str
) -> tuple[list[Column], list[Column]]:
    """The columns of each row's start and end, if one of the `others` bounds an interval with `time`."""
    is_range = kind in ("calendar", "tables")
    bounds = (timedelta(0), timedelta(days=4_000_000)) if is_range else (timedelta(seconds=1), 25 * HOUR)

    def are_lengths(lengths: pl.Series) -> bool:
        return 0 < 0.8 * len(lengths) <= lengths.is_between(*bounds).sum()

    step = usual_step(walls)
    for other in others:
        lengths = (parse_stamps(joined(other), time_format)["wall"] - walls).drop_nulls()
        is_named = kind == "calendar" or any(column.says("end", "start") for column in other)
        # Each end is the next row's start, and not merely the same time on a clock an hour ahead.
        may_be_other_clock = any(c.says("utc", "local") for c in time + other) or (
            lengths != HOUR
        ).sum() > 0.1 * len(lengths)
        meets_next = step == lengths.mode().min() and not (step == HOUR and may_be_other_clock)
        is_booking = is_range and not other[0].says("utc", "local") and lengths.n_unique() > 1
        if are_lengths(lengths) and (is_named or meets_next or is_booking):
            return time, other
        if is_named and are_lengths(-lengths):
            return other, time
    return time, []


def _interval_number(columns: list[Column], days: pl.Series, walls: pl.Series) -> list[Column]:
    """The column that numbers the rows of each day, if the stamps are days that keep coming back."""
    if walls.dt.hour().max() or days.n_unique() * 2 > len(days):
        return []
    for column in sorted(columns, key=lambda column: not column.says("hour")):
        if column.kind == "number" and 2 <= len(column.distinct) <= 302:
            numbers = column.numbers.drop_nulls().unique().sort()
            counts_up = numbers[0] in (0, 1) and (numbers.diff().drop_nulls() == 1).sum() >= len(numbers) - 2
            if counts_up and (column.says("hour") or len(numbers) >= 23):
                return [column]
    return []


def usual_step(walls: pl.Series) -> timedelta | None:
    step = walls.unique().sort().diff().mode().min()
    return step if isinstance(step, timedelta) else None
