"""Finds the header among the first rows of a CSV file or a sheet, below any titles."""

import re
from collections.abc import Sequence
from itertools import takewhile

from warehouse.config.sources import FileSource
from warehouse.config.units import is_unit, meter_unit_in
from warehouse.errors import MetercastError
from warehouse.sources import limits
from warehouse.sources.cells.headings import REPEAT, Heading
from warehouse.sources.cells.stamps import is_stamp
from warehouse.sources.cells.words import plain
from warehouse.sources.formats.blocks import BLOCK
from warehouse.sources.formats.table import Row, Table, is_number, unique_names


def find_header(name: str, head: Sequence[Row], spec: FileSource) -> tuple[Table, int]:
    """A table with its headings but no rows yet, and the index of its first row.

    The header is the first row with the columns that `spec` names, or else the row of words above the data.
    """
    head = [[cell.strip() for cell in row] for row in head]
    if not any(map(any, head)):
        raise MetercastError(f"{name} is empty.")
    limits.check_count(name, max(map(len, head)), limits.COLUMNS, "columns")
    named = (name for name in spec.named_columns() if not re.fullmatch(rf"column\d+|{BLOCK}", name))
    names = {plain(REPEAT.sub("", name)) for name in named}
    at = next((at for at, row in enumerate(head) if names <= set(map(plain, row))), None) if names else None
    is_named = at is not None
    if at is None or not spec.header:
        first = _first_data_row(head)
        at = _header_above(head, first) if spec.header else None
        if at is None:
            numbered = tuple(f"column{number}" for number in range(1, max(map(len, head[first:])) + 1))
            return Table(name, numbered, titles=tuple(head[:first]), has_header=False), first
    # More rows of the header may follow, with units or types. A row of units may also stand above it.
    filled = (row for row in range(at + 1, min(at + 6, len(head))) if any(head[row]))
    below = list(takewhile(lambda row: _is_units(head[row]) or _is_wordy(head[row], head[at]), filled))
    above = [at - 1] if at and len(head[at - 1]) == len(head[at]) and not any(map(is_unit, head[at])) else []
    rows = [head[row] for row in below + above if _is_units(head[row])]
    rows += [head[row] for row in below if any(map(meter_unit_in, head[row]))]
    units = rows[0] if rows else ()
    headings = list(head[at])
    if below and not is_named:
        # The time's heading may stand in another of those rows.
        headings[0] = headings[0] or next((head[row][0] for row in below if head[row][0]), "")
    columns = unique_names([""] * _has_row_names(headings, head[at + 1 :]) + headings)
    subheadings = tuple(head[row] for row in below)
    table = Table(name, columns, titles=tuple(head[:at]), units=tuple(units), subheadings=subheadings)
    return table, max([at, *below]) + 1


def _is_wordy(row: Row, header: Row) -> bool:
    """Whether a row has words under every heading after the first, and nothing that could be data."""
    is_full = len(row) == len(header) > 2 and all(row[1:])
    return is_full and not any(map(_is_datum, row))


def _has_row_names(header: Row, rows: Sequence[Row]) -> bool:
    """Whether rows start with a name that has no heading, as R writes them, so the time is one cell late."""
    rows = [row for row in rows if any(row)]
    if not rows or any(len(row) != len(header) + 1 for row in rows):
        return False
    timed = [at for at, name in enumerate(header) if Heading(name).says("time")][:1]
    return any(is_stamp(rows[0][at + 1]) and not is_stamp(rows[0][at]) for at in timed)


def _is_datum(cell: str) -> bool:
    return is_number(cell) or is_stamp(cell)


def _is_units(row: Row) -> bool:
    is_marked = any(map(is_unit, row)) or set(row) <= {"", "-"}
    return is_marked and not any(map(_is_datum, row))


def _is_heading(row: Row) -> bool:
    """Whether a row holds words, or words and then the times or numbers of a day's intervals."""
    cells = [cell for cell in row if cell]
    numbers = [cell for cell in cells if is_number(cell)]
    are_labels = all(map(str.isdigit, numbers)) and len(set(numbers)) == len(numbers)
    # kWh_1 to kWh_48 may be bare numbers, and may come again for a second quantity.
    are_labels |= len(numbers) >= 24 and all(map(str.isdigit, numbers)) and numbers[:3] == ["1", "2", "3"]
    return bool(cells) and not any(map(is_stamp, cells)) and not is_number(cells[0]) and are_labels


def _is_numbered(row: Row) -> bool:
    """Whether a row is a heading of numbers alone, over a column of dates that has no heading."""
    return len(row) > 2 and not row[0] and not any(map(is_stamp, row))


def _first_data_row(head: Sequence[Row]) -> int:
    """Finds where the data begins. Titles may hold dates and numbers too, but not in the data's columns."""
    data = {at: {n for n, cell in enumerate(row[:40]) if _is_datum(cell)} for at, row in enumerate(head)}
    dated = [at for at, row in enumerate(head) if any(map(is_stamp, row[:40]))]
    if len(dated) * 4 < sum(map(bool, data.values())):
        dated = [at for at, row in enumerate(head) if data[at] and not _is_heading(row)]
    dated = dated or [at for at in data if data[at]]
    if not dated:
        return next(at for at, row in enumerate(head) if any(row)) + 1
    first = middle = dated[len(dated) // 2]
    key = min({n for n, cell in enumerate(head[middle]) if is_stamp(cell)} or data[middle])
    filled = sum(map(bool, head[middle]))
    for at in range(middle - 1, -1, -1):
        if key in data[at] and at in dated:
            first = at
            continue
        is_header = _is_heading(head[at]) and sum(map(bool, head[at])) >= min(filled, 2) and not data[at]
        # A day's rows above a header are an earlier block of the same table.
        if (
            is_header
            and sum(key in data[n] and sum(map(bool, head[n])) == filled for n in dated if n < at) < 20
        ):
            break
    return first


def _header_above(head: Sequence[Row], first: int) -> int | None:
    above = [at for at in range(first - 1, -1, -1) if any(head[at])]
    filled = max((sum(map(bool, row)) for row in head[first : first + 5]), default=1)
    fitting = [
        at for at in above[:5] if sum(map(bool, head[at])) * 2 >= filled and len(head[at]) >= min(filled, 2)
    ]
    headings = [at for at in fitting if _is_heading(head[at]) or _is_numbered(head[at])]
    # A first row with a spoilt date may pass for a heading, but the true one above it holds no number.
    for at in headings[1:]:
        if any(map(is_number, head[headings[0]])) and sum(map(bool, head[at])) >= filled:
            headings = headings[headings.index(at) :]
            break
    if not headings:
        return None
    # Of a header's several rows, the one that names the columns is the lowest that tells them apart.
    block = [
        at
        for at, adjacent in zip(headings, above[above.index(headings[0]) :], strict=False)
        if at == adjacent
    ]
    width = max(sum(map(bool, head[headings[0]])), filled)
    full = [at for at in block if sum(map(bool, head[at][1:])) + 1 >= width and (head[at][0] or width > 2)]
    naming = [at for at in full if not _is_units(head[at])]
    telling = [at for at in naming if len(set(head[at])) == len(head[at])]
    is_named = not _is_units(head[headings[0]]) and len(set(filter(None, head[headings[0]][1:]))) > 1
    return headings[0] if is_named else (telling or naming or headings)[0]
