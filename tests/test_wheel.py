"""The wheel, installed away from the checkout under an awkward name, and run in the C locale."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from compendium import CFO, clean_environment
from hatchling.builders.wheel import WheelBuilder

from cfo_lib.publish.provenance import LIBRARIES

CHECKOUT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(CHECKOUT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site 安装")
    return folder / "site 安装"


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def python(installed, code, *words):
    environment = clean_environment(PYTHONPATH=str(installed), PYTHONDONTWRITEBYTECODE="1", LC_ALL="C")
    command = [sys.executable, "-c", code, *words]
    result = subprocess.run(
        command, cwd=installed.parent, env=environment, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_wheel_carries_the_compendium(installed):
    shipped = files(installed / "cfo_lib/compendium")
    for pattern in (
        "notebooks/*.ipynb",
        "data/published/*.csv",
        "data/results/**/*.csv",
        "data/provenance/*",
        "figures/*",
    ):
        paths = {path.relative_to(CHECKOUT) for path in CHECKOUT.glob(pattern)}
        assert paths
        assert paths <= shipped.keys()


def test_an_installed_notebook_runs_and_writes_only_to_out(installed):
    before = files(installed)
    python(installed, CFO, "reproduce", "meng_fig2_schwefel", "--quick", "--out", "my 结果")
    out = installed.parent / "my 结果"
    record = json.loads((out / "data/provenance/meng_fig2_schwefel.json").read_bytes())
    assert "figures/meng_fig2_schwefel.pdf" in record["files"]
    assert all((out / path).is_file() for path in record["files"])
    assert files(installed) == before


def test_the_optimisers_load_neither_jupyter_nor_matplotlib(installed):
    code = "import sys, cfo_lib; cfo_lib.minimize; print(cfo_lib.__file__); print(*sys.modules)"
    file, modules = python(installed, code).splitlines()
    assert Path(file).is_relative_to(installed)
    assert not {"IPython", "ipykernel", "matplotlib", "papermill"} & set(modules.split())


def test_conda_and_pip_pin_the_same_versions():
    locked = dict(re.findall(r"^([\w-]+)==(\S+)", (CHECKOUT / "requirements.lock").read_text(), re.MULTILINE))
    conda = dict(re.findall(r"- ([\w-]+?)(?:-base)?==?(\S+)", (CHECKOUT / "environment.yml").read_text()))
    del conda["python"]
    assert conda.keys() >= set(LIBRARIES)
    assert conda == {name: locked[name] for name in conda}
