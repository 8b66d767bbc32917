"""Bills, against plain arithmetic."""

from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.projects import START, ZONE, series, write_project
from tests.results.estate import HOUR, published
from tests.results.issuing import flat, issue
from tests.running import metercast, query
from warehouse.config.project import read_project
from warehouse.session import upgrade

TARIFFS = """
[[tariffs]]
meters = ["grid"]
currency = "GBP"
per_kwh = 0.20
export_per_kwh = 0.05
standing_per_day = 1.5
demand_per_kw = 10
kg_co2_per_kwh = 0.2
bands = [{ days = "mon-fri", from = "16:00", to = "19:00", per_kwh = 0.35 }]

[[tariffs]]
meters = ["sea*"]
currency = "eur"
per_kwh = 0.25
bands = [
    { from = "23:30", to = "07:00", per_kwh = 0.1 },
    {months="nov-feb", days="mon-fri", except_holidays=true, from="06:00", to="12:00", per_kwh=0.4},
    { days = ["sun", "holidays"], per_kwh = 0.05, export_per_kwh = 0.01 },
    { months = "jun-aug", from = "12:00", to = "15:00", demand_per_kw = 7 },
]

[[tariffs]]
meters = ["agreed"]
currency = "USD"
per_kwh = 0.1
capacity_kw = 30
capacity_per_kw_day = 0.04
excess_per_kw = 3

[[tariffs]]
meters = ["spot"]
currency = "EUR"
per_kwh = { table = "market", column = "eur_mwh", times = 0.001, plus = 0.03 }
export_per_kwh = { table = "market", column = "eur_mwh", times = 0.001 }

[[tariffs]]
meters = ["renewed"]
currency = "GBP"
per_kwh = 0.2
demand_per_kw = 6
standing_per_day = 1

[[tariffs]]
meters = ["renewed"]
currency = "GBP"
first = 2024-06-11
per_kwh = 0.3
demand_per_kw = 9

[[tariffs]]
meters = ["moved"]
currency = "GBP"
last = 2024-06-10
per_kwh = 0.2

[[tariffs]]
meters = ["moved"]
currency = "EUR"
first = 2024-06-11
last = 2024-12-15
per_kwh = 0.2

[groups]
agreed = ["capacity"]

[[tables]]
name = "market"
path = "market.csv"
time = "time"
known_ahead = true
"""
NEW_YEAR = datetime(2023, 12, 31, 23, tzinfo=UTC)
METERS = ("grid", "seasons", "capacity", "spot", "renewed", "moved", "unpriced")


def local(ts):
    return ts.astimezone(ZoneInfo(ZONE))


def spot(ts):
    return ts.hour * 7 + ts.day + ts.minute - 20


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    """2024 in Madrid, with both clock changes, and export in about one hour in five."""
    rng = np.random.default_rng(0)
    times = list(series(366, start=NEW_YEAR))
    load = dict(zip(times, rng.uniform(-10, 40, len(times)).round(2).tolist(), strict=True))
    folder = write_project(tmp_path_factory.mktemp("year"), dict.fromkeys(METERS, load), more=TARIFFS)
    halves = series(366, start=NEW_YEAR, resolution="30m")
    (folder / "market.csv").write_text(
        "time,eur_mwh\n" + "".join(f"{ts:%Y-%m-%dT%H:%MZ},{spot(ts)}\n" for ts in halves)
    )
    return folder, load, metercast(folder, "build", "--no-check").stderr


