"""What `explore` found about a meter, and the page that shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import plotly.graph_objects as go
import polars as pl

from runners.studies.charts import lines
from runners.training.split import Split
from warehouse.config.project import Project
from warehouse.pages import Choice, Note, Page, Part, Section, Table, label
from warehouse.zones import time_zone

_LISTED_ROWS = 200
_SHOWN_FEATURES = 20
_SHOWN_WEEKS = 4


@dataclass(frozen=True)
class Exploration:
    """What `explore` found about one meter. A frame is empty where there is too little data for it."""

    weeks: pl.DataFrame = field(default_factory=pl.DataFrame)
    levels: pl.DataFrame = field(default_factory=pl.DataFrame)
    autocorrelation: pl.DataFrame = field(default_factory=pl.DataFrame)
    decomposition: pl.DataFrame = field(default_factory=pl.DataFrame)
    features: pl.DataFrame = field(default_factory=pl.DataFrame)

    def tables(self) -> dict[str, pl.DataFrame]:
        return {f"explore_{name}": rows for name, rows in vars(self).items() if name != "weeks"}

    def suggestions(self) -> dict[str, Any]:
        return {
            "level_shifts": max(0, self.levels.height - 1),
            "train_from": _marked(self.levels, "first_day", "is_suggested_start"),
            "lags": _marked(self.autocorrelation, "lag", "is_suggested"),
            "top_feature": self.features["feature"][0] if self.features.height else None,
        }


def _marked(rows: pl.DataFrame, column: str, mark: str) -> Any:
    return rows.filter(mark)[column].first() if rows.height else None


def explore_page(
    project: Project,
    split: Split,
    summary: pl.DataFrame,
    coverage: pl.DataFrame,
    gaps: pl.DataFrame,
    charts: Sequence[tuple[str, Sequence[Part]]],
) -> Page:
    test_from = split.test_from.astimezone(time_zone(project.settings.timezone))
    some = f"Charts are for {len(charts)} of {summary.height} meters. Choose others with --meter."
    notes = [Note(some)] if len(charts) < summary.height else []
    longest = gaps.sort("hours", descending=True, maintain_order=True).head(_LISTED_ROWS)
    return Page(
        f"Exploration{' of simulated data' if project.settings.simulated else ''}",
        f"Coverage is of the whole history. All else stops at the test period, from {test_from:%Y-%m-%d}.",
        [
            Section("Suggestions", [Table(summary)]),
            Section("Meters", [*notes, Choice("Meter", charts)] if charts else notes),
            Section("Coverage", [Table(coverage), Table(longest, "The longest gaps", "There are no gaps.")]),
        ],
    )


def meter_charts(exploration: Exploration, steps_per_day: int) -> list[Part]:
    parts: list[Part] = []
    if exploration.levels.height:
        figure = lines("Level", exploration.weeks.rename({"kwh": "weekly mean"}), "week", "kWh")
        ends = exploration.levels.unpivot(["first_day", "last_day"], index="level_kwh").sort("value")
        figure.add_scatter(
            x=ends["value"].to_list(), y=ends["level_kwh"].to_list(), name="level", mode="lines"
        )
        parts += [figure, Table(exploration.levels, "Stretches at one level")]
    if exploration.autocorrelation.height:
        correlations = exploration.autocorrelation.select("lag", ACF="acf", PACF="pacf")
        parts.append(lines("Autocorrelation", correlations, "lag in steps", "correlation"))
    whole = exploration.decomposition.drop_nulls()
    if whole.height:
        newest = whole.drop("kwh").tail(_SHOWN_WEEKS * 7 * steps_per_day)
        parts.append(lines("Trend", whole.select("ts", "trend").gather_every(steps_per_day), "UTC", "kWh"))
        parts.append(lines("Seasonal decomposition of the newest weeks", newest, "UTC", "kWh"))
    if exploration.features.height:
        parts += [_feature_bars(exploration.features.head(_SHOWN_FEATURES)), Table(exploration.features)]
    return parts or [Note("This meter has too little data before the test period.")]


def _feature_bars(features: pl.DataFrame) -> go.Figure:
    names = [label(name) for name in features["feature"]]
    bars = [go.Bar(x=names, y=column.to_list(), name=column.name) for column in features.drop("feature")]
    return go.Figure(bars, {"title": "Features against the load at the last step", "height": 440})
