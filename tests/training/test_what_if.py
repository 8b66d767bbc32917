"""`what-if` says what a closure, colder weather or another plan would really do to the forecast."""

import json

import pytest

from tests.projects import copy_project, series, write_project, write_sql
from tests.running import metercast, query
from tests.training.conftest import train
from tests.training.test_late_inputs import add_weather_forecast

TARIFF = '\n[[tariffs]]\nmeters = ["a"]\ncurrency = "EUR"\nper_kwh = 0.25\nstanding_per_day = 3\n'
BY_DAY = (
    "select sum(expected_kwh) as kwh from latest_forecasts group by (ts at time zone 'Europe/Madrid')::date"
)


def guests(ts):
    return 100 * (ts.timetuple().tm_yday ** 3 % 11 < 5)


@pytest.fixture(scope="module")
def hall(tmp_path_factory):
    """Each guest adds 0.5 kWh an hour. The forecast is for a Friday, and the first two hours of Saturday."""
    meter = {ts: kwh + guests(ts) / 2 for ts, kwh in series(70).items()}
    folder = write_project(tmp_path_factory.mktemp("hall"), {"a": meter}, weather=True, more=TARIFF)
    add_weather_forecast(folder, 10)
    booked = "select meter_id, ts, 100 * (dayofyear(ts) ** 3 % 11 < 5)::int as guests from calendar"
    write_sql(folder, "features/guests.sql", booked)
    metercast(folder, "build", "--no-check")
    train(folder, "--models", "pretrained", "--backtest-every", 48)
    return folder


def what_if(folder, *args):
    return json.loads(metercast(folder, "what-if", *args, "--format", "json").stdout)


def test_it_foretells_the_forecast_that_the_real_changes_bring_and_writes_nothing(hall, tmp_path):
    stored = [query(hall, f"from {table} order by all") for table in ("raw.calendar", "raw.weather", "runs")]
    days = what_if(hall, "--closed", "2024-05-10", "--temperature", -5)
    assert [
        query(hall, f"from {table} order by all") for table in ("raw.calendar", "raw.weather", "runs")
    ] == stored
    assert [(day["local_date"], day["hours"]) for day in days] == [("2024-05-10", 22), ("2024-05-11", 2)]
    assert abs(days[0]["what_if_kwh"] - days[0]["kwh"]) > 10
    assert days[0]["cost_change"] == pytest.approx(0.25 * (days[0]["what_if_kwh"] - days[0]["kwh"]))

    changed = copy_project(hall, tmp_path)
    (changed / "coming.csv").write_text((changed / "coming.csv").read_text().replace(",10", ",5"))
    with (changed / "metercast.toml").open("a") as file:
        file.write("\n[closures]\nfriday = 2024-05-10\n")
    metercast(changed, "forecast")
    for folder, column in ((hall, "kwh"), (changed, "what_if_kwh")):
        issued = [row["kwh"] for row in query(folder, f"{BY_DAY} order by min(ts)")]
        assert [day[column] for day in days] == pytest.approx(issued, rel=1e-4)


def test_it_sets_a_known_ahead_feature(hall):
    empty, full = (what_if(hall, "--set", f"guests={number}")[0]["what_if_kwh"] for number in (0, 100))
    assert full - empty == pytest.approx(22 * 50, rel=0.15)


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        ([], "Say what to suppose"),
        (["--closed", "2024-05-12"], "runs from 2024-05-10 to 2024-05-11"),
        (["--set", "guest=3"], "Did you mean guests?"),
        (["--set", "guests=nan"], "FEATURE=NUMBER"),
    ],
)
def test_what_cannot_be_supposed_gets_a_clear_error(hall, args, advice):
    assert advice in metercast(hall, "what-if", *args, status=2).stderr
