"""Scales and category codes, learnt from training rows and held in plain arrays.

A scale has a column per feature, and three rows: centre, spread, and the mean that replaces a missing value.
A feature that was constant or absent in training has no spread, and always scales to zero.
"""

from collections.abc import Collection

import numpy as np

from runners.panel import Values

_FURTHEST = 30.0
_MOST_LEVELS = 24


def standard(values: Values) -> Values:
    """Learns a scale to mean 0 and deviation 1 for each feature, which is a place on the last axis."""
    present = _by_feature(values)
    mean = present.mean(axis=0)
    varies = present.max(axis=0) > present.min(axis=0)
    return _scale(mean, present.std(axis=0) * varies, mean)


def min_max(values: Values) -> Values:
    present = _by_feature(values)
    lowest = present.min(axis=0)
    return _scale(lowest, present.max(axis=0) - lowest, present.mean(axis=0))


def scaled(values: Values, scale: Values, *, fill: bool = True) -> Values:
    """Applies a scale. What is missing becomes the mean, or without `fill` stays NaN, as targets must."""
    centre, spread, mean = scale
    values = np.where(np.isfinite(values), values, mean if fill else np.float32("nan"))
    return np.clip((values - centre) / np.where(spread > 0, spread, np.inf), -_FURTHEST, _FURTHEST)


def unscaled(values: np.ndarray, scale: Values) -> Values:
    return (values * scale[1] + scale[0]).astype(np.float32)


def levels(values: Values, names: list[str], loads: Collection[str]) -> Values:
    """A row per feature: its values if they are a few whole numbers, as a weekday's are, and else NaN."""
    table = np.full((len(names), _MOST_LEVELS), np.nan, np.float32)
    for place, name in enumerate(names):
        column = values[..., place]
        found = np.unique(column[np.isfinite(column)])
        if 2 <= found.size <= _MOST_LEVELS and (found % 1 == 0).all() and name not in loads:
            table[place, : found.size] = found
    return table


def one_hot(values: Values, table: Values) -> Values:
    """A place for each level of each feature that has levels."""
    features, places = np.nonzero(np.isfinite(table))
    return (values[..., features] == table[features, places]).astype(np.float32)


def codes(values: Values, table: Values) -> np.ndarray:
    """Each value's level, from 1. A value that training never saw is 0."""
    matches = values[..., None] == table
    return (matches.argmax(axis=-1) + 1) * matches.any(axis=-1)


def _by_feature(values: Values) -> np.ma.MaskedArray:
    rows = int(np.prod(values.shape[:-1]))
    return np.ma.masked_invalid(values.reshape(rows, values.shape[-1]).astype(np.float64))


def _scale(*rows: np.ndarray) -> Values:
    return np.stack([np.ma.filled(row, 0) for row in rows]).astype(np.float32)
