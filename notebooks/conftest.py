"""Under nbval, each notebook reads the stored results and writes to a temporary folder of its own."""

import os
import tempfile
from pathlib import Path

import pytest

from cfo_lib.publish.notebooks import Notebook

OUTPUT = tempfile.TemporaryDirectory(prefix="cfo-nbval-")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    # nbval would find nothing to compare, and pass.
    if not Notebook.read(item.path).executed:
        pytest.fail(
            f"{item.path.name} has not been executed: run `cfo reproduce {item.path.stem}`", pytrace=False
        )
    os.environ["CFO_OUT"] = str(Path(OUTPUT.name, item.path.stem))
    os.environ["CFO_PROGRESS"] = os.devnull


def pytest_unconfigure() -> None:
    OUTPUT.cleanup()
