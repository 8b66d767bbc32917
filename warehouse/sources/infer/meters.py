"""Infers the settings of a meter file: whose readings each row holds, from which register, in what unit."""

import re

from warehouse.config.units import Unit, is_unit, load_unit, meter_unit_in
from warehouse.errors import MetercastError
from warehouse.sources.ambiguous import Ambiguous, Settings, no_unit
from warehouse.sources.cells.headings import Heading
from warehouse.sources.cells.words import plain
from warehouse.sources.formats.table import Table
from warehouse.sources.infer.columns import Column, Sample
from warehouse.sources.infer.evidence import labels as naming
from warehouse.sources.infer.evidence import numbers as evidence
from warehouse.sources.infer.loads import choose_loads

Columns = list[Column]

_SIDES = ("imports", "exports", "ignore")


def infer_meters(sample: Sample, given: Settings) -> Settings:
    """Adds a meter file's columns, unit and commodity to the `given` settings, which are kept."""
    table = sample.table
    found = Settings()
    names = [*given.get("value", ()), *given.get("export", ()), *given.get("columns", {}).values()]
    # A heading that stands twice narrows the choice of columns, but does not make it.
    repeated = [c for c in sample.columns if len(names) == 1 and c.at in table.repeats(names[0])]
    values = repeated or sample.values(given)
    if not values and "number" not in given:
        values = evidence.day_columns(sample)
        found |= {"day_columns": [values[0].name, values[-1].name]} if values else {}

    rest = [column for column in sample.columns if column not in values]
    labels = [c for c in rest if naming.is_label(sample, c) or naming.numbers_channels(sample, c)]
    units = sample.named(given.get("unit_column")) or [c for c in labels if naming.holds_units(c)]
    meter, direction = _keys(sample, [column for column in labels if column not in units], units[:1], given)
    if direction:
        found |= {"direction": direction[0].name} | _sides(table.name, direction[0], given, not meter)
    sample = sample.keyed(meter + direction)

    keys = labels + meter + direction + [c for c in sample.columns if c.name == given.get("cursor")]
    numeric = [c for c in sample.columns if c.kind in ("number", "empty") and c not in keys]
    if repeated or not values:
        is_one_meter = bool(given.get("id") or direction or units or (meter and len(meter[0].distinct) > 1))
        loads = choose_loads(sample, repeated or numeric, given.get("commodity"), is_one_meter=is_one_meter)
        given = given | {key: names for key, names in loads.items() if names}
        values = sample.values(loads)
        found["new_columns"] = True
    if "columns" not in given:
        found |= {"meter": meter[0].name} if meter else {"id": table.stem}

    if units:
        # Where each value has its unit beside it, that is the nearest one after it.
        nearest = min(units, key=lambda column: (column.at < values[0].at, abs(column.at - values[0].at)))
        found["unit_column"] = nearest.name
        stated = {given.get("unit") or meter_unit_in(text) for text in nearest.distinct}
    else:
        stated = _units(table, values, direction, labels, found | given)
        found |= {"unit": next(iter(stated))} if len(stated) == 1 else {}
    settings = found | given
    measures = [load_unit(unit) for unit in stated if unit]
    others = [column for column in numeric if column not in values and column.kind == "number"]
    settings["commodity"] = given.get("commodity") or _commodity(table, values, others, measures, settings)
    is_rate = bool(measures) and all(unit.is_rate for unit in measures)
    if not (is_rate or settings.keys() & {"cumulative", "day_columns"} or settings["end"]):
        settings["cumulative"] = _is_cumulative(sample, settings)
    shown = (evidence.stamp_by_register(sample, c, values[0]) for c in others if evidence.climbs(sample, c))
    settings["register_shows_ends"] = not is_rate and "end" in shown
    return settings


def _keys(sample: Sample, labels: Columns, units: Columns, given: Settings) -> tuple[Columns, Columns]:
    """The column that names each row's meter, and the one that names its register. Either may be missing."""
    meter = sample.named(given.get("meter"))
    labels = [column for column in labels if column not in meter]
    told = {plain(register) for side in _SIDES for register in given.get(side, ())}
    named = [c for c in labels if told & {plain(label.name) for label in c.labels}]
    named += [column for column in labels if naming.names_registers(sample, column)]
    direction = sample.named(given.get("direction")) or named[:1]
    free = [c for c in labels if c not in direction and not (c.says("register") and len(c.distinct) <= 24)]
    meter = meter or naming.meter_column(sample, free, direction + units)
    # What still splits the rows may be import and export, in words that are not known.
    unknown = [c for c in labels if len(c.distinct) <= 24 and naming.splits(sample, c, meter + units)]
    return meter, direction or sorted(unknown, key=lambda column: not column.says("register"))[:1]


def _sides(file: str, column: Column, given: Settings, may_be_meters: bool) -> Settings:
    sides: Settings = {side: list(given.get(side, ())) for side in _SIDES}
    told = {plain(register) for listed in sides.values() for register in listed}
    registers = [Heading(name) for name in column.distinct.sort() if plain(name) not in told]
    for register in registers:
        alike = [other for other in registers if other.side == register.side and not other.is_other_quantity]
        parts = [other for other in alike if other.is_tariff or re.fullmatch(r"[be]\d", other.words)]
        if register.is_other_quantity or (register.is_total and len(parts) == len(alike) - 1 > 1):
            side = "ignore"
        elif register.side and (len(alike) == 1 or register in parts):
            side = register.side
        elif told and (len(alike) == 1 or "imports" in given):
            # The user has named one kind of register, so this is of the other.
            side = "ignore" if "imports" in given else "imports"
        else:
            cause = f"{file}: is {register.name!r} in {column.name!r} drawn from the grid, or fed into it?"
            names = [each.name for each in registers]
            offers: list[Settings] = [{"exports": [name]} for name in names if len(names) == 2]
            offers += [{"meter": column.name}] if may_be_meters else []
            raise Ambiguous(cause, "imports", names, ("exports", "ignore"), offers)
        sides[side].append(register.name)
    return sides


