"""Commands that build and read the warehouse."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from warehouse.commands.options import as_of_option, current_project
from warehouse.errors import MetercastError
from warehouse.printing import print_rows
from warehouse.progress import say

if TYPE_CHECKING:
    from warehouse.store.checks.run_tests import Step
    from warehouse.store.deploy import BuildOptions


def _parse_vars(_context: click.Context, _option: click.Parameter, text: str | None) -> dict[str, Any]:
    if text is None:
        return {}
    import yaml

    try:
        parsed = yaml.safe_load(text)
    except yaml.YAMLError:
        parsed = None
    if not isinstance(parsed, dict):
        raise click.BadParameter("write YAML or JSON, such as '{hours: 6}'")
    return parsed


def _parse_target(_context: click.Context, _option: click.Parameter, target: str) -> str:
    from warehouse.store.build.ledger import check_target

    return check_target(target)


target_option = click.option(
    "--target", "-t", default="prod", callback=_parse_target, help="Work beside the live tables, e.g. in dev."
)
vars_option = click.option("--vars", "variables", callback=_parse_vars, help="Values for var(), as YAML.")
check_option = click.option(
    "--check/--no-check", default=True, help="The look-ahead check. `train` runs any that was skipped."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
format_option = click.option(
    "--format", "style", type=click.Choice(["table", "csv", "json"]), default="table"
)


def selection_options(command: Callable) -> Callable:
    select = click.option(
        "--select", "-s", multiple=True, help="name, +name, name+, 1+name, path:DIR, tag:TAG..."
    )
    exclude = click.option("--exclude", multiple=True, help="Leave these out, with what is downstream.")
    # dbt users write `-s a b`, which click hands over as one value and one argument.
    return select(exclude(vars_option(target_option(click.argument("more", nargs=-1)(command)))))


@click.command()
@selection_options
@as_of_option
@click.option("--full-refresh", is_flag=True, help="Rebuild and recheck even what is up to date.")
@check_option
@json_option
def build(as_json: bool, **options: Any) -> None:
    """Load the files, build and test the SQL models, then make them live."""
    from warehouse import session

    with reporting(as_json):
        started = time.monotonic()
        project = current_project()
        if project.settings.simulated:
            say("This project's data is simulated.")
        result = session.build(project, build_options(**options))
    if as_json:
        print_json("ok", result.steps, checked=result.checked)
    else:
        click.echo(f"Done in {time.monotonic() - started:.1f}s: {result}")


def print_json(status: str, steps: Sequence[Step], **more: Any) -> None:
    click.echo(json.dumps({"status": status, **more, "results": list(map(asdict, steps))}))


@contextmanager
def reporting(as_json: bool) -> Iterator[None]:
    """With JSON output, an error is printed as JSON too, so that a program always has something to read."""
    try:
        yield
    except (MetercastError, OSError) as error:
        if as_json:
            print_json("error", [], message=str(error))
        raise


def build_options(more: tuple[str, ...] = (), **fields: Any) -> BuildOptions:
    """Gathers a command's options. `more` are the selectors after the first, as in `-s a b`."""
    from warehouse.store.deploy import BuildOptions

    if more:
        if fields["select"] and fields["exclude"]:
            raise click.UsageError("With both -s and --exclude, quote each list: -s 'a b' --exclude 'c d'.")
        fields["exclude" if fields["exclude"] else "select"] += more
    return BuildOptions(**fields)


@click.command()
@click.argument("sql")
@format_option
@target_option
def query(sql: str, style: str, target: str) -> None:
    """Read the warehouse with SQL."""
    from warehouse.query import querying

    with querying(current_project(), sql, target) as (columns, rows):
        print_rows(columns, rows, style)


COMMANDS: list[click.Command] = [build, query]
