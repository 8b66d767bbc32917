"""The tables of metercast.toml that describe files: [[meters]], [[weather]] and [[calendar]]."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from warehouse.section import Duration, Section, Zone


class FileSource(Section):
    path: str
    time: str
    timezone: Zone | None = None
    stamp: Literal["start", "end"] = "start"
    missing: tuple[float | str, ...] = ()


class MeterSource(FileSource):
    id: str | None = None
    value: str
    unit: str
    delay: Duration = timedelta(0)


class WeatherSource(FileSource):
    station: str
    period: Duration | None = None
    delay: Duration = timedelta(0)
    columns: dict[str, str] = Field(default_factory=dict)


class CalendarSource(FileSource):
    closed: str
