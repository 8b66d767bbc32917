"""Forecasts a Monday from nothing but the Friday to Sunday before it, with no training.

    python benchmarks/first_days.py [--half held-out|tuning]

The meters are the corpus's `validate` schools and offices. Each gives eight Mondays that are not holidays.
"""

import sys
from datetime import date, timedelta
from pathlib import Path

import click
import holidays
import numpy as np
import polars as pl
from measuring import ROOT, data_option, print_table
from unseen_estates import HALVES
from unseen_projects import meters_of

sys.path.insert(0, str(ROOT))

import metercast

SITES = {
    HALVES[0]: [("oslo", "oslo_8124", date(2017, 1, 9))],
    HALVES[1]: [("oslo", "oslo_8094", date(2019, 1, 7))],
}
GENOME = [("weather3", date(2014, 5, 12)), ("weather8", date(2013, 1, 14)), ("weather10", date(2012, 2, 13))]
MONDAYS, WEEKS_APART = 8, 6


def errors(folder: Path, site: str, first_monday: date, half: str) -> pl.DataFrame:
    """One row per meter and Monday. All weekends move to the first, so that one call forecasts them."""
    meters = meters_of(folder, site, "electricity", half).filter(
        pl.col("kind").str.contains("(?i)office|school|classroom")
    )
    zone, code = meters.select("timezone", "holidays").row(0)
    local = pl.col("ts").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    loads = (
        pl.read_parquet(folder / "load.parquet").join(meters, on="meter_id", how="semi").with_columns(local)
    )
    closed, parts = holidays.country_holidays(code), []
    for monday in (first_monday + timedelta(weeks=WEEKS_APART * n) for n in range(MONDAYS)):
        friday = monday - timedelta(3)
        if monday not in closed and friday not in closed:
            rows = loads.filter(pl.col("ts").dt.date().is_between(friday, monday)).unique(
                ["meter_id", "ts"], keep="first", maintain_order=True
            )
            case = pl.format("{} {}", "meter_id", pl.lit(str(monday)))
            parts.append(rows.with_columns(pl.col("ts") - (monday - first_monday), case=case))
    rows = pl.concat(parts).filter(pl.len().over("case") == 96).sort("case", "ts")
    known = rows.filter(pl.col("ts").dt.date() < first_monday)
    found = metercast.forecast(known.select("ts", "kwh", meter_id="case"), timezone=zone)
    actual = rows["kwh"].to_numpy().reshape(-1, 4, 24)
    forecast = found.sort("meter_id", "ts")["kwh"].to_numpy().reshape(-1, 24)
    missed = {"ours": forecast - actual[:, 3], "sunday": actual[:, 2] - actual[:, 3]}
    return (
        rows[::96]
        .select("meter_id")
        .with_columns(**{name: np.abs(each).mean(1) for name, each in missed.items()})
    )


@click.command(help=__doc__)
@data_option
@click.option("--half", type=click.Choice(HALVES), default=HALVES[1])
def main(data: Path, half: str) -> None:
    sites = [*(("genome", *site) for site in GENOME), *SITES[half]]
    cases = pl.concat(errors(data / "corpus" / folder, *site, half) for folder, *site in sites)
    ratio = pl.col("ours").sum() / pl.col("sunday").sum()
    meters = cases.group_by("meter_id").agg(ratio=ratio, mondays=pl.len())
    overall = {"meters": pl.len(), "mondays": pl.col("mondays").sum()}
    overall |= {"geometric_mean": pl.col("ratio").log().mean().exp(), "worst": pl.col("ratio").max()}
    print_table(meters.select(**overall))


if __name__ == "__main__":
    main()
