"""Reads an estate from the corpus, picks the origins to score, and writes it as a project."""

from dataclasses import dataclass
from datetime import date, datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

import holidays
import numpy as np
import polars as pl
import tomlkit
from unseen_estates import AROUND_CLOSED, CLOSED, DIRTY, HALVES, SUDDEN_WEATHER, Estate

ORIGIN_EVERY_HOURS = 6
ORIGINS_PER_METER = 8
WEATHER = ("temperature", "irradiance")


@dataclass(frozen=True)
class Site:
    estate: Estate
    zone: str
    holidays: str
    weather: tuple[str, ...]
    """The variables that it has."""
    meters: dict[str, pl.DataFrame]
    """A row per interval: ts, day, is_holiday, is_closed, the weather, kwh as read, and actual_kwh."""


def meters_of(folder: Path, site: str, commodity: str, half: str) -> pl.DataFrame:
    """A site with one meter must be named for one half only."""
    meters = pl.read_csv(folder / "meters.csv").filter(role="validate", site=site, commodity=commodity)
    return meters.sort("meter_id")[HALVES.index(half) :: 2] if meters.height > 1 else meters


def read_site(estate: Estate, half: str, data: Path) -> Site:
    folder = data / "corpus" / estate.folder
    listed = meters_of(folder, estate.site, estate.commodity, half)[slice(*estate.part)]
    zone, code = listed.select("timezone", "holidays").row(0)
    grid = _calendar(estate, zone, code)
    variables: tuple[str, ...] = ()
    if estate.weather:
        weather = pl.read_parquet(folder / "weather.parquet").filter(site=estate.site)
        variables = tuple(name for name in WEATHER if name in weather and weather[name].count())
        grid = grid.join(weather.select(_in_microseconds(), *variables), "ts", "left", maintain_order="left")
    name = "load.parquet" if estate.resolution == "1h" else f"load_{estate.resolution}.parquet"
    loads = pl.read_parquet(folder / name).join(listed, on="meter_id", how="semi")
    meters = {}
    for number, meter_id in enumerate(listed["meter_id"]):
        own = loads.filter(meter_id=meter_id).select(_in_microseconds(), pl.col("kwh").cast(pl.Float64))
        series = grid.join(own, "ts", "left", maintain_order="left").with_columns(actual_kwh="kwh")
        if _is_in_use(series, estate.test_from):
            meters[meter_id] = _with_faults(series, number) if estate.condition == DIRTY else series
    return Site(estate, zone, code, variables, meters)


def scored_origins(site: Site, meter_id: str) -> np.ndarray:
    """Picks rows of the meter by the calendar and the weather alone. Each meter draws its own."""
    estate = site.estate
    series = site.meters[meter_id]
    day = 24 * estate.steps_per_hour
    first = series.filter(pl.col("day") < estate.test_from).height
    origins = np.arange(first, series.height - 2 * day, ORIGIN_EVERY_HOURS * estate.steps_per_hour)
    known = series["actual_kwh"].is_not_null().to_numpy()
    origins = origins[known[origins[:, None] + np.arange(day)].all(1)]
    midnights = origins[(origins - first) % day == 0]
    is_holiday = series["is_holiday"].to_numpy()
    noon = midnights + day // 2
    if estate.condition == CLOSED:
        origins = midnights[is_holiday[noon]]
    elif estate.condition == AROUND_CLOSED:
        is_open = ~series["is_closed"].to_numpy()[noon]
        origins = midnights[is_open & (is_holiday[noon - day] | is_holiday[noon + day])]
    elif estate.condition == SUDDEN_WEATHER:
        means = series["temperature"].rolling_mean(day, min_samples=day // 2).to_numpy()
        change = np.nan_to_num(abs(means[midnights + day - 1] - means[midnights - 1]))
        origins = midnights[np.argsort(-change)[: 2 * ORIGINS_PER_METER]]
    rng = np.random.default_rng(list(meter_id.encode()))
    return np.sort(rng.permutation(origins)[:ORIGINS_PER_METER])


def write_project(site: Site, to: Path, *, has_test_period: bool = True) -> None:
    estate = site.estate
    to.mkdir(parents=True)
    loads = [series.select("ts", "kwh", meter_id=pl.lit(name)) for name, series in site.meters.items()]
    pl.concat(loads).drop_nulls().write_csv(to / "load.csv", datetime_format="%Y-%m-%dT%H:%MZ")
    source = {"path": "load.csv", "meter": "meter_id", "time": "ts", "value": "kwh", "unit": "kWh"}
    if estate.delay_hours:
        source["delay"] = f"{estate.delay_hours}h"
    project = {"timezone": site.zone, "resolution": estate.resolution, "holidays": site.holidays}
    settings: dict = {
        "project": project | {"horizon": "24h"},
        "meters": [source],
    }
    if has_test_period:
        settings["train"] = {"test_from": estate.test_from, "test_until": estate.test_until}
    if site.weather:
        weather = next(iter(site.meters.values())).select("ts", *site.weather).drop_nulls(site.weather[0])
        weather.write_csv(to / "weather.csv", datetime_format="%Y-%m-%dT%H:%MZ")
        columns = {name: name for name in site.weather}
        station = {"path": "weather.csv", "station": "site", "time": "ts", "columns": columns}
        settings["weather"] = [station | {"stand_in_for_forecast": estate.weather == "ahead"}]
    (to / "metercast.toml").write_text(tomlkit.dumps(settings))


def _in_microseconds() -> pl.Expr:
    return pl.col("ts").dt.cast_time_unit("us")


def _calendar(estate: Estate, zone: str, code: str) -> pl.DataFrame:
    first, stop = (
        datetime.combine(day, time(), ZoneInfo(zone)).astimezone(ZoneInfo("UTC"))
        for day in (estate.first_day, estate.test_until)
    )
    country, _, region = code.partition("-")
    closed = list(holidays.country_holidays(country, region or None, range(first.year, stop.year + 1)))
    is_weekend = pl.col("day").dt.weekday() >= 6
    return (
        pl.select(ts=pl.datetime_range(first, stop, estate.resolution, closed="left", time_unit="us"))
        .with_columns(day=pl.col("ts").dt.convert_time_zone(zone).dt.date())
        .with_columns(is_holiday=pl.col("day").is_in(closed) & ~is_weekend)
        .with_columns(is_closed=pl.col("is_holiday") | is_weekend)
    )


def _is_in_use(series: pl.DataFrame, test_from: date) -> bool:
    """A meter is scored if it was mostly read, and its load moved, both before the test period and in it."""
    for period in (series.filter(pl.col("day") < test_from), series.filter(pl.col("day") >= test_from)):
        if period["kwh"].count() < 0.6 * period.height or (period["kwh"].diff() != 0).mean() < 0.2:
            return False
    return True


def _with_faults(series: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Every 25 days has four hours of 65535 or, in turn, a day in Wh."""
    kwh = series["kwh"].to_numpy().copy()
    first = int(np.random.default_rng(seed).integers(25 * 24))
    for turn, start in enumerate(range(first, kwh.size, 25 * 24)):
        if turn % 2:
            kwh[start : start + 24] *= 1000
        else:
            kwh[start : start + 4] = 65535
    return series.with_columns(kwh=pl.Series(kwh, nan_to_null=True))
