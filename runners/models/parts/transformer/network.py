"""The network. An encoder reads the past days, and a decoder forecasts one day from any of them."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load, save

from runners.models.parts.transformer.copy_attention import copy_days, copy_keys, hourly_output, split_heads
from runners.models.parts.transformer.inputs import History, Query
from runners.models.parts.transformer.operations import (
    Array,
    Weights,
    as_float,
    as_type_of,
    chunks,
    constant,
    library,
    linear,
    normed,
    silu,
    softmax,
)
from runners.models.parts.transformer.rolling import at

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")
_HEAD_WIDTH = 48
_PERIODS = np.array([7, 7 / 2, 7 / 3, 5, 14, 28, 56, 120, 300, 900])
"""In days, of the rotations by which attention tells how far apart two days are."""
_TURNED = len(_PERIODS)
_SPEEDS = np.pad(np.tile(2 * math.pi / _PERIODS, 2), (0, _HEAD_WIDTH - 2 * _TURNED))
_QUARTER_TURN = np.pad(np.kron([[0, 1], [-1, 0]], np.eye(_TURNED)), (0, _HEAD_WIDTH - 2 * _TURNED))


class Memory(NamedTuple):
    """What the decoder reads of each past day."""

    state: Array
    copy_keys: Array
    keys: list[Array]
    """For each of the decoder's layers, as are the values."""
    values: list[Array]


def saved(weights: Weights) -> bytes:
    """Gives the weights as a safetensors file, in half precision."""
    return save({name: each.astype(np.float16) for name, each in weights.items()})


def restored(content: bytes) -> Weights:
    return {name: each.astype(np.float32) for name, each in sorted(load(content).items())}


def encode(weights: Weights, history: History, inputs: Array) -> Memory:
    """Runs the encoder over the past days, from their `day_inputs`."""
    days = library(inputs).arange(inputs.shape[1], device=inputs.device)[None]
    state, turns, mask = as_float(linear(weights, "days", inputs)), _turns(days), _mask(history, days)
    for layer in _layers(weights, "encoder"):
        own = normed(state)
        state = _layer(weights, layer, state, own, turns, *_keys_and_values(weights, layer, own, turns), mask)
    past = normed(state)
    pairs = [_keys_and_values(weights, layer, past, turns) for layer in _layers(weights, "decoder")]
    return Memory(state, copy_keys(weights, past), *map(list, zip(*pairs, strict=True)))


def decode(weights: Weights, history: History, memory: Memory, query: Query, inputs: Array) -> Array:
    """Gives p10, the median and p90, as (meters, queries, 24, 3), from the `query_inputs`."""
    turns, mask = _turns(query.position + query.lead[:, None] + 1), _mask(history, query.position)
    state = at(memory.state, query.position) + linear(weights, "queries", inputs)
    layers = _layers(weights, "decoder")
    for layer, keys, values in zip(layers, memory.keys, memory.values, strict=True):
        if layer == layers[-1]:
            copies = copy_days(weights, normed(state), memory.copy_keys, history, query, mask)
            state = state + linear(weights, "copied", copies.summary(history, query))
        state = _layer(weights, layer, state, normed(state), turns, keys, values, mask)
    return hourly_output(weights, normed(state), copies, history, query)


def _layers(weights: Weights, part: str) -> list[str]:
    count = sum(name.startswith(part) and name.endswith("up.bias") for name in weights)
    return [f"{part}.{number}" for number in range(count)]


def _mask(history: History, position: Array) -> Array:
    """Masks later days, and those with no load, with -inf. Its shape is (meters, 1, queries, days)."""
    xp, position = library(position), position[..., None]
    days = xp.arange(history.load.shape[1], device=position.device)
    visible = ((days < position) & history.has_load[:, None]) | (days == position)
    return xp.where(visible, *constant(np.array([0, -math.inf]), history.load))[:, None]


def _turns(days: Array) -> tuple[Array, Array]:
    xp, days = library(days), as_float(days)
    angles = days[..., None, None] * constant(_SPEEDS, days)
    return xp.cos(angles), xp.sin(angles)


def _rotated(values: Array, turns: tuple[Array, Array]) -> Array:
    """Splits the values into heads, and turns each pair of places in a head by its own angle."""
    heads = values.reshape(*values.shape[:-1], -1, _HEAD_WIDTH)
    turned = (heads.reshape(-1, _HEAD_WIDTH) @ constant(_QUARTER_TURN, heads)).reshape(heads.shape)
    return (heads * as_type_of(turns[0], heads) + turned * as_type_of(turns[1], heads)).swapaxes(1, 2)


def _keys_and_values(
    weights: Weights, layer: str, days: Array, turns: tuple[Array, Array]
) -> tuple[Array, Array]:
    keys, values = chunks(linear(weights, f"{layer}.key_value", days), 2)
    return _rotated(keys, turns).mT, split_heads(values, _HEAD_WIDTH)


def _layer(
    weights: Weights,
    layer: str,
    state: Array,
    normed_state: Array,
    turns: tuple[Array, Array],
    keys: Array,
    values: Array,
    mask: Array,
) -> Array:
    """Runs one layer: attention, and then a gated feed-forward network."""
    # On a CPU, and at these lengths, torch's fused attention takes three times as long.
    scores = _rotated(linear(weights, f"{layer}.query", normed_state) * _HEAD_WIDTH**-0.5, turns) @ keys
    scores += mask
    found = (softmax(scores) @ values).swapaxes(1, 2).reshape(state.shape)
    state = state + linear(weights, f"{layer}.attended", found)
    gate, value = chunks(linear(weights, f"{layer}.up", normed(state)), 2)
    return state + linear(weights, f"{layer}.down", silu(gate) * value)
