"""Opens a file as a table. Its content tells the format, whatever its name."""

import gzip
import io
import re
import zipfile
import zlib
from dataclasses import replace

import polars as pl

from warehouse.config.project import Project
from warehouse.config.sources import FileSource, file_zone
from warehouse.errors import MetercastError
from warehouse.sources import files, limits
from warehouse.sources.formats.blocks import BLOCK, with_blocks
from warehouse.sources.formats.delimited import decode, read_delimited
from warehouse.sources.formats.epw import read_epw
from warehouse.sources.formats.green_button import read_green_button
from warehouse.sources.formats.json_document import read_json
from warehouse.sources.formats.nem12 import read_nem12
from warehouse.sources.formats.table import Table, frame_table

_ZIP = b"PK\x03\x04"
_GZIP = b"\x1f\x8b"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_TEXT_FORMATS = {
    "json": r'\s*(\{\s*["}]|\[\s*[\[{\]"])',
    "epw": r"LOCATION,.*\s+DESIGN CONDITIONS",
    "greenbutton": r"\s*<[?!a-zA-Z].*>",
    "ics": r"(?i)\s*BEGIN:VCALENDAR",
    "nem12": r'(?i)[\s,]*"?(100"?[,;\t]"?NEM1[23]|200"?,.*\s+"?300"?,"?\d{8})',
}
# Formats that users are sent but that are not read, by how they begin.
_NOT_READ = {
    rb"%PDF": "a PDF",
    rb"(?s)\W*UN[AB][:+].*MSCONS": "MSCONS (EDIFACT)",
    rb"\W*UN[AB][:+]": "EDIFACT",
    rb"\W*ISA\W\d\d\W": "ANSI X12 EDI",
    rb"\W*MEPMD0\d": "CMEP",
    rb"(?i)\W*<(!doctype html|html)": "a web page (HTML)",
    rb"SQLite format 3": "an SQLite database",
    rb"(?s).{8}DUCK": "a DuckDB file with no query",
    rb"CDF[\x01\x02\x05]|\x89HDF": "NetCDF or HDF5",
    rb"GRIB[\0-\x1f\xff]": "GRIB",
    rb"ARROW1": "Arrow (Feather)",
    rb"7z\xbc\xaf|Rar!|BZh\d1AY|\xfd7zXZ": "a 7z, RAR, bzip2 or xz archive",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
}


def open_file(project: Project, name: str, spec: FileSource, excerpt: bytes | None = None) -> Table:
    """The table in a file, or in an `excerpt` of it."""
    if spec.is_database:
        from warehouse.sources.formats.databases import read_query

        return read_query(project.folder, spec)
    path = files.locate(project.folder, name)
    zone = file_zone(spec, project.settings.timezone)
    try:
        limits.check_size(name, path.stat().st_size, limits.FILE_BYTES)
        table = _read_bytes(name, _unpacked(name, excerpt or path.read_bytes()), spec, zone)
        if BLOCK in spec.named_columns():
            table = with_blocks(table)
        return replace(table, written_by=files.written_by(path), modified_at=files.modified_at(path))
    except OSError as error:
        raise MetercastError(f"{name} cannot be read: {error.strerror}.") from None


def _read_bytes(name: str, data: bytes, spec: FileSource, zone: str) -> Table:
    if spec.format == "parquet" or data.startswith(b"PAR1"):
        return _read_parquet(name, data)
    if spec.format == "xlsx" or data.startswith((_ZIP, _OLD_EXCEL)):
        from warehouse.sources.formats.workbook import read_workbook

        return read_workbook(name, data, spec)
    for opening, kind in _NOT_READ.items():
        if spec.format is None and re.match(opening, data[:1000]):
            raise MetercastError(
                f"{name} is {kind}, and is not read. Ask for the data as CSV or as a workbook."
            )
    data = decode(name, data, spec.encoding)
    start = data[:4000].decode(errors="ignore")
    kind = spec.format or next(
        (kind for kind, opening in _TEXT_FORMATS.items() if re.match(opening, start)), "csv"
    )
    if kind == "csv":
        return read_delimited(name, data, spec)
    limits.check_size(name, len(data), limits.DOCUMENT_BYTES)
    text = data.decode()
    if kind == "ics":
        from warehouse.sources.formats.ics import read_ics

        return read_ics(name, text, zone)
    if kind == "greenbutton":
        return read_green_button(name, text, getattr(spec, "commodity", "electricity"))
    if kind == "nem12":
        return read_nem12(name, text, zone, is_stated=spec.timezone is not None)
    return read_json(name, text) if kind == "json" else read_epw(name, text)


def _read_parquet(name: str, data: bytes) -> Table:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(io.BytesIO(data))
        limits.check_count(name, file.metadata.num_rows, limits.ROWS, "rows")
        # Polars refuses a zone that is a mere offset, such as +05:30.
        utc = pa.timestamp("us", "UTC")
        fields = [f.with_type(utc) if getattr(f.type, "tz", None) else f for f in file.schema_arrow]
        return frame_table(name, pl.DataFrame(file.read().cast(pa.schema(fields), safe=False)))
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError) as error:
        raise MetercastError(f"{name} is damaged, or is not Parquet: {error}") from None


def _unpacked(name: str, data: bytes) -> bytes:
    """What is inside a .gz, or inside a .zip of one file."""
    try:
        if data.startswith(_GZIP):
            # The last four bytes state the size, if it is under 4 GB.
            limits.check_size(name, int.from_bytes(data[-4:], "little"), limits.FILE_BYTES)
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.FILE_BYTES + 1)
            limits.check_size(name, len(data), limits.FILE_BYTES)
        if not data.startswith(_ZIP):
            return data
        archive = zipfile.ZipFile(io.BytesIO(data))
        members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
        is_workbook = bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))
        size = sum(member.file_size for member in members)
        limits.check_size(name, size, limits.DOCUMENT_BYTES if is_workbook else limits.FILE_BYTES)
        if is_workbook:
            return data
        if len(members) != 1:
            raise MetercastError(f"{name} holds {len(members)} files. Unpack it, and name those you want.")
        return archive.read(members[0])
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise MetercastError(f"{name} is damaged or cut short ({error}). Download it again.") from None
