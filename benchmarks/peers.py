"""Scores metercast, mlforecast, Chronos-2 and the baselines on the same origins of three real data sets.

    python benchmarks/peers.py [--data DIR] [--project NAME]... [--run CONTENDER]...

Contenders that are not run are shown from their last results. docs/accuracy.md gives the method.
"""

import json
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import polars as pl
from measuring import data_option, print_table
from peers_contenders import BASELINES, Run, Trial, cold_start, ensemble, rival
from peers_rivals import CACHE, chronos_2, mlforecast

# Every how many origins to score, and the seconds between origins. The strides visit every time of day.
PROJECTS = {"valladolid": (25, 3600), "cambridge": (73, 3600), "turin": (193, 900)}


def thinned(models: str, trial: Trial) -> Run:
    return ensemble(trial, "--models", models, "--backtest-every", str(trial.every))


def default(trial: Trial) -> Run:
    """From every origin, since a large project's own choice of them would miss most of those scored."""
    return ensemble(trial, "--backtest-every", "1")


CONTENDERS: dict[str, tuple[Callable[[Trial], Run], list[str]]] = {
    "default": (default, list(PROJECTS)),
    "with-chronos": (partial(thinned, "+chronos"), ["valladolid"]),
    "untuned": (partial(thinned, "pretrained"), list(PROJECTS)),
    "chronos-2": (partial(rival, forecaster=chronos_2), list(PROJECTS)),
    "mlforecast": (partial(rival, forecaster=mlforecast), list(PROJECTS)),
    "cold-start": (cold_start, ["cambridge"]),
}


def scores(forecasts: pl.DataFrame) -> pl.DataFrame:
    """By model and meter, over the measured values."""
    actual = pl.col("actual_kwh")
    error = pl.col("actual_kwh") - pl.col("kwh")
    pinball = [
        (actual - pl.col(column)) * (level - (actual < pl.col(column)).cast(pl.Float64))
        for column, level in [("p10", 0.1), ("kwh", 0.5), ("p90", 0.9)]
    ]
    return (
        forecasts.drop_nulls("actual_kwh")
        .group_by("model", "meter_id")
        .agg(
            values=pl.len(),
            mae=error.abs().mean(),
            mape=100 * (error / actual).abs().mean(),
            cv_rmse=100 * (error**2).mean().sqrt() / actual.mean(),
            pinball=((pinball[0] + pinball[1] + pinball[2]) / 3).mean(),
            coverage=100 * actual.is_between(pl.col("p10"), pl.col("p90")).mean(),
        )
    )


def save(run: Run, path: Path) -> None:
    cost = {"cpu_s": run.cpu_seconds, "fit_cpu_s": run.fit_seconds, "peak_mb": run.peak_mb}
    rows = [row | ({} if row["model"] in BASELINES else cost) for row in scores(run.forecasts).to_dicts()]
    path.write_text(json.dumps(rows))


def saved(project: str, contenders: list[str]) -> pl.DataFrame:
    """The baselines come from the first contender that has them."""
    rows = [
        dict.fromkeys(["cpu_s", "fit_cpu_s", "peak_mb"])
        | row
        | {"model": row["model"] if row["model"] in BASELINES else contender}
        for contender in contenders
        if (path := CACHE / f"{project}-{contender}.json").exists()
        for row in json.loads(path.read_text())
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def summary(table: pl.DataFrame) -> pl.DataFrame:
    """A row per meter and model; or, for an estate, a row per model with means over its meters."""
    if table.n_unique(["meter_id", "values"]) > table["meter_id"].n_unique():
        raise click.ClickException("The contenders were scored on different values. Run them all again.")
    table = table.unique(["model", "meter_id"], keep="first", maintain_order=True)
    better_baseline = pl.col("mae").filter(pl.col("model").is_in(BASELINES)).min().over("meter_id")
    table = table.with_columns(ratio=pl.col("mae") / better_baseline)
    costs = pl.col("cpu_s", "fit_cpu_s", "peak_mb").cast(pl.Float64).round().cast(pl.Int64)
    if table["meter_id"].n_unique() <= 2:
        columns = ["meter_id", "model", "ratio", "mae", "mape", "cv_rmse", "pinball", "coverage"]
        return table.sort("meter_id", "mae").select(*columns, costs)
    return (
        table.group_by("model")
        .agg(
            pl.col("ratio").log().mean().exp(),
            pl.col("mae", "mape", "cv_rmse", "pinball", "coverage").mean(),
            pl.col("coverage").is_between(75, 85).sum().alias("covered_75_85"),
            (pl.col("ratio") < 1).sum().alias("beats_baselines"),
            costs.first(),
        )
        .sort("ratio")
    )


@click.command(help=__doc__)
@data_option
@click.option(
    "--project", "projects", type=click.Choice(list(PROJECTS)), multiple=True, default=list(PROJECTS)
)
@click.option(
    "--run", "chosen", type=click.Choice([*CONTENDERS, "none"]), multiple=True, default=list(CONTENDERS)
)
def main(data: Path, projects: list[str], chosen: list[str]) -> None:
    # Threads that wait for each other would count as CPU time.
    os.environ["OMP_NUM_THREADS"] = "1"
    CACHE.mkdir(exist_ok=True)
    for project in projects:
        for name, (contender, entered) in CONTENDERS.items():
            if name in chosen and project in entered:
                with tempfile.TemporaryDirectory() as folder:
                    run = contender(Trial(data / project, Path(folder) / project, *PROJECTS[project]))
                save(run, CACHE / f"{project}-{name}.json")
        tables = {
            f"{project}, one origin in {PROJECTS[project][0]}": [n for n in CONTENDERS if n != "cold-start"],
            f"{project}, held-out meters with 14 days of history": ["cold-start"],
        }
        for title, names in tables.items():
            if not (table := saved(project, names)).is_empty():
                click.echo(f"\n{title}")
                print_table(summary(table))


if __name__ == "__main__":
    main()
