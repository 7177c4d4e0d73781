"""Jiang's claims, each with the rule that judges it. `published` is data/published/jiang_tables.csv."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from cfo_lib.compiled import Vector
from cfo_lib.study import jiang
from cfo_lib.study.claims import Claim, Verdict, to_confirm
from cfo_lib.study.jiang import CHOICES, METHODS, PRIMARY, TASKS, Reading, bearing
from cfo_lib.study.stats import Evidence, beats, central, matches_rate, matches_run, number

PAPER = "Jiang"
NAMES = {"xor": "XOR", "curve": "Curve", "mapping": "Mapping", "BP": "BP", "Chaos": "chaos search"}
FEWEST_RUNS = 10  # Table 4 states no count. The least that the paper uses is the easiest to agree with.
RESAMPLES = 2000


@dataclass(frozen=True)
class JiangClaim(Claim):
    """A claim about some tasks and methods. `averaged`: whether it depends on how steps are averaged."""

    tasks: Sequence[str] = tuple(TASKS)
    methods: Sequence[str] = METHODS
    averaged: bool = False

    def readings(self) -> dict[str, Reading]:
        """Every other reading that could change the verdict, by its label."""
        names = {name for task in self.tasks for method in self.methods for name in bearing(task, method)}
        names |= {"mean"} if self.averaged else set()
        return _other_readings(frozenset(names))

    def others(self, runs: pd.DataFrame) -> pd.DataFrame:
        """For each other reading, the runs of all the claim's tasks and methods, if none is missing."""
        groups: Any = runs.groupby(["task", "method", "reading", "seeds"]).indices
        rows: list[int] = []
        labels, means = [], []
        for label, reading in self.readings().items():
            parts = [(t, m, reading.label(bearing(t, m))) for t in self.tasks for m in self.methods]
            for seeds in ("screen", "fresh"):
                if all((*part, seeds) in groups for part in parts):
                    found = [row for part in parts for row in groups[*part, seeds].tolist()]
                    rows += found
                    labels += [label] * len(found)
                    means += [reading.mean] * len(found)
        return runs.iloc[rows].assign(reading=labels, mean=means)

    def evidence(self, others: pd.DataFrame, seeds: str = "screen") -> dict[str, Evidence]:
        """Of the readings that agree, those with the fewest departures from the primary count as closest."""
        found = super().evidence(others, seeds).items()
        return dict(sorted(found, key=lambda item: item[0].count(",") if item[1].agrees else math.inf))

    def verdict(self, primary: pd.DataFrame, screened: pd.DataFrame, reading: Reading = PRIMARY) -> Verdict:
        """Judge runs made under `reading`, falling back on the `screened` runs of the other readings."""
        found = self.decide(primary.assign(mean=reading.mean), self.others(screened))
        if found.verdict == "holds" and reading != PRIMARY:
            return replace(found, verdict="conditional", reading=reading.label())
        return found


@cache
def _other_readings(names: frozenset[str]) -> dict[str, Reading]:
    tried = jiang.readings(**{name: values for name, values in CHOICES.items() if name in names})
    return {reading.label(): reading for reading in tried if reading != PRIMARY}


def confirmations(
    claims: Iterable[JiangClaim], screened: pd.DataFrame, runs: int, **fixed: Any
) -> list[dict[str, Any]]:
    """Cases on fresh seeds for each claim's closest agreeing readings.

    A search that tries one point at a time is slow, and gets only twice the runs that screened it.
    """
    counts: Any = screened.groupby(["task", "method", "reading"]).run.nunique()
    planned = []
    for claim in claims:
        closest, known = to_confirm([claim], claim.others(screened))[claim.id], claim.readings()
        for task, method, reading in product(claim.tasks, claim.methods, [known[name] for name in closest]):
            slow = method == "Chaos" and (reading.box, reading.step) != (PRIMARY.box, PRIMARY.step)
            n = 2 * counts[task, method, reading.label(bearing(task, method))] if slow else runs
            planned += jiang.cases([task], [method], [reading], n, seeds="fresh", **fixed)
    return planned


def _of(runs: pd.DataFrame, task: str, method: str, column: str) -> Vector:
    chosen = (runs.task.to_numpy() == task) & (runs.method.to_numpy() == method)
    return runs[column].to_numpy(dtype=float)[chosen]


def _mean(values: Vector, success: Vector, how: str) -> Vector:
    """The mean of each row of runs. Rows without a success give none: they only show the budget."""
    values, success = values[success.any(axis=1)], success[success.any(axis=1)]
    total = (values * success if how == "successful" else values).sum(axis=1)
    return total / (values.shape[1] if how == "all" else success.sum(axis=1))


def _means(runs: pd.DataFrame, row: Any, method: str, column: str) -> tuple[Vector, Vector]:
    """The mean of all our runs, and the means of experiments of the paper's size drawn from them."""
    values, success = _of(runs, row.task, method, column), _of(runs, row.task, method, "success")
    how, draws = runs["mean"].iloc[0], RESAMPLES if success.any() else 0
    picks = np.random.default_rng(METHODS.index(method)).integers(len(values), size=(draws, row.runs))
    return _mean(values[None], success[None], how), _mean(values[picks], success[picks], how)


