"""Reads CSV, TSV and other delimited text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import polars as pl
from bs4 import UnicodeDammit

from warehouse.config.sources import FileSource
from warehouse.errors import MetercastError
from warehouse.sources import limits
from warehouse.sources.cells.stamps import is_stamp
from warehouse.sources.formats.header import find_header
from warehouse.sources.formats.table import Table, is_number, rows_frame, text_cells

# In order of preference: a comma is as often a decimal mark.
_SEPARATORS = ";\t|,"
_CHUNK_BYTES = 30 * 1024**2
_CHUNK_CELLS = 800_000


def decode(name: str, data: bytes, encoding: str | None) -> bytes:
    """The text as UTF-8. Without an `encoding` it is that, UTF-16 with a byte-order mark, or Windows-1252."""
    found = UnicodeDammit(data or b"\n", [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"])
    data = (found.unicode_markup or "").encode()
    if len(re.findall(rb"[\0-\x08\x0e-\x19]", data[:200])) > 10:
        raise MetercastError(f'{name} is not text. If it is, set encoding, such as "utf-16-le".')
    return data


def read_delimited(name: str, text: bytes, spec: FileSource) -> Table:
    if b"\r" in text:
        text = text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in text or text.endswith(b"\x1a"):
        text = text.rstrip(b"\x1a").replace(b"\0", b"")
    top = list(islice(_lines(text, 0), limits.HEAD_ROWS))
    separator = spec.separator or max(_SEPARATORS, key=lambda mark: _clean_cells(top, mark))
    head = list(_rows(name, iter(top), separator, 0, strict=False))
    table, first = find_header(name, [row for _, row in head], spec)
    skipped = head[first][0] - 1 if first < len(head) else len(top)
    start = len("".join(top[:skipped]).encode())
    width = len(table.columns)

    def chunks(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        at = start
        line = skipped + 1
        # A first row of our own fixes the width, however short or long a block's first line is.
        header = f"{separator.join([*map(str, range(width)), 'overflow'])}\n".encode()
        while at < len(text):
            stop = text.find(b"\n", at + _CHUNK_BYTES) + 1 or len(text)
            if not _has_a_row_on_each_line(block := header + memoryview(text)[at:stop], separator):
                break
            frame = pl.read_csv(
                block,
                separator=separator,
                infer_schema=False,
                columns=[*sorted(positions), width],
                truncate_ragged_lines=True,
            )
            yield text_cells(frame.with_row_index("line", line))
            at = stop
            line = line + len(frame)
        rows = _rows(name, _lines(text, at), separator, line - 1, strict=True)
        while batch := list(islice(rows, max(_CHUNK_CELLS // width, 1))):
            yield rows_frame([row for _, row in batch], [line for line, _ in batch], positions, width)

    open_line = None if text.endswith(b"\n") else text.count(b"\n") + 1
    return replace(table, chunks=chunks, point_is_usual=separator != ";", open_line=open_line)


def _lines(text: bytes, start: int) -> Iterator[str]:
    stream = io.BytesIO(text)
    stream.seek(start)
    return map(bytes.decode, stream)


def _rows(
    name: str, lines: Iterator[str], separator: str, skipped: int, *, strict: bool
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = skipped + 1
    try:
        for row in reader:
            yield line, row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise MetercastError(
            f"{name} line {line}: a quote is misplaced or never closed, or this is not a table ({error})."
        ) from None


def _clean_cells(lines: list[str], separator: str) -> tuple[int, int]:
    """Scores a separator by how many cells it leaves that are a date or a number and nothing else."""
    lines = [line for line in lines if line.strip("\n" + _SEPARATORS)]
    if not any(separator in line for line in lines[-12:]) and separator != _SEPARATORS[0]:
        return -1, -1
    with suppress(csv.Error):
        rows = csv.reader(lines[-12:], delimiter=separator, skipinitialspace=True)
        cells = [cell.strip() for row in rows for cell in row[:60]]
        return sum(3 * is_stamp(cell) + is_number(cell) for cell in cells), separator in "".join(lines[-1:])
    return -1, -1


def _has_a_row_on_each_line(block: bytes, separator: str) -> bool:
    """Whether every quote encloses a whole cell within one line. Polars neither counts nor checks others."""
    mark = rf"\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{mark}]*)'
    whole = rf"^{cell}(?:[\n{mark}]{cell})*$"
    return b'"' not in block or pl.Series([block.decode()]).str.contains(whole).item()
