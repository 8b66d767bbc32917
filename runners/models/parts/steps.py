"""Samples the steps to fit on, walks the steps to predict, and sums importances by feature."""

from collections.abc import Iterator, Sequence

import numpy as np

from runners.panel import Rows, Values


def sample_steps(rng: np.random.Generator, origins: int, steps: int, horizon: int) -> Rows:
    """Random steps spread over the horizon. Neighbouring steps teach much the same, so a few are enough."""
    return ((np.arange(steps) + rng.random((origins, steps))) * horizon / steps).astype(np.int64)


def whole_horizons(origins: Rows, horizon: int, pairs: int) -> Iterator[tuple[Rows, Rows]]:
    """Origins with all their steps, about `pairs` at a time, which bounds the memory a backtest takes."""
    size = max(pairs // horizon, 1)
    for start in range(0, max(len(origins), 1), size):
        some = origins[start : start + size]
        yield some, np.tile(np.arange(horizon), (len(some), 1))


def shares(names: Sequence[str], weights: Values) -> dict[str, float]:
    """Weights summed by name, as shares of their total."""
    total = float(sum(weights))
    summed = dict.fromkeys(names, 0.0)
    for name, weight in zip(names, weights, strict=True):
        summed[name] += float(weight) / total if total else 0.0
    return summed if total else {}
