"""A run imports only its own task, format and losses, as a small run is mostly import time."""

import subprocess
import sys

import pytest

from losscli.losses import BUILT_IN
from losscli.tasks import TASKS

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


def imported(modules, package):
    """Return the names of the modules and folders within a package that a run imported."""
    prefix = f"losscli.{package}."
    return {name.removeprefix(prefix).split(".")[0] for name in modules if name.startswith(prefix)}


def tasks_among(modules):
    """Return the tasks that were loaded. A `finding` module only tells whether files are of one."""
    others = {name for name in modules if f"{name}.finding" not in modules}
    others -= {name for name in modules if name.endswith(".finding")}
    return imported(others, "tasks") & {each.module.split(".")[0] for each in TASKS}


def losses_among(modules):
    return {name for name in BUILT_IN if f"losscli.losses.{name}" in modules}


def test_mse_imports_only_the_task_on_points(mse):
    assert tasks_among(mse) == {"points"}


def test_mse_imports_no_other_family_of_losses(mse):
    assert losses_among(mse) == {"numbers.regression"}


def test_a_csv_imports_no_other_format(mse):
    assert imported(mse, "tables.formats") == {"cutter", "delimited", "dialect", "layout"}


def test_a_run_without_intervals_imports_no_test(mse):
    assert not imported(mse, "stats") & {"dependence", "estimates", "paired"}


def test_mse_on_a_csv_imports_no_heavy_library(mse):
    assert not mse & {"dask", "matplotlib", "numpy.ma", "pandas", "pyarrow.parquet", "scipy"}


def test_cross_entropy_imports_only_the_task_on_classes(cross_entropy):
    assert tasks_among(cross_entropy) == {"classes"}


def test_cross_entropy_imports_no_other_family_of_losses(cross_entropy):
    assert losses_among(cross_entropy) == {"classes.logarithmic"}
