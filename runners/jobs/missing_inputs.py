"""Finds the inputs that a live forecast had to do without."""

import numpy as np

from runners.panel import Panel, Rows, matrix
from warehouse.features import FeatureSet

_USUALLY_SET = 0.9
"""A feature that is NULL more often than this allows is taken to mean something by it."""


def lacks_weather(features: FeatureSet, panel: Panel, origins: Rows) -> np.ndarray:
    """True where a SQL model made from weather has no value for the origin, or for a step."""
    weather = features.from_weather()
    lacking = np.zeros(origins.size, bool)
    for model, grain in {(feature.model, feature.grain) for feature in weather}:
        frame = panel.features(grain).select(own.name for own in weather if own.model == model)
        values, _ = matrix(frame, panel.feature_rows(grain, origins))
        lacking |= np.any(np.isnan(values).all(axis=2), axis=1)
    return lacking


def features_run_out(panel: Panel) -> list[list[str]]:
    """For each meter, names the project's own known-ahead features that stop short of its last horizon."""
    found: list[list[str]] = [[] for _ in panel.meter_ids]
    for frame, width in ((panel.by_ts, 1), (panel.by_pair, panel.horizon)):
        for name in sorted(panel.custom.intersection(frame.columns)):
            is_set = frame[name].is_not_null().to_numpy()
            for names, (start, stop) in zip(found, panel.meters.select("start", "stop").rows(), strict=True):
                origin = stop - panel.horizon
                own = is_set[start * width : origin * width + panel.horizon]
                places = np.flatnonzero(own)
                # A feature that only other meters have is none of this meter's business.
                is_usual = (
                    places.size >= _USUALLY_SET * (np.ptp(places) + 1) if places.size else not is_set.any()
                )
                if is_usual and not own[-panel.horizon :].all():
                    names.append(name)
    return found
