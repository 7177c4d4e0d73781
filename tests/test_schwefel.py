"""Meng's Schwefel experiment: its readings, what is kept of a run, and verdicts that follow the numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import OptimizeResult

from cfo_lib import CFO, PSO, RandomSearch
from cfo_lib.study import schwefel
from cfo_lib.study.schwefel import FORMATO, PRIMARY
from cfo_lib.study.schwefel_claims import curve_verdicts, determinism, faster, optimum

TABLE = Path(__file__).parents[1] / "data/published/meng_fig2.csv"
PUBLISHED = pd.read_csv(TABLE, index_col="quantity").value.to_dict()
NEVER = np.inf


def test_formatos_settings_give_the_known_trace():
    trace = [187.92, 5014.11, 5014.11, 5100.77, 5401.04, 11616.18, 12567.85, 12569.09]
    result = schwefel.search(FORMATO, 0, max_iter=7)
    assert result.history == pytest.approx(trace, abs=0.005)
    row = schwefel.summary(FORMATO, result)
    assert (row["iterations_to_near"], row["evaluations_to_near"]) == (6, 7 * 240)
    assert row["iterations_to_converge"] == NEVER


def test_converged_means_rounding_to_the_published_optimum():
    assert round(schwefel.CONVERGED + 1e-6, 1) == PUBLISHED["optimum"] > round(schwefel.CONVERGED - 1e-6, 1)


def test_readings_are_named_apart_and_hold_the_primary_ones():
    exponents, starts = [(1, 3), (1, 1), (2, 2)], ["random", "axes", "diagonal"]
    grid = schwefel.cfo_readings([2, 1, 1e7], exponents, starts, ["halfway", "clip"])
    baselines = schwefel.baseline_readings([0.5, 0.8], [3])
    assert (len(grid), len(baselines)) == (3 * 3 * 3 * 2, 7)
    assert next(iter(grid.values())) == FORMATO
    for name, method in PRIMARY.items():
        assert (grid | baselines)[schwefel.describe(method)] == method
        assert schwefel.family(method) == name
    with pytest.raises(ValueError, match="not one of the methods"):
        schwefel.describe(RandomSearch())


@pytest.mark.parametrize("method", [CFO(), FORMATO, CFO(start="diagonal"), CFO(start=np.eye(30)), PSO()])
def test_a_method_is_run_once_just_if_seeds_do_not_matter(method):
    same = schwefel.search(method, 1, max_iter=2).fun == schwefel.search(method, 2, max_iter=2).fun
    assert len(schwefel.repeats({"it": method}, 5)) == (1 if same else 5)


def test_curves_never_credit_evaluations_that_are_yet_to_be_made():
    nfev = 100 * np.arange(1, 15)
    curves = pd.DataFrame(
        schwefel.curves(OptimizeResult(history=1.0 * nfev, history_nfev=nfev, nit=13, nfev=1400))
    )
    found = {axis: dict(rows[["count", "value"]].to_numpy()) for axis, rows in curves.groupby("axis")}
    assert found["iterations"] == {step: 100 * (step + 1) for step in [*range(11), 12, 13]}
    assert found["evaluations"] == {120: 100, 240: 200, 480: 400, 720: 700, 960: 900, 1200: 1200}


def runs(method, near, converge=NEVER, n=30, late_gain=0.0, **columns):
    best = 9000.0 if near == NEVER else 12569.0
    times = {"iterations_to_near": near + np.arange(n) / n, "iterations_to_converge": converge}
    about = {"method": method, "best": best, "late_gain": late_gain, "deterministic": n == 1}
    return pd.DataFrame(about | times | columns)


def verdicts(published=PUBLISHED, others=(), **changed):
    """Of runs that behave as the paper says, but for those of the methods in `changed`."""
    faithful = {"CFO": (9, 230), "PSO": (NEVER,), "CPSO": (2000,), "GSO": (500,)}
    primary = pd.concat([changed.get(name, runs(name, *times)) for name, times in faithful.items()])
    readings = pd.concat([runs("PSO", NEVER, reading="idle", seeds="screen"), *others])
    return {row.id.removeprefix("meng-fig2-"): row for row in curve_verdicts(published, primary, readings)}


def failing(found):
    return {name for name, row in found.items() if row.verdict != "holds"}


def test_runs_like_the_papers_uphold_every_claim():
    assert len(verdicts()) == 7
    assert not failing(verdicts())


@pytest.mark.parametrize(
    ("change", "turned"),
    [
        ({"near_steps": 4}, {"cfo-near"}),
        ({"near_steps": 25}, {"cfo-near"}),
        ({"converged_steps": 100}, {"cfo-converged"}),
        ({"near_steps": 1500}, {"cfo-near", "cpso-converges"}),
    ],
)
def test_another_published_number_turns_its_verdict(change, turned):
    assert failing(verdicts(PUBLISHED | change)) == turned


@pytest.mark.parametrize(
    ("changed", "turned"),
    [
        (runs("CFO", 0, 230), {"cfo-near"}),
        (runs("CFO", 9), {"cfo-converged"}),
        (runs("CFO", 900, 230), {"cfo-near", "gso-after-cfo", "cfo-fastest"}),
        (runs("PSO", 100), {"pso-trapped"}),
        (runs("PSO", NEVER, late_gain=500), {"pso-trapped"}),
        (runs("CPSO", NEVER), {"cpso-converges"}),
        (runs("CPSO", 2), {"cpso-converges", "gso-before-cpso", "cfo-fastest"}),
        (runs("GSO", 2500), {"gso-before-cpso"}),
    ],
)
def test_other_runs_turn_their_verdicts(changed, turned):
    assert failing(verdicts(**{changed.method[0]: changed})) == turned


@pytest.mark.parametrize(("lucky", "verdict"), [(1, "not-reproduced"), (2, "holds")])
def test_a_single_curve_must_lie_in_the_central_95_percent(lucky, verdict):
    cpso = pd.concat([runs("CPSO", NEVER, n=30 - lucky), runs("CPSO", 2000, n=lucky)])
    assert verdicts(CPSO=cpso)["cpso-converges"].verdict == verdict


@pytest.mark.parametrize(("fresh", "verdict"), [(6, "conditional"), (NEVER, "not-reproduced")])
def test_another_reading_counts_only_if_its_rerun_agrees(fresh, verdict):
    others = [
        runs("CFO", near, n=1, reading="axes", seeds=s) for s, near in [("screen", 6), ("fresh", fresh)]
    ]
    found = verdicts(others=others, CFO=runs("CFO", NEVER))
    for row in found["cfo-near"], found["cfo-fastest"]:
        assert (row.verdict, "same sample" in row.note) == (verdict, verdict == "conditional")


def test_the_primary_reading_gets_no_second_chance_among_the_others():
    name = schwefel.describe(PRIMARY["CFO"])
    others = [runs("CFO", 9, reading=name, seeds=seeds) for seeds in ("screen", "fresh")]
    assert verdicts(others=others, CFO=runs("CFO", NEVER))["cfo-near"].verdict == "not-reproduced"


@pytest.mark.parametrize(("own", "n", "agrees"), [(6, 5, True), (6, 4, False), (NEVER, 30, False)])
def test_a_deterministic_run_faces_a_sign_test(own, n, agrees):
    """Five wins of five have p = 1/32, and four of four 1/16. A tie is no win."""
    assert faster("CFO", ["GSO"], runs("GSO", NEVER, n=n))(runs("CFO", own, n=1)).agrees == agrees


def test_the_optimum_is_bracketed_and_a_wrong_one_refuted():
    row = optimum(PUBLISHED)
    low, high = (float(text.replace(",", "")) for text in (row.low, row.high))
    assert row.verdict == "holds"
    assert low <= 12569.4866 <= high < low + 0.001
    assert {optimum({"optimum": wrong}).verdict for wrong in (12569.4, 12569.6)} == {"refuted"}


@pytest.mark.parametrize(
    ("starts", "trajectories", "verdict"),
    [("0011", "aabb", "holds"), ("0011", "aabc", "refuted"), ("01", "ab", "untestable")],
)
def test_determinism_needs_repeats_that_agree(starts, trajectories, verdict):
    assert determinism(pd.DataFrame({"start": [*starts], "trajectory": [*trajectories]})).verdict == verdict
