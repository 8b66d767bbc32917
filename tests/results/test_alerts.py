"""Alerts: when they are raised, how they are recorded, and that each is sent once."""

import base64
import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from tests.projects import START, series, write_project, write_readings
from tests.results.estate import END, HOUR, published
from tests.results.issuing import flat, issue
from tests.running import metercast, query

DAY = timedelta(days=1)
FAULT = START + 50 * DAY - 2 * HOUR
"""Local midnight."""


def values(folder, sql):
    return [tuple(row.values()) for row in query(folder, sql)]


def run(folder, at, status=0):
    result = metercast(folder, "run", "--json", "--workers", 1, "--as-of", at.isoformat(), status=status)
    return json.loads(result.stdout)


def site(folder, meters, more="", **settings):
    return write_project(folder, meters, more=f'{more}\n[train]\nmodels = ["previous_day"]\n', **settings)


def with_fault(kw, days, hours=range(24)):
    """100 days, with `kw` more during some UTC hours of `days` days."""
    return {
        ts: kwh + kw * (FAULT <= ts < FAULT + days * DAY and ts.hour in hours)
        for ts, kwh in series(100).items()
    }


def test_lasting_waste_stays_open_and_counts_up_until_the_load_returns(tmp_path):
    meters = {
        "always": with_fault(15, 20),
        "nights": with_fault(8, 7, (20, 21, 22, 23, 0, 1, 2, 3)),
        "sound": with_fault(0, 0),
    }
    site(tmp_path, meters, '[groups]\npair = ["always", "nights"]')
    found = {}
    for day in (2, 7, 20, 24):
        metercast(tmp_path, "build", "--no-check", "--as-of", (FAULT + day * DAY).isoformat())
        rows = query(tmp_path, "from alerts where kind = 'baseload' and is_open")
        found[day] = {row["meter_id"]: row for row in rows}
    assert [sorted(rows) for rows in found.values()] == [
        [],
        ["always", "nights"],
        ["always"],
        [],
    ]
    assert found[7]["always"]["excess_kwh"] == pytest.approx(15 * 24 * 7, rel=0.1)
    assert found[7]["nights"]["excess_kwh"] == pytest.approx(8 * 8 * 7, rel=0.15)
    assert found[20]["always"]["excess_kwh"] == pytest.approx(15 * 24 * 20, rel=0.1)
    assert found[20]["always"]["alert_id"] == found[7]["always"]["alert_id"]


def test_each_wasted_kwh_is_in_one_alert_and_the_largest_comes_first(tmp_path):
    rises = {0: 10, 7: 15, 14: 40}
    extra = {ts: sum(kw for day, kw in rises.items() if ts >= FAULT + day * DAY) for ts in series(100)}
    school = {ts: kwh + extra[ts] for ts, kwh in series(100).items()}
    hall = {ts: kwh + 20 * (ts >= FAULT) for ts, kwh in series(100, seed=1).items()}
    site(
        tmp_path,
        {"school": school, "main": {ts: school[ts] + hall[ts] for ts in hall}},
        '[groups]\nall = "*"',
    )
    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds" / "meter_details.csv").write_text("meter_id,parent\nschool,main\n")
    metercast(tmp_path, "build", "--no-check", "--as-of", (FAULT + 21 * DAY).isoformat())
    totals = "select meter_id, sum(excess_kwh) from alerts where kind = 'baseload' group by all"
    assert dict(values(tmp_path, totals)) == {
        "school": pytest.approx(24 * (10 * 21 + 15 * 14 + 40 * 7), rel=0.1),
        "main": pytest.approx(24 * 20 * 21, rel=0.2),
    }
    excess = dict(values(tmp_path, "select alert_id, excess_kwh from alerts"))
    listed = json.loads(metercast(tmp_path, "alerts", "--format", "json").stdout)
    sizes = [excess[alert["alert_id"]] for alert in listed]
    assert len(sizes) > 3 and sizes == sorted(sizes, reverse=True)


def test_accepting_the_new_level_closes_the_alert_for_good(tmp_path):
    site(tmp_path, {"office": with_fault(15, 50)})
    [alert] = (each for each in run(tmp_path, FAULT + 4 * DAY)["alerts"] if each["kind"] == "baseload")
    assert alert["alert_id"] in metercast(tmp_path, "alerts").stdout
    assert "Did you mean" in metercast(tmp_path, "alerts", "accept", alert["alert_id"][1:], status=2).stderr
    metercast(tmp_path, "alerts", "accept", alert["alert_id"])
    run(tmp_path, FAULT + 40 * DAY)
    assert published(tmp_path, "from alerts where kind = 'baseload'") == []
    history = "select alert_id, raised_at, accepted_at is not null from alert_history where kind = 'baseload'"
    assert published(tmp_path, history) == [(alert["alert_id"], FAULT + 4 * DAY, True)]
    metercast(tmp_path, "alerts", "accept", "--undo", alert["alert_id"])
    assert alert["alert_id"] in metercast(tmp_path, "alerts").stdout


def test_each_day_at_risk_has_its_own_peak_alert_and_so_has_a_group(tmp_path):
    group = '[groups.both]\nmeters = ["a", "b"]\npeak_limit_kw = 300'
    site(
        tmp_path, {"a": series(3), "b": series(3)}, group, horizon="48h", source="peak_limit_kw = { a = 100 }"
    )
    metercast(tmp_path, "build", "--no-check")
    origin, twice = START + 3 * DAY, ([50] * 10 + [150, 120] + [50] * 12) * 2
    later = [50] * 24 + [190] * 23 + [50]
    paths = {"a": np.c_[twice], "both": np.c_[twice] + np.c_[later]}
    issue(tmp_path, flat(origin, twice, meter="a"), flat(origin, later, meter="b"), paths=paths)
    assert values(tmp_path, "select meter_id, ts, peak_kw from alerts where kind = 'peak' order by all") == [
        ("a", "2024-03-04T10:00:00Z", 150),
        ("a", "2024-03-05T10:00:00Z", 150),
        ("both", "2024-03-05T10:00:00Z", 340),
    ]


