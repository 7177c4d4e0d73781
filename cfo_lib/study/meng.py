"""Meng's section 5.2: the samples, the four ways to train, and the readings of what is left open."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from cfo_lib.compiled import Matrix, Vector
from cfo_lib.functions import f1, f2, f3, f4
from cfo_lib.neural.backprop import Backprop
from cfo_lib.neural.network import Network, Problem
from cfo_lib.neural.training import Hybrid, Switch, Training, train
from cfo_lib.optimize.cfo import CFO
from cfo_lib.optimize.pso import PSO
from cfo_lib.study.runs import seeded

# Each function with its dimension and the half-width of its box.
FUNCTIONS = {"f1": (f1, 4, 30), "f2": (f2, 8, 100), "f3": (f3, 2, 5), "f4": (f4, 2, 1)}
METHODS = ("BP", "CFO", "PSO-BP", "CFO-BP")
N_TRAIN, N_TEST = 100, 50
WEIGHT_LIMIT = 10.0
SIZES = tuple(range(3, 20, 2))  # hidden nodes in Figs. 4 and 5
GOAL = 0.02  # where Fig. 4 stops
EQUAL_WORK = 3000  # evaluations of the loss: what BP's 1,000 epochs cost


@dataclass(frozen=True)
class Reading:
    """A complete set of choices. The defaults are the primary reading."""

    gravity: float = 2.0
    exponents: tuple[float, float] = (1.0, 3.0)
    start: str = "random"
    repair: Literal["halfway", "clip"] = "halfway"
    inputs: tuple[float, float] = (-1.0, 1.0)
    targets: tuple[float, float] = (0.0, 1.0)
    output: Literal["sigmoid", "linear"] = "sigmoid"
    first_weights: float = 1.0
    gradient: Literal["loss", "summed", "sample"] = "loss"
    momentum: float = 0.0
    relative: bool = False
    patience: int = 5
    switch_at: int | None = None
    constricted: bool = False


# The other readings, one change each: its name, the choice that it belongs to, and the settings.
CHANGES: dict[str, tuple[str, dict[str, Any]]] = {
    **{f"G = 1e{k}": ("G", {"gravity": float(f"1e{k}")}) for k in range(-3, 8)},
    "β = 1": ("α and β", {"exponents": (1.0, 1.0)}),
    "Formato's constants": ("α and β", {"exponents": (2.0, 2.0), "gravity": 1.0}),
    "probes on the axes": ("probes' start", {"start": "axes"}),
    "probes on the diagonal": ("probes' start", {"start": "diagonal"}),
    "probes clipped": ("leaving the box", {"repair": "clip"}),
    "inputs in [0, 1]": ("scaling", {"inputs": (0.0, 1.0)}),
    "targets in [0.1, 0.9]": ("scaling", {"targets": (0.1, 0.9)}),
    "linear output": ("output node", {"output": "linear"}),
    "weights start in ±10": ("first weights", {"first_weights": WEIGHT_LIMIT}),
    "BP per sample": ("BP's update", {"gradient": "sample"}),
    "BP on summed error": ("BP's update", {"gradient": "summed"}),
    "BP with momentum": ("BP's update", {"momentum": 0.9}),
    "relative switch": ("switch to BP", {"relative": True, "switch_at": None}),
    "switch after 20 quiet steps": ("switch to BP", {"patience": 20, "switch_at": None}),
    "switch at step 200": ("switch to BP", {"switch_at": 200}),
    "switch at step 1000": ("switch to BP", {"switch_at": 1000}),
    "constricted PSO": ("PSO's constants", {"constricted": True}),
}


@cache
def settings(reading: str) -> Reading:
    """The settings of "primary", or of changes joined by " + "."""
    chosen = Reading()
    for change in reading.split(" + ") if reading != "primary" else []:
        if change not in CHANGES:
            raise ValueError(
                f'a reading is "primary", or any of {list(CHANGES)} joined by " + "; not {change!r}'
            )
        chosen = replace(chosen, **CHANGES[change][1])
    return chosen


def around(reading: str) -> list[str]:
    """The readings that add one change to this one, without undoing any of its own."""
    own = [] if reading == "primary" else reading.split(" + ")
    taken = {setting for change in own for setting in CHANGES[change][1]}
    return [" + ".join([*own, name]) for name, (_, change) in CHANGES.items() if not taken & set(change)]


class Samples(NamedTuple):
    train_inputs: Matrix
    train_targets: Vector
    test_inputs: Matrix
    test_targets: Vector


def samples(function: str, run: int, seed: int = 0, reading: str = "primary") -> Samples:
    """A run's training and test samples, the same for every method. Scaling sees the training rows only."""
    if function not in FUNCTIONS:
        raise ValueError(f"function must be one of {list(FUNCTIONS)}, not {function!r}")
    (formula, dim, limit), chosen = FUNCTIONS[function], settings(reading)
    fractions = seeded("Meng's samples", function, run, seed).random((N_TRAIN + N_TEST, dim))
    values = formula(limit * (2 * fractions - 1))
    heights = (values - values[:N_TRAIN].min()) / np.ptp(values[:N_TRAIN])
    x, y = (
        low + (high - low) * z for z, (low, high) in [(fractions, chosen.inputs), (heights, chosen.targets)]
    )
    return Samples(x[:N_TRAIN], y[:N_TRAIN], x[N_TRAIN:], y[N_TRAIN:])


