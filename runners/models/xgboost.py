"""Gradient-boosted trees from XGBoost, one booster per step. The defaults are the published settings."""

from dataclasses import dataclass

import numpy as np
import xgboost

from runners.models.base import Forecast
from runners.models.papers.per_step import PerStep
from runners.models.parts.importances import shares
from runners.models.parts.inputs import Inputs
from runners.models.parts.scaling import scaled, standard, unscaled
from runners.panel import Panel, Rows

# gamma is in squared units of load. At the spread of the paper's buildings it means the same for any meter.
_SPREAD = 50


@dataclass(kw_only=True)
class Xgboost(PerStep):
    trees: int = 200
    eta: float = 0.1
    max_depth: int = 5
    colsample_bytree: float = 0.8
    subsample: float = 0.8
    gamma: float = 1.0

    def fit(self, panel: Panel, origins: Rows) -> None:
        inputs = Inputs(panel)
        names = inputs.row_names(1)
        load = standard(inputs.targets(origins)[..., None])
        settings = ("eta", "max_depth", "colsample_bytree", "subsample", "gamma", "seed")
        self.arrays = {"load": load}
        gains = np.zeros(len(names), np.float32)
        for step, (rows, target) in enumerate(self.examples(inputs, origins)):
            examples = xgboost.QuantileDMatrix(rows, scaled(target, load) * _SPREAD)
            booster = xgboost.train({name: getattr(self, name) for name in settings}, examples, self.trees)
            self.arrays[f"booster/{step}"] = np.frombuffer(booster.save_raw("ubj"), np.uint8)
            for feature, gain in booster.get_score(importance_type="total_gain").items():
                gains[int(feature.removeprefix("f"))] += gain
        self.shares = shares(names, gains)

    def predict(self, panel: Panel, origins: Rows) -> Forecast:
        steps = [
            xgboost.Booster(model_file=bytearray(self.arrays[f"booster/{step}"])).inplace_predict(rows)
            for step, rows in enumerate(self.rows(Inputs(panel), origins))
        ]
        return Forecast(unscaled(np.column_stack(steps) / _SPREAD, self.arrays["load"]))
