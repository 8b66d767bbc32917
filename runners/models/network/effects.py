"""Estimates, in kWh, what a project's own features do to one meter's load.

The pretrained network knows nothing of these features. The effect of one that is known ahead is therefore
taken out of the history, and put back into the forecast. One that is known only up to the origin corrects the
forecast. Each effect is a regression, in whichever of a few shapes does best on held-out weeks.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from runners.panel import Panel, Rows, Values, matrix

_SLOTS = np.arange(48)
"""For a feature known ahead, the hours of a day off and then of a workday. Else, hours from the origin."""
_EVEN = np.ones((48, 1))
_HOURLY, _BY_KIND, _BY_PART = (
    np.hstack([_EVEN, np.eye(part.max() + 1)[part]]) for part in (_SLOTS % 24, _SLOTS, (_SLOTS + 1) // 6 % 8)
)
_FADING = np.hstack([_EVEN, np.exp(-_SLOTS[:, None] / np.array([1, 3, 9]))])
_LINE = slice(2)
_CURVE = slice(None)
"""Which of `Effect.basis`'s columns a shape uses."""
_AHEAD_SHAPES = [(_LINE, _EVEN), (_CURVE, _EVEN), (_LINE, _HOURLY), (_LINE, _BY_KIND), (_CURVE, _BY_PART)]
_ORIGIN_SHAPES = [(_LINE, _FADING), (_CURVE, _FADING), (_LINE, _BY_KIND)]
_FOLDS = 4
_LEAST_T = 2.5
_LEAST_GAIN = 0.002
_MOST_DAYS = 730
_MOST_STEPS = 48
_NEIGHBOURS = 4
_MOST_LEVELS = 12
_MARGIN = 0.25
"""An effect reaches beyond the values that training saw by this share of their range."""


@dataclass(frozen=True)
class Effect:
    feature: str
    centre: float
    scale: float
    knots: list[float]
    """Where the curve may bend. A feature with few values, such as a text's codes, has levels instead."""
    levels: list[float]
    has_nulls: bool
    """NULL was common in training, so it is a value like any other. Else the feature has run out."""
    lowest: float
    highest: float
    """Of the values that training saw."""
    weights: list[list[float]]
    """By slot, of the first columns of the basis."""

    @classmethod
    def unfitted(cls, feature: str, values: Values) -> Self | None:
        """Chooses an effect's scale and knots from a feature's values. None if the feature never varies."""
        known = values[np.isfinite(values)].astype(float)
        if not known.size:
            return None
        since_first = np.trim_zeros(np.isfinite(values))
        has_nulls = bool(since_first.mean() < 0.9)
        if not (known.std() or has_nulls):
            return None
        centre = float(known.mean())
        scale = float(known.std() or 1)
        distinct = np.unique(known)
        plain = cls(feature, centre, scale, [], [], has_nulls, float(distinct[0]), float(distinct[-1]), [])
        if distinct.size <= _MOST_LEVELS:
            return replace(plain, levels=distinct.tolist())
        knots = (np.quantile(distinct, [0.2, 0.4, 0.6, 0.8]) - centre) / scale
        return replace(plain, knots=knots.tolist())

    def capped(self, values: Values) -> Values:
        """A value far beyond those seen is more likely a slip than a plan, and its effect is unknown."""
        margin = _MARGIN * (self.highest - self.lowest)
        return values.clip(self.lowest - margin, self.highest + margin)

    def basis(self, values: Values) -> np.ndarray:
        """Adds a last axis: the value, whether it is NULL, its excess over each knot, and its level."""
        is_null = np.isnan(values)[..., None]
        scaled = np.where(is_null, 0, ((self.capped(values) - self.centre) / self.scale)[..., None])
        excess = (scaled - self.knots).clip(0)
        level = values[..., None] == self.levels
        return np.concatenate([scaled, is_null & self.has_nulls, excess, level], -1)

    def kwh(self, values: Values, slots: Rows) -> Values:
        weights = np.array(self.weights)[slots]
        return (self.basis(values)[..., : weights.shape[-1]] * weights).sum(-1).astype(np.float32)


