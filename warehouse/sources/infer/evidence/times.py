"""Which columns hold the time, and which end of its interval a stamp marks."""

from datetime import datetime, timedelta

import polars as pl

from warehouse.sources.cells import words
from warehouse.sources.cells.stamps import find_time_format, is_stamp, parse_stamps
from warehouse.sources.frames import per_distinct
from warehouse.sources.infer.columns import Column, Sample, Settings, joined
from warehouse.sources.parse.clock import DAY, is_repeated, localise
from warehouse.sources.parse.records import numbered_seconds

_HOUR = timedelta(hours=1)


def is_offset(column: Column) -> bool:
    pattern = r"^((UTC|GMT)?[+-]\d\d:\d\d|CES?T|MES?Z|BST|GMT|UTC|[ECMP][SD]T)$"
    return 0 < len(column.distinct) <= 3 and bool(column.distinct.str.contains(pattern).all())


def holds_dates(column: Column) -> bool:
    """Whether a column holds dates. Among ends, a word such as "ongoing" may stand for many of them."""
    is_ends = (
        column.kind == "text" and column.says(words.END) and any(map(is_stamp, column.distinct.head(20)))
    )
    return column.kind == "stamp" or is_ends or _is_count_of_time(column)


def _is_count_of_time(column: Column) -> bool:
    """Whether it holds seconds since 1970, or a spreadsheet's days."""
    is_proposed = column.says(words.TIME) or column.says(words.END) or column.at == 0
    if not is_proposed or column.says(words.METER) or column.kind != "number" or len(column.distinct) < 2:
        return False
    return find_time_format(column.distinct.head(200), "") is not None


def is_date_alone(column: Column) -> bool:
    return (
        column.kind == "stamp"
        and not column.distinct.str.contains(r"[ T_][\d:.]*[1-9][\d:]*:|:0?[1-9]").any()
    )


def gives_instants(column: Column) -> bool:
    """Whether its stamps are in UTC or carry an offset, so that no clock change can confuse them."""
    return column.says(words.UTC) or column.distinct.str.contains(r":\d\d ?(Z|[+-]\d\d:?\d\d)$").any()


def start_and_end(
    time: list[Column], walls: pl.Series, others: list[list[Column]], time_format: str, kind: str
) -> tuple[list[Column], list[Column]]:
    """The columns of each row's start and end, if one of the `others` bounds an interval with `time`."""
    bounds = (timedelta(seconds=1), 25 * _HOUR)
    if kind in ("calendar", "tables"):
        bounds = (timedelta(0), timedelta(days=4_000_000))

    def are_lengths(lengths: pl.Series) -> bool:
        return 0 < 0.8 * len(lengths) <= lengths.is_between(*bounds).sum()

    for other in others:
        lengths = (parse_stamps(joined(other), time_format)["wall"] - walls).drop_nulls()
        is_named = kind == "calendar" or any(c.says(words.END) or c.says(words.START) for c in other)
        if are_lengths(lengths) and (is_named or _meets_next(walls, lengths, time + other)):
            return time, other
        if is_named and are_lengths(-lengths):
            return other, time
    return time, []


def _meets_next(walls: pl.Series, lengths: pl.Series, columns: list[Column]) -> bool:
    """Whether each end is the next row's start, and not merely the same time on a clock an hour ahead."""
    step = _usual_step(walls)
    may_be_other_clock = any(c.says(words.UTC) or c.says(words.LOCAL) for c in columns)
    if step == _HOUR and (may_be_other_clock or (lengths == step).sum() < 0.9 * len(lengths)):
        return False
    return step == lengths.mode().min()


def interval_number(columns: list[Column], days: pl.Series, walls: pl.Series) -> list[Column]:
    """The column that numbers the rows of each day, if the stamps are days that keep coming back."""
    if walls.dt.hour().max() or days.n_unique() * 2 > len(days):
        return []
    for column in sorted(columns, key=lambda column: not column.says(words.HOUR)):
        if column.kind == "number" and 2 <= len(column.distinct) <= 302:
            numbers = column.numbers.drop_nulls().unique().sort()
            counts_up = numbers[0] in (0, 1) and (numbers.diff().drop_nulls() == 1).sum() >= len(numbers) - 2
            if counts_up and (column.says(words.HOUR) or len(numbers) >= 23):
                return [column]
    return []


