"""How headers, ids, columns and classes are inferred. In a table, ` / ` separates the rows."""

import numpy as np
import pytest
from scipy.special import softmax


@pytest.fixture
def compute(cli):
    """Score the predictions `p`, against the targets `t` if there are any."""

    def run(loss, p, t=None, options=""):
        files = {name: text.replace(" / ", "\n") for name, text in [("p", p), ("t", t)] if text}
        return cli(f"compute -l {loss} {' '.join(files)} {options} -f json", files)

    return run


def value(result):
    return pytest.approx(result["losses"][0]["value"])


def columns(result, role):
    [read] = result["read"][role]
    return ",".join(read["columns"])


def log_loss(*probabilities_of_the_truth):
    return -np.log(probabilities_of_the_truth).mean()


@pytest.mark.parametrize(
    ("loss", "p", "t", "expected"),
    [
        ("mae", "guess / 2 / 5", "y / 1 / 1", 2.5),
        ("mae", ",0 / 0,5", "y / 1", 4),
        ("mae", "pred / 4 / 8", "true / 3 / 5", 2),
        ("hinge", "id,1,2 / a,3,4", "y / 1", 2),
        ("ce", "0,1,2 / .2,.3,.5", "y / 1", log_loss(0.3)),
        ("ce", ",1,2 / 0,.4,.6 / 1,.3,.7", "y / 1 / 2", log_loss(0.4, 0.7)),
        ("ce", "0,1 / .4,.6 / .3,.7", "0 / 1 / 0", log_loss(0.6, 0.3)),
        ("ce", "dog,cat / .4,.6", "0 / dog", log_loss(0.4)),
        ("ce", "p_dog,p_cat / .4,.6", "pet / cat", log_loss(0.6)),
    ],
)
def test_a_first_line_of_names(compute, loss, p, t, expected):
    result = compute(loss, p, t).json
    assert (result["rows"], value(result)) == (p.count(" / "), expected)


@pytest.mark.parametrize(
    ("loss", "p", "t", "options", "expected"),
    [
        ("mae", "1,2 / 3,7", None, "--target @1 --pred @2", 2.5),
        ("mae", "NaN / 1.5", "y / 7 / 1", "--drop-missing", 0.5),
        ("ce", "a,b / .2,.8 / .6,.4", "0,1 / 1,0", "", log_loss(0.8, 0.6)),
        ("ce", "p / .9 / .2", "True / False", "", log_loss(0.9, 0.8)),
        ("zero-one", "true,0 / false,0", None, "--target @1 --pred @2", 0.5),
        ("ce", "y,.9 / n,.2", None, "--target @1 --positive y", log_loss(0.9, 0.8)),
        ("ce", "p_dog,p_cat / .9,.1 / .3,.7", "dog / cat", "", log_loss(0.9, 0.7)),
        ("ce", "p / .9 / .2 / .6", "y / n / y", "--positive y", log_loss(0.9, 0.8, 0.6)),
        (
            "ce",
            "p / .9 / .2",
            "a.jpg,dog / b.jpg,dog",
            "--target @2 --positive dog",
            log_loss(0.9, 0.2),
        ),
    ],
)
def test_a_first_line_of_data(compute, loss, p, t, options, expected):
    result = compute(loss, p, t, options).json
    assert value(result) == expected


@pytest.mark.parametrize(
    ("loss", "p", "t", "options", "expected"),
    [
        ("ce", "a,b / .4,.6 / .3,.7", "0 / 1", "", log_loss(0.4, 0.7)),
        ("ce", "p / .9", "pet / cat", "--positive cat", log_loss(0.9)),
    ],
)
def test_the_other_file_settles_a_doubtful_first_line(compute, loss, p, t, options, expected):
    result = compute(loss, p, t, options).json
    assert value(result) == expected


@pytest.mark.parametrize(("p", "t"), [("0 / 1.5", "y / 1"), ("3,5 / 1,2", "3,5 / 1,1")])
def test_an_ambiguous_first_line_is_refused(compute, p, t):
    assert "--header" in compute("mae", p, t).refusal


