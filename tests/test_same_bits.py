"""A short version of the promise that stored results depend on neither the workers nor the CPU."""

import platform
from pathlib import Path

import pytest
from compendium import OLD_CPU, Compendium

from cfo_lib.publish.records import read_records

CHECKOUT = Path(__file__).parents[1]
NOTEBOOKS = ["meng_fig2_schwefel", "meng_table1_errors", "jiang_table1_xor"]


def exact_results(out, *words, **environment):
    Compendium(CHECKOUT).cfo("reproduce", *NOTEBOOKS, "--quick", "--out", str(out), *words, **environment)
    files = {
        path: entry for record in read_records([out]).values() for path, entry in record["files"].items()
    }
    return {
        path: (out / path).read_bytes()
        for path in files
        if files[path]["kind"] == "exact" and path.endswith(".csv")
    }


@pytest.mark.skipif(platform.machine() != "x86_64", reason="imitates an old x86 processor")
def test_an_old_cpu_with_two_jobs_gives_the_same_bytes(tmp_path):
    here = exact_results(tmp_path / "here", "--jobs", "1")
    assert all(f"data/results/{name}.csv" in here for name in NOTEBOOKS)
    assert exact_results(tmp_path / "old", "--jobs", "2", **OLD_CPU) == here
