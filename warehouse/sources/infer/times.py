"""Infers which columns hold the time, and how it is written."""

import re
from dataclasses import replace
from zoneinfo import available_timezones

import polars as pl

from warehouse.config.section import file_zone_name
from warehouse.errors import MetercastError
from warehouse.sources.ambiguous import Ambiguous
from warehouse.sources.cells import words
from warehouse.sources.cells.headings import REPEAT, Heading
from warehouse.sources.cells.stamps import RANGE_MARK, find_time_format, offset_text, parse_stamps, range_side
from warehouse.sources.formats.table import Table
from warehouse.sources.infer.columns import Column, Sample, Settings, joined, names_of
from warehouse.sources.infer.evidence import times as evidence
from warehouse.zones import time_zone

_PARTS = (
    "year|yyyy|yr|ano|jahr|annee|anno",
    "mo|month|mm|mes|monat|mois|mese",
    "dy|day|dd|dia|tag|jour|giorno",
)


def infer_times(sample: Sample, given: Settings, kind: str) -> tuple[Settings, Sample]:
    """The settings so far, and the sample with its `stamps` in place of the columns that hold them."""
    table = sample.table
    time, end, number = (sample.named(given.get(key)) for key in ("time", "end", "number"))
    likeliest, *others = _ranked_times(sample.columns, given, kind) or [[]]
    if not (time := time or likeliest):
        shown = ", ".join(repr(name[:30]) for name in table.columns[:8])
        cause = f"{table.name}: none of its columns ({shown}) holds dates in a known spelling."
        raise Ambiguous(cause, "time", ())
    texts, lasts = joined(time), [joined(other) for other in others[:1]]
    if kind == "calendar" and len(time) == 1 and texts.str.contains(RANGE_MARK).any():
        end, texts, lasts = time, range_side(texts, 0), [range_side(texts, -1)]
    time_format = given.get("time_format") or _format(table, time[0], texts, lasts)
    stamps = parse_stamps(texts, time_format)

    if not end and "time" not in given:
        start, end = evidence.start_and_end(time, stamps["wall"], others, time_format, kind)
        if not end and not number:
            number = evidence.interval_number(
                [c for c in sample.columns if c not in time], texts, stamps["wall"]
            )
            if number and evidence.counts_hours(number[0]):
                start, number = time + number, []
                time_format = given.get("time_format") or f"{time_format} %H"
        if start != time:
            time, stamps = start, parse_stamps(joined(start), time_format)

    settings = {"time": names_of(time), "end": names_of(end), "time_format": time_format}
    stamps = stamps.with_columns(key=joined(time + number), order=number[0].numbers if number else 0)
    if number:
        settings["number"] = number[0].name
    if zone := _stated_zone(table, time):
        settings["timezone"] = zone
    if kind == "calendar":
        stamps = stamps.with_columns(
            last=parse_stamps(range_side(joined(end or time), -1), time_format)["wall"]
        )
    elif not end and not number:
        settings["stamp"] = "end" if evidence.stamps_are_ends(time, stamps) else "start"

    # Totals and remarks have no time, and say nothing about a column.
    is_row = stamps["wall"].is_not_null()
    if not is_row.any():
        example = time[0].texts.drop_nulls().head(1).to_list()
        raise Ambiguous(f'{table.name}: no time, such as {example}, fits "{time_format}".', "time_format", ())
    rest = [column for column in sample.columns if column not in time + end + number]
    return settings | given, replace(sample, columns=rest, stamps=stamps).where(is_row).keyed([])


def check_clock(sample: Sample, settings: Settings, given: Settings) -> Settings:
    """What the rows around the clock changes add to the settings. It asks where they contradict them."""
    name = sample.table.name
    zone = file_zone_name(settings.get("timezone") or settings.get("site_timezone", sample.project_zone))
    shown = evidence.clock_changes(sample, settings, zone)
    if shown == "ignored" and "timezone" not in settings:
        cause = f"{name} ignores the clock changes of {zone}, so it may not be in local time."
        raise Ambiguous(cause, "timezone", tuple(dict.fromkeys(["UTC", standard_time(zone), zone])))
    if shown != "end" or "stamp" not in settings or "stamp" in given:
        return {}
    if any(Heading(column).says(words.START) for column in settings["time"]):
        cause = f"{name} is headed as starts of intervals, but its clock changes fit their ends."
        raise Ambiguous(cause, "stamp", ("start", "end"))
    return {"stamp": "end"}


def standard_time(zone: str) -> str:
    """The fixed offset that a zone keeps in winter."""
    return _offset_zone(time_zone(zone).standard_offset)


