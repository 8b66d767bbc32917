"""The tables [[tariffs]] of metercast.toml. The SQL models in sql/marts/costs/ turn them into bills."""

import re
from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from warehouse.config.section import Section
from warehouse.config.sources import Names, TableSource, Variable, listed
from warehouse.errors import suggest

HOLIDAYS = 8
"""Stands for public holidays among the weekdays, which run from 1 to 7."""
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_RATES = ("per_kwh", "export_per_kwh", "kg_co2_per_kwh")


def _numbers(names: Sequence[str], given: Any) -> tuple[int, ...]:
    """Reads names and ranges, as in "mon-fri,sun" or "nov-feb", as their numbers from 1."""

    def number(word: str) -> int:
        for place, name in enumerate(names, 1):
            if word == str(place) or (len(word) >= 3 and name.startswith(word)):
                return place
        raise ValueError(f"{word!r} is not one of {', '.join(name[:3] for name in names)}")

    numbers = []
    for item in ",".join(map(str, listed(given))).lower().split(","):
        first, _, last = (word.strip() for word in item.partition("-"))
        if names is _DAYS and item.strip() in ("holiday", "holidays"):
            numbers.append(HOLIDAYS)
            continue
        start = number(first)
        length = (number(last or first) - start) % len(names) + 1
        numbers += [(start - 1 + step) % len(names) + 1 for step in range(length)]
    return tuple(numbers)


def _minute_of_day(given: Any) -> int:
    clock = re.fullmatch(r"(\d\d?):(00|15|30|45)(:00)?", str(given).strip())
    minute = int(clock[1]) * 60 + int(clock[2]) if clock else -1
    if not 0 <= minute <= 1440:
        raise ValueError(f'{given!r} is not a local time on a quarter of an hour, such as "16:30"')
    return minute


def _currency(code: str) -> str:
    if not re.fullmatch(r"[A-Za-z]{3}", code):
        raise ValueError(f'{code!r} is not a currency\'s three-letter code, such as "GBP"')
    return code.upper()


Rate = Annotated[float, Field(allow_inf_nan=False, strict=True)]
Charge = Annotated[Rate, Field(ge=0)]
Minute = Annotated[int, BeforeValidator(_minute_of_day)]


class TableRate(Section):
    """A rate by interval: a column of one of the [[tables]], times a factor, plus a fixed part."""

    table: Variable
    column: Variable
    times: Rate = 1.0
    plus: Rate = 0.0


class Band(Section):
    """Rates for some local times. A band whose `to` is not after its `from` runs past midnight."""

    days: Annotated[tuple[int, ...], BeforeValidator(partial(_numbers, _DAYS))] = tuple(range(1, 8))
    months: Annotated[tuple[int, ...], BeforeValidator(partial(_numbers, _MONTHS))] = tuple(range(1, 13))
    except_holidays: bool = False
    opens: Minute = Field(default=0, alias="from")
    closes: Minute = Field(default=1440, alias="to")
    per_kwh: Rate | None = None
    export_per_kwh: Rate | None = None
    kg_co2_per_kwh: Rate | None = None
    demand_per_kw: Charge | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        unknown = given.keys() - keys if isinstance(given, dict) else ()
        if unknown:
            raise ValueError(f"a band has no key {min(unknown)!r}. {suggest(min(unknown), keys)}")
        return given

    @model_validator(mode="after")
    def _sets_a_rate(self) -> Self:
        if all(getattr(self, rate) is None for rate in (*_RATES, "demand_per_kw")):
            raise ValueError(f"a band needs one of {', '.join(_RATES)} and demand_per_kw")
        return self


class Tariff(Section):
    meters: Names = Field(min_length=1)
    currency: Annotated[str, AfterValidator(_currency)]
    first: date = date.min
    last: date = date.max
    per_kwh: Rate | TableRate | None = None
    export_per_kwh: Rate | TableRate = 0.0
    kg_co2_per_kwh: Rate | TableRate | None = None
    standing_per_day: Charge = 0.0
    demand_per_kw: Charge = 0.0
    capacity_kw: Charge | None = None
    capacity_per_kw_day: Charge = 0.0
    excess_per_kw: Charge = 0.0
    bands: tuple[Band, ...] = Field(default=(), max_length=200)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.first > self.last:
            raise ValueError(f"last ({self.last}) must be on or after first ({self.first})")
        if self.capacity_kw is None and (self.capacity_per_kw_day or self.excess_per_kw):
            raise ValueError("capacity_per_kw_day and excess_per_kw need capacity_kw")
        return self

    @property
    def table_rates(self) -> dict[str, TableRate]:
        rates = {name: getattr(self, name) for name in _RATES}
        return {name: rate for name, rate in rates.items() if isinstance(rate, TableRate)}


def check_tables(tariffs: Sequence[Tariff], tables: Sequence[TableSource]) -> None:
    by_name = {table.name: table for table in tables}
    for number, tariff in enumerate(tariffs, 1):
        for rate in tariff.table_rates.values():
            place = f"[[tariffs]] number {number} takes a rate from the table {rate.table}"
            if rate.table not in by_name:
                raise ValueError(f"{place}, which is not under [[tables]]. {suggest(rate.table, by_name)}")
            if by_name[rate.table].keys:
                raise ValueError(f"{place}, which has keys, and so several rows for one time")


def as_variable(tariffs: Sequence[Tariff], tables: Sequence[TableSource]) -> list[dict[str, Any]]:
    """The tariffs as SQL gets them. A rate from a table is NULL, and is described under table_rates."""
    by_meter = {table.name for table in tables if table.meter}
    described = []
    for number, tariff in enumerate(tariffs, 1):
        table_rates = [
            {"rate": name, "is_by_meter": rate.table in by_meter, **rate.model_dump()}
            for name, rate in tariff.table_rates.items()
        ]
        terms = tariff.model_dump(mode="json") | dict.fromkeys(tariff.table_rates)
        described.append({"tariff_id": number, **terms, "table_rates": table_rates})
    return described
