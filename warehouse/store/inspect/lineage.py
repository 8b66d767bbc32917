"""Column lineage, read from the SQL by sqlglot. Where sqlglot is known to miss things, it says so."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.lineage import Node as Trace
from sqlglot.lineage import lineage

from warehouse.store.graph.node import Node

Columns = Callable[[str], list[str]]
"""The column names of a SQL model or source, by its name."""


@dataclass(frozen=True)
class Inputs:
    """The parents' columns that one column is computed from."""

    columns: tuple[tuple[str, str], ...]
    doubt: str | None = None


def column_inputs(node: Node, columns_of: Columns) -> dict[str, Inputs]:
    """Traces each column of a SQL model to its parents' columns."""
    definition = node.definition
    columns = columns_of(node.name)
    parents = [*definition.refs, *definition.sources]
    schema: dict = {}
    for parent in parents:
        database, _, name = parent.rpartition(".")
        schema.setdefault(database or "main", {})[name] = dict.fromkeys(columns_of(parent), "unknown")
    traces: dict[str, Trace] = {}
    doubt = None
    with suppress(sqlglot.errors.SqlglotError, RecursionError):
        query = sqlglot.parse_one(definition.sql, read="duckdb")
        if parents and not (doubt := next(_doubts(query), None)):
            _spell_out(query, definition.bare_refs)
            traces = lineage(None, query, schema=schema, dialect="duckdb", trim_selects=False)
    unsure = Inputs(tuple((parent, "*") for parent in parents), doubt or "sqlglot cannot follow this SQL")
    found = {column.lower(): _leaves(trace) for column, trace in traces.items()}
    return {column: found.get(column.lower(), unsure if parents else Inputs(())) for column in columns}


def _leaves(trace: Trace) -> Inputs:
    leaves = [step for step in trace.walk() if not step.downstream]
    found = {
        (
            table.name if table.db == "main" else f"{table.db}.{table.name}",
            step.name.rpartition(".")[2].strip('"'),
        )
        for step in leaves
        if isinstance(table := step.source, exp.Table) and table.db
    }
    lost = any(isinstance(step.source, exp.Placeholder) for step in leaves)
    return Inputs(tuple(sorted(found)), "a column could not be traced to its table" if lost else None)


def _doubts(query: exp.Expr) -> Iterator[str]:
    if query.find(exp.Columns):
        yield "COLUMNS() hides which columns are read"
    if query.find(exp.Pivot):
        yield "PIVOT makes columns from data"
    if any(union.args.get("by_name") for union in query.find_all(exp.Union)):
        yield "UNION BY NAME cannot be lined up"


def _spell_out(query: exp.Expr, bare: tuple[str, ...]) -> None:
    """Qualifies bare model names, and copies named windows to where they are used: sqlglot skips them."""
    own = {cte.alias for cte in query.find_all(exp.CTE)}
    for table in query.find_all(exp.Table):
        if not table.db and table.name.lower() in bare and table.name not in own:
            table.set("db", exp.to_identifier("main"))
    for select in query.find_all(exp.Select):
        named = {window.name: window for window in select.args.get("windows") or []}
        for window in [w for column in select.expressions for w in column.find_all(exp.Window)]:
            base = named.get(window.alias)
            while base is not None:
                for part in ("partition_by", "order", "spec"):
                    if base.args.get(part) and not window.args.get(part):
                        window.set(part, base.copy().args[part])
                base = named.get(base.alias)
