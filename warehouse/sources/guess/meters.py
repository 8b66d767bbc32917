"""Which columns of a meter file hold the readings, whose they are, and in what unit."""

import re
from collections import defaultdict

import polars as pl

from warehouse.sources.cells.units import OTHER_QUANTITY, is_unit, meter_unit_in
from warehouse.sources.containers.table import Table, heading_shape
from warehouse.sources.guess import words
from warehouse.sources.guess.profile import Column, named
from warehouse.sources.guess.times import Settings
from warehouse.sources.guess.weather import variable_of
from warehouse.sources.problems import Ambiguous

_INTERVALS_IN_A_DAY = (24, 25, 48, 50, 96, 100, 144, 150, 288, 300)


def guess_meters(table: Table, columns: list[Column], stamps: pl.DataFrame, given: Settings) -> Settings:
    """`columns` are those that the time has not taken, and `given` is all that is settled so far."""
    found: Settings = {}
    every = [Column(name, at, pl.Series()) for at, name in enumerate(table.columns)]
    every = [next((column for column in columns if column.at == blank.at), blank) for blank in every]
    days = (
        []
        if given.keys() & {"value", "export", "columns", "number"}
        else _day_columns(table, columns, stamps)
    )
    taken = [*days, *named(every, table, [*given.get("value", ()), *given.get("export", ())])]
    labels = [c for c in columns if c not in taken and (c.kind == "text" or _is_id(c, stamps))]
    labels = [column for column in labels if column.name and len(column.distinct)]

    if unit := next((c for c in labels if _holds_units(c)), None):
        found["unit_column"] = unit.name
        labels.remove(unit)
    for column in labels:
        if len(column.distinct) < 20 and (
            zero := [t for t in column.distinct if words.NO_USE.match(words.spaced(t))]
        ):
            found |= {"status": column.name, "zero": zero}
    direction = next(iter(named(every, table, given.get("direction"))), None) or _direction(labels, stamps)
    if direction:
        found |= {"direction": direction.name, **_sides(table, direction, given)}
    keys = [column for column in (direction, unit) if column]
    meter = next(iter(named(every, table, given.get("meter"))), None) or _meter(
        [c for c in labels if c not in keys], keys, stamps
    )
    if meter and "columns" not in given:
        found["meter"] = meter.name

    if days:
        found["day_columns"] = [days[0].name, days[-1].name]
    elif not given.keys() & {"value", "export", "columns", "day_columns"}:
        numeric = [c for c in columns if c.kind in ("number", "empty") and c not in labels and c is not meter]
        many = meter is not None and len(meter.distinct) > 1
        found |= _values(table, numeric, stamps, is_one_meter=bool(given.get("id") or many or direction))
    settled = found | given
    if "columns" in settled:
        found.pop("meter", None)
    elif "meter" not in settled:
        found["id"] = table.stem
    names = [*settled.get("value", ()), *settled.get("export", ()), *settled.get("columns", {}).values()]
    values = days or named(every, table, [*names, *settled.get("day_columns", ())])
    if "unit" not in given and "unit_column" not in settled:
        hints = [*settled.get("imports", ()), *settled.get("exports", ()), *(table.columns if days else ())]
        found |= _unit(table, values, hints)
    is_power = not (found | given).get("unit", "h").lower().endswith("h")
    if "cumulative" not in given and not is_power and not days and not given.get("end"):
        series = [column for column in (meter, direction) if column]
        busiest = max(values, key=lambda column: len(column.distinct))
        found["cumulative"] = _is_running(table, busiest, series, stamps)
    return found


def _is_id(column: Column, stamps: pl.DataFrame) -> bool:
    """A column of digits that names things: its heading says so, or one long number keeps coming back."""
    if column.kind != "number" or not column.distinct.str.contains(r"^\d+$").all():
        return False
    is_long = len(column.distinct) * 4 <= len(stamps) and column.distinct.str.contains(r"^(0\d|\d{9})").all()
    # A heading such as "Meter 1" or "Building A" may just as well stand over readings.
    is_steady = (
        len(column.distinct) <= 2 or len(column.distinct) <= len(stamps) / stamps["key"].n_unique() * 2
    )
    is_named = (
        column.says(words.METER)
        and not column.says(words.NOT_METER)
        and not re.search(r" (\d+|\w)$", column.words)
    )
    return bool(is_long or (is_named and is_steady))


def _holds_units(column: Column) -> bool:
    texts = column.distinct.head(20)
    return sum(map(is_unit, texts)) * 2 > len(texts) and any(map(meter_unit_in, texts))


def _repeats(stamps: pl.DataFrame, keys: list[Column]) -> float:
    """The share of rows that another row with the same time and keys comes before."""
    frame = stamps.select("key", *(column.texts.alias(str(column.at)) for column in keys)).drop_nulls("key")
    return 1 - frame.n_unique() / max(len(frame), 1)


def _side(register: str) -> str | None:
    text = words.spaced(register)
    if words.REACTIVE.search(text) or OTHER_QUANTITY.search(register.lower()):
        return "ignore"
    if words.EXPORT.search(text):
        return "exports"
    return "imports" if words.IMPORT.search(text) or words.TARIFF.search(text) else None


