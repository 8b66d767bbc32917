"""A step's whole distribution: through its p10, median and p90, with tails that follow the meter's past.

The constants were fitted to the pretrained network's errors on meters of the pretraining corpus.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from runners.ensemble.departures import Departures
from runners.panel import Rows, Values

_EDGE = 0.1
"""The share of outcomes beyond each edge of the band."""
_CROWDING = 1.2
"""Above 1, outcomes crowd nearer to the median than a normal curve's do."""
_LEANING = 0.22
"""The power of a band's skew by which they crowd more on its wider side, and less on the other."""
_USUAL_DAYS = 7
"""What is usual for buildings counts as this many days of a meter's own past."""
_MOST_STRETCH = 1.5
_LOWER_SLICES = np.array([0, 0.005, 0.02, 0.05, 0.1, 0.22, 0.36])
_SLICES = np.concatenate([_LOWER_SLICES, [0.5], 1 - _LOWER_SLICES[::-1]])
"""The mean is summed over these slices of the outcomes, which are thin where the quantiles rise steeply."""


@dataclass(frozen=True)
class _TailShape:
    """A generalised Pareto tail, bent so that it never goes far past the loads seen at that time of day."""

    sign: int
    scale: float
    """In widths of that side of the band, before the three factors below."""
    heaviness: float
    reach: float
    """Its limit, in distances from the median to the furthest of those loads."""
    skew_power: float = 0
    """Of this side of the band over the other."""
    excess_power: float = 0
    """Of `_Extremes.excess` over this side of the band."""
    spike_power: float = 0
    """Of `_Extremes.excess` over the typical departure."""


_ABOVE = _TailShape(1, 1.1, 0.3, 1.5, skew_power=0.2, excess_power=0.5, spike_power=0.55)
_BELOW = _TailShape(-1, 0.36, 1.1, 0.55)


@dataclass(frozen=True)
class _Extremes:
    """How far past days went in one direction, which counts as up. Each is (origins, horizon)."""

    excess: Values
    """By how much the largest tenth of departures passed the next, on average."""
    furthest: Values
    """The load, leaving out the one furthest day."""


@dataclass(frozen=True)
class Tails:
    """What the days before each origin say about the tails of its steps."""

    trust: Values
    typical: Values
    """The mean size of a departure."""
    below: _Extremes
    above: _Extremes
    is_closed: np.ndarray
    """On a step that is declared closed, what other days rose to says nothing about the upper tail."""

    @classmethod
    def of(
        cls, past: Departures, slots: Rows, is_closed: np.ndarray, among: Rows | slice = slice(None)
    ) -> Self:
        """`slots` are as `clock_slots` gives them, and `among` is each of their origins' place in `past`."""
        days = past.is_known.sum(axis=1).mean(axis=1, keepdims=True, dtype=np.float32)
        tenth = np.maximum(days // 10, 1)
        departures = np.sort(past.kwh, axis=1)

        def at_steps(by_time_of_day: Values) -> Values:
            return np.take_along_axis(by_time_of_day[among], slots % by_time_of_day.shape[1], axis=1)

        def extremes(sign: int) -> _Extremes:
            falling = sign * departures[:, ::-sign]
            threshold = np.take_along_axis(falling, tenth.astype(int)[..., None], axis=1)
            excess = np.maximum(falling - threshold, 0).sum(axis=1) / tenth
            furthest = np.sort(np.where(past.is_known, sign * past.load, -np.inf), axis=1)[:, -2]
            return _Extremes(at_steps(_nearby(excess).mean(axis=0)), at_steps(_nearby(furthest).max(axis=0)))

        typical = np.abs(past.kwh).sum(axis=1) / np.maximum(days, 1)
        return cls(
            (days / (days + _USUAL_DAYS))[among], at_steps(typical), extremes(-1), extremes(1), is_closed
        )


@dataclass(frozen=True)
class _Side:
    """How far outcomes fall from the median, in one direction. Each array is (origins, horizon)."""

    width: Values
    crowding: Values
    tail_scale: Values
    tail_reach: Values
    heaviness: float

    def distances(self, beyond: np.ndarray) -> Values:
        """Gives, on a last axis, the distance that each of these falling shares of outcomes passes."""
        normal = NormalDist()
        inner = [normal.inv_cdf(share) / normal.inv_cdf(_EDGE) for share in beyond[beyond >= _EDGE]]
        outer = ((_EDGE / beyond[beyond < _EDGE]) ** self.heaviness - 1) / self.heaviness
        excess = self.tail_scale[..., None] * outer.astype(np.float32)
        excess /= 1 + excess / self.tail_reach[..., None]
        within = self.width[..., None] * np.array(inner, np.float32) ** self.crowding[..., None]
        return np.concatenate([within, self.width[..., None] + excess], axis=2)


class Distribution:
    def __init__(self, steps: Mapping[str, Values], never_negative: np.ndarray, tails: Tails) -> None:
        """`steps` holds kwh, p10 and p90, as `limits` gives them."""
        self._median = steps["kwh"]
        self._floor = np.where(never_negative, 0, -np.inf).astype(np.float32)
        below = np.maximum(steps["kwh"] - steps["p10"], 0)
        above = np.maximum(steps["p90"] - steps["kwh"], 0)
        self._below = _side(steps["p10"], below, above, tails, tails.below, _BELOW)
        self._above = _side(steps["p90"], above, below, tails, tails.above, _ABOVE)

    def quantiles(self, levels: np.ndarray) -> Values:
        """Gives the kWh at each of the sorted levels, as (origins, horizon, levels)."""
        lower = self._below.distances(levels[levels < 0.5][::-1])[..., ::-1]
        upper = self._above.distances(1 - levels[levels >= 0.5])
        kwh = self._median[..., None] + np.concatenate([-lower, upper], axis=2)
        return np.maximum(kwh, self._floor[:, None, None], out=kwh)

    def mean(self) -> Values:
        middles = (_SLICES[1:] + _SLICES[:-1]) / 2
        return (self.quantiles(middles) * np.diff(_SLICES)).sum(axis=2).astype(np.float32)


def _side(
    edge: Values, width: Values, other: Values, tails: Tails, past: _Extremes, tail: _TailShape
) -> _Side:
    # Keeps the ratios finite where a band has no width.
    least = 0.01 * (width + other).mean(axis=1, keepdims=True) + np.float32(1e-9)
    skew = (width + least) / (other + least)
    stretch = ((past.excess + least) / (width + least)) ** (tails.trust * tail.excess_power)
    stretch *= ((past.excess + least) / (tails.typical + least)) ** (tails.trust * tail.spike_power)
    # The past has surprises that the forecast may have foreseen, so an even band limits what it can add.
    stretch = np.minimum(stretch, _MOST_STRETCH * np.maximum(skew.mean(axis=1, keepdims=True), 1))
    room = np.maximum(past.furthest - tail.sign * edge, 0) + width + least
    reach = tail.reach * room / np.maximum(tails.trust, 0.2)
    if tail.sign > 0:
        stretch = np.where(tails.is_closed, np.minimum(stretch, 1), stretch)
        reach = np.where(tails.is_closed, width + other + least, reach)
    scale = tail.scale * (width + least) * skew**tail.skew_power * stretch
    return _Side(width, _CROWDING * skew.clip(1 / 12, 12) ** _LEANING, scale, reach, tail.heaviness)


def _nearby(by_time_of_day: Values) -> Values:
    """Adds a first axis, which holds the values at the times of day within an hour of each."""
    hour = by_time_of_day.shape[1] // 24
    return np.stack([np.roll(by_time_of_day, shift, axis=1) for shift in range(-hour, hour + 1)])