def bill(meter, month, holidays):
    """The cost of one month's {ts: kWh}."""
    days = {local(ts).date() for ts in month}

    def energy(rates):
        return sum(kwh * rates(ts, local(ts))[kwh < 0] for ts, kwh in month.items())

    def peak(counts=lambda at: True):
        return max((kwh for ts, kwh in month.items() if counts(local(ts))), default=0)

    def seasonal(_, at):
        if at.weekday() == 6 or at.date() in holidays:
            return 0.05, 0.01
        if at.month in (11, 12, 1, 2) and at.weekday() < 5 and 6 <= at.hour < 12:
            return 0.4, 0
        return (0.1 if at.hour < 7 else (0.25 + 0.1) / 2 if at.hour == 23 else 0.25), 0

    if meter == "grid":
        cost = energy(lambda _, at: (0.35 if at.weekday() < 5 and 16 <= at.hour < 19 else 0.2, 0.05))
        return cost + 1.5 * len(days) + 10 * peak()
    if meter == "seasons":
        return energy(seasonal) + 7 * peak(lambda at: at.month in (6, 7, 8) and 12 <= at.hour < 15)
    if meter == "capacity":
        return energy(lambda *_: (0.1, 0)) + 30 * 0.04 * len(days) + 3 * (peak() - 30)
    if meter == "spot":
        return energy(lambda ts, _: ((spot(ts) + 15) / 1000 + 0.03, (spot(ts) + 15) / 1000))
    old = {day for day in days if day < date(2024, 6, 11)}
    share = len(old) / len(days)
    demand = 6 * share * peak(lambda at: at.date() in old) + 9 * (1 - share) * peak(
        lambda at: at.date() not in old
    )
    return energy(lambda _, at: (0.2 if at.date() in old else 0.3, 0)) + len(old) + demand


@pytest.mark.parametrize("meter", METERS[:5])
def test_a_years_bills_agree_with_arithmetic_to_the_cent(year, meter):
    folder, load, _ = year
    holidays = {date.fromisoformat(row["day"]) for row in query(folder, "select day from raw.holidays")}
    months = defaultdict(dict)
    for ts, kwh in load.items():
        months[f"{local(ts):%Y-%m}-01"][ts] = kwh
    found = query(folder, f"select month, cost from monthly_cost where meter_id = '{meter}'")
    assert {row["month"]: row["cost"] for row in found} == pytest.approx(
        {month: bill(meter, own, holidays) for month, own in months.items()}, abs=0.001
    )


def test_no_price_or_two_currencies_give_no_cost_and_say_why(year):
    folder, load, warnings = year
    rows = query(folder, "select meter_id, month, message from monthly_cost where cost is null")
    messages = {(row["meter_id"], row["month"]): row["message"] for row in rows}
    assert len(messages) == 12 + 2
    assert messages["moved", "2024-06-01"] == "Its tariffs are in different currencies."
    assert messages["moved", "2024-12-01"] == "No tariff applies on 2024-12-16."
    assert "unpriced" in warnings and "No tariff applies" in warnings
    [carbon] = query(folder, "select sum(kg_co2) as kg from monthly_cost where meter_id = 'grid'")
    assert carbon["kg"] == pytest.approx(0.2 * sum(max(kwh, 0) for kwh in load.values()))


@pytest.mark.parametrize(
    ("terms", "advice"),
    [
        ('bands = [{ days = "mon-fry", per_kwh = 1 }]', "'fry' is not one of mon"),
        ('bands = [{ form = "16:00", per_kwh = 1 }]', "Did you mean from?"),
        ('bands = [{ from = "16:10", per_kwh = 1 }]', "quarter of an hour"),
        ("excess_per_kw = 2", "need capacity_kw"),
        ('per_kwh = { table = "prices", column = "p" }', "not under [[tables]]"),
    ],
)
def test_a_mistake_in_a_tariff_is_named(tmp_path, terms, advice):
    write_project(tmp_path, {"a": series(1)}, more=f'[[tariffs]]\nmeters = "a"\ncurrency = "GBP"\n{terms}')
    assert advice in metercast(tmp_path, "build", status=1).stderr


FLAT = '[[tariffs]]\nmeters = "*"\ncurrency = "GBP"\nper_kwh = 0.5\nstanding_per_day = 2\n'


