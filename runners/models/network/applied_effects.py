"""Takes the effects of a project's own features out of the history, and puts them into the forecast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from runners.models.network import effects
from runners.models.network.effects import Effect
from runners.panel import Panel, Rows, Values


@dataclass(frozen=True)
class ComingEffects:
    kwh: Values
    """(origins, horizon), as is `doubt`."""
    doubt: Values
    """How much wider the band is on each side, because a feature was capped."""
    has_run_out: np.ndarray
    """By origin: a feature has no value, so nothing is added."""
    notes: Mapping[int, str]
    """By place in the origins: what was capped."""

    @classmethod
    def of(cls, panel: Panel, origins: Rows, by_meter: Mapping[str, Sequence[Effect]]) -> Self:
        kwh = np.zeros((origins.size, panel.horizon), np.float32)
        doubt = np.zeros_like(kwh)
        has_run_out = np.zeros(origins.size, bool)
        notes: dict[int, list[str]] = {}
        meters = panel.meter_of(origins)
        for meter, meter_id in enumerate(panel.meter_ids):
            for effect in by_meter.get(meter_id, ()):
                places = np.flatnonzero(meters == meter)
                values, slots = effects.coming(panel, effect.feature, origins[places])
                own = effect.kwh(values, slots)
                excess = np.nan_to_num(abs(values - effect.capped(values)))
                kwh[places] += own
                doubt[places] += abs(own) * (excess > 0)
                has_run_out[places] |= np.isnan(values).any(1) & (not effect.has_nulls)
                for row in np.flatnonzero(excess.any(1)):
                    note = _capped_note(panel, effect, values[row, excess[row].argmax()])
                    notes.setdefault(int(places[row]), []).append(note)
        kwh[has_run_out] = 0
        doubt[has_run_out] = 0
        said = {place: " ".join(own) for place, own in notes.items() if not has_run_out[place]}
        return cls(kwh, doubt, has_run_out, said)


def past_effects(panel: Panel, by_meter: Mapping[str, Sequence[Effect]]) -> Values:
    """For each row, the kWh that are owed to features known ahead."""
    total = np.zeros(panel.series.height, np.float32)
    features = {effect.feature for meter_id in panel.meter_ids for effect in by_meter.get(meter_id, ())}
    values = {name: effects.past_values(panel, name) for name in features if not _is_at_origin(panel, name)}
    if not values:
        return total
    slots = effects.clock_slots(panel)
    for meter_id, start, stop in panel.meters.select("meter_id", "start", "stop").rows():
        for effect in by_meter.get(meter_id, ()):
            if effect.feature in values:
                total[start:stop] += effect.kwh(values[effect.feature][start:stop], slots[start:stop])
    return total


def _is_at_origin(panel: Panel, feature: str) -> bool:
    return effects.grain_of(panel, feature) == "origin"


def _capped_note(panel: Panel, effect: Effect, value: float) -> str:
    if _is_at_origin(panel, effect.feature):
        seen = f"differs by {value:g} from its last week, which is far more than training saw"
    else:
        seen = f"is {value:g}, and training saw {effect.lowest:g} to {effect.highest:g}"
    return f"The feature {effect.feature} {seen}. Its effect was capped, so check the value."
