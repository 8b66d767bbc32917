"""`add` loads only what a file proves, and accounts for all that it says."""

import random
import shlex
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

from cli import main
from tests.sources.site import DAYS, HOUR, HOURS, LOAD, QUARTER, hourly, utc
from tests.sources.test_calendars import closed, ics
from tests.sources.test_weather import stored
from warehouse.sources.cells.words import LANGUAGES

# The time, the load, and then water, cost, temperature, reactive energy, status and an id.
HEADINGS = [
    ("Time", "Consumption", "Water", "Cost", "Temperature", "Reactive energy", "Status", "Meter ID"),
    ("Zeit", "Verbrauch", "Kaltwasser", "Kosten", "Außentemperatur", "Blindarbeit", "Status", "Zählernummer"),
    ("Horodate", "Consommation", "Eau", "Coût", "Température", "Énergie réactive", "État", "PRM"),
    ("Fecha", "Consumo", "Agua", "Importe", "Temperatura", "Reactiva", "Estado", "CUPS"),
    # The vocabulary has no word of these two.
    ("Aika", "Kulutus", "Vesi", "Hinta", "Lämpötila", "Loisenergia", "Tila", "Tunnus"),
    ("Zaman", "Tüketim", "Su", "Tutar", "Sıcaklık", "Endüktif", "Durum", "Sayaç"),  # noqa: RUF001
]
UNITS = [["m3", "gal", "L"], ["EUR", "$", "kr"], ["°C", "°F"], ["kVArh", "kvar"]]


def random_export(rng):
    """A file's text, the flags to add it with, and its total in kWh."""
    time, load, *names = rng.choice(HEADINGS)
    kwh = [rng.randrange(100, 9000) / 100 for _ in range(48)]
    unit, size = rng.choice([("kWh", 1), ("Wh", 1000), ("kW", 4), ("MJ/h", 14.4), ("", 1)])
    extras = [
        [rng.randrange(0, 300) for _ in kwh],
        [round(value * rng.choice([0.1, 0.3]), 2) for value in kwh],
        [rng.randrange(-50, 250) / 10 for _ in kwh],
        [round(value * rng.uniform(0.2, 0.4), 2) for value in kwh],
        rng.choices(rng.choice([["Actual", "Estimated"], [1, 2, 3]]), k=len(kwh)),
        [rng.choice(["1700000000011", "A-17", "4711"])] * len(kwh),
    ]
    columns = {time: [f"{datetime(2024, 1, 15) + at * QUARTER:%F %R}" for at in range(len(kwh))]}
    columns[f"{load} ({unit})" if unit else load] = [round(value * size, 4) for value in kwh]
    for at in rng.sample(range(len(extras)), rng.randint(1, 4)):
        has_unit = at < len(UNITS) and rng.random() < 0.6
        columns[f"{names[at]} ({rng.choice(UNITS[at])})" if has_unit else names[at]] = extras[at]
    order = rng.sample(list(columns), len(columns))
    rows = [order, *zip(*(columns[name] for name in order), strict=True)]
    flags = ["--commodity", "heat"] if "J" in unit else [] if unit else ["--unit", "kWh"]
    return "\n".join(",".join(map(str, row)) for row in rows), flags, sum(kwh)


def test_an_export_with_random_other_columns_gives_its_total_or_a_question(site):
    asked = 0
    for seed in range(80):
        text, flags, total = random_export(random.Random(seed))
        arguments = [
            "-p",
            str(site.folder),
            "add",
            "meters",
            str(site.write("m.csv", text)),
            "--dry-run",
            *flags,
        ]
        output = CliRunner().invoke(main, arguments, catch_exceptions=False).output
        asked += "Say which with" in output
        assert "Say which with" in output or f"total     {total:,.3f} kWh" in output, (
            f"{text[:300]}\n{output}"
        )
    # A third of the files are in a language that it does not know.
    assert asked < 30


def first_offer(question, flag):
    offers = question.partition("Say which with ")[2].rstrip(".\n").split(" or ")
    return shlex.split(next(offer for offer in offers if offer.startswith(flag)))


