"""Turns the time that a local clock showed (`wall`) into an instant, across clock changes.

`fold` counts the earlier rows of a series with the same stamp. In the repeated autumn hour it says which
pass a row belongs to; elsewhere a fold above 0 is a duplicate. A series here is a `group`: see `with_groups`.
"""

from collections.abc import Sequence

import polars as pl

from warehouse.sources.frames import is_duplicated, per_distinct
from warehouse.zones import time_zone

DAY = 86400


def localise(wall: pl.Expr, zone: str, *, later: bool = False) -> pl.Expr:
    """The instant in UTC of a local time, or NULL where the clock skipped it."""
    rules = time_zone(zone)
    if not rules.changes:
        return wall - pl.duration(seconds=rules.offsets[0])

    def instants(walls: pl.Series) -> pl.Series:
        first, second = (_offsets(walls, changes, rules.offsets) for changes in rules.wall_changes)
        return pl.select(pl.when(first >= second).then(walls - (second if later else first))).to_series()

    return wall.map_batches(instants, pl.Datetime("us"), is_elementwise=True)


def local_time(instant: pl.Expr, zone: str) -> pl.Expr:
    rules = time_zone(zone)

    def walls(instants: pl.Series) -> pl.Series:
        return instants + _offsets(instants, rules.changes, rules.offsets)

    return instant.map_batches(walls, pl.Datetime("us"), is_elementwise=True)


def _offsets(times: pl.Series, changes: Sequence[int], offsets: Sequence[int]) -> pl.Series:
    places = pl.Series(changes, dtype=pl.Int64).search_sorted(times.dt.epoch("s"), side="right")
    return (pl.Series(offsets) * 1_000_000).cast(pl.Duration("us")).gather(places)


def is_repeated(wall: pl.Expr, zone: str) -> pl.Expr:
    """Whether the clock shows this time twice, because it goes back."""
    return (localise(wall, zone) != localise(wall, zone, later=True)).fill_null(False)


def day_start(midnight: pl.Expr, zone: str) -> pl.Expr:
    """The instant at which a local day starts. Where clocks change at midnight, that is 01:00."""
    return pl.coalesce(localise(midnight, zone), localise(midnight + pl.duration(hours=1), zone))


