"""Public holidays by code: a country such as IT, or a country and region such as ES-CL."""

import re
from collections.abc import Iterable
from datetime import date

import holidays

from warehouse.errors import MetercastError, suggest


def public_holidays(code: str, years: Iterable[int]) -> list[tuple[date, str]]:
    country, _, region = code.strip().upper().replace("_", "-").partition("-")
    try:
        # The names would otherwise follow the locale, and change with it.
        days = holidays.country_holidays(country, subdiv=region or None, years=years, language="en_US")
    except NotImplementedError:
        countries = holidays.list_supported_countries(include_aliases=False)
        valid = [f"{country}-{name}" for name in countries.get(country, ())] or list(countries)
        # Codes are in capitals, and a suggestion is looked for in lower case.
        hint = re.sub(r"(?<=mean ).*", lambda near: near[0].upper(), suggest(code, map(str.lower, valid)))
        raise MetercastError(f"holidays = {code!r} is not a known country or region. {hint}") from None
    return sorted(days.items())
