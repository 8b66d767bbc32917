import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.anova import AnovaRM
from statsmodels.tsa.stattools import acf, diebold_mariano_test, pacf

from runners.studies.patterns import autocorrelation
from runners.studies.statistics import diebold_mariano, paired_t, repeated_measures_anova


def test_diebold_mariano_and_the_autocorrelations_match_statsmodels():
    errors, others = 5 + np.random.default_rng(0).normal(size=(2, 400)).cumsum(axis=1) / 30
    theirs = diebold_mariano_test(
        0 * errors, errors, others, lags=11, criterion="mae", harvey_adj=True, horizon=4
    )
    ours = diebold_mariano(errors, others, overlap=4)
    assert (ours.statistic, ours.p) == pytest.approx((theirs.statistic, theirs.pvalue))
    found = autocorrelation(errors, steps_per_day=4)
    np.testing.assert_allclose(found["acf"], acf(errors, nlags=32)[1:])
    np.testing.assert_allclose(found["pacf"], pacf(errors, nlags=32, method="ldb")[1:])


def test_anova_matches_statsmodels():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(30, 4)) + 3 * rng.normal(size=(30, 1)) + [0, 0.2, 0.4, 0.5]
    long = pd.DataFrame(errors).reset_index().melt("index", var_name="model")
    expected = AnovaRM(long, "value", "index", ["model"]).fit().anova_table.iloc[0]
    test, model_df, error_df = repeated_measures_anova(errors)
    assert [test.statistic, model_df, error_df, test.p] == pytest.approx(expected.tolist())


def test_paired_t_matches_students_sleep_data():
    # Student (1908), as in R's t.test on `sleep`: t = -4.0621, p = 0.002833.
    first = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
    second = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
    test = paired_t(first, second)
    assert (test.statistic, test.p) == pytest.approx((-4.0621, 0.002833), rel=1e-3)
    assert test.bonferroni(10).p == pytest.approx(0.02833, rel=1e-3)
    assert test.bonferroni(1000).p == 1


def test_diebold_mariano_by_arithmetic():
    # Differences 2, 0, 2... have mean 1 and autocovariances 1, -7/8 and 6/8. Two lags weigh 2/3 and 1/3.
    variance = (1 + 2 * (2 / 3 * -7 / 8 + 1 / 3 * 6 / 8)) / 8
    expected = np.sqrt(7 / 8) / np.sqrt(variance)
    test = diebold_mariano(np.array([3.0, 1.0] * 4), np.ones(8), overlap=1)
    assert (test.statistic, test.p) == pytest.approx((expected, 2 * stats.t.sf(expected, 7)))


def test_overlap_fools_the_paired_test_but_not_diebold_mariano():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(200):
        one, other = (np.convolve(rng.exponential(size=2000), np.ones(24) / 24, "valid") for _ in range(2))
        alarms.append([paired_t(one, other).p < 0.05, diebold_mariano(one, other, 24).p < 0.05])
    paired, overlapping = np.mean(alarms, axis=0)
    assert paired > 0.5
    assert overlapping < 0.11


def test_equal_models_have_no_p_value():
    errors = np.arange(50.0)
    assert np.isnan(paired_t(errors, errors).bonferroni(3).p)
    assert np.isnan(diebold_mariano(errors, errors, 2).p)
    assert np.isnan(repeated_measures_anova(np.column_stack([errors, errors]))[0].p)
