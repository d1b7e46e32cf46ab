"""Layouts as people save them: each is read rightly, or refused with a hint that leads there."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

ROWS = 120
random = np.random.default_rng(0)

y = random.normal(200, 40, ROWS).round(1)
good, fair = ((y + random.normal(0, spread, ROWS)).round(3) for spread in (8, 20))
area, noise = random.uniform(20, 90, ROWS).round(1), random.normal(200, 40, ROWS).round(2)
fold, counter = np.arange(ROWS) % 5, np.arange(ROWS)
MAE = metrics.mean_absolute_error(y, good)

z = random.normal(0, 2.5, ROWS).round(3)
p, other_p = expit(z), expit(z + random.normal(0, 2, ROWS))
late, flag = (random.random(ROWS) < p).astype(int), random.integers(2, size=ROWS)
said, sure = (p > 0.5).astype(int), np.maximum(p, 1 - p)
WORDS = np.array(["ham", "spam"])
BINARY = metrics.log_loss(late, p)

TREES = np.array(["ash", "elm", "oak"])
tree = random.integers(3, size=ROWS)
logits = (random.normal(size=(ROWS, 3)) + 2 * np.eye(3)[tree]).round(3)
shares, top = softmax(logits, axis=1), logits.argmax(axis=1)
MULTI, WRONG = metrics.log_loss(tree, shares), metrics.zero_one_loss(tree, top)


def each(pattern, names, matrix):
    return {pattern.format(name): column for name, column in zip(names, matrix.T, strict=True)}


@pytest.fixture
def compute(cli):
    def run(loss, *tables, options=""):
        files = {f"f{i}.csv": pd.DataFrame(t).to_csv(index=False) for i, t in enumerate(tables)}
        return cli(f"compute -l {loss} {' '.join(files)} {options} -f json", files)

    return run


def tries(outcome):
    return re.findall(r"^  Try: (.*)$", outcome.refusal, re.MULTILINE)


def value(outcome):
    return pytest.approx(outcome.json["losses"][0]["value"])


def codes(outcome):
    return [note["code"] for note in outcome.json["notes"]]


READ = {
    "words and units": ("mae", {"area": area, "True (eV)": y, "Predicted (eV)": good}, MAE),
    "words run together": ("mae", {"area": area, "yactual": y, "ypredict": good}, MAE),
    "words of another language": ("mae", {"area": area, "observado": y, "predicción": good}, MAE),
    "a perfect model": ("zero-one", {"area": area, "Actual_Late": late, "gbm_pred": late}, 0),
    "faint words that the values bear out": ("mae", {"area": area, "exp": y, "calc": good}, MAE),
    "one name inside another": ("mae", {"area": area, "rent": y, "predicted_rent": good}, MAE),
    "a bound's word in both names": ("mae", {"area": area, "high": y, "high_pred": good}, MAE),
    "a unit": ("mae", {"km": noise, "actual_min": y, "prediction": good}, MAE),
    "a bound's word on the only prediction": ("mae", {"y": y, "km": area, "pred_max": good}, MAE),
    "a target called loss": ("mae", {"name": TREES[tree], "loss": y, "pred": good}, MAE),
    "labels with any names": (
        "bce",
        {"y": late, "hair_loss": flag, "pred_y": p, "pred_hair_loss": other_p},
        (BINARY + metrics.log_loss(flag, other_p)) / 2,
    ),
    "labels beside their dummies": (
        "ce",
        {
            "label": tree,
            **each("label_{}", "012", np.eye(3, dtype=int)[tree]),
            **each("p{}", "012", shares),
        },
        MULTI,
    ),
    "Weka's names on a threshold": (
        "ce",
        {"y": late, "predicted": 1 * (p > 0.3), "prediction": p},
        BINARY,
    ),
    "a spread": ("mae", {"y": y, "gbm_pred": good, "gbm_pred_std": area}, MAE),
    "an error": ("mae", {"a": noise, "b": y, "pred": good, "resid": (y - good).round(2)}, MAE),
    "a squared error": ("mae", {"a": fair, "b": y, "pred": good, "sq_err": (y - good) ** 2}, MAE),
    "a feature called actual": (
        "mae",
        {"actual_area": area, "rent": y, "pred": good, "error": good - y},
        MAE,
    ),
    "what vetoes leave": ("mae", {"n": counter, "y": y, "gbm": good, "k": 7, "fold": fold}, MAE),
    "text under a usual name": ("mae", {"target": TREES[tree], "y_true": y, "pred": good}, MAE),
    "a probability beside 0 and 1": ("ce", {"area": area, "late": late, "gbm": p}, BINARY),
    "a probability beside its decision": ("ce", {"y": late, "y_pred": said, "y_prob": p}, BINARY),
    "a probability beside a confidence": (
        "ce",
        {"y": late, "confidence": sure, "p_late": p},
        BINARY,
    ),
    "a column called logit": ("ce", {"y": late, "logit": z}, BINARY),
    "the raw score for hinge": (
        "hinge",
        {"y": late, "prob": p, "logit": z},
        metrics.hinge_loss(late, z),
    ),
    "labels among flags": (
        "ce",
        {"paid": WORDS[flag], "kind": WORDS[late], "kind.ham": 1 - p, "kind.spam": p},
        BINARY,
    ),
    "shares beside other numbers": (
        "ce",
        {"y": tree, "area": area, **each("{}", "abc", shares), "confidence": shares.max(axis=1)},
        MULTI,
    ),
    "labels beside the top class": (
        "ce",
        {"best": TREES[top], "kind": TREES[tree], **each("p_{}", TREES, shares)},
        MULTI,
    ),
    "one-hot targets": (
        "ce",
        each("true_{}", TREES, np.eye(3, dtype=int)[tree]) | each("prob_{}", TREES, shares),
        MULTI,
    ),
    "labels that number classes": ("zero-one", {"label_id": tree, "pred_id": top}, WRONG),
    "labels beside a per-row metric": (
        "zero-one",
        {"kind": TREES[tree], "gbm_pred": TREES[top], "correct": tree == top},
        WRONG,
    ),
    "Weka": ("ce", {"actual": WORDS[late], "predicted": WORDS[said], "prediction": sure}, BINARY),
    "PyCaret": ("ce", {"late": late, "prediction_label": said, "prediction_score": sure}, BINARY),
    "PyCaret's names on the positive class": (
        "ce",
        {"y": late, "prediction_label": said, "prediction_score": p},
        BINARY,
    ),
}


@pytest.mark.parametrize(("loss", "table", "expected"), READ.values(), ids=READ)
def test_read_without_options(compute, loss, table, expected):
    assert value(compute(loss, table)) == expected


HINTED = {
    "a perfect model beside a flag": ("zero-one", {"late": late, "pred": late, "male": flag}, 0),
    "an error without its name": ("mae", {"y": y, "u": good, "v": abs(y - good), "w": area}, MAE),
    "features numbered like classes": (
        "ce",
        {"x0": area, "x1": noise, "label": late, "prob": p},
        BINARY,
    ),
    "a row number called Obs": ("mae", {"Obs": counter + 1, "rent": y, "pred": good}, MAE),
    "a feature that is a forecast": ("mae", {"y": y, "rain_forecast": noise, "mine": good}, MAE),
    "a difference from a budget": (
        "mae",
        {"y": y, "budget": fair, "my_forecast": good, "budget_error": y - fair},
        MAE,
    ),
    "bounds written as numbers": (
        "mae",
        {"y": y, "pred_2.5": good - 9, "pred_p90": good + 9, "mean": good},
        MAE,
    ),
    "a flag called class": ("ce", {"class": flag, "late": late, "prob": p}, BINARY),
    "the positive class first": ("ce", {"y": late, "p_spam": p, "p_ham": 1 - p}, BINARY),
    "shares that are features": (
        "ce",
        {"y": late, "p_late": p, "men": area / 100, "women": 1 - area / 100},
        BINARY,
    ),
    "models": ("mae", {"y": y, "fold": fold, "b": fair, "a": good, "a-lo-80": good - 9}, MAE),
    "a nameless target": ("mae", {"area": area, "rent": y, "pred": good}, MAE),
    "models that are no good": (
        "mae",
        {"y": noise, "area": area, "arima": y, "ets": good},
        abs(noise - y).mean(),
    ),
    "a feature that the model leans on": (
        "ce",
        {"old": 1 * (z + random.normal(size=ROWS) > 2), "late": late, "prob": p},
        BINARY,
    ),
    "classes that the predicted label spells out": (
        "ce",
        {"y": TREES[::-1][tree], "pred": TREES[::-1][top], **each("p{}", "012", shares)},
        MULTI,
    ),
    "a usual name on a feature": ("mae", {"class": tree, "rent": y, "pred": good}, MAE),
    "a gap": (
        "mae",
        {"y": [*y, 1], "pred": [*good, None]},
        MAE,
    ),
    "probabilities of several models": ("ce", {"y": late, "lr": p, "rf": other_p}, BINARY),
    "a positive class": ("ce", {"y": WORDS[late], "prob": p}, BINARY),
    "a negative class": ("ce", {"y": WORDS[late], "prob": 1 - p}, BINARY),
    "a logit": ("ce", {"y": late, "score": z}, BINARY),
    "1 - z and z": ("ce", {"y": late, "a": 1 - z, "b": z}, BINARY),
    "a confidence": ("ce", {"y": late, "pred": said, "confidence": sure}, BINARY),
    "the decision called Label": (
        "ce",
        {"late": late, "Label": said, "Score": sure},
        BINARY,
    ),
    "the top class called label": (
        "ce",
        {"label": TREES[top], "kind": TREES[tree], **each("p_{}", TREES, shares)},
        MULTI,
    ),
    "percentages": ("ce", {"y": tree, **each("p{}", range(3), 100 * shares)}, MULTI),
    "labels from 1": ("ce", {"y": tree + 1, **each("p{}", range(3), shares)}, MULTI),
    "names against numbered scores": (
        "ce",
        {"y": TREES[tree], **each("p{}", "012", shares)},
        MULTI,
    ),
    "names against positions": ("zero-one", {"y": TREES[tree], "pred": top}, WRONG),
}


@pytest.mark.parametrize(("loss", "table", "expected"), HINTED.values(), ids=HINTED)
def test_the_first_hint_leads_to_the_right_number(compute, loss, table, expected):
    options = tries(compute(loss, table))[0]
    if (outcome := compute(loss, table, options=options)).code:
        outcome = compute(loss, table, options=f"{options} {tries(outcome)[0]}")
    assert value(outcome) == expected


def test_each_model_gets_a_line_and_nothing_else_does(compute):
    table = HINTED["models"][1] | {"area": area, "y_lag": y + 1, "abs_diff": area}
    assert tries(compute("mae", table)) == ["--pred a", "--pred b"]


def test_a_weak_model_is_not_passed_over_for_a_good_one(compute):
    table = {"y": y, "pred_a": good, "pred_b": noise}
    assert tries(compute("mae", table)) == ["--pred pred_a", "--pred pred_b"]


UNHINTED = {
    "a model's many digits": ("mae", {"area": area, "b": good + 1e-9, "a": y}, "--target"),
    "no names": ("mae", {"u": y, "v": good.round(1), "w": area}, "--target"),
    "a rival beside the target": ("mae", {"rent": y, "gbm": fair, "pred": good}, "--target"),
    "a day's high": ("mae", {"open": fair, "high": y, "pred": good}, "--target"),
    "a column for each rank": (
        "ce",
        {
            "y": tree + 1,
            **each("pred_{}", "123", np.argsort(-shares) + 1),
            **each("prob_{}", "123", -np.sort(-shares)),
        },
        "sorted",
    ),
    "only a metric": ("zero-one", {"y": late, "text": TREES[tree], "acc": flag}, "--pred"),
    "one probability for three classes": ("ce", {"y": tree, "prob": p, "area": area}, "--pred"),
    "a logit from 0 to 1": ("ce", {"y": late, "logit": p / 2}, "--from"),
    "an order of classes that nothing shows": (
        "ce",
        {"y": TREES[::-1][tree], **each("p{}", "012", shares)},
        "--classes",
    ),
    "a class that is never predicted": (
        "ce",
        {"y": tree + 1, "area": area, "a": 0, **each("{}", "bcd", shares)},
        "--pred",
    ),
    "votes beside predictions": (
        "ce",
        {"y": TREES[tree], **each("{}_vote", TREES, shares), "a_pred": z, "b_pred": -z},
        "--pred",
    ),
}


@pytest.mark.parametrize(("loss", "table", "option"), UNHINTED.values(), ids=UNHINTED)
def test_without_evidence_there_is_nothing_to_paste(compute, loss, table, option):
    outcome = compute(loss, table)
    assert (option in outcome.refusal, tries(outcome)) == (True, [])


def test_the_candidates_are_shown_with_their_values(compute):
    assert f"u: {y[0]}, {y[1]}, {y[2]}\n" in compute("mae", UNHINTED["no names"][1]).refusal


def test_a_hint_is_quoted_for_the_shell(compute):
    table = {"y": y, "my model $1": good, "a,b": fair}
    assert tries(compute("mae", table)) == ["--pred 'my model $1'", "--pred @3"]


def test_a_veto_spares_a_usual_name(compute):
    assert value(compute("mae", {"y": y, "pred": 200, "gbm": good})) == abs(y - 200).mean()


def test_the_prediction_of_another_target_is_not_taken(compute):
    table = {"y": y, "tax": noise, "pred_tax": noise + 1}
    assert tries(compute("mae", table, options="--target y")) == []


def test_another_models_file_is_not_the_targets(compute):
    assert value(compute("mae", {"gbm": good}, {"gbm": fair, "y": y})) == MAE
    assert not tries(compute("mae", {"mine": good}, {"mine": fair, "y": y}))
    assert not tries(compute("mae", {"pred": good}, {"pred": fair, "rent": y}))


def test_a_file_of_targets_may_call_them_predictions(compute):
    assert value(compute("mae", {"Predicted": good}, {"Predicted": y, "Usage": "Public"})) == MAE


def test_one_of_two_outputs_is_not_scored_in_silence(compute):
    table = {"x": noise, "y": y, "x_pred": noise + 1, "y_pred": good}
    assert sorted(tries(compute("mae", table))) == ["--target x", "--target y"]
    assert value(compute("mae", table, options="--target y")) == MAE


def test_rows_are_aligned_before_they_are_compared(compute):
    predictions = pd.DataFrame({"id": counter, "rent": y, "gbm": good})[::-1]
    assert value(compute("mae", predictions, {"id": counter, "rent": y})) == MAE


def test_ignored_rows_play_no_part(compute):
    padded = np.vstack([np.full((2 * ROWS, 3), -100), shares])
    labels = {"label": [-100] * 2 * ROWS + [*tree]}
    outcome = compute("ce", each("{}", "abc", padded), labels, options="--ignore-label -100")
    assert value(outcome) == MULTI


def test_scores_sorted_beside_their_classes_are_refused(compute):
    order = np.argsort(-shares, axis=1)
    ranked = np.take_along_axis(shares, order, axis=1)
    table = {"y": tree, "names": TREES[order].tolist(), "scores": ranked.tolist()}
    assert "sorted by size" in compute("ce", table).refusal


def test_zero_one_needs_one_decision_a_row(compute):
    labels, decisions = {"y": tree}, each("{}", "abc", 1 * (shares > 0.5))
    assert "no class or several" in compute("zero-one", decisions, labels).refusal
    assert value(compute("zero-one", each("{}", "abc", np.eye(3)[top]), labels)) == WRONG


class TestConfidence:
    TABLE = {"y": WORDS[late], "guess": WORDS[said], "sure": sure, "w": area, "fold": fold}
    OPTIONS = "--pred guess,sure --from confidence"

    @pytest.mark.parametrize("loss", ["ce", "bce"])
    def test_with_weights_and_groups(self, compute, loss):
        outcome = compute(loss, self.TABLE, options=f"{self.OPTIONS} --weight w --by fold")
        assert value(outcome) == metrics.log_loss(late, p, sample_weight=area)
        groups = {g["key"]: g["value"] for g in outcome.json["losses"][0]["groups"]}
        first = metrics.log_loss(late[::5], p[::5], sample_weight=area[::5])
        assert groups["0"] == pytest.approx(first)

    def test_zero_one_takes_the_label_of_any_number_of_classes(self, compute):
        table = {"y": TREES[tree], "guess": TREES[top], "sure": shares.max(axis=1)}
        assert value(compute("zero-one", table, options=self.OPTIONS)) == WRONG
        assert "zero-one" in compute("ce", table, options=self.OPTIONS).refusal

    def test_a_copy_of_the_target_is_not_its_label(self, compute):
        tables = {"label": late, "prob": p}, {"label": late}
        outcome = compute("ce", *tables, options="--pred prob --from confidence")
        assert "LABEL,CONFIDENCE" in outcome.refusal

    def test_the_entropy_of_two_classes_needs_no_targets(self, cli):
        files = {"p.csv": "prediction_label,prediction_score\nno,0.75\nyes,0.75\n"}
        entropy = cli("entropy p.csv --base 2 -f value", files).json
        assert entropy == pytest.approx(2 - 0.75 * np.log2(3))

    def test_a_late_third_class_is_refused(self, cli):
        files = {"p.csv": "y,guess,sure\n" + "a,a,.9\nb,a,.6\n" * 800 + "a,c,.7\n"}
        assert "line 1602" in cli(f"compute -l ce p.csv {self.OPTIONS}", files).refusal

    @pytest.mark.parametrize(("loss", "pred"), [("hinge", "guess,sure"), ("ce", "sure,guess")])
    def test_refusals(self, compute, loss, pred):
        outcome = compute(loss, self.TABLE, options=f"--pred {pred} --from confidence")
        assert "LABEL,CONFIDENCE" in outcome.refusal


@pytest.mark.parametrize(
    ("loss", "table", "code"),
    [
        ("mae", {"y": y, "pred": noise}, "no-skill"),
        ("median-ae", {"y": y, "pred": noise}, "no-skill"),
        ("ce", {"y": flag, "prob": p}, "no-skill"),
        ("ce", {"y": tree[::-1], **each("p{}", "012", shares)}, "no-skill"),
        ("hinge", {"y": flag, "score": z}, "no-skill"),
        ("zero-one", {"y": late, "pred": 1 - said}, "no-skill"),
        ("mae", {"y": y, "pred": y}, "perfect-score"),
        ("zero-one", {"y": tree, "pred": tree}, "perfect-score"),
    ],
)
def test_a_suspicious_score_of_inferred_columns_gets_a_note(compute, loss, table, code):
    [note] = compute(loss, table).json["notes"]
    assert (note["code"], '"y"' in note["message"]) == (code, True)
    few = {name: column[:29] for name, column in table.items()}
    assert code not in codes(compute(loss, few))
    named = f"--target y --pred {','.join(list(table)[1:])}"
    assert not codes(compute(loss, table, options=named))


@pytest.mark.parametrize(
    ("loss", "table"),
    [
        ("mae", {"y": y, "pred": fair}),
        ("ce", {"y": late, "prob": p}),
        ("hinge", {"y": tree, **each("z{}", "012", logits)}),
        ("zero-one", {"y": np.sort(tree).repeat(50), "pred": top[tree.argsort()].repeat(50)}),
    ],
)
def test_a_sound_model_gets_no_note(compute, loss, table):
    assert not codes(compute(loss, table))


@pytest.mark.parametrize("loss", ["mae", "ce", "zero-one"])
def test_hidden_labels_are_refused(compute, loss):
    assert "every target is -1" in compute(loss, {"y": -1, "pred": p}).refusal


@pytest.mark.parametrize("option", ["--classes a,b", "--by-order", "--sheet one"])
def test_an_idle_option_gets_a_note(compute, option):
    [note] = compute("mae", {"y": y, "pred": good}, options=option).json["notes"]
    assert (note["code"], note["message"].split()[0]) == ("idle-option", option.split()[0])


def test_the_result_says_why(compute):
    read = compute("mae", READ["an error"][1]).json["read"]
    assert read["targets"][0]["why"] == '"resid" is its difference from "pred"'


def test_a_rare_class_or_tiny_errors_get_no_note(compute):
    rare = np.arange(60_000) % 20_000 == 7
    assert not codes(compute("ce", {"y": np.where(rare, 1, -1), "prob": np.where(rare, 0.9, 1e-6)}))
    assert not codes(compute("mse", {"y": y, "pred": y + 1e-7}))


def test_a_class_that_is_all_missing_is_not_left_out(compute):
    table = {"y": TREES[late], **each("{}", TREES[:2], logits[:, :2]), "oak": "NaN"}
    assert "missing" in compute("ce", table).refusal
