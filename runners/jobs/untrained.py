"""Lets a project forecast before it has been trained, with the pretrained network as it ships."""

import polars as pl

from runners.ensemble.blending import Blend
from runners.models.catalogue import PRETRAINED, RETIRED
from runners.registry.version import POOL, ModelVersion, load_version, new_folder
from runners.training.plan import choose_members
from runners.training.recipes import find_recipe
from runners.training.result import TrainingResult
from warehouse.config.project import Project
from warehouse.errors import DamagedVersionError
from warehouse.progress import say
from warehouse.records import MemberWeight, TrainedMeter
from warehouse.session import Session

UNTRAINED = "not trained yet"
"""Such a version's reason in the table `models`."""


def is_untrained(meters: pl.DataFrame) -> bool:
    """Whether no meter has a version that `train` or `run` trained."""
    untrained = meters.filter(reason=UNTRAINED)["run_id"].implode()
    return bool(meters["run_id"].is_in(untrained).fill_null(True).all())


def serve_untrained(project: Project) -> None:
    """Saves a model version that has learnt nothing, and puts it into service where there is no other.

    That is so in a project that was never trained, and for meters whose version needs a retired estimator.
    """
    with Session.writing(project, catch_up=False) as session:
        meters, grid = session.store.meters(), session.grid
        if run_ids := set(meters["run_id"].drop_nulls()):
            meters = meters.filter(
                pl.col("run_id").is_in([each for each in run_ids if _is_retired(project, each)])
            )
        if meters.is_empty():
            return
        version = ModelVersion(
            folder=new_folder(project),
            recipe="default",
            trained_until=min(meters["first_ts"]),
            grid=grid.seconds,
            features=session.store.build_features(None),
            members=choose_members(project, find_recipe("default"), [PRETRAINED]),
            read_as=dict(meters.select("meter_id", "read_as").rows()),
            cold_start=Blend.of(PRETRAINED, grid.steps),
        )
        with version.members[PRETRAINED].estimator(threads=1) as estimator:
            version.save_files(PRETRAINED, POOL, estimator.save())
        version.save_manifest()
        ids = meters["meter_id"].to_list()
        trained = [TrainedMeter(meter_id, "cold start", UNTRAINED, None, None) for meter_id in ids]
        TrainingResult(version, trained, [MemberWeight(m, PRETRAINED, 1.0) for m in ids]).register(session)
        session.versions.serve(dict.fromkeys(ids, version.run_id), version.trained_until)
    say("Until `metercast train` or `run` has trained a version, the pretrained network forecasts.")


def _is_retired(project: Project, run_id: str) -> bool:
    try:
        return not RETIRED.keys().isdisjoint(load_version(project, run_id).members)
    except DamagedVersionError:
        # Predicting with it says what is wrong.
        return False
