"""Builds records, which are what history stores: one for each number in a file.

A record holds the number and time as written (`WRITTEN`), and the value and instants that the settings make
of them (`PLACED`). So a corrected unit or zone can reach readings whose file has long been overwritten.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from math import inf
from typing import Any

import polars as pl

from warehouse.config.sources import FileSource, MeterSource, TableSource, WeatherSource
from warehouse.config.units import VARIABLES, WEATHER_UNITS, Unit, load_unit
from warehouse.errors import MetercastError
from warehouse.sources import limits
from warehouse.sources.ambiguous import Ambiguous
from warehouse.sources.frames import in_order, is_duplicated
from warehouse.sources.parse import spans
from warehouse.sources.parse.clock import (
    DAY,
    day_start,
    number_to_wall,
    to_second_pass,
    with_folds,
    with_groups,
    with_instants,
)
from warehouse.sources.parse.rejects import STRAY, WALL, Rejects

_INSTANT = pl.Datetime("us")
WRITTEN: dict[Any, Any] = {
    "channel": pl.String,
    "is_export": pl.Boolean,
    "issued": _INSTANT,
    "issued_offset": pl.Int32,
    "wall": _INSTANT,
    "utc_offset": pl.Int32,
    "fold": pl.Int32,
    "is_start": pl.Boolean,
    "seconds": pl.Int32,
    "written": pl.Float64,
    "unit": pl.String,
    "words": pl.String,
}
PLACED = ("issued_at", "ts", "until", "value")
BATCH_ROWS = 1_000_000
_LONGEST_TABLE_ROW = 3660 * DAY

_CONFLICT = "is replaced by a later row for the same time"


def batches(chunks: list[pl.DataFrame], spec: FileSource, name: str) -> Iterator[pl.DataFrame]:
    """Empties `chunks` into batches of whole series, in the order of their names, with every written column.

    Within a series, rows keep the order of the file.
    """
    if not any(map(len, chunks)):
        return
    sizes = pl.concat(chunk["series"].value_counts() for chunk in chunks).cast({"series": pl.String})
    sizes = sizes.group_by("series").sum().sort("series")
    limits.check_count(name, len(sizes), limits.METERS, "meters")
    if spec.label and len(sizes) > 1:
        key = "id" if spec.kind == "meters" else "station"
        raise MetercastError(
            f"{name} holds {len(sizes):,} names ({', '.join(sizes['series'][:3])}), "
            f"so one {key} cannot name it. Leave {key} out, and each keeps its own."
        )
    names = pl.Enum(sizes["series"])
    batch_of = sizes["count"].cum_sum() // BATCH_ROWS
    parts = defaultdict(list)
    while chunks:
        chunk = chunks.pop(0).cast({"series": names})
        chunk = chunk.with_columns(batch=batch_of.gather(chunk["series"].to_physical()))
        for (batch,), part in chunk.partition_by("batch", as_dict=True, include_key=False).items():
            parts[batch].append(part)
    for batch in sorted(parts):
        rows = in_order(pl.concat(parts.pop(batch)), "series")
        absent = (pl.lit(None).alias(column) for column in WRITTEN if column not in rows.columns)
        yield with_groups(rows.with_columns(absent).cast(WRITTEN))


def timed(
    rows: pl.DataFrame, spec: FileSource, zone: str, rejects: Rejects, seconds: int | pl.Expr | None
) -> pl.DataFrame:
    """Fills in `fold`, `is_start` and `seconds`. Pass `seconds` where the shape of the file fixes it."""
    rows = _without_strays(rows, spec, rejects)
    declared = int(spec.interval.total_seconds()) if spec.interval else None
    is_register = isinstance(seconds, int) and seconds == 0
    is_numbered = "number" in rows.columns
    has_end = "end" in rows.columns and not is_register
    if is_numbered:
        length = (seconds if isinstance(seconds, int) else 0) or declared
        length = length or numbered_seconds(rows["number"], rejects.name)
        rows = number_to_wall(rows, zone, length)
        rows = rejects.set_aside(
            rows, ~pl.col("fits"), pl.col("number"), "is past the last interval of its day"
        )
        seconds = length if seconds is None else seconds
    elif seconds is None:
        rows = spans.snap_late_starts(rows) if has_end else spans.snap_jitter(rows)
        rows = to_second_pass(rows, zone)
        if spec.cursor and not has_end:
            # The rows that have changed may be any, so the steps between them show nothing.
            seconds = declared
    # A day's weather, or a closed day, belongs to its own date.
    is_day = isinstance(seconds, int) and seconds == DAY and spec.kind in ("weather", "calendar")
    is_start = is_numbered or has_end or is_register or is_day
    is_end = spec.stamp == "end" and not is_start
    rows = with_folds(rows, zone, is_end=is_end).with_columns(is_start=is_start)
    if seconds is not None:
        return rows.with_columns(seconds=seconds)
    rows = with_instants(rows, zone, is_end=is_end)
    longest = _LONGEST_TABLE_ROW if isinstance(spec, TableSource) else DAY + 3600
    if has_end:
        rows = spans.seconds_to_end(rows, zone, longest)
        reason = "ends a span that is backwards, or too long for an interval"
        rejects.set_aside(rows.drop_nulls("written"), pl.col("seconds").is_null(), pl.col("end"), reason)
        rejects.refuse_if_many({reason}, len(rows), 0.05, "Check time and end in metercast.toml.")
        return rows.drop_nulls("seconds")
    rows = spans.seconds_from_steps(rows, is_end=is_end, declared=declared)
    if rows["issued"].count() and not rows["seconds"].count():
        # Where each row is a forecast of its own, the step is between the issues.
        pooled = spans.seconds_from_steps(
            with_groups(rows.with_columns(issued=0)), is_end=is_end, declared=None
        )
        rows = rows.with_columns(pooled["seconds"])
    if rows["seconds"].has_nulls():
        usual = rows["seconds"].drop_nulls().mode().min()
        if usual is None and rows["written"].count():
            cause = f"{rejects.name}: a single stamp does not show how long its interval is."
            raise Ambiguous(cause, "interval", ("15m", "30m", "1h"))
        rows = rows.with_columns(pl.col("seconds").fill_null(usual or 0))
    if rows.select((pl.col("seconds") > longest).any()).item():
        raise MetercastError(
            f"{rejects.name}: its rows are more than a day apart. Intervals must be a day or less. "
            "If they are that and have gaps between them, set interval."
        )
    return rows


def numbered_seconds(numbers: pl.Series, name: str) -> int:
    last = int(numbers.quantile(0.99, "higher") or 0)
    for seconds in (3600, 1800, 900, 600, 300):
        if DAY - 3600 <= last * seconds <= DAY + 3600:
            return seconds
    raise Ambiguous(
        f"{name}: intervals numbered up to {last} do not fill a day.", "interval", ("15m", "30m", "1h")
    )


def place(records: pl.DataFrame, spec: FileSource, zone: str) -> pl.DataFrame:
    """Works out `issued_at`, `ts`, `until` and `value` from the written columns and the settings alone."""
    is_end = spec.stamp == "end" and not records["is_start"].all()
    records = with_instants(records, zone, is_end=is_end)
    instant = pl.col("instant")
    length = pl.duration(seconds=pl.col("seconds"))
    closes = ~pl.col("is_start") & (pl.col("channel").is_in(list(getattr(spec, "preceding", ()))) | is_end)
    ts = pl.when(closes).then(instant - length).otherwise(instant)
    until = ts + length
    is_local_day = (pl.col("seconds") > 0) & (pl.col("seconds") % DAY == 0) & pl.col("utc_offset").is_null()
    if records.select(is_local_day.any()).item():
        opens = pl.when(closes).then(pl.col("wall") - length).otherwise("wall")
        ts = pl.when(is_local_day).then(day_start(opens, zone)).otherwise(ts)
        until = pl.when(is_local_day).then(day_start(opens + length, zone)).otherwise(until)
    issued_at = pl.lit(None, _INSTANT)
    if records["issued"].count():
        # In the repeated hour the later pass is the one that cannot leak.
        issues = records.select(wall="issued", utc_offset="issued_offset", fold=pl.lit(1))
        issues = with_instants(issues, zone, is_end=False)
        issued_at = pl.coalesce(issues["instant"], day_start(pl.col("issued"), zone))
    declared = [mark for mark in spec.missing if not isinstance(mark, str)]
    records = records.with_columns(issued_at=issued_at, ts=ts, until=until)
    is_given = ~pl.col("written").is_in(declared) & pl.col("ts").is_not_null()
    records = records.with_columns(value=pl.when(is_given).then(_value(records, spec))).drop("instant")
    if spec.label:
        records = records.with_columns(series=pl.lit(spec.label))
    return records


def checked(rows: pl.DataFrame, spec: FileSource, zone: str, rejects: Rejects) -> pl.DataFrame:
    """Places the rows that hold a number, and reports those that have no instant or contradict another."""
    records = place(rows.drop_nulls("written"), spec, zone)
    skipped = f'does not exist in {zone}. If the file is in UTC, set timezone = "UTC"'
    rejects.set_aside(records, pl.col("ts").is_null(), WALL, skipped)
    same = ["group", "ts"]
    cell = pl.col("words" if isinstance(spec, TableSource) else "value")
    given = records.filter(cell.is_not_null())
    twice = given.filter(is_duplicated(given, *same)).sort("wall", "fold")
    if len(twice):
        rejects.set_aside(twice, cell != cell.last().over(same), pl.coalesce("words", "written"), _CONFLICT)
        times = twice.group_by(same).len()["len"].max()
        key = " under keys" if spec.kind == "tables" else ""
        advice = (
            f"The file gives the same time {times!s} times. If it mixes meters, registers or forecasts, name "
            f"the column that tells them apart{key}. If it stacks blocks of rows, give each its own file."
        )
        rejects.refuse_if_many({_CONFLICT}, given["line"].n_unique(), 0.2, advice)
    return records.select("line", "series", pl.col(*WRITTEN), *PLACED).cast(WRITTEN)


def units_of(records: pl.DataFrame, spec: MeterSource) -> tuple[pl.Expr, list[Unit]]:
    """The name of each record's unit, and the units so named."""
    names = [spec.unit] if spec.unit else records["unit"].unique().drop_nulls()
    return pl.lit(spec.unit) if spec.unit else pl.col("unit"), list(map(load_unit, names))


