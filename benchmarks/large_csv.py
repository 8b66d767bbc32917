"""Times the first `build`, which loads the file too, on CSVs of 2 and of 20 million readings."""

import sys
import tempfile
from datetime import date
from pathlib import Path

import click
from measuring import ROOT, metercast, query

sys.path.insert(0, str(ROOT))

from warehouse.sample.project import write_sample

# Just over 20,000 hours, so that 100 meters are 2 million rows.
DAYS = 840


@click.command(help=__doc__)
@click.argument("fleets", type=int, nargs=-1)
def main(fleets: tuple[int, ...]) -> None:
    for meters in fleets or (100, 1000):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_sample(folder, meters=meters, start=date(2022, 1, 1), days=DAYS)
            cost = metercast(folder, "build")
            [loaded] = query(folder, "select count(*) as n from raw.readings")
            print(f"{loaded['n']:,} readings: {cost}", flush=True)


if __name__ == "__main__":
    main()
