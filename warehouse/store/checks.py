"""Decides which models need the slow checks, runs them, and remembers what passed."""

from collections.abc import Sequence

from warehouse.progress import count, say
from warehouse.project import Project
from warehouse.store.node import Node, digest
from warehouse.store.tables import Tables


def run_checks(tables: Tables, project: Project, nodes: Sequence[Node], *, again: bool = False) -> int:
    """The number of models checked for look-ahead."""
    sources = project.file.model_dump(include={"project", "meters", "weather", "calendar"})
    passed = set() if again else {key for (key,) in tables.con.execute("from store.checks").fetchall()}
    unchecked = {key: node for node in nodes if (key := digest(node.version, sources)) not in passed}
    # Runners read load_filled directly, so it is held to the same rule as a feature.
    features = [node for node in unchecked.values() if node.is_feature or node.name == "load_filled"]
    bounded = [node for node in unchecked.values() if node.definition.lookback is not None]
    if not features and not bounded:
        return 0

    from warehouse.store.lookahead import check_lookahead
    from warehouse.store.lookback import check_lookback
    from warehouse.store.rehearsal import rehearsals

    say(f"Checking {count(len(features), 'model')} for look-ahead.")
    conclusive = True
    for rehearsal, members in rehearsals(tables, [*features, *bounded]):
        check_lookahead(rehearsal, [node for node in features if node in members])
        check_lookback(rehearsal, [node for node in bounded if node in members])
        conclusive &= rehearsal.is_conclusive
    if conclusive:
        tables.con.execute("insert into store.checks select unnest(?)", [list(unchecked)])
    return len(features)
