"""A run imports only its own task, format and losses, as a small run is mostly import time."""

import subprocess
import sys

import pytest

# `-X importtime` would miss the modules that `import_module` loads, as tasks and losses are.
PROGRAM = """
import sys
from losscli import cli
code = cli.run(sys.argv[1:])
print(*sys.modules, file=sys.stderr)
sys.exit(code)
"""


def modules_of_a_run(folder, loss, text):
    path = folder / "p.csv"
    path.write_text(text)
    command = [sys.executable, "-c", PROGRAM, "compute", "-l", loss, str(path)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return set(done.stderr.splitlines()[-1].split())


@pytest.fixture(scope="module")
def mse(tmp_path_factory):
    return modules_of_a_run(tmp_path_factory.mktemp("mse"), "mse", "y,pred\n1,1.5\n4,3.5\n")


@pytest.fixture(scope="module")
def cross_entropy(tmp_path_factory):
    return modules_of_a_run(tmp_path_factory.mktemp("ce"), "ce", "y,prob\n1,0.8\n0,0.3\n")


def imported(modules, package, names):
    """Return those of a package's modules, given by their names, that a run imported."""
    return [name for name in names.split() if f"losscli.{package}.{name}" in modules]


TASKS = "arrays choices classes distributions ensembles normals points quantiles tokens"
FORMATS = "delimited json_document json_lines memory npy parquet workbook"
LOSSES = (
    "categorical classification crps decisions deviances ensemble forecasts logarithmic normal "
    "probabilistic ratios regression robust"
)


def test_mse_imports_only_the_task_on_points(mse):
    assert imported(mse, "tasks", TASKS) == ["points"]


def test_mse_imports_no_other_family_of_losses(mse):
    assert imported(mse, "losses", LOSSES) == ["regression"]


def test_a_csv_imports_no_other_format(mse):
    assert imported(mse, "tables", FORMATS) == ["delimited"]


def test_mse_on_a_csv_imports_no_heavy_library(mse):
    assert not mse & {"dask", "matplotlib", "pandas", "pyarrow.parquet", "scipy"}


def test_cross_entropy_imports_only_the_task_on_classes(cross_entropy):
    assert imported(cross_entropy, "tasks", TASKS) == ["classes"]


def test_cross_entropy_imports_no_loss_on_numbers(cross_entropy):
    assert imported(cross_entropy, "losses", LOSSES) == ["categorical", "logarithmic"]
