"""Forecasts a data frame's readings with no project to set up and nothing to train."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import tomlkit

from metercast.project import checked
from metercast.project import open as open_project
from warehouse.errors import MetercastError, UsageError, suggest

_WEATHER = ("temperature", "irradiance")
_RESOLUTIONS = {900: "15m", 1800: "30m"}
_FORECAST = (
    "select meter_id, origin, ts, step, kwh, p10, p90, expected_kwh from forecasts order by meter_id, ts"
)


@checked
def forecast(
    frame: Any,
    *,
    timezone: str,
    holidays: str | None = None,
    horizon: str = "24h",
    resolution: str | None = None,
    time: str | None = None,
    value: str | None = None,
    meter: str | None = None,
    unit: str = "kWh",
) -> pl.DataFrame:
    """Forecasts from the newest reading of a Polars or pandas frame, as a new project would.

    `time`, `value` and `meter` name its columns, where more than one could be meant. Times without a zone
    are local to `timezone`. Columns named temperature (°C) and irradiance (W/m²) are the weather at the
    site and, in rows after the last reading, its forecast. docs/python.md has an example.
    """
    rows = _as_polars(frame)
    weather = [name for name in _WEATHER if name in rows]
    time = _column(
        rows, "time", time, [name for name, kind in rows.schema.items() if kind == pl.Datetime], "ts"
    )
    texts = [name for name, kind in rows.schema.items() if kind in (pl.String, pl.Categorical, pl.Enum)]
    if meter or texts or "meter_id" in rows:
        meter = _column(rows, "meter", meter, texts, "meter_id")
    numbers = [
        name for name, kind in rows.schema.items() if kind.is_numeric() and name not in (meter, *weather)
    ]
    value = _column(rows, "value", value, numbers, "kwh")
    if rows.schema[time] != pl.Datetime:
        raise UsageError(
            f"The column {time} holds {rows.schema[time]}. Convert it to dates with times first."
        )

    rows = rows.with_columns(pl.col(value, *weather).cast(pl.Float64).fill_nan(None))
    ids = pl.col(meter).cast(pl.String) if meter else pl.lit("meter")
    readings = rows.select(meter=ids, time=time, value=value).drop_nulls("value")
    if readings.is_empty():
        raise UsageError(f"The column {value} holds no reading.")
    steps = readings.select(pl.col("time").sort().diff().over("meter").dt.total_seconds())["time"]
    usual = steps.filter(steps > 0).mode().min() if steps.count() else None
    grid = {"resolution": resolution or _RESOLUTIONS.get(usual, "1h"), "horizon": horizon}  # type: ignore[arg-type]
    columns = {name: name for name in readings.columns}
    settings: dict[str, Any] = {
        "project": {"timezone": timezone, **grid, **({"holidays": holidays} if holidays else {})},
        "meters": [{"path": "readings.parquet", "unit": unit, **columns}],
    }
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        readings.write_parquet(folder / "readings.parquet")
        if weather:
            site = rows.group_by(time=time).agg(pl.col(weather).mean()).sort("time")
            newest = pl.lit(readings["time"].sort()[-1]).cast(site.schema["time"])
            site.with_columns(issued=pl.when(pl.col("time") > newest).then(newest)).write_parquet(
                folder / "site.parquet"
            )
            named = {name: name for name in weather}
            settings["weather"] = [
                {"path": "site.parquet", "time": "time", "issued": "issued", "columns": named}
            ]
        (folder / "metercast.toml").write_text(tomlkit.dumps(settings), "utf-8")
        project = open_project(folder)
        project.build(check=False)
        result = project.forecast(as_of=project.query("select max(until) from raw.readings").item())
        for event in result.events:
            if event.status == "failed":
                raise MetercastError(f"{event.meter_id}: {event.message}")
        return project.query(_FORECAST).with_columns(pl.col("origin", "ts").dt.convert_time_zone(timezone))


def _as_polars(frame: Any) -> pl.DataFrame:
    """Converts a pandas frame. An index that has a name, or holds the times, becomes a column."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "reset_index"):
        raise UsageError(f"forecast takes a Polars or pandas frame, and not a {type(frame).__name__}.")
    is_data = any(frame.index.names) or frame.index.dtype.kind == "M"
    return pl.from_pandas(frame.reset_index() if is_data or frame.ndim == 1 else frame)


def _column(rows: pl.DataFrame, role: str, given: str | None, candidates: list[str], usual: str) -> str:
    if given is not None and given not in rows:
        raise UsageError(f"The frame has no column {given}. {suggest(given, rows.columns)}")
    if given is None and usual not in rows and len(candidates) != 1:
        found = (
            f"It could be any of {', '.join(candidates)}" if candidates else "No column has the right type"
        )
        raise UsageError(f"Which column is the {role}? {found}. Name it with {role}=.")
    return given or (usual if usual in rows else candidates[0])
