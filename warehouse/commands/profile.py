"""The command that exports a day's profile."""

from datetime import datetime

import click

from warehouse.commands.build import format_option
from warehouse.commands.options import current_project
from warehouse.printing import print_rows


@click.command()
@click.argument("meter_id", metavar="METER|GROUP")
@click.option("--date", "day", type=click.DateTime(["%Y-%m-%d"]), help="A local day, in place of the newest.")
@click.option("--unit", type=click.Choice(["kwh", "kw"], case_sensitive=False), default="kwh")
@format_option
def profile(meter_id: str, day: datetime | None, unit: str, style: str) -> None:
    """Print tomorrow's forecast by interval, as it stood at day_ahead_hour."""
    from warehouse.publishing.profile import read_profile

    rows = read_profile(current_project(), meter_id, day.date() if day else None, in_kw=unit == "kw")
    print_rows(("meter_id", "ts", "local_time", unit, "p10", "p90", "origin"), rows, style)


COMMANDS: list[click.Command] = [profile]
