"""The few operations that NumPy and torch spell differently, so that one network runs on either.

Training needs torch's gradients. Forecasting uses NumPy, because importing torch takes longer than a whole
hourly run does.
"""

import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy array or a torch tensor."""
Weights = Mapping[str, Array]


def library(array: Array) -> ModuleType:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def constant(values: np.ndarray, like: Array) -> Array:
    return library(like).asarray(values, dtype=like.dtype, device=like.device)


def as_float(array: Array) -> Array:
    return array.astype(np.float32, copy=False) if isinstance(array, np.ndarray) else array.float()


def as_type_of(array: Array, like: Array) -> Array:
    return array if isinstance(array, np.ndarray) else array.to(like.dtype)


def full_precision(array: Array) -> AbstractContextManager:
    """Keeps a block's matrix products in float32, where training would use bfloat16."""
    if isinstance(array, np.ndarray):
        return nullcontext()
    return library(array).autocast(array.device.type, enabled=False)


def linear(values: Array, matrix: Array, bias: Array | None) -> Array:
    if not isinstance(values, np.ndarray):
        return library(values).nn.functional.linear(values, matrix, bias)
    result = values.reshape(-1, values.shape[-1]) @ matrix.T
    if bias is not None:
        result += bias
    return result.reshape(*values.shape[:-1], -1)


def normed(values: Array) -> Array:
    """Divides by the root mean square of the last axis."""
    xp = library(values)
    square = np.vecdot(values, values) if xp is np else values.square().sum(-1)
    return values * (square[..., None] / values.shape[-1] + 1e-6) ** -0.5


def softmax(scores: Array, axis: int = -1) -> Array:
    if not isinstance(scores, np.ndarray):
        return scores.softmax(axis)
    result = scores - scores.max(axis, keepdims=True)
    np.exp(result, out=result)
    result *= 1 / result.sum(axis, keepdims=True)
    return result


def silu(values: Array) -> Array:
    if not isinstance(values, np.ndarray):
        return library(values).nn.functional.silu(values)
    result = np.negative(values)
    with np.errstate(over="ignore"):
        np.exp(result, out=result)
    result += 1
    return np.divide(values, result, out=result)


def softplus(values: Array) -> Array:
    if not isinstance(values, np.ndarray):
        return library(values).nn.functional.softplus(values)
    return values.clip(0) + np.log1p(np.exp(-abs(values)))


def chunks(values: Array, count: int) -> list[Array]:
    """Splits the last axis into equal parts."""
    return np.split(values, count, -1) if isinstance(values, np.ndarray) else values.chunk(count, -1)
