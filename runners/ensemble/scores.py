"""MAE and MAPE of arrays. sql/macros/scores.sql defines them alike for the tables."""

import numpy as np

from runners.panel import Values


def mae(kwh: Values, actual: Values) -> float:
    errors = np.abs(kwh - actual)
    return float(np.nanmean(errors, dtype=np.float64)) if np.isfinite(errors).any() else np.nan


def mape(kwh: Values, actual: Values) -> float:
    """Gives the MAPE, or NaN if any actual is under 1% of the mean, as in the metrics table."""
    size = np.abs(actual[np.isfinite(actual)])
    if not size.size or size.min() <= 0.01 * size.mean():
        return np.nan
    return 100 * mae(kwh / actual, np.ones_like(actual))
