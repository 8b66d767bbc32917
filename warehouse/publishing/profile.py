"""One meter's or group's profile for a day, for a supplier or a controller."""

from datetime import date, timedelta

import duckdb

from warehouse.config.project import Project
from warehouse.database import connect, first_column, statement
from warehouse.errors import MetercastError, among_known, not_built
from warehouse.printing import Row
from warehouse.progress import say


def read_profile(project: Project, meter_id: str, day: date | None, *, in_kw: bool) -> list[Row]:
    factor = timedelta(hours=1) / project.settings.resolution if in_kw else 1
    hour = project.file.run.day_ahead_hour
    with connect(project, read_only=True) as con:
        try:
            known = first_column(con, "select distinct meter_id from alert_subjects")
            rows = con.execute(statement("publishing/profile"), [meter_id, day, factor, hour]).fetchall()
        except duckdb.CatalogException:
            raise not_built(project.folder) from None
    among_known("meter or group", [meter_id], known)
    if not rows:
        raise MetercastError(f"{meter_id} has no day-ahead forecast{f' for {day}' if day else ' yet'}.")
    if rows[0][-1]:
        say(f"This profile may still change: it is frozen at {hour:02}:00.")
    return [row[:-1] for row in rows]
