"""Keeps the report current in an unattended job. A project that has no use for one imports no charts."""

from warehouse.config.project import Project
from warehouse.errors import MetercastError
from warehouse.progress import warn


def refresh_report(project: Project) -> None:
    """Writes published/report.html if it is there already, or if the project has a tariff."""
    if not project.file.tariffs and not (project.published / "report.html").exists():
        return
    from warehouse.report.page import write_report

    try:
        write_report(project)
    except MetercastError as error:
        warn(f"The report was not refreshed: {error}")
