"""Each piece of work, done by us through the public interface and by every peer in the best form we found."""

import contextlib
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import minionpy
import numpy as np
import pygmo
from evosax.algorithms import PSO
from scipy.optimize import least_squares
from scipy.spatial.distance import cdist
from scipy.special import expit

import cfo_lib
from cfo_lib.neural.backprop import Backprop
from cfo_lib.neural.levenberg import TRAINER
from cfo_lib.neural.training import Hybrid, train
from cfo_lib.study import jiang, meng

with warnings.catch_warnings(action="ignore"):  # about plotting
    import cma

US = "cfo_lib"
SCHWEFEL_BOX = [(-500, 500)] * 30


@dataclass
class Contest:
    """Every entrant does `units` of the work in a call. If `same_result`, all must return the same."""

    work: str
    target: float
    units: int
    entrants: dict[str, Callable[[], Any]]
    same_result: bool = False
    rival: str | None = None  # whom the target is about, if not the fastest peer
    returns_seconds: bool = False


def all_contests() -> Iterator[Contest]:
    yield from (cfo_step(), population_loss(), bp_epoch(), pso(30), pso(300))
    yield from map(time_to_goal, jiang.TASKS)
    yield own_time()


def cfo_step(steps: int = 50) -> Contest:
    start = np.random.default_rng(0).uniform(-500, 500, (240, 30))

    def ours() -> Any:
        method = cfo_lib.CFO(start=start, repair="clip")
        return cfo_lib.maximize(
            cfo_lib.functions.schwefel, SCHWEFEL_BOX, method, vectorized=True, max_iter=steps
        ).fun

    def numpy() -> Any:
        x = start
        for _ in range(steps):
            f, cubed = _schwefel(np, x), cdist(x, x, "sqeuclidean")
            cubed *= np.sqrt(cubed)
            np.fill_diagonal(cubed, 1)
            weights = np.maximum(f - f[:, None], 0)
            weights /= cubed
            x = (x + 2 * (weights @ x - weights.sum(axis=1, keepdims=True) * x)).clip(-500, 500)
        return _schwefel(np, x).max()

    entrants = {US: ours, "NumPy, cdist and a matrix product": numpy}
    return Contest("CFO step, 240 × 30, on Schwefel", 4, steps, entrants, same_result=True)


def _schwefel(xp: Any, x: Any) -> Any:
    return (x * xp.sin(xp.sqrt(xp.abs(x)))).sum(axis=-1)


def _mse(sigmoid: Any, x: Any, y: Any, w: Any) -> Any:
    """The loss of one 4-7-1 network, written as sums of columns, which XLA fuses into one loop."""
    hidden = [sigmoid(sum(w[7 * i + j] * x[i] for i in range(4)) + w[28 + j]) for j in range(7)]
    return ((sigmoid(sum(w[35 + j] * hidden[j] for j in range(7)) + w[42]) - y) ** 2).mean()


def _mse_by_products(sigmoid: Any, x: Any, y: Any, w: Any) -> Any:
    hidden = sigmoid(w[:28].reshape(4, 7).T @ x + w[28:35, None])
    return ((sigmoid(w[35:42] @ hidden + w[42]) - y) ** 2).mean()


def _jax_losses(problem: Any) -> dict[str, Callable[[Any], Any]]:
    data = jnp.array(problem.inputs.T), jnp.array(problem.targets[:, 0])
    sigmoids = {"sigmoid": jax.nn.sigmoid, "tanh": lambda z: 0.5 + 0.5 * jnp.tanh(0.5 * z)}
    forms = {"unrolled": _mse, "matrix products": _mse_by_products}
    return {f"JAX, {a}, {b}": partial(forms[a], sigmoids[b], *data) for a in forms for b in sigmoids}


def population_loss() -> Contest:
    problem, weights = meng.problems("f1", 0)[0], np.random.default_rng(0).uniform(-3, 3, (240, 43))
    minus_x, y = -np.vstack([problem.inputs.T, np.ones(100)]), problem.targets[:, 0]

    def numpy() -> Any:
        hidden = weights[:, :35].reshape(240, 5, 7).transpose(0, 2, 1).reshape(-1, 5) @ minus_x
        np.exp(hidden, out=hidden)
        hidden += 1
        np.reciprocal(hidden, out=hidden)
        drive = (weights[:, None, 35:42] @ hidden.reshape(240, 7, 100))[:, 0] + weights[:, 42:]
        return np.square(1 / (1 + np.exp(-drive)) - y).mean(axis=1)

    entrants = {US: partial(problem, weights), "NumPy, batched": numpy}
    for name, loss in _jax_losses(problem).items():
        entrants[name] = partial(jax.jit(jax.vmap(loss)), jnp.array(weights))
    return Contest("Loss of 240 networks 4-7-1 on 100 samples", 2, 1, entrants, same_result=True)


def bp_epoch(epochs: int = 1000) -> Contest:
    problem = meng.problems("f1", 0)[0]
    start = jnp.array(2 * np.random.default_rng(0).random(43) - 1)

    def descend(loss: Any, weights: Any) -> Any:
        def epoch(w: Any, _: None) -> Any:
            value, gradient = jax.value_and_grad(loss)(w)
            return w - 0.5 * gradient, value

        return jax.lax.scan(epoch, weights, length=epochs)[1]

    entrants = {US: lambda: train(problem, Hybrid(descent=Backprop(steps=epochs))).history[:-1]}
    for name, loss in _jax_losses(problem).items():
        entrants[name] = partial(jax.jit(partial(descend, loss)), start)
    return Contest("BP epoch, the same network", 2, epochs, entrants, same_result=True)


