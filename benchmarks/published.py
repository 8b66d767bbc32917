"""Reproduces the two published methods on public data, and prints the tables in docs/methods.md.

python benchmarks/published.py valladolid
python benchmarks/published.py t96
"""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
from measuring import data_option, metercast, query, writable_copy

SCORES = ("r2", "rmse", "mae", "mape")
DEEP = ("lstm", "cnn", "tcn", "tft")

# Mariano-Hernández et al. (2021): R², RMSE, MAE and MAPE on 2019. Of most means it gives the MAPE alone.
PAPER = {
    "A": {
        "mlr": (0.72, 37.34, 26.19, 16.79),
        "ann": (0.75, 35.48, 22.56, 13.26),
        "rf": (0.83, 29.45, 16.20, 9.22),
        "xgboost": (0.85, 27.23, 15.00, 8.83),
        "lstm": (0.79, 32.26, 17.74, 10.18),
        "cnn": (0.81, 30.71, 17.07, 9.38),
        "tcn": (0.83, 29.43, 15.84, 9.02),
        "tft": (0.69, 39.57, 17.70, 9.22),
        **{
            f"c{n}": (None, None, None, mape)
            for n, mape in enumerate((8.31, 8.27, 7.97, 7.85, 7.95, 8.17, 8.61), 2)
        },
        "ensemble": (0.86, 26.42, 14.20, 7.85),
    },
    "B": {
        "mlr": (0.72, 21.01, 15.27, 38.31),
        "ann": (0.79, 18.19, 12.22, 26.84),
        "rf": (0.86, 15.16, 9.15, 19.68),
        "xgboost": (0.87, 14.12, 8.22, 17.92),
        "lstm": (0.83, 16.38, 9.33, 19.36),
        "cnn": (0.81, 17.35, 9.59, 16.96),
        "tcn": (0.84, 16.04, 9.01, 17.74),
        "tft": (0.84, 16.08, 9.53, 18.84),
        **{
            f"c{n}": (None, None, None, mape)
            for n, mape in enumerate((15.66, 15.44, 15.14, 15.31, 15.60, 16.40, 17.72), 2)
        },
        "ensemble": (0.89, 13.27, 7.50, 15.14),
    },
}

# Chia, Tan, Neo and Lian: each stage's settings here, and its loss over persistence's on their building.
_PLAIN = ("dropout=0", "weight_decay=0", "bottleneck=0")
STAGES = {
    "load window only": ((*_PLAIN, 'features=["window_kwh"]'), 0.93),
    "engineered inputs": (_PLAIN, 0.64),
    "plus dropout, decay, autoencoder: the recipe": ((), 0.62),
    "plus squared units, momentum and force losses": (("squared=true", "momentum=1", "force=1"), 0.66),
    "the recipe, learning all 96 steps": (("target=range",), None),
}
LAST_STEP = """
    select model, sqrt(avg((kwh - actual_kwh) ** 2)) as rmse, any_value(peak) as peak
    from backtests
    natural join (select model, arg_max(lag, correlation) as peak from lagged_correlation group by model)
    where step = 96 group by model
"""


def backtest(project: Path, recipe: str, settings: Iterable[str]) -> None:
    options = (word for setting in settings for word in ("--set", setting))
    metercast(project, "train", "--recipe", recipe, "--backtest-only", "--backtest-every", "1", *options)


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print_row(names)
    print_row(["---"] * len(names))


def valladolid(project: Path, size: str) -> None:
    backtest(project, "valladolid", (f"{model}.size={size}" for model in DEEP))
    ours = {(row["meter_id"], row["model"]): row for row in query(project, "from metrics")}
    print_header("Building", "Model", "Size", "R²", "RMSE", "MAE", "MAPE", "MAPE against the paper's")
    for building, models in PAPER.items():
        for model, theirs in models.items():
            row = ours[building, model]
            cells = [
                f"{row[score]:.2f}" + (f" ({published:.2f})" if published else "")
                for score, published in zip(SCORES, theirs, strict=True)
            ]
            ran = size if model in DEEP else "published" if model in ("mlr", "ann", "rf", "xgboost") else ""
            print_row([building, f"`{model}`", ran, *cells, f"{row['mape'] / (theirs[3] or 1) - 1:+.1%}"])


def t96(project: Path) -> None:
    print_header("Stage", "RMSE at step 96, kWh", "Over persistence", "In the source", "Peak lag")
    for number, (stage, (settings, published)) in enumerate(STAGES.items()):
        backtest(project, "t96", (f"t96.{setting}" for setting in settings))
        scores = {row["model"]: row for row in query(project, LAST_STEP)}
        ours, persistence = scores["t96"], scores["previous_day"]
        if not number:
            print_row(["persistence", f"{persistence['rmse']:.2f}", "1.00", "1.00", persistence["peak"]])
        ratio = ours["rmse"] / persistence["rmse"]
        print_row([stage, f"{ours['rmse']:.2f}", f"{ratio:.3f}", published or "", ours["peak"]])


@click.command(help=__doc__)
@data_option
@click.argument("recipe", type=click.Choice(["valladolid", "t96"]))
@click.option(
    "--size", type=click.Choice(["default", "published"]), default="default", help="Of the deep models."
)
@click.option("--keep", type=Path, help="Work in this folder, so that an interrupted run resumes.")
def main(data: Path, recipe: str, size: str, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = keep or Path(scratch, "project")
        if not project.exists():
            writable_copy(data / {"valladolid": "valladolid", "t96": "turin"}[recipe], project)
        metercast(project, "build")
        if recipe == "valladolid":
            valladolid(project, size)
        else:
            t96(project)
    used = os.times()
    print(f"\n{(used.children_user + used.children_system) / 60:.1f} CPU minutes.")


if __name__ == "__main__":
    main()
