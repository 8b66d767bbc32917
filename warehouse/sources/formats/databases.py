"""The result of a query on PostgreSQL or on a DuckDB file. Both run read-only and give cells as text."""

import hashlib
from pathlib import Path

import duckdb
import polars as pl

from warehouse.config.sources import FileSource, is_database_url
from warehouse.database import literal, open_duckdb
from warehouse.errors import MetercastError
from warehouse.sources import files, limits
from warehouse.sources.formats.table import Table, frame_table, unique_names

_CONNECT_SECONDS = 15


def read_query(folder: Path, spec: FileSource) -> Table:
    source = f"({(spec.query or '').strip().rstrip(';')}\n) as source"
    if is_database_url(spec.path):
        frame = _from_postgres(spec.path, source)
    else:
        frame = _from_duckdb(spec.path, files.locate(folder, spec.path), source)
    limits.check_count(spec.path, len(frame), limits.ROWS, "rows")
    digest = hashlib.sha256(frame.hash_rows().sort().to_numpy().tobytes()).hexdigest()
    return frame_table(spec.path, frame, digest=digest)


def _from_postgres(url: str, source: str) -> pl.DataFrame:
    """Runs the query on PostgreSQL. libpq takes the password from PGPASSWORD or ~/.pgpass."""
    from adbc_driver_manager import Error
    from adbc_driver_postgresql import dbapi

    timeout = f"{'&' if '?' in url else '?'}connect_timeout={_CONNECT_SECONDS}" * (
        "connect_timeout" not in url
    )
    try:
        with dbapi.connect(url + timeout) as connection, connection.cursor() as cursor:
            for setting in ("transaction read only", "local timezone = 'UTC'", "local datestyle = 'ISO'"):
                cursor.execute(f"set {setting}")
            cursor.execute(f"select * from {source} limit 0")
            names = unique_names(cursor.fetch_arrow_table().column_names)
            aliases = [f"c{at}" for at in range(len(names))]
            texts = ", ".join(f"{alias}::text" for alias in aliases)
            cursor.execute(f"select {texts} from {source} ({', '.join(aliases)}) limit {limits.ROWS + 1}")
            return pl.DataFrame(cursor.fetch_arrow_table().rename_columns(names))
    except (Error, OSError) as error:
        raise _failed(url, error) from None


def _from_duckdb(name: str, path: Path, source: str) -> pl.DataFrame:
    try:
        with open_duckdb(path, read_only=True) as con:
            # A view there may read files, by paths that start from its own folder.
            con.execute(f"set file_search_path = {literal(path.parent)}")
            return pl.DataFrame(con.sql(f"select columns(*)::varchar from {source} limit {limits.ROWS + 1}"))
    except duckdb.Error as error:
        raise _failed(name, error) from None


def _failed(name: str, error: Exception) -> MetercastError:
    return MetercastError(f"{name}: {' '.join(str(error).split())[:400]}")
