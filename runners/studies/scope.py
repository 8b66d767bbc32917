"""Chooses the meters and estimators that a study covers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from runners.ensemble.weights import ENSEMBLE
from runners.models.catalogue import BASELINES
from warehouse.errors import MetercastError, among_known
from warehouse.session import Session

CHARTED_METERS = 24
_BEST_MODELS = 4


@dataclass(frozen=True)
class Backtested:
    run_id: str
    meter_id: str
    models: Sequence[str]
    uses_stand_in_weather: bool


def backtested(session: Session, meter_ids: Sequence[str], models: Sequence[str]) -> list[Backtested]:
    """Picks by default every meter, with its ensemble and the four estimators that did best on validation."""
    rows = session.studies.backtested()
    if not rows.height:
        raise MetercastError("There is no backtest yet. Run `metercast train` first.")
    meter_ids = among_known("backtested meter", meter_ids, set(rows["meter_id"]))
    models = among_known("backtested estimator", models, set(rows["model"]))
    found = []
    for (meter_id,), own in rows.group_by("meter_id", maintain_order=True):
        ranked = own["model"].to_list()
        single = [name for name in ranked if name != ENSEMBLE and not re.fullmatch(r"c\d+", name)]
        best = [ENSEMBLE, *sorted(single, key=BASELINES.__contains__)[:_BEST_MODELS]]
        chosen = [name for name in models or best if name in ranked]
        if chosen and (not meter_ids or meter_id in meter_ids):
            found.append(Backtested(own["run_id"][0], meter_id, chosen, own["uses_stand_in_weather"][0]))
    return found
