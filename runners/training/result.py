"""What training and refitting both give: a saved model version, and the rows that register it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

from runners.registry.version import ModelVersion
from runners.training.tasks import FitDiagnostics
from warehouse.records import EpochLoss, FeatureVerdict, Importance, MemberWeight, TrainedMeter, VersionDetail
from warehouse.session import Session


@dataclass(kw_only=True)
class FitLog:
    """What running the members turns up beside their forecasts."""

    diagnostics: dict[tuple[str | None, str], FitDiagnostics] = field(default_factory=dict)
    """By meter (None for a pooled estimator) and member."""
    failures: list[tuple[str | None, str]] = field(default_factory=list)
    """Each a meter and a message."""


@dataclass
class TrainingResult(FitLog):
    version: ModelVersion
    meters: list[TrainedMeter] = field(default_factory=list)
    weights: list[MemberWeight] = field(default_factory=list)
    verdicts: list[FeatureVerdict] = field(default_factory=list)

    def only(self, meter_ids: Collection[str]) -> Self:
        wanted = {None, *meter_ids}
        return replace(
            self,
            meters=[row for row in self.meters if row.meter_id in wanted],
            weights=[row for row in self.weights if row.meter_id in wanted],
            verdicts=[row for row in self.verdicts if row.meter_id in wanted],
            diagnostics={key: found for key, found in self.diagnostics.items() if key[0] in wanted},
        )

    def register(self, session: Session) -> None:
        """Makes the version known. Until then, its files count as left over by an interrupted job."""
        version = self.version
        details: list[VersionDetail] = [*self.weights, *self.verdicts]
        for owner, found in self.diagnostics.items():
            details += [Importance(*owner, name, float(share)) for name, share in found.importances.items()]
            if found.loss_curve is not None:
                details += [EpochLoss(*owner, **epoch) for epoch in found.loss_curve.to_dicts()]
        about = version.run_id, version.recipe, version.trained_until, version.features
        session.versions.add(*about, self.meters, details)
