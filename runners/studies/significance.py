"""`significance`: whether the estimators in the newest backtest differ by more than chance."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import ceil, comb

import numpy as np
import polars as pl

from runners.studies.scope import Backtested, backtested
from runners.studies.statistics import diebold_mariano, paired_t, repeated_measures_anova
from warehouse.config.project import Project
from warehouse.errors import MetercastError, UsageError
from warehouse.progress import say
from warehouse.session import Session


def significance(
    project: Project, meter_ids: Sequence[str], models: Sequence[str]
) -> dict[str, pl.DataFrame]:
    """Runs the tests, and gives the rows that it wrote to each table."""
    if len(set(models)) == 1:
        raise UsageError("Give --models at least two estimators to compare.")
    anovas: list[dict] = []
    pairs: list[dict] = []
    with Session.reading(project) as session:
        meters = backtested(session, meter_ids, models)
        for meter in meters:
            rows = session.studies.origin_errors(meter.meter_id, meter.models)
            if len(meter.models) < 2 or rows["origin"].n_unique() < 3:
                say(f"{meter.meter_id} has too few estimators or test origins to compare.")
                continue
            wide = rows.pivot("model", index="origin", values="error")
            errors = np.column_stack([wide[name] for name in meter.models])
            spacing = np.diff(wide["origin"].dt.epoch("s").to_numpy()).min()
            about = {"run_id": meter.run_id, "meter_id": meter.meter_id, "measure": rows["measure"][0]}
            anovas.append(about | _anova(meter, errors))
            pairs += (about | pair for pair in _pairs(meter, errors, ceil(session.grid.horizon / spacing)))
    if not anovas:
        raise MetercastError("No meter has two backtested estimators with measured values to compare.")
    if any(meter.uses_stand_in_weather for meter in meters):
        say("In this backtest, observed weather stands in for forecasts.")
    results = {"significance_anova": pl.DataFrame(anovas), "significance_pairs": pl.DataFrame(pairs)}
    results = {table: rows.fill_nan(None) for table, rows in results.items()}
    with Session.writing(project, catch_up=False) as session:
        session.studies.record(results, replace=True)
    return results


def _anova(meter: Backtested, errors: np.ndarray) -> dict:
    test, model_df, error_df = repeated_measures_anova(errors)
    about = {"models": list(meter.models), "origins": len(errors)}
    return about | {"f": test.statistic, "model_df": model_df, "error_df": error_df, "p": test.p}


def _pairs(meter: Backtested, errors: np.ndarray, overlap: int) -> Iterator[dict]:
    tests = comb(len(meter.models), 2)
    for (model, ours), (other, theirs) in combinations(zip(meter.models, errors.T, strict=True), 2):
        paired = paired_t(ours, theirs).bonferroni(tests)
        overlapping = diebold_mariano(ours, theirs, overlap).bonferroni(tests)
        yield {
            "model": model,
            "other": other,
            "difference": float(np.mean(ours - theirs)),
            "paired_t": paired.statistic,
            "paired_p": paired.p,
            "diebold_mariano": overlapping.statistic,
            "diebold_mariano_p": overlapping.p,
        }
