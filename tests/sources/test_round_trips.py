"""Random series, written out in each shape by the standard library alone, must come back as they were."""

import random
from datetime import UTC, datetime, timedelta
from itertools import groupby
from zoneinfo import ZoneInfo

import pytest

from tests.sources.site import Site

CHANGES = [
    ("Europe/Madrid", "2024-10-27"),
    ("Europe/Lisbon", "2023-10-29"),
    ("Europe/Madrid", "2024-03-31"),
    ("America/New_York", "2021-03-14"),
    ("Australia/Adelaide", "2020-04-05"),
    ("America/Santiago", "2023-04-01"),
]
PER_KWH = {"kWh": 1, "Wh": 1000, "MWh": 0.001, "kW": 1, "W": 1000, "MW": 0.001}


class Series:
    def __init__(self, rng, zone, day):
        self.rng, self.zone = rng, ZoneInfo(zone)
        self.step = timedelta(minutes=rng.choice([15, 30, 60]))
        midnight = datetime.fromisoformat(day).replace(tzinfo=self.zone)
        first, last = ((midnight + timedelta(days)).astimezone(UTC) for days in (-7, 3))
        self.starts = [first + at * self.step for at in range((last - first) // self.step)]
        self.kwh = [rng.randrange(1, 3_000_000) / 1000 for _ in self.starts]
        self.unit = rng.choice(list(PER_KWH))
        self.separator, self.marks = rng.choice([(",", ".'"), (";", ",."), ("\t", ".,"), ("|", ", ")])
        self.day = rng.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%Y%m%d"])
        self.clock = rng.choice(["%H:%M", "%H:%M:%S", "%I:%M %p"])

    def number(self, kwh, unit=None):
        unit = unit or self.unit
        value = kwh * PER_KWH[unit] / (1 if unit.endswith("h") else self.step / timedelta(hours=1))
        return f"{value:,.7f}".translate(str.maketrans(".,", self.marks))

    def local(self, instant, pattern=None):
        return instant.astimezone(self.zone).strftime(pattern or f"{self.day} {self.clock}")

    def rows(self, cells):
        return [[*cells(start), self.number(kwh)] for start, kwh in zip(self.starts, self.kwh, strict=True)]

    def days(self):
        pairs = zip(self.starts, self.kwh, strict=True)
        return [
            (day, [kwh for _, kwh in rows])
            for day, rows in groupby(pairs, lambda p: self.local(p[0], self.day))
        ]

    @property
    def heading(self):
        return f"Load ({self.unit})"


def local_starts(s):
    return ["Time", s.heading], s.rows(lambda t: [s.local(t)])


def local_ends(s):
    return ["Time", s.heading], s.rows(lambda t: [s.local(t + s.step)])


def start_plus_a_step(s):
    def stamp(start):
        return (start.astimezone(s.zone).replace(tzinfo=None) + s.step).strftime(f"{s.day} {s.clock}")

    return ["Time", s.heading], s.rows(lambda t: [stamp(t)])


def midnight_as_24(s):
    def clock(start):
        end = start.astimezone(s.zone).replace(tzinfo=None) + s.step
        return f"{end:%H:%M}".replace("00:00", "24:00")

    return ["Day", "Time", s.heading], s.rows(lambda t: [s.local(t, s.day), clock(t)])


def interleaved(s):
    header, rows = local_starts(s)
    faces = [start.astimezone(s.zone).replace(tzinfo=None, fold=0) for start in s.starts]
    return header, [row for _, row in sorted(zip(faces, rows, strict=True), key=lambda pair: pair[0])]


def starts_and_ends(s):
    def cells(start):
        return [s.local(at, part) for at in (start, start + s.step) for part in (s.day, s.clock)]

    return ["From date", "From time", "To date", "To time", s.heading], s.rows(cells)


def offsets(s):
    return ["Time", s.heading], s.rows(lambda t: [t.astimezone(s.zone).isoformat()])


def epochs(s):
    scale = s.rng.choice([1, 1000])
    return ["Timestamp", s.heading], s.rows(lambda t: [str(int(t.timestamp()) * scale)])


def numbered(s):
    rows = [[day, str(at), s.number(kwh)] for day, values in s.days() for at, kwh in enumerate(values, 1)]
    return ["Day", "Period", s.heading], rows


def a_day_per_row(s):
    longest = timedelta(hours=25) // s.step
    rows = [[day, *map(s.number, values), *[""] * (longest - len(values))] for day, values in s.days()]
    return ["Day", *(f"{s.unit}_{at}" for at in range(1, longest + 1))], rows


def registers(s):
    rows = []
    for start, kwh in zip(s.starts, s.kwh, strict=True):
        fed = s.rng.randrange(0, 9000) / 1000
        rows += [
            [s.local(start), name, s.number(value), s.unit]
            for name, value in [("Import", kwh + fed), ("Export", fed)]
        ]
    return ["Time", "Register", "Value", "Unit"], rows


def running(s):
    level, rows = 51234.5, []
    for instant, kwh in zip([*s.starts, s.starts[-1] + s.step], [0, *s.kwh], strict=True):
        level += kwh
        rows.append([s.local(instant), s.number(level, "kWh")])
    return ["Time", "Reading (kWh)"], rows


SHAPES = [
    *(local_starts, local_ends, start_plus_a_step, midnight_as_24, interleaved, starts_and_ends),
    *(offsets, epochs, numbered, a_day_per_row, registers, running),
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES)
def test_a_series_comes_back_across_a_clock_change(tmp_path, shape, seed):
    rng = random.Random(f"{shape.__name__}{seed}")
    series = Series(rng, *CHANGES[(2 * seed + SHAPES.index(shape) % 2) % len(CHANGES)])
    header, rows = shape(series)
    if rng.random() < 0.4:
        rows.reverse()
    if rng.random() < 0.5:
        rows.insert(rng.randrange(len(rows)), [""])
        rows.append(["Total", *[""] * (len(header) - 2), "999"])
    titles = rng.choice([[], [["Consumption report"], ["Printed", "2024-11-30"], []]])
    text = rng.choice(["\n", "\r\n", "\r"]).join(map(series.separator.join, [*titles, header, *rows]))
    site = Site(tmp_path / "site", series.zone.key)
    site.add(text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"])))
    assert site.readings() == [
        (start, start + series.step, pytest.approx(kwh))
        for start, kwh in zip(series.starts, series.kwh, strict=True)
    ]
