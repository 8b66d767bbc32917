"""pytorch-forecasting's Temporal Fusion Transformer, with its quantiles and variable importances.

The network is the library's. Batches, scaling and training are ours, since its data sets refuse missing
targets and its checkpoints need pickle. Features about a step are known future inputs, and the rest static.
"""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from pytorch_forecasting import TemporalFusionTransformer
from torch import Tensor, nn

from runners.models.base import Forecast
from runners.models.papers.deep import BY_SIZE, Deep, mean_where_known
from runners.models.parts.importances import shares
from runners.models.parts.inputs import Inputs
from runners.models.parts.scaling import codes, levels, scaled, standard
from runners.panel import Panel, Rows

QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
_EXPLAINED = 256


@dataclass(kw_only=True)
class Tft(Deep):
    context_days: ClassVar[int] = 8
    sizes: ClassVar = {
        "default": {
            **{"width": 16, "layers": 1, "heads": 1, "dropout": 0.0, "continuous_size": 8, "clip": 1.0},
            **{"epochs": 8, "epoch_size": 6144, "batch": 64, "rate": 0.015, "anneal": True},
        },
        "published": {
            **{"width": 700, "layers": 2, "heads": 4, "dropout": 0.21, "continuous_size": 18, "clip": 0.048},
            **{"epochs": 100, "epoch_size": 0, "batch": 128, "rate": 0.0598, "anneal": False},
        },
    }

    width: int = BY_SIZE
    layers: int = BY_SIZE
    heads: int = BY_SIZE
    dropout: float = BY_SIZE
    continuous_size: int = BY_SIZE
    clip: float = BY_SIZE

    def fit_scalers(self, inputs: Inputs, origins: Rows) -> dict[str, np.ndarray]:
        steps = inputs.at_steps(origins, inputs.spaced_steps(2))
        return {
            "load": standard(inputs.targets(origins)[..., None]),
            "static": standard(inputs.beside_window(origins)),
            "steps": standard(steps),
            "levels": levels(steps, inputs.step_names, inputs.panel.load_estimates),
        }

    def encode(self, inputs: Inputs, origins: Rows) -> tuple[np.ndarray, ...]:
        window = inputs.window(origins)
        future = inputs.at_steps(origins, inputs.steps)
        past = np.full((*window.shape, future.shape[2]), np.nan, np.float32)
        # A live panel reaches back only so far, and a backtest must not see more.
        reach = self.context_days * inputs.panel.steps_per_day - 1
        past[:, -reach:, : len(inputs.ts_names)] = inputs.by_ts[inputs.window_rows(origins)[:, -reach:]]
        steps = np.concatenate([past, future], axis=1)
        is_category = self._is_category()
        return (
            scaled(window, self.arrays["load"]),
            scaled(inputs.beside_window(origins), self.arrays["static"]),
            scaled(steps[..., ~is_category], self.arrays["steps"][:, ~is_category]),
            codes(steps[..., is_category], self.arrays["levels"][is_category]),
        )

    def build(self, horizon: int, *encoded: np.ndarray) -> nn.Module:
        window, static, numbers, _ = encoded
        counts = np.isfinite(self.arrays["levels"][self._is_category()]).sum(axis=1)
        return _Network(self, window.shape[1], static.shape[1], numbers.shape[2], counts.tolist())

    def error(self, network: nn.Module, inputs: Inputs, origins: Rows) -> Tensor:
        targets, known = self.targets(inputs, origins)
        misses = targets[..., None] - network(*self.tensors(inputs, origins))
        quantiles = misses.new_tensor(QUANTILES)
        return mean_where_known(
            torch.maximum(quantiles * misses, (quantiles - 1) * misses).mean(dim=2), known
        )

    def fit(self, panel: Panel, origins: Rows) -> None:
        super().fit(panel, origins)
        self.shares = self._selection_weights(Inputs(panel), origins)

    def predict(self, panel: Panel, origins: Rows) -> Forecast:
        # The network's quantiles can cross.
        quantiles = np.sort(self.outputs(Inputs(panel), origins), axis=2)
        median, p10, p90 = (quantiles[..., QUANTILES.index(share)] for share in (0.5, 0.1, 0.9))
        return Forecast(median, p10, p90)

    def _is_category(self) -> np.ndarray:
        return np.isfinite(self.arrays["levels"][:, 0])

    def _selection_weights(self, inputs: Inputs, origins: Rows) -> dict[str, float]:
        """The library's importances, with its static, past and future groups counting equally."""
        network: Any = self.trained(inputs, origins)
        some = np.random.default_rng(self.seed).permutation(origins)[:_EXPLAINED]
        with torch.no_grad():
            found = network.tft.interpret_output(
                network.explained(*self.tensors(inputs, some)), reduction="mean"
            )
        steps = np.array(inputs.step_names, object)
        is_category = self._is_category()
        static = [name for name in inputs.origin_names if name != inputs.window_name]
        ours = [
            inputs.window_name or "load_window",
            "step",
            *static,
            *steps[~is_category],
            *steps[is_category],
        ]
        named = dict(zip(network.variables, ours, strict=True))
        groups = ("static_variables", "encoder_variables", "decoder_variables")
        names = [named[variable] for group in groups for variable in getattr(network.tft, group)]
        return shares(names, torch.cat([found[group] for group in groups]).cpu().numpy())


