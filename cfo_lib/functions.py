"""The papers' test functions. Each takes one point of shape (d,) or a batch of shape (n, d)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cfo_lib.compiled import Matrix, Vector, kernel
from cfo_lib.elementary import exp, sin, sine

SCHWEFEL_LIMIT = 500.0  # the box is [-500, 500] in each coordinate
SCHWEFEL_ARGMAX = 420.9687463599821


def schwefel(x: ArrayLike) -> Any:
    """Σ x sin √|x|, to be maximised: Meng's section 5.1. The maximum is 418.9829 for each dimension."""
    x = np.ascontiguousarray(x, dtype=float)
    return _schwefel(x) if x.ndim == 2 else _schwefel(x.reshape(-1, x.shape[-1])).reshape(x.shape[:-1])[()]


@kernel
def _schwefel(points: Matrix) -> Vector:
    x = points.ravel()
    terms = np.empty(x.size)
    for i in range(x.size):
        terms[i] = x[i] * sine(np.sqrt(abs(x[i])), 0.0)
    sums = np.empty(len(points))
    for p, row in enumerate(terms.reshape(points.shape)):
        sums[p] = row.sum()
    return sums


def shifted(
    function: Callable[..., Any], offsets: ArrayLike, limit: float = SCHWEFEL_LIMIT
) -> Callable[..., Any]:
    """`function` with each coordinate moved by its own offset, cyclically in [-limit, limit].

    The landscape keeps its values, but its optimum leaves the axes and the diagonal.
    """
    return lambda x: function((np.subtract(x, offsets) + limit) % (2 * limit) - limit)


def f1(x: ArrayLike) -> Any:
    """Rosenbrock's valley: Meng's f1."""
    x = np.asarray(x, dtype=float)
    head, tail = x[..., :-1], x[..., 1:]
    return (100 * np.square(tail - head * head) + np.square(head - 1)).sum(axis=-1)


def f2(x: ArrayLike) -> Any:
    """The sphere: Meng's f2."""
    return np.square(np.asarray(x, dtype=float)).sum(axis=-1)


def f3(x: ArrayLike) -> Any:
    """The six-hump camel: Meng's f3."""
    a, b = np.asarray(x, dtype=float).T
    aa, bb = a * a, b * b
    return 4 * aa - 2.1 * aa * aa + aa * aa * aa / 3 + a * b - 4 * bb + 4 * bb * bb


def f4(x: ArrayLike) -> Any:
    """½ sin(π x₁²) sin(2π x₂): Meng's f4."""
    a, b = np.asarray(x, dtype=float).T
    return 0.5 * sin(np.pi * a * a) * sin(2 * np.pi * b)


def damped_sine(x: ArrayLike) -> Any:
    """exp(-x) sin(2πx), elementwise: the curve of Jiang's section 2.2."""
    x = np.asarray(x, dtype=float)
    return exp(-x) * sin(2 * np.pi * x)
