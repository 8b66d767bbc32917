"""From a file to its table, whatever the container."""

from pathlib import Path

from warehouse.sources import files
from warehouse.sources.containers.delimited import decode, read_delimited
from warehouse.sources.containers.table import Table
from warehouse.sources.specs import FileSource


def open_file(folder: Path, name: str, spec: FileSource) -> Table:
    return read_delimited(name, decode(name, files.locate(folder, name).read_bytes(), spec.encoding), spec)
