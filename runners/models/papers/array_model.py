"""Estimators that forecast from a set of named arrays alone, so that a reloaded one is identical."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from safetensors.numpy import load, save

from runners.models.base import Model
from warehouse.errors import UsageError, suggest

_FILE = "arrays.safetensors"


@dataclass(kw_only=True)
class ArrayModel(Model):
    arrays: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)
    shares: dict[str, float] = field(default_factory=dict, init=False, repr=False)
    curve: pl.DataFrame | None = field(default=None, init=False, repr=False)

    def save(self) -> dict[str, bytes]:
        return {_FILE: save({name: np.ascontiguousarray(array) for name, array in self.arrays.items()})}

    def load(self, files: Mapping[str, bytes]) -> None:
        self.arrays = load(files[_FILE])

    def importances(self) -> dict[str, float]:
        return self.shares

    def loss_curve(self) -> pl.DataFrame | None:
        return self.curve

    def require_one_of(self, setting: str, choices: Collection[str]) -> None:
        value = getattr(self, setting)
        if value not in list(choices):
            model = type(self).__name__.lower()
            raise UsageError(f"{model}.{setting} cannot be {value}. {suggest(str(value), choices)}")