def test_late_readings_leave_no_hole_and_hourly_updates_give_what_a_full_build_gives(tmp_path):
    readings = {ts: 10.0 + ts.hour for ts in series(20) if ts != START + 200 * HOUR}
    write_project(tmp_path, {"office": readings}, more=FLAT)
    metercast(tmp_path, "build", "--no-check")
    for late in (30, 34):
        issue(tmp_path, flat(START + timedelta(days=20) + late * HOUR, 7))
        metercast(tmp_path, "publish")
    assert published(tmp_path, "select basis, count(*) from best_estimates group by all order by 1") == [
        ("filled", 1 + 34),
        ("forecast", 24),
        ("measured", 479),
    ]
    kwh = sum(10 + hour % 24 for hour in range(480 + 34)) + 7 * 24
    assert published(tmp_path, "select cost, estimated_share from monthly_cost") == [
        pytest.approx((0.5 * kwh + 2 * 23, 59 / 538))
    ]
    day = "select kwh, cost from daily_use where local_date = '2024-03-09'"
    assert published(tmp_path, day) == [pytest.approx((516 - 18, 0.5 * 516 + 2))]

    settings = tmp_path / "metercast.toml"
    settings.write_text(settings.read_text().replace("standing_per_day = 2", ""))
    upgrade(read_project(tmp_path))
    assert query(tmp_path, "select cost from monthly_cost") == [{"cost": pytest.approx(0.5 * kwh)}]


def test_heating_on_closed_days_and_a_passed_limit_are_alerts_and_a_habit_is_not(tmp_path):
    def load(ts, open_days, shuts):
        at = local(ts)
        is_heated = at.weekday() < open_days and 7 <= at.hour < 17 and not (shuts and 15 <= at.day <= 19)
        return 5.0 + 100 * is_heated + ts.hour % 2 / 1000

    times = list(series(51, start=START - HOUR))
    shut = datetime(2024, 4, 14, tzinfo=UTC)
    meters = {
        "careless": {ts: load(ts, 5, False) for ts in times} | {shut - 36 * HOUR: 130.0},
        "careful": {ts: load(ts, 5, ts > shut) for ts in times},
        "shop": {ts: load(ts, 6, ts > shut) for ts in times},
    }
    closure = "[closures]\nhalf_term = { first = 2024-04-15, last = 2024-04-19 }\n"
    write_project(tmp_path, meters, source='commodity = "gas"\npeak_limit_kw = 120', more=FLAT + closure)
    metercast(tmp_path, "build", "--no-check")
    passed, waste = query(tmp_path, "from alerts where ts > '2024-04-01' order by ts")
    assert (passed["meter_id"], passed["kind"], passed["peak_kw"]) == ("careless", "limit_passed", 130)
    assert (waste["meter_id"], waste["kind"]) == ("careless", "closed_use")
    assert (waste["excess_kwh"], waste["cost"]) == pytest.approx((5000, 2500), abs=1)
    assert "That costs GBP 2500." in waste["message"]
    ranked = query(tmp_path, "select meter_id, cost / kwh as price from out_of_hours order by cost_rank")
    assert ranked == [
        {"meter_id": name, "price": pytest.approx(0.5)} for name in ("careless", "shop", "careful")
    ]


def test_tomorrows_cost_band_and_a_new_monthly_peak_come_from_the_paths(tmp_path):
    readings = {ts: 10.0 + ts.hour for ts in series(10)}
    more = f'{FLAT}export_per_kwh = 0.1\ndemand_per_kw = 10\n[groups]\nboth = "*"\n'
    write_project(tmp_path, {"a": readings, "b": readings}, more=more)
    metercast(tmp_path, "build", "--no-check")
    levels = np.tile([-10, -10, 20, 20, 20, 20, 20, 20, 35, 41, 41], (24, 1))
    forecasts = [flat(START + timedelta(days=10), 20, meter=name) for name in "ab"]
    issue(tmp_path, *forecasts, paths={"a": levels, "b": np.full((24, 11), 20)})
    costs = "select cost, cost_p10, cost_p90 from"
    expected = np.array([24 * 20 * 0.5, 24 * -10 * 0.1, 24 * 41 * 0.5]) + 2
    assert list(query(tmp_path, f"{costs} day_ahead where meter_id = 'a'")[0].values()) == pytest.approx(
        expected
    )
    assert list(query(tmp_path, f"{costs} group_day_ahead")[0].values()) == pytest.approx(expected + 242)
    # The month's highest import so far is 33 kW.
    alerts = query(tmp_path, "select distinct meter_id, chance, cost from alerts where kind = 'monthly_peak'")
    assert alerts == [
        {"meter_id": "a", "chance": pytest.approx(3 / 11), "cost": pytest.approx(10 * (2 + 8 + 8) / 3)}
    ]
