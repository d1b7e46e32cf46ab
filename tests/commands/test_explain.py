from pathlib import Path

import numpy as np
import pytest

import losscli

EXAMPLE = "samples/preds.csv samples/labels.csv"
PRICES = "samples/new_model.csv samples/prices.csv"


def test_hinge_term_by_term(cli):
    out = cli(f"explain -l hinge {EXAMPLE} --row 2").out
    assert "dog     max(0, 3.76 - (-1.2) + 1) = 5.96" in out
    assert "5.96 + 0 = 5.96" in out


def test_cross_entropy_in_four_steps(cli):
    [sample] = cli(f"explain -l ce {EXAMPLE} --row 2 -f json").json["samples"]
    z = np.array([3.76, -1.2, -3.81])
    p = np.exp(z) / np.exp(z).sum()
    assert {step["name"]: step["values"] for step in sample["steps"]} == {
        "scores": pytest.approx(z),
        "exponentiated": pytest.approx(np.exp(z)),
        "normalised": pytest.approx(p),
        "negative log of the true class": pytest.approx([4.9675], abs=1e-6),
    }


def test_large_scores_are_shifted_first(cli):
    files = {"p.csv": "a,b\n1000.1,1000.3\n", "t.csv": "label\na\n"}
    out = cli("explain -l ce p.csv t.csv", files).out
    assert "2. less the largest score" in out
    assert "exp(-0.2) = 0.818731" in out


def test_a_formula_is_shown_in_symbols_before_numbers(cli):
    out = cli("explain -l huber:k=2 d.csv", {"d.csv": "pred,target\n1.5,4.5\n"}).out
    assert out.endswith(
        "1. residual: r = prediction - target\n"
        "   1.5 - 4.5 = -3\n"
        "2. loss: k * |r| - k^2 / 2, with k = 2\n"
        "   2 * |-3| - 2^2 / 2 = 4, as |-3| > 2\n"
    )


@pytest.mark.parametrize(("count", "rows"), [(5, [1, 2, 3, 4, 5]), (6, [2])])
def test_by_default_every_row_up_to_five_or_else_the_worst(count, rows):
    result = losscli.explain(
        predictions=[1, 9, 2, 3, 4, 5][:count], targets=[0] * count, loss="mae"
    )
    assert [sample.row for sample in result.samples] == rows


def test_rows_are_picked_by_number_and_id_across_blocks(cli, shards):
    shards("p", Path("samples/new_model.csv").read_text(), rows=11)
    shards("t", Path("samples/prices.csv").read_text(), rows=7)
    samples = cli("explain -l mae p t --row 59 --sample h03 -f json").json["samples"]
    assert [(sample["row"], sample["id"]) for sample in samples] == [(3, "h03"), (59, "h59")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"-l mae {PRICES} --row 0", "whole number from 1"),
        (f"-l mae {PRICES} --sample h99", 'the id "h99" is not among'),
        (f"-l ce {EXAMPLE} --row 2 --ignore-label cat", "1 of them were left out"),
        (f"-l ce {EXAMPLE} --sample 1", "needs an id"),
    ],
)
def test_a_row_that_was_not_scored_is_refused(cli, options, message):
    assert message in cli(f"explain {options}").refusal


def test_of_many_classes_the_true_one_is_shown_by_name(cli):
    scores = ",".join(str(30.25 - 2.5 * i) for i in range(12))
    files = {"p.csv": f"{','.join('abcdefghijkl')}\n{scores}\n", "t.csv": "label\n11\n"}
    out = cli("explain -l ce p.csv t.csv", files).out
    assert "Row 1, target l:" in out
    assert "l   exp(2.75) = 15.6426" in out
    assert "and 2 smaller ones" in out


def test_a_mask_is_explained_by_its_sums():
    predictions = [[[0.9, 0.1], [0.1, 0.1]], [[0.8, 0.6], [0.2, 0.4]]]
    targets = [[[1, 0], [0, 0]], [[1, 1], [0, 1]]]
    masks = {"predictions": np.array(predictions), "targets": np.array(targets)}
    [sample] = losscli.explain(**masks, loss="dice-loss", row=2).samples
    [step] = sample.steps
    assert step.working == ("1 - (2 * 1.8 + 0) / (2 + 3 + 0)",)
    assert step.values == pytest.approx([0.28])
