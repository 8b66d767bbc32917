"""The one door through which runners read and write the warehouse.

A method that gives a frame runs the file in sql/statements that it names, which says what a row is.
"""

from __future__ import annotations

import glob
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from warehouse import records
from warehouse.config.project import Project
from warehouse.database import (
    Connection,
    among,
    connect,
    identifier,
    keeping_open,
    literal,
    scalar,
    statement,
    transaction,
)
from warehouse.errors import MetercastError, not_built
from warehouse.features import FeatureSet, FrameReader, edited_features, live_features
from warehouse.sources.fetch.stations import refresh_weather
from warehouse.sources.load.loader import load_sources
from warehouse.store import deploy
from warehouse.store.build.ledger import Ledger
from warehouse.store.build.tables import Tables
from warehouse.store.facts import BEGINNING, Grid
from warehouse.store.graph.node import Node, digest
from warehouse.store.inspect.drafts import drafting

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Grid", "Session", "build", "digest", "ingest", "keeping_open", "upgrade"]

KEPT_VERSIONS = 5
"""How many of each meter's model versions keep their files, beside the one in service."""
LONGEST_WAIT = timedelta(days=7)
"""A meter whose newest reading is older than this is forecast from that reading, and not from the present."""


def build(project: Project, options: deploy.BuildOptions) -> deploy.BuildResult:
    """Loads the files, then builds and tests the SQL models and makes them live."""
    with connect(project) as con:
        load_sources(con, project)
        with transaction(con):
            return deploy.build(con, project, options)


def ingest(project: Project, as_of: datetime | None = None, *, unattended: bool = False) -> list[str]:
    """Fetches the weather that is due, loads what is new, and advances the live SQL models to it.

    Only an unattended job fetches. It also builds a new project, advances to `as_of`, and goes on past a
    source that fails: the failures' messages are returned. Any other job with `as_of` advances nothing.
    Marts over runners' output are left for the job's own writes to bring up to date.
    """
    failures = refresh_weather(project) if unattended else []
    with connect(project) as con:
        failures += load_sources(con, project, keep_going=unattended)
        deploy.upgrade(con, project)
        with transaction(con):
            if not unattended:
                _built(con, project)
            if unattended or not as_of:
                deploy.advance(con, project, as_of)
    return failures


def upgrade(project: Project) -> None:
    """Makes the shipped SQL of a newly installed metercast live, for a job that does not ingest."""
    with connect(project) as con:
        deploy.upgrade(con, project)


