"""Lists loads, and takes a bad one out or puts it back."""

from dataclasses import replace

from warehouse.config.project import Project
from warehouse.database import connect, transaction
from warehouse.errors import MetercastError
from warehouse.printing import format_table
from warehouse.progress import count
from warehouse.sources.load.ledger import save_files, stored_files, stored_sources
from warehouse.sources.load.statements import run, value


def list_loads(project: Project, limit: int) -> str:
    columns = ["load", "loaded (UTC)", "kind", "values", "from", "to", "file"]
    with connect(project, read_only=True) as con:
        return format_table(columns, run(con, "ledger/listing", limit))


def set_removed(project: Project, load_id: int, *, is_removed: bool) -> str:
    """Takes a load out, or puts it back, and says so. Its records stay in history either way."""
    from warehouse.sources.load.refresh import refresh_raw

    with connect(project) as con, transaction(con):
        if not (found := run(con, "ledger/load", load_id)):
            raise MetercastError(f"There is no load {load_id}. `metercast loads` lists them.")
        [(file_id, kind, path, was_removed)] = found
        if was_removed == is_removed:
            return f"Load {load_id} is {'already' if is_removed else 'not'} removed."
        run(con, "changes/start")
        run(con, "ledger/set_removed", load_id, is_removed)
        if value(con, "ledger/last_load", file_id) != load_id:
            # Later versions kept only what they changed. What they repeated must now count as theirs.
            file = next(file for file in stored_files(con) if file.file_id == file_id)
            save_files(con, [replace(file, digest="", signature="")])
        run(con, "changes/add_loads", kind, load_id, load_id)
        refresh_raw(con, project, [s for s in stored_sources(con) if s.is_active])
        values = f"{count(value(con, 'records/size_of_load', load_id), 'value')} from {path}"
    if is_removed:
        return f"Removed load {load_id}: {values}. `metercast unload {load_id} --undo` puts it back."
    return f"Put load {load_id} back: {values}."
