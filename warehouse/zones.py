"""Time zones, by the one set of rules that SQL can use: DuckDB's.

Polars and `zoneinfo` each carry rules of their own, which fall out of step with these whenever a country
changes its clocks. So neither may convert between a named zone and UTC.
"""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, cached_property
from zoneinfo import ZoneInfo

from warehouse.errors import MetercastError

_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class TimeZone(tzinfo):
    """A named zone, or a fixed offset such as "+09:30". It stands wherever a `ZoneInfo` would."""

    name: str
    changes: tuple[int, ...]
    """The instants at which the offset changes, in seconds since 1970."""
    offsets: tuple[int, ...]
    """Seconds east of UTC before the first change, and after each."""

    @cached_property
    def wall_changes(self) -> tuple[list[int], list[int]]:
        """The changes as clock times, for a doubtful time's first reading and for its second."""
        sides = list(zip(self.changes, self.offsets, self.offsets[1:], strict=False))
        first = [moment + max(before, after) for moment, before, after in sides]
        second = [moment + min(before, after) for moment, before, after in sides]
        return first, second

    @property
    def standard_offset(self) -> int:
        """The offset that the zone keeps in winter, in seconds."""
        year = datetime.now(UTC).year
        moments = (datetime(year, month, 1, tzinfo=UTC).timestamp() for month in (1, 7))
        return min(self.offsets[bisect_right(self.changes, moment)] for moment in moments)

    def utcoffset(self, wall: datetime | None) -> timedelta | None:
        if wall is None:
            return None
        place = bisect_right(self.wall_changes[wall.fold], _seconds(wall))
        return timedelta(seconds=self.offsets[place])

    def fromutc(self, instant: datetime) -> datetime:
        offset = timedelta(seconds=self.offsets[bisect_right(self.changes, _seconds(instant))])
        wall = instant + offset
        return wall.replace(fold=int(self.utcoffset(wall) != offset))

    def dst(self, wall: datetime | None) -> None:
        return None

    def tzname(self, wall: datetime | None) -> str | None:
        """An abbreviation such as CET. DuckDB has none, so it is zoneinfo's, if the offsets agree."""
        if wall is None:
            return self.name
        offset = self.utcoffset(wall) or timedelta(0)
        named = timezone(offset) if self.name[0] in "+-" else ZoneInfo(self.name)
        return (named if named.utcoffset(wall) == offset else timezone(offset)).tzname(wall)

    def __reduce__(self) -> tuple:
        return TimeZone, (self.name, self.changes, self.offsets)

    def __repr__(self) -> str:
        return self.name


@cache
def time_zone(name: str) -> TimeZone:
    if name == "UTC":
        return TimeZone(name, (), (0,))
    if name[0] in "+-":
        offset = datetime.strptime(name, "%z").utcoffset() or timedelta(0)
        return TimeZone(name, (), (int(offset.total_seconds()),))
    import duckdb

    from warehouse.migrations import SHIPPED_SQL

    query = (SHIPPED_SQL / "statements/zones/changes.sql").read_text("utf-8")
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as con:
        try:
            changes, offsets = zip(*con.execute(query, [name]).fetchall(), strict=True)
        except duckdb.NotImplementedException:
            raise MetercastError(f"This DuckDB does not know the time zone {name}. Upgrade duckdb.") from None
    return TimeZone(name, changes[1:], offsets)


def _seconds(moment: datetime) -> float:
    return (moment.replace(tzinfo=None) - _EPOCH).total_seconds()
