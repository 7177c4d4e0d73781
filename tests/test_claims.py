"""The statistics against SciPy and hand calculation, and the rules that turn them into verdicts."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, mannwhitneyu

from cfo_lib.study import stats
from cfo_lib.study.claims import Claim, tally, to_confirm


@pytest.mark.parametrize(("k", "n"), [(0, 10), (3, 10), (460, 1000), (30, 30)])
def test_wilsons_interval(k, n):
    assert stats.wilson(k, n) == pytest.approx(tuple(binomtest(k, n).proportion_ci(method="wilson")))


def test_holm_by_hand():
    assert stats.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_the_effect_size_is_the_rank_tests_statistic():
    a, b = np.random.default_rng(0).integers(0, 9, (2, 40))
    low, effect, high = stats.superiority(a, b + 1)
    assert low < effect == pytest.approx(1 - mannwhitneyu(a, b + 1).statistic / 1600) and effect < high


def test_a_number_agrees_inside_the_central_95_percent_and_a_miss_has_a_side():
    notes = [stats.matches_run(published, np.arange(1, 1002)).note for published in (25, 26, 976, 977)]
    assert notes == ["ours is worse", "", "", "ours is better"]


def test_a_rate_is_judged_at_the_papers_number_of_runs():
    successes = np.arange(1000) < 600
    assert (
        stats.matches_rate(0.8, successes, 10).agrees and not stats.matches_rate(0.8, successes, 100).agrees
    )


def test_beating_needs_every_contest_after_correction():
    low, narrowly, tied = np.arange(20), np.arange(20) + 4, np.full(20, np.inf)
    assert stats.beats({"a": (low, narrowly)}).agrees and not stats.beats({"a": (narrowly, low)}).agrees
    assert not stats.beats(dict.fromkeys("abc", (low, narrowly))).agrees
    assert not stats.beats({"a": (low, tied), "b": (tied, tied)}).agrees


def test_pairs_reveal_a_small_gain_that_is_always_there():
    ours, theirs = np.arange(20.0), np.arange(20) + np.array([0.1] * 15 + [-0.1] * 3 + [0] * 2)
    found = stats.beats({"a": (ours, theirs)}, paired=True)
    assert found.agrees and not stats.beats({"a": (ours, theirs)}).agrees
    assert found.ours == "P(better) = 0.80"
    assert found.note == f"a, p = {binomtest(15, 18, alternative='greater').pvalue:.2g}"


def test_another_reading_counts_only_once_fresh_seeds_confirm_it():
    def runs(centre, reading="primary", seeds="screen"):
        return pd.DataFrame({"error": centre + np.linspace(-1, 1, 30), "reading": reading, "seeds": seeds})

    claim = Claim("id", "Meng", "the error is 5", "5", lambda rows: stats.matches_run(5, rows.error))
    screen = pd.concat([runs(9), runs(5.5, "near"), runs(5, "nearest")])
    lucky = pd.concat([screen, runs(7, "nearest", "fresh")])
    confirmed = claim.decide(runs(9), pd.concat([lucky, runs(5, "near", "fresh")]))

    assert to_confirm([claim], screen) == {"id": ["nearest", "near"]}
    assert claim.decide(runs(5), screen).verdict == "holds"
    assert claim.decide(runs(9), screen).verdict == claim.decide(runs(9), lucky).verdict == "not-reproduced"
    assert (confirmed.verdict, confirmed.reading, confirmed.ours) == ("conditional", "near", "9")
    assert confirmed.note.startswith("primary: ours is worse; 2 of 3 readings agree, 1 of 2 rerun")


def test_a_tally_reads_as_english():
    assert (
        tally(["refuted", "holds", "not-reproduced", "holds"])
        == "2 hold, 1 is not reproduced and 1 is refuted"
    )
