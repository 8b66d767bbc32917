"""Chooses the columns that make up the load. One is read only on evidence, and left out only for a reason."""

import re

from warehouse.errors import MetercastError
from warehouse.sources.ambiguous import Ambiguous, Settings
from warehouse.sources.infer.columns import Column, Sample, best, names_of
from warehouse.sources.infer.evidence import numbers as evidence

_MOST_REGISTERS = 24


def choose_loads(
    sample: Sample, numeric: list[Column], commodity: str | None, *, is_one_meter: bool
) -> Settings:
    """Gives the settings `value` and `export`, or `columns` if there is a column for each meter."""
    name = sample.table.name
    filled = [column for column in numeric if column.kind == "number"]
    if not filled:
        raise MetercastError(f"{name} has no column of numbers, so it holds no readings.")
    pool = [column for column in filled if not column.is_not_load]
    if not pool:
        raise Ambiguous(f"{name}: no column looks like readings of energy.", "value", names_of(filled))
    # A volume beside energy is water, or the gas that the supplier has already turned into energy.
    energies = {c.commodity for c in pool if c.unit and not c.is_volume}
    pool = [c for c in pool if not (c.is_volume and energies and c.commodity in (None, *energies))]
    pool = _of_commodity(name, pool, commodity)
    for is_left_out in (evidence.counts_rows, evidence.is_no_load, evidence.restates):
        pool = [c for c in pool if not is_left_out(sample, c, _without(pool, c))] or pool
    # A column that is empty today may fill, and would then change the total.
    empty = [
        c for c in numeric if c.kind == "empty" and not (c.is_not_load or c.is_production or c.may_be_money)
    ]
    empty = [c for c in empty if c.commodity in (None, commodity or pool[0].commodity or "electricity")]
    meters = _meters(sample, pool, empty) if not is_one_meter and sample.table.has_header else []
    a_column_each = {"columns": {column.meter_id: column.name for column in meters}}
    if len(meters) > 7 or any(map(_is_surely_meter, meters)):
        return a_column_each
    has_energy = any(column.unit and not column.is_rate for column in pool)
    amounts = [column for column in pool if not (column.is_rate and has_energy)]
    rates = [column for column in pool if column not in amounts and evidence.adds_to(column, amounts)]
    pool = amounts + rates
    # A column never takes its neighbour's unit.
    is_doubtful = rates or len({bool(column.unit) for column in pool}) > 1 or len(pool) > _MOST_REGISTERS
    waiting = [
        c for c in empty if c.side and (bool(c.unit), c.is_rate) == (bool(pool[0].unit), pool[0].is_rate)
    ]
    found = None if is_doubtful else _one_meter(pool, waiting)
    if found and evidence.climb_alike(sample, sample.values(found), 3):
        return found
    cause = (
        f"{name}: several columns could hold the load. Those named with --value are added up, "
        "and any that is also named with --export is subtracted."
    )
    also = () if is_one_meter or meters else ("columns",)
    raise Ambiguous(cause, "value", names_of(pool), also, offers=[a_column_each] if meters else [])


def _of_commodity(name: str, pool: list[Column], commodity: str | None) -> list[Column]:
    """The columns of the commodity that the user has named, or else of electricity, or of the only one."""
    wanted = commodity or "electricity"
    if wanted != "electricity":
        pool = best(pool, lambda c: c.commodity == wanted or (wanted == "generation" and c.is_production))
    kept = best(pool, lambda column: column.commodity in (None, wanted))
    others = [c for c in pool if c.commodity not in (None, wanted)]
    is_list = all(c.meter_id and not c.commodity and not c.side for c in kept)
    if not commodity and others and (is_list or len({c.commodity for c in kept} - {None}) > 1):
        cause = f"{name}: {others[0].name!r} seems to be {others[0].commodity}. Which commodity?"
        choices = dict.fromkeys(column.commodity or wanted for column in pool)
        raise Ambiguous(cause, "commodity", list(choices), also=("columns",))
    return kept


def _is_surely_meter(column: Column) -> bool:
    """Whether it has a unit of load or is named as meters are. A bare word may name any quantity."""
    return bool(column.unit or column.says("place", "meter") or re.search(r"\d|\b\w\b", column.words))


def _meters(sample: Sample, pool: list[Column], empty: list[Column]) -> list[Column]:
    """The columns as a meter each, if they are all alike and each has a name of its own."""
    meters = [c for c in pool if not (c.is_total and evidence.is_sum(c, _without(pool, c)))]
    are_named = all(c.meter_id and not c.is_total and c.side != "exports" for c in meters)
    are_named &= len({c.meter_id for c in meters}) == len(meters) > 1 and not all(c.is_tariff for c in meters)
    traits = {(bool(c.unit), c.is_rate, c.commodity or "electricity", c.is_register) for c in meters}
    if not are_named or len(traits) > 1 or not evidence.climb_alike(sample, meters[:50], 12):
        return []
    if evidence.take_turns(meters) or any(evidence.is_scattered(column, meters) for column in meters):
        return []
    waiting = [c for c in empty if c.meter_id and not c.says("remark") and c.side != "exports"]
    return sorted(meters + [c for c in waiting if c.unit == meters[0].unit], key=lambda column: column.at)


def _one_meter(pool: list[Column], empty: list[Column]) -> Settings | None:
    """The columns as one meter's imports and exports, unless that leaves a doubt."""
    if len(pool) == 1 and not empty:
        return {"value": [pool[0].name], "export": []}
    exports = best([c for c in pool if c.side == "exports"], lambda column: not column.is_production)
    rest = [c for c in pool if c.side != "exports" and not (exports and c.is_production)]
    if exports:
        rest = best(rest, lambda c: not evidence.is_sum(c, _without(rest, c), exports) or bool(c.side))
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
