"""The shipped SQL against arithmetic and Polars."""

from datetime import UTC, datetime, timedelta
from statistics import median
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from tests.projects import START, ZONE, series, write_project
from tests.running import metercast, query

HOUR, WEEK = timedelta(hours=1), timedelta(days=7)
SHORT_GAP = [datetime(2024, 5, 14, 9, tzinfo=UTC) + n * HOUR for n in range(3)]
LONG_GAP = [datetime(2024, 6, 4, tzinfo=UTC) + n * HOUR for n in range(10 * 24)]
HOLIDAY_GAP = [datetime(2024, 8, 15, 10, tzinfo=UTC)]


def by_time(folder, sql):
    """{first column: the rest}, with the first column an instant."""
    rows = [list(row.values()) for row in query(folder, sql)]
    return {datetime.fromisoformat(row[0]): row[1] if len(row) == 2 else tuple(row[1:]) for row in rows}


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    """March to November, with both clock changes and three gaps: the folder, and the load as filled."""
    filled = series(250)
    measured = {ts: kwh for ts, kwh in filled.items() if ts not in {*SHORT_GAP, *LONG_GAP, *HOLIDAY_GAP}}
    for ts in SHORT_GAP + LONG_GAP:
        filled[ts] = filled[ts - WEEK]
    filled[HOLIDAY_GAP[0]] = filled[datetime(2024, 8, 11, 10, tzinfo=UTC)]
    folder = write_project(tmp_path_factory.mktemp("year"), {"a": measured}, weather=True)
    metercast(folder, "build", "--no-check")
    return folder, filled


def test_gaps_are_filled_from_a_week_earlier_and_a_holiday_from_sunday(year):
    folder, filled = year
    unknown = {max(filled) + n * HOUR: None for n in range(1, 25)}
    assert by_time(folder, "select ts, kwh from load_filled") == filled | unknown
    assert (
        sorted(by_time(folder, "select ts, kwh from readings where kwh is null"))
        == SHORT_GAP + LONG_GAP + HOLIDAY_GAP
    )


def test_a_short_gap_is_bridged_and_known_when_it_closes(year):
    folder, filled = year
    rows = by_time(folder, "select ts, kwh, known_at from load_interpolated")
    before, after = filled[SHORT_GAP[0] - HOUR], filled[SHORT_GAP[-1] + HOUR]
    for n, ts in enumerate(SHORT_GAP, 1):
        assert rows[ts] == (pytest.approx(before + (after - before) * n / 4), "2024-05-14T13:00:00Z")
    assert rows[LONG_GAP[5]][0] == filled[LONG_GAP[5]]


def test_rolling_statistics_and_lags_equal_polars(year):
    folder, filled = year
    kwh = pl.col("kwh")
    expected = pl.DataFrame({"kwh": list(filled.values())}).select(
        last_kwh=kwh,
        day_mean_kwh=kwh.rolling_mean(24, min_samples=1),
        day_min_kwh=kwh.rolling_min(24, min_samples=1),
        day_max_kwh=kwh.rolling_max(24, min_samples=1),
        week_mean_kwh=kwh.rolling_mean(168, min_samples=1),
    )
    found = pl.DataFrame(query(folder, "from recent_load order by origin"))
    assert found["origin"][0] == "2024-03-01T01:00:00Z"
    for column in expected:
        assert found[column.name].to_list() == pytest.approx(column.to_list())
    lags, loads = by_time(folder, "select origin, lags_kwh from lag_window"), list(filled.values())
    width = len(lags[max(lags)])
    assert [lags[ts + HOUR] for ts in filled] == [
        loads[max(0, n + 1 - width) : n + 1] for n in range(len(loads))
    ]


def test_the_calendar_follows_the_local_clock(year):
    folder, filled = year
    rows = by_time(folder, "select ts, local_hour, is_holiday, is_closed, is_workday from calendar")
    assert max(rows) >= max(filled) + timedelta(days=61)
    assert sorted(rows) == [START + n * HOUR for n in range(len(rows))]
    holidays = {(3, 29), (5, 1), (8, 15), (10, 12), (11, 1)}
    for ts in filled:
        local = ts.astimezone(ZoneInfo(ZONE))
        is_holiday = (local.month, local.day) in holidays
        is_closed = is_holiday or local.weekday() >= 5
        assert rows[ts] == (local.hour, is_holiday, is_closed, not is_closed)


