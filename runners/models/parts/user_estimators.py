"""A user's own estimator, given as `package.module:Name`: a `Model` subclass, or a scikit-learn regressor."""

from collections.abc import Mapping
from dataclasses import dataclass, field, make_dataclass
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
from safetensors.numpy import load, save
from sklearn.base import clone

from runners.models.base import Forecast, Model
from runners.models.parts.inputs import Inputs
from runners.models.parts.scaling import scaled, standard, unscaled
from runners.models.parts.steps import sample_steps, whole_horizons
from runners.panel import Panel, Rows, Values
from warehouse.errors import MetercastError, UsageError

_AS_IT_IS: Any = object()
_MOST_EXAMPLES = 100_000
_TRUSTED = ("sklearn", "numpy", "scipy", "xgboost")


def import_estimator(path: str) -> type[Model]:
    try:
        found = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(
            f"The estimator {path} cannot be imported: {error}. Install its package, or put its file in the "
            "project's folder."
        ) from None
    if isinstance(found, type) and issubclass(found, Model):
        return found
    if not all(hasattr(found, method) for method in ("fit", "predict", "get_params")):
        raise UsageError(
            f"{path} is neither a subclass of runners.models.base.Model nor a scikit-learn regressor."
        )
    try:
        prototype = found() if isinstance(found, type) else found
    except TypeError as error:
        raise UsageError(f"{path} needs arguments ({error}). Make one in a module, and name that.") from None
    own = [(name, Any, field(default=_AS_IT_IS)) for name in prototype.get_params() if name != "seed"]
    namespace = {"prototype": prototype, "path": path}
    return make_dataclass("Imported", own, bases=(SklearnRegressor,), namespace=namespace, kw_only=True)


@dataclass(kw_only=True)
class SklearnRegressor(Model):
    """One regressor for all steps. A row is an origin's features, a step's features and the step's number.

    Inputs and target are standardised, and nothing is missing. The regressor's parameters are its settings.
    """

    prototype: ClassVar[Any]
    path: ClassVar[str]

    def fit(self, panel: Panel, origins: Rows) -> None:
        inputs = Inputs(panel)
        generator = np.random.default_rng(self.seed)
        origins = generator.permutation(origins)[:_MOST_EXAMPLES]
        count = min(panel.horizon, _MOST_EXAMPLES // origins.size)
        steps = sample_steps(generator, origins.size, count, panel.horizon)
        targets = np.take_along_axis(inputs.targets(origins), steps, axis=1).ravel()
        rows = _rows(inputs, origins, steps)[np.isfinite(targets)]
        targets = targets[np.isfinite(targets)]
        self._scales = {"rows": standard(rows), "load": standard(targets[:, None])}
        self._regressor = clone(self.prototype).set_params(**self._parameters())
        self._regressor.fit(scaled(rows, self._scales["rows"]), scaled(targets, self._scales["load"]))

    def predict(self, panel: Panel, origins: Rows) -> Forecast:
        inputs = Inputs(panel)
        parts = [
            self._regressor.predict(scaled(_rows(inputs, some, steps), self._scales["rows"]))
            for some, steps in whole_horizons(origins, panel.horizon, _MOST_EXAMPLES)
        ]
        return Forecast(unscaled(np.concatenate(parts).reshape(-1, panel.horizon), self._scales["load"]))

    def save(self) -> dict[str, bytes]:
        from skops.io import dumps

        regressor = dumps(self._regressor)
        # Better to refuse now than to save what cannot be served.
        self._types_to_trust(regressor)
        return {"regressor.skops": regressor, "scales.safetensors": save(self._scales)}

    def load(self, files: Mapping[str, bytes]) -> None:
        from skops.io import loads

        self._regressor = loads(files["regressor.skops"], self._types_to_trust(files["regressor.skops"]))
        self._scales = load(files["scales.safetensors"])

    def _parameters(self) -> dict[str, Any]:
        chosen = {}
        for name, value in self.prototype.get_params().items():
            if getattr(self, name) is not _AS_IT_IS:
                chosen[name] = getattr(self, name)
            elif name.endswith("random_state") and value is None:
                chosen[name] = self.seed
        return chosen

    def _types_to_trust(self, saved: bytes) -> list[str]:
        """Lists a saved regressor's types, and refuses any from outside its packages and `_TRUSTED`."""
        from skops.io import get_untrusted_types

        parts = [self.prototype, *self.prototype.get_params().values()]
        own = [type(part).__module__ for part in parts if hasattr(part, "fit")]
        packages = {*_TRUSTED, *(name.split(".")[0] for name in [self.path.partition(":")[0], *own])}
        types = get_untrusted_types(data=saved)
        if foreign := [name for name in types if name.split(".")[0] not in packages]:
            raise MetercastError(
                f"{self.path} holds {', '.join(foreign)}, which metercast does not restore from a file. "
                "Wrap it in a subclass of runners.models.base.Model with a save and load of its own."
            )
        return types


def _rows(inputs: Inputs, origins: Rows, steps: Rows) -> Values:
    about_steps = inputs.at_steps(origins, steps)
    about_origins = np.repeat(inputs.by_origin[origins][:, None], steps.shape[1], axis=1)
    return np.concatenate([about_origins, about_steps, steps[..., None]], 2, dtype=np.float32).reshape(
        steps.size, -1
    )
