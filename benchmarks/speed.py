"""Time us and the peers side by side, on one core."""

import contextlib
import os
import platform
import time
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import numpy as np

from benchmarks.page import duration, publish

ROUNDS = 7


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """XLA starts threads whatever it is told, so on Linux the whole process is confined."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def main() -> None:
    with one_core():
        import jax

        from benchmarks.contests import US, all_contests

        rows, everyone = [], []
        for contest in all_contests():
            results = {
                name: jax.block_until_ready(run()) for name, run in contest.entrants.items()
            }  # warm-up
            for name, result in results.items() if contest.same_result else ():
                np.testing.assert_allclose(result, results[US], rtol=1e-8, err_msg=name)
            times: dict[str, list[float]] = {name: [] for name in contest.entrants}
            for _ in range(ROUNDS):  # in turns, so that a slow spell of the machine falls on all alike
                for name, run in contest.entrants.items():
                    start, calls = time.perf_counter(), 0
                    while (spent := time.perf_counter() - start) < 0.1:
                        result, calls = jax.block_until_ready(run()), calls + 1
                    times[name].append(result if contest.returns_seconds else spent / calls / contest.units)
            medians = {name: float(np.median(seconds)) for name, seconds in times.items()}
            ours = medians.pop(US)
            peer = contest.rival or min(medians, key=medians.__getitem__)
            ratio, ratios = medians[peer] / ours, np.divide(times[peer], times[US])
            rows.append(
                {
                    "Work": contest.work,
                    "Ours": duration(ours),
                    "Peer": f"{peer}: {duration(medians.pop(peer))}",
                    "Ratio (range)": f"**{ratio:.2f}×** ({ratios.min():.1f}–{ratios.max():.1f})",
                    "Target": f"{contest.target:g}×, {'met' if ratio >= contest.target else '**missed**'}",
                }
            )
            if others := "; ".join(f"{name}: {duration(seconds)}" for name, seconds in medians.items()):
                everyone.append({"Work": contest.work, "Other peers": others})
    publish("hardware", hardware())
    publish("speed", rows)
    publish("other peers", everyone)


def hardware() -> str:
    info = Path("/proc/cpuinfo").read_text().splitlines() if platform.system() == "Linux" else []
    model = next(
        (line.split(": ")[1] for line in info if line.startswith("model name")), platform.processor()
    )
    names = ["numpy", "scipy", "numba", "jax", "evosax", "pygmo", "cma", "minionpy"]
    versions = ", ".join(f"{name} {version(name)}" for name in names)
    machine = f"{model}, {os.cpu_count()} cores, {platform.system()}"
    return f"{machine}. Python {platform.python_version()}, {versions}."