def test_similar_days_equal_a_search_by_hand(year):
    folder, filled = year
    kinds = by_time(folder, "select ts, local_hour, is_workday from calendar")
    found = by_time(folder, "select ts, similar_last_kwh, similar_median_kwh from similar_days")
    changes = (datetime(2024, 3, 29, tzinfo=UTC), LONG_GAP[-30], datetime(2024, 10, 25, tzinfo=UTC))
    for ts in (start + n * HOUR for start in changes for n in range(120)):
        earlier = (ts - n * HOUR for n in range(24, 35 * 24 + 1))
        similar = [filled[then] for then in earlier if then in filled and kinds[then] == kinds[ts]][:5]
        assert found[ts] == pytest.approx((similar[0], median(similar)))


def test_weather_is_known_when_its_hour_ends(year):
    folder, _ = year
    observed = dict(line.split(",") for line in (folder / "weather.csv").read_text().splitlines()[1:])
    found = by_time(folder, "select origin, temperature_now from recent_weather")
    assert found[datetime(2024, 10, 27, 2, tzinfo=UTC)] == float(observed["2024-10-27T01:00Z"])
    assert found[LONG_GAP[30]] == float(observed["2024-06-03T23:00Z"])
    assert found.get(LONG_GAP[60]) is None


def test_as_of_and_delay_hide_what_a_live_run_would_lack(tmp_path):
    folder = write_project(tmp_path, {"a": series(10)}, source='delay = "1d"')
    metercast(folder, "build", "--no-check", "--as-of", "2024-03-06T12:00Z")
    spans = "select max(ts) filter (where kwh is not null) as known, max(ts) as last from load_filled"
    assert query(folder, spans) == [{"known": "2024-03-05T11:00:00Z", "last": "2024-03-07T11:00:00Z"}]


def test_finer_readings_add_up_and_a_partly_covered_interval_is_not_a_low_one(tmp_path):
    quarters = series(2, resolution="15m")
    del quarters[START + 5.25 * HOUR]
    metercast(write_project(tmp_path, {"a": quarters}), "build", "--no-check")
    rows = by_time(tmp_path, "select ts, kwh, quality from readings")
    assert rows[START] == (pytest.approx(sum(list(quarters.values())[:4])), "ok")
    assert rows[START + 5 * HOUR] == (None, "partial")


def test_faults_are_flagged_and_habits_are_not(tmp_path):
    times = list(series(60))
    faulty, idle, solar, flat = series(60), series(60), series(60), dict.fromkeys(times, 4.0)
    faulty[times[500]] = 2000.0
    faulty.update(dict.fromkeys(times[600:640], 0.0) | dict.fromkeys(times[1200:1260], 61.5))
    idle.update({ts: 0.0 for ts in times if ts.weekday() >= 5})
    solar.update({ts: -20.0 + n % 7 for n, ts in enumerate(times) if ts.hour == 12} | {times[900]: 0.0})
    metercast(
        write_project(tmp_path, {"faulty": faulty, "idle": idle, "solar": solar, "flat": flat}),
        "build",
        "--no-check",
    )
    flagged = by_time(tmp_path, "select ts, meter_id, quality, kwh from readings where quality != 'ok'")
    assert flagged == {
        times[500]: ("faulty", "spike", 2000.0),
        **dict.fromkeys(times[600:640], ("faulty", "zero", 0.0)),
        **dict.fromkeys(times[1204:1260], ("faulty", "stuck", 61.5)),
    }
    assert (
        by_time(tmp_path, "select ts, kwh from load_filled where meter_id = 'faulty'")[times[500]]
        == faulty[times[500 - 168]]
    )


@pytest.mark.parametrize(
    ("meter", "count", "kwh"), [("A", 43_746, 7_243_512.098), ("B", 43_781, 2_917_303.845)]
)
def test_every_valladolid_reading_reaches_the_grid(real_project, meter, count, kwh):
    folder = real_project("valladolid")
    metercast(folder, "build", "-s", "readings", "--no-check")
    sql = f"select count(kwh) as n, sum(kwh) as kwh from readings where meter_id = '{meter}'"
    assert query(folder, sql) == [{"n": count, "kwh": pytest.approx(kwh, abs=1e-3)}]