def _steps(row: Any, runs: pd.DataFrame) -> Evidence:
    ours, drawn = _means(runs, row, row.method, "steps")
    if not len(drawn):
        return Evidence(False, "none", note="ours is worse: no run succeeded", distance=math.inf)
    # Where failures count, the mean may be little but the limit on steps, so say how many there are.
    rate = _of(runs, row.task, row.method, "success").mean()
    caveat = "" if runs["mean"].iloc[0] == "successful" else f" with {rate:.0%} converging"
    return replace(matches_run(row.steps, drawn), ours=number(ours[0]) + caveat)


def _rate(row: Any, runs: pd.DataFrame) -> Evidence:
    return matches_rate(row.rate, _of(runs, row.task, row.method, "success"), row.runs)


def _time_ratio(row: Any, published: float, runs: pd.DataFrame) -> Evidence:
    (bp, bp_drawn), (chaos, chaos_drawn) = (_means(runs, row, method, "work") for method in METHODS)
    if not (n := min(len(bp_drawn), len(chaos_drawn))):
        note = f"no run of {NAMES['BP' if len(chaos_drawn) else 'Chaos']} succeeded"
        return Evidence(False, "none", note=note, distance=math.inf)
    return replace(matches_run(published, chaos_drawn[:n] / bp_drawn[:n]), ours=number(chaos[0] / bp[0]))


def _converges_more(tasks: Sequence[str], runs: pd.DataFrame) -> Evidence:
    return beats(
        {NAMES[t]: (-_of(runs, t, "Chaos", "success"), -_of(runs, t, "BP", "success")) for t in tasks}
    )


def work_to_goal(runs: pd.DataFrame, task: str, method: str) -> Vector:
    """A failure ranks behind every success."""
    return np.where(_of(runs, task, method, "success"), _of(runs, task, method, "work"), np.inf)


def _more_steps_less_work(runs: pd.DataFrame) -> Evidence:
    contests = {}
    for t in TASKS:
        contests[f"{NAMES[t]}, more steps"] = _of(runs, t, "BP", "steps"), _of(runs, t, "Chaos", "steps")
        contests[f"{NAMES[t]}, less work"] = work_to_goal(runs, t, "Chaos"), work_to_goal(runs, t, "BP")
    return beats(contests)


def _ahead_when_larger(runs: pd.DataFrame) -> Evidence | None:
    contests = {
        f"{NAMES[t]}, {growth} times the hidden nodes": (
            work_to_goal(at, t, "Chaos"),
            work_to_goal(at, t, "BP"),
        )
        for growth, at in runs[runs.growth > 1].groupby("growth")
        for t in TASKS
    }
    return beats(contests) if contests else None


def _logistic_ahead(runs: pd.DataFrame) -> Evidence:
    """Runs stop at the goal, so all that reach it tie. `carrier` tells the controls from the real thing."""
    contests: dict[str, tuple[Vector, Vector]] = {}
    for t, task in TASKS.items():
        errors = {name: _of(at, t, "Chaos", "loss").clip(task.goal) for name, at in runs.groupby("carrier")}
        for control in ("uniform", "arcsine"):
            contests[f"{NAMES[t]}, against {control}"] = errors["logistic"], errors[control]
    return beats(contests)


def _best_fit(goal: float, runs: pd.DataFrame) -> Evidence:
    """The figure shows one run, perhaps the best of the ten. Could that one have met the paper's goal?"""
    losses = _of(runs, "curve", "Chaos", "loss")
    low, middle, high = central(np.random.default_rng(0).choice(losses, (RESAMPLES, FEWEST_RUNS)).min(axis=1))
    note = "E of the best of ten runs" + ("" if low <= goal else "; ours is worse")
    return Evidence(low <= goal, number(middle), number(low), number(high), note, middle / goal)


def rows(published: pd.DataFrame, task: str) -> list[Any]:
    """A table's rows, for BP and for chaos search."""
    filled = published.assign(runs=published.runs.fillna(FEWEST_RUNS).astype(int))
    by_method = {row.method: row for row in filled[filled.task == task].itertuples()}
    return [by_method[method] for method in METHODS]


def _about(row: Any, what: str, words: str) -> tuple[str, str, str]:
    """The id, paper and wording of a published number."""
    claim = f"Table {row.table}, {NAMES[row.task]}: {words} of {NAMES[row.method]}"
    return f"jiang-table{row.table}-{row.method.lower()}-{what}", PAPER, claim


