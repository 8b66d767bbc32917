"""The one training path: fit, choose and calibrate on validation, refit, backtest, refit, and save."""

import io
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

import polars as pl

from runners.ensemble.blending import FALLBACK, Blend, days_needed, history_days
from runners.ensemble.selection import FleetPrior, MeterForecasts, choose_blends, fleet_prior
from runners.ensemble.totals import GroupSums, band
from runners.ensemble.weights import ENSEMBLE
from runners.frames import load_panel
from runners.models.catalogue import BASELINES
from runners.panel import Panel
from runners.registry.version import POOL, ModelVersion, new_folder
from runners.training.backtest import backtest_batch, backtest_rows
from runners.training.plan import Plan, TrainOptions, make_plan
from runners.training.refit import fit_per_meter
from runners.training.result import TrainingResult
from runners.training.tasks import Fits, fit_at_cutoffs
from runners.training.verdicts import FittedEnsemble, judge_features
from runners.workers import Failure, Workers
from warehouse.batches import in_background
from warehouse.config.project import Project
from warehouse.errors import MetercastError
from warehouse.files import write_atomically
from warehouse.progress import count, say
from warehouse.records import MemberWeight, TrainedMeter
from warehouse.session import Session


def build_and_plan(project: Project, options: TrainOptions) -> Plan:
    """Builds any of the recipe's features that are not live, and plans the training on them."""
    with Session.writing(project, catch_up=False) as session:
        return make_plan(session, session.store.build_features(options.recipe_in(project).features), options)


def train_version(project: Project, plan: Plan, workers: Workers) -> TrainingResult:
    """Carries out the plan, and saves a model version without registering it.

    The backtest goes to Parquet files in its `staged_backtest`, so that a fleet's is never all in memory.
    """
    split = plan.split
    version = ModelVersion(
        folder=new_folder(project),
        recipe=plan.recipe.name,
        trained_until=split.test_from if plan.backtest_only else split.end,
        grid=plan.grid.seconds,
        features=plan.features,
        members=plan.members,
        read_as=dict(plan.meters.select("meter_id", "read_as").rows()),
    )
    result = TrainingResult(version)
    panel = load_panel(project, version.inputs, plan.pool)
    pooled = fit_pooled(plan, panel, (split.validate_from, split.test_from, version.trained_until), workers)
    for name in pooled.keys() - set(BASELINES):
        result.diagnostics[POOL, name] = pooled[name].diagnostics
        version.save_files(name, POOL, {} if plan.backtest_only else pooled[name].files[-1])
    groups = GroupSums(plan.groups)
    fleet = None
    done = 0
    # One batch's backtest is written while the workers forecast the next.
    with in_background() as start:
        for batch in (plan.pool, *plan.batches):
            panel = load_panel(project, version.inputs, batch) if fleet else panel
            say(f"Validating and backtesting meters {done + 1} to {done + len(batch)}.")
            meters = backtest_batch(plan, panel, pooled, workers, result)
            fleet = fleet or fleet_prior(meters, plan.members, list(pooled), is_large=plan.is_large)
            usable = [meter for meter in meters if set(BASELINES) <= meter.tested.keys()]
            selected = [(meter, _select(plan, meter, fleet, result)) for meter in usable]
            start(
                partial(
                    _stage_backtests, plan, selected, groups, version.staged_backtest, f"{done:07}.parquet"
                )
            )
            if not plan.backtest_only:
                fit_per_meter(result, panel, split, workers)
                if panel.custom and batch is plan.pool:
                    result.verdicts = judge_features(_fitted_ensembles(version, panel, fleet), workers)
            done += len(batch)
    _stage_groups(groups, version.staged_backtest)
    result.version = replace(version, cold_start=fleet.cold_start if fleet else None)
    result.version.save_manifest()
    return result


def fit_pooled(plan: Plan, panel: Panel, cuts: Sequence[datetime], workers: Workers) -> dict[str, Fits]:
    """Fits each pooled estimator at each cutoff. With too little data, gives those that need no fit."""
    fitted = {name: Fits([{}] * len(cuts)) for name in BASELINES}
    has_enough = plan.split.has_enough_to_fit(panel, cuts[0])
    tasks = {
        member: partial(fit_at_cutoffs, member, panel, plan.split, cuts, None)
        for member in plan.members.values()
        if member.pooled and member.name not in BASELINES and (has_enough or not member.needs_fit)
    }
    if tasks:
        say(f"Fitting {', '.join(member.name for member in tasks)} on {count(len(plan.pool), 'meter')}.")
    # An estimator that needs no fit is soon done, so the others share all of the cores.
    busy = replace(workers, slots=min(workers.slots, sum(member.needs_fit for member in tasks)))
    for member, fits in busy.run(tasks, "Fitting"):
        if isinstance(fits, Failure):
            raise MetercastError(f"{member.name} could not be fitted: {fits.message}")
        fitted[member.name] = fits
    return {name: fitted[name] for name in plan.members if name in fitted}


