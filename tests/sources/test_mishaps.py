"""Ordinary mishaps with files must not give a wrong number."""

import os
import random
import shutil
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from tests.sources.site import HOUR, METER, hourly, utc

LOAD = [5, 3, 8, 2, 7, 4]


def load_by_command(site):
    """Any `add` loads every source, and is far quicker than `build`."""
    return site.add("2024-12-25\n", kind="calendar", name="closed.csv")


def padded(now, real, zeros):
    """An export in UTC whose first `real` hours end at the last full hour."""
    first = now.replace(minute=0, second=0, microsecond=0, tzinfo=None) - real * HOUR
    return hourly([5] * real + [0] * zeros, first.isoformat())


def test_rows_after_the_present_are_set_aside_until_the_file_says_them_again(site, monkeypatch):
    now = datetime.now(UTC)
    site.configure(METER + 'timezone = "UTC"')
    site.write("m.csv", padded(now - timedelta(days=2), 24, 5 * 24))
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: (now - timedelta(days=2)).timestamp())
        assert "had not passed when the file was written" in site.run("build")
    assert sum(site.values()) == 120
    # The hour under way counts as over from two minutes before its end.
    assert len(site.values()) in (24, 25)
    before = site.values()
    load_by_command(site)
    assert site.values() == before
    site.write("m.csv", padded(now - HOUR, 71, 0))
    load_by_command(site)
    assert site.values() == [5] * 71


def test_padding_never_moves_the_newest_reading_past_the_present(site):
    site.add(padded(datetime.now(UTC), 48, 72), "--timezone", "UTC")
    assert site.readings()[-1][1] <= datetime.now(UTC) + timedelta(minutes=2)


def test_padding_stays_out_of_a_copy_that_is_made_days_later(site):
    written = datetime.now(UTC) - timedelta(days=6)
    path = site.write("m.csv", padded(written - timedelta(days=1), 48, 5 * 24))
    os.utime(path, (written.timestamp(), written.timestamp()))
    assert "zeros that pad the file" in site.run("add", "meters", path, "--timezone", "UTC")
    assert site.values() == [5] * 48


def test_a_false_date_on_a_file_loses_no_reading(site):
    os.utime(site.write("m.csv", hourly([5, 3, 0, 0, 0])), (0, 0))
    site.run("add", "meters", site.folder / "m.csv")
    assert site.values() == [5, 3, 0, 0, 0]


@pytest.mark.parametrize("mishap", [shutil.move, shutil.copy])
def test_an_old_export_under_another_name_does_not_undo_a_correction(site, mishap):
    site.configure(METER.replace("m.csv", "**/*.csv"))
    site.write("jan.csv", hourly([1, 2, 3]))
    site.write("jan_fixed.csv", hourly([20, 30], "2024-01-15 01:00"))
    site.reload()
    (site.folder / "archive").mkdir()
    mishap(site.folder / "jan.csv", site.folder / "archive/old.csv")
    site.reload()
    assert site.values() == [1, 20, 30]
    site.configure(METER.replace("m.csv", "**/*.csv").replace('"kWh"', '"MWh"'))
    site.reload()
    assert site.values() == [1000, 20000, 30000]