def _offset_zone(seconds: int) -> str:
    return f"UTC{offset_text(seconds)}" if seconds else "UTC"


def _ranked_times(columns: list[Column], given: Settings, kind: str) -> list[list[Column]]:
    """The ways to tell each row's time. The time at which a forecast was issued is the last resort."""
    is_forecast = kind in ("weather", "tables")
    free = [
        c for c in columns if not (is_forecast and c.says(words.ISSUED)) and c.name != given.get("issued")
    ]
    # Of tables side by side under the same headings, each has its own time.
    part = REPEAT.search(next(iter(given.get("value", ())), ""))
    own = [column for column in free if part and column.name.endswith(part[0])]
    return _candidates(own) or _candidates(free) or _candidates(columns)


def _candidates(columns: list[Column]) -> list[list[Column]]:
    """Each way to put a time together from the columns, the likeliest first."""
    offsets = [column for column in columns if evidence.is_offset(column)]
    clocks = [column for column in columns if column.kind == "clock" and column not in offsets]
    dated = [column for column in columns if evidence.holds_dates(column)]
    days = [column for column in dated if evidence.is_date_alone(column)]
    found = []
    for column in dated:
        later = min(
            (other.at for other in days if other.at > column.at and not other.says(words.BOOKKEEPING)),
            default=len(columns) + 99,
        )
        own = [clock for clock in clocks if column.at < clock.at < later] or (
            clocks if len(days) == 1 else []
        )
        if not own and len(clocks) == len(dated):
            own = [clocks[dated.index(column)]]
        found += [[column, clock] for clock in own] if column in days and own else [[column]]
    if not found and (parts := _parts(columns)):
        found = [parts + clocks[:1]]
    most = max((joined(time).n_unique() for time in found), default=0)
    ranked = sorted(
        found,
        key=lambda time: (
            joined(time).n_unique() * 2 < most,
            time[0].says(words.BOOKKEEPING),
            time[-1].says(words.END),
            not evidence.gives_instants(time[0]),
        ),
    )
    return [time + offsets[:1] for time in ranked]


def _parts(columns: list[Column]) -> list[Column]:
    """The columns of a time that is given as a year, a month, a day and so on."""

    def first(pattern: str) -> list[Column]:
        return [c for c in columns if c.kind == "number" and re.fullmatch(pattern, c.words)][:1]

    year, month, day = map(first, _PARTS)
    if year and month and day:
        minute = first("mi|min|minute|minuto")
        return year + month + day + (first("hr|hour|hh|hora|stunde") + minute if minute else [])
    return year + first("doy|day of year") if year and first("doy|day of year") else []


def _format(table: Table, column: Column, texts: pl.Series, lasts: list[pl.Series]) -> str:
    try:
        found = find_time_format(texts, table.name)
    except Ambiguous:
        # The last day of a range may show what the first days do not.
        found = find_time_format(pl.concat([texts, *lasts]), table.name)
    if found:
        return found
    for example in texts.drop_nulls().head(1):
        raise Ambiguous(f"{table.name}: {example!r} is not a time in a known spelling.", "time_format", ())
    raise MetercastError(f"{table.name}: the column {column.name!r} is empty.")


def _stated_zone(table: Table, time: list[Column]) -> str | None:
    """The zone that the time's heading gives, or else the lines above the table."""
    heading = " ".join(f"{column.name} {column.below}" for column in time)
    if stated := re.search(r"(?i)(?<![a-z])(?:utc|gmt)(?![a-z]) ?([+-]\d\d?(?::?\d\d)?)?", heading):
        return f"UTC{stated[1] or ''}"
    for above, row in zip(table.titles, table.titles[1:], strict=False):
        if "utc_offset_seconds" in above and (offset := row[above.index("utc_offset_seconds") :][:1]):
            return _offset_zone(int(offset[0])) if re.fullmatch(r"-?\d+", offset[0]) else None
    titles = "\n".join(" ".join(row) for row in table.titles)
    east = re.search(r"(?i)longitude\s+(-?\d+(?:\.\d+)?)", titles)
    if "POWER" in titles and east:
        return "UTC" if "in UTC" in titles else _offset_zone(round(float(east[1]) / 15) * 3600)
    if stated := re.search(
        r"(?i)(?:time ?zone|times? (?:are|is|in))\W+(?:in )?(UTC(?:[+-][\d:]+)?|\w+/[\w/]+)", titles
    ):
        return (
            stated[1] if stated[1].upper().startswith("UTC") or stated[1] in available_timezones() else None
        )
    return None
