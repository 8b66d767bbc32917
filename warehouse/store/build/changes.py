"""Finds the earliest instant at which the sources, or a rebuilt table, differ from before."""

from datetime import UTC, datetime, timedelta

from warehouse.database import Connection
from warehouse.store.facts import (
    ARRIVAL_SECONDS,
    BEGINNING,
    SOURCES,
    Grid,
    Source,
    create_as_of_views,
    raw_tables,
    source_view,
)

Digests = dict[int | None, str]
"""A hash of the rows of each UTC day, or of them all under None."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_READING_DAYS = 2


def day_digests(con: Connection, relation: str, time: str | None, first_day: int | None = None) -> Digests:
    """Hashes a relation's rows by the UTC day of `time`, counted from 1970, from `first_day` on."""
    day = f"floor(epoch_us({time}) / 86400000000)::int" if time else "null::int"
    recent = "" if first_day is None else f"where {time} >= make_timestamptz({first_day} * 86400000000)"
    rows = con.execute(f"select {day}, sum(hash(*columns(*)))::varchar from {relation} {recent} group by 1")
    return dict(rows.fetchall())


def day_of(moment: datetime) -> int:
    return (moment - _EPOCH).days


def first_difference(before: Digests, after: Digests) -> datetime | None:
    days = {day for day, _ in before.items() ^ after.items()}
    if None in days:
        return BEGINNING
    first = min((day for day in days if day is not None), default=None)
    return None if first is None else _EPOCH + timedelta(days=first)


def advance_sources(
    con: Connection,
    target: str,
    facts: str,
    grid: Grid,
    as_of: datetime | None,
    longest_wait: timedelta | None,
    loaded: datetime | None,
) -> dict[str, datetime]:
    """Moves the views in `facts` to a new instant. Gives the time from which each changed source differs.

    No reading before `loaded` has been added or removed since the last call, and with None no reading at all.
    """
    seen = con.execute("select source, day, digest from store.digests where target = ?", [target]).fetchall()
    clocks = _clocks(con, facts) if seen else {}
    create_as_of_views(con, facts, grid, as_of, longest_wait=longest_wait)
    # When a meter's clock moves, what changes is the load between its old and new newest known interval.
    moved = min((moment for _, moment in clocks.items() ^ _clocks(con, facts).items()), default=None)
    changed: dict[str, datetime] = {}
    for key in sorted((f"raw.{name}" for name in raw_tables(con)), key=lambda key: key != "raw.meters"):
        relation = source_view(key, facts)
        first_day = None
        if key == "raw.meters":
            relation = f"(select * exclude (as_of) from {relation})"
        elif key == "raw.readings" and "raw.meters" not in changed:
            # Readings are by far the longest source, so only the days that can differ are read.
            reasons = [moment for moment in (loaded, moved) if moment]
            if not reasons:
                continue
            first_day = day_of(min(reasons)) - _LONGEST_READING_DAYS if min(reasons) > BEGINNING else None
        digests = day_digests(con, relation, SOURCES.get(key, Source()).first_affected, first_day)
        before = {
            day: rows for name, day, rows in seen if name == key and (first_day is None or day >= first_day)
        }
        since = first_difference(before, digests)
        if since:
            changed[key] = since
            rewritten = "target = ? and source = ? and coalesce(day >= ?, true)"
            con.execute(f"delete from store.digests where {rewritten}", [target, key, first_day])
            insert = "insert into store.digests select ?, ?, unnest(?::integer[]), unnest(?::varchar[])"
            con.execute(insert, [target, key, list(digests), list(digests.values())])
    return {"raw.meters": moved, **changed} if moved else changed


def _clocks(con: Connection, facts: str) -> dict[str, datetime]:
    known = f"as_of - to_seconds(delay_seconds + {ARRIVAL_SECONDS})"
    return dict(con.execute(f"select meter_id, {known} from {facts}.meters").fetchall())
