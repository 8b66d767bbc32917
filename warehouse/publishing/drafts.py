"""Files that replace others only once all of them are complete."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from warehouse.files import flush


@dataclass
class Drafts:
    folder: Path
    targets: dict[Path, Path] = field(default_factory=dict)

    def new(self, target: Path) -> Path:
        """Names a draft that will become `target`. The name matches no reader's *.parquet or *.csv."""
        draft = self.folder / f"{os.getpid()}-{len(self.targets)}.draft"
        self.targets[draft] = target
        return draft

    def put_in_place(self) -> None:
        """Renames the drafts over their targets, once all are on the disk: a full one may show only then."""
        for draft in self.targets:
            flush(draft)
        for draft, target in self.targets.items():
            target.parent.mkdir(exist_ok=True)
            draft.replace(target)


@contextmanager
def draft_folder(destination: Path, kind: str = "drafts") -> Iterator[Drafts]:
    """Gives an empty folder for drafts, inside their destination since a rename cannot cross disks."""
    folder = destination / f".metercast-{kind}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        yield Drafts(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def stamp(path: Path) -> list[int] | None:
    """Gives a file's size and time, which change whenever it is written to. None if there is no file."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return [found.st_size, found.st_mtime_ns]