def table_claims(published: pd.DataFrame, task: str) -> list[JiangClaim]:
    """A table's steps and rates, the ratio of its times, and the order of its rates."""
    bp, chaos = rows(published, task)
    claims = []
    for row in (bp, chaos):
        steps, rate = _about(row, "steps", "mean learning steps"), _about(row, "rate", "convergence rate")
        claims += [
            JiangClaim(*steps, f"{row.steps:,}", partial(_steps, row), [task], [row.method], averaged=True),
            JiangClaim(*rate, f"{row.rate:.0%}", partial(_rate, row), [task], [row.method]),
        ]
    stem, title, ratio = (
        f"jiang-table{bp.table}",
        f"Table {bp.table}, {NAMES[task]}",
        chaos.seconds / bp.seconds,
    )
    time = f"{stem}-time-ratio", PAPER, f"{title}: time of chaos search over BP's, judged on counted work"
    order = f"{stem}-rate-order", PAPER, f"{title}: chaos search converges more often than BP"
    return [
        *claims,
        JiangClaim(*time, f"{ratio:.2f}", partial(_time_ratio, bp, ratio), [task], averaged=True),
        JiangClaim(
            *order, f"{chaos.rate:.0%} against {bp.rate:.0%}", partial(_converges_more, [task]), [task]
        ),
    ]


def table_verdicts(
    published: pd.DataFrame,
    task: str,
    primary: pd.DataFrame,
    screened: pd.DataFrame,
    reading: Reading = PRIMARY,
) -> list[Verdict]:
    note = "seconds on an unnamed computer; their ratio has a row of its own"
    return [claim.verdict(primary, screened, reading) for claim in table_claims(published, task)] + [
        Verdict(
            *_about(row, "seconds", "running time"), f"{row.seconds:g} s", "", verdict="untestable", note=note
        )
        for row in rows(published, task)
    ]


FITTED_CURVE = JiangClaim(
    "jiang-fig1-fit",
    PAPER,
    "Fig. 1: a network trained by chaos search follows the curve",
    f"E ≤ {TASKS['curve'].goal}",
    partial(_best_fit, TASKS["curve"].goal),
    ["curve"],
    ["Chaos"],
)
LESS_TIME = JiangClaim(
    "jiang-conclusion-1",
    PAPER,
    "Chaos search takes more steps than BP but less time, judged on counted work",
    "on all three tasks",
    _more_steps_less_work,
)
HIGHER_RATE = JiangClaim(
    "jiang-conclusion-2",
    PAPER,
    "Chaos search converges far more often than BP",
    "on all three tasks",
    partial(_converges_more, tuple(TASKS)),
)
LARGER_NETWORKS = JiangClaim(
    "jiang-conclusion-3",
    PAPER,
    "On larger networks chaos search slows down, but stays clearly more efficient than BP",
    "stated without an experiment",
    _ahead_when_larger,
)
CHAOS_HELPS = Claim(
    "jiang-chaos-helps",
    PAPER,
    "The search owes its success to the chaotic carrier: it ends lower than on independent random numbers",
    "stated without an experiment",
    _logistic_ahead,
)


def possible_rate(rate: float, runs: int) -> bool:
    """Whether some count of successes in `runs` gives this rate, to the nearest per cent."""
    return any(abs(100 * k / runs - round(100 * rate)) <= 0.5 for k in range(runs + 1))


def run_counts(published: pd.DataFrame) -> Verdict:
    stated = list(published.dropna(subset="runs").itertuples())
    wrong = [
        f"{row.rate:.0%} of {row.runs:.0f}" for row in stated if not possible_rate(row.rate, int(row.runs))
    ]
    return Verdict(
        "jiang-run-counts",
        PAPER,
        "The convergence rates of Tables 1 and 2 are shares of the stated numbers of runs",
        f"{len(stated)} rates",
        f"{len(stated) - len(wrong)} possible",
        verdict="refuted" if wrong else "holds",
        reading="as printed",
        note=f"no whole number of runs is {' or '.join(wrong)}" if wrong else "",
    )


def reachable_goal(task: jiang.Task) -> Verdict:
    """A floor above the goal refutes the claim; one below it decides nothing."""
    return Verdict(
        "jiang-curve-as-printed",
        PAPER,
        "A network with a sigmoid output reaches the goal on the curve as printed",
        f"E ≤ {task.goal}",
        f"E ≥ {task.floor:.4f}",
        verdict="refuted" if task.floor > task.goal else "untestable",
        reading="unscaled targets",
        note=f"{(task.targets < -1e-9).sum()} targets are negative, and no sigmoid is",
    )


def learnable(runs: pd.DataFrame) -> Verdict:
    """One trained network shows that the patterns can be learnt, whichever method found it."""
    goal, best = TASKS["mapping"].goal, runs.loc[runs.loss.idxmin()]
    return Verdict(
        "jiang-patterns-learnable",
        PAPER,
        "A 5-6-5 network can learn the patterns of Table 3",
        f"E ≤ {goal}",
        f"E = {number(best.loss)}",
        verdict="holds" if best.loss <= goal else "not-reproduced",
        reading=str(best.reading),
        note=f"the best run, by {NAMES[str(best.method)]}",
    )
