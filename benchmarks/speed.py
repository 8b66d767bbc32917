"""Times `build && train` on the sample and on valladolid, and an hourly `run` with one new reading."""

import tempfile
from pathlib import Path

import click
from measuring import data_option, metercast, query, writable_copy


@click.command()
@data_option
def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        sample, valladolid = (
            Path(scratch, "sample"),
            writable_copy(data / "valladolid", Path(scratch, "valladolid")),
        )
        metercast(sample, "init", sample, "--sample")
        meter_file = valladolid / "db_building_A.csv"
        lines = meter_file.read_text().splitlines(keepends=True)
        meter_file.write_text("".join(lines[:-3]))
        for project in (sample, valladolid):
            for command in ("build", "train"):
                print(f"{project.name} {command}: {metercast(project, command)}", flush=True)
        print(
            *query(valladolid, "select meter_id, model, mae, mape, coverage from metrics order by 1, 3"),
            sep="\n",
        )
        for line in lines[-3:]:
            with meter_file.open("a") as file:
                file.write(line)
            cost = metercast(valladolid, "run")
            print(f"valladolid run, one new reading: {cost}. {cost.stdout.strip()}", flush=True)


if __name__ == "__main__":
    main()
