"""Under nbval, each notebook reads the stored results and writes to a folder of its own."""

import os
import tempfile
from pathlib import Path

import pytest

OUTPUT = tempfile.TemporaryDirectory(prefix="cfo-nbval-")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    os.environ["CFO_OUT"] = str(Path(OUTPUT.name, item.path.stem))
    os.environ["CFO_PROGRESS"] = os.devnull


def pytest_unconfigure() -> None:
    OUTPUT.cleanup()
