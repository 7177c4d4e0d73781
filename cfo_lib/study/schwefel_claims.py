"""What Meng's section 5.1 says, as tests of our runs.

The paper draws one curve for each method, so a statement about a curve agrees if it is true of a run in the
central 95% of ours. `published` is the column `value` of data/published/meng_fig2.csv, by `quantity`.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cfo_lib.functions import SCHWEFEL_LIMIT, schwefel
from cfo_lib.study import stats
from cfo_lib.study.claims import Claim, Verdict
from cfo_lib.study.schwefel import DIMENSION, MAXIMUM, NEAR, PRIMARY, describe
from cfo_lib.study.stats import Evidence

ABOUT = 2  # "about n steps" allows from n / ABOUT to n × ABOUT
Judge = Callable[[pd.DataFrame], Evidence | None]


def about(steps: pd.Series, published: float) -> pd.Series:
    return steps.between(published / ABOUT, published * ABOUT)


def shown(value: float) -> str:
    return "never" if value == np.inf else f"{value:,.0f}"


def optimum(published: Mapping[str, float]) -> Verdict:
    """The terms are independent, so a scan of one bounds the maximum from both sides."""
    spacing = 0.01
    line = np.linspace(-SCHWEFEL_LIMIT, SCHWEFEL_LIMIT, round(2 * SCHWEFEL_LIMIT / spacing) + 1)
    low = DIMENSION * schwefel(line[:, None]).max()
    high = low + DIMENSION * spacing * spacing / 8  # a term's curvature is at most 1 where |x| ≥ 1
    stated = published["optimum"]
    verdict = "holds" if stated - 0.05 <= high and low <= stated + 0.05 else "refuted"
    claim, bounds = "The maximum of the 30-dimensional Schwefel function", (f"{low:,.4f}", f"{high:,.4f}")
    note = "bounded by a scan of one term; judged to the printed decimal"
    return Verdict(
        "meng-optimum", "Meng", claim, f"{stated:,.1f}", f"{MAXIMUM:,.4f}", *bounds, verdict, "primary", note
    )


def determinism(repeats: pd.DataFrame) -> Verdict:
    """`repeats` has runs on several seeds: each one's `start`, and a digest of its `trajectory`."""
    trajectories = repeats.groupby("start").trajectory
    same, n = int((trajectories.nunique() == 1).sum()), trajectories.ngroups
    verdict = "refuted" if same < n else "holds" if trajectories.size().min() > 1 else "untestable"
    claim, ours = (
        "CFO is deterministic: one start always gives one result",
        f"{same} of {n} starts repeat exactly",
    )
    note = "a random start is itself a matter of chance"
    return Verdict("meng-determinism", "Meng", claim, "always", ours, "", "", verdict, "primary", note)


def _curve(method: str, column: str, fits: Callable[[pd.DataFrame], pd.Series], what: str) -> Judge:
    def judge(runs: pd.DataFrame) -> Evidence | None:
        runs = runs[runs.method == method]
        if runs.empty:
            return None
        fitting = fits(runs).to_numpy(dtype=float)
        low, middle, high = map(shown, stats.central(runs[column]))
        interval = ("", "") if low == high else (low, high)
        note = f"{fitting.sum():.0f} of {len(runs)} runs {what}"
        if column != "best":
            note += f", median best value {runs.best.median():,.0f}"
        return Evidence(stats.central(fitting)[2] == 1, middle, *interval, note, 1 - fitting.mean())

    return judge


def faster(method: str, rivals: list[str], primary: pd.DataFrame, clock: str = "iterations") -> Judge:
    """Is `method` near the optimum before each rival? What a reading leaves alone comes from `primary`."""

    def judge(runs: pd.DataFrame) -> Evidence | None:
        if not runs.method.isin([method, *rivals]).any():
            return None
        pooled = pd.concat([runs, primary[~primary.method.isin(runs.method)]])
        times = {name: pooled[f"{clock}_to_near"][pooled.method == name] for name in [method, *rivals]}
        if any(len(values) == 0 for values in times.values()):
            return None
        contests = {f"against {rival}": (times[method], times[rival]) for rival in rivals}
        fixed = pooled.deterministic[pooled.method == method].all()
        return _sign_tests(contests) if fixed else stats.beats(contests)

    return judge


