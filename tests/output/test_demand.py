"""What a command spares for one format is still there for every other that shows it."""

import json
from pathlib import Path

import pytest

import losscli

FILES = {"p.csv": "id,y,pred\nash,1,2\nelm,2,7\nfir,3,3\n"}
COMPUTE = "compute -l mae p.csv"


@pytest.mark.parametrize("format", ["table", "value", "csv"])
@pytest.mark.parametrize("output", ["r.json", "R.JSON", "json:r.txt"])
def test_a_file_of_json_is_whole_whatever_stdout_gets(cli, format, output):
    whole = cli(f"{COMPUTE} -f json", FILES).json
    assert whole["fingerprint"]
    assert whole["losses"][0]["worst"][0]["id"] == "elm"
    cli(f"{COMPUTE} -f {format} -o {output}")
    assert json.loads(Path(output.removeprefix("json:")).read_text()) == whole


@pytest.mark.parametrize("output", ["r.md", "r.html", "markdown:r.csv"])
def test_a_page_has_the_rows_that_stdout_lacks(cli, output):
    cli(f"{COMPUTE} -f value -o {output}", FILES)
    assert "elm" in Path(output.removeprefix("markdown:")).read_text(encoding="utf-8")


def test_a_call_after_a_command_has_everything(cli):
    cli(f"{COMPUTE} -f value", FILES)
    result = losscli.compute(predictions="p.csv", loss="mae")
    assert result.fingerprint
    assert result.losses[0].worst[0].id == "elm"


@pytest.mark.parametrize("format", ["table", "csv"])
def test_a_baseline_knows_its_targets_whatever_stdout_gets(cli, format):
    check = f"check p.csv -l mae --baseline b.json -f {format}"
    assert cli(f"{check} --update-baselines", FILES).code == 0
    assert "other targets" in cli(check, {"p.csv": FILES["p.csv"].replace("1,2", "0,1")}).refusal
