import json
from pathlib import Path

import pytest

import losscli

# The absolute errors are 1, 2, 3 and 6; by group, 2 for a (three rows) and 6 for b.
FILES = {"d.csv": "id,g,pred,target\nw,a,11,10\nx,a,8,10\ny,a,13,10\nz,b,16,10\n"}


@pytest.fixture
def check(cli):
    return lambda options, files=FILES: cli(f"check d.csv -f json {options}", files)


@pytest.mark.parametrize(
    ("options", "value", "limit", "passed"),
    [
        ("--max 3", 3, 3, True),
        ("--max 2.9999999", 3, 2.9999999, False),
        ("--max L1=4", 3, 4, True),
        ("--max-row 6", 6, 6, True),
        ("--max-row 5", 6, 5, False),
        ("--by g --max-group 5", 6, 5, False),
        ("--by g --max-group 5 --min-rows 3", 2, 5, True),
        ("--expect-rows 4", 4, 4, True),
        ("--expect-rows 3", 4, 3, False),
        ("--expect-rows 5", 4, 5, False),
    ],
)
def test_each_gate(check, options, value, limit, passed):
    outcome = check(f"-l mae {options}")
    [gate] = outcome.json["gates"]
    assert (gate["value"], gate["limit"], gate["passed"]) == (value, limit, passed)
    assert (gate["margin"] >= 0, outcome.json["passed"], outcome.code == 0) == (passed,) * 3


def test_rounding_does_not_fail_a_value_equal_to_its_limit():
    assert losscli.check(predictions=[0.1 + 0.2], targets=[0.0], loss="mae", max=0.3, max_row=0.3)


def test_every_gate_is_judged_and_a_failure_names_its_culprits(check):
    outcome = check("-l mae --by g --max 1 --max-row 2.5 --max-group 2 --expect-rows 4")
    value, row, group, count = outcome.json["gates"]
    assert [each["id"] for each in value["rows"]] == ["z", "y", "x", "w"]
    assert [each["id"] for each in row["rows"]] == ["z", "y"]
    assert row["detail"] == "2 rows over the limit"
    assert [each["key"] for each in group["groups"]] == ["b"]
    assert count["passed"]


def test_limits_go_to_the_loss_that_they_name(check):
    losses = "-l mse -l huber:k=1 -l huber:k=9 -l mae"
    result = check(f"{losses} --max mse=12 --max huber:delta=9=7 --max huber:k=1=2.5").json
    assert [(gate["name"], gate["value"], gate["passed"]) for gate in result["gates"]] == [
        ("mse max", 12.5, False),
        ("huber:k=9 max", 6.25, True),
        ("huber:k=1 max", 2.5, True),
    ]
    assert [note["message"] for note in result["notes"]] == ["No limit was given for mae."]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-l mae", "no gate"),
        ("-l mae --max nan", "finite number"),
        ("-l mae --max inf", "finite number"),
        ("-l mae --max-row ''", "is empty"),
        ("-l mae -l mse --max 1", "--max mae=1"),
        ("-l mae --max mse=1", "not a --loss"),
        ("-l huber:k=1 -l huber:k=2 --max huber=1", "must say which"),
        ("-l mae --max-group 1", "--by"),
        ("-l mae --by g --max 9", "--max-group, --min-per-group or --against"),
        ("-l mae --min 1", "Use --max."),
        ("-l mae -l mse --min mae=1 --max mse=99", "Use --max."),
        ("-l mae --by g --max 9 --min-per-group 1", "Use --max-group."),
        ("-l mae --min 5 --max 4", "--min is above --max"),
        ("-l mae --by g --max-group 1 --min-rows 4", "nothing to judge"),
        ("-l mae --max 9 --tolerance 1%", "--baseline and --against"),
        ("-l mae --against d.csv --tolerance=-1", "negative"),
        ("-l mae --against d.csv --tolerance lots", "finite number"),
        ("-l median-ae --against d.csv", "--loss mae"),
        ("-l huber --max 9", f"huber:k={1.345 * 2.5 / 0.6744897501960817:.6g}"),
        ("-l huber --max-row 9", "needs a fixed k"),
        ("-l huber --by g --max-group 9", "needs a fixed k"),
    ],
)
def test_what_cannot_be_judged_is_refused_and_leaves_no_report(check, options, message):
    assert message in check(f"{options} -o report.xml").refusal
    assert not Path("report.xml").exists()


