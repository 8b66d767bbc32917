"""Forecasts and backtests with the pretrained network as it ships, for a project that will not be kept."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from runners.ensemble.bands import overdue_steps, volatility
from runners.ensemble.blending import Blend, blended, days_needed, history_days, limits, never_negative
from runners.ensemble.departures import Departures, clock_slots, declared_closed
from runners.ensemble.quantiles import Distribution, Tails
from runners.frames import read_panel
from runners.members import checked_forecast, features_read
from runners.models.base import Forecast
from runners.models.catalogue import BASELINES
from runners.panel import Panel, Rows
from runners.training.plan import untrained_members
from runners.training.split import Split
from runners.workers import cores
from warehouse.batches import batched
from warehouse.config.project import Project
from warehouse.progress import warn
from warehouse.session import Session

_ORIGINS_PER_BATCH = 500


def read_whole(project: Project, as_of: datetime) -> Panel:
    with Session.predicting(project, as_of) as session:
        features = features_read(session.store.describe_features(None), untrained_members(project).values())
        return read_panel(session, features, session.store.meters()["meter_id"].to_list())


def window_origins(panel: Panel, windows: int) -> Rows:
    """Gives the origins of each meter's last whole horizons of readings, as far as it has any before them."""
    is_measured = np.isfinite(panel.column("actual_kwh"))
    origins = []
    for start, stop in panel.meters.select("start", "stop").rows():
        end = start + np.flatnonzero(is_measured[start:stop]).max(initial=-1) + 1
        own = end - panel.horizon * np.arange(windows, 0, -1)
        origins.append(own[own > start])
    return np.concatenate(origins)


def forecast_rows(project: Project, panel: Panel, origins: Rows, levels: Sequence[float]) -> pl.DataFrame:
    """Gives one row per origin and step. The quantile at each level is in a column such as p5."""
    members = untrained_members(project)
    forecasts: dict[str, Forecast] = {}
    for name, member in members.items():
        with member.estimator(cores()) as model:
            if panel.custom and name not in BASELINES:
                # Effects are learnt before the first origin, so that no window has seen its own readings.
                first = min(panel.series["ts"])
                cut = min(panel.series["ts"].gather(origins))
                model.fit(*Split(first - timedelta(days=1), cut, cut, cut, cut).training(panel, cut))
            forecasts[name] = checked_forecast(model, panel, origins)
    blend = Blend.of(next(iter(members)), panel.horizon)
    days = history_days(panel, origins)
    spread = blended(
        forecasts, members, blend, volatility(panel, origins), days, overdue_steps(panel, origins)
    )
    floored = never_negative(panel, origins)
    steps = limits(spread, np.ones(origins.size, np.float32), floored)
    steps |= _mean_and_quantiles(panel, origins, steps, floored, np.unique(levels))
    rows = panel.step_rows(origins)
    steps["actual_kwh"] = panel.column("actual_kwh")[rows]
    steps |= {f"{name}_kwh": forecasts[name].kwh for name in BASELINES}

    meter_ids = panel.meters["meter_id"].gather(panel.meter_of(origins))
    for forecast in forecasts.values():
        for place, note in forecast.notes.items():
            warn(f"{meter_ids[place]}: {note}")
    is_baseline = days < days_needed(forecasts, members, blend)
    each_step = np.arange(origins.size).repeat(panel.horizon)
    columns = {
        "meter_id": meter_ids.gather(each_step),
        "origin": panel.series["ts"].gather(origins[each_step]),
        "ts": panel.series["ts"].gather(rows.ravel()),
        "step": np.tile(np.arange(1, panel.horizon + 1, dtype=np.int32), origins.size),
        **{name: pl.Series(kwh.ravel().astype(float), nan_to_null=True) for name, kwh in steps.items()},
        "method": np.where(is_baseline, "baseline", "cold start")[each_step],
    }
    return pl.DataFrame(columns)


def _mean_and_quantiles(
    panel: Panel, origins: Rows, steps: dict, floored: np.ndarray, levels: np.ndarray
) -> dict:
    means = []
    quantiles = []
    for some in batched(np.arange(origins.size), _ORIGINS_PER_BATCH):
        own = origins[some]
        tails = Tails.of(Departures.before(panel, own), clock_slots(panel, own), declared_closed(panel, own))
        distribution = Distribution({name: kwh[some] for name, kwh in steps.items()}, floored[some], tails)
        means.append(distribution.mean())
        quantiles.append(distribution.quantiles(levels))
    by_level = np.moveaxis(np.concatenate(quantiles), 2, 0)
    named = {f"p{100 * level:g}": kwh for level, kwh in zip(levels, by_level, strict=True)}
    return {
        "expected_kwh": np.concatenate(means),
        **{name: kwh for name, kwh in named.items() if name not in steps},
    }