def _units(table: Table, values: Columns, direction: Columns, labels: Columns, settings: Settings) -> set:
    """The readings' units: the user's word, or each column's own, or what the file says of all of them."""
    own = {column: column.unit or meter_unit_in(" ".join(column.distinct.head(9))) for column in values}
    stated = set(own.values())
    unit = settings.get("unit")
    if unit and len(stated) > 1 and stated - {None, unit}:
        other = next(column for column in values if own[column] not in (None, unit))
        cause = f"{table.name} gives {other.name!r} in {own[other]}, so {unit} cannot be the unit"
        raise MetercastError(f"{cause} of every column. Add those of each unit as a source of their own.")
    if unit:
        return {unit}
    milli = next(iter({"mWh", "mW"} & stated), None)
    if milli and all((column.numbers.abs() < 1000).all() for column in values):
        cause = f"{table.name} says {milli}, which is 0.001 {milli[1:]}, but its values seem too small."
        raise Ambiguous(cause, "unit", (milli, f"M{milli[1:]}"))
    if None not in stated:
        return stated
    cells = [name for column in direction for name in column.distinct]
    cells += table.columns if "day_columns" in settings else []
    # A column may say on every row what is measured, as in "Active import (kW)".
    cells += [c.distinct[0] for c in labels if len(c.distinct) == 1 and c.distinct[0].endswith((")", "]"))]
    cells += [cell for row in table.titles for cell in row if len(cell) < 200]
    # A short unit such as W may be anything in a sentence, so there it counts only in brackets.
    cells = [cell for cell in cells if is_unit(cell) or re.search(r"(?i)[(\[]|[km]w|wh|therm", cell)]
    above = set(map(meter_unit_in, cells)) - {None}
    if len(above) == 1 and stated <= {None, *above}:
        return above
    likely = sorted(filter(None, stated)) + ["J"] * ((values[0].numbers.quantile(0.5) or 0) > 1e6)
    if "gas" in (settings.get("commodity"), values[0].commodity, Heading(table.stem).commodity):
        likely += ["kWh", "m3", "therm", "ccf", "ft3", "MJ"]
    raise no_unit(table.name, [column.name for column in values if not own[column]], likely)


def _commodity(table: Table, values: Columns, others: Columns, units: list[Unit], settings: Settings) -> str:
    """Finds the commodity from the headings, the registers' names, the file's name or the units, in turn."""
    said = [heading.commodity for heading in (*values, *map(Heading, settings.get("imports", ())))]
    said.append(Heading(table.stem).commodity)
    if any(column.side == "imports" for column in values) or settings.keys() & {"export", "direction"}:
        # A house with panels may well call its file solar.csv.
        said = [name for name in said if name != "generation"]
    elif all(column.says("production") and not column.says("place") for column in values):
        said.append("generation")
    said += ["gas" for unit in units if unit.name.startswith(("therm", "m3", "ft3", "ccf"))]
    # A cubic metre of natural gas holds 8 to 13 kWh. Any other volume may be a heat meter's water.
    volumes = [c for c in others if c.is_volume and not c.is_not_load]
    kwh = float(values[0].numbers.sum()) * (units[0].size if units else 1)
    twins = [column for column in volumes if evidence.follows(column, values[0])]
    said += ["gas" for c in twins if c.commodity == "gas" or 8 <= kwh / float(c.numbers.sum()) <= 13]
    is_electric = all(re.fullmatch("[mkMG]?Wh?", unit.name) for unit in units)
    if not any(said) and not (is_electric and all(column.commodity for column in volumes)):
        cause = f"{table.name} does not say what {values[0].name!r} measures."
        raise Ambiguous(cause, "commodity", ("heat", "gas", "cooling", "electricity"))
    return next(filter(None, said), "electricity")


def _is_cumulative(sample: Sample, settings: Settings) -> bool:
    direction = sample.named(settings.get("direction"))
    if direction:
        ignored = [name for name in direction[0].distinct if plain(name) in map(plain, settings["ignore"])]
        sample = sample.where(~direction[0].texts.is_in(ignored).fill_null(False))
    busiest = max(sample.values(settings), key=lambda column: len(column.distinct))
    running = evidence.running_among(sample, busiest)
    if running:
        cause = (
            f"{sample.table.name}: {running[0]!r} is a running register, but other rows give the energy in "
            "each interval. One source cannot read both."
        )
        if not direction:
            raise MetercastError(f"{cause} Give each kind a file of its own.")
        raise Ambiguous(f"{cause} Which register is left out?", "ignore", (running[0].rpartition("|")[2],))
    verdict = evidence.is_running(sample, busiest)
    if verdict is None:
        cause = f"{sample.table.name}: {busiest.name!r} mostly climbs, so it may be a running register."
        raise Ambiguous(cause, "cumulative", ("true", "false"))
    return verdict
