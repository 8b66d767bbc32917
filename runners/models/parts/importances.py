"""Works out how much a fitted estimator leans on each input, from its weights or from its forecasts."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from runners.models.base import Model
from runners.panel import Panel, Rows, Values

LOAD_HISTORY = "load history"
"""The past load, which estimators read directly as well as through features."""
_MOST_METERS = 6
_DAYS = 42


def shares(names: Sequence[str], weights: Values) -> dict[str, float]:
    """Weights summed by name, as shares of their total."""
    total = float(sum(weights))
    if not total:
        return {}
    summed = dict.fromkeys(names, 0.0)
    for name, weight in zip(names, weights, strict=True):
        summed[name] += float(weight) / total
    return summed


def importance_sample(panel: Panel, origins: Rows, first: Collection[str] = ()) -> tuple[Panel, Rows]:
    """A few of the meters, starting with those in `first`, and an origin on each of their newest days."""
    ranked = sorted(
        np.unique(panel.meter_of(origins)).tolist(), key=lambda n: panel.meter_ids[n] not in first
    )
    chosen = sorted(ranked[:_MOST_METERS])
    some = panel.only(chosen)
    daily = [
        panel.origins_of(meter, origins)[:: -panel.steps_per_day][:_DAYS][::-1] + start
        for meter, start in zip(chosen, some.meters["start"], strict=True)
    ]
    return some, np.concatenate(daily)


def displacement_importances(
    model: Model, panel: Panel, origins: Rows, features: Iterable[str]
) -> dict[str, float]:
    """Each input's share of how far the forecasts move when it is taken from ten and a half days earlier."""
    usual = model.predict(panel, origins).kwh
    rows = np.arange(panel.series.height)
    first = panel.known_rows(rows)[0]
    back = 21 * panel.steps_per_day // 2
    earlier = np.maximum(rows - back, first)
    sizes = np.bincount(panel.meter_of(origins), usual.std(axis=1))[panel.meter_of(origins)] + 1e-9

    def moved(name: str) -> float:
        columns = ["kwh", "is_filled"] if name == LOAD_HISTORY else [name]
        frames: dict[str, Any] = {}
        for field in ("series", "by_origin", "by_ts", "by_pair"):
            frame: pl.DataFrame = getattr(panel, field)
            present = pl.col(set(columns) & set(frame.columns))
            frames[field] = frame.with_columns(
                present.shift(back * panel.horizon) if field == "by_pair" else present.gather(earlier)
            )
        return float(
            (np.abs(model.predict(replace(panel, **frames), origins).kwh - usual).mean(1) / sizes).sum()
        )

    names = [LOAD_HISTORY, *features]
    return shares(names, np.array([moved(name) for name in names]))
