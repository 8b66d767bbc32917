"""Chooses the instants as of which the look-ahead check rebuilds the features."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import product
from typing import TypeVar

from warehouse.database import first_column, scalar, statement
from warehouse.store.checks.sandbox import Sandbox, planted_gaps
from warehouse.store.facts import SOURCES
from warehouse.store.graph.node import Node, with_ancestors
from warehouse.store.graph.tokens import tokenize
from warehouse.zones import time_zone

Item = TypeVar("Item")

MOST_NAMED_DATES = 150
_NAMED_HOURS = 50
"""The cut-offs shared among the named dates. Up to two dates get one in every hour."""
_HOURS_BY_USE = (12, 0, 23, 8, 18, 4, 15, 10, 21, 6, 2, 14, 9, 17, 20, 11, 13, 7, 16, 19, 22, 1, 3, 5)
_WHOLE_DATE = re.compile(
    r"((?:19|20)\d\d)(?:[-/]| , |(?=\d{4}\b))(\d\d?)(?:[-/]| , )?(\d\d?)"
    r"(?:(?:[ t]| , )(\d\d?)(?::| , )(\d\d?)(?::[\d.]+)?(z|[+-]\d\d(?::?\d\d)?)?)?"
)
_DATE_PARTS = {"month": "month", "day": "day|dayofmonth", "doy": "doy|dayofyear|day_of_year"}


@dataclass(frozen=True)
class Cutoff:
    at: datetime
    factor: int | None = None
    """If set, values after the cut-off are multiplied by this, and not removed."""


def choose_cutoffs(sandbox: Sandbox, nodes: Sequence[Node], *, thorough: bool) -> list[Cutoff]:
    """Chooses cut-offs. Thorough ones cover every hour, weekday and month, and dates that the SQL names."""
    first = sandbox.first
    last = sandbox.last
    grid = sandbox.grid
    days = max((last - first).days, 1)
    # Early cut-offs are cheap, and leave the most future to leak from.
    early = [1, 2, 4, 6, 7, 13, 16, 19, 22, 24, 26]
    later = [*range(30, 361, 30), days * 2 // 3, days - 2]
    moments = [
        first + timedelta(days=day % days, hours=7 * n % 24, minutes=15 * (n % 4))
        for n, day in enumerate(early + later)
    ]
    delay = scalar(sandbox.con, "select to_seconds(max(delay_seconds)) from raw.meters")
    gaps = [
        opens + (closes - opens) * 2 / 3 + late
        for opens, closes in planted_gaps(sandbox)
        for late in {delay, delay * 0}
    ]
    span = {"first": first, "last": last, "resolution": grid.resolution}
    likely = [
        at for (at,) in sandbox.con.execute(statement("checks/likely_leak_times"), span).fetchall() if at
    ]
    chosen = [moments[3], *gaps, *likely[:1]]
    if thorough:
        chosen += [*moments, *likely, *_on_named_dates(sandbox, nodes, delay), *_at_rows(sandbox, nodes)]
    cutoffs = sorted({grid.floor(moment) for moment in chosen if first <= moment < last})
    perturbed = [Cutoff(cutoff, factor) for cutoff, factor in zip(cutoffs[2::5], (50, -50), strict=False)]
    return sorted([*map(Cutoff, cutoffs), *perturbed], key=lambda cutoff: cutoff.at)


def named_dates(nodes: Iterable[Node], first: date, last: date) -> list[datetime]:
    """Finds the dates and times from `first` to `last` that the user's SQL names, whole or by their parts."""
    named: list[datetime] = []
    for definition in (node.definition for node in with_ancestors(nodes) if not node.definition.is_trusted):
        text = " ".join(token.text.lower() for token in tokenize(definition.sql))
        found = [*_whole_dates(text), *_dates_by_parts(text, first, last)]
        within = list(dict.fromkeys(moment for moment in found if first <= moment.date() <= last))
        # A seed's dates are data, and may be thousands. The first few stay the same as readings grow.
        named += sorted(within, key=datetime.date)[:6] if definition.layer == "seeds" else within
    return _spread(list(dict.fromkeys(named)), MOST_NAMED_DATES)


def _whole_dates(text: str) -> Iterator[datetime]:
    """Finds dates such as '2024-03-15', '2024-03-15 10:00+01', 20240315 or make_date(2024, 3, 15)."""
    for *numbers, offset in _WHOLE_DATE.findall(text):
        with suppress(ValueError):
            year, month, day, hour, minute = (int(number or 0) for number in numbers)
            zone = time.fromisoformat(f"00:00{offset.upper()}").tzinfo
            yield datetime(year, month, day, hour, minute, tzinfo=zone)


def _dates_by_parts(text: str, first: date, last: date) -> Iterator[datetime]:
    """Finds the days meant by month(d) = 12 and day(d) in (24, 25), dayofyear(d) = 75, or '12-24'."""
    months, days, days_of_year = (
        {
            int(number)
            for listed in re.findall(
                rf"\b(?:{words})\b[^=<>]{{0,60}}?(?:=|\bin\b|between)((?: \d+| [(,]| and)+)", text
            )
            for number in re.findall(r"\d+", listed)
        }
        for words in _DATE_PARTS.values()
    )
    pairs = set(product(months or [first.month, first.month % 12 + 1], days))
    for one, other in re.findall(r"(?<![\d/-])(\d\d)[-/](\d\d)(?![\d/-])", text):
        pairs |= {(int(one), int(other)), (int(other), int(one))}
    for day in (first + timedelta(days=n) for n in range((last - first).days + 1)):
        if (day.month, day.day) in pairs or day.timetuple().tm_yday in days_of_year:
            yield datetime.combine(day, time())


def _on_named_dates(sandbox: Sandbox, nodes: Sequence[Node], delay: timedelta) -> Iterator[datetime]:
    named = named_dates(nodes, sandbox.first.date(), sandbox.last.date())
    local = time_zone(scalar(sandbox.con, "select min(timezone) from raw.meters"))
    # A row's origin is one interval and any delay after the ts of its newest load, and SQL may name either.
    shifts = (timedelta(0), timedelta(seconds=sandbox.grid.resolution) + delay)
    for moment in named:
        for hour in _HOURS_BY_USE[: max(_NAMED_HOURS // len(named), 1)]:
            yield datetime.combine(moment, time(hour), local)
        zones = [moment.tzinfo] if moment.tzinfo else [local, UTC]
        if moment.time() != time() or len(named) * len(zones) * len(shifts) <= _NAMED_HOURS:
            yield from (moment.replace(tzinfo=zone) + shift for zone in zones for shift in shifts)


def _at_rows(sandbox: Sandbox, nodes: Sequence[Node]) -> Iterator[datetime]:
    """Yields instants just before rows of the user's tables become known, as such rows may be rare."""
    for key in {key for node in with_ancestors(nodes) for key in node.definition.sources} - SOURCES.keys():
        within = f"select distinct known_at from {key} where known_at between ? and ? order by all"
        known = first_column(sandbox.con, within, sandbox.first, sandbox.last)
        yield from (moment - timedelta(seconds=1) for moment in _spread(known, 6))


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    """Picks at most `most` of the items, evenly spaced."""
    return [items[n * len(items) // most] for n in range(most)] if len(items) > most else list(items)
