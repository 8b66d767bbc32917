from datetime import date, timedelta

import pytest

from tests.sources.site import HOUR, hourly

CHRISTMAS = [date(2024, 12, day) for day in (23, 24, 25)]


def closed(site):
    return [day for (day,) in site.rows("select day from raw.calendar where is_closed order by day")]


def ics(*events):
    body = "".join(f"BEGIN:VEVENT\nUID:{at}\n{event}\nEND:VEVENT\n" for at, event in enumerate(events))
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{body}END:VCALENDAR\n"


@pytest.mark.parametrize(
    "text",
    [
        "2024-12-23\n2024-12-24\n2024-12-25\n",
        "Date;Name\n23/12/2024;Break\n24/12/2024;Eve\n25/12/2024;Christmas\n",
        "From,To,Why\n2024-12-23,2024-12-24,Break\n2024-12-25,,Christmas\n",
        "Dates\n2024-12-23 to 2024-12-24\n2024-12-25\n",
        "date,closed\n2024-12-22,no\n2024-12-23,yes\n2024-12-24,YES\n2024-12-25,yes\n",
        "date,is_open\n2024-12-22,1\n2024-12-23,0\n2024-12-24,0\n2024-12-25,0\n",
        "date,holiday\n2024-12-22,\n2024-12-23,x\n2024-12-24,x\n2024-12-25,x\n",
        "date,status\n2024-12-22,Open\n2024-12-23,Closed\n2024-12-24,Closed\n2024-12-25,Closed\n",
        "# Closed\n2024-12-23\n\n2024-12-24  # Eve\n2024-12-25\n",
        "date,holiday\n2024-12-19,\n2024-12-20,\n2024-12-21,\n2024-12-22,\n2024-12-23,A\n2024-12-24,B\n2024-12-25,C",
        ics("DTSTART;VALUE=DATE:20241223\nDTEND;VALUE=DATE:20241226"),
        ics(
            "DTSTART;VALUE=DATE:20241223\nRRULE:FREQ=DAILY;COUNT=4\nEXDATE;VALUE=DATE:20241226",
            "DTSTART:20241220T090000\nDTEND:20241220T100000",
            "DTSTART;VALUE=DATE:20241227\nSTATUS:CANCELLED",
        ),
    ],
)
def test_every_form_of_calendar_closes_the_same_days(site, text):
    site.add(text, kind="calendar")
    assert closed(site) == CHRISTMAS


def test_a_day_struck_from_a_list_is_open_again(site):
    site.add("2024-12-23\n2024-12-24\n2024-12-25\n", kind="calendar")
    site.load("2024-12-24\n")
    assert closed(site) == [date(2024, 12, 24)]


def test_where_a_days_rows_disagree_the_majority_holds(site):
    site.add(hourly([1] * 20 + [0] * 24 + [1] * 4, header="time,closed"), kind="calendar")
    assert site.rows("select day, is_closed from raw.calendar") == [
        (date(2024, 1, 15), True),
        (date(2024, 1, 16), False),
    ]


def test_a_flag_that_says_neither_is_refused_with_its_line(site):
    text = hourly([1, 0, 0, 1, "maybe"], header="day,closed", step=timedelta(days=1))
    assert "line 6: 'maybe'" in site.add(text, kind="calendar", status=1)


@pytest.mark.parametrize("answer", [("--closed-when", "Rest"), ("--open-when", "lectures")])
def test_types_of_day_are_asked_about_and_then_read(site, answer):
    text = hourly(["Lectures", "Lectures", "Rest"] * 10, header="day,kind", step=timedelta(days=1))
    assert "--closed-when Lectures or --closed-when Rest" in site.add(text, kind="calendar", status=1)
    site.add(text, *answer, kind="calendar")
    assert closed(site) == [date(2024, 1, 17) + timedelta(3 * at) for at in range(10)]
    site.write("m.csv", text + "2024-02-14 00:00,Strike\n")
    assert "'Strike' in 'kind' says neither" in site.run("build", status=1)


