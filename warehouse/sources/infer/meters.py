"""Infers the settings of a meter file: whose readings each row holds, from which register, in what unit."""

import re

from warehouse.config.units import ENERGY_UNITS, POWER_UNITS, is_unit, meter_unit_in
from warehouse.errors import MetercastError
from warehouse.sources.ambiguous import Ambiguous, no_unit
from warehouse.sources.cells import words
from warehouse.sources.cells.headings import Heading, plain, spaced
from warehouse.sources.formats.table import Table
from warehouse.sources.infer.columns import Column, Sample, Settings
from warehouse.sources.infer.evidence.labels import holds_registers, holds_units, is_label, meter_column
from warehouse.sources.infer.evidence.numbers import (
    day_columns,
    follows,
    is_running,
    is_too_small,
    running_among,
)
from warehouse.sources.infer.loads import choose_loads

_SIDES = ("imports", "exports", "ignore")


def infer_meters(sample: Sample, given: Settings) -> Settings:
    """Adds a meter file's columns, unit and commodity to the `given` settings, which are kept."""
    table, found = sample.table, Settings()
    names = [*given.get("value", ()), *given.get("export", ()), *given.get("columns", {}).values()]
    # A heading that stands twice narrows the choice of columns, but does not make it.
    repeated = [c for c in sample.columns if len(names) == 1 and c.at in table.repeats(names[0])]
    values = repeated or sample.values(given)
    if not values and "number" not in given and (values := day_columns(sample)):
        found["day_columns"] = [values[0].name, values[-1].name]

    labels = [c for c in sample.columns if c not in values and is_label(sample, c)]
    units = sample.named(given.get("unit_column")) or [c for c in labels if holds_units(c)]
    free = [column for column in labels if column not in units]
    for column in free:
        if zero := [text for text in column.distinct.head(20) if words.NO_USE.match(spaced(text))]:
            found |= {"status": column.name, "zero": zero}
    if direction := _direction(sample, free, given):
        found |= {"direction": direction[0].name, **_sides(table, direction[0], given)}
    free = [column for column in free if column not in direction]
    meter = sample.named(given.get("meter")) or meter_column(sample, free, direction + units[:1])
    sample = sample.keyed(meter + direction)

    if repeated or not values:
        numeric = [
            c for c in sample.columns if c.kind in ("number", "empty") and c not in labels + meter + direction
        ]
        is_one_meter = bool(given.get("id") or direction or units or (meter and len(meter[0].distinct) > 1))
        loads = choose_loads(sample, repeated or numeric, given.get("commodity"), is_one_meter=is_one_meter)
        given = given | {key: names for key, names in loads.items() if names}
        values, found["new_columns"] = sample.values(loads), True
    if "columns" not in given:
        found |= {"meter": meter[0].name} if meter else {"id": table.stem}

    if units:
        # Where each value has its unit beside it, that is the nearest one after it.
        units = [min(units, key=lambda column: (column.at < values[0].at, abs(column.at - values[0].at)))]
        found["unit_column"] = units[0].name
    elif "unit" not in given:
        found |= _unit(table, values, direction, labels, is_days="day_columns" in found | given)
    settings = found | given
    written = [*units[0].distinct] if units else [column.unit for column in values]
    stated = [meter_unit_in(unit or "") for unit in ([settings["unit"]] if "unit" in settings else written)]
    for unit in {"mWh", "mW"}.intersection(stated) if "unit" not in given else ():
        if all(map(is_too_small, values)):
            cause = f"{table.name} says {unit}, which is 0.001 {unit[1:]}, but its values seem too small."
            raise Ambiguous(cause, "unit", (unit, f"M{unit[1:]}"))
    settings["commodity"] = given.get("commodity") or _commodity(sample, values, stated, settings)
    is_power = set(stated) <= set(POWER_UNITS)
    if not (is_power or settings.keys() & {"cumulative", "day_columns"} or settings.get("end")):
        settings["cumulative"] = _is_cumulative(sample, settings)
    return settings


