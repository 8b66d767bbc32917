"""Models that the tests name by import path."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from runners.models.base import Forecast, Model
from runners.panel import matrix

SEEN = {}


@dataclass(kw_only=True)
class Plain(Model):
    """Forecasts the mean of what it was trained on."""

    def fit(self, panel, origins):
        self.mean = np.nanmean(panel.targets(origins))

    def predict(self, panel, origins):
        return Forecast(np.full((origins.size, panel.horizon), self.mean, np.float32))

    def save(self):
        return {"mean.txt": repr(float(self.mean)).encode()}

    def load(self, files):
        self.mean = float(files["mean.txt"])


@dataclass(kw_only=True)
class Spy(Plain):
    """Notes every input that it is given for each origin."""

    pooled = True
    context_days = 10

    def predict(self, panel, origins):
        steps, (_, newest) = panel.step_rows(origins), panel.known_rows(origins)
        for n, origin in enumerate(origins):
            inputs = [
                matrix(panel.by_origin, origins[n : n + 1])[0],
                matrix(panel.by_ts, steps[n])[0],
                matrix(panel.by_pair, origin * panel.horizon + np.arange(panel.horizon))[0],
                panel.column("kwh")[max(0, newest[n] - 239) : newest[n] + 1],
            ]
            key = panel.meter_ids[panel.meter_of(origins)[n]], panel.series["ts"][int(origin)]
            SEEN[key] = np.concatenate([part.ravel() for part in inputs])
        return super().predict(panel, origins)


@dataclass(kw_only=True)
class Explained(Plain):
    def importances(self):
        return {"local_hour": 1.0}


@dataclass(kw_only=True)
class Fussy(Plain):
    """Fails on the meter b."""

    def fit(self, panel, origins):
        if panel.meter_ids == ["b"]:
            raise RuntimeError("b is too hard")
        super().fit(panel, origins)


@dataclass(kw_only=True)
class Slow(Plain):
    """The first process to fit it gives its id, and hangs until it is killed."""

    flag: str = ""

    def fit(self, panel, origins):
        try:
            with Path(self.flag).open("x") as flag:
                flag.write(f"{os.getpid()}\n")
        except FileExistsError:
            return super().fit(panel, origins)
        return time.sleep(120)


@dataclass(kw_only=True)
class Pooled(Plain):
    pooled = True
