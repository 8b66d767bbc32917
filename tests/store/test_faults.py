"""A fault that lasts is a real change, and is believed from its fourth day."""

from datetime import datetime, timedelta

import pytest

from tests.projects import START, series, write_project
from tests.running import metercast, query

DAYS, CHANGE = 100, 70


def day(ts):
    return (ts - START).days - CHANGE


CHANGES = {
    "shut": lambda ts, kwh: 0.0,
    "dead": lambda ts, kwh: [0.01, -0.01, 0.0, 0.01, 0.01][ts.hour % 5],
    # Every fifth day is too dull for the panels to cover the load.
    "solar": lambda ts, kwh: 0.0 if 11 <= ts.hour < 14 and day(ts) % 5 != 4 else kwh,
    "weekends": lambda ts, kwh: 0.0 if day(ts) % 7 in (1, 2) else kwh,
    "constant": lambda ts, kwh: 12.5,
    "kiln": lambda ts, kwh: 900.0 if ts.hour == 9 and day(ts) % 2 == 0 else kwh,
    # The same fault twice, each time over midnight.
    "overflow": lambda ts, kwh: (
        65535.0 if day(ts + timedelta(hours=2)) in (1, 25) and (ts.hour + 2) % 24 < 4 else kwh
    ),
    "in Wh": lambda ts, kwh: 1000 * kwh,
    "in MWh": lambda ts, kwh: kwh / 1000,
    "a day in Wh": lambda ts, kwh: 1000 * kwh if day(ts) == 0 else kwh,
    "outages": lambda ts, kwh: 0.0 if day(ts) < 5 or (day(ts) == 20 and ts.hour < 6) else kwh,
}
METERS = {
    name: {ts: change(ts, kwh) if day(ts) >= 0 else kwh for ts, kwh in series(DAYS).items()}
    for name, change in CHANGES.items()
}


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("changed"), METERS)
    metercast(folder, "build", "--no-check")
    return folder


@pytest.mark.parametrize(
    ("meter", "quality", "days"),
    [
        ("shut", "zero", [0, 1, 2]),
        ("dead", "zero", [0, 1, 2]),
        ("solar", "zero", [0, 1, 2]),
        ("weekends", "zero", [1, 2, 8]),
        ("constant", "stuck", [0, 1, 2]),
        ("kiln", "spike", [0, 2, 4]),
        ("overflow", "spike", [0, 1, 24, 25]),
        ("in Wh", "spike", [0, 1, 2]),
        ("in MWh", "zero", [0, 1, 2]),
        ("outages", "zero", [0, 1, 2, 20]),
    ],
)
def test_a_change_is_doubted_on_three_days_and_then_believed(changed, meter, quality, days):
    rows = query(
        changed,
        "select ts, quality, load_filled.kwh from readings join load_filled using (meter_id, ts)"
        f" where meter_id = '{meter}'",
    )
    found = {datetime.fromisoformat(row["ts"]): row for row in rows}
    flagged = {(day(ts), row["quality"]) for ts, row in found.items() if row["quality"] != "ok"}
    assert flagged == {(n, quality) for n in days}
    later = {ts: kwh for ts, kwh in METERS[meter].items() if day(ts) > days[-1]}
    assert {ts: found[ts]["kwh"] for ts in later} == later


def test_every_reading_of_a_dead_meter_is_a_zero_whatever_its_sign(changed):
    sql = "select count(*) as n from readings where meter_id = 'dead' and quality = 'zero'"
    assert query(changed, sql) == [{"n": 3 * 24}]


@pytest.mark.parametrize(("meter", "hours"), [("overflow", 8), ("a day in Wh", 24), ("in Wh", 72)])
def test_every_hour_of_a_wild_rise_is_doubted(changed, meter, hours):
    sql = f"select count(*) as n from readings where meter_id = '{meter}' and quality = 'spike'"
    assert query(changed, sql) == [{"n": hours}]


def test_a_lasting_change_of_unit_is_named_with_its_cure_and_no_other_change_is(changed):
    rows = query(changed, "select meter_id, message from unit_alerts")
    messages = {row["meter_id"]: row["message"] for row in rows}
    assert len(rows) == 2
    assert "From about 2024-05-10 its readings are 1,000 times as large" in messages["in Wh"]
    assert "kWh to MWh, add the readings from then on as a source of their own" in messages["in MWh"]


def test_a_wild_reading_is_doubted_in_a_meters_first_days(tmp_path):
    faults = {"reset": (9, -54221.0), "reset later": (40, -54221.0), "overflow": (40, 65535.0)}
    meters = {name: series(3) | {START + timedelta(hours=hour): kwh} for name, (hour, kwh) in faults.items()}
    metercast(write_project(tmp_path, meters), "build", "--no-check", "-s", "+readings")
    rows = query(tmp_path, "select meter_id, kwh from readings where quality != 'ok'")
    assert {row["meter_id"]: row["kwh"] for row in rows} == {name: kwh for name, (_, kwh) in faults.items()}


def test_a_shut_building_is_forecast_to_use_nothing(tmp_path):
    write_project(tmp_path, {"shut": METERS["shut"]})
    metercast(tmp_path, "build", "--no-check")
    metercast(tmp_path, "train", "--models", "linear", "--workers", 1)
    [day_ahead] = query(tmp_path, "select sum(abs(kwh)) as kwh, count(*) as n from latest_forecasts")
    assert day_ahead["n"] == 24 and day_ahead["kwh"] < 15  # It used about 1,500 kWh a day.


@pytest.mark.parametrize("resolution", ["15m", "30m", "1h"])
def test_every_file_interval_fits_every_resolution(tmp_path, resolution):
    minutes = (5, 10, 15, 20, 30, 60, 120, 1440)
    meters = {
        f"every {step}": {
            START + timedelta(minutes=at): step * (1 + at // step % 3) for at in range(0, 6 * 1440, step)
        }
        for step in minutes
    }
    metercast(write_project(tmp_path, meters, resolution=resolution), "build")
    totals = query(tmp_path, "select meter_id, sum(kwh) as kwh from readings group by all")
    assert {row["meter_id"]: row["kwh"] for row in totals} == pytest.approx(
        {name: sum(own.values()) for name, own in meters.items()}
    )
    unfilled = "from load_filled where kwh is null and ts >= '2024-03-03' and ts < '2024-03-07'"
    assert query(tmp_path, f"select distinct meter_id {unfilled}") == []
