"""Keeps slow tasks' results on disk until their version is saved, so that interrupted training resumes."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from safetensors.numpy import load_file, save

from runners.models.base import Forecast
from runners.training.tasks import FitDiagnostics, Fits, Forecasts
from runners.workers import Failure, Key, Workers
from warehouse.files import write_atomically
from warehouse.progress import count, say
from warehouse.session import digest

WORTH_KEEPING_SECONDS = 3.0


@dataclass(frozen=True, kw_only=True)
class Checkpoints(Workers):
    folder: Path
    fingerprint: str
    """A hash of all that results depend on beyond their own key: the data, features and split."""

    def run(self, tasks: Mapping[Key, Callable[..., Any]], label: str) -> Iterator[tuple[Key, Any]]:
        """Runs the tasks that have no result on disk. A key's repr must say all else that it depends on."""
        paths = {key: self.folder / f"{digest(self.fingerprint, repr(key))}.safetensors" for key in tasks}
        kept = [key for key, path in paths.items() if path.exists()]
        if kept:
            say(f"Resuming: {count(len(kept), 'fit')} kept from an interrupted run.")
        yield from ((key, _read(paths[key])) for key in kept)
        timed = {key: partial(_timed, task) for key, task in tasks.items() if key not in kept}
        for key, outcome in super().run(timed, label):
            result, seconds = (outcome, 0) if isinstance(outcome, Failure) else outcome
            if seconds >= WORTH_KEEPING_SECONDS and not isinstance(result, Failure):
                _write(paths[key], result)
            yield key, result


def _timed(task: Callable[..., Any], threads: int) -> tuple[Any, float]:
    started = time.monotonic()
    return task(threads=threads), time.monotonic() - started


def _write(path: Path, result: Fits | Forecasts) -> None:
    stages = result.files if isinstance(result, Fits) else [vars(forecast) for forecast in result.each]
    importances, curve = result.diagnostics.importances, result.diagnostics.loss_curve
    about = isinstance(result, Fits), len(stages), importances, None if curve is None else curve.to_dicts()
    arrays = {"diagnostics": np.frombuffer(json.dumps(about).encode(), np.uint8)}
    for stage, parts in enumerate(stages):
        for name, value in parts.items():
            if value is not None:
                array = np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value
                arrays[f"{stage}/{name}"] = np.ascontiguousarray(array)
    write_atomically(path, save(arrays))


def _read(path: Path) -> Fits | Forecasts:
    arrays = load_file(path)
    is_fits, length, importances, curve = json.loads(arrays.pop("diagnostics").tobytes())
    found = FitDiagnostics(importances, pl.DataFrame(curve) if curve else None)
    stages: list[dict] = [{} for _ in range(length)]
    for key, array in arrays.items():
        stage, _, name = key.partition("/")
        stages[int(stage)][name] = array.tobytes() if is_fits else array
    return Fits(list(stages), found) if is_fits else Forecasts([Forecast(**stage) for stage in stages], found)
