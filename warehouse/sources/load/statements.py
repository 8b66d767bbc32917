"""Runs the statements in sql/statements/loads, passing Polars frames to and from them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from warehouse.database import Connection, statement

if TYPE_CHECKING:
    import polars as pl

_INSTANTS = ("ts", "until", "issued_at")


class _Stream:
    """Hands DuckDB a frame by the Arrow C interface alone, which spares importing pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


def run(
    con: Connection, name: str, *parameters: Any, fresh: pl.DataFrame | None = None, **parts: str
) -> list[tuple]:
    """Runs a statement, in which the frame is the table `fresh`. `parts` fill in its {blanks}."""
    with _offering(con, fresh):
        return con.execute(statement(f"loads/{name}").format(**parts), parameters).fetchall()


def value(con: Connection, name: str, *parameters: Any, fresh: pl.DataFrame | None = None) -> Any:
    """The statement's one value. For an insert, that is the number of rows."""
    return run(con, name, *parameters, fresh=fresh)[0][0]


def fetch(con: Connection, name: str, *parameters: Any, fresh: pl.DataFrame | None = None) -> pl.DataFrame:
    """The statement's result, with instants as plain UTC."""
    import polars as pl

    with _offering(con, fresh):
        frame = pl.DataFrame(con.sql(statement(f"loads/{name}"), params=parameters))
    return frame.with_columns(pl.selectors.datetime().dt.replace_time_zone(None))


@contextmanager
def _offering(con: Connection, fresh: pl.DataFrame | None) -> Iterator[None]:
    if fresh is None:
        yield
        return
    instants = (fresh[name].dt.replace_time_zone("UTC") for name in _INSTANTS if name in fresh.columns)
    con.register("fresh", stream := _Stream(fresh.with_columns(*instants)))
    yield
    con.unregister("fresh")
    # DuckDB holds on to the stream until the transaction ends.
    del stream.frame
