import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from filelock import FileLock

from tests.projects import START, series, write_project, write_readings, write_sql
from tests.running import metercast, query
from tests.training.conftest import DATES, readings

TRAINED_UNTIL = START + timedelta(days=70)


def run(folder, days=None, status=0):
    as_of = [] if days is None else ["--as-of", (TRAINED_UNTIL + timedelta(days=days)).isoformat()]
    return json.loads(metercast(folder, "run", "--json", "--workers", 1, *as_of, status=status).stdout)


def meters_in(summary, kind):
    return sorted(event["meter_id"] for event in summary[kind])


def test_the_first_run_builds_and_trains_and_the_second_repeats_nothing(tmp_path):
    write_project(tmp_path, readings(), more=DATES + 'models = ["previous_week"]')
    assert [run(tmp_path)["forecast"] for _ in range(2)] == [2, 0]
    assert query(tmp_path, "select count(*) as n from forecasts") == [{"n": 48}]
    assert query(tmp_path, "select command, status from runs") == [{"command": "run", "status": "ok"}] * 2


def test_an_overlapping_run_exits_with_one_line(trained, monkeypatch):
    monkeypatch.setattr("warehouse.lock.WAIT_SECONDS", 0.1)
    with FileLock(trained / ".metercast" / "job.lock"):
        [line] = metercast(trained, "run", status=1).stderr.splitlines()
    assert "is still going" in line


def test_a_silent_meter_is_marked_stale(trained):
    run(trained, 0)
    write_readings(trained, readings() | {"b": readings(72)["b"]})
    assert run(trained, 2)["stale"] == ["a"]
    stale = query(trained, "select distinct meter_id, is_stale from latest_forecasts order by all")
    assert [row["is_stale"] for row in stale] == [True, False]


def test_edited_sql_never_reaches_a_run_until_it_is_built(trained):
    write_sql(trained, "features/half_done.sql", "select from where")
    write_readings(trained, readings(71))
    result = metercast(trained, "run", "--workers", 1)
    assert (
        "takes effect at the next `metercast build`" in result.stderr and "Forecast 2 meters" in result.stdout
    )


def test_drift_raises_one_alarm_widens_the_band_and_lets_a_better_challenger_in(tmp_path):
    """The model forecasts its training mean, so it is blind to the shift in a until it is refitted."""
    rng, shift = np.random.default_rng(0), TRAINED_UNTIL + timedelta(days=2)
    meters = {
        name: {ts: 50 + rng.normal() + 30 * (name == "a" and ts >= shift) for ts in series(90)}
        for name in "ab"
    }
    write_project(tmp_path, meters, more=DATES + 'models = ["tests.training.own_models:Plain"]')
    summaries = [run(tmp_path, day) for day in (0, 1, 2, 3, 4, 5, 6, 7, 14)]
    assert [meter for summary in summaries for meter in meters_in(summary, "drift")] == ["a"]
    assert [meter for summary in summaries for meter in meters_in(summary, "promoted")] == ["a"]
    scales = {
        row["meter_id"]: row["scale"]
        for row in query(tmp_path, "select meter_id, max(band_scale) as scale from forecasts group by all")
    }
    assert scales["a"] > 2 and scales["b"] < 1.3
    assert query(tmp_path, "select reason from models where is_serving order by meter_id") == [
        {"reason": "drift"},
        {"reason": "train"},
    ]
    errors = (
        "select avg(abs(f.kwh - r.kwh)) as mae from forecasts as f join readings as r using (meter_id, "
        "ts) where meter_id = 'a'"
    )
    assert query(tmp_path, "select mae from live_accuracy where meter_id = 'a'")[0]["mae"] == pytest.approx(
        query(tmp_path, errors)[0]["mae"]
    )


def test_an_old_model_stays_if_its_challenger_is_no_better_and_a_pinned_one_is_not_challenged(tmp_path):
    """Use is high for a while and then returns, so the challenger's mean is the worse one."""
    high = (TRAINED_UNTIL, TRAINED_UNTIL + timedelta(days=20))
    rng = np.random.default_rng(0)
    meter = {ts: 50 + rng.normal() + 20 * (high[0] <= ts < high[1]) for ts in series(101)}
    more = DATES + 'models = ["tests.training.own_models:Plain"]\n[run]\nretrain_after = "30d"'
    write_project(tmp_path, {"a": meter, "pinned": meter}, more=more)
    run(tmp_path, 0)
    [version] = json.loads(metercast(tmp_path, "models", "--format", "json").stdout)
    metercast(tmp_path, "models", "promote", version["version"], "--meter", "pinned")
    assert not run(tmp_path, 29)["kept"]
    summary = run(tmp_path, 30)
    assert (meters_in(summary, "kept"), summary["promoted"]) == (["a"], [])
    assert len(list((tmp_path / ".metercast" / "models").iterdir())) == 1


def test_a_stray_late_reading_does_not_put_off_another_meters_retrain(tmp_path):
    meters = readings(101)
    meters["b"][START + timedelta(days=200)] = 50.0
    more = DATES + 'models = ["tests.training.own_models:Plain"]\n[run]\nretrain_after = "30d"'
    run(write_project(tmp_path, meters, more=more), 0)
    [version] = json.loads(metercast(tmp_path, "models", "--format", "json").stdout)
    metercast(tmp_path, "models", "promote", version["version"], "--meter", "b")
    summary = run(tmp_path)
    assert meters_in(summary, "kept") + meters_in(summary, "promoted") == ["a"]


def test_edited_features_are_retrained_on_once_there_is_a_week_to_judge_by(trained):
    write_sql(trained, "features/extra.sql", "select meter_id, ts, local_hour < 8 as is_early from calendar")
    write_readings(trained, readings(80))
    metercast(trained, "build", "--as-of", datetime(2024, 5, 11, tzinfo=UTC).isoformat())
    early, late = run(trained, 3), run(trained, 8)
    assert not early["kept"] + early["promoted"]
    assert sorted(meters_in(late, "kept") + meters_in(late, "promoted")) == ["a", "b"]
