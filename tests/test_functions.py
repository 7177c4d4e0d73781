"""The elementary functions against NumPy's, and the test functions against hand calculation and SciPy."""

import numpy as np
import pytest
from scipy.optimize import rosen
from scipy.special import expit

from cfo_lib import elementary, functions

UNIFORM = np.random.default_rng(0).uniform(-1, 1, 20_000)


@pytest.mark.parametrize(
    ("ours", "theirs", "x", "tolerance"),
    [
        (elementary.exp, np.exp, 700 * UNIFORM, 2e-15),
        (elementary.log, np.log, np.exp(709 * UNIFORM), 1e-15),
        (elementary.log, np.log, np.append(1 + UNIFORM / 2, [5e-324, 1.7e308]), 1e-15),
        (elementary.sin, np.sin, 1e5 * UNIFORM, 1e-15),
        (elementary.cos, np.cos, 10 * UNIFORM, 1e-15),
        (elementary.sigmoid, expit, 10 * UNIFORM, 3e-15),
        (elementary.sigmoid, expit, 680 * UNIFORM, 1e-13),
    ],
)
def test_elementary_functions_are_accurate(ours, theirs, x, tolerance):
    np.testing.assert_allclose(ours(x), theirs(x), rtol=tolerance)


def test_elementary_functions_at_the_extremes():
    x = np.array([-np.inf, -1e300, 1e300, np.inf, np.nan])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(elementary.sigmoid(x), expit(x), atol=1e-290)
        np.testing.assert_array_equal(elementary.exp(x), np.exp(x))
        np.testing.assert_array_equal(elementary.log(np.array([0, -1, np.inf])), [-np.inf, np.nan, np.inf])


def test_schwefel_for_a_batch_and_for_one_point():
    x = 500 * UNIFORM[:210].reshape(7, 30)
    np.testing.assert_allclose(functions.schwefel(x), (x * np.sin(np.sqrt(abs(x)))).sum(axis=1), rtol=1e-12)
    assert functions.schwefel(list(x[2])) == functions.schwefel(np.asfortranarray(x))[2]
    assert functions.schwefel([functions.SCHWEFEL_ARGMAX] * 30) == pytest.approx(12569.4866, abs=1e-4)


def test_a_shift_wraps_around_the_box():
    moved = functions.shifted(functions.schwefel, [100, -50])
    assert moved([-479, 371]) == pytest.approx(functions.schwefel([421, 421]))


def test_mengs_and_jiangs_functions():
    x = 30 * UNIFORM[:20].reshape(5, 4)
    np.testing.assert_allclose(functions.f1(x), rosen(x.T))
    assert functions.f2([1, 2, -3]) == 14
    assert functions.f3([0.0898, -0.7126]) == pytest.approx(-1.0316, abs=1e-4)  # the camel's known minimum
    assert functions.f3([[2, 1]]) == pytest.approx([16 - 33.6 + 64 / 3 + 2])
    assert functions.f4([0.5**0.5, 0.25]) == pytest.approx(0.5)
    assert functions.damped_sine(0.75) == pytest.approx(-np.exp(-0.75))
