"""Running Meng's networks under many readings, without doing any run twice."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd

from cfo_lib.study import meng
from cfo_lib.study.claims import to_confirm
from cfo_lib.study.meng_claims import NetworkClaim
from cfo_lib.study.runs import Case, grid, sweep

FIRST_FRESH_RUN = 1000  # no other notebook or round numbers its runs this high


class Runner:
    """Remembers runs, since most readings leave most methods as they were. `options` go to `meng.fit`."""

    def __init__(self, **options: Any) -> None:
        self._measure = partial(meng.measure, **options)
        self._done: dict[tuple, dict[str, Any]] = {}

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
        names = ("reading", "method", "function", "hidden", "run")
        keys = [(meng.effective(c["reading"], c["method"]), *(c[name] for name in names[1:])) for c in cases]
        new = [key for key in dict.fromkeys(keys) if key not in self._done]
        rows = sweep(self._measure, [dict(zip(names, key, strict=True)) for key in new])
        self._done |= dict(zip(new, rows.to_dict("records"), strict=True))
        return pd.DataFrame([self._done[key] | case for key, case in zip(keys, cases, strict=True)])


def _is_long(cell: Case) -> bool:
    late_switch = cell["method"] == "CFO-BP" and meng.settings(cell["reading"]).switch_at is not None
    return late_switch or cell["method"] == "CFO"
