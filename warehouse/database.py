"""Connections to DuckDB: to the project's warehouse, to another file, or in memory."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from warehouse.config.project import Project
from warehouse.errors import MetercastError, not_built
from warehouse.integrity import check_not_damaged, check_not_missing, check_not_outdated
from warehouse.migrations import SHIPPED_SQL, check_format, mark_format, migrate

Connection = duckdb.DuckDBPyConnection

BUSY_SECONDS = 10.0
SPILL_PER_MEMORY = 8
"""A query may spill this many times `memory_gb` to disk, and never more than half of the free space."""
OUT_OF_MEMORY = (
    "ran out of memory and of room to spill to disk, and changed nothing. Look for a join that multiplies "
    "rows. If the data is simply that large, raise memory_gb under [project] in metercast.toml."
)
# DuckDB words a lock in one way on Linux and macOS, and in another on Windows.
_LOCKED = re.compile("Conflicting lock is held|File is already open in|used by another process")
_HOLDER = re.compile(r"(?:held|already open) in\s*(.*?PID \d+\)?)")


@dataclass(frozen=True)
class OpenProject(Project):
    """A project whose connections share one opening of the file, and so its cache and one checkpoint."""

    opened: list[Connection] = field(default_factory=list, compare=False)
    """That opening, from the first `connect` until `let_go`."""


def warehouse_file(project: Project) -> Path:
    return project.state / "warehouse.duckdb"


def open_duckdb(
    path: Path | str = ":memory:", *, project: Project | None = None, read_only: bool = False
) -> Connection:
    """Opens a connection in UTC that keeps to the project's memory limit and never downloads an extension."""
    con = duckdb.connect(str(path), read_only=read_only, config={"autoinstall_known_extensions": False})
    con.execute("set global TimeZone = 'UTC'; set enable_progress_bar = false")
    if project:
        memory = int(project.settings.memory_gb * 1e9)
        room = min(SPILL_PER_MEMORY * memory, shutil.disk_usage(project.folder).free // 2)
        # Each connection has a folder of its own, which DuckDB makes when it spills and removes on closing.
        folder = project.state / f"spill-{os.urandom(4).hex()}"
        con.execute(
            f"set memory_limit = '{memory}B'; set temp_directory = {literal(folder)};"
            f" set max_temp_directory_size = '{room}B'"
        )
    return con


@contextmanager
def connect(project: Project, *, read_only: bool = False) -> Iterator[Connection]:
    """Holds the warehouse for the length of the block. Leave the block before any long computation.

    A connection that may write first migrates a warehouse of an older format.
    """
    path = warehouse_file(project)
    check_format(project.state)
    if not path.exists():
        check_not_missing(project)
        if read_only:
            raise not_built(project.folder)
    try:
        with closing(_connection(project, read_only)) as con:
            yield con
    except duckdb.OutOfMemoryException:
        raise MetercastError(f"A query {OUT_OF_MEMORY}") from None
    except (duckdb.Error, MetercastError) as error:
        # Damage shows only when a block is read, and by then a SQL model or a query may have the blame.
        check_not_damaged(project, error)
        if isinstance(error, duckdb.IOException | duckdb.FatalException | duckdb.TransactionException):
            raise MetercastError(f"{path} could not be updated, and is as it was: {error}") from None
        raise


@contextmanager
def kept_open(project: Project) -> Iterator[OpenProject]:
    """Gives the project as an `OpenProject`, and lets go of the file at the end of the block."""
    shared = OpenProject(project.folder, project.file)
    try:
        yield shared
    finally:
        let_go(shared)


def let_go(project: Project) -> Project:
    """Frees the file for other processes, before a long computation or a wait on the network.

    The project that it gives holds the file only within each `connect`.
    """
    if isinstance(project, OpenProject) and project.opened:
        project.opened.pop().close()
    return Project(project.folder, project.file)


@contextmanager
def transaction(con: Connection, *, keep: bool = True) -> Iterator[None]:
    """Commits the block's work, or undoes it after an error. With `keep=False` it is always undone."""
    con.begin()
    try:
        yield
    except BaseException:
        with suppress(duckdb.Error):
            con.rollback()
        raise
    if keep:
        con.commit()
    else:
        con.rollback()


@cache
def statement(name: str) -> str:
    """Gives the warehouse's own SQL, by its path in sql/statements. It is no part of the model graph."""
    return (SHIPPED_SQL / "statements" / f"{name}.sql").read_text("utf-8")


def scalar(con: Connection, sql: str, *parameters: object) -> Any:
    return con.execute(sql, parameters).fetchall()[0][0]


def first_column(con: Connection, sql: str, *parameters: object) -> list[Any]:
    return [row[0] for row in con.execute(sql, parameters).fetchall()]


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def among(meter_ids: Iterable[str]) -> str:
    """Gives a condition on meter_id, which unlike a parameter is pushed down through windows and joins."""
    return f"meter_id in ({', '.join(map(literal, meter_ids)) or 'null'})"


def _connection(project: Project, read_only: bool) -> Connection:
    if not isinstance(project, OpenProject):
        return _open_checked(project, read_only)
    if not project.opened:
        project.opened.append(_open_checked(project, read_only=False))
    return project.opened[0].cursor().execute("set enable_progress_bar = false")


def _open_checked(project: Project, read_only: bool) -> Connection:
    con = _open_when_free(project, read_only)
    if not read_only:
        with ExitStack() as on_error:
            on_error.callback(con.close)
            for left_by_a_killed_job in project.state.glob("spill-*"):
                shutil.rmtree(left_by_a_killed_job, ignore_errors=True)
            with transaction(con):
                migrate(con)
                check_not_outdated(con, project)
            mark_format(project.state)
            on_error.pop_all()
    return con


def _open_when_free(project: Project, read_only: bool) -> Connection:
    path = warehouse_file(project)
    with suppress(duckdb.IOException):
        return open_duckdb(path, project=project, read_only=read_only)
    from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

    retrying = Retrying(
        retry=retry_if_exception(lambda error: bool(_LOCKED.search(str(error)))),
        stop=stop_after_delay(BUSY_SECONDS),
        wait=wait_fixed(0.2),
        reraise=True,
    )
    try:
        return retrying(open_duckdb, path, project=project, read_only=read_only)
    except duckdb.IOException as error:
        if not _LOCKED.search(str(error)):
            raise
        holder = _HOLDER.search(str(error))
        raise MetercastError(
            f"{path} is in use by {holder[1] if holder else 'another process'}. Try again when it has "
            "finished. BI tools should read published/metercast.duckdb instead."
        ) from None
