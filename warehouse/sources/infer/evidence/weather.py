"""Whether a column holds the weather variable that its heading names, and in what unit."""

from warehouse.config.units import VARIABLES, WEATHER_UNITS
from warehouse.sources.cells.headings import Heading
from warehouse.sources.cells.numbers import PADDED_CODE
from warehouse.sources.infer.columns import Column


def holds_numbers(column: Column) -> bool:
    """Whether most cells are numbers, once any unit or quality code beside them is taken off."""
    return column.kind in ("number", "text") and column.numbers.count() * 2 > column.texts.count()


def holds_variable(column: Column, variable: str) -> bool:
    """Whether its legend agrees with its heading, and its values fit the stated unit or some usual one."""
    described = Heading(column.legend).variable or variable
    stated = column.unit_beside or column.stated_unit
    steps = column.numbers.drop_nulls().diff()
    fewer, more = sorted([(steps > 0).sum(), (steps < 0).sum()])
    if variable == "precipitation" and more >= 8 and fewer * 8 <= more:
        # A gauge's running total.
        return False
    # In tenths, a bearing would pass for a wind speed.
    units = set(fitting_units(column, variable)) - {"0.1m/s", "0.1mm"}
    return described.split("_")[0] == variable.split("_")[0] and (stated in units if stated else bool(units))


def unit_shown(column: Column, variable: str, zone: str) -> str | None:
    """The unit of a column that states none, or None where its values leave that open."""
    stored, fitting = VARIABLES[variable].units[0], fitting_units(column, variable)
    given = column.numbers.filter(column.numbers.is_between(-99, 998))
    middle, high = given.quantile(0.5) or 0, given.quantile(0.98) or 0
    # A day's sunshine passes 40 W/m², whereas its sums in kWh or MJ stay below that.
    is_dim = variable == "irradiance" and len(given) >= 24 and 0 < high < 40
    if is_dim or (column.unknown_unit and stored != "C"):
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


def fitting_units(column: Column, variable: str) -> list[str]:
    return [unit for unit in VARIABLES[variable].units if _fits(column, variable, unit)]


def _fits(column: Column, variable: str, unit: str) -> bool:
    """Whether the values, in this unit, are those of the variable somewhere on Earth."""
    shift, scale = WEATHER_UNITS[unit]
    written = column.numbers.filter(column.numbers > -99)
    # Nines alone are the usual mark for a missing value.
    values = (written.filter(~written.is_in([999.0, 999.9, 9999.0, 9999.9, 99999.0])) + shift) * scale
    if values.is_empty():
        return True
    usual, middle, top = VARIABLES[variable], values.quantile(0.5) or 0, values.quantile(0.98) or 0
    if values.is_between(usual.lowest, usual.highest).sum() < 0.95 * len(values):
        return False
    if variable == "humidity":
        return middle >= 15 and (values == 0).sum() * 10 < len(values)
    # Cloud that never passes a tenth of the sky is in eighths, in tenths or in code.
    return top > 10 or top == 0 if variable == "cloud_cover" else variable != "wind_speed" or middle < 25
