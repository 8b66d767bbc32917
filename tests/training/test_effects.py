"""What a feature that is measured at the origin is found to do to the load."""

import numpy as np
import polars as pl
import pytest

from runners.models.network.effects import coming, effects_at_origin
from runners.panel import Panel


@pytest.mark.parametrize(("steps_per_day", "days_ahead"), [(24, 1), (96, 1), (96, 7)])
def test_an_effect_that_fades_is_found_at_every_step_and_noise_has_none(steps_per_day, days_ahead):
    rng, rows, horizon = np.random.default_rng(0), 120 * steps_per_day, days_ahead * steps_per_day
    origins = np.arange(7 * steps_per_day, rows - horizon, steps_per_day // 3)
    features = pl.DataFrame({name: rng.normal(size=rows).astype(np.float32) for name in ("doors", "noise")})
    meters = pl.DataFrame({"meter_id": ["a"], "start": [0], "stop": [rows], "delay": [0]})
    series, nothing = pl.DataFrame({"local_step": np.arange(rows)}), pl.DataFrame()
    panel = Panel(steps_per_day, horizon, meters, series, features, nothing, nothing)
    doors = features["doors"].to_numpy()
    unusual = doors[origins] - np.mean([doors[origins - day * steps_per_day] for day in range(1, 8)], axis=0)
    planted = 5 * unusual[:, None] * np.exp(-(np.arange(horizon) * 24 // steps_per_day) / 9)

    [effect] = effects_at_origin(panel, features.columns, origins, planted + rng.normal(size=planted.shape))

    missed = effect.kwh(*coming(panel, "doors", origins)) - planted
    assert effect.feature == "doors" and np.abs(missed).mean(axis=0).max() < 0.5
