"""Predicts with a saved model version."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from runners.ensemble.bands import Spread, overdue_steps, volatility
from runners.ensemble.blending import SHORT_HISTORY_DAYS, blended, days_needed, history_days
from runners.members import NOT_FINITE, is_finite, part
from runners.models.base import Forecast
from runners.panel import Panel, Rows
from runners.registry.version import POOL, ModelVersion
from runners.workers import Failure, Workers


@dataclass(frozen=True)
class Served:
    spread: Spread
    members: dict[str, Forecast]
    method: str


def serve(
    version: ModelVersion, panel: Panel, origins: Rows, workers: Workers
) -> dict[str, Served | Failure]:
    """Gives the ensemble's forecasts from the sorted origins, for each meter that has any of them."""
    edges = np.searchsorted(origins, [0, *panel.meters["stop"]]).tolist()
    rows = {
        meter_id: slice(start, stop)
        for meter_id, (start, stop) in zip(panel.meter_ids, pairwise(edges), strict=True)
        if stop > start
    }
    days = history_days(panel, origins)
    wanted = {meter_id: version.members_for(meter_id, days[own].min()) for meter_id, own in rows.items()}
    predicted = _predict_members(version, panel, origins, rows, wanted, workers)
    usual = volatility(panel, origins)
    overdue = overdue_steps(panel, origins)
    served: dict[str, Served | Failure] = {}
    for meter_id, own in rows.items():
        forecasts = predicted[meter_id]
        if isinstance(forecasts, Failure):
            served[meter_id] = forecasts
            continue
        blend = version.blend_of(meter_id)
        if days[own][-1] < days_needed(forecasts, version.members, blend):
            method = "baseline"
        elif meter_id in version.blends and days[own][-1] >= SHORT_HISTORY_DAYS:
            method = "validated"
        else:
            method = "cold start"
        spread = blended(forecasts, version.members, blend, usual[own], days[own], overdue[own])
        served[meter_id] = Served(spread, forecasts, method)
    return served


def _predict_members(
    version: ModelVersion,
    panel: Panel,
    origins: Rows,
    rows: Mapping[str, slice],
    wanted: Mapping[str, set[str]],
    workers: Workers,
) -> dict[str, dict[str, Forecast] | Failure]:
    """Gives each meter's forecasts by its wanted members. `rows` are its places in `origins`."""
    tasks: dict[tuple[str, tuple[str, ...]], Callable] = {}
    for name, member in version.members.items():
        users = tuple(meter_id for meter_id in rows if name in wanted[meter_id])
        if not member.pooled:
            for position, meter_id in enumerate(panel.meter_ids):
                if name in wanted.get(meter_id, ()):
                    alone = panel.only([position]), panel.origins_of(position, origins)
                    tasks[name, (meter_id,)] = partial(version.predictor(name, meter_id), *alone)
        elif users:
            theirs = np.concatenate([origins[rows[meter_id]] for meter_id in users])
            tasks[name, users] = partial(version.predictor(name, POOL), panel, theirs)
    forecasts: dict[str, dict[str, Forecast]] = {meter_id: {} for meter_id in rows}
    failures: dict[str, Failure] = {}
    for (name, users), result in workers.run(tasks, "Predicting"):
        if isinstance(result, Failure):
            failures |= dict.fromkeys(users, Failure(f"{name} failed: {result.message}"))
            continue
        start = 0
        for meter_id in users:
            stop = start + origins[rows[meter_id]].size
            forecasts[meter_id][name] = part(result, slice(start, stop))
            if not is_finite(forecasts[meter_id][name]):
                failures[meter_id] = Failure(f"{name} failed: {NOT_FINITE}")
            start = stop
    return {**forecasts, **failures}
