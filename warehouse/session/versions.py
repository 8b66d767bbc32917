"""The record of model versions: what was trained, its backtest, and which is in service."""

from __future__ import annotations

import glob
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from warehouse import records
from warehouse.database import literal, statement
from warehouse.features import FeatureSet
from warehouse.session.access import Access
from warehouse.store.build.ledger import Ledger

if TYPE_CHECKING:
    import polars as pl

KEPT_VERSIONS = 5
"""How many of each meter's model versions keep their files, beside the one in service."""


class Versions:
    def __init__(self, access: Access) -> None:
        self._access = access

    def add(
        self,
        run_id: str,
        recipe: str,
        trained_until: datetime,
        features: FeatureSet,
        meters: Sequence[records.TrainedMeter],
        details: Sequence[records.VersionDetail],
    ) -> None:
        about = {"run_id": run_id, "recipe": recipe, "trained_until": trained_until}
        about |= {"trained_at": datetime.now(UTC), "uses_stand_in_weather": self.uses_stand_in_weather()}
        self._access.append("trained", meters, about)
        for kind, table in records.DETAIL_TABLES.items():
            self._access.append(table, [row for row in details if isinstance(row, kind)], {"run_id": run_id})
        Ledger(self._access.con).remember(features.nodes)
        names, versions = zip(*((node.name, node.version) for node in features.nodes), strict=True)
        self._access.con.execute(statement("versions/add_model_features"), [run_id, names, versions])

    def replace_backtest(self, run_id: str, staged: Path) -> None:
        """Makes the Parquet files in the folders under `staged` the project's one backtest."""
        about = {"run_id": run_id, "resolution_seconds": self._access.tables.grid.resolution}
        for table, constants in (("backtested", about), ("backtested_groups", {}), ("actuals", {})):
            self._access.change(table, f"delete from output.{table}")
            # Escaped, because a project's path may hold characters that a glob gives a meaning to.
            files = [literal(glob.escape(str(path))) for path in sorted(staged.glob(f"{table}/*"))]
            if files:
                parquet = f"read_parquet([{', '.join(files)}], hive_partitioning = false)"
                self._access.insert(table, parquet, constants)

    def serve(self, run_ids: Mapping[str, str], reviewed_at: datetime, *, pinned: bool = False) -> None:
        """Puts a model version into service for each meter."""
        rows = list(run_ids), list(run_ids.values())
        self._access.change("serving", "delete from output.serving where meter_id in ?", rows[0])
        self._access.change("serving", statement("versions/serve"), *rows, pinned, reviewed_at)

    def adopt(self, run_id: str, methods: Mapping[str, str]) -> None:
        """Puts meters that were added after a version was trained under its pooled estimators."""
        self._access.change(
            "trained", statement("versions/adopt_meters"), run_id, list(methods), list(methods.values())
        )
        self.serve(dict.fromkeys(methods, run_id), datetime.fromtimestamp(0, UTC))

    def forget_old(self) -> list[str]:
        """Gives the versions to keep. The others lose all but their forecasts and their rows in `models`."""
        kept = self._access.read("versions/kept_runs", KEPT_VERSIONS)["run_id"].to_list()
        for table in (*records.DETAIL_TABLES.values(), "model_features"):
            self._access.change(table, f"delete from output.{table} where run_id not in ?", kept)
        return kept

    def of_meters(self, meter_ids: Sequence[str]) -> pl.DataFrame:
        return self._access.read("versions/model_versions", list(meter_ids))

    def by_meter(self) -> pl.DataFrame:
        return self._access.read("versions/by_meter")

    def uses_stand_in_weather(self) -> bool:
        return self._access.read("versions/uses_stand_in").item()

    def leaderboard(self, *, by_meter: bool) -> pl.DataFrame | None:
        if self._access.refreshed("metrics") is None:
            return None
        return self._access.read("versions/leaderboard" if by_meter else "versions/fleet_leaderboard")

    def drift_alarms(self) -> dict[str, datetime]:
        return dict(self._access.read("versions/drift_alarms").rows())
