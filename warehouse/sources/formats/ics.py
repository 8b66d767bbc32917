"""Reads iCalendar as ranges of days. An event counts only for the days that it takes up whole."""

from datetime import date, datetime, time, timedelta

import polars as pl
import recurring_ical_events
from icalendar import Calendar

from warehouse.errors import MetercastError
from warehouse.sources import limits
from warehouse.sources.formats.table import Table, frame_table
from warehouse.zones import time_zone

_YEARS_AHEAD = 10


def read_ics(name: str, text: str, zone: str) -> Table:
    try:
        calendar = Calendar.from_ical(text.strip())
        for event in calendar.walk("VEVENT"):
            rule = str(event.get("RRULE", "")).upper()
            if any(often in rule for often in ("SECONDLY", "MINUTELY", "HOURLY")):
                del event["RRULE"]
        span = date(limits.FIRST_YEAR, 1, 1), date(date.today().year + _YEARS_AHEAD, 1, 1)
        events = recurring_ical_events.of(calendar).between(*span)
        ranges = [
            (*_whole_days(event.start, event.end, zone), str(event.get("SUMMARY", "")))
            for event in events
            if str(event.get("STATUS")).upper() != "CANCELLED"
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise MetercastError(f"{name} is not a valid iCalendar file: {error}") from None
    closed = [(first, last, title) for first, last, title in ranges if first <= last]
    if not closed:
        raise MetercastError(f"{name} has no event that lasts a whole day, so it closes none.")
    frame = pl.DataFrame(closed, schema=["first", "last", "title"], orient="row")
    return frame_table(name, frame, implied={"time": ["first"], "end": ["last"], "time_format": "%Y-%m-%d"})


def _whole_days(start: date, end: date, zone: str) -> tuple[date, date]:
    """The first and last day covered. An event's end is the first moment that it leaves out."""
    day = timedelta(days=1)
    if not isinstance(start, datetime) or not isinstance(end, datetime):
        return start, max(start, end - day)
    if start.tzname() == "UTC" and not start.time() == end.time() == time():
        start = start.astimezone(time_zone(zone))
        end = end.astimezone(time_zone(zone))
        if start.time() == end.time() and not 2 < start.hour < 22:
            # Midnight in the next zone, where the calendar was made.
            start, end = (datetime.combine((at + day / 2).date(), time()) for at in (start, end))
    return start.date() + day * (start.time() > time()), (end + timedelta(minutes=1)).date() - day
