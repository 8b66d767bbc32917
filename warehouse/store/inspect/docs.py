"""Writes one offline page that describes every SQL model: its SQL, columns, tests, lineage and importance."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2

from warehouse.config.project import Project
from warehouse.database import statement
from warehouse.errors import MetercastError
from warehouse.files import write_page
from warehouse.store.checks.data_tests import has_grain
from warehouse.store.checks.empty_warehouse import EmptyWarehouse, open_empty_warehouse
from warehouse.store.deploy import BuildOptions
from warehouse.store.graph.node import Node, with_ancestors
from warehouse.store.graph.properties import TableProperties
from warehouse.store.inspect.drafts import read_files
from warehouse.store.inspect.lineage import Inputs, column_inputs

Describe = Callable[[Node], Mapping[str, str]]
"""Gives the descriptions of a mart's columns, as they are published."""


def write_docs(project: Project, options: BuildOptions, describe: Describe) -> Path:
    """Writes the page from the SQL files as they stand, and gives its path."""
    with (
        read_files(project, options) as (con, graph, own),
        open_empty_warehouse(con, project, graph) as empty,
    ):
        models = [node for node in with_ancestors(own) if not node.is_test]
        tables = (f"raw.{table.name}" for table in project.file.tables)
        sources = dict.fromkeys([*(key for node in models for key in node.definition.sources), *tables])
        # A recipe with features of its own trains on those alone.
        recipe = max(node.definition.recipe or "" for node in models) or None
        entries = [_source(empty, key) for key in sources]
        for node in models:
            is_feature = node.is_feature and node.definition.recipe == recipe
            entries.append(_model(empty, node, describe) | {"isFeature": is_feature})
        contents = {
            "models": entries,
            "importances": con.execute(statement("inspect/importances")).fetchall(),
        }
    template = jinja2.Template(Path(__file__).with_name("docs.html").read_text("utf-8"), autoescape=True)
    path = project.published / "docs.html"
    write_page(path, template.render(project=project.folder.name, contents=contents))
    return path


def _source(empty: EmptyWarehouse, key: str) -> dict[str, Any]:
    table = empty.graph.sources.get(key, TableProperties(name=key))
    columns = [
        {"name": name, "type": kind, "description": table.descriptions.get(name, ""), "inputs": []}
        for name, kind in empty.relation(key).types.items()
    ]
    about = {"name": key, "layer": "sources", "kind": "source", "description": table.description}
    return about | {"parents": [], "columns": columns, "tests": _tests(empty, key)}


def _model(empty: EmptyWarehouse, node: Node, describe: Describe) -> dict[str, Any]:
    definition = node.definition
    types = dict.fromkeys(definition.columns, "")
    traced = {}
    # With no data, a table of the user's may not show the columns that this SQL model selects.
    with suppress(*([MetercastError] if empty.unloaded else [])):
        types = empty.relation(node.name).types
        traced = column_inputs(node, lambda name: list(empty.relation(name).types))
    columns = []
    descriptions = describe(node) if definition.layer == "marts" else definition.columns
    for name, kind in types.items():
        inputs = traced.get(name, Inputs(()))
        about = {"name": name, "type": kind, "description": descriptions.get(name, "")}
        columns.append(about | {"inputs": inputs.columns, "doubt": inputs.doubt})
    built_in = ["Its keys are unique, not null and on the grid."] if has_grain(node) else []
    built_in += ["It does not look ahead."] if node.is_feature else []
    return {
        "name": node.name,
        "layer": definition.layer or "other",
        "kind": node.kind,
        "description": definition.description,
        "path": definition.path,
        "isShipped": definition.is_shipped,
        "tags": definition.tags,
        "recipe": definition.recipe,
        "sql": "" if node.kind == "seed" else re.sub(r"\n\s*\n", "\n\n", definition.sql.strip()),
        "parents": [*definition.refs, *definition.sources],
        "columns": columns,
        "tests": [*(["built in", "", text] for text in built_in), *_tests(empty, node.name)],
    }


def _tests(empty: EmptyWarehouse, name: str) -> list[list[str]]:
    tests = (node for node in empty.graph if node.is_test)
    return [
        [test.kind, test.name, test.definition.description]
        for test in tests
        if name in (*test.definition.refs, *test.definition.sources)
    ]
