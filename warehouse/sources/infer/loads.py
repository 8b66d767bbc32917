"""Chooses the columns that make up the load, and leaves one out only for a reason."""

from collections.abc import Callable

from warehouse.config.units import ENERGY_UNITS, POWER_UNITS, VOLUME_UNITS
from warehouse.errors import MetercastError
from warehouse.sources.ambiguous import Ambiguous
from warehouse.sources.cells import words
from warehouse.sources.cells.headings import spaced
from warehouse.sources.infer.columns import Column, Sample, Settings, names_of
from warehouse.sources.infer.evidence import numbers as evidence

_MOST_REGISTERS = 24


def choose_loads(
    sample: Sample, numeric: list[Column], commodity: str | None, *, is_one_meter: bool
) -> Settings:
    """Gives the settings `value` and `export`, or `columns` if there is a column for each meter."""
    filled = [column for column in numeric if column.kind == "number"]
    if not filled:
        raise MetercastError(f"{sample.table.name} has no column of numbers, so it holds no readings.")
    pool = _candidates(sample, filled, commodity)
    if not pool:
        raise Ambiguous(
            f"{sample.table.name}: no column looks like readings of energy.", "value", names_of(filled)
        )
    # A column that is empty today may fill, and would then change the total.
    empty = [
        c for c in numeric if c.kind == "empty" and not (c.is_not_load or c.is_production or c.may_be_money)
    ]
    empty = [c for c in empty if c.commodity in (None, commodity or pool[0].commodity or "electricity")]
    may_be_wide = not is_one_meter and sample.table.has_header and len(pool) > 1
    if may_be_wide and (meters := _meters(sample, pool, empty, filled)):
        return {"columns": {column.meter_id: column.name for column in meters}}
    energies = _prefer(
        _prefer(pool, lambda c: c.unit not in POWER_UNITS), lambda c: c.unit not in VOLUME_UNITS
    )
    others = [c for c in pool if c not in energies and evidence.adds_to(c, energies)]
    pool = energies + others
    sided = [c for c in empty if c.side and (c.unit in ENERGY_UNITS) == (pool[0].unit in ENERGY_UNITS)]
    # Beside a column in kWh, nothing but the user can tell an amount of energy from one of money.
    is_doubtful = others or (any(c.may_be_money for c in pool) and any(c.unit for c in pool))
    found = None if is_doubtful or len(pool) > _MOST_REGISTERS else _one_meter(pool, sided)
    if found and evidence.climb_alike(sample, sample.values(found), 3):
        return found
    raise Ambiguous(
        f"{sample.table.name}: several columns could hold the load. Those named with --value are added up, "
        "and any that is also named with --export is subtracted.",
        "value",
        names_of(pool),
        also=("columns",) * (not is_one_meter),
    )


def _candidates(sample: Sample, filled: list[Column], commodity: str | None) -> list[Column]:
    """The columns that are left when those with a reason to be left out are gone."""
    pool = [column for column in filled if not (column.is_not_load or evidence.is_bill(column, filled))]
    if commodity not in (None, "electricity"):
        pool = _prefer(pool, lambda column: column.commodity == commodity)
    kept = _prefer(pool, lambda column: column.commodity in (None, commodity or "electricity"))
    is_list = all(c.meter_id and not c.commodity and not c.side for c in kept)
    if is_list and not commodity and len(kept) < len(pool):
        other = next(column for column in pool if column not in kept)
        cause = f"{sample.table.name}: {other.name!r} seems to be {other.commodity}. Which commodity?"
        raise Ambiguous(cause, "commodity", ("electricity", str(other.commodity)), also=("columns",))
    pool = _prefer(kept, lambda column: column.is_load or not evidence.counts_rows(column))
    if loads := [column for column in pool if column.is_load]:
        # In a list of meters, two may well rise and fall together.
        leads = [] if len(loads) > 1 and all(c.meter_id and not c.side for c in loads) else loads
        unknown = [column for column in pool if not (column.is_load or column.is_tariff)]
        pool = [c for c in pool if c not in unknown or not evidence.is_no_load(sample, c, leads)]
    return _prefer(pool, lambda column: not evidence.restates(sample, column, _without(pool, column)))


