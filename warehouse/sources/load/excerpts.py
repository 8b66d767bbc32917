"""Opens the ends of grown text files as one table.

Most of the cost of reading a few rows is the same for any number of them. So where each file is one meter's
and all begin alike, their ends are stacked under one header.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import polars as pl

from warehouse.batches import batched
from warehouse.config.project import Project
from warehouse.config.sources import FileSource, MeterSource
from warehouse.errors import MetercastError
from warehouse.sources import files, limits
from warehouse.sources.formats.any_file import open_file
from warehouse.sources.formats.table import Table
from warehouse.sources.load.plan import FileToLoad

_MOST_FILES = 500
_STRETCH = 2**16
_NAME_COLUMN = "name of the stacked file"


@dataclass(frozen=True)
class Stack:
    """Grown files that are read together, below the lines of `top`."""

    top: bytes
    grown: Sequence[FileToLoad]
    is_alone: bool


@dataclass(frozen=True)
class Excerpt:
    table: Table
    spec: FileSource
    ends: pl.DataFrame
    """For each file in the table: file_id, meter, and its first_line, last_old line and last_line there."""


def alone(project: Project, pending: FileToLoad) -> Stack:
    return Stack(b"".join(_first_lines(project, pending, limits.HEAD_ROWS)), [pending], is_alone=True)


def stacks(project: Project, spec: FileSource, grown: Sequence[FileToLoad]) -> Iterator[Stack]:
    """Groups the files that have the same lines above their first row. Each must be another meter's."""
    alike = defaultdict(list)
    for pending in grown:
        alike[b"".join(_first_lines(project, pending, int(spec.header)))].append(pending)
    for group in (group for group in alike.values() if len(group) > 1):
        with suppress(MetercastError, StopIteration):
            table = open_file(project, group[0].file.path, spec, alone(project, group[0]).top)
            above = next(table.chunks([0]))["line"][0] - 1
            top = _first_lines(project, group[0], above)
            same = [pending for pending in group if _first_lines(project, pending, above) == top]
            yield from (Stack(b"".join(top), some, is_alone=False) for some in batched(same, _MOST_FILES))


def one_meter_each(spec: FileSource, to_load: Sequence[FileToLoad]) -> list[FileToLoad]:
    """The files that are a meter of their own, by their names, so that the order of their loads is free."""
    if not isinstance(spec, MeterSource) or not spec.is_named_by_file:
        return []
    stems = Counter(files.stem_of(pending.file.path) for pending in to_load)
    return [pending for pending in to_load if stems[files.stem_of(pending.file.path)] == 1]


def open_excerpt(project: Project, spec: FileSource, stack: Stack, size: int) -> Excerpt | None:
    """The top, and then of each file up to `size` bytes of older lines and all of the new ones."""
    parts = [stack.top]
    line = stack.top.count(b"\n")
    ends = []
    paths = []
    for pending in stack.grown:
        path = files.locate(project.folder, pending.file.path)
        with suppress(OSError), path.open("rb") as file:
            start = file.seek(max(pending.old_size - size, len(stack.top)))
            older = file.read(max(pending.old_size - start, 0)).partition(b"\n")[2]
            new = file.read()
            is_row_whole = older.endswith(b"\n") or new.startswith((b"\r", b"\n"))
            rows = older + new + b"\n" * (not new.endswith(b"\n"))
            if older and is_row_whole and _has_plain_lines(stack.top + rows):
                parts.append(rows)
                last_old = line + older.count(b"\n") + (not older.endswith(b"\n"))
                first = line + 1
                line += rows.count(b"\n")
                ends.append((pending.file.file_id, files.stem_of(pending.file.path), first, last_old, line))
                paths.append((files.written_by(path), pending.file.path))
    if not ends:
        return None
    frame = pl.DataFrame(ends, ["file_id", "meter", "first_line", "last_old", "last_line"], orient="row")
    # Under the name of the file that was written first, no row can pass for older than it is.
    table = open_file(project, min(paths)[1], spec, b"".join(parts))
    if stack.is_alone:
        return Excerpt(table, spec, frame)
    return Excerpt(_with_names(table, frame), spec.model_copy(update={"meter": _NAME_COLUMN}), frame)


def cut_line(project: Project, pending: FileToLoad) -> tuple[bytes, bytes] | None:
    """If the last load met a half-written line: the file's top and end then, and the line's rest."""
    if not pending.old_size:
        return None
    with suppress(OSError), files.locate(project.folder, pending.file.path).open("rb") as file:
        file.seek(pending.old_size - 1)
        if re.search(rb"[\r\n]", file.read(2)):
            return None
        top = alone(project, pending).top[: pending.old_size]
        start = file.seek(max(pending.old_size - _STRETCH, len(top)))
        end = file.read(pending.old_size - start)
        return top + (end.partition(b"\n")[2] if start > len(top) else end), file.readline()
    return None


def end_of(ends: pl.DataFrame, lines: pl.Series) -> pl.DataFrame:
    """For each line of an excerpt, the row of `ends` for the file that it came from."""
    return ends[ends["last_line"].search_sorted(lines).clip(upper_bound=len(ends) - 1)]


def _with_names(table: Table, ends: pl.DataFrame) -> Table:
    width = len(table.columns)

    def chunks(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        for chunk in table.chunks([at for at in positions if at < width]):
            is_row = pl.any_horizontal(pl.exclude("line", "overflow").is_not_null())
            names = end_of(ends, chunk["line"])["meter"]
            yield chunk.with_columns(pl.when(is_row).then(names).alias(str(width)))

    return replace(table, columns=(*table.columns, _NAME_COLUMN), chunks=chunks, typed_chunks=None)


def _has_plain_lines(text: bytes) -> bool:
    """Whether its line feeds count its lines, as they do not in UTF-16 or beside a lone carriage return."""
    return b"\0" not in text and text.count(b"\r") == text.count(b"\r\n") + text.count(b"\r\r\n")


def _first_lines(project: Project, pending: FileToLoad, count: int) -> list[bytes]:
    """Reads a file's first lines. One that cannot be read gives none, and fails later, when read whole."""
    with suppress(OSError), files.locate(project.folder, pending.file.path).open("rb") as file:
        return list(islice(file, count))
    return []
