import gzip
import io
import json
import zipfile
from datetime import date, datetime, time

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from adbc_driver_postgresql import dbapi

from tests.postgres import PASSWORD, postgres_server, postgres_url  # noqa: F401
from tests.sources.site import HOUR, hourly, utc
from warehouse.sources import limits

VALUES = [1.5, 0.25, 3.0, 2.125]
STAMPS = [f"2024-01-15T0{hour}:00:00" for hour in range(4)]
ROWS = [{"time": stamp, "kwh": value} for stamp, value in zip(STAMPS, VALUES, strict=True)]
EXPECTED = [
    (utc("2024-01-14 23:00") + at * HOUR, utc("2024-01-15") + at * HOUR, v) for at, v in enumerate(VALUES)
]


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        formats = {datetime: "yyyy-mm-dd hh:mm", date: "yyyy-mm-dd", time: "hh:mm"}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                for column, cell in enumerate(row):
                    sheet.write(
                        at, column, cell, book.add_format({"num_format": formats.get(type(cell), "General")})
                    )
    return content.getvalue()


def parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


def zipped(text):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("export.csv", text)
    return content.getvalue()


TYPED = pl.DataFrame(ROWS).with_columns(pl.col("time").str.to_datetime())
SHEET = [["time", "kWh"], *TYPED.rows()]
FILES = {
    "windows": hourly(VALUES, header="Período,Energía (kWh)").replace("\n", "\r\n").encode("cp1252"),
    "gzip": gzip.compress(hourly(VALUES).encode()),
    "zip": zipped(hourly(VALUES)),
    "parquet": parquet(TYPED),
    "parquet with a zone": parquet(TYPED.with_columns(pl.col("time").dt.replace_time_zone("Europe/Paris"))),
    "workbook behind a cover": workbook(
        Cover=[["Report"], ["Site", "Main"]], Data=[["Readings"], [], *SHEET]
    ),
    "workbook with days and times": workbook(
        Data=[["Day", "Time", "kWh"], *([t.date(), t.time(), v] for t, v in TYPED.rows())]
    ),
    "json rows": json.dumps(ROWS),
    "json lines": "\n".join(map(json.dumps, ROWS)),
    "json nested": json.dumps(
        {
            "count": 4,
            "site": {
                "unit": "kWh",
                "results": [{"at": s, "value": v} for s, v in zip(STAMPS, VALUES, strict=True)],
            },
        }
    ),
    "json arrays": json.dumps({"time": STAMPS, "kwh": VALUES}),
    "json by time": json.dumps({"kwh": dict(zip(STAMPS, VALUES, strict=True))}),
    "json pairs": json.dumps({"columns": ["time", "kwh"], "data": list(zip(STAMPS, VALUES, strict=True))}),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_readings(site, kind):
    site.add(FILES[kind], name="export")
    assert site.readings() == EXPECTED


def test_a_workbook_with_two_sheets_of_data_is_added_a_sheet_at_a_time(site):
    content = workbook(North=SHEET, South=SHEET[:3])
    assert "--sheet North or --sheet South" in site.add(content, status=1)
    for sheet in ("North", "South"):
        site.add(content, "--sheet", sheet, "--id", sheet)
    assert site.totals() == {"North": 6.875, "South": 1.75}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (workbook(Data=SHEET)[:900], "damaged or cut short"),
        (parquet(TYPED)[:100], "damaged"),
        ('[{"time": 1,', "line 1 is not JSON"),
        ("<html><body>Please log in</body></html>", "is a web page"),
        ("<?xml version='1.0'?><ESLBillingData/>", "not Green Button"),
        ("UNA:+,? 'UNB+UNOC:3+1'UNH+1+MSCONS:D:04B'", "is MSCONS"),
        (b"SQLite format 3\0", "is an SQLite database"),
        ('<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "not well-formed XML"),
        (b"%PDF-1.7", "is a PDF"),
        (bytes(range(256)) * 4, "is not text"),
        ("time,kWh\n", "no rows"),
        ("BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20241223\nEND:VEVENT\nEND:VCALENDAR", "add calendar"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_broken_file_is_refused_with_the_cause(site, content, cause):
    before = site.settings
    assert cause in site.add(content, status=1)
    assert site.settings == before


def test_a_file_past_the_limit_is_refused_unread(site):
    with site.write("huge.csv", "").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert "the limit for such a file is 2,048 MB" in site.run("add", "meters", "huge.csv", status=1)


def test_a_sheet_with_a_far_stray_cell_is_refused(site):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "time")
        sheet.write("XFD1048576", "x")
    assert "reaches cell XFD1048576" in site.add(content.getvalue(), status=1)


def nem12_day(day, value, quality="A", count=48, updated=20240120000000):
    return f"300,{day},{','.join([str(value)] * count)},{quality},,,{updated},"


def test_nem12_nets_its_channels_in_market_time_and_leaves_null_data_out(site):
    rows = [
        "100,NEM12,202401200000,FROM,TO",
        *(
            "200,0123456789,E1B1Q1,1,E1,N1,9,KWH,30,",
            nem12_day(20240115, 2, "V"),
            "400,1,46,A,,",
            "400,47,48,N,,",
        ),
        *(
            "200,0123456789,E1B1Q1,2,B1,N1,9,WH,30,",
            nem12_day(20240115, 500, "V"),
            "400,1,46,A,,",
            "400,47,48,N,,",
        ),
        *("200,0123456789,E1B1Q1,3,Q1,N1,9,KVARH,30,", nem12_day(20240115, 7), "900"),
    ]
    site.add("\n".join(rows))
    assert site.totals() == {"0123456789": 46 * 1.5}
    assert site.readings()[0][:2] == (utc("2024-01-14 14:00"), utc("2024-01-14 14:30"))
    short = "\n".join([*rows[:2], nem12_day(20240115, 2, count=47)])
    assert "line 3: '300,20240115" in site.add(short, name="short.csv", status=1)


def nem12(*rows, suffix="E1"):
    return "\n".join(
        ["100,NEM12,202401200000,FROM,TO", f"200,N1,{suffix},1,{suffix},N1,9,KWH,30,", *rows, ""]
    )


@pytest.mark.parametrize(
    ("zone", "flags", "first"),
    [
        ("Australia/Sydney", ["--timezone", "Australia/Perth"], "2024-01-14 16:00"),
        ("Australia/Perth", [], "2024-01-14 16:00"),
        ("Australia/Sydney", ["--timezone", "UTC+9:30"], "2024-01-14 14:30"),
        ("Australia/Adelaide", ["--timezone", "Australia/Adelaide"], "2024-01-14 14:00"),
    ],
)
def test_nem12_is_in_the_standard_time_of_its_market(site, zone, flags, first):
    site.configure("", zone)
    site.add(nem12(nem12_day(20240115, 2)), *flags)
    assert site.readings()[0][0] == utc(first)


def test_nem12_leaves_out_forward_estimates(site):
    site.add(
        nem12(nem12_day(20240115, 2, "V"), "400,1,40,A,,", "400,41,48,E52,,", nem12_day(20240116, 9, "E52"))
    )
    assert site.values() == [2] * 40


def test_nem12s_later_update_wins_whatever_the_order_of_the_files(site):
    site.write("in/a.csv", nem12(nem12_day(20240115, 3, updated=20240201000000)))
    site.write("in/b.csv", nem12(nem12_day(20240115, 2), nem12_day(20240116, 1)))
    site.run("add", "meters", "in/*.csv")
    assert site.values() == [3] * 48 + [1] * 48


def test_nem12_reads_averaged_channels_unless_their_master_is_there(site):
    days = {"D1": 5, "A1": 2, "E1": 4}
    parts = [nem12(nem12_day(20240115, kwh), suffix=suffix) for suffix, kwh in days.items()]
    site.add("".join(parts[:2]))
    assert site.values() == [3] * 48
    site.add("".join(parts).replace("200,N1", "200,N2"), name="both.csv")
    assert site.totals()["N2"] == 2 * 48


def green_button(*channels):
    def entry(content, own, *related):
        links = f'<link rel="self" href="{own}"/>' + "".join(
            f'<link rel="related" href="{r}"/>' for r in related
        )
        return f"<entry>{links}<content>{content}</content></entry>"

    entries = [entry("<e:UsagePoint/>", "UsagePoint/0042")]
    for at, (flow, uom, power, values) in enumerate(channels):
        about = f"<e:flowDirection>{flow}</e:flowDirection>"
        about += f"<e:powerOfTenMultiplier>{power}</e:powerOfTenMultiplier>"
        readings = "".join(
            f"<e:IntervalReading><e:timePeriod><e:duration>3600</e:duration><e:start>{int(ts.timestamp())}</e:start>"
            f"</e:timePeriod><e:value>{value}</e:value></e:IntervalReading>"
            for (ts, _, _), value in zip(EXPECTED, values, strict=True)
        )
        reading = f"UsagePoint/0042/MeterReading/{at}"
        entries += [
            entry("<e:MeterReading/>", reading, f"ReadingType/{at}"),
            entry(f"<e:ReadingType>{about}<e:uom>{uom}</e:uom></e:ReadingType>", f"ReadingType/{at}"),
            entry(f"<e:IntervalBlock>{readings}</e:IntervalBlock>", f"{reading}/IntervalBlock/1"),
        ]
    return (
        f'<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">{"".join(entries)}</feed>'
    )


def test_green_button_scales_and_nets_its_channels(site):
    delivered, received, therms = (
        (1, 72, 0, [2500, 1250, 4000, 3125]),
        (19, 72, 3, [1] * 4),
        (1, 169, 0, [9] * 4),
    )
    site.add(green_button(delivered, received, therms), name="usage.xml")
    assert site.readings() == EXPECTED
    assert list(site.totals()) == ["0042"]


def test_green_button_keeps_apart_the_usage_points_of_two_customers(site):
    def feed(customer, watt_hours):
        text = green_button((1, 72, 0, [watt_hours] * 4)).replace("ReadingType/", f"ReadingType/{customer}")
        return text.replace("UsagePoint/0042", f"RetailCustomer/{customer}/UsagePoint/1")

    site.add(feed(5, 1000).removesuffix("</feed>") + feed(7, 2000).partition(">")[2], name="both.xml")
    site.add(feed(9, 3000), name="third.xml")
    assert site.totals() == {"5-1": 4, "7-1": 8, "9-1": 12}


def test_green_button_gives_gas_when_asked_for_it(site):
    text = green_button((1, 169, 0, [1] * 4))
    assert "--commodity gas" in site.add(text, status=1)
    site.add(text, "--commodity", "gas")
    assert site.values() == [29.3071] * 4


def test_parquet_may_name_its_zone_by_an_offset(site):
    times = pa.array([ts for ts, _, _ in EXPECTED], pa.timestamp("us", "+05:30"))
    pq.write_table(pa.table({"time": times, "kwh": VALUES}), content := io.BytesIO())
    site.add(content.getvalue())
    assert site.readings() == EXPECTED


@pytest.mark.parametrize(
    ("encoding", "name"), [("utf-8-sig", "Łódź"), ("cp1250", "Łódź"), ("utf-16-le", "東京")]
)
def test_a_named_encoding_is_used(site, encoding, name):
    text = hourly([f"{name},{value}" for value in VALUES], header="time,meter,kWh")
    site.add(text.encode(encoding), "--encoding", encoding)
    assert site.totals() == {name: 6.875}


def test_green_button_may_be_one_block_that_states_its_own_unit(site):
    readings = "".join(
        f"<IntervalReading><timePeriod><start>{int(ts.timestamp())}</start></timePeriod>"
        f"<value>{kwh}</value></IntervalReading>"
        for ts, _, kwh in EXPECTED
    )
    about = "<unitOfMeasure>kWH</unitOfMeasure><secondsPerInterval>3600</secondsPerInterval>"
    site.add(
        f"<entry><content><IntervalBlock><interval>{about}</interval>{readings}</IntervalBlock></content></entry>"
    )
    assert site.readings() == EXPECTED


def test_a_query_on_a_duckdb_file_is_read_again_at_each_load(site):
    path = site.folder / "dbt.duckdb"
    with duckdb.connect(path) as con:
        con.execute("create table usage (meter text, ts timestamptz, kwh decimal(9, 3))")
        con.executemany("insert into usage values ('007', ?, ?)", [row[::2] for row in EXPECTED])
    assert "needs a query" in site.run("add", "meters", path, status=2)
    site.run("add", "meters", path, "--query", "from usage")
    assert site.readings() == EXPECTED
    with duckdb.connect(path) as con:
        con.execute("update usage set kwh = 9 where kwh = 3")
    site.load()
    assert site.totals() == {"007": 12.875}
    assert "absent does not exist" in site.run("add", "meters", path, "--query", "from absent", status=1)


def test_a_glob_names_each_meter_after_its_file_and_picks_up_new_ones(site):
    for name in ("007", "café's"):
        site.write(f"in/{name}.csv", hourly(VALUES))
    site.run("add", "meters", "in/*.csv")
    site.write("in/late.csv", hourly([1, 2]))
    site.load()
    assert site.totals() == {"007": 6.875, "café's": 6.875, "late": 3}


def test_monthly_files_are_not_taken_for_as_many_meters(site):
    for month in (1, 2):
        site.write(f"in/{month}.csv", hourly(VALUES, f"2024-0{month}-15"))
    assert "--id" in site.run("add", "meters", "in/*.csv", status=1)
    site.run("add", "meters", "in/*.csv", "--id", "main")
    assert site.totals() == {"main": 13.75}


def test_a_postgres_query_is_read_again_at_each_load(site, postgres_url):  # noqa: F811
    with dbapi.connect(postgres_url, autocommit=True) as server, server.cursor() as cursor:
        cursor.execute("create table usage (meter text, at timestamptz, kwh numeric(9, 3))")
        for ts, _, value in EXPECTED:
            cursor.execute(f"insert into usage values ('007', '{ts}', {value})")
        cursor.execute("insert into usage values ('007', 'infinity', 1)")
        query = "select *, gen_random_uuid() as row_key, interval '1 hour' as length from usage;"
        site.run("add", "meters", postgres_url, "--query", query)
        assert site.readings() == EXPECTED
        site.load()
        cursor.execute("update usage set kwh = 9 where kwh = 3")
    site.load()
    assert site.totals() == {"007": 12.875}
    assert site.rows("select count(*) from loads.loads") == [(2,)]
    assert PASSWORD not in site.settings
    assert "does not exist" in site.run(
        "add", "meters", postgres_url, "--query", "select * from absent", status=1
    )


def test_a_password_in_an_address_is_refused_and_not_shown(site):
    output = site.run(
        "add", "meters", "postgresql://me:hunter2@127.0.0.1/db", "--query", "select 1", status=2
    )
    assert "PGPASSWORD" in output
    assert "hunter2" not in output + site.settings
