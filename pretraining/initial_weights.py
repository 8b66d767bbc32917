"""The network's size, and the weights from which pretraining starts."""

import numpy as np

from runners.models.parts.transformer.copy_attention import (
    CANDIDATES,
    COPY_HEADS,
    COPY_WIDTH,
    HOUR_STATE,
    TERMS,
)
from runners.models.parts.transformer.inputs import DAY_INPUTS, QUERY_INPUTS
from runners.models.parts.transformer.operations import Weights

WIDTH, FEED_FORWARD_WIDTH, HOUR_WIDTH = 192, 448, 40
LAYERS = ("encoder.0", "encoder.1", "decoder.0", "decoder.1", "decoder.2")
_LEANINGS = [[3, 0, 4, 0], [1.5, 4, 4, 0], [1, 0.5, 4, 1], [0.5, 4, 2, 0], [0.3, 0, 4, 2], [2, 0, 0, 0]]
"""How much each copying head prefers recent days, the same weekday, kind of day and temperature."""


def initial_weights(rng: np.random.Generator) -> Weights:
    """Draws an untrained network. Whatever adds to the state or to the forecast starts at zero."""
    weights = {}

    def add(name: str, inputs: int, outputs: int, *, scale: float = 1, has_bias: bool = True) -> None:
        limit = scale * inputs**-0.5
        weights[f"{name}.weight"] = rng.uniform(-limit, limit, (outputs, inputs))
        if has_bias:
            weights[f"{name}.bias"] = rng.uniform(-limit, limit, outputs)

    add("days", DAY_INPUTS, WIDTH)
    add("queries", QUERY_INPUTS, WIDTH)
    for layer in LAYERS:
        add(f"{layer}.query", WIDTH, WIDTH)
        add(f"{layer}.key_value", WIDTH, 2 * WIDTH, has_bias=False)
        add(f"{layer}.attended", WIDTH, WIDTH, scale=0, has_bias=False)
        add(f"{layer}.up", WIDTH, 2 * FEED_FORWARD_WIDTH)
        add(f"{layer}.down", FEED_FORWARD_WIDTH, WIDTH, scale=0, has_bias=False)
    add("copy.query", WIDTH, COPY_HEADS * COPY_WIDTH)
    add("copy.key", WIDTH, COPY_HEADS * COPY_WIDTH)
    add("copy.leaning", WIDTH, COPY_HEADS * 4, scale=0)
    weights["copy.leaning.bias"] = np.array(_LEANINGS).ravel()
    add("copied", (CANDIDATES + COPY_HEADS) * 24, WIDTH)
    add("hours.mixture", WIDTH, 24 * CANDIDATES, scale=0)
    add("hours.state", WIDTH, 24 * HOUR_STATE)
    add("hours.hidden", HOUR_STATE + TERMS + 9, HOUR_WIDTH)
    add("hours.output", HOUR_WIDTH + HOUR_STATE, TERMS + 3, scale=0)
    weights |= {f"hours.by_{name}": np.zeros((24, HOUR_WIDTH)) for name in ("step", "clock")}
    return {name: each.astype(np.float32) for name, each in weights.items()}
