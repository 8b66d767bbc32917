"""The units of work that workers run: fit a model, forecast with one, or both."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from runners.models.base import Forecast, Model
from runners.models.catalogue import make_model
from runners.panel import Panel, Rows
from runners.split import Split

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Member:
    """A model by name, with its settings."""

    name: str
    settings: Mapping[str, Any] = field(hash=False)
    pooled: bool
    context_days: int
    costly: bool
    starts_from: str | None = None


@dataclass(frozen=True)
class Lessons:
    """What a fit can tell about itself."""

    importances: dict[str, float] = field(default_factory=dict)
    loss_curve: pl.DataFrame | None = None


@dataclass(frozen=True)
class Fits:
    """A model as saved after each cut."""

    files: list[Files]
    lessons: Lessons


@dataclass(frozen=True)
class Forecasts:
    """A forecast for each set of origins asked for."""

    each: list[Forecast]
    lessons: Lessons = Lessons()


def fit_in_turn(
    member: Member,
    panel: Panel,
    split: Split,
    cuts: Sequence[datetime],
    start: Files | None = None,
    *,
    threads: int,
) -> Fits:
    """Fits one model at each cut in turn, carrying on from `start` if given."""
    with _running(member, threads, start) as model:
        files = {}
        for cut in dict.fromkeys(cuts):
            model.fit(*split.training(panel, cut))
            files[cut] = model.save()
        return Fits([files[cut] for cut in cuts], Lessons(model.importances(), model.loss_curve()))


def try_out(
    member: Member,
    panel: Panel,
    split: Split,
    stages: Sequence[tuple[datetime, Rows]],
    start: Fits | None = None,
    *,
    threads: int,
) -> Forecasts:
    """For each stage, fits at its cut and forecasts from its origins. No fitted model is kept.

    A fit is afresh, or carries on from that stage of `start`.
    """
    each, lessons = [], Lessons()
    for stage, (cut, origins) in enumerate(stages):
        with _running(member, threads, start.files[stage] if start else None) as model:
            if origins.size:
                model.fit(*split.training(panel, cut))
                lessons = Lessons(model.importances(), model.loss_curve())
            each.append(_checked(model, panel, origins))
    return Forecasts(each, lessons)


def forecast_with(
    member: Member, panel: Panel, stages: Sequence[tuple[Files, Rows]], *, threads: int
) -> Forecasts:
    each = []
    for files, origins in stages:
        with _running(member, threads, files) as model:
            each.append(_checked(model, panel, origins))
    return Forecasts(each)


def _checked(model: Model, panel: Panel, origins: Rows) -> Forecast:
    if not origins.size:
        return Forecast(np.empty((0, panel.horizon), np.float32))
    forecast = model.predict(panel, origins)
    if forecast.kwh.shape != (origins.size, panel.horizon):
        raise ValueError(f"predict gave the shape {forecast.kwh.shape}, and not (origins, horizon)")
    return forecast


@contextmanager
def _running(member: Member, threads: int, files: Files | None = None) -> Iterator[Model]:
    model = make_model(member.name, member.settings)
    # Only now are the model's libraries imported, and their thread pools there to be limited.
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)
    with threadpool_limits(threads):
        if files is not None:
            model.load(files)
        yield model


def part(forecast: Forecast, rows: slice) -> Forecast:
    p10, p90 = (None if limit is None else limit[rows] for limit in (forecast.p10, forecast.p90))
    return Forecast(forecast.kwh[rows], p10, p90)


def is_finite(forecast: Forecast) -> bool:
    return all(values is None or np.isfinite(values).all() for values in vars(forecast).values())
