"""The weights from which pretraining starts."""

import numpy as np

from runners.models.network.config import Config, Network
from runners.models.network.copy_attention import HOUR_INPUTS, LIKENESSES, OTHER_CANDIDATES, TERMS
from runners.models.network.inputs import DAY_INPUTS, QUERY_INPUTS

_LEANINGS = [
    [3, 0, 4, 0, 2],
    [1.5, 4, 4, 0, 2],
    [1, 0.5, 4, 1, 4],
    [0.5, 4, 2, 0, 2],
    [0.3, 0, 4, 2, 4],
    [2, 0, 0, 0, 0],
]
"""How much each copying head prefers recent days, the same weekday, kind of day, temperature and closure."""


def initial_network(config: Config, rng: np.random.Generator) -> Network:
    """Draws an untrained network. Whatever adds to the state or to the forecast starts at zero."""
    width = config.width
    candidates = config.copy_heads + OTHER_CANDIDATES
    weights = {}

    def add(name: str, inputs: int, outputs: int, *, scale: float = 1, has_bias: bool = True) -> None:
        limit = scale * inputs**-0.5
        weights[f"{name}.weight"] = rng.uniform(-limit, limit, (outputs, inputs))
        if has_bias:
            weights[f"{name}.bias"] = rng.uniform(-limit, limit, outputs)

    add("days", DAY_INPUTS, width)
    add("queries", QUERY_INPUTS, width)
    for layer in (*config.encoder, *config.decoder):
        add(f"{layer}.query", width, width)
        add(f"{layer}.key_value", width, 2 * width, has_bias=False)
        add(f"{layer}.attended", width, width, scale=0, has_bias=False)
        add(f"{layer}.up", width, 2 * config.feed_forward_width)
        add(f"{layer}.down", config.feed_forward_width, width, scale=0, has_bias=False)
    add("copy.query", width, config.copy_heads * config.copy_width)
    add("copy.key", width, config.copy_heads * config.copy_width)
    add("copy.leaning", width, config.copy_heads * LIKENESSES, scale=0)
    weights["copy.leaning.bias"] = np.array(_LEANINGS).ravel()
    add("copied", (candidates + config.copy_heads) * 24, width)
    add("hours.mixture", width, 24 * candidates, scale=0)
    add("hours.state", width, 24 * config.hour_state)
    add("hours.hidden", config.hour_state + HOUR_INPUTS, config.hour_width)
    add("hours.output", config.hour_width + config.hour_state, TERMS + 3, scale=0)
    weights |= {f"hours.by_{name}": np.zeros((24, config.hour_width)) for name in ("step", "clock")}
    return Network(config, {name: each.astype(np.float32) for name, each in weights.items()})
