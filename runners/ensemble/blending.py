"""Blends members' forecasts into the served one, in backtests and live alike."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from runners.ensemble.bands import Band, Spread
from runners.ensemble.weights import Weights, combine
from runners.models.base import Forecast
from runners.models.catalogue import NETWORKS, PRETRAINED
from runners.panel import Panel, Rows, Values

SHORT_HISTORY_DAYS = 12
"""With less history than this at an origin, the forecast is `pretrained`'s alone, if that is a member."""
FIRST_DAYS = 2
"""With less than this, or with no `pretrained`, it is the previous day's."""
FALLBACK = "previous_day"


@dataclass(frozen=True)
class Blend:
    """How a meter's forecast is made from its members'."""

    weights: Weights
    band: Band

    @classmethod
    def of(cls, member: str, horizon: int) -> "Blend":
        """One member, with its band as it gives it."""
        return cls({member: 1.0}, Band.neutral(horizon))

    def spread(
        self, forecasts: Mapping[str, Forecast], volatility: Values, overdue: Rows | None = None
    ) -> Spread:
        spread = self.band.apply(Spread.around(combine(forecasts, self.weights), volatility))
        if overdue is None or not self.weights.keys().isdisjoint(NETWORKS):
            return spread
        # The other estimators take a filled load for a reading.
        return spread.scaled(widening := self.band.widening(overdue), widening)


def history_days(panel: Panel, origins: Rows) -> Values:
    first, newest = panel.known_rows(origins)
    return ((newest - first + 1) / panel.steps_per_day).astype(np.float32)


def is_baseline(members: Mapping[str, object], blend: Blend | None, days: float) -> bool:
    """Whether `blended` repeats the previous day, given these members and so many days of history."""
    return days < FIRST_DAYS if PRETRAINED in members else blend is None or days < SHORT_HISTORY_DAYS


def blended(
    forecasts: Mapping[str, Forecast],
    blend: Blend | None,
    volatility: Values,
    days: Values,
    overdue: Rows | None = None,
) -> Spread:
    """Gives the served forecast: the blend's, or with a short history `pretrained`'s or the baseline's.

    `days` is the history at each origin, and `overdue` is as `overdue_steps` gives it.
    """
    spread = Spread.around(forecasts[FALLBACK], volatility)
    alone = Blend.of(PRETRAINED, volatility.shape[1]) if PRETRAINED in forecasts else None
    for better, needed in ((alone, FIRST_DAYS), (blend, SHORT_HISTORY_DAYS)):
        if better and (enough := days[:, None] >= needed).any():
            pairs = zip(
                vars(better.spread(forecasts, volatility, overdue)).values(),
                vars(spread).values(),
                strict=True,
            )
            spread = Spread(*(np.where(enough, new, old) for new, old in pairs))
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
