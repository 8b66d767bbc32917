"""`publish --to`. It reads the published file, so a slow destination never holds the working one."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from warehouse.config.project import Project
from warehouse.config.sources import is_database_url
from warehouse.database import Connection, open_duckdb
from warehouse.errors import UsageError, among_known
from warehouse.publishing.fingerprint import TableFingerprint
from warehouse.publishing.refresh import published_file, read_record


def is_postgres(destination: str) -> bool:
    """Tells a PostgreSQL URL from a folder. Refuses anything else unquoted, as it may hold a password."""
    if is_database_url(destination):
        return True
    if re.search(r"://|\b(host|dbname|user|password)\s*=", destination, re.IGNORECASE):
        raise UsageError("--to takes a folder for CSV files, or postgresql://USER@HOST/DATABASE.")
    if Path(destination).suffix.lower() == ".csv":
        raise UsageError("--to takes a folder, which gets one CSV file per table. --table chooses tables.")
    return False


@contextmanager
def snapshot(
    project: Project, names: Sequence[str]
) -> Iterator[tuple[Connection, dict[str, TableFingerprint]]]:
    """Opens the published file, with the named tables' fingerprints or all. Enter it under the job lock."""
    _, fingerprints = read_record(project)
    wanted = among_known("published table", names, fingerprints) or fingerprints
    with closing(open_duckdb(published_file(project), project=project, read_only=True)) as con:
        yield con, {name: fingerprint for name, fingerprint in fingerprints.items() if name in wanted}
