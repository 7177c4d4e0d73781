"""Linear algebra in plain arithmetic, because the last bits of BLAS and LAPACK depend on the CPU.

Inner loops add a multiple of one row to another. Unlike a dot product, that vectorises without
reordering any sum.
"""

import numpy as np

from cfo_lib.compiled import Matrix, Vector, inline, kernel


@inline
def add_multiple(row: Vector, factor: float, other: Vector) -> None:
    """row += factor · other, in place."""
    for i in range(len(row)):
        row[i] += factor * other[i]


@inline
def dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@inline
def times(vector: Vector, matrix: Matrix, product: Vector) -> None:
    """Add `vector` times `matrix` to `product`."""
    for k in range(len(vector)):
        add_multiple(product, vector[k], matrix[k])


@kernel
def cholesky(a: Matrix) -> bool:
    """Overwrite the symmetric `a` with the lower triangular L such that L Lᵀ = a.

    Only the lower triangle is read. Returns False, leaving `a` spoilt, if it is not positive definite.
    """
    n = len(a)
    column = np.empty(n)
    for k in range(n):
        if not 0.0 < a[k, k] < np.inf:
            return False
        a[k, k] = pivot = np.sqrt(a[k, k])
        a[k, k + 1 :] = 0.0
        for i in range(k + 1, n):
            a[i, k] = column[i] = a[i, k] / pivot
            add_multiple(a[i, k + 1 : i + 1], -column[i], column[k + 1 :])
    return True


@kernel
def solve_cholesky(lower: Matrix, b: Vector) -> Vector:
    """The x such that L Lᵀ x = b, for the factor L that `cholesky` left. `b` is not changed."""
    n = len(b)
    x = b.copy()
    for i in range(n):
        x[i] = (x[i] - dot(lower[i, :i], x)) / lower[i, i]
    for i in range(n - 1, -1, -1):
        x[i] /= lower[i, i]
        add_multiple(x[:i], -x[i], lower[i])
    return x
