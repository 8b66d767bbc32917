"""Plants a fault in real meters' history, and measures how much worse the next day's forecast is.

    python benchmarks/faults.py [--half held-out|tuning] [--untrained]

Each meter is cut off at several origins, and each cut is a meter of its own in a project for each fault.
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from pathlib import Path

import click
import numpy as np
import polars as pl
from measuring import data_option, frame, metercast, print_table
from unseen_estates import HALVES, LONDON, Estate
from unseen_projects import Site, read_site, write_project

ESTATE = Estate("faults", *LONDON, date(2017, 6, 5), 110, 10, (0, 12))
HOURS_BETWEEN_ORIGINS = 41
ORIGINS = 5
FAULTS: dict[str, tuple[slice, Callable[[np.ndarray], np.ndarray | float]]] = {
    "none": (slice(0), lambda kwh: kwh),
    "four hours of 65535, five days back": (slice(-124, -120), lambda kwh: 65535),
    "a day in Wh, five days back": (slice(-144, -120), lambda kwh: 1000 * kwh),
    "Wh from a month back": (slice(-720, None), lambda kwh: 1000 * kwh),
    "MWh from a month back": (slice(-720, None), lambda kwh: kwh / 1000),
}
"""The hours before the origin that each fault changes, and how."""


def errors(site: Site, fault: str, project: Path, *, trained: bool) -> pl.DataFrame:
    """Gives each meter's MAE of the median and of expected_kwh, in the unit that it had before the fault."""
    hours, change = FAULTS[fault]
    factor = change(np.ones(1))[0] if hours.stop is None else 1
    cuts = {}
    actuals = []
    for meter_id, series in site.meters.items():
        first = series.filter(pl.col("day") < ESTATE.test_from).height
        for origin in first + HOURS_BETWEEN_ORIGINS * np.arange(ORIGINS):
            kwh = series["kwh"][:origin].to_numpy().copy()
            kwh[hours] = change(kwh[hours])
            cut = f"{meter_id} {origin}"
            cuts[cut] = series.with_columns(
                kwh=pl.Series(kwh, nan_to_null=True).extend_constant(None, series.height - origin)
            )
            day = series.slice(origin, 24).select("actual_kwh", instant=pl.col("ts").dt.epoch("s"))
            actuals.append(day.with_columns(meter_id=pl.lit(cut), building=pl.lit(meter_id)))
    write_project(replace(site, meters=cuts), project, has_test_period=False)
    metercast(project, "build", "--no-check")
    metercast(project, *(["train", "--backtest-every", 24] if trained else ["forecast"]))
    found = frame(
        project, "select meter_id, epoch(ts)::bigint as instant, kwh, expected_kwh from latest_forecasts"
    )
    missed = (pl.col("kwh", "expected_kwh") / factor - pl.col("actual_kwh")).abs().mean()
    return (
        pl.concat(actuals)
        .join(found, ["meter_id", "instant"])
        .group_by("building")
        .agg(missed)
        .sort("building")
    )


@click.command(help=__doc__)
@data_option
@click.option("--half", type=click.Choice(HALVES), default=HALVES[1])
@click.option("--untrained", is_flag=True, help="Forecast straight after the build.")
def main(data: Path, half: str, untrained: bool) -> None:
    site = read_site(ESTATE, half, data)
    by_fault = {}
    for fault in FAULTS:
        with tempfile.TemporaryDirectory() as scratch:
            by_fault[fault] = errors(site, fault, Path(scratch) / "project", trained=not untrained)
    clean = by_fault.pop("none")
    rows = []
    for fault, found in by_fault.items():
        row: dict = {"fault": fault, "meters": found.height}
        for column in ("kwh", "expected_kwh"):
            ratios = found[column] / clean[column]
            row[column] = np.exp(ratios.log().mean())
            row[f"worst {column}"] = ratios.max()
        rows.append(row)
    print_table(pl.DataFrame(rows))


if __name__ == "__main__":
    main()
