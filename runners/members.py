"""Runs one member of an ensemble: an estimator with its settings, and any files that it saved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from runners.models.base import Forecast, Model
from runners.models.catalogue import make_estimator
from runners.models.parts.threads import torch_threads
from runners.panel import Panel, Rows

if TYPE_CHECKING:
    from warehouse.features import FeatureSet

Files = Mapping[str, bytes]
NOT_FINITE = "its forecast was not a finite number"


@dataclass(frozen=True)
class Member:
    """An estimator's name and settings. Its class's attributes are copied, so that no import is needed."""

    name: str
    settings: Mapping[str, Any] = field(hash=False)
    pooled: bool
    context_days: int
    costly: bool
    starts_from: str | None = None
    needs_fit: bool = True
    reads: Sequence[str] | None = field(default=None, hash=False)

    @contextmanager
    def estimator(self, threads: int, files: Files | None = None) -> Iterator[Model]:
        """Makes the estimator, restores it from `files` if given, and limits its threads for the block."""
        model = make_estimator(self.name, self.settings)
        # Only now are the estimator's libraries imported, and their thread pools there to be limited.
        with torch_threads(threads), threadpool_limits(threads):
            if files is not None:
                model.load(files)
            yield model


def features_read(features: FeatureSet, members: Iterable[Member], also: Iterable[str] = ()) -> FeatureSet:
    """Leaves out the shipped features that none of the members needs."""
    needed = {*also, *(feature.name for feature in features.custom())}
    for member in members:
        if member.reads is None:
            return features
        needed.update(member.reads)
    return features.only(needed)


def checked_forecast(model: Model, panel: Panel, origins: Rows) -> Forecast:
    if not origins.size:
        return Forecast(np.empty((0, panel.horizon), np.float32))
    forecast = model.predict(panel, origins)
    if forecast.kwh.shape != (origins.size, panel.horizon):
        raise ValueError(f"predict gave the shape {forecast.kwh.shape}, and not (origins, horizon)")
    return forecast


def part(forecast: Forecast, rows: slice) -> Forecast:
    return Forecast(**{name: values[rows] for name, values in vars(forecast).items() if values is not None})


def is_finite(forecast: Forecast) -> bool:
    return all(values is None or np.isfinite(values).all() for values in vars(forecast).values())
