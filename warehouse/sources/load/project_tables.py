"""Writes the raw tables that follow from the project file: meters, groups, calendars and public holidays.

A mistake in what the project file names, such as a misspelt meter, is collected and leaves out only the
group or setting that it is in, so that a scheduled run can still forecast the rest.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from fnmatch import fnmatchcase
from typing import Any

import polars as pl

from warehouse.config.project import Project
from warehouse.config.public_holidays import public_holidays, unusual_weekends
from warehouse.config.sources import CalendarSource, MeterSource, file_zone, site_zone
from warehouse.database import Connection
from warehouse.errors import suggest
from warehouse.sources.cells.headings import Heading
from warehouse.sources.load.ledger import Source
from warehouse.sources.load.measured import measured_columns
from warehouse.sources.load.statements import run

_CALENDAR_USES: dict[str, Any] = {
    "source_id": int,
    "meter_id": str,
    "names": list[str],
    "period": str,
    "open_only": bool,
    "says_open": bool,
}


class ProjectTables:
    """Collects `mistakes` and `notices` as it writes."""

    def __init__(self, con: Connection, project: Project, sources: Sequence[Source]) -> None:
        self.con = con
        self.project = project
        self.sources = sources
        self.mistakes: list[str] = []
        self.notices: list[str] = []
        self._commodities: dict[str, str] = {}

    def refresh(self, *, calendars_changed: bool) -> None:
        rows = self._meter_rows()
        if self._replace("meters", rows) or calendars_changed:
            self._refresh_calendars()
        self._replace("groups", self._group_rows())
        codes = {row[2] for row in rows} | {self.project.settings.holidays}
        self._refresh_holidays(sorted(filter(None, codes)), again=calendars_changed)

    def _members(self, patterns: Sequence[str], where: str) -> list[str]:
        """The meters that ids and globs name. A meter that has been removed is no mistake."""
        found: set[str] = set()
        for pattern in patterns:
            matches = _matching(pattern, list(self._commodities))
            if matches:
                found.update(matches)
            elif _matching(pattern, [meter for (meter,) in run(self.con, "raw/meters_ever_loaded")]):
                self.notices.append(f"{pattern} has no readings any more, so {where} goes on without it.")
            else:
                near = suggest(pattern, self._commodities)
                self.mistakes.append(f"metercast.toml: {where} names {pattern!r}, which is no meter. {near}")
        return sorted(found)

    def _meter_rows(self) -> list[tuple]:
        specs = {s.source_id: s.spec for s in self.sources if isinstance(s.spec, MeterSource)}
        order = {source_id: at for at, source_id in enumerate(specs)}
        by_meter = defaultdict(list)
        for meter, source_id in sorted(run(self.con, "raw/meter_sources"), key=lambda r: (r[0], order[r[1]])):
            by_meter[meter].append(specs[source_id])
        for meter, own in by_meter.items():
            self._commodities[meter] = own[-1].commodity
            other = next((spec for spec in own if spec.commodity != own[-1].commodity), None)
            if other:
                self.mistakes.append(
                    f"{own[-1].path} gives {own[-1].commodity} for the meter {meter}, and {other.path} gives "
                    f"{other.commodity}. Give each commodity a meter id of its own."
                )
        stations = {spec.station for spec in self.project.file.weather if spec.station}
        if any(spec.station for spec in specs.values()):
            stations |= {station for (station,) in run(self.con, "raw/stations")}
        for spec in specs.values():
            if isinstance(spec.peak_limit_kw, dict):
                self._members(list(spec.peak_limit_kw), "peak_limit_kw")
            if spec.station and spec.station not in stations:
                near = suggest(spec.station, stations)
                self.mistakes.append(f"{spec.path}: no weather has the station {spec.station!r}. {near}")
        return [_meter_row(meter, own, self.project) for meter, own in by_meter.items()]

    def _group_rows(self) -> list[tuple]:
        rows = []
        for name, group in self.project.file.groups.items():
            earlier = len(self.mistakes)
            meters = self._members(group.meters, f"the group {name}")
            # Adding solar panels must not break a group of "*".
            loads = [m for m in meters if self._commodities[m] != "generation" or m in group.meters]
            meters = loads or meters
            if name in self._commodities:
                self.mistakes.append(
                    f"metercast.toml: the group {name!r} has a meter's id. Rename the group."
                )
            kinds = {self._commodities[meter]: meter for meter in reversed(meters)}
            if len(kinds) > 1:
                both = " to ".join(f"{kind} ({kinds[kind]})" for kind in sorted(kinds)[:2])
                self.mistakes.append(
                    f"metercast.toml: the group {name} would add {both}. Give each commodity its own group."
                )
            if len(self.mistakes) == earlier:
                rows += [(name, meter, group.peak_limit_kw) for meter in meters]
        return rows

    def _refresh_calendars(self) -> None:
        def scope(patterns: Sequence[str], where: str) -> Sequence[str | None]:
            return self._members(patterns, where) if patterns else [None]

        uses = []
        for source in self.sources:
            spec = source.spec
            if isinstance(spec, CalendarSource):
                measured = measured_columns(self.project, spec)
                self.notices += [f"{reason} It is left out." for reason in measured.values()]
                names = [name for name in spec.columns if name not in measured]
                meters = scope(spec.meters, f"the calendar {spec.path}")
                meaning = (names, spec.period, spec.open_only, _says_open(spec))
                uses += [(source.source_id, meter, *meaning) for meter in meters]
        closures = [
            (meter, closure.first + timedelta(day))
            for name, closure in self.project.file.closures.items()
            for meter in scope(closure.meters, f"the closure {name}")
            for day in range(((closure.last or closure.first) - closure.first).days + 1)
        ]
        for table in ("calendar", "periods", "plans"):
            run(self.con, "raw/clear", table=table)
        if uses:
            frame = pl.DataFrame(uses, schema=_CALENDAR_USES, orient="row")
            for statement in ("set_listed_days", "add_calendar", "add_periods", "add_plans"):
                run(self.con, f"raw/{statement}", fresh=frame)
        if closures:
            frame = pl.DataFrame(closures, schema={"meter_id": pl.String, "day": pl.Date}, orient="row")
            run(self.con, "raw/drop_closed_days", fresh=frame)
            run(self.con, "raw/add_closed_days", fresh=frame)

    def _refresh_holidays(self, codes: list[str], *, again: bool) -> None:
        this_year = date.today().year
        first, last = run(self.con, "raw/reading_years")[0]
        years = range((first or this_year) - 1, max(last or this_year, this_year) + 3)
        if again or sorted(run(self.con, "raw/holiday_years")) != [(c, years[0], years[-1]) for c in codes]:
            for table, days_of in (("holidays", public_holidays), ("weekend_exceptions", unusual_weekends)):
                self._replace(table, [(code, *day) for code in codes for day in days_of(code, years)])

    def _replace(self, table: str, rows: list[tuple]) -> bool:
        """Gives a raw table these rows, and says whether that changed it."""
        if set(run(self.con, "raw/rows", table=table)) == set(rows):
            return False
        run(self.con, "raw/clear", table=table)
        if rows:
            frame = pl.DataFrame(rows, orient="row", infer_schema_length=None)
            frame = frame.cast({pl.Null: pl.String, pl.Time: pl.String})
            run(self.con, "raw/fill", fresh=frame, table=table)
        return True


def _says_open(spec: CalendarSource) -> bool:
    """Whether a day that the calendar does not close is open. A Sunday that is "no holiday" need not be."""
    return bool(spec.open_when) or not Heading(spec.closed or "").says("holiday")


def _matching(pattern: str, meters: list[str]) -> list[str]:
    return [pattern] if pattern in meters else [meter for meter in meters if fnmatchcase(meter, pattern)]


def _meter_row(meter: str, specs: list[MeterSource], project: Project) -> tuple:
    """A row of raw.meters. Where a meter's sources disagree, the last one that has a setting wins."""

    def last(values: list[Any], default: Any = None) -> Any:
        return next((value for value in reversed(values) if value is not None), default)

    zone = project.settings.timezone
    limits = [
        s.peak_limit_kw.get(meter) if isinstance(s.peak_limit_kw, dict) else s.peak_limit_kw for s in specs
    ]
    read_as = {
        f"{s.unit or 'unit as written'}, {file_zone(s, zone)}, {s.stamp}"
        + (f", {s.kwh_per_m3} kWh per m3" if s.kwh_per_m3 else "")
        for s in specs
    }
    return (
        meter,
        last([s.site_timezone for s in specs]) or last([site_zone(s, "") or None for s in specs], zone),
        last([s.holidays for s in specs], project.settings.holidays) or None,
        int(max(s.delay for s in specs).total_seconds()),
        last([s.station for s in specs]),
        last(limits),
        "; ".join(sorted(read_as)),
        specs[-1].commodity,
        last([s.arrives_at for s in specs]),
    )
