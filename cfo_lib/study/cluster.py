"""Send a sweep's runs to an existing Dask cluster, whose workers must have this very code."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
from distributed import Client

CONNECT_SECONDS = 10


class ClusterError(ConnectionError):
    """The cluster cannot be reached, or would not compute what this machine does."""


@cache
def fingerprint() -> dict[str, str]:
    """What a run's bits depend on: the library's files and the numerical packages."""
    package = Path(__file__).resolve().parents[1]
    paths = {path.relative_to(package.parent).as_posix(): path for path in package.rglob("*.py")}
    return {name: version(name) for name in ("numba", "numpy", "scipy")} | {
        name: hashlib.sha256(path.read_bytes()).hexdigest()
        for name, path in paths.items()
        if not name.startswith(("cfo_lib/publish/", "cfo_lib/cli.py"))
    }


def _compare(ours: dict[str, str], theirs: dict[str, str], worker: str) -> None:
    if differing := sorted({name for name, _ in ours.items() ^ theirs.items()}):
        raise ClusterError(
            f"{worker} has other code: {', '.join(differing)}. Install the same and restart it"
        )


@contextmanager
def connect(address: str) -> Iterator[Client]:
    """A client of a scheduler that answers and whose workers all have our code."""
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ClusterError(f"cannot reach a Dask scheduler at {address} ({error})") from None
    with client:
        # A lambda travels by value, so a worker without this package can still say what it lacks.
        answers = client.run(lambda: __import__(__name__, fromlist=["*"]).fingerprint(), on_error="return")
        if not answers:
            raise ClusterError(f"the Dask scheduler at {address} has no workers")
        for worker, answer in answers.items():
            if isinstance(answer, ImportError | AttributeError):
                raise ClusterError(f"the worker {worker} has other code: {answer}")
            if isinstance(answer, dict):  # any other has just died, which Dask copes with
                _compare(fingerprint(), answer, f"the worker {worker}")
        yield client


@contextmanager
def on_cluster(address: str, function: Callable[..., Any]) -> Iterator[Callable[..., Any]]:
    """Point joblib at the cluster, and give `function` a check for workers that join later."""
    with connect(address), joblib.parallel_config("dask", n_jobs=-1):
        yield partial(_checked, fingerprint(), function)


def _checked(ours: dict[str, str], function: Callable[..., Any], /, **case: Any) -> Any:
    _compare(ours, fingerprint(), "a worker")
    return function(**case)
