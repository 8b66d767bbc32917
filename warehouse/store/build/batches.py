"""Parts a fleet's meters into batches, for the tables that unpack every forecast's steps.

DuckDB takes unnest() for one row, and so may build a join on the steps. Nor can it spill a quantile's values.
"""

from datetime import datetime
from itertools import pairwise

from warehouse.database import Connection, first_column, literal, scalar, statement
from warehouse.store.graph.node import Node

STEPS_PER_BATCH = 4_000_000


def unpacks_forecasts(node: Node) -> bool:
    own = node.definition
    return own.is_trusted and "output.issued" in own.sources and own.lookback is not None


def meter_batches(con: Connection, facts: str, earliest: datetime) -> list[str]:
    """A condition on meter_id for each batch, sized by the forecasts from `earliest` on."""
    steps = scalar(con, statement("build/issued_steps").format(facts=facts), earliest)
    if (count := (steps or 0) // STEPS_PER_BATCH + 1) == 1:
        return ["true"]
    ids = first_column(con, f"select meter_id from {facts}.meters order by meter_id")
    size = -(-len(ids) // count)
    bounds = map(literal, ids[size::size])
    # The ends are open, since a meter that has left the project keeps its forecasts.
    return [
        " and ".join([f"meter_id >= {first}" if first else "true", f"meter_id < {stop}" if stop else "true"])
        for first, stop in pairwise([None, *bounds, None])
    ]
