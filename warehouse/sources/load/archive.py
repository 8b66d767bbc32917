"""Adds a file's records to loads.records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

import polars as pl

from warehouse.config.project import Project
from warehouse.config.sources import CalendarSource, FileSource
from warehouse.database import Connection
from warehouse.sources.formats.any_file import open_file
from warehouse.sources.formats.table import Table
from warehouse.sources.infer.new_columns import History, follow_columns
from warehouse.sources.load.ledger import File, Source, save_files
from warehouse.sources.load.plan import FileToLoad, SourcePlan
from warehouse.sources.load.read_ahead import ReadAhead
from warehouse.sources.load.statements import fetch, run, value
from warehouse.sources.parse.rejects import Rejects
from warehouse.sources.parse.source import read_records


@dataclass(frozen=True)
class Archived:
    added: int
    rejects: Rejects
    has_new_series: bool = False


def archive_file(
    con: Connection, project: Project, work: SourcePlan, pending: FileToLoad, ahead: ReadAhead
) -> Archived | None:
    """Adds a file's records to history, less those that repeat what the same file said before.

    A query has to be run to tell whether its result has changed. If it has not, this gives None.
    """
    source, spec, file, before, table = work.source, work.source.spec, pending.file, pending.before, None
    if spec.is_database:
        table = open_file(project, file.path, spec)
        file = replace(file, digest=table.digest)
        if file == before and not work.is_reread:
            return None
    save_files(con, [file])
    [(last_id, was_removed)] = run(con, "ledger/last_load", file.file_id)
    # Reading the same bytes again is no new delivery, and must not outrank later corrections.
    is_again = last_id is not None and before is not None and before.digest == file.digest
    load_id, rejects = last_id if is_again else value(con, "ledger/next_load"), Rejects(file.path)
    if is_again and was_removed:
        return Archived(0, rejects)
    if isinstance(spec, CalendarSource) and spec.is_list and before:
        # A list is edited by hand, and a day that is struck from it is open again.
        run(con, "records/drop_files", [file.file_id])
        run(con, "changes/add_kind", spec.kind)
    batches: Iterable[pl.DataFrame]
    if parsed := pending.parsed or ahead.take(file, _with_interval(con, source, file)):
        batches, rejects = parsed.batches, parsed.rejects
    else:
        batches = file_records(con, source, file, table or open_file(project, file.path, spec), rejects)
    added, found, has_new_series = 0, 0, False
    for records in batches:
        found += records["value"].count() + records["words"].count()
        own = records.drop("line").with_columns(load_id=load_id, file_id=file.file_id)
        if len(fresh := changed_records(con, own) if before else own):
            added += value(con, "records/add", fresh=fresh)
            series = fresh.select(pl.col("series").unique())
            if value(con, "ledger/add_series", file.file_id, fresh=series):
                has_new_series |= value(
                    con, "ledger/has_new_series", file.file_id, source.source_id, fresh=series
                )
    if added:
        run(con, "changes/add_loads", spec.kind, load_id, load_id)
    if added and not is_again:
        run(con, "ledger/add_loads", load_id, [file.file_id])
    if before:
        run(con, "ledger/forget_rejected", file.file_id)
    if not found and not added:
        rejects.refuse_if_any()
    if len(rejected := rejects.frame()):
        run(con, "ledger/add_rejected", file.file_id, file.path, fresh=rejected)
    return Archived(added, rejects, has_new_series)


def file_records(
    con: Connection, source: Source, file: File, table: Table, rejects: Rejects
) -> Iterator[pl.DataFrame]:
    """Batches of a file's records, read in the light of what its source gave before."""

    def history() -> History | None:
        return next((History(*row) for row in run(con, "records/history", source.source_id)), None)

    spec = _with_interval(con, source, file)
    followed = follow_columns(table, spec, source.project_zone, rejects.notices, history)
    return read_records(table, spec, source.project_zone, rejects, followed)


def _with_interval(con: Connection, source: Source, file: File) -> FileSource:
    """Adds the source's last interval to its settings, since a file of a few rows does not show its own."""
    usual = not source.spec.interval and value(con, "records/last_interval", source.source_id, file.file_id)
    return source.spec.model_copy(update={"interval": timedelta(seconds=usual)}) if usual else source.spec


def changed_records(con: Connection, records: pl.DataFrame) -> pl.DataFrame:
    """The records that say something else than their file_id last did."""
    keys = records.select("file_id", "wall", "series")
    bounds = (bound for key in keys for bound in (key.min(), key.max()))
    places = fetch(con, "records/changed", *bounds, fresh=records.with_row_index())
    return records[places["index"]]
