"""The record of forecasts, and of the jobs that issued them."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from warehouse import records
from warehouse.database import statement
from warehouse.session.access import Access
from warehouse.store import deploy

if TYPE_CHECKING:
    import polars as pl


class Forecasts:
    def __init__(self, access: Access) -> None:
        self._access = access

    def issue(
        self,
        forecasts: Sequence[records.IssuedForecast],
        as_of: datetime | None,
        for_groups: Sequence[records.IssuedForecast] = (),
        *,
        is_aside: bool = False,
    ) -> int:
        """Records the forecasts that differ from those on record for their origins, and counts their meters.

        They become the meters' latest, but for those `for_groups`, and with `is_aside` those from the past.
        """
        self._access.change("issued", statement("forecasts/withdraw"))
        if not forecasts:
            return 0
        note_latest = statement("forecasts/note_latest").format(facts=self._access.tables.facts)
        self._access.change("latest", note_latest, *_origins(forecasts), is_aside)
        self._access.register("predicted", [*forecasts, *for_groups])
        corrected = self._access.read("forecasts/corrected", as_of)["meter_id"].to_list() if is_aside else []
        self._access.con.execute(
            f"create or replace temp table revised as {statement('forecasts/new')}", [bool(as_of), corrected]
        )
        [(since, meters)] = self._access.con.execute(
            "select min(origin), count(distinct meter_id) from revised"
        ).fetchall()
        self._access.change("issued", statement("forecasts/supersede"), since=since)
        about = {"issued_at": datetime.now(UTC), "resolution_seconds": self._access.tables.grid.resolution}
        self._access.insert("issued", "revised", about, since)
        return meters

    def summary(self, forecasts: Sequence[records.IssuedForecast] = ()) -> pl.DataFrame:
        """Sums up these forecasts as they stand on record, or else the latest."""
        deploy.catch_up(self._access.tables)
        return self._access.read("forecasts/summary", *_origins(forecasts))

    def record_job(
        self, job_id: str, command: str, started_at: datetime, as_of: datetime | None, *rows: records.JobEvent
    ) -> None:
        times = {"started_at": started_at, "finished_at": datetime.now(UTC), "as_of": as_of}
        self._access.change("jobs", "delete from output.jobs where job_id = ?", job_id)
        self._access.append("jobs", rows, {"job_id": job_id, "command": command, **times})


def _origins(forecasts: Sequence[records.IssuedForecast]) -> tuple[list[str], list[datetime]]:
    return [row.meter_id for row in forecasts], [row.origin for row in forecasts]
