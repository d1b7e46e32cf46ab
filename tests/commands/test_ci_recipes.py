"""The recipes of docs/ci.md, as a CI runner's shell would run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from junitparser import JUnitXml


@pytest.fixture
def blocks(root):
    page = (root / "docs/ci.md").read_text("utf-8")
    return lambda language: re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def run(script):
    [command] = [line for line in script if line.startswith("losscli ")]
    environment = os.environ | {"GITHUB_STEP_SUMMARY": "summary.md", "PYTHON": sys.executable}
    return subprocess.run(f'"$PYTHON" -m {command}', shell=True, env=environment).returncode


def test_github_actions(cli, blocks):
    [save] = blocks("sh")
    assert cli(save.removeprefix("losscli ")).code == 0
    steps = yaml.safe_load(blocks("yaml")[0])["jobs"]["loss"]["steps"]
    assert run(step.get("run", "") for step in steps) == 0
    assert "**Passed 3 gates.**" in Path("summary.md").read_text()


def test_gitlab_keeps_its_reports_when_the_model_is_worse(blocks):
    job = yaml.safe_load(blocks("yaml")[1])["loss"]
    assert run(job["script"]) == 0
    swap = {"new_": "old_", "old_": "new_"}
    assert run(re.sub("new_|old_", lambda age: swap[age[0]], line) for line in job["script"]) == 1
    assert JUnitXml.fromfile(job["artifacts"]["reports"]["junit"]).failures == 3
    assert "Failed 3 of 3 gates" in Path(*job["artifacts"]["paths"]).read_text()
