"""The estates into which the corpus's `validate` meters are put, for each condition that users meet.

Each site's meters are dealt alternately into two halves. Settings are chosen on the half `tuning`, and
figures are reported from the half `held-out`. Within a half no meter is in two estates.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

HALVES = ("tuning", "held-out")
DIRTY = "dirty history"
CLOSED = "public holidays"
AROUND_CLOSED = "days around holidays"
SUDDEN_WEATHER = "sudden weather"


@dataclass(frozen=True)
class Estate:
    """One project, whose test period runs from `test_from` for `test_days`."""

    condition: str
    folder: str
    site: str
    test_from: date
    history_days: int
    test_days: int
    part: tuple[int, int] = (0, 99)
    """The first and the end of its meters, among the site's in this half."""
    weather: Literal["observed", "ahead"] | None = "observed"
    commodity: str = "electricity"
    delay_hours: int = 0
    resolution: str = "1h"

    @property
    def name(self) -> str:
        return f"{self.condition}-{self.site}".replace(" ", "_")

    @property
    def first_day(self) -> date:
        return self.test_from - timedelta(self.history_days)

    @property
    def test_until(self) -> date:
        return self.test_from + timedelta(self.test_days)

    @property
    def steps_per_hour(self) -> int:
        return {"1h": 1, "30m": 2, "15m": 4}[self.resolution]


CHICAGO = ("genome", "weather3")
ZURICH = ("genome", "weather8")
ITHACA = ("genome2", "Cockatoo")
TEMPE = ("genome2", "Fox")
MINNEAPOLIS = ("genome2", "Hog")
ORLANDO = ("genome2", "Panther")
WASHINGTON = ("genome2", "Rat")
LONDON = ("genome2", "Robin")
SWISS = ("swiss", "swiss")

ESTATES = [
    Estate("two months", *CHICAGO, date(2014, 9, 15), 60, 42, (0, 10)),
    Estate("two months", *ORLANDO, date(2017, 2, 6), 60, 42, (0, 12)),
    Estate("a year", *LONDON, date(2017, 1, 9), 365, 350),
    Estate("gas and heat", "cambridge", "bedford", date(2019, 1, 1), 365, 364, (0, 99), "ahead", "gas"),
    Estate("hot summers", *TEMPE, date(2017, 5, 1), 180, 150, (0, 11)),
    Estate("hot summers", *ORLANDO, date(2017, 5, 1), 180, 120, (12, 24), "ahead"),
    Estate("homes", *SWISS, date(2018, 12, 1), 33, 15, (0, 18), None),
    Estate("homes", "sgsc", "newcastle", date(2013, 8, 1), 120, 180, weather=None),
    Estate("homes", "ausgrid", "sydney", date(2012, 7, 1), 365, 360),
    Estate("shops and farms", "simbench", "simbench", date(2016, 5, 1), 120, 240, weather=None),
    Estate("a day late", *CHICAGO, date(2015, 1, 15), 258, 104, (10, 28), delay_hours=24),
    Estate("no weather", *ZURICH, date(2013, 9, 1), 240, 120, weather=None),
    Estate("no weather", *WASHINGTON, date(2017, 3, 1), 180, 180, (0, 10), None),
    Estate("15 minutes", *SWISS, date(2018, 12, 1), 33, 15, (18, 28), None, resolution="15m"),
    Estate(CLOSED, *WASHINGTON, date(2017, 1, 1), 300, 364, (10, 21)),
    Estate(CLOSED, *MINNEAPOLIS, date(2017, 1, 1), 300, 364, (0, 10)),
    Estate(AROUND_CLOSED, *ITHACA, date(2017, 1, 1), 300, 364),
    Estate(SUDDEN_WEATHER, *MINNEAPOLIS, date(2017, 3, 1), 300, 240, (10, 25), "ahead"),
    Estate(SUDDEN_WEATHER, *TEMPE, date(2017, 3, 1), 300, 240, (11, 21), "ahead"),
    Estate(SUDDEN_WEATHER, *ORLANDO, date(2017, 1, 1), 180, 120, (24, 34), "ahead"),
    Estate(DIRTY, *ORLANDO, date(2017, 3, 1), 120, 90, (34, 43)),
]