class _Network(nn.Module):
    """Wraps the library's network. It numbers the variables, since a feature's name may not suit a module."""

    def __init__(self, model: Tft, window: int, statics: int, numbers: int, level_counts: list[int]) -> None:
        super().__init__()
        static = [f"static{n}" for n in range(statics)]
        varying = [f"number{n}" for n in range(numbers)]
        embeddings = {f"category{n}": (count + 1, model.width) for n, count in enumerate(level_counts)}
        reals = ["load", "step", *static, *varying]
        categories = list(embeddings)
        self.variables = reals + categories
        # Lightning advises on checkpoints, which are not used.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            self.tft = TemporalFusionTransformer(
                hidden_size=model.width,
                lstm_layers=model.layers,
                attention_head_size=model.heads,
                dropout=model.dropout,
                hidden_continuous_size=model.continuous_size,
                output_size=len(QUANTILES),
                max_encoder_length=window,
                x_reals=reals,
                static_reals=static,
                time_varying_reals_encoder=["load", *varying],
                time_varying_reals_decoder=["step", *varying],
                x_categoricals=categories,
                time_varying_categoricals_encoder=categories,
                time_varying_categoricals_decoder=categories,
                embedding_sizes=embeddings,
                embedding_paddings=categories,
                output_transformer=_as_it_is,
            )

    def explained(self, window: Tensor, static: Tensor, numbers: Tensor, categories: Tensor) -> Any:
        count, past = window.shape
        length = numbers.shape[1]
        load = nn.functional.pad(window, (0, length - past))
        step = torch.linspace(-3, 1, length, device=window.device).expand(count, -1)
        reals = torch.cat(
            [load[..., None], step[..., None], static[:, None].expand(-1, length, -1), numbers], 2
        )
        batch: dict[str, Any] = {"target_scale": None}
        for side, part in (("encoder", slice(past)), ("decoder", slice(past, None))):
            lengths = torch.full((count,), reals[:, part].shape[1], device=window.device)
            batch |= {
                f"{side}_cont": reals[:, part],
                f"{side}_cat": categories[:, part],
                f"{side}_lengths": lengths,
            }
        # Lightning learns its device only from its own `to`, which moving this module does not call.
        return self.tft.to(window.device)(batch)

    def forward(self, *arguments: Tensor) -> Tensor:
        return self.explained(*arguments)["prediction"]


def _as_it_is(output: dict[str, Tensor]) -> Tensor:
    return output["prediction"]
