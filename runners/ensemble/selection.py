"""Chooses each meter's weights and band from how its members did on validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np

from runners.ensemble import weights as weighing
from runners.ensemble.bands import Band, Spread, volatility
from runners.ensemble.blending import Blend
from runners.ensemble.scores import mae, mape
from runners.ensemble.weights import ENSEMBLE, Weights, combine
from runners.members import Members, earliest_member
from runners.models.base import Forecast
from runners.models.catalogue import BASELINES
from runners.panel import Panel, Rows, Values

_BAND_DAYS = 30


@dataclass(frozen=True)
class MeterForecasts:
    """Every member's forecasts for one meter. With too little data, `validation` has no origins."""

    panel: Panel
    members: Members
    validation: Rows
    actual: Values
    """Validation's targets, as far as they were known when the test period began."""
    validated: dict[str, Forecast]
    test: Rows
    tested: dict[str, Forecast]

    @property
    def meter_id(self) -> str:
        return self.panel.meter_ids[0]

    @property
    def usual_overdue(self) -> int:
        meters = self.panel.meters
        return meters["usual_overdue"][0] if "usual_overdue" in meters else 0

    @cached_property
    def volatility(self) -> Values:
        return volatility(self.panel, self.validation)

    @cached_property
    def days(self) -> int:
        """How many days validation has origins on."""
        return np.unique(self.validation // self.panel.steps_per_day).size

    @cached_property
    def own_weights(self) -> Weights:
        return weighing.best_weights(self.validated, self.actual)

    def spread(self, weights: Weights) -> Spread:
        return Spread.around(combine(self.validated, weights), self.volatility)

    def blend(self, weights: Weights) -> Blend:
        band = Band.calibrate(self.spread(weights), self.actual)
        if any(self.members[name].is_calibrated for name in weights):
            band = band.damped(self.days / (self.days + _BAND_DAYS))
        return Blend(weights, band, self.usual_overdue)

    def scores(self, weights: Weights) -> list[float | None]:
        """Gives the MAE and MAPE on validation."""
        if not self.validation.size:
            return [None, None]
        kwh = combine(self.validated, weights).kwh
        scores = mae(kwh, self.actual), mape(kwh, self.actual)
        return [None if isnan(score) else score for score in scores]


@dataclass(frozen=True)
class FleetPrior:
    """What the validated meters of the pool have in common."""

    weights: Weights
    cold_start: Blend | None
    is_large: bool


def fleet_prior(
    meters: Sequence[MeterForecasts], members: Members, pooled: Sequence[str], *, is_large: bool
) -> FleetPrior:
    validated = [meter for meter in meters if meter.validation.size]
    weights = weighing.fleet_weights([meter.own_weights for meter in validated], list(members))
    # A new meter has no estimator of its own.
    shared = {name: weight for name, weight in weights.items() if name in pooled and name not in BASELINES}
    able = [meter for meter in validated if shared and shared.keys() <= meter.validated.keys()]
    if not able:
        earliest = earliest_member(members, pooled)
        untrained = Blend.of(earliest.name, meters[0].panel.horizon) if meters and earliest else None
        return FleetPrior(weights, untrained, is_large)
    if is_large:
        shared = weighing.with_one_pass(shared, members)
    shared = weighing.normalised(shared)
    band = Band.typical([meter.blend(shared).band for meter in able])
    return FleetPrior(weights, Blend(shared, band), is_large)


def choose_blends(meter: MeterForecasts, fleet: FleetPrior, means_of_the_best: bool) -> dict[str, Blend]:
    """Gives the blends to backtest: each member alone, any means of them, and the ensemble."""
    if not meter.validation.size:
        blends = {name: Blend.of(name, meter.panel.horizon) for name in meter.tested}
        if fleet.cold_start and fleet.cold_start.weights.keys() <= meter.tested.keys():
            blends[ENSEMBLE] = fleet.cold_start
        return blends
    weights = {name: {name: 1.0} for name in meter.validated}
    if means_of_the_best:
        weights |= weighing.means_of_the_best(meter.validated, meter.actual)
    else:
        weights[ENSEMBLE] = weighing.shrunk_weights(
            meter.validated,
            meter.members,
            meter.actual,
            meter.own_weights,
            fleet.weights,
            meter.days,
            is_large=fleet.is_large,
        )
    return {name: meter.blend(chosen) for name, chosen in weights.items()}
