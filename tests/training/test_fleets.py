"""What keeps a fleet quick must not change its forecasts."""

import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from runners.frames import read_panel
from runners.members import features_read
from runners.models.pretrained import Pretrained
from runners.training.plan import TrainOptions, make_plan
from tests.projects import QUICK_TRAIN, START, series, write_project
from tests.running import metercast, query
from tests.training.conftest import DATES, train
from warehouse.config.project import read_project
from warehouse.session import Session

HOUR = timedelta(hours=1)
FORECASTS = """
[[meters]]
path = "annex.csv"
id = "annex"
time = "time"
value = "kwh"
unit = "kWh"
station = "south"

[[weather]]
path = "forecasts.csv"
station_column = "station"
issued = "issued"
time = "time"
columns = { temperature = "celsius" }
"""


@pytest.fixture(scope="module")
def two_stations(tmp_path_factory):
    """At the north station one meter starts late and one ends early."""
    late = series(12, start=START + timedelta(days=8), seed=1)
    meters = {"a": late, "b": series(20), "c": series(18, seed=2)}
    folder = write_project(tmp_path_factory.mktemp("two"), meters, source='station = "north"', more=FORECASTS)
    annex = (f"{ts:%Y-%m-%dT%H:%MZ},{kwh}" for ts, kwh in series(20, seed=3).items())
    (folder / "annex.csv").write_text("\n".join(["time,kwh", *annex]))
    rng, issues = np.random.default_rng(0), [START + timedelta(days=day) for day in range(21)]
    lines = [
        f"{station},{issued:%Y-%m-%dT%H:%MZ},{issued + lead * HOUR:%Y-%m-%dT%H:%MZ},{rng.normal(10, 6):.1f}"
        for station in ("north", "south")
        for issued in issues
        for lead in range(48)
    ]
    (folder / "forecasts.csv").write_text("\n".join(["station,issued,time,celsius", *lines]))
    metercast(folder, "build", "--no-check")
    return folder


def test_meters_that_share_their_stations_forecasts_get_what_their_own_copy_gives(two_stations):
    with Session.reading(read_project(two_stations)) as session:
        plan = make_plan(session, session.store.build_features(None), TrainOptions())
        inputs = features_read(plan.features, plan.members.values())
        own, shared = (read_panel(session, features, plan.pool) for features in (plan.features, inputs))
        live = read_panel(session, inputs, plan.pool, timedelta(days=170), last_only=True)
    # a borrows b's rows.
    assert own.by_pair.height - shared.by_pair.height == (12 + 1) * 24 * 24
    cut = START + timedelta(days=15)
    for ours, theirs in (
        (shared, own),
        (live, own),
        (shared.only([3, 0]), own.only([3, 0])),
        (shared.until(cut), own.until(cut)),
    ):
        origins = theirs.last_origins()
        expected = Pretrained().predict(theirs, origins).kwh
        np.testing.assert_array_equal(Pretrained().predict(ours, origins).kwh, expected)
    assert shared.until(cut).by_pair.height == 3 * 15 * 24 * 24


def test_explain_adds_up_to_the_forecast_and_credits_shared_weather(two_stations):
    metercast(two_stations, "forecast")
    [issued] = query(
        two_stations, "select sum(expected_kwh) as kwh from latest_forecasts where meter_id = 'b'"
    )
    result = metercast(two_stations, "explain", "b", "--format", "csv")
    assert f"b: {issued['kwh']:,.1f} kWh" in result.stderr
    effects = dict(line.split(",")[:2] for line in result.stdout.splitlines()[1:])
    assert effects.keys() == {"load history", "is_workday", "temperature_forecast"}
    assert abs(float(effects["temperature_forecast"])) > 0.01


def test_forecasting_with_shipped_sql_imports_none_of_the_slow_libraries(two_stations):
    script = "import sys, cli; cli.main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    command = [sys.executable, "-c", script, "-p", two_stations, "forecast"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True)
    assert {"torch", "pandas", "sklearn", "sqlglot", "jinja2", "polars"} & {*done.stdout.split()} == {
        "polars"
    }


def test_a_large_fleet_is_read_in_batches_and_each_meter_is_served_by_one_network(tmp_path, monkeypatch):
    monkeypatch.setattr("runners.training.plan.meters_per_batch", lambda *_: 2)
    monkeypatch.setattr("runners.training.plan.LARGE_FLEET", 4)
    monkeypatch.setattr("runners.training.plan.BACKTEST_VALUES", 10_000)
    meters = {name: series(70, seed=n) for n, name in enumerate("abcde")}
    write_project(tmp_path, meters, more=DATES + QUICK_TRAIN)
    metercast(tmp_path, "build", "--no-check")
    progress = train(tmp_path).stderr
    assert "on 2 meters" in progress and "meters 5 to 5" in progress and "1 origin in 6" in progress
    models = query(tmp_path, "select model, count(*) as meters from metrics group by all")
    assert {row["model"]: row["meters"] for row in models} == dict.fromkeys(
        ("ensemble", "pretrained", "fine_tuned", "previous_day", "previous_week"), 5
    )
    served = [row["members"] for row in query(tmp_path, "from models")]
    assert len(served) == 5 and all(("pretrained" in each) != ("fine_tuned" in each) for each in served)
