"""Options that miss or that the file contradicts, and files that hold no model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

import losscli

SPLITS = {"p.csv": "split,fold,y,pred\ntrain,1,1,1.5\nval,1,2,3\ntest,2,3,6\n"}


@pytest.mark.parametrize(
    ("condition", "nearest"),
    [("split=val,tset", "test"), ("split!=Train", "train"), ("split=tset", "test")],
)
def test_a_misspelt_value_of_where_is_refused(cli, condition, nearest):
    refusal = cli(f"compute -l mae p.csv --where {condition}", SPLITS).refusal
    assert f'Did you mean "{nearest}"?' in refusal


def test_a_value_to_keep_must_occur(cli):
    assert '"3"' in cli("compute -l mae p.csv --where fold=2,3", SPLITS).refusal


@pytest.mark.parametrize("condition", ["split!=debug", "fold!=11", "split!=train2"])
def test_a_value_to_leave_out_may_be_absent(cli, condition):
    assert cli(f"compute -l mae p.csv --where {condition} -f value", SPLITS).json == 1.5


def test_a_misspelt_label_to_ignore_is_refused(cli):
    files = {"p.csv": "label,pred\nunknown,unknown\nPER,LOC\nLOC,LOC\nLOC,LOC\n"}
    assert '"unknown"?' in cli("compute -l accuracy p.csv --ignore-label unknwn", files).refusal
    assert cli("compute -l accuracy p.csv --ignore-label=-100 -f value").json == 0.75
    assert cli("compute -l accuracy p.csv --ignore-label padding -f value").json == 0.75


@pytest.mark.parametrize("option", ["--from logits", "--from probs", "--positive 1"])
def test_an_option_on_classes_is_refused_where_every_loss_is_on_numbers(cli, option):
    files = {"p.csv": "y,pred\n1,0.8\n0,0.4\n"}
    assert "is for class scores" in cli(f"compute -l mse p.csv {option}", files).refusal
    assert cli(f"compute -l mse -l brier p.csv {option}").code == 0


def test_softmax_is_not_applied_twice():
    shares, labels = softmax(np.arange(12.0).reshape(4, 3) % 5, axis=1), [0, 1, 2, 0]
    with pytest.raises(losscli.InputError, match="softmax twice"):
        losscli.compute(predictions=shares, targets=labels, loss="ce", from_="logits")


def test_the_sigmoid_is_not_applied_twice():
    random = np.random.default_rng(0)
    scores, draws = random.random((2, 300))
    arguments = {"predictions": scores, "loss": "ce", "from_": "logits"}
    with pytest.raises(losscli.InputError, match="sigmoid twice"):
        losscli.compute(targets=draws < scores, **arguments)
    labels = draws < expit(scores)
    result = losscli.compute(targets=labels, **arguments)
    assert result.value == pytest.approx(metrics.log_loss(labels, expit(scores)))


def test_positive_does_not_overrule_a_columns_name(cli):
    files = {"p.csv": "label,p_spam\nspam,0.9\nham,0.2\n"}
    assert "named after spam" in cli("compute -l ce p.csv --positive ham", files).refusal
    flipped = cli("compute -l ce p.csv --classes ham -f value").json
    assert flipped == pytest.approx(-np.log([0.1, 0.2]).mean())


def test_a_bad_model_is_scored_under_the_usual_positive_class(cli):
    files = {"p.csv": "y,prob\n" + "1,0.2\n0,0.9\n" * 10}
    assert cli("compute -l auc p.csv --positive 1 -f value", files).json == 0


def test_another_models_predictions_are_no_targets(cli):
    files = {"a.csv": "y_true,y_pred\n1,1.5\n2,2.5\n", "b.csv": "y_pred\n1.4\n2.4\n"}
    assert "losscli compare" in cli("compute -l mae a.csv b.csv", files).refusal


def test_equal_columns_are_refused_under_a_score_too(cli):
    files = {"t.csv": "id,price\na,1.5\nb,2.5\nc,4\n"}
    assert "equals the targets" in cli("check -l r2 t.csv t.csv --min 0.9", files).refusal


def test_a_model_that_is_perfect_on_the_first_rows_is_scored():
    labels = pd.DataFrame({"label": np.arange(1500) % 3})
    labels.to_csv("t.csv", index=False)
    labels.loc[1200:] = labels.loc[1200:].clip(upper=1)
    labels.to_csv("p.csv", index=False)
    result = losscli.compute(predictions="p.csv", targets="t.csv", loss="zero-one")
    assert result.value == pytest.approx(100 / 1500)


def test_targets_of_minus_one_are_scored_where_where_chose_them(cli):
    files = {"p.csv": "label,score\n-1,-2\n-1,0.5\n-1,-1\n"}
    assert "--where 'label=-1'" in cli("compute -l hinge p.csv", files).refusal
    assert cli("compute -l hinge p.csv --where label=-1 -f value").json == 0.5


@pytest.mark.parametrize(
    ("suffix", "first", "second"),
    [("csv", "0 1 0 1", "0 1 1 0"), ("txt", "Paris Rome Oslo", "Lyon Rome Oslo")],
)
def test_a_first_line_that_is_doubtful_in_both_files_is_refused(cli, suffix, first, second):
    files = {f"p.{suffix}": first.replace(" ", "\n"), f"t.{suffix}": second.replace(" ", "\n")}
    run = f"compute -l accuracy p.{suffix} t.{suffix}"
    assert "--header" in cli(run, files).refusal
    expected = metrics.accuracy_score(first.split(), second.split())
    assert cli(f"{run} --header none -f value").json == pytest.approx(expected)


def test_auc_takes_scores_that_leave_0_to_1_late(cli, shards):
    shards("p", "label,score\n0,0.2\n1,0.9\n0,0.6\n1,0.4\n1,1.3\n0,-0.7\n0,1.1\n", rows=4)
    expected = metrics.roc_auc_score([0, 1, 0, 1, 1, 0, 0], [0.2, 0.9, 0.6, 0.4, 1.3, -0.7, 1.1])
    assert cli("compute -l auc p -f value").json == pytest.approx(expected)


def test_auc_does_not_tie_logits_that_are_far_apart():
    logits = [[0, 800], [0, 900], [0, 1000], [900, 0]]
    assert losscli.compute(predictions=logits, targets=[0, 1, 1, 0], loss="auc").value == 1


NUMBERS, CLASSES = np.random.default_rng(0).normal(100, 20, 30), np.arange(30) % 3


@pytest.mark.parametrize(
    ("copy", "targets", "loss"),
    [
        (NUMBERS.astype("f4"), NUMBERS, "mae"),
        (NUMBERS, NUMBERS.astype("f4"), "mae"),
        (NUMBERS.astype("f4").astype(str).astype(float), NUMBERS, "mae"),
        (np.eye(3)[CLASSES], CLASSES, "accuracy"),
        (np.eye(3)[CLASSES], CLASSES, "cross-entropy"),
    ],
)
def test_the_targets_in_another_form_are_no_model(cli, copy, targets, loss):
    np.save("a.npy", copy)
    np.save("b.npy", targets)
    assert "equals the targets" in cli(f"compute -l {loss} a.npy b.npy").refusal


def test_errors_too_small_for_float32_are_still_a_models(cli):
    np.save("a.npy", 1e12 + NUMBERS + 0.5)
    np.save("b.npy", 1e12 + NUMBERS)
    assert cli("compute -l mae a.npy b.npy -f value").json == 0.5
