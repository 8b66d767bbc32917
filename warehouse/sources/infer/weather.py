"""Infers the settings of a weather file: which columns hold which variables, and in what units."""

import re

from warehouse.config.units import VARIABLES, WEATHER_UNITS
from warehouse.sources.ambiguous import Ambiguous, Settings
from warehouse.sources.cells.headings import Heading
from warehouse.sources.cells.numbers import PADDED_CODE
from warehouse.sources.infer.columns import Column, Sample, best
from warehouse.sources.infer.evidence.labels import splits
from warehouse.sources.infer.evidence.numbers import counts_rows, day_columns

_OPEN_METEO = "utc_offset_seconds|shortwave_radiation|temperature_2m"
_UNIT_LIKE = re.compile(r"(?i)[(\[]([^()\[\]]{1,8}/[^()\[\]]{1,12}|°|deg\w*|bft|beaufort)[)\]]")


def infer_weather(sample: Sample, given: Settings) -> Settings:
    """Adds the variables, units and station to the `given` settings, whose `unit` is every temperature's."""
    table = sample.table
    found = Settings()
    issued = [c for c in sample.columns if c.kind == "stamp" and c.says("issued")][:1]
    if issued and not given.keys() & {"lead", "stand_in_for_forecast"}:
        found["issued"] = issued[0].name
    filled = [column for column in sample.columns if column.kind in ("number", "text")]
    numeric = [column for column in filled if column.numbers.count() * 2 > column.texts.count()]
    places = [c for c in sample.columns if c.says("station") or (c.kind == "text" and c not in numeric)]
    places = best([c for c in places if splits(sample, c, issued)], lambda column: column.says("station"))
    if "station_column" not in given:
        found |= {"station_column": places[0].name} if places else {"station": table.stem}

    days = sample.values(given) if "day_columns" in given else day_columns(sample)
    if "columns" in given:
        chosen = {variable: sample.named(name)[0] for variable, name in given["columns"].items()}
    elif days:
        choices = [f"{name}={days[0].name}" for name in ("temperature", "irradiance", "humidity")]
        raise Ambiguous(f"{table.name} has a day in each row, and does not say of what.", "columns", choices)
    else:
        chosen = _variables(sample, numeric)
    if len(chosen) == 1 and next(iter(chosen.values())) in days:
        found["day_columns"] = [days[0].name, days[-1].name]
    is_open_meteo = re.search(_OPEN_METEO, f"{table.titles}{table.columns}")
    if is_open_meteo and sample.stamps["wall"].dt.hour().n_unique() > 2:
        # It gives these for the hour that ends at each stamp.
        summed = [name for name, c in chosen.items() if c.variable in ("irradiance", "precipitation")]
        found["preceding"] = [name for name in summed if "instant" not in chosen[name].words]
    columns = {variable: column.name for variable, column in chosen.items()}
    settings = found | given | {"columns": columns, "units": _units(sample, chosen, given)}
    return {key: value for key, value in settings.items() if key != "unit"}


def _variables(sample: Sample, numeric: list[Column]) -> dict[str, Column]:
    """For each variable that headings propose, the likeliest column whose values and legend agree."""
    name = sample.table.name
    ranked = {}
    for variable in dict.fromkeys(column.variable for column in numeric if column.variable):
        fitting = [c for c in numeric if c.variable == variable and _holds_variable(c, variable)]
        ranked[variable] = best(fitting, _merit)
    unknown = [c for c in numeric if not (c.variable or c.says("station", "other_weather"))]
    unknown = [column for column in unknown if not counts_rows(sample, column)]
    warm = [c for c in unknown if c.stated_unit in ("C", "F")]
    if not any(variable.startswith("temperature") for variable in ranked) and (unknown or not ranked):
        ranked["temperature"] = warm if len(warm) == 1 else []
    chosen = {variable: columns[0] for variable, columns in ranked.items() if columns}
    for variable, columns in ranked.items():
        if len({tuple(column.numbers) for column in columns}) == 1:
            continue
        headed = [column for column in numeric if column.variable == variable]
        cause = f"no heading says {variable}"
        if headed:
            cause = f"{headed[0].name!r} is headed like {variable}, but seems not to hold it"
        if columns:
            cause = f"several columns could hold {variable}"
        rivals = columns or [c for c in numeric if Heading(c.legend).variable == variable] or warm or unknown
        settled = {other: column.name for other, column in chosen.items() if other != variable}
        offers = [settled | {variable: column.name} for column in rivals] + [settled] * bool(settled)
        raise Ambiguous(f"{name}: {cause}.", "columns", (), offers=[{"columns": offer} for offer in offers])
    return chosen


def _merit(column: Column) -> tuple[bool, ...]:
    """Wind is measured at 10 m. A plain heading beats a longer one, and the open air or a mean any other."""
    bare = Heading(re.sub(r"[(\[].*?[)\]]|°\w|%|[ _][CF]$", "", column.name))
    variable = re.sub("_m(in|ax)", "", str(column.variable))
    is_standard = variable == "wind_speed" and bool(re.search(r"(?<!\d)10 ?m", column.words))
    is_plain = bare.says_only(variable, "usual_weather", "lowest", "highest")
    return is_standard, is_plain, not column.says("highest", "lowest"), column.says("usual_weather")


