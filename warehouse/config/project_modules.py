"""Opens a project for a command or a Python caller."""

import sys
from contextlib import suppress
from pathlib import Path

from warehouse.config.project import Project, read_project

_on_path: dict[Path, frozenset[str]] = {}
"""The project folder that was added to sys.path, with the modules that had been imported before."""


def open_project(folder: Path) -> Project:
    """Reads the project file, and lets an estimator be imported from a module in the project's folder."""
    project = read_project(folder)
    for other in _on_path.keys() - {project.folder}:
        _forget_modules(other, _on_path.pop(other))
    if str(project.folder) not in sys.path:
        sys.path.append(str(project.folder))
        _on_path.setdefault(project.folder, frozenset(sys.modules))
    return project


def _forget_modules(folder: Path, imported_before: frozenset[str]) -> None:
    """Forgets a project's imported modules, since the next project may have others of the same names."""
    with suppress(ValueError):
        sys.path.remove(str(folder))
    own = {path.stem for path in folder.glob("*")} - imported_before
    for name, module in list(sys.modules.items()):
        if (top := name.partition(".")[0]) in own:
            file = Path(getattr(module, "__file__", None) or folder / top)
            if file == folder / f"{top}.py" or file.is_relative_to(folder / top):
                del sys.modules[name]
