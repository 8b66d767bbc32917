"""Finds estimators by name. The one named NAME is the `Model` subclass defined in runners/models/NAME.py."""

from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from runners.models.base import Model
from warehouse.errors import UsageError, among_known, suggest

BASELINES = ("previous_day", "previous_week")
_TORCH_EXTRA = ("torch", "pytorch_forecasting")


class MissingModuleError(UsageError):
    """An estimator needs an optional library that is not installed."""

    def __init__(self, estimator: str, module: str) -> None:
        self.cure = f"Install {module}."
        if module in _TORCH_EXTRA:
            self.cure = 'Install metercast with its "torch" extra.'
        super().__init__(f"The estimator {estimator} needs {module}. {self.cure}")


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
    try:
        module = import_module(f"runners.models.{name}")
    except ModuleNotFoundError as error:
        if error.name not in _TORCH_EXTRA:
            raise
        raise MissingModuleError(name, error.name) from None
    return next(
        member
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, Model) and member.__module__ == module.__name__
    )


def check_can_fit(name: str) -> None:
    """Refuses an estimator whose optional libraries are not all installed."""
    missing = [module for module in estimator_class(name).needs_modules if find_spec(module) is None]
    if missing:
        raise MissingModuleError(name, missing[0])


def make_estimator(name: str, settings: Mapping[str, Any]) -> Model:
    kind = estimator_class(name)
    valid = [field.name for field in fields(kind) if field.init]
    unknown = sorted(settings.keys() - valid)
    if unknown:
        raise UsageError(f"The estimator {name} has no setting {unknown[0]}. {suggest(unknown[0], valid)}")
    return kind(**settings)