@pytest.mark.parametrize(
    ("unit", "kwh"),
    [("J", 1 / 3.6e6), ("MJ/h", 1 / 14.4), ("kBtu/hr", 0.293071 / 4), ("Gcal", 1163), ("ton-hr", 3.516853)],
)
def test_a_unit_means_what_it_says(site, unit, kwh):
    site.add(hourly([1000 * value for value in LOAD], header=f"time,Heat [{unit}]", step=QUARTER))
    assert site.totals() == {"m": pytest.approx(58000 * kwh, rel=1e-4)}


def test_a_load_with_an_unusual_unit_does_not_import_pint(site):
    site.add(hourly([f"{kwh},9" for kwh in LOAD], header="time,Heat (Gcal),Consumption (gal)"))
    site.write("m.csv", hourly(["1,9"] * 13, header="time,Heat (Gcal),Consumption (gal)"))
    script = (
        "import sys, pathlib\nfrom tests.sources.site import Site\n"
        "site = Site.__new__(Site)\nsite.folder = pathlib.Path(sys.argv[1])\nsite.load()\n"
        "print(site.totals(), 'pint' in sys.modules)"
    )
    command = [sys.executable, "-c", script, site.folder]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert done.stdout.endswith("{'m': 15119.0} False\n"), done.stderr


def test_a_column_never_takes_its_neighbours_unit(site):
    rows = [f"{kwh},{at * 7 % 5},{kwh + at % 2},{at * 3 % 7}" for at, kwh in enumerate(LOAD)]
    site.add(hourly(rows, header="time,Hall (kWh),Hall water (gal),Gym (kWh),Gym water (L/min)"))
    assert site.totals() == {"Hall": 58, "Gym": 64}
    text = hourly(rows, header="time,Hall (Wh),Annex,a,b")
    flags = ["--column", "a=Hall (Wh)", "--column", "b=Annex"]
    assert "volume for 'Annex'." in site.add(text, *flags, name="b.csv", status=1)
    assert "cannot be the unit of every" in site.add(text, *flags, "--unit", "kWh", name="b.csv", status=1)


def test_a_buildings_other_quantities_are_no_meters(site):
    rows = [f"{kwh},{at * 7 % 5},{kwh + at % 2},{at * 3 % 7}" for at, kwh in enumerate(LOAD)]
    site.add(hourly(rows, header="time,Hall,Hall water,Gym,Gym occupancy"), "--unit", "kWh")
    assert site.totals() == {"Hall": 58, "Gym": 64}


def test_bare_words_are_meters_only_on_the_users_word(site):
    text = hourly([f"{kwh},{at * 7 % 5}" for at, kwh in enumerate(LOAD)], header="time,Alpha,Beta")
    question = site.add(text, "--unit", "kWh", status=1)
    assert "'Alpha': 5 | 3 | 8 | 2 | 7" in question
    site.add(text, "--unit", "kWh", *first_offer(question, "--column"))
    assert set(site.totals()) == {"Alpha", "Beta"}


def test_a_volume_loses_to_the_energy_beside_it_and_shows_what_is_measured(site):
    site.add(hourly([f"{m3},{m3 * 11}" for m3 in LOAD], header="time,Volume (m3),Energy (kWh)"))
    assert (site.totals(), site.rows("select commodity from raw.meters")) == ({"m": 58 * 11}, [("gas",)])
    text = hourly([f"{m3},{m3 * 35}" for m3 in LOAD], header="time,Volume (m3),Energy (kWh)")
    assert "--commodity heat" in site.add(text, name="b.csv", status=1)


def test_generation_is_a_commodity_that_a_glob_leaves_out_of_a_group(site):
    site.add(hourly(LOAD, header="time,PV yield (kWh)"), name="roof.csv")
    site.add(hourly(LOAD, header="time,Consumption (kWh)"), name="solar house.csv")
    site.write("metercast.toml", site.settings + '[groups]\nall = ["*"]')
    site.load()
    assert dict(site.rows("select meter_id, commodity from raw.meters")) == {
        "roof": "generation",
        "solar house": "electricity",
    }
    assert site.rows("select meter_id from raw.groups") == [("solar house",)]


