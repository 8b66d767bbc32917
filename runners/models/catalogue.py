"""Finds estimators by name. The one named NAME is the `Model` subclass defined in runners/models/NAME.py."""

from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

from runners.models.base import Model
from warehouse.errors import UsageError, among_known, suggest

BASELINES = ("previous_day", "previous_week")
PRETRAINED = "pretrained"
NETWORKS = (PRETRAINED, "fine_tuned")
"""The pretrained network and its tuned copy. Their bands are about right as they come, and widen as the
newest reading ages."""
RETIRED = {"network": PRETRAINED, "meter_network": "fine_tuned"}
"""Estimators that stored versions and project files may still name, each with the one that took its place."""


def estimator_names() -> list[str]:
    """Lists the shipped estimators without importing them, which can take seconds."""
    stems = {path.stem for path in Path(__file__).parent.glob("*.py")}
    return sorted(stems - {"__init__", "base", "catalogue"})


def estimator_class(name: str) -> type[Model]:
    """Imports a shipped estimator by its name, or a user's own by its path, as in `package.module:Class`."""
    if ":" in name:
        from runners.models.parts.user_estimators import import_estimator

        return import_estimator(name)
    among_known("estimator", [name], estimator_names())
    module = import_module(f"runners.models.{name}")
    return next(
        member
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Model) and member.__module__ == module.__name__
    )


def make_estimator(name: str, settings: Mapping[str, Any]) -> Model:
    kind = estimator_class(name)
    valid = [field.name for field in fields(kind) if field.init]
    for key in settings.keys() - valid:
        raise UsageError(f"The estimator {name} has no setting {key}. {suggest(key, valid)}")
    return kind(**settings)
