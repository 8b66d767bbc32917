"""A SQL model's past: listing its versions, comparing two, and going back to one."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from warehouse.config.project import Project
from warehouse.database import Connection, connect, identifier, scalar, transaction
from warehouse.errors import MetercastError, UsageError, suggest
from warehouse.printing import Row
from warehouse.sources.load.loader import load_sources
from warehouse.store.build.differences import count_unequal, differs
from warehouse.store.build.ledger import Ledger
from warehouse.store.build.relation import Relation
from warehouse.store.build.tables import Tables
from warehouse.store.deploy import BuildOptions, build, current_graph, refresh
from warehouse.store.graph.node import Node


def changes_of(ledger: Ledger, name: str) -> list[tuple[Node, datetime]]:
    changes = ledger.history(name.lower())
    if not changes:
        raise UsageError(f"{name} has never been built. {suggest(name, ledger.live())}")
    return changes


def history(project: Project, target: str, name: str) -> Iterator[Row]:
    with connect(project, read_only=True) as con:
        ledger = Ledger(con, target)
        changes = changes_of(ledger, name)
        is_live = name.lower() in ledger.live()
        is_pinned = name.lower() in ledger.pins()
    for n, (node, live_at) in enumerate(changes, 1):
        state = ("live, pinned" if is_pinned else "live") if is_live and n == 1 else ""
        change = _what_changed(node, changes[n][0]) if n < len(changes) else "created"
        yield node.version, live_at.replace(microsecond=0), change, state


def _what_changed(node: Node, before: Node) -> str:
    if node.definition.own_version != before.definition.own_version:
        return "its SQL"
    old = {parent.version for parent in before.parents}
    parents = [parent.name for parent in node.parents if parent.version not in old]
    return f"parent {', '.join(parents)}" if parents else "restored"


def find_version(ledger: Ledger, name: str, prefix: str | None) -> Node:
    """The version that starts with `prefix`, or else the last whose own SQL differs from the newest's."""
    nodes = [node for node, _ in changes_of(ledger, name)]
    if prefix is None:
        # Going back twice goes back further, and does not return to where it started.
        first_seen = list(dict.fromkeys(node.definition.own_version for node in reversed(nodes)))
        earlier = first_seen[: first_seen.index(nodes[0].definition.own_version)]
        if name.lower() not in ledger.live():
            return nodes[0]
        if not earlier:
            raise MetercastError(f"{name} has no earlier SQL. `metercast history {name}` lists its versions.")
        return next(node for node in nodes if node.definition.own_version == earlier[-1])
    matches = {node.version: node for node in nodes if node.version.startswith(prefix)}
    if len(matches) != 1:
        raise UsageError(f"{prefix} is not one version of {name}. `metercast history {name}` lists them.")
    return next(iter(matches.values()))


def pair_to_compare(
    tables: Tables, project: Project, name: str, old: str | None, new: str | None
) -> tuple[Node, Node]:
    """Finds the versions to diff: by default the live one and the file's, or if those match, the last two."""
    ledger = Ledger(tables.con, tables.target)
    if new:
        return find_version(ledger, name, old), find_version(ledger, name, new)
    live, _ = changes_of(ledger, name)[0]
    edited = current_graph(tables.con, project, BuildOptions(target=tables.target), pinned=False).node(name)
    if old:
        return find_version(ledger, name, old), edited
    return (live, edited) if edited.version != live.version else (find_version(ledger, name, None), live)


def sql_diff(old: Node, new: Node) -> str:
    before, after = (node.definition.sql.strip().splitlines() for node in (old, new))
    old_label, new_label = (f"{node.name} {node.version}" for node in (old, new))
    lines = difflib.unified_diff(before, after, old_label, new_label, lineterm="")
    return "\n".join(lines) or "Its own SQL is the same."


def data_diff(tables: Tables, old: Node, new: Node) -> Iterator[str]:
    """Describes how two versions' rows differ. Both are built over today's data."""
    refresh(tables, [old, new])
    con = tables.con
    before = tables.relation(old)
    after = tables.relation(new)
    sizes = [scalar(con, f"select count(*) from {side.name}") for side in (before, after)]
    yield f"Rows: {sizes[0]:,} -> {sizes[1]:,}"
    yield from (f"Column removed: {column}" for column in before.types if column not in after.types)
    yield from (f"Column added: {column}" for column in after.types if column not in before.types)
    shared = {column: kind for column, kind in before.types.items() if column in after.types}
    common = Relation(before.name, shared)
    if not common.keys or before.keys != after.keys or not _is_keyed(con, before):
        unequal = count_unequal(con, common, before.name, after.name, "true") if shared else sum(sizes)
        yield f"Rows that differ: {unequal:,}"
        return
    joined = f"from {before.name} as a inner join {after.name} as b using ({', '.join(common.keys)})"
    both = scalar(con, f"select count(*) {joined}")
    yield f"Keys: {both:,} in both, {sizes[0] - both:,} removed, {sizes[1] - both:,} added"
    for column in common.values:
        texts = [f"{side}.{identifier(column)}::varchar" for side in "ab"]
        a, b = (f"try_cast({text} as double)" for text in texts)
        is_changed = f"coalesce({a} != {b}, {' is distinct from '.join(texts)})"
        if before.types[column] == after.types[column]:
            is_changed = differs(common, column)
        sql = f"select count(*), max(abs({a} - {b})) {joined} where {is_changed}"
        [(changed, largest)] = con.execute(sql).fetchall()
        size = f", by up to {largest:.6g}" if largest is not None else ""
        yield f"{column}: {f'{changed:,} values differ{size}' if changed else 'the same'}"


def _is_keyed(con: Connection, relation: Relation) -> bool:
    return not con.execute(
        f"select 1 from {relation.name} group by {', '.join(relation.keys)} having count(*) > 1 limit 1"
    ).fetchall()


def roll_back(project: Project, options: BuildOptions, name: str, version: str | None) -> Node:
    """Pins the version's SQL and builds it over the newest data. The file is not touched."""
    with _then_building(project, options) as ledger:
        node = find_version(ledger, name, version)
        ledger.pin(node)
    return node


def release(project: Project, options: BuildOptions, name: str) -> None:
    with _then_building(project, options) as ledger:
        if name.lower() not in ledger.pins():
            raise UsageError(f"{name} is not pinned. {suggest(name, ledger.pins())}")
        ledger.unpin(name.lower())


@contextmanager
def _then_building(project: Project, options: BuildOptions) -> Iterator[Ledger]:
    """Lets the block change the pins, then builds. If the build fails, the pins stay as they were."""
    with connect(project) as con:
        load_sources(con, project)
        with transaction(con):
            yield Ledger(con, options.target)
            build(con, project, options)
