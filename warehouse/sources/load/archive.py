"""Adds a file's records to loads.records."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

import polars as pl

from warehouse.config.project import Project
from warehouse.config.sources import CalendarSource, FileSource, file_zone
from warehouse.database import Connection
from warehouse.errors import MetercastError
from warehouse.sources.formats.any_file import open_file
from warehouse.sources.formats.table import Table
from warehouse.sources.infer.new_columns import History, follow_columns
from warehouse.sources.load.ledger import File, Source, save_files
from warehouse.sources.load.plan import FileToLoad, SourcePlan
from warehouse.sources.load.read_ahead import ReadAhead
from warehouse.sources.load.statements import fetch, run, value
from warehouse.sources.parse.clock import is_repeated
from warehouse.sources.parse.records import place
from warehouse.sources.parse.rejects import Rejects
from warehouse.sources.parse.rows import NOT_A_NUMBER
from warehouse.sources.parse.source import read_records

_PLAN_KEYS = pl.Schema(
    {"series": pl.String(), "channel": pl.String(), "ts": pl.Datetime("us"), "until": pl.Datetime("us")}
)


@dataclass(frozen=True)
class Archived:
    added: int
    rejects: Rejects
    has_new_series: bool = False
    cancelled: int = 0


def archive_file(
    con: Connection, project: Project, work: SourcePlan, pending: FileToLoad, ahead: ReadAhead
) -> Archived | None:
    """Adds a file's records to history, less those that repeat what the same file said before.

    A query has to be run to tell whether its result has changed. If it has not, this gives None.
    """
    source = work.source
    spec = source.spec
    file = pending.file
    before = pending.before
    table = None
    last_cursor = file.signature if spec.cursor and work.resumes else ""
    if spec.is_database:
        from warehouse.sources.formats.databases import read_query

        _check_knows_lengths(spec)
        table = read_query(project.folder, spec, last_cursor)
        file = replace(file, digest=table.digest, signature=table.last_cursor)
        if file == before and not work.is_reread:
            return None
    save_files(con, [file])
    [(last_id, was_removed)] = run(con, "ledger/last_load", file.file_id)
    # Reading the same bytes again is no new delivery, and must not outrank later corrections.
    is_same = before is not None and before.digest == file.digest and not work.has_new_sheet
    is_again = is_same and last_id is not None
    load_id = last_id if is_again else value(con, "ledger/next_load")
    rejects = Rejects(file.path)
    if is_again and was_removed:
        return Archived(0, rejects)
    if isinstance(spec, CalendarSource) and spec.is_list and before:
        # A list is edited by hand, and a day that is struck from it is open again.
        run(con, "records/drop_files", [file.file_id])
        run(con, "changes/add_kind", spec.kind)
    batches: Iterable[pl.DataFrame]
    parsed = pending.parsed or ahead.take(file, _with_interval(con, source, file))
    if parsed:
        batches = (in_its_pass(con, source, file, records) for records in parsed.batches)
        rejects = parsed.rejects
    else:
        batches = file_records(con, source, file, table or open_file(project, file.path, spec), rejects)
    if spec.kind in ("calendar", "tables"):
        batches = list(batches)
    added = found = cancelled = 0
    has_new_series = False
    for records in batches:
        found += records["value"].count() + records["words"].count()
        own = records.drop("line").with_columns(load_id=load_id, file_id=file.file_id)
        fresh = changed_records(con, own) if before else own
        if len(fresh):
            added += value(con, "records/add", fresh=fresh)
            has_new_series |= _add_series(con, file, fresh)
    if not found and not added:
        rejects.refuse_if_any()
    if spec.holds_plans and before and not is_same and not last_cursor:
        cancelled = _cancel_gone(con, file, load_id, batches)
    if spec.kind == "tables":
        _note_stray_words(con, source, batches, rejects)
    if added or cancelled:
        run(con, "changes/add_loads", spec.kind, load_id, load_id)
        if not is_again:
            run(con, "ledger/add_loads", load_id, [file.file_id], True)
    if before:
        run(con, "ledger/forget_rejected", file.file_id)
    if len(rejects.frame()):
        run(con, "ledger/add_rejected", file.file_id, file.path, fresh=rejects.frame())
    return Archived(added, rejects, has_new_series, cancelled)


def _check_knows_lengths(spec: FileSource) -> None:
    """Refuses a cursor where the rows would have to show their own interval. A few changed ones cannot."""
    is_fixed = any(getattr(spec, key, None) for key in ("cumulative", "period", "day_columns"))
    if spec.cursor and not (spec.interval or spec.end or is_fixed):
        raise MetercastError(f'{spec.path}: a cursor needs end, or an interval such as "15m".')


def _add_series(con: Connection, file: File, fresh: pl.DataFrame) -> bool:
    """Notes the file's meters or stations, and says whether any is new to its source."""
    series = fresh.select(pl.col("series").unique())
    if not value(con, "ledger/add_series", file.file_id, fresh=series):
        return False
    return value(con, "ledger/has_new_series", file.file_id, file.source_id, fresh=series)


def _cancel_gone(con: Connection, file: File, load_id: int, batches: Iterable[pl.DataFrame]) -> int:
    """Cancels the plans that have left the file, and gives the number of rows that they had."""
    given = (records.select(*_PLAN_KEYS).cast(_PLAN_KEYS) for records in batches)
    run(con, "records/cancel", file.file_id, load_id, fresh=pl.concat([_PLAN_KEYS.to_frame(), *given]))
    return value(con, "records/size_of_cancelling", load_id)


def _note_stray_words(
    con: Connection, source: Source, batches: Iterable[pl.DataFrame], rejects: Rejects
) -> None:
    """Reports the cells that a table shows as NULL, because they are words in a column of numbers."""
    numeric = [channel for (channel,) in run(con, "tables/number_columns", source.source_id)]
    is_stray = (pl.col("unit") == "text") & pl.col("channel").is_in(numeric)
    for records in batches:
        rejects.set_aside(records, is_stray, pl.col("words"), NOT_A_NUMBER)


def in_its_pass(con: Connection, source: Source, file: File, records: pl.DataFrame) -> pl.DataFrame:
    """Dates a file that lies wholly inside the repeated autumn hour. Only history shows which pass it is."""
    wall = pl.col("wall")
    if not records.select(wall.max() - wall.min() < timedelta(hours=2)).item():
        return records
    zone = file_zone(source.spec, source.project_zone)
    is_open = is_repeated(wall, zone) & (pl.col("fold") == 0) & pl.col("utc_offset").is_null()
    if not records.select(is_open.all()).item():
        return records
    lasts = records.group_by(pl.col("series").cast(pl.String)).agg(wall.max())
    found = run(con, "records/second_passes", source.source_id, file.file_id, file.digest, fresh=lasts)
    is_second = pl.col("series").cast(pl.String).is_in([series for (series,) in found])
    return place(records.with_columns(fold=is_second.cast(pl.Int32)), source.spec, zone)


def file_records(
    con: Connection, source: Source, file: File, table: Table, rejects: Rejects
) -> Iterator[pl.DataFrame]:
    """Batches of a file's records, read in the light of what its source gave before."""

    def history() -> History | None:
        return next((History(*row) for row in run(con, "records/history", source.source_id)), None)

    spec = _with_interval(con, source, file)
    followed = follow_columns(table, spec, source.project_zone, rejects.notices, history)
    batches = read_records(table, spec, source.project_zone, rejects, followed)
    return (in_its_pass(con, source, file, records) for records in batches)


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
