"""Infers the settings of a weather file: which columns hold which variables, and in what units."""

from warehouse.config.units import VARIABLES
from warehouse.sources.ambiguous import Ambiguous
from warehouse.sources.cells import words
from warehouse.sources.cells.headings import Heading
from warehouse.sources.formats.table import Table
from warehouse.sources.infer.columns import Column, Sample, Settings
from warehouse.sources.infer.evidence.labels import station_column
from warehouse.sources.infer.evidence.numbers import counts_rows, day_columns
from warehouse.sources.infer.evidence.weather import fitting_units, holds_numbers, holds_variable, unit_shown
from warehouse.sources.infer.times import standard_time


def infer_weather(sample: Sample, given: Settings) -> Settings:
    """Adds the variables, units and station to the `given` settings, whose `unit` is every temperature's."""
    table, found = sample.table, Settings()
    issued = [c for c in sample.columns if c.kind == "stamp" and c.says(words.ISSUED)][:1]
    if issued and not given.keys() & {"lead", "stand_in_for_forecast"}:
        found["issued"] = issued[0].name
    if station := station_column(sample, issued):
        found["station_column"] = station.name
    elif "station_column" not in given:
        found["station"] = table.stem

    days = day_columns(sample)
    if "columns" in given:
        chosen = {variable: sample.named(name)[0] for variable, name in given["columns"].items()}
    elif days:
        choices = tuple(f"{name}={days[0].name}" for name in ("temperature", "irradiance", "humidity"))
        raise Ambiguous(f"{table.name} has a day in each row, and does not say of what.", "columns", choices)
    else:
        chosen = _variables(table, [column for column in sample.columns if holds_numbers(column)])
    if days and list(chosen.values()) == days[:1]:
        found["day_columns"] = [days[0].name, days[-1].name]
    columns = {variable: column.name for variable, column in chosen.items()}
    settings = found | _service_settings(sample, chosen) | given
    settings |= {"columns": columns, "units": _units(sample, chosen, given)}
    return {key: value for key, value in settings.items() if key != "unit"}


def _variables(table: Table, numeric: list[Column]) -> dict[str, Column]:
    """For each variable that headings propose, the first column whose values and legend agree."""
    chosen: dict[str, Column] = {}
    for column in numeric:
        if column.variable and holds_variable(column, column.variable):
            chosen.setdefault(column.variable, column)
    for column in numeric:
        if (missing := column.variable) and missing not in chosen:
            others = [(missing, c) for c in numeric if Heading(c.legend).variable == missing]
            raise Ambiguous(
                f"{table.name}: {column.name!r} is headed like {missing}, but seems not to hold it. "
                "Name each variable that you want.",
                "columns",
                tuple(f"{name}={held.name}" for name, held in [*chosen.items(), *others]),
            )
    unknown = [c for c in numeric if not c.variable and not c.says(words.STATION) and not counts_rows(c)]
    if not chosen or (unknown and not any(variable.startswith("temperature") for variable in chosen)):
        cause = f"{table.name}: no heading says temperature. Name each variable that you want."
        raise Ambiguous(cause, "columns", tuple(f"temperature={column.name}" for column in unknown))
    return chosen


def _units(sample: Sample, chosen: dict[str, Column], given: Settings) -> dict[str, str]:
    """The units to write down: from the user, or else the heading, or else the values."""
    units = dict(given.get("units", {}))
    for variable, column in chosen.items():
        is_air = variable.startswith("temperature") or variable == "dew_point"
        unit = units.get(variable) or (given.get("unit") if is_air else None)
        if not unit and column.unit_beside:
            continue
        unit = unit or column.stated_unit or (units.get("temperature") if is_air else None)
        if not unit and variable in VARIABLES:
            unit = _unit_from_values(sample, column, variable)
        if unit and (is_air or variable not in VARIABLES or unit != VARIABLES[variable].units[0]):
            units[variable] = unit
    return units


def _unit_from_values(sample: Sample, column: Column, variable: str) -> str:
    if unit := unit_shown(column, variable, sample.project_zone):
        return unit
    name, stored = sample.table.name, VARIABLES[variable].units[0]
    if "C" in (fitting := fitting_units(column, variable)):
        raise Ambiguous(f"{name} does not say whether {column.name!r} is in °C or °F.", "unit", ("C", "F"))
    cause = f"{name} does not give the unit of {column.name!r}, and it seems not to be {stored}."
    if column.unknown_unit:
        cause = (
            f"{name} gives {column.name!r} in {column.unknown_unit}, which is no known unit of {variable}."
        )
    raise Ambiguous(cause, "units", tuple(f"{variable}={unit}" for unit in fitting), also=("columns",))


def _service_settings(sample: Sample, chosen: dict[str, Column]) -> Settings:
    """What a file from Open-Meteo or NASA POWER means, although it does not say so."""
    table = sample.table
    if {"YEAR", "T2M"} <= set(table.columns):
        # NASA POWER gives solar time unless it was asked otherwise.
        return {"timezone": standard_time(sample.project_zone)}
    is_open_meteo = any("utc_offset_seconds" in row for row in table.titles) or any(
        name.startswith(("shortwave_radiation", "temperature_2m")) for name in table.columns
    )
    if not is_open_meteo or sample.stamps["wall"].dt.hour().n_unique() <= 2:
        return {}
    # Open-Meteo gives these for the hour that ends at each stamp.
    summed = [v for v, column in chosen.items() if column.variable in ("irradiance", "precipitation")]
    return {"preceding": [variable for variable in summed if "instant" not in chosen[variable].words]}
