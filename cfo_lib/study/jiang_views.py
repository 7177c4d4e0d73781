"""The table and the figure that Jiang's Tables 1, 2 and 4 share."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from cfo_lib.publish import plots
from cfo_lib.study.jiang import METHODS, TASKS
from cfo_lib.study.jiang_claims import rows
from cfo_lib.study.stats import central, number, wilson


def rate_text(successes: pd.Series) -> str:
    """A rate with its Wilson interval."""
    low, high = wilson(int(successes.sum()), len(successes))
    return f"{successes.mean():.1%} [{low:.1%}, {high:.1%}]"


def spread_text(values: pd.Series) -> str:
    """A median with the central 95% of the runs."""
    low, middle, high = map(number, central(values))
    return f"{middle} [{low}, {high}]"


def beside_published(runs: pd.DataFrame, published: pd.DataFrame, task: str) -> pd.DataFrame:
    columns = {}
    for row in rows(published, task):
        own = runs[runs.method == row.method]
        won = own[own.success]
        columns[f"{row.method}, published"] = [f"{row.rate:.0%}", f"{row.steps:,}", "", "", "", ""]
        columns[f"{row.method}, ours"] = [
            rate_text(own.success),
            number(won.steps.mean()) if len(won) else "no success",
            spread_text(won.steps) if len(won) else "no success",
            number(own.steps.sum() / len(won)) if len(won) else "no success",
            number(won.work.mean()) if len(won) else "no success",
            spread_text(own.loss) if np.isfinite(own.loss.median()) else "diverges",
        ]
    measures = ["Convergence rate", "Mean steps of a success", "Median steps of a success"]
    measures += ["Steps per success, failures included", "Mean work of a success", "Median final E"]
    return pd.DataFrame(columns, index=pd.Index(measures, name="Measure"))


def timings(runs: pd.DataFrame, published: pd.DataFrame, task: str) -> pd.DataFrame:
    ours = 1000 * runs.groupby("method").seconds.median()
    table = [(row.method, row.seconds, ours[row.method]) for row in rows(published, task)]
    return pd.DataFrame(table, columns=["Method", "Published (s)", "Our median run (ms)"])


def progress(runs: pd.DataFrame, published: pd.DataFrame, task: str) -> tuple[Figure, pd.DataFrame]:
    """The share of runs at the goal by steps and by work, and the share that end below each E."""
    figure, axes = plots.figure(1, 3, width=plots.PAGE, height=2.4, sharey=True)
    curves = []
    for ax, column in zip(axes, ["steps", "work", "loss"], strict=True):
        ends = np.unique(runs[column][np.isfinite(runs[column])])
        x = np.unique(
            [*ends[:: 1 + len(ends) // 300], *ends[-1:], TASKS[task].goal if column == "loss" else 0]
        )
        for method in METHODS:
            own = runs[runs.method == method]
            counted = own[column] if column == "loss" else own[column][own.success]
            share = np.searchsorted(np.sort(counted), x, side="right") / len(own)
            ax.step(x, share, where="post", label=method, **plots.style(method) | {"marker": ""})
            curves.append(pd.DataFrame({"measure": column, "method": method, "value": x, "share": share}))
    for row in rows(published, task):
        look = plots.PUBLISHED | {"markerfacecolor": plots.colour(row.method), "markersize": 10}
        look |= {"markerfacecolor": "white"} if row.method == "BP" else {}
        axes[0].plot(row.steps, row.rate, label=f"{row.method}, published", **look)
    axes[2].axvline(TASKS[task].goal, color=plots.GREY, linewidth=0.8, linestyle="--", label="Goal")
    axes[0].set(title="(a) At the goal, by steps", xlabel="Learning steps", ylabel="Share of runs")
    axes[1].set(title="(b) At the goal, by work", xlabel="Work (evaluations of E)", ylim=(-0.04, 1.04))
    axes[2].set(title="(c) Ending at or below E", xlabel="Final error E", xscale="log")
    axes[0].yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(handles=[*axes[0].lines, axes[2].lines[-1]], loc="outside lower center", ncols=5)
    return figure, pd.concat(curves, ignore_index=True)
