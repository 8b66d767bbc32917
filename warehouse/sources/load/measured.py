"""Keeps a column that a meter or weather source reads from also being taken as known ahead."""

from collections.abc import Mapping
from pathlib import Path

from warehouse.config.project import Project
from warehouse.config.sources import CalendarSource, FileSource, MeterSource, TableSource, WeatherSource
from warehouse.sources import files
from warehouse.sources.cells.headings import sql_name
from warehouse.sources.cells.words import plain


def measured_columns(
    project: Project, spec: CalendarSource | TableSource, columns: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Finds which `columns` (by default the source's) hold measurements, and gives a sentence on each."""
    columns = spec.columns if columns is None else columns
    found = {}
    own = _places(project, spec) if columns and spec.looks_ahead else set()
    measuring: list[MeterSource | WeatherSource] = [*project.file.meters, *project.file.weather]
    for other in measuring if own else ():
        if other.looks_ahead or not own & _places(project, other):
            continue
        read = set(other.columns.values())
        if isinstance(other, MeterSource):
            read |= {*other.value, *other.export}
        for name, column in columns.items():
            if plain(column) in map(plain, [*read, *map(sql_name, read)]):
                found[name] = (
                    f"{spec.path}: [[{other.kind}]] measures {column!r}, so it cannot be known ahead."
                )
    return found


def _places(project: Project, spec: FileSource) -> set[tuple[Path | str, str | None]]:
    if spec.is_database:
        return {(spec.path, spec.query)}
    return {
        (files.locate(project.folder, path).resolve(), spec.sheet)
        for path in files.matching(project.folder, spec.path)
    }