def _sign_tests(contests: Mapping[str, tuple[pd.Series, pd.Series]]) -> Evidence:
    """A deterministic run has no spread to rank: does it beat most of a rival's runs? A tie is no win."""
    from scipy.stats import binomtest

    wins = {name: (int((own.iloc[0] < rival).sum()), len(rival)) for name, (own, rival) in contests.items()}
    p = stats.holm([binomtest(k, n, alternative="greater").pvalue for k, n in wins.values()])
    worst, (k, n) = min(wins.items(), key=lambda item: item[1][0] / item[1][1])
    won, (low, high) = int((p < stats.LEVEL).sum()), stats.wilson(k, n)
    note = f"wins {won} of {len(p)} sign tests; worst: {worst}"
    return Evidence(won == len(p), f"P(better) = {k / n:.2f}", f"{low:.2f}", f"{high:.2f}", note, 1 - k / n)


def curve_claims(published: Mapping[str, float], primary: pd.DataFrame) -> list[Claim]:
    """The statements about Fig. 2. Runs have the column `method`, and those of `schwefel.summary`."""
    near, converged = published["near_steps"], published["converged_steps"]

    def claim(name: str, text: str, stated: str, judge: Judge) -> Claim:
        return Claim(f"meng-fig2-{name}", "Meng", f"Fig. 2: {text}", stated, judge)

    def on_time(column: str, steps: float, what: str) -> Judge:
        window = f"{what} at step {steps / ABOUT:g} to {steps * ABOUT:g}"
        return _curve("CFO", column, lambda runs: about(runs[column], steps), window)

    def trapped(runs: pd.DataFrame) -> pd.Series:
        return (runs.best < NEAR) & (runs.late_gain < MAXIMUM - NEAR)

    def slow(runs: pd.DataFrame) -> pd.Series:
        return runs.iterations_to_near.between(near * ABOUT, np.inf, inclusive="neither")

    stated = f"{published['optimum']:,.1f}"
    return [
        claim("cfo-near", "steps until CFO is near the optimum", f"about {near:g}",
              on_time("iterations_to_near", near, "come within 1%")),
        claim("cfo-converged", "steps until CFO has converged to the optimum", f"{converged:g}-odd",
              on_time("iterations_to_converge", converged, "reach the printed decimal")),
        claim("pso-trapped", "PSO is trapped short of the optimum", f"below {stated}",
              _curve("PSO", "best", trapped, "stall more than 1% short")),
        claim("cpso-converges", "CPSO converges to the optimum, but slowly", stated,
              _curve("CPSO", "best", slow, f"come within 1% after step {near * ABOUT:g}")),
        claim("gso-before-cpso", "GSO converges faster than CPSO", "faster",
              faster("GSO", ["CPSO"], primary)),
        claim("gso-after-cfo", "CFO converges faster than GSO", "faster",
              faster("CFO", ["GSO"], primary)),
        claim("cfo-fastest", "CFO nears the optimum before PSO, CPSO and GSO", "fastest",
              faster("CFO", ["PSO", "CPSO", "GSO"], primary)),
    ]  # fmt: skip


def is_primary(readings: pd.DataFrame) -> pd.Series:
    return readings.reading.isin(map(describe, PRIMARY.values()))


def curve_verdicts(
    published: Mapping[str, float], primary: pd.DataFrame, readings: pd.DataFrame
) -> list[Verdict]:
    others = readings[~is_primary(readings)]
    fixed = set(others.reading[others.deterministic])
    caveat = "; this start is deterministic, so its rerun is the same sample"
    verdicts = [claim.decide(primary, others) for claim in curve_claims(published, primary)]
    return [replace(row, note=row.note + caveat) if row.reading in fixed else row for row in verdicts]
