"""The CSV files that hold one station's fetched weather, and the requests that fill their holes.

Each has the columns `issued`, which is empty for an observation, `time`, and the variables.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from pathlib import Path

import polars as pl

from warehouse.config.project import Project
from warehouse.config.sources import WeatherSource
from warehouse.errors import MetercastError
from warehouse.files import write_atomically
from warehouse.progress import count, say
from warehouse.sources.fetch import services
from warehouse.sources.fetch.client import Client
from warehouse.zones import time_zone

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
_STAMP = "%Y-%m-%dT%H:%M:%SZ"
_KEYS = ("issued", "time")
_OBSERVED = pl.lit(None, pl.Datetime("us", "UTC")).alias("issued")


@dataclass(frozen=True)
class StationFiles:
    project: Project
    spec: WeatherSource
    folder: Path
    client: Client
    now: datetime

    def first_day(self) -> date | None:
        """The day on which the history held begins."""
        paths = sorted(self.folder.glob("observed-*.csv"))
        return _read(paths[0])["time"].sort()[0].date() if paths else None

    def fetch_forecast(self) -> None:
        """Saves the current forecast, and the last days' weather."""
        settings = self.project.settings
        # Past forecasts take over a day after the last fetch, so this one must reach as far as they then do.
        reach = max(settings.horizon + (self.spec.refresh or DAY), *services.leads(settings.horizon).values())
        reach += DAY
        rows = services.forecast(self.client, self.spec, self.now.date(), reach)
        past = rows.filter(pl.col("time") + HOUR <= self.now).with_columns(_OBSERVED)
        for (year,), hours in past.group_by(pl.col("time").dt.year()):
            _merge(self.folder / f"observed-{year}.csv", hours)
        # The job that fetched it must be able to use it, from the start of the present interval.
        local = self.now.astimezone(time_zone(settings.timezone))
        issued = self.now - timedelta(minutes=local.minute, seconds=local.second) % settings.resolution
        ahead = rows.filter(pl.col("time").is_between(issued - HOUR, issued + reach, closed="right"))
        path = self.folder / f"forecasts-{issued:%Y-%m-%d}.csv"
        if not _merge(path, ahead.with_columns(issued=pl.lit(issued))):
            raise MetercastError(
                f"{self.spec.service} answered with a forecast in which every value is null."
            )
        say(f"Fetched a forecast for {self.spec.station} from {self.spec.service}.")

    def fetch_history(self, since: date) -> None:
        def ask(first: date, last: date) -> pl.DataFrame:
            return services.history(self.client, self.spec, first, last).with_columns(_OBSERVED)

        last = self.now.date() - (services.ARCHIVE_LAG if self.spec.service == "open-meteo" else DAY)
        hours = _hours(max(since, services.FIRST_DAY[self.spec.service or ""]), last)
        self._fill("observed", hours.with_columns(_OBSERVED), ask)

    def fetch_past_forecasts(self, since: date) -> None:
        """Saves forecasts as they were issued, for the times at which this project fetched none itself."""
        horizon = self.project.settings.horizon
        leads = services.leads(horizon).values()
        hours = _hours(max(since, services.FIRST_PAST_FORECAST), (self.now + max(leads)).date())
        issues = pl.concat(hours.with_columns(issued=pl.col("time") - lead) for lead in leads)
        own = [
            p for p in self.folder.glob("forecasts-*.csv") if p.stem >= f"forecasts-{since - 9 * DAY:%Y-%m}"
        ]
        fetched = pl.concat(_read(path).select(fetched="issued") for path in own).unique().sort("fetched")
        wanted = (
            issues.sort("issued")
            .join_asof(fetched, left_on="issued", right_on="fetched", tolerance=DAY)
            .filter(pl.col("fetched").is_null(), pl.col("issued") <= self.now)
        )
        self._fill(
            "past-forecasts", wanted, partial(services.past_forecasts, self.client, self.spec, horizon)
        )

    def _fill(self, kind: str, wanted: pl.DataFrame, ask: Callable[[date, date], pl.DataFrame]) -> None:
        """Asks, a year at a time, for the span of the wanted rows that lack any variable."""
        for (year,), missing in wanted.sort("time").group_by(pl.col("time").dt.year(), maintain_order=True):
            path = self.folder / f"{kind}-{year}.csv"
            if path.exists():
                whole = _read(path).drop_nulls(services.VARIABLES)
                missing = missing.join(whole, on=_KEYS, how="anti", nulls_equal=True, maintain_order="left")
            if len(missing):
                answer = ask(missing["time"][0].date(), missing["time"][-1].date())
                rows = answer.join(missing, on=_KEYS, how="semi", nulls_equal=True)
                hours = _merge(path, rows)
                where = f"{path.name} for {self.spec.station}"
                if hours:
                    say(f"Fetched {count(hours, 'hour')} of {where} from {self.spec.service}.")
                else:
                    say(f"{self.spec.service} has no more values yet for {where}.")


def _hours(first: date, last: date) -> pl.DataFrame:
    start, end = (datetime.combine(day, time(), UTC) for day in (first, last + DAY))
    return pl.select(time=pl.datetime_range(start, end, HOUR, closed="left"))


def _read(path: Path) -> pl.DataFrame:
    try:
        texts = pl.read_csv(path.read_bytes(), infer_schema=False)
        stamps = pl.col(_KEYS).str.to_datetime(_STAMP, time_zone="UTC")
        return texts.select(stamps, pl.col(services.VARIABLES).cast(pl.Float64))
    except pl.exceptions.PolarsError:
        raise MetercastError(f"{path} is no longer as it was fetched. Move it out of that folder.") from None


def _merge(path: Path, rows: pl.DataFrame) -> int:
    """Adds the rows' values to a file, and gives the number of hours that had any."""
    rows = rows.filter(pl.any_horizontal(pl.col(services.VARIABLES).is_not_null()))
    if len(rows):
        every = pl.concat([_read(path), rows], how="diagonal_relaxed") if path.exists() else rows
        merged = every.group_by(_KEYS).agg(pl.all().drop_nulls().last()).sort(_KEYS)
        write_atomically(path, merged.write_csv(datetime_format=_STAMP))
    return rows["time"].n_unique()
