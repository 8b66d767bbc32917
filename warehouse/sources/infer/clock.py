"""Infers the zone of a file's stamps, and which end of its interval each marks."""

import re
from datetime import time
from zoneinfo import available_timezones

import polars as pl

from warehouse.config.section import file_zone_name
from warehouse.sources.ambiguous import Ambiguous, Settings
from warehouse.sources.cells.headings import Heading
from warehouse.sources.cells.stamps import ZONE_HOURS, offset_text
from warehouse.sources.frames import per_distinct
from warehouse.sources.infer.columns import Sample
from warehouse.sources.infer.times import HOUR, usual_step
from warehouse.sources.parse.clock import DAY, is_repeated, localise
from warehouse.sources.parse.records import numbered_seconds
from warehouse.zones import time_zone

# A place that keeps summer time, for each offset that has a common abbreviation.
_PLACES = {"UTC": "Europe/London", "UTC+01:00": "Europe/Paris", "UTC+02:00": "Europe/Athens"}
_PLACES |= {"UTC-05:00": "America/New_York", "UTC-06:00": "America/Chicago", "UTC-07:00": "America/Denver"}
_PLACES |= {"UTC-08:00": "America/Los_Angeles", "UTC+10:00": "Australia/Sydney"}


def infer_clock(sample: Sample, settings: Settings, kind: str) -> Settings:
    """Adds `timezone` and `stamp` where the file gives evidence of them. It asks where that conflicts."""
    table = sample.table
    heading = Heading(" ".join(f"{name} {table.unit(table.position(name))}" for name in settings["time"]))
    shows_ends = settings.pop("register_shows_ends", False)
    local = file_zone_name(settings.get("site_timezone", sample.project_zone))
    stated, is_sure = _stated_zone(sample, heading.name, local)
    settings = ({"timezone": stated} if is_sure else {}) | settings
    if kind == "calendar":
        return settings
    shown = _clock_changes(sample, settings, file_zone_name(settings.get("timezone", local)))
    if "timezone" not in settings and shown == "ignored":
        if not stated:
            cause = f"{table.name} ignores the clock changes of {local}, so it may not be in local time."
            raise Ambiguous(cause, "timezone", list(dict.fromkeys(["UTC", _standard_time(local), local])))
        settings["timezone"] = stated
    if "timezone" not in settings and stated and not _ever_agree(sample, file_zone_name(stated), local):
        cause = f"{table.name} names a zone at {stated}, which is not the time of {local} on its dates."
        place = local if _standard_time(local) == stated else _PLACES.get(stated, local)
        raise Ambiguous(cause, "timezone", (stated, place))
    if any(map(settings.get, ("stamp", "end", "number", "day_columns", "cumulative"))):
        return settings
    if heading.says("start") and shown == "end":
        cause = f"{table.name} is headed as starts of intervals, but its clock changes fit their ends."
        raise Ambiguous(cause, "stamp", ("start", "end"))
    are_ends = shows_ends or shown == "end" or heading.says("end") or _run_to_midnight(sample.stamps)
    return settings | {"stamp": "end" if are_ends and not heading.says("start") else "start"}


