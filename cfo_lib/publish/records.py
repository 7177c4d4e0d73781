"""Provenance: a JSON record per notebook of what made its files. docs/reproducing.md gives the format."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cfo_lib.publish.layout import RECORDS, CompendiumError, locate, matching

FORMAT = 1
Record = dict[str, Any]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str | None:
    return digest(path.read_bytes()) if path.is_file() else None


def record_path(name: str) -> str:
    return f"{RECORDS}/{name}.json"


def read_record(path: Path) -> Record:
    try:
        record = json.loads(path.read_bytes())
        version = record["format"]
    except (ValueError, KeyError, TypeError):
        raise CompendiumError(f"{record_path(path.stem)} is damaged") from None
    if version != FORMAT:
        raise CompendiumError(f"{record_path(path.stem)} has format {version}, but this code reads {FORMAT}")
    return record


def read_records(folders: Sequence[Path]) -> dict[str, Record]:
    """Every notebook's record by name, each from the first folder that has one."""
    paths = matching(record_path("*"), folders)
    return {Path(path).stem: read_record(locate(path, folders)) for path in paths}


def write_record(folder: Path, record: Record) -> None:
    path = folder / record_path(record["notebook"])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((json.dumps(record, indent=1, ensure_ascii=False) + "\n").encode())
