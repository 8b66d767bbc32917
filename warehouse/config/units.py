"""Units as files spell them, and their size in the units that metercast stores."""

import re
from functools import cache
from math import isclose
from typing import Any, NamedTuple

# The units that are known by name, so that a load needs no library. Each is so many kWh, kW or m³.
_NAMED = {
    "energy": {
        **{"mWh": 1e-6, "Wh": 0.001, "kWh": 1.0, "MWh": 1000.0, "GWh": 1e6},
        **{"J": 1 / 3.6e6, "kJ": 1 / 3600, "MJ": 1 / 3.6, "GJ": 1000 / 3.6},
        **{"Btu": 0.000293071, "kBtu": 0.293071, "MMBtu": 293.071, "therm": 29.3071},
    },
    "power": {"mW": 1e-6, "W": 0.001, "kW": 1.0, "MW": 1000.0},
    "volume": {"m3": 1.0, "ft3": 0.3048**3, "ccf": 100 * 0.3048**3},
}
_BASES = {"energy": "kWh", "power": "kW", "volume": "m3", "flow": "m3/h"}
_PER_HOUR = {"energy": "power", "volume": "flow"}
_HOURLY = r"(?:[ _]?/ ?|[ _]per[ _])(?:h|hr|hour)(?![a-z])"
# An amount "per half hour" or "per day" is that of the row's interval.
_PER_ROW = r" ?/ ?(?:hh|d|day|interval|\d+ ?min)"


class Unit(NamedTuple):
    """A unit of load, or of some "other" kind of quantity."""

    name: str
    kind: str
    size: float

    @property
    def is_rate(self) -> bool:
        return self.kind in ("power", "flow")

    @property
    def is_volume(self) -> bool:
        return self.kind in ("volume", "flow")


_UNITS = {name: Unit(name, kind, size) for kind, sizes in _NAMED.items() for name, size in sizes.items()}

# (value + shift) * scale gives °C, m/s, mm, W/m², hPa or %.
WEATHER_UNITS = {
    "C": (0.0, 1.0),
    "F": (-32.0, 5 / 9),
    "K": (-273.15, 1.0),
    "m/s": (0.0, 1.0),
    "km/h": (0.0, 1 / 3.6),
    "mph": (0.0, 0.44704),
    "kn": (0.0, 1852 / 3600),
    "mm": (0.0, 1.0),
    "cm": (0.0, 10.0),
    "inch": (0.0, 25.4),
    "W/m2": (0.0, 1.0),
    "kW/m2": (0.0, 1000.0),
    "J/cm2/h": (0.0, 1e4 / 3600),
    "kWh/m2/day": (0.0, 1000 / 24),
    "MJ/m2/day": (0.0, 1e6 / 86400),
    "MJ/m2/h": (0.0, 1e6 / 3600),
    "J/m2/h": (0.0, 1 / 3600),
    "hPa": (0.0, 1.0),
    "kPa": (0.0, 10.0),
    "%": (0.0, 1.0),
    "fraction": (0.0, 100.0),
    "okta": (0.0, 12.5),
    "tenths": (0.0, 10.0),
    "0.1C": (0.0, 0.1),
    "0.1m/s": (0.0, 0.1),
    "0.1mm": (0.0, 0.1),
}


class Variable(NamedTuple):
    """A usual weather variable: the units that it comes in, the stored one first, and its physical range."""

    units: tuple[str, ...]
    lowest: float
    highest: float


