"""Brings the raw tables up to date with the project file and the files that it names."""

from collections.abc import Mapping

from warehouse.config.project import Project
from warehouse.database import Connection, transaction
from warehouse.errors import MetercastError
from warehouse.sources.load.ledger import save_files
from warehouse.sources.load.plan import Parsed, make_plan

_SHOWN_FAILURES = 10


def load_sources(
    con: Connection,
    project: Project,
    *,
    keep_going: bool = False,
    full_refresh: bool = False,
    parsed: Mapping[str, Parsed] | None = None,
) -> list[str]:
    """Loads what is new, in one transaction. A file that fails changes nothing.

    By default such a file stops the whole load. With `keep_going` the other files load, and the failures'
    messages are returned. `parsed` holds, by path, the files that the caller has read already.
    `full_refresh` also reads all of a query that has a cursor, and works out public holidays again.
    """
    if project.settings.simulated:
        from warehouse.sample.project import write_missing_files

        write_missing_files(project)
    plan = make_plan(con, project, parsed or {}, full_refresh=full_refresh)
    failures = plan.failures
    restated = [file for work in plan.works for file in work.restated]
    if plan.changes_data and (keep_going or not failures):
        from warehouse.sources.load.apply import apply_plan

        failures = failures + apply_plan(con, project, plan, keep_going=keep_going)
    elif not plan.changes_data and restated:
        with transaction(con):
            save_files(con, restated)
    failures = list(dict.fromkeys(failures))
    if failures and not keep_going:
        more = len(failures) - _SHOWN_FAILURES
        lines = [*failures[:_SHOWN_FAILURES], *([f"{more:,} more files failed."] if more > 0 else [])]
        raise MetercastError("\n".join([*lines, "Nothing was loaded."]))
    return failures
