"""A group's band. Its meters' errors partly cancel, so it is a calibrated share of the sum of their bands."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from runners.assessing import Trial
from runners.bands import Band, Spread
from runners.saved import Blend


class GroupErrors:
    """Sums each group's validation errors and bands as its meters go by."""

    def __init__(self, groups: Mapping[str, Sequence[str]]) -> None:
        self._groups_of = groups
        self._sums: dict[str, dict[int, np.ndarray]] = {}

    def add(self, trial: Trial, blend: Blend) -> None:
        if not trial.validation.size or trial.meter_id not in self._groups_of:
            return
        spread = blend.band.apply(trial.spread(blend.weights))
        # Where a meter has no actual it leaves the sum, band and all.
        parts = np.stack([trial.actual - spread.kwh, spread.below, spread.above], axis=1)
        parts = np.where(np.isfinite(trial.actual)[:, None], parts, 0)
        for group in self._groups_of[trial.meter_id]:
            sums = self._sums.setdefault(group, {})
            for origin, part in zip(trial.panel.seconds()[trial.validation].tolist(), parts, strict=True):
                sums[origin] = sums.get(origin, 0) + part

    def bands(self) -> pl.DataFrame:
        rows = []
        for group, sums in self._sums.items():
            error, below, above = np.stack(list(sums.values()), axis=1)
            spread = Spread(np.zeros_like(error), below + 1e-12, above + 1e-12)
            band = Band.calibrate(spread, np.where(below > 0, error, np.nan))
            rows.append({"group_id": group, "below": band.below, "above": band.above})
        return pl.DataFrame(rows)
