"""Gradient-boosted trees, pooled over meters, with the step as an input."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import xgboost
from safetensors import numpy as safetensors

from runners.models.base import Forecast, Model
from runners.models.parts.importances import LOAD_HISTORY, shares
from runners.models.parts.similar_days.features import Features, learn_moments
from runners.models.parts.similar_days.history import CONTEXT_DAYS, History
from runners.models.parts.similar_days.naive_forecasts import Columns, NaiveForecasts, naive_forecasts, table
from runners.models.parts.steps import sample_steps, whole_horizons
from runners.panel import Panel, Rows, Values

STEPS_PER_ORIGIN = 2
ROWS_PER_ROOT_DAY = 2500
WEATHER_OUTAGES = 0.04
SMOOTHING = 0.1
"""In spreads. Errors beyond it weigh as in the MAE, and smaller ones as in the RMSE."""


@dataclass(kw_only=True)
class Trees(Model):
    """Learns what to add to the median of a few simple forecasts. Every fit starts afresh."""

    pooled: ClassVar[bool] = True
    context_days: ClassVar[int] = CONTEXT_DAYS

    rounds: int = 120
    depth: int = 7
    learning_rate: float = 0.12
    max_rows: int = 150_000
    """The sample of (origin, step) rows grows with the square root of the data, up to this."""

    def fit(self, panel: Panel, origins: Rows) -> None:
        rng = np.random.default_rng(self.seed)
        self._moments = learn_moments(panel, origins)
        days = len(origins) / panel.steps_per_day
        rows = min(ROWS_PER_ROOT_DAY * days**0.5, len(origins) * panel.horizon, self.max_rows)
        some = np.sort(rng.choice(origins, int(rows) // STEPS_PER_ORIGIN + 1))
        steps = sample_steps(rng, len(some), STEPS_PER_ORIGIN, panel.horizon)
        features = Features(History(panel), self._moments)
        known = naive_forecasts(features, some, steps)
        # A weather feed fails sooner or later, so some examples go without.
        by_origin, _, by_pair = known.features
        for columns, grain in ((by_origin, features.origin), (by_pair, features.pair)):
            failed = rng.random((len(some), 1, 1)) < WEATHER_OUTAGES
            columns.values[np.broadcast_to(failed & grain.is_weather, columns.values.shape)] = np.nan
        inputs, names = _inputs(known)
        actual = known.level.scale(panel.column("target_kwh")[some[:, None] + steps])
        target = (actual - known.base).ravel()
        measured = ~np.isnan(target)
        target = np.nan_to_num(target)

        def absolute_error(fitted: Values, _: xgboost.DMatrix) -> tuple[Values, Values]:
            # Reweighted least squares. The true curvature vanishes for large errors, and overshoots.
            weight = measured / np.hypot(fitted - target, SMOOTHING)
            return (fitted - target) * weight, weight

        settings = {
            "max_depth": self.depth,
            "learning_rate": self.learning_rate,
            "min_child_weight": 100,
            "reg_lambda": 50,
            "colsample_bynode": 0.5,
            "max_bin": 64,
            "base_score": 0,
            "seed": self.seed,
        }
        examples = xgboost.QuantileDMatrix(inputs, target, max_bin=64)
        self._booster = xgboost.train(settings, examples, self.rounds, obj=absolute_error)
        self._booster.set_attr(names=json.dumps(names))

    def predict(self, panel: Panel, origins: Rows) -> Forecast:
        features = Features(History(panel), self._moments)
        forecasts = []
        for some, steps in whole_horizons(origins, panel.horizon, pairs=50_000):
            known = naive_forecasts(features, some, steps)
            correction = self._booster.inplace_predict(_inputs(known)[0]).reshape(steps.shape)
            forecasts.append(known.level.restore(known.base + correction))
        return Forecast(np.concatenate(forecasts))

    def save(self) -> dict[str, bytes]:
        return {
            "trees.ubj": bytes(self._booster.save_raw()),
            "moments.safetensors": safetensors.save({"moments": self._moments}),
        }

    def load(self, files: Mapping[str, bytes]) -> None:
        self._booster = xgboost.Booster(model_file=bytearray(files["trees.ubj"]))
        self._moments = safetensors.load(files["moments.safetensors"])["moments"]

    def importances(self) -> dict[str, float]:
        names = json.loads(str(self._booster.attr("names")))
        gains = self._booster.get_score(importance_type="total_gain")
        return shares(names, np.array([gains.get(f"f{place}", 0.0) for place in range(len(names))]))


def _inputs(known: NaiveForecasts) -> tuple[Values, list[str]]:
    target = Columns(
        np.stack([known.base, known.hours_ahead, known.day_share, known.is_workday, known.stays_alike], -1),
        [LOAD_HISTORY, "hours ahead", "time of day", "is_workday", "is_workday"],
    )
    return table([target, known.offsets, known.errors, known.context, *known.features])
