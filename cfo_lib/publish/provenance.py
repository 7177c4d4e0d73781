"""Complete a notebook's record with what only the runner knows, and check stored files against records."""

import json
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cfo_lib.publish import layout, parameters
from cfo_lib.publish.layout import FIGURES, PACKAGE, RECORDS, RESULTS, CompendiumError
from cfo_lib.publish.notebooks import Notebook, select
from cfo_lib.publish.records import Record, file_digest, read_record, record_path

LIBRARIES = ["matplotlib", "numba", "numpy", "pandas", "scikit-learn", "scipy", "sympy"]
SEEDS = (
    "Fixed by the notebook's code and parameters; seeded(*names) starts PCG64 from the SHA-256 of the names."
)
# Generated from the records, not by a notebook.
UNRECORDED = {"README.md", "macros.tex", "references.bib"}


def code_digests() -> dict[str, str | None]:
    return {path.relative_to(PACKAGE.parent).as_posix(): file_digest(path) for path in PACKAGE.rglob("*.py")}


def describe(notebook: Notebook, changed: Mapping[str, Any]) -> Record:
    """The part of a record that is known before the notebook runs."""
    values = {name: parameter.value for name, parameter in parameters.declared(notebook).items()} | dict(
        changed
    )
    values = json.loads(json.dumps(values, default=repr), parse_constant=str)
    return {
        "title": notebook.title,
        "source": notebook.code_digest,
        "parameters": values,
        "seeds": {"rule": SEEDS, "parameters": {name: values[name] for name in values if "seed" in name}},
        "versions": {library: version(library) for library in LIBRARIES},
    }


def faults(notebook: Notebook, folder: Path, expected: Record) -> list[str]:
    """Why the notebook's files in `folder` are not what a run would make today. Empty if they are."""
    own, stored = record_path(notebook.name), folder / notebook.path
    if not (folder / own).is_file():
        return [f"{own} is missing"]
    try:
        record = read_record(folder / own)
        found = [*_damaged(record, folder), *_outdated(record, folder)]
        found += [f"its {key} changed" for key in expected if record[key] != expected[key]]
        if not (stored.is_file() and Notebook.read(stored).executed):
            found.append(f"{notebook.path} has not been executed")
    except CompendiumError as error:
        return [str(error)]
    except (KeyError, TypeError, AttributeError):
        return [f"{own} is not the record of a complete `cfo reproduce`"]
    return found


def _damaged(record: Record, folder: Path) -> Iterator[str]:
    for path, entry in record["files"].items():
        if not (folder / path).is_file():
            yield f"{path} is missing"
        elif not (folder / path).stat().st_size or entry["sha256"] not in (None, file_digest(folder / path)):
            yield f"{path} does not match its record"


def _outdated(record: Record, folder: Path) -> Iterator[str]:
    folders = [folder, layout.root()]
    for path, sha256 in record["code"].items():
        if file_digest(PACKAGE.parent / path) != sha256:
            yield f"the code in {path} changed"
    for path, sha256 in record["inputs"].items():
        if sha256 not in (None, file_digest(layout.locate(path, folders))):
            yield f"its input {path} changed"
    for pattern in record["gathers"]:
        for path in layout.matching(pattern, folders):
            if path not in record["inputs"] and Path(path).stem != record["notebook"]:
                yield f"it has not read {path}"


def files_of(record: Path) -> list[str]:
    """The figures and results that a record lists, if it can be read; nothing outside their folders."""
    try:
        paths = list(read_record(record)["files"])
    except (CompendiumError, FileNotFoundError, KeyError):
        return []
    return [path for path in paths if path.startswith((f"{FIGURES}/", f"{RESULTS}/")) and ".." not in path]


def verify() -> dict[str, list[str]]:
    """The faults of each stored notebook; under the name "", those of files that no notebook makes."""
    root, notebooks, found = layout.root(), select(), {}
    for notebook in notebooks:
        expected = describe(notebook, {})
        del expected["versions"]  # those installed here say nothing about the stored files
        found[notebook.name] = faults(notebook, root, expected)
    records = [record_path(notebook.name) for notebook in notebooks]
    made = {*records, *(path for record in records for path in files_of(root / record))}
    stored = [
        path
        for folder in (FIGURES, RESULTS, RECORDS)
        for path in layout.matching(f"{folder}/**/[!.]*", [root])
    ]
    strays = [path for path in stored if path not in made and Path(path).name not in UNRECORDED]
    return found | {"": [f"no notebook makes {path}" for path in strays if (root / path).is_file()]}
