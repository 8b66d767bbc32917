import json
from datetime import UTC, datetime

import numpy as np
import pytest

from tests.projects import series, write_project, write_readings
from tests.results.estate import END, HOUR
from tests.results.issuing import flat, issue
from tests.running import metercast, query


def at(day, hour=0, month=3):
    return datetime(2024, month, day, hour, tzinfo=UTC)


def steady(folder, changes=None, *, days=20, resolution="1h", **settings):
    """One meter at about 50 kWh an interval, with a ripple so that it does not look stuck."""
    readings = {ts: 49 + 2 * (n % 2) for n, ts in enumerate(series(days, resolution=resolution))}
    readings = {ts: kwh for ts, kwh in (readings | (changes or {})).items() if kwh is not None}
    write_project(folder, {"office": readings}, resolution=resolution, **settings)
    metercast(folder, "build", "--no-check")
    return folder


def values(folder, sql):
    return [tuple(row.values()) for row in query(folder, sql)]


def test_the_chance_of_a_peak_is_the_share_of_paths_that_pass_at_any_time(tmp_path):
    folder = steady(tmp_path, days=3, resolution="15m", source="peak_limit_kw = 240")
    paths = np.full((96, 10), 50)
    paths[10, :3] = 61
    paths[20, 2:5] = [70, 61, 61]
    issue(folder, flat(at(4), [50] * 10 + [60] + [50] * 85), paths={"office": paths})
    assert values(folder, "select ts, chance, peak_kw from alerts where kind = 'peak'") == [
        ("2024-03-04T05:00:00Z", 0.5, (200 + 244) / 2)
    ]
    assert values(folder, "select kwh, peak_kw, peak_at from day_ahead") == [
        (4810, 240, "2024-03-04T02:30:00Z")
    ]
    profile = json.loads(metercast(folder, "profile", "office", "--unit", "kW", "--format", "json").stdout)
    assert [row["kw"] for row in profile] == [200] * 10 + [240] + [200] * 85
    assert (
        "no day-ahead forecast"
        in metercast(folder, "profile", "office", "--date", "2024-03-09", status=1).stderr
    )


def test_use_well_outside_the_band_is_one_alert_with_its_excess(tmp_path):
    left_on = {at(15, 20): 100, at(15, 21): 110, at(15, 22): 70}
    outage = {at(16, 5): 5, at(16, 6): 10}
    slightly_high = {at(16, hour): 62 + hour % 2 for hour in range(10, 20)}
    folder = steady(tmp_path, left_on | outage | slightly_high)
    # The forecast from 21:00 has adapted to the fault, and must not hide it.
    issue(folder, flat(at(15), 50), flat(at(16), 50), flat(at(15, 21), [105, 70, 50] + [50] * 21))
    assert values(folder, "select kind, ts, ends_at, excess_kwh from alerts order by ts") == [
        ("high_use", "2024-03-15T20:00:00Z", "2024-03-15T23:00:00Z", 50 + 60 + 20),
        ("low_use", "2024-03-16T05:00:00Z", "2024-03-16T07:00:00Z", -45 - 40),
    ]


def test_a_meter_is_silent_once_its_readings_are_overdue(project):
    silent = "select meter_id, ts, message from alerts where kind = 'silent' and meter_id = 'office'"
    metercast(project, "forecast", "--as-of", (END + 5 * HOUR).isoformat())
    assert values(project, silent) == []
    metercast(project, "forecast", "--as-of", (END + 9 * HOUR).isoformat())
    assert values(project, silent) == [("office", "2024-05-10T00:00:00Z", "Readings are 9 h overdue.")]


def test_the_day_ahead_forecast_is_the_last_one_made_by_the_local_hour(tmp_path):
    folder = steady(tmp_path)
    # 10:00 in Madrid is 09:00 UTC in winter. Issued in turn, as hourly runs would, with the 17th's missed.
    for origin, kwh in ((at(16, 8), 41), (at(16, 9), 42), (at(16, 10), 43), (at(17, 7), 44), (at(20, 9), 45)):
        issue(folder, flat(origin, kwh))
    assert values(
        folder, "select origin, ends_at, kwh, actual_kwh, actual_peak_kw from day_ahead order by 1"
    ) == [
        ("2024-03-16T09:00:00Z", "2024-03-17T09:00:00Z", 42 * 24, 50 * 24, 51),
        ("2024-03-17T07:00:00Z", "2024-03-18T07:00:00Z", 44 * 24, 50 * 24, 51),
        ("2024-03-20T09:00:00Z", "2024-03-21T09:00:00Z", 45 * 24, None, None),
    ]


def test_a_longer_horizon_gives_the_next_calendar_day_even_across_a_clock_change(tmp_path):
    folder = steady(tmp_path, days=32, horizon="48h")
    issue(folder, flat(at(29, 9), 10, steps=48), flat(at(30, 9), 10, steps=48))
    assert values(folder, "select local_date, starts_at, kwh from day_ahead order by 1") == [
        ("2024-03-30", "2024-03-29T23:00:00Z", 240),
        ("2024-03-31", "2024-03-30T23:00:00Z", 230),
    ]


def test_hourly_updates_give_what_a_full_build_gives(tmp_path):
    folder = steady(tmp_path)
    for hours in (0, 20, 33, 100):
        origin = at(14) + hours * HOUR
        metercast(folder, "build", "--no-check", "--as-of", origin.isoformat())
        issue(folder, flat(origin, 40 + hours))
    everything = [f"from {table} order by all" for table in ("forecast_vs_actual", "day_ahead")]
    hourly = [query(folder, sql) for sql in everything]
    metercast(folder, "build", "--no-check", "--full-refresh", "--as-of", origin.isoformat())
    assert [query(folder, sql) for sql in everything] == hourly
    compared = "select step, kwh, latest_kwh, actual_kwh, error_kwh, is_in_band from forecast_vs_actual"
    assert values(folder, f"{compared} where ts = '2024-03-14 21:00Z'") == [(22, 40, 60, 51, -11, False)]


def test_data_quality_counts_each_fault(tmp_path):
    gap = {at(2) + n * HOUR: None for n in range(5)}
    folder = steady(tmp_path, gap | {at(18, 3): None, at(19, 12): 5000})
    [row] = query(folder, "from data_quality")
    assert (row["intervals"], row["ok"], row["missing"], row["spike"]) == (480, 473, 6, 1)
    assert (row["ok_share"], row["recent_ok_share"]) == pytest.approx((473 / 480, 166 / 168))
    assert row["longest_gap_hours"] == 5


@pytest.mark.parametrize(
    "declared", ["", "[closures]\nhalf_term = { first = 2024-04-15, last = 2024-04-19 }"]
)
def test_a_declared_half_term_is_no_drift(project, declared):
    week = {ts: 20.0 + ts.hour % 3 for ts in series(5, start=at(15, month=4) - 2 * HOUR)}
    write_readings(project, {"office": series(70, seed=50) | week})
    with (project / "metercast.toml").open("a") as file:
        file.write(declared)
    metercast(project, "build", "--no-check", "--as-of", "2024-04-20T00:00Z")
    usual = list(series(70).values())
    issue(project, *(flat(at(1) + 24 * day * HOUR, usual[24 * day : 24 * day + 24]) for day in range(20, 50)))
    drifting = values(project, "select meter_id from drift where is_drifting")
    assert drifting == ([] if declared else [("office",)])
