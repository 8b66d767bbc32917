"""The sample as a project of ordinary files."""

from datetime import timedelta
from pathlib import Path
from typing import Any

from warehouse.config.durations import format_duration
from warehouse.config.project import PROJECT_FILE, Project
from warehouse.files import replacing, write_atomically
from warehouse.progress import say

FILES = (
    "sample/readings.csv",
    "sample/weather.csv",
    "sample/forecasts.csv",
    "sample/school_breaks.csv",
    "sample/generation.csv",
)

SETTINGS = """\
# A simulated campus: an office, a school, and a site whose rooftop solar exports.
# Every number in its files is simulated. They are written again if they are missing.
[project]
timezone = "Europe/Madrid"
resolution = "{resolution}"
horizon = "24h"
holidays = "ES-MD"
simulated = true

[[meters]]
path = "sample/readings.csv"
meter = "meter"
time = "time"
value = "kWh"
unit = "kWh"
peak_limit_kw = {{ office = 135 }}

[[meters]]
path = "sample/generation.csv"
id = "roof"
time = "time"
value = "kWh"
unit = "kWh"
commodity = "generation"

[[weather]]
path = "sample/weather.csv"
station = "campus"
time = "time"

[weather.columns]
temperature = "temperature"
humidity = "humidity"
irradiance = "irradiance"

# One forecast a day from each of three stations, for the next 48 hours.
[[weather]]
path = "sample/forecasts.csv"
station_column = "station"
issued = "issued"
time = "time"

[weather.columns]
temperature = "temperature"
irradiance = "irradiance"

[[calendar]]
path = "sample/school_breaks.csv"
time = "first_day"
end = "last_day"
meters = ["{schools}"]

[groups]
campus = ["*"]

[[tariffs]]
meters = ["campus"]
currency = "EUR"
per_kwh = 0.14
export_per_kwh = 0.05
standing_per_day = 1.5
demand_per_kw = 3
kg_co2_per_kwh = 0.15
bands = [{{ days = "mon-fri", except_holidays = true, from = "09:00", to = "22:00", per_kwh = 0.22 }}]
"""


def write_sample(
    folder: Path, *, meters: int = 3, resolution: timedelta = timedelta(hours=1), **span: Any
) -> None:
    """Writes the project file and its files. `span` takes the simulator's start, days, seed and gaps."""
    _write_files(folder, FILES, meters=meters, resolution=resolution, **span)
    blanks = {"resolution": format_duration(resolution), "schools": "school*" if meters > 1 else "*"}
    write_atomically(folder / PROJECT_FILE, SETTINGS.format(**blanks))


def write_missing_files(project: Project) -> None:
    """Lets a fresh clone, which holds the sample's project file alone, build at once."""
    named = {source.path for source in project.file.sources}
    missing = tuple(name for name in FILES if name in named and not (project.folder / name).exists())
    # A checkout that is older than one of the files has the readings, and lacks that file.
    if FILES[0] in missing or (missing and FILES[0] in named and project.settings.simulated):
        _write_files(project.folder, missing, resolution=project.settings.resolution)
        say("Wrote the simulated sample's files to sample/.")


def _write_files(folder: Path, names: tuple[str, ...], **settings: Any) -> None:
    import polars as pl

    from warehouse.sample.simulator import ZONE, simulate

    campus = simulate(**settings)
    local = pl.col("ts").dt.convert_time_zone(ZONE).dt.replace_time_zone(None)
    frames = (
        campus.readings.select(meter="meter_id", time=local, kWh="kwh"),
        campus.weather.rename({"ts": "time"}),
        campus.forecasts.rename({"ts": "time", "issued_at": "issued"}),
        campus.school_breaks,
        campus.generation.select(time="ts", kWh="kwh"),
    )
    # The readings go last: once they are there, so is everything else.
    for name, frame in reversed(list(zip(FILES, frames, strict=True))):
        if name in names:
            with replacing(folder / name) as draft:
                frame.write_csv(
                    draft, datetime_format="%Y-%m-%d %H:%M" if name == FILES[0] else "%Y-%m-%dT%H:%MZ"
                )
