import os
from datetime import timedelta

import adbc_driver_postgresql.dbapi as adbc
import pytest

from tests.postgres import PASSWORD, postgres_server, postgres_url  # noqa: F401
from tests.projects import write_sql
from tests.results.estate import END, FORMULA, HOUR, SCRIPT, published
from tests.results.issuing import flat, issue
from tests.running import metercast


class Schema:
    """A schema of the test's own, and a reader's connection to it."""

    def __init__(self, url, connection):
        self.url, self.connection, self.name = url, connection, f"Site's {os.urandom(3).hex()}"
        self.run(f'set search_path = "{self.name}"; set lock_timeout = 2000')

    def run(self, sql):
        with self.connection.cursor() as cursor:
            cursor.executescript(sql)

    def rows(self, sql):
        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            return cursor.fetchall()

    def publish(self, project, *options, status=0):
        return metercast(project, "publish", "--to", self.url, "--schema", self.name, *options, status=status)


@pytest.fixture
def schema(postgres_url):  # noqa: F811
    with adbc.connect(postgres_url, autocommit=True) as connection:
        yield Schema(postgres_url, connection)


SMALL = ("--table", "forecasts", "--table", "latest_forecasts", "--table", "forecast_vs_actual")
STATE = (
    "select (select count(*) from forecasts), (select max(origin) from latest_forecasts),"
    " (select count(*) from forecast_vs_actual)"
)


def test_every_table_arrives_with_its_instants_text_and_comments(project, schema):
    result = schema.publish(project)
    for (table,) in published(project, "select table_name from duckdb_tables()"):
        assert schema.rows(f"select count(*) from {table}") == published(
            project, f"select count(*) from {table}"
        )
    firsts = "select meter_id, ts, ts_local, kwh from latest_forecasts where step = 1 order by kwh"
    assert schema.rows(firsts) == published(project, firsts)
    assert [row[:2] for row in schema.rows(firsts)] == [(FORMULA, END), (SCRIPT, END), ("office", END)]
    assert "The meter" in schema.rows("select col_description('alerts'::regclass, 1)")[0][0]
    assert PASSWORD not in result.output
    assert not any(PASSWORD.encode() in path.read_bytes() for path in project.rglob("*") if path.is_file())


def test_a_reader_is_never_blocked_and_never_sees_half_an_update(project, schema, monkeypatch):
    schema.publish(project, *SMALL)
    issue(project, flat(END + HOUR, 60))
    seen, ingest = [], adbc.Cursor.adbc_ingest

    def watched(*args, **options):
        seen.extend(schema.rows(STATE))
        ingest(*args, **options)
        seen.extend(schema.rows(STATE))

    monkeypatch.setattr(adbc.Cursor, "adbc_ingest", watched)
    schema.run("begin isolation level repeatable read")
    schema.rows("select 1")
    schema.publish(project, *SMALL)
    assert schema.rows(STATE) == [(72, END, 72)]
    schema.run("commit")
    assert schema.rows(STATE) == [(96, END + HOUR, 73)]

    issue(project, flat(END + 2 * HOUR, 60))
    schema.publish(project, *SMALL)
    assert seen == [(72, END, 72)] * 6 + [(96, END + HOUR, 73)] * 6


def test_a_failure_at_the_last_table_undoes_the_others(project, schema):
    schema.publish(project, *SMALL)
    schema.run("alter table latest_forecasts add check (kwh < 500)")
    issue(project, flat(END + HOUR, 600))
    assert "Nothing was published" in schema.publish(project, *SMALL, status=1).stderr
    assert schema.rows(STATE) == [(72, END, 72)]


def test_grants_and_views_outlive_new_rows_and_new_columns(project, schema):
    mart = write_sql(project, "marts/tariff.sql", "select 1 as band, 0.2 as price, 3 as code")
    metercast(project, "build", "--no-check")
    schema.publish(project, "--table", "tariff")
    schema.run("create view prices as select band, price from tariff; grant select on tariff to pg_monitor")
    mart.write_text("select 'EUR' as currency, 0.3 as price, 'c' as code")
    metercast(project, "build", "--no-check")
    schema.publish(project, "--table", "tariff")
    assert schema.rows("select * from prices") == [(None, 0.3)]
    assert schema.rows("select currency, code from tariff") == [("EUR", "c")]
    assert schema.rows("select has_table_privilege('pg_monitor', 'tariff', 'select')") == [(True,)]


def test_days_that_have_not_changed_are_left_alone_unless_asked(project, schema):
    issue(project, flat(END - timedelta(days=9), 40))
    schema.publish(project, *SMALL)
    writer = "select distinct xmin::text from forecasts where kwh = 40"
    first = schema.rows(writer)
    issue(project, flat(END + HOUR, 60))
    schema.publish(project, *SMALL)
    assert schema.rows(writer) == first
    schema.publish(project, *SMALL, "--full-refresh")
    assert schema.rows(writer) != first
    assert schema.rows("select count(*) from forecasts") == [(5 * 24,)]


def test_somebody_elses_table_is_not_overwritten(project, schema):
    schema.run(f'create schema "{schema.name}"; create table meters as select 7 as serial')
    assert "metercast did not make it" in schema.publish(project, "--table", "meters", status=1).stderr
    assert schema.rows("select * from meters") == [(7,)]


def test_a_wrong_password_is_reported_and_not_printed(project, schema, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "s3cret")
    result = schema.publish(project, status=1)
    assert "authentication failed" in result.stderr and "s3cret" not in result.output


def test_tables_have_keys_and_indexes_and_a_schema_from_before_keys_gets_them(project, schema):
    def keys():
        return schema.rows(
            "select conrelid::regclass::text, pg_get_constraintdef(oid) from pg_constraint"
            " where contype = 'p' and conrelid in ('readings'::regclass, 'meters'::regclass) order by 1"
        )

    tables = ("--table", "readings", "--table", "meters")
    schema.publish(project, *tables)
    expected = [("meters", "PRIMARY KEY (meter_id)"), ("readings", "PRIMARY KEY (meter_id, ts)")]
    assert keys() == expected
    schema.run("alter table readings drop constraint readings_pkey")
    schema.run("""update _metercast_editions set edition = '{"shape": "old", "time": null, "parts": {}}'""")
    schema.publish(project, *tables)
    assert keys() == expected
    indexes = (
        "select indexname::text from pg_indexes where schemaname = current_schema and tablename = 'readings'"
    )
    assert sorted(schema.rows(indexes)) == [("readings_pkey",), ("readings_ts_idx",)]


def test_names_too_long_for_postgresql_are_shortened_and_kept_apart(project, schema):
    long, table = "é" + "x" * 69, "t" * 70
    for value in (1, 5):
        write_sql(project, f"marts/{table}.sql", f'select {value} as "{long}_a", 2 as "{long}_b"')
        metercast(project, "build", "--no-check")
        schema.publish(project, "--table", table)
        assert schema.rows(f"select * from {table}") == [(value, 2)]