def test_two_unknown_words_that_split_the_rows_are_asked_about(site):
    rows = [f"{hour},{name},{kwh}" for hour in HOURS[:4] for name, kwh in (("osto", 5), ("myynti", 2))]
    text = "\n".join(["time,Suunta,kWh", *rows])
    question = site.add(text, status=1)
    assert "--meter Suunta" in question
    site.add(text, *first_offer(question, "--exports myynti"))
    assert site.values() == [3] * 4


def test_two_numbers_that_split_the_rows_are_asked_about(site):
    rows = [f"{hour},{code},{kwh}" for hour in HOURS[:4] for code, kwh in ((180, 5.5), (280, 2))]
    assert "--exports 280" in site.add("\n".join(["time,Code,kWh", *rows]), status=1)


def test_power_with_a_unit_never_loses_to_a_column_with_none(site):
    rows = [f"{kw},{at * 7 % 5}" for at, kw in enumerate(LOAD)]
    assert "--value 'Demand (kW)'" in site.add(hourly(rows, header="time,Demand (kW),Muu"), status=1)


def test_a_status_that_denies_a_fault_is_none(site):
    site.add(hourly(["5,No error", "3,Error", "4,No error"], header="time,kWh,Status"))
    assert site.values() == [5, 4]


def test_blocks_under_headers_of_their_own_are_netted(site):
    blocks = [
        hourly([kwh] * 24, f"2024-01-{day}", f"Day starting 2024-01-{day}\ntime,{side} (kWh)")
        for day in (15, 16)
        for side, kwh in (("Delivered", 5), ("Received", 2))
    ]
    site.add("".join(blocks[:2]))
    site.load("".join(blocks))
    assert site.values() == [3] * 48


@pytest.mark.parametrize(
    ("header", "first"),
    [
        ("Time (Europe/London),kWh", "2024-07-15 11:00"),
        ("Times are in local standard time\ntime,kWh", "2024-07-15 11:00"),
        ("All times UTC\ntime,kWh", "2024-07-15 12:00"),
        ("Printed 09:30 UTC\ntime,kWh", "2024-07-15 10:00"),
        ("Time (CET/CEST),kWh", "2024-07-15 10:00"),
    ],
)
def test_a_zone_in_a_heading_or_a_note_is_used(site, header, first):
    site.add(hourly(LOAD, "2024-07-15 12:00", header))
    assert site.readings()[0][0] == utc(first)


def test_a_zones_abbreviation_is_asked_about_only_where_it_matters(site):
    assert "--timezone UTC+01:00" in site.add(hourly(LOAD, "2024-07-15", "Time (CET),kWh"), status=1)
    text = hourly(LOAD, "2024-07-15", "Time zone: Pacific Standard Time\ntime,kWh")
    assert "UTC-08:00 or --timezone America/Los_Angeles" in site.add(text, status=1)
    site.add(hourly(LOAD, "2024-01-15", "Time (CET),kWh"))


def test_a_heading_may_spell_out_the_order_of_day_and_month(site):
    site.add("Date (MM/DD/YYYY),kWh\n01/02/2024 10:00,5\n01/02/2024 11:00,3\n")
    assert site.readings()[0][0] == utc("2024-01-02 09:00")


def test_rows_that_a_status_marks_as_faulty_are_set_aside_then_and_later(site):
    site.add(hourly(["5,{ok}", "3,{ok}"], header="time,kWh,Status"))
    site.write("m.csv", hourly(["5,{ok}", "3,{ok}", '3,"{down,stale}"', "4,{ok}"], header="time,kWh,Status"))
    assert "marks the row as no measurement" in site.reload()
    assert site.values() == [5, 3, 4]


def test_an_unknown_status_whose_rows_are_frozen_is_asked_about(site):
    text = hourly([*(f"{kwh},192" for kwh in LOAD), *["2,24"] * 4], header="time,kWh,Quality")
    site.add(text, *first_offer(site.add(text, status=1), "--skip"))
    assert site.values() == LOAD


def test_times_with_no_year_are_refused_and_those_before_1980_skipped(site):
    assert "have no year" in site.add("time,kWh\n08/01  01:00:00,5\n08/01  02:00:00,3\n", status=1)
    assert "before 1980 are skipped" in site.add(hourly(DAYS, "1979-12-30"))
    assert site.values() == DAYS[48:]


