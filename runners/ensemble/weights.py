"""Chooses weights over the members of a meter's ensemble, on validation."""

from collections.abc import Mapping, Sequence

import numpy as np

from runners.ensemble.scores import mae, mape
from runners.members import Members
from runners.models.base import Forecast
from runners.models.catalogue import BASELINES
from runners.panel import Values

ENSEMBLE = "ensemble"
Weights = dict[str, float]

_ROUNDS = 20
_SMALLEST_WEIGHT = 0.04


def combine(forecasts: Mapping[str, Forecast], weights: Weights) -> Forecast:
    """Takes the weighted mean. Its band is as wide as the mean band of the members that have one."""
    kwh = _mean([(weight, forecasts[name].kwh) for name, weight in weights.items()])
    banded = []
    for name, weight in weights.items():
        member = forecasts[name]
        if member.p10 is not None and member.p90 is not None:
            banded.append((weight, member.kwh - member.p10, member.p90 - member.kwh))
    if not banded:
        return Forecast(kwh)
    below = _mean([(w, low) for w, low, _ in banded])
    above = _mean([(w, high) for w, _, high in banded])
    return Forecast(kwh, kwh - below, kwh + above)


def _mean(weighted: Sequence[tuple[float, Values]]) -> Values:
    total = sum(weight for weight, _ in weighted)
    return np.sum(
        [values * np.float32(weight / total) for weight, values in weighted], axis=0, dtype=np.float32
    )


def best_weights(forecasts: Mapping[str, Forecast], actual: Values) -> Weights:
    """Adds whichever member most lowers the mean's MAE, again and again (Caruana et al., 2004)."""
    known = np.isfinite(actual)
    names = list(forecasts)
    errors = np.stack([(forecasts[name].kwh - actual)[known] for name in names])
    total = np.zeros_like(errors[0])
    picks = []
    for _ in range(_ROUNDS):
        picks.append(int(np.abs(total + errors).sum(axis=1).argmin()))
        total += errors[picks[-1]]
    return {names[pick]: picks.count(pick) / _ROUNDS for pick in sorted(set(picks))}


def fleet_weights(each: Sequence[Weights], names: Sequence[str]) -> Weights:
    """Averages the meters' own weights, with a fifth shared equally, since one period may mislead."""
    learnt = [name for name in names if name not in BASELINES] or names
    chosen = {name: float(np.mean([own.get(name, 0) for own in each])) if each else 0 for name in learnt}
    return normalised({name: 4 * share + 1 / len(learnt) for name, share in chosen.items()})


def shrunk_weights(
    forecasts: Mapping[str, Forecast],
    members: Members,
    actual: Values,
    own: Weights,
    fleet: Weights,
    days: float,
    *,
    is_large: bool = False,
) -> Weights:
    """Moves a meter's own best weights halfway to the fleet's and, the fewer `days` of validation there are,
    further towards members with `prior_days`. It keeps its own only if they did better by more than chance
    would explain.

    The result is never worse on validation than such a member alone, or than a baseline.
    """

    def error(weights: Weights) -> float:
        return mae(combine(forecasts, weights).kwh, actual)

    trusted = [name for name in forecasts if members[name].prior_days]
    prior = normalised({name: weight for name, weight in fleet.items() if name in forecasts})
    shrunk = {name: own.get(name, 0) + prior.get(name, 0) for name in forecasts}
    for name in trusted:
        shrunk[name] += 2 * members[name].prior_days / days
    shrunk = normalised({name: w for name, w in normalised(shrunk).items() if w >= _SMALLEST_WEIGHT})
    margin = max(0.05, 0.4 / days**0.5) if trusted else 0.05
    chosen = own if error(own) < (1 - margin) * error(shrunk) else shrunk
    if is_large:
        chosen = with_one_pass(chosen, members)
    chosen = min([*({name: 1.0} for name in trusted), chosen], key=error)
    baselines = [name for name in BASELINES if name in forecasts]
    if not baselines:
        return chosen
    baseline = min(baselines, key=lambda name: error({name: 1.0}))
    # A baseline's narrow lead seldom lasts, so it gets no more weight than it takes to match it.
    for tenths in range(10):
        mixed = {name: (10 - tenths) * weight for name, weight in chosen.items()}
        mixed[baseline] = mixed.get(baseline, 0) + tenths
        mixed = normalised(mixed)
        if error(mixed) <= error({baseline: 1.0}):
            return mixed
    return {baseline: 1.0}


def with_one_pass(weights: Weights, members: Members) -> Weights:
    """Gives the weight of all members that run in passes to the one that has most.

    Their passes are most of a fleet's hourly run.
    """
    slow = {name: weight for name, weight in weights.items() if members[name].runs_in_passes}
    if not slow:
        return weights
    others = {name: weight for name, weight in weights.items() if name not in slow}
    return others | {max(slow, key=slow.__getitem__): sum(slow.values())}


def means_of_the_best(forecasts: Mapping[str, Forecast], actual: Values) -> dict[str, Weights]:
    """Gives c2, c3 and so on: means of the best members by MAPE, or else MAE. The best is the ensemble."""
    score = mape if np.isfinite(mape(actual, actual)) else mae
    learnt = [name for name in forecasts if name not in BASELINES] or list(forecasts)
    ranked = sorted(learnt, key=lambda name: score(forecasts[name].kwh, actual))
    means = {f"c{size}": dict.fromkeys(ranked[:size], 1 / size) for size in range(2, len(ranked) + 1)}
    candidates = list(means.values()) or [{ranked[0]: 1.0}]
    return means | {
        ENSEMBLE: min(candidates, key=lambda weights: score(combine(forecasts, weights).kwh, actual))
    }


def normalised(weights: Weights) -> Weights:
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.items() if weight > 0}
