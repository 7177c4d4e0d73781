"""Where the compendium's files are. Paths in records are relative to a folder with this layout."""

import os
from collections.abc import Sequence
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED = PACKAGE / "compendium"  # exists only in a wheel

NOTEBOOKS = "notebooks"
FIGURES = "figures"
PUBLISHED = "data/published"
BENCHMARKS = "data/benchmarks"
RESULTS = "data/results"
CLAIMS = "data/results/claims"
RECORDS = "data/provenance"


class CompendiumError(Exception):
    """A fault that the user can mend; the command prints it without a traceback."""


def root() -> Path:
    """The stored compendium: `CFO_ROOT`, the copy inside an installed wheel, or the checkout."""
    return Path(os.environ.get("CFO_ROOT") or (SHIPPED if SHIPPED.is_dir() else PACKAGE.parent)).resolve()


def scratch() -> Path:
    """Where trial runs write."""
    return (Path.cwd() if root() == SHIPPED else root()) / "scratch"


def locate(path: str, folders: Sequence[Path]) -> Path:
    """`path` in the first folder that has it, or else where the last would have it."""
    return next((folder / path for folder in folders if (folder / path).exists()), folders[-1] / path)


def matching(pattern: str, folders: Sequence[Path]) -> list[str]:
    """The relative paths that match in any of the folders."""
    return sorted(
        {file.relative_to(folder).as_posix() for folder in folders for file in folder.glob(pattern)}
    )
