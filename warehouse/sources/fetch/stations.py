"""Fetches for the weather sources that name a service. What they give is saved as files, then loaded."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cache
from pathlib import Path

from warehouse.config.project import Project
from warehouse.config.sources import WeatherSource
from warehouse.errors import MetercastError
from warehouse.files import write_atomically
from warehouse.progress import say
from warehouse.sources import files

RECENT = timedelta(days=120)
"""How far back `run` asks again for missing values. `weather` asks for all of them."""
_NOTE = "SOURCE.txt"
"""Holds the service's credit, and on its last line the time of the last fetch."""


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def refresh_weather(project: Project) -> list[str]:
    """Fetches for the sources whose `refresh` has passed, and no others. Returns the failures' messages."""
    due = [spec for spec in project.file.weather if _is_due(project, spec)]
    return fetch_weather(project, due, None, is_scheduled=True) if due else []


def fetch_weather(
    project: Project, specs: list[WeatherSource], since: date | None, *, is_scheduled: bool = False
) -> list[str]:
    """Asks only for what the files lack, and returns the failures' messages. One does not stop the others."""
    from warehouse.sources.fetch import services
    from warehouse.sources.fetch.station_files import StationFiles

    # Stations of one service share its limits.
    client_for = cache(services.client_for)
    failures = []
    for spec in specs:
        assert spec.service is not None
        station = StationFiles(
            project, spec, _folder(project, spec), client_for(spec.service, spec.url), now()
        )
        try:
            held = station.first_day()
            today = station.now.date()
            first = since or held or date(today.year - 2, 1, 1)
            if is_scheduled and held:
                first = max(first, today - RECENT)
            # The forecast goes first: unlike history, it cannot be fetched later.
            is_open_meteo = spec.service == "open-meteo"
            if is_open_meteo:
                station.fetch_forecast()
            else:
                station.fetch_history(first)
            write_atomically(station.folder / _NOTE, f"{services.credit(spec.service)}\n{station.now}\n")
        except (MetercastError, OSError) as error:
            failures.append(f"Weather for {spec.station}: {error}")
            continue
        for fetch_past in (station.fetch_history, station.fetch_past_forecasts) if is_open_meteo else ():
            try:
                fetch_past(first)
            except (MetercastError, OSError) as error:
                # A job has all that today's forecast needs, and some paid plans leave the past out.
                (say if is_scheduled else failures.append)(f"Past weather for {spec.station}: {error}")
    return failures


def _folder(project: Project, spec: WeatherSource) -> Path:
    return files.locate(project.folder, spec.path).parent


def _is_due(project: Project, spec: WeatherSource) -> bool:
    if spec.refresh is None:
        return False
    with suppress(FileNotFoundError, IndexError, ValueError):
        last = datetime.fromisoformat((_folder(project, spec) / _NOTE).read_text("utf-8").splitlines()[-1])
        # A little early, so that a job on the same schedule never just misses it.
        return now() - last >= spec.refresh * 0.95
    return True