@pytest.mark.parametrize(
    ("option", "t", "chosen", "expected"),
    [
        ("A", "y / 0", "A", 2),
        ("a", "y / 0", "a", 1),
        (" P_X ", "y / 0", "p_x", 4),
        ("p_*", "x,y / 0,0", "p_x,p_y", 6),
        ("@4,@1-2", "[[7, 1, 0]]", "p_y,a,A", 1),
    ],
)
def test_columns_are_chosen_by_name_glob_or_position(compute, option, t, chosen, expected):
    result = compute("mae", "a,A,p_x,p_y / 1,2,4,8", t, f"--pred '{option}'").json
    assert (columns(result, "predictions"), value(result)) == (chosen, expected)


@pytest.mark.parametrize("option", ["nope", "@0", "@3", "a,a", "z*"])
def test_a_choice_that_fits_no_columns_is_refused(compute, option):
    assert "--pred" in compute("mae", "a,b / 1,2", "y / 1", f"--pred '{option}'").refusal


@pytest.mark.parametrize(
    ("predicted", "label", "expected"),
    [
        ("1.0", "1", 0),
        ("1,0", "1", 0),
        ("1.000e+00", "1", 0),
        (" True", "1", 0),
        ("Cafe\u0301", "café", 0),
        ("9007199254740993", "9007199254740992", 1),
    ],
)
def test_spellings_of_a_label(compute, predicted, label, expected):
    assert value(compute("zero-one", f"pred;y / {predicted};{label}").json) == expected


@pytest.mark.parametrize(
    ("p", "t", "ids"),
    [
        ("p,ID / 2,1 / 6,2", "id,y / 2,5 / 1,1", ["ID"]),
        (
            "userId,item_id,p / 1,2,2 / 2,1,6",
            "item_id,userId,y / 1,2,5 / 2,1,1",
            ["userId", "item_id"],
        ),
        ("file,p / a,2 / b,6", "file,y / b,5 / a,1", ["file"]),
    ],
)
def test_what_is_an_id(compute, p, t, ids):
    result = compute("mae", p, t).json
    assert (result["read"]["pairing"], result["read"]["id"], value(result)) == ("id", ids, 1)


@pytest.mark.parametrize(
    ("p", "t"),
    [
        ("site,p / a,2 / a,6", "site,y / a,1 / a,5"),
        ("id,p / 2,2 / 1,6", "y / 1 / 5"),
        ("valid,p / 1,2 / 0,6", "valid,y / 1,1 / 0,5"),
        (",p / 0,2 / 1,6", ",y / 0,1 / 1,5"),
    ],
)
def test_what_is_no_shared_id(compute, p, t):
    result = compute("mae", p, t).json
    assert (result["read"]["pairing"], value(result)) == ("position", 1)


@pytest.mark.parametrize(
    ("loss", "p", "t", "target", "expected"),
    [
        ("mae", "p / 1", "price / 3", "price", 2),
        ("mae", "p / 1", "age,actual / 9,3", "actual", 2),
        ("mae", "p / 1", "Y-True,a / 3,9", "Y-True", 2),
        ("mae", "p / 1", "x,y,label / 8,9,3", "label", 2),
        ("mae", "pred / 1", "site,price / a,3", "price", 2),
        ("mae", "a,b / 1.5,2.5", "b,y,a / 3,9,1", "a,b", 0.5),
        ("mae", "age,score / 9,1", "age,y / 9,3", "y", 2),
        ("mae", "price / 1", "class,price / 9,3", "price", 2),
        ("zero-one", "Species / oak / elm", "Species,Usage / elm,A / elm,A", "Species", 0.5),
        ("ce", "p_a,p_b / .8,.2", "is_b,is_a / 0,1", "is_a,is_b", log_loss(0.8)),
        ("ce", "dog,cat / .8,.2", "age,pet / 3,cat", "pet", log_loss(0.2)),
    ],
)
def test_the_target_among_other_columns(compute, loss, p, t, target, expected):
    result = compute(loss, p, t).json
    assert (columns(result, "targets"), value(result)) == (target, expected)


@pytest.mark.parametrize("t", ["label,truth / 1,2", "age,price / 1,2", "x_true,y_true / 1,2"])
def test_an_ambiguous_target_is_refused(compute, t):
    assert "--target" in compute("mae", "p / 1", t).refusal


