"""A seeded, simulated campus: weather, forecasts of it, a calendar, and buildings that respond to them."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from scipy.signal import lfilter

from warehouse.config.public_holidays import public_holidays

ZONE = "Europe/Madrid"
HOLIDAYS = "ES-MD"
KINDS = ("office", "school", "solar")
STATIONS = ("airport", "centre", "hill")
START = date(2024, 1, 1)
DAYS = 425

_HOUR = timedelta(hours=1)
_LATITUDE = np.radians(40.4)
_FORECAST_HOURS = 48
_PANELS_KW_PER_W_M2 = 0.06


@dataclass(frozen=True)
class Campus:
    """The simulated data. Instants are in UTC, and `ts` is the start of its interval."""

    readings: pl.DataFrame  # meter_id, ts, kwh
    weather: pl.DataFrame  # ts, temperature, humidity, irradiance
    forecasts: pl.DataFrame  # station, issued_at, ts, temperature, irradiance
    school_breaks: pl.DataFrame  # first_day, last_day, reason
    generation: pl.DataFrame  # ts, kwh: the panels behind the meter solar


def meter_ids(meters: int) -> list[str]:
    """Names the meters: office, school, solar, then office_2, school_2 and so on."""
    return [KINDS[at % 3] + (f"_{at // 3 + 1}" if at >= 3 else "") for at in range(meters)]


def simulate(
    *,
    meters: int = 3,
    start: date = START,
    days: int = DAYS,
    resolution: timedelta = _HOUR,
    seed: int = 0,
    gaps: bool = True,
) -> Campus:
    """Simulates `days` local days from `start`. No gap falls in the last two."""
    opens, closes = (
        datetime.combine(day, time(), ZoneInfo(ZONE)).astimezone(UTC)
        for day in (start, start + timedelta(days))
    )
    hours = pl.datetime_range(
        opens, closes + _FORECAST_HOURS * _HOUR, _HOUR, closed="left", eager=True
    ).alias("ts")
    weather = _weather(hours, np.random.default_rng([seed, 0]))
    breaks = _school_breaks(range(start.year - 1, closes.year + 2))
    grid = pl.datetime_range(opens, closes, resolution, closed="left", eager=True).alias("ts")
    conditions = _conditions(grid, weather, breaks)
    readings = [
        _meter(meter, at, conditions, resolution / _HOUR, np.random.default_rng([seed, 2, at]), gaps)
        for at, meter in enumerate(meter_ids(meters))
    ]
    forecasts = _forecasts(weather, np.random.default_rng([seed, 1]))
    generation = conditions.select(
        "ts", kwh=(_PANELS_KW_PER_W_M2 * (resolution / _HOUR) * pl.col("irradiance")).round(3)
    )
    return Campus(pl.concat(readings), weather.filter(pl.col("ts") < closes), forecasts, breaks, generation)


def _drift(rng: np.random.Generator, size: int | tuple[int, int], steps: float) -> np.ndarray:
    """Noise of unit variance that remembers about so many steps."""
    keep = np.exp(-1 / steps)
    return lfilter([np.sqrt(1 - keep**2)], [1, -keep], rng.standard_normal(size))


def _weather(hours: pl.Series, rng: np.random.Generator) -> pl.DataFrame:
    day = hours.dt.ordinal_day().to_numpy()
    hour = hours.dt.hour().to_numpy() + 0.5
    tilt = np.radians(23.44) * np.sin(2 * np.pi * (day - 81) / 365.25)
    turn = np.cos(2 * np.pi * (hour - 12.25) / 24)
    height = np.sin(_LATITUDE) * np.sin(tilt) + np.cos(_LATITUDE) * np.cos(tilt) * turn
    clear = 0.2 + 0.8 / (1 + np.exp(-1.2 - 2 * _drift(rng, len(hours), 20)))
    swing = (2 + 4 * clear) * np.cos(2 * np.pi * (hour - 15) / 24)
    temperature = (
        15.5 - 10 * np.cos(2 * np.pi * (day - 18) / 365.25) + swing + 3 * _drift(rng, len(hours), 90)
    )
    humidity = np.clip(115 - 1.7 * temperature - 35 * clear + 5 * _drift(rng, len(hours), 12), 10, 100)
    irradiance = 1000 * np.maximum(height, 0) * clear
    columns = {
        "temperature": temperature.round(1),
        "humidity": humidity.round(),
        "irradiance": irradiance.round(),
    }
    return pl.DataFrame({"ts": hours, **columns})


def _forecasts(weather: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """One issue a day from each station, whose error grows with the lead."""
    issues = np.arange(0, len(weather) - _FORECAST_HOURS + 1, 24)
    leads = np.arange(_FORECAST_HOURS)
    targets = (issues[:, None] + leads).ravel()
    truth = weather[targets]
    frames = []
    for at, station in enumerate(STATIONS):
        errors = [((0.5 + leads / 40) * _drift(rng, (len(issues), len(leads)), 8)).ravel() for _ in range(2)]
        frames.append(
            truth.select(
                station=pl.lit(station),
                issued_at=weather["ts"].gather(np.repeat(issues, len(leads))),
                ts="ts",
                temperature=(pl.col("temperature") + errors[0] + 0.8 * (1 - at)).round(1),
                irradiance=(pl.col("irradiance") * np.clip(1 + 0.12 * errors[1], 0, None)).round(),
            )
        )
    return pl.concat(frames)


def _school_breaks(years: range) -> pl.DataFrame:
    rows = []
    for year in years:
        rows += [
            (date(year, 4, 8), date(year, 4, 16), "Spring break"),
            (date(year, 7, 1), date(year, 9, 5), "Summer break"),
            (date(year, 12, 23), date(year + 1, 1, 7), "Winter break"),
        ]
    return pl.DataFrame(rows, schema=["first_day", "last_day", "reason"], orient="row")


def _conditions(grid: pl.Series, weather: pl.DataFrame, breaks: pl.DataFrame) -> pl.DataFrame:
    local = grid.dt.convert_time_zone(ZONE)
    day = local.dt.date()
    holidays = [holiday for holiday, _ in public_holidays(HOLIDAYS, set(day.dt.year()))]
    on_break = breaks.select(day=pl.date_ranges("first_day", "last_day")).explode("day")["day"]
    at = grid.dt.epoch("s").to_numpy()
    known = weather["ts"].dt.epoch("s").to_numpy()
    return pl.DataFrame(
        {
            "ts": grid,
            "hour": local.dt.hour() + local.dt.minute() / 60,
            "is_workday": (day.dt.weekday() <= 5) & ~day.is_in(holidays),
            "is_term": ~day.is_in(on_break.implode()),
            **{
                name: np.interp(at, known, weather[name].to_numpy()) for name in ("temperature", "irradiance")
            },
        }
    )


def _meter(
    meter: str, at: int, conditions: pl.DataFrame, hours: float, rng: np.random.Generator, gaps: bool
) -> pl.DataFrame:
    kind = KINDS[at % 3]
    size = len(conditions)
    hour, is_workday, is_term, temperature, irradiance = (
        column.to_numpy() for column in conditions.drop("ts")
    )
    base, busy, opens, closes = {
        "office": (38, 70, 7.5, 18.5),
        "school": (9, 42, 8, 16),
        "solar": (14, 26, 6.5, 20),
    }[kind]
    scale, shift = (1.0, 0.0) if at < 3 else (rng.lognormal(0, 0.7), rng.uniform(-1, 1))
    is_open = is_workday & (is_term | (kind != "school"))
    present = (
        is_open / (1 + np.exp(2.5 * (opens + shift - hour))) / (1 + np.exp(1.5 * (hour - closes - shift)))
    )
    present = present * (1 + 0.06 * _drift(rng, size, 30 / hours))
    climate = 0.016 * np.maximum(14 - temperature, 0) + 0.03 * np.maximum(temperature - 22, 0)
    kw = base * (1 + 0.04 * _drift(rng, size, 200 / hours)) + busy * (present + climate * (0.3 + present))
    kw = kw * (1 + 0.03 * _drift(rng, size, 1 / hours)) - (
        _PANELS_KW_PER_W_M2 * irradiance if kind == "solar" else 0
    )
    is_measured = np.ones(size, dtype=bool)
    per_day = round(24 / hours)
    if gaps and size > 8 * per_day:
        for length in (1, 2, 3, 6, 30)[: max(size // (30 * per_day), 2)]:
            first = rng.integers(per_day, size - 4 * per_day)
            is_measured[first : first + round(length / hours)] = False
    kwh = pl.Series((kw * scale * hours).round(3))
    return conditions.select(meter_id=pl.lit(meter), ts="ts", kwh=kwh).filter(is_measured)
