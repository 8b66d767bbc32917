"""A model version on disk: a JSON manifest, and each estimator in its library's format. No pickle."""

import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from hashlib import sha256
from importlib import metadata
from pathlib import Path

from runners.ensemble.bands import Band
from runners.ensemble.blending import SHORT_HISTORY_DAYS, Blend
from runners.ensemble.departures import PAST_DAYS
from runners.members import Files, Member, checked_forecast, earliest_member, features_read, limited_threads
from runners.models.base import Forecast, Model
from runners.models.catalogue import BASELINES, estimator_class, estimator_names, make_estimator
from runners.panel import Panel, Rows
from warehouse.config.project import Project
from warehouse.errors import DamagedVersionError, MetercastError
from warehouse.features import FeatureSet
from warehouse.files import write_atomically
from warehouse.session import Grid, Session, digest

_LIBRARIES = (
    *("metercast", "duckdb", "polars", "numpy", "scikit-learn", "skops", "xgboost", "xgboost-cpu", "torch"),
    *("pytorch-forecasting", "chronos-forecasting"),
)
POOL = None
"""In place of a meter's id: the owner of a pooled estimator."""


@dataclass(frozen=True)
class ModelVersion:
    folder: Path
    recipe: str
    trained_until: datetime
    grid: tuple[int, int]
    """The resolution and horizon, in seconds."""
    features: FeatureSet
    members: Mapping[str, Member]
    read_as: Mapping[str, str]
    """By meter: the unit, zone and stamp that its readings were loaded with."""
    blends: dict[str, Blend] = field(default_factory=dict)
    """Of the meters that were validated."""
    cold_start: Blend | None = None
    """For any other meter, from pooled estimators alone."""
    checksums: dict[str, str] = field(default_factory=dict)
    """Of each estimator's files, by their folder. A version saved in format 1 has none."""

    @property
    def run_id(self) -> str:
        return self.folder.name

    @property
    def staged_backtest(self) -> Path:
        """Where training leaves its backtest, until the warehouse has taken it in."""
        return self.folder / "staged.backtest"

    @property
    def inputs(self) -> FeatureSet:
        """The features that its members read."""
        return features_read(self.features, self.members.values())

    @property
    def context(self) -> timedelta:
        """How much history a live panel needs."""
        return timedelta(days=1 + max(PAST_DAYS + 1, *(m.context_days for m in self.members.values())))

    def new_weather(self, session: Session) -> FeatureSet:
        """Gives the shipped weather features that a member would read, and that came after training."""
        if not self.features.changed_in(session.store.live_sql_models()):
            return FeatureSet((), ())
        recipe = next((node.definition.recipe for node in self.features.nodes if node.is_feature), None)
        live = features_read(session.store.describe_features(recipe), self.members.values())
        custom = live.custom()
        weather = [feature for feature in live.from_weather() if feature not in custom]
        known = {feature.name for feature in self.features.features}
        models = sorted({feature.model for feature in weather if feature.name not in known})
        features = tuple(feature for feature in weather if feature.model in models)
        return FeatureSet(tuple(map(live.node, models)), features)

    @property
    def takes_new_features(self) -> bool:
        """Members that name what they read can be given it at any time. The others must be fitted on it."""
        return all(member.reads is not None for member in self.members.values())

    def with_features(self, added: FeatureSet) -> "ModelVersion":
        """Gives the version with these SQL models in place of its own, if it can take new features."""
        if not (added.nodes and self.takes_new_features):
            return self
        names = {node.name for node in added.nodes}
        nodes = [node for node in self.features.nodes if node.name not in names]
        features = [feature for feature in self.features.features if feature.model not in names]
        return replace(self, features=FeatureSet((*nodes, *added.nodes), (*features, *added.features)))

    def blend_of(self, meter_id: str) -> Blend | None:
        return self.blends.get(meter_id, self.cold_start)

    def members_for(self, meter_id: str, days_of_history: float) -> set[str]:
        """Names the members whose forecasts are needed, the baselines among them."""
        names = set(BASELINES)
        if blend := self.blend_of(meter_id):
            names.update(blend.weights)
        earliest = earliest_member(self.members, self.members)
        if earliest and days_of_history < SHORT_HISTORY_DAYS:
            names.add(earliest.name)
        return names

    def obsolete_because(self) -> str | None:
        """Says why the installed estimators cannot run this version, if they have changed too much."""
        shipped = estimator_names()
        gone = [name for name in self.members if ":" not in name and name not in shipped]
        if gone:
            return f"{', '.join(gone)} no longer exists"
        # A member with no weight is never run, and importing it can take seconds.
        blends = filter(None, [*self.blends.values(), self.cold_start])
        used = {name for blend in blends for name in blend.weights}
        used.update(name for name, member in self.members.items() if member.days_needed is not None)
        for name in sorted(used):
            # One that cannot be imported is reported when it is restored.
            with suppress(MetercastError):
                if estimator_class(name).file_format != self.members[name].file_format:
                    return f"{name} has changed since it was trained"
        return None

    def damaged_meters(self, meter_ids: Iterable[str]) -> set[str]:
        """Finds the meters that need an estimator which cannot be restored. It predicts nothing."""

        @cache
        def is_damaged(member: str, owner: str | None) -> bool:
            try:
                self._saved(member, owner).restore()
            except DamagedVersionError:
                return True
            return False

        return {
            meter_id
            for meter_id in meter_ids
            for name in self.members_for(meter_id, 0)
            if is_damaged(name, POOL if self.members[name].pooled else meter_id)
        }

    def outdated_because(self, grid: Grid, meter_id: str, read_as: str) -> str | None:
        """Says why the version must not forecast the meter any more, if it must not."""
        if self.grid != grid.seconds:
            return "the resolution or horizon has changed"
        is_same = self.read_as.get(meter_id, read_as) == read_as
        return None if is_same else "its unit, zone or stamp has changed"

    def predictor(self, member: str, meter_id: str | None) -> Callable[..., Forecast]:
        """Gives a task that restores a member's estimator and predicts. It takes a panel and origins."""
        return self._saved(member, meter_id).predict

    def files(self, member: str, meter_id: str | None) -> Files:
        return {
            path.name: path.read_bytes() for path in self.folder.glob(f"{self._place(member, meter_id)}/*")
        }

    def save_files(self, member: str, meter_id: str | None, files: Files) -> None:
        place = self._place(member, meter_id)
        self.checksums[place] = _checksum(files)
        for name, content in files.items():
            write_atomically(self.folder / place / name, content)

    def save_manifest(self) -> None:
        manifest = {key: value for key, value in vars(self).items() if key != "folder"}
        manifest |= {"run_id": self.run_id, "features": self.features.to_json(), "libraries": {}}
        manifest["trained_until"] = self.trained_until.isoformat()
        for name in _LIBRARIES:
            with suppress(metadata.PackageNotFoundError):
                manifest["libraries"][name] = metadata.version(name)
        write_atomically(self.folder / "manifest.json", json.dumps(manifest, default=asdict))

    def _saved(self, member: str, meter_id: str | None) -> "_SavedEstimator":
        checksum = self.checksums.get(self._place(member, meter_id))
        return _SavedEstimator(self.run_id, self.members[member], self.files(member, meter_id), checksum)

    def _place(self, member: str, meter_id: str | None) -> str:
        # Ids and import paths are the user's text, so they are hashed and never used as file names.
        label = member if member.isidentifier() else digest(member)
        return f"{label}/{'pooled' if self.members[member].pooled else digest(meter_id)}"


