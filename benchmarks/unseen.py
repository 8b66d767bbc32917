"""Scores metercast against Chronos-2 on buildings that it was not trained on, under many conditions.

    python benchmarks/unseen.py [--half held-out|tuning] [--condition NAME]... [-- OPTIONS FOR train]

Both get the same origins, load, closed days and weather. docs/accuracy.md gives the method.
"""

import tempfile
from pathlib import Path

import click
import numpy as np
import polars as pl
from measuring import data_option, frame, metercast, print_table
from peers import scores
from peers_rivals import Task, chronos_2
from unseen_estates import DIRTY, ESTATES, HALVES
from unseen_projects import ORIGIN_EVERY_HOURS, Site, read_site, scored_origins, write_project

KEYS = ["meter_id", "origin", "instant"]
RESAMPLES = 2000


def chronos_forecasts(site: Site, meter_id: str) -> pl.DataFrame:
    """One row per scored origin and step."""
    estate = site.estate
    series = site.meters[meter_id].with_columns(instant=pl.col("ts").dt.epoch("s"))
    origins = scored_origins(site, meter_id)
    per_hour = estate.steps_per_hour
    horizon = 24 * per_hour
    as_read = series.with_columns(actual_kwh="kwh")
    delay = estate.delay_hours * per_hour
    task = Task(as_read, origins, horizon, per_hour, site.weather, estate.weather == "ahead", delay)
    p10, kwh, p90 = chronos_2(task).quantiles.reshape(-1, 3).T.astype(np.float64)
    return (
        series[(origins[:, None] + np.arange(horizon)).ravel()]
        .select("instant", "actual_kwh", model=pl.lit("chronos"), p10=p10, kwh=kwh, p90=p90)
        .with_columns(meter_id=pl.lit(meter_id), origin=series["instant"].gather(origins.repeat(horizon)))
    )


def compare(site: Site, project: Path, options: tuple[str, ...]) -> pl.DataFrame:
    """One row per meter and estimator: its MAE and pinball loss over Chronos-2's, and its coverage."""
    estate = site.estate
    theirs = pl.concat(chronos_forecasts(site, meter_id) for meter_id in site.meters)
    write_project(site, project)
    metercast(project, "build", "--no-check")
    metercast(project, "train", "--backtest-every", ORIGIN_EVERY_HOURS * estate.steps_per_hour, *options)
    origins = ", ".join(map(str, theirs["origin"].unique()))
    backtests = frame(
        project,
        f"""select model, meter_id, epoch(origin)::bigint as origin, epoch(ts)::bigint as instant,
            kwh, p10, p90
        from backtests where epoch(origin) in ({origins})""",
    )
    ours = backtests.join(theirs.select(*KEYS, "actual_kwh"), on=KEYS)
    # An origin has no backtest if all of its readings were doubted. Neither side is scored on it.
    theirs = theirs.join(ours.filter(model="ensemble"), on=KEYS, how="semi")
    ratios = pl.col("mae", "pinball") / pl.col("mae", "pinball").filter(pl.col("model") == "chronos").first()
    return (
        scores(pl.concat([ours, theirs], how="diagonal_relaxed"))
        .with_columns(ratios.over("meter_id"), condition=pl.lit(estate.condition), site=pl.lit(estate.site))
        .with_columns(origins=pl.col("values") // (24 * estate.steps_per_hour))
    )


def with_interval(ratios: pl.Series) -> str:
    """Gives the geometric mean over meters, and its 90% interval from resampling the meters."""
    logs = ratios.log().to_numpy()
    resampled = np.random.default_rng(0).choice(logs, (RESAMPLES, logs.size)).mean(1)
    low, high = np.exp(np.quantile(resampled, [0.05, 0.95]))
    return f"{np.exp(logs.mean()):.3f} ({low:.2f}-{high:.2f})"


def summary(meters: pl.DataFrame, by: str) -> pl.DataFrame:
    """Each meter counts once. The planted faults would flatter the whole, so they are left out of it."""
    real = meters.filter(pl.col("condition") != DIRTY)
    parts = (meters if by == "condition" else real).partition_by(by, maintain_order=True)
    rows = []
    for part in [*parts, real.with_columns(pl.lit("all").alias(by))]:
        ensemble = part.filter(model="ensemble")
        if ensemble.height:
            rows.append(
                {
                    by: ensemble[by][0],
                    "meters": ensemble.height,
                    "origins": ensemble["origins"].sum(),
                    "won": (ensemble["mae"] < 1).sum(),
                    "mae": with_interval(ensemble["mae"]),
                    "pinball": with_interval(ensemble["pinball"]),
                    "coverage": ensemble["coverage"].mean(),
                    "mae of pretrained": with_interval(part.filter(model="pretrained")["mae"]),
                }
            )
    return pl.DataFrame(rows)


@click.command(help=__doc__)
@data_option
@click.option("--half", type=click.Choice(HALVES), default=HALVES[1])
@click.option("--condition", "conditions", multiple=True, help="Only this condition.")
@click.option("--out", type=click.Path(path_type=Path), help="Write each meter's scores to this CSV file.")
@click.argument("options", nargs=-1)
def main(
    data: Path, half: str, conditions: tuple[str, ...], out: Path | None, options: tuple[str, ...]
) -> None:
    results = []
    for estate in ESTATES:
        if not conditions or estate.condition in conditions:
            click.echo(estate.name, err=True)
            with tempfile.TemporaryDirectory() as scratch:
                results.append(compare(read_site(estate, half, data), Path(scratch) / estate.name, options))
    meters = pl.concat(results)
    if out:
        meters.write_csv(out)
    print_table(summary(meters, "condition"))
    print_table(summary(meters, "site"))


if __name__ == "__main__":
    main()
