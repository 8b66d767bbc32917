"""Works out a source's history again when it turns out to have been misread."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import polars as pl

from warehouse.config.project import Project
from warehouse.config.sources import file_zone
from warehouse.database import Connection
from warehouse.errors import MetercastError
from warehouse.sources.formats.any_file import open_file
from warehouse.sources.load.archive import file_records
from warehouse.sources.load.excerpts import cut_line
from warehouse.sources.load.ledger import File, Source
from warehouse.sources.load.plan import FileToLoad, SourcePlan
from warehouse.sources.load.statements import fetch, run, value
from warehouse.sources.parse.records import BATCH_ROWS, place
from warehouse.sources.parse.rejects import Rejects


def drop_misread(con: Connection, project: Project, work: SourcePlan, file: File) -> None:
    """Deletes the records that the old settings read from the file, if the new settings read others."""

    def read(source: Source) -> Iterator[pl.DataFrame]:
        return file_records(con, source, file, open_file(project, file.path, source.spec), Rejects(file.path))

    assert work.before is not None
    # Rows that only the old query or sheet gives were not misread. They are history.
    same_rows = work.source.spec.model_dump(include={"query", "sheet"})
    before = replace(work.before, spec=work.before.spec.model_copy(update=same_rows))
    run(con, "records/start_misread")
    # Old settings that cannot read the file any more were right for what they did read: the file changed.
    with suppress(MetercastError):
        for records in read(before):
            run(con, "records/add_misread", fresh=records.drop("line"))
    for records in read(work.source):
        if work.source.spec.label and work.before.spec.label:
            records = records.with_columns(series=pl.lit(work.before.spec.label))
        run(con, "records/clear_misread", fresh=records)
    run(con, "records/drop_misread", file.file_id)


def drop_half_written(con: Connection, project: Project, source: Source, pending: FileToLoad) -> bool:
    """Deletes what the last load read from a line that was then unfinished, and says if there was one."""
    file = pending.file
    cut = cut_line(project, pending)
    if cut is None:
        return False
    then, rest = cut
    run(con, "records/start_misread")
    with suppress(MetercastError):
        for text, statement in ((then, "records/add_misread"), (then + rest, "records/clear_misread")):
            table = open_file(project, file.path, source.spec, text)
            for records in file_records(con, source, file, table, Rejects(file.path)):
                run(con, statement, fresh=records.drop("line"))
        run(con, "changes/add_misread", source.spec.kind)
        run(con, "records/drop_misread", file.file_id)
        run(con, "ledger/forget_series", [file.file_id])
        run(con, "ledger/recount_series", [file.file_id])
    return True


def is_misplaced(con: Connection, work: SourcePlan) -> bool:
    """Whether history's clock times now give other instants, as after a change of a zone's rules."""
    samples = fetch(con, "records/daily_samples", [file.file_id for file in work.known])
    spec = work.source.spec
    if samples.is_empty():
        return False
    placed = place(samples, spec, file_zone(spec, work.source.project_zone))
    return not placed["ts"].equals(samples["ts"])


def place_again(con: Connection, work: SourcePlan) -> str:
    """Applies the present unit, zone, stamp and name to all of a source's history, and says so."""
    assert work.before is not None
    old = work.before.spec
    spec = work.source.spec
    file_ids = [file.file_id for file in work.known]
    [(first, last)] = run(con, "records/rows_of_files", file_ids)
    if first is not None:
        run(con, "records/start_placed")
        # Dates that never pass the 12th fit both orders. Any other proves that the old order was right then.
        is_reordered = {(either.time_format or "")[:2] for either in (old, spec)} == {"%d", "%m"}
        swaps = is_reordered and value(con, "records/last_day", file_ids) <= 12
        for start in range(first, last + 1, BATCH_ROWS):
            written = fetch(con, "records/written", file_ids, start, start + BATCH_ROWS - 1)
            if swaps:
                swapped = pl.col("wall").dt.to_string("%Y %d %m %T")
                written = written.with_columns(swapped.str.to_datetime("%Y %m %d %T", time_unit="us"))
            run(
                con,
                "records/add_placed",
                fresh=place(written, spec, file_zone(spec, work.source.project_zone)),
            )
        run(con, "records/drop_files", file_ids)
        run(con, "records/keep_placed")
    run(con, "ledger/forget_series", file_ids)
    run(con, "ledger/recount_series", file_ids)
    if not work.is_reread:
        return f"Read the history of {spec.path} again, as the rules of its time zone have changed."
    notice = f"Read the history of {spec.path} again under its new settings."
    if getattr(old, "value", None) != getattr(spec, "value", None) or old.decimal != spec.decimal:
        notice += " Rows that have left the file stay as they were read: `metercast unload` removes a load."
    return notice
