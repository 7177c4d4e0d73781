"""Meng's network experiment: its samples, its readings, and that its verdicts follow from the numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cfo_lib.study import meng, meng_claims
from cfo_lib.study.meng_readings import Runner
from cfo_lib.study.runs import grid

PUBLISHED = Path(__file__).parents[1] / "data" / "published"
TABLE, BEST_SIZE = (pd.read_csv(PUBLISHED / f"meng_{name}.csv") for name in ("table1", "fig5"))
SMALL = {"steps": 250, "n_probes": 12}


def test_scaling_is_fitted_on_the_training_rows_alone():
    draws = [meng.samples("f2", run, reading="targets in [0.1, 0.9]") for run in range(10)]
    for data in draws:
        assert data.train_inputs.shape == (100, 8) and data.test_inputs.shape == (50, 8)
        assert (data.train_targets.min(), data.train_targets.max()) == pytest.approx((0.1, 0.9))
        assert np.corrcoef((data.test_inputs**2).sum(axis=1), data.test_targets)[0, 1] == pytest.approx(1)
    assert max(data.test_targets.max() for data in draws) > 0.9


@pytest.mark.parametrize("change", meng.CHANGES)
def test_a_change_is_dropped_only_for_methods_that_it_leaves_alone(change):
    for method in meng.METHODS:
        if meng.effective(change, method) == "primary":
            assert meng.measure(method, "f3", 0, reading=change, **SMALL) == meng.measure(
                method, "f3", 0, **SMALL
            )
    assert meng.effective(change, *meng.METHODS) == change


def test_remembered_runs_equal_direct_ones_and_fresh_runs_are_new():
    runner = Runner(steps=210, n_probes=4)
    screened = runner.screen(
        ["primary", "linear output", "switch at step 200 + β = 1 + BP with momentum"], runs=2, long_runs=1
    )
    for row in screened.iloc[::7].itertuples():
        about = {"hidden": row.hidden, "reading": row.reading, "steps": 210, "n_probes": 4}
        assert meng.measure(row.method, row.function, row.run, **about)["E2"] == row.E2
    first = screened.query("reading == 'linear output' and method == 'BP' and function == 'f1'").E1.mean()
    fresh = runner.confirm(meng_claims.table1(TABLE.head(1).assign(published=first))[:1], screened, runs=3)
    assert len(fresh) >= 3 and not set(fresh.run) & set(screened.run)


def runs_as_the_paper_describes():
    runs = pd.DataFrame(grid(function=meng.FUNCTIONS, method=meng.METHODS, hidden=meng.SIZES, run=range(30)))
    noise = 1 + (runs.run - 14.5) / 300
    table = TABLE.pivot(index=["function", "method"], columns="error", values="published")
    runs = runs.join(table, on=["function", "method"])
    runs["E1"] *= noise
    runs["E2"] *= noise * runs.hidden.map(lambda size: 0.5 if size == 11 else 1)
    rank = runs.method.map({"CFO-BP": 1, "CFO": 2, "PSO-BP": 3, "BP": 4}) * noise
    return runs.assign(after_400=runs.E1 * 1.1, after_50=rank, at_equal_work=rank, work_to_goal=rank)


def failing(runs, table=TABLE, best_size=BEST_SIZE):
    no_others = runs.head(0).assign(reading="", seeds="", confirms="")
    at_seven = meng_claims.verdicts(
        meng_claims.table1(table) + meng_claims.fig3(), runs[runs.hidden == 7], no_others
    )
    by_size = meng_claims.verdicts(meng_claims.fig4() + meng_claims.fig5(best_size), runs, no_others)
    return {verdict.id for verdict in at_seven + by_size if verdict.verdict != "holds"}


def test_runs_that_match_the_paper_pass_every_claim():
    assert len(TABLE) == 32 and failing(runs_as_the_paper_describes()) == set()


def test_changing_a_published_number_turns_its_verdict():
    table = TABLE.assign(published=TABLE.published.mask(TABLE.published == 3.84e-3, 5e-3))
    turned = failing(runs_as_the_paper_describes(), table, BEST_SIZE.assign(published=9))
    assert turned == {"meng-table1-f3-e1-cfo", "meng-fig5-best-size"}


@pytest.mark.parametrize(
    ("rows", "column", "factor", "turned"),
    [
        ("method == 'BP' and function == 'f4'", "E2", 0.01, {"table1-f4-e2-bp", "table1-f4-ordering"}),
        ("method == 'CFO-BP'", "after_400", 100, {"fig3-ordering", "fig3-plateau"}),
        ("method == 'BP'", "after_400", 0.005, {"fig3-bp-stalls"}),
        ("method == 'CFO'", "after_50", 2, {"fig3-cfo-beats-pso"}),
        ("method == 'BP'", "at_equal_work", 0.1, {"fig3-equal-work"}),
        ("method == 'CFO-BP' and hidden == 19", "work_to_goal", np.inf, {"fig4-ordering"}),
        ("method == 'CFO'", "work_to_goal", 9, {"fig4-cfo-like-pso-bp"}),
        ("method == 'CFO-BP' and hidden != 7", "E2", 20, {"fig5-ordering", "fig5-best-size"}),
    ],
)
def test_changing_the_runs_turns_the_verdicts_about_them(rows, column, factor, turned):
    runs = runs_as_the_paper_describes()
    runs.loc[runs.eval(rows), column] *= factor
    assert failing(runs) == {f"meng-{name}" for name in turned}
