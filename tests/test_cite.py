"""`cfo cite`, the generated pages and the site: on a small made-up compendium, and on the stored one."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import yaml
from compendium import Compendium, clean_environment
from markdown_it import MarkdownIt

from cfo_lib.cli import main
from cfo_lib.publish import Report, contents, plots
from cfo_lib.publish.cite import BIBTEX, cite, items, latex_files
from cfo_lib.publish.layout import CompendiumError
from cfo_lib.publish.records import read_records
from cfo_lib.publish.thumbnails import thumbnails
from cfo_lib.study.claims import Verdict

CHECKOUT = Path(__file__).parents[1]
AWKWARD = r"50% of a_b & {c} #1, \input{x} *here*, with α and $x^2$."
needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("bibtex")), reason="pdflatex is not installed"
)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    root = tmp_path_factory.mktemp("cite") / "a compendium 汇编"
    data = pd.DataFrame({"x": [1, 2], "y": [0.5, 0.25]})

    def draw(report, caption, width):
        figure, ax = plots.figure(width=width, height=1)
        ax.plot(data.x, data.y)
        report.figure(figure, data, caption)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CFO_OUT", str(root))
        patch.setenv("CFO_ROOT", str(root.parent))
        meng, jiang, beyond = map(Report, ["meng_fig2_a", "jiang_table1_b", "beyond_c"])
        draw(meng, AWKWARD, plots.COLUMN)
        meng.table(data, "Time taken.", "seconds", kind="seconds")
        meng.macros(sampleShare="50%", sampleError=1.5e-7)
        meng.finding("A | B, with $|x|$; see [more](beyond_c.ipynb).")
        meng.verdicts(Verdict(str(i), "Meng", "", "", "", verdict="holds") for i in range(2))
        jiang.table(data, "A short table.", "short")
        jiang.table(pd.DataFrame({"n": range(120)}), "A long table.", "long")
        jiang.finding("It is not so.")
        jiang.verdicts([Verdict("j", "Jiang", "", "", "", verdict="refuted")])
        draw(beyond, "Our addition. Something new.", plots.PAGE)
        beyond.finding("Ours works.")
        Report("verdicts").runs(Report("verdicts").all_verdicts(), name="claims")
    for path in root.glob("data/provenance/*.json"):
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"title": f"About {path.stem}"}))
        Compendium(root).add(path.stem, "n = 1")
    readme = (
        "# Title\n\nWhat it is.\n\nHow to run.\n\n## Findings\n\n<!-- findings -->old<!-- /findings -->\n"
    )
    (root / "README.md").write_text(f"{readme}\nThe end.\n")
    return root


@pytest.fixture
def root(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("CFO_ROOT", str(shutil.copytree(sample, tmp_path / sample.name)))
    return tmp_path / sample.name


@pytest.fixture
def pages(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "docs")
    return __import__("build_pages").pages


def script(name, root):
    command = [sys.executable, CHECKOUT / "docs" / name]
    return subprocess.run(command, env=clean_environment(CFO_ROOT=str(root)), capture_output=True, text=True)


def html(markdown):
    return MarkdownIt().enable("table").render(markdown)


def typeset(root, folder):
    """Follow the blocks' own instructions for every figure, table and macro, and return LaTeX's log."""
    everything = [item for record in read_records([root]).values() for item in items(record)]
    blocks = [cite(item.name) for item in everything if item.type != "animation"]
    assert blocks
    text = "\n\n\\clearpage\n".join(blocks)
    for file in re.findall(r"^% Copy (.+) beside your document", text, re.MULTILINE):
        shutil.copy(file, folder)
    packages = sorted(set(",".join(re.findall(r"% Needs \\usepackage\{(.+)\}", text)).split(",")))
    macros = latex_files(root)["figures/macros.tex"]
    uses = [rf"{name}: \{name}{{}}\par" for name in re.findall(r"\\newcommand\{\\(\w+)\}", macros)]
    uses += [rf"\ref{{{label}}}" for label in re.findall(r"\\label\{(.+?)\}", text)]
    (folder / "references.bib").write_text("\n".join(sorted(set(re.findall(r"(?ms)^@.*?^\}", text)))))
    document = [
        rf"\documentclass{{article}}\usepackage{{{','.join(packages)}}}",
        *(macros, r"\begin{document}", text, r"\clearpage", *uses),
        r"\bibliographystyle{plain}\bibliography{references}\end{document}",
    ]
    (folder / "all.tex").write_text("\n".join(document), encoding="utf-8")
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "all"]
    for command in ([*latex, "-draftmode"], ["bibtex", "all"], latex, latex):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout[-2000:]
        assert "Warning--" not in done.stdout
    return done.stdout


def complaints(log):
    return re.findall(r".*(?:Overfull|too large|undefined|multiply|Missing character).*", log)


@needs_latex
def test_every_stored_figure_table_and_macro_compiles_and_fits_the_page(tmp_path):
    assert complaints(typeset(CHECKOUT, tmp_path)) == []


@needs_latex
def test_awkward_text_and_a_long_table_compile(root, tmp_path):
    assert complaints(typeset(root, tmp_path)) == []
    labels = dict(re.findall(r"\\newlabel\{(.+?)\}\{\{(\d+)\}", (tmp_path / "all.aux").read_text()))
    assert [labels[f"tab:jiang_table1_b_{part}"] for part in ("short", "long")] == ["1", "2"]


@pytest.mark.parametrize(
    ("name", "credit", "keys"),
    [
        ("meng_fig2_a", "independent replication of Fig. 2 of Meng et al. (2013)", ["meng2013"]),
        ("jiang_table1_b_short", "not the original authors' own table", ["jiang2010"]),
        ("beyond_c", "in neither Meng et al. (2013) nor Jiang (2010)", ["meng2013", "jiang2010"]),
    ],
)
def test_a_block_says_whose_work_it_is_and_cites_the_right_paper(root, name, credit, keys):
    assert credit in cite(name, "markdown")
    latex = cite(name)
    assert "Our addition" not in latex
    assert re.findall(r"@\w+\{(\w+),", latex) == ["cfocompendium", *keys]
    assert set(re.findall(r"\\cite\{(\w+)\}", latex)) == {"cfocompendium", *keys}


def test_a_caption_stays_text_in_markdown(root):
    assert AWKWARD.replace("&", "&amp;") in html(cite("meng_fig2_a", "markdown"))


def test_only_a_wide_figure_spans_two_columns(root):
    assert r"\begin{figure}" in cite("meng_fig2_a")
    assert r"\begin{figure*}" in cite("beyond_c")


def test_a_notebook_gives_all_its_tables_and_a_path_is_a_name(root):
    assert cite("jiang_table1_b").count(r"\caption") == 2
    assert cite("figures/meng_fig2_a.pdf") == cite("meng_fig2_a")


def test_bad_requests_are_explained(root, capsys):
    assert main(["cite", "meng_fig2_x"]) == 1
    assert "did you mean meng_fig2_a?" in capsys.readouterr().err
    with pytest.raises(CompendiumError, match="latex or markdown"):
        cite("meng_fig2_a", "word")
    (root / "figures/meng_fig2_a.pdf").write_bytes(b"altered")
    with pytest.raises(CompendiumError, match=r"meng_fig2_a\.pdf is missing or altered"):
        cite("meng_fig2_a")


def test_two_notebooks_may_not_share_a_macro(root):
    shutil.copy(root / "data/provenance/meng_fig2_a.json", root / "data/provenance/twin.json")
    with pytest.raises(CompendiumError, match="meng_fig2_a and twin both define the macro sampleShare"):
        latex_files(root)


def test_the_citation_file_the_package_and_bibtex_agree():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    citation = yaml.safe_load((CHECKOUT / "CITATION.cff").read_bytes())
    assert (citation["version"], citation["license"]) == (project["version"], project["license"])
    assert f"version {project['version']}" in BIBTEX[project["name"]]
    for work, entry in zip([citation, *citation["references"]], BIBTEX.values(), strict=True):
        assert work["title"] in re.sub("[{}]", "", entry)


def test_the_reading_order_follows_the_papers():
    names = ["meng_fig2_a", "meng_table1_a", "meng_fig3_a", "proof_a", "jiang_table1_a", "jiang_fig1_a"]
    names += ["jiang_table2_a", "meng_readings", "jiang_readings", "verdicts", "beyond_a"]
    found = contents.sections(sorted([*names, "00_index"]))
    assert [name for section in found.values() for name in section] == names


def test_thumbnails_follow_the_data_but_not_measured_time(root, tmp_path, monkeypatch):
    monkeypatch.setenv("CFO_OUT", str(tmp_path / "out"))
    made = Report("00_index").all_items()
    before = [row.data for row in thumbnails(made)]
    assert len(before) == 2  # five items, three to a row
    (root / "figures/meng_fig2_a_seconds.csv").write_text("x\n9\n")
    assert [row.data for row in thumbnails(made)] == before
    (root / "figures/jiang_table1_b_short.csv").write_text("x\n9\n")
    assert [row.data for row in thumbnails(made)] != before


def test_the_findings_count_the_ledger_and_leave_the_rest_of_the_readme(root):
    assert script("build_pages.py", root).returncode == 0
    readme = (root / "README.md").read_text(encoding="utf-8")
    assert readme.startswith("# Title") and readme.endswith("The end.\n") and "old<" not in readme
    assert "| holds | 2 | 0 |" in readme and "| refuted | 0 | 1 |" in readme
    assert r'A | B, with $\vert x\vert $; see <a href="notebooks/beyond_c.ipynb">' in html(readme)
    assert readme.index("It is not so.") < readme.index("Our additions") < readme.index("Ours works.")
    script("build_pages.py", root)
    assert (root / "README.md").read_text(encoding="utf-8") == readme


def test_the_gallery_has_verdicts_and_does_not_vary_with_measured_time(root, pages):
    gallery = pages(root)["figures/README.md"]
    assert "2 hold" in gallery and "1 is refuted" in gallery
    (root / "figures/meng_fig2_a_seconds.md").write_text("| other |\n")
    assert pages(root)["figures/README.md"] == gallery


def test_the_manual_shows_the_stored_tables(root, pages):
    (root / "figures/demo.md").write_text("| new \\1 |\n")
    (root / "docs").mkdir(exist_ok=True)
    page = "Before.\n<!-- figures/demo.md -->{}<!-- /figures/demo.md -->\nAfter.\n"
    (root / "docs/demo.md").write_text(page.format("\n| old |\n"))
    assert pages(root)["docs/demo.md"] == page.format("\n\n| new \\1 |\n\n")


def test_a_readme_without_markers_is_an_error(root):
    (root / "README.md").write_text("# Title\n")
    done = script("build_pages.py", root)
    assert done.returncode == 1 and "one pair of markers" in done.stderr


def test_the_stored_pages_are_up_to_date(pages):
    stale = [
        path
        for path, text in pages(CHECKOUT).items()
        if not (CHECKOUT / path).is_file() or (CHECKOUT / path).read_text(encoding="utf-8") != text
    ]
    assert not stale, "run `python docs/build_pages.py`"


def test_links_between_pages_and_notebooks_lead_somewhere():
    texts = {
        page: page.read_text(encoding="utf-8")
        for pattern in ("*.md", "docs/*.md", "figures/README.md")
        for page in CHECKOUT.glob(pattern)
    }
    for page in CHECKOUT.glob("notebooks/*.ipynb"):
        cells = json.loads(page.read_bytes())["cells"]
        parts = [cell["source"] for cell in cells if cell["cell_type"] == "markdown"]
        parts += [o.get("data", {}).get("text/markdown", "") for c in cells for o in c.get("outputs", ())]
        texts[page] = "\n\n".join(map("".join, parts))
    links = {
        os.path.normpath(page.parent / target): page.name
        for page, text in texts.items()
        for target in re.findall(r'(?:href|src)="([^":#]+)[#"]', html(re.sub(r"\$+[^$]+\$+", "", text)))
    }
    assert links
    assert {target: page for target, page in links.items() if not Path(target).exists()} == {}


def test_the_site_puts_findings_first_and_loads_nothing_from_outside(root):
    pytest.importorskip("myst_nb")
    (root / "docs").mkdir()
    (root / "docs/citing.md").write_text("# Citing\n\n$x^2$ is in [the README](../README.md#findings).\n")
    (root / "docs/library.md").write_text("# Library\n")
    notebook = nbformat.read(root / "notebooks/meng_fig2_a.ipynb", as_version=4)
    picture = base64.b64encode((root / "figures/meng_fig2_a.png").read_bytes()).decode()
    shown = [
        {"text/markdown": "Before."},
        {"image/png": picture},
        {"text/markdown": "<sub>`figures/meng_fig2_a`</sub>"},
    ]
    notebook.cells[-1].outputs = [nbformat.v4.new_output("display_data", data) for data in shown]
    for name in ("00_index", "meng_fig2_a"):
        nbformat.write(notebook, root / f"notebooks/{name}.ipynb")
    script("build_pages.py", root)
    done = script("build_site.py", root)
    assert done.returncode == 0, done.stderr
    texts = {page: page.read_text(encoding="utf-8") for page in (root / "site").rglob("*.html")}
    front = texts[root / "site/index.html"]
    assert front.index("What it is.") < front.index("Ours works.") < front.index("How to run.")
    assert "mathjax/tex-chtml.js" in texts[root / "site/docs/citing.html"]
    assert "cfo_lib.minimize" in texts[root / "site/api.html"]
    assert 'meng_fig2_a.pdf"' in texts[root / "site/figures/README.html"]
    assert re.search(
        r'(?s)Before\..*<img .*meng_fig2_a\.pdf"', texts[root / "site/notebooks/meng_fig2_a.html"]
    )
    for page, text in texts.items():
        for target in re.findall(r'<(?:script|img|link)[^>]* (?:src|href)="([^"?#]+)', text):
            assert (page.parent / target).is_file(), (page.name, target)
