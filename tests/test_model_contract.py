"""What every model must do. A new file in runners/models is tested here with no further step."""

import io
import os
import pickletools
from dataclasses import replace
from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest

from runners.models.catalogue import estimator_class, estimator_names, make_estimator
from runners.panel import Panel
from runners.training.split import origins_between
from tests import projects
from tests.projects import START
from tests.studies import quick

SETTINGS = projects.QUICK | quick.QUICK
# Chronos has to be downloaded, so it is tested only when asked for.
NAMES = [name for name in estimator_names() if name != "chronos" or os.environ.get("METERCAST_CHRONOS")]
DAYS, CUT = 24, START + timedelta(days=20)
SHAPES = {"hourly": (24, 24, 0), "quarter-hourly and late": (96, 8, 96), "two days ahead": (24, 48, 0)}


def make_panel(steps_per_day=24, horizon=24, delay=0, levels=(40.0, -15.0), swing=20.0):
    """A meter that imports and one that mostly exports, with features at each grain and holes in them."""
    rng, length = np.random.default_rng(0), DAYS * steps_per_day
    step = np.arange(length)
    daily = np.sin(2 * np.pi * step / steps_per_day)
    series, by_origin, by_ts = [], [], []
    for level in levels:
        kwh = (level + swing * (daily + 0.03 * rng.standard_normal(length))).astype(np.float32)
        measured = pl.Series(
            np.where(rng.random(length) < 0.02, np.nan, kwh).astype(np.float32), nan_to_null=True
        )
        times = [START + timedelta(days=1) / steps_per_day * int(n) for n in step]
        local = step + int(START.timestamp()) // 86400 * steps_per_day
        columns = {
            "ts": times,
            "kwh": kwh,
            "actual_kwh": measured,
            "target_kwh": measured,
            "local_step": local,
        }
        series.append(pl.DataFrame(columns).with_columns(is_workday=True, is_filled=False))
        known = np.concatenate([np.full(delay + 4, np.nan, np.float32), kwh])
        window = np.lib.stride_tricks.sliding_window_view(known, 4)[:length]
        weather = np.where(rng.random(length) < 0.1, np.nan, rng.normal(10, 5, length)).astype(np.float32)
        origin = {"last_kwh": window[:, -1].copy(), "lags_kwh": window.copy(), "temperature_now": weather}
        by_origin.append(pl.DataFrame(origin, nan_to_null=True))
        by_ts.append(
            pl.DataFrame({"daily": daily, "never": np.full(length, np.nan)}, nan_to_null=True).cast(
                pl.Float32
            )
        )
    stops = length * np.arange(1, len(levels) + 1)
    meters = pl.DataFrame(
        {"meter_id": [f"m{n}" for n in stops], "start": stops - length, "stop": stops, "delay": delay}
    )
    by_pair = pl.DataFrame(
        {"temperature_forecast": rng.normal(10, 5, stops[-1] * horizon).astype(np.float32)}
    )
    frames = pl.concat(series), pl.concat(by_origin), pl.concat(by_ts), by_pair
    kinds = {"last_kwh", "lags_kwh"}, {"temperature_now", "temperature_forecast"}, {"daily", "never"}
    return Panel(steps_per_day, horizon, meters, *frames, *map(frozenset, kinds))


def panel_for(name, *shape, **more):
    panel = make_panel(*shape, **more)
    return panel if estimator_class(name).pooled else panel.only([len(panel.meter_ids) - 1])


def new(name, **more):
    return make_estimator(name, SETTINGS.get(name, {}) | more)


def fit(name, panel):
    model, past = new(name), panel.until(CUT)
    origins = origins_between(past, START, CUT)
    model.fit(past, origins[np.isfinite(past.targets(origins)).any(axis=1)])
    return model


def later_origins(panel):
    return origins_between(panel, CUT, CUT + timedelta(days=9), every=5)


@cache
def fitted(name, shape="hourly"):
    panel = panel_for(name, *SHAPES[shape])
    return fit(name, panel), panel, later_origins(panel)


def assert_same(first, second, tolerance=0.0):
    for field in ("kwh", "p10", "p90"):
        one, other = getattr(first, field), getattr(second, field)
        assert (one is None) == (other is None)
        if one is not None:
            np.testing.assert_allclose(one, other, rtol=0, atol=tolerance)


every_model = pytest.mark.parametrize("name", NAMES)