@pytest.mark.parametrize(
    ("p", "label", "scores", "probability"),
    [
        ("dog,cat,note / .5,2.5,x", "dog", "dog,cat", softmax([0.5, 2.5])[0]),
        ("age,p_dog,p_cat / 3.5,.4,.6", "dog", "p_dog,p_cat", 0.4),
        ("x1,x2,p_0,p_1 / .1,.2,.4,.6 / .3,.1,.6,.4", "0 / 1", "p_0,p_1", 0.4),
        ("predict,p0,p1,price / 1,.4,.6,2.5 / 0,.6,.4,3.5", "0 / 1", "p0,p1", 0.4),
        (".pred_class,.pred_no,.pred_yes / yes,.4,.6", "no", ".pred_no,.pred_yes", 0.4),
        ("fold,logits / 1,[1 2]", "0", "logits", softmax([1, 2])[0]),
    ],
)
def test_the_scores_among_other_columns(compute, p, label, scores, probability):
    result = compute("ce", p, f"label / {label}").json
    assert (columns(result, "predictions"), value(result)) == (scores, log_loss(probability))


def test_a_spoilt_class_column_is_refused_rather_than_left_out(compute):
    refusal = compute("ce", "a,b / .5,oops", "label / b", "--from probs").refusal
    assert 'column "b"' in refusal
    assert "oops" in refusal


@pytest.mark.parametrize(
    ("p", "scores"),
    [
        ("dog,cat,split / .5,2.5,1 / 1.5,.2,1", "dog,cat"),
        ("dog,cat,age / .5,.5,3.5 / .1,.9,7.5", "dog,cat"),
        ("p_dog,p_cat,z_dog,z_cat / .5,.5,1.5,1.5 / .4,.6,2.5,2.5", "p_dog,p_cat"),
    ],
)
def test_a_stray_is_left_out_of_the_classes(compute, p, scores):
    assert columns(compute("ce", p, "label / dog / cat").json, "predictions") == scores


def test_a_stray_that_could_be_a_class_is_refused(compute):
    refusal = compute("ce", "dog,cat,loss / .5,2.5,.1 / 1.5,.2,.3", "label / dog / cat").refusal
    assert "Try: --pred dog,cat\n" in refusal


@pytest.mark.parametrize(
    "p",
    [
        "Score,Probability,Log-loss / 2.5,.9,.1 / -1.5,.2,.3",
        "age,p / 21.5,.9 / 30.5,.2",
        "age,prob / 21.5,.9 / 30.5,.2",
        "y_pred,y_prob / 1,.9 / 0,.2",
    ],
)
def test_one_probability_among_other_numbers(compute, p):
    assert value(compute("ce", p, "label / 1 / 0").json) == log_loss(0.9, 0.8)


@pytest.mark.parametrize(
    ("rows", "read_as", "probabilities"),
    [
        (".33,.66 / .5,.5", "probabilities", [0.33, 0.5]),
        ("-.1,-2.4 / -.7,-.7", "logits", [softmax([-0.1, -2.4])[0], 0.5]),
        (".4,.6 / 2,-1 / 3,.25", "logits", softmax([[0.4, 0.6], [2, -1], [3, 0.25]], 1)[:, 0]),
    ],
)
def test_logits_or_probabilities(compute, rows, read_as, probabilities):
    result = compute("ce", f"a,b / {rows}", "label" + " / a" * len(probabilities)).json
    assert result["read"]["predictions"][0]["read_as"] == read_as
    assert value(result) == log_loss(*probabilities)


def test_one_odd_row_does_not_turn_probabilities_into_logits(compute):
    assert "line 4" in compute("ce", "a,b,label / .4,.6,a / .5,.5,b / 7,.5,a").refusal


@pytest.mark.parametrize(
    "rows", [".3,.1 / .2,.2", "70,30 / 55,45", ".5,.5 / 3,-1", "NaN,1 / 1,NaN"]
)
def test_neither_logits_nor_probabilities(compute, rows):
    assert "--from" in compute("ce", f"a,b / {rows}", "label / a / b").refusal


