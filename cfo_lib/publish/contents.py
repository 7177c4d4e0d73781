"""The table of contents: what a notebook's name says about its place and about the paper behind it."""

import re
from collections.abc import Iterable

MENG, PROOF, JIANG = "Meng's experiments", "Meng's proof", "Jiang's experiments"
READINGS, LEDGER, ADDITIONS = "Other readings and controls", "Every verdict", "Our additions"
SECTIONS = [MENG, PROOF, JIANG, READINGS, LEDGER, ADDITIONS]
INDEX = "00_index"

# The order in which the papers print them.
_PRINTED = ("meng_fig1", "meng_fig2", "meng_table1", "meng_fig", "jiang_table1", "jiang_fig1", "jiang_table")


def original(notebook: str) -> str:
    """The figure or table that a notebook replicates, such as "Fig. 2", if there is one."""
    match = re.match(r"(?:meng|jiang)_(fig|table)(\d+)", notebook)
    return f"{'Fig.' if match[1] == 'fig' else 'Table'} {match[2]}" if match else ""


def papers(notebook: str) -> list[str]:
    by_prefix = {"meng": ["Meng"], "proof": ["Meng"], "jiang": ["Jiang"]}
    return by_prefix.get(notebook.split("_")[0], ["Meng", "Jiang"])


def section(notebook: str) -> str:
    if original(notebook):
        return MENG if papers(notebook) == ["Meng"] else JIANG
    return {"proof": PROOF, "verdicts": LEDGER, "beyond": ADDITIONS}.get(notebook.split("_")[0], READINGS)


def sections(notebooks: Iterable[str]) -> dict[str, list[str]]:
    """The notebooks in reading order, under their headings."""

    def place(name: str) -> tuple[int, int, bool, str]:
        printed = next((i for i, start in enumerate(_PRINTED) if name.startswith(start)), 0)
        return SECTIONS.index(section(name)), printed, papers(name) != ["Meng"], name

    found: dict[str, list[str]] = {}
    for name in sorted(set(notebooks) - {INDEX}, key=place):
        found.setdefault(section(name), []).append(name)
    return found
