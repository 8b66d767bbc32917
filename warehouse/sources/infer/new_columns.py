"""Follows a meter file whose columns change after it was added: a new meter, a new tariff, or an export."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from warehouse.config.sources import FileSource, MeterSource
from warehouse.sources.ambiguous import Settings
from warehouse.sources.cells.headings import Heading
from warehouse.sources.cells.numbers import is_blank
from warehouse.sources.cells.words import plain
from warehouse.sources.formats.table import Table
from warehouse.sources.infer.columns import Column, Sample
from warehouse.sources.infer.evidence.numbers import climb_alike
from warehouse.sources.infer.times import infer_times


@dataclass(frozen=True)
class History:
    """What a source has loaded, in times as written: the span of its first load, and its newest row."""

    first_from: datetime
    first_until: datetime
    newest: datetime
    # The meters and channels that began after the first load.
    latecomers: list[str]


def follow_columns(
    table: Table, spec: FileSource, zone: str, notices: list[str], history: Callable[[], History | None]
) -> Settings:
    """The settings that have to change to read the file as it is now. It adds to `notices` what it finds."""
    if not isinstance(spec, MeterSource):
        return {}
    changes: Settings = {}
    present = set(map(plain, table.columns))
    kept = {meter: name for meter, name in spec.columns.items() if plain(name) in present}
    if kept and spec.new_columns:
        gone = [name for meter, name in spec.columns.items() if meter not in kept]
        notices += [f"{table.name} has no column {name!r} any more." for name in gone]
        changes = {"columns": kept}
    spec = spec.model_copy(update=changes)
    unread = unread_loads(table, spec)
    sample = None
    if unread and spec.new_columns is not False:
        _, sample = infer_times(Sample.of(table, zone), spec.model_dump(exclude_defaults=True), spec.kind)
    for heading in unread:
        column = sample.named(heading.name)[0] if sample else None
        change = column and _reading(column, spec.model_copy(update=changes))
        if sample and column and change and _is_new_load(sample, column, spec, history()):
            changes |= change
            notices.append(f"{table.name}: the new column {heading.name!r} is read too.")
        else:
            notices.append(
                f"{table.name}: {heading.name!r} holds numbers, and is not read. In metercast.toml, "
                f"name it under {'columns' if spec.columns else 'value, export'} or ignore."
            )
    return changes


def _is_new_load(sample: Sample, column: Column, spec: MeterSource, loaded: History | None) -> bool:
    """Whether nobody chose to leave the column out, and its values are of the same kind as those read."""
    if not (spec.new_columns or (loaded and _came_later(sample, column, loaded))):
        return False
    held = max(sample.values(spec.model_dump()), key=lambda other: len(other.distinct))
    sample = sample.keyed(sample.named(spec.meter) + sample.named(spec.direction))
    return climb_alike(sample, [held, column], 12)


def _came_later(sample: Sample, column: Column, loaded: History) -> bool:
    """Whether the column is empty in the rows of the first load, or through the last day that was loaded."""
    if column.meter_id in loaded.latecomers or plain(column.name) in loaded.latecomers:
        return True
    walls = sample.stamps["wall"]
    filled = walls.filter(column.numbers.fill_null(0) != 0)
    spans = [(loaded.first_from, loaded.first_until), (loaded.newest - timedelta(hours=23), loaded.newest)]
    return any((walls <= start).any() and (filled > end).all() for start, end in spans)


def unread_loads(table: Table, spec: MeterSource) -> list[Heading]:
    """The columns of numbers that the settings do not mention, and whose headings could change the total."""
    if table.implied or spec.day_columns or not table.has_header:
        return []
    known = {*map(table.position, spec.named_columns())}
    ignored = set(map(plain, spec.ignore))
    headings = {
        at: heading
        for at, heading in enumerate(map(table.heading, range(len(table.columns))))
        if at not in known
        and plain(heading.name) not in ignored
        and not (heading.is_not_load or (heading.is_volume and heading.is_rate))
        and (spec.columns or heading.side or (spec.new_columns and heading.is_load))
    }
    if not headings:
        return []
    cells = pl.col(list(map(str, headings)))
    votes = pl.when(~is_blank(cells)).then(cells.str.contains(r"^[-+(]?[\d.,]").cast(pl.Int64) * 2 - 1).sum()
    counts = [chunk.select(votes) for chunk in table.chunks(list(headings))]
    return [heading for at, heading in headings.items() if sum(count[str(at)][0] for count in counts) > 0]


def _reading(heading: Heading, spec: MeterSource) -> Settings | None:
    """The settings that read a new column, if its heading leaves no doubt how."""
    # A heading may lack a unit only where those that are read lack one too.
    own_units = {Heading(name).unit for name in (*spec.value, *spec.columns.values())}
    has_unit = spec.unit in (None, heading.unit) if heading.unit else spec.unit and None in own_units
    is_doubtful = heading.is_not_load or heading.is_total or heading.is_production or heading.may_be_money
    if is_doubtful or not has_unit or heading.commodity not in (None, spec.commodity):
        return None
    if spec.columns:
        is_named = heading.meter_id and heading.meter_id not in spec.columns and heading.side != "exports"
        is_meter = (
            is_named
            and bool(heading.unit) != (None in own_units)
            and (spec.cumulative or not heading.is_register)
        )
        return {"columns": spec.columns | {heading.meter_id: heading.name}} if is_meter else None
    key, held = ("export", spec.export) if heading.side == "exports" else ("value", spec.value)
    is_part = not held or (heading.is_tariff and all(Heading(name).is_tariff for name in held))
    return {key: (*held, heading.name)} if heading.side and is_part else None
