"""Jiang's three tasks, the ways to read the paper, and one run."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cfo_lib.compiled import Matrix
from cfo_lib.elementary import exp, sin
from cfo_lib.neural.network import Network, Problem

Targets = Literal["scaled", "linear", "unscaled"]


def damped_sine(x: Matrix) -> Matrix:
    return exp(-x) * sin(2 * np.pi * x)


@dataclass(frozen=True, eq=False)
class Task:
    """Samples and a hidden layer, with the paper's goal for E, limit on steps, bound on weights and α."""

    inputs: Matrix
    targets: Matrix
    hidden: int
    goal: float
    max_steps: int
    limit: float
    shrink: float

    def problem(self, targets: Targets = "scaled") -> Problem:
        """No sigmoid is negative, so negative targets are "scaled" to [0.1, 0.9] or get a "linear" output."""
        sizes = self.inputs.shape[1], self.hidden, self.targets.shape[1]
        offset, factor = self.scaling(targets)
        network = Network(sizes, "linear" if targets == "linear" else "sigmoid")
        return Problem(network, self.inputs, offset + factor * self.targets, "sse")

    def scaling(self, targets: Targets) -> tuple[float, float]:
        """The offset and factor that take the paper's targets to the network's."""
        if targets != "scaled" or self.targets.min() >= 0:
            return 0.0, 1.0
        factor = 0.8 / np.ptp(self.targets)
        return 0.1 - factor * self.targets.min(), factor


_CORNERS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
_X = np.arange(11.0)[:, None] / 10
_PATTERNS = np.array([  # Table 3: five inputs, then five targets
    [0.05, 0.95, 0.05, 0.7, 0.7, 0.4, 0.6, 0.8, 0.95, 0.6],
    [0.7, 0.6, 0.3, 0.2, 0.8, 0.05, 0.2, 0.6, 0.9, 0.05],
    [0.6, 0.3, 0.1, 0.7, 0.1, 0.94, 0.2, 0.1, 0.3, 0.8],
    [0.5, 0.4, 0.3, 0.05, 0.7, 0.95, 0.9, 0.95, 0.8, 0.8],
    [0.9, 0.6, 0.6, 0.5, 0.9, 0.5, 0.3, 0.3, 0.1, 0.1],
    [0.2, 0.5, 0.8, 0.95, 0.05, 0.3, 0.5, 0.6, 0.8, 0.7],
])  # fmt: skip
TASKS: dict[str, Task] = {
    "xor": Task(
        _CORNERS, np.array([[0.0], [1], [1], [0]]), 2, goal=0.01, max_steps=1000, limit=10, shrink=0.2
    ),
    "curve": Task(_X, damped_sine(_X), 4, goal=0.01, max_steps=2000, limit=5, shrink=0.1),
    "mapping": Task(_PATTERNS[:, :5], _PATTERNS[:, 5:], 6, goal=0.05, max_steps=5000, limit=20, shrink=0.3),
}
