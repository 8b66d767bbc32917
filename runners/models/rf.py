"""scikit-learn's random forest, with an output per step. The defaults are the published settings.

The library keeps a whole horizon of doubles at every node, which comes to gigabytes. Here trees are grown a
few at a time and only their splits are kept, with each leaf pointing into one table of distinct forecasts.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from runners.models.base import Forecast
from runners.models.papers.array_model import ArrayModel
from runners.models.parts.importances import shares
from runners.models.parts.inputs import Inputs
from runners.models.parts.scaling import standard
from runners.models.parts.threads import thread_limit
from runners.panel import Panel, Rows, Values

_TREES_AT_A_TIME = 16
_LEAF = -2


@dataclass(kw_only=True)
class Rf(ArrayModel):
    trees: int = 200
    max_depth: int = 45
    leaf_size: int = 1
    max_features: float = 1.0
    ahead: bool = True
    """Reads the features about three steps across the horizon. Otherwise those about the first."""

    def fit(self, panel: Panel, origins: Rows) -> None:
        inputs = Inputs(panel)
        origins, targets = inputs.whole_targets(origins)
        steps = self._steps(inputs)
        self.arrays = {"means": standard(inputs.row(origins, steps))[2]}
        rows = self._rows(inputs, origins)
        generator = np.random.RandomState(self.seed)
        forecasts: dict[bytes, int] = {}
        gains = np.zeros(rows.shape[1], np.float32)
        for first in range(0, self.trees, _TREES_AT_A_TIME):
            forest = RandomForestRegressor(
                min(_TREES_AT_A_TIME, self.trees - first),
                max_depth=self.max_depth,
                min_samples_leaf=self.leaf_size,
                max_features=float(self.max_features),
                random_state=generator,
                n_jobs=thread_limit(),
            ).fit(rows, targets if panel.horizon > 1 else targets[:, 0])
            for number, grown in enumerate(forest.estimators_, first):
                self._keep(number, grown.tree_, forecasts)
                gains += grown.feature_importances_
        self.arrays["forecasts"] = np.frombuffer(b"".join(forecasts), np.float32).reshape(-1, panel.horizon)
        self.shares = shares(inputs.row_names(steps.size), gains)

    def predict(self, panel: Panel, origins: Rows) -> Forecast:
        rows = self._rows(Inputs(panel), origins)
        total = np.zeros((origins.size, panel.horizon))
        for tree in range(self.trees):
            total += self.arrays["forecasts"][self._leaves(tree, rows)]
        return Forecast((total / self.trees).astype(np.float32))

    def _keep(self, number: int, tree: Any, forecasts: dict[bytes, int]) -> None:
        """Stores one tree's splits and leaves. A left child follows its parent, and so needs no link."""
        is_leaf = tree.feature == _LEAF
        links = tree.children_right.astype(np.int32)
        values = tree.value[is_leaf, :, 0].astype(np.float32)
        links[is_leaf] = [forecasts.setdefault(value.tobytes(), len(forecasts)) for value in values]
        # Rounded down, a threshold parts single-precision inputs exactly as it did in double.
        nearest = tree.threshold.astype(np.float32)
        thresholds = np.where(nearest > tree.threshold, np.nextafter(nearest, np.float32("-inf")), nearest)
        self.arrays[f"features/{number}"] = tree.feature.astype(np.min_scalar_type(-tree.n_features))
        self.arrays |= {f"thresholds/{number}": thresholds, f"links/{number}": links}

    def _leaves(self, tree: int, rows: Values) -> np.ndarray:
        features, thresholds, links = (
            self.arrays[f"{part}/{tree}"] for part in ("features", "thresholds", "links")
        )
        nodes = np.zeros(len(rows), np.int64)
        moving = np.arange(len(rows))
        while (moving := moving[features[nodes[moving]] != _LEAF]).size:
            at = nodes[moving]
            nodes[moving] = np.where(rows[moving, features[at]] <= thresholds[at], at + 1, links[at])
        return links[nodes]

    def _steps(self, inputs: Inputs) -> Rows:
        return inputs.spaced_steps(3 if self.ahead else 1)

    def _rows(self, inputs: Inputs, origins: Rows) -> Values:
        rows = inputs.row(origins, self._steps(inputs))
        return np.where(np.isfinite(rows), rows, self.arrays["means"])
