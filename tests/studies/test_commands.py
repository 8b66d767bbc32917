"""The recipes and studies, from the command line."""

import json
import sys
from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from scipy import stats

from tests.projects import START, ZONE, copy_project, series, write_project, write_readings
from tests.running import metercast, query

METER = "<b>o'hall</b>"
DATES = "\n[train]\nvalidate_from = 2024-04-01\ntest_from = 2024-04-21\n"
GAP = (START + timedelta(days=10), START + timedelta(days=10, hours=9))
READINGS = {ts: kwh for ts, kwh in series(65).items() if not GAP[0] <= ts < GAP[1]}
TUNE = ("tune", "rf", "--recipe", "valladolid", "--set", "rf.trees=2", "--workers", 1, "--format", "json")


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("studies"), {METER: READINGS}, weather=True, more=DATES)
    metercast(folder, "build", "--no-check")
    quick = ("--set", "rf.trees=5", "--set", "ann.max_iter=20", "--workers", 1)
    metercast(folder, "train", "--recipe", "valladolid", "--models", "mlr,ann,rf", *quick)
    return folder


@pytest.fixture(scope="module")
def backtests(trained):
    rows = pl.DataFrame(query(trained, "select model, origin, ts, step, kwh, actual_kwh from backtests"))
    rows = rows.with_columns(
        pl.col("origin", "ts").str.to_datetime(time_zone="UTC").dt.convert_time_zone(ZONE)
    )
    return rows.with_columns(error=100 * (pl.col("kwh") / pl.col("actual_kwh") - 1).abs()).sort(
        "origin", "step"
    )


def test_the_recipe_scores_its_models_and_their_means_and_serves_one(trained):
    models = {row["model"] for row in query(trained, "select model from metrics")}
    assert models == {"mlr", "ann", "rf", "c2", "c3", "ensemble", "previous_day", "previous_week"}
    assert len(query(trained, "from latest_forecasts")) == 24
    assert [row["epoch"] for row in query(trained, "from loss_curves order by epoch")] == list(range(1, 21))


@pytest.mark.parametrize(
    ("breakdown", "place"),
    [
        ("weekday", pl.col("ts").dt.weekday()),
        ("month", pl.col("ts").dt.month()),
        ("week", pl.col("ts").dt.week()),
        ("origin_hour", pl.col("origin").dt.hour()),
        ("step", pl.col("step")),
    ],
)
def test_error_breakdown_matches_polars(trained, backtests, breakdown, place):
    expected = dict(backtests.filter(model="rf").group_by(place=place).agg(pl.col("error").mean()).rows())
    rows = query(trained, f"from error_breakdown where model = 'rf' and breakdown = '{breakdown}'")
    assert {row["place"]: row["mape"] for row in rows} == pytest.approx(expected)


def test_diagnose_shows_that_previous_day_echoes_yesterday(trained):
    printed = metercast(trained, "diagnose", "--models", "previous_day,previous_week", "--format", "json")
    peaks = {row["model"]: row["peak_lag"] for row in json.loads(printed.stdout)}
    assert peaks == {"previous_day": 24, "previous_week": 0}
    page = (trained / "published" / "diagnose.html").read_text()
    assert "Loss of ann" in page
    assert METER not in page


def test_significance_tests_each_origins_mape(trained, backtests):
    metercast(trained, "significance", "--models", "rf,mlr,ann")
    means = backtests.group_by("model", "origin", maintain_order=True).agg(pl.col("error").mean())
    rf, mlr = (means.filter(model=model)["error"].to_numpy() for model in ("rf", "mlr"))
    [pair] = query(trained, "from significance_pairs where model = 'rf' and other = 'mlr'")
    expected = stats.ttest_rel(rf, mlr)
    assert pair["difference"] == pytest.approx(np.mean(rf - mlr))
    assert pair["paired_t"] == pytest.approx(expected.statistic)
    assert pair["paired_p"] == pytest.approx(min(1, 3 * expected.pvalue), rel=1e-6, abs=0)
    assert abs(pair["diebold_mariano"]) < abs(pair["paired_t"])
    [anova] = query(trained, "from significance_anova")
    assert (anova["origins"], anova["model_df"], anova["measure"]) == (rf.size, 2, "mape")


