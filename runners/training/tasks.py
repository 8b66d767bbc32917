"""The units of training that workers run: fit an estimator, predict with one, or both."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from runners.members import Files, Member, checked_forecast
from runners.models.base import Forecast
from runners.panel import Panel, Rows
from runners.training.split import Split


@dataclass(frozen=True)
class FitDiagnostics:
    importances: dict[str, float] = field(default_factory=dict)
    loss_curve: pl.DataFrame | None = None


@dataclass(frozen=True)
class Fits:
    """An estimator's saved files at each cutoff."""

    files: list[Files]
    diagnostics: FitDiagnostics = FitDiagnostics()


@dataclass(frozen=True)
class Forecasts:
    """A forecast for each set of origins asked for."""

    each: list[Forecast]
    diagnostics: FitDiagnostics = FitDiagnostics()


def fit_at_cutoffs(
    member: Member, panel: Panel, split: Split, cuts: Sequence[datetime], start: Files | None, *, threads: int
) -> Fits:
    """Fits one estimator at each cutoff in turn, with a warm start from `start` if given."""
    with member.estimator(threads, start) as model:
        files = {}
        for cut in dict.fromkeys(cuts):
            known, origins = split.training(panel, cut)
            if origins.size or member.needs_fit:
                model.fit(known, origins)
            files[cut] = model.save()
        return Fits([files[cut] for cut in cuts], FitDiagnostics(model.importances(), model.loss_curve()))


def fit_predict(
    member: Member, panel: Panel, split: Split, stages: Sequence[tuple[datetime, Rows]], *, threads: int
) -> Forecasts:
    """For each stage, fits from nothing at its cutoff and predicts from its origins. No fit is kept."""
    each = []
    diagnostics = FitDiagnostics()
    for cut, origins in stages:
        with member.estimator(threads) as model:
            if origins.size:
                model.fit(*split.training(panel, cut))
                diagnostics = FitDiagnostics(model.importances(), model.loss_curve())
            each.append(checked_forecast(model, panel, origins))
    return Forecasts(each, diagnostics)


def predict(member: Member, panel: Panel, stages: Sequence[tuple[Files, Rows]], *, threads: int) -> Forecasts:
    """For each stage, predicts from its origins with the estimator that its files hold."""
    each = []
    for files, origins in stages:
        with member.estimator(threads, files) as model:
            each.append(checked_forecast(model, panel, origins))
    return Forecasts(each)
