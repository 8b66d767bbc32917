"""A project for Python callers. Each method does what the command of its name does, with the same options."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

import polars as pl

from runners.jobs.forecast import ForecastResult, forecast
from runners.jobs.publish import publish
from runners.jobs.run import RunResult, run
from runners.jobs.train import TrainResult, train
from runners.training.plan import TrainOptions
from warehouse import session
from warehouse.config import project as config
from warehouse.config.project_modules import open_project
from warehouse.errors import MetercastError
from warehouse.query import query_table
from warehouse.store.build.ledger import check_target
from warehouse.store.deploy import BuildOptions, BuildResult


@dataclass(frozen=True)
class Project:
    """The project in a folder. It holds nothing open, and reads the project file anew at each call."""

    folder: Path

    def build(self, *, as_of: date | None = None, target: str = "prod", **options: Any) -> BuildResult:
        """Loads the files and builds. Also takes select, exclude, variables, full_refresh and check."""
        with self._opened(as_of) as (project, moment):
            return session.build(project, BuildOptions(as_of=moment, target=check_target(target), **options))

    def train(
        self, *, workers: int | None = None, scheduler: str | None = None, **options: Any
    ) -> TrainResult:
        """Trains. Also takes recipe, models, settings, tuned, backtest_every and backtest_only."""
        with self._opened() as (project, _):
            return train(project, TrainOptions(**options), workers, scheduler)

    def forecast(self, *, as_of: date | None = None, scheduler: str | None = None) -> ForecastResult:
        with self._opened(as_of) as (project, moment):
            return forecast(project, moment, scheduler)

    def run(
        self, *, as_of: date | None = None, workers: int | None = None, scheduler: str | None = None
    ) -> RunResult:
        with self._opened(as_of) as (project, moment):
            return run(project, moment, workers, scheduler)

    def publish(
        self, to: str | Path | None = None, *, tables: Sequence[str] = (), **options: Any
    ) -> list[str]:
        """Refreshes published/, and gives the tables' names. Also takes schema and full_refresh."""
        with self._opened() as (project, _):
            return publish(project, str(to) if to else None, tables, **options)

    def query(self, sql: str, parameters: Sequence[object] = (), *, target: str = "prod") -> pl.DataFrame:
        """Reads the warehouse. Each ? in the SQL takes one of the parameters."""
        with self._opened() as (project, _):
            return pl.DataFrame(query_table(project, sql, check_target(target), parameters))

    @contextmanager
    def _opened(self, as_of: date | None = None) -> Iterator[tuple[config.Project, datetime | None]]:
        try:
            project = open_project(self.folder)
            yield project, project.instant(as_of) if as_of else None
        except OSError as error:
            raise MetercastError(str(error)) from error


def open(path: str | Path = ".") -> Project:
    """Opens the project whose metercast.toml is in the folder `path`."""
    return Project(open_project(Path(path)).folder)
