"""Builds the same SQL on valladolid under metercast and under dbt-duckdb.

dbt gets the files already loaded and runs no key tests, while metercast's cold build includes both.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

import click
import duckdb
from measuring import data_option, measure, metercast, writable_copy

EDITED = """select meter_id, known_at as origin,
avg(kwh) over (partition by meter_id order by ts rows {} preceding) as edited_kwh
from {{{{ ref('load_filled') }}}}"""
PROJECT = (
    "name: peer\nprofile: peer\nflags: {send_anonymous_usage_stats: false}\nmodels: {peer: "
    "{+materialized: table}}"
)
PROFILE = (
    "peer: {target: a, outputs: {a: {type: duckdb, path: warehouse.duckdb, threads: 2, "
    "settings: {TimeZone: UTC}}}}"
)


def write_dbt_project(project: Path, peer: Path) -> None:
    """From metercast's own rendered SQL, and a copy of its sources."""
    listed = metercast(project, "ls", "--format", "csv").stdout.splitlines()[1:]
    kinds = dict(line.split(",")[:2] for line in listed)
    for text in metercast(project, "compile").stdout.split("\n;\n")[:-1]:
        name = Path(text.split()[1]).stem
        sql = re.sub(r'main\."(\w+)"', r"{{ ref('\1') }}", text).replace("raw.", "facts_prod.")
        config = "{{ config(materialized='view') }}\n" if kinds[name] == "view" else ""
        file = peer / ("tests" if kinds[name] == "test" else "models") / f"{name}.sql"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(config + sql)
    (peer / "dbt_project.yml").write_text(PROJECT)
    (peer / "profiles.yml").write_text(PROFILE)
    shutil.copy(project / ".metercast" / "warehouse.duckdb", peer / "sources.duckdb")
    with duckdb.connect(peer / "sources.duckdb") as con:
        for name in (name for name, kind in kinds.items() if kind != "test"):
            con.execute(f'drop view "{name}"')


@click.command()
@data_option
@click.option(
    "--dbt", default="dbt", help="A dbt executable with dbt-duckdb, from an environment of its own."
)
@click.option("--repeats", default=3)
def main(data: Path, dbt: str, repeats: int) -> None:
    os.environ["DO_NOT_TRACK"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        project, peer = writable_copy(data / "valladolid", Path(scratch, "valladolid")), Path(scratch, "peer")
        (project / "sql" / "features").mkdir(parents=True)
        lengths = iter(range(2, 1000))

        def edit() -> None:
            sql = EDITED.format(next(lengths))
            for file in (project / "sql" / "features" / "edited.sql", peer / "models" / "edited.sql"):
                if file.parent.exists():
                    file.write_text(sql)

        def clear() -> None:
            shutil.rmtree(project / ".metercast")
            shutil.rmtree(peer / "target", ignore_errors=True)
            shutil.copy(peer / "sources.duckdb", peer / "warehouse.duckdb")

        def race(label: str, prepare: Callable[[], None], *selection: str) -> float:
            ours, theirs = [], []
            for _ in range(repeats):
                prepare()
                ours.append(metercast(project, "build", "--no-check").seconds)
                theirs.append(measure(dbt, "build", *selection, cwd=peer).seconds)
            print(
                f"{label}: {median(ours):.2f} s against {median(theirs):.2f} s, "
                f"{median(ours) / median(theirs):.2f}",
                flush=True,
            )
            return median(ours)

        edit()
        metercast(project, "build", "--no-check")
        write_dbt_project(project, peer)
        race("cold build", clear)
        race("no change", lambda: None)
        unchecked = race("one model edited, dbt told which", edit, "-s", "edited+")
        metercast(project, "build")
        checked = []
        for _ in range(repeats):
            edit()
            checked.append(metercast(project, "build").seconds)
        print(f"the look-ahead check adds {median(checked) - unchecked:.2f} s to that edit")


if __name__ == "__main__":
    main()
