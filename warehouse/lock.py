"""The lock that lets only one job at a time work in a project."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from warehouse.errors import MetercastError
from warehouse.migrations import check_format

WAIT_SECONDS = 10.0


@contextmanager
def job_lock(state: Path, command: str) -> Iterator[None]:
    """Holds a project's state folder. The operating system frees the lock however its holder ends."""
    check_format(state)
    holder = state / "job.holder"
    try:
        with FileLock(state / "job.lock", timeout=WAIT_SECONDS):
            holder.write_text(f"`{command}` (process {os.getpid()})")
            yield
    except Timeout:
        running = holder.read_text() if holder.exists() else "job"
        raise MetercastError(
            f"Another {running} is still going in this project, so this one did nothing."
        ) from None
