"""Parses a source's next small files on other threads, while the one before them is being stored.

How a file is read can depend on what the files before it stored. So each is parsed on a guess, under the
settings of an earlier file, and its records are used only if its own settings turn out to be the same.
"""

from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import NoReturn

from warehouse.config.project import Project
from warehouse.config.sources import FileSource
from warehouse.errors import MetercastError
from warehouse.sources.files import size_in
from warehouse.sources.formats.any_file import open_file
from warehouse.sources.infer.new_columns import follow_columns
from warehouse.sources.load.ledger import File
from warehouse.sources.load.plan import Parsed, SourcePlan
from warehouse.sources.parse.rejects import Rejects
from warehouse.sources.parse.source import read_records

FILES_AHEAD = 3
_LARGEST_BYTES = 4 * 1024**2
"""A larger file keeps the cores busy by itself, and its records are not held all at once."""


class ReadAhead:
    def __init__(self, threads: Executor, project: Project, work: SourcePlan) -> None:
        self._threads = threads
        self._project = project
        self._work = work
        self._places = {pending.file.file_id: at for at, pending in enumerate(work.to_load)}
        self._started: dict[int, Future[Parsed | None]] = {}

    def take(self, file: File, spec: FileSource) -> Parsed | None:
        """Gives the file's records, if it has been parsed under `spec`, and starts on the files after it."""
        place = self._places[file.file_id]
        for at, pending in enumerate(self._work.to_load[place + 1 : place + 1 + FILES_AHEAD], place + 1):
            is_whole = not (pending.parsed or pending.old_size)
            if at not in self._started and is_whole and size_in(pending.file.signature) <= _LARGEST_BYTES:
                self._started[at] = self._threads.submit(self._parse, pending.file, spec)
        parsed = self._started.pop(place).result() if place in self._started else None
        return parsed if parsed and parsed.spec == spec else None

    def _parse(self, file: File, spec: FileSource) -> Parsed | None:
        """Parses a file. One that fails, or that needs its source's history, is left to be read in turn."""
        with suppress(MetercastError):
            table = open_file(self._project, file.path, spec)
            rejects = Rejects(file.path)
            zone = self._work.source.project_zone
            followed = follow_columns(table, spec, zone, rejects.notices, _no_history)
            batches = list(read_records(table, spec, zone, rejects, followed))
            return Parsed(spec, file.signature, batches, rejects)
        return None


def _no_history() -> NoReturn:
    raise MetercastError("The files before this one have not been stored yet.")
