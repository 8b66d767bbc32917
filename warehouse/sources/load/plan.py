"""Works out which files a load has to read. It parses none, writes nothing and imports nothing heavy."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import count
from typing import TYPE_CHECKING

from warehouse.config.project import Project
from warehouse.config.sources import KINDS, FileSource
from warehouse.database import Connection
from warehouse.errors import MetercastError
from warehouse.progress import say
from warehouse.sources import files, limits
from warehouse.sources.load.ledger import File, Source, current_sources, stored_files, stored_sources
from warehouse.sources.load.statements import run

if TYPE_CHECKING:
    import polars as pl

    from warehouse.sources.parse.rejects import Rejects


@dataclass(frozen=True)
class Parsed:
    """A file's records, as these settings gave them while it had this signature."""

    spec: FileSource
    signature: str
    batches: "list[pl.DataFrame]"
    rejects: "Rejects"


@dataclass(frozen=True)
class FileToLoad:
    """A file to read, as it is now and as it was last read."""

    file: File
    before: File | None
    # The size that it had, if it has only gained rows and is read as it was then.
    old_size: int
    parsed: Parsed | None


@dataclass(frozen=True)
class SourcePlan:
    """What a load does for one source. `before` is the source as stored, and `known` its stored files."""

    source: Source
    before: Source | None
    known: list[File]
    to_load: list[FileToLoad] = field(default_factory=list)
    # Files whose content is as it was, but whose signature or path is not, or that are withdrawn.
    restated: list[File] = field(default_factory=list)

    @property
    def is_reread(self) -> bool:
        return self.before is not None and not self.source.reads_like(self.before)

    def after_failure(self) -> "SourcePlan":
        """What is left to do once a file has failed. New settings hold for all of the files or for none."""
        old = self.before
        return SourcePlan(old, old, self.known) if old and old != self.source else self

    def without(self, failed: Container[int]) -> "SourcePlan":
        good = [pending for pending in self.to_load if pending.file.file_id not in failed]
        return replace(self, to_load=good).after_failure() if len(good) < len(self.to_load) else self


@dataclass(frozen=True)
class Plan:
    # Those for the sources that have just left the project file come first.
    works: list[SourcePlan]
    failures: list[str]
    fingerprint: str
    settings_changed: bool

    @property
    def changes_data(self) -> bool:
        return self.settings_changed or any(w.to_load or w.source != w.before for w in self.works)


def make_plan(con: Connection, project: Project, parsed: Mapping[str, Parsed]) -> Plan:
    stored = {source.source_id: source for source in stored_sources(con)}
    known = defaultdict(list)
    for file in (every := stored_files(con)):
        known[file.source_id].append(file)
    file_ids = count(max((file.file_id for file in every), default=0) + 1)
    works, failures = [], []
    for source in current_sources(project, list(stored.values())):
        work = SourcePlan(source, stored.pop(source.source_id, None), known[source.source_id])
        own = _look_at_files(work, project, file_ids, parsed)
        failures += own
        works.append(work.after_failure() if own else work)
    gone = (old for old in stored.values() if old.is_active)
    works[:0] = [SourcePlan(replace(old, is_active=False), old, known[old.source_id]) for old in gone]
    # Public holidays are kept some years ahead of today, so a new year is a change too.
    settings = project.file.model_dump_json(include={"project", "groups", "closures", *KINDS})
    fingerprint = hashlib.sha256(f"{settings}{date.today().year}".encode()).hexdigest()
    return Plan(works, failures, fingerprint, run(con, "ledger/applied") != [(fingerprint,)])


def _look_at_files(
    work: SourcePlan, project: Project, file_ids: count, parsed: Mapping[str, Parsed]
) -> list[str]:
    spec, failures, is_reread = work.source.spec, [], work.is_reread
    known = {file.path: file for file in work.known}
    paths = [spec.path] if spec.is_database else files.matching(project.folder, spec.path)
    has_moved = work.before is not None and work.before.spec.path != spec.path
    if not paths and (has_moved or not known) and not getattr(spec, "service", None):
        return [f"No file matches {spec.path} in {project.folder}. Correct the path in metercast.toml."]
    if not paths and spec.path in known:
        say(f"{spec.path} is gone. What was loaded from it is kept.")
    named = set(paths)
    unnamed = [file for file in work.known if file.path not in named] if has_moved else []
    for path in paths:
        before = known.get(path)
        file = before or File(next(file_ids), work.source.source_id, path)
        try:
            file, old_size = (file, 0) if spec.is_database else _as_it_is(file, project)
        except MetercastError as error:
            failures.append(str(error))
            continue
        if file.is_withdrawn:
            file, old_size = replace(file, is_withdrawn=False), 0
        if before is None and (same := next((old for old in unnamed if old.digest == file.digest), None)):
            unnamed.remove(same)
            before, file = same, replace(file, file_id=same.file_id)
        if before is None or before.digest != file.digest or is_reread or spec.is_database:
            read = parsed.get(path)
            is_current = read and (read.spec, read.signature) == (spec, file.signature)
            old_size = old_size if spec.time and not is_reread else 0
            work.to_load.append(FileToLoad(file, before, old_size, read if is_current else None))
        elif file is not before and file != before:
            work.restated.append(file)
    # A file that is gone is history. One that is still there, but no longer named, was left out on purpose.
    left_out = (file for file in unnamed if files.locate(project.folder, file.path).is_file())
    work.restated.extend(replace(file, is_withdrawn=True) for file in left_out)
    return failures


def _as_it_is(file: File, project: Project) -> tuple[File, int]:
    """The file's present digest and signature, and how many of its bytes are those that it had."""
    try:
        signature = files.signature(project.folder, file.path)
        if signature == file.signature and file.digest and not signature.startswith(":"):
            return file, 0
        limits.check_size(file.path, files.size_in(signature), limits.FILE_BYTES)
        old_size = files.size_in(file.signature)
        start, whole = files.digests(files.locate(project.folder, file.path), old_size)
        return replace(file, digest=whole, signature=signature), old_size * (start == file.digest)
    except OSError as error:
        raise MetercastError(f"{file.path} cannot be read: {error.strerror}.") from None