def pso(n: int, moves: int = 1000) -> Contest:
    swarm = PSO(population_size=n, solution=jnp.zeros(30))

    @jax.jit
    def evosax(key: Any) -> Any:
        def move(state: Any, key: Any) -> Any:
            x, state = swarm.ask(key, state, swarm.default_params)
            x = x.clip(-500, 500)
            state, _ = swarm.tell(key, x, -_schwefel(jnp, x), state, swarm.default_params)
            return state, state.best_fitness

        x = jax.random.uniform(key, (n, 30), minval=-500, maxval=500)
        state = swarm.init(key, x, -_schwefel(jnp, x), swarm.default_params)
        return jax.lax.scan(move, state, jax.random.split(key, moves))[1]

    population = pygmo.population(pygmo.schwefel(30), n, seed=0)
    entrants = {
        US: partial(
            cfo_lib.maximize,
            cfo_lib.functions.schwefel,
            SCHWEFEL_BOX,
            cfo_lib.PSO(n),
            vectorized=True,
            max_iter=moves,
        ),
        "evosax, jit and scan": partial(evosax, jax.random.key(0)),
        "pygmo": lambda: pygmo.algorithm(pygmo.pso(gen=moves, neighb_type=1, seed=0)).evolve(population),
    }
    return Contest(f"PSO, {n} particles on 30-D Schwefel, per evaluation", 2, n * moves, entrants)


class Reached(Exception):
    pass


def time_to_goal(name: str, runs: int = 100) -> Contest:
    task = jiang.TASKS[name]
    problem = task.problem()
    (n_in, n_hidden, n_out), n = problem.network.sizes, problem.n_weights
    x, y = np.c_[problem.inputs, np.ones(len(problem.inputs))], problem.targets
    split, eye = (n_in + 1) * n_hidden, np.eye(n_out)
    hidden, outputs = np.ones((len(x), n_hidden + 1)), np.empty_like(y)
    rows = max(n, y.size)  # MINPACK wants as many residuals as weights, so zeros are added

    def residuals(w: Any) -> Any:
        hidden[:, :-1] = expit(x @ w[:split].reshape(-1, n_hidden))
        outputs[:] = expit(hidden @ w[split:].reshape(-1, n_out))
        errors = np.zeros(rows)
        errors[: y.size] = (outputs - y).ravel()
        if errors @ errors / 2 <= task.goal:
            raise Reached
        return errors

    def jacobian(w: Any) -> Any:  # SciPy asks at the point that it has just evaluated
        slope, h = outputs * (1 - outputs), hidden[:, :-1]
        back = slope[:, :, None] * w[split:].reshape(-1, n_out)[:-1].T * (h * (1 - h))[:, None]
        matrix = np.zeros((rows, n))
        matrix[: y.size, :split] = (x[:, None, :, None] * back[:, :, None]).reshape(y.size, -1)
        matrix[: y.size, split:] = (hidden[:, None, :, None] * (slope[:, :, None] * eye)[:, :, None]).reshape(
            y.size, -1
        )
        return matrix

    def scipy(method: str) -> None:
        for seed in range(runs):
            rng = np.random.default_rng(seed)
            with contextlib.suppress(Reached):
                while True:
                    start = rng.uniform(-1, 1, n)
                    least_squares(
                        residuals, start, jacobian, method=method, x_scale=1.0, ftol=1e-4, max_nfev=100
                    )

    def ours() -> None:
        if not all(train(problem, TRAINER, goal=task.goal, rng=seed).success for seed in range(runs)):
            raise RuntimeError(f"the trainer missed the goal on {name}")

    peers = {f"SciPy least_squares, {method}": partial(scipy, method) for method in ("trf", "lm")}
    return Contest(f"Jiang's {name} task, to the goal", 2, runs, {US: ours, **peers})


def own_time(evaluations: int = 20_000) -> Contest:
    centre = np.random.default_rng(0).uniform(-3, 3, 10)
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(10, 10)))[0]

    def outside_the_objective(run: Callable[[Any], Any]) -> float:
        inside, count = 0.0, 0

        def rastrigin(points: Any) -> Any:
            nonlocal inside, count
            start = time.perf_counter()
            z = (np.asarray(points) - centre) @ turn
            values = (z * z - 10 * np.cos(2 * np.pi * z)).sum(axis=1)
            inside, count = inside + time.perf_counter() - start, count + len(values)
            return values

        start = time.perf_counter()
        run(rastrigin)
        return (time.perf_counter() - start - inside) / count

    def ipop(fun: Any) -> None:
        options = {"maxfevals": evaluations, "verbose": -9, "seed": 1, "bounds": [-5, 5]}
        cma.fmin2(None, np.zeros(10), 2, options, restarts=9, parallel_objective=lambda x: list(fun(x)))

    box = [(-5, 5)] * 10
    runs = {
        US: lambda fun: cfo_lib.minimize(fun, box, vectorized=True, max_evals=evaluations),
        "cma": ipop,
        "minionpy": lambda fun: minionpy.Minimizer(fun, box, maxevals=evaluations, seed=1).optimize(),
    }
    entrants = {name: partial(outside_the_objective, run) for name, run in runs.items()}
    return Contest(
        "Default method's own time per evaluation, 10-D", 10, 1, entrants, rival="cma", returns_seconds=True
    )
