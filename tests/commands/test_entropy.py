import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats


@pytest.mark.parametrize(("base", "number"), [("e", math.e), ("2", 2), ("10", 10)])
def test_a_typed_distribution(cli, base, number):
    result = cli(f"entropy --probs 1/2,0.125,3/8,0 --classes a,b,c,d --base {base} -f json").json
    assert result["value"] == pytest.approx(stats.entropy([4, 1, 3], base=number), rel=1e-12)
    assert result["maximum"] == pytest.approx(math.log(4, number))
    surprises = {each["name"]: each["surprise"] for each in result["outcomes"]}
    assert (surprises["b"], surprises["d"]) == (pytest.approx(math.log(8, number)), "inf")


def test_certainty_has_no_entropy(cli):
    assert cli("entropy --probs 1,0").out.splitlines()[-1].endswith(": 0 nats, of at most 0.693147")


def test_counts_are_rescaled_on_request_and_rounding_gets_a_note(cli):
    value = cli("entropy --probs 30,10 --normalize -f value").out
    assert float(value) == pytest.approx(stats.entropy([3, 1]))
    assert "sums to 0.99" in cli("entropy --probs 0.33,0.33,0.33").err


@pytest.mark.parametrize("from_logits", [False, True])
def test_a_models_rows(cli, from_logits):
    logits = np.random.default_rng(0).normal(0, 2, (30, 3))
    logits[0], logits[1] = (1000, 0, -1000), (1, -np.inf, 2)
    p = special.softmax(logits, axis=1)
    table = pd.DataFrame(logits if from_logits else p, columns=list("abc"))
    result = cli("entropy p.csv --base 2 -f json", {"p.csv": table.to_csv(index=False)}).json
    expected = stats.entropy(p, base=2, axis=1)
    assert result["value"] == pytest.approx(expected.mean(), rel=1e-9)
    assert result["worst"][0]["row"] == expected.argmax() + 1


def test_one_column_is_a_yes_or_no(cli):
    value = cli("entropy p.csv --base 2 -f value", {"p.csv": "prob\n0.5\n0\n1\n0.5\n"}).out
    assert float(value) == pytest.approx(0.5)


def test_the_balance_of_labels(cli, shards):
    shards("prices", Path("samples/prices.csv").read_text(), rows=7)
    counts = pd.read_csv("samples/prices.csv").district.value_counts()
    result = cli("entropy prices --target district -f json").json
    assert result["value"] == pytest.approx(stats.entropy(counts))
    assert [each["name"] for each in result["outcomes"]] == list(counts.index)


LABELS = {"t.csv": "x,label\n0.5,1\n0.5,1.0\n0.5,\n0.5,2\n0.5,-100\n"}


def test_labels_that_are_left_out_are_counted(cli):
    options = "--target label --drop-missing --ignore-label=-100"
    result = cli(f"entropy t.csv {options} -f json", LABELS).json
    assert (result["rows"], result["dropped"]) == (3, 2)
    assert result["value"] == pytest.approx(stats.entropy([2, 1]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "either a file or --probs"),
        ("t.csv --probs 1", "either a file or --probs"),
        ("--probs 30,70", "--normalize"),
        ("--probs 0,0 --normalize", "sums to 0"),
        ("--probs 1.5,-0.5", '"-0.5" is not a probability'),
        ("--probs 1/0", "not a probability"),
        ("--probs nan,1", "not a probability"),
        ("--probs 0.5,0.5 --classes a", "1 name"),
        ("--probs 0.5,0.5 --weight w", "--probs goes with"),
        ("--probs 0.5,0.5 --histogram", "no rows"),
        ("t.csv --target label", "line 4"),
        ("t.csv --target x", "one column of labels"),
        ("t.csv --target label --weight x", "excludes"),
    ],
)
def test_refusals(cli, arguments, message):
    assert message in cli(f"entropy {arguments}", LABELS).refusal
