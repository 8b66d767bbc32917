"""Parts a fleet's meters into batches, for the tables that ask for it with config(batch_by='meter_id').

DuckDB takes unnest() for one row, and so may build a join on the steps. Nor can it spill a quantile's values.
"""

import math
from datetime import datetime
from itertools import pairwise

from warehouse.database import Connection, first_column, literal, scalar, statement
from warehouse.store.graph.node import Node

STEPS_PER_BATCH = 4_000_000


def meter_batches(con: Connection, node: Node, facts: str, earliest: datetime) -> list[str]:
    """A condition on meter_id for each batch, sized by the forecasts or readings from `earliest` on."""
    counting = "build/issued_steps" if node.rests_on_output else "build/intervals"
    steps = scalar(con, statement(counting).format(facts=facts), earliest) or 0
    if steps < STEPS_PER_BATCH:
        return ["true"]
    ids = first_column(con, f"select meter_id from {facts}.meters order by meter_id")
    size = math.ceil(len(ids) / (steps // STEPS_PER_BATCH + 1))
    bounds = [literal(meter_id) for meter_id in ids[size::size]]
    if not bounds:
        return ["true"]
    # The ends are open, since a meter that has left the project keeps its forecasts.
    return [
        f"(meter_id < {bounds[0]} or meter_id is null)",
        *(f"meter_id >= {first} and meter_id < {stop}" for first, stop in pairwise(bounds)),
        f"meter_id >= {bounds[-1]}",
    ]
