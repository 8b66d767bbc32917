"""Data tests: a feature's grain, and SQL that must return no rows."""

import re
from collections.abc import Iterable
from datetime import datetime

from warehouse.database import Connection, scalar
from warehouse.errors import MetercastError
from warehouse.printing import format_table
from warehouse.store.build.evaluate import instant, locating_errors
from warehouse.store.build.relation import Relation
from warehouse.store.build.tables import Tables
from warehouse.store.facts import ARRIVAL_SECONDS, BEGINNING
from warehouse.store.graph.node import Node

CONTRACT_SERIES = ("readings", "load_filled", "load_interpolated", "calendar")
_SAMPLE = 5
_NOT_A_NAME = re.compile(r"__row|\*|\^.*\$")
"""Frames are read with a column __row, and Polars takes the others for patterns."""


def failing_rows(con: Connection, node: Node, rows: str) -> str | None:
    """A count and a sample of what the query returns, or None if it returns nothing."""
    with locating_errors(node):
        total = scalar(con, f"select count(*) from ({rows})")
        if not total:
            return None
        sample = con.execute(f"from ({rows}) limit {_SAMPLE}")
        table = format_table([column[0] for column in sample.description], sample.fetchall())
    return f"{total:,} failing row{'s, such as' if total > 1 else ''}:\n{table}"


def has_grain(node: Node) -> bool:
    return node.is_feature or node.name in CONTRACT_SERIES


def check_grain(tables: Tables, node: Node, since: datetime) -> None:
    """Checks that the keys of a feature, or of one of the four series, are set, unique and on the grid."""
    if not has_grain(node):
        return
    con = tables.con
    facts = tables.facts
    relation = tables.relation(node)
    path = node.definition.path
    keys = relation.keys
    times = [key for key in keys if key != "meter_id"]
    if "meter_id" not in keys or not (times or node.is_feature):
        raise MetercastError(
            f"{path}: select meter_id with origin, ts or both, or alone. These keys give the grain."
        )
    for column, kind in relation.types.items():
        if column.lower() in times and kind != "TIMESTAMP WITH TIME ZONE":
            raise MetercastError(f"{path}: {column} is {kind}, and must be an instant (TIMESTAMPTZ).")
        if node.is_feature and (kind.startswith(("STRUCT", "MAP", "UNION", "BLOB")) or "][" in kind):
            raise MetercastError(
                f"{path}: {column} is {kind}. A feature is a single value, or a list of numbers."
            )
    listed = ", ".join(keys)
    recent = (
        f"where coalesce({relation.time} >= {instant(since)}, true)" if times and since > BEGINNING else ""
    )
    off_grid = (
        f"(epoch_us({key}) - (select any_value(epoch_us(first_ts)) from {facts}.meters))"
        f" % (select any_value(resolution_seconds) * 1000000 from {facts}.meters) != 0"
        for key in times
    )
    faults = " or ".join(["count(*) > 1", *(f"{key} is null" for key in keys), *off_grid])
    rows = f"select {listed}, count(*) as rows from {relation.name} {recent} group by all having {faults}"
    failure = failing_rows(con, node, rows)
    if failure:
        if "origin" in keys and scalar(con, f"select {ARRIVAL_SECONDS}"):
            failure += (
                "\nReadings that arrive once a day share their known_at. "
                "In place of `known_at as origin`, write `{{ origins() }} as origin`."
            )
        raise MetercastError(f"{path}: ({listed}) must be unique, not null and on the grid. {failure}")


def check_feature_names(features: Iterable[tuple[Node, Relation]]) -> None:
    owners: dict[tuple[str | None, str], Node] = {}
    for node, relation in features:
        for column in relation.values:
            if _NOT_A_NAME.fullmatch(column):
                raise MetercastError(f"{node.definition.path}: no feature may be named {column}. Rename it.")
            owner = owners.setdefault((node.definition.recipe, column.lower()), node)
            if owner is not node:
                paths = f"{node.definition.path} and {owner.definition.path}"
                raise MetercastError(f"{paths} both have a feature {column}. Rename one.")
