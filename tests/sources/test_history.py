import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sources.site import HOUR, METER, hourly, utc
from warehouse.errors import MetercastError

STATE = ["raw.readings", "raw.meters", "loads.records", "loads.loads", "loads.files", "loads.sources"]


@pytest.fixture
def loaded(site):
    site.configure(METER)
    site.load(hourly([1, 2, 3, 4]))
    return site


def state(site):
    return [site.rows(f"from {table} order by all") for table in STATE]


def test_loading_twice_writes_nothing_and_imports_nothing_heavy(loaded):
    before = (loaded.folder / ".metercast/warehouse.duckdb").read_bytes()
    script = (
        "import sys, pathlib\n"
        "from warehouse import database\nfrom warehouse.config import project\n"
        "from warehouse.sources.load.loader import load_sources\n"
        "site = project.read_project(pathlib.Path(sys.argv[1]))\n"
        "with database.connect(site) as con: load_sources(con, site)\n"
        "print({'polars', 'pyarrow', 'pandas', 'holidays'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, loaded.folder],
        capture_output=True,
        text=True,
        cwd=Path(__file__).parents[2],
    )
    assert (done.stdout, done.stderr) == ("set()\n", "")
    assert (loaded.folder / ".metercast/warehouse.duckdb").read_bytes() == before


def test_an_edit_that_keeps_size_and_time_is_noticed(loaded):
    path = loaded.folder / "m.csv"
    status = path.stat()
    loaded.write("m.csv", hourly([1, 2, 9, 4]))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    loaded.load()
    assert loaded.values() == [1, 2, 9, 4]


def test_a_rolling_export_adds_to_history_and_state_grows_only_with_it(loaded):
    for hour in range(1, 4):
        loaded.load(hourly(range(hour + 1, hour + 5), f"2024-01-15 0{hour}:00"))
    assert loaded.values() == [1, 2, 3, 4, 5, 6, 7]
    assert loaded.rows("select count(*) from loads.records") == [(7,)]


def test_a_file_of_few_rows_takes_its_interval_from_history(loaded):
    loaded.load(hourly([5], "2024-01-15 04:00"))
    loaded.load(hourly([6, 7], "2024-01-15 05:00", step=3 * HOUR))
    assert [(until - ts, kwh) for ts, until, kwh in loaded.readings()[4:]] == [
        (HOUR, 5),
        (HOUR, 6),
        (HOUR, 7),
    ]


def test_a_path_that_matches_nothing_fails_at_every_load(loaded):
    loaded.configure(METER.replace("m.csv", "typo.csv"))
    for _ in range(2):
        (failure,) = loaded.load(keep_going=True)
        assert failure.startswith("No file matches typo.csv")
    assert loaded.values() == [1, 2, 3, 4]


def test_a_correction_wins_and_the_old_value_is_kept_with_its_load_time(loaded):
    loaded.load(hourly([1, 20, 3, 4]))
    assert loaded.values() == [1, 20, 3, 4]
    old, new = loaded.rows("select value, loaded_at from loads.history where hour(ts) = 0 order by load_id")
    assert (old[0], new[0]) == (2, 20)
    assert old[1] < new[1]


def test_a_value_may_be_corrected_back(loaded):
    loaded.load(hourly([1, 20, 3, 4]))
    loaded.load(hourly([1, 2, 3, 4]))
    assert loaded.values() == [1, 2, 3, 4]


def test_neither_a_blank_nor_a_declared_missing_value_erases_a_number(loaded):
    loaded.configure(METER + 'missing = [0, "gone"]')
    loaded.load(hourly(["", "n/a", 0, "gone", 5]))
    assert loaded.values() == [1, 2, 3, 4, 5]


def test_a_file_that_grows_does_not_undo_another_files_correction(site):
    site.configure(METER.replace("m.csv", "*.csv"))
    site.load(hourly([1, 2, 3]))
    site.write("fix.csv", hourly([20, 30], "2024-01-15 01:00"))
    site.load()
    site.load(hourly([1, 2, 3, 4]))
    assert site.values() == [1, 20, 30, 4]


def test_finer_readings_replace_the_coarse_ones_that_they_overlap(loaded):
    loaded.load(hourly([0.5] * 4, "2024-01-15 01:00", step=HOUR / 4))
    assert loaded.values() == [1, 0.5, 0.5, 0.5, 0.5, 3, 4]


@pytest.mark.parametrize(
    ("settings", "first", "scale"),
    [
        (METER.replace('"kWh"', '"MWh"'), "2024-01-14 23:00", 1000),
        (METER + 'timezone = "UTC"', "2024-01-15 00:00", 1),
        (METER + 'stamp = "end"', "2024-01-14 22:00", 1),
        (METER.replace('id = "m"', 'id = "renamed"'), "2024-01-14 23:00", 1),
    ],
)
def test_corrected_settings_reach_overwritten_history_without_doubling_it(loaded, settings, first, scale):
    loaded.load(hourly([3, 4, 5, 6], "2024-01-15 02:00"))
    loaded.configure(settings)
    loaded.load()
    assert loaded.readings() == [
        (utc(first) + at * HOUR, utc(first) + (at + 1) * HOUR, (at + 1) * scale) for at in range(6)
    ]
    assert loaded.rows("select count(*) from loads.records") == [(6,)]


def test_a_corrected_zone_brings_back_a_row_that_the_wrong_one_skipped(site):
    site.configure(METER)
    site.load(hourly([1, 2, 3, 4], "2024-03-31 00:00"))
    site.load(hourly([5, 6], "2024-03-31 04:00"))
    site.configure(METER + 'timezone = "UTC"')
    site.load()
    assert [(ts.hour, kwh) for ts, _, kwh in site.readings()] == [(hour, hour + 1) for hour in range(6)]