def _fitted_ensembles(version: ModelVersion, panel: Panel, fleet: FleetPrior) -> list[FittedEnsemble]:
    pooled = {name: version.files(name, POOL) for name, member in version.members.items() if member.pooled}
    ensembles = []
    for position, meter_id in enumerate(panel.meter_ids):
        blend = version.blends.get(meter_id, fleet.cold_start)
        weights = blend.weights if blend else {FALLBACK: 1.0}
        files = {name: pooled[name] if name in pooled else version.files(name, meter_id) for name in weights}
        ensembles.append(FittedEnsemble(panel.only([position]), version.members, weights, files))
    return ensembles


def _select(plan: Plan, meter: MeterForecasts, fleet: FleetPrior, result: TrainingResult) -> dict[str, Blend]:
    """Decides how the meter is served, and records that in the result. Gives the blends to backtest."""
    meter_id = meter.meter_id
    blends = choose_blends(meter, fleet, plan.recipe.means_of_the_best)
    scores = {name: meter.scores(blend.weights) for name, blend in blends.items()}
    only_baselines = plan.members.keys() <= set(BASELINES)
    needed = days_needed(meter.tested, plan.members, fleet.cold_start)
    if meter.validation.size and (only_baselines or meter.validated.keys() - set(BASELINES)):
        method = "validated"
        result.version.blends[meter_id] = blends[ENSEMBLE]
    elif history_days(meter.panel, meter.panel.last_origins())[0] >= needed:
        method = "cold start"
        say(f"{meter_id} has too little data to validate on, so the pooled estimators forecast it.")
    else:
        method = "baseline"
        wait = f"{needed} days" if fleet.cold_start else "about a month"
        blends.pop(ENSEMBLE, None)
        say(f"{meter_id} has too little data, so it gets a baseline forecast. More takes {wait}.")
    baseline_maes = [scores[name][0] for name in BASELINES]
    baseline = min((mae for mae in baseline_maes if mae is not None), default=None)
    reason = "backtest" if plan.backtest_only else "train"
    result.meters.append(TrainedMeter(meter_id, method, reason, scores.get(ENSEMBLE, [None])[0], baseline))
    weights = blends[ENSEMBLE].weights if ENSEMBLE in blends else {FALLBACK: 1.0}
    result.weights += [
        MemberWeight(meter_id, name, weights.get(name, 0.0), *scores[name])
        for name in blends
        if name != ENSEMBLE
    ]
    return blends


def _stage_backtests(
    plan: Plan,
    selected: Sequence[tuple[MeterForecasts, dict[str, Blend]]],
    groups: GroupSums,
    staging: Path,
    name: str,
) -> None:
    backtested = []
    actuals = []
    for meter, blends in selected:
        if meter.test.size:
            since = meter.panel.seconds()[meter.test] - int(plan.split.test_from.timestamp())
            is_sampled = since // plan.grid.resolution % plan.sample_every == 0
            backtested.append(backtest_rows(meter, blends, groups, is_sampled))
            actuals.append(_actuals(meter))
    if backtested:
        _stage(pl.concat(backtested, rechunk=True), staging / "backtested" / name)
        _stage(pl.concat(actuals, rechunk=True), staging / "actuals" / name)


def _stage_groups(groups: GroupSums, staging: Path) -> None:
    rows = []
    for group in groups.whole():
        p10, p90 = band(group.paths, group.expected)
        rows.append((group.group_id, group.origin, group.members, p10.tolist(), p90.tolist()))
    if rows:
        frame = pl.DataFrame(rows, ["group_id", "origin", "members", "p10", "p90"], orient="row")
        _stage(frame, staging / "backtested_groups" / "all.parquet")


def _stage(rows: pl.DataFrame, path: Path) -> None:
    # Through memory, because Polars does not report a full disk as an OSError.
    content = io.BytesIO()
    rows.write_parquet(content, compression="lz4")
    write_atomically(path, content.getvalue())


def _actuals(meter: MeterForecasts) -> pl.DataFrame:
    tested = meter.panel.series[int(meter.test[0]) : int(meter.test[-1]) + meter.panel.horizon]
    return tested.select("ts", meter_id=pl.lit(meter.meter_id), kwh="actual_kwh").drop_nulls()
