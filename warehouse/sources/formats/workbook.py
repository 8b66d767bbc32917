"""Reads spreadsheets: xlsx, xls, xlsb and ods."""

import io
import re
import zipfile
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from warehouse.config.sources import FileSource
from warehouse.errors import MetercastError, suggest
from warehouse.sources import limits
from warehouse.sources.ambiguous import Ambiguous
from warehouse.sources.cells.stamps import is_stamp
from warehouse.sources.cells.words import plain
from warehouse.sources.formats.header import find_header
from warehouse.sources.formats.table import Table, is_number, rows_frame

_HALF_SECOND = timedelta(milliseconds=500)


def read_workbook(name: str, data: bytes, spec: FileSource) -> Table:
    """Reads the named sheet, or else the one sheet of data."""
    _check_extent(name, data)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if spec.sheet:
            names = [sheet for sheet in book.sheet_names if plain(sheet) == plain(spec.sheet)][:1]
            if not names:
                raise MetercastError(
                    f"{name} has no sheet {spec.sheet!r}. {suggest(spec.sheet, book.sheet_names)}"
                )
        sheets = {sheet: [list(map(_text, row)) for row in _cells(book, sheet)] for sheet in names}
    except CalamineError as error:
        raise MetercastError(f"{name} is damaged, locked or not a workbook ({error}).") from None
    sheet = _data_sheet(name, sheets, spec)
    table, first = find_header(name, sheets[sheet][: limits.HEAD_ROWS], spec)
    rows = sheets[sheet][first:]
    lines = range(first + 1, len(sheets[sheet]) + 1)
    return replace(
        table, chunks=lambda positions: iter([rows_frame(rows, lines, positions, len(table.columns))])
    )


def _cells(book: CalamineWorkbook, sheet: str) -> list[list]:
    return book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)


def _data_sheet(name: str, sheets: dict[str, list[list[str]]], spec: FileSource) -> str:
    wanted = set(map(plain, spec.named_columns()))
    found = {}
    for sheet, rows in sheets.items():
        if any(map(any, rows)):
            table, first = find_header(name, rows[: limits.HEAD_ROWS], spec)
            data = rows[first:]
            has_dates = any(is_stamp(cell) for row in data[:20] for cell in row[:20])
            size = sum(is_number(cell) or is_stamp(cell) for row in data[:2000] for cell in row[:100])
            found[sheet] = (wanted <= set(map(plain, table.columns)), has_dates, size)
    if not found:
        raise MetercastError(f"{name} is empty.")
    best = max(found, key=lambda sheet: found[sheet])
    # A cover or a summary is small. Another sheet of some size is data that would be left out unseen.
    rivals = [s for s in found if found[s][:2] == found[best][:2] and found[s][2] * 4 >= found[best][2]]
    if len(rivals) > 1:
        raise Ambiguous(
            f"{name} has data on {len(rivals)} sheets, and a source reads one.", "sheet", tuple(rivals)
        )
    return best


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if cell in (date(1900, 1, 1), datetime(1900, 1, 1)):
        # The count of days is 1 where a time of day is 24:00.
        return "24:00:00"
    if isinstance(cell, datetime):
        # A spreadsheet counts in fractions of a day, so 00:15 is often a hair before it.
        return (cell + _HALF_SECOND).isoformat(" ", "seconds")
    if isinstance(cell, time):
        cell = datetime.combine(date.min, cell) - datetime.min
    if isinstance(cell, timedelta):
        seconds = round(cell.total_seconds())
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return str(cell)


def _check_extent(name: str, data: bytes) -> None:
    """Refuses a sheet with a stray cell far away: held as a full rectangle, it would take all memory."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    for member in archive.namelist():
        if member.startswith("xl/worksheets/") and member.endswith(".xml"):
            with archive.open(member) as sheet:
                corner = re.search(rb'dimension ref="\w*:?\b([A-Z]+)(\d+)"', sheet.read(4000))
            columns = (
                sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1])) if corner else 0
            )
            if corner and columns * int(corner[2]) > limits.SHEET_CELLS:
                raise MetercastError(
                    f"{name} has a sheet that reaches cell {(corner[1] + corner[2]).decode()}, "
                    f"and the limit is {limits.SHEET_CELLS:,} cells. "
                    "Delete the stray cells, or save the sheet as CSV."
                )
