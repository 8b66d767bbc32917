"""Fingerprints of what is published, by which a destination rewrites only what has changed."""

import os
from calendar import monthrange
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Self

from warehouse.database import identifier, statement
from warehouse.publishing.tables import PublishedTable
from warehouse.store.build.changes import day_digests, day_of
from warehouse.store.build.evaluate import locating_errors
from warehouse.store.build.tables import Tables
from warehouse.store.facts import BEGINNING
from warehouse.store.graph.node import digest

WHOLE = "all"
"""The one part of a table that is not divided by time."""

# These keep growing and change only near their end, so each UTC day of a column is a part.
# Their Parquet files hold a day or a month each.
_DAY, _MONTH = len("2000-01-01"), len("2000-01")
_GROWING = {
    "forecasts": ("origin", _DAY),
    "group_forecast_history": ("origin", _MONTH),
    **dict.fromkeys(("forecast_vs_actual", "daily_accuracy"), ("ts", _DAY)),
    **dict.fromkeys(("readings", "calendar", "weather", "daily_use"), ("ts", _MONTH)),
}
# Views far too long to read every hour. What they unpack is hashed instead.
_PACKED = ("backtests", "forecasts")


@dataclass(frozen=True)
class TableFingerprint:
    """Hashes of one published table's definition and rows."""

    shape: str
    """Changes with the table's SQL, columns and comments."""
    time: str | None
    """The column that divides it into parts, if any."""
    parts: Mapping[str, str]
    """A hash of the rows of each UTC day, of each hour (as in 2000-01-01T09), or of the WHOLE."""
    key: Sequence[str] = ()
    """The columns that tell its rows apart, where those are known."""

    def changed_since(self, earlier: Self | None) -> list[str]:
        """The parts that were added, altered or removed. With a new shape, that is all of them."""
        before = earlier.parts if earlier and earlier.shape == self.shape else {}
        return sorted({part for part, _ in self.parts.items() ^ before.items()})

    def rows_of(self, parts: Sequence[str]) -> str:
        """A condition that selects the rows of parts or months, for DuckDB or PostgreSQL in a UTC session."""
        if self.time is None:
            return "true"
        time = identifier(self.time)
        within = [f"{time} >= '{first}+00' and {time} < '{stop}+00'" for first, stop in _spans(parts)]
        return f"({' or '.join(within)})"


def take_fingerprint(
    tables: Tables, mart: PublishedTable, earlier: TableFingerprint | None
) -> TableFingerprint:
    """Hashes a published table. Days that have not changed since `earlier` are not read again."""
    con = tables.con
    node, is_shipped = mart.node, mart.node.definition.is_shipped
    time = _GROWING[mart.name][0] if is_shipped and mart.name in _GROWING else None
    shape = digest(node.version, mart.select, mart.comment, mart.columns, mart.zones, time, mart.key)
    if is_shipped and mart.name in _PACKED:
        return TableFingerprint(
            shape, time, dict(con.execute(statement(f"publishing/{mart.name}")).fetchall()), mart.key
        )
    if node.is_view and time is None:
        # Hashing any other view would cost as much as writing it.
        return TableFingerprint(shape, None, {WHOLE: os.urandom(8).hex()}, mart.key)
    first_day, kept = None, {}
    if time and earlier and earlier.shape == shape and not node.is_view:
        if (since := tables.changed_since_watched(node.version)) is None:
            return earlier
        if since > BEGINNING:
            first_day, first = day_of(since), str(since.astimezone(UTC).date())
            kept = {part: rows for part, rows in earlier.parts.items() if part < first}
    with locating_errors(node):
        days = day_digests(con, f"main.{identifier(mart.name)}", time, first_day)
    if time is None:
        return TableFingerprint(shape, None, {WHOLE: digest(days.get(None))}, mart.key)
    parts = {str(date(1970, 1, 1) + timedelta(day)): rows for day, rows in days.items() if day is not None}
    return TableFingerprint(shape, time, kept | parts, mart.key)


def file_of(table: str, part: str) -> str:
    """The day or month whose Parquet file holds a part of a table that is divided by time."""
    return part[: _GROWING[table][1]]


def _spans(parts: Sequence[str]) -> list[tuple[datetime, datetime]]:
    """The start and end of each run of consecutive hours, days or months."""
    spans: list[tuple[datetime, datetime]] = []
    for part in sorted(parts):
        first = datetime.fromisoformat(f"{part}-01" if len(part) == _MONTH else part)
        hours = {_MONTH: 24 * monthrange(first.year, first.month)[1], _DAY: 24}.get(len(part), 1)
        stop = first + timedelta(hours=hours)
        spans.append((spans.pop()[0] if spans and spans[-1][1] == first else first, stop))
    return spans
