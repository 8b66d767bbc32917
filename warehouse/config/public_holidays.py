"""Public holidays and weekends by code: a country such as IT, or a country and region such as ES-CL."""

import re
from collections.abc import Iterable
from datetime import date, timedelta

import holidays

from warehouse.errors import MetercastError, suggest


def public_holidays(code: str, years: Iterable[int]) -> list[tuple[date, str]]:
    return sorted(_calendar(code, years).items())


def unusual_weekends(code: str, years: range) -> list[tuple[date, bool]]:
    """The Saturdays and Sundays that are worked, and the other days that are weekend. Each says which."""
    calendar = _calendar(code, years)
    first = date(years.start, 1, 1)
    days = (first + timedelta(days=at) for at in range((date(years.stop, 1, 1) - first).days))
    weekends = ((day, calendar.is_weekend(day) and day not in calendar.weekend_workdays) for day in days)
    return [(day, is_weekend) for day, is_weekend in weekends if is_weekend != (day.isoweekday() >= 6)]


def _calendar(code: str, years: Iterable[int]) -> holidays.HolidayBase:
    country, _, region = holiday_code(code).partition("-")
    # The names would otherwise follow the locale, and change with it.
    return holidays.country_holidays(country, region or None, years, language="en_US")


def holiday_code(code: str) -> str:
    """The code as the holidays package spells it, whatever the case that it was typed in."""
    country, _, region = code.strip().upper().replace("_", "-").partition("-")
    try:
        calendar = holidays.country_holidays(country)
    except NotImplementedError:
        known = list(holidays.list_supported_countries(include_aliases=False))
    else:
        known = [
            country,
            *(f"{country}-{name}" for name in (*calendar.subdivisions, *calendar.subdivisions_aliases)),
        ]
    spellings = {name.lower().replace("_", "-"): name for name in known}
    typed = f"{country}-{region}".rstrip("-").lower()
    if typed not in spellings:
        hint = re.sub(r"(?<=mean ).*(?=\?)", lambda near: spellings[near[0]], suggest(code, spellings))
        raise MetercastError(f"holidays = {code!r} is not a known country or region. {hint}")
    return spellings[typed]
