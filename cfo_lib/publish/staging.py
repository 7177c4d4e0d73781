"""A notebook writes to a private folder; its files replace the published ones only when all exist."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from cfo_lib.publish.layout import RECORDS
from cfo_lib.publish.provenance import files_of
from cfo_lib.publish.records import record_path


def publish(name: str, paths: Iterable[str], stage: Path, out: Path) -> None:
    """Rename each file into place, so that none is ever partial.

    The record goes last: if we are killed before that, `cfo verify` names the files that are ahead of it.
    """
    record, paths = record_path(name), list(paths)
    for path in [*paths, record]:
        # Whatever needs room on the disk happens before anything is replaced.
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        with open(stage / path, "r+b") as file:
            os.fsync(file.fileno())
    for path in paths:
        os.replace(stage / path, out / path)
    _withdraw(out / record, out, keep=paths)
    os.replace(stage / record, out / record)


def prune(names: Collection[str], out: Path) -> None:
    """Remove what was made by notebooks that no longer exist."""
    for record in sorted((out / RECORDS).glob("*.json")):
        if record.stem not in names:
            _withdraw(record, out)
            record.unlink()


def _withdraw(record: Path, out: Path, keep: Collection[str] = ()) -> None:
    """Remove a record's files, unless they are to be kept or another notebook has taken them over."""
    taken = {path for other in record.parent.glob("*.json") if other != record for path in files_of(other)}
    for path in set(files_of(record)) - taken - set(keep):
        (out / path).unlink(missing_ok=True)
