"""Supposes other facts, for a session that is only reading and so throws them away."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

from warehouse import records
from warehouse.database import scalar, statement
from warehouse.session.access import Access

if TYPE_CHECKING:
    import polars as pl


class Scenario:
    def __init__(self, access: Access) -> None:
        self._access = access

    def declare_days(self, days: Sequence[date], *, is_closed: bool) -> None:
        """Declares the days closed or open for every meter."""
        if not days:
            return
        con = self._access.con
        con.execute("delete from raw.calendar where day in ?", [list(days)])
        con.execute(statement("forecasts/suppose_days"), [list(set(days)), is_closed])
        self._access.tables.mark_changed(
            "raw.calendar", self._access.project.instant(min(days) - timedelta(days=1))
        )

    def add_degrees(self, degrees: float, origin: datetime) -> bool:
        """Shifts the temperature forecasts that are known at the origin, and says whether there are any."""
        ahead = "variable = 'temperature' and issued_at is not null and until > $1 and known_at <= $1"
        since = scalar(self._access.con, f"select min(ts) from raw.weather where {ahead}", origin)
        if since is None:
            return False
        self._access.con.execute(
            f"update raw.weather set value = value + $2 where {ahead}", [origin, degrees]
        )
        self._access.tables.mark_changed("raw.weather", since)
        return True

    def compare(
        self, before: Sequence[records.IssuedForecast], after: Sequence[records.IssuedForecast]
    ) -> pl.DataFrame:
        """Totals both forecasts by local day. Without a tariff there are no columns of money."""
        self._access.register("as_it_is", before)
        self._access.register("as_supposed", after)
        prices = self._access.refreshed("interval_prices") if self._access.project.file.tariffs else None
        sql = statement("forecasts/what_if").format(
            facts=self._access.tables.facts, prices=prices or "no_prices"
        )
        days = self._access.con.sql(sql).pl()
        return days if prices else days.drop("cost_change", "currency")
