"""Reads a table of weather, observed or forecast, as records."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

from warehouse.config.sources import WeatherSource
from warehouse.config.units import VARIABLES, weather_unit
from warehouse.errors import MetercastError
from warehouse.sources.ambiguous import Ambiguous
from warehouse.sources.cells.numbers import WEATHER_SUFFIX, bare_weather
from warehouse.sources.frames import per_distinct
from warehouse.sources.parse.clock import DAY
from warehouse.sources.parse.records import checked, timed
from warehouse.sources.parse.rejects import Rejects
from warehouse.sources.parse.rows import RowReader

_IMPOSSIBLE = "is outside the physical range of its variable"


def weather_cells(reader: RowReader, spec: WeatherSource) -> Iterator[pl.DataFrame]:
    table = reader.table
    if not spec.columns:
        raise MetercastError(
            f'{table.name}: name its variables under [weather.columns], as in temperature = "T2M".'
        )
    places = {variable: table.position(name) for variable, name in spec.columns.items()}
    layout = [
        {"position": at, "channel": v, "unit": table.heading(at).weather_unit} for v, at in places.items()
    ]
    if spec.day_columns:
        layout = [layout[0] | interval for interval in reader.day_layout(*spec.day_columns)]
    station = reader.name(spec.station_column) if spec.station_column else pl.lit(spec.station or table.stem)
    for cells in reader.cells(layout, spec.issued, series=station):
        yield reader.named(reader.numbers(_units_from_cells(cells.cast({"unit": pl.String}))))


def weather_records(
    rows: pl.DataFrame, spec: WeatherSource, zone: str, rejects: Rejects
) -> Iterator[pl.DataFrame]:
    period = int(spec.period.total_seconds()) if spec.period else None
    days = dict.fromkeys(spec.columns if period == DAY else spec.daily, timedelta(0)) | _repeated_daily(rows)
    is_daily = pl.col("channel").is_in(list(days))
    for part, seconds in ((rows.filter(~is_daily), period), (_one_per_day(rows.filter(is_daily), days), DAY)):
        if len(part):
            records = checked(timed(part, spec, zone, rejects, seconds), spec, zone, rejects)
            _check_ranges(records, spec, rejects)
            yield records


def _repeated_daily(rows: pl.DataFrame) -> dict[str, timedelta]:
    """The variables that repeat a whole day's value on each row, and the time at which their day turns.

    Taken for hourly values, they would tell the morning what the afternoon will be.
    """
    wall = pl.col("wall")
    written = pl.col("written")
    follows = pl.col("group") == pl.col("group").shift()
    if "number" in rows.columns:
        rows = rows.sort("number")
    else:
        follows &= wall.diff() <= timedelta(hours=6)
    steps = (
        rows.drop_nulls("written")
        .sort("group", "wall", maintain_order=True)
        .with_columns(turns=written != written.shift(), clock=wall - wall.dt.truncate("1d"), follows=follows)
    )
    days = {}
    for (variable,), part in steps.filter("follows").group_by("channel"):
        turns = part.filter("turns")
        if not 0 < len(turns) * 3 < len(part):
            continue
        # Days kept in UTC turn at two local hours, one in summer and one in winter.
        commonest = turns["clock"].mode().min()
        near = turns["clock"].filter((turns["clock"] - commonest).abs() <= timedelta(hours=1))
        is_proved = len(turns) >= 3 or commonest == timedelta(0)
        turning_days = turns.select("group", wall.dt.date()).n_unique()
        if is_proved and min(turning_days, len(near)) >= 0.9 * len(turns):
            days[str(variable)] = near.quantile(0.9, "higher")
    return days  # type: ignore[return-value]


def _units_from_cells(cells: pl.DataFrame) -> pl.DataFrame:
    """Bares each number. A unit beside it counts before its heading's, and a trace of rain is none."""
    is_trace = (pl.col("channel") == "precipitation") & pl.col("text").str.contains(r"(?i)^t(r|race)?$")
    cells = cells.with_columns(text=pl.when(is_trace).then(pl.lit("0")).otherwise("text"))
    units, texts = per_distinct(cells["text"], _unit_and_number)
    return cells.with_columns(unit=pl.coalesce(units, "unit"), text=texts)


def _unit_and_number(texts: pl.Series) -> pl.DataFrame:
    beside = texts.str.extract(r"\d" + WEATHER_SUFFIX)
    units = beside.replace({text: weather_unit(text) for text in beside.drop_nulls().unique()})
    return pl.DataFrame({"unit": units, "text": bare_weather(texts)})


def _one_per_day(rows: pl.DataFrame, days: dict[str, timedelta]) -> pl.DataFrame:
    if rows.is_empty():
        return rows
    turn = pl.col("channel").replace_strict(days, return_dtype=pl.Duration("us"))
    written = pl.col("written")
    rows = rows.filter(written > -999).drop("number", "end", "end_offset", strict=False)
    is_repeated = written.n_unique() <= 2
    return (
        rows.with_columns(wall=(pl.col("wall") - turn).dt.truncate("1d") + turn)
        .group_by("group", "wall", maintain_order=True)
        .agg(pl.exclude("written").first(), median=written.median(), mean=written.mean(), repeats=is_repeated)
        .with_columns(written=pl.when("repeats").then("median").otherwise("mean"))
        .drop("median", "mean", "repeats")
    )


def _check_ranges(records: pl.DataFrame, spec: WeatherSource, rejects: Rejects) -> None:
    """A few impossible values are set aside. Many different ones mean another unit, or another variable."""
    written = pl.col("written")
    declared = [mark for mark in spec.missing if not isinstance(mark, str)]
    given = records.drop_nulls("ts").filter((written > -999) & ~written.is_in(declared))
    if len(rejects.set_aside(given, pl.col("value").is_null(), written, _IMPOSSIBLE)) == len(given):
        return
    for (variable,), own in given.group_by("channel", maintain_order=True):
        outside = own.filter(pl.col("value").is_null())
        # One value over and over, such as 9999, is a mark for none.
        if len(outside) > 0.05 * len(own) and outside["written"].n_unique() > 1:
            name = str(variable)
            usual = VARIABLES[str(variable)]
            unit = spec.units.get(name) or own["unit"][0] or usual.units[0]
            raise Ambiguous(
                f"{rejects.name} line {outside['line'][0]}: {name} cannot be {outside['written'][0]:g} "
                f"{unit}. The unit or the column is wrong.",
                "units",
                tuple(f"{name}={other}" for other in usual.units if other != unit),
            )
