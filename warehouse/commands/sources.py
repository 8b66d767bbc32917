"""Commands that bring files into a project."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(path_type=Path, file_okay=False), metavar="DIR")
@click.option("--timezone", metavar="ZONE", help="The buildings' time zone, such as Europe/Madrid.")
@click.option("--resolution", type=click.Choice(["15m", "30m", "1h"]), default="1h", show_default=True)
@click.option("--holidays", metavar="CODE", help="Public holidays of a country or region: IT, ES-CL, US-CA.")
@click.option("--sample", is_flag=True, help="Fill the project with a simulated campus.")
def init(folder: Path, timezone: str | None, resolution: str, holidays: str | None, sample: bool) -> None:
    """Start a project in DIR."""
    from warehouse.sources.starting import start_project

    click.echo(start_project(folder, timezone, resolution, holidays, sample=sample))


COMMANDS: list[click.Command] = [init]
