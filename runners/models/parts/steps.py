"""Chooses the steps for an estimator that takes the step as an input: some to fit on, and all to predict."""

from collections.abc import Iterator

import numpy as np

from runners.panel import Rows
from warehouse.batches import batched


def sample_steps(rng: np.random.Generator, origins: int, steps: int, horizon: int) -> Rows:
    """Draws a few steps for each origin, spread over the horizon. Neighbouring steps teach much the same."""
    return ((np.arange(steps) + rng.random((origins, steps))) * horizon / steps).astype(np.int64)


def whole_horizons(origins: Rows, horizon: int, pairs: int) -> Iterator[tuple[Rows, Rows]]:
    """Yields origins with all their steps, about `pairs` at a time, which bounds a backtest's memory."""
    for some in batched(origins, max(pairs // horizon, 1)) or [origins]:
        yield some, np.tile(np.arange(horizon), (len(some), 1))