def test_a_corrected_date_order_leaves_nothing_of_the_wrong_one(site):
    site.configure(METER + 'time_format = "%d/%m/%Y %H:%M"')
    site.load("time,kwh\n01/02/2024 10:00,1\n01/02/2024 11:00,2\n")
    site.load("time,kwh\n01/03/2024 10:00,3\n01/03/2024 11:00,4\n")
    site.configure(METER + 'time_format = "%m/%d/%Y %H:%M"')
    site.load()
    assert [(ts.month, ts.day, kwh) for ts, _, kwh in site.readings()] == [
        (1, 2, 1),
        (1, 2, 2),
        (1, 3, 3),
        (1, 3, 4),
    ]


def test_history_outlives_a_renamed_column_a_moved_file_and_a_deleted_one(loaded):
    loaded.configure(METER.replace('"kwh"', '"energy"'))
    loaded.load(hourly([5, 6], "2024-01-15 04:00", header="time,energy"))
    (loaded.folder / "m.csv").rename(loaded.folder / "new.csv")
    loaded.configure(METER.replace('"kwh"', '"energy"').replace("m.csv", "new.csv"))
    loaded.load()
    (loaded.folder / "new.csv").unlink()
    loaded.load()
    assert loaded.values() == [1, 2, 3, 4, 5, 6]


def test_a_file_named_by_mistake_leaves_nothing_behind(loaded):
    loaded.write("right.csv", hourly([7, 8]))
    loaded.configure(METER.replace("m.csv", "right.csv"))
    loaded.load()
    assert loaded.values() == [7, 8]


def test_a_source_that_is_taken_out_and_put_back_keeps_its_history(loaded):
    loaded.load(hourly([5, 6], "2024-01-15 04:00"))
    loaded.configure("")
    loaded.load()
    assert loaded.rows("from raw.meters") == loaded.values() == []
    loaded.configure(METER)
    loaded.load()
    assert loaded.values() == [1, 2, 3, 4, 5, 6]


def test_unload_brings_back_what_a_bad_load_replaced_and_can_be_undone(loaded):
    loaded.load(hourly([3000, 4000, 5000], "2024-01-15 02:00"))
    assert loaded.run("loads").splitlines()[-1].split()[0] == "2"
    loaded.run("unload", 2)
    loaded.load()
    assert loaded.values() == [1, 2, 3, 4]
    loaded.run("unload", 2, "--undo")
    assert loaded.values() == [1, 2, 3000, 4000, 5000]
    assert "no load 9" in loaded.run("unload", 9, status=1)


def test_unload_keeps_what_a_later_load_said_again(loaded):
    loaded.load(hourly([3, 4, 5], "2024-01-15 02:00"))
    loaded.run("unload", 1)
    loaded.load()
    assert loaded.values() == [3, 4, 5]


def test_a_file_that_fails_changes_nothing_and_others_load_only_on_request(loaded):
    loaded.configure(METER + METER.replace("m.csv", "other.csv").replace('"m"', '"other"'))
    loaded.write("other.csv", hourly([7, 8]))
    loaded.write("m.csv", "when,what\n1,2\n")
    before = state(loaded)
    with pytest.raises(MetercastError, match=r"m\.csv has no column"):
        loaded.load()
    assert state(loaded) == before
    (failure,) = loaded.load(keep_going=True)
    assert failure.startswith("m.csv")
    assert loaded.totals() == {"m": 10, "other": 15}
    assert loaded.load(hourly([1, 2, 3, 4, 5]), keep_going=True) == []
    assert loaded.totals() == {"m": 15, "other": 15}


def test_a_load_that_dies_midway_leaves_the_last_one_whole(loaded, monkeypatch):
    before = state(loaded)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "warehouse.sources.load.refresh.ProjectTables",
            lambda *_, **__: (_ for _ in ()).throw(KeyboardInterrupt),
        )
        loaded.load(hourly([9, 9, 9, 9, 9]))
    assert state(loaded) == before
    loaded.load()
    assert loaded.values() == [9] * 5


def test_files_loaded_together_each_take_their_interval_from_the_one_before(site):
    """Later files are parsed before the earlier ones are stored, when that interval is still a guess."""
    site.configure(METER.replace("m.csv", "day_*.csv"))
    for day in range(1, 8):
        site.write(f"day_{day}.csv", hourly([day] * 24, f"2024-01-{day:02} 00:00"))
    site.write("day_8.csv", hourly([8] * 96, "2024-01-08 00:00", step=HOUR / 4))
    site.write("day_9.csv", hourly([9], "2024-01-09 00:00"))
    site.write("day_10.csv", "time,volts\n2024-01-10 00:00,230\n")
    [failure] = site.load(keep_going=True)
    assert failure.startswith("day_10.csv has no column 'kwh'")
    lengths = {(kwh, until - ts) for ts, until, kwh in site.readings()}
    assert lengths == {*((day, HOUR) for day in range(1, 8)), (8, HOUR / 4), (9, HOUR / 4)}


def test_build_gives_each_of_many_files_its_own_readings(site):
    site.configure(METER.replace("m.csv", "day_*.csv"))
    for day in range(1, 8):
        site.write(f"day_{day}.csv", hourly([day] * 24, f"2024-01-{day:02} 00:00"))
    printed = site.run("build", "--no-check")
    assert all(f"day_{day}.csv: 24 new readings" in printed for day in range(1, 8))
    assert site.values() == [day for day in range(1, 8) for _ in range(24)]
