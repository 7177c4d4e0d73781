"""Jiang's three tasks, the ways to read the paper, and one run."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
import pandas as pd

from cfo_lib.checks import Settings, require_count
from cfo_lib.compiled import Matrix, Vector
from cfo_lib.elementary import exp, sin
from cfo_lib.neural.backprop import GRADIENT_COST, Backprop
from cfo_lib.neural.network import Network, Problem
from cfo_lib.neural.training import Hybrid, Training, train
from cfo_lib.optimize.chaos import ChaosSearch
from cfo_lib.study.runs import grid, seeded, sweep

METHODS = ("BP", "Chaos")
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

    def problem(self, targets: Targets = "scaled", growth: int = 1) -> Problem:
        """No sigmoid is negative, so negative targets are "scaled" to [0.1, 0.9] or get a "linear" output."""
        sizes = self.inputs.shape[1], growth * self.hidden, self.targets.shape[1]
        offset, factor = self.scaling(targets)
        network = Network(sizes, "linear" if targets == "linear" else "sigmoid")
        return Problem(network, self.inputs, offset + factor * self.targets, "sse")

    def scaling(self, targets: Targets) -> tuple[float, float]:
        """The offset and factor that take the paper's targets to the network's."""
        if targets != "scaled" or self.targets.min() >= 0:
            return 0.0, 1.0
        factor = 0.8 / np.ptp(self.targets)
        return 0.1 - factor * self.targets.min(), factor

    def outputs(self, weights: Vector, inputs: Matrix, targets: Targets = "scaled") -> Matrix:
        """A trained network's outputs, in the paper's units."""
        offset, factor = self.scaling(targets)
        return (self.problem(targets).network.predict(weights, inputs) - offset) / factor

    @property
    def floor(self) -> float:
        """No network with a sigmoid output has a lower E on the unscaled targets."""
        return float(np.square(self.targets - self.targets.clip(0, 1)).sum() / 2)


_CORNERS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
_XOR = np.array([[0.0], [1], [1], [0]])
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
    "xor": Task(_CORNERS, _XOR, 2, goal=0.01, max_steps=1000, limit=10, shrink=0.2),
    "curve": Task(_X, damped_sine(_X), 4, goal=0.01, max_steps=2000, limit=5, shrink=0.1),
    "mapping": Task(_PATTERNS[:, :5], _PATTERNS[:, 5:], 6, goal=0.05, max_steps=5000, limit=20, shrink=0.3),
}


@dataclass(frozen=True)
class Reading(Settings):
    """What the paper leaves open. The defaults are the primary reading.

    targets: how the curve's negative targets are met; see `Task.problem`.
    budget: a multiple of the printed limit on learning steps.
    patience, box, step, carrier, seed_spread: as for `ChaosSearch`.
    rate, momentum, gradient: as for `Backprop`.
    start: BP's weights begin in [-1, 1] ("small"), or anywhere in the chaos search's "box".
    mean: learning steps are averaged over "successful" runs, over "all", or summed and counted "per success".
    """

    targets: Targets = "scaled"
    budget: int = 1
    patience: int = 200
    box: Literal["nested", "recentred"] = "nested"
    step: Literal["all", "sweep"] = "all"
    carrier: Literal["logistic", "uniform", "arcsine"] = "logistic"
    seed_spread: float = 1e-5
    rate: float = 0.5
    momentum: float = 0.9
    gradient: Literal["loss", "sample"] = "loss"
    start: Literal["small", "box"] = "small"
    mean: Literal["successful", "all", "per success"] = "successful"

    def label(self, names: Sequence[str] | None = None) -> str:
        """Its departures from the primary reading in words: all of them, or those among `names`."""
        chosen = [(field, getattr(self, field.name)) for field in fields(self)]
        words = [
            _WORDS[field.name].get(value) or _WORDS[field.name][None].format(value)
            for field, value in chosen
            if value != field.default and (names is None or field.name in names)
        ]
        return ", ".join(words) or "primary"

    def hybrid(self, task: Task, method: str, n_weights: int) -> Hybrid:
        steps = self.budget * task.max_steps
        if method == "BP":
            descent = Backprop(self.rate, self.momentum, steps, self.gradient)
            return Hybrid(descent=descent, start=task.limit if self.start == "box" else 1)
        search = ChaosSearch(task.shrink, self.patience, self.box, self.step, self.carrier, self.seed_spread)
        max_evals = steps * self.step_cost(method, n_weights)
        return Hybrid(search, max_evals=max_evals, start=task.limit, limit=task.limit)

    def step_cost(self, method: str, n_weights: int) -> int:
        """The work of one learning step, in evaluations of E."""
        return GRADIENT_COST if method == "BP" else n_weights if self.step == "sweep" else 1


PRIMARY = Reading()
CHOICES: dict[str, list[Any]] = {  # the primary first
    "targets": ["scaled", "linear", "unscaled"],
    "budget": [1, 10, 100],
    "patience": [200, 20, 50, 100, 500, 1000, 2000],
    "box": ["nested", "recentred"],
    "step": ["all", "sweep"],
    "rate": [0.5, 2],
    "momentum": [0.9, 0],
    "gradient": ["loss", "sample"],
    "start": ["small", "box"],
    "mean": ["successful", "all", "per success"],
}
_WORDS: dict[str, dict[Any, str]] = {
    "targets": {"linear": "linear output", "unscaled": "unscaled targets"},
    "budget": {None: "budget ×{}"},
    "patience": {None: "patience {}"},
    "box": {None: "{} box"},
    "step": {"sweep": "sweeps"},
    "carrier": {None: "{} carrier"},
    "seed_spread": {None: "seeds spread over {:g}"},
    "rate": {None: "BP rate {:g}"},
    "momentum": {0: "no momentum", None: "momentum {:g}"},
    "gradient": {"sample": "BP per sample"},
    "start": {"box": "BP starts in the whole box"},
    "mean": {"all": "mean over all runs", "per success": "steps per success"},
}
_OWN = {
    "BP": ["rate", "momentum", "gradient", "start"],
    "Chaos": ["patience", "box", "step", "carrier", "seed_spread"],
}


def bearing(task: str, method: str) -> list[str]:
    """The choices that can change a run of this method on this task."""
    return ["targets"] * (task == "curve") + ["budget", *_OWN[method]]


def readings(**choices: Iterable[Any]) -> list[Reading]:
    """Every combination of these choices, the rest being primary."""
    return [Reading(**case) for case in grid(**choices)]


def trained(
    task: str,
    method: str,
    reading: Reading = PRIMARY,
    run: int = 0,
    seeds: str = "primary",
    seed: int = 0,
    growth: int = 1,
) -> Training:
    """Train one network, with `growth` times the paper's hidden nodes. Readings share random numbers."""
    if task not in TASKS or method not in METHODS:
        raise ValueError(
            f"task must be one of {list(TASKS)} and method of {METHODS}, not {task!r}, {method!r}"
        )
    problem = TASKS[task].problem(reading.targets if task == "curve" else "scaled", growth)
    hybrid = reading.hybrid(TASKS[task], method, problem.n_weights)
    return train(problem, hybrid, goal=TASKS[task].goal, rng=seeded("jiang", seed, seeds, task, method, run))


