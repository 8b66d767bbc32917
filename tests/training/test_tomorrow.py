"""Forecasts from the present, for meters and groups whose readings come late."""

import json
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.projects import START, ZONE, copy_project, series, write_project, write_readings
from tests.running import metercast, query
from tests.training.conftest import DATES, GROUP, readings, train

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
END = START + 70 * DAY


def values(folder, sql):
    return [tuple(row.values()) for row in query(folder, sql)]


def stamp(moment):
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def run(folder, *args, status=0):
    return json.loads(metercast(folder, "run", "--json", "--workers", 1, *args, status=status).stdout)


def until(meter, end):
    return {ts: kwh for ts, kwh in meter.items() if ts < end}


@pytest.fixture
def now(monkeypatch):
    """The present hour, which stays the present for as long as the test takes."""
    present = datetime.now(UTC)

    class Stopped(datetime):
        @classmethod
        def now(cls, tz=None):
            return min(datetime.now(tz), hour + HOUR - timedelta(seconds=1))

    hour = present.replace(minute=0, second=0, microsecond=0)
    monkeypatch.setattr("warehouse.session.datetime", Stopped)
    return hour


@pytest.fixture(scope="module")
def site_once(tmp_path_factory):
    more = GROUP + DATES + 'models = ["linear"]\n'
    folder = write_project(tmp_path_factory.mktemp("site"), readings(), horizon="48h", more=more)
    metercast(folder, "build", "--no-check")
    train(folder, "--backtest-every", 5)
    return folder


@pytest.fixture
def site(site_once, tmp_path):
    return copy_project(site_once, tmp_path)


def test_after_init_add_and_run_late_meters_are_forecast_from_now_and_tomorrow_adds_up(tmp_path, now):
    metercast(tmp_path, "init", tmp_path / "site", "--timezone", ZONE)
    folder, ages = tmp_path / "site", {"gym": 30, "hall": 77}
    for seed, (name, age) in enumerate(ages.items()):
        own = series(20, start=now - age * HOUR - 20 * DAY, seed=seed)
        lines = [f"{stamp(ts)},{kwh}" for ts, kwh in own.items()]
        (folder / f"{name}.csv").write_text("\n".join(["time,kWh", *lines]))
        metercast(folder, "add", "meters", folder / f"{name}.csv", "--stamp", "start")
    with (folder / "metercast.toml").open("a") as file:
        file.write('\n[groups]\nsite = ["gym", "hall"]\n')
    first, second = run(folder), run(folder)
    assert (first["origin"], first["forecast"], first["stale"], second["forecast"]) == (stamp(now), 2, [], 0)
    latest = "select distinct meter_id, origin, reading_age_hours from latest_forecasts order by all"
    assert values(folder, latest) == [(name, stamp(now), age) for name, age in ages.items()]

    tomorrow = now.astimezone(ZoneInfo(ZONE)).date() + DAY
    opens, closes = (stamp(datetime.combine(tomorrow + n * DAY, time(), ZoneInfo(ZONE))) for n in (0, 1))
    steps = query(folder, "from latest_forecasts")
    totals = []
    for day in query(folder, "from day_ahead order by meter_id"):
        own = [row for row in steps if row["meter_id"] == day["meter_id"] and opens <= row["ts"] < closes]
        assert (day["local_date"], day["starts_at"], day["ends_at"]) == (str(tomorrow), opens, closes)
        assert day["kwh"] == pytest.approx(sum(row["expected_kwh"] for row in own))
        assert day["p10"] < day["kwh"] < day["p90"]
        assert day["peak_p10_kw"] < day["peak_kw"] < day["peak_p90_kw"]
        assert day["peak_kw"] >= max(row["kwh"] for row in own)
        totals.append(day["kwh"])
    assert len(totals) == 2
    assert values(folder, "select local_date, kwh from group_day_ahead") == [
        (str(tomorrow), pytest.approx(sum(totals)))
    ]
    sums = values(folder, "select ts, sum(expected_kwh) from latest_forecasts group by ts order by ts")
    assert values(folder, "select ts, kwh from group_forecasts order by ts") == [
        (ts, pytest.approx(kwh)) for ts, kwh in sums
    ]
    assert len(sums) == 48


