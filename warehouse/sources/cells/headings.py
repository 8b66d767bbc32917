"""What a column's heading, or a register's name, proposes that it holds."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from warehouse.config.units import OTHER_QUANTITY, VOLUME_UNITS, meter_unit_in, weather_unit_in
from warehouse.sources.cells import words

# An OBIS code (IEC 62056-61) such as 1-0:1.8.2: the quantity, how it is measured, and the tariff.
OBIS = re.compile(r"(?<![\d.])(?:\d-\d+:)?(\d\d?)\.(\d\d?)\.(\d)(?![\d.])")
_OBIS_SIDES = {"1": "imports", "2": "exports", "15": "imports", "16": "imports"}
_OBIS_MAXIMUM, _OBIS_REGISTER = "6", "8"
_FACTOR = re.compile(r"(?i)[(\[] ?(x? ?10+|0[.,]0*1) ?x? ?[km]?wh?\b|wh?\W*[x*/] ?10{2,}\b")
# What formats/table.py adds to a heading that stands more than once.
REPEAT = re.compile(r" #\d+$")


def plain(name: str) -> str:
    """A heading without case, accents, spacing or punctuation."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+|[+%]|-(?!\w)", bare.casefold()))


def spaced(name: str) -> str:
    """A plain heading with runTogether words parted."""
    return plain(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name))


def sql_name(name: str) -> str:
    """A heading as a lower-case SQL name. Empty if it has no Latin letter or digit."""
    joined = "_".join(re.findall(r"[a-z0-9]+", spaced(name)))[:40]
    return f"n_{joined}" if joined[:1].isdigit() else joined


@dataclass(frozen=True)
class Heading:
    name: str
    # From a row of units under the header.
    below: str = ""

    @cached_property
    def words(self) -> str:
        return spaced(REPEAT.sub("", self.name))

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.words))

    @cached_property
    def unit(self) -> str | None:
        """The unit of load. One with a factor, as in "kWh x 1000", is none that can be read."""
        # M3 is as likely the third meter, unless it is in brackets, or in lower case after a word.
        name = re.sub(r"(?i)(?<=w)h/h\b", "", re.sub(r"^m3|(?<![(\[])M3", "", self.name))
        return meter_unit_in(self.below) or (None if _FACTOR.search(name) else meter_unit_in(name))

    @cached_property
    def weather_unit(self) -> str | None:
        return weather_unit_in(f"({self.below})") or weather_unit_in(self.name)

    @cached_property
    def obis(self) -> re.Match[str] | None:
        return OBIS.search(self.name)

    @cached_property
    def variable(self) -> str | None:
        """The weather variable that it names."""
        return next(
            (name for pattern, name in words.VARIABLES.items() if re.search(pattern, self.words)), None
        )

    @cached_property
    def is_other_quantity(self) -> bool:
        """Whether it names something that is no use of energy, such as volts, money or reactive power."""
        text = f"{self.name} {self.below}".lower()
        if self.obis:
            return self.obis[1] not in _OBIS_SIDES or self.obis[2] == _OBIS_MAXIMUM
        is_rate = re.search(r"(/|per ) ?([km]wh|m[3³]|therm)|m[3³] ?/", text)
        # Beside a unit of load, (A) is a phase and not amperes.
        is_electrical = not self.unit and re.search(r"[(\[][va][)\]]", text)
        return bool(OTHER_QUANTITY.search(text) or is_rate or is_electrical or self.says(words.REACTIVE))

    @cached_property
    def is_not_load(self) -> bool:
        if self.is_other_quantity or self.says(words.MONEY):
            return True
        if self.obis or (self.unit and self.unit not in VOLUME_UNITS and "/" not in self.name):
            return False
        is_money = self.may_be_money and not self.side
        return is_money or self.says(words.NOT_LOAD) or self.variable is not None

    @cached_property
    def may_be_money(self) -> bool:
        """An amount with no unit is money. One that is drawn or fed in may just as well be energy."""
        return self.says(words.AMOUNT) and not self.unit

    @cached_property
    def is_load(self) -> bool:
        """Whether it positively names a load. Most meters' names neither do nor deny it."""
        is_sided = self.says(words.IMPORT) or self.says(words.EXPORT)
        return not self.is_not_load and bool(self.unit or self.obis or is_sided or self.says(words.LOAD))

    @cached_property
    def side(self) -> str | None:
        """Which of "imports" and "exports" it names, if either."""
        if self.obis:
            return _OBIS_SIDES.get(self.obis[1])
        # A+ is drawn from the grid, and A- is fed into it.
        if self.says(words.EXPORT) or re.search(r"(?<!\w)A-(?!\w)", self.name):
            return "exports"
        return "imports" if self.says(words.IMPORT) or self.is_tariff else None

    @cached_property
    def is_tariff(self) -> bool:
        return self.obis[3] != "0" if self.obis else self.says(words.TARIFF)

    @cached_property
    def is_register(self) -> bool:
        """Whether it names a running register."""
        return self.obis[2] == _OBIS_REGISTER if self.obis else self.says(words.RUNNING)

    @cached_property
    def is_total(self) -> bool:
        return self.obis[3] == "0" if self.obis else self.says(words.TOTAL)

    @cached_property
    def is_production(self) -> bool:
        """Whether it may be all that panels made, of which only a part reached the grid."""
        return "produ" in self.words or (self.side != "exports" and self.says(words.GENERATION))

    @cached_property
    def commodity(self) -> str | None:
        said = (name for name, pattern in words.COMMODITIES.items() if self.says(pattern))
        return next(said, "gas" if self.unit in (*VOLUME_UNITS, "therm") else None)

    @cached_property
    def meter_id(self) -> str | None:
        """The id that it gives its meter, unless it says no more than what is measured."""
        if (
            self.obis
            or REPEAT.search(self.name)
            or self.says(words.PHASE)
            or re.search(r"\([ABC]\)", self.name)
        ):
            return None
        general = (
            words.LOAD,
            words.RUNNING,
            words.IMPORT,
            words.GENERATION,
            re.compile("^(max|min|avg|mean|meter$)"),
        )
        if self.says(words.LOAD) and all(any(p.search(word) for p in general) for word in self.words.split()):
            return None
        return re.sub(r"(?i)[\s_]*[(\[]([km]?wh?|m[3³])[)\]]$|[\s_]+[km]wh?$", "", self.name) or self.name
