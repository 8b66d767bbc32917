"""Brings a saved run's models up to a later cut. Its features, weights and bands stay as they were chosen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from runners.frames import read_panel
from runners.panel import Panel
from runners.plan import choose_pool, other_batches
from runners.saved import (
    POOL,
    SavedRun,
    installed_libraries,
    load_files,
    new_run_id,
    save_files,
    save_manifest,
)
from runners.split import split_with_no_test
from runners.tasks import fit_in_turn
from runners.workers import Failure, Workers
from warehouse.errors import MetercastError
from warehouse.features import read_meters
from warehouse.project import Project
from warehouse.store.facts import Grid
from warehouse.store.opening import reading


def refit(
    project: Project, run: SavedRun, meter_ids: Sequence[str], cut: datetime, workers: Workers
) -> SavedRun:
    """A new run for the meters, saved but not registered. Pooled models carry on from where they were."""
    with reading(project) as tables:
        meters = read_meters(tables)
    grid, split = Grid.of(project), split_with_no_test(project, meters, cut)
    blends = {meter: run.blends[meter] for meter in meter_ids if meter in run.blends}
    renewed = replace(
        run,
        run_id=new_run_id(datetime.now(UTC)),
        trained_until=cut,
        blends=blends,
        libraries=installed_libraries(),
    )
    in_use = {name for blend in (*blends.values(), run.cold_start) if blend for name in blend.weights}
    pool = choose_pool(meters, run.features, grid, split)
    own = [
        meter
        for meter, blend in blends.items()
        if not all(run.members[name].pooled for name in blend.weights)
    ]

    for batch in (pool, *other_batches(own, pool, meters, run.features, grid, split)):
        with reading(project) as tables:
            panel = read_panel(tables, run.features, batch)
        tasks: dict[tuple[str, str | None], Callable] = {}
        for name, member in run.members.items():
            if member.pooled and name in in_use and batch is pool:
                start = load_files(project, run.run_id, member, POOL)
                tasks[name, POOL] = partial(fit_in_turn, member, panel, split, [cut], start)
            for meter, alone in () if member.pooled else _each(panel, own):
                if name in blends[meter].weights:
                    tasks[name, meter] = partial(fit_in_turn, member, alone, split, [cut])
        for (name, owner), fits in workers.run(tasks):
            if isinstance(fits, Failure):
                raise MetercastError(f"{name} could not be refitted: {fits.message}")
            save_files(project, renewed.run_id, name, owner, fits.files[0])
    save_manifest(project, renewed)
    return renewed


def _each(panel: Panel, meter_ids: Sequence[str]) -> list[tuple[str, Panel]]:
    return [
        (meter, panel.only([position]))
        for position, meter in enumerate(panel.meter_ids)
        if meter in meter_ids
    ]
