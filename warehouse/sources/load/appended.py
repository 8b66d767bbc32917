"""Loads only the ends of text files that have gained rows, where that gives what reading all of them would.

A row's meaning depends on the rows around it. So the new rows are read together with the file's top and a
stretch of older rows, and are believed only if those older rows come out as history has them.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import polars as pl

from warehouse.config.project import Project
from warehouse.database import Connection
from warehouse.errors import MetercastError
from warehouse.sources.load.archive import Archived, changed_records, file_records
from warehouse.sources.load.excerpts import Excerpt, Stack, end_of, open_excerpt
from warehouse.sources.load.ledger import File, Source, save_files
from warehouse.sources.load.plan import SourcePlan
from warehouse.sources.load.statements import run, value
from warehouse.sources.parse.rejects import CUT_SHORT, FUTURE, OTHER_TABLE, PADDING, STRAY, Rejects

# Rows set aside for these reasons may count once the file has grown, or take the new rows with them.
_UNSETTLED = [FUTURE, PADDING, CUT_SHORT, STRAY, OTHER_TABLE]
# The bytes of older rows to try, in turn. A fleet's file needs more of them to show each meter.
_STRETCHES = (2**16, 2**20, 2**24)
_STACKED_STRETCHES = (2**13, 2**16)
# The older rows of a series that must come out the same: enough to show its interval.
_PROOF = 8
# In a stack they must also span this, since one file's way to write dates or midnight is taken for all.
_STACKED_PROOF = timedelta(days=1)
_IS_OLD = pl.col("line") <= pl.col("last_old")


def grown_files(con: Connection, work: SourcePlan) -> set[int]:
    """The ids of the files that have only gained rows, and whose older rows are all settled."""
    grown = {pending.file.file_id for pending in work.to_load if pending.old_size}
    if not grown or work.source.spec.kind in ("calendar", "tables"):
        return set()
    unsettled = run(con, "ledger/unsettled", min(grown), max(grown), _UNSETTLED)
    return grown - {file_id for (file_id,) in unsettled}


def archive_appended(con: Connection, project: Project, source: Source, stack: Stack) -> dict[int, Archived]:
    """Adds the files' new rows to history. A file that has to be read whole is not among the ids given."""
    archived: dict[int, Archived] = {}
    for size in _STRETCHES if stack.is_alone else _STACKED_STRETCHES:
        # On its own, a short file is as quickly read whole.
        if not stack.grown or (stack.is_alone and stack.grown[0].old_size < 4 * (len(stack.top) + size)):
            break
        files = {pending.file.file_id: pending.file for pending in stack.grown}
        with suppress(MetercastError):
            excerpt = open_excerpt(project, source.spec, stack, size)
            if excerpt:
                own = replace(source, spec=excerpt.spec)
                fresh, sound, faulty = _new_records(con, own, stack.grown[0].file, excerpt, stack.is_alone)
                archived |= _add(
                    con, source, [files[file_id] for file_id in sorted(sound)], fresh, stack.is_alone
                )
                decided = sound | faulty
                stack = replace(stack, grown=[p for p in stack.grown if p.file.file_id not in decided])
    return archived


def _new_records(
    con: Connection, source: Source, file: File, excerpt: Excerpt, is_alone: bool
) -> tuple[pl.DataFrame, set[int], set[int]]:
    """The new records of the files that are sound, those files, and the files that no stretch can prove."""
    ends = excerpt.ends.drop("meter")
    rejects = Rejects(file.path)
    batches = [
        each.cast({"series": pl.String}) for each in file_records(con, source, file, excerpt.table, rejects)
    ]
    if not batches or rejects.notices:
        return pl.DataFrame(), set(), set(ends["file_id"])
    records, rejected = (
        rows.hstack(end_of(ends, rows["line"])) for rows in (pl.concat(batches), rejects.frame())
    )
    faulty = set(rejected.filter(~_IS_OLD)["file_id"])
    # The first half of a stretch may open in the middle of a day, and only leads in.
    records = records.filter(2 * pl.col("line") >= pl.col("first_line") + pl.col("last_old"))
    sound = _carrying_on(records, timedelta(0) if is_alone else _STACKED_PROOF) - faulty
    if sound:
        records = changed_records(con, records.filter(pl.col("file_id").is_in(sound)))
        sound -= set(records.filter(_IS_OLD)["file_id"])
    fresh = records.filter(pl.col("file_id").is_in(sound)).drop("line", "first_line", "last_old", "last_line")
    return fresh, sound, faulty


def _carrying_on(records: pl.DataFrame, span: timedelta) -> set[int]:
    """The files in which each series' new rows follow enough older ones, and none may be the file's total."""
    wall = pl.col("wall")
    size = pl.col("written").abs()
    old_wall = wall.filter(_IS_OLD)
    follows = (_IS_OLD.sum() >= _PROOF) & (wall.filter(~_IS_OLD).min() > old_wall.max())
    follows &= old_wall.max() - old_wall.min() >= span
    is_meter = pl.col("is_export").is_not_null().any()
    may_be_total = is_meter & (size.filter(~_IS_OLD).max() > size.filter(_IS_OLD).sum())
    is_sound = _IS_OLD.all() | (follows & ~may_be_total)
    series = records.group_by("file_id", "series", "channel", "issued").agg(pl.len(), is_sound=is_sound)
    files = series.group_by("file_id").agg(pl.col("is_sound").all() & (pl.col("len").sum() >= _PROOF))
    return set(files.filter("is_sound")["file_id"])


def _add(
    con: Connection, source: Source, files: Sequence[File], fresh: pl.DataFrame, is_alone: bool
) -> dict[int, Archived]:
    """Each file with a new record gets a load of its own."""
    save_files(con, files)
    added = dict(fresh["file_id"].value_counts().rows()) if files else {}
    if added:
        first = value(con, "ledger/next_load")
        run(con, "records/add", fresh=fresh.with_columns(load_id=first - 1 + pl.col("file_id").rank("dense")))
        # A digest for each of a fleet's files and hours would take more room than the readings.
        run(con, "ledger/add_loads", first, sorted(added), is_alone)
        run(con, "changes/add_loads", source.spec.kind, first, first + len(added) - 1)
    return {file.file_id: Archived(added.get(file.file_id, 0), Rejects(file.path)) for file in files}
