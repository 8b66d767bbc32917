from contextlib import suppress

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor

from runners.models.catalogue import make_estimator
from runners.models.lstm import _linear_layer
from runners.models.papers.deep import hold_out
from runners.models.parts.inputs import Inputs
from runners.models.t96 import difference_loss
from runners.panel import matrix
from tests.studies.panels import all_origins, daily_panel, panel_of
from tests.studies.quick import QUICK
from warehouse.errors import MetercastError, UsageError

PANEL = daily_panel()
TAUGHT, LATER = np.split(all_origins(PANEL), [500])


def fitted(name, panel=PANEL, origins=TAUGHT, **settings):
    model = make_estimator(name, QUICK.get(name, {}) | settings)
    model.fit(panel, origins)
    return model


def paper_rows(origins):
    return np.hstack([matrix(PANEL.by_origin, origins)[0], matrix(PANEL.by_ts, origins)[0]])


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("xgboost", {"trees": 10}),
        *((name, {"epochs": 4}) for name in ("lstm", "cnn", "tcn")),
        ("tft", {"epochs": 1, "epoch_size": 400, "batch": 4, "width": 16, "rate": 0.03}),
        ("t96", {"epochs": 10, "rate": 0.02}),
        ("t96", {"epochs": 10, "rate": 0.02, "target": "last"}),
    ],
)
def test_learns_a_daily_wave_at_every_step(name, settings):
    # The mean alone would miss by 40 * 2 / pi = 25, and the wave one step out of place by 6.7.
    misses = fitted(name, **settings).predict(PANEL, LATER).kwh - PANEL.targets(LATER)
    assert np.abs(misses).mean() < 6


def test_mlr_is_least_squares_on_the_papers_row():
    expected = LinearRegression().fit(paper_rows(TAUGHT).astype(float), PANEL.targets(TAUGHT))
    ours = fitted("mlr", ahead=False).predict(PANEL, LATER).kwh
    np.testing.assert_allclose(ours, expected.predict(paper_rows(LATER)), atol=1e-3)


def test_the_compact_forest_forecasts_as_scikit_learns_does():
    forest = RandomForestRegressor(20, max_depth=45, random_state=3).fit(
        paper_rows(TAUGHT), PANEL.targets(TAUGHT)
    )
    model = fitted("rf", trees=20, max_depth=45, seed=3, ahead=False)
    np.testing.assert_allclose(model.predict(PANEL, LATER).kwh, forest.predict(paper_rows(LATER)), rtol=1e-6)
    assert sum(map(len, model.save().values())) < sum(t.tree_.value.nbytes for t in forest.estimators_) / 10


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_ann_forecasts_as_scikit_learns_network_does():
    rows, targets = paper_rows(TAUGHT), PANEL.targets(TAUGHT)
    network = MLPRegressor(hidden_layer_sizes=(60, 30), learning_rate_init=0.01, max_iter=10, random_state=0)
    network.fit((rows - rows.mean(0)) / rows.std(0), (targets - targets.mean()) / targets.std())
    expected = (
        network.predict((paper_rows(LATER) - rows.mean(0)) / rows.std(0)) * targets.std() + targets.mean()
    )
    np.testing.assert_allclose(fitted("ann", ahead=False).predict(PANEL, LATER).kwh, expected, atol=0.1)


@pytest.mark.parametrize("name", ["mlr", "xgboost"])
def test_a_regressor_reads_its_own_steps_features_only_when_asked(name):
    planned = np.random.default_rng(0).integers(0, 2, 400)
    panel = panel_of(10 + 50 * planned, horizon=4, by_ts={"planned": planned})
    origins = all_origins(panel)
    quick = {"trees": 20} if name == "xgboost" else {}
    for ahead, lowest, highest in ((True, 0, 1), (False, 20, 30)):
        kwh = fitted(name, panel, origins, ahead=ahead, **quick).predict(panel, origins).kwh
        assert lowest <= np.abs(kwh - panel.targets(origins))[:, -1].mean() < highest


