"""Writes each [[tables]] source as a table of its own in the schema raw."""

from collections.abc import Sequence

from warehouse.config.project import Project
from warehouse.config.sources import TableSource
from warehouse.database import Connection, identifier, literal
from warehouse.sources.load.ledger import Source
from warehouse.sources.load.measured import measured_columns
from warehouse.sources.load.statements import run


def refresh_tables(con: Connection, project: Project, sources: Sequence[Source]) -> list[str]:
    """Rewrites the tables, and returns notices. One that has gone is left empty, as saved SQL may read it."""
    notices = []
    names = {source.spec.name for source in sources if isinstance(source.spec, TableSource)}
    for name in sorted(names | {name for (name,) in run(con, "tables/names")}):
        own = {
            s.source_id: s.spec for s in sources if isinstance(s.spec, TableSource) and s.spec.name == name
        }
        timings = [[at, int(s.delay.total_seconds()), int(s.known_ahead)] for at, s in own.items()]
        run(con, "tables/set_cells", timings)
        types = dict(run(con, "tables/column_types"))
        types |= {column: "double" for spec in own.values() for column in spec.columns if column not in types}
        for spec in own.values():
            measured = measured_columns(project, spec, spec.columns or {column: column for column in types})
            notices += [f"{reason} It is left out." for reason in measured.values()]
            types = {column: kind for column, kind in types.items() if column not in measured}
        columns = {column: _pivoted(column, kind) for column, kind in types.items()}
        gone = {column: f"null::{kind}" for column, kind in run(con, "tables/held_columns", name)}
        listed = "".join(f"{sql} as {identifier(column)}, " for column, sql in (gone | columns).items())
        run(con, "tables/write", table=identifier(name), columns=listed)
    return notices


def _pivoted(column: str, kind: str) -> str:
    cell = "value" if kind == "double" else f"try_cast(words as {kind})"
    return f"any_value({cell}) filter (where channel = {literal(column)})"
