"""`cfo reproduce`, `verify` and `list`, and nbval, on a small compendium that uses every kind of output."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from compendium import Compendium, clean_environment

from cfo_lib.publish import provenance

CHECKOUT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    compendium = Compendium(tmp_path_factory.mktemp("original"))
    (compendium.root / "data/published").mkdir(parents=True)
    (compendium.root / "data/published/paper.csv").write_text("value\n0.5\n")
    compendium.add(
        "z_readings",
        "runs = 4  # repeats (quick: 2)\nseed = 0  # where the draws begin",
        'report.runs(sweep(lambda run: {"x": seeded(seed, run).random()}, grid(run=range(runs))))',
        'report.runs(pd.DataFrame({"seconds": [time.time()]}), "seconds", kind="seconds")',
    )
    compendium.add(
        "figure",
        "sizes = (1, 2)  # unused",
        """
        from matplotlib import pyplot
        runs = report.results("z_readings")
        fig, axes = pyplot.subplots(figsize=(2, 1.5), layout="constrained")
        axes.plot(runs.x)
        report.figure(fig, runs, "The runs.")
        """,
        """
        report.table(report.published("paper"), "The paper's value.", "paper")
        columns = "id paper claim published ours low high verdict reading note".split()
        report.verdicts(pd.DataFrame([dict.fromkeys(columns, "0.50") | {"note": "None"}]))
        report.finding(f"There are {len(runs)} runs of {sizes}.")
        """,
    )
    compendium.add("verdicts", "", 'report.runs(report.all_verdicts(), name="claims")')
    compendium.add("00_index", "", 'print(report.all_items()[["name", "title", "finding"]].to_csv())')
    compendium.cfo("reproduce", "--jobs", "1")
    return compendium


@pytest.fixture
def copy(original, tmp_path, monkeypatch):
    compendium = Compendium(shutil.copytree(original.root, tmp_path / "a {copy} 副本"))
    monkeypatch.setenv("CFO_ROOT", str(compendium.root))
    return compendium


def record(folder, name):
    return json.loads((folder / f"data/provenance/{name}.json").read_bytes())


def stale():
    return {name: " ".join(faults) for name, faults in provenance.verify().items() if faults}


def test_later_notebooks_see_the_files_of_earlier_ones(original):
    files = original.stored()
    assert files["figures/figure.csv"] == files["data/results/z_readings.csv"]
    assert files["data/results/claims.csv"].endswith(b"0.50,None,figure\n")
    assert (
        'figure_paper,\\"About figure, α\\",\\"There are 4 runs' in files["notebooks/00_index.ipynb"].decode()
    )
    assert files["notebooks/figure.ipynb"].count(b"**Finding.** There are 4 runs") == 2
    assert "all 4 notebooks match" in original.cfo("verify")


def test_a_rerun_elsewhere_changes_only_the_seconds(original, copy):
    copy.cfo("reproduce", "--jobs", "2", LC_ALL="C")
    before, after = original.stored(), copy.stored()
    assert {path for path in before | after if before[path] != after[path]} == {
        "data/results/z_readings_seconds.csv"
    }


def test_a_record_names_what_the_notebook_used_and_nothing_else(original):
    figure, readings = record(original.root, "figure"), record(original.root, "z_readings")
    assert set(figure["inputs"]) == {"data/results/z_readings.csv", "data/published/paper.csv"}
    assert readings["parameters"] == {"runs": 4, "seed": 0}
    assert readings["seeds"]["parameters"] == {"seed": 0}
    assert "cfo_lib/publish/pictures.py" in figure["code"].keys() - readings["code"].keys()
    assert "cfo_lib/cli.py" not in figure["code"]


def test_other_parameters_leave_the_stored_files_alone(original, copy):
    copy.cfo("reproduce", "figure", "z_readings", "--quick", "-p", "sizes", "-3,5")
    assert copy.stored() == original.stored()
    assert record(copy.root / "scratch/quick", "figure")["finding"] == "There are 2 runs of (-3, 5)."
    assert "may not replace" in copy.cfo("reproduce", "-p", "runs", "3", "--out", str(copy.root), status=1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-p", "rnus", "3"], "did you mean runs"),
        (["-p", "runs", "2.5"], "2.5 is not a whole number"),
        (["figure", "-p", "runs", "3"], "no parameter 'runs' in figure"),
        (["figuer"], "did you mean figure"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(copy, words, message):
    assert message in copy.cfo("reproduce", *words, status=1)
    assert not (copy.root / "scratch").exists()


def test_list_gives_the_order_and_loads_nothing_heavy(original):
    spy = "import atexit, sys; atexit.register(lambda: print({'numpy', 'papermill'} & set(sys.modules)))"
    lines = original.cfo("list", before=spy).splitlines()
    assert [line.split()[0] for line in lines] == ["z_readings", "figure", "verdicts", "00_index", "set()"]
    assert "runs = 4  # repeats (quick: 2)" in original.cfo("list", "z_readings")


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("figures/figure.svg", "</svg>", "", {"figure": "figures/figure.svg does not match"}),
        ("data/published/paper.csv", "0.5", "0.6", {"figure": "data/published/paper.csv changed"}),
        ("data/results/z_readings.csv", "0.", "1.", {"z_readings": "not match", "figure": "its input"}),
        ("notebooks/z_readings.ipynb", ".random()", ".normal()", {"z_readings": "source changed"}),
        (
            "notebooks/verdicts.ipynb",
            '"execution_count": 2',
            '"execution_count": null',
            {"verdicts": "executed"},
        ),
        ("data/provenance/00_index.json", '"format": 1', '"format": 2', {"00_index": "format 2"}),
        ("data/provenance/00_index.json", "{", "", {"00_index": "damaged"}),
        ("data/results/z_readings_seconds.csv", ".", "1.", {}),
        ("notebooks/figure.ipynb", "About figure, α", "About figure, α\\nMore prose.", {}),
    ],
)
def test_verify_names_what_is_stale(copy, path, old, new, expected):
    copy.edit(path, old, new)
    found = stale()
    assert found.keys() == expected.keys()
    assert all(expected[name] in found[name] for name in expected)


def test_verify_sees_an_edit_only_to_code_that_was_loaded(copy, tmp_path, monkeypatch):
    package = shutil.copytree(CHECKOUT / "cfo_lib", tmp_path / "cfo_lib")
    monkeypatch.setattr(provenance, "PACKAGE", package)
    for path in ("cli.py", "publish/pictures.py"):
        (package / path).write_text("# edited")
    assert stale() == {"figure": "the code in cfo_lib/publish/pictures.py changed"}


def test_verify_sees_strays_and_unread_verdicts(copy):
    (copy.root / "data/results/claims/new.csv").write_text("id\n")
    assert stale() == {
        "verdicts": "it has not read data/results/claims/new.csv",
        "": "no notebook makes data/results/claims/new.csv",
    }


def test_a_damaged_result_is_refused_and_resume_remakes_only_it(original, copy):
    copy.edit("data/results/z_readings.csv", "0.", "1.")
    assert "data/results/z_readings.csv does not match" in copy.cfo("verify", status=1)
    assert "run `cfo reproduce z_readings`" in copy.cfo("reproduce", "figure", status=1)
    assert copy.cfo("reproduce", "--resume").count("up to date") == 3
    assert copy.stored()["data/results/z_readings.csv"] == original.stored()["data/results/z_readings.csv"]


def test_files_that_are_no_longer_made_go_away(copy):
    copy.edit("notebooks/figure.ipynb", "report.table(", "# report.table(")
    for name in ("verdicts", "00_index"):
        (copy.root / f"notebooks/{name}.ipynb").unlink()
    copy.cfo("reproduce", "--resume")
    assert not [path for path in copy.stored() if "figure_paper" in path or path.endswith("claims.csv")]
    assert stale() == {}


def nbval(compendium, name):
    shutil.copy(CHECKOUT / "notebooks/conftest.py", compendium.root / "notebooks")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", f"notebooks/{name}.ipynb"]
    environment = clean_environment(CFO_ROOT=str(compendium.root))
    return subprocess.run(
        command, cwd=compendium.root, env=environment, capture_output=True, encoding="utf-8"
    )


def test_nbval_fails_on_the_last_digit_of_a_plotted_value(copy):
    assert nbval(copy, "figure").returncode == 0
    copy.edit("notebooks/figure.ipynb", "(fig, runs,", "(fig, runs.assign(x=runs.x * (1 + 1e-15)),")
    before = copy.stored()
    assert "1 failed" in nbval(copy, "figure").stdout
    assert copy.stored() == before


def test_nbval_fails_on_a_notebook_that_was_never_executed(copy):
    copy.add("new", "")
    result = nbval(copy, "new")
    assert result.returncode == 1
    assert "has not been executed" in result.stdout


def test_bare_papermill_writes_to_scratch(original, copy, tmp_path):
    notebooks = [
        str(copy.root / "notebooks/z_readings.ipynb").replace("{copy}", "{{copy}}"),
        str(tmp_path / "x.ipynb"),
    ]
    environment = clean_environment(CFO_ROOT=str(copy.root), JUPYTER_PREFER_ENV_PATH="1")
    command = [sys.executable, "-m", "papermill", *notebooks, "-p", "runs", "7"]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    assert len(pd.read_csv(copy.root / "scratch/data/results/z_readings.csv")) == 7
    assert copy.stored() == original.stored()
