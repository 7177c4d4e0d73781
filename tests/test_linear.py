import numpy as np
import pytest

from cfo_lib.linear import cholesky, solve_cholesky


@pytest.mark.parametrize("n", [1, 2, 7, 43])
def test_factor_and_solution_agree_with_lapack(n):
    rng = np.random.default_rng(n)
    root, b = rng.normal(size=(n + 3, n)), rng.normal(size=n)
    a, given = root.T @ root, b.copy()
    factor = np.where(np.tri(n), a, np.nan)  # the upper triangle must not be read
    assert cholesky(factor)
    np.testing.assert_allclose(factor, np.linalg.cholesky(a), atol=1e-12)
    np.testing.assert_allclose(solve_cholesky(factor, given), np.linalg.solve(a, b), rtol=1e-9)
    assert (given == b).all()


@pytest.mark.parametrize(
    "a", [[[1, 2], [2, 1]], [[1, 1], [1, 1]], [[-1]], [[np.inf]], [[1, np.nan], [np.nan, 1]]]
)
def test_a_matrix_that_is_not_positive_definite_is_refused(a):
    assert not cholesky(np.array(a, dtype=float))
