"""The tests behind the verdicts. Each weighs runs against one statement and returns the evidence."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

LEVEL = 0.05
_Z = 1.959963984540054  # the normal quantile for a 95% interval


@dataclass(frozen=True)
class Evidence:
    """Whether runs agree with a statement, with our value and its 95% interval as the ledger prints them.

    distance: how far the runs are from agreeing, or from agreeing comfortably. It only ranks readings.
    """

    agrees: bool
    ours: str
    low: str = ""
    high: str = ""
    note: str = ""
    distance: float = 0.0


def number(value: float) -> str:
    """Three significant digits, or the nearest whole number."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def central(values: ArrayLike, share: float = 0.95) -> tuple[float, float, float]:
    """The median between the ends of the central `share`. The ends are runs, so infinity does no harm."""
    ordered = np.sort(values)
    outer = int((1 - share) / 2 * (len(ordered) - 1) + 0.5)
    return float(ordered[outer]), float(np.median(ordered)), float(ordered[-1 - outer])


def spread(runs: pd.DataFrame, by: list[str], value: str, share: float = 0.5) -> pd.DataFrame:
    """For each group, the `low`, `median` and `high` of a column: by default, its quartiles."""
    groups = runs.dropna(subset=value).groupby(by, sort=False)[value]
    rows = [(*key, *central(values, share)) for key, values in groups]
    return pd.DataFrame(rows, columns=[*by, "low", "median", "high"])


def wilson(successes: float, n: int) -> tuple[float, float]:
    """Wilson's 95% interval for a rate."""
    centre = (successes + _Z * _Z / 2) / (n + _Z * _Z)
    half = _Z * math.sqrt(successes * (n - successes) / n + _Z * _Z / 4) / (n + _Z * _Z)
    return (centre - half if successes else 0.0), (centre + half if successes < n else 1.0)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's correction for testing several hypotheses at once."""
    p = np.asarray(p_values, dtype=float)
    order = p.argsort(kind="stable")
    corrected = np.empty_like(p)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected


def matches_run(published: float, values: ArrayLike) -> Evidence:
    """Could one of our runs have given this number? It must lie in their central 95%. Lower is better."""
    low, middle, high = central(values)
    side = "" if low <= published <= high else "ours is worse" if low > published else "ours is better"
    miss = max(middle / published, published / middle) if middle > 0 else math.inf
    return Evidence(not side, number(middle), number(low), number(high), side, miss)


def matches_rate(published: float, successes: ArrayLike, paper_runs: int) -> Evidence:
    """Could as few runs as the paper's have given this rate? An exact binomial test at the nearest count."""
    from scipy.stats import binomtest  # slow to import, and workers never need it

    n, k = np.size(successes), int(np.sum(successes))
    agrees = binomtest(round(published * paper_runs), paper_runs, k / n).pvalue >= LEVEL
    side = "" if agrees else "ours is worse" if k / n < published else "ours is better"
    low, high = wilson(k, n)
    return Evidence(bool(agrees), f"{k / n:.1%}", f"{low:.1%}", f"{high:.1%}", side, abs(k / n - published))


def superiority(values: ArrayLike, rival: ArrayLike) -> tuple[float, float, float]:
    """The effect size: the chance that a run is lower than a rival's, ties counting half, amid its interval.

    The 95% interval is DeLong's, from the variance of each run's share of wins.
    """
    ours, theirs = np.asarray(values, dtype=float)[:, None], np.asarray(rival, dtype=float)
    wins = (ours < theirs) + 0.5 * (ours == theirs)
    half = _Z * math.sqrt(
        sum(shares.var() / max(1, len(shares) - 1) for shares in (wins.mean(0), wins.mean(1)))
    )
    return max(0.0, wins.mean() - half), float(wins.mean()), min(1.0, wins.mean() + half)


def paired_superiority(values: ArrayLike, rival: ArrayLike) -> tuple[float, float, float]:
    """The share of pairs in which the first is lower, ties counting half, amid Wilson's interval."""
    wins = np.less(values, rival) + 0.5 * np.equal(values, rival)
    low, high = wilson(wins.sum(), len(wins))
    return low, float(wins.mean()), high


def beats(contests: Mapping[str, tuple[ArrayLike, ArrayLike]], paired: bool = False) -> Evidence:
    """Is the first side of every contest lower than the second? One-sided rank tests, with Holm's correction.

    The test is Mann and Whitney's or, for runs `paired` by their samples, the sign test.
    Our value is the effect size of the contest that goes worst, which the note names by its key.
    """
    from scipy.stats import binom, mannwhitneyu

    def p_value(ours: ArrayLike, theirs: ArrayLike) -> float:
        if paired:
            return binom.sf(np.less(ours, theirs).sum() - 1, np.not_equal(ours, theirs).sum(), 0.5)
        return mannwhitneyu(ours, theirs, alternative="less", method="asymptotic").pvalue

    p = holm(np.nan_to_num([p_value(*sides) for sides in contests.values()], nan=1.0))  # NaN if all tie
    effects = [(paired_superiority if paired else superiority)(*sides) for sides in contests.values()]
    worst = min(range(len(effects)), key=lambda k: effects[k][1])
    low, effect, high = effects[worst]
    name, won = list(contests)[worst], int((p < LEVEL).sum())
    note = f"wins {won} of {len(p)} rank tests; worst: {name}" if len(p) > 1 else name
    note += f", p = {p[worst]:.2g}" if p[worst] >= 0.001 else ", p < 0.001"
    return Evidence(won == len(p), f"P(better) = {effect:.2f}", f"{low:.2f}", f"{high:.2f}", note, 1 - effect)