def test_planned_numbers_are_kept_by_day_or_by_hour_for_the_meters_named(site):
    site.add(hourly([1, 2]), name="hall.csv")
    site.add(
        "from,to,Planned occupancy\n2024-10-26,2024-10-27,120\n",
        "--column",
        "planned_occupancy=Planned occupancy",
        kind="calendar",
        name="days.csv",
    )
    site.add(
        hourly([5, 7], header="time,Guests"),
        "--meters",
        "hall",
        "--column",
        "guests=Guests",
        kind="calendar",
        name="hours.csv",
    )
    assert site.rows("select meter_id, name, until - ts, value from raw.plans order by ts") == [
        ("hall", "guests", HOUR, 5),
        ("hall", "guests", HOUR, 7),
        (None, "planned_occupancy", 24 * HOUR, 120),
        (None, "planned_occupancy", 25 * HOUR, 120),
    ]
    assert closed(site) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("terms.csv", "from,to\n2024-01-15,2024-01-19\n"),
        ("dates.csv", "from,to,what\n2024-01-15,2024-01-19,Spring semester\n"),
        ("dates.csv", "from,to,what\n2024-01-15,2024-01-19,Line 2 refit\n"),
        ("dates.ics", ics("DTSTART;VALUE=DATE:20240115\nDTEND;VALUE=DATE:20240120\nSUMMARY:Exams")),
    ],
)
def test_days_that_may_be_a_period_are_asked_about_and_stay_open(site, name, text):
    question = site.add(text, kind="calendar", name=name, status=1)
    assert "--period" in question and "--closures" in question
    days = [date(2024, 1, day) for day in range(15, 20)]
    site.add(text, "--period", "term", kind="calendar", name=name)
    assert site.rows("from raw.periods order by day") == [(None, "term", day) for day in days]
    assert site.rows("from raw.calendar") == []
    site.add(text, "--closures", kind="calendar", name=name)
    assert (closed(site), site.rows("from raw.periods")) == (days, [])


def test_long_ranges_with_no_word_of_explanation_are_asked_about(site):
    text = "from,to\n2024-01-08,2024-03-22\n2024-04-08,2024-06-21\n"
    assert "--period" in site.add(text, kind="calendar", status=1)


def test_a_closure_is_one_command_or_one_line_and_overrules_calendars(site):
    site.add(hourly([1, 2]), name="hall.csv")
    site.add("date,closed\n2024-12-23,no\n2024-12-24,no\n", "--meters", "hall", kind="calendar")
    site.run("add", "closure", "2024-12-23", "2024-12-24", "--name", "refit")
    assert "refit = {first = 2024-12-23, last = 2024-12-24}" in site.settings
    site.write("metercast.toml", site.settings + "strike = 2024-12-25\n")
    site.load()
    assert site.rows("from raw.calendar order by day") == [(None, day, True) for day in CHRISTMAS]
    before = site.settings
    assert "Did you mean hall?" in site.run("add", "closure", "2025-01-02", "--meters", "hal", status=1)
    assert "must be on or up to" in site.run("add", "closure", "2025-01-02", "2025-01-01", status=1)
    assert site.settings == before


def test_a_list_may_reach_back_before_1980_and_a_range_may_have_no_end(site):
    rows = "".join(f"{year}-05-01,\n" for year in range(1950, 1982))
    site.add(f"from,to\n{rows}2024-02-05,2024-02-06\n2024-07-01,9999-12-31\n", kind="calendar")
    days = closed(site)
    assert days[:5] == [
        date(1980, 5, 1),
        date(1981, 5, 1),
        date(2024, 2, 5),
        date(2024, 2, 6),
        date(2024, 7, 1),
    ]
    assert date.today() + timedelta(days=3000) in days


@pytest.mark.parametrize(
    ("zone", "start", "end"),
    [
        ("Europe/Madrid", "20241025T220000Z", "20241028T230000Z"),
        ("Pacific/Auckland", "20241025T110000Z", "20241028T110000Z"),
        ("America/Denver", "20241026T000000Z", "20241029T000000Z"),
    ],
)
def test_whole_days_written_in_utc_are_the_projects_days(site, zone, start, end):
    site.configure("", zone)
    site.add(ics(f"DTSTART:{start}\nDTEND:{end}"), kind="calendar")
    assert closed(site) == [date(2024, 10, day) for day in (26, 27, 28)]


@pytest.mark.parametrize(("typed", "day"), [("de-augsburg", "2024-08-08"), ("ES-Barcelona", "2024-09-11")])
def test_a_region_may_be_spelt_in_any_case(site, typed, day):
    site.add(hourly([1, 2]), "--holidays", typed)
    assert site.rows(f"from raw.holidays where day = '{day}'")


