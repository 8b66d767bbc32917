"""Settings under which each published model fits in well under a second."""

_STEPS = {"epochs": 2, "epoch_size": 256, "batch": 32}

QUICK = {
    "mlr": {},
    "ann": {"max_iter": 10},
    "rf": {"trees": 3, "max_depth": 6},
    "xgboost": {"trees": 3, "max_depth": 2, "eta": 0.5},
    "lstm": _STEPS,
    "cnn": _STEPS,
    "tcn": _STEPS,
    "tft": {"epochs": 1, "epoch_size": 64, "batch": 16, "width": 8},
    "t96": _STEPS,
}
