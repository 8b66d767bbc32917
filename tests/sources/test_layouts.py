"""Layouts in the manner of various suppliers and loggers, each holding the same two days of load."""

import random
from datetime import datetime, timedelta

import pytest

from tests.sources.site import HOUR, utc

FIRST = datetime(2024, 1, 15)
KWH = [random.Random(at).randrange(100, 9000) / 1000 for at in range(48)]
MINUTE = timedelta(minutes=1)


def each(header, row, order=1):
    rows = [row(FIRST + at * HOUR, FIRST + (at + 1) * HOUR, kwh) for at, kwh in enumerate(KWH)]
    return "\n".join([header, *rows[::order]])


def by_day(header, row):
    return "\n".join(
        [header, *(row(FIRST + timedelta(day), KWH[day * 24 : day * 24 + 24]) for day in (0, 1))]
    )


def comma(number):
    return f"{number:.3f}".replace(".", ",")


def level(until):
    return sum(KWH[: (until - FIRST) // HOUR])


LAYOUTS = {
    "value first, padded": each(
        "Consumption (kWh), Estimated Cost Inc. Tax (p), Start, End",
        lambda a, b, v: f"{v}, {v * 27:.2f}, {a:%FT%T}+01:00, {b:%FT%T}+01:00",
    ),
    "account block, last minute as the end": each(
        'Name,A CUSTOMER\nAddress,"1 MAIN ST, TOWN"\nAccount Number,123456\n\n'
        "TYPE,DATE,START TIME,END TIME,USAGE,UNITS,COST,NOTES",
        lambda a, b, v: f"Electric usage,{a:%F},{a:%H:%M},{b - MINUTE:%H:%M},{v},kWh,${v / 3:.2f},",
    ),
    "unit inside the register's name": each(
        "MPRN,Meter Serial Number,Read Value,Read Type,Read Date and End Time",
        lambda a, b, v: "\n".join(
            f"10300000001,000031774,{x:.3f},Active {side} Interval (kW),{b:%d-%m-%Y %H:%M}"
            for side, x in [("Import", v + 1), ("Export", 1)]
        ),
        order=-1,
    ),
    "import, export and own use": each(
        "CUPS;Fecha;Hora;AE_kWh;AS_KWh;AE_AUTOCONS_kWh;REAL/ESTIMADO",
        lambda a, b, v: f"ES001;{a:%Y/%m/%d};{a.hour + 1:02}:00;{comma(v + 1)};1,000;0,5;R",
    ),
    "one date and two times": each(
        "Datum;Zeit von;Zeit bis;AT0010000000000000001 - Verbrauch [kWh];;",
        lambda a, b, v: f"{a:%d.%m.%Y};{a:%T};{b:%T};{comma(v)};;",
    ),
    "a revision date beside the usage date": each(
        "ESIID,USAGE_DATE,REVISION_DATE,USAGE_START_TIME,USAGE_END_TIME,USAGE_KWH,"
        "ESTIMATED_ACTUAL,CONSUMPTION_SURPLUSGENERATION",
        lambda a, b, v: "\n".join(
            f"'1044372,{a:%m/%d/%Y},{a + 24 * HOUR:%m/%d/%Y} 07:21:09, {a:%H:%M}, {b:%H:%M},{x:.3f},A,{side}"
            for side, x in [("Consumption", v + 2), ("Surplus Generation", 2)]
        ),
    ),
    "four running registers": each(
        "time,Import T1 kWh,Import T2 kWh,Export T1 kWh,Export T2 kWh,L1 max W\n"
        f"{FIRST:%F %R},500,800,70,90,1",
        lambda a, b, v: (
            f"{b:%F %R},{500 + level(b):.3f},{800 + level(b):.3f},{70 + level(b):.3f},90,{v * 999:.0f}"
        ),
    ),
    "the zone in the heading": each(
        "Date/time UTC,Active energy Wh,Returned energy Wh,Min V,Max V",
        lambda a, b, v: f"{a - HOUR:%F %R},{v * 1000:.0f},0,{228 + v:.1f},{231 + v:.1f}",
    ),
    "an unnamed time column": each('"";"MT_001 (kW)"', lambda a, b, v: f'"{a}";{comma(v)}'),
    "an index, an id and a tariff": each(
        ",LCLid,stdorToU,DateTime,KWH/hh (per half hour) ",
        lambda a, b, v: f"{(a - FIRST) // HOUR},MAC000002,Std,{a}.0000000, {v} ",
    ),
    "energy beside demand": each(
        "Interval End,kWh,kW Demand,kVARh,Power Factor,Temperature",
        lambda a, b, v: f"{b.month}/{b.day}/{b:%y %I:%M %p},{v},{v * 1.3:.2f},{v / 4:.2f},0.9,{v * 3:.0f}",
    ),
    "a register beside its rise": each(
        "Period start,Meter reading (kWh),Consumption (kWh)",
        lambda a, b, v: f"{a:%a %d %B %Y %H:%M},{9000 + level(b):.3f},{v}",
    ),
    "a register read once a day beside its rise": each(
        "Zeit;Halle Verbrauch (kWh);Halle Stand (kWh)",
        lambda a, b, v: f"{a:%d.%m.%Y %H:%M};{comma(v)};{comma(7000 + level(a)) if a.hour == 11 else ''}",
    ),
    "tariffs in words that only mirror each other": each(
        "Aika,Import talvi kWh,Import muu kWh,Export talvi kWh,Export muu kWh",
        lambda a, b, v: f"{a},{v + 2},{a.hour % 3},2,{a.hour % 3}",
    ),
    "import, export and their net": each(
        "time,Import kWh,Export kWh,Net kWh", lambda a, b, v: f"{a},{v + a.hour:.3f},{a.hour},{v}"
    ),
    "phases beside their total": each(
        "time,L1 kWh,L2 kWh,L3 kWh,Total kWh", lambda a, b, v: f"{a},{v / 2},{v / 4},{v / 4},{v}"
    ),
    "OBIS codes as headings": each(
        "Zeit;1-1:1.29.0 [kWh];1-1:2.29.0 [kWh];1-1:5.29.0;32.7.0",
        lambda a, b, v: f"{a};{comma(v + a.hour)};{a.hour};{comma(v / 3)};{228 + a.hour % 4}",
    ),
    "bare OBIS codes over running registers": each(
        f"Values in kWh\ntime,1.8.0,1.8.1,1.8.2,2.8.0\n{FIRST},900,500,400,7",
        lambda a, b, v: f"{b},{900 + level(b):.4f},{500 + level(b) / 2:.4f},{400 + level(b) / 2:.4f},7",
    ),
    "OBIS codes in a column": each(
        "time,OBIS,kWh",
        lambda a, b, v: "\n".join(f"{a},1-1:{code}.29.0,{x:.3f}" for code, x in [(1, v + 3), (2, 3), (3, 9)]),
    ),
    "a status that reads like a direction": each(
        "time,kWh,State", lambda a, b, v: f"{a},{v},{'Received' if a.hour % 5 else 'B2'}"
    ),
    "a phase letter after the unit": each(
        "time,Active energy kWh (B),Current (A)", lambda a, b, v: f"{a},{v},{a.hour % 7 + 0.5}"
    ),
    "a day's total under its first hour": each(
        "time,kWh",
        lambda a, b, v: f"{a},{v}" + f"\n{a},{level(a + 24 * HOUR) - level(a):.3f}" * (a.hour == 0),
    ),
    "a day's total with its own end, in unknown words": each(
        "Alku,Loppu,kWh", lambda a, b, v: f"{a},{b},{v}" + f"\n{a},{a + 24 * HOUR},12" * (a.hour == 0)
    ),
    "a day's total at 23:59": each(
        "time,kWh",
        lambda a, b, v: f"{a},{v}" + f"\n{b - MINUTE},{level(b) - level(b - 24 * HOUR):.3f}" * (b.hour == 0),
    ),
    "registers and usage under OBIS codes": each(
        "time,1.8.0 kWh,1.29.0 kWh", lambda a, b, v: f"{b},{800 + level(b):.3f},{v}"
    ),
    "people who are in or out": each(
        "time,Staff,kWh", lambda a, b, v: f"{a},{'In' if a.hour % 5 else 'Out'},{v}"
    ),
    "a header of three rows": each(
        ",Hall,Hall\n,Energy,Voltage\n,Analog,Analog\nDD.MM.YYYY hh:mm,[kWh],[V]",
        lambda a, b, v: f"{a:%d.%m.%Y %H:%M},{v},230",
    ),
    "a long id before the time, and a type of reading": each(
        "MPR,When,kWh,ReadType",
        lambda a, b, v: f"1700000000011,{a},{v},{'Actual' if a.hour % 5 else 'Estimated'}",
    ),
    "row names with no heading": each(
        '"time" "kWh"'.replace(" ", ","), lambda a, b, v: f'"r{a:%d%H}",{a},{v}'
    ),
    "hours and days side by side under the same headings": each(
        "From,kWh,From,kWh",
        lambda a, b, v: (
            f"{a},{v},"
            + (
                f"{FIRST + a.hour * 24 * HOUR},{sum(KWH[a.hour * 24 :][:24]):.3f}"
                if a < FIRST + 2 * HOUR
                else ","
            )
        ),
    ),
    "a cost in an unknown language": each(
        "time,Energia kWh,Hinta", lambda a, b, v: f"{a},{v},{v * 0.21:.2f}"
    ),
    "parts of the time in columns": each(
        "Year,Month,Day,Hour,Load MW", lambda a, b, v: f"{a.year},{a.month},{a.day},{a.hour + 1},{v / 1000}"
    ),
    "a day per row, headed by ranges": by_day(
        "Giorno;" + "".join(f"{hour:02}:00-{(hour + 1) % 24:02}:00;" for hour in range(24)) + "Unit",
        lambda day, values: f"{day:%d/%m/%Y};{';'.join(map(comma, values))};kWh",
    ),
    "a day per row, with flags between": by_day(
        "Site,Date,Total kWh," + ",".join(f"{hour:02}:00,Flag" for hour in range(1, 25)),
        lambda day, values: f"Hall,{day:%d-%b-%y},{sum(values):.3f},{','.join(f'{v},A' for v in values)}",
    ),
    "a day per row, numbered": by_day(
        "Readings in kWh\nDate," + ",".join(map(str, range(1, 25))) + ",Total",
        lambda day, values: f"{day:%Y%m%d},{','.join(map(str, values))},{sum(values):.3f}",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_understood_without_flags(site, layout):
    site.add(LAYOUTS[layout])
    first = utc("2024-01-14 23:00")
    assert site.readings() == [
        (first + at * HOUR, first + (at + 1) * HOUR, pytest.approx(kwh)) for at, kwh in enumerate(KWH)
    ]
