"""Copies the published file's tables to CSV, with cells written as `query --format csv` writes them."""

from collections.abc import Iterable
from pathlib import Path

import duckdb

from warehouse.config.project import Project
from warehouse.database import Connection, identifier, literal
from warehouse.errors import MetercastError
from warehouse.printing import as_text_cell
from warehouse.publishing.drafts import draft_folder
from warehouse.publishing.tables import INSTANT
from warehouse.sources.inputs import check_not_inputs
from warehouse.store.build.relation import Relation

# A backtest is too long to pass through Python, so its rule is applied in SQL.
_FORMULA_STARTS = ", ".join(str(code) for code in range(1, 128) if as_text_cell(chr(code)) != chr(code))


def write_csv(project: Project, published: Connection, names: Iterable[str], folder: Path) -> None:
    paths = {name: folder / f"{name}.csv" for name in names}
    check_not_inputs(project, paths.values())
    try:
        with draft_folder(folder, "csv-drafts") as drafts:
            for name, path in paths.items():
                types = Relation.describe(published, identifier(name)).types
                cells = ", ".join(
                    f"{_cell(identifier(column), kind)} as {identifier(as_text_cell(column))}"
                    for column, kind in types.items()
                )
                draft = literal(drafts.new(path))
                published.execute(f"copy (select {cells} from {identifier(name)}) to {draft} (format csv)")
            drafts.put_in_place()
    except (OSError, duckdb.IOException) as error:
        raise MetercastError(f"Could not write CSV files to {folder}: {error}") from None


def _cell(column: str, kind: str) -> str:
    if kind == "VARCHAR":
        return f"case when unicode({column}) in ({_FORMULA_STARTS}) then '''' || {column} else {column} end"
    if kind in (INSTANT, "TIMESTAMP"):
        pattern = "%Y-%m-%dT%H:%M:%S" + "Z" * (kind == INSTANT)
        return f"strftime(make_timestamp(epoch_us({column})), '{pattern}')"
    return column
