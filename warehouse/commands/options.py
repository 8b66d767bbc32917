"""What commands share. Nothing here or in a command's module imports a heavy library at load."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from warehouse.config.project import Project


def current_project() -> Project:
    from warehouse.config.project_modules import open_project

    return open_project(click.get_current_context().find_root().params["folder"])


def _instant(_context: click.Context, _option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter("write a date or time such as 2019-06-01 or 2019-06-01T10:00Z") from None
    return current_project().instant(moment)


as_of_option = click.option(
    "--as-of",
    callback=_instant,
    metavar="TIME",
    help="See only the facts known by then. Without an offset, the time is local to the project.",
)
