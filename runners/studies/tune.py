"""`tune`: a search over one estimator's settings, on time-ordered folds of the validation period."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from sklearn.model_selection import ParameterGrid, ParameterSampler

from runners.ensemble.scores import mae
from runners.frames import load_panel
from runners.members import Member, features_read
from runners.models.catalogue import make_estimator
from runners.panel import Values
from runners.studies.folds import Fold, make_folds, predict_folds
from runners.studies.spaces import SPACES, Space
from runners.training.plan import Plan, TrainOptions
from runners.training.split import FEWEST_TRAINING_DAYS
from runners.training.train import build_and_plan
from runners.workers import Failure, Workers
from warehouse.config.project import Project
from warehouse.errors import MetercastError, UsageError, among_known
from warehouse.progress import count, say
from warehouse.session import Session

RANDOM_TRIALS = 20
_METERS = 4
"""How many meters an estimator fitted per meter is tried on, unless some are named."""


@dataclass(frozen=True)
class Search:
    model: str
    recipe: str | None = None
    space: Space = field(default_factory=dict)
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    method: str = "random"
    trials: int | None = None
    folds: int = 5
    budget: timedelta = timedelta(minutes=10)
    meter_ids: Sequence[str] = ()


def tune(project: Project, search: Search, workers: Workers) -> pl.DataFrame:
    """Gives the trials, best first. Each is recorded as it ends, so an interruption loses none."""
    deadline = time.monotonic() + search.budget.total_seconds()
    started_at = datetime.now(UTC)
    candidates = _candidates(search, project.file.train.seed)
    plan = build_and_plan(project, TrainOptions(search.recipe, [search.model], search.settings))
    member = plan.members[search.model]
    for settings in candidates:
        make_estimator(member.name, {**member.settings, **settings})
    folds = list(_folds(project, plan, member, search))
    if not folds:
        raise MetercastError(f"No fold has readings to score and {FEWEST_TRAINING_DAYS} days to learn from.")
    about = {"started_at": started_at, "recipe": plan.recipe.name, "model": member.name}
    rows: list[dict] = []
    for trial, settings in enumerate(candidates):
        if rows and time.monotonic() + np.mean([row["seconds"] for row in rows]) > deadline:
            say(f"The budget allows no more, so {count(len(candidates) - trial, 'trial')} did not run.")
            break
        row = {"trial": trial, "settings": json.dumps(settings, sort_keys=True)}
        row |= _attempt(replace(member, settings={**member.settings, **settings}), plan, folds, workers)
        outcome = row["failure"] or f"{row['error']:.3f}"
        say(f"  {trial + 1} of {len(candidates)}: {row['settings']}: {outcome}")
        rows.append(row)
        recorded = pl.DataFrame([about | row | {"seen_until": plan.split.test_from}])
        with Session.writing(project, catch_up=False) as session:
            session.studies.record({"tune_trials": recorded}, replace=False)
    if all(row["failure"] for row in rows):
        raise MetercastError(f"Every trial failed, the first with: {rows[0]['failure']}")
    trials = pl.DataFrame(rows, infer_schema_length=None).drop("fold_errors")
    return trials.sort("error", "trial", nulls_last=True)


def _candidates(search: Search, seed: int) -> list[dict[str, Any]]:
    """Lists the settings to try. The present ones come first, so the winner is never worse than those."""
    fixed = dict(search.settings.get(search.model, {}))
    usual = {name: values for name, values in SPACES.get(search.model, {}).items() if name not in fixed}
    space = dict(search.space or usual)
    if not space:
        make_estimator(search.model, fixed)
        raise UsageError(f"Say what to try for {search.model}, as in --try 'SETTING=[1, 2, 3]'.")
    grid = ParameterGrid(space)
    if search.method == "grid":
        drawn = islice(grid, search.trials)
    else:
        drawn = ParameterSampler(space, min(search.trials or RANDOM_TRIALS, len(grid)), random_state=seed)
    return [fixed, *(fixed | settings for settings in drawn)]


def _folds(project: Project, plan: Plan, member: Member, search: Search) -> Iterator[Fold]:
    named = among_known("meter", search.meter_ids, set(plan.meters["meter_id"]))
    panel = load_panel(
        project, features_read(plan.features, plan.members.values()), named or plan.pool
    ).until(plan.split.test_from)
    longest = np.argsort((panel.meters["start"] - panel.meters["stop"]).to_numpy(), kind="stable")
    for own in [panel] if member.pooled else [panel.only([int(n)]) for n in longest[: len(named) or _METERS]]:
        yield from make_folds(own, plan.split, plan.grid, search.folds, plan.validate_every)


def _attempt(member: Member, plan: Plan, folds: Sequence[Fold], workers: Workers) -> dict[str, Any]:
    started = time.monotonic()
    results = predict_folds(member, folds, plan.split, workers)
    row = {"error": None, "fold_errors": None, "seconds": time.monotonic() - started, "failure": None}
    if isinstance(results, Failure):
        return row | {"failure": results.message}
    errors: dict[datetime, list[float]] = {}
    for fold, result in zip(folds, results, strict=True):
        errors.setdefault(fold.cut, []).append(_error(fold, result.each[0].kwh))
    means = [float(np.mean(errors[cut])) for cut in sorted(errors)]
    return row | {"error": float(np.mean(means)), "fold_errors": means}


def _error(fold: Fold, kwh: Values) -> float:
    """Gives MAE as a percentage of the mean size of the load, with each meter counting alike."""
    actual = fold.panel.targets(fold.origins)
    meters = fold.panel.meter_of(fold.origins)
    errors = []
    for meter in np.unique(meters):
        own = actual[meters == meter]
        size = mae(np.zeros_like(own), own)
        if size:
            errors.append(100 * mae(kwh[meters == meter], own) / size)
    return float(np.mean(errors))
