"""The `weather` command: adds a station by its coordinates, and fetches for every station that has some."""

import hashlib
import re
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from warehouse.config.project import Project, parse_project
from warehouse.database import connect
from warehouse.errors import MetercastError, UsageError
from warehouse.progress import say
from warehouse.sources.fetch.services import VARIABLES, credit
from warehouse.sources.fetch.stations import fetch_weather
from warehouse.sources.load.loader import load_sources
from warehouse.sources.load.statements import value
from warehouse.sources.project_file import save, with_source


def fetch_and_load(project: Project, given: dict[str, Any], since: date | None) -> str:
    """Fetches for the station that the options describe, or for all. Returns the services' credits."""
    text = _with_station(project, given) if given.keys() - {"station"} else None
    edited = replace(project, file=parse_project(text)) if text else project
    wanted = given.get("station", "site" if text else None)
    specs = [spec for spec in edited.file.weather if spec.service and wanted in (None, spec.station)]
    if not specs:
        raise UsageError("No such station has coordinates yet. Give --latitude and --longitude.")
    if since is None:
        with connect(project) as con:
            load_sources(con, project, keep_going=True)
            first = value(con, "raw/first_reading")
        since = first and first - timedelta(days=1)
    failures = fetch_weather(edited, specs, since)
    if text and (not failures or any(project.folder.glob(specs[-1].path))):
        save(project, text)
        project = edited
    with connect(project) as con:
        failures += load_sources(con, project, keep_going=True)
    if failures:
        raise MetercastError("\n".join(failures))
    for spec in (spec for spec in specs if not spec.refresh):
        say(f"`run` does not fetch for {spec.station}. To have it do so, give `weather` a --refresh.")
    return "\n".join(sorted({credit(spec.service) for spec in specs}))


def _with_station(project: Project, given: dict[str, Any]) -> str:
    """The project file's text, with the station added or its settings changed."""
    station = given.get("station", "site")
    service = given.get("service", "open-meteo")
    for at, old in enumerate(project.file.weather):
        if old.station == station and old.service == service:
            held = old.model_dump(mode="json", exclude_unset=True)
            if any(given.get(key, held[key]) != held[key] for key in ("latitude", "longitude")):
                raise UsageError(
                    f"The station {station} is somewhere else. Name the new place with --station."
                )
            return with_source(project, "weather", held | given, at)
    if not given.keys() >= {"latitude", "longitude"}:
        raise UsageError("A new station needs both --latitude and --longitude.")
    # The hash keeps apart names that differ only in what a file name cannot hold.
    safe = re.sub(r"[^a-z0-9]+", "-", station.lower()).strip("-")[:40]
    folder = safe if safe == station else f"{safe}-{hashlib.sha256(station.encode()).hexdigest()[:8]}"
    settings = {
        "path": f"weather/{service}-{folder}/*.csv",
        "station": station,
        "service": service,
        "refresh": "1h" if service == "open-meteo" else "12h",
        **given,
        "time": "time",
        "issued": "issued",
        "interval": "1h",
        "columns": {variable: variable for variable in VARIABLES},
    }
    return with_source(project, "weather", settings, None)
