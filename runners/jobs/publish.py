"""`publish`: refreshes published/, and copies it to CSV files or PostgreSQL."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from warehouse.config.project import Project
from warehouse.errors import UsageError
from warehouse.lock import job_lock
from warehouse.publishing import csv_files, export, postgres, refresh


def publish(
    project: Project,
    to: str | None,
    tables: Sequence[str],
    schema: str = "metercast",
    full_refresh: bool = False,
) -> list[str]:
    """Gives the names of the tables published."""
    if tables and not to:
        raise UsageError("--table goes with --to. published/ always holds every table.")
    if to and export.is_postgres(to):
        postgres.check_url(to)
    with ExitStack() as reading:
        with job_lock(project.state, "publish"):
            refresh.publish(project, whole=full_refresh)
            published, fingerprints = reading.enter_context(export.snapshot(project, tables))
        if to and export.is_postgres(to):
            postgres.write_postgres(published, fingerprints, to, schema, whole=full_refresh)
        elif to:
            csv_files.write_csv(project, published, fingerprints, Path(to))
    return list(fingerprints)
