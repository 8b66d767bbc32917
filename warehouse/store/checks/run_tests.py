"""Runs data tests and unit tests, and records how each went."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from warehouse.config.project import Project
from warehouse.database import Connection
from warehouse.errors import MetercastError
from warehouse.progress import say, warn
from warehouse.store.build.tables import Tables
from warehouse.store.checks.data_tests import failing_rows
from warehouse.store.graph.dag import Graph
from warehouse.store.graph.node import Node


@dataclass(frozen=True)
class Step:
    """What happened to one SQL model or test."""

    name: str
    kind: str
    outcome: str
    """built, extended or current for a model; passed, warned, failed, skipped or current for a test."""
    seconds: float = 0.0
    message: str | None = None


def run_test(tables: Tables, test: Node) -> str | None:
    """Runs a data test. A failure is raised, or if the test only warns, its message is returned."""
    failure = failing_rows(tables.con, test, f"from {tables.name(test)}")
    if not failure:
        return None
    message = f"Test {test.name} ({test.definition.path.split(' (')[0]}) has {failure}"
    if test.definition.severity == "error":
        raise MetercastError(message)
    warn(f"Warning: {message}")
    return message


def run_unit_tests(con: Connection, project: Project, graph: Graph, nodes: Sequence[Node]) -> list[Step]:
    """Runs the unit tests among the nodes, going on past a failure."""
    tests = [node for node in nodes if node.is_unit_test]
    if not tests:
        return []
    from warehouse.store.checks.empty_warehouse import open_empty_warehouse
    from warehouse.store.checks.unit_tests import run_unit_test

    with open_empty_warehouse(con, project, graph) as empty:
        return [attempt(test.name, test.kind, partial(run_unit_test, empty, test)) for test in tests]


def attempt(name: str, kind: str, test: Callable[[], object]) -> Step:
    """Runs a test that raises its failure or returns its warning, and reports how it went."""
    started = time.monotonic()
    try:
        warning = test()
        outcome, message = ("warned", warning) if isinstance(warning, str) else ("passed", None)
    except MetercastError as error:
        outcome = "failed"
        message = str(error)
    say(f"{name + ' ':.<56} {'FAILED' if outcome == 'failed' else outcome}")
    return Step(name, kind, outcome, time.monotonic() - started, message)
