"""Cholesky's method in plain arithmetic, because LAPACK's last bits depend on the CPU.

Inner loops add a multiple of one row to another. Unlike a dot product, that vectorises without
reordering any sum.
"""

import numpy as np

from cfo_lib.compiled import Matrix, Vector, kernel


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
        below = column[k + 1 :]
        for i in range(k + 1, n):
            a[i, k] = column[i] = factor = a[i, k] / pivot
            row = a[i, k + 1 : i + 1]
            for j in range(len(row)):
                row[j] -= factor * below[j]
    return True


@kernel
def solve_cholesky(lower: Matrix, b: Vector) -> Vector:
    """The x such that L Lᵀ x = b, for the factor L that `cholesky` left. `b` is not changed."""
    n = len(b)
    x = b.copy()
    for i in range(n):
        total = x[i]
        for j in range(i):
            total -= lower[i, j] * x[j]
        x[i] = total / lower[i, i]
    for i in range(n - 1, -1, -1):
        x[i] = known = x[i] / lower[i, i]
        for j in range(i):
            x[j] -= known * lower[i, j]
    return x
