"""Infers the settings of a user's own table: its name, and the columns that tell apart rows of one time."""

from warehouse.sources.ambiguous import Ambiguous, Settings
from warehouse.sources.cells.headings import sql_name
from warehouse.sources.infer.columns import Sample, names_of
from warehouse.sources.infer.evidence.labels import key_columns


def infer_table(sample: Sample, given: Settings) -> Settings:
    """Adds a table's name and keys to the `given` settings. Rows count as measured unless those say not."""
    table = sample.table
    stamps = [c.name for c in sample.columns if c.kind == "stamp" and c.says("issued")]
    keys = sample.named([*given.get("keys", ()), *filter(None, [given.get("meter"), given.get("issued")])])
    if "meter" not in given:
        keys += [column for column in sample.columns if sql_name(column.name) in ("meter_id", "meter")][:1]
    added = [] if "keys" in given else key_columns(sample, keys)
    if added is not None:
        return {"name": sql_name(table.stem) or "table", "keys": names_of(added)} | given
    cause = f"{table.name} has several rows for one time. Which column tells them apart?"
    if stamps and "issued" not in given:
        raise Ambiguous(cause, "issued", tuple(stamps), also=("keys",))
    raise Ambiguous(cause, "keys", names_of(sample.columns))
