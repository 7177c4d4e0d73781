"""Our own time and memory on small and large inputs, on a first call, and on more cores."""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import cfo_lib
from benchmarks.page import duration, publish
from cfo_lib.optimize.search import METHODS
from cfo_lib.study import meng
from cfo_lib.study.runs import grid, sweep

FIRST_CALLS = {
    "`minimize`, default method": "cfo_lib.minimize(cfo_lib.functions.f1, [(-5, 5)] * 4)",
    '`minimize`, `"cfo"`': "cfo_lib.minimize(cfo_lib.functions.f1, [(-5, 5)] * 4, 'cfo')",
    "CFO-BP on f1": "from cfo_lib.study import meng; meng.fit('CFO-BP', 'f1', 0)",
    "`CFORegressor.fit`": "cfo_lib.CFORegressor().fit([[k] for k in range(20)], range(20))",
}


def seconds(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def cost(run: Callable[[], Any]) -> str:
    """Time after a warm-up, during which the peak of allocated memory is taken."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{duration(seconds(run))}, {peak / 1e6:.1f} MB"


def search(method: Any, dim: int, **budget: int) -> Any:
    fun = cfo_lib.functions.schwefel
    return cfo_lib.maximize(fun, [(-500, 500)] * dim, method, vectorized=True, **budget)


def fit(n_samples: int, hidden: int) -> Any:
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (n_samples, 4))
    y = np.sin(3 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2 + rng.normal(0, 0.1, n_samples)
    return cfo_lib.CFORegressor((hidden,), random_state=0).fit(x, y)


def command(*words: Any, check: bool = True, **environment: str) -> float:
    return seconds(
        partial(subprocess.run, words, env=os.environ | environment, check=check, capture_output=True)
    )


def main() -> None:
    for name in METHODS:
        search(name, 3, max_evals=5000)
    fit(50, 3)
    by_dimension = [
        {"Method": f'`"{name}"`'}
        | {f"d = {d:,}": cost(partial(search, name, d, max_evals=10_000)) for d in (2, 30, 1000)}
        for name in METHODS
    ]
    publish("dimensions", by_dimension)
    by_probes = [
        {"Probes": f"{n:,}"}
        | {f"d = {d:,}": cost(partial(search, cfo_lib.CFO(n), d, max_evals=n + 1)) for d in (2, 30, 1000)}
        for n in (10, 240, 2400, 5000)
    ]
    publish("probes", by_probes)
    by_samples = [
        {"Samples": f"{n:,}"} | {f"{h} hidden nodes": cost(partial(fit, n, h)) for h in (7, 30)}
        for n in (4, 100, 10_000, 100_000)
    ]
    publish("samples", by_samples)

    first_calls = []
    for name, code in FIRST_CALLS.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (
                command(sys.executable, "-c", f"import cfo_lib; {code}", NUMBA_CACHE_DIR=cache) for _ in "12"
            )
        first_calls.append(
            {"Call": name, "First ever (compiles)": duration(cold), "Later processes": duration(warm)}
        )
    publish("first calls", first_calls)

    cfo = Path(sys.executable).with_name("cfo")
    words = [["--help"], ["list"], ["verify"], ["cite", "meng_fig2_schwefel"]]
    # After an edit to the library, `verify` rightly fails, and takes as long.
    waits = {" ".join(w): command(cfo, *w, check=w != ["verify"]) for w in words}
    publish("commands", [{"Command": f"`cfo {w}`", "Time": duration(wait)} for w, wait in waits.items()])

    cases, times = grid(method=["CFO"], function=["f1"], run=range(300)), []
    for jobs in "12":
        os.environ["CFO_JOBS"] = jobs
        times.append(seconds(partial(sweep, meng.measure, cases)))
    del os.environ["CFO_JOBS"]
    one, two = map(duration, times)
    speed_up = f"**{times[0] / times[1]:.2f}×**"
    publish("jobs", f"{len(cases)} runs of CFO on f1 take {one} with one job and {two} with two: {speed_up}.")
