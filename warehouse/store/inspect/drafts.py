"""Reads, previews and tests the SQL files as they stand, without making them live."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from warehouse.config.project import Project
from warehouse.database import Connection, connect, transaction
from warehouse.printing import Row
from warehouse.sources.files import matching
from warehouse.sources.load.loader import load_sources
from warehouse.store.build.evaluate import locating_errors
from warehouse.store.build.ledger import LIVE
from warehouse.store.build.tables import Tables
from warehouse.store.checks.data_tests import check_grain, has_grain
from warehouse.store.checks.run_tests import Step, attempt, run_test, run_unit_tests
from warehouse.store.checks.schedule import run_checks
from warehouse.store.deploy import BuildOptions, current_graph
from warehouse.store.facts import BEGINNING, Grid, has_readings
from warehouse.store.graph.dag import Graph
from warehouse.store.graph.node import Node, with_ancestors
from warehouse.store.graph.selectors import select


@contextmanager
def drafting(project: Project, target: str = LIVE) -> Iterator[Tables]:
    """Opens the store over the newest data, built or not. Whatever the block builds is thrown away."""
    with connect(project) as con:
        load_sources(con, project)
        with transaction(con, keep=False):
            tables = Tables(con, Grid.of(project), target)
            tables.set_as_of(None)
            yield tables


@contextmanager
def read_files(project: Project, options: BuildOptions) -> Iterator[tuple[Connection, Graph, list[Node]]]:
    """Gives the files' graph and what the options select from it. It needs no data, as in a new checkout."""
    with connect(project) as con:
        if has_readings(con):
            load_sources(con, project)
        yield con, *_selected(con, project, options)


def preview(project: Project, options: BuildOptions, limit: int) -> list[tuple[Node, list[str], list[Row]]]:
    """Gives each selected SQL model with its columns and its newest rows, or its first if it has no times."""
    with drafting(project, options.target) as tables:
        _, nodes = _selected(tables.con, project, options)
        shown = [node for node in nodes if not node.is_test] or nodes
        for node in with_ancestors(shown):
            tables.refresh(node)
        return [(node, list(tables.relation(node).types), _newest(tables, node, limit)) for node in shown]


def run_all_tests(project: Project, options: BuildOptions) -> list[Step]:
    """Runs the selected tests, going on past a failure. With no data files, only the unit tests can run."""
    with read_files(project, options) as (con, graph, nodes):
        steps = run_unit_tests(con, project, graph, nodes)
        has_data = has_readings(con) or project.settings.simulated
    if all(node.is_unit_test for node in nodes):
        return steps
    has_data = has_data or any(s.is_database or matching(project.folder, s.path) for s in project.file.meters)
    if steps and not has_data:
        message = "There are no data files, so the data tests and the look-ahead check were skipped."
        return [*steps, Step("data tests", "test", "skipped", message=message)]
    with drafting(project, options.target) as tables:
        return steps + _run_data_tests(tables, project, _selected(tables.con, project, options)[1])


def _selected(con: Connection, project: Project, options: BuildOptions) -> tuple[Graph, list[Node]]:
    graph = current_graph(con, project, options)
    return graph, select(graph, options.select, options.exclude, project.file.train.recipe)


def _newest(tables: Tables, node: Node, limit: int) -> list[Row]:
    time = tables.relation(node).time
    as_of = f"(select max(as_of) from {tables.facts}.meters)"
    order = f"order by {time} >= {as_of}, {time} desc, columns(*)" if time else ""
    with locating_errors(node):
        return list(tables.con.execute(f"from {tables.name(node)} {order} limit {limit}").fetchall())


def _run_data_tests(tables: Tables, project: Project, nodes: Sequence[Node]) -> list[Step]:
    """Runs the data tests, the tests of keys and the look-ahead check, going on past a failure."""
    nodes = [node for node in nodes if not node.is_unit_test]
    steps = []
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
