"""Describes what a source was understood to hold, in a few lines for a person to check."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta

import polars as pl

from warehouse.config.durations import format_duration
from warehouse.config.sources import (
    CalendarSource,
    FileSource,
    MeterSource,
    TableSource,
    WeatherSource,
    file_zone,
    site_zone,
)
from warehouse.config.units import VARIABLES, load_unit
from warehouse.progress import count, figure
from warehouse.sources.cells.words import plain
from warehouse.sources.load.netting import net_readings

_SHOWN = 12
_LENGTH = (pl.col("until") - pl.col("ts")).dt.total_seconds()


def summarise(
    spec: FileSource, batches: Iterable[pl.DataFrame], project_zone: str
) -> tuple[list[str], pl.DataFrame]:
    """The lines to print, and the totals of each series, channel and interval. No value gives no lines."""
    totals = []
    readings = []
    exported = 0.0
    for batch in batches:
        records = batch.drop_nulls("words" if isinstance(spec, TableSource) else "value")
        if len(records):
            totals.append(_totals(records))
            if isinstance(spec, MeterSource):
                readings.append(_readings(records, spec))
                exported -= float(_readings(records.filter("is_export"), spec)["kwh"].sum())
    if not totals:
        return [], pl.DataFrame()
    every = pl.concat(totals)
    match spec:
        case MeterSource():
            return _meters(spec, every, pl.concat(readings), exported, project_zone), every
        case WeatherSource():
            return _weather(spec, every, project_zone), every
        case TableSource():
            return _table(spec, every), every
    return _calendar(spec, every), every


def _totals(records: pl.DataFrame) -> pl.DataFrame:
    totals = records.group_by("series", "channel", "seconds", "unit", maintain_order=True).agg(
        pl.len(),
        pl.col("ts", "wall").min(),
        pl.col("until").max(),
        total=pl.col("value").sum(),
        last=pl.col("wall").max(),
        issues=pl.col("issued_at").drop_nulls().n_unique(),
        has_offsets=pl.col("utc_offset").is_not_null().all(),
    )
    return totals.cast({"series": pl.String})


def _readings(records: pl.DataFrame, spec: MeterSource) -> pl.DataFrame:
    """The totals of each meter, once its registers and exports are netted."""
    readings = net_readings(records.with_columns(load_id=0, source_id=0))
    totals = readings.group_by("meter_id").agg(
        pl.len(),
        pl.col("kwh").sum(),
        pl.col("ts").min(),
        pl.col("until").max(),
        gaps=(pl.col("ts") > pl.col("until").shift()).sum(),
        covered=_LENGTH.sum(),
        extreme=pl.col("kwh").get(pl.col("kwh").abs().arg_max()),
        extreme_at=pl.col("ts").get(pl.col("kwh").abs().arg_max()),
        usual=pl.col("kwh").abs().quantile(0.95),
        steps=_LENGTH.median().round().cast(pl.Int64).implode() if spec.cumulative else _LENGTH.unique(),
    )
    return totals.cast({"meter_id": pl.String})


def _meters(
    spec: MeterSource, totals: pl.DataFrame, every: pl.DataFrame, exported: float, project_zone: str
) -> list[str]:
    if every.is_empty():
        return []
    sums = pl.col("len", "covered").sum(), pl.col("ts").min(), pl.col("until").max()
    meters = every.group_by("meter_id").agg(sums).sort("meter_id")
    missing = meters.select((_LENGTH - pl.col("covered")).clip(0).sum()).item() / 3600
    steps = [_step(seconds) for seconds in every["steps"].explode().unique().sort()]
    units = [spec.unit] if spec.unit else totals["unit"].unique().sort().to_list()
    unit = ", ".join(units)
    meaning = "mean power" if all(load_unit(name).is_rate for name in units) else "energy in each interval"
    meaning = "a running register" if spec.cumulative else meaning
    total, gaps = every.select("kwh", "gaps").sum().row(0)
    net = f" ({total + exported:,.3f} imported less {exported:,.3f} exported)" if exported else ""
    stamps = f", at each interval's {spec.stamp}" if "stamp" in spec.model_fields_set else ""
    clock = "with their own offsets" if totals["has_offsets"].all() else f"in {file_zone(spec, project_zone)}"
    names = ", ".join(meters["meter_id"][:_SHOWN])
    names += f" and {len(meters) - _SHOWN:,} more" * (len(meters) > _SHOWN)
    return [
        f"meters    {names} ({spec.commodity}, local time {site_zone(spec, project_zone)})",
        *_lookalikes(meters["meter_id"]),
        f"span      {_span(meters)}",
        f"stamps    {clock}{stamps}",
        f"interval  {'about ' * spec.cumulative}{', '.join(dict.fromkeys(steps[:6]))}",
        f"unit      {unit}{f' at {spec.kwh_per_m3:g} kWh per m3' if spec.kwh_per_m3 else ''}, {meaning}",
        f"total     {total:,.3f} kWh{net} in {count(int(meters['len'].sum()), 'reading')}",
        f"gaps      {f'{gaps:,}, of {figure(missing)} hours in all' if gaps else 'none'}",
        *_extremes(every),
    ]


def _extremes(totals: pl.DataFrame) -> list[str]:
    """A line for the first few meters that have a reading out of all proportion to their others."""
    odd = totals.filter(pl.col("usual") > 0, pl.col("extreme").abs() > 50 * pl.col("usual")).sort("meter_id")
    return [
        f"odd       {meter} reads {kwh:,.3f} kWh at {ts:%Y-%m-%d %H:%M} UTC, where 19 in 20 are within "
        f"{usual:,.3f}. The total includes it"
        for meter, kwh, ts, usual in odd.select("meter_id", "extreme", "extreme_at", "usual").head(3).rows()
    ]


def _lookalikes(ids: Iterable[str]) -> list[str]:
    """A line for the first few sets of ids that differ only in case, accents or punctuation."""
    spellings = defaultdict(list)
    for meter in ids:
        spellings[plain(meter)].append(repr(meter))
    alike = [" and ".join(each[:_SHOWN]) for each in spellings.values() if len(each) > 1]
    return [
        f"alike     {names} are separate meters. If they are one, correct the file." for names in alike[:3]
    ]


def _channels(totals: pl.DataFrame) -> list[tuple]:
    """Each channel's name, its number of values, their sum and their usual length."""
    usual = pl.col("seconds").sort_by("len").last()
    return totals.group_by("channel", maintain_order=True).agg(pl.col("len", "total").sum(), usual).rows()


