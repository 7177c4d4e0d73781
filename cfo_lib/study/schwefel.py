"""Meng's section 5.1: the readings of the Schwefel experiment, one run, and what is kept of it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from cfo_lib.functions import SCHWEFEL_ARGMAX, SCHWEFEL_LIMIT, schwefel
from cfo_lib.optimize.cfo import CFO
from cfo_lib.optimize.cpso import ChaoticPSO
from cfo_lib.optimize.gso import GSO
from cfo_lib.optimize.method import Method
from cfo_lib.optimize.pso import PSO
from cfo_lib.optimize.search import maximize

DIMENSION, N_PROBES = 30, 240
BOUNDS = [(-SCHWEFEL_LIMIT, SCHWEFEL_LIMIT)] * DIMENSION
MAXIMUM = float(schwefel(np.full(DIMENSION, SCHWEFEL_ARGMAX)))
NEAR = 0.99 * MAXIMUM  # "near the optimum": one coordinate may still sit on the second highest peak
CONVERGED = round(MAXIMUM, 1) - 0.05  # "converged": the value rounds to the paper's one decimal

PRIMARY: dict[str, Method] = {"CFO": CFO(N_PROBES), "PSO": PSO(), "CPSO": ChaoticPSO(), "GSO": GSO()}
FORMATO = CFO(N_PROBES, gravity=1, alpha=2, beta=2, start="axes")


def family(method: Method) -> str:
    """The paper's name for a method."""
    return next(name for name, primary in PRIMARY.items() if type(primary) is type(method))


def describe(method: Method) -> str:
    """The name of a reading: the settings that the paper leaves open."""
    match method:
        case CFO() if method == FORMATO:
            return "CFO, Formato's settings"
        case CFO(gravity=gravity, alpha=alpha, beta=beta):
            return f"CFO, G = {gravity:g}, α = {alpha:g}, β = {beta:g}, {method.start} start, {method.repair}"
        case PSO():
            return f"PSO, {'constriction' if method.inertia == method.final_inertia else 'falling inertia'}"
        case ChaoticPSO():
            return f"CPSO, shrink {method.shrink:g}, cap {method.chaos_steps}"
        case GSO():
            return f"GSO, {method.directions} directions"
    raise ValueError(f"{method} is not one of the methods of Meng's Fig. 2")


def cfo_readings(
    gravities: Iterable[float],
    exponents: Iterable[Sequence[float]],
    starts: Iterable[str],
    repairs: Iterable[Any],
) -> dict[str, Method]:
    """The full grid. Formato's settings lead, so that a tie names them and not a cell found by searching."""
    cells = product(starts, exponents, repairs, gravities)
    methods = [CFO(N_PROBES, g, alpha, beta, start, repair) for start, (alpha, beta), repair, g in cells]
    return {describe(method): method for method in sorted(methods, key=lambda method: method != FORMATO)}


def baseline_readings(shrinks: Iterable[float], caps: Iterable[int]) -> dict[str, Method]:
    """Each baseline's primary reading, and others that differ from it in one choice."""
    methods = [
        PSO(),
        PSO(inertia=0.7298, final_inertia=0.7298, cognitive=1.49618, social=1.49618),
        ChaoticPSO(),
        *(ChaoticPSO(shrink=shrink) for shrink in shrinks),
        *(ChaoticPSO(chaos_steps=cap) for cap in caps),
        GSO(),
        GSO(directions="released"),
    ]
    return {describe(method): method for method in methods}


def deterministic(method: Method) -> bool:
    """Does it draw no random number? Then its run is one sample, however often it is repeated."""
    return isinstance(method, CFO) and not (isinstance(method.start, str) and method.start == "random")


def repeats(methods: dict[str, Method], runs: int, key: str = "reading") -> list[dict[str, Any]]:
    """Cases for a sweep: `runs` of each method, or one if it is deterministic."""
    counts = {name: 1 if deterministic(method) else runs for name, method in methods.items()}
    return [{key: name, "run": run} for name, count in counts.items() for run in range(count)]


def search(
    method: Method, rng: Any, function: Callable[..., Any] = schwefel, **limits: Any
) -> OptimizeResult:
    return maximize(function, BOUNDS, method, rng=rng, vectorized=True, **limits)


def summary(method: Method, result: OptimizeResult) -> dict[str, Any]:
    """A run as one row. A level that it never reaches takes infinitely long."""
    best, steps = result.history, np.arange(result.nit + 1)

    def first(level: float, clock: np.ndarray) -> float:
        return float(clock[np.argmax(best >= level)]) if best[-1] >= level else np.inf

    return {
        "deterministic": deterministic(method),
        "iterations": result.nit,
        "evaluations": result.nfev,
        "first": best[0],
        "best": best[-1],
        "late_gain": best[-1] - best[9 * result.nit // 10],  # in the last tenth of the run
        "iterations_to_near": first(NEAR, steps),
        "evaluations_to_near": first(NEAR, result.history_nfev),
        "iterations_to_converge": first(CONVERGED, steps),
    }


def curves(result: OptimizeResult) -> dict[str, np.ndarray]:
    """The best value at log-spaced counts of iterations and of evaluations, the same for every method."""
    decade = np.array([10, 12, 14, 17, 20, 24, 30, 37, 45, 55, 67, 82])
    marks = np.concatenate([np.arange(10), *(decade * 10**k for k in range(6))])
    steps = np.append(marks[marks < result.nit], result.nit)
    counts = np.concatenate([[60, 120], N_PROBES * (marks + 1)])
    counts = counts[(result.history_nfev[0] <= counts) & (counts <= result.nfev)]
    finished = np.searchsorted(result.history_nfev, counts, side="right") - 1
    return {
        "axis": np.repeat(["iterations", "evaluations"], [len(steps), len(counts)]),
        "count": np.concatenate([steps, counts]),
        "value": result.history[np.concatenate([steps, finished])],
    }