@pytest.mark.parametrize(
    ("header", "classes"),
    [
        ("prob_dog,prob_donkey", ["dog", "donkey"]),
        (".pred_a,.pred_b", ["a", "b"]),
        ("probability(dog),probability(cat)", ["dog", "cat"]),
        ("p1,p10", ["1", "10"]),
        ("p_-1,p_1", ["-1", "1"]),
        ("cat,car", ["cat", "car"]),
    ],
)
def test_a_class_is_its_columns_name_without_the_shared_affix(compute, header, classes):
    result = compute("ce", f"{header} / .8,.2 / .3,.7", " / ".join(["label", *classes])).json
    assert (result["read"]["classes"], value(result)) == (classes, log_loss(0.8, 0.7))


@pytest.mark.parametrize(
    ("header", "labels", "probabilities"),
    [
        ("oak,elm,ash", "ash / Oak", [0.7, 0.1]),
        ("p_Iris-a,p_Iris-b,p_Iris-c", "Iris-b", [0.2]),
        ("oak,elm,ash", "2 / 0.0", [0.7, 0.1]),
        ("c_2,c_0,c_1", "0 / 2", [0.2, 0.1]),
        ("a,A,b", "A / A / a / B", [0.2, 0.2, 0.1, 0.7]),
    ],
)
def test_each_label_finds_its_column(compute, header, labels, probabilities):
    p = header + " / .1,.2,.7" * len(probabilities)
    assert value(compute("ce", p, f"label / {labels}").json) == log_loss(*probabilities)


@pytest.mark.parametrize(("header", "label"), [("oak,elm,ash", 3), ("Class_1,Class_2,Class_3", 0)])
def test_a_label_without_a_column_is_refused(compute, header, label):
    refusal = compute("ce", f"{header} / .1,.2,.7", f"label / {label}").refusal
    assert f'"{label}"' in refusal
    assert "--classes" in refusal


@pytest.mark.parametrize(
    ("name", "labels", "positive", "probabilities"),
    [
        ("p", "-1 / 1", "1", [0.8, 0.9]),
        ("p", "0 / 0", "1", [0.8, 0.1]),
        ("0", "0 / 1", "1", [0.8, 0.9]),
        ("score", "No / Yes", "Yes", [0.8, 0.9]),
        ("prob_1", "False / True", "True", [0.8, 0.9]),
        ("P(spam)", "ham / spam", "spam", [0.8, 0.9]),
    ],
)
def test_the_positive_class_of_one_score(compute, name, labels, positive, probabilities):
    result = compute("ce", f"{name} / .2 / .9", f"Survived / {labels}", "--header both").json
    assert (result["read"]["classes"][1], value(result)) == (positive, log_loss(*probabilities))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("Survived_0", "0 / 1"),
        ("output_0", "0 / 1"),
        ("prob_not_spam", "0 / 1"),
        ("prob_negative", "0 / 1"),
        ("p", "1 / 2"),
        ("p", "e / p"),
        ("not_spam", "ham / spam"),
    ],
)
def test_an_unclear_positive_class_is_refused(compute, name, labels):
    outcome = compute("ce", f"{name} / .2 / .9", f"Survived / {labels}", "--header both")
    assert "--positive" in outcome.refusal


@pytest.mark.parametrize("gap", ["", "NaN"])
@pytest.mark.parametrize(
    ("loss", "names"),
    [
        ("mae", "a_true,b_true,a_pred,b_pred"),
        ("mae", "a,b,pred_a,pred_b"),
        ("mae", "a_actual,b_actual,a_model,b_model"),
        ("bce", "a,b,a_prob,b_prob"),
    ],
)
def test_an_empty_output_in_a_single_file_is_missing(compute, loss, names, gap):
    text = f"{names} / 1,0,0.75,{gap} / 0,1,0.25,{gap} / 1,1,0.75,{gap}"
    first, _, predicted, empty = names.split(",")
    assert f'line 2, column "{empty}": the value is missing' in compute(loss, text).refusal
    alone = compute(loss, text, options=f"--target {first} --pred {predicted}").json
    assert value(alone) == (0.25 if loss == "mae" else log_loss(0.75))


def test_an_empty_second_model_is_no_output(compute):
    assert value(compute("mae", "a,a_pred,a_forecast,b_pred / 1,1.5,, / 3,3.5,,").json) == 0.5