def test_xgboost_does_as_well_on_a_meter_a_thousand_times_smaller():
    small = panel_of(PANEL.column("kwh") / 1000, horizon=2, by_ts={"hour": np.arange(720) % 24})
    kwh = fitted("xgboost", small, trees=30).predict(small, LATER).kwh
    assert np.abs(kwh - small.targets(LATER)).mean() < 0.003


@pytest.mark.parametrize("name", ["ann", "rf"])
def test_a_gap_in_every_horizon_leaves_something_to_learn(name):
    hours = np.arange(720)
    panel = panel_of(np.where(hours % 6 == 0, np.nan, 7.0), by_ts={"hour": hours % 24})
    np.testing.assert_allclose(fitted(name, panel).predict(panel, LATER).kwh, 7.0)


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("lstm", {(4 * 640, 640): 3}),
        ("cnn", {(256, 512, 4): 1, (256, 256, 4): 1, (24, 200): 1}),
        ("tcn", {(400, 400, 4): 2 * 6}),
        ("tft", {(4 * 700, 700): 2 * 2 * 2}),
    ],
)
def test_the_published_size_takes_real_training_steps(name, shapes):
    model = make_estimator(name, {"size": "published", "epochs": 1, "epoch_size": 2, "batch": 1})
    inputs, origins = Inputs(PANEL), TAUGHT[:2]
    model.fit(PANEL, origins)
    torch.manual_seed(0)
    untrained = model.build(24, *model.encode(inputs, origins)).state_dict()
    for shape, count in shapes.items():
        names = [key for key, weights in untrained.items() if weights.shape == shape]
        assert len(names) == count
        moves = [np.abs(model.arrays[f"weights/{key}"] - untrained[key].numpy()).max() for key in names]
        # Two steps of Adam move a weight by about twice the rate at most.
        assert 0 < max(moves) < 3 * model.rate
    assert np.isfinite(model.predict(PANEL, LATER[:1]).kwh).all()


def test_a_setting_goes_on_top_of_the_size():
    model = make_estimator("lstm", {"size": "published", "width": 32})
    assert (model.width, model.layers, model.batch, model.activation) == (32, 2, 5, "linear")
    with pytest.raises(UsageError, match="Did you mean published"):
        make_estimator("lstm", {"size": "publish"})


def test_the_linear_cell_is_torchs_where_tanh_is_straight():
    torch.manual_seed(0)
    lstm, tiny = torch.nn.LSTM(3, 5, bias=False), torch.randn(6, 2, 3) * 1e-3
    torch.testing.assert_close(_linear_layer(tiny, *lstm.all_weights[0]), lstm(tiny)[0], rtol=1e-3, atol=1e-9)


def test_held_out_origins_share_no_target_with_those_learnt_from():
    panel = daily_panel(days=200)
    taught, held = hold_out(panel, all_origins(panel))
    assert not np.intersect1d(panel.step_rows(taught), panel.step_rows(held)).size
    assert taught.size > 6 * held.size > 0


def test_the_best_epoch_is_kept_and_not_the_last():
    noise = panel_of(np.random.default_rng(0).normal(size=720), by_ts={"hour": np.arange(720) % 24})
    model = fitted("cnn", noise, epochs=8, rate=0.01, anneal=False)
    losses = model.loss_curve()["validation_loss"]
    held = hold_out(noise, TAUGHT)[1]
    error = np.abs(model.predict(noise, held).kwh - noise.targets(held)).mean() / noise.targets(TAUGHT).std()
    assert losses.min() < losses[-1]
    assert error == pytest.approx(losses.min(), rel=1e-4)


