"""What Meng's section 5.2 claims, each as a test on rows of `meng.measure`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cfo_lib.study import stats
from cfo_lib.study.claims import Claim, Verdict
from cfo_lib.study.meng import EQUAL_WORK, FUNCTIONS, GOAL, METHODS, SIZES, effective
from cfo_lib.study.stats import Evidence

RIVALS = ("BP", "CFO", "PSO-BP")
Contests = dict[str, tuple[pd.Series, pd.Series]]


@dataclass(frozen=True)
class NetworkClaim(Claim):
    """A claim, with the runs that it is about. The judge sees only those."""

    methods: tuple[str, ...] = METHODS
    function: str = "f1"
    sizes: tuple[int, ...] = (7,)

    def rows(self, others: pd.DataFrame) -> pd.DataFrame:
        """Its share of the other readings. A reading with a change that its methods ignore is not counted."""
        mine = others[(others.function == self.function) & others.method.isin(self.methods)]
        # Only CFO-BP is screened at every size. It must beat its rivals at 7 nodes to beat them at all.
        sizes = self.sizes if len(self.methods) == 1 else (7,)
        screened = (mine.seeds == "screen") & mine.hidden.isin(sizes)
        distinct = [
            reading
            for reading in mine.reading.unique()
            if effective(reading, *self.methods) == reading != "primary"
        ]
        return mine[(screened | (mine.confirms == self.id)) & mine.reading.isin(distinct)]


def verdicts(claims: Iterable[NetworkClaim], runs: pd.DataFrame, others: pd.DataFrame) -> list[Verdict]:
    """Judge claims on a notebook's own runs and, where those disagree, on the other readings'."""
    return [
        claim.decide(
            runs[(runs.function == claim.function) & runs.method.isin(claim.methods)], claim.rows(others)
        )
        for claim in claims
    ]


def table1(published: pd.DataFrame) -> list[NetworkClaim]:
    numbers = [
        NetworkClaim(
            f"meng-table1-{cell.function}-{cell.error}-{cell.method}".lower(),
            "Meng",
            f"Table 1: {cell.error} of {cell.method} on {cell.function}",
            f"{cell.published:.4g}",
            _when_run(
                lambda runs, cell=cell: stats.matches_run(cell.published, runs[cell.error]), cell.method
            ),
            (cell.method,),
            cell.function,
        )
        for cell in published.itertuples()
    ]
    orderings = [
        NetworkClaim(
            f"meng-table1-{function}-ordering",
            "Meng",
            f"Table 1: CFO-BP has the lowest E1 and E2 on {function}",
            "CFO-BP lowest",
            _wins(["CFO-BP"], RIVALS, ["E1", "E2"]),
            function=function,
        )
        for function in FUNCTIONS
    ]
    return numbers + orderings


def fig3() -> list[NetworkClaim]:
    claim = partial(_claim, "3")
    return [
        claim("ordering", "CFO-BP is lowest after 400 iterations", _wins(["CFO-BP"], RIVALS, ["after_400"])),
        claim(
            "equal-work",
            f"CFO-BP converges fastest, judged at equal work ({EQUAL_WORK:,} evaluations)",
            _wins(["CFO-BP"], RIVALS, ["at_equal_work"]),
        ),
        claim("bp-stalls", "BP stalls above the three others", _wins(METHODS[1:], ["BP"], ["after_400"])),
        claim(
            "cfo-beats-pso",
            "CFO's search falls faster than PSO's (after 50 iterations)",
            _wins(["CFO"], ["PSO-BP"], ["after_50"]),
            methods=("CFO", "PSO-BP"),
        ),
        claim(
            "plateau",
            "no error changes much (by a factor of 1.5) after iteration 400",
            _when_run(_level, *METHODS),
        ),
    ]


def fig4() -> list[NetworkClaim]:
    claim = partial(_claim, "4", sizes=SIZES)
    return [
        claim(
            "ordering",
            f"CFO-BP reaches an error of {GOAL} with the least work at every size",
            _wins(["CFO-BP"], RIVALS, ["work_to_goal"], each_size=True),
        ),
        claim(
            "cfo-like-pso-bp",
            "CFO and PSO-BP need about the same work (within a factor of 2)",
            _when_run(_similar_work, "CFO", "PSO-BP"),
            methods=("CFO", "PSO-BP"),
        ),
    ]


def fig5(published: pd.DataFrame) -> list[NetworkClaim]:
    claim, best = partial(_claim, "5", sizes=SIZES), int(published.published.iloc[0])
    return [
        claim(
            "ordering", "CFO-BP has the lowest test error, over all sizes", _wins(["CFO-BP"], RIVALS, ["E2"])
        ),
        claim(
            "best-size",
            f"CFO-BP generalises best with {best} hidden nodes",
            _when_run(partial(_best_size, best), "CFO-BP"),
            published=str(best),
            methods=("CFO-BP",),
        ),
    ]


def _claim(
    figure: str, name: str, text: str, judge: Callable, published: str = "in prose", **about: Any
) -> NetworkClaim:
    return NetworkClaim(
        f"meng-fig{figure}-{name}", "Meng", f"Fig. {figure}: {text}", published, judge, **about
    )


def _when_run(judge: Callable, *methods: str) -> Callable[[pd.DataFrame], Evidence | None]:
    return lambda runs: judge(runs) if set(methods) <= set(runs.method) else None


def _wins(
    winners: Iterable[str], losers: Iterable[str], values: list[str], each_size: bool = False
) -> Callable:
    def judge(runs: pd.DataFrame) -> Evidence:
        contests: Contests = {}
        for size, rows in runs.groupby("hidden") if each_size else [(0, runs)]:
            for value in values:
                where = f" at {size} nodes" if each_size else f" on {value}" if len(values) > 1 else ""
                of = dict(list(rows.set_index(["hidden", "run"]).groupby("method")[value]))
                contests |= {f"{a} against {b}{where}": (of[a], of[b]) for a in winners for b in losers}
        return _beats(contests, runs)

    return _when_run(judge, *winners, *losers)


def _beats(contests: Contests, runs: pd.DataFrame) -> Evidence:
    """Runs with the same number have the same samples, so they are compared in pairs."""
    pairs = {name: ours.align(theirs, join="inner") for name, (ours, theirs) in contests.items()}
    if "seeds" in runs and (runs.seeds == "screen").all():
        # The screen has too few runs for a test, so any lead earns a reading its fresh runs.
        lead = min(stats.paired_superiority(*sides)[1] for sides in pairs.values())
        margin = min(stats.superiority(*sides)[1] for sides in contests.values())
        return Evidence(lead > 0.5, f"P(better) = {lead:.2f}", distance=2 - lead - margin)
    return stats.beats(pairs, paired=True)


def _level(runs: pd.DataFrame) -> Evidence:
    falls = stats.spread(runs.assign(fall=runs.after_400 / runs.E1), ["method"], "fall", 0.95)
    method, low, median, high = falls.iloc[falls["median"].fillna(np.inf).argmax()]
    note = f"the factor by which {method} still falls"
    return Evidence(median < 1.5, stats.number(median), stats.number(low), stats.number(high), note, median)


def _similar_work(runs: pd.DataFrame) -> Evidence:
    cfo, pso = (float(runs.work_to_goal[runs.method == method].median()) for method in ("CFO", "PSO-BP"))
    if np.isinf([cfo, pso]).any():
        return Evidence(False, "no ratio", note="most runs of a method never get there", distance=np.inf)
    factor = max(cfo / pso, pso / cfo)
    return Evidence(
        factor <= 2, stats.number(cfo / pso), note="ratio of medians, CFO to PSO-BP", distance=factor
    )


def _best_size(best: int, runs: pd.DataFrame) -> Evidence | None:
    of = dict(list(runs.set_index("run").groupby("hidden").E2))
    if best not in of or len(of) == 1:
        return None
    found = _beats(
        {f"{best} against {size} nodes": (of[best], of[size]) for size in of if size != best}, runs
    )
    lowest = min(of, key=lambda size: of[size].median())
    return Evidence(found.agrees, f"lowest median at {lowest}", note=found.note, distance=found.distance)