def one_run(task: str, method: str, reading: Reading = PRIMARY, **which: Any) -> dict[str, Any]:
    """The row of `trained(...)`. A failure is charged the whole budget, even if we could stop it early."""
    began = time.perf_counter()
    training = trained(task, method, reading, **which)
    seconds, cost = time.perf_counter() - began, reading.step_cost(method, len(training.weights))
    steps = training.steps if method == "BP" else math.ceil(training.work[-1] / cost)
    limit = reading.budget * TASKS[task].max_steps
    return {
        "reading": reading.label(bearing(task, method)),
        "success": training.success,
        "steps": steps if training.success else limit,
        "work": int(training.work[-1]) if training.success else limit * cost,
        "loss": float(f"{training.loss:.6g}"),
        "seconds": seconds,
    }


def cases(
    tasks: Iterable[str], methods: Iterable[str], tried: Iterable[Reading], runs: int, **fixed: Any
) -> list[dict[str, Any]]:
    """Arguments for `one_run`: `runs` of each task, method and reading."""
    repeats = range(require_count("the number of runs", runs))
    return [case | fixed for case in grid(task=tasks, method=methods, reading=tried, run=repeats)]


def experiment(planned: Iterable[dict[str, Any]], timed: bool = False) -> pd.DataFrame:
    """A row per run. Cases that differ only in choices with no bearing on them are run once."""
    distinct = {}
    for case in planned:
        label = case["reading"].label(bearing(case["task"], case["method"]))
        distinct[frozenset((case | {"reading": label}).items())] = case
    return sweep(one_run, distinct.values()).drop(columns=[] if timed else ["seconds"], errors="ignore")
