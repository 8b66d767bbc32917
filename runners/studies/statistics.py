"""Tests of whether estimators' errors differ. Errors come as a row per origin, in time order."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from statsmodels.tsa.stattools import diebold_mariano_test


@dataclass(frozen=True)
class Test:
    """A test's statistic and p-value. Both are NaN where the errors never differ."""

    statistic: float
    p: float

    def bonferroni(self, tests: int) -> "Test":
        return Test(self.statistic, float(np.minimum(1, self.p * tests)))


def repeated_measures_anova(errors: np.ndarray) -> tuple[Test, int, int]:
    """Tests errors with a column per estimator. Gives F, and its two degrees of freedom.

    statsmodels' AnovaRM makes a dummy column per subject, and a year has too many origins for that.
    """
    origins, models = errors.shape
    within = errors - errors.mean(axis=1, keepdims=True)
    effects = within.mean(axis=0)
    model_df, error_df = models - 1, (models - 1) * (origins - 1)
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
    lags = max(3 * overlap - 1, round(errors.size ** (1 / 3)))
    # Against a truth of zero, an error's absolute loss is the error itself.
    result = diebold_mariano_test(
        np.zeros_like(errors), errors, others, lags=lags, criterion="mae", harvey_adj=True, horizon=overlap
    )
    return Test(float(result.statistic), float(result.pvalue))
