"""Runs every member over a batch of meters, on validation and on test."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import numpy as np

from runners.assessing import Trial
from runners.blending import is_young
from runners.checkpoints import Checkpoints
from runners.panel import Panel, Rows
from runners.plan import Plan
from runners.split import origins_between
from runners.tasks import Fits, Forecasts, Lessons, forecast_with, is_finite, part, try_out
from runners.workers import Failure, Workers
from warehouse.progress import say

FEWEST_TRAINING_DAYS, FEWEST_VALIDATION_DAYS = 14, 4


@dataclass
class Tried:
    trials: list[Trial] = field(default_factory=list)
    lessons: dict[tuple[str, str], Lessons] = field(default_factory=dict)
    """By member and meter."""
    failures: list[tuple[str, str]] = field(default_factory=list)
    """A meter and a message."""


def has_enough_to_train(plan: Plan, panel: Panel) -> bool:
    _, origins = plan.split.training(panel, plan.split.validate_from)
    return origins.size >= FEWEST_TRAINING_DAYS * panel.steps_per_day


def try_batch(
    plan: Plan, panel: Panel, pooled: Mapping[str, Fits], workers: Workers, checkpoints: Checkpoints
) -> Tried:
    tried = Tried([_empty_trial(plan, panel.only([meter])) for meter in range(panel.meters.height)])
    tasks: dict[tuple, Callable] = {}
    for trial in tried.trials:
        stages = [(plan.split.validate_from, trial.validation), (plan.split.test_from, trial.test)]
        if trial.validation.size and has_enough_to_train(plan, trial.panel):
            for member in (member for member in plan.members.values() if not member.pooled):
                tasks[member, (trial.meter_id,)] = partial(
                    try_out, member, trial.panel, plan.split, stages, pooled.get(member.starts_from or "")
                )
    own, done = len(tasks), 0
    by_id = {trial.meter_id: trial for trial in tried.trials}
    # Meters go to pooled models a few at a time: enough to spread the cost of restoring one, and to
    # fill the cores.
    chunks = np.array_split(np.arange(len(by_id)), min(len(by_id), 2 * workers.slots) or 1)
    for name, fits in pooled.items():
        for chunk in (chunk for chunk in chunks if chunk.size):
            some = panel.only(chunk.tolist())
            offset = list(zip(some.meter_ids, some.meters["start"], strict=True))
            validation = np.concatenate([by_id[meter].validation + start for meter, start in offset])
            test = np.concatenate([by_id[meter].test + start for meter, start in offset])
            task = partial(
                forecast_with, plan.members[name], some, [(fits.files[0], validation), (fits.files[1], test)]
            )
            tasks[plan.members[name], tuple(some.meter_ids)] = task

    for (member, meter_ids), result in checkpoints.resume(workers, tasks):
        _collect(tried, member.name, [by_id[meter] for meter in meter_ids], result)
        done += not member.pooled
        if not member.pooled and (own <= 50 or done % 10 == 0):
            say(f"  {done} of {own}: {member.name} on {meter_ids[0]}")
    for trial in tried.trials:
        # Results arrive in any order, and sums of floats must not.
        for forecasts in (trial.validated, trial.tested):
            for name in (name for name in plan.members if name in forecasts):
                forecasts[name] = forecasts.pop(name)
    return tried


def _empty_trial(plan: Plan, panel: Panel) -> Trial:
    split = plan.split
    validation = origins_between(panel, split.validate_from, split.test_from, plan.validate_every)
    validation = validation[~is_young(panel, validation)]
    actual = split.with_targets_known(panel, split.test_from).targets(validation)
    days = np.isfinite(actual).sum() / panel.horizon * plan.validate_every / panel.steps_per_day
    keep = np.isfinite(actual).any(axis=1) & (days >= FEWEST_VALIDATION_DAYS)
    test = origins_between(
        panel, split.test_from, min(split.test_until, _known_until(panel)), plan.backtest_every
    )
    return Trial(panel, validation[keep], actual[keep], {}, test, {})


def _known_until(panel: Panel) -> datetime:
    """The end of the meter's newest known interval."""
    return panel.series["ts"][max(0, panel.series.height - panel.horizon - panel.meters["delay"][0])]


def _collect(tried: Tried, member: str, trials: list[Trial], result: Forecasts | Failure) -> None:
    validated_rows = tested_rows = slice(0, 0)
    for trial in trials:
        if isinstance(result, Failure):
            tried.failures.append((trial.meter_id, f"{member} failed: {result.message}"))
            continue
        validated_rows, tested_rows = _next(validated_rows, trial.validation), _next(tested_rows, trial.test)
        validated = part(result.each[0], validated_rows)
        tested = part(result.each[1], tested_rows)
        if is_finite(validated) and is_finite(tested):
            trial.validated[member], trial.tested[member] = validated, tested
            tried.lessons[member, trial.meter_id] = result.lessons
        else:
            tried.failures.append((trial.meter_id, f"{member} failed: its forecast was not a finite number"))


def _next(previous: slice, origins: Rows) -> slice:
    return slice(previous.stop, previous.stop + origins.size)