@pytest.mark.parametrize(("names", "rows"), [("abcd", 1), ("abcd", 4), ("aaaa", 1)])
def test_a_file_for_each_hour_keeps_both_passes_of_the_autumn_hour(site, names, rows):
    site.configure(METER.replace("m.csv", "*.csv") + f'interval = "{60 // rows}m"')
    for kwh, (name, hour) in enumerate(zip(names, (1, 2, 2, 3), strict=True), 1):
        site.write(f"{name}.csv", hourly([kwh] * rows, f"2024-10-27 0{hour}:00", step=HOUR / rows))
        site.load()
    site.write("metercast.toml", site.settings + "\nmissing = -1")
    site.reload()
    first = utc("2024-10-26 23:00")
    assert [(ts, kwh) for ts, _, kwh in site.readings()] == [
        (first + at * HOUR / rows, at // rows + 1) for at in range(4 * rows)
    ]


@pytest.mark.parametrize("cut", ["hall", "hall_2"])
def test_a_half_written_name_leaves_no_meter_and_no_reading(site, cut):
    text = hourly(["1,hall_2"] * 3, header="time,kwh,meter")
    text += hourly(["7,hall_21"] * 4, header="").lstrip()
    site.add(text[: text.rindex(cut) + len(cut)])
    assert set(site.totals()) == {"hall_2", "hall_21"}
    site.write("m.csv", text)
    site.reload()
    assert site.totals() == {"hall_2": 3, "hall_21": 28}


def database(site, rows):
    with duckdb.connect(site.folder / "db.duckdb") as con:
        con.execute("create or replace table usage as select unnest($1) as time, unnest($2) as kwh", rows)


def test_a_narrower_query_keeps_the_history_that_it_no_longer_gives(site):
    database(site, [[datetime(2024, 1, 15, hour) for hour in range(6)], LOAD])
    site.run("add", "meters", "db.duckdb", "--query", "from usage", "--id", "m")
    site.write("metercast.toml", site.settings.replace("from usage", "from usage where hour(time) > 3"))
    assert "earlier reading" not in site.reload()
    assert site.values() == LOAD
    assert site.rows("select count(*) from loads.history") == [(6,)]


@pytest.mark.parametrize("paths", [("2023.csv", "2024.csv"), ("20*.csv", "2024*.csv")])
def test_a_path_that_moves_on_to_later_files_keeps_the_earlier_ones_history(site, paths):
    site.write("2023.csv", hourly([1, 2], "2023-12-31 22:00"))
    site.write("2024.csv", hourly([3, 4], "2024-01-01 00:00"))
    for path in paths:
        site.configure(METER.replace("m.csv", path))
        site.reload()
    assert site.values() == [1, 2, 3, 4]


def test_readings_that_an_edit_takes_out_are_not_said_to_have_changed(site):
    site.add(hourly(["1,2", "2,4"], header="time,Hall (kWh),Gym (kWh)"), "--no-new-columns")
    site.write("metercast.toml", site.settings.replace('Gym = "Gym (kWh)"', ""))
    assert "2 earlier readings left the tables" in site.reload()


class Mishaps:
    """A site with exports under a glob, a database and a table of bookings, and what each should give."""

    def __init__(self, site, seed):
        self.site, self.rng = site, random.Random(seed)
        self.kwh, self.stored, self.bookings = {}, {}, {100: 1, 101: 2}
        self.since = self.files = self.hours = 0
        self.export()
        self.insert()
        self.book()
        self.narrow()

    def export(self, hours=None):
        if hours is None:
            hours = range(self.hours, self.hours + 3)
            self.hours += 3
        new = {
            (meter, hour): self.rng.randrange(10, 999) for hour in hours for meter in ("hall_2", "hall_21")
        }
        self.kwh |= new
        rows = "".join(f"{stamp(hour)},{kwh},{meter}\n" for (meter, hour), kwh in new.items())
        return self.site.write(self.new_name("in"), f"time,kwh,meter\n{rows}")

    def correct(self):
        first = self.rng.randrange(self.hours - 1)
        self.export(range(first, first + 2))

    def half_write(self):
        path = self.export()
        whole = path.read_bytes()
        path.write_bytes(whole[: -self.rng.randrange(2, 26)])
        self.site.load(keep_going=True)
        path.write_bytes(whole)

    def move(self, action=shutil.move):
        old = self.rng.choice(sorted(self.site.folder.glob("in/**/*.csv")))
        new = self.site.folder / self.new_name("in/archive")
        new.parent.mkdir(exist_ok=True)
        action(old, new)

    def copy(self):
        self.move(shutil.copy2)

    def insert(self):
        self.stored |= {
            hour: self.rng.randrange(1, 99) for hour in range(len(self.stored), len(self.stored) + 3)
        }
        database(self.site, [list(map(stamp, self.stored)), list(self.stored.values())])

    def narrow(self):
        query = f"from usage where time >= '{stamp(self.since)}'"
        self.site.configure(
            METER.replace("m.csv", "in/**/*.csv").replace('id = "m"', 'meter = "meter"\ninterval = "1h"')
            + METER.replace('"m.csv"', f'"db.duckdb"\nquery = "{query}"')
            + '[[tables]]\nname = "bookings"\npath = "b.csv"\ntime = "time"\ninterval = "1h"\n'
            + "known_ahead = true"
        )
        self.since = self.rng.randrange(len(self.stored) - 1)

    def book(self):
        self.bookings[self.rng.randrange(100, 110)] = self.rng.randrange(1, 50)
        self.cancel(0)

    def cancel(self, most=1):
        for hour in self.rng.sample(sorted(self.bookings), min(most, len(self.bookings))):
            del self.bookings[hour]
        rows = "".join(f"{stamp(hour)},{guests}\n" for hour, guests in sorted(self.bookings.items()))
        self.site.write("b.csv", f"time,guests\n{rows}")

    def new_name(self, folder):
        self.files += 1
        return f"{folder}/{self.rng.choice('az')}{self.files}.csv"


def stamp(hour):
    return datetime(2024, 1, 15) + hour * HOUR


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_mishaps_leaves_the_latest_word_on_each_value(site, seed):
    world = Mishaps(site, seed)
    site.reload()
    mishaps = ["export", "correct", "half_write", "move", "copy", "insert", "narrow", "book", "cancel"] * 2
    world.rng.shuffle(mishaps)
    hour = "date_diff('hour', timestamptz '2024-01-14 23:00Z', ts)"
    for mishap in mishaps:
        getattr(world, mishap)()
        site.load()
        readings = {
            (meter, at): kwh
            for meter, at, kwh in site.rows(f"select meter_id, {hour}, kwh from raw.readings")
        }
        assert readings == world.kwh | {("m", at): kwh for at, kwh in world.stored.items()}, mishap
        assert dict(site.rows(f"select {hour}, guests from raw.bookings")) == world.bookings, mishap


def with_flag(rows):
    return hourly([f"{kwh},{kwh + 9},0" for kwh in rows], header="time,Energy kWh,Temp,Holiday")


def test_a_calendar_takes_no_numbers_unless_they_are_named(site):
    site.add(with_flag(LOAD), kind="calendar")
    assert site.rows("from raw.plans") == []
    assert site.rows("from raw.calendar") == []


def test_a_column_that_a_meter_reads_is_never_known_ahead(site):
    site.add(with_flag(LOAD), "--column", "e=Energy kWh", "--column", "t=Temp", kind="calendar")
    assert "cannot be known ahead" in site.add(with_flag(LOAD))
    assert site.rows("select distinct name from raw.plans") == [("t",)]
    site.add(with_flag(LOAD), kind="weather")
    assert site.rows("from raw.plans") == []
    assert "cannot be known ahead" in site.add(
        with_flag(LOAD), "--column", "e=energy kwh", kind="calendar", status=1
    )


@pytest.mark.parametrize(
    ("header", "first", "later", "net"),
    [
        ("time,Import kWh,Export kWh", "1,", "1,10", -9),
        ("time,Day kWh,Night kWh", "1,", "1,10", 11),
        ("time,Import T1 kWh,Import T2 kWh,Export T1 kWh,Export T2 kWh", "1,,,", "1,2,4,8", -9),
    ],
)
def test_a_column_that_is_empty_at_first_counts_once_it_fills(site, header, first, later, net):
    site.add(hourly([first] * 3, header=header))
    site.write("m.csv", hourly([first] * 3 + [later], header=header))
    load_by_command(site)
    assert site.values() == [1, 1, 1, net]


def test_an_export_column_that_appears_later_is_subtracted(site):
    site.add(hourly([1, 2, 1], header="time,Import kWh"))
    site.load(hourly(["1,", "2,", "1,", "3,10"], header="time,Import kWh,Export kWh"))
    assert site.values() == [1, 2, 1, -7]


def test_meters_come_and_go_in_a_file_with_a_column_each(site):
    site.add(hourly(["1,2,3", "2,4,6"], header="time,Hall (kWh),Gym (kWh),Total (kWh)"))
    site.write(
        "m.csv", hourly(["1,7,8,ok"] * 2, "2024-01-15 02:00", "time,Hall (kWh),Lab (kWh),Total (kWh),Remark")
    )
    assert "has no column 'Gym (kWh)' any more" in load_by_command(site)
    assert site.totals() == {"Hall": 5, "Gym": 6, "Lab": 14}


ONE_METER = METER.replace('"kwh"', '"Import kWh"')
WIDE = '[[meters]]\npath = "m.csv"\ntime = "time"\nunit = "kWh"\ncolumns = {Hall = "Hall"}\n'
GAINS = [(ONE_METER, "time,Import kWh,Export kWh"), (WIDE, "time,Hall,Lab")]


@pytest.mark.parametrize(
    ("gain", "totals"), [(GAINS[0], {"m": 120 - 480}), (GAINS[1], {"Hall": 120, "Lab": 480})]
)
def test_a_column_that_fills_is_read_without_new_columns_and_stays_read_as_the_file_rolls_on(
    site, gain, totals
):
    settings, header = gain
    site.configure(settings)
    for day, rows in (
        (15, ["1,"] * 48),
        (16, ["1,"] * 48),
        (17, ["1,"] * 24 + ["1,10"] * 24),
        (19, ["1,10"] * 24),
    ):
        site.write("m.csv", hourly(rows, f"2024-01-{day}", header))
        load_by_command(site)
    assert site.totals() == totals


def test_a_column_that_filled_before_the_last_load_is_read_from_where_it_began(site):
    header = GAINS[0][1]
    site.configure(ONE_METER)
    site.load(hourly(["1,"] * 3, header=header))
    site.load(hourly(["1,"] * 5, header=header))
    site.load(hourly(["1,"] * 4 + ["1,10"] * 2, header=header))
    assert site.values() == [1, 1, 1, 1, -9, -9]


@pytest.mark.parametrize(("settings", "header"), GAINS)
def test_a_column_that_was_left_out_on_purpose_stays_out_through_a_gap(site, settings, header):
    site.configure(settings)
    site.load(hourly(["1,10"] * 24, header=header))
    site.load(hourly(["1,"] * 30 + ["1,10"] * 18, "2024-01-16", header))
    site.load(hourly(["1,"] * 30 + ["1,10"] * 42, "2024-01-16", header))
    assert list(site.totals().values()) == [96]


def test_a_column_that_fills_is_not_read_where_new_columns_is_false(site):
    site.configure(ONE_METER + "new_columns = false")
    site.load(hourly(["1,"] * 3, header=GAINS[0][1]))
    site.load(hourly(["1,"] * 3 + ["1,10"], header=GAINS[0][1]))
    assert site.values() == [1] * 4


@pytest.mark.parametrize("heading", ["Export kWh", "Myynti kWh"])
def test_a_new_column_that_climbs_or_has_no_known_direction_is_reported_and_not_read(site, heading):
    site.add(hourly(range(20, 0, -1), header="time,Import kWh"))
    loads = [20 - at % 20 for at in range(40)]
    rows = [f"{kwh},{900 + at * at}" for at, kwh in enumerate(loads)]
    site.write("m.csv", hourly(rows, header=f"time,Import kWh,{heading}"))
    assert f"{heading!r} holds numbers, and is not read" in load_by_command(site)
    assert site.values() == loads


def test_a_column_left_out_of_a_written_list_of_meters_is_reported(site):
    site.configure('[[meters]]\npath = "m.csv"\ntime = "time"\nunit = "kWh"\ncolumns = {a = "Hall"}')
    site.write("m.csv", hourly(["1,7"] * 2, header="time,Hall,Lab"))
    assert "'Lab' holds numbers, and is not read" in load_by_command(site)
    assert site.totals() == {"a": 2}


@pytest.mark.parametrize("seed", range(2))
def test_a_registers_later_readings_never_change_its_earlier_energy(site, seed):
    rng, level, levels = random.Random(seed), 500.0, []
    for at in range(40):
        level = rng.choice([3.0, 90000.0]) if at == 26 else level + rng.uniform(1, 3)
        levels.append(round({6: 0, 12: level - 200, 13: level - 200, 20: level + 5000}.get(at, level), 3))
    seen = []
    for size in (7, 8, 13, 14, 15, 21, 22, 27, 28, 40):
        site.add(hourly(levels[:size]), "--cumulative")
        now = utc("2024-01-14 23:00") + (size - 1) * HOUR
        seen.append((now, site.readings()))
    for now, readings in seen:
        assert readings == [row for row in site.readings() if row[1] <= now]
    assert sum(site.values()) == pytest.approx(levels[25] - levels[0] + levels[-1] - levels[26])


def test_a_removed_meter_that_a_group_names_does_not_stop_the_others(site):
    other = METER.replace("m.csv", "o.csv").replace('"m"', '"o"')
    site.write("o.csv", hourly(LOAD))
    site.configure(METER + other + '[groups]\nall = ["m", "o"]')
    site.load(hourly(LOAD))
    site.configure(METER + '[groups]\nall = ["m", "o"]')
    site.write("m.csv", hourly([*LOAD, 100]))
    assert "the group all goes on without it" in site.run("build")
    assert site.totals() == {"m": sum(LOAD) + 100}
    assert site.rows("select meter_id from raw.groups") == [("m",)]


def test_a_misspelt_member_leaves_out_its_group_alone_and_is_reported_at_every_load(site):
    site.configure(METER + '[groups]\nbad = ["m", "typo"]\ngood = ["m"]')
    for _ in range(2):
        (failure,) = site.load(hourly(LOAD), keep_going=True)
        assert "the group bad names 'typo'" in failure
    assert (site.values(), site.rows("select group_id from raw.groups")) == (LOAD, [("good",)])
