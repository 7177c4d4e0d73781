"""Compiled code gives the same bits on an old CPU, and its cache follows every edit."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from compendium import OLD_CPU

import cfo_lib

EVERY_METHOD = """
import cfo_lib
from cfo_lib.optimize.search import METHODS
from cfo_lib.study import meng

fun = cfo_lib.functions.shifted(cfo_lib.functions.schwefel, [7, -90, 300, 41, 5])
for method in [*METHODS, cfo_lib.CFO(alpha=1.3, beta=2.2), cfo_lib.ChaosSearch(carrier="arcsine")]:
    batches = []
    cfo_lib.maximize(fun, [(-500, 500)] * 5, method, vectorized=True, callback=batches.append)
    print(batches[-1].points.tobytes().hex())
for method, function in zip(meng.METHODS, reversed(meng.FUNCTIONS)):
    print(meng.fit(method, function, 0, steps=100)[0].weights.tobytes().hex())
"""


def python(code, cwd=None, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, cwd=cwd, env=os.environ | environment, text=True)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the old CPU is imitated on x86 only")
def test_every_method_gives_the_same_bits_on_an_old_cpu():
    assert python(EVERY_METHOD) == python(EVERY_METHOD, **OLD_CPU)


def test_editing_a_helper_in_another_file_is_not_hidden_by_the_cache(tmp_path):
    shutil.copytree(Path(cfo_lib.__file__).parent, tmp_path / "cfo_lib")
    code = "from cfo_lib.functions import *; from cfo_lib.functions import _schwefel as kernel\n"
    code += "print(round(schwefel([420.0])), len(kernel.stats.cache_hits))"

    def value_and_cache_hits():
        return python(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")).split()

    assert [value_and_cache_hits(), value_and_cache_hits()] == [["419", "0"], ["419", "1"]]
    helper = tmp_path / "cfo_lib" / "elementary.py"
    helper.write_bytes(helper.read_bytes().replace(b"(1.0 - 2.0 * odd * odd)", b"(2.0 * odd * odd - 1.0)"))
    assert value_and_cache_hits() == ["-419", "0"]


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    code = "import cfo_lib; print(round(cfo_lib.functions.schwefel([420.0])))"
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path / "file" / "cache")) == "419\n"