def _value(records: pl.DataFrame, spec: FileSource) -> pl.Expr:
    written = pl.col("written")
    if isinstance(spec, MeterSource):
        unit, units = units_of(records, spec)
        hours = (pl.col("until") - pl.col("ts")).dt.total_seconds() / 3600
        sizes = {each.name: each.size * ((spec.kwh_per_m3 or 0) if each.is_volume else 1) for each in units}
        kwh = written * _looked_up(unit, sizes, None)
        kwh = (
            pl.when(unit.is_in([each.name for each in units if each.is_rate]))
            .then(kwh * hours)
            .otherwise(kwh)
        )
        return pl.when("is_export").then(-kwh.abs()).otherwise(kwh)
    if isinstance(spec, WeatherSource):
        channel = pl.col("channel")
        unit = channel.replace_strict(spec.units, default=pl.col("unit"), return_dtype=pl.String)
        shift = _looked_up(unit, {name: size[0] for name, size in WEATHER_UNITS.items()}, 0)
        scale = _looked_up(unit, {name: size[1] for name, size in WEATHER_UNITS.items()}, 1)
        # No weather is ever -999: it is how NASA POWER and many loggers write a missing value.
        is_weather = channel.is_in(list(spec.columns)) & (written > -999)
        value = (written + shift) * scale
        lowest = _looked_up(channel, {name: v.lowest for name, v in VARIABLES.items()}, -inf)
        highest = _looked_up(channel, {name: v.highest for name, v in VARIABLES.items()}, inf)
        return pl.when(is_weather & value.is_between(lowest, highest)).then(value)
    return pl.when(pl.col("unit").is_null()).then(written)


