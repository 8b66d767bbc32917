"""The warehouse's record of sources and files, and how the project file's sources are matched to it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass

from warehouse.config.project import Project
from warehouse.config.sources import KINDS, FileSource
from warehouse.database import Connection
from warehouse.sources.load.statements import run


@dataclass(frozen=True)
class Source:
    source_id: int
    spec: FileSource
    project_zone: str
    is_active: bool = True

    def reads_like(self, other: "Source") -> bool:
        """Whether the two would read the same table in the same way."""
        same = _layout(self.spec) == _layout(other.spec)
        return same and (self.project_zone == other.project_zone or self.spec.timezone is not None)


@dataclass(frozen=True)
class File:
    file_id: int
    source_id: int
    path: str
    digest: str = ""
    signature: str = ""
    is_withdrawn: bool = False


def stored_sources(con: Connection) -> list[Source]:
    return [
        Source(source_id, KINDS[kind].model_validate(json.loads(settings)), zone, is_active)
        for source_id, kind, settings, zone, is_active in run(con, "ledger/sources")
    ]


def stored_files(con: Connection) -> list[File]:
    return [File(*row) for row in run(con, "ledger/files")]


def save_source(con: Connection, source: Source) -> None:
    settings = source.spec.model_dump_json(exclude_defaults=True)
    row = (source.source_id, source.spec.kind, settings, source.project_zone, source.is_active)
    run(con, "ledger/save_source", *row)


def save_files(con: Connection, files: Sequence[File]) -> None:
    if files:
        run(con, "ledger/save_files", *map(list, zip(*map(astuple, files), strict=True)))


def _layout(spec: FileSource) -> object:
    return spec.model_dump(exclude={*spec.ABOUT, "query", "sheet"}), spec.looks_ahead


# A table in the project file has no key of its own, so an edited one is known by what stayed the same.
_LIKENESSES: tuple[Callable[[FileSource], object], ...] = (
    lambda spec: spec.model_dump(),
    lambda spec: (spec.path, spec.query, spec.sheet, _layout(spec)),
    lambda spec: (spec.path, _layout(spec)),
    lambda spec: (spec.path, spec.label, spec.named_columns()),
    lambda spec: (spec.path, spec.label),
    lambda spec: (spec.path, spec.named_columns()),
    lambda spec: spec.path,
    _layout,
    lambda spec: spec.label,
)


def current_sources(project: Project, stored: Sequence[Source]) -> list[Source]:
    """The project file's sources, each under the id of the stored source that it continues."""
    specs = project.file.sources
    ids: dict[int, int] = {}
    free = list(stored)
    for rank, likeness in enumerate(_LIKENESSES):
        if len(ids) == len(specs):
            break
        # A source that was dropped earlier comes back only under its own path.
        keys = {old.source_id: likeness(old.spec) for old in free if old.is_active or rank < 7}
        for at, spec in enumerate(specs):
            key = likeness(spec)
            if at in ids or key is None:
                continue
            for old in free:
                if old.spec.kind == spec.kind and keys.get(old.source_id) == key:
                    ids[at] = old.source_id
                    free.remove(old)
                    break
    unused = max((source.source_id for source in stored), default=0) + 1
    zone = project.settings.timezone
    return [Source(ids.get(at, unused + at), spec, zone) for at, spec in enumerate(specs)]
