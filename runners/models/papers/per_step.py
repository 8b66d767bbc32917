"""Direct forecasting with one regressor per step."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from runners.models.papers.array_model import ArrayModel
from runners.models.parts.inputs import Inputs
from runners.panel import Rows, Values


@dataclass(kw_only=True)
class PerStep(ArrayModel):
    ahead: bool = True
    """Each regressor reads the features about its own step. Otherwise all read those about the first."""

    def rows(self, inputs: Inputs, origins: Rows) -> Iterator[Values]:
        """Each step's inputs."""
        return (inputs.row(origins, np.array([step * self.ahead])) for step in inputs.steps)

    def examples(self, inputs: Inputs, origins: Rows) -> Iterator[tuple[Values, Values]]:
        """Each step's inputs and targets, where there is a target. A step with none learns the mean load."""
        targets = inputs.targets(origins)
        for rows, target in zip(self.rows(inputs, origins), targets.T, strict=True):
            known = np.isfinite(target)
            if known.any():
                yield rows[known], target[known]
            else:
                yield rows, np.full_like(target, np.nanmean(targets))