def _weather(spec: WeatherSource, totals: pl.DataFrame, project_zone: str) -> list[str]:
    issues = totals["issues"].max()
    known = f"forecasts from {issues!s} issue times" if issues else "observed, known when each period ends"
    lines = [
        f"stations  {', '.join(totals['series'].unique(maintain_order=True)[:_SHOWN])}",
        f"span      {_span(totals)}",
        f"stamps    in {file_zone(spec, project_zone)}, unless they have an offset",
        f"known     {f'forecasts, {format_duration(spec.lead)} ahead' if spec.lead else known}",
    ]
    for variable, size, total, step in _channels(totals):
        unit = VARIABLES[variable].units[0].replace("C", "°C") if variable in VARIABLES else ""
        mean = f"mean {total / size:,.3f} {unit}".strip()
        lines.append(
            f"{variable:9} {spec.columns[variable]!r}: {count(size, 'value')} of {_step(step)}, {mean}"
        )
    return lines


def _table(spec: TableSource, totals: pl.DataFrame) -> list[str]:
    known = f"at {spec.issued!r}" if spec.issued else "when each row's interval ends"
    steps = ", ".join(_step(seconds) for seconds in sorted({step for *_, step in _channels(totals)}))
    return [
        f"table     source('{spec.name}')",
        f"columns   {', '.join([*totals['channel'].unique(maintain_order=True), 'ts', 'until', 'known_at'])}",
        f"span      {_span(totals)}",
        f"interval  {steps}",
        f"known     {'ahead' if spec.known_ahead else known}",
    ]


def _calendar(spec: FileSource, totals: pl.DataFrame) -> list[str]:
    lines = [f"span      {totals['wall'].min():%Y-%m-%d} to {totals['last'].max():%Y-%m-%d}"]  # type: ignore[str-bytes-safe]
    for name, size, total, step in _channels(totals):
        if name:
            lines.append(
                f"{name:9} {count(size, 'value')} of {_step(step)}, mean {total / size:,.3f}, known ahead"
            )
        elif isinstance(spec, CalendarSource) and spec.open_only:
            lines.append(f"open      {count(size, 'day')}, less weekends and holidays. The rest are closed")
        elif isinstance(spec, CalendarSource) and spec.period:
            lines.append(f"period    {spec.period}: {count(size, 'day')}, which stay open")
        else:
            lines.append(f"closed    {count(round(total), 'day')} of the {size:,} listed")
    return lines


def _span(totals: pl.DataFrame) -> str:
    first, last = totals.select(pl.col("ts").min(), pl.col("until").max()).row(0)
    return f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC"


def _step(seconds: int) -> str:
    return "1d" if abs(seconds - 86400) <= 3600 else format_duration(timedelta(seconds=seconds))
