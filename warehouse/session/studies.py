"""What studies read from the backtest, and the results that they record."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from warehouse.database import among, identifier, literal
from warehouse.errors import MetercastError
from warehouse.session.access import Access

if TYPE_CHECKING:
    import polars as pl


class Studies:
    def __init__(self, access: Access) -> None:
        self._access = access

    def record(self, results: Mapping[str, pl.DataFrame], *, replace: bool) -> None:
        """Adds rows to each table named. With `replace`, they are then its only rows."""
        for table, rows in results.items():
            if replace:
                self._access.con.execute(f"delete from {table}")
            if rows.height:
                self._access.con.register("studied", rows.to_arrow())
                self._access.con.execute(f"insert into {table} by name from studied")

    def tuned_settings(self, recipe: str, seen_until: datetime) -> dict[str, dict[str, Any]]:
        winners = self._access.read("studies/winners", recipe, seen_until).rows()
        return {estimator: json.loads(settings) for estimator, settings in winners}

    def coverage(self, meter_ids: Sequence[str]) -> list[pl.DataFrame]:
        """Gives the rows of explore_coverage and of explore_gaps."""
        self._access.con.register("spans_of_data", self._access.read("studies/spans", meter_ids).to_arrow())
        return [self._access.read("studies/coverage"), self._access.read("studies/gaps")]

    def backtested(self) -> pl.DataFrame:
        return self._access.read("studies/backtested")

    def origin_errors(self, meter_id: str, models: Sequence[str]) -> pl.DataFrame:
        return self._access.read("studies/origin_errors", meter_id, models)

    def forecasts_at_step(self, meter_id: str, models: Sequence[str], step: int) -> pl.DataFrame:
        return self._access.read("studies/last_step", meter_id, models, step)

    def backtest_mart(self, name: str, meter_id: str, models: Sequence[str]) -> pl.DataFrame:
        """Reads part of a view over the backtest, the whole of which can take minutes."""
        if name not in self._access.live_sql_models():
            raise MetercastError(f"{name} is not built. Run `metercast build` with no selector.")
        chosen = f"{among([meter_id])} and model in ({', '.join(map(literal, models))})"
        return self._access.con.sql(f"from main.{identifier(name)} where {chosen} order by all").pl()
