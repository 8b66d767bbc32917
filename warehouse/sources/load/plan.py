"""Works out which files a load has to read. It parses none, writes nothing and imports nothing heavy."""

import hashlib
from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from importlib.metadata import version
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
    full_refresh: bool = False
    to_load: list[FileToLoad] = field(default_factory=list)
    # Files that bring nothing new, but whose signature or path has changed.
    restated: list[File] = field(default_factory=list)
    # Files that are still there, but that the source's new path does not name.
    left_out: list[File] = field(default_factory=list)

    @property
    def has_new_sheet(self) -> bool:
        return self.before is not None and self.before.spec.sheet != self.source.spec.sheet

    @property
    def is_reread(self) -> bool:
        return self.before is not None and not self.source.reads_like(self.before)

    @property
    def resumes(self) -> bool:
        """Whether a query may go on from its cursor's last value."""
        if self.before is None or self.full_refresh or self.is_reread or not self.before.is_active:
            return False
        keys = {"path", "query", "cursor"}
        return self.before.spec.model_dump(include=keys) == self.source.spec.model_dump(include=keys)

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


def make_plan(
    con: Connection, project: Project, parsed: Mapping[str, Parsed], *, full_refresh: bool = False
) -> Plan:
    stored = {source.source_id: source for source in stored_sources(con)}
    every = stored_files(con)
    known = defaultdict(list)
    for file in every:
        known[file.source_id].append(file)
    file_ids = count(max((file.file_id for file in every), default=0) + 1)
    works = []
    failures = []
    for source in current_sources(project, list(stored.values())):
        work = SourcePlan(source, stored.pop(source.source_id, None), known[source.source_id], full_refresh)
        own = _look_at_files(work, project, file_ids, parsed)
        failures += own
        works.append(work.after_failure() if own else _without_copies(con, work))
    gone = (old for old in stored.values() if old.is_active)
    works[:0] = [SourcePlan(replace(old, is_active=False), old, known[old.source_id]) for old in gone]
    fingerprint = _fingerprint(project)
    return Plan(works, failures, fingerprint, full_refresh or run(con, "ledger/applied") != [(fingerprint,)])


def _fingerprint(project: Project) -> str:
    """Changes with all that the raw tables follow from, apart from the files."""
    settings = project.file.model_dump_json(include={"project", "groups", "closures", *KINDS})
    # These bring the time zone rules and the public holidays, which are kept some years ahead of today.
    rules = f"{version('duckdb')} {version('holidays')} {date.today().year}"
    return hashlib.sha256(f"{settings}{rules}".encode()).hexdigest()


def _look_at_files(
    work: SourcePlan, project: Project, file_ids: count, parsed: Mapping[str, Parsed]
) -> list[str]:
    """Fills in the plan's lists of files, and returns the failures."""
    spec = work.source.spec
    known = {file.path: file for file in work.known}
    paths = [spec.path] if spec.is_database else files.matching(project.folder, spec.path)
    has_new_path = work.before is not None and work.before.spec.path != spec.path
    if (
        not paths
        and (has_new_path or not known or files.unset_variable(spec.path))
        and not getattr(spec, "service", None)
    ):
        return [f"{files.no_match(spec.path, project.folder)}. Correct the path in metercast.toml."]
    if not paths and spec.path in known:
        say(f"{spec.path} is gone. What was loaded from it is kept.")
    named = set(paths)
    unnamed = _Unnamed(project, spec, [file for file in work.known if file.path not in named], has_new_path)
    failures = []
    reads_all = work.is_reread or work.has_new_sheet or spec.is_database
    for path in paths:
        before = known.get(path)
        file = before or File(next(file_ids), work.source.source_id, path)
        try:
            file, old_size = (file, 0) if spec.is_database else _as_it_is(file, project)
            if before is None and not spec.is_database:
                before, old_size = unnamed.take_moved(file)
                file = replace(file, file_id=before.file_id) if before else file
        except MetercastError as error:
            failures.append(str(error))
            continue
        if file.is_withdrawn:
            file = replace(file, is_withdrawn=False)
            old_size = 0
        if before is None or before.digest != file.digest or reads_all:
            read = parsed.get(path)
            is_current = read and (read.spec, read.signature) == (spec, file.signature)
            old_size = old_size if spec.time and not reads_all else 0
            work.to_load.append(FileToLoad(file, before, old_size, read if is_current else None))
        elif file is not before and file != before:
            work.restated.append(file)
    if has_new_path:
        present = (
            file for file in unnamed.files.values() if files.locate(project.folder, file.path).is_file()
        )
        work.left_out.extend(file for file in present if not file.is_withdrawn)
    return failures


class _Unnamed:
    """A source's stored files that its path matches no more. Some may only have moved."""

    def __init__(self, project: Project, spec: FileSource, gone: list[File], has_new_path: bool) -> None:
        self.files = {file.file_id: file for file in gone}
        self._project = project
        # Under an unchanged glob, another name may be another meter.
        self._name = lambda file: "" if has_new_path else _series_name(spec, file.path)
        self._by_digest = {(file.digest, self._name(file)): file.file_id for file in gone}
        self._by_inode = {(files.inode_in(file.signature), self._name(file)): file.file_id for file in gone}

    def take_moved(self, new: File) -> tuple[File | None, int]:
        """The file that a new one used to be, if any, and its old size if it has gained rows since."""
        same = self.files.pop(self._by_digest.get((new.digest, self._name(new)), 0), None)
        if same:
            return same, 0
        old = self.files.get(self._by_inode.get((files.inode_in(new.signature), self._name(new)), 0))
        old_size = _as_it_is(replace(old, path=new.path), self._project)[1] if old else 0
        return (self.files.pop(old.file_id), old_size) if old and old_size else (None, 0)


def _without_copies(con: Connection, work: SourcePlan) -> SourcePlan:
    """Passes over each file whose content another file has brought. It must not undo later corrections."""
    spec = work.source.spec
    digests = [pending.file.digest for pending in work.to_load if not pending.old_size]
    if not work.known or not digests or spec.is_database:
        return work
    bringers = defaultdict(set)
    for digest, file_id, path in run(con, "ledger/deliveries", work.source.source_id, digests):
        bringers[digest, _series_name(spec, path)].add(file_id)
    to_load = []
    for pending in work.to_load:
        others = bringers.get((pending.file.digest, _series_name(spec, pending.file.path)))
        if others and pending.file.file_id not in others:
            work.restated.append(pending.file)
        else:
            to_load.append(pending)
    return replace(work, to_load=to_load)


def _series_name(spec: FileSource, path: str) -> str:
    """The meter or station that a file's name stands for. Empty where the name means nothing."""
    return files.stem_of(path) if spec.is_named_by_file else ""


def _as_it_is(file: File, project: Project) -> tuple[File, int]:
    """The file's present digest and signature, and how many of its bytes are those that it had."""
    try:
        signature = files.signature(project.folder, file.path)
        if signature == file.signature and file.digest and not signature.startswith(":"):
            return file, 0
        limits.check_size(file.path, files.size_in(signature), limits.FILE_BYTES)
        old_size = files.size_in(file.signature)
        start, whole = files.digests(files.locate(project.folder, file.path), old_size)
        return replace(file, digest=whole, signature=signature), old_size if start == file.digest else 0
    except OSError as error:
        raise MetercastError(f"{file.path} cannot be read: {error.strerror}.") from None
