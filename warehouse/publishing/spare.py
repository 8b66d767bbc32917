"""Recycles a large published file, so that a refresh need not copy all of its history.

The file that a refresh replaces is kept as a spare. The next refresh brings the spare up to date in place of
a copy, but only if the system vouches that nobody still has it open. Only Linux can.
"""

import stat
import sys
from contextlib import suppress
from pathlib import Path

from warehouse.config.project import Project
from warehouse.publishing.drafts import stamp

SMALLEST_BYTES = 100_000_000
"""A smaller file is copied in a moment, which is better than storing it twice."""


def keep_spare(project: Project, published: Path) -> None:
    """Keeps the published file as the spare, if it is large. Call it just before replacing that file."""
    _spare(project).unlink(missing_ok=True)
    with suppress(OSError):
        if sys.platform == "linux" and published.stat().st_size >= SMALLEST_BYTES:
            _spare(project).hardlink_to(published)


def take_spare(project: Project, recorded: list[int] | None, draft: Path) -> bool:
    """Moves the spare to `draft`, if it is as it was published and nobody else can see it change."""
    spare = _spare(project)
    if sys.platform != "linux" or recorded is None or stamp(spare) != recorded or spare.stat().st_nlink > 1:
        return False
    import fcntl

    try:
        with spare.open("rb") as file:
            # A write lease is refused while the file is open anywhere else, in this process too.
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        spare.replace(draft)
    except OSError:
        return False
    draft.chmod(draft.stat().st_mode | stat.S_IWUSR)
    return True


def _spare(project: Project) -> Path:
    return project.state / "spare.duckdb"
