"""Central force optimization (Meng 2013), chaos search (Jiang 2010) and their rivals."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cfo_lib import functions
    from cfo_lib.neural.estimator import CFORegressor
    from cfo_lib.optimize.cfo import CFO
    from cfo_lib.optimize.chaos import ChaosSearch
    from cfo_lib.optimize.cpso import ChaoticPSO
    from cfo_lib.optimize.gso import GSO
    from cfo_lib.optimize.pso import PSO
    from cfo_lib.optimize.random_search import RandomSearch
    from cfo_lib.optimize.restarted import RestartedCFO
    from cfo_lib.optimize.search import maximize, minimize

__all__ = [
    "CFO",
    "GSO",
    "PSO",
    "CFORegressor",
    "ChaosSearch",
    "ChaoticPSO",
    "RandomSearch",
    "RestartedCFO",
    "functions",
    "maximize",
    "minimize",
]


def __getattr__(name: str) -> Any:
    """Import on first use, so that `cfo --help` loads no numba and `minimize` no scikit-learn."""
    if name not in __all__:
        raise AttributeError(f"module 'cfo_lib' has no attribute {name!r}")
    if name == "functions":
        return import_module("cfo_lib.functions")
    home = "cfo_lib.neural.estimator" if name == "CFORegressor" else "cfo_lib.optimize.search"
    globals()[name] = getattr(import_module(home), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
