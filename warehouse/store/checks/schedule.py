"""Decides which SQL models need the slow checks, runs them, and remembers what passed."""

from collections.abc import Sequence
from datetime import date

from warehouse.config.project import Project
from warehouse.database import first_column
from warehouse.progress import count, say
from warehouse.store.build.ledger import Ledger
from warehouse.store.build.tables import Tables
from warehouse.store.graph.node import Node, digest


def run_checks(tables: Tables, project: Project, nodes: Sequence[Node], *, again: bool = False) -> int:
    """Checks what has not passed before, or with `again` everything. Counts those checked for look-ahead."""
    sources = project.file.model_dump(include={"project", "meters", "weather", "calendar", "tables"})
    passed = set(first_column(tables.con, "from store.checks"))
    keys = {node: digest(node.version, sources, *_dates_passed(tables, node)) for node in nodes}
    unchecked = [node for node in nodes if again or keys[node] not in passed]
    # metercast's own tests put its models through every cut-off, so here a few are enough.
    live = {node.version for node in Ledger(tables.con, tables.target).live().values()}
    trusted = {
        n for n in unchecked if n.is_trusted_throughout and not again and (not passed or n.version in live)
    }
    features = [node for node in unchecked if node.is_estimator_input]
    bounded = [node for node in unchecked if node.definition.lookback is not None and node not in trusted]
    is_conclusive = True
    if features or bounded:
        from warehouse.store.checks.lookahead import check_lookahead
        from warehouse.store.checks.lookback import check_lookback
        from warehouse.store.checks.sandbox import open_sandboxes, open_small_sandbox

        say(f"Checking {count(len(features), 'SQL model')} for look-ahead.")
        shipped = [node for node in features if node in trusted]
        if shipped:
            with open_small_sandbox(tables, project, shipped) as sandbox:
                check_lookahead(sandbox, shipped, thorough=False)
        own = [node for node in features if node not in trusted]
        for sandbox, members in open_sandboxes(tables, project, [*own, *bounded]):
            check_lookahead(sandbox, [node for node in own if node in members], thorough=True)
            check_lookback(sandbox, [node for node in bounded if node in members])
            is_conclusive &= sandbox.is_conclusive
    new = {keys[node] for node in unchecked} - passed
    if is_conclusive and new:
        tables.con.execute("insert into store.checks select unnest(?)", [list(new)])
    return len(features)


def _dates_passed(tables: Tables, node: Node) -> Sequence[date]:
    """Lists the dates in a feature's SQL that the readings have passed. Only then can a leak on one show."""
    if not node.is_feature or node.is_trusted_throughout:
        return ()
    from warehouse.store.checks.cutoffs import named_dates

    span = f"select min(first_ts)::date, max(as_of)::date - 2 from {tables.facts}.meters"
    [(first, last)] = tables.con.execute(span).fetchall()
    return named_dates([node], first, last) if first else ()
