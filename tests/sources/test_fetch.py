"""Fetching weather, from services that a server on loopback plays."""

import logging
import threading
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from tests.projects import write_project, write_readings
from tests.running import metercast, query
from tests.sources.weather_service import DAY, HOUR, WeatherService
from warehouse.config.project import read_project
from warehouse.sources.fetch import client, services, stations

SINCE = date.today() - timedelta(days=20)
OBSERVED = "from raw.weather where issued_at is null"


@pytest.fixture
def service(monkeypatch):
    server = WeatherService()
    server.waits, server.place = [], ["--latitude", 41.6, "--longitude", 100]
    server.flags = [*server.place, "--since", SINCE, "--url", server.url]
    monkeypatch.setattr(client.time, "sleep", server.waits.append)
    monkeypatch.setattr(stations, "now", lambda: server.now)
    monkeypatch.setattr(services, "OPEN_METEO_URL", server.url + "/{host}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv(services.KEY_VARIABLE, raising=False)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.finished.set()
    server.shutdown()
    server.server_close()


def test_open_meteo_gives_unbroken_history_and_a_forecast_for_the_present_interval(site, service):
    service.now = service.now.replace(minute=45) - HOUR
    origin = service.now.replace(minute=0, second=0)
    assert "Open-Meteo" in site.run("weather", *service.flags, "--station", "../Ñ's")
    assert site.rows(
        "select min(ts)::date, count(*) = datediff('hour', min(ts), max(until)), max(until)"
        f" {OBSERVED} and variable = 'temperature'"
    ) == [(SINCE, True, origin)]
    ((known, first, last),) = site.rows(
        f"select max(known_at), min(ts), max(ts) from raw.weather where issued_at >= '{origin}'"
    )
    assert known == first == origin < last - 48 * HOUR
    assert site.rows(
        "select distinct station, variable, value from raw.weather where hour(ts) = 9 order by all"
    ) == [
        ("../Ñ's", variable, 10 if variable == "irradiance" else 9) for variable in sorted(services.VARIABLES)
    ]
    assert {path.parent.parent.name for path in site.folder.parent.rglob("*.csv")} == {"weather"}


def test_a_past_forecast_is_never_known_before_its_model_run_was_out(site, service):
    service.weather = lambda variable, stamp, made: (stamp - made) / DAY
    site.run("weather", *service.flags)
    rows = site.rows(
        "select distinct value, epoch(ts - known_at) / 3600 from raw.weather"
        f" where variable = 'temperature' and issued_at < '{service.now - HOUR}' order by all"
    )
    assert len(rows) >= 2
    assert all(hours_before <= 24 * days - 8 for days, hours_before in rows)
    assert rows[-1][1] >= read_project(site.folder).settings.horizon / HOUR


def test_only_what_a_pause_left_out_is_asked_for_again(site, service):
    service.now -= 12 * DAY
    site.run("weather", *service.flags)
    service.requests.clear()
    site.run("weather", "--since", SINCE)
    assert service.paths == ["/v1/forecast"]
    service.now += 12 * DAY
    site.run("weather", "--since", SINCE)
    assert all(asked["start_date"] > str(SINCE + 7 * DAY) for _, asked in service.requests[1:])
    for rows in (OBSERVED, "from raw.weather where issued_at is not null"):
        unbroken = (
            f"select count(distinct ts) = datediff('hour', min(ts), max(until)) {rows} group by variable"
        )
        assert site.rows(unbroken) == [(True,)] * 4


def test_nasa_powers_values_are_known_only_once_it_has_them_and_each_variable_is_resumed(site, service):
    service.now -= 5 * DAY
    site.run("weather", *service.flags, "--service", "nasa-power")
    assert site.rows("select distinct hour(ts), value from raw.weather order by all") == [
        (hour, hour) for hour in range(24)
    ]
    # What a backtest takes as known by now has all been fetched by now.
    assert site.rows(f"select max(known_at) >= '{service.now}' {OBSERVED} group by variable") == [(True,)] * 4
    service.now += 5 * DAY
    assert stations.refresh_weather(read_project(site.folder)) == []
    site.load()
    days = (service.now.date() - SINCE).days + 1
    assert dict(site.rows(f"select variable, count(*) / 24 {OBSERVED} group by all")) == {
        variable: days - (7 if variable == "irradiance" else 3) for variable in services.VARIABLES
    }


def test_an_api_key_goes_to_the_customer_hosts_and_nowhere_else(site, service, monkeypatch, caplog):
    monkeypatch.setenv(services.KEY_VARIABLE, "s3cr3t-key")
    caplog.set_level(logging.DEBUG)
    said = site.run("weather", *service.place, "--since", SINCE)
    assert "non-commercial" not in said
    assert {(path, asked["apikey"]) for path, asked in service.requests} == {
        ("/customer-api/v1/forecast", "s3cr3t-key"),
        ("/customer-archive-api/v1/archive", "s3cr3t-key"),
        ("/customer-previous-runs-api/v1/forecast", "s3cr3t-key"),
    }
    service.statuses += [400]
    said += site.run("weather", status=1)
    assert "No, ***" in said
    stored = b"".join(path.read_bytes() for path in site.folder.rglob("*") if path.is_file())
    assert b"s3cr3t" not in (said + caplog.text).encode() + stored


def test_a_busy_or_silent_service_is_tried_again_after_the_wait_it_asks_for(site, service, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 1.0)
    service.statuses += [429, "silence"]
    site.run("weather", *service.flags)
    assert service.paths[:3] == ["/v1/forecast"] * 3
    assert [wait for wait in service.waits if wait >= 1][:2] == [7, 4]


@pytest.mark.parametrize(("status", "attempts"), [(400, 1), (503, client.ATTEMPTS)])
def test_a_service_that_keeps_failing_changes_nothing(site, service, status, attempts):
    before = site.settings
    service.statuses += [status] * 9
    assert f"open-meteo answered {status}" in site.run("weather", *service.flags, status=1)
    assert (len(service.paths), site.settings) == (attempts, before)


def test_nothing_is_fetched_unless_asked_or_due(site, service):
    site.run("weather", *service.flags)
    service.requests.clear()
    assert stations.refresh_weather(read_project(site.folder)) == service.paths == []
    service.now += HOUR
    for _ in range(2):
        assert stations.refresh_weather(read_project(site.folder)) == []
    assert service.paths == ["/v1/forecast"]
    service.now += DAY
    site.write("metercast.toml", site.settings.replace('refresh = "1h"\n', ""))
    assert stations.refresh_weather(read_project(site.folder)) == []
    assert service.paths == ["/v1/forecast"]


class HeatedBuilding:
    """Weather that changes from day to day, forecasts that err more with lead, and a load that follows it."""

    def __init__(self, now, days):
        self.start, rng = now.replace(minute=0, second=0) - days * DAY, np.random.default_rng(3)
        every = np.arange((days + 20) * 24)
        self.celsius = 6 + np.interp(every, every[::24], rng.normal(0, 4, days + 20))
        self.error, self.noise = np.repeat(rng.normal(0, 0.5, days + 20), 24), rng.normal(0, 2, every.size)

    def weather(self, variable, stamp, made):
        at = (stamp - self.start) // HOUR
        celsius = self.celsius[at] + self.error[at] * ((stamp - made) / DAY)
        return round(celsius, 2) if variable == "temperature_2m" else 50

    def readings(self, until):
        kwh = 20 + 5 * np.maximum(16 - self.celsius, 0) + self.noise
        return {
            "hall": {self.start + at * HOUR: round(kwh[at], 2) for at in range((until - self.start) // HOUR)}
        }


def test_a_model_learns_from_past_forecasts_and_is_fed_live_ones(tmp_path, service):
    present, errors = datetime.now(UTC).replace(microsecond=0), {}
    building = HeatedBuilding(present, 100)
    service.weather = building.weather
    for has_forecasts in (False, True):
        service.now, service.has_previous_runs = present - 5 * DAY, has_forecasts
        folder = write_project(tmp_path / str(has_forecasts), building.readings(service.now))
        metercast(folder, "build", "--no-check")
        metercast(folder, "weather", *service.place)
        metercast(folder, "train", "--workers", 1, "--models", "linear", "--backtest-every", 5)
        [errors[has_forecasts]] = query(folder, "select mae from metrics where model = 'ensemble'")
    assert errors[True]["mae"] < errors[False]["mae"]

    service.now = present
    write_readings(folder, building.readings(present))
    metercast(folder, "run", "--workers", 1)
    live = query(folder, "select ts, kwh, is_weather_missing from latest_forecasts order by ts")
    assert datetime.fromisoformat(live[0]["ts"]) > present - HOUR
    assert not any(row["is_weather_missing"] for row in live)
    fed = f"select temperature_forecast from weather_forecast where origin = '{live[0]['ts']}' order by ts"
    assert [row["temperature_forecast"] for row in query(folder, fed)] == [
        building.weather("temperature_2m", stamp, min(stamp, present))
        for stamp in (datetime.fromisoformat(row["ts"]) for row in live)
    ]
    steps = "select count(temperature_forecast) as n from weather_forecast group by origin order by origin"
    assert {row["n"] for row in query(folder, steps)[24:]} == {24}


def test_a_forecast_of_nulls_is_a_failure(site, service):
    service.weather = lambda variable, stamp, made: None
    printed = site.run("weather", *service.flags, status=1)
    assert "every value is null" in printed
    assert "Fetched" not in printed


@pytest.mark.parametrize("plan", ["free", "paid", "own"])
def test_only_the_free_service_has_a_cap_on_calls(site, service, monkeypatch, plan):
    ask = client.Client.get
    monkeypatch.setattr(client.Client, "get", lambda *given, calls=1: ask(*given, calls=3000))
    if plan == "paid":
        monkeypatch.setenv(services.KEY_VARIABLE, "key")
    flags = service.flags if plan == "own" else [*service.place, "--since", SINCE]
    assert ("hourly limit" in site.run("weather", *flags, status=int(plan == "free"))) == (plan == "free")