def test_readings_that_look_like_a_fault_raise_one_alert(tmp_path):
    site(tmp_path, {"shut": {ts: kwh * (ts < FAULT) for ts, kwh in series(52).items()}})
    metercast(tmp_path, "build", "--no-check")
    [alert] = query(tmp_path, "from alerts where kind = 'suspect'")
    assert (alert["ts"], alert["is_open"]) == (f"{FAULT:%Y-%m-%dT%H:%M:%SZ}", True)


@pytest.mark.parametrize("declared", ["", 'arrives_at = "06:30"'], ids=["learnt", "declared"])
def test_a_daily_feed_is_silent_only_once_a_delivery_is_missed(tmp_path, declared):
    def silent(hour):
        alerts = run(tmp_path, START + hour * HOUR)["alerts"]
        return [alert["meter_id"] for alert in alerts if alert["kind"] == "silent"]

    site(tmp_path, {"office": series(20)}, source=declared)
    for day in (20, 21, 22):
        write_readings(tmp_path, {"office": series(day)})
        assert silent(24 * day + 7) == []
        assert day == 21 or silent(24 * day + 30) == []
    assert silent(24 * 23 + 15) == ["office"]


@pytest.fixture
def webhook(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = 503 if self.path in server.down else 200
            server.logins.append(self.headers["Authorization"])
            if status == 200:
                server.received.append((self.path, body["message"]))
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.received = []
    server.logins = []
    server.down = set()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield server
    server.shutdown()
    server.server_close()


def test_an_alert_reaches_each_address_once_and_a_failure_costs_no_forecast(project, webhook, monkeypatch):
    base = f"json://127.0.0.1:{webhook.server_port}"
    monkeypatch.setenv("CHAT", f"{base}/s3cret")
    with (project / "metercast.toml").open("a") as file:
        file.write(f'\n[alerts]\nnotify = ["${{CHAT}}", "{base}/plain"]\n')
    with (project / "readings.csv").open("a") as file:
        file.write(f"office,{END:%Y-%m-%dT%H:%MZ},51\n")
    webhook.down.add("/s3cret")
    late = END + 4 * DAY + HOUR
    first = run(project, late, status=1)
    assert first["forecast"] > 0
    assert "address 1 under [alerts]" in first["failed"][0]["message"]
    recorded = query(project, "select status from runs where command = 'run' order by status")
    assert [row["status"] for row in recorded][:2] == ["failed", "partial"]
    webhook.down.clear()
    for _ in range(2):
        assert not any(alert["is_new"] for alert in run(project, late)["alerts"])

    assert first["alerts"]
    for path in ("/s3cret", "/plain"):
        text = "".join(message for to, message in webhook.received if to == path)
        assert [text.count(alert["alert_id"]) for alert in first["alerts"]] == [1] * len(first["alerts"])
    stored = b"".join(path.read_bytes() for path in project.rglob("*") if path.is_file())
    assert b"s3cret" not in stored + json.dumps(first).encode()

    monkeypatch.delenv("CHAT")
    assert "CHAT is not set" in run(project, late, status=1)["failed"][0]["message"]


def test_a_password_from_the_environment_arrives_as_it_is(project, webhook, monkeypatch):
    password = "ab%41c/d?#:&+ @e"
    monkeypatch.setenv("PASSWORD", password)
    host = f"127.0.0.1:{webhook.server_port}"
    addresses = [f"json://ana:${{PASSWORD}}@{host}/a", f"json://{host}/b?user=ana&pass=${{PASSWORD}}"]
    with (project / "metercast.toml").open("a") as file:
        file.write(f"\n[alerts]\nnotify = {json.dumps(addresses)}\n")
    run(project, END + 4 * DAY)
    sent = [base64.b64decode(login.removeprefix("Basic ")).decode() for login in webhook.logins]
    assert sent == [f"ana:{password}"] * 2


@pytest.mark.parametrize(
    ("address", "is_refused"),
    [
        ("mailto://ana:s3cret@127.0.0.1", True),
        ("mailto://ana:s3cret/x@127.0.0.1?to=${TO}", True),
        ("json://127.0.0.1/hook?+Authorization=s3cret", True),
        ("slack://T1JJ3T3L2/A1BRTD4JD/s3cretdnlazkcOXrIdevi7FQ", True),
        ("https://hooks.slack.com/services/T1JJ3T3L2/A1BRTD4JD/s3cretdnlazkcOXrIdevi7FQ", True),
        ("slack://T1JJ3T3L2/A1BRTD4JD/s3cretdnlazkcOXrIdevi7FQ/${CHANNEL}", True),
        ("tgram://123456789:s3cret_hijklmnop/123", True),
        ("mailto://localhost:25?from=a@example.org", False),
        ("mailto://ana:${PASSWORD}@localhost:25?to=a@example.org", False),
        ("tgram://${TOKEN}/123", False),
        ("discord://123456789/${TOKEN}", False),
        ("slack://${TOKEN}/#estates", False),
    ],
)
def test_only_a_secret_in_the_project_file_is_refused(tmp_path, address, is_refused):
    site(tmp_path, {"a": series(1)}, f'[alerts]\nnotify = ["{address}"]')
    message = metercast(tmp_path, "alerts", status=1).stderr
    assert ("environment variable" in message) == is_refused and "s3cret" not in message