def hybrid(method: str, reading: str = "primary", n_probes: int = 240, steps: int = 1000) -> Hybrid:
    """One of the paper's four methods. `steps` limits CFO, and is the number of BP's epochs."""
    chosen = settings(reading)
    bp = Backprop(rate=0.5, momentum=chosen.momentum, steps=steps, gradient=chosen.gradient)
    cfo = CFO(n_probes, chosen.gravity, *chosen.exponents, start=chosen.start, repair=chosen.repair)
    pso = PSO(40, 0.7298, 0.7298, 1.49618, 1.49618) if chosen.constricted else PSO(40)
    switch = None if chosen.switch_at else Switch(0.01, chosen.patience, chosen.relative)
    hybrids = {
        "BP": Hybrid(descent=bp),
        "CFO": Hybrid(cfo, max_iter=steps),
        "PSO-BP": Hybrid(pso, bp, max_iter=200),
        "CFO-BP": Hybrid(cfo, bp, max_iter=min(steps, chosen.switch_at or steps), switch=switch),
    }
    if method not in hybrids:
        raise ValueError(f"method must be one of {list(hybrids)}, not {method!r}")
    return replace(hybrids[method], start=chosen.first_weights, limit=WEIGHT_LIMIT)


@cache
def effective(reading: str, *methods: str) -> str:
    """A reading without those of its changes that leave these methods' runs as they were."""

    def experiment(name: str) -> tuple:
        chosen = settings(name)
        return chosen.inputs, chosen.targets, chosen.output, *(hybrid(method, name) for method in methods)

    changes = [change for change in reading.split(" + ") if experiment(change) != experiment("primary")]
    return " + ".join(changes) or "primary"


def problems(
    function: str, run: int, hidden: int = 7, reading: str = "primary", seed: int = 0
) -> tuple[Problem, Problem]:
    """The training problem, and the test problem whose loss is E2."""
    data = samples(function, run, seed, reading)
    network = Network((data.train_inputs.shape[1], hidden, 1), settings(reading).output)
    return Problem(network, *data[:2]), Problem(network, *data[2:])


def fit(
    method: str,
    function: str,
    run: int,
    hidden: int = 7,
    reading: str = "primary",
    seed: int = 0,
    goal: float | None = None,
    searched: Training | None = None,
    **sizes: int,
) -> tuple[Training, float]:
    """Train one network, and return the training with its test error. `sizes` go to `hybrid`."""
    learn, test = problems(function, run, hidden, reading, seed)
    # CFO and CFO-BP share a stream, so that they differ only from the switch on.
    rng = seeded("Meng's networks", method.removesuffix("-BP"), function, run, hidden, seed)
    training = train(learn, hybrid(method, reading, **sizes), goal=goal, rng=rng, searched=searched)
    test_error = float(test(training.weights))
    return training, np.inf if np.isnan(test_error) else test_error


def loss_after(training: Training, steps: Any) -> Any:
    """The training error after these numbers of steps. A run that has ended keeps its last value."""
    return training.history[np.minimum(steps, training.steps)]


def loss_within(training: Training, work: Any) -> Any:
    """The training error after this much work; NaN before the first batch is through."""
    return np.append(np.nan, training.history)[np.searchsorted(training.work, work, side="right")]


def summary(training: Training, test_error: float) -> dict[str, float]:
    """What the claims need of a run. `work_to_goal` is infinite if the error never falls to GOAL."""
    return {
        "E1": training.loss,
        "E2": test_error,
        "after_50": loss_after(training, 50),
        "after_400": loss_after(training, 400),
        "at_equal_work": loss_within(training, EQUAL_WORK),
        "work_to_goal": training.work[training.history <= GOAL].min(initial=np.inf),
        "search_steps": training.search_steps,
    }


def measure(method: str, function: str, run: int, **options: Any) -> dict[str, float]:
    """Train one network and sum it up in a row. `options` go to `fit`."""
    return summary(*fit(method, function, run, **options))


def predict_the_mean(function: str, run: int, seed: int = 0, reading: str = "primary") -> dict[str, float]:
    """The errors of a model that has learnt nothing but the mean of the training targets."""
    _, train_targets, _, test_targets = samples(function, run, seed, reading)
    mean = train_targets.mean()
    return {"E1": np.square(train_targets - mean).mean(), "E2": np.square(test_targets - mean).mean()}
