"""Commands that list alerts and accept them."""

import click

from warehouse.commands.build import format_option
from warehouse.commands.options import current_project
from warehouse.printing import print_rows
from warehouse.progress import count


@click.group(invoke_without_command=True)
@format_option
@click.pass_context
def alerts(context: click.Context, style: str) -> None:
    """List the open alerts, or accept some."""
    from warehouse.alerts.history import list_alerts

    if context.invoked_subcommand is None:
        found = (alert for alert in list_alerts(current_project()) if alert.is_open)
        rows = [(alert.alert_id, alert.meter_id, alert.kind, alert.ts, alert.message) for alert in found]
        print_rows(("alert_id", "meter_id", "kind", "ts", "message"), rows, style)


@alerts.command()
@click.argument("alert_ids", nargs=-1, required=True, metavar="ID...")
@click.option("--undo", is_flag=True, help="Take the acceptance back.")
def accept(alert_ids: tuple[str, ...], undo: bool) -> None:
    """Close alerts. Accepting a baseload alert makes the new level the normal one."""
    from warehouse.alerts.history import accept_alerts

    accept_alerts(current_project(), alert_ids, undo=undo)
    click.echo(f"{'Took back' if undo else 'Accepted'} {count(len(alert_ids), 'alert')}.")


COMMANDS: list[click.Command] = [alerts]
