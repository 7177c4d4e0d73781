"""The box that a search stays in."""

from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.optimize import Bounds

from cfo_lib.checks import require_memory
from cfo_lib.compiled import Matrix, Vector

LARGEST_BOUND = 1e150  # squared distances must not overflow
_ARRAYS_PER_POPULATION = 10  # positions, velocities, random numbers, the objective's copy, ...


class Box:
    """lower ≤ x ≤ upper. A search begins in the sub-box `start`."""

    def __init__(self, lower: Vector, upper: Vector, start: "Box | None" = None) -> None:
        self.lower, self.upper, self.width, self.dim = lower, upper, upper - lower, len(lower)
        self._start = start

    @classmethod
    def from_bounds(cls, bounds: Any, start_bounds: Any = None) -> "Box":
        box = cls(*_limits("bounds", bounds))
        if start_bounds is None:
            return box
        start = cls(*_limits("start_bounds", start_bounds))
        if start.dim != box.dim or not box.contains(np.array([start.lower, start.upper])).all():
            raise ValueError(f"start_bounds must be {box.dim} pairs that lie inside bounds")
        return cls(box.lower, box.upper, start)

    @property
    def start(self) -> "Box":
        return self._start or self

    def contains(self, points: Matrix) -> Any:
        """For each coordinate of each point, whether it is within its bounds."""
        return (self.lower <= points) & (points <= self.upper)

    def place(self, fractions: Matrix) -> Matrix:
        """From the unit cube into the box: Jiang's equation (3). Rounding cannot leave the box."""
        return np.minimum(self.lower + fractions * self.width, self.upper)

    def require_room(self, n_points: int) -> None:
        require_memory(_ARRAYS_PER_POPULATION * n_points * self.dim, f"{n_points:,} points in {self.dim:,}-D")

    def sample(self, n_points: int, rng: Generator) -> Matrix:
        self.require_room(n_points)
        return self.place(rng.random((n_points, self.dim)))

    def around(self, centre: Vector, reach: Vector) -> "Box":
        """The part of this box within `reach` of `centre`: Jiang's equations (4), (5) and step 8."""
        centre = np.minimum(np.maximum(centre, self.lower), self.upper)
        return Box(np.maximum(self.lower, centre - reach), np.minimum(self.upper, centre + reach))


def _limits(name: str, bounds: Any) -> tuple[Vector, Vector]:
    if isinstance(bounds, Bounds):
        bounds = np.stack([bounds.lb, bounds.ub], axis=-1)
    expected = f"{name} must be a (lower, upper) pair of numbers for each dimension"
    try:
        pairs = np.array(bounds if isinstance(bounds, np.ndarray) else list(bounds), dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{expected}: {error}") from None
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"{expected}, shape (d, 2), not shape {pairs.shape}")
    lower, upper = pairs.T.copy()
    for wrong, cause in [
        (~(np.abs(pairs) <= LARGEST_BOUND).all(axis=1), f"must be finite, within ±{LARGEST_BOUND:g}"),
        (lower > upper, "is reversed: the lower bound exceeds the upper"),
    ]:
        if wrong.any():
            k = wrong.argmax()
            raise ValueError(f"{name}[{k}] = ({lower[k]}, {upper[k]}) {cause}")
    return lower, upper
