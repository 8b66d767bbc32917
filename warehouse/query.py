"""A user's own query, on a read-only connection."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING

import duckdb

from warehouse.config.project import Project
from warehouse.database import Connection, connect
from warehouse.errors import MetercastError
from warehouse.printing import Row
from warehouse.store.build.ledger import Ledger

if TYPE_CHECKING:
    import pyarrow


@contextmanager
def _connected(project: Project, target: str) -> Iterator[Connection]:
    with connect(project, read_only=True) as con:
        try:
            con.execute(f"use {Ledger(con, target).schema}")
            yield con
        except duckdb.Error as error:
            raise MetercastError(str(error)) from None


@contextmanager
def querying(project: Project, sql: str, target: str) -> Iterator[tuple[list[str], Iterator[Row]]]:
    """Runs the SQL, and gives its columns' names and a stream of its rows."""
    with _connected(project, target) as con:
        con.execute(sql)
        columns = [column[0] for column in con.description or []]
        yield columns, chain.from_iterable(iter(lambda: con.fetchmany(10_000), []))


def query_table(project: Project, sql: str, target: str, parameters: Sequence[object]) -> "pyarrow.Table":
    """Runs the SQL, and gives all its rows: none, for a statement that has no result."""
    import pyarrow

    with _connected(project, target) as con:
        rows = con.sql(sql, params=list(parameters))
        return pyarrow.table({}) if rows is None else rows.to_arrow_table()
