"""What the notebooks say about themselves, read as plain JSON so that listing them is instant."""

import difflib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cfo_lib.publish.layout import NOTEBOOKS, CompendiumError, root
from cfo_lib.publish.records import digest

INJECTED = "injected-parameters"


@dataclass(frozen=True)
class Notebook:
    name: str
    content: bytes
    cells: list[dict[str, Any]]

    @classmethod
    def read(cls, path: Path) -> "Notebook":
        content = path.read_bytes()
        try:
            cells = [cell | {"source": "".join(cell["source"])} for cell in json.loads(content)["cells"]]
        except (ValueError, KeyError, TypeError):
            raise CompendiumError(f"{NOTEBOOKS}/{path.name} is not a notebook") from None
        return cls(path.stem, content, cells)

    @property
    def path(self) -> str:
        return f"{NOTEBOOKS}/{self.name}.ipynb"

    @property
    def title(self) -> str:
        prose = "\n".join(cell["source"] for cell in self.cells if cell["cell_type"] == "markdown")
        heading = re.search(r"^# (.+)", prose, re.MULTILINE)
        return heading[1].strip() if heading else self.name

    @property
    def code_cells(self) -> list[dict[str, Any]]:
        return [cell for cell in self.cells if cell["cell_type"] == "code" and cell["source"].strip()]

    @property
    def code_digest(self) -> str:
        """Of the code alone: mending a sentence makes no result stale."""
        return digest(json.dumps([cell["source"] for cell in self.code_cells]).encode())

    @property
    def parameters_source(self) -> str:
        return next((cell["source"] for cell in self.cells if tagged(cell, "parameters")), "")

    @property
    def executed(self) -> bool:
        """Did every cell run to its end?"""
        return all(
            cell.get("execution_count")
            and all(output["output_type"] != "error" for output in cell["outputs"])
            for cell in self.code_cells
        )

    @property
    def tier(self) -> int:
        """Grids of readings feed the figures, whose verdicts are then gathered; the index shows them all."""
        return 0 if self.name.endswith("_readings") else {"verdicts": 2, "00_index": 3}.get(self.name, 1)

    def waits_for(self, others: Sequence["Notebook"]) -> set[str]:
        """The notebooks of earlier tiers, and any of its own tier whose results it asks for by name."""
        code = "\n".join(cell["source"] for cell in self.code_cells)
        names = [other.name for other in others if other.tier == self.tier]
        makers = {
            max((name for name in names if f"{asked}_".startswith(f"{name}_")), key=len, default=self.name)
            for asked in re.findall(r"""\.results\(\s*f?["'](\w+)""", code)
        }
        return makers - {self.name} | {other.name for other in others if other.tier < self.tier}


def tagged(cell: dict[str, Any], tag: str) -> bool:
    return tag in cell["metadata"].get("tags", ())


def select(names: Iterable[str] = ()) -> list[Notebook]:
    """The named notebooks, or all, in the order in which they run. A name may be a notebook's path."""
    paths = {path.stem: path for path in sorted((root() / NOTEBOOKS).glob("*.ipynb"))}
    wanted = {Path(name).stem for name in names}
    for name in sorted(wanted - paths.keys()):
        raise CompendiumError(f"there is no notebook {name!r}{suggestion(name, paths)}; see `cfo list`")
    notebooks = [Notebook.read(path) for name, path in paths.items() if name in wanted or not wanted]
    return sorted(notebooks, key=lambda notebook: notebook.tier)


def suggestion(word: str, known: Iterable[str]) -> str:
    known = list(known)
    close = [name for name in known if word and name.startswith(word)] or difflib.get_close_matches(
        word, known, 1
    )
    return f" (did you mean {' or '.join(close)}?)" if close else ""
