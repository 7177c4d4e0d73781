"""Checks of what users pass in, with errors that name the cause."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

import psutil

_MEMORY = psutil.virtual_memory().total


def require_count(name: str, value: Any, least: int = 1) -> int:
    """A whole number, however it is written: 1e4 counts."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if not whole or isinstance(value, bool) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def require_memory(n_floats: int, what: str) -> None:
    if 8 * n_floats > _MEMORY:
        raise MemoryError(
            f"{what} would need {8 * n_floats / 1e9:,.1f} GB; "
            f"the limit is this machine's memory, {_MEMORY / 1e9:,.1f} GB"
        )


@dataclass(frozen=True)
class Settings:
    """Fields are checked by annotation: an int is a count, a float is finite and not negative."""

    def __post_init__(self) -> None:
        for field in fields(self):
            name, kind, value = f"{type(self).__name__}: {field.name}", field.type, getattr(self, field.name)
            if value is None and type(None) in get_args(kind):
                continue
            if kind in (int, int | None):
                value = require_count(name, value, field.metadata.get("least", 1))
            elif kind in (float, float | None):
                if not (isinstance(value, Real) and 0 <= float(value) < math.inf):
                    raise ValueError(f"{name} must be a finite number of at least 0, not {value!r}")
                value = float(value)
            elif kind is bool or get_origin(kind) is Literal:
                choices = get_args(kind) or (True, False)
                if value not in choices:
                    raise ValueError(f"{name} must be one of {choices}, not {value!r}")
            object.__setattr__(self, field.name, value)
