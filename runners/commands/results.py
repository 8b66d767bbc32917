"""Commands that show results to people and BI tools."""

from __future__ import annotations

import sys
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import click

from warehouse.commands.building import format_option
from warehouse.commands.options import as_of_option, current_project
from warehouse.progress import count, say


@click.command()
@click.option(
    "--to",
    "destination",
    metavar="FOLDER|URL",
    help="Also write CSV files to a folder, or tables to postgresql://USER@HOST/DATABASE. "
    "Its password is read from PGPASSWORD.",
)
@click.option(
    "--table", "names", multiple=True, metavar="NAME", help="With --to: only this table. Repeatable."
)
@click.option("--schema", default="metercast", show_default=True, help="The schema in PostgreSQL.")
@click.option("--full-refresh", is_flag=True, help="Rewrite even the tables that have not changed.")
def publish(destination: str | None, names: tuple[str, ...], schema: str, full_refresh: bool) -> None:
    """Refresh published/ for BI tools, and copy it to CSV or PostgreSQL."""
    from runners.jobs.job import alone
    from warehouse.publishing import csv_files, export, postgres, refresh

    if names and not destination:
        raise click.UsageError("--table goes with --to. published/ always holds every table.")
    if is_postgres := bool(destination and export.is_postgres(destination)):
        postgres.check_url(str(destination))
    project = current_project()
    with ExitStack() as reading:
        with alone(project, "publish"):
            refresh.publish(project, whole=full_refresh)
            published, editions = reading.enter_context(export.snapshot(project, names))
        if destination and is_postgres:
            postgres.write_postgres(published, editions, destination, schema, whole=full_refresh)
        elif destination:
            csv_files.write_csv(published, editions, Path(destination))
    place = f"the schema {schema} in PostgreSQL" if is_postgres else destination or project.published
    simulated = " of simulated data" if project.settings.simulated else ""
    click.echo(f"Published {count(len(editions), 'table')}{simulated} to {place}.")


@click.command()
@click.argument("meter_id", metavar="METER")
@as_of_option
@format_option
def explain(meter_id: str, as_of: datetime | None, style: str) -> None:
    """Show which features moved a meter's forecast, in kWh."""
    from zoneinfo import ZoneInfo

    from runners import explaining
    from warehouse.printing import write_rows

    project = current_project()
    found, settings = explaining.explain(project, meter_id, as_of), project.settings
    tell = click.echo if style == "table" else say
    zone = ZoneInfo(settings.timezone)
    tell(
        f"{meter_id}{' (simulated)' if settings.simulated else ''}: {found.kwh:,.1f} kWh in the "
        f"{settings.horizon.total_seconds() / 3600:g} hours from "
        f"{found.origin.astimezone(zone):%a %Y-%m-%d %H:%M %Z}, by model {found.run_id}.\n"
        f"That is {found.kwh - found.usual_kwh:+,.1f} kWh against the usual {found.usual_kwh:,.1f}: its mean "
        f"forecast from the same time on {count(len(found.compared_with), 'like day')} "
        f"since {found.compared_with[-1].astimezone(zone):%Y-%m-%d}.\n"
    )
    write_rows(sys.stdout, found.effects.columns, found.effects.rows(), style)
    tell(
        "\nEach kwh is the change when that input is swapped from an earlier day's to today's, averaged\n"
        "over days and orders. It shows what the model responds to, which need not be the real cause."
    )


@click.command()
@click.option(
    "--output",
    "-o",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Instead of published/report.html.",
)
@click.option("--meter", "meter_ids", multiple=True, metavar="ID", help="Chart this meter. Repeatable.")
def report(output: Path | None, meter_ids: tuple[str, ...]) -> None:
    """Write the forecasts, their accuracy and the alerts as one HTML page."""
    from warehouse.report.page import write_report

    click.echo(write_report(current_project(), output, meter_ids))


COMMANDS: list[click.Command] = [publish, explain, report]
