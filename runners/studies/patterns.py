"""What repeats in a meter's load, and which features go with it."""

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestRegressor

from runners.models.parts.importances import shares
from runners.models.parts.inputs import Inputs
from runners.models.parts.scaling import scaled, standard
from runners.panel import Panel, Rows
from runners.studies.statistics import autocovariance

NOTABLE_PACF = 0.1
_SHOWN_DAYS = 8
_SUGGESTED_DAYS = 2
_FOREST_ROWS = 5000


def autocorrelation(kwh: np.ndarray, steps_per_day: int) -> pl.DataFrame:
    """Gives the ACF and PACF, and suggests the last lag in two days with a clearly notable PACF."""
    lags = min(_SHOWN_DAYS * steps_per_day, kwh.size // 4)
    if lags < 1 or not np.ptp(kwh):
        return pl.DataFrame()
    covariances = autocovariance(kwh, lags)
    plain = covariances / covariances[0]
    partial = _partial_autocorrelation(plain)
    notable = np.abs(partial[: _SUGGESTED_DAYS * steps_per_day + 1]) >= max(
        NOTABLE_PACF, 4 / np.sqrt(kwh.size)
    )
    rows = pl.DataFrame({"lag": np.arange(lags + 1), "acf": plain, "pacf": partial})
    return rows.with_columns(is_suggested=pl.col("lag") == max(1, np.flatnonzero(notable).max(initial=1)))[1:]


def _partial_autocorrelation(plain: np.ndarray) -> np.ndarray:
    """The Durbin-Levinson recursion, whose last coefficient at each order is the PACF at that lag."""
    partial = np.ones(plain.size)
    coefficients = np.empty(0)
    for lag in range(1, plain.size):
        explained = coefficients @ plain[lag - 1 : 0 : -1]
        partial[lag] = (plain[lag] - explained) / (1 - coefficients @ plain[1:lag])
        coefficients = np.append(coefficients - partial[lag] * coefficients[::-1], partial[lag])
    return partial


def decomposition(panel: Panel) -> pl.DataFrame:
    """Splits the load into a week's moving mean, the mean shapes of the day and week, and a remainder."""
    day = panel.steps_per_day
    week = 7 * panel.steps_per_day
    series = panel.series.with_columns(
        trend=pl.col("kwh").cast(pl.Float64).rolling_mean(week, center=True),
        phase=pl.col("local_step") % week,
    )
    left = pl.col("kwh") - pl.col("trend")
    shapes = series.group_by("phase").agg(seasonal=left.mean())
    shapes = shapes.with_columns(daily=pl.col("seasonal").mean().over(pl.col("phase") % day))
    return series.join(shapes, on="phase", maintain_order="left").select(
        *("ts", "kwh", "trend", "daily"),
        weekly=pl.col("seasonal") - pl.col("daily"),
        remainder=left - pl.col("seasonal"),
    )


def feature_screen(panel: Panel, origins: Rows, seed: int) -> pl.DataFrame:
    """Ranks the features against the load at the last step. A window is correlated by its newest value."""
    inputs = Inputs(panel)
    origins = origins[np.isfinite(inputs.targets(origins)[:, -1])]
    names = inputs.row_names(1)
    if origins.size < panel.steps_per_day or not names:
        return pl.DataFrame()
    rows = inputs.row(origins, inputs.steps[-1:])
    load = inputs.targets(origins)[:, -1]
    some = np.random.default_rng(seed).permutation(origins.size)[:_FOREST_ROWS]
    forest = RandomForestRegressor(50, min_samples_leaf=5, max_features=0.33, random_state=seed)
    importances = shares(
        names, forest.fit(scaled(rows[some], standard(rows)), load[some]).feature_importances_
    )
    screened = []
    for name, column in dict(zip(names, rows.T, strict=True)).items():
        pairs = pl.DataFrame({"feature": column, "load": load}).cast(pl.Float64).drop_nans()
        screened.append(
            pairs.select(
                feature=pl.lit(name),
                pearson=pl.corr("feature", "load"),
                spearman=pl.corr("feature", "load", method="spearman"),
                importance=pl.lit(importances.get(name, 0.0)),
            )
        )
    return pl.concat(screened).fill_nan(None).sort("importance", "feature", descending=[True, False])