def _direction(labels: list[Column], stamps: pl.DataFrame) -> Column | None:
    for column in labels:
        if not 1 < len(column.distinct) <= 24:
            continue
        sides = set(map(_side, column.distinct))
        is_named = re.search(r"regist|direction|channel|flow|richt|sens|tipo|type", column.words)
        is_meter = column.says(words.METER) and not is_named and not {"imports", "exports"} <= sides
        tells_apart = _repeats(stamps, [column]) < _repeats(stamps, []) - 0.1
        if not is_meter and (
            (None not in sides and (tells_apart or "exports" in sides)) or (is_named and tells_apart)
        ):
            return column
    return None


def _sides(table: Table, column: Column, given: Settings) -> Settings:
    sides: Settings = {side: list(given.get(side, ())) for side in ("imports", "exports", "ignore")}
    told = {words.spaced(register) for listed in sides.values() for register in listed}
    for register in column.distinct.sort():
        if words.spaced(register) in told or register == column.name:
            continue
        side = _side(register) or ("imports" if "imports" not in given and told else None)
        if side is None:
            cause = f"{table.name}: is {register!r} in {column.name!r} drawn from the grid, or fed into it?"
            raise Ambiguous(cause, "imports", (), also=("exports", "ignore"))
        sides[side].append(register)
    return sides


def _meter(labels: list[Column], keys: list[Column], stamps: pl.DataFrame) -> Column | None:
    is_named = {c: c.says(words.METER) and not c.says(words.NOT_METER) for c in labels}
    ranked = sorted(labels, key=lambda c: (not is_named[c], c.says(words.SERIAL), len(c.distinct)))
    if _repeats(stamps, keys) > 0.2:
        for column in ranked:
            if len(column.distinct) > 1 and _repeats(stamps, [*keys, column]) < 0.1:
                return column
    # With one row for each time, a column that changes is a swapped meter's serial number, or a remark.
    for column in ranked:
        is_full = column.texts.null_count() * 10 < len(column.texts)
        changes = column.texts.rle().len() - 1
        if is_named[column] and is_full and not column.says(words.SERIAL) and changes * 4 <= len(stamps):
            return column
    return None


def _day_columns(table: Table, columns: list[Column], stamps: pl.DataFrame) -> list[Column]:
    """The columns that hold a day's intervals: headed by times, or by one word and a count."""
    if stamps["wall"].dt.hour().max():
        return []
    runs = defaultdict(list)
    for column in columns:
        is_unnamed = table.has_header and re.fullmatch(r"column\d+", column.name)
        if column.kind in ("number", "empty") and re.search(r"\d", column.name) and not is_unnamed:
            runs[heading_shape(column.name)].append(column)
    for shape, run in runs.items():
        if not table.has_header and len(run) - 1 in _INTERVALS_IN_A_DAY and _is_sum(run[-1], run):
            run.pop()
        is_load = not OTHER_QUANTITY.search(shape) and any(column.kind == "number" for column in run)
        is_meters = words.METER.search(words.spaced(shape)) and stamps["key"].n_unique() == len(stamps)
        if len(run) in _INTERVALS_IN_A_DAY and is_load and not is_meters:
            return run
    return []


def _values(table: Table, numeric: list[Column], stamps: pl.DataFrame, *, is_one_meter: bool) -> Settings:
    def is_other(column: Column) -> bool:
        heading = f"{column.name} {table.unit(column.at)}".lower()
        if OTHER_QUANTITY.search(heading) or column.says(words.REACTIVE):
            return True
        if meter_unit_in(heading) and not re.search(r"/|per ", heading):
            return column.says(words.NOT_LOAD) and bool(re.search(r"cost|price|gas", column.words))
        is_count = column.at == 0 and (column.numbers.diff().drop_nulls() == 1).all()
        return is_count or column.says(words.NOT_LOAD) or variable_of(column) is not None

    filled = [column for column in numeric if column.kind == "number"]
    if table.has_header:
        filled = [column for column in filled if not re.fullmatch(r"column\d+", column.name)] or filled
    usable = [column for column in filled if not is_other(column)]
    if not usable:
        choices = tuple(column.name for column in filled if column.name)
        raise Ambiguous(f"{table.name}: no column looks like readings of electricity.", "value", choices)
    loads = [c for c in usable if c.says(words.LOAD) or meter_unit_in(f"{c.name} {table.unit(c.at)}")]
    sided = [column for column in usable if _side(column.name)]
    exports = [column for column in sided if _side(column.name) == "exports"]
    pool = [c for c in usable if c in loads or (c in sided and (exports or len(sided) > 1))] or usable
    if not exports and any(_own_name(column) for column in pool) and len(filled) == len(usable):
        pool = usable
    if len(pool) > 1:
        energies = [c for c in pool if (meter_unit_in(f"{c.name} {table.unit(c.at)}") or "h").endswith("h")]
        if not all(map(_own_name, pool)) or is_one_meter or exports:
            pool = energies or pool
            if not exports:
                pool = [c for c in pool if not _is_running(table, c, [], stamps, may_ask=False)] or pool
    exports = [column for column in pool if column in exports]
    rest = [
        column for column in pool if column not in exports and not (exports and column.says(words.GENERATION))
    ]
    if len(rest) > 2 and (total := next((c for c in rest if c.says(words.TOTAL) and _is_sum(c, rest)), None)):
        rest.remove(total)
    if len(pool) == 1:
        return {"value": [pool[0].name]}
    are_tariffs = all(column.says(words.TARIFF) or re.search(r"\b1 8 [1-9]", column.words) for column in rest)
    if len(exports) > 1 and not are_tariffs:
        exports = [column for column in exports if "produ" not in column.words]
    is_gross = any("produ" in column.words for column in exports) and len(exports) == 1
    if (len(rest) == 1 or (rest and are_tariffs)) and not is_gross:
        return {"value": [column.name for column in rest], "export": [column.name for column in exports]}
    if not is_one_meter and not exports and table.has_header and all(map(_own_name, rest)):
        empty = [column for column in numeric if column.kind == "empty" and not is_other(column)]
        empty = [column for column in empty if not re.fullmatch(r"column\d+|notes?|comments?", column.words)]
        meters = sorted(rest + empty, key=lambda column: column.at)
        return {"columns": {_without_unit(column.name): column.name for column in meters}}
    cause = f"{table.name}: several columns could hold the load."
    raise Ambiguous(cause, "value", tuple(column.name for column in pool), also=("export", "columns"))