def _is_cumulative(sample: Sample, settings: Settings) -> bool:
    if settings.get("ignore") and (direction := sample.named(settings.get("direction"))):
        ignored = [name for name in direction[0].distinct if plain(name) in map(plain, settings["ignore"])]
        sample = sample.where(~direction[0].texts.is_in(ignored).fill_null(False))
    busiest = max(sample.values(settings), key=lambda column: len(column.distinct))
    if running := running_among(sample, busiest):
        cause = (
            f"{sample.table.name}: {running[0]!r} is a running register, but other rows give the energy in "
            "each interval. One source cannot read both."
        )
        if "direction" not in settings:
            raise MetercastError(f"{cause} Give each kind a file of its own.")
        raise Ambiguous(f"{cause} Which register is left out?", "ignore", (running[0].rpartition("|")[2],))
    if (verdict := is_running(sample, busiest)) is None:
        cause = f"{sample.table.name}: {busiest.name!r} mostly climbs, so it may be a running register."
        raise Ambiguous(cause, "cumulative", ("true", "false"))
    return verdict


def _direction(sample: Sample, labels: list[Column], given: Settings) -> list[Column]:
    """The column that names each row's register, if there is one."""
    told = {plain(register) for side in _SIDES for register in given.get(side, ())}
    found = [c for c in labels if told & set(map(plain, c.distinct.head(50)))]
    return (
        sample.named(given.get("direction")) or found or [c for c in labels if holds_registers(sample, c)]
    )[:1]


def _sides(table: Table, column: Column, given: Settings) -> Settings:
    sides: Settings = {side: list(given.get(side, ())) for side in _SIDES}
    told = {plain(register) for listed in sides.values() for register in listed}
    registers = [
        Heading(name) for name in column.distinct.sort() if plain(name) not in told and name != column.name
    ]
    for register in registers:
        alike = [other for other in registers if other.side == register.side and not other.is_other_quantity]
        parts = [other for other in alike if other.is_tariff or re.fullmatch(r"[be]\d", other.words)]
        if register.is_other_quantity or (register.is_total and len(parts) == len(alike) - 1 > 1):
            side = "ignore"
        elif register.side and (len(alike) == 1 or register in parts):
            side = register.side
        elif told:
            # The user has named one kind of register, so this is of the other.
            side = "ignore" if "imports" in given else "imports"
        else:
            cause = (
                f"{table.name}: is {register.name!r} in {column.name!r} drawn from the grid, or fed into it?"
            )
            raise Ambiguous(cause, "imports", tuple(r.name for r in registers), also=("exports", "ignore"))
        sides[side].append(register.name)
    return sides


def _unit(
    table: Table, values: list[Column], direction: list[Column], labels: list[Column], *, is_days: bool
) -> Settings:
    """The unit from the readings' own headings and cells, or else from the words around them."""
    stated = {column.unit or meter_unit_in(" ".join(column.distinct.head(9))) for column in values}
    if None not in stated:
        # Where the columns differ, each is read in the unit of its own heading.
        return {"unit": stated.pop()} if len(stated) == 1 else {}
    cells = [name for column in direction for name in column.distinct] + list(table.columns) * is_days
    # A column may say on every row what is measured, as in "Active import (kW)".
    cells += [c.distinct[0] for c in labels if len(c.distinct) == 1 and c.distinct[0].endswith((")", "]"))]
    cells += [cell for row in table.titles for cell in row if len(cell) < 200]
    # A short unit such as W may be anything in a sentence, so there it counts only in brackets.
    above = {
        u
        for c in cells
        if (u := meter_unit_in(c)) and ("W" in u[1:] or u == "Wh" or is_unit(c) or re.search(r"[(\[]", c))
    }
    if len(units := (stated - {None}) or above) == 1:
        return {"unit": units.pop()}
    raise no_unit(table.name, values[0].name)


def _commodity(sample: Sample, values: list[Column], units: list[str | None], settings: Settings) -> str:
    """Finds the commodity from the headings, the registers' names, the units or the file's name, in turn."""
    table = sample.table
    # A column that follows the load exactly, such as its volume, is of the same commodity.
    values = values + [c for c in sample.columns if c.commodity and follows(c, values[0])][:1]
    said = [heading.commodity for heading in (*values, *map(Heading, settings.get("imports", ())))]
    by_unit = {Heading(f"({unit})").commodity for unit in units if unit}
    said += [by_unit.pop() if len(by_unit) == 1 else None, Heading(table.stem).commodity]
    commodity = next(filter(None, said), None)
    if not commodity and (heat := [unit for unit in units if unit in ENERGY_UNITS and "Wh" not in unit]):
        raise Ambiguous(
            f"{table.name}: what is measured in {heat[0]}?", "commodity", ("heat", "gas", "cooling")
        )
    return commodity or "electricity"
