"""`explore`: what to know about each meter before choosing dates, lags and features.

Coverage is of the whole history. Everything that could steer a choice stops where the test period starts.
"""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from runners.frames import load_panel
from runners.models.catalogue import BASELINES
from runners.panel import Panel
from runners.studies.explore_page import Exploration, explore_page, meter_charts
from runners.studies.levels import stretches, weekly_load
from runners.studies.patterns import autocorrelation, decomposition, feature_screen
from runners.studies.scope import CHARTED_METERS
from runners.training.plan import TrainOptions, other_batches
from runners.training.split import Split
from runners.training.train import build_and_plan
from warehouse.config.project import Project
from warehouse.errors import among_known
from warehouse.progress import say
from warehouse.session import Session


def explore(project: Project, recipe: str | None, meter_ids: Sequence[str], page: Path) -> pl.DataFrame:
    """Writes the tables and the page, and gives a row of suggestions per meter."""
    plan = build_and_plan(project, TrainOptions(recipe, BASELINES))
    everyone = plan.meters["meter_id"].to_list()
    chosen = among_known("meter", meter_ids, everyone) or everyone
    with Session.writing(project, catch_up=False) as session:
        covered, gaps = session.studies.coverage(chosen)
        tables = {"explore_coverage": covered, "explore_gaps": gaps} | Exploration().tables()
        session.studies.record(tables, replace=True)
    suggestions: dict[str, dict] = {}
    charts: list = []
    for batch in other_batches(chosen, (), plan.meters, plan.features, plan.grid, plan.split):
        panel = load_panel(project, plan.features, batch).until(plan.split.test_from)
        for place, meter_id in enumerate(panel.meter_ids):
            say(f"Exploring {meter_id}.")
            exploration = _study(panel.only([place]), plan.split, project.file.train.seed)
            owner = pl.lit(meter_id).alias("meter_id")
            owned = {
                table: rows.with_columns(owner) for table, rows in exploration.tables().items() if rows.height
            }
            with Session.writing(project, catch_up=False) as session:
                session.studies.record(owned, replace=False)
            suggestions[meter_id] = exploration.suggestions()
            if len(charts) < CHARTED_METERS:
                charts.append((meter_id, meter_charts(exploration, panel.steps_per_day)))
    measured = {row["name"]: row for row in covered.filter(variable="kwh").to_dicts()}
    summary = pl.DataFrame(
        [
            {"meter_id": meter_id}
            | {name: measured.get(meter_id, {}).get(name) for name in ("coverage", "longest_gap_hours")}
            | suggestions.get(meter_id, Exploration().suggestions())
            for meter_id in chosen
        ],
        infer_schema_length=None,
    )
    explore_page(project, plan.split, summary, covered, gaps, charts).write(page)
    return summary


def _study(panel: Panel, split: Split, seed: int) -> Exploration:
    weeks = weekly_load(panel)
    kwh = panel.series.filter(pl.col("ts") >= split.train_from)["kwh"].drop_nulls().cast(pl.Float64)
    return Exploration(
        weeks=weeks,
        levels=stretches(weeks),
        autocorrelation=autocorrelation(kwh.to_numpy(), panel.steps_per_day),
        decomposition=decomposition(panel),
        features=feature_screen(*split.training(panel, split.test_from), seed),
    )