@every_model
@pytest.mark.parametrize("shape", SHAPES)
def test_a_forecast_is_finite_with_one_value_per_step(name, shape):
    model, panel, origins = fitted(name, shape)
    forecast = model.predict(panel, origins)
    assert forecast.kwh.shape == (origins.size, panel.horizon)
    assert np.isfinite(forecast.kwh).all()
    if forecast.p10 is not None:
        assert (forecast.p10 <= forecast.kwh).all() and (forecast.kwh <= forecast.p90).all()


@every_model
def test_an_exporting_meter_is_forecast_to_export(name):
    model, panel, origins = fitted(name)
    exporter = panel.meter_of(origins) == panel.meters.height - 1
    assert model.predict(panel, origins).kwh[exporter].mean() == pytest.approx(-15, abs=10)


@every_model
def test_a_meter_that_reads_zero_throughout_is_forecast_near_zero(name):
    panel = panel_for(name, levels=(0.0,), swing=0.0)
    assert np.abs(fit(name, panel).predict(panel, later_origins(panel)).kwh).mean() < 1


@every_model
def test_the_same_seed_gives_the_same_forecast(name):
    model, panel, origins = fitted(name)
    assert_same(model.predict(panel, origins), fit(name, panel).predict(panel, origins))


@every_model
def test_a_reloaded_model_forecasts_identically_and_nothing_is_pickled(name):
    model, panel, origins = fitted(name)
    files, restored = model.save(), new(name)
    restored.load(files)
    assert_same(model.predict(panel, origins), restored.predict(panel, origins))
    for content in files.values():
        assert b"data.pkl" not in content
        with pytest.raises(ValueError):
            pickletools.dis(content, out=io.StringIO())


@every_model
@pytest.mark.parametrize("shape", SHAPES)
def test_nothing_unknown_at_the_origin_moves_the_forecast(name, shape):
    model, panel, origins = fitted(name, shape)
    origin, row = origins[-3:-2], pl.int_range(pl.len())
    newest = int(panel.known_rows(origin)[1][0])

    def hidden(frame, after):
        return frame.select(
            pl.when(row <= after).then(pl.col(column)).alias(column) for column in frame.columns
        )

    unknown = pl.lit(None, pl.Float32)
    blind = replace(
        panel,
        series=panel.series.with_columns(
            hidden(panel.series.select("kwh", "is_filled"), newest)
        ).with_columns(actual_kwh=unknown, target_kwh=unknown),
        by_origin=hidden(panel.by_origin, origin[0]),
        by_ts=hidden(panel.by_ts, origin[0] + panel.horizon - 1),
        by_pair=hidden(panel.by_pair, (origin[0] + 1) * panel.horizon - 1),
    )
    assert_same(model.predict(panel, origin), model.predict(blind, origin), 1e-3)


@every_model
def test_a_forecast_does_not_depend_on_the_others_made_with_it(name):
    model, panel, origins = fitted(name)
    last = panel.meters.height - 1
    alone = model.predict(panel.only([last]), panel.origins_of(last, origins)[-1:])
    np.testing.assert_allclose(alone.kwh, model.predict(panel, origins).kwh[-1:], atol=1e-3)


@every_model
def test_one_known_load_is_enough_to_forecast_from(name):
    model, panel, _ = fitted(name)
    assert np.isfinite(model.predict(panel, np.array([1])).kwh).all()


@pytest.mark.parametrize(("name", "hours"), [("previous_day", 24), ("previous_week", 168)])
def test_a_baseline_repeats_the_last_known_period(name, hours):
    panel, origin = make_panel(horizon=48, delay=5), 300
    kwh, period = panel.column("kwh"), range(origin - 5 - hours, origin - 5)
    expected = [kwh[next(row for row in period if (origin + step - row) % hours == 0)] for step in range(48)]
    assert new(name).predict(panel, np.array([origin])).kwh[0].tolist() == expected


def test_the_network_forecasts_the_same_from_meters_laid_out_in_parts(monkeypatch):
    panel = make_panel(levels=(40.0, -15.0, 5.0, 90.0))
    origins = later_origins(panel)
    origins = origins[panel.meter_of(origins) != 1]
    whole = new("pretrained").predict(panel, origins)
    monkeypatch.setattr("runners.models.pretrained._TIMELINE_ROWS", 2 * DAYS * 24)
    assert_same(new("pretrained").predict(panel, origins), whole, tolerance=1e-3)
    assert whole.kwh[panel.meter_of(origins) == 3].mean() == pytest.approx(90, abs=10)
