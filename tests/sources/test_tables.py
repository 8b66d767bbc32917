"""A user's own tables."""

from datetime import date, timedelta

import pytest

from tests.sources.site import HOUR, hourly, utc

FIRST = utc("2024-01-14 23:00")
DOORS = '[[tables]]\nname = "doors"\npath = "m.csv"\ntime = "time"\n'


def add(site, text, *flags, status=0):
    return site.add(text, "--name", "own", *flags, kind="table", status=status)


def test_a_table_keeps_its_numbers_words_and_flags_and_is_known_when_each_interval_ends(site):
    site.add(
        "Zeit;Price (€/kWh);Band;Is Capped\n"
        "15.01.2024 00:00;0,25;St. 1;true\n15.01.2024 01:00;1,5 €;;false\n",
        kind="table",
        name="Spot Prices.csv",
    )
    assert site.rows("select price_kwh, band, is_capped, ts, known_at from raw.spot_prices") == [
        (0.25, "St. 1", True, FIRST, FIRST + HOUR),
        (1.5, None, False, FIRST + HOUR, FIRST + 2 * HOUR),
    ]


@pytest.mark.parametrize(
    ("flags", "known_at"),
    [
        (["--delay", "2h"], FIRST + 3 * HOUR),
        (["--issued", "made"], utc("2024-01-10 08:00")),
        (["--known-ahead"], utc("1970-01-01")),
    ],
)
def test_rows_are_known_when_the_user_says(site, flags, known_at):
    add(site, hourly(["2024-01-10 09:00,4", "2024-01-11 09:00,5"], header="time,made,guests"), *flags)
    assert site.rows("select known_at from raw.own where guests = 4") == [(known_at,)]


def test_every_issue_of_a_row_is_kept(site):
    rows = [f"2024-01-15 0{hour}:00,2024-01-{day} 09:00,{day}" for day in (10, 11) for hour in (0, 1)]
    text = "\n".join(["time,issued,guests", *rows])
    assert "--issued issued" in add(site, text, status=1)
    add(site, text, "--issued", "issued")
    assert site.rows("select day(known_at), guests from raw.own where hour(ts) = 0") == [(10, 10), (11, 11)]


def test_rows_of_one_time_are_told_apart_by_their_keys(site):
    rows = [f"2024-01-15 0{h}:00,{m},{door},{h + 1}" for h in (0, 1) for m in ("007", "8") for door in "NS"]
    add(site, "\n".join(["time,Meter ID,Door,People", *rows]))
    assert site.rows("select meter_id, door, sum(people) from raw.own group by all order by all") == [
        (meter, door, 3) for meter in ("007", "8") for door in "NS"
    ]


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("month,price\n2024-01-01,1\n2024-02-01,2\n2024-03-01,3\n", [31, 29, 31]),
        ("day,event\n2024-01-03,Gig\n2024-02-20,Fair\n2024-02-24,Gig\n", [1, 1, 1]),
        ("from,to,price\n2024-01-01,2024-01-31,1\n2024-02-01,2024-04-30,2\n", [31, 90]),
        ("from,to,price\n2024-01-01,2024-02-01,1\n2024-02-01,2024-02-10,2\n", [31, 10]),
    ],
)
def test_dated_rows_last_a_day_a_month_or_their_range(site, text, days):
    add(site, text)
    local = "(until at time zone 'Europe/Madrid') - (ts at time zone 'Europe/Madrid')"
    assert site.rows(f"select {local} from raw.own order by ts") == [(timedelta(n),) for n in days]


def test_only_a_table_known_ahead_may_hold_the_future(site):
    text = hourly([1, 2, 3], f"{date.today() + timedelta(days=3)}", "time,price")
    assert "had not passed" in add(site, text, "--timezone", "UTC", status=1)
    add(site, text, "--timezone", "UTC", "--known-ahead")
    assert site.rows("select sum(price) from raw.own") == [(6,)]


def test_a_table_has_the_same_history_as_readings(site):
    def rows():
        return site.rows("select people, note from raw.doors order by ts")

    site.configure(DOORS)
    site.load(hourly(["1,a", "2,b"], header="time,people,note"))
    site.load(hourly(["20,c", "3,d"], "2024-01-15 01:00", "time,people,note"))
    assert rows() == [(1, "a"), (20, "c"), (3, "d")]
    site.run("unload", 2)
    assert rows() == [(1, "a"), (2, "b")]
    site.configure("")
    site.load()
    assert rows() == []
    site.configure(DOORS + 'timezone = "UTC"')
    site.load()
    assert site.rows("select min(ts), count(*) from raw.doors") == [(utc("2024-01-15"), 2)]


def test_a_table_known_ahead_leaves_out_what_a_meter_measures(site):
    text = hourly(["5,1", "3,2"], header="time,Energy kWh,Price")
    site.add(text)
    assert "cannot be known ahead" in add(site, text, "--known-ahead")
    assert site.rows("select * exclude (ts, until, known_at) from raw.own") == [(1,), (2,)]


def test_a_table_cannot_take_a_name_that_source_already_has(site):
    assert "metercast's own" in site.add(hourly([1, 2]), kind="table", name="weather.csv", status=2)


BOOKINGS = [
    "2024-01-16 09:00,2024-01-16 11:00,10",
    "2024-01-19 14:00,2024-01-19 16:00,20",
    "2024-01-22 09:00,2024-01-22 11:00,30",
]


@pytest.mark.parametrize("flags", [["--known-ahead"], ["--issued", "booked_at"]])
def test_a_booking_lasts_to_its_end_and_goes_when_it_leaves_the_file(site, flags):
    def text(rows):
        return "starts_at,ends_at,guests,booked_at\n" + "".join(f"{row},2024-01-10 08:00\n" for row in rows)

    def booked():
        return site.rows("select day(ts), until - ts, guests from raw.own order by ts")

    site.add(hourly([1, 2, 3]), name="hall.csv")
    add(site, text(BOOKINGS), *flags)
    assert booked() == [(16, 2 * HOUR, 10), (19, 2 * HOUR, 20), (22, 2 * HOUR, 30)]
    site.write("m.csv", text([BOOKINGS[1].replace("-19", "-20"), BOOKINGS[2]]))
    assert "2 rows cancelled" in site.reload()
    assert booked() == [(20, 2 * HOUR, 20), (22, 2 * HOUR, 30)]
    site.run("unload", 3)
    assert len(booked()) == 3


def test_a_rolling_plan_keeps_the_rows_that_have_come_to_pass(site):
    site.add(hourly([1, 2, 3]), name="hall.csv")
    add(site, hourly([1, 2, 3, 4], header="time,price"), "--known-ahead")
    site.write("m.csv", hourly([3, 4, 5], "2024-01-15 02:00", "time,price"))
    site.reload()
    assert site.rows("select list(price order by ts) from raw.own") == [([1, 2, 3, 4, 5],)]


def test_a_word_in_a_column_of_numbers_is_reported_even_in_a_file_of_one_row(site):
    site.add(hourly([1, 2, 3]), name="hall.csv")
    assert "line 3: '0.2o' is not a number" in add(site, hourly([0.1, "0.2o", 0.3], header="time,price"))
    site.write("m.csv", hourly(["0.4o"], "2024-01-15 03:00", "time,price"))
    assert "line 2: '0.4o' is not a number" in site.reload()
