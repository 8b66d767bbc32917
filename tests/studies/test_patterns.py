from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import signal, stats

from runners.studies.levels import stretches
from runners.studies.patterns import autocorrelation, decomposition, feature_screen
from tests.studies.panels import all_origins, panel_of

MONDAY = date(2020, 1, 6)


def suggested_week(levels):
    kwh = np.asarray(levels) * np.random.default_rng(0).normal(1, 0.03, len(levels))
    days = [MONDAY + timedelta(weeks=n) for n in range(len(kwh))]
    start = stretches(pl.DataFrame({"first_day": days, "kwh": kwh})).filter("is_suggested_start")
    return (start["first_day"][0] - MONDAY).days // 7 if start.height else None


@pytest.mark.parametrize(
    ("levels", "week"),
    [
        ([50] * 20 + [100] * 100, 20),
        ([100] * 30 + [40] * 10 + [100] * 80, 40),
        ([30] * 8 + [100] * 20, 8),
        ([100] * 120, None),
        ([0] * 30, None),
        (([100] * 26 + [180] * 12 + [100] * 14) * 3, None),
        ([100] * 26 + [180] * 12 + [100] * 14 + [100] * 26, None),
        ([100] * 120 + [50] * 6, None),
    ],
    ids=["early", "spell", "short history", "steady", "zero", "summers", "one summer", "too little left"],
)
def test_train_from_is_suggested_after_the_last_unrepresentative_stretch(levels, week):
    assert suggested_week(levels) == week


def test_pacf_of_an_autoregression_ends_at_its_order():
    kwh = signal.lfilter([1], [1, 0, 0, -0.6], np.random.default_rng(0).normal(size=20_000))
    rows = autocorrelation(kwh, 24)
    assert rows.filter("is_suggested")["lag"].to_list() == [3]
    assert rows["pacf"][[2, 5]].to_list() == pytest.approx([0.6, 0], abs=0.03)
    assert rows["acf"][[2, 5]].to_list() == pytest.approx([0.6, 0.36], abs=0.03)


def test_decomposition_recovers_the_parts_of_a_made_up_load():
    hours = np.arange(24 * 7 * 8)
    trend, daily = 100 + hours / 100, 20 * np.sin(2 * np.pi * hours / 24)
    weekly = np.where(hours // 24 % 7 >= 5, -25, 10)
    parts = decomposition(panel_of(trend + daily + weekly))[168:-168]
    for name, expected in {"trend": trend, "daily": daily, "weekly": weekly, "remainder": 0 * hours}.items():
        np.testing.assert_allclose(parts[name], expected[168:-168], atol=0.05)


def test_the_screen_finds_the_driver_with_scipys_correlations():
    driver, noise = np.random.default_rng(0).normal(size=(2, 500))
    panel = panel_of(np.exp(driver), by_origin={"noise": noise, "flat": 0 * noise}, by_ts={"driver": driver})
    screen = feature_screen(panel, all_origins(panel), seed=0)
    top, at_last_step = screen.row(0, named=True), driver[all_origins(panel) + 23]
    assert (top["feature"], top["spearman"]) == ("driver", pytest.approx(1))
    assert top["pearson"] == pytest.approx(stats.pearsonr(at_last_step, np.exp(at_last_step)).statistic)
    assert top["importance"] > 0.8
    assert screen.filter(feature="flat").row(0) == ("flat", None, None, 0)