def _meters(sample: Sample, pool: list[Column], empty: list[Column], filled: list[Column]) -> list[Column]:
    """The columns as a meter each, if they are all alike and each has a name of its own."""
    meters = [c for c in pool if not (c.is_total and evidence.is_sum(c, _without(pool, c)))]
    are_named = all(c.meter_id and not c.is_total and c.side != "exports" for c in meters)
    are_named &= len({c.meter_id for c in meters}) == len(meters) > 1 and not all(c.is_tariff for c in meters)
    traits = {(bool(c.unit), c.commodity or "electricity", c.is_register) for c in meters}
    if not are_named or len(traits) > 1 or not evidence.climb_alike(sample, meters[:50], 12):
        return []
    if evidence.take_turns(meters) or any(evidence.is_scattered(column, meters) for column in meters):
        return []
    waiting = [c for c in empty if c.meter_id and not c.says(words.REMARK) and c.side != "exports"]
    meters += [column for column in waiting if bool(column.unit) == bool(meters[0].unit)]
    return sorted(meters + [c for c in filled if c.is_not_load and _names_a_place(c)], key=lambda c: c.at)


def _names_a_place(column: Column) -> bool:
    """Whether a heading names a place, as "Water tower" does, and not a quantity, as "Cold water" does."""
    *first, last = spaced(column.meter_id or "").split() or [""]
    is_quantity = column.is_other_quantity or column.variable
    return bool(first) and not (is_quantity or words.NOT_LOAD.search(last) or words.LOAD.search(last))


def _one_meter(pool: list[Column], empty: list[Column]) -> Settings | None:
    """The columns as one meter's imports and exports, unless that leaves a doubt."""
    if len(pool) == 1 and not empty:
        return {"value": [pool[0].name], "export": []}
    exports = _prefer([c for c in pool if c.side == "exports"], lambda column: not column.is_production)
    rest = [c for c in pool if c.side != "exports" and not (exports and c.is_production)]
    if exports:
        rest = _prefer(rest, lambda c: not evidence.is_sum(c, _without(rest, c), exports) or bool(c.side))
    sides = []
    for side, own, others in (("imports", rest, exports), ("exports", exports, rest)):
        if len(own) > 2 or any(column.is_total for column in own):
            own = [c for c in own if evidence.is_sum(c, _without(own, c))][:1] or own
        waiting = [column for column in empty if column.side == side]
        own = own + (waiting if _are_tariffs(own + waiting, others) or not own else [])
        if not _are_tariffs(own, others) or (side == "exports" and len(own) == 1 and own[0].is_production):
            return None
        sides.append([column.name for column in own])
    return {"value": sides[0], "export": sides[1]} if sides[0] else None


def _are_tariffs(columns: list[Column], opposite: list[Column]) -> bool:
    """Whether columns add up: their headings name tariffs, or differ as those of the other direction do."""

    def own_words(side: list[Column]) -> set[frozenset[str]]:
        each = [frozenset(column.words.split()) for column in side]
        return {said - frozenset.intersection(*each) for said in each}

    is_mirrored = own_words(columns) == own_words(opposite) and len(own_words(columns)) == len(columns)
    return len(columns) <= 1 or is_mirrored or all(column.is_tariff for column in columns)


def _without(columns: list[Column], left_out: Column) -> list[Column]:
    return [column for column in columns if column is not left_out]


def _prefer(columns: list[Column], test: Callable[[Column], bool]) -> list[Column]:
    """The columns that pass the test, or all of them if none does."""
    return [column for column in columns if test(column)] or columns
