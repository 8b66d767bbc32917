"""Turns hourly loads, weather and calendars into the network's inputs.

A day is any 24 hours on the local clock, counted back from the newest reading. Whatever is computed for a day
uses that day and earlier ones only, so one pass over a window serves a forecast from the end of each day.
"""

from typing import NamedTuple

import numpy as np

from runners.models.network.operations import Array
from runners.models.network.rolling import (
    at,
    carried_forward,
    earlier,
    means,
    recent_mean,
    recent_sum,
    running_median,
    zeroed,
)
from runners.panel import Rows, Values

LONGEST_LEAD = 13
"""In days: readings that are a week old, and a horizon of a week."""
DAY_INPUTS = 226
QUERY_INPUTS = 155
_TINY = 1e-6
_QUIETEST_HOURS = 4
_REGRESSIONS = ((0.8, 0.88), (0.8, 0.975), (0.96, 0.975))
"""The decay of the mean from which each day's departure is taken, and of the regression's memory. The first
two find the response from one day to the next, and the last the fuller one to a spell of weather."""
_YEAR_END_DAYS = np.array([-12, -9, -7.5, -6, -4, -1.5, 0, 2, 5], np.float32)


class Window(NamedTuple):
    """Consecutive days of some meters. Each but the last is (meters, days, 24), with NaN for unknown."""

    load: Values
    temperature: Values
    irradiance: Values
    is_workday: Values
    declared: Values
    """1 where the site's calendar closes the day, -1 where it opens it, and 0 where it says nothing."""
    first_hour: Rows
    """Of each meter's window, in hours from 1970 on the local clock."""


class Query(NamedTuple):
    """Days to forecast. The weather and calendar are (meters, queries, 48): the day before, then the day."""

    position: Array
    """(meters, queries): the newest day of the window that each may read."""
    lead: Array
    """(meters,): how many days lie between that day and the one to forecast."""
    temperature: Array
    irradiance: Array
    is_workday: Array
    declared: Array


class History(NamedTuple):
    """What is known at the end of each day of a window. Every array but the first is (meters, days, ...)."""

    first_hour: Array
    has_load: Array
    load: Array
    """With each gap filled from the day before."""
    medians: Array
    """By hour, of the last week and of the last three."""
    idle: Array
    """The load of the last week's quietest hours: what a site that has never closed would use if it did."""
    level: Array
    spread: Array
    unit: Array
    """The recent error of a naive forecast. Corrections and bands are in this unit."""
    hourly_error: Array
    never_negative: Array
    drivers: Array
    """The day's temperature, irradiance and share of working hours, as `daily_drivers` gives them."""
    usual: Array
    """The recent means of those three."""
    slopes: Array
    """How the day's load follows those three, by each of the `_REGRESSIONS`."""
    weather: Array
    """The temperature and then the irradiance of each hour, in the drivers' units and with gaps filled."""
    has_weather: Array
    """Whether there has been any temperature yet, and any irradiance."""
    is_workday: Array
    is_closed: Array
    """By hour, whether the site's calendar closes the day."""
    declared_days: Array
    """How many days have been declared closed so far, and how many open."""

    @classmethod
    def of(cls, window: Window) -> "History":
        daily = means(window.load)
        level = recent_mean(daily, 0.93)
        load = carried_forward(window.load)
        load = np.where(np.isfinite(load), load, np.where(np.isfinite(daily), daily, level))
        deviation = means(abs(window.load - level))
        spread = recent_mean(deviation, 0.93) + 0.1 * recent_mean(deviation, 0.995)
        spread = spread + 0.01 * abs(level) + _TINY
        changes = [abs(window.load - earlier(window.load, days)) for days in (1, 7)]
        by_day, by_week = map(means, changes)
        prior = 0.4 * spread + 0.02 * abs(level)
        naive = np.minimum(recent_mean(by_day, 0.93, prior), recent_mean(by_week, 0.93, 2 * prior))
        unit = naive + 0.1 * recent_mean(by_day, 0.995, prior) + 0.02 * spread
        drivers = daily_drivers(window.temperature, window.irradiance, window.is_workday)
        usual = recent_mean(drivers, 0.9)
        temperature = np.where(np.isfinite(window.temperature), window.temperature / 4, usual[..., :1])
        medians = np.stack([running_median(load, 7), running_median(load, 21)], -2)
        declared = np.concatenate([means(each) for each in _closed_and_open(window.declared)], -1)
        return cls(
            first_hour=window.first_hour,
            has_load=np.isfinite(daily[..., 0]),
            load=load,
            medians=medians,
            idle=means(np.sort(medians[:, :, 0])[..., :_QUIETEST_HOURS]),
            level=level,
            spread=spread,
            unit=unit,
            hourly_error=recent_mean(np.fmin(*changes), 0.93, unit),
            never_negative=(window.load < 0).any(-1, keepdims=True).cumsum(1) == 0,
            drivers=drivers,
            usual=usual,
            slopes=_slopes(daily, drivers),
            weather=np.concatenate([temperature, zeroed(window.irradiance) / 100], -1),
            has_weather=np.isfinite(drivers[..., :2]).cumsum(1) > 0,
            is_workday=window.is_workday,
            is_closed=window.declared.clip(0),
            declared_days=declared.cumsum(1),
        )


