"""Tests of whether estimators' errors differ. Errors come as a row per origin, in time order."""

from dataclasses import dataclass

import numpy as np
from scipy import signal, stats


@dataclass(frozen=True)
class Test:
    """A test's statistic and p-value. Both are NaN where the errors never differ."""

    statistic: float
    p: float

    def bonferroni(self, tests: int) -> "Test":
        return Test(self.statistic, float(np.minimum(1, self.p * tests)))


def repeated_measures_anova(errors: np.ndarray) -> tuple[Test, int, int]:
    """Tests errors with a column per estimator. Gives F, and its two degrees of freedom."""
    origins, models = errors.shape
    within = errors - errors.mean(axis=1, keepdims=True)
    effects = within.mean(axis=0)
    model_df = models - 1
    error_df = model_df * (origins - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        f = (origins * np.square(effects).sum() / model_df) / (np.square(within - effects).sum() / error_df)
    return Test(float(f), float(stats.f.sf(f, model_df, error_df))), model_df, error_df


def paired_t(errors: np.ndarray, others: np.ndarray) -> Test:
    if not np.ptp(errors - others):
        return Test(np.nan, np.nan)
    result = stats.ttest_rel(errors, others)
    return Test(float(result.statistic), float(result.pvalue))


def diebold_mariano(errors: np.ndarray, others: np.ndarray, overlap: int) -> Test:
    """Tests whether two estimators' errors differ, where `overlap` origins in a row share a target.

    Newey and West's weights fade with the lag, so they run to three times the overlap. With Harvey,
    Leybourne and Newbold's correction. NaN with under five horizons, too few to tell how errors persist.
    """
    if not np.ptp(errors - others) or errors.size < 5 * overlap:
        return Test(np.nan, np.nan)
    size = errors.size
    lags = max(3 * overlap - 1, round(size ** (1 / 3)))
    difference = errors - others
    covariances = autocovariance(difference, lags)
    weights = 1 - np.arange(1, lags + 1) / (lags + 1)
    variance = (covariances[0] + 2 * weights @ covariances[1:]) / size
    correction = np.sqrt((size + 1 - 2 * overlap + overlap * (overlap - 1) / size) / size)
    statistic = float(correction * difference.mean() / np.sqrt(variance))
    return Test(statistic, float(2 * stats.t.sf(abs(statistic), size - 1)))


def autocovariance(values: np.ndarray, lags: int) -> np.ndarray:
    """Gives the covariance of a series with itself at each lag from 0."""
    centred = values.astype(np.float64) - values.mean(dtype=np.float64)
    return signal.correlate(centred, centred)[values.size - 1 : values.size + lags] / values.size
