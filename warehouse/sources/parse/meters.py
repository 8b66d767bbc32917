"""Reads a table of meter readings, in any of its shapes, as records."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import polars as pl

from warehouse.config.sources import MeterSource
from warehouse.config.units import OTHER_QUANTITY, any_unit, load_unit, meter_unit_in
from warehouse.errors import MetercastError
from warehouse.sources.ambiguous import Ambiguous, no_unit
from warehouse.sources.cells.numbers import UNIT_SUFFIX, is_blank
from warehouse.sources.cells.words import plain
from warehouse.sources.formats.table import Table
from warehouse.sources.parse.records import checked, numbered_seconds, timed, units_of
from warehouse.sources.parse.rejects import Rejects
from warehouse.sources.parse.rows import RowReader
from warehouse.sources.parse.totals import without_totals

_QUARTER = timedelta(minutes=15)


def meter_cells(reader: RowReader, spec: MeterSource) -> Iterator[pl.DataFrame]:
    """One row for each cell that is meant to hold a reading, compact enough to keep for a whole file."""
    name = reader.table.name
    keys = {"series": spec.meter, "register": spec.direction, "unit": spec.unit_column, "status": spec.status}
    labels = {key: reader.name(column) for key, column in keys.items() if column}
    for cells in reader.cells(_layout(reader, spec), spec.revised, **labels):
        if spec.status:
            says_zero = pl.col("status").str.to_lowercase().is_in([word.lower() for word in spec.zero])
            zero = pl.when(says_zero).then(pl.lit("0"))
            cells = cells.with_columns(pl.col("text").fill_null(zero)).drop("status")
        if spec.direction:
            cells = _by_register(cells, spec, name)
        if spec.unit_column:
            cells = _by_unit(cells, spec, name)
        if cells["text"].head(100).str.contains(UNIT_SUFFIX).any():
            # Another unit than the column's stays on the number, which is then set aside.
            own = pl.col("text").str.to_lowercase().str.strip_suffix(pl.col("unit").str.to_lowercase())
            cells = cells.with_columns(text=own.str.strip_chars())
        yield reader.named(reader.numbers(cells))


def meter_records(
    rows: pl.DataFrame, spec: MeterSource, zone: str, rejects: Rejects
) -> Iterator[pl.DataFrame]:
    seconds = 0 if spec.cumulative else None
    if spec.cumulative:
        _check_runs_forwards(rows, rejects.name)
    elif spec.day_columns:
        seconds = numbered_seconds(rows.select(pl.col("number").max()).to_series(), rejects.name)
    elif not spec.number:
        rows = without_totals(rows, rejects)
    records = checked(_whole_rows(timed(rows, spec, zone, rejects, seconds), spec), spec, zone, rejects)
    yield _cut_samples(records, spec) if spec.stamp == "start" else records


def _whole_rows(rows: pl.DataFrame, spec: MeterSource) -> pl.DataFrame:
    """Drops a row that lacks an import which the file otherwise gives, as the rest of it is not the load."""
    if spec.cumulative or len(spec.value) + len(spec.export) < 2 or not rows["written"].has_nulls():
        return rows
    written = pl.col("written")
    own = ["series", "channel"]
    # One tariff of several may begin part of the way through the file.
    has_begun = (pl.col("wall") >= pl.col("wall").filter(written.is_not_null()).min().over(own)) | (
        len(spec.value) == 1
    )
    rows = rows.with_columns(is_due=((written != 0).any().over("line") & has_begun).fill_null(False))
    # Some files leave a register blank whenever another one runs. There a blank is zero.
    is_usual = written.is_not_null().filter(pl.col("is_due")).mean().over(own) >= 0.9
    rows = rows.with_columns(
        lacks=(written.is_null() & ~pl.col("is_export") & pl.col("is_due") & is_usual).fill_null(False)
    )
    return rows.filter(~pl.col("lacks").any().over("line"))


def _cut_samples(records: pl.DataFrame, spec: MeterSource) -> pl.DataFrame:
    """Cuts a sample of power, held until the next one, at each quarter hour that it runs into.

    An interval is then complete when it ends, and does not wait for the first sample after it.
    """
    ts = pl.col("ts")
    until = pl.col("until")
    unit, units = units_of(records, spec)
    is_power = unit.is_in([each.name for each in units if each.is_rate])
    is_uneven = (ts != ts.dt.truncate("5m")) | (pl.col("seconds") % 300 != 0)
    crosses = is_power & is_uneven & (until > ts.dt.truncate("15m") + _QUARTER)
    if not records.select(crosses.any()).item():
        return records
    marks = pl.datetime_ranges(ts.dt.truncate("15m"), until, "15m", closed="left")
    opens = pl.max_horizontal(ts, "mark")
    closes = pl.min_horizontal(until, pl.col("mark") + _QUARTER)
    seconds = (closes - opens).dt.total_seconds().cast(pl.Int32)
    pieces = records.filter(crosses).with_columns(mark=marks).explode("mark")
    pieces = pieces.with_columns(
        wall=pl.col("wall") + (opens - ts),
        ts=opens,
        until=closes,
        seconds=seconds,
        value=pl.col("value") * seconds / pl.col("seconds"),
    )
    return pl.concat([records.remove(crosses), pieces.drop("mark")])


def _check_runs_forwards(rows: pl.DataFrame, name: str) -> None:
    """Refuses a register that really turns backwards: its falls would be taken for faults."""
    step = pl.col("written").diff().over("series", "channel")
    steps = rows.drop_nulls("written").sort("wall", maintain_order=True).select(step).to_series()
    rises = steps.filter(steps > 0)
    falls = (steps < -0.2 * (rises.quantile(0.5) or 0)).sum()
    if falls > max(8, len(rises) / 6):
        raise MetercastError(
            f"{name}: its values fall {falls:,} times, so they are not a running register. "
            "For a net register that turns backwards, ask for its import and export registers instead."
        )


def _layout(reader: RowReader, spec: MeterSource) -> list[dict[str, Any]]:
    """For each column of readings: its position, and the meter, channel or interval that it stands for."""
    table = reader.table
    declared = reader.spec
    assert isinstance(declared, MeterSource)
    layout = reader.day_layout(*spec.day_columns) if spec.day_columns else []
    layout += [{"position": table.position(name), "series": meter} for meter, name in spec.columns.items()]
    for sign, names, own in (("", spec.value, declared.value), ("-", spec.export, declared.export)):
        for name in names:
            # A lone column is the same channel whatever it is called, this year or next.
            channel = sign if own == (name,) else sign + plain(name)
            layout.append({"position": table.position(name), "channel": channel, "is_export": bool(sign)})
    if not layout:
        raise MetercastError(f'{table.name}: name its column of readings with value = "...".')
    usual = {"channel": "", "is_export": False} | ({} if spec.meter else {"series": spec.id or table.stem})
    return [
        usual | column | ({} if spec.unit_column else {"unit": _unit(table, column["position"], spec)})
        for column in layout
    ]


def _unit(table: Table, position: int, spec: MeterSource) -> str:
    below = meter_unit_in(table.unit(position))
    if spec.unit and below and below != spec.unit:
        raise MetercastError(
            f'{table.name}: its row of units says {below}, but unit = "{spec.unit}". Correct one of them.'
        )
    unit = spec.unit or table.heading(position).unit
    if unit is None:
        raise no_unit(table.name, [table.columns[position]])
    _check_factor(table.name, unit, spec)
    return unit


def _check_factor(name: str, unit: str, spec: MeterSource) -> None:
    if load_unit(unit).is_volume and spec.kwh_per_m3 is None:
        raise Ambiguous(
            f"{name} gives volumes in {unit}. How many kWh does one m3 hold? A gas bill states it: about 11.",
            "kwh_per_m3",
            (),
        )


def _by_register(cells: pl.DataFrame, spec: MeterSource, name: str) -> pl.DataFrame:
    sides = {plain(word): side for side in ("imports", "exports", "ignore") for word in getattr(spec, side)}
    cells = cells.filter(pl.col("register").is_not_null() | pl.col("text").is_not_null())
    cells = cells.with_columns(pl.col("register").fill_null(""))
    found = cells.group_by("register", maintain_order=True).agg(pl.col("line").min())
    for register, line in found.rows():
        if plain(register) not in sides:
            raise MetercastError(
                f"{name} line {line}: is {register!r} drawn from the grid or fed into it? "
                "List it under imports, exports or ignore in metercast.toml."
            )
    register = pl.col("register").replace({text: plain(text) for text in found["register"]})
    side = register.replace(sides)
    channel = pl.col("channel") + register
    is_export = pl.col("is_export") | (side == "exports")
    return cells.filter(side != "ignore").with_columns(channel, is_export).drop("register")


def _by_unit(cells: pl.DataFrame, spec: MeterSource, name: str) -> pl.DataFrame:
    """Keeps the rows in a unit of load. Where there are both, volumes count only with a factor for them."""
    cells = cells.with_columns(pl.col("unit").fill_null(""))
    units: dict[str, str | None] = {}
    given = cells.filter(~is_blank(pl.col("text")))
    for text, line in given.group_by("unit").agg(pl.col("line").min()).sort("line").rows():
        if text.lower() in ("v", "a") or OTHER_QUANTITY.search(text.lower()):
            units[text] = None
            continue
        units[text] = meter_unit_in(text) or spec.unit
        if not units[text]:
            unusual = any_unit(text)
            if unusual is None:
                raise MetercastError(f"{name} line {line}: {text!r} is not a unit of load, such as kWh.")
            units[text] = None if unusual.kind == "other" else unusual.name
    loads = {text: unit for text, unit in units.items() if unit}
    loads = {text: u for text, u in loads.items() if load_unit(u).is_volume == bool(spec.kwh_per_m3)} or loads
    found = sorted(set(loads.values()))
    if spec.unit and (len(found) > 1 or len({load_unit(unit).is_volume for unit in (*found, spec.unit)}) > 1):
        raise MetercastError(f"{name} gives its unit as {' and '.join(found)}. Leave unit out.")
    for unit in found:
        _check_factor(name, unit, spec)
    own = pl.col("unit").replace_strict(loads, default=spec.unit, return_dtype=pl.String)
    return cells.remove(pl.col("unit").is_in(list(units.keys() - loads))).with_columns(own)
