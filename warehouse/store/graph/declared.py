"""Turns the tests that YAML files declare into definitions."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from warehouse.errors import MetercastError
from warehouse.store.graph.define import define
from warehouse.store.graph.files import SqlFile
from warehouse.store.graph.node import Definition, digest
from warehouse.store.graph.properties import Rows, TableProperties, UnitTest
from warehouse.store.graph.render import Renderer
from warehouse.store.graph.tokens import references

_FIXTURE_FOLDERS = ("sql/tests/fixtures", "tests/fixtures")


@dataclass(frozen=True)
class UnitCase:
    """A unit test that is ready to run: the SQL model as its overrides render it, and its rows."""

    model: Definition
    given: dict[str, Rows]
    """By the name of the parent, or the key of the source."""
    expect: Rows


def data_tests(
    table: TableProperties,
    relation: str,
    path: str,
    renderer: Renderer,
    models: Collection[str],
    *,
    is_contract: bool,
) -> Iterator[Definition]:
    """Defines a table's data tests. `relation` is what ref() or source() gives for the table."""
    for name, test in table.all_tests(is_contract=is_contract):
        label = f"{path} ({name})"
        rendered = renderer.render_test(
            label, test.kind, relation, test.column_name, test.where, test.arguments
        )
        config = rendered.config | test.config
        definition = define(name, label, "tests", replace(rendered, config=config), models)
        if definition:
            yield definition


def unit_test(
    test: UnitTest, path: str, file: SqlFile, folder: Path, renderer: Renderer, models: Collection[str]
) -> tuple[Definition, UnitCase] | None:
    """Gives the test's place in the graph, and what to run. None if it is switched off."""
    name = test.name.lower()
    label = f"{path} ({test.name})"
    overridden = renderer.overriding(test.overrides.vars, test.overrides.env_vars, test.overrides.macros)
    rendered = replace(overridden.render(file.text(), file.label), config={})
    model = define(test.model.lower(), file.label, "", rendered, models)
    selected = renderer.render(f"from {{{{ ref('{test.model}') }}}}", label)
    config = {"description": test.description, **test.config}
    definition = define(name, label, "tests", replace(selected, config=config), models)
    if model is None or definition is None:
        return None
    given = {}
    for rows in test.given:
        keys = [found.key for found in references(renderer.render(f"{{{{ {rows.input} }}}}", label).sql)]
        if not set(keys) & {*model.refs, *model.sources}:
            raise MetercastError(f"{label}: {model.name} does not select from {rows.input}.")
        given[keys[0]] = _with_fixture(rows, folder, label)
    case = UnitCase(model, given, _with_fixture(test.expect, folder, label))
    return replace(definition, layer="unit_tests", sql_hash=digest(model.sql_hash, given, case.expect)), case


def _with_fixture(rows: Rows, folder: Path, label: str) -> Rows:
    if not rows.fixture:
        return rows
    name = f"{rows.fixture}.{rows.format}"
    for path in (f"{within}/{name}" for within in _FIXTURE_FOLDERS):
        if (folder / path).is_file():
            return Rows(format=rows.format, rows=SqlFile(folder / path, path).text())
    raise MetercastError(f"{label}: there is no file {_FIXTURE_FOLDERS[0]}/{name}.")
