"""Starts a project folder."""

import shlex
from pathlib import Path

import tomlkit

from warehouse.config.durations import parse_duration
from warehouse.config.project import PROJECT_FILE, parse_project
from warehouse.errors import MetercastError, UsageError
from warehouse.files import write_atomically


def start_project(
    folder: Path, zone: str | None, resolution: str, holidays: str | None, *, sample: bool
) -> str:
    """Writes a new project file, or the sample, and returns what to tell the user."""
    if (folder / PROJECT_FILE).exists():
        raise MetercastError(f"{folder} already has a {PROJECT_FILE}. Nothing was changed.")
    if sample and (zone or holidays):
        raise UsageError("The sample has its own zone and holidays. Leave out --timezone and --holidays.")
    command = f"metercast -p {shlex.quote(str(folder))}"
    try:
        if sample:
            _write_sample(folder, resolution)
            _ignore_outputs(folder)
            return f"Wrote a simulated campus to {folder}. Next: {command} build && {command} train"
        write_atomically(folder / PROJECT_FILE, _settings(zone, resolution, holidays))
        _ignore_outputs(folder)
    except OSError as error:
        raise MetercastError(f"{folder} cannot be written: {error.strerror}.") from None
    return f"Started a project in {folder}. Next: {command} add meters FILE"


def _ignore_outputs(folder: Path) -> None:
    """Keeps the warehouse and what is published out of git. A .gitignore that is there keeps its lines."""
    path = folder / ".gitignore"
    held = path.read_bytes() if path.exists() else b""
    missing = [line for line in (b"/.metercast/", b"/published/") if line not in held.splitlines()]
    if missing:
        with path.open("ab") as file:
            file.write(b"\n" if held and not held.endswith(b"\n") else b"")
            file.writelines(line + b"\n" for line in missing)


def _write_sample(folder: Path, resolution: str) -> None:
    from warehouse.sample.project import FILES, write_sample

    for name in FILES:
        if (folder / name).exists():
            raise MetercastError(f"{folder / name} is in the sample's way. Nothing was changed.")
    write_sample(folder, resolution=parse_duration(resolution))


def _settings(zone: str | None, resolution: str, holidays: str | None) -> str:
    from warehouse.config.public_holidays import holiday_code

    if zone is None:
        raise UsageError(
            "Give the buildings' time zone, as in --timezone Europe/Madrid, or ask for --sample."
        )
    table = {"timezone": zone, "resolution": resolution, "horizon": "48h"}
    try:
        table["timezone"] = parse_project(tomlkit.dumps({"project": table})).project.timezone
        if holidays:
            table["holidays"] = holiday_code(holidays)
    except MetercastError as error:
        raise UsageError(str(error).removeprefix(f"{PROJECT_FILE}: [project] ")) from None
    return tomlkit.dumps({"project": table})
