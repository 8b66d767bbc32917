"""A query with a cursor is read from where the last load left off, and a path may name variables."""

import duckdb
import pytest
from adbc_driver_postgresql import dbapi

from tests.postgres import PASSWORD, postgres_server, postgres_url  # noqa: F401
from tests.sources.site import HOUR, METER, hourly
from warehouse.sources.formats import databases

TABLE = """
    create table usage as
    select
        'hall' as meter,
        timestamptz '2024-01-01 00:00Z' + n * interval '1 hour' as ts,
        (1 + n % 3)::numeric(9, 3) as kwh,
        timestamptz '2024-01-01 01:00Z' + n * interval '1 hour' as updated_at,
        n * 10000 as serial
    from generate_series(0, 719) as hours (n)
"""


@pytest.fixture
def rows_read(monkeypatch):
    sizes = []
    frame_table = databases.frame_table
    monkeypatch.setattr(
        databases,
        "frame_table",
        lambda name, frame, **rest: sizes.append(len(frame)) or frame_table(name, frame, **rest),
    )
    return sizes


def test_a_late_commit_and_a_correction_are_caught(site, postgres_url, rows_read, monkeypatch):  # noqa: F811
    address = postgres_url.replace("metercast@", "metercast:${SECRET}@")
    monkeypatch.setenv("SECRET", PASSWORD)
    with (
        dbapi.connect(postgres_url, autocommit=True) as server,
        dbapi.connect(postgres_url) as slow_writer,
        server.cursor() as cursor,
    ):
        monkeypatch.delenv("PGPASSWORD")
        cursor.execute(TABLE.replace("usage", "feed"))
        query = "select meter, ts, kwh, updated_at from feed"
        site.run("add", "meters", address, "--query", query, "--cursor", "updated_at")
        with slow_writer.cursor() as late:
            late.execute("insert into feed values ('hall', '2024-01-31 00:00Z', 50, '2024-01-31 01:00Z')")
        cursor.execute("insert into feed values ('hall', '2024-01-31 01:00Z', 60, '2024-01-31 02:00Z')")
        site.load()
        assert site.totals() == {"hall": 1440 + 60}
        slow_writer.commit()
        # The same hour of ten days, which must not pass for daily readings.
        cursor.execute(
            "update feed set kwh = 101, updated_at = '2024-01-31 03:00Z' "
            "where ts < '2024-01-11' and date_part('hour', ts at time zone 'UTC') = 0"
        )
        site.reload()
        assert site.totals() == {"hall": 1440 + 60 + 50 + 1000}
        assert {until - ts for ts, until, _ in site.readings()} == {HOUR}
        assert rows_read[-2:] == [4, 13]
        cursor.execute("update feed set kwh = 0 where kwh = 2")
        site.run("build", "--no-check", "-s", "grid", "--full-refresh")
        assert site.totals() == {"hall": 1440 + 60 + 50 + 1000 - 480}
    assert PASSWORD not in site.settings + str(site.rows("from loads.files, loads.sources"))


def test_a_number_may_be_the_cursor_and_an_edited_query_is_read_whole(site, rows_read):
    with duckdb.connect(site.folder / "db.duckdb") as con:
        con.execute(TABLE)
    query = "select meter, ts, kwh, serial from usage where serial > 0"
    flags = ["add", "meters", "db.duckdb", "--query", query, "--cursor"]
    assert "must be a time or a number" in site.run(*flags, "meter", "--value", "kwh", status=1)
    site.run(*flags, "serial", "--overlap", "20000")
    site.load()
    assert rows_read[-1] == 3
    site.write("metercast.toml", site.settings.replace("serial > 0", "true"))
    site.load()
    assert site.totals() == {"hall": 1440}


def test_a_path_may_name_an_environment_variable(site, monkeypatch):
    site.write("in [1]/a.csv", hourly([1, 2]))
    site.configure(METER.replace("m.csv", "${EXPORTS}/*.csv"))
    monkeypatch.setenv("EXPORTS", str(site.folder / "in [1]"))
    site.reload()
    assert site.values() == [1, 2]
    monkeypatch.delenv("EXPORTS")
    assert "as EXPORTS is not set" in site.run("build", status=1)
