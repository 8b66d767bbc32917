"""Runs each contender on a copy of a project, and gives its forecasts from the test origins."""

import multiprocessing
import sys
import tomllib
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from measuring import frame, metercast, writable_copy
from peers_rivals import Result, Task

BASELINES = ["previous_day", "previous_week"]


@dataclass(frozen=True)
class Trial:
    """A project, of which every `every`th test origin is scored. Nothing is written to `source`."""

    source: Path
    copy: Path
    every: int
    step_seconds: int

    def fresh_copy(self) -> None:
        writable_copy(self.source, self.copy)

    def train(self, *options: str) -> tuple[float, float]:
        """CPU seconds, and peak memory in MB."""
        cost = metercast(self.copy, "train", *options)
        return cost.cpu_seconds, 1000 * cost.peak_gb

    def build(self) -> None:
        metercast(self.copy, "build")


@dataclass(frozen=True)
class Run:
    forecasts: pl.DataFrame
    """model, meter_id, origin (in epoch seconds), kwh, p10, p90 and actual_kwh."""
    cpu_seconds: float
    peak_mb: float
    fit_seconds: float | None = None


def ensemble(trial: Trial, *options: str) -> Run:
    """The cost is that of the whole `train` command: three fits, the backtests and the first forecast."""
    trial.fresh_copy()
    trial.build()
    cost = trial.train(*options)
    thinned = f"(origin - (select min(origin) from scored)) % {trial.every * trial.step_seconds} = 0"
    return Run(_backtests(trial, thinned), *cost)


def cold_start(trial: Trial) -> Run:
    """Every third meter is kept out of training. It comes back as 14 new meters, each a slice of its test
    year, and each slice is scored from the origins that have 14 to 15 days of history."""
    trial.fresh_copy()
    for path in sorted((trial.copy / "meters").glob("*.csv"))[::3]:
        readings = pl.read_csv(path, infer_schema=False)
        path.unlink()
        for number in range(14):
            first = datetime(2019, 1, 2) + timedelta(days=25 * number)
            during = (
                pl.col("datetime").str.to_datetime().is_between(first, first + timedelta(days=16), "left")
            )
            readings.filter(during).write_csv(path.with_stem(f"{path.stem}_new{number}"))
    trial.build()
    cost = trial.train("--backtest-every", "6")
    began = frame(trial.copy, "select meter_id, epoch(min(ts))::bigint as began from readings group by all")
    forecasts = (
        _backtests(trial, "contains(meter_id, '_new')")
        .join(began, on="meter_id")
        .filter((pl.col("origin") - pl.col("began")) // 86400 == 14)
        .with_columns(pl.col("meter_id").str.replace(r"_new\d+$", ""))
    )
    return Run(forecasts.drop("began"), *cost)


def rival(trial: Trial, forecaster: Callable[[Task], Result]) -> Run:
    """In a process of its own, so that the peak memory is the rival's alone."""
    trial.fresh_copy()
    trial.build()
    dates = tomllib.loads((trial.copy / "metercast.toml").read_text())["train"]
    series = frame(
        trial.copy,
        """select meter_id, epoch(ts)::bigint as instant, epoch(local_time)::bigint as local_time,
            load_filled.kwh, readings.kwh as actual_kwh, is_closed
        from load_filled join readings using (meter_id, ts) join calendar using (meter_id, ts)
        where load_filled.kwh is not null order by meter_id, ts""",
    ).with_columns(pl.from_epoch("local_time"))
    day = pl.col("local_time").dt.date()
    series = series.filter(
        day.is_between(dates.get("train_from", day), dates.get("test_until", day + timedelta(1)), "left")
    )
    frames = []
    results = []
    per_hour = 3600 // trial.step_seconds
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        for meter in series.partition_by("meter_id"):
            first = meter.filter(day < dates["test_from"]).height
            horizon = 24 * per_hour
            origins = np.arange(first, meter.height - horizon + 1, trial.every)
            print(f"{forecaster.__name__}: {meter['meter_id'][0]}", file=sys.stderr, flush=True)
            results.append(process.submit(forecaster, Task(meter, origins, horizon, per_hour)).result())
            p10, kwh, p90 = results[-1].quantiles.reshape(-1, 3).T.astype(np.float64)
            frames.append(
                meter[(origins[:, None] + np.arange(horizon)).ravel()]
                .select("meter_id", "actual_kwh", model=pl.lit("rival"), p10=p10, kwh=kwh, p90=p90)
                .with_columns(origin=meter["instant"].gather(origins.repeat(horizon)))
            )
    fitting = float(sum(result.fit_seconds for result in results))
    return Run(
        pl.concat(frames).fill_nan(None),
        fitting + float(sum(result.predict_seconds for result in results)),
        float(max(result.peak_mb for result in results)),
        fitting or None,
    )


def _backtests(trial: Trial, condition: str) -> pl.DataFrame:
    models = ", ".join(f"'{model}'" for model in ["ensemble", *BASELINES])
    return frame(
        trial.copy,
        f"""with scored as not materialized (
            select model, meter_id, epoch(origin)::bigint as origin, kwh, p10, p90, actual_kwh
            from backtests where model in ({models})
        )
        from scored where {condition}""",
    )
