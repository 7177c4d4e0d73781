"""What Report saves, read back by independent readers: pandas, Pillow, a Markdown parser and pdflatex."""

import io
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.animation import FuncAnimation
from matplotlib.figure import Figure
from PIL import Image

from cfo_lib.publish import Report, pictures, tables
from cfo_lib.publish.layout import CompendiumError

AWKWARD = [
    r"50% of a_b & #1 {x} ~ ^ \input{y}",
    "[1, 2] *not bold* `x` <b>|</b> [a](b) &amp;",
    "$5 or $6",
    "α β ≤ ≥ × − ± √ ≈ ∞ → 10⁻⁵ x₁ xᵢ Δ ‖w‖ ½ ° é – — “q” 孟",
]


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.setenv("CFO_ROOT", str(tmp_path))
    monkeypatch.delenv("CFO_OUT", raising=False)
    return Report("demo")


def test_runs_come_back_bit_for_bit(report):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=300) * 10.0 ** rng.integers(-200, 200, 300), "repair": "None"})
    rows.loc[0, "x"] = np.nan
    report.runs(rows)
    pd.testing.assert_frame_equal(Report("other").results("demo"), rows, check_exact=True)


def test_mistakes_are_explained(report, tmp_path, monkeypatch):
    rows = pd.DataFrame({"x": [1]})
    with pytest.raises(ValueError, match="file name"):
        report.runs(rows, "../up")
    with pytest.raises(ValueError, match="kind must be"):
        report.runs(rows, kind="second")
    with pytest.raises(ValueError, match="letters only"):
        report.macros(f1=2)
    with pytest.raises(FileNotFoundError, match="run that one first"):
        report.results("absent")
    report.table(rows, "A table.")
    with pytest.raises(ValueError, match="already a table"):
        report.figure(Figure(figsize=(1, 1)), rows, "A figure whose CSV would replace the table's.")
    monkeypatch.setenv("CFO_OUT", str(tmp_path))
    with pytest.raises(CompendiumError, match="only `cfo reproduce` writes there"):
        Report("demo")


def test_the_png_has_the_pixels_that_matplotlib_draws():
    figure, plain = Figure(figsize=(2, 1)), io.BytesIO()
    figure.subplots().plot([0, 2, 1])
    ours = Image.open(io.BytesIO(pictures.render(figure)["png"]))
    figure.savefig(plain, format="png", dpi=300)
    assert np.array_equal(ours, Image.open(plain).convert("RGB"))


def test_no_file_depends_on_how_pillow_compresses(monkeypatch):
    def render():
        figure = Figure(figsize=(1, 1))
        figure.subplots().imshow(np.arange(16).reshape(4, 4))
        return pictures.render(figure)

    usual, save = render(), Image.Image.save
    monkeypatch.setattr(
        Image.Image, "save", lambda *args, **kwargs: save(*args, **{"compress_level": 1} | kwargs)
    )
    assert render() == usual


def test_no_file_depends_on_the_last_bit_of_the_layout():
    def render(left):
        figure = Figure(figsize=(1, 1))
        figure.add_axes((left, 0.25, 0.5, 0.5)).plot([0, 2, 1])
        return pictures.render(figure)

    files = render(0.3)
    assert render(0.3 + 1e-15) == files != render(0.31)
    (name,) = set(re.findall(rb'clip-path="url\(#(.*?)\)"', files["svg"]))
    assert b'<clipPath id="%s">' % name in files["svg"]


def test_an_animation_keeps_its_frames(report, tmp_path):
    figure = Figure(figsize=(1, 1))
    animation = FuncAnimation(
        figure, lambda frame: figure.set_facecolor(str(frame / 4)) or figure.suptitle(frame), frames=3
    )
    report.animation(animation, pd.DataFrame({"frame": range(3)}), "Three frames.", "moving")
    with Image.open(Report("index").all_items().picture[0]) as gif:
        assert gif.n_frames == 3


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (12569.09, "12,569"),
        (999.99, "1,000"),
        (0.123456, "0.1235"),
        (-1.234e-5, "−1.23×10⁻⁵"),
        (2.5e7, "2.50×10⁷"),
        (0.0, "0"),
        (np.int64(150000), "150,000"),
        (np.nan, ""),
        (-np.inf, "−∞"),
        (np.True_, "yes"),
    ],
)
def test_numbers_are_rounded_for_the_eye(value, text):
    assert tables.cell_text(value) == text


def test_a_named_index_is_kept_and_a_counter_is_not():
    rows = pd.DataFrame({"method": ["a", "b"], "x": [1, 2]})
    assert tables.to_csv(rows[1:]) == "method,x\nb,2\n"
    assert (
        tables.to_csv(rows.groupby("method").agg({"x": ["min", "max"]}))
        == "method,x min,x max\na,1,1\nb,2,2\n"
    )


def test_text_stays_text_in_a_markdown_table():
    tokens = MarkdownIt().enable("table").parse(tables.to_markdown(pd.DataFrame({"text": AWKWARD})))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert ["".join(piece.content for piece in cell if piece.type == "text") for cell in cells] == [
        "text",
        *AWKWARD,
    ]


def test_text_stays_text_in_latex_and_mathematics_stays_mathematics():
    assert tables.latex_text("5% of $x_1^2$ & α") == r"5\% of $x_1^2$ \& \ensuremath{\alpha}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_tables_compile_and_fit_the_page(tmp_path):
    prose = "The published value lies outside our interval under every reading that we tried. " * 2
    examples = [
        pd.DataFrame({"α": [*AWKWARD, r"$\|x\| ≤ √2 × α$"], "x": 1e-7}),
        pd.DataFrame({"claim": [prose] * 30, "ours": 0.5, "verdict": "not reproduced", "note": prose}),
        pd.DataFrame(np.full((3, 9), 1.234e-5), columns=[f"training error {i}" for i in range(9)]),
    ]
    body = "\n\n".join(
        rf"{tables.latex_text(AWKWARD[-1])}\par\noindent{tables.to_latex(table)}" for table in examples
    )
    preamble = r"\documentclass{article}\usepackage{amsmath,amssymb,array,booktabs,longtable}"
    (tmp_path / "all.tex").write_text(
        rf"{preamble}\begin{{document}}{body}\end{{document}}", encoding="ascii"
    )
    log = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "all"], cwd=tmp_path, capture_output=True, text=True
    )
    assert log.returncode == 0, log.stdout
    assert "Overfull" not in log.stdout