def _units(sample: Sample, chosen: dict[str, Column], given: Settings) -> dict[str, str]:
    """The units to write down: from the user, or else the heading, or else the values."""
    units = dict(given.get("units", {}))
    for variable, column in chosen.items():
        is_air = variable.startswith("temperature") or variable == "dew_point"
        unit = units.get(variable) or (given.get("unit") if is_air else None)
        unit = unit or column.stated_unit or (units.get("temperature") if is_air else None)
        if not unit and variable in VARIABLES:
            unit = _unit_from_values(sample, column, variable)
        if unit and (is_air or variable not in VARIABLES or unit != VARIABLES[variable].units[0]):
            units[variable] = unit
    return units


def _unit_from_values(sample: Sample, column: Column, variable: str) -> str:
    name = sample.table.name
    stored = VARIABLES[variable].units[0]
    written = _UNIT_LIKE.search(f"{column.name} ({column.below}) {column.legend}") if stored != "C" else None
    unit = None if written else _unit_shown(column, variable, sample.project_zone)
    if unit:
        return unit
    fitting = _fitting_units(column, variable)
    if "C" in fitting:
        raise Ambiguous(f"{name} does not say whether {column.name!r} is in °C or °F.", "unit", ("C", "F"))
    cause = f"{name} does not give the unit of {column.name!r}, and it seems not to be {stored}."
    if written:
        cause = f"{name} gives {column.name!r} in {written[1]}, which is no known unit of {variable}."
    raise Ambiguous(cause, "units", [f"{variable}={unit}" for unit in fitting], also=("columns",))


def _holds_variable(column: Column, variable: str) -> bool:
    """Whether its legend agrees with its heading, and its values fit the stated unit or some usual one."""
    described = Heading(column.legend).variable or variable
    stated = column.stated_unit
    steps = column.numbers.drop_nulls().diff()
    fewer, more = sorted([(steps > 0).sum(), (steps < 0).sum()])
    if variable == "precipitation" and more >= 8 and fewer * 8 <= more:
        # A gauge's running total.
        return False
    # In tenths, a bearing would pass for a wind speed.
    units = set(_fitting_units(column, variable)) - {"0.1m/s", "0.1mm"}
    return described.split("_")[0] == variable.split("_")[0] and (stated in units if stated else bool(units))


def _unit_shown(column: Column, variable: str, zone: str) -> str | None:
    """The unit of a column that states none, or None where its values leave that open."""
    stored = VARIABLES[variable].units[0]
    fitting = _fitting_units(column, variable)
    given = column.numbers.filter(column.numbers.is_between(-99, 998))
    middle, high = (given.quantile(share) or 0 for share in (0.5, 0.98))
    # A day's sunshine passes 40 W/m², whereas its sums in kWh or MJ stay below that.
    is_dim = variable == "irradiance" and len(given) >= 24 and 0 < high < 40
    if is_dim:
        return None
    if stored == "C":
        if column.distinct.str.contains(PADDED_CODE).all():
            return "0.1C"
        if "K" in fitting:
            return "K"
        is_american = zone.startswith(("America/", "US/"))
        if "F" in fitting and stored not in fitting and (is_american or (column.numbers % 1 != 0).any()):
            return "F"
        # A winter in Fahrenheit looks like a hot summer in Celsius.
        is_warm = high > (32 if is_american else 47) or middle > 36
        if stored in fitting and is_warm and not column.name.startswith("T2M"):
            return None
    if stored in fitting or not fitting:
        return stored
    return "fraction" if "fraction" in fitting and high <= 1.05 else None


def _fitting_units(column: Column, variable: str) -> list[str]:
    return [unit for unit in VARIABLES[variable].units if _fits(column, variable, unit)]


def _fits(column: Column, variable: str, unit: str) -> bool:
    """Whether the values, in this unit, are those of the variable somewhere on Earth."""
    shift, scale = WEATHER_UNITS[unit]
    written = column.numbers.filter(column.numbers > -99)
    # Nines alone are the usual mark for a missing value.
    values = (written.filter(~written.is_in([999.0, 999.9, 9999.0, 9999.9, 99999.0])) + shift) * scale
    if values.is_empty():
        return True
    usual = VARIABLES[variable]
    middle, top = (values.quantile(share) or 0 for share in (0.5, 0.98))
    if values.is_between(usual.lowest, usual.highest).sum() < 0.95 * len(values):
        return False
    if variable == "humidity":
        return middle >= 15 and (values == 0).sum() * 10 < len(values)
    # Cloud that never passes a tenth of the sky is in eighths, in tenths or in code.
    return top > 10 or top == 0 if variable == "cloud_cover" else variable != "wind_speed" or middle < 25
