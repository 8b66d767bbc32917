"""The result of a query on PostgreSQL or on a DuckDB file.

Both run read-only. Cells come as text, except that the time and the measurements keep their types.
"""

import hashlib
import re
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from warehouse.config.sources import FileSource, MeterSource, WeatherSource, is_database_url
from warehouse.database import literal, open_duckdb
from warehouse.errors import MetercastError
from warehouse.sources import files, limits
from warehouse.sources.formats.table import Table, frame_table, unique_names

_CONNECT_SECONDS = 15
# Single precision is left out: 0.1 would become 0.10000000149.
_NUMBERS = r"double|numeric|decimal\(.*\)|\w*int(eger|\d+)?"


def read_query(folder: Path, spec: FileSource) -> Table:
    source = f"({(spec.query or '').strip().rstrip(';')}\n) as source"
    if is_database_url(spec.path):
        frame = _from_postgres(spec, source)
    else:
        frame = _from_duckdb(spec, files.locate(folder, spec.path), source)
    limits.check_count(spec.path, len(frame), limits.ROWS, "rows")
    digest = hashlib.sha256(frame.hash_rows().sort().to_numpy().tobytes()).hexdigest()
    return frame_table(spec.path, frame, digest=digest)


def _selection(spec: FileSource, source: str, kinds: dict[str, str]) -> str:
    """The query with each column cast, in SQL that both databases read."""
    is_measured = isinstance(spec, MeterSource | WeatherSource) and not spec.number
    values = [
        *getattr(spec, "value", ()),
        *getattr(spec, "export", ()),
        *getattr(spec, "columns", {}).values(),
    ]
    cells = []
    for at, (name, kind) in enumerate(kinds.items()):
        cell = f"c{at}::text"
        if is_measured and spec.time == (name,) and kind.startswith("timestamp"):
            cell = f"case when isfinite(c{at}) then date_trunc('second', c{at} + interval '0.5 second') end"
        elif is_measured and name in values and re.fullmatch(_NUMBERS, kind):
            cell = f"c{at}::float8"
        cells.append(f"{cell} as c{at}")
    aliases = ", ".join(f"c{at}" for at in range(len(kinds)))
    return f"select {', '.join(cells)} from {source} ({aliases}) limit {limits.ROWS + 1}"


def _from_postgres(spec: FileSource, source: str) -> pl.DataFrame:
    """Runs the query on PostgreSQL. libpq takes the password from PGPASSWORD or ~/.pgpass."""
    from adbc_driver_manager import Error
    from adbc_driver_postgresql import dbapi

    url = spec.path
    timeout = f"{'&' if '?' in url else '?'}connect_timeout={_CONNECT_SECONDS}" * (
        "connect_timeout" not in url
    )
    try:
        with dbapi.connect(url + timeout) as connection, connection.cursor() as cursor:
            for setting in ("transaction read only", "local timezone = 'UTC'", "local datestyle = 'ISO'"):
                cursor.execute(f"set {setting}")
            cursor.execute(f"select * from {source} limit 0")
            empty = cursor.fetch_arrow_table().schema
            kinds = dict(zip(unique_names(empty.names), map(_type_name, empty), strict=True))
            cursor.execute(_selection(spec, source, kinds))
            return pl.DataFrame(cursor.fetch_arrow_table().rename_columns(list(kinds)))
    except (Error, OSError) as error:
        raise _failed(url, error) from None


def _type_name(field: Any) -> str:
    """An Arrow type's name, or PostgreSQL's own name for a type that the driver gives as text."""
    own = (field.metadata or {}).get(b"ADBC:postgresql:typname", b"").decode()
    return own or str(field.type)


def _from_duckdb(spec: FileSource, path: Path, source: str) -> pl.DataFrame:
    try:
        with open_duckdb(path, read_only=True) as con:
            # A view there may read files, by paths that start from its own folder.
            con.execute(f"set file_search_path = {literal(path.parent)}")
            described = con.execute(f"describe select * from {source}").fetchall()
            kinds = {name: kind.lower() for name, kind, *_ in described}
            frame = pl.DataFrame(con.sql(_selection(spec, source, kinds)))
            return frame.rename(dict(zip(frame.columns, kinds, strict=True)))
    except duckdb.Error as error:
        raise _failed(spec.path, error) from None


def _failed(name: str, error: Exception) -> MetercastError:
    return MetercastError(f"{name}: {' '.join(str(error).split())[:400]}")
