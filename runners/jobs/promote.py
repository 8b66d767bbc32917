"""`models promote`, `rollback` and `release`: choosing by hand which model version forecasts a meter."""

from collections.abc import Sequence
from datetime import UTC, datetime

from runners.registry.version import load_version, saved_version_ids
from warehouse.config.project import Project
from warehouse.errors import MetercastError, UsageError, among_known
from warehouse.lock import job_lock
from warehouse.session import Session


def promote(project: Project, version: str | None, meter_ids: Sequence[str]) -> dict[str, str]:
    """Pins a version, or with None each meter's previous one, for the meters (all, if none is named)."""
    with job_lock(project.state, "models"), Session.writing(project) as session:
        versions = session.versions.by_meter()
        on_disk = saved_version_ids(project)
        among_known("trained meter", meter_ids, set(versions["meter_id"]))
        chosen: dict[str, str] = {}
        for meter_id, run_id, is_earlier in versions.rows():
            is_wanted = run_id.startswith(version) if version else is_earlier
            if is_wanted and run_id in on_disk and (not meter_ids or meter_id in meter_ids):
                chosen.setdefault(meter_id, run_id)
        if not chosen:
            wanted = f"version {version}" if version else "earlier version"
            raise MetercastError(f"There is no {wanted} to go to. `metercast models` lists the versions.")
        if version and len(set(chosen.values())) > 1:
            raise UsageError(f"{version} is the start of several versions. Give more of it.")
        for run_id in set(chosen.values()):
            if reason := load_version(project, run_id).obsolete_because():
                raise MetercastError(f"Version {run_id} cannot serve any more, because {reason}.")
        session.versions.serve(chosen, datetime.now(UTC), pinned=True)
    return chosen


def release(project: Project, meter_ids: Sequence[str]) -> list[str]:
    """Lifts the meters' pins (all, if none is named), so that `run` may replace their versions again."""
    with job_lock(project.state, "models"), Session.writing(project) as session:
        pinned = session.store.meters().filter("is_pinned").select("meter_id", "run_id").rows()
        released = {meter_id: run_id for meter_id, run_id in pinned if not meter_ids or meter_id in meter_ids}
        session.versions.serve(released, datetime.fromtimestamp(0, UTC))
    return list(released)
