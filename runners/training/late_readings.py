"""Makes validation and backtests wait for readings as long as live jobs have had to."""

from dataclasses import replace

import numpy as np
import polars as pl

from runners.panel import Panel
from warehouse.features import FeatureSet


def as_delivered(panel: Panel, rhythms: pl.DataFrame, features: FeatureSet) -> Panel:
    """Gives the panel with each load known only from its delivery. `rhythms` is as `Store.rhythms` gives it.

    A feature about the origin that rests on readings keeps its value between deliveries.
    """
    late = panel.meters.with_row_index().join(rhythms, on="meter_id")
    if late.is_empty():
        return panel
    step = 86400 // panel.steps_per_day
    seconds = panel.seconds()
    declared = panel.known_after()
    known_after = declared.copy()
    usual_overdue = np.zeros(panel.meters.height, np.int64)
    for meter in late.iter_rows(named=True):
        rows = slice(meter["start"], meter["stop"])
        ends = seconds[rows] + step
        until_closing = (int(meter["closes_at"].timestamp()) - ends) % meter["period_seconds"]
        waited = -(-(until_closing + meter["wait_seconds"]) // step)
        known_after[rows] = np.maximum(declared[rows], 1 + waited)
        usual_overdue[meter["index"]] = (known_after[rows] - declared[rows]).mean()
    delivered = replace(
        panel,
        meters=panel.meters.with_columns(usual_overdue=usual_overdue),
        series=panel.series.with_columns(known_after=known_after),
    )
    every_row = np.arange(seconds.size)
    first, newest = delivered.known_rows(every_row)
    newest = np.maximum(newest, first)
    last_fresh = np.minimum(newest + declared[newest], every_row)
    held = [feature.name for feature in features.from_readings() if feature.grain == "origin"]
    return replace(delivered, by_origin=panel.by_origin.with_columns(pl.col(held).gather(last_fresh)))
