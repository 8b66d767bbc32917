"""The network. An encoder reads the past days, and a decoder forecasts one day from any of them."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from runners.models.network.config import Network
from runners.models.network.copy_attention import copy_days, copy_keys, hourly_output, split_heads
from runners.models.network.inputs import History, Query
from runners.models.network.operations import (
    Array,
    as_float,
    as_type_of,
    chunks,
    constant,
    library,
    normed,
    silu,
    softmax,
)
from runners.models.network.rolling import at

_PERIODS = np.array([7, 7 / 2, 7 / 3, 5, 14, 28, 56, 120, 300, 900])
"""In days, of the rotations by which attention tells how far apart two days are."""


class Memory(NamedTuple):
    """What the decoder reads of each past day."""

    state: Array
    copy_keys: Array
    keys: list[Array]
    """For each of the decoder's layers, as are the values."""
    values: list[Array]


def encode(network: Network, history: History, inputs: Array) -> Memory:
    """Runs the encoder over the past days, from their `day_inputs`."""
    days = library(inputs).arange(inputs.shape[1], device=inputs.device)[None]
    state = as_float(network.linear("days", inputs))
    turns = _turns(days, network.config.head_width)
    mask = _mask(history, days)
    for layer in network.config.encoder:
        own = normed(state)
        keys, values = _keys_and_values(network, layer, own, turns)
        state = _layer(network, layer, state, own, turns, keys, values, mask)
    past = normed(state)
    pairs = [_keys_and_values(network, layer, past, turns) for layer in network.config.decoder]
    return Memory(state, copy_keys(network, past), *map(list, zip(*pairs, strict=True)))


def decode(network: Network, history: History, memory: Memory, query: Query, inputs: Array) -> Array:
    """Gives p10, the median and p90, as (meters, queries, 24, 3), from the `query_inputs`."""
    turns = _turns(query.position + query.lead[:, None] + 1, network.config.head_width)
    mask = _mask(history, query.position)
    state = at(memory.state, query.position) + network.linear("queries", inputs)
    layers = network.config.decoder
    for layer, keys, values in zip(layers, memory.keys, memory.values, strict=True):
        if layer == layers[-1]:
            copies = copy_days(network, normed(state), memory.copy_keys, history, query, mask)
            state = state + network.linear("copied", copies.summary(history, query))
        state = _layer(network, layer, state, normed(state), turns, keys, values, mask)
    return hourly_output(network, normed(state), copies, history, query)


def _mask(history: History, position: Array) -> Array:
    """Masks later days, and those with no load, with -inf. Its shape is (meters, 1, queries, days)."""
    xp = library(position)
    position = position[..., None]
    days = xp.arange(history.load.shape[1], device=position.device)
    visible = ((days < position) & history.has_load[:, None]) | (days == position)
    return xp.where(visible, *constant(np.array([0, -math.inf]), history.load))[:, None]


def _turns(days: Array, head_width: int) -> tuple[Array, Array]:
    xp = library(days)
    days = as_float(days)
    speeds = np.pad(np.tile(2 * math.pi / _PERIODS, 2), (0, head_width - 2 * len(_PERIODS)))
    angles = days[..., None, None] * constant(speeds, days)
    return xp.cos(angles), xp.sin(angles)


@cache
def _quarter_turn(head_width: int) -> np.ndarray:
    turn = np.kron([[0, 1], [-1, 0]], np.eye(len(_PERIODS)))
    return np.pad(turn, (0, head_width - len(turn)))


def _rotated(values: Array, turns: tuple[Array, Array]) -> Array:
    """Splits the values into heads, and turns each pair of places in a head by its own angle."""
    width = turns[0].shape[-1]
    heads = values.reshape(*values.shape[:-1], -1, width)
    turned = (heads.reshape(-1, width) @ constant(_quarter_turn(width), heads)).reshape(heads.shape)
    return (heads * as_type_of(turns[0], heads) + turned * as_type_of(turns[1], heads)).swapaxes(1, 2)


def _keys_and_values(
    network: Network, layer: str, days: Array, turns: tuple[Array, Array]
) -> tuple[Array, Array]:
    keys, values = chunks(network.linear(f"{layer}.key_value", days), 2)
    return _rotated(keys, turns).mT, split_heads(values, network.config.head_width)


def _layer(
    network: Network,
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
    queries = network.linear(f"{layer}.query", normed_state) * network.config.head_width**-0.5
    scores = _rotated(queries, turns) @ keys
    scores += mask
    found = (softmax(scores) @ values).swapaxes(1, 2).reshape(state.shape)
    state = state + network.linear(f"{layer}.attended", found)
    gate, value = chunks(network.linear(f"{layer}.up", normed(state)), 2)
    return state + network.linear(f"{layer}.down", silu(gate) * value)
