"""Commands that bring files into a project."""

import sys
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import click

from warehouse.commands.options import current_project


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, file_okay=False), metavar="DIR")
@click.option("--timezone", metavar="ZONE", help="The buildings' time zone, such as Europe/Madrid.")
@click.option("--resolution", type=click.Choice(["15m", "30m", "1h"]), default="1h", show_default=True)
@click.option("--holidays", metavar="CODE", help="Public holidays of a country or region: IT, ES-CL, US-CA.")
@click.option("--sample", is_flag=True, help="Fill the project with a simulated campus.")
def init(folder: Path, timezone: str | None, resolution: str, holidays: str | None, sample: bool) -> None:
    """Start a project in DIR."""
    from warehouse.sources.new_project import start_project

    click.echo(start_project(folder, timezone, resolution, holidays, sample=sample))


@click.group()
def add() -> None:
    """Work out a file's layout, write it into metercast.toml, and load it."""


def _pairs(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write two names with = between them")
    return dict(pair.split("=", 1) for pair in pairs)


def _marks(_context: click.Context, _option: click.Parameter, marks: tuple[str, ...]) -> list[float | str]:
    return [float(mark) if mark.lstrip("-").replace(".", "", 1).isdigit() else mark for mark in marks]


def _separator(_context: click.Context, _option: click.Parameter, mark: str | None) -> str | None:
    return "\t" if mark in ("tab", "\\t") else mark


def _overlap(_context: click.Context, _option: click.Parameter, span: str | None) -> int | str | None:
    return int(span) if span and span.isdecimal() else span


_FILE_OPTIONS = (
    click.argument("file"),
    click.option(
        "--time", multiple=True, metavar="COLUMN", help="The time. Repeat for a date and a time of day."
    ),
    click.option("--end", multiple=True, metavar="COLUMN", help="The end of each interval or range."),
    click.option("--number", metavar="COLUMN", help="The number of the interval in its day, from 1."),
    click.option(
        "--time-format", metavar="FORMAT", help="Such as '%d/%m/%Y %H:%M', epoch_s, epoch_ms or excel."
    ),
    click.option("--timezone", metavar="ZONE", help="Of stamps with no offset: UTC, UTC+10, Europe/Rome."),
    click.option(
        "--stamp", type=click.Choice(["start", "end"]), help="Which end of its interval a stamp marks."
    ),
    click.option("--interval", metavar="DURATION", help="For files too short to show it."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--missing", multiple=True, callback=_marks, metavar="VALUE", help="A value that means none."
    ),
    click.option(
        "--separator", callback=_separator, metavar="CHARACTER", help="What parts the cells, or tab."
    ),
    click.option("--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or Windows-1252."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--header/--no-header", default=None, help="Without one, columns are column1, column2, ..."),
    click.option(
        "--format", metavar="NAME", help="csv, xlsx, parquet, json, nem12, greenbutton, ics or epw."
    ),
    click.option("--dry-run", is_flag=True, help="Show what would be loaded, and change nothing."),
    click.option("--status", metavar="COLUMN", help="The column that says whether a row is a measurement."),
    click.option("--skip", multiple=True, metavar="WORD", help="A status under which a row is set aside."),
    click.option("--query", metavar="SQL", help="For a DuckDB file, or postgresql://USER@HOST/DATABASE."),
    click.option("--cursor", metavar="COLUMN", help="A query's time or number from which later loads go on."),
    click.option(
        "--overlap", callback=_overlap, metavar="SPAN", help="How far before it. [default: 2h, or 10000]"
    ),
)


_meters_option = click.option(
    "--meters", multiple=True, metavar="ID", help="A meter or glob that it is for. By default, all."
)
_column_option = partial(click.option, "--column", "columns", multiple=True, callback=_pairs)


def _file_options(command: Callable) -> Callable:
    for option in reversed(_FILE_OPTIONS):
        command = option(command)
    return command


def _given(options: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in options.items() if value not in (None, (), [], {})}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in kept.items()}


def _ask(flag: str, choices: tuple[str, ...]) -> list[str]:
    for number, choice in enumerate(choices, 1):
        click.echo(f"  {number}. {choice}", err=True)
    answer = click.prompt(flag + " (numbers, or your own value)" * bool(choices), err=True)
    numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
    picked = answer.replace(",", " ").split()
    return [numbered[number] for number in picked] if picked and set(picked) <= set(numbered) else [answer]


def _add(kind: str, file: str, options: dict[str, Any]) -> None:
    from warehouse.sources.add import add_source

    dry_run = options.pop("dry_run")
    ask = _ask if sys.stdin.isatty() else None
    click.echo(add_source(current_project(), kind, file, _given(options), ask, dry_run=dry_run))


@add.command("meters")
@click.option("--id", help="The meter's name. By default it comes from a column, or is the file's name.")
@click.option("--unit", metavar="UNIT", help="Energy (kWh, J), mean power (kW, MJ/h) or volume (m3).")
@click.option("--kwh-per-m3", type=float, metavar="KWH", help="The energy in a cubic metre, for volumes.")
@_file_options
@click.option("--value", multiple=True, metavar="COLUMN", help="The readings. Several are added up.")
@click.option("--export", multiple=True, metavar="COLUMN", help="Readings fed into the grid, to subtract.")
@click.option("--meter", metavar="COLUMN", help="The column that names each row's meter.")
@_column_option(metavar="ID=COLUMN", help="A meter's column.")
@click.option("--day-columns", nargs=2, metavar="FIRST LAST", help="The intervals of a row that holds a day.")
@click.option("--direction", metavar="COLUMN", help="The column that names each row's register.")
@click.option("--imports", multiple=True, metavar="REGISTER", help="A register drawn from the grid.")
@click.option("--exports", multiple=True, metavar="REGISTER", help="A register fed into the grid.")
@click.option("--ignore", multiple=True, metavar="REGISTER", help="A register or column to leave out.")
@click.option(
    "--new-columns/--no-new-columns", default=None, help="Whether to read columns that appear later."
)
@click.option("--revised", metavar="COLUMN", help="When each row was last revised. The latest wins.")
@click.option("--unit-column", metavar="COLUMN", help="The column that gives each row's unit.")
@click.option("--zero", multiple=True, metavar="WORDS", help="A status under which a blank is zero.")
@click.option("--cumulative/--no-cumulative", default=None, help="Whether the values are a running register.")
@click.option("--delay", metavar="DURATION", help="How late readings arrive, such as 1d.")
@click.option("--arrives-at", metavar="HH:MM", help="The local time at which yesterday's readings arrive.")
@click.option("--commodity", type=click.Choice(["electricity", "gas", "heat", "cooling", "generation"]))
@click.option("--site-timezone", metavar="ZONE", help="The building's zone, if it is not the project's.")
@click.option("--holidays", metavar="CODE", help="Its public holidays, if they are not the project's.")
@click.option("--station", metavar="NAME", help="The weather station that serves it.")
@click.option("--peak-limit-kw", type=float, metavar="KW", help="The demand that should raise an alert.")
def add_meters(file: str, **options: Any) -> None:
    """Add readings from a file, a quoted glob or a database query."""
    _add("meters", file, options)


@add.command("weather")
@click.option("--station", "--id", "station", metavar="NAME", help="By default it is the file's name.")
@click.option("--unit", metavar="UNIT", help="Of the temperatures: C, F or K.")
@_file_options
@_column_option(metavar="VARIABLE=COLUMN", help="A variable.")
@click.option("--units", multiple=True, callback=_pairs, metavar="VARIABLE=UNIT", help="A variable's unit.")
@click.option("--station-column", metavar="COLUMN", help="The column that names each row's station.")
@click.option("--period", metavar="DURATION", help="What each value covers. 1d is the whole day.")
@click.option("--daily", multiple=True, metavar="VARIABLE", help="A variable that repeats its day's value.")
@click.option(
    "--preceding", multiple=True, metavar="VARIABLE", help="A variable whose stamp ends its interval."
)
@click.option("--day-columns", nargs=2, metavar="FIRST LAST", help="The intervals of a row that holds a day.")
@click.option("--delay", metavar="DURATION", help="How late values arrive.")
@click.option("--issued", metavar="COLUMN", help="When each forecast was issued.")
@click.option("--lead", metavar="DURATION", help="How long before its time each forecast was issued.")
@click.option(
    "--stand-in-for-forecast", is_flag=True, default=None, help="For studies: treat it as foreseen."
)
def add_weather(file: str, **options: Any) -> None:
    """Add observed weather, or forecasts of it."""
    _add("weather", file, options)


@add.command("calendar")
@_file_options
@click.option("--closed", metavar="COLUMN", help="The column that says yes on closed days.")
@click.option("--open", metavar="COLUMN", help="The column that says yes on open days.")
@click.option("--title", metavar="COLUMN", help="The column that names each event.")
@click.option(
    "--closed-when", multiple=True, metavar="WORD", help="A closed type of day, or a word of a title."
)
@click.option("--open-when", multiple=True, metavar="WORD", help="A type of day that is open.")
@click.option("--closures", is_flag=True, default=None, help="The listed days are closed.")
@click.option(
    "--open-only", is_flag=True, default=None, help="It is closed outside the listed days or terms."
)
@click.option("--period", metavar="NAME", help="The listed days are a period, such as term. Closes none.")
@_column_option(metavar="NAME=COLUMN", help="A planned number.")
@_meters_option
def add_calendar(file: str, **options: Any) -> None:
    """Add closed days, a period such as term, or numbers known ahead such as planned occupancy."""
    if options["closures"] and (options["period"] or options["columns"] or options["open_only"]):
        raise click.UsageError("--closures goes with none of --period, --open-only and --column.")
    _add("calendar", file, options)


@add.command("table")
@click.option("--name", help="What source() calls it. By default it is the file's name.")
@_file_options
@click.option("--meter", metavar="COLUMN", help="The column that names each row's meter.")
@click.option(
    "--key", "keys", multiple=True, metavar="COLUMN", help="A column that tells apart rows of one time."
)
@_column_option(metavar="NAME=COLUMN", help="By default, all.")
@click.option("--issued", metavar="COLUMN", help="When each row became known.")
@click.option("--known-ahead/--measured", default=None, help="Whether rows are known before their time.")
@click.option("--delay", metavar="DURATION", help="How late rows arrive.")
def add_table(file: str, **options: Any) -> None:
    """Add a table of your own, such as prices or door counts, for SQL models to read."""
    _add("tables", file, options)


@add.command("closure")
@click.argument("first", type=click.DateTime(["%Y-%m-%d"]), metavar="FIRST")
@click.argument("last", type=click.DateTime(["%Y-%m-%d"]), metavar="[LAST]", required=False)
@_meters_option
@click.option("--name", help="Its name in metercast.toml. By default it is the first day.")
def add_closure(first: datetime, last: datetime | None, meters: tuple[str, ...], name: str | None) -> None:
    """Close the buildings on a day, or from FIRST to LAST inclusive. Write dates as 2027-08-02."""
    from warehouse.sources import project_file

    click.echo(
        project_file.add_closure(current_project(), first.date(), last.date() if last else None, meters, name)
    )


@click.command()
@click.option("--latitude", type=click.FloatRange(-90, 90), help="Degrees north, to add a station.")
@click.option("--longitude", type=click.FloatRange(-180, 180), help="Degrees east.")
@click.option("--station", metavar="NAME", help="The station to add, or to fetch alone. [default: site]")
@click.option("--service", type=click.Choice(["open-meteo", "nasa-power"]), help="[default: open-meteo]")
@click.option("--since", type=click.DateTime(["%Y-%m-%d"]), help="By default, from the first reading.")
@click.option("--refresh", metavar="DURATION", help="How often `run` fetches. [default: 1h; nasa-power: 12h]")
@click.option("--url", help="The address of your own copy of the service.")
def weather(since: datetime | None, **options: Any) -> None:
    """Fetch weather history and a forecast for a site's coordinates."""
    from warehouse.sources.fetch.add_station import fetch_and_load

    click.echo(fetch_and_load(current_project(), _given(options), since.date() if since else None))


@click.command()
@click.option("--last", type=click.IntRange(1), default=50, show_default=True, help="How many loads to show.")
def loads(last: int) -> None:
    """List what was loaded, and when."""
    from warehouse.sources.load.unload import list_loads

    click.echo(list_loads(current_project(), last))


@click.command()
@click.argument("load", type=click.IntRange(1, 2**31 - 1))
@click.option("--undo", is_flag=True, help="Put a removed load back.")
def unload(load: int, undo: bool) -> None:
    """Remove a bad LOAD, bringing back the values that it replaced."""
    from warehouse.sources.load.unload import set_removed

    click.echo(set_removed(current_project(), load, is_removed=not undo))


COMMANDS: list[click.Command] = [init, add, weather, loads, unload]
