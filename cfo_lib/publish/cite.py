"""`cfo cite`: a figure or table as a block for someone else's document, with its credit and references."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from cfo_lib.publish import contents, layout
from cfo_lib.publish.layout import FIGURES, CompendiumError
from cfo_lib.publish.notebooks import suggestion
from cfo_lib.publish.records import Record, file_digest, read_records
from cfo_lib.publish.tables import latex_text, markdown_text

COMPENDIUM = "cfo-compendium"
AUTHORS = {"Meng": "Meng et al.", "Jiang": "Jiang"}
KEYS = {COMPENDIUM: "cfocompendium", "Meng": "meng2013", "Jiang": "jiang2010"}
YEARS = {COMPENDIUM: 2027, "Meng": 2013, "Jiang": 2010}
BIBTEX = {
    COMPENDIUM: """@misc{cfocompendium,
  author = {{The cfo-compendium contributors}},
  title  = {{CFO} compendium: a replication of {Meng} 2013 and {Jiang} 2010},
  year   = {2027},
  note   = {Python package cfo-compendium, version 1.0.0}
}""",
    "Meng": """@article{meng2013,
  author  = {Meng, Chao and Liu, San-Min and Sun, Zhi-Xin},
  title   = {Convergence proof for central force optimization algorithm and application in neural networks},
  journal = {Ruan Jian Xue Bao/Journal of Software},
  year    = {2013},
  volume  = {24},
  number  = {10},
  pages   = {2354--2365},
  url     = {http://www.jos.org.cn/1000-9825/4391.htm},
  note    = {In Chinese}
}""",
    # Our copy does not name the journal. Its article number gives the ISSN, the issue and the pages.
    "Jiang": """@article{jiang2010,
  author  = {Jiang, Ping},
  title   = {Multi-layer feed-forward neural network based on chaos optimization algorithm},
  journal = {Jidian Gongcheng},
  issn    = {1001-4551},
  year    = {2010},
  pages   = {109--111},
  note    = {No.~10, article number 1001-4551(2010)10-0109-03. In Chinese}
}""",
}
WIDEST_COLUMN = 4  # inches; a wider figure spans both columns of a two-column page


@dataclass(frozen=True)
class Item:
    """A figure, animation or table, as its notebook recorded it."""

    name: str
    notebook: str
    type: str
    kind: str
    caption: str
    files: list[str]

    @property
    def quoted(self) -> str:
        """The caption for someone else's document, where "our addition" would read as theirs."""
        return self.caption.removeprefix("Our addition. ")

    def credit(self, mention: Callable[[str, str], str]) -> str:
        """Whose work this is. `mention(words, work)` adds a reference to a work."""
        ours = mention("the CFO compendium", COMPENDIUM)
        theirs = [mention(AUTHORS[paper], paper) for paper in contents.papers(self.notebook)]
        section, original = contents.section(self.notebook), contents.original(self.notebook)
        if section == contents.ADDITIONS:
            return f"An addition by {ours}; it appears in neither {' nor '.join(theirs)}."
        subject = "the proof in " if section == contents.PROOF else f"{original} of " if original else ""
        work = "check" if section == contents.PROOF else "replication"
        return (
            f"From an independent {work} of {subject}{' and '.join(theirs)} by {ours}; "
            f"not the original authors' own {self.type}."
        )


def items(record: Record) -> list[Item]:
    """What a notebook made, beginning with the one that bears its name."""
    made = [
        Item(name, record["notebook"], item["type"], item["kind"], item["caption"], item["files"])
        for name, item in record["items"].items()
    ]
    return sorted(made, key=lambda item: item.name != item.notebook)


def cite(name: str, format: str = "latex") -> str:
    """A block for the figure or table `name`, or else for each of that notebook's, and then BibTeX."""
    if format not in ("latex", "markdown"):
        raise CompendiumError(f"the format is latex or markdown, not {format!r}")
    record, chosen = _find(Path(name).stem)
    if format == "latex":
        chosen = [item for item in chosen if item.type != "animation"]
        if not chosen:
            raise CompendiumError(f"LaTeX cannot show the animation {name}: use --format markdown")
    for path in (path for item in chosen for path in item.files):
        found = file_digest(layout.root() / path)
        if not found or record["files"][path]["sha256"] not in (None, found):
            raise CompendiumError(f"{path} is missing or altered: run `cfo reproduce {record['notebook']}`")

    comment = "% {}" if format == "latex" else "<!-- {} -->"
    blocks = [(_latex if format == "latex" else _markdown)(item) for item in chosen]
    if others := [item.name for item in items(record) if item not in chosen]:
        blocks.append(comment.format(f"The same notebook makes {', '.join(others)}."))
    entries = "\n\n".join(BIBTEX[work] for work in [COMPENDIUM, *contents.papers(record["notebook"])])
    if format == "latex":
        blocks.append(f"\\iffalse % LaTeX skips these entries: copy them to your .bib file.\n{entries}\n\\fi")
    else:
        blocks.append(f"```bibtex\n{entries}\n```")
    return "\n\n".join(blocks)


def _find(name: str) -> tuple[Record, list[Item]]:
    records = {key: record for key, record in read_records([layout.root()]).items() if record["items"]}
    if not records:
        raise CompendiumError(f"{layout.root()} has nothing to cite: run `cfo reproduce`")
    known = {item.name: item for record in records.values() for item in items(record)}
    if name in known:
        return records[known[name].notebook], [known[name]]
    if name in records:
        return records[name], items(records[name])
    hint = suggestion(name, sorted({*known, *records}))
    raise CompendiumError(f"there is no figure or table {name!r}{hint}; see `cfo list` or figures/README.md")


def _file(item: Item, suffix: str) -> Path:
    return layout.root() / FIGURES / f"{item.name}.{suffix}"


def _latex(item: Item) -> str:
    credit = item.credit(lambda words, work: rf"{words}~\cite{{{KEYS[work]}}}")
    label = f"{'tab' if item.type == 'table' else 'fig'}:{item.name}"
    caption = rf"\caption{{{latex_text(item.quoted)} {credit}}}\label{{{label}}}".replace("Fig. ", "Fig.~")
    file = _file(item, "tex" if item.type == "table" else "pdf")
    if item.type == "table":
        table = file.read_text(encoding="utf-8").rstrip()
        if r"\begin{longtable}" in table:
            return _captioned_longtable(table, caption)
        needs, environment, body = (
            table.splitlines()[0],
            "table*",
            [caption, r"\medskip", rf"\input{{{file.name}}}"],
        )
    else:
        with Image.open(_file(item, "png")) as picture:
            width, height = (pixels / picture.info["dpi"][0] for pixels in picture.size)
        # As wide as the line allows, but never larger than it was drawn.
        size = rf"width=\linewidth,height={height:.2f}in,keepaspectratio"
        needs, environment = (
            r"% Needs \usepackage{graphicx,amsmath,amssymb}",
            "figure" + "*" * (width > WIDEST_COLUMN),
        )
        body = [rf"\includegraphics[{size}]{{{file.name}}}", caption]
    lines = [
        rf"\begin{{{environment}}}",
        *(f"  {line}" for line in [r"\centering", *body]),
        rf"\end{{{environment}}}",
    ]
    return "\n".join([f"% Copy {file} beside your document.", needs, *lines])


def _captioned_longtable(table: str, caption: str) -> str:
    """A table that runs over pages cannot float, and its caption must go inside it."""
    before, heading, after = re.split(r"(\\toprule.*?\\midrule)", table, maxsplit=1, flags=re.DOTALL)
    return f"{before}{caption} \\\\\n{heading}\\endfirsthead\n{heading}{after}"


def _markdown(item: Item) -> str:
    credit = item.credit(lambda words, work: f"{words} ({YEARS[work]})")
    caption = f"{markdown_text(item.quoted)} *{credit}*"
    if item.type == "table":
        return f"{caption}\n\n{_file(item, 'md').read_text(encoding='utf-8').rstrip()}"
    file = _file(item, "gif" if item.type == "animation" else "png")
    return f"<!-- Copy {file} beside your document. -->\n\n![{item.name}]({file.name})\n\n{caption}"


def latex_files(folder: Path) -> dict[str, str]:
    """The headline numbers of the notebooks in `folder` as macros, and the references, by path."""
    lines = ["% Headline numbers of the CFO compendium, generated from its records."]
    makers: dict[str, str] = {}
    for notebook, record in read_records([folder]).items():
        lines += [f"\n% {notebook}"] if record["macros"] else []
        for name, value in record["macros"].items():
            if makers.setdefault(name, notebook) != notebook:
                raise CompendiumError(f"{makers[name]} and {notebook} both define the macro {name}")
            lines.append(rf"\newcommand{{\{name}}}{{{latex_text(value)}}}")
    return {
        f"{FIGURES}/macros.tex": "\n".join(lines) + "\n",
        f"{FIGURES}/references.bib": "\n\n".join(BIBTEX.values()) + "\n",
    }


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    """Each is renamed into place, so that none is ever partial."""
    for path, text in files.items():
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{file.name}.{os.getpid()}")
        try:
            draft.write_bytes(text.encode())
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
