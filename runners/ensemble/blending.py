"""Blends members' forecasts into the served one, in backtests and live alike."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from runners.ensemble.bands import Band, Spread
from runners.ensemble.weights import Weights, combine
from runners.members import Members, earliest_member
from runners.models.base import Forecast
from runners.panel import Panel, Rows, Values

SHORT_HISTORY_DAYS = 12
"""With less history than this at an origin, the forecast is that of `earliest_member` alone."""
FALLBACK = "previous_day"
"""It serves until there is enough history for any other member."""


@dataclass(frozen=True)
class Blend:
    """How a meter's forecast is made from its members'."""

    weights: Weights
    band: Band
    usual_overdue: int = 0
    """By how many steps the readings were overdue in validation, which the band already allows for."""

    @classmethod
    def of(cls, member: str, horizon: int) -> "Blend":
        """One member, with its band as it gives it."""
        return cls({member: 1.0}, Band.neutral(horizon))

    def spread(
        self, forecasts: Mapping[str, Forecast], members: Members, volatility: Values, overdue: Rows
    ) -> Spread:
        spread = self.band.apply(Spread.around(combine(forecasts, self.weights), volatility))
        if any(members[name].takes_late_readings for name in self.weights):
            return spread
        # The other estimators take a filled load for a reading.
        widening = self.band.widening(np.maximum(overdue - self.usual_overdue, 0))
        return spread.scaled(widening, widening)


def history_days(panel: Panel, origins: Rows) -> Values:
    first, newest = panel.known_rows(origins)
    return ((newest - first + 1) / panel.steps_per_day).astype(np.float32)


def days_needed(forecasts: Mapping[str, Forecast], members: Members, blend: Blend | None) -> float:
    """How many days of history it takes before `blended` does more than repeat the previous day."""
    earliest = earliest_member(members, forecasts)
    alone = earliest.days_needed or 0 if earliest else np.inf
    return min(alone, SHORT_HISTORY_DAYS if blend else np.inf)


def blended(
    forecasts: Mapping[str, Forecast],
    members: Members,
    blend: Blend | None,
    volatility: Values,
    days: Values,
    overdue: Rows,
) -> Spread:
    """Gives the served forecast: the blend's, or with a short history one member's or the baseline's.

    `days` is the history at each origin, and `overdue` is as `overdue_steps` gives it.
    """
    stages = []
    if earliest := earliest_member(members, forecasts):
        stages.append((Blend.of(earliest.name, volatility.shape[1]), earliest.days_needed or 0))
    if blend:
        stages.append((blend, SHORT_HISTORY_DAYS))
    spread = Spread.around(forecasts[FALLBACK], volatility)
    for stage, needed in stages:
        has_enough = days >= needed
        if has_enough.any():
            spread = stage.spread(forecasts, members, volatility, overdue).where(has_enough, spread)
    return spread


def limits(spread: Spread, scale: Values, never_negative: np.ndarray) -> dict[str, Values]:
    """Gives kwh, p10 and p90. `scale` and `never_negative` are per origin."""
    floor = np.where(never_negative, 0, -np.inf).astype(np.float32)[:, None]
    return {
        "kwh": np.maximum(spread.kwh, floor),
        "p10": np.maximum(spread.kwh - spread.below * scale[:, None], floor),
        "p90": np.maximum(spread.kwh + spread.above * scale[:, None], floor),
    }


def never_negative(panel: Panel, origins: Rows) -> np.ndarray:
    """True where the meter has not exported in the last fortnight, so that it is not forecast to."""
    first, newest = panel.known_rows(origins)
    exports = np.concatenate([[0], (panel.column("kwh") < 0).cumsum()])
    return exports[newest + 1] == exports[np.maximum(first, newest + 1 - 14 * panel.steps_per_day)]