_AIR = Variable(("C", "F", "K", "0.1C"), -90, 57)
VARIABLES = {
    **dict.fromkeys(("temperature", "temperature_min", "temperature_max", "dew_point"), _AIR),
    "humidity": Variable(("%", "fraction"), 0, 105),
    "cloud_cover": Variable(("%", "okta", "tenths", "fraction"), 0, 100),
    # A pyranometer reads a little below zero at night.
    "irradiance": Variable(
        ("W/m2", "kW/m2", "kWh/m2/day", "MJ/m2/day", "MJ/m2/h", "J/cm2/h", "J/m2/h"), -20, 1600
    ),
    "wind_speed": Variable(("m/s", "km/h", "mph", "kn", "0.1m/s"), 0, 75),
    "precipitation": Variable(("mm", "cm", "inch", "0.1mm"), 0, 1000),
}
_WEATHER_SPELLINGS = {name.lower(): name for name in WEATHER_UNITS} | {
    "celsius": "C",
    "fahrenheit": "F",
    "kelvin": "K",
    **dict.fromkeys(("kmh", "kph", "kmph", "km/hr"), "km/h"),
    **dict.fromkeys(("mp/h", "mi/h"), "mph"),
    **dict.fromkeys(("knots", "kt", "kts"), "kn"),
    **dict.fromkeys(("in", "inches"), "inch"),
    **dict.fromkeys(("l/m2", "kg/m2", "mm/h", "mm/hr", "mm/hour", "mm/day"), "mm"),
    "m/sec": "m/s",
    "wh/m2": "W/m2",
    "kw-hr/m2/day": "kWh/m2/day",
    "oktas": "okta",
    "mj/hr": "MJ/m2/h",
}
# Case tells milli from mega only where the W is a capital: "mwh" is MWh.
_METER_SPELLINGS = {name.lower(): name for name in _UNITS if not name.startswith("mW")} | {
    "milliwh": "mWh",
    "milliw": "mW",
    **dict.fromkeys(("sm3", "nm3", "smc", "cbm"), "m3"),
    **dict.fromkeys(("cf", "scf", "cuft"), "ft3"),
    "hcf": "ccf",
    "therms": "therm",
}
# Each rewrites a heading so that its unit stands as a word of its own, in the order given.
_UNIT_SPACING = (
    (r"(?<![^\W_])m[ _.-]?W[ _·*.-]?h(?![a-z])", " milliwh "),
    (r"(?<![^\W_])m[ _.-]?W(?![a-zH])", " milliw "),
    (
        r"(?<=[a-z])(?=[kKM]W)(?<![Pp]ea)(?<![Ww]ee)|(?<=[a-z][a-jln-z])(?=Wh?\b)|(?<=[Pp]eak|[Ww]eek)(?=k?W)",
        " ",
    ),
    (r"(?i)(?<![^\W_])([km])[ _.-](?=w[ _.-]?h?(?![^\W_]))", r"\1"),
    (r"(?i)(?<![^\W_])([km]?w)[ _·*.-]h(?![^\W_])", r"\1h"),
    (r"(?i)kilowatt[- ]?hours?|kwhr?s?", " kwh "),
    (r"(?<![^\W_])([kKM]?Wh|[kKM]W)(?=[A-Z][a-z])", r"\1 "),
    (r"(?i)m\^3|m³|cubic[ _]?met(er|re)s?", " m3 "),
    (r"(?i)ft\^3|ft³|cubic[ _]?f(ee|oo)t", " ft3 "),
)

# Reactive and apparent power, volts, money and the like stand beside the load in many exports.
OTHER_QUANTITY = re.compile(
    r"(?<![a-z])([km]?va(rh?|h)?|volts?|amps?|hz|eur|gbp|usd)(?![a-z])|[€£$%°]|(min|max|avg|l[123]) [va]\b"
)


@cache
def named_unit(text: str) -> Unit | None:
    """Reads a unit that is known by name, perhaps with a factor or per hour: "kWh", "MJ/hr" or "10 m3"."""
    spelling = rf"(?i)(?:(\d[\d.]*(?:e[-+]?\d+)?) )?(.+?)(?:({_HOURLY})|{_PER_ROW})?"
    parts = re.fullmatch(spelling, text.strip().replace("³", "3").replace("^3", "3"))
    if parts is None:
        return None
    factor, base, hourly = parts.groups()
    unit = _UNITS.get(base) or _UNITS.get(_METER_SPELLINGS.get(base.lower(), ""))
    if unit is None or (hourly and unit.is_rate) or (factor and not re.fullmatch(r"\d+\.?\d*(e.*)?", factor)):
        return None
    if hourly:
        per_hour = Unit(f"{unit.name}/h", _PER_HOUR[unit.kind], unit.size)
        unit = _UNITS.get(unit.name.removesuffix("h"), per_hour) if unit.name.endswith("Wh") else per_hour
    return Unit(f"{factor} {unit.name}", unit.kind, float(factor) * unit.size) if factor else unit


