"""Damages readings and weather as real feeds do."""

import numpy as np
from numpy.random import Generator

from pretraining.corpus import Series
from pretraining.synthetic import between, spells, wander
from runners.panel import Values

_WEATHER_FEEDS = {"none": 0.18, "observed": 0.2, "exact": 0.34, "forecast": 0.28}


def damaged_load(rng: Generator, true_load: Values) -> tuple[Values, Values]:
    """Gives the load as it is read, and the load to forecast, which follows a lasting change of unit."""
    size = true_load.size
    target = true_load.copy()
    load = true_load.copy()
    if rng.random() < 0.03:
        first = rng.integers(size)
        factor = rng.choice([1e-3, 1e3, 1e2, 4, 0.25, 11.2])
        target[first:] *= factor
        load[first:] *= factor
        if factor > 1 or rng.random() < 0.5:
            # The fault rules doubt the first three days.
            load[first : first + 72] = np.nan
    load[: rng.integers(23) * (rng.random() < 0.5)] = np.nan
    if rng.random() < 0.25:
        load[spells(rng, size, between(rng, 100, 1500), between(rng, 1, 100)) > 0] = np.nan
    for _ in range(rng.integers(1, 4) * (rng.random() < 0.12)):
        _glitch(rng, load)
    return load, target


def _glitch(rng: Generator, load: Values) -> None:
    """Plants a fault that the fault rules might let through, such as one in a meter's first days."""
    peak = np.abs(np.nan_to_num(load[: 28 * 24])).max()
    first = rng.integers(load.size if rng.random() < 0.8 else 7 * 24)
    hours = slice(first, first + rng.integers(1, 7))
    day = slice(first, first + 24)
    kind = rng.choice(["spike", "wild", "zero", "unit"], p=[0.4, 0.15, 0.25, 0.2])
    if kind == "spike":
        load[hours] = peak * between(rng, 1.3, 4)
    elif kind == "wild":
        load[hours] = peak * between(rng, 100, 10_000)
    elif kind == "zero":
        load[hours if rng.random() < 0.6 else day] = 0
    else:
        load[day] *= rng.choice([1e-3, 1e3])


def weather_feeds(rng: Generator, series: Series, lead: int) -> list[tuple[Values, Values]]:
    """Gives the temperature as observed and as forecast, and then the irradiance. Any may be absent."""
    feed = rng.choice(list(_WEATHER_FEEDS), p=list(_WEATHER_FEEDS.values()))
    is_daily = feed == "observed" and rng.random() < 0.2
    size = series.load.size
    absent = np.full(size, np.nan, np.float32)
    feeds = []
    for observed, is_sun in ((series.temperature, False), (series.irradiance, True)):
        if feed == "none" or (is_sun and rng.random() < 0.25):
            observed = absent
        forecast = absent if feed == "observed" else observed
        if feed == "forecast":
            error = wander(rng, size, between(rng, 4, 30)) * rng.uniform(0.3, 1.5) * (1 + 0.2 * lead)
            forecast = observed * np.exp(0.2 * error) if is_sun else observed + error
        if rng.random() < 0.15:
            forecast = np.where(spells(rng, size, 400, 30) > 0, np.nan, forecast)
        if rng.random() < 0.1:
            observed = np.where(spells(rng, size, 800, 150) > 0, np.nan, observed)
        if is_daily:
            observed = _yesterdays_mean(observed, series.first_hour)
        feeds.append((observed, forecast))
    return feeds


def _yesterdays_mean(values: Values, first_hour: int) -> Values:
    """What a file of daily weather tells at each hour."""
    day = (np.arange(values.size) + first_hour % 24) // 24
    return np.concatenate([[np.nan], np.bincount(day, values) / np.bincount(day)])[day].astype(np.float32)