def _checksum(files: Files) -> str:
    return digest({name: sha256(content).hexdigest() for name, content in files.items()})


def _damaged(run_id: str, what: str) -> DamagedVersionError:
    return DamagedVersionError(
        f"Model version {run_id} cannot be used: {what}. `metercast run` or `metercast train` puts a new "
        "one in its place. Its past forecasts stay on record."
    )


@dataclass(frozen=True)
class _SavedEstimator:
    """All that a worker needs to predict with one member."""

    run_id: str
    member: Member
    files: Files
    checksum: str | None

    def restore(self) -> Model:
        name = self.member.name
        if self.checksum not in (None, _checksum(self.files)):
            raise _damaged(self.run_id, f"a file of {name} is missing or damaged")
        try:
            model = make_estimator(name, self.member.settings)
            if model.file_format != self.member.file_format:
                raise ValueError("it has changed since it was trained")
            model.load(self.files)
        except Exception as error:
            cause = f"the file {error} is missing or damaged" if isinstance(error, KeyError) else error
            raise _damaged(self.run_id, f"{name} could not be restored ({cause})") from None
        return model

    def predict(self, panel: Panel, origins: Rows, *, threads: int) -> Forecast:
        model = self.restore()
        with limited_threads(threads):
            return checked_forecast(model, panel, origins)


def new_id() -> str:
    """Makes an id for a model version or a job, which sorts by time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S}-{os.urandom(2).hex()}"


def new_folder(project: Project) -> Path:
    return project.state / "models" / new_id()


def load_version(project: Project, run_id: str) -> ModelVersion:
    manifest = project.state / "models" / run_id / "manifest.json"
    try:
        return _from_manifest(manifest.parent, json.loads(manifest.read_bytes()))
    except FileNotFoundError:
        raise _damaged(run_id, f"{manifest} is missing") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise _damaged(run_id, f"{manifest} is damaged, or from a newer metercast ({error})") from None


def _from_manifest(folder: Path, stored: dict) -> ModelVersion:
    def blend(parts: dict) -> Blend:
        if unknown := parts["weights"].keys() - stored["members"].keys():
            raise ValueError(f"{min(unknown)} has a weight but is not a member")
        return Blend(parts["weights"], Band(**parts["band"]), parts.get("usual_overdue", 0))

    return ModelVersion(
        folder=folder,
        recipe=stored["recipe"],
        trained_until=datetime.fromisoformat(stored["trained_until"]),
        grid=tuple(stored["grid"]),
        features=FeatureSet.from_json(stored["features"]),
        members={name: Member.from_json(member) for name, member in stored["members"].items()},
        read_as=stored["read_as"],
        blends={meter: blend(parts) for meter, parts in stored["blends"].items()},
        cold_start=stored["cold_start"] and blend(stored["cold_start"]),
        checksums=stored.get("checksums", {}),
    )


def saved_version_ids(project: Project) -> set[str]:
    return {path.parent.name for path in (project.state / "models").glob("*/manifest.json")}


def remove_other_versions(project: Project, keep: Collection[str]) -> None:
    """Deletes every version but those to keep, and whatever an interrupted job left half saved."""
    for folder in (project.state / "models").glob("*"):
        if folder.name not in keep:
            shutil.rmtree(folder, ignore_errors=True)
