"""Fits a model version's estimators on all data. Its features, weights and bands stay as they were chosen."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from runners.frames import load_panel
from runners.panel import Panel
from runners.registry.version import POOL, new_folder
from runners.training.plan import choose_pool, other_batches
from runners.training.result import TrainingResult
from runners.training.split import Split, split_with_no_test
from runners.training.tasks import fit_at_cutoffs
from runners.workers import Failure, Workers
from warehouse.config.project import Project
from warehouse.errors import MetercastError
from warehouse.session import Session


def refit(
    project: Project, earlier: TrainingResult, meter_ids: Sequence[str], cut: datetime, workers: Workers
) -> TrainingResult:
    """Saves a new version for the meters, fitted up to `cut`. Pooled estimators get a warm start."""
    with Session.reading(project) as session:
        meters = session.store.meters_with_spans()
        grid = session.grid
    old = earlier.version
    split = split_with_no_test(project, meters, cut)
    blends = {meter: old.blends[meter] for meter in meter_ids if meter in old.blends}
    version = replace(old, folder=new_folder(project), trained_until=cut, blends=blends, checksums={})
    result = replace(earlier.only(meter_ids), version=version, diagnostics={}, failures=[])
    weighted = {name for blend in (*blends.values(), old.cold_start) if blend for name in blend.weights}
    pool = choose_pool(meters, old.inputs, grid, split)
    panel = load_panel(project, old.inputs, pool)
    tasks = {
        name: partial(fit_at_cutoffs, member, panel, split, [cut], old.files(name, POOL))
        for name, member in old.members.items()
        if member.pooled and name in weighted
    }
    for name, fits in workers.run(tasks, "Refitting"):
        if isinstance(fits, Failure):
            raise MetercastError(f"{name} could not be refitted: {fits.message}")
        version.save_files(name, POOL, fits.files[0])
        result.diagnostics[POOL, name] = fits.diagnostics
    fit_per_meter(result, panel, split, workers)
    own = [meter for meter, blend in blends.items() if not all(old.members[m].pooled for m in blend.weights)]
    for batch in other_batches(own, pool, meters, old.inputs, grid, split):
        fit_per_meter(result, load_panel(project, old.inputs, batch), split, workers)
    if result.failures:
        meter_id, message = result.failures[0]
        raise MetercastError(f"{meter_id} could not be refitted: {message}")
    version.save_manifest()
    return result


def fit_per_meter(result: TrainingResult, panel: Panel, split: Split, workers: Workers) -> None:
    """Fits and saves each meter's own estimators that have a weight. A meter that fails loses its blend."""
    version = result.version
    tasks = {}
    for position, meter_id in enumerate(panel.meter_ids):
        weighted = version.blends[meter_id].weights if meter_id in version.blends else {}
        own = [version.members[name] for name in weighted if not version.members[name].pooled]
        alone = panel.only([position]) if own else panel
        for member in own:
            tasks[member, meter_id] = partial(fit_at_cutoffs, member, alone, split, [split.end], None)
    for (member, meter_id), fits in workers.run(tasks, "Refitting"):
        if isinstance(fits, Failure):
            result.failures.append((meter_id, f"{member.name} failed: {fits.message}"))
            version.blends.pop(meter_id, None)
        else:
            version.save_files(member.name, meter_id, fits.files[0])
            result.diagnostics.setdefault((meter_id, member.name), fits.diagnostics)