def _stated_zone(sample: Sample, heading: str, local: str) -> tuple[str | None, bool]:
    """The zone that the time's heading or a note gives, and whether that is sure, as "CET" is not."""
    table = sample.table
    for above, row in zip(table.titles, table.titles[1:], strict=False):
        offset = dict(zip(above, row, strict=False)).get("utc_offset_seconds", "")
        if re.fullmatch(r"-?\d+", offset):
            return _offset_zone(int(offset)), True
    notes = [*map(" ".join, table.titles), *sample.remarks]
    if {"YEAR", "T2M"} <= set(table.columns) or "NASA/POWER" in "".join(notes):
        # NASA POWER gives solar time unless it was asked otherwise.
        east = re.search(r"(?i)longitude\s+(-?\d+(?:\.\d+)?)", " ".join(notes))
        solar = _offset_zone(round(float(east[1]) / 15) * 3600) if east else _standard_time(local)
        return "UTC" if "in UTC" in "".join(notes) else solar, True
    notes += [c.distinct[0] for c in sample.columns if c.says("local") and len(c.distinct) == 1]
    # "Printed at 10:15 UTC" says nothing about the rows.
    for text in [heading, *(note for note in notes if not re.search(r"(?<![-+\d])\d\d?:\d\d", note))]:
        places = [word for word in re.findall(r"[A-Z]\w+/[\w/-]+", text) if word in available_timezones()]
        utc = re.search(r"(?i)(?<![a-z])(?:utc|gmt)(?![a-z]) ?([+-]\d\d?(?::?\d\d)?)?", text)
        words = re.findall(r"[A-Z]{3,4}(?![A-Za-z])", _abbreviated(text))
        hours = {ZONE_HOURS.get(word.lower()) for word in words}
        offsets = sorted(3600 * hour for hour in hours if hour is not None)
        if Heading(text).says("standard_time") and not (utc or offsets):
            return _standard_time(places[0] if places else local), True
        if places:
            return places[0], True
        if utc and len(offsets) <= 1:
            return f"UTC{utc[1] or ''}", text == heading or not utc[1]
        is_local = len(offsets) > 1 and offsets[0] == time_zone(local).standard_offset
        if offsets and not is_local and (text == heading or Heading(text).says("time")):
            return _offset_zone(offsets[0]), False
    return None, False


def _abbreviated(text: str) -> str:
    """Shortens "Pacific Standard Time" to PST, and "Pacific Time" to PST/PDT."""
    text = re.sub(r"(?i)\b(?=eastern|central|mountain|pacific)(\w)\w+ time", r"time \1ST/\1DT", text)
    return re.sub(r"(?i)\b(?=eastern|central|mountain|pacific)(\w)\w+ standard time", r"time \1ST", text)


def _ever_agree(sample: Sample, zone: str, other: str) -> bool:
    """Whether two zones give the same instant for any stamp. If so, the rest have followed a clock change."""
    wall = pl.col("wall")
    agrees = pl.col("utc_offset").is_not_null() | (localise(wall, zone) == localise(wall, other))
    return sample.stamps.select(agrees.any()).item()


def _standard_time(zone: str) -> str:
    return _offset_zone(time_zone(zone).standard_offset)


def _offset_zone(seconds: int) -> str:
    return f"UTC{offset_text(seconds)}" if seconds else "UTC"


def _run_to_midnight(stamps: pl.DataFrame) -> bool:
    """Whether the stamps run as from 00:15 to 24:00."""
    # Beside a row for 00:00 of the next day, one for 24:00 is the day's total.
    walls = stamps["wall"]
    closing = per_distinct(stamps["key"], lambda keys: keys.str.contains("[ T]24:00")).fill_null(False)
    if walls.filter(closing).is_in(walls.filter(~closing).implode()).sum() * 2 < closing.sum():
        return True
    moments = walls.unique().sort()
    step = usual_step(walls)
    if step is None or len(moments) <= 2 or walls[0] == walls[-1]:
        return False
    first, last = sorted(walls[[0, -1]]) if walls[0].hour == 0 == walls[-1].hour else moments[[0, -1]]
    is_whole_days = step <= HOUR and (first - step).time() == last.time() == time()
    return is_whole_days or (walls[-1].time() == time() and walls[0] - moments[0] == step)


def _clock_changes(sample: Sample, settings: Settings, zone: str) -> str | None:
    """What the rows around the zone's clock changes show.

    "ignored": they run evenly through every change, so the file is probably not in local time.
    "end": they fit the changes only as ends of intervals, written as the start plus one step.
    """
    wall = pl.col("wall")
    stamps = _every_interval(sample, settings)
    local = stamps.filter(pl.col("utc_offset").is_null()).group_by("wall").len().drop_nulls().sort("wall")
    step = usual_step(local["wall"])
    if step is None or step > HOUR:
        return None

    def is_skipped(moment: pl.Expr) -> pl.Expr:
        return localise(moment, zone).is_null()

    reach = int(HOUR / step) + 1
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
    stamps = sample.stamps
    values = sample.values(settings)
    days = settings.get("day_columns")
    if days:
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
