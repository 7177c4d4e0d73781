"""Small pictures of figures and tables, for the index."""

import io
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd
from IPython.display import Image as Shown
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from pylatexenc.latex2text import LatexNodes2Text

from cfo_lib.publish.pictures import portable_png
from cfo_lib.publish.plots import GREY, INK, PALE
from cfo_lib.publish.tables import MATH, cell_text

ACROSS = 3
WIDTH, HEIGHT = 360, 240  # pixels of one thumbnail, shown at two thirds of that
ROWS, CHARACTERS = 8, 54  # as much of a table as fits


def thumbnails(items: pd.DataFrame) -> Iterator[Shown]:
    """Rows of thumbnails of `Report.all_items()`."""
    shown = sorted(items.itertuples(), key=lambda item: item.name != item.notebook)
    for start in range(0, len(shown), ACROSS):
        row = shown[start : start + ACROSS]
        figure = Figure(figsize=(len(row) * WIDTH / 100, HEIGHT / 100))
        for place, item in enumerate(row):
            _tile(figure.add_axes(((place + 0.01) / len(row), 0.1, 0.96 / len(row), 0.89)), item)
        full, small = io.BytesIO(), io.BytesIO()
        figure.savefig(full, format="png", dpi=100)
        # Coarse colours make the file a fraction of the size.
        Image.open(full).convert("RGB").point(lambda level: round(level / 17) * 17).save(small, "png")
        names = ", ".join(str(item.name) for item in row)
        yield Shown(
            portable_png(small.getvalue()), width=len(row) * WIDTH * 2 // 3, alt=f"Thumbnails of {names}"
        )


def _tile(ax: Axes, item: Any) -> None:
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=PALE)
    ax.set_xlabel(item.name, loc="left", color=GREY, fontsize=10, labelpad=3)
    if item.kind == "seconds":  # drawing it would change the index at every run
        ax.text(0.5, 0.5, "Measured time:\nsee the notebook", color=GREY, size=12, ha="center", va="center")
    elif item.picture:
        inner = ax.inset_axes((0.02, 0.02, 0.96, 0.96))
        with Image.open(item.picture) as picture:
            picture.seek(getattr(picture, "n_frames", 1) // 2)
            inner.imshow(picture.convert("RGB"))
        inner.set_axis_off()
    else:
        _table(ax, pd.read_csv(item.data, nrows=ROWS, keep_default_na=False, na_values=[""]))


def _table(ax: Axes, table: pd.DataFrame) -> None:
    """The top left corner of a table."""
    used = 1
    for name, values in table.items():
        if (room := min(CHARACTERS - used - 1, 18)) < 6:
            break
        cells = [_plain(value, room) for value in [str(name).partition("Unnamed: ")[0], *values]]
        for row, cell in enumerate(cells):
            place = used / CHARACTERS, 0.92 - row / (ROWS + 1.6)
            ax.text(
                *place, cell, family="DejaVu Sans Mono", size=7.5, color=INK, va="center", parse_math=False
            )
        used += max(map(len, cells)) + 2
    ax.axhline(0.868, 0.02, 0.98, color=INK, linewidth=0.6)


def _plain(value: Any, room: int) -> str:
    text = re.sub(r"\\frac(?!\{\w+\}\{\w+\})[^$]*", "…", cell_text(value))  # on one line it would mislead
    text = MATH.sub(lambda formula: LatexNodes2Text().latex_to_text(formula[0]), text)
    return text if len(text) <= room else f"{text[: room - 1]}…"
