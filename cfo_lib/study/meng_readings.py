"""Running Meng's networks under many readings, without doing any run twice."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd

from cfo_lib.neural.training import Training
from cfo_lib.study import meng
from cfo_lib.study.claims import to_confirm
from cfo_lib.study.meng_claims import NetworkClaim
from cfo_lib.study.runs import Case, Experiment, grid, sweep

FIRST_FRESH_RUN = 1000  # no other notebook or round numbers its runs this high


class Runner:
    """Remembers runs, since most readings leave most methods as they were.

    It also remembers CFO's long flights, which CFO alone shares with every CFO-BP that switches late.
    """

    def __init__(self, steps: int, n_probes: int, seed: int = 0) -> None:
        self._steps = steps
        self._options: dict[str, Any] = {"n_probes": n_probes, "seed": seed}
        self._runs: dict[tuple, dict[str, Any]] = {}
        self._flights: dict[tuple, dict[str, Any]] = {}

    def screen(self, readings: list[str], runs: int, long_runs: int) -> pd.DataFrame:
        """All of Table 1 under each reading, and CFO-BP on f1 at every size.

        Methods with hundreds of CFO's steps cost a hundred times as much, and get `long_runs`.
        """
        cells = grid(reading=readings, method=meng.METHODS, function=meng.FUNCTIONS, hidden=[7])
        sized = grid(reading=readings, method=["CFO-BP"], function=["f1"], hidden=sorted({*meng.SIZES} - {7}))
        cases = [
            {**cell, "run": run}
            for cell in cells
            + [cell for cell in sized if not _is_long(cell) and " + " not in cell["reading"]]
            for run in range(long_runs if _is_long(cell) else runs)
        ]
        return self._rows(cases).assign(seeds="screen", confirms="")

    def confirm(self, claims: Iterable[NetworkClaim], screened: pd.DataFrame, runs: int) -> pd.DataFrame:
        """Fresh runs of the readings that agree best with each claim: three, or one where runs are long."""
        cases = []
        for claim in claims:
            for rank, reading in enumerate(to_confirm([claim], claim.rows(screened))[claim.id]):
                about = {"reading": [reading], "method": claim.methods, "function": [claim.function]}
                cells = grid(confirms=[claim.id], **about, hidden=claim.sizes)
                long = any(map(_is_long, cells))
                repeats = max(2, runs // 4) if long and len(claim.sizes) > 1 else runs
                if not (long and rank):
                    cases += [{**cell, "run": FIRST_FRESH_RUN + k} for cell in cells for k in range(repeats)]
        return self._rows(cases).assign(seeds="fresh")

    def _rows(self, cases: list[dict[str, Any]]) -> pd.DataFrame:
        long = [self._flight(case) if _is_long(case) else None for case in cases]
        flights = iter(_recall(self._flights, partial(_fly, **self._options), list(filter(None, long))))
        runs = [
            _distinct(case, case["method"]) | {"searched": next(flights)["training"] if flight else None}
            for case, flight in zip(cases, long, strict=True)
        ]
        rows = _recall(self._runs, partial(meng.measure, steps=self._steps, **self._options), runs)
        return pd.DataFrame([row | case for row, case in zip(rows, cases, strict=True)]).drop(
            columns="searched", errors="ignore"
        )

    def _flight(self, case: Case) -> dict[str, Any]:
        steps = meng.hybrid(case["method"], case["reading"], steps=self._steps).max_iter
        return _distinct(case, "CFO") | {"steps": steps}


def _distinct(case: Case, method: str) -> dict[str, Any]:
    same = {name: case[name] for name in ("function", "hidden", "run")}
    return {"reading": meng.effective(case["reading"], method), "method": method, **same}


def _recall(
    memory: dict[tuple, Any], function: Experiment, cases: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Each case's row, running only those that are not yet in `memory`."""
    keys = [tuple(value for name, value in case.items() if name != "searched") for case in cases]
    new = {key: case for key, case in zip(keys, cases, strict=True) if key not in memory}
    memory |= zip(new, sweep(function, new.values()).to_dict("records"), strict=True)
    return [memory[key] for key in keys]


def _fly(**case: Any) -> dict[str, Training]:
    return {"training": meng.fit(**case)[0]}


def _is_long(cell: Case) -> bool:
    late_switch = cell["method"] == "CFO-BP" and meng.settings(cell["reading"]).switch_at is not None
    return late_switch or cell["method"] == "CFO"
