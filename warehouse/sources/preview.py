"""Shows a file's first rows beside what is stored for them, and a chart of its mean day."""

import polars as pl

from warehouse.config.sources import FileSource, MeterSource, WeatherSource, site_zone
from warehouse.sources.formats.table import Table
from warehouse.sources.load.netting import net_readings
from warehouse.sources.parse.clock import local_time

_ROWS = 3
_CELLS = 4
_CHART_HEIGHT = 5
_INDENT = " " * 10


class Preview:
    """Takes the first rows and the first batch of records that it is given, and ignores the rest."""

    def __init__(self, spec: FileSource, project_zone: str) -> None:
        self._spec = spec
        self._zone = site_zone(spec, project_zone) if isinstance(spec, MeterSource) else project_zone
        self._rows: pl.DataFrame | None = None
        self._records: pl.DataFrame | None = None

    def take_rows(self, table: Table) -> Table:
        if self._rows is None:
            named = self._spec.named_columns()
            names = named if named and self._spec.kind != "tables" else table.columns
            positions = sorted(set(map(table.position, names)))[:8]
            self._rows = (
                next(table.chunks(positions), pl.DataFrame()).head(10_000).drop("overflow", strict=False)
            )
        return table

    def take_records(self, records: pl.DataFrame) -> None:
        if self._records is None:
            self._records = records.filter(pl.col("value").is_not_null() | pl.col("words").is_not_null())

    def lines(self) -> list[str]:
        if self._records is None or self._records.is_empty() or self._rows is None:
            return []
        return [*self._first_rows(self._rows, self._records), *self._mean_day(self._records)]

    def _first_rows(self, rows: pl.DataFrame, records: pl.DataFrame) -> list[str]:
        lines = []
        for line in records["line"].unique().sort().head(_ROWS):
            written = rows.filter(line=line).drop("line").rows()
            first = records.filter(line=line).filter(pl.col("ts") == pl.col("ts").min())
            span = f"{first['ts'][0]:%Y-%m-%d %H:%M} to {first['until'][0]:%m-%d %H:%M} UTC"
            cells = first.head(_CELLS).select("channel", "value", "words").rows()
            if written:
                lines.append(
                    f"line {line:<4} {' | '.join(repr(cell or '')[1:-1][:40] for cell in written[0])}"
                )
                lines.append(f"  stored  {span}: {', '.join(self._stored(*cell) for cell in cells)}")
        return lines

    def _stored(self, channel: str, value: float | None, words: str | None) -> str:
        if isinstance(self._spec, MeterSource):
            return f"{'a register at ' * self._spec.cumulative}{value:,.3f} kWh"
        if self._spec.kind == "calendar" and not channel:
            return "listed" if getattr(self._spec, "is_list", False) else "closed" if value else "open"
        return f"{channel} {words[:40]!r}" if words and value is None else f"{channel} {value:g}"

    def _mean_day(self, records: pl.DataFrame) -> list[str]:
        """A wrong zone moves the day's shape sideways, and a wrong unit changes its scale."""
        hours = (pl.col("until") - pl.col("ts")).dt.total_seconds() / 3600
        if isinstance(self._spec, MeterSource):
            readings = net_readings(records.with_columns(load_id=0, source_id=0))
            points = readings.with_columns(value=pl.col("kwh") / hours)
            title = "kW of the mean meter" if readings["meter_id"].n_unique() > 1 else "kW"
        elif isinstance(self._spec, WeatherSource):
            title = "temperature" if "temperature" in self._spec.columns else records["channel"][0]
            points = records.filter(channel=title)
        else:
            return []
        hour = local_time(pl.col("ts"), self._zone).dt.hour()
        means = dict(points.filter(hours <= 3).group_by(hour=hour).agg(pl.col("value").mean()).rows())
        return [f"mean day  {title}, by the hour in {self._zone}", *_chart(means)] if len(means) >= 8 else []


def _chart(means: dict[int, float]) -> list[str]:
    """Draws a bar for each hour, in characters that any terminal has."""
    lowest = min(means.values())
    highest = max(means.values())
    heights = {
        hour: (mean - lowest) / (highest - lowest or 1) * (_CHART_HEIGHT - 1) for hour, mean in means.items()
    }
    lines = []
    for level in reversed(range(_CHART_HEIGHT)):
        label = {0: f"{lowest:.4g}", _CHART_HEIGHT - 1: f"{highest:.4g}"}.get(level, "")
        bars = "".join("##" if round(heights.get(hour, -1)) >= level else "  " for hour in range(24))
        lines.append(f"{label:>9} {bars}".rstrip())
    return [*lines, _INDENT + "".join(f"{hour:<6}" for hour in range(0, 24, 3)).rstrip()]