def with_groups(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `group`: one number for each series, channel and time of issue."""
    keys = ["series", *(key for key in ("channel", "issued") if rows[key].ne_missing(rows[key][:1]).any())]
    return rows.with_columns(group=pl.struct(keys).hash() if keys[1:] else pl.col("series").to_physical())


def with_instants(rows: pl.DataFrame, zone: str, *, is_end: bool) -> pl.DataFrame:
    """Adds `instant`. An end stamp may name the very moment at which the clock jumped forward."""
    tick = pl.duration(microseconds=1)
    wall = pl.col("wall")
    given = wall - pl.duration(seconds=pl.col("utc_offset"))
    if not rows["utc_offset"].has_nulls():
        return rows.with_columns(instant=given)
    first = per_distinct(rows["wall"], lambda walls: walls.to_frame().select(localise(wall, zone)))
    rows = rows.with_columns(instant=first.to_series())
    if is_end and rows["instant"].has_nulls():
        jumped = localise(pl.when(pl.col("instant").is_null()).then(wall - tick), zone) + tick
        rows = rows.with_columns(pl.col("instant").fill_null(jumped))
    second = localise(pl.when(pl.col("fold") > 0).then(wall), zone, later=True)
    return rows.with_columns(instant=pl.coalesce(given, second, "instant"))


def to_second_pass(rows: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Mends two ways in which files misdate the second pass of the repeated autumn hour."""
    wall = pl.col("wall")
    hour = pl.duration(hours=1)
    if "end" in rows.columns and rows.select((pl.col("end") < wall).any()).item():
        # From 02:00 to 01:15, where the start is what the clock showed just before it went back.
        is_stale = (pl.col("end") < wall) & is_repeated(pl.col("end"), zone) & ~is_repeated(wall, zone)
        rows = rows.with_columns(wall=pl.when(is_stale).then(wall - hour).otherwise(wall))
    has_offsets = zone[0] not in "+-" and not rows["utc_offset"].has_nulls()
    if not has_offsets or not is_duplicated(rows, "group", "wall", "utc_offset").any():
        return rows
    # The first pass's instant stands twice, and the second's not at all.
    instant = wall - pl.duration(seconds=pl.col("utc_offset"))
    shown = local_time(instant, zone)
    is_again = (~instant.is_first_distinct() & ~(instant + hour).is_in(instant.implode())).over("group")
    late = pl.when(is_again & (localise(shown, zone, later=True) == instant + hour)).then(hour)
    moved = [name for name in ("wall", "end") if name in rows.columns]
    return rows.with_columns(pl.col(moved) + late.fill_null(pl.duration(hours=0)))


def with_folds(rows: pl.DataFrame, zone: str, *, is_end: bool) -> pl.DataFrame:
    """Adds `fold`, from the order of the rows in the file, be it oldest or newest first."""
    stamp = ["group", "wall", "utc_offset"]
    wall = pl.col("wall")
    walls = rows.select(wall.unique())
    repeated = walls.filter(is_repeated(wall, zone))["wall"]
    is_twice = wall.is_in(repeated.implode()) & pl.col("utc_offset").is_null()
    rows = rows.with_columns(fold=pl.lit(0, pl.Int32))
    if len(rows.filter(is_duplicated(rows, *stamp)).filter(~is_twice)):
        count = pl.int_range(pl.len(), dtype=pl.Int32).over(stamp)
        rows = rows.with_columns(fold=pl.when(is_twice).then(0).otherwise(count))
    if repeated.is_empty():
        return rows
    margin = pl.duration(hours=4)
    day = pl.duration(days=1)
    midnight = wall.dt.truncate("1d")
    is_long = localise(midnight + day + margin, zone) - localise(midnight - margin, zone) > day + margin * 2
    rows = rows.with_row_index("order")
    near = rows.filter(wall.is_in(walls.filter(is_long)["wall"].implode()))
    autumn = _autumn_folds(near.with_columns(at="order").cast({"order": pl.Int64}), is_twice, zone, is_end)
    dropped = near["order"].filter(~near["order"].is_in(autumn["at"].implode()))
    mended = (rows[name].scatter(autumn["at"], autumn[name]) for name in ("wall", "fold"))
    return rows.with_columns(*mended).filter(~pl.col("order").is_in(dropped.implode())).drop("order")


def _autumn_folds(rows: pl.DataFrame, is_twice: pl.Expr, zone: str, is_end: bool) -> pl.DataFrame:
    wall = pl.col("wall")
    night = ["group", "night"]
    rows = rows.with_columns(night=(wall + pl.duration(days=183)).dt.year() * 2 + (wall.dt.month() > 6))
    # Steps of a day or more are left out: some files list the days backwards, and each day forwards.
    step = wall.diff().dt.total_seconds()
    heading = step.filter(step.abs() <= 7200).sign().sum().over(night)
    rows = rows.with_columns(order=pl.when(heading < 0).then(-pl.col("order")).otherwise("order")).sort(
        "order"
    )
    if is_end:
        rows = _first_pass_ends(rows, zone)
    rows = rows.with_columns(opens=wall.min().over(night), closes=wall.max().over(night))
    inside = rows.filter(is_twice)
    same = [*night, "wall"]
    # A row that merely stands twice in the file is no third pass.
    inside = inside.filter((pl.len().over(same) <= 2) | pl.col("written").is_first_distinct().over(same))
    went_back = (wall < wall.shift()).fill_null(False)
    in_sequence = (went_back.sum() == 1).over(night)
    # A file that opens inside the hour, and runs on past it, opens in the second pass.
    opens_late = (
        (pl.col("opens") == wall.min()) & (pl.col("closes") > wall.max()) & (wall.n_unique() == pl.len())
    )
    inside = inside.with_columns(
        count=pl.int_range(pl.len()).over(same), back=went_back.cum_sum().over(night)
    )
    fold = (
        pl.when(in_sequence & ((pl.col("count") == 0) | (pl.col("back") == 1)).all().over(night))
        .then("back")
        .when(opens_late.over(night))
        .then(1)
        .otherwise("count")
    )
    inside = inside.with_columns(fold=fold.cast(pl.Int32)).drop("count", "back")
    return pl.concat([rows.filter(~is_twice), inside])


def _first_pass_ends(rows: pl.DataFrame, zone: str) -> pl.DataFrame:
    """Mends files that end both passes of the autumn hour at 03:00. The first really ended at 02:00."""
    wall = pl.col("wall")
    stamp = ["group", "wall"]
    before = wall - pl.duration(microseconds=1)
    jump = localise(before, zone, later=True) - localise(before, zone)
    closes = (jump > pl.duration(seconds=0)) & ~is_repeated(wall, zone)
    rows = rows.with_columns(jump=jump, closes=closes & pl.col("utc_offset").is_null())
    opened_twice = pl.col("wall").is_in((wall - pl.col("jump")).filter("closes").implode()).sum() > 1
    is_doubled = pl.col("closes") & (pl.len().over(stamp) > 1) & ~opened_twice.over("group", "night")
    is_first = is_doubled & (pl.col("order") == pl.col("order").min().over(stamp))
    return rows.with_columns(
        wall=pl.when(is_first).then(wall - pl.col("jump")).otherwise(wall),
        fold=pl.when(is_doubled).then(0).otherwise("fold"),
    ).drop("jump", "closes")


def number_to_wall(rows: pl.DataFrame, zone: str, seconds: int) -> pl.DataFrame:
    """Turns a day and the number of an interval in it, from 1, into the interval's start.

    On the day of a clock change most files count on (1 to 23, or 1 to 25). Some keep to the clock's face,
    and skip or repeat a number.
    """
    number = pl.col("number")
    day = ["group", "wall"]
    rows = rows.with_columns(pl.col("wall").dt.truncate("1d"))
    start = day_start(pl.col("wall"), zone)
    length = (day_start(pl.col("wall") + pl.duration(days=1), zone) - start).dt.total_seconds()
    days = rows.select(pl.col("wall").unique()).with_columns(start=start, slots=length // seconds)
    rows = rows.join(days, on="wall", maintain_order="left")
    usual = DAY // seconds
    slots = pl.col("slots")
    # Some files pad every day to the longest, with blanks or zeros.
    rows = rows.filter((number <= pl.max_horizontal(slots, usual)) | (pl.col("written").fill_null(0) != 0))
    last = number.filter(pl.col("written").is_not_null()).max().over(day)
    repeats = (number.n_unique() < pl.len()).over(day)
    counts_on = (
        pl.when(slots < usual).then(last <= slots).otherwise((slots > usual) & (last != usual) & ~repeats)
    )
    elapsed = pl.duration(seconds=(number - 1) * seconds)
    face = pl.col("wall") + elapsed
    rows = rows.with_columns(counts_on=counts_on.fill_null(False))
    if rows["counts_on"].any():
        rows = rows.filter(~pl.col("counts_on") | (number <= slots) | pl.col("written").is_not_null())
        face = pl.when("counts_on").then(local_time(pl.col("start") + elapsed, zone)).otherwise(face)
    fits = number <= pl.when("counts_on").then(slots).otherwise(usual)
    return rows.with_columns(wall=face, fits=fits).drop("start", "slots", "counts_on")
