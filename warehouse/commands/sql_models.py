"""Commands for working on SQL models: looking at them, testing them, and moving between their versions."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from warehouse.commands.build import (
    check_option,
    chosen,
    format_option,
    json_option,
    print_json,
    reporting,
    selection_options,
    target_option,
    vars_option,
)
from warehouse.commands.options import current_project
from warehouse.errors import MetercastError
from warehouse.printing import write_rows
from warehouse.progress import count, say

if TYPE_CHECKING:
    from warehouse.database import Connection
    from warehouse.store.checks.run_tests import Step
    from warehouse.store.graph.dag import Graph
    from warehouse.store.graph.node import Node


@contextmanager
def _files(**options: Any) -> Iterator[tuple[Connection, Graph, list[Node]]]:
    """Reads the SQL files as they stand, with what is selected. It needs no data, as in a fresh checkout."""
    from warehouse.database import connect
    from warehouse.sources.load.loader import load_sources
    from warehouse.store.facts import has_readings

    project = current_project()
    with connect(project) as con:
        if has_readings(con):
            load_sources(con, project)
        yield con, *_selected(con, options)


def _selected(con: Connection, options: dict[str, Any]) -> tuple[Graph, list[Node]]:
    from warehouse.store.deploy import BuildOptions, current_graph
    from warehouse.store.graph.selectors import select

    project, given = current_project(), BuildOptions(**options)
    graph = current_graph(con, project, given)
    return graph, select(graph, given.select, given.exclude, project.file.train.recipe)


@click.command()
@selection_options
@format_option
def ls(style: str, **selection: Any) -> None:
    """List the SQL models, seeds and tests, with what one row of each is."""
    with _files(**chosen(selection)) as (_, _, nodes):
        found = [(n.definition, n.kind, "shipped" if n.definition.is_shipped else "project") for n in nodes]
    rows = [(d.name, kind, d.path, owner, ",".join(d.tags), d.description) for d, kind, owner in found]
    write_rows(sys.stdout, ("name", "kind", "path", "from", "tags", "description"), rows, style)


@click.command("compile")
@selection_options
def compile_models(**selection: Any) -> None:
    """Print the SQL models, with their Jinja rendered."""
    with _files(**chosen(selection)) as (_, _, nodes):
        for node in (node for node in nodes if not node.is_unit_test):
            click.echo(f"-- {node.definition.path}\n{node.definition.sql.strip()}\n;\n")


@click.command()
@selection_options
@click.option("--limit", default=5, type=click.IntRange(0), help="How many rows.")
@format_option
def show(limit: int, style: str, **selection: Any) -> None:
    """Preview a SQL model's newest rows from its file as it stands. Nothing is made live."""
    from warehouse.session import drafting
    from warehouse.store.inspect.drafts import preview

    options = chosen(selection)
    if not options["select"]:
        raise click.UsageError("Name a SQL model: `metercast show load_filled`.")
    with drafting(current_project(), options["target"]) as tables:
        _, nodes = _selected(tables.con, options)
        for node in [node for node in nodes if not node.is_test] or nodes:
            say(f"{node.name}: {node.definition.description}")
            for column, description in node.definition.columns.items():
                say(f"  {column}: {description}")
            write_rows(sys.stdout, *preview(tables, node, limit), style)


@click.command("test")
@selection_options
@json_option
def test_models(as_json: bool, **selection: Any) -> None:
    """Run the unit tests, data tests and look-ahead check on the files as they stand. Nothing is made live.

    With no data files, as in a fresh checkout, only the unit tests run.
    """
    with reporting(as_json):
        steps = _run_tests(chosen(selection))
    counts = Counter(step.outcome for step in steps)
    for step in (step for step in steps if step.outcome in ("failed", "skipped")):
        say(step.message)
    if as_json:
        print_json("failed" if counts["failed"] else "ok", steps)
    else:
        click.echo(f"{counts['passed'] + counts['warned']} passed, {counts['failed']} failed")
    if counts["failed"]:
        raise MetercastError(f"{count(counts['failed'], 'test')} failed.")