def test_explore_reports_the_gap_and_stops_at_the_test_period(trained):
    [summary] = json.loads(metercast(trained, "explore", "--format", "json").stdout)
    assert summary["coverage"] == pytest.approx(1 - 9 / (65 * 24))
    assert (summary["longest_gap_hours"], summary["train_from"]) == (9, None)
    gaps = query(trained, "select name, ts, hours from explore_gaps order by name")
    assert gaps == [{"name": name, "ts": "2024-03-11T00:00:00Z", "hours": 9} for name in (METER, "roof")]
    assert query(trained, "select max(ts) as ts from explore_decomposition") == [
        {"ts": "2024-04-20T21:00:00Z"}
    ]
    assert METER not in (trained / "published" / "explore.html").read_text()


def test_tune_finds_the_better_setting_without_the_test_period_and_train_uses_it(trained, tmp_path):
    folder = copy_project(trained, tmp_path)
    search = (*TUNE, "--set", "rf.max_depth=1", "--try", "max_depth=[1, 8]", "--search", "grid")
    trials = json.loads(metercast(folder, *search).stdout)
    assert json.loads(trials[0]["settings"]) == {"max_depth": 8, "trees": 2}
    assert [len(row["fold_errors"]) for row in query(folder, "from tune_trials")] == [5, 5, 5]

    in_test = lambda ts: str(ts.astimezone(ZoneInfo(ZONE)).date()) >= "2024-04-21"  # noqa: E731
    write_readings(folder, {METER: {ts: kwh * (1 + in_test(ts)) for ts, kwh in READINGS.items()}})
    metercast(folder, "build", "--no-check")
    again = json.loads(metercast(folder, *search).stdout)
    assert [trial["error"] for trial in again] == [trial["error"] for trial in trials]

    train = ("train", "--recipe", "valladolid", "--models", "rf", "--tuned", "--workers", 1)
    metercast(folder, *train)
    newest = max((folder / ".metercast" / "models").glob("*/manifest.json"))
    assert json.loads(newest.read_text())["members"]["rf"]["settings"]["max_depth"] == 8

    project_file = folder / "metercast.toml"
    project_file.write_text(project_file.read_text().replace("2024-04-21", "2024-04-15"))
    assert "No search" in metercast(folder, *train, status=1).stderr


def test_tune_stops_at_its_budget(trained, tmp_path):
    result = metercast(copy_project(trained, tmp_path), *TUNE, "--budget", "0s", "--folds", 1)
    assert [trial["trial"] for trial in json.loads(result.stdout)] == [0]
    assert "20 trials did not run" in result.stderr


def test_a_users_own_regressor_joins_from_the_project_folder(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    folder = copy_project(trained, tmp_path)
    (folder / "our_models.py").write_text(
        "from sklearn.tree import DecisionTreeRegressor\n\nclass Tree(DecisionTreeRegressor):\n    pass\n"
    )
    own = ("--models", "our_models:Tree", "--set", "our_models:Tree.max_depth=8")
    metercast(folder, "train", *own, "--workers", 1)
    [row] = query(folder, "select r2 from metrics where model = 'our_models:Tree'")
    assert row["r2"] > 0.8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("tune", "rf", "--try", "depth=[1]", "--recipe", "valladolid"), "Did you mean max_depth"),
        (("tune", "rf", "--try", "max_depth=3"), "with a list"),
        (("tune", "previous_day"), "Say what to try"),
        (("significance", "--models", "rf"), "at least two"),
        (("diagnose", "--meter", "annex"), "no backtested meter named annex"),
    ],
)
def test_wrong_usage_is_explained(trained, arguments, message):
    assert message in metercast(trained, *arguments, status=2).stderr
