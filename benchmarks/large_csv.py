"""Times loading and building a CSV of 2 and of 20 million readings, and prints the table in docs/files.md.

python benchmarks/large_csv.py [METERS...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# 20,000 hours, so that 100 meters are 2 million rows.
DAYS = 834

WRITE = f"""
import sys, datetime, pathlib
from warehouse.sample.project import write_sample
write_sample(pathlib.Path(sys.argv[1]), meters=int(sys.argv[2]), start=datetime.date(2022, 1, 1), days={DAYS})
"""
LOAD = """
import sys, pathlib
from warehouse import database, project
from warehouse.sources.load import load_sources
site = project.read_project(pathlib.Path(sys.argv[1]))
with database.connect(site) as con:
    load_sources(con, site)
"""


def measure(*arguments: object) -> str:
    """Wall seconds, CPU seconds and peak memory of one Python process, as cells of a table."""
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], cwd=ROOT, stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"A step failed with status {status}.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{time.monotonic() - started:.1f} | {usage.ru_utime + usage.ru_stime:.1f} | {peak / 1e9:.2f}"


def roll_over(readings: Path) -> None:
    """Overwrites the file as a rolling export would: each meter's last day, and one more hour."""
    with readings.open() as file:
        header = next(file)
        last_day = [line for line in file if ",2024-04-13 " in line]
    meters = dict.fromkeys(line.partition(",")[0] for line in last_day)
    readings.write_text("".join([header, *last_day, *(f"{meter},2024-04-14 00:00,10\n" for meter in meters)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meters", type=int, nargs="*", default=[100, 1000])
    print("| Rows | Step | Wall s | CPU s | Peak GB |\n|---|---|---|---|---|")
    for meters in parser.parse_args().meters:
        with tempfile.TemporaryDirectory() as folder:
            measure("-c", WRITE, folder, meters)
            readings = Path(folder, "sample/readings.csv")
            with readings.open("rb") as file:
                rows = f"{sum(1 for _ in file) - 1:,}"
            print(f"| {rows} | load | {measure('-c', LOAD, folder)} |", flush=True)
            print(f"| {rows} | build | {measure('cli.py', '-p', folder, 'build')} |", flush=True)
            print(f"| {rows} | load, nothing new | {measure('-c', LOAD, folder)} |", flush=True)
            roll_over(readings)
            print(f"| {rows} | load, one new hour | {measure('-c', LOAD, folder)} |", flush=True)


if __name__ == "__main__":
    main()