def counts_hours(column: Column) -> bool:
    """Whether a day's numbers are hours of the clock, which start from 0."""
    return column.numbers.min() == 0 and (column.numbers <= 24).all()


def stamps_are_ends(time: list[Column], stamps: pl.DataFrame) -> bool:
    """Whether stamps mark the ends of intervals, by their heading or by running from 00:15 to 24:00."""
    if any(column.says(words.START) for column in time):
        return False
    # Beside a row for 00:00 of the next day, one for 24:00 is the day's total.
    closing = per_distinct(stamps["key"], lambda keys: keys.str.contains("[ T]24:00")).fill_null(False)
    is_doubled = stamps["wall"].filter(closing).is_in(stamps["wall"].filter(~closing).implode())
    if any(column.says(words.END) for column in time) or is_doubled.sum() * 2 < closing.sum():
        return True
    walls = stamps["wall"].drop_nulls()
    moments, step = walls.unique().sort(), _usual_step(walls)
    if step is None or len(moments) <= 2 or walls[0] == walls[-1]:
        return False
    first, last = sorted(walls[[0, -1]]) if walls[0].hour == 0 == walls[-1].hour else moments[[0, -1]]
    opens_late = step <= _HOUR and _is_midnight(first - step)
    return (opens_late and _is_midnight(last)) or (_is_midnight(walls[-1]) and walls[0] - moments[0] == step)


def clock_changes(sample: Sample, settings: Settings, zone: str) -> str | None:
    """What the rows around the zone's clock changes show.

    "ignored": they run evenly through every change, so the file is probably not in local time.
    "end": they fit the changes only as ends of intervals, written as the start plus one step.
    """
    wall, stamps = pl.col("wall"), _every_interval(sample, settings)
    local = stamps.filter(pl.col("utc_offset").is_null()).group_by("wall").len().drop_nulls().sort("wall")
    step = _usual_step(local["wall"])
    if step is None or step > _HOUR:
        return None

    def is_skipped(moment: pl.Expr) -> pl.Expr:
        return localise(moment, zone).is_null()

    reach = int(_HOUR / step) + 1
    steady = ((wall.diff() == step) & (pl.col("len").diff() == 0)).cast(pl.Int8)
    local = local.with_columns(ignores=steady.rolling_min(2 * reach + 1, center=True) == 1)
    changes = local.filter(is_skipped(wall) | is_repeated(wall, zone)).drop_nulls("ignores")
    if len(changes) and changes["ignores"].all():
        return "ignored"
    near = local.filter(pl.any_horizontal(is_skipped(t) | is_repeated(t, zone) for t in (wall, wall - step)))
    is_doubled = pl.col("len") >= 2 * (local["len"].median() or 1)  # type: ignore[operator]
    as_starts, as_ends = (
        near.select((is_skipped(start) | (is_doubled & ~is_repeated(start, zone))).sum()).item()
        for start in (wall, wall - step)
    )
    return "end" if as_starts > 2 * as_ends else None


def _every_interval(sample: Sample, settings: Settings) -> pl.DataFrame:
    """The stamps of the cells that hold a number, as the face of the clock would have them."""
    stamps, values = sample.stamps, sample.values(settings)
    if days := settings.get("day_columns"):
        stamps = pl.concat(
            stamps.with_columns(order=pl.lit(number, pl.Float64)).filter(column.numbers.is_not_null())
            for number, column in enumerate(values, 1)
        )
    elif "value" in settings:
        stamps = stamps.filter(values[0].numbers.is_not_null())
    if not (days or settings.get("number")):
        return stamps
    if stamps.is_empty() or "interval" in settings:
        return stamps.clear()
    seconds = numbered_seconds(stamps["order"], sample.table.name)
    elapsed = pl.duration(seconds=((pl.col("order") - 1) * seconds).cast(pl.Int64))
    # A day that counts 23 or 25 hours has followed the clock.
    is_usual = pl.col("order").max().over("wall") * seconds == DAY
    return stamps.filter(is_usual).with_columns(wall=pl.col("wall") + elapsed)


def _usual_step(walls: pl.Series) -> timedelta | None:
    step = walls.unique().sort().diff().mode().min()
    return step if isinstance(step, timedelta) else None


def _is_midnight(moment: datetime) -> bool:
    return moment.time() == datetime.min.time()