@cache
def any_unit(text: str) -> Unit | None:
    """Reads any physical unit. One that is not known by name becomes a multiple of kWh, kW, m3 or m3/h."""
    # pint reads almost any short word as some unit, and evaluates arithmetic.
    factor = r"[a-zµ°]{1,12}(\^?[23²³])?"
    # Letters such as A, HP and PV more often name a meter than a unit.
    is_word = len(text) < 3 and text not in ("L", "l", "kg", "lb", "Pa")
    if named_unit(text) or is_word or not re.fullmatch(rf"(?i){factor}([-·/ ]{factor}){{0,2}}", text):
        return named_unit(text)
    import pint

    spelling = re.sub(r"(?<=[a-z])(?=[23])", "^", text).replace("-", "*")
    # A symbol's case matters, and a name's does not.
    spelling = re.sub(r"\b(?![GM]cal)[A-Z][a-z]{3,}", lambda name: name[0].lower(), spelling)
    try:
        quantity = _registry().Quantity(1, re.sub(r"(?i)^tons?[* ](h|hr|hour)s?$", "ton_hour", spelling))
        is_plausible = 1e-7 < quantity.to_base_units().magnitude < 1e13
    except (pint.PintError, ValueError):
        return None
    if not is_plausible or quantity.dimensionless or quantity.check("[time]"):
        return None
    for kind, base in _BASES.items():
        if quantity.is_compatible_with(base) and not OTHER_QUANTITY.search(text.lower()):
            size = quantity.m_as(base)
            same = (
                unit
                for unit in _UNITS.values()
                if unit.kind == kind and isclose(unit.size, size, rel_tol=1e-5)
            )
            return next(same, None) or named_unit(f"{size:.10g} {base}")
    return Unit(text, "other", 0.0)


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    for definition in (
        "m3 = meter ** 3",
        "Mcf = 1000 * foot ** 3 = MCF = mcf = kcf",
        "cfm = [air_flow] = CFM",
        "gpm = gallon / minute = GPM",
        "dekatherm = 10 * therm = Dth = DTH = dth",
        "ton_hour = refrigeration_ton * hour = RTh",
        # Heat meters count in the international calorie.
        "Gcal = 1e9 * cal_it",
        "Mcal = 1e6 * cal_it",
        "kcal = 1e3 * cal_it",
        "MBH = 1000 * Btu / hour",
        # The trade means a thousand Btu by it, or else a million.
        "MBtu = [unclear]",
        "@alias gallon = Gal = GAL",
    ):
        registry.define(definition)
    return registry


def load_unit(name: str) -> Unit:
    """The unit that a name from `meter_unit` or `meter_unit_in` stands for."""
    unit = named_unit(name)
    assert unit is not None
    return unit


def meter_unit(text: str) -> str:
    unit = any_unit(text.strip())
    if unit is None or unit.kind == "other" or not unit.size:
        raise ValueError(f"{text!r} is not a unit of load. Choose one such as {', '.join(_UNITS)} or MJ/h")
    return unit.name


def weather_unit(text: str) -> str:
    unit = _WEATHER_SPELLINGS.get(_plain(text))
    if unit is None:
        raise ValueError(f"{text!r} is not a unit of weather. Choose from: {', '.join(WEATHER_UNITS)}")
    return unit


def meter_unit_in(text: str) -> str | None:
    """The one unit of load that a heading such as "Consumo_kWh" or "Power (W)" mentions."""
    for pattern, replacement in _UNIT_SPACING:
        text = re.sub(pattern, replacement, text)
    # J is too short to be a unit in the middle of a name.
    text = re.sub(r"(?i)(?<=[a-z ]) j\b", " ", text)
    words = re.findall(rf"((?:m|ft)3(?!\d)|[sn]m3|[^\W\d_]+)({_HOURLY})?", text.lower())
    found = {named_unit(word + "/h" * bool(hourly)) for word, hourly in words} - {None}
    return next(unit.name for unit in found if unit) if len(found) == 1 else None


def weather_unit_in(text: str) -> str | None:
    """The unit in a heading such as "Temp (°F) avg", "temp_f" or "windspeedmph"."""
    bracketed = re.findall(r"[(\[]([^()\[\]]+)[)\]]", text)[::-1]
    last_word = re.findall(r"(?:[ _]|(?=°)|(?<=[a-z])(?=[FC]$))([^ _)\]]+)$", text)
    speed = re.findall(r"km?ph|kmh|mph|knots", text.lower())
    return next(
        filter(None, (_WEATHER_SPELLINGS.get(_plain(word)) for word in last_word + bracketed + speed)), None
    )


def is_unit(text: str) -> bool:
    """Whether a cell holds a unit and nothing else, as in a row of units under the header."""
    bare = text.strip(" ()[]").lower()
    return bool(named_unit(bare) or _plain(bare) in _WEATHER_SPELLINGS or OTHER_QUANTITY.fullmatch(bare))


def _plain(text: str) -> str:
    return re.sub(r"degrees?|deg|grad|[°º^\s()\[\]]", "", text.lower()).replace("²", "2")
