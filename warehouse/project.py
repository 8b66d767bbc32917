"""A project: a folder with metercast.toml in it."""

import tomllib
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationError, model_validator

from warehouse.errors import MetercastError
from warehouse.section import Duration, Section, Zone
from warehouse.settings import RunSettings, TrainSettings
from warehouse.sources.specs import CalendarSource, MeterSource, WeatherSource

PROJECT_FILE = "metercast.toml"


class ProjectSettings(Section):
    timezone: Zone
    resolution: Duration = timedelta(hours=1)
    horizon: Duration = timedelta(hours=24)
    holidays: str | None = None
    simulated: bool = False

    @model_validator(mode="after")
    def _grid_is_supported(self) -> Self:
        if self.resolution.total_seconds() not in (900, 1800, 3600):
            raise ValueError('resolution must be "15m", "30m" or "1h"')
        if not self.resolution <= self.horizon <= timedelta(days=7) or self.horizon % self.resolution:
            raise ValueError('horizon must be a whole number of intervals, up to "7d"')
        return self


class ProjectFile(Section):
    project: ProjectSettings
    meters: tuple[MeterSource, ...] = ()
    weather: tuple[WeatherSource, ...] = ()
    calendar: tuple[CalendarSource, ...] = ()
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    vars: dict[str, Any] = Field(default_factory=dict)
    train: TrainSettings = TrainSettings()
    run: RunSettings = RunSettings()


@dataclass(frozen=True)
class Project:
    folder: Path
    file: ProjectFile

    @property
    def settings(self) -> ProjectSettings:
        return self.file.project

    @property
    def state(self) -> Path:
        return self.folder / ".metercast"

    @property
    def published(self) -> Path:
        return self.folder / "published"

    def instant(self, moment: date | datetime) -> datetime:
        """The UTC instant of a date or time. Without an offset it is local to the project."""
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=ZoneInfo(self.settings.timezone))
        return moment.astimezone(UTC)


def read_project(folder: Path) -> Project:
    path = folder / PROJECT_FILE
    if not path.is_file():
        raise MetercastError(
            f"{folder} has no {PROJECT_FILE}. Run `metercast init`, or name a project with -p."
        )
    try:
        return Project(
            folder.resolve(), ProjectFile.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
        )
    except (tomllib.TOMLDecodeError, ValidationError) as error:
        raise MetercastError(f"{PROJECT_FILE}: {error}") from None
