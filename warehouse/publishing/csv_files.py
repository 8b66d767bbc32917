"""Copies the published file's tables to CSV, with cells written as `query --format csv` writes them."""

import json
import tomllib
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import duckdb

from warehouse.config.project import Project
from warehouse.database import Connection, identifier, literal
from warehouse.errors import MetercastError
from warehouse.files import check_replaceable, write_atomically
from warehouse.printing import as_text_cell
from warehouse.publishing.drafts import draft_folder
from warehouse.publishing.tables import INSTANT
from warehouse.sources.inputs import check_not_inputs
from warehouse.store.build.relation import Relation

# A backtest is too long to pass through Python, so its rule is applied in SQL.
_FORMULA_STARTS = ", ".join(str(code) for code in range(1, 128) if as_text_cell(chr(code)) != chr(code))
_RECORD = ".metercast-exports.json"
"""In the destination: the headers that each table's file may have, which tell it from somebody else's."""


def write_csv(project: Project, published: Connection, names: Iterable[str], folder: Path) -> None:
    paths = {name: folder / f"{name}.csv" for name in names}
    check_not_inputs(project, paths.values())
    try:
        record = _read_record(folder)
        with draft_folder(folder, "csv-drafts") as drafts:
            for name, path in paths.items():
                draft = drafts.new(path)
                _copy(published, name, draft)
                with draft.open(encoding="utf-8") as file:
                    header = file.readline().rstrip("\n")
                # The earlier headers stay, since a crash may leave the earlier file in place.
                record[name] = sorted({header, *record.get(name, [])})
                check_replaceable(path, partial(_is_export, name, record[name]))
            write_atomically(folder / _RECORD, json.dumps(record))
            drafts.put_in_place()
    except (OSError, duckdb.IOException) as error:
        raise MetercastError(f"Could not write CSV files to {folder}: {error}") from None


def _read_record(folder: Path) -> dict[str, list[str]]:
    try:
        return json.loads((folder / _RECORD).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _is_export(name: str, headers: list[str], opening: str) -> bool:
    header = opening.partition("\n")[0].rstrip("\r")
    unrecorded = tomllib.loads(Path(__file__).with_name("unrecorded_headers.toml").read_text("utf-8"))
    return header in headers or (name in unrecorded and header.startswith(unrecorded[name]))


def _copy(published: Connection, name: str, path: Path) -> None:
    types = Relation.describe(published, identifier(name)).types
    cells = ", ".join(
        f"{_cell(identifier(column), kind)} as {identifier(as_text_cell(column))}"
        for column, kind in types.items()
    )
    published.execute(f"copy (select {cells} from {identifier(name)}) to {literal(path)} (format csv)")


def _cell(column: str, kind: str) -> str:
    if kind == "VARCHAR":
        return f"case when unicode({column}) in ({_FORMULA_STARTS}) then '''' || {column} else {column} end"
    if kind in (INSTANT, "TIMESTAMP"):
        pattern = "%Y-%m-%dT%H:%M:%S" + "Z" * (kind == INSTANT)
        return f"strftime(make_timestamp(epoch_us({column})), '{pattern}')"
    return column