def _own_name(column: Column) -> bool:
    """Whether a heading says more than what is measured, as the name of a meter does."""
    generic = (
        words.LOAD,
        words.RUNNING,
        words.IMPORT,
        words.GENERATION,
        re.compile("^(max|min|avg|mean|meter$)"),
    )
    others = [word for word in column.words.split() if not any(pattern.search(word) for pattern in generic)]
    return bool(others) or not column.says(words.LOAD)


def _without_unit(name: str) -> str:
    return re.sub(r"(?i)[\s_]*[(\[][km]?wh?[)\]]$|[\s_]+[km]wh?$", "", name) or name


def _is_sum(total: Column, columns: list[Column]) -> bool:
    parts = sum(column.numbers.fill_null(0) for column in columns if column is not total)
    return bool(((total.numbers - parts).abs() <= 0.01 * total.numbers.abs() + 0.01).all())


def _unit(table: Table, values: list[Column], hints: list[str]) -> Settings:
    stated = {
        meter_unit_in(table.unit(c.at))
        or meter_unit_in(c.name)
        or meter_unit_in(" ".join(c.distinct.head(9)))
        for c in values
    }
    if None not in stated:
        # Where the columns differ, each is read in the unit of its own heading.
        return {"unit": stated.pop()} if len(stated) == 1 else {}
    cells = hints + [cell for row in table.titles for cell in row if len(cell) < 200]
    # A lone W may be anything in a sentence, so it counts only as a cell of its own.
    above = {
        unit
        for cell in cells
        if (unit := meter_unit_in(cell)) and (unit != "W" or is_unit(cell) or "(W)" in cell)
    }
    if len(units := (stated - {None}) or above) == 1:
        return {"unit": units.pop()}
    cause = f"{table.name} does not say whether {values[0].name!r} is energy or mean power."
    raise Ambiguous(cause, "unit", ("kWh", "kW", "Wh", "W", "MWh", "MW"))


def _is_running(
    table: Table, column: Column, series: list[Column], stamps: pl.DataFrame, *, may_ask: bool = True
) -> bool:
    """A register hardly ever falls, whereas a load falls about as often as it rises."""
    keys = [pl.lit(key.texts).alias(f"key{at}") for at, key in enumerate(series)] or [pl.lit(0).alias("key0")]
    rows = stamps.select("wall", "order", *keys, level=column.numbers).drop_nulls(["wall", "level"])
    steps = (
        rows.sort("wall", "order", maintain_order=True)
        .select(pl.col("level").diff().over("^key.*$"))
        .to_series()
    )
    rises, falls = steps.filter(steps > 0), int((steps < 0).sum())
    cause = f"{table.name}: {column.name!r} mostly climbs, so it may be a running register."
    if len(rises) < 3 or falls * 8 > len(rises):
        travel = float(steps.abs().sum())
        drifts = abs(float(steps.sum())) > 0.2 * travel and rows["level"].abs().sum() > 200 * travel
        if may_ask and drifts and len(rises) >= 24:
            raise Ambiguous(cause, "cumulative", ("true", "false"))
        return False
    is_even = rises.round(6).n_unique() <= 2
    is_rare = falls * 30 <= len(rises)
    if column.says(words.RUNNING):
        return is_rare or not is_even
    if is_even or len(rises) < 12:
        return False
    if is_rare or not may_ask:
        return is_rare
    raise Ambiguous(cause, "cumulative", ("true", "false"))
