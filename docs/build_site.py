"""Build site/ from the README, the docs and the stored notebooks, running none and using no network."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from build_pages import downloads
from sphinx.cmd.build import build_main

from cfo_lib.publish import contents, layout
from cfo_lib.publish.cite import Item, items
from cfo_lib.publish.records import read_records

SETTINGS = Path(__file__).resolve().parent / "site"
GUIDES = ["reproducing", "citing", "library", "restarted-cfo", "trainer", "departures", "performance"]
# What a page may link to, laid out as in the repository so that the same links work in both.
LINKED = ["benchmarks", "cfo_lib", "data", "docs", "figures", "notebooks", "tests", ".ci"]
NO_INPUT = {"tags": ["remove-input"]}
LINK = re.compile(r"(?<!!)\[([^\[\]]+)\]\(([\w./-]+)(#[\w-]+)?\)")


def build(root: Path, site: Path) -> int:
    """Sphinx's exit status: a broken link is an error."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source").resolve()
        pages = stage(root, source)
        shutil.rmtree(site, ignore_errors=True)
        options = ["-q", "-W", "-c", str(SETTINGS), "-d", f"{folder}/doctrees"]
        options += ["-D", f"include_patterns={','.join(pages)}"]
        status = build_main([*options, str(source), f"{folder}/html"])
        shutil.move(f"{folder}/html", site)
    return status


def stage(root: Path, source: Path) -> list[str]:
    """Copy the compendium to `source`, adapt its pages there, and list them."""
    for name in filter(lambda name: (root / name).is_dir(), LINKED):
        shutil.copytree(root / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, [*root.glob("[!.]*"), SETTINGS / "api.rst"]):
        shutil.copy(file, source)

    guides = sorted(source.glob("docs/*.md"), key=lambda page: [*GUIDES, page.stem].index(page.stem))
    notebooks = sorted(source.glob("notebooks/*.ipynb"))
    menu = {
        "Results": ["figures/README.md", f"notebooks/{contents.INDEX}.ipynb"],
        **{
            heading: [f"notebooks/{name}.ipynb" for name in names]
            for heading, names in contents.sections(page.stem for page in notebooks).items()
        },
        "Manual": [*(f"docs/{page.name}" for page in guides), "api.rst"],
    }
    trees = [
        "\n".join(["```{toctree}", ":hidden:", f":caption: {heading}", *pages, "```"])
        for heading, pages in menu.items()
    ]
    front = findings_first((source / "README.md").read_text(encoding="utf-8"))
    (source / "index.md").write_text("\n\n".join([front, *trees]), encoding="utf-8")

    for page in [source / "index.md", source / "figures/README.md", *guides]:
        page.write_text(relink(page.read_text(encoding="utf-8"), page, source), encoding="utf-8")
    records = read_records([root])
    for page in notebooks:
        adapt(page, items(records[page.stem]) if page.stem in records else [], source)
    return ["index.md", *(page for pages in menu.values() for page in pages)]


def findings_first(readme: str) -> str:
    """The title and first paragraph, the section with the findings, and then the rest."""
    opening, *sections = re.split(r"^(?=## )", readme, flags=re.MULTILINE)
    title, summary, rest = [*opening.split("\n\n", 2), "", ""][:3]
    if rest.strip():
        sections.insert(0, f"## Getting started\n\n{rest}")
    sections.sort(key=lambda section: "<!-- findings -->" not in section)
    return "\n\n".join([title, summary, *sections])


def relink(markdown: str, page: Path, source: Path) -> str:
    """Links that a repository's browser follows but Sphinx would not: to a README, a folder or a download."""

    def link(match: re.Match[str]) -> str:
        words, target = match[1], (page.parent / match[2]).resolve()
        if target.is_dir() and (target / "README.md").is_file():
            target /= "README.md"
        if target == source / "README.md":
            return f"[{words}](/index.md{match[3] or ''})"
        if target == source / "figures/README.md":
            return f"[{words}](/figures/README.md{match[3] or ''})"
        if target == source / "notebooks":
            return f"[{words}](/notebooks/{contents.INDEX}.ipynb)"
        if target.parent == source / "figures" and target.is_file():
            return f"[{words}](path:{match[2]})"
        return words if target.is_dir() else match[0]

    return LINK.sub(link, markdown)


def adapt(page: Path, made: list[Item], source: Path) -> None:
    """Turn a notebook's computed Markdown into prose, with downloads under each figure and table."""
    notebook, cells = nbformat.read(page, as_version=4), []
    for cell in notebook.cells:
        cells.append(cell)
        if cell.cell_type != "code":
            continue
        if page.stem == contents.INDEX:
            cell.metadata.update(NO_INPUT)
        elif "Report(" in cell.source:
            cell.metadata.tags = ["hide-input"]  # the imports stand between the claim and the finding
        outputs, cell.outputs = cell.outputs, []
        for output in outputs:
            if "text/markdown" in output.get("data", {}):
                cells.append(nbformat.v4.new_markdown_cell(output.data["text/markdown"]))
            elif cells[-1] is cell:
                cell.outputs.append(output)
            else:  # a cell with no code would be dropped
                cells.append(nbformat.v4.new_code_cell("pass", outputs=[output], metadata=NO_INPUT))
    for cell in cells:
        if cell.cell_type == "markdown":
            for item in made:
                footer = f"`cfo cite {item.name}` · {downloads(item, '../figures/')}"
                cell.source = re.sub(f"<sub>`figures/{item.name}`.*?</sub>", footer, cell.source)
            cell.source = relink(cell.source, page, source)
    notebook.cells, notebook.nbformat_minor = cells, 5
    nbformat.write(notebook, page)


if __name__ == "__main__":
    status = build(layout.root(), layout.root() / "site")
    print(f"The site is in {layout.root() / 'site'}: open index.html.")
    sys.exit(status)
