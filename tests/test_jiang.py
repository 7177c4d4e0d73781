"""Jiang's tasks and runs against independent calculations, and the claims against made-up runs."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cfo_lib.study import jiang, jiang_claims, jiang_views
from cfo_lib.study.jiang import CHOICES, METHODS, PRIMARY, TASKS, Reading, bearing
from cfo_lib.study.runs import seeded

DATA = Path(__file__).parents[1] / "data" / "published"
PUBLISHED = pd.read_csv(DATA / "jiang_tables.csv")
NO_OTHERS = pd.DataFrame(columns=["task", "method", "reading", "seeds"])


def error(task, weights):
    """Equation (1) for one hidden layer, in plain NumPy."""
    problem = TASKS[task].problem()
    values = problem.inputs
    for matrix, biases in problem.network.layers(weights):
        values = 1 / (1 + np.exp(-(values @ matrix + biases)))
    return ((problem.targets - values) ** 2).sum() / 2


def test_the_tasks_are_the_papers():
    found = [(t.problem().n_weights, t.goal, t.max_steps, t.limit, t.shrink) for t in TASKS.values()]
    assert found == [(9, 0.01, 1000, 10, 0.2), (13, 0.01, 2000, 5, 0.1), (71, 0.05, 5000, 20, 0.3)]
    xor, curve, mapping = TASKS.values()
    assert [a != b for a, b in xor.inputs] == list(xor.targets[:, 0])
    expected = [math.exp(-k / 10) * math.sin(2 * math.pi * k / 10) for k in range(11)]
    assert curve.targets[:, 0] == pytest.approx(expected, abs=1e-9)
    patterns = pd.read_csv(DATA / "jiang_patterns.csv")
    assert np.array_equal(mapping.inputs, patterns.filter(like="x"))
    assert np.array_equal(mapping.problem().targets, patterns.filter(like="y"))


def test_scaled_targets_span_the_range_and_outputs_are_scaled_back():
    task, weights = TASKS["curve"], np.linspace(-2, 2, 13)
    problem = task.problem()
    assert (problem.targets.min(), problem.targets.max()) == pytest.approx((0.1, 0.9))
    slope, intercept = np.polyfit(problem.targets[:, 0], task.targets[:, 0], 1)
    raw = problem.network.predict(weights, task.inputs)
    assert task.outputs(weights, task.inputs) == pytest.approx(intercept + slope * raw)


def test_no_run_gets_under_the_floor_and_bp_comes_close():
    floor = sum((math.exp(-x) * math.sin(2 * math.pi * x)) ** 2 for x in (0.6, 0.7, 0.8, 0.9)) / 2
    assert TASKS["curve"].floor == pytest.approx(floor)
    runs = jiang.experiment(jiang.cases(["curve"], METHODS, [Reading("unscaled", budget=10)], 5))
    assert floor <= runs.loss.min() < floor + 0.005


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("method", METHODS)
def test_a_row_reports_the_error_of_the_trained_network(task, method):
    row, weights = jiang.one_run(task, method, run=3), jiang.trained(task, method, run=3).weights
    assert row["loss"] == pytest.approx(error(task, weights), rel=1e-5)
    assert row["success"] == (row["loss"] <= TASKS[task].goal)


def chaos_as_printed(run):
    """Steps 1 to 9 on XOR, a point at a time. Returns the step that reaches the goal, if any, and E."""
    rng = seeded("jiang", 0, "primary", "xor", "Chaos", run)
    z = (1 - 1e-5) * rng.random() + 1e-5 * rng.random(9)
    a, b, least, idle = np.full(9, -10.0), np.full(9, 10.0), math.inf, 0
    for step in range(1, 1001):
        z = 4 * z * (1 - z)
        weights = a + z * (b - a)
        loss, idle = error("xor", weights), idle + 1
        if loss < least:
            best, least, idle = weights, loss, 0
        if least <= 0.01:
            return step, least
        if idle == 200:
            a, b, idle = np.maximum(a, best - 0.2 * (b - a)), np.minimum(b, best + 0.2 * (b - a)), 0
    return None, least


def test_chaos_runs_stop_at_the_same_step_as_the_printed_algorithm():
    runs = jiang.experiment(jiang.cases(["xor"], ["Chaos"], [PRIMARY], 12))
    expected, errors = zip(*map(chaos_as_printed, range(12)), strict=True)
    assert list(runs.loss[~runs.success]) == pytest.approx([e for e in errors if e > 0.01], rel=1e-5)
    assert 0 < expected.count(None) < 12
    assert list(runs.success) == [step is not None for step in expected]
    assert list(runs.steps) == list(runs.work) == [step or 1000 for step in expected]


def test_work_counts_three_for_a_bp_step_and_every_weight_for_a_sweep():
    bp = jiang.one_run("mapping", "BP")
    assert bp["success"] and bp["work"] == 1 + 3 * bp["steps"]
    sweeps = jiang.experiment(jiang.cases(["xor"], ["Chaos"], [Reading(step="sweep")], 10))
    assert sweeps.success.any() and not sweeps.success.all()
    assert (np.ceil(sweeps.work / 9) == sweeps.steps).all()
    assert (sweeps.work[~sweeps.success] == 9000).all()


def test_a_search_that_collapses_early_is_charged_its_whole_budget():
    reading = Reading(patience=20, budget=10)
    assert jiang.trained("curve", "Chaos", reading).work[-1] < 20_000
    assert jiang.one_run("curve", "Chaos", reading)["steps"] == 20_000


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("task", ["xor", "curve"])
def test_exactly_the_choices_said_to_bear_on_a_run_change_it(task, method):
    def outcomes(reading):
        rows = (jiang.one_run(task, method, reading, run=run) for run in range(4))
        return [(row["steps"], row["loss"]) for row in rows]

    others = {name: values[1] for name, values in CHOICES.items()} | {"carrier": "uniform", "seed_spread": 1}
    base = Reading(momentum=0.1)  # slow enough to run into the budget
    changes = {
        name for name, value in others.items() if outcomes(replace(base, **{name: value})) != outcomes(base)
    }
    assert changes == set(bearing(task, method))


def test_every_reading_has_a_label_of_its_own():
    every = jiang.readings(**CHOICES)
    assert every[0] == PRIMARY
    assert len({reading.label() for reading in every}) == len(every)


def test_an_experiment_runs_equivalent_cases_once_and_keeps_seconds_out():
    runs = jiang.experiment(jiang.cases(["xor"], METHODS, jiang.readings(patience=[200, 20]), 2))
    assert list(runs.reading) == ["primary"] * 4 + ["patience 20"] * 2
    assert "seconds" not in runs


def test_fresh_seeds_and_another_seed_give_other_runs():
    choices = [{}, {"seeds": "screen"}, {"seeds": "fresh"}, {"seed": 1}]
    assert len({jiang.one_run("curve", "Chaos", **which)["loss"] for which in choices}) == 4


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: jiang.trained("parity", "BP"), "task must be"),
        (lambda: jiang.trained("xor", "bp"), "method"),
        (lambda: Reading(targets="raw"), "targets"),
        (lambda: Reading(budget=0), "budget"),
        (lambda: jiang.cases(TASKS, METHODS, [PRIMARY], 0), "number of runs"),
    ],
)
def test_bad_settings_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def made_up(task, method, rate, steps, cost=1.0, **columns):
    """100 runs with this rate, whose successes take about `steps`."""
    success, limit = np.arange(100) < round(100 * rate), TASKS[task].max_steps
    taken = np.where(success, steps * (0.8 + 0.1 * (np.arange(100) % 5)), limit)
    runs = {"run": range(100), "success": success, "steps": taken, "work": cost * taken}
    loss = TASKS[task].goal * np.where(success, 0.9, 10)
    return pd.DataFrame(
        {"task": task, "method": method, "reading": "primary", **runs, "loss": loss} | columns
    )


def as_published(**columns):
    """Runs that give every published number, with work in proportion to the seconds."""
    rows = PUBLISHED.itertuples()
    return pd.concat(made_up(r.task, r.method, r.rate, r.steps, r.seconds / r.steps, **columns) for r in rows)


def ledger(published, runs, others=NO_OTHERS):
    return {v.id: v for task in TASKS for v in jiang_claims.table_verdicts(published, task, runs, others)}


def having(verdict, rows):
    return {name for name, row in rows.items() if row.verdict == verdict}


def test_the_papers_own_numbers_hold_and_each_has_a_row():
    rows = ledger(PUBLISHED, as_published())
    numbers = {
        f"jiang-table{t}-{m}-{n}"
        for t in "124"
        for m in ("bp", "chaos")
        for n in ("steps", "seconds", "rate")
    }
    assert numbers < set(rows)
    assert having("untestable", rows) == {name for name in numbers if name.endswith("seconds")}
    assert having("holds", rows) == set(rows) - having("untestable", rows)


@pytest.mark.parametrize("index", PUBLISHED.index)
@pytest.mark.parametrize("column", ["steps", "rate", "seconds"])
def test_changing_a_published_number_turns_its_verdict_alone(index, column):
    changed, row = PUBLISHED.copy(), PUBLISHED.loc[index]
    changed.loc[index, column] = 0.2 if column == "rate" else 2 * row[column]
    name = "time-ratio" if column == "seconds" else f"{row.method.lower()}-{column}"
    assert having("not-reproduced", ledger(changed, as_published())) == {f"jiang-table{row.table}-{name}"}


def with_xor_chaos(rate, steps):
    runs = as_published()
    return pd.concat(
        [runs.query("task != 'xor' or method == 'BP'"), made_up("xor", "Chaos", rate, steps, 1.5 / 800)]
    )


def test_changing_the_runs_turns_verdicts_and_the_note_names_the_side():
    rows = ledger(PUBLISHED, with_xor_chaos(0.4, 300))
    turned = {f"jiang-table1-{name}" for name in ["chaos-steps", "chaos-rate", "time-ratio", "rate-order"]}
    assert having("not-reproduced", rows) == turned
    assert "ours is worse" in rows["jiang-table1-chaos-rate"].note
    assert "ours is better" in rows["jiang-table1-chaos-steps"].note


@pytest.mark.parametrize(("fresh", "verdict"), [(0.96, "conditional"), (0.4, "not-reproduced")])
def test_another_reading_counts_only_if_fresh_seeds_confirm_it(fresh, verdict):
    others = pd.concat(
        made_up("xor", "Chaos", rate, 800, reading="patience 500", seeds=seeds)
        for rate, seeds in [(0.96, "screen"), (fresh, "fresh")]
    )
    rows = ledger(PUBLISHED, with_xor_chaos(0.4, 800), others)
    assert rows["jiang-table1-chaos-rate"].verdict == verdict
    assert rows["jiang-table1-rate-order"].verdict == "not-reproduced"  # BP's half of that reading is missing


def test_agreeing_readings_are_planned_for_fresh_seeds_with_the_simplest_first():
    rates = {"budget ×10, patience 50": 0.96, "patience 20": 0.3, "recentred box": 0.9}
    screened = pd.concat(
        made_up("xor", "Chaos", rate, 800, reading=name, seeds="screen") for name, rate in rates.items()
    )
    claim = next(c for c in jiang_claims.table_claims(PUBLISHED, "xor") if c.id.endswith("chaos-rate"))
    planned = pd.DataFrame(jiang_claims.confirmations([claim], screened, 7))
    assert list(planned.reading) == [Reading(box="recentred")] * 200 + [Reading(budget=10, patience=50)] * 7
    assert set(planned.seeds) == {"fresh"}


def test_agreement_under_changed_parameters_is_not_called_primary():
    rows = jiang_claims.table_verdicts(PUBLISHED, "xor", as_published(), NO_OTHERS, Reading(patience=7))
    assert (rows[2].verdict, rows[2].reading) == ("conditional", "patience 7")


@pytest.mark.parametrize(
    ("mean", "expected"),
    [("successful", "200"), ("all", "600 with 50% converging"), ("per success", "1,200 with 50% converging")],
)
def test_the_three_means(mean, expected):
    steps = jiang_claims.table_claims(PUBLISHED, "xor")[0]
    assert steps.judge(made_up("xor", "BP", 0.5, 200, mean=mean)).ours == expected


def test_running_out_of_steps_is_no_agreement():
    runs = made_up("xor", "BP", 0, 200, mean="all")
    assert not jiang_claims.table_claims(PUBLISHED.assign(steps=1000), "xor")[0].judge(runs).agrees


@pytest.mark.parametrize(
    "claim", [jiang_claims.LESS_TIME, jiang_claims.HIGHER_RATE, jiang_claims.LARGER_NETWORKS]
)
def test_a_conclusion_turns_when_one_task_goes_against_it(claim):
    assert claim.verdict(as_published(growth=2), NO_OTHERS).verdict == "holds"
    assert claim.verdict(with_xor_chaos(0.3, 800).assign(growth=2), NO_OTHERS).verdict == "not-reproduced"


@pytest.mark.parametrize(("rate", "verdict"), [(0.05, "holds"), (0, "not-reproduced")])
def test_the_fitted_curve_needs_one_good_run_in_ten(rate, verdict):
    runs = made_up("curve", "Chaos", rate, 1500)
    assert jiang_claims.FITTED_CURVE.verdict(runs, NO_OTHERS).verdict == verdict
    assert jiang_claims.learnable(made_up("mapping", "BP", rate, 100)).verdict == verdict


@pytest.mark.parametrize(("arcsine", "verdict"), [(0.5, "holds"), (0.9, "not-reproduced")])
def test_chaos_helps_only_if_it_beats_both_controls(arcsine, verdict):
    rates = {"logistic": 0.9, "uniform": 0.5, "arcsine": arcsine}
    runs = pd.concat(
        made_up(t, "Chaos", rate, 500, carrier=name) for t in TASKS for name, rate in rates.items()
    )
    assert jiang_claims.CHAOS_HELPS.decide(runs).verdict == verdict


def test_the_exact_refutations_turn_with_their_premises():
    assert jiang_claims.run_counts(PUBLISHED).note.endswith("96% of 20 or 78% of 10 or 97% of 10")
    assert jiang_claims.run_counts(PUBLISHED).verdict == "refuted"
    assert jiang_claims.run_counts(PUBLISHED.assign(runs=100)).verdict == "holds"
    assert jiang_claims.reachable_goal(TASKS["curve"]).verdict == "refuted"
    assert jiang_claims.reachable_goal(replace(TASKS["curve"], goal=0.3)).verdict == "untestable"


def test_the_shared_table_and_figure_show_the_runs():
    runs = pd.concat([made_up("xor", "BP", 0.5, 200, 3), made_up("xor", "Chaos", 0, 800)], ignore_index=True)
    table = jiang_views.beside_published(runs, PUBLISHED, "xor")
    assert list(table["BP, ours"].str.split().str[0]) == ["50.0%", "200", "200", "1,200", "600", "0.0545"]
    assert list(table["Chaos, published"][:2]) == ["96%", "800"]
    shares = jiang_views.progress(runs, PUBLISHED, "xor")[1].set_index(["measure", "method", "value"]).share
    assert (shares["steps", "BP", 200], shares["steps", "BP", 1000], shares["steps", "Chaos", 1000]) == (
        0.3,
        0.5,
        0,
    )
