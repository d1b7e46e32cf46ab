"""The recipes of docs/guides/ci.md, as a CI runner's shell would run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from junitparser import JUnitXml


@pytest.fixture
def blocks(root):
    page = (root / "docs/guides/ci.md").read_text("utf-8")
    return lambda language: re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def run(script):
    [command] = [line for line in script if line.startswith("losscli ")]
    environment = os.environ | {"GITHUB_STEP_SUMMARY": "summary", "PYTHON": sys.executable}
    return subprocess.run(f'"$PYTHON" -m {command}', shell=True, env=environment).returncode


@pytest.fixture(autouse=True)
def _repository(_isolated, blocks):
    [config] = blocks("toml")
    assert config == Path("samples/losscli.toml").read_text()
    Path("losscli.toml").write_text(config)
    for name in ("new_model.csv", "old_model.csv", "prices.csv", "baseline.json"):
        shutil.copy(Path("samples", name), name)


def test_github_actions(blocks):
    steps = yaml.safe_load(blocks("yaml")[0])["jobs"]["loss"]["steps"]
    script = [step.get("run", "") for step in steps]
    assert run(script) == 0
    passed = Path("summary").read_text()
    assert passed.startswith("**Passed 3 checks.**")
    Path("new_model.csv").unlink()
    assert run(script) == 2
    before, heading, _ = Path("summary").read_text().partition("**Could not judge 3 of 3 checks.**")
    assert heading
    assert before.strip() == passed.strip()


def test_gitlab_keeps_its_reports_when_the_model_is_worse(cli, blocks):
    job, [save] = yaml.safe_load(blocks("yaml")[1])["loss"], blocks("sh")
    assert cli(save.removeprefix("losscli ")).code == 0
    shutil.copy("samples/old_model.csv", "new_model.csv")
    assert run(job["script"]) == 1
    assert JUnitXml.fromfile(job["artifacts"]["reports"]["junit"]).failures == 3
    assert "Failed 2 of 3 checks" in Path(*job["artifacts"]["paths"]).read_text()