class Session:
    """One transaction. It holds the DuckDB file, so leave its block before a long computation."""

    def __init__(self, project: Project, tables: Tables) -> None:
        self.project, self.grid = project, tables.grid
        self._tables, self._con = tables, tables.con

    @classmethod
    @contextmanager
    def reading(cls, project: Project, as_of: datetime | None = None) -> Iterator[Self]:
        """Opens the store as last built, or as of an instant. Whatever the block builds is thrown away."""
        with connect(project) as con, transaction(con, keep=False):
            tables = _built(con, project)
            if as_of:
                tables.set_as_of(as_of)
            yield cls(project, tables)

    @classmethod
    @contextmanager
    def predicting(cls, project: Project, as_of: datetime | None = None) -> Iterator[Self]:
        """Opens the store to read, with each meter at the origin to forecast from: the present or `as_of`."""
        with cls.reading(project) as session:
            origin = session.grid.floor(as_of or datetime.now(UTC))
            built = session.meters()["as_of"]
            if as_of or any(at != origin and at + LONGEST_WAIT >= origin for at in built):
                session._tables.set_as_of(origin, LONGEST_WAIT)
            yield session

    @classmethod
    @contextmanager
    def writing(cls, project: Project, *, catch_up: bool = True) -> Iterator[Self]:
        """Opens the store to change it. At the end the live SQL models catch up with the changes."""
        with connect(project) as con, transaction(con):
            tables = _built(con, project)
            yield cls(project, tables)
            if catch_up:
                deploy.catch_up(tables)
            tables.save()

    @classmethod
    @contextmanager
    def drafting(cls, project: Project) -> Iterator[Self]:
        with drafting(project) as tables:
            yield cls(project, tables)

    # The feature store

    def meters(self) -> pl.DataFrame:
        return self._read("serving")

    def meters_with_spans(self) -> pl.DataFrame:
        """Adds known_until to `meters`. Neither it nor first_ts is moved by a stray reading."""
        spans = self._read("meter_spans")
        return self.meters().drop("first_ts").join(spans, on="meter_id", maintain_order="left")

    def steady_end(self) -> datetime | None:
        """Where the trained meters' readings end, if the last month shows that this is no stray reading."""
        return self._read("steady_end").item()

    def groups(self) -> dict[str, list[str]]:
        """Gives the meters that count towards each group's total."""
        members = self.mart("group_meters")
        return {} if members is None else dict(members.group_by("group_id").agg("meter_id").rows())

    def data_version(self) -> str:
        return str(self._read("data_version", self._tables.target).row(0))

    def live_sql_models(self) -> dict[str, Node]:
        return Ledger(self._con).live()

    def build_features(self, recipe: str | None) -> FeatureSet:
        return live_features(self._tables, self.project, recipe)

    def old_and_new_features(self, recipe: str | None, variables: Mapping[str, Any]) -> list[FeatureSet]:
        return edited_features(self._tables, self.project, recipe, variables)

    def frames(
        self, features: FeatureSet, meter_ids: Sequence[str], span: timedelta | None, *, last_only: bool
    ) -> FrameReader:
        return FrameReader(self._tables, features, meter_ids, span, last_only=last_only)

    def mart(self, name: str, since: datetime | None = None) -> pl.DataFrame | None:
        """Reads a live mart, with ts from `since` on. None if the project has turned it off."""
        if (table := self._refreshed(name)) is None:
            return None
        recent = f"where ts >= {literal(since.isoformat())}::timestamptz" if since else ""
        return self._con.sql(f"from {table} {recent}").pl()

    # Model versions

    def add_version(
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
        self._append("trained", meters, about)
        for kind, table in records.DETAIL_TABLES.items():
            self._append(table, [row for row in details if isinstance(row, kind)], {"run_id": run_id})
        Ledger(self._con).remember(features.nodes)
        names, versions = zip(*((node.name, node.version) for node in features.nodes), strict=True)
        self._con.execute(statement("add_model_features"), [run_id, names, versions])

    def replace_backtest(self, run_id: str, staged: Path) -> None:
        """Makes the Parquet files in staged/backtested and staged/actuals the project's one backtest."""
        about = {"run_id": run_id, "resolution_seconds": self.grid.resolution}
        for table, constants in (("backtested", about), ("actuals", {})):
            self._change(table, f"delete from output.{table}")
            # Escaped, because a project's path may hold characters that a glob gives a meaning to.
            if files := [literal(glob.escape(str(path))) for path in sorted(staged.glob(f"{table}/*"))]:
                parquet = f"read_parquet([{', '.join(files)}], hive_partitioning = false)"
                self._insert(table, parquet, constants)

    def calibrate_on_backtest(self) -> None:
        """Has the backtest's errors set the bands of days and groups, for the forecasts from now on."""
        if calibration := self._refreshed("backtest_calibration"):
            self._insert("calibrations", calibration, {"calibrated_at": datetime.now(UTC)})

    def serve(self, run_ids: Mapping[str, str], reviewed_at: datetime, *, pinned: bool = False) -> None:
        """Puts a model version into service for each meter."""
        rows = list(run_ids), list(run_ids.values())
        self._change("serving", "delete from output.serving where meter_id in ?", rows[0])
        self._change("serving", statement("serve"), *rows, pinned, reviewed_at)

    def adopt(self, run_id: str, methods: Mapping[str, str]) -> None:
        """Puts meters that were added after a version was trained under its pooled estimators."""
        self._change("trained", statement("adopt_meters"), run_id, list(methods), list(methods.values()))
        self.serve(dict.fromkeys(methods, run_id), datetime.fromtimestamp(0, UTC))

    def forget_old_versions(self) -> list[str]:
        """Gives the versions to keep. The others lose all but their forecasts and their rows in `models`."""
        kept = self._read("kept_runs", KEPT_VERSIONS)["run_id"].to_list()
        for table in (*records.DETAIL_TABLES.values(), "model_features"):
            self._change(table, f"delete from output.{table} where run_id not in ?", kept)
        return kept

    def versions(self, meter_ids: Sequence[str]) -> pl.DataFrame:
        return self._read("model_versions", list(meter_ids))

    def versions_by_meter(self) -> pl.DataFrame:
        return self._read("versions")

    def uses_stand_in_weather(self) -> bool:
        return self._read("uses_stand_in").item()

    def leaderboard(self, *, by_meter: bool) -> pl.DataFrame | None:
        if self.mart("metrics") is None:
            return None
        return self._read("leaderboard" if by_meter else "fleet_leaderboard")

    # Forecasts and jobs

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
        self._change("issued", statement("withdraw_forecasts"))
        if not forecasts:
            return 0
        note_latest = statement("note_latest").format(facts=self._tables.facts)
        self._change("latest", note_latest, *_origins(forecasts), is_aside)
        self._register("predicted", [*forecasts, *for_groups])
        self._con.execute(
            f"create or replace temp table revised as {statement('new_forecasts')}", [bool(as_of)]
        )
        [(since, meters)] = self._con.execute(
            "select min(origin), count(distinct meter_id) from revised"
        ).fetchall()
        self._change("issued", statement("supersede_forecasts"), since=since)
        about = {"issued_at": datetime.now(UTC), "resolution_seconds": self.grid.resolution}
        self._insert("issued", "revised", about, since)
        return meters

    def forecast_summary(self, forecasts: Sequence[records.IssuedForecast] = ()) -> pl.DataFrame:
        """Sums up these forecasts as they stand on record, or else the latest."""
        deploy.catch_up(self._tables)
        return self._read("forecast_summary", *_origins(forecasts))

    def record_job(
        self, job_id: str, command: str, started_at: datetime, as_of: datetime | None, *rows: records.JobEvent
    ) -> None:
        times = {"started_at": started_at, "finished_at": datetime.now(UTC), "as_of": as_of}
        self._change("jobs", "delete from output.jobs where job_id = ?", job_id)
        self._append("jobs", rows, {"job_id": job_id, "command": command, **times})

    def drift_alarms(self) -> dict[str, datetime]:
        return dict(self._read("drift_alarms").rows())

    # Studies

    def record_study(self, results: Mapping[str, pl.DataFrame], *, replace: bool) -> None:
        """Adds rows to each table named. With `replace`, they are then its only rows."""
        for table, rows in results.items():
            if replace:
                self._con.execute(f"delete from {table}")
            if rows.height:
                self._con.register("studied", rows.to_arrow())
                self._con.execute(f"insert into {table} by name from studied")

    def tuned_settings(self, recipe: str, seen_until: datetime) -> dict[str, dict[str, Any]]:
        winners = self._read("study_winners", recipe, seen_until).rows()
        return {estimator: json.loads(settings) for estimator, settings in winners}

    def coverage(self, meter_ids: Sequence[str]) -> list[pl.DataFrame]:
        """Gives the rows of explore_coverage and of explore_gaps."""
        self._con.register("spans_of_data", self._read("study_spans", meter_ids).to_arrow())
        return [self._read("study_coverage"), self._read("study_gaps")]

    def backtested(self) -> pl.DataFrame:
        return self._read("study_backtested")

    def origin_errors(self, meter_id: str, models: Sequence[str]) -> pl.DataFrame:
        return self._read("study_origin_errors", meter_id, models)

    def forecasts_at_step(self, meter_id: str, models: Sequence[str], step: int) -> pl.DataFrame:
        return self._read("study_last_step", meter_id, models, step)

    def backtest_mart(self, name: str, meter_id: str, models: Sequence[str]) -> pl.DataFrame:
        """Reads part of a view over the backtest, the whole of which can take minutes."""
        if name not in self.live_sql_models():
            raise MetercastError(f"{name} is not built. Run `metercast build` with no selector.")
        chosen = f"{among([meter_id])} and model in ({', '.join(map(literal, models))})"
        return self._con.sql(f"from main.{identifier(name)} where {chosen} order by all").pl()

    def _refreshed(self, name: str) -> str | None:
        """Brings a live SQL model up to date, and names its table."""
        if (node := self.live_sql_models().get(name)) is None:
            return None
        deploy.refresh(self._tables, [node])
        return self._tables.name(node)

    def _read(self, name: str, *parameters: object) -> pl.DataFrame:
        return self._con.sql(statement(name).format(facts=self._tables.facts), params=parameters).pl()

    def _change(self, table: str, sql: str, *parameters: object, since: datetime = BEGINNING) -> int:
        if changed := scalar(self._con, sql, *parameters):
            self._tables.mark_changed(f"output.{table}", since)
        return changed

    def _register(self, name: str, rows: Sequence[NamedTuple]) -> None:
        import polars as pl

        self._con.register(name, pl.DataFrame(rows, rows[0]._fields, orient="row", infer_schema_length=None))

    def _append(self, table: str, rows: Sequence[NamedTuple], constants: Mapping) -> None:
        if rows:
            self._register("appended", rows)
            self._insert(table, "appended", constants)

    def _insert(self, table: str, source: str, constants: Mapping, since: datetime = BEGINNING) -> int:
        extra = "".join(f", ? as {name}" for name in constants)
        sql = f"insert into output.{table} by name select *{extra} from {source}"
        return self._change(table, sql, *constants.values(), since=since)


def _origins(forecasts: Sequence[records.IssuedForecast]) -> tuple[list[str], list[datetime]]:
    return [row.meter_id for row in forecasts], [row.origin for row in forecasts]


def _built(con: Connection, project: Project) -> Tables:
    tables = Tables(con, Grid.of(project))
    if (grid := tables.built_grid()) is None:
        raise not_built(project.folder)
    if grid != tables.grid.seconds:
        raise MetercastError("The resolution or horizon has changed. Run `metercast build`.")
    return tables
