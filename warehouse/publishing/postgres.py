"""Copies the published file into a PostgreSQL schema, in one transaction.

Rows are deleted and inserted. Dropping a table would lose its grants and views, and TRUNCATE would block
readers, or show an empty table to one that began earlier.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import adbc_driver_postgresql.dbapi as adbc

from warehouse.database import Connection, identifier, literal, statement
from warehouse.errors import MetercastError, UsageError
from warehouse.progress import say
from warehouse.publishing.fingerprint import TableFingerprint

LEDGER = "_metercast_editions"
"""One row per table that metercast wrote in the schema, and the fingerprint that it holds."""
_FILTERS = ("meter_id", "group_id", "origin", "ts", "local_date")
_TYPES = {"VARCHAR": "text", "DOUBLE": "double precision", "TIMESTAMP": "timestamp without time zone"}


def check_url(url: str) -> None:
    """Refuses a URL that holds a password, without repeating it."""
    if re.search(r"://[^@]*:[^@]*@|password\s*=", unquote(url), re.IGNORECASE):
        raise UsageError(
            "Leave the password out of --to, where other users and the shell's history can see it. "
            "Set the environment variable PGPASSWORD instead."
        )


def write_postgres(
    published: Connection, fingerprints: Mapping[str, TableFingerprint], url: str, schema: str, *, whole: bool
) -> None:
    try:
        with adbc.connect(url) as server, server.cursor() as cursor:
            held = _begin(cursor, schema)
            for name, fingerprint in fingerprints.items():
                _Table(published, cursor, schema, name).update(fingerprint, held.get(name), whole=whole)
            server.commit()
    except adbc.Error as error:
        raise MetercastError(f"Nothing was published to PostgreSQL: {str(error).strip()}") from None


def _rows(cursor: Any, sql: str, *parameters: str) -> list[tuple]:
    cursor.execute(sql, parameters or None)
    return cursor.fetchall()


def _begin(cursor: Any, schema: str) -> dict[str, TableFingerprint]:
    """Waits for any other publisher to the schema, then gives the fingerprints that the schema holds."""
    for setting in ("time zone 'UTC'", "standard_conforming_strings = on", "lock_timeout = '60s'"):
        cursor.execute(f"set local {setting}")
    _rows(cursor, "select pg_advisory_xact_lock(hashtext($1))::text", f"metercast {schema}")
    # `if not exists` would need the right to create schemas even where this one is there.
    if not _rows(cursor, "select 1 from pg_namespace where nspname = $1", schema):
        cursor.execute(f"create schema {identifier(schema)}")
    ledger = f"{identifier(schema)}.{LEDGER}"
    if not _rows(cursor, statement("publishing/postgres_columns"), ledger):
        cursor.execute(f"create table {ledger} (name text primary key, edition text not null)")
    return {
        name: TableFingerprint(**json.loads(text)) for name, text in _rows(cursor, f"select * from {ledger}")
    }


class _Table:
    def __init__(self, published: Connection, cursor: Any, schema: str, name: str) -> None:
        self.published, self.cursor, self.schema, self.name = published, cursor, schema, name
        self.qualified = f"{identifier(schema)}.{identifier(name)}"

    def update(self, fingerprint: TableFingerprint, held: TableFingerprint | None, *, whole: bool) -> None:
        present = dict(_rows(self.cursor, statement("publishing/postgres_columns"), self.qualified))
        if present and held is None:
            raise MetercastError(
                f"Nothing was published: {self.schema}.{self.name} exists, and metercast did not make it. "
                "Rename it, or choose another schema with --schema."
            )
        if whole or not present or held is None or held.shape != fingerprint.shape:
            # Dropped first, because a column that has gone becomes NULL.
            if held and list(held.key) != list(fingerprint.key):
                self._drop_key()
            columns = self._shape(present)
            self._replace("true")
            self._index(columns, fingerprint.key)
        elif changed := fingerprint.changed_since(held):
            self._replace(fingerprint.rows_of(changed))
        else:
            return
        self.cursor.execute(
            f"insert into {identifier(self.schema)}.{LEDGER} values ($1, $2)"
            " on conflict (name) do update set edition = excluded.edition",
            (self.name, json.dumps(vars(fingerprint))),
        )

    def _shape(self, present: Mapping[str, str]) -> list[str]:
        """Adds and retypes columns, and gives their names. One that has gone stays, as a view may name it."""
        run, table = self.cursor.execute, self.qualified
        described = self.published.execute(statement("publishing/columns"), [self.name]).fetchall()
        if not present:
            run(f"create table {table} ()")
        for name, duckdb_type, comment, _ in described:
            column, kind = identifier(name), _TYPES.get(duckdb_type, duckdb_type.lower())
            if name not in present:
                run(f"alter table {table} add column {column} {kind}")
            elif present[name] != kind:
                run(f"alter table {table} alter column {column} type {kind} using null")
            run(f"comment on column {table}.{column} is {literal(comment or '')}")
        run(f"comment on table {table} is {literal(described[0][-1] or '')}")
        if gone := present.keys() - {name for name, *_ in described}:
            say(f"{self.name} no longer has {', '.join(sorted(gone))}, which PostgreSQL keeps as NULL.")
        return [name for name, *_ in described]

    def _index(self, columns: Sequence[str], key: Sequence[str]) -> None:
        """Adds the primary key, and an index on each usual filter, unless the table has them."""
        indexes = _rows(self.cursor, statement("publishing/postgres_indexes"), self.qualified)
        if key and not any(is_primary for _, is_primary, _ in indexes):
            self.cursor.execute(f"alter table {self.qualified} add primary key ({', '.join(key)})")
        for column in {*_FILTERS} & {*columns} - {*key[:1], *(first for _, _, first in indexes)}:
            self.cursor.execute(f"create index on {self.qualified} ({column})")

    def _drop_key(self) -> None:
        for name, is_primary, _ in _rows(
            self.cursor, statement("publishing/postgres_indexes"), self.qualified
        ):
            if is_primary:
                self.cursor.execute(f"alter table {self.qualified} drop constraint {identifier(name)}")

    def _replace(self, condition: str) -> None:
        self.cursor.execute(f"delete from {self.qualified} where {condition}")
        rows = self.published.sql(f"from {identifier(self.name)} where {condition}").to_arrow_reader(100_000)
        self.cursor.adbc_ingest(self.name, rows, mode="append", db_schema_name=self.schema)
