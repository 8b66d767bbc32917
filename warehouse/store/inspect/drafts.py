"""Previews and tests the SQL files as they stand, without making them live."""

from collections.abc import Sequence
from functools import partial

from warehouse.config.project import Project
from warehouse.printing import Row
from warehouse.store.build.evaluate import locating_errors
from warehouse.store.build.tables import Tables
from warehouse.store.checks.data_tests import check_grain, has_grain
from warehouse.store.checks.run_tests import Step, attempt, run_test
from warehouse.store.checks.schedule import run_checks
from warehouse.store.facts import BEGINNING
from warehouse.store.graph.node import Node, with_ancestors


def preview(tables: Tables, node: Node, limit: int) -> tuple[list[str], list[Row]]:
    """The newest rows that are due, or the first where rows have no place in time."""
    for step in with_ancestors([node]):
        tables.refresh(step)
    relation = tables.relation(node)
    newest = f"(select max(as_of) from {tables.facts}.meters)"
    order = f"order by {relation.time} >= {newest}, {relation.time} desc, columns(*)" if relation.time else ""
    with locating_errors(node):
        rows = tables.con.execute(f"from {relation.name} {order} limit {limit}").fetchall()
    return list(relation.types), list(rows)


def run_data_tests(tables: Tables, project: Project, nodes: Sequence[Node]) -> list[Step]:
    """Runs the data tests, the tests of keys and the look-ahead check, going on past a failure."""
    nodes, steps = [node for node in nodes if not node.is_unit_test], []
    for node in with_ancestors(nodes):
        tables.refresh(node)
    for node in nodes:
        if node.is_test:
            steps.append(attempt(node.name, "test", partial(run_test, tables, node)))
        elif has_grain(node):
            check = partial(check_grain, tables, node, BEGINNING)
            steps.append(attempt(f"keys of {node.name}", "test", check))
    # The look-ahead check pairs rows by their keys, so it has no meaning until those hold.
    if nodes and all(step.outcome != "failed" for step in steps):
        steps.append(attempt("look-ahead", "check", partial(run_checks, tables, project, nodes)))
    return steps