def test_a_meter_over_a_week_behind_keeps_its_own_origin_and_its_group_stays_whole(site):
    write_readings(site, readings() | {"b": readings(79)["b"]})
    latest = "select distinct meter_id, origin, is_stale from latest_forecasts order by all"
    metercast(site, "forecast", "--as-of", stamp(END + 7 * DAY))
    assert [origin for _, origin, _ in values(site, latest)] == [stamp(END + 7 * DAY)] * 2
    result = metercast(site, "run", "--workers", 1, "--as-of", stamp(END + 9 * DAY))
    assert "both: Its total counts a, whose newest reading is 9 days old" in result.stderr
    assert values(site, latest) == [("a", stamp(END), True), ("b", stamp(END + 9 * DAY), False)]
    origins = "select distinct origin from forecasts where meter_id = 'a' order by all"
    assert values(site, origins) == [(stamp(END + days * DAY),) for days in (0, 7, 9)]
    summed = f"select sum(expected_kwh) from forecasts where origin = '{stamp(END + 9 * DAY)}'"
    group = "select count(*), sum(kwh), min(meters), bool_and(is_stale), min(reading_age_hours)"
    assert values(site, f"{group} from group_forecasts") == [
        (48, pytest.approx(values(site, summed)[0][0]), 2, True, 216)
    ]


def test_a_group_with_a_meter_that_cannot_be_forecast_has_no_total_and_says_so(site):
    [manifest] = site.glob(".metercast/models/*/manifest.json")
    stored = json.loads(manifest.read_text())
    stored["read_as"]["b"] = "another unit"
    manifest.write_text(json.dumps(stored))
    write_readings(site, readings(71))
    assert "both: The group has no total, because b was" in metercast(site, "forecast", status=1).stderr
    assert values(site, "select count(*), count(kwh), min(missing_meters) from group_forecasts") == [
        (48, 0, "b")
    ]


def test_a_group_has_history_actuals_and_accuracy_which_a_retrain_leaves_alone(site):
    meters = readings(73)
    write_readings(site, meters | {"a": until(meters["a"], END + 2 * DAY + 20 * HOUR)})
    run(site, "--as-of", stamp(END + 3 * DAY))
    history = query(site, f"from group_forecast_history where origin = '{stamp(END)}' order by step")
    actual = [meters["a"][END + n * HOUR] + meters["b"][END + n * HOUR] for n in range(48)]
    assert [row["actual_kwh"] for row in history] == pytest.approx(actual)
    errors = [row["kwh"] - kwh for row, kwh in zip(history, actual, strict=True)]
    compared = "select error_kwh from group_forecast_vs_actual where actual_kwh is not null order by ts"
    assert [error for (error,) in values(site, compared)] == pytest.approx(errors)
    assert values(site, "select mae from group_live_accuracy") == [
        (pytest.approx(sum(map(abs, errors)) / 48),)
    ]
    # Madrid's next day runs from 22:00 UTC.
    days = "select actual_kwh, actual_peak_kw from group_day_ahead order by origin"
    assert values(site, days) == [pytest.approx((sum(actual[22:46]), max(actual[22:46]))), (None, None)]
    bands = [
        f"select origin, p10, p90 from {table} where origin = '{stamp(END)}' order by all"
        for table in ("group_forecast_history", "group_day_ahead", "day_ahead")
    ]
    before = [values(site, sql) for sql in bands]
    train(site, "--models", "previous_day", "--backtest-every", 5)
    assert [values(site, sql) for sql in bands] == before


def test_an_estimator_with_no_band_of_its_own_gets_a_wider_one_from_older_readings(site):
    width = "select avg(p90 - p10) from forecasts where meter_id = 'b' and step <= 24 and origin = '{}'"
    metercast(site, "forecast", "--as-of", stamp(END + 7 * DAY))
    [(fresh,)], [(old,)] = (values(site, width.format(stamp(END + days * DAY))) for days in (0, 7))
    assert 1.15 * fresh < old < 3 * fresh


def test_a_known_ahead_feature_that_has_run_out_is_reported_and_marked(tmp_path):
    plans = '\n[[calendar]]\npath = "plans.csv"\ntime = "day"\ncolumns = { people = "people" }\n'
    write_project(tmp_path, {"a": series(20)}, more=plans + '[train]\nmodels = ["previous_week"]')
    days = [f"{START + n * DAY:%Y-%m-%d},{n % 5}" for n in range(22)]
    (tmp_path / "plans.csv").write_text("\n".join(["day,people", *days]))
    marked = "select distinct missing_features from latest_forecasts"
    run(tmp_path)
    assert values(tmp_path, marked) == [(None,)]
    write_readings(tmp_path, {"a": series(21)})
    assert "planned_people has run out for 1 meter" in metercast(tmp_path, "forecast").stderr
    assert values(tmp_path, marked) == [("planned_people",)]
