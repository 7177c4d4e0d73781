"""CFORegressor, as a scikit-learn user meets it."""

import os
import platform
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.neural_network import MLPRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from test_same_bits import OLD_CPU

from cfo_lib import CFORegressor
from cfo_lib.functions import damped_sine

RNG = np.random.default_rng(0)
X = RNG.uniform(-1, 1, (600, 2))
Y = np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1])
TABLE = pd.DataFrame(X, columns=["a", "b"])


def quick(*sizes, **settings):
    return CFORegressor(*sizes, **{"n_starts": 3, "max_iter": 100} | settings)


def held_out_error(model, x, y, n_train):
    x, y = (x - x[:n_train].mean(0)) / x[:n_train].std(0), (y - y[:n_train].mean()) / y[:n_train].std()
    return np.mean((model.fit(x[:n_train], y[:n_train]).predict(x[n_train:]) - y[n_train:]) ** 2)


@parametrize_with_checks([CFORegressor(n_starts=2, max_iter=40)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("x", "y", "share"),
    [(*load_diabetes(return_X_y=True), 1), (*make_friedman1(600, noise=1, random_state=0), 1), (X, Y, 0.5)],
    ids=["diabetes", "noisy", "smooth"],
)
def test_it_beats_scikit_learns_network(x, y, share):
    ours = held_out_error(CFORegressor(), x, y, 150)
    for activation in ("relu", "tanh", "logistic"):
        rival = MLPRegressor(hidden_layer_sizes=7, activation=activation, solver="lbfgs", random_state=0)
        assert ours <= share * held_out_error(rival, x, y, 150)


def test_noise_is_fitted_only_on_request():
    noise = np.random.default_rng(1).normal(size=(1100, 6))
    assert held_out_error(CFORegressor(), noise[:, 1:], noise[:, 0], 100) < 1.25
    assert held_out_error(CFORegressor(regularize=False), noise[:, 1:], noise[:, 0], 100) > 2


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]),
        ([[1], [2], [3]], [2, 4, 6]),
        (np.linspace(0, 1, 11)[:, None], damped_sine(np.linspace(0, 1, 11))),
    ],
    ids=["xor", "line", "Jiang's curve"],
)
def test_a_few_exact_rows_are_learnt(x, y):
    assert CFORegressor().fit(x, y).score(x, y) > 0.999


def test_a_few_rows_of_noise_are_not():
    samples = np.random.default_rng(2).normal(size=(5, 500, 4))
    # In the noise's own units, where its mean scores 1: twelve rows give a poor estimate of the variance.
    errors = [held_out_error(CFORegressor(), z[:, 1:], z[:, 0], 12) * z[:12, 0].var() for z in samples]
    assert np.median(errors) < 1.4


def test_four_rows_are_learnt_without_regularisation():
    corners, xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    np.testing.assert_allclose(
        CFORegressor(2, regularize=False).fit(corners, xor).predict(corners), xor, atol=1e-9
    )


@pytest.mark.parametrize("unit", [2.0**-900, 2.0**900])
def test_units_change_nothing(unit):
    scaled = quick().fit(X * [unit, 1], Y / unit).predict(X * [unit, 1])
    np.testing.assert_array_equal(scaled * unit, quick().fit(X, Y).predict(X))


def test_a_table_with_offsets_constants_and_several_outputs():
    table = TABLE.assign(a=TABLE.a + 1e9, fixed=0.1, zero=0, flag=X[:, 0] > 0, count=pd.array([1, 2] * 300))
    targets = pd.DataFrame({"large": 1e8 * Y, "small": 5 + 1e-6 * X[:, 1], "fixed": 0.3})
    model = quick().fit(table[:200], targets[:200])
    predicted = model.predict(table[200:])
    assert list(model.feature_names_in_) == list(table)
    assert (np.std(predicted - targets[200:], axis=0) / targets.std())[:2].max() < 0.1
    assert (predicted[:, 2] == 0.3).all()
    np.testing.assert_array_equal(model.predict(table[200:].assign(fixed=1e6, zero=-4)), predicted)


@pytest.mark.parametrize(
    ("hidden", "sizes"), [(7, (2, 7, 1)), ((4, 3), (2, 4, 3, 1)), ([5], (2, 5, 1)), ((), (2, 1))]
)
def test_layers_and_shapes(hidden, sizes):
    model = quick(hidden).fit(X[:50], Y[:50, None])
    assert model.network_.sizes == sizes and model.predict(X[:3]).shape == (3, 1)


def test_a_seed_fixes_the_network_whatever_the_layout():
    def weights(x, seed):
        return quick(random_state=seed).fit(x, Y).weights_.tobytes()

    assert weights(X, 1) == weights(TABLE, 1) == weights(np.asfortranarray(X), 1) != weights(X, 2)
    assert weights(X, np.random.RandomState(3)) == weights(X, np.random.RandomState(3)) != weights(X, None)


def test_many_rows_all_count_and_need_no_jacobian():
    x, y = make_friedman1(50_000, 5, noise=5, random_state=0)
    quick().fit(x[:20], y[:20])  # compiling allocates too
    tracemalloc.start()
    model = quick().fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(x) * len(model.weights_) / 2
    new_x, truth = make_friedman1(1000, 5, random_state=1)
    assert np.mean((model.predict(new_x) - truth) ** 2) < 0.15  # 2,000 rows alone leave about 0.5


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (TABLE.assign(town="Leeds"), Y, r"X has columns that are not numbers: \['town'\]"),
        (TABLE.assign(day=pd.Timestamp(2013, 1, 1)), Y, r"not numbers: \['day'\]"),
        (TABLE.assign(b=TABLE.b.shift()), Y, r"X has missing values \(NaN\) in the columns \['b'\]"),
        (TABLE, pd.Series("high", TABLE.index, name="grade"), r"y has columns .* \['grade'\]"),
        (X, [None, *Y[1:]], "y has missing"),
        (abs(X) * np.inf, Y, "infinity"),
        (X, Y[1:], "inconsistent numbers of samples"),
    ],
)
def test_bad_data_are_named(x, y, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(x, y)


@pytest.mark.parametrize(
    "setting",
    [
        {"hidden_layer_sizes": (3, 0)},
        {"hidden_layer_sizes": "7"},
        {"n_starts": 0},
        {"max_iter": 2.5},
        {"regularize": "no"},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        CFORegressor(**setting).fit(X, Y)


def test_large_networks_are_flagged_before_any_work():
    with pytest.raises(UserWarning, match="meant for small networks"):  # the tests turn warnings into errors
        CFORegressor(1000).fit(X, Y)
    with pytest.raises(MemoryError, match="the limit is"):
        CFORegressor((1000, 1000)).fit(X, Y)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="imitates an old x86 processor")
def test_an_old_cpu_trains_the_same_network():
    script = (
        "import cfo_lib, numpy; x = numpy.random.default_rng(0).random((300, 5));"
        "print(cfo_lib.CFORegressor(n_starts=3).fit(x[:, :4], x[:, :2] * x[:, 3:]).weights_.tobytes().hex())"
    )
    here, old = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | cpu) for cpu in ({}, OLD_CPU)
    )
    assert here == old