def _looked_up(key: pl.Expr, numbers: dict[str, float], default: float | None) -> pl.Expr:
    return key.replace_strict(list(numbers), list(map(float, numbers.values())), default=default)


def _without_strays(rows: pl.DataFrame, spec: FileSource, rejects: Rejects) -> pl.DataFrame:
    """Sets aside rows far from the others. A slip in a year would stretch the grid over decades."""
    now = datetime.now(UTC).replace(tzinfo=None)
    wall = pl.col("wall")
    is_sparse = spec.kind in ("calendar", "tables")
    first = datetime(limits.FIRST_YEAR, 1, 1)
    # A long record may begin that early. A few such rows are slips.
    if rows.filter(wall < first)["wall"].n_unique() > 3 and (rows["wall"] >= first).any():
        rejects.notices.append(f"{rejects.name}: its rows from before {limits.FIRST_YEAR} are skipped.")
        rows = rows.filter(wall >= first)
    is_real = wall.is_between(first, now + timedelta(days=366 * (30 if is_sparse else 1)))
    if not (is_sparse or spec.cursor):
        walls = rows.select(wall.unique()).filter(is_real)
        days = walls.group_by(day=wall.dt.date()).len("stamps").sort("day")
        apart = pl.col("day").diff().dt.total_days()
        island = ((apart > 300) | ((apart > 20) & (pl.col("day") > now))).fill_null(False).cum_sum()
        size = pl.col("stamps").sum().over(island)
        strays = days.filter((size <= 3) & (size * 4 < pl.col("stamps").sum()))["day"]
        is_real &= ~wall.is_in(walls.filter(wall.dt.date().is_in(strays.implode()))["wall"].implode())
    real = rejects.set_aside(rows, ~is_real, WALL, STRAY)
    if len(real) < len(rows):
        rejects.refuse_if_many({STRAY}, rows["line"].n_unique(), 0.2, "Check time_format in metercast.toml.")
    return real
