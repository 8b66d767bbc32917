"""What validation says about each meter: its weights and bands. Then its backtest under them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from runners import ensemble
from runners.bands import Band, Spread, replayed_scales, volatility
from runners.blending import blended, is_young, limits, never_negative
from runners.ensemble import ENSEMBLE, Weights, combine
from runners.models.base import Forecast
from runners.models.catalogue import BASELINES
from runners.panel import Panel, Rows, Values
from runners.saved import Blend
from runners.tasks import Member


@dataclass(frozen=True)
class Trial:
    """Every member's forecasts for one meter. With too little data, `validation` has no origins."""

    panel: Panel
    validation: Rows
    actual: Values
    """Validation's targets, as far as they were known when the test period began."""
    validated: dict[str, Forecast]
    test: Rows
    tested: dict[str, Forecast]

    @property
    def meter_id(self) -> str:
        return self.panel.meter_ids[0]

    @cached_property
    def volatility(self) -> Values:
        return volatility(self.panel, self.validation)

    @cached_property
    def own_weights(self) -> Weights:
        return ensemble.best_weights(self.validated, self.actual)

    def spread(self, weights: Weights) -> Spread:
        return Spread.around(combine(self.validated, weights), self.volatility)

    def blend(self, weights: Weights) -> Blend:
        return Blend(weights, Band.calibrate(self.spread(weights), self.actual))


@dataclass(frozen=True)
class Fleet:
    """What the validated meters of the pool have in common."""

    weights: Weights
    cold_start: Blend | None


def assess_fleet(trials: Sequence[Trial], members: Mapping[str, Member], pooled: Sequence[str]) -> Fleet:
    validated = [trial for trial in trials if trial.validation.size]
    weights = ensemble.fleet_weights([trial.own_weights for trial in validated], list(members))
    shared: Weights = {}
    for name, weight in weights.items():
        # A new meter has no model of its own, so the one that it would start from stands in.
        if (source := members[name].starts_from or name) in pooled and source not in BASELINES:
            shared[source] = shared.get(source, 0) + weight
    able = [trial for trial in validated if shared and shared.keys() <= trial.validated.keys()]
    if not able:
        return Fleet(weights, None)
    shared = ensemble.normalised(shared)
    return Fleet(weights, Blend(shared, Band.typical([trial.blend(shared).band for trial in able])))


def choose_blends(trial: Trial, fleet: Fleet, means_of_the_best: bool) -> dict[str, Blend]:
    """For each model to be backtested: the members alone, any means of them, and the ensemble."""
    if not trial.validation.size:
        neutral = Band.neutral(trial.panel.horizon)
        cold = (
            fleet.cold_start
            if fleet.cold_start and fleet.cold_start.weights.keys() <= trial.tested.keys()
            else None
        )
        return {name: Blend({name: 1.0}, neutral) for name in trial.tested} | (
            {ENSEMBLE: cold} if cold else {}
        )
    weights = {name: {name: 1.0} for name in trial.validated}
    if means_of_the_best:
        weights |= ensemble.means_of_the_best(trial.validated, trial.actual)
    else:
        weights[ENSEMBLE] = ensemble.shrunk_weights(
            trial.validated, trial.actual, trial.own_weights, fleet.weights
        )
    return {name: trial.blend(chosen) for name, chosen in weights.items()}


def validation_scores(trial: Trial, blends: Mapping[str, Blend]) -> dict[str, tuple[float, float]]:
    """Each model's MAE and MAPE."""
    if not trial.validation.size:
        return {}
    kwh = {name: combine(trial.validated, blend.weights).kwh for name, blend in blends.items()}
    return {
        name: (ensemble.mae(kwh[name], trial.actual), ensemble.mape(kwh[name], trial.actual)) for name in kwh
    }


def backtest(trial: Trial, blends: Mapping[str, Blend]) -> pl.DataFrame:
    """One row per model and test origin, with kwh, p10 and p90 as arrays."""
    panel, origins = trial.panel, trial.test
    actual = panel.column("actual_kwh")[panel.step_rows(origins)]
    usual, young, floored = (
        volatility(panel, origins),
        is_young(panel, origins),
        never_negative(panel, origins),
    )
    frames = []
    for name in dict.fromkeys([*blends, ENSEMBLE]):
        spread = blended(trial.tested, blends.get(name), usual, young & (name == ENSEMBLE))
        scale = replayed_scales(panel, origins, spread.misses(actual))
        frame = pl.DataFrame(limits(spread, scale, floored))
        frames.append(frame.with_columns(model=pl.lit(name), origin=panel.series["ts"].gather(origins)))
    return pl.concat(frames).with_columns(meter_id=pl.lit(trial.meter_id))
