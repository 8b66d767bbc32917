"""Files, Python and SQL all keep to one set of time zone rules."""

from datetime import UTC, datetime
from zoneinfo import available_timezones

import duckdb
import polars as pl

from tests.sources.site import hourly, utc
from warehouse.sources.parse.clock import local_time, localise
from warehouse.zones import time_zone

ZONES = sorted(available_timezones() - {"localtime", "Factory"})
AS_SQL_SHOWS = """
    select make_timestamp(second * 1000000) as ts, to_timestamp(second) at time zone $2 as wall
    from (select unnest($1::bigint[]) as second)
"""


def test_every_zone_is_read_as_sql_shows_it():
    others = range(315_532_800, 2_500_000_000, 97 * 86400)
    with duckdb.connect() as con:
        for zone in ZONES:
            rules = time_zone(zone)
            near = [moment + step for moment in rules.changes for step in (-60, 0)]
            times = pl.DataFrame(con.sql(AS_SQL_SHOWS, params=[[*near, *others], zone]))
            ts, wall = pl.col("ts"), pl.col("wall")
            is_found = (localise(wall, zone) == ts) | (localise(wall, zone, later=True) == ts)
            assert times.select((is_found & (local_time(ts, zone) == wall)).all(ignore_nulls=False)).item(), (
                zone
            )
            for instant, shown in times.head(len(near) + 1).tail(60).rows():
                local = instant.replace(tzinfo=UTC).astimezone(rules)
                assert local.replace(tzinfo=None) == shown, zone
                assert local.astimezone(UTC).replace(tzinfo=None) == instant, zone


def test_a_zone_whose_rules_changed_lately_is_stored_by_the_new_ones(site):
    site.configure("", "America/Vancouver")
    site.add(hourly([1, 2, 3], "2026-11-10 00:00"))
    assert site.readings()[0][0] == utc("2026-11-10 07:00")
    site.run("build", "--no-check")
    assert site.rows("select min(local_time) from calendar") == [(datetime(2026, 11, 10),)]


def test_history_is_placed_again_when_the_rules_change(site, monkeypatch):
    site.configure("", "America/Vancouver")
    with monkeypatch.context() as patch:
        patch.setattr("warehouse.sources.load.plan.version", lambda package: "0.1")
        patch.setattr("warehouse.sources.parse.clock.time_zone", lambda _: time_zone("America/Los_Angeles"))
        site.add(hourly([1, 2, 3], "2026-11-10 00:00"))
    (site.folder / "m.csv").unlink()
    assert "rules of its time zone have changed" in site.reload()
    assert [(ts.hour, kwh) for ts, _, kwh in site.readings()] == [(7, 1), (8, 2), (9, 3)]