def test_missing_rows_cannot_pass_by_accident(check):
    files = {"d.csv": FILES["d.csv"].replace("16", "NaN")}
    assert "line 5" in check("-l mae --max 9", files).refusal
    [_, count] = check("-l mae --max 9 --drop-missing --expect-rows 4", files).json["gates"]
    assert (count["passed"], count["detail"]) == (False, "1 row dropped")


@pytest.mark.parametrize("gate", ["--max 1e308", "--expect-rows 2", "--against old.csv"])
def test_an_infinite_loss_fails_whatever_the_gate(check, gate):
    files = dict.fromkeys(["d.csv", "old.csv"], "pred,target\n0,1\n0.4,0\n")
    assert check(f"-l ce:clip=0 {gate}", files).code == 1


def test_a_group_that_lost_every_row_is_named(check):
    files = {"d.csv": FILES["d.csv"].replace("16", "").replace("13", "")}
    outcome = check("-l mae --by g --max-group 5 --drop-missing", files)
    notes = {note["code"]: note["message"] for note in outcome.json["notes"]}
    assert notes["group-dropped"] == 'Every row was dropped from 1 group of "g": "b".'


@pytest.mark.parametrize(
    ("row", "failed"),
    [("z,b,,10", ["groups lost"]), ("z,b,16,", []), ("z,b,,", []), ("z,a,,10", [])],
)
def test_a_group_with_targets_must_keep_a_row(check, row, failed):
    files = {"d.csv": FILES["d.csv"].replace("z,b,16,10", row)}
    gates = check("-l mae --by g --max-group 5 --drop-missing", files).json["gates"]
    assert [gate["name"] for gate in gates if not gate["passed"]] == failed


def test_a_group_is_lost_only_if_no_shard_has_a_row_of_it(cli):
    files = {"d/1.csv": "g,y,pred\na,1,2\nb,1,\nc,1,\n", "d/2.csv": "g,y,pred\nb,1,2\nc,1,\n"}
    outcome = cli("check d -l mae --by g --max-group 5 --drop-missing -f json", files)
    assert outcome.json["gates"][-1]["detail"] == 'no row of "c" has a prediction to score'


def test_reports_are_written_when_a_gate_fails(cli):
    outcome = cli("check d.csv -l mae --max 2 -o r.json -o r.md -o r.xml", FILES)
    assert (outcome.code, outcome.out.splitlines()[0]) == (1, "Failed 1 of 1 gate.")
    assert json.loads(Path("r.json").read_text())["passed"] is False
    assert "| mae max | 3 | 2 | -1 | FAIL |" in Path("r.md").read_text()
    assert "<failure" in Path("r.xml").read_text()


@pytest.mark.parametrize(
    ("band", "passed"),
    [
        ("--max 4 --min 2", [True, True]),
        ("--max 5 --min 4", [True, False]),
        ("--max 2 --min 1", [False, True]),
        ("--by g --max-group 6 --min-per-group 3", [True, False]),
    ],
)
def test_a_ceiling_and_a_floor_are_a_band(check, band, passed):
    assert [gate["passed"] for gate in check(f"-l mae {band}").json["gates"]] == passed


def test_a_score_above_its_band_suggests_a_leak():
    result = losscli.check(predictions=[0.1, 0.9], targets=[0, 1], loss="auc", min=0.7, max=0.95)
    assert (result.passed, "leaked" in result.gates[0].detail) == (False, True)


@pytest.mark.parametrize("update", ["", "--baseline b.json --update-baselines"])
@pytest.mark.parametrize("predictions", ["id,pred\na,1\nb,2\n", "id,pred\na,1\nb,2\nc,\n"])
def test_no_hint_leaves_out_rows_that_lack_a_prediction(check, predictions, update):
    files = {"d.csv": predictions, "t.csv": "id,y\na,1.5\nb,2.5\nc,30\n"}
    refusal = check(f"t.csv -l mae --max 5 {update}", files).refusal
    assert "Predict every row" in refusal
    assert not any(option in refusal for option in ("--subset", "--drop-missing"))


def test_a_hint_may_drop_rows_that_lack_a_target(check):
    files = {"d.csv": FILES["d.csv"].replace("16,10", "16,")}
    assert "Try: --drop-missing" in check("-l mae --max 5", files).refusal