def day_inputs(window: Window, history: History) -> Values:
    """Describes each past day for the encoder, as (meters, days, DAY_INPUTS)."""
    load = history.load
    unit = history.unit
    level = history.level
    spread = history.spread
    shape = np.arcsinh((load - level) / spread)
    changes = [load - earlier(load, 1), load - earlier(load, 7), load - history.medians[:, :, 0]]
    sizes = [
        np.arcsinh(level / spread) / 2,
        np.log(unit / spread),
        np.arcsinh((level - earlier(level, 1)) / unit),
        np.log(unit / earlier(unit, 1)).clip(-3, 3),
        np.arcsinh((means(load) - level) / unit),
        means((abs(load) < 0.01 * spread).astype(np.float32)),
        history.never_negative,
        2 / np.sqrt(history.has_load.cumsum(1)[..., None].clip(1)),
    ]
    parts = [
        shape,
        np.stack([np.roll(own, hour, -1) for own, hour in zip(shape, window.first_hour, strict=True)]),
        *(np.arcsinh(change / unit) for change in changes),
        means(np.isnan(window.load).astype(np.float32), 3),
        *sizes,
        np.arcsinh(history.slopes / unit[..., None]).reshape(*load.shape[:2], -1),
        *_weather(window.temperature, window.irradiance, history.usual),
        *_calendar(window.first_hour[:, None] + 24 * np.arange(load.shape[1]), window.is_workday),
        *(2 * means(each, 4) for each in _closed_and_open(window.declared)),
    ]
    return _joined(parts)


def query_inputs(query: Query, history: History) -> Values:
    """Describes each day to forecast for the decoder, as (meters, queries, QUERY_INPUTS)."""
    usual = at(history.usual, query.position)
    unit = at(history.unit, query.position)
    before = slice(0, 24)
    day = slice(24, 48)
    drivers = daily_drivers(
        query.temperature[..., day], query.irradiance[..., day], query.is_workday[..., day]
    )
    effects = at(history.slopes, query.position) * (drivers - usual)[..., None, :] / unit[..., None]
    lead = np.broadcast_to(query.lead.clip(max=LONGEST_LEAD)[:, None], query.position.shape)[..., None]
    starts = history.first_hour[:, None] + 24 * (query.position + query.lead[:, None] + 1)
    parts = [
        *_weather(query.temperature[..., before], query.irradiance[..., before], usual),
        *_weather(query.temperature[..., day], query.irradiance[..., day], usual),
        means(query.is_workday[..., before], 6) - 0.5,
        *_calendar(starts, query.is_workday[..., day]),
        np.arcsinh(effects).reshape(*query.position.shape, -1),
        lead.clip(max=3) == np.arange(4),
        np.log1p(lead),
        np.arcsinh(at(history.hourly_error, query.position) / unit),
        *(2 * means(each, 12) for each in _closed_and_open(query.declared[..., before])),
        *(2 * means(each, 3) for each in _closed_and_open(query.declared[..., day])),
        np.log1p(at(history.declared_days, query.position)) / 2,
    ]
    return _joined(parts)


def daily_drivers(temperature: Values, irradiance: Values, is_workday: Values) -> Values:
    """Gives each day's mean temperature, irradiance and share of working hours, in 4 °C and 100 W/m²."""
    return np.concatenate([means(temperature) / 4, means(irradiance) / 100, means(is_workday)], -1)


def _closed_and_open(declared: Values) -> tuple[Values, Values]:
    return declared.clip(0), (-declared).clip(0)


def _joined(parts: list[np.ndarray]) -> Values:
    inputs = np.concatenate(parts, -1, dtype=np.float32)
    inputs[~np.isfinite(inputs)] = 0
    return inputs


def _slopes(daily: Values, drivers: Values) -> Values:
    """Regresses the daily load on the drivers anew at each day, with a ridge penalty."""
    both = np.concatenate([drivers, daily], -1)
    regressions = []
    for mean_decay, memory in _REGRESSIONS:
        mean = np.where(np.isfinite(both), recent_mean(both, mean_decay), np.nan)
        anomalies = zeroed(both - earlier(mean, 1)) * np.isfinite(daily)
        products = (anomalies[..., :3, None] * anomalies[..., None, :]).reshape(*daily.shape[:2], -1)
        regressions.append(recent_sum(products, memory))
    sums = np.stack(regressions, -2)
    sums = sums.reshape(*sums.shape[:-1], 3, 4)
    return np.linalg.solve(sums[..., :3] + 0.3 * np.eye(3, dtype=np.float32), sums[..., 3:])[..., 0]


def _weather(temperature: Values, irradiance: Values, usual: Values) -> list[np.ndarray]:
    mean = means(temperature)
    return [
        ((means(temperature, 3) - 4 * usual[..., :1]) / 4).clip(-5, 5),
        means(irradiance, 3).clip(0, 1200) / 300,
        ((mean - 14) / 10).clip(-4, 3),
        ((14 - mean) / 5).clip(0, 2),
        ((mean - 18) / 5).clip(0, 2),
        (means(irradiance) / 100 - usual[..., 1:2]).clip(-4, 4),
        *(means(np.isfinite(each).astype(np.float32)) for each in (temperature, irradiance)),
    ]


def _calendar(starts: Rows, is_workday: Values) -> list[np.ndarray]:
    """Encodes the hour, weekday and working hours, and of the season only the nearness of New Year."""
    is_weekday = (np.arange(168 + 24) // 24 + 3) % 7 < 5
    from_new_year = ((starts + 12) / 24 + 182) % 365.2425 - 182
    distance = from_new_year.astype(np.float32)[..., None] - _YEAR_END_DAYS
    return [
        (starts % 24)[..., None] == np.arange(24),
        (((starts + 12) // 24 + 3) % 7)[..., None] == np.arange(7),
        means(is_workday, 6) * 2 - 1,
        means(is_weekday[(starts % 168)[..., None] + np.arange(24)] * (1 - is_workday), 8) * 2,
        # The floor keeps out subnormal numbers, which are very slow to multiply.
        np.exp(-(distance**2).clip(max=90) / 3),
    ]