def test_a_reading_out_of_all_proportion_is_pointed_out(site):
    assert "m reads -54,221.000 kWh at 2024-01-16 05:00" in site.add(hourly([*DAYS[:30], -54221, *DAYS[31:]]))


@pytest.mark.parametrize(
    ("header", "variable", "expected"),
    [
        ("time,Taupunkttemperatur,Temperatur", "temperature", [9, 18]),
        ("time,Temp hi,Temp out", "temperature", [9, 18]),
        ("time,Temperature of tank,Temperature", "temperature", [9, 18]),
        ("time,Index,Value (°C)", "temperature", [9, 18]),
        (",°C,km/h\ntime,Temperature,Wind speed", "wind_speed", [2.5, 5]),
    ],
)
def test_the_likeliest_column_of_weather_is_taken(site, header, variable, expected):
    site.add(hourly(["2,9", "4,18"], header=header), kind="weather")
    assert stored(site, variable) == expected


def test_two_equally_likely_columns_are_asked_about_only_if_they_differ(site):
    header = "time,Temp north,Temp south,Humidity"
    site.add(hourly(["2,2,70", "4,4,80"], header=header), kind="weather", name="same.csv")
    question = site.add(hourly(["2,9,70", "4,18,80"], header=header), kind="weather", status=1)
    assert "or --column humidity=Humidity --column 'temperature=Temp south'" in question


@pytest.mark.parametrize("first", ["2024-01-{}", "2024,1,{}", "4711,2024-01-{}"])
def test_the_advice_for_a_day_in_each_row_with_no_header_keeps_every_hour(site, first):
    text = "".join(
        f"{first.format(15 + day)},{','.join(str(day + h / 2) for h in range(24))}\n" for day in range(3)
    )
    flags = ["--time", "column1", "--time", "column2", "--time", "column3"] * (first.count(",") == 2)
    question = site.add(text, *flags, kind="weather", status=1)
    site.add(text, *flags, *first_offer(question, "--column t"), kind="weather")
    assert stored(site, "temperature") == [day + hour / 2 for day in range(3) for hour in range(24)]


def test_an_academic_calendar_is_offered_its_recesses(site):
    events = {"Autumn recess": 14, "Deadline for grades": 21, "Founders' holiday": 28}
    text = ics(*(f"DTSTART;VALUE=DATE:202410{day}\nSUMMARY:{title}" for title, day in events.items()))
    site.add(text, *first_offer(site.add(text, kind="calendar", status=1), "--closed-when"), kind="calendar")
    assert [day.day for day in closed(site)] == [14, 28]
    assert site.rows("from raw.calendar where not is_closed") == []


def test_a_dry_run_shows_rows_and_the_mean_day_and_changes_nothing(site):
    before = site.settings
    output = site.add(hourly([4] * 12 + [12] + [4] * 11, header="time,Wh"), "--dry-run")
    assert (
        "line 2    2024-01-15 00:00 | 4\n    stored  2024-01-14 23:00 to 01-15 00:00 UTC: 0.004 kWh" in output
    )
    assert f"0.012 {' ' * 24}##\n" in output
    assert site.settings == before
    assert not (site.folder / ".metercast").exists()


def test_typed_numbers_are_not_read_as_text(site):
    times = [datetime(2024, 1, 15, tzinfo=UTC) + at * HOUR for at in range(4)]
    pl.DataFrame({"time": times, "kwh": [1.234, None, float("inf"), 0.5]}).write_parquet(
        site.folder / "m.parquet"
    )
    assert "'inf' is not a number" in site.run("add", "meters", "m.parquet", "--decimal", ",")
    assert [(ts, kwh) for ts, _, kwh in site.readings()] == [(times[0], 1.234), (times[3], 0.5)]


def test_every_language_uses_the_keys_of_english_and_has_twelve_months_or_none():
    for language in LANGUAGES.values():
        assert language.keys() <= LANGUAGES["en"].keys()
        assert language.get("months", "," * 11).count(",") == 11
