"""Compares two builds of a model, row by row and to within rounding."""

from dataclasses import dataclass
from typing import Any

from warehouse.database import Connection, identifier, scalar
from warehouse.store.build.relation import Relation


@dataclass(frozen=True)
class Mismatch:
    keys: dict[str, Any]
    column: str | None
    """None where one build lacks the row altogether. The values then say which build has it."""
    first: Any
    second: Any


def differs(relation: Relation, column: str) -> str:
    """SQL that is true where `a` and `b` disagree on the column."""
    a = f"a.{identifier(column)}"
    b = f"b.{identifier(column)}"
    if not relation.is_float(column):
        return f"{a} is distinct from {b}"
    if not relation.is_list(column):
        return _apart(a, b)
    pairs = f"list_filter(list_zip({a}::double[], {b}::double[]), lambda p: {_apart('p[1]', 'p[2]')})"
    unequal = f"len({a}) is distinct from len({b}) or len({pairs}) > 0"
    return f"case when {a} is not distinct from {b} then false else {unequal} end"


def _apart(a: str, b: str) -> str:
    is_close = f"abs({a} - {b}) <= 1e-9 + 1e-6 * least(abs({a}), abs({b}))"
    return f"({a} is distinct from {b} and not coalesce({is_close}, false))"


def first_mismatch(
    con: Connection, relation: Relation, first: str, second: str, where: str
) -> Mismatch | None:
    """The newest row meeting `where` (whose table is `rows`) on which the two relations disagree."""
    hashes = (
        f"(select sum(hash(*columns(*))) from {name} as rows where {where})" for name in (first, second)
    )
    if scalar(con, f"select {' is not distinct from '.join(hashes)}"):
        return None
    columns = relation.values
    keys = relation.keys
    sides = [f"(select *, true as is_present from {name} as rows where {where})" for name in (first, second)]
    checks = [
        "a.is_present is distinct from b.is_present",
        *(differs(relation, column) for column in columns),
    ]
    pairs = ", ".join(f"a.{name}, b.{name}" for name in ["is_present", *map(identifier, columns)])
    which = "case " + " ".join(f"when {check} then {n}" for n, check in enumerate(checks)) + " end"
    rows = con.execute(
        f"select {which} as first_fault, {', '.join(keys)}, {pairs}"
        f" from {sides[0]} as a full join {sides[1]} as b using ({', '.join(keys)})"
        f" where first_fault is not null order by {keys[-1]} desc limit 1"
    ).fetchall()
    if not rows:
        return None
    [row] = rows
    fault = row[0]
    values = row[1 + len(keys) :]
    found = dict(zip(keys, row[1:], strict=False))
    return Mismatch(found, columns[fault - 1] if fault else None, *values[2 * fault : 2 * fault + 2])


def count_unequal(con: Connection, relation: Relation, first: str, second: str, where: str) -> int:
    """Counts the rows of either relation that have no match in the other. It needs no keys."""
    floats = [column for column in relation.types if relation.is_float(column)]
    exact = [identifier(column) for column in relation.types if column not in floats]
    window = f"partition by {', '.join(exact) or 1} order by {', '.join(map(identifier, floats)) or 1}"
    a, b = (
        f"(select *, row_number() over ({window}) as __copy from {name} where {where})"
        for name in (first, second)
    )
    same = " and ".join(f"a.{name} is not distinct from b.{name}" for name in [*exact, "__copy"])
    faults = " or ".join(
        ["a.__copy is null or b.__copy is null", *(differs(relation, column) for column in floats)]
    )
    return scalar(con, f"select count(*) from {a} as a full join {b} as b on {same} where {faults}")
