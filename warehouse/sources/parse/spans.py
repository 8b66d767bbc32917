"""Works out how long each row's interval is from the stamps. The length may change along a file."""

from typing import Any

import polars as pl

from warehouse.sources.frames import differs, in_order
from warehouse.sources.parse.clock import DAY, localise

# So many equal steps in a row are an interval, and no longer a coincidence of gaps.
_STEADY = 8


def snap_jitter(rows: pl.DataFrame) -> pl.DataFrame:
    """Rounds the stamps of a logger that writes on a regular grid, but some seconds off it."""
    wall = pl.col("wall")
    if not rows.select((wall - wall.dt.truncate("1m") >= pl.duration(seconds=1)).any()).item():
        return rows
    step = wall.diff().abs().dt.total_seconds()
    is_slow = step.filter(step > 0).median().over("group") >= 240
    mark = wall.dt.round("5m")
    is_near = (wall - mark).abs().dt.total_seconds() <= 60
    return rows.with_columns(
        wall=pl.when(is_slow & (is_near.mean().over("group") > 0.9) & is_near).then(mark).otherwise(wall)
    )


def snap_late_starts(rows: pl.DataFrame) -> pl.DataFrame:
    """Moves starts back to 00:00, in files whose spans all run as from 00:00:01, or 00:01, to 00:30."""
    wall = pl.col("wall")
    end = pl.col("end")
    mark = wall.dt.truncate("5m")
    is_late = (wall - mark).dt.total_seconds().is_in([1, 60]) & (end == end.dt.truncate("5m"))
    return rows.with_columns(wall=mark) if rows.select(is_late.all() & is_late.any()).item() else rows


def seconds_to_end(rows: pl.DataFrame, zone: str, longest: int) -> pl.DataFrame:
    """Adds `seconds` from an `end` column. It is NULL where the row has no end after its start."""
    end = pl.col("end")
    # 00:14:59 and 00:14 both mean up to 00:15.
    end = pl.when(end.dt.second() == 59).then(end + pl.duration(seconds=1)).otherwise(end)
    is_short = (end.dt.minute() % 15 == 14) & (pl.col("wall").dt.minute() % 15 == 0)
    end = pl.when(is_short).then(end + pl.duration(minutes=1)).otherwise(end)
    # An end of 00:00 beside the start's date is the next midnight.
    wraps = (
        (end < pl.col("wall")) & (end == pl.col("wall").dt.truncate("1d")) & (pl.col("wall").dt.hour() > 12)
    )
    rows = rows.with_columns(end=pl.when(wraps).then(end + pl.duration(days=1)).otherwise(end))

    end = pl.col("end")
    instant = pl.col("instant")
    on_clock = (end - pl.col("wall")).dt.total_seconds()
    given = (end - pl.duration(seconds=pl.col("end_offset")) - instant).dt.total_seconds()
    passes = [(localise(end, zone, later=later) - instant).dt.total_seconds() for later in (False, True)]
    shortest = pl.min_horizontal(pl.when(length > 0).then(length) for length in (on_clock, *passes))
    seconds = (
        pl.when((on_clock > 0) & (on_clock % DAY == 0)).then(on_clock).otherwise(pl.coalesce(given, shortest))
    )
    return rows.with_columns(seconds=pl.when(seconds.is_between(1, longest)).then(seconds))


def seconds_from_steps(rows: pl.DataFrame, *, is_end: bool, declared: int | None) -> pl.DataFrame:
    """Adds `seconds`: the steady step around each row, so that a gap is never taken for a long interval.

    It is NULL for a series with one stamp, unless an interval is declared.
    """
    stamps = in_order(rows.select("group", "instant", "wall").drop_nulls("instant"), "group", "instant")
    stamps = stamps.filter(differs("group", "instant"))
    # The step that counts is to the next stamp, or from the one before where stamps are ends.
    stamps = stamps.reverse() if is_end else stamps
    step = pl.col("step")
    has_next = pl.col("group") == pl.col("group").shift(-1)
    apart = pl.col("instant").diff(-1).abs().dt.total_seconds()
    on_clock = pl.col("wall").diff(-1).abs().dt.total_seconds()
    stamps = stamps.with_columns(
        step=pl.when(has_next).then(pl.when(on_clock == DAY).then(DAY).otherwise(apart))
    )
    shortest = stamps["step"].min()
    if shortest is not None and declared in (None, shortest) and _is_plain(stamps, shortest):
        return rows.with_columns(seconds=pl.lit(shortest, pl.Int64))

    run = pl.len().over(step.rle_id())
    stamps = stamps.with_columns(steady=pl.when(run >= _STEADY).then(step))
    commonest = step.drop_nulls().mode().min()
    usual = pl.coalesce(
        pl.col("steady").forward_fill().backward_fill(),
        pl.lit(declared, pl.Int64),
        pl.min_horizontal(commonest, _finest(step)),
    )
    # Samples taken whenever the value changes have no interval: each holds until the next.
    is_even = (step % commonest == 0) | ((3600 % step == 0) & (step % 60 == 0))
    is_irregular = (step.count() >= _STEADY) & (is_even.mean() < 0.8)
    stamps = stamps.with_columns(
        usual=usual.over("group"),
        before=step.shift().over("group"),
        held=pl.when(is_irregular)
        .then(step.clip(upper_bound=step.median() * 10).fill_null(step.median()))
        .over("group"),
    )
    usual = pl.col("usual")
    # A step a little over the usual one is a late sample, and no gap.
    seconds = (
        pl.when(step < usual * 1.5).then(step).when(pl.col("before") < usual).then("before").otherwise(usual)
    )
    lengths = stamps.select("group", "instant", seconds=pl.coalesce(pl.col("held").cast(pl.Int64), seconds))
    joined = rows.drop("seconds").join(lengths, on=["group", "instant"], how="left", maintain_order="left")
    # A stamp that the clock skipped keeps a length, for the day that the zone is corrected.
    return joined.with_columns(pl.col("seconds").forward_fill().backward_fill().over("group"))


def _finest(step: pl.Expr) -> pl.Expr:
    """Gives the shortest step, if all the others are multiples of it, as among a few rows with gaps."""
    return pl.when((step % step.min() == 0).all()).then(step.min())


def _is_plain(stamps: pl.DataFrame, shortest: Any) -> bool:
    """Whether every series has this one interval, and otherwise only gaps."""
    step = pl.col("step")
    gaps = stamps.with_row_index().filter(step != shortest)
    in_a_row = (pl.col("index").diff(_STEADY - 1) == _STEADY - 1).any()
    shown = stamps.select("group", "step").filter(step == shortest)
    has_it = shown["group"].rle().len() == stamps["group"].rle().len()
    return (
        has_it
        and len(gaps) * 2 <= len(stamps)
        and not gaps.select(in_a_row | (step % shortest != 0).any()).item()
    )
