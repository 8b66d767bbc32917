"""How well `baseload` alerts work on the Cambridge buildings.

python -m benchmarks.alerts baseload --year 2019
"""

from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import polars as pl

from benchmarks.measuring import data_option, metercast, query

ZONE = "Europe/London"
PROJECT = f"""
[project]
timezone = "{ZONE}"
holidays = "GB-ENG"
horizon = "{{horizon}}"

[[meters]]
path = "readings.parquet"
meter = "meter"
time = "time"
value = "kwh"
unit = "kWh"
"""
year_option = click.option("--year", default=2019, show_default=True)


@click.group()
def main() -> None:
    pass


def read_cambridge(data: Path, until_year: int) -> pl.DataFrame:
    readings = pl.concat(
        pl.read_csv(
            path, new_columns=["time", "kwh"], schema_overrides=[pl.Datetime, pl.Float64]
        ).with_columns(pl.col("time").dt.replace_time_zone("UTC"), meter=pl.lit(path.stem))
        for path in sorted((data / "cambridge" / "meters").glob("*.csv"))
    )
    # The data set writes 0 for a missing reading.
    return readings.filter(pl.col("kwh") != 0, pl.col("time").dt.year() <= until_year)


def write_project(folder: Path, readings: pl.DataFrame, more: str, horizon: str = "24h") -> None:
    readings.write_parquet(folder / "readings.parquet")
    (folder / "metercast.toml").write_text(PROJECT.format(horizon=horizon) + more)


def rises(readings: pl.DataFrame) -> list[dict]:
    with TemporaryDirectory() as scratch:
        write_project(Path(scratch), readings, "[vars]\nalert_days = 400\n")
        metercast(Path(scratch), "build", "--no-check", "--select", "baseload_rises")
        return query(Path(scratch), "from baseload_rises")


@main.command()
@data_option
@year_option
def baseload(data: Path, year: int) -> None:
    """Counts alerts on the untouched data, then raises each meter's nights by a quarter on 26 dates."""
    readings, local = read_cambridge(data, year), pl.col("time").dt.convert_time_zone(ZONE)
    meter_years = readings.filter(local.dt.year() == year).select(
        pl.struct("meter", local.dt.date()).n_unique()
    )
    untouched = [rise for rise in rises(readings) if rise["starts_on"].startswith(str(year))]
    still_open = sum(rise["ends_on"] is None for rise in untouched)
    click.echo(f"Untouched: {len(untouched) / (meter_years.item() / 365):.2f} alerts per meter-year.")
    click.echo(f"Of those {len(untouched)}, {still_open} were still open at the end of the year.")

    # Each trial is a meter of its own, whose readings end five days after its fault begins.
    trials = []
    for first in (date(year, 1, 1) + timedelta(days=14 * number + number % 7) for number in range(26)):
        is_raised = (local.dt.date() >= first) & ~local.dt.hour().is_between(6, 19)
        span = readings.filter(local.dt.date().is_between(first - timedelta(40), first + timedelta(4)))
        trials.append(
            span.filter(is_raised.any().over("meter")).with_columns(
                meter=pl.col("meter") + f" {first}",
                kwh=pl.col("kwh") * pl.when(is_raised).then(1.25).otherwise(1),
            )
        )
    faulty = pl.concat(trials)
    # An alert counts only if it needed a faulty night, which it does from two nights before the first.
    found = {
        rise["meter_id"]
        for rise in rises(faulty)
        if date.fromisoformat(rise["starts_on"]) >= date.fromisoformat(rise["meter_id"][-10:]) - timedelta(2)
        and rise["ends_on"] is None
    }
    total = faulty["meter"].n_unique()
    click.echo(f"Raised by a quarter: {len(found) / total:.1%} of {total} trials reported within five days.")


if __name__ == "__main__":
    main()