@pytest.mark.parametrize(
    ("days", "types", "offer"),
    [
        ([day for day in range(1, 32) if day % 7 not in (6, 0)], ("Koulu", "Loma"), "--closed-when Loma"),
        (range(1, 22), ("Koulu", "Loma"), "--closed-when Loma"),
        (range(1, 61), (1, 2), "--closures"),
    ],
)
def test_a_table_of_most_days_is_not_taken_for_a_list_of_closures(site, days, types, offer):
    rows = [f"{date(2023, 12, 31) + timedelta(day)},{types[8 < day < 13]}" for day in days]
    assert offer in site.add("\n".join(["date,day", *rows]), kind="calendar", status=1)


def test_a_word_among_the_ends_of_ranges_is_reported_and_loses_no_other_range(site):
    text = "start,end,reason\n2024-01-05,2024-01-07,closed\n2024-02-01,ongoing,closed\n"
    assert "'ongoing' is not a time" in site.add(text, kind="calendar")
    assert site.rows("select count(*) from raw.calendar where is_closed") == [(3,)]


def test_a_declared_day_is_told_from_an_ordinary_weekend_or_holiday(site):
    site.add(hourly([1, 2], start="2024-12-20 00:00"), "--holidays", "ES", name="hall.csv")
    site.add("date,open\n2024-12-21,yes\n2024-12-23,no\n2024-12-25,yes\n", kind="calendar")
    site.run("add", "closure", "2024-12-22")
    site.run("build")
    days = site.rows(
        "select day(local_date), is_declared_closed, is_closed from calendar "
        "where local_hour = 12 and local_date between '2024-12-21' and '2024-12-28' order by ts"
    )
    assert days == [
        (21, False, False),
        (22, True, True),
        (23, True, True),
        (24, None, False),
        (25, False, False),
        (26, None, False),
        (27, None, False),
        (28, None, True),
    ]


def declared(site, *days):
    said = dict(site.rows("select day::varchar, is_closed from raw.calendar"))
    return [said.get(day) for day in days]


def test_term_dates_close_the_days_between_them_and_the_summer_after_them(site):
    text = "from,to\n2024-09-02,2024-10-25\n2024-11-04,2025-07-18\n"
    assert "--open-only" in site.add(text, kind="calendar", name="terms.csv", status=1)
    site.add(text, "--open-only", "--period", "term", kind="calendar", name="terms.csv")
    assert declared(site, "2024-10-26", "2024-10-28", "2024-11-03", "2025-09-01") == [True] * 4
    assert declared(site, "2024-09-01", "2024-10-25", "2024-11-09", "2025-09-02") == [None] * 4
    assert site.rows("select count(*) from raw.periods") == [(54 + 257,)]
    site.add("from,to\n2025-08-27,2025-10-24\n", "--open-only", kind="calendar", name="next.csv")
    assert declared(site, "2025-08-26", "2025-08-27", "2025-10-31", "2025-11-03") == [True, None, True, None]


def test_a_sunday_that_is_no_holiday_is_not_thereby_open(site):
    site.add("date,holiday\n2024-12-22,0\n2024-12-25,1\n", kind="calendar")
    assert declared(site, "2024-12-22", "2024-12-25") == [None, True]


def test_the_weekend_is_that_of_each_meters_country(site):
    for code in ("SA", "CN", "ES"):
        site.add(hourly([1, 2], "2024-02-01 00:00"), "--holidays", code, name=f"{code}.csv")
    site.run("build", "--no-check")
    workdays = site.rows(
        "select meter_id, list(day(local_date) order by ts) from calendar "
        "where local_hour = 12 and is_workday and local_date < '2024-02-06' group by all"
    )
    # From Thursday to Monday. China worked that Sunday, in exchange for a day at its New Year.
    assert dict(workdays) == {"SA": [1, 4, 5], "CN": [1, 2, 4, 5], "ES": [1, 2, 5]}


def test_holidays_follow_a_new_release_of_their_package(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("warehouse.sources.load.plan.version", lambda package: "0.1", raising=False)
        patch.setattr("holidays.countries.Spain._add_assumption_of_mary_day", lambda *_: None)
        site.add(hourly([1, 2]), "--holidays", "ES")
    assert not site.rows("from raw.holidays where day = '2024-08-15'")
    site.run("build", "--no-check")
    assert site.rows("from raw.holidays where day = '2024-08-15'")
