"""What a column's heading, or a register's name, proposes that it holds."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from warehouse.config.units import OTHER_QUANTITY, Unit, meter_unit_in, named_unit, weather_unit_in
from warehouse.sources.cells.words import pattern, plain

# An OBIS code (IEC 62056-61) such as 1-0:1.8.2: the quantity, how it is measured, and the tariff.
OBIS = re.compile(r"(?<![\d.])(?:\d-\d+:)?(\d\d?)\.(\d\d?)\.(\d)(?![\d.])")
_OBIS_SIDES = {"1": "imports", "2": "exports", "15": "imports", "16": "imports"}
_FACTOR = re.compile(r"(?i)[(\[] ?(x? ?10+|0[.,]0*1) ?x? ?[km]?wh?\b|wh?\W*[x*/] ?10{2,}\b")
# What formats/table.py adds to a heading that stands more than once.
REPEAT = re.compile(r" #\d+$")
# A dew point is a temperature too, so the narrower meanings come first.
_VARIABLES = (
    "dew_point",
    "temperature",
    "humidity",
    "irradiance",
    "precipitation",
    "cloud_cover",
    "wind_speed",
)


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
    # From a row of units beside the header.
    below: str = ""

    # Every load reads headings, so by default it knows only the units that need no library.
    read_unit = staticmethod(named_unit)

    @cached_property
    def words(self) -> str:
        return spaced(REPEAT.sub("", self.name))

    def says(self, *meanings: str) -> bool:
        """Whether it has a word for any of these keys of vocabulary.toml."""
        return bool(pattern(*meanings).search(self.words))

    def says_only(self, *meanings: str) -> bool:
        return not pattern(*meanings).sub("", self.words).strip()

    @cached_property
    def measure(self) -> Unit | None:
        """Its own unit, of any kind. One with a factor, as in "kWh x 1000", is none that can be read."""
        # M3 is as likely the third meter, unless it is in brackets, or in lower case after a word.
        name = re.sub(r"^m3|(?<![(\[])M3", "", unicodedata.normalize("NFKC", self.name))
        name = "" if _FACTOR.search(name) else name
        written = [self.below, *re.findall(r"(?<=[(\[])[^()\[\]]+|[^\W_]+/[^\W_]+", name)[::-1]]
        plainly = meter_unit_in(self.below) or meter_unit_in(name)
        ranked = [*(text for text in written if re.search("[-/]", text)), plainly or "", *written]
        return next(filter(None, (self.read_unit(text.strip()) for text in ranked)), None)

    @cached_property
    def unit(self) -> str | None:
        """The name of its unit, if that is one of load."""
        return self.measure.name if self.measure and self.measure.kind != "other" else None

    @cached_property
    def is_volume(self) -> bool:
        return bool(self.measure and self.measure.is_volume)

    @cached_property
    def is_rate(self) -> bool:
        return bool(self.measure and self.measure.is_rate)

    @cached_property
    def weather_unit(self) -> str | None:
        return weather_unit_in(f"({self.below})") or weather_unit_in(self.name)

    @cached_property
    def obis(self) -> re.Match[str] | None:
        return OBIS.search(self.name)

    @cached_property
    def variable(self) -> str | None:
        """The weather variable that it names."""
        name = (
            "temperature"
            if re.fullmatch("t( [cf])?", self.words)
            else next(filter(self.says, _VARIABLES), None)
        )
        if name == "temperature" and self.says("lowest", "highest"):
            name += "_min" if self.says("lowest") else "_max"
        return None if self.says("other_weather") else name

    @cached_property
    def is_other_quantity(self) -> bool:
        """Whether it names something that is no use of energy, such as volts, money or reactive power."""
        text = f"{self.name} {self.below}".lower()
        if self.obis:
            # 6 is the highest demand.
            return self.obis[1] not in _OBIS_SIDES or self.obis[2] == "6"
        is_price = re.search(r"(/|per ) ?([km]wh|m[3³]|therm)", text)
        # Beside a unit of load, (A) is a phase and not amperes.
        has_other_unit = not self.unit and (self.measure or re.search(r"[(\[][va][)\]]", text))
        is_other = self.says("reactive", "money", "not_measured")
        return bool(OTHER_QUANTITY.search(text) or is_price or has_other_unit or is_other)

    @cached_property
    def is_not_load(self) -> bool:
        """Whether it denies being a load. A unit of energy outweighs words, as in "Water heater (kWh)"."""
        if self.is_other_quantity or self.obis or (self.unit and not self.is_volume):
            return self.is_other_quantity
        is_money = self.may_be_money and not self.side
        is_place = pattern("place").fullmatch(self.words.rpartition(" ")[2])
        is_other = self.says("not_load", "status", "temperature") or self.variable
        return bool(is_money or (is_other and (self.unit or not is_place)))

    @cached_property
    def may_be_money(self) -> bool:
        """An amount with no unit is money. One that is drawn or fed in may just as well be energy."""
        return self.says("amount") and not self.unit

    @cached_property
    def is_load(self) -> bool:
        """Whether it positively names a load. Most meters' names neither do nor deny it."""
        return not self.is_not_load and bool(
            self.unit or self.obis or self.says("imports", "exports", "load")
        )

    @cached_property
    def side(self) -> str | None:
        """Which of "imports" and "exports" it names, if either."""
        if self.obis:
            return _OBIS_SIDES.get(self.obis[1])
        # A+ is drawn from the grid, and A- is fed into it.
        if self.says("exports") or re.search(r"(?<!\w)A-(?!\w)", self.name):
            return "exports"
        return "imports" if self.says("imports", "tariff") else None

    @cached_property
    def is_tariff(self) -> bool:
        return self.obis[3] != "0" if self.obis else self.says("tariff")

    @cached_property
    def is_register(self) -> bool:
        """Whether it names a running register."""
        return self.obis[2] == "8" if self.obis else self.says("running")

    @cached_property
    def is_total(self) -> bool:
        return self.obis[3] == "0" if self.obis else self.says("total")

    @cached_property
    def is_production(self) -> bool:
        """Whether it may be all that panels made, of which only a part reached the grid."""
        return self.says("production") or (self.side != "exports" and self.says("generation"))

    @cached_property
    def commodity(self) -> str | None:
        if self.says("generation") and not self.says("imports", "exports"):
            return "generation"
        named = next(filter(self.says, ("electricity", "gas", "heat", "cooling")), None)
        return named or ("gas" if self.unit == "therm" else None)

    @cached_property
    def meter_id(self) -> str | None:
        """The id that it gives its meter, unless it says no more than what is measured."""
        is_part = self.obis or self.says("phase") or re.search(rf"\([ABC]\)|{REPEAT.pattern}", self.name)
        if is_part or (
            self.says("load") and self.says_only("load", "running", "imports", "generation", "filler")
        ):
            return None
        return re.sub(r"(?i)[\s_]*[(\[]([km]?wh?|m[3³])[)\]]$|[\s_]+[km]wh?$", "", self.name) or self.name
