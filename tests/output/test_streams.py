"""An output that others write to as well is added to, and never replaced."""

import csv
import io
import json
import os
from pathlib import Path

import pytest

pytestmark = pytest.mark.posix

FILES = {"p.csv": "y,pred\n1,3\n"}
MAE = "compute -l mae p.csv -f value"


@pytest.mark.parametrize("option", ["-o csv:", "--per-sample "])
@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "link"])
def test_standard_output_keeps_what_it_has(cli, option, path):
    Path("link").symlink_to("/dev/stdout")
    os.write(1, b"earlier\n")
    first, header, _, value = cli(f"{MAE} {option}{path}", FILES).out.splitlines()
    assert (first, value) == ("earlier", "2.0")
    assert "," in header


def test_standard_error_keeps_what_it_has(cli):
    os.write(2, b"earlier\n")
    outcome = cli(f"{MAE} --per-sample /dev/stderr", FILES)
    assert outcome.err == "earlier\nrow,target,mae\n1,1.0,2.0\n"


def test_another_descriptor_keeps_what_it_has(cli):
    Path("log").write_text("earlier\n")
    with Path("log").open("ab") as log:
        cli(f"{MAE} --per-sample /dev/fd/{log.fileno()}", FILES)
    assert Path("log").read_text() == "earlier\nrow,target,mae\n1,1.0,2.0\n"


def test_the_summary_of_a_github_step_is_added_to(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    files = FILES | {"summary": "earlier\n", "other": "earlier\n"}
    cli(f"{MAE} -o markdown:summary -o markdown:other", files)
    assert Path("summary").read_text() == "earlier\n\n" + Path("other").read_text()


def test_a_refused_run_adds_nothing_to_the_summary(cli, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary")
    assert cli(f"{MAE} -o markdown:summary", {"p.csv": "y,pred\n1,x\n", "summary": "a\n"}).refusal
    assert Path("summary").read_text() == "a\n"


def test_a_carriage_return_starts_no_row_of_csv(cli):
    record = json.dumps({"y": 1, "pred": 3, "g": "a\r=1+1"})
    cli("compute -l mae p.jsonl --by g -o out.csv", {"p.jsonl": record})
    _, group = csv.DictReader(io.StringIO(Path("out.csv").read_bytes().decode(), newline=""))
    assert group["key"] == "a\r=1+1"
