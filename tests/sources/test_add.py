import tomllib

import pytest

from tests.running import metercast
from tests.sources.site import hourly, utc
from warehouse.config.project import read_project
from warehouse.sources.add import add_source

LOAD = [5, 3, 8, 2]
DOUBTFUL_DAY = "time,kWh\n01/02/2024 10:00,5\n01/02/2024 11:00,3\n"


def test_init_writes_a_project_and_never_overwrites_one(tmp_path):
    folder = tmp_path / "new"
    metercast(".", "init", folder, "--timezone", "europe/rome", "--resolution", "15m", "--holidays", "it")
    settings = {"timezone": "Europe/Rome", "resolution": "15m", "horizon": "48h", "holidays": "IT"}
    assert tomllib.loads((folder / "metercast.toml").read_text()) == {"project": settings}
    assert "already has" in metercast(".", "init", folder, "--timezone", "UTC", status=1).output


def test_init_keeps_the_warehouse_out_of_git_and_an_existing_gitignore_whole(tmp_path):
    (tmp_path / ".gitignore").write_text("target/")
    metercast(".", "init", tmp_path, "--timezone", "UTC")
    assert (tmp_path / ".gitignore").read_text() == "target/\n/.metercast/\n/published/\n"


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ([], "--timezone"),
        (["--timezone", "Madrid"], "Did you mean Europe/Madrid?"),
        (["--timezone", "UTC", "--holidays", "ES-CLL"], "Did you mean ES-CL?"),
    ],
)
def test_init_refuses_wrong_flags_and_writes_nothing(tmp_path, flags, advice):
    assert advice in metercast(".", "init", tmp_path / "new", *flags, status=2).output
    assert not (tmp_path / "new").exists()


def test_add_prints_what_it_understood_and_writes_explicit_settings(site):
    site.configure("# Ask facilities first.\n[train]\nseed = 3  # lucky\n")
    before = site.settings
    output = site.add("Fecha;Potencia (kW)\n15/01/2024 00:00;1,5\n15/01/2024 00:30;2,5\n15/01/2024 01:30;4\n")
    for line in (
        "meters    m ",
        "2024-01-14 23:00 to 2024-01-15 01:00 UTC",
        "30m",
        "kW, mean power",
        "4.000 kWh",
        "1, of 0.5 hours",
    ):
        assert line in output
    assert site.settings.startswith(before)
    assert tomllib.loads(site.settings)["meters"] == [
        {
            **{
                "path": "m.csv",
                "id": "m",
                "time": "Fecha",
                "time_format": "%d/%m/%Y %H:%M",
                "stamp": "start",
            },
            **{
                "interval": "30m",
                "value": "Potencia (kW)",
                "unit": "kW",
                "decimal": ",",
                "new_columns": True,
            },
        }
    ]


@pytest.mark.parametrize(
    ("text", "flag", "answer", "first"),
    [
        (DOUBTFUL_DAY, "--time-format", "%m/%d/%Y %H:%M", ("2024-01-02 09:00", 5)),
        (hourly(LOAD, header="time,load"), "--unit", "Wh", ("2024-01-14 23:00", 0.005)),
        (hourly(["1.234", "987"]).replace(",", ";"), "--decimal", ",", ("2024-01-14 23:00", 1234)),
        (hourly(LOAD * 3, "2024-03-30 20:00"), "--timezone", "UTC", ("2024-03-30 20:00", 5)),
        (
            hourly(["5,1", "3,2"], header="time,Energy kWh,Load kWh"),
            "--value",
            "Load kWh",
            ("2024-01-14 23:00", 1),
        ),
        (hourly([5]), "--interval", "15m", ("2024-01-14 23:00", 5)),
    ],
)
def test_an_ambiguous_file_fails_naming_the_flag_that_settles_it(site, text, flag, answer, first):
    before = site.settings
    assert f"Say which with {flag} " in site.add(text, status=1)
    assert site.settings == before
    site.add(text, flag, answer)
    assert site.readings()[0][::2] == (utc(first[0]), first[1])


def test_at_a_terminal_it_asks(site):
    site.write("m.csv", DOUBTFUL_DAY.replace("kWh", "load"))
    answers = {"--time-format": 0, "--unit": 1}
    add_source(
        read_project(site.folder), "meters", "m.csv", {}, lambda flag, choices: [choices[answers.pop(flag)]]
    )
    assert not answers
    assert site.readings()[0][::2] == (utc("2024-02-01 09:00"), 5)


def test_adding_a_file_again_corrects_its_settings_in_place(site):
    site.add(hourly(LOAD), "--id", "main", "--delay", "1d")
    site.write("metercast.toml", site.settings.replace('id = "main"', 'id = "main"  # by the gate'))
    site.add(hourly(LOAD), "--unit", "MWh")
    assert site.totals() == {"main": 18000}
    assert site.settings.count("[[meters]]") == 1
    assert "# by the gate" in site.settings
    assert site.rows("select delay_seconds from raw.meters") == [(86400,)]


def test_sites_keep_their_own_zone_and_holidays(site):
    site.add(hourly(LOAD), "--timezone", "UTC", "--holidays", "ES", name="here.csv")
    site.add(hourly(LOAD), "--timezone", "America/New_York", "--holidays", "US-NY", name="there.csv")
    assert site.rows("select meter_id, timezone, holidays from raw.meters order by all") == [
        ("here", "Europe/Madrid", "ES"),
        ("there", "America/New_York", "US-NY"),
    ]
    assert site.rows("select hour(min(ts)) from raw.readings group by meter_id order by meter_id") == [
        (0,),
        (5,),
    ]
    assert site.rows("select holidays from raw.holidays where day = '2023-07-04'") == [("US-NY",)]


def test_a_flag_that_the_load_refuses_leaves_the_project_as_it_was(site):
    before = site.settings
    assert "no weather has the station 'roof'" in site.add(hourly(LOAD), "--station", "roof", status=1)
    assert (site.settings, site.values()) == (before, [])


def test_what_add_loads_is_what_the_settings_that_it_writes_give(site):
    days = "".join(f"2024-01-{day},{day}\n" for day in range(13, 23))
    site.add(f"date,temperature (C)\n{days}", "--stamp", "end", "--timezone", "UTC", kind="weather")
    # With period = "1d", a day's weather belongs to its own date, whichever end the stamps mark.
    assert 'period = "1d"' in site.settings
    assert site.rows("select bool_and(day(ts) = value) from raw.weather") == [(True,)]


def test_the_summary_spells_out_a_long_gap(site):
    later = hourly(LOAD, "2025-06-01 00:00").partition("\n")[2]
    # 503 days lie between the starts, less four readings and the hour that summer time takes.
    assert "1, of 12,067 hours in all" in site.add(hourly(LOAD) + later)
