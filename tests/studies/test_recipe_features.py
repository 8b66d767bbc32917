"""The recipes' SQL, against values worked out by hand."""

from datetime import timedelta

import numpy as np
import pytest

from tests.projects import START, write_project
from tests.running import metercast, query

HOUR = timedelta(hours=1)
WEATHER = """
[[weather]]
path = "observed.csv"
station = "roof"
time = "time"
columns = { temperature = "celsius" }

[[weather]]
path = "north.csv"
station = "o'north"
time = "time"
lead = "72h"
columns = { temperature = "celsius" }

[[weather]]
path = "south.csv"
station = "south"
time = "time"
lead = "30h"
columns = { temperature = "celsius" }
"""


def load(hour):
    return 1000 + hour % 50 + (hour % 7) ** 2


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The load lacks hours 300 to 302. Forecasts of hour h say h / 10, and lack hours 200 to 219."""
    folder = tmp_path_factory.mktemp("recipes")
    readings = {START + hour * HOUR: load(hour) for hour in range(400) if hour not in (300, 301, 302)}
    write_project(folder, {"m": readings}, more=WEATHER)
    for name in ("observed", "north", "south"):
        hours = (hour for hour in range(430) if name == "observed" or not 200 <= hour < 220)
        lines = (f"{START + hour * HOUR:%Y-%m-%dT%H:%MZ},{hour / 10}" for hour in hours)
        (folder / f"{name}.csv").write_text("\n".join(["time,celsius", *lines]))
    # This includes the look-ahead check.
    metercast(folder, "build", "--select", "path:features/recipes")
    return folder


def at(project, model, hour, key="origin"):
    return query(project, f"from {model} where {key} = '{START + hour * HOUR}'")[0]


def test_a_gap_is_bridged_only_once_it_has_closed(project):
    week_before = [load(hour - 168) for hour in (300, 301, 302)]
    assert at(project, "valladolid_lags", 303)["lags_kwh"] == [*map(load, range(278, 300)), *week_before]
    bridge = np.linspace(load(299), load(303), 5)
    assert at(project, "valladolid_lags", 304)["lags_kwh"][-5:] == pytest.approx(bridge)


def test_weather_is_the_previous_local_days(project):
    # Madrid is an hour ahead, so its second day is hours 23 to 46, and its third 47 to 70.
    for hour in (47, 70):
        row = at(project, "valladolid_weather", hour)
        assert (row["yesterday_temperature"], row["yesterday_temperature_max"]) == pytest.approx((3.45, 4.6))


def test_t96_load_features(project):
    day, six_days = [load(h) for h in range(226, 250)], [load(h) for h in range(106, 250)]
    assert at(project, "t96_window", 250)["window_kwh"] == day
    differences = [day[-1] - load(225), day[-1] - load(241), day[-1] - 2 * load(241) + load(233)]
    expected = [np.mean(day), np.std(day), min(six_days), max(six_days), *differences]
    assert list(at(project, "t96_load", 250).values())[2:] == pytest.approx(expected)
    noon = at(project, "t96_calendar", 35, "ts")
    assert (noon["is_workday"], noon["hour_sine"]) == (False, pytest.approx(1))


def test_each_station_gives_the_last_steps_forecast_and_the_horizons_mean(project):
    row = at(project, "t96_forecasts", 100)
    assert row["temperature_ahead_o'north"] == pytest.approx(12.3)
    assert row["temperature_mean_south"] == pytest.approx(11.15)


def test_a_forecast_gap_is_bridged_only_from_what_was_issued(project):
    # At hour 182 the north has issued hour 220, across the gap. The south has got to hour 199.
    row = at(project, "t96_forecasts", 182)
    assert (row["temperature_ahead_o'north"], row["temperature_ahead_south"]) == pytest.approx((20.5, 19.9))