def grain_of(panel: Panel, feature: str) -> str:
    return next(grain for grain in ("origin", "ts", "pair") if feature in panel.features(grain))


def past_values(panel: Panel, feature: str) -> Values:
    """A known-ahead feature at each row, as it was last known."""
    rows = np.arange(panel.series.height)
    return _values(panel, feature, panel.pair_rows(rows) if grain_of(panel, feature) == "pair" else rows)


def clock_slots(panel: Panel) -> Rows:
    hour = panel.series["local_step"].to_numpy() * 24 // panel.steps_per_day % 24
    return hour + 24 * (panel.column("is_workday") == 1)


def coming(panel: Panel, feature: str, origins: Rows) -> tuple[Values, Rows]:
    """A feature's values and slots, as (origins, horizon)."""
    grain = grain_of(panel, feature)
    if grain != "origin":
        slots = clock_slots(panel)[panel.step_rows(origins)]
        return _values(panel, feature, panel.feature_rows(grain, origins)), slots
    # The network has allowed for whatever is usual, so only the departure from the last week's values counts.
    before = origins[:, None] - panel.steps_per_day * np.arange(1, 8)
    usual = _values(panel, feature, np.maximum(before, panel.known_rows(origins)[0][:, None]))
    change = _values(panel, feature, origins) - np.ma.masked_invalid(usual).mean(1).filled(np.nan)
    hours = (np.arange(panel.horizon) * 24 // panel.steps_per_day).clip(max=47)
    values, slots = np.broadcast_arrays(change[:, None], hours)
    return values, slots


def effects_known_ahead(panel: Panel, features: list[str]) -> list[Effect]:
    """Finds one meter's effects, strongest first, by setting each load against the like days around it."""
    load = panel.column("target_kwh")
    rows = np.flatnonzero(np.isfinite(load))[-_MOST_DAYS * panel.steps_per_day :]
    if not features or rows.size < 7 * panel.steps_per_day:
        return []
    local = panel.series["local_step"].to_numpy()[rows]
    slots = clock_slots(panel)[rows]
    kind = local % panel.steps_per_day * 2 + slots // 24
    order = np.argsort(kind, kind="stable")
    place = np.arange(rows.size)
    edges = [np.searchsorted(kind[order], kind[order], side) for side in ("left", "right")]
    first = np.maximum(place - _NEIGHBOURS, edges[0])
    stop = np.minimum(place + _NEIGHBOURS + 1, edges[1])

    def unusual(columns: np.ndarray) -> np.ndarray:
        sums = np.vstack([np.zeros((1, columns.shape[1])), columns[order].cumsum(0, dtype=float)])
        result = np.empty(columns.shape)
        result[order] = columns[order] - (sums[stop] - sums[first]) / (stop - first)[:, None]
        return result

    # An unusual load tends to last, which would pass for many pieces of evidence where there is one.
    target = unusual(load[rows, None])
    lasting = np.clip((target[1:] * target[:-1]).sum() / ((target**2).sum() + 1e-30), 0, 0.7)

    def contrast(columns: np.ndarray) -> np.ndarray:
        departure = unusual(columns)
        return departure[1:] - lasting * departure[:-1]

    candidates = {feature: (past_values(panel, feature)[rows], slots) for feature in features}
    weeks = local[1:] // (7 * panel.steps_per_day)
    return list(_select(candidates, _AHEAD_SHAPES, contrast(load[rows, None])[:, 0], weeks, contrast))


def effects_at_origin(panel: Panel, features: list[str], origins: Rows, errors: Values) -> list[Effect]:
    """Finds one meter's effects from the (origins, horizon) errors of forecasts made without them."""
    # Neighbouring steps say much the same, so each origin of a long horizon gives some, in turn.
    turns = np.add.outer(np.arange(origins.size), np.arange(panel.horizon))
    known = np.isfinite(errors) & (turns % -(-panel.horizon // _MOST_STEPS) == 0)
    weeks = np.broadcast_to(origins[:, None] // (7 * panel.steps_per_day), errors.shape)[known]
    candidates = {}
    for feature in features:
        values, slots = coming(panel, feature, origins)
        candidates[feature] = values[known], slots[known]
    return list(_select(candidates, _ORIGIN_SHAPES, errors[known], weeks, lambda columns: columns))


def _values(panel: Panel, feature: str, rows: Rows) -> Values:
    """Gives a feature's value at each row. For a window, that is its newest value."""
    frame = panel.features(grain_of(panel, feature))
    column = pl.col(feature) if frame.schema[feature] == pl.Float32 else pl.col(feature).arr.last()
    return matrix(frame.select(column), rows)[0][..., 0]


def _select(
    candidates: Mapping[str, tuple[Values, Rows]],
    shapes: list[tuple[slice, np.ndarray]],
    target: np.ndarray,
    weeks: Rows,
    contrast: Callable[[np.ndarray], np.ndarray],
) -> Iterator[Effect]:
    """Adds the feature and shape that most lower the held-out error, while the gain is beyond chance."""
    weeks = np.unique(weeks, return_inverse=True)[1]
    designs = {}
    for feature, (values, slots) in candidates.items():
        if (effect := Effect.unfitted(feature, values)) is None:
            continue
        for number, (columns, profiles) in enumerate(shapes):
            design = effect.basis(values)[:, columns, None] * profiles[slots][:, None]
            designs[feature, number] = effect, contrast(design.reshape(len(values), -1)).astype(np.float32)
    chosen: list[tuple[Effect, tuple[slice, np.ndarray], np.ndarray]] = []
    error = np.bincount(weeks, np.abs(target))
    while designs and error.size >= _FOLDS:
        trials = {
            key: _held_out_error(np.hstack([*(each[2] for each in chosen), design]), target, weeks)
            for key, (_, design) in designs.items()
        }
        key = min(trials, key=lambda key: trials[key].sum())
        gain = error - trials[key]
        if gain.sum() <= _LEAST_GAIN * error.sum() or gain.mean() * gain.size**0.5 < _LEAST_T * gain.std():
            break
        chosen.append((designs[key][0], shapes[key[1]], designs[key][1]))
        designs = {other: each for other, each in designs.items() if other[0] != key[0]}
        error = trials[key]
    if chosen:
        design = np.hstack([each[2] for each in chosen])
        solved = _solve(*_normal_equations(design, target, _robust_weights(design, target)))
        for effect, (_, profiles), own_design in chosen:
            own, solved = np.split(solved, [own_design.shape[1]])
            yield replace(effect, weights=(profiles @ own.reshape(-1, profiles.shape[1]).T).tolist())


def _held_out_error(design: np.ndarray, target: np.ndarray, weeks: Rows) -> np.ndarray:
    """Each week's absolute error, under a fit to the weeks of the other folds."""
    weights = _robust_weights(design, target)
    errors = np.empty(target.shape)
    folds = [weeks % _FOLDS == fold for fold in range(_FOLDS)]
    equations = [_normal_equations(design[rows], target[rows], weights[rows]) for rows in folds]
    gram, moments = (sum(parts) for parts in zip(*equations, strict=True))
    for rows, (own_gram, own_moments) in zip(folds, equations, strict=True):
        errors[rows] = np.abs(target[rows] - design[rows] @ _solve(gram - own_gram, moments - own_moments))
    return np.bincount(weeks, errors)


def _robust_weights(design: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Gives each example Huber's weight, so that a few wild readings do not set an effect."""
    errors = np.abs(target - design @ _solve(*_normal_equations(design, target, np.ones(target.size))))
    return 1 / np.maximum(errors / (1.5 * errors.mean() + 1e-30), 1)


def _normal_equations(
    design: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    weighted = design * weights[:, None].astype(np.float32)
    return (weighted.T @ design).astype(float), weighted.T @ target


def _solve(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Solves the normal equations, with a ridge penalty worth about one example."""
    return np.linalg.solve(gram + np.eye(len(gram)), moments)
