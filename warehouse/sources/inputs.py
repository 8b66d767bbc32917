"""Keeps commands from writing where the project reads, so that no input is lost and no output is loaded."""

import glob
import os
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from warehouse.config.project import Project
from warehouse.errors import UsageError
from warehouse.sources.files import locate, matching


def check_not_inputs(project: Project, paths: Iterable[Path]) -> None:
    """Refuses any path that a source or a seed has, or would pick up once the file was there."""
    targets = {path: path.resolve() for path in paths}
    for pattern in ("seeds/**/*.csv", *(source.path for source in project.file.sources)):
        present = {locate(project.folder, name).resolve() for name in matching(project.folder, pattern)}
        anchored = locate(Path(glob.escape(str(project.folder))), pattern.replace("\\", "/"))
        whole = os.path.realpath(anchored)
        for path, target in targets.items():
            is_below = "**" in whole and fnmatch(str(target), whole.replace("**/", "*"))
            if target in present or target.match(whole) or is_below:
                raise UsageError(
                    f"The project reads {pattern}, so {path} cannot be written. Choose a folder of its own."
                )