def _run_tests(options: dict[str, Any]) -> list[Step]:
    from warehouse.session import drafting
    from warehouse.sources.files import matching
    from warehouse.store.checks.run_tests import Step, run_unit_tests
    from warehouse.store.facts import has_readings
    from warehouse.store.inspect.drafts import run_data_tests

    project = current_project()
    with _files(**options) as (con, graph, nodes):
        steps = run_unit_tests(con, project, graph, nodes)
        has_data = has_readings(con) or project.settings.simulated
    if all(node.is_unit_test for node in nodes):
        return steps
    has_data = has_data or any(s.is_database or matching(project.folder, s.path) for s in project.file.meters)
    if steps and not has_data:
        message = "There are no data files, so the data tests and the look-ahead check were skipped."
        return [*steps, Step("data tests", "test", "skipped", message=message)]
    with drafting(project, options["target"]) as tables:
        return steps + run_data_tests(tables, project, _selected(tables.con, options)[1])


@click.command()
@click.argument("model")
@target_option
@format_option
def history(model: str, target: str, style: str) -> None:
    """List the versions of MODEL that have been live, newest first."""
    from warehouse.database import connect
    from warehouse.store.build.ledger import Ledger
    from warehouse.store.inspect import versions

    with connect(current_project(), read_only=True) as con:
        rows = list(versions.history(Ledger(con, target), model))
    write_rows(sys.stdout, ("version", "live_at", "change", "state"), rows, style)


@click.command()
@click.argument("model")
@click.argument("old", required=False)
@click.argument("new", required=False)
@target_option
def diff(model: str, old: str | None, new: str | None, target: str) -> None:
    """Compare two versions of MODEL, in SQL and in data.

    By default: the live version with the file, or, if they are the same, with the version before.
    """
    from warehouse.session import drafting
    from warehouse.store.inspect import versions

    project = current_project()
    with drafting(project, target) as tables:
        pair = versions.pair_to_compare(tables, project, model, old, new)
        click.echo(versions.sql_diff(*pair) + "\n")
        for line in versions.data_diff(tables, *pair):
            click.echo(line)


@click.command()
@click.argument("model")
@click.argument("version", required=False)
@click.option("--release", is_flag=True, help="Lift the pin, and build the file again.")
@check_option
@vars_option
@target_option
def rollback(model: str, version: str | None, release: bool, **options: Any) -> None:
    """Pin MODEL to an earlier version's SQL, and build. Your file stays as it is."""
    from warehouse.database import connect
    from warehouse.sources.load.loader import load_sources
    from warehouse.store.deploy import BuildOptions
    from warehouse.store.inspect import versions

    project = current_project()
    with connect(project) as con:
        load_sources(con, project)
        if release:
            versions.release(con, project, BuildOptions(**options), model)
            click.echo(f"{model} follows its file again.")
        else:
            node = versions.roll_back(con, project, BuildOptions(**options), model, version)
            click.echo(f"{model} is pinned to the SQL of version {node.version}.")


@click.command()
@click.argument("subject", metavar="MODEL[.COLUMN]")
@vars_option
@target_option
def lineage(subject: str, **options: Any) -> None:
    """Trace a SQL model or a column back to the sources, and on to the model versions that use it."""
    from warehouse.store.checks.empty_warehouse import open_empty_warehouse
    from warehouse.store.inspect.trace import Tracer

    model, _, column = subject.partition(".")
    with _files(**options) as (con, graph, _), open_empty_warehouse(con, current_project(), graph) as empty:
        click.echo("\n".join(Tracer(con, empty).lines(model, column or None)))


@click.command()
@vars_option
def docs(**options: Any) -> None:
    """Write published/docs.html, one searchable page that describes every SQL model."""
    from warehouse.publishing.tables import column_comments
    from warehouse.store.checks.empty_warehouse import open_empty_warehouse
    from warehouse.store.inspect.docs import write_docs

    project = current_project()
    with _files(**options) as (con, graph, nodes), open_empty_warehouse(con, project, graph) as empty:
        write_docs(con, empty, nodes, column_comments, project.published / "docs.html")
    click.echo(project.published / "docs.html")


@click.command()
@click.argument("model")
def copy(model: str) -> None:
    """Copy a shipped SQL model into the project, for editing."""
    from warehouse.store.graph.files import copy_shipped

    click.echo(copy_shipped(current_project(), model))


COMMANDS: list[click.Command] = [
    ls,
    compile_models,
    show,
    test_models,
    history,
    diff,
    rollback,
    lineage,
    docs,
    copy,
]
