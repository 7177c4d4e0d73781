"""From notebooks to files that can be cited: figures, tables, runs and their provenance."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cfo_lib.publish.report import Report

__all__ = ["Report"]


def __getattr__(name: str) -> Any:
    # Report needs pandas and IPython, for which `cfo list` and `cfo verify` should not wait.
    if name == "Report":
        from cfo_lib.publish.report import Report

        return Report
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
