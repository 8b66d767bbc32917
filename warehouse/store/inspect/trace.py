"""Traces a SQL model or a column back to the sources, and on to the model versions that use it."""

from collections.abc import Iterator
from functools import cache

from warehouse.config.project import Project
from warehouse.database import Connection, statement
from warehouse.errors import UsageError, suggest
from warehouse.store.build.ledger import Ledger
from warehouse.store.checks.empty_warehouse import EmptyWarehouse, open_empty_warehouse
from warehouse.store.deploy import BuildOptions
from warehouse.store.inspect.drafts import read_files
from warehouse.store.inspect.lineage import column_inputs

Place = tuple[str, str | None]
"""A SQL model or source, and a column of it. "*" is any column."""


def trace(project: Project, options: BuildOptions, name: str, column: str | None) -> list[str]:
    """Gives the lines that `lineage` prints, from the SQL files as they stand."""
    with read_files(project, options) as (con, graph, _), open_empty_warehouse(con, project, graph) as empty:
        return list(_Tracer(con, empty).lines(name, column))


class _Tracer:
    def __init__(self, con: Connection, empty: EmptyWarehouse) -> None:
        self._con = con
        self._graph = empty.graph
        self._columns = cache(lambda name: list(empty.relation(name).types))
        self._inputs = cache(lambda name: column_inputs(self._graph.nodes[name], self._columns))

    def lines(self, name: str, column: str | None) -> Iterator[str]:
        node = self._graph.node(name)
        column = column and self._spelt(node.name, column)
        yield "Comes from:"
        yield from self._upstream((node.name, column), 1, set())
        reached = self._downstream((node.name, column))
        yield "Feeds:" if reached.keys() - {(node.name, column)} else "Feeds no other SQL model."
        yield from (
            f"  {_label(place)}{doubt}" for place, doubt in reached.items() if place != (node.name, column)
        )
        yield "Model versions that use it:"
        yield from self._trained({model for model, _ in reached}) or ["  none"]

    def _spelt(self, name: str, column: str) -> str:
        found = {own.lower(): own for own in self._columns(name)}
        if column.lower() not in found:
            raise UsageError(f"{name} has no column {column}. {suggest(column, found.values())}")
        return found[column.lower()]

    def _upstream(self, place: Place, depth: int, seen: set[Place]) -> Iterator[str]:
        name, column = place
        if "." in name or place in seen:
            yield f"{'  ' * depth}{_label(place)}{'' if '.' in name else ' (as above)'}"
            return
        seen.add(place)
        definition = self._graph.nodes[name].definition
        doubt = None
        if column is None or column == "*":
            parents: list[Place] = [(parent, column) for parent in (*definition.refs, *definition.sources)]
        else:
            inputs = self._inputs(name)[self._spelt(name, column)]
            parents = list(inputs.columns)
            doubt = inputs.doubt
        yield f"{'  ' * depth}{_label(place)}{f' (not sure: {doubt})' if doubt else ''}"
        for parent in parents:
            yield from self._upstream(parent, depth + 1, seen)

    def _downstream(self, start: Place) -> dict[Place, str]:
        reached = {start: ""}
        for node in self._graph:
            if node.is_test or not any(model in node.definition.refs for model, _ in reached):
                continue
            if start[1] is None:
                reached[node.name, None] = ""
                continue
            known = {(model, (column or "").lower()) for model, column in reached}
            for column in self._columns(node.name):
                inputs = self._inputs(node.name)[column]
                if any(
                    (model, own.lower()) in known or (own == "*" and model in dict(known))
                    for model, own in inputs.columns
                ):
                    reached[node.name, column] = f" (not sure: {inputs.doubt})" if inputs.doubt else ""
        return reached

    def _trained(self, reached: set[str]) -> list[str]:
        rows = self._con.execute(statement("inspect/trained_on")).fetchall()
        trained = Ledger(self._con).nodes(version for _, version, _ in rows)
        current = {node.version for node in self._graph}
        by_run: dict[str, list[str]] = {}
        for (run_id, _, meters), node in zip(rows, trained, strict=True):
            if node.name in reached:
                age = "" if node.version in current else " (an older version)"
                state = f"serving {meters}" if meters else "not serving"
                by_run.setdefault(f"{run_id} ({state})", []).append(node.name + age)
        return [f"  {run}, through {', '.join(names)}" for run, names in by_run.items()]


def _label(place: Place) -> str:
    return f"{place[0]}.{place[1]}" if place[1] else place[0]
