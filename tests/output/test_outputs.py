"""Users' text stays text, numbers stay whole, and files appear whole or not at all."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

IDS = ["[/x]", "[bold]a", "\x1b[31m", "a|b", "<b>&", "=1+1", "-5", "*a*", "two\nlines", 'a,"b"']
EXAMPLE = "compute -l hinge samples/preds.csv samples/labels.csv"


@pytest.fixture
def awkward():
    pd.DataFrame({"id": IDS, "y": -2, "pred": 2}).to_json("p.json", orient="records")
    return "compute -l mse p.json --id id"


def test_terminal(cli, awkward):
    out = cli(awkward).out
    assert all(text in out for text in ["[/x]", "[bold]a", r"\x1b[31m", r"two\nlines"])
    assert "\x1b" not in out


def test_markdown(cli, awkward):
    out = cli(f"{awkward} -f markdown").out
    assert all(text in out for text in [r"| a\|b |", "| &lt;b&gt;&amp; |", r"| \*a\* |"])


def test_csv(cli, awkward):
    expected = {"'=1+1" if text == "=1+1" else text for text in IDS}
    rows = list(csv.DictReader(io.StringIO(cli(f"{awkward} --per-sample -").out)))
    assert ({row["id"] for row in rows}, {row["target"] for row in rows}) == (expected, {"-2.0"})
    _, *groups = csv.DictReader(io.StringIO(cli(f"{awkward} --by id -f csv").out))
    assert {group["key"] for group in groups} == expected


def test_csv_keeps_every_row_and_digit_of_a_large_block(cli):
    random = np.random.default_rng(0)
    targets = random.normal(size=70_000) * 10.0 ** random.integers(-300, 300, 70_000)
    pd.DataFrame({"y": targets, "pred": 0.0}).to_parquet("p.parquet")
    cli("compute -l mae p.parquet --per-sample out.csv")
    rows = np.loadtxt("out.csv", delimiter=",", skiprows=1)
    assert rows.tolist() == [[i, y, abs(y)] for i, y in enumerate(targets, 1)]


def test_json_lines_spell_infinity_as_the_report_does(cli):
    cli("compute -l mse p.csv --per-sample out.jsonl", {"p.csv": "y,pred\n0,1e200\n1,3\n"})
    rows = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert [[*row.values()][-1] for row in rows] == ["inf", 4]


def test_json_lines_and_parquet_stay_exact(cli):
    files = {
        f"p/{i}.json": json.dumps([{"id": id, "y": -2, "pred": 2}]) for i, id in enumerate(IDS)
    }
    cli("compute -l mse p --id id --per-sample out.jsonl", files)
    cli("compute -l mse p --id id --per-sample out.parquet")
    expected = [{"row": i, "id": id, "target": -2, "mse": 16} for i, id in enumerate(IDS, 1)]
    assert list(map(json.loads, Path("out.jsonl").read_text().splitlines())) == expected
    assert pd.read_parquet("out.parquet").to_dict("records") == expected


@pytest.mark.parametrize("width", [10, 30, 80])
def test_a_table_never_cuts_a_number(cli, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    files = {"p.csv": f"id,y,pred\n{'long' * 40},0,1234567.125\n"}
    out = cli("compute -l mse -l mae p.csv --precision 17", files).out
    assert out.count(f"{1234567.125**2:.17g}") == 4  # the row, the mean, the least and the most
    assert "…" not in out


def test_one_run_writes_several_files(cli):
    assert "3.72" in cli(f"{EXAMPLE} -o r.json -o r.csv -o r.md").out
    assert json.loads(Path("r.json").read_text())["losses"][0]["value"] == pytest.approx(3.72)
    assert pd.read_csv("r.csv").value[0] == pytest.approx(3.72)
    assert "| hinge | 3.72 |" in Path("r.md").read_text()


@pytest.mark.parametrize("rows", ["out.csv", "out.parquet", "-"])
def test_a_late_error_leaves_no_output(cli, padding, rows):
    text = "y,pred,note\n" + f"1,2,{padding(5000)}\n" * 5000 + "1,x,\n"
    files = {"p.csv": text, "out.csv": "before"}
    assert "line 5002" in cli(f"compute -l mse p.csv --per-sample {rows} -o r.json", files).refusal
    assert {path.name for path in Path().iterdir()} == {"samples", "p.csv", "out.csv"}
    assert Path("out.csv").read_text() == "before"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o s/p.csv", "it is an input"),
        ("--per-sample link.csv", "it is an input"),
        ("-o r.csv --per-sample r.csv", "twice"),
        ("-o nowhere/r.json", "folder does not exist"),
        ("-o s/r.json", "become a shard"),
        ("-o r.xml", ".json"),
        ("--per-sample r.xlsx", ".parquet"),
    ],
)
def test_outputs_that_must_not_be_written(cli, options, message):
    Path("link.csv").symlink_to("s/p.csv")
    assert message in cli(f"compute -l mse s {options}", {"s/p.csv": "y,pred\n1,2\n"}).refusal
    assert Path("s/p.csv").read_text() == "y,pred\n1,2\n"


def test_rows_wait_for_the_other_outputs(cli):
    files = {"p.csv": "a,b,y\n1,2,3\n7,1,5\n3,5,4\n8,3,9\n5,9,1\n"}
    assert "chart" in cli("fit p.csv -l mse --per-sample rows.csv -o fit.png", files).refusal
    assert not Path("rows.csv").exists()


def test_a_loss_given_twice_is_named_by_its_spec(cli):
    header = next(
        csv.reader(io.StringIO(cli(f"{EXAMPLE} -l hinge:over=max,margin=2 --per-sample -").out))
    )
    assert header == ["row", "target", "hinge", "hinge:over=max,margin=2"]


def test_the_rows_of_a_root_are_labelled_as_squares(cli):
    files = {"p.csv": "y,pred\n1,4\n"}
    assert "│ squared error │" in cli("compute -l rmse p.csv", files).out
    assert "squared error" in cli("compute -l rmse p.csv --per-sample -").err
