"""Reads EnergyPlus weather files (EPW): eight lines of header, then hourly rows in local standard time."""

import csv
import re
from datetime import datetime, timedelta, timezone
from itertools import pairwise

import polars as pl

from warehouse.errors import MetercastError
from warehouse.sources.formats.table import Table, frame_table

_HEADER_LINES = 8
# How the makers of typical and reference years name them, in the field that gives the data's source.
_TYPICAL = re.compile(
    r"(?i)typical|(?<![a-z])(\w?TMY|TGY|IWEC|CWEC|SWEC|CSWD|SWERA|ISHRAE|IGDG|RMY|TRY|DSY|CTZ|MN\d)"
)
# Each variable's field, and the value from which it is missing.
_FIELDS = {
    "temperature (C)": (6, 99.9),
    "dew point (C)": (7, 99.9),
    "humidity (%)": (8, 999),
    "irradiance (W/m2)": (13, 9999),
    "wind speed (m/s)": (21, 999),
    "cloud cover (tenths)": (22, 99),
}


def read_epw(name: str, text: str) -> Table:
    rows = []
    lines = []
    months: dict[int, None] = {}
    line = 1
    try:
        cells = list(csv.reader(text.splitlines()))
        zone = timezone(timedelta(hours=float(cells[0][8])))
        step = timedelta(hours=1) / int(cells[_HEADER_LINES - 1][2])
        for line, row in enumerate(cells[_HEADER_LINES:], _HEADER_LINES + 1):
            if any(row):
                year, month, day, hour, minute = map(int, row[:5])
                # Hour 1 is the one that ends at 01:00, and its minute is where the row ends within it.
                minute = minute if step < timedelta(hours=1) and minute else 60
                end = datetime(year, month, day, hour - 1, tzinfo=zone) + timedelta(minutes=minute)
                values = [float(row[at]) if float(row[at]) < none else None for at, none in _FIELDS.values()]
                rows.append([(end - step).isoformat(), *values])
                lines.append(line)
                months[12 * year + month] = None
    except (ValueError, IndexError, ZeroDivisionError, csv.Error):
        raise MetercastError(f"{name} line {line} is not a whole EPW record.") from None
    _check_is_observed(name, cells[0][4], list(months))
    schema = pl.Schema({"start": pl.String} | dict.fromkeys(_FIELDS, pl.Float64))
    return frame_table(name, pl.DataFrame(rows, schema=schema, orient="row"), pl.Series(lines))


def _check_is_observed(name: str, source: str, months: list[int]) -> None:
    """Refuses a typical year, whose months are taken from different years or are computed."""
    advice = "Its weather is not what the meters saw. Use a file of one real year, or `metercast weather`."
    if any(later != earlier + 1 for earlier, later in pairwise(months)):
        raise MetercastError(f"{name} is a typical year: its months come from different years. {advice}")
    if _TYPICAL.search(source):
        raise MetercastError(f"{name} is a typical year: its first line says {source}. {advice}")
