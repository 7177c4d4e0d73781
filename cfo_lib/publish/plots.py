"""The house style: journal sizes, and one colour, dash and marker for each method throughout."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

COLUMN, PAGE = 3.5, 7.0  # inches
INK, GREY, PALE = "#222222", "#777777", "#DDDDDD"

# Colours that colour-blind readers can tell apart. In grey, the dashes and markers differ.
_VERMILION, _ORANGE, _BLUE, _SKY = "#D55E00", "#E69F00", "#0072B2", "#56B4E9"
_GREEN, _PINK, _WINE, _INDIGO, _OLIVE = "#009E73", "#CC79A7", "#882255", "#332288", "#999933"
_DASH, _DOT, _DASH_DOT, _LONG = (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.3, 1, 1.3)), (0, (8, 2))
_STYLES = {
    "CFO": (_VERMILION, _DASH, "o"),
    "CFO, Formato": (_ORANGE, "-", "D"),
    "CFO-BP": (_WINE, "-", "D"),
    "PSO": (_BLUE, _DASH_DOT, "s"),
    "PSO-BP": (_BLUE, _DASH_DOT, "s"),
    "CPSO": (_SKY, _LONG, "v"),
    "GSO": (_GREEN, _DOT, "^"),
    "BP": (INK, _DOT, "^"),
    "Chaos": (_PINK, "-", "o"),
    "Random": (GREY, _LONG, "x"),
    "Random-BP": (GREY, _LONG, "x"),
    "Restarted CFO": (_INDIGO, "-", "P"),
    "Our trainer": (_INDIGO, "-", "P"),
    "dual_annealing": (_OLIVE, _DASH, "h"),
}
PUBLISHED: dict[str, Any] = {"color": "black", "marker": "*", "markersize": 8, "linestyle": "none"}
PUBLISHED |= {"zorder": 5, "markerfacecolor": "white", "markeredgewidth": 0.8}

_HOUSE: Any = {
    "font.family": "DejaVu Sans",  # ships with matplotlib, so it is the same everywhere
    "font.size": 8,
    "axes.titlesize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "grid.color": PALE,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "figure.labelsize": 8,
    "figure.titlesize": 8,
}


def figure(
    rows: int = 1, columns: int = 1, *, width: float = COLUMN, height: float = 2.6, **options: Any
) -> tuple[Figure, Any]:
    plt.rcParams.update(_HOUSE)
    return plt.subplots(rows, columns, figsize=(width, height), layout="constrained", **options)


def style(method: str) -> dict[str, Any]:
    """Line properties for a method. One that has none of its own is drawn in grey."""
    return dict(zip(("color", "linestyle", "marker"), _STYLES.get(method, (GREY, "-", ".")), strict=True))


def colour(method: str) -> str:
    return style(method)["color"]


def band(
    ax: Axes, x: ArrayLike, low: ArrayLike, middle: ArrayLike, high: ArrayLike, method: str, **options: Any
) -> None:
    """A method's line, in a band that shows its spread. A short line has a marker on each point."""
    look: dict[str, Any] = (
        style(method) | {"label": method} | ({"marker": ""} if np.size(x) > 15 else {}) | options
    )
    ax.fill_between(x, low, high, color=look["color"], alpha=0.16, linewidth=0)
    ax.plot(x, middle, **look)


def bands(ax: Axes, spread: Any, x: str, **options: Any) -> None:
    """A band for each method of a table made by `stats.spread`."""
    for method, rows in spread.groupby("method", sort=False):
        band(ax, rows[x], rows["low"], rows["median"], rows["high"], method, **options)


def strip(ax: Axes, row: float, values: ArrayLike, method: str) -> None:
    """Every run as a dot along a horizontal row, with a bar at the median."""
    jitter = np.random.default_rng(0).uniform(-0.22, 0.22, np.size(values))
    ax.plot(values, row + jitter, ".", color=colour(method), alpha=0.55, markeredgewidth=0, markersize=4.5)
    ax.plot([np.median(np.asarray(values))] * 2, [row - 0.34, row + 0.34], color=INK, linewidth=1)