def test_tft_gives_ordered_quantiles_and_importances_by_feature_name():
    model = fitted("tft")
    forecast = model.predict(PANEL, LATER)
    assert ((forecast.p10 < forecast.kwh) & (forecast.kwh < forecast.p90)).all()
    assert model.importances().keys() == {"lags_kwh", "noise", "hour", "step"}
    # The one static variable has all of its group's third.
    assert model.importances()["noise"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "option",
    [
        *({"clamp": False}, {"bottleneck": 0}, {"squared": True}, {"dropout": 0}, {"weight_decay": 0.1}),
        *({"momentum": 1}, {"force": 1}, {"features": ["lags_kwh"]}),
    ],
)
def test_each_t96_option_changes_the_forecast(option):
    usual, other = (fitted("t96", **settings).predict(PANEL, LATER).kwh for settings in ({}, option))
    assert np.abs(usual - other).max() > 0.01


def test_momentum_and_force_losses_by_arithmetic():
    # Misses of 7, 3 and 2 at three consecutive origins: momentum 7 - 3, force 7 - 2 * 3 + 2.
    misses, known = torch.tensor([7.0, 3.0, 2.0]).reshape(3, 1, 1), torch.ones(3, 1, 1, dtype=torch.bool)
    assert difference_loss(misses, known, [1, 10, 100]).item() == pytest.approx(7 + 10 * 4 + 100 * 3)
    known[2] = False
    assert difference_loss(misses, known, [1, 10, 100]).item() == pytest.approx(7 + 10 * 4, abs=1e-3)


def test_a_scikit_learn_regressor_is_a_model_with_its_parameters_as_settings():
    name = "sklearn.ensemble:ExtraTreesRegressor"
    settings = {"n_estimators": 2, "max_depth": 10}
    model, again, reloaded = (
        fitted(name, **settings),
        fitted(name, **settings),
        make_estimator(name, settings),
    )
    reloaded.load(model.save())
    kwh = model.predict(PANEL, LATER).kwh
    assert np.abs(kwh - PANEL.targets(LATER)).mean() < 6
    for other in (again, reloaded):
        np.testing.assert_array_equal(other.predict(PANEL, LATER).kwh, kwh)
    assert np.abs(fitted(name, n_estimators=2, max_depth=1).predict(PANEL, LATER).kwh - kwh).mean() > 6


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("no_such_module:Thing", "cannot be imported"),
        ("sklearn.linear_model:Nothing", "cannot be imported"),
        ("fractions:Fraction", "neither"),
        ("sklearn.pipeline:Pipeline", "needs arguments"),
    ],
)
def test_a_wrong_import_path_is_explained(path, message):
    with pytest.raises(UsageError, match=message):
        make_estimator(path, {})


def test_a_saved_regressor_with_a_foreign_type_is_not_loaded():
    from fractions import Fraction

    from skops.io import dumps

    model = make_estimator("sklearn.linear_model:Ridge", {})
    with pytest.raises(MetercastError, match="Fraction"):
        model.load({"regressor.skops": dumps(Fraction)})


def test_the_tft_makes_its_own_tensors_on_the_device_of_its_weights():
    model, inputs = fitted("tft"), Inputs(PANEL)
    network = model.trained(inputs, LATER).to("meta")
    with suppress(RuntimeError, NotImplementedError):  # The library reads lengths, which this device lacks.
        network(*(each.to("meta") for each in model.tensors(inputs, LATER[:2])))
    assert network.tft.device.type == "meta"


def test_the_environment_can_force_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("meta"))
    monkeypatch.setenv("METERCAST_DEVICE", "cpu")
    assert np.isfinite(fitted("t96").predict(PANEL, LATER).kwh).all()
    monkeypatch.setenv("METERCAST_DEVICE", "processor")
    with pytest.raises(UsageError, match="Set it to cpu"):
        fitted("t96")


def test_gradients_are_clipped_on_a_device_that_has_no_batched_kernels(monkeypatch):
    # As on Apple's MPS.
    for name in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(f"torch.nn.utils.clip_grad.{name}", lambda *_: False)
    assert np.isfinite(fitted("t96").predict(PANEL, LATER).kwh).all()
