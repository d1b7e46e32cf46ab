"""The paper's alpha is `balance` here, and `alpha` is a plain factor."""

import json
from math import log

import pytest

ONE_COLUMN = {"p.csv": "y,prob\n1,0.7\n0,0.4\n0,0.1\n1,0.35\n"}
POSITIVES = -(0.3**2) * log(0.7) - 0.65**2 * log(0.35)
NEGATIVES = -(0.4**2) * log(0.6) - 0.1**2 * log(0.9)


@pytest.mark.parametrize(
    ("spec", "positive", "negative"),
    [("focal", 1, 1), ("focal:balance=0.25", 0.25, 0.75), ("focal:alpha=2,balance=0.25", 0.5, 1.5)],
)
def test_the_factor_on_each_class(cli, spec, positive, negative):
    found = cli(f"compute -l {spec} p.csv -f json", ONE_COLUMN).json
    expected = (positive * POSITIVES + negative * NEGATIVES) / 4
    assert found["losses"][0]["value"] == pytest.approx(expected)


def test_alpha_alone_on_one_column_is_refused(cli):
    assert "balance=0.25" in cli("compute -l focal:alpha=0.25 p.csv", ONE_COLUMN).refusal


def test_balance_refuses_two_columns_and_follows_the_one_named(cli):
    table = "label,cat,dog\ncat,0.7,0.3\ndog,0.4,0.6\ndog,0.1,0.9\ncat,0.35,0.65\n"
    command = "compute -l focal:balance=0.25 p.csv -f json"
    assert "--pred" in cli(command, {"p.csv": table}).refusal
    [loss] = cli(f"{command} --pred cat").json["losses"]
    assert loss["value"] == pytest.approx((0.25 * POSITIVES + 0.75 * NEGATIVES) / 4)


def test_alpha_on_several_columns_needs_no_note(cli):
    found = cli("compute -l focal:alpha=0.25 samples/preds.csv samples/labels.csv -f json").json
    assert "focal-alpha" not in [note["code"] for note in found["notes"]]


def test_explain_works_out_the_balance(cli):
    out = cli("explain -l focal:balance=0.25 p.csv", ONE_COLUMN).out
    positive, negative = -(0.3**2) * log(0.7), -(0.4**2) * log(0.6)
    assert f"0.25 * {positive:.6g} = {0.25 * positive:.6g}" in out
    assert f"(1 - 0.25) * {negative:.6g} = {0.75 * negative:.6g}" in out


def test_a_baseline_from_before_balance_still_matches(cli):
    value = (POSITIVES + NEGATIVES) / 4
    params = {"clip": 2**-52, "gamma": 2.0, "alpha": 1.0}
    entry = {"name": "focal", "spec": "focal", "params": params, "value": value}
    saved = {"schema": 1, "command": "compute", "rows": 4, "losses": [entry]}
    command = "check p.csv --baseline b.json -f json -l focal"
    [gate] = cli(command, {**ONE_COLUMN, "b.json": json.dumps(saved)}).json["gates"]
    assert (gate["value"], gate["limit"]) == pytest.approx((value, value))
    assert "it was made with focal" in cli(f"{command}:balance=0.25").refusal
