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


def test_a_table_of_every_day_is_not_taken_for_a_list_of_closed_ones(site):
    text = hourly(["Lectures", "Lectures", "Rest"] * 10, header="day,kind", step=timedelta(days=1))
    assert "seems to list open days too" in site.add(text, kind="calendar", status=1)


def test_planned_numbers_are_kept_by_day_or_by_hour_for_the_meters_named(site):
    site.add(hourly([1, 2]), name="hall.csv")
    site.add("from,to,Planned occupancy\n2024-10-26,2024-10-27,120\n", kind="calendar", name="days.csv")
    site.add(hourly([5, 7], header="time,Guests"), "--meters", "hall", kind="calendar", name="hours.csv")
    assert site.rows("select meter_id, name, until - ts, value from raw.plans order by ts") == [
        ("hall", "guests", HOUR, 5),
        ("hall", "guests", HOUR, 7),
        (None, "planned_occupancy", 24 * HOUR, 120),
        (None, "planned_occupancy", 25 * HOUR, 120),
    ]
    assert closed(site) == []
