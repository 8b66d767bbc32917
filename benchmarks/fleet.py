"""Times build, train and an hourly run on a simulated fleet of hourly meters with two years each."""

import sys
import tempfile
from pathlib import Path

import click
import polars as pl
from measuring import ROOT, megabytes, metercast, query

sys.path.insert(0, str(ROOT))

from warehouse.sample.simulator import ZONE, simulate

HOURLY_RUNS = 3
SETTINGS = f"""
[project]
timezone = "{ZONE}"
holidays = "ES-MD"
simulated = true

[[meters]]
path = "readings/*.csv"
meter = "meter_id"
time = "ts"
value = "kwh"
unit = "kWh"
interval = "1h"

[[weather]]
path = "weather.csv"
station = "campus"
time = "ts"
columns = {{ temperature = "temperature", humidity = "humidity", irradiance = "irradiance" }}
"""


def write(frame: pl.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.write_csv(path, datetime_format="%Y-%m-%dT%H:%MZ")


def write_fleet(folder: Path, meters: int) -> list[pl.DataFrame]:
    """Gives the last few hours' readings, which are held back."""
    campus = simulate(meters=meters, days=730)
    hours = campus.readings["ts"].unique().sort()[-HOURLY_RUNS:]
    write(campus.readings.filter(pl.col("ts") < hours[0]), folder / "readings" / "history.csv")
    write(campus.weather, folder / "weather.csv")
    (folder / "metercast.toml").write_text(SETTINGS)
    return [campus.readings.filter(pl.col("ts") == hour) for hour in hours]


@click.command()
@click.argument("meters", type=int)
def main(meters: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        held_back = write_fleet(folder, meters)
        for command in ("build", "train"):
            print(f"{meters} meters, {command}: {metercast(folder, command)}", flush=True)
        for number, hour in enumerate(held_back):
            write(hour, folder / "readings" / f"hour_{number}.csv")
            cost = metercast(folder, "run")
            print(f"{meters} meters, hourly run: {cost}. {cost.stdout.strip()}", flush=True)
        print(
            *query(
                folder,
                "select model, avg(skill) as skill, avg(coverage) as coverage from metrics group by all",
            ),
            sep="\n",
        )
        print(f"state: {megabytes(folder / '.metercast'):.0f} MB")


if __name__ == "__main__":
    main()
