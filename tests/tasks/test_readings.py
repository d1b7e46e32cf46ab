"""What the first rows suggest holds for all, and some things only the whole file shows."""

import math

import pytest

FAR = 1500  # rows, well beyond those that inference sees


@pytest.mark.parametrize(
    ("loss", "header", "usual", "last", "message"),
    [
        ("ce", "a,b,label", ".5,.5,a", "2,-1,a", '"a": 2 is not a probability'),
        ("ce", "a,b,label", ".5,.5,a", ".5,.1,a", "sums to 0.6"),
        ("ce", "a,b,label", "2,-1,a", "2,-1,0", '"0" is not one of the classes'),
        ("ce", "a,b,label", "2,-1,0", "2,-1,a", '"a" is not one of the classes'),
        ("ce", "a,b,label", "2,-1,a", "-inf,-inf,a", "tie at -inf"),
        ("ce", "p,y", ".2,0", "1.5,1", "--from logits"),
        ("ce", "p,y", ".2,1", ".2,2", "neither of the two classes"),
        ("zero-one", "pred,y", "1,1", "0.7,1", "is a score"),
        ("mse", "pred,y", "1,1", "inf,1", "not a finite number"),
    ],
)
def test_a_late_row_is_held_to_the_first_ones(cli, loss, header, usual, last, message):
    files = {"p.csv": f"{header}\n" + f"{usual}\n" * FAR + last}
    refusal = cli(f"compute -l {loss} p.csv", files).refusal
    assert f"line {FAR + 2}" in refusal
    assert message in refusal


def test_a_third_class_is_not_taken_for_the_negative_one(cli):
    files = {"p.csv": "p,y\n" + ".2,spam\n" * FAR + ".2,ham\n.2,hma\n"}
    assert "hma" in cli("compute -l ce p.csv --positive spam", files).refusal


def test_top_class_confidence_is_judged_on_the_whole_file(cli):
    high = "p,y\n" + ".9,1\n.6,0\n" * FAR
    assert "--from probs" in cli("compute -l ce p.csv", {"p.csv": high}).refusal
    assert cli("compute -l ce p.csv --from probs").code == 0
    assert cli("compute -l ce p.csv", {"p.csv": high + ".1,0\n"}).code == 0


@pytest.mark.parametrize(
    ("predictions", "targets"),
    [
        ("year,sales\n2020,1.5\n2020,2.5\n", "year,sales\n2020,1\n2020,2\n"),
        ("qid,v\n1,1.5\n2,2.5\n3,3.5\n", "qid,v\n3,3\n1,1\n2,2\n"),
        ("1,1.5\n2,2.5\n3,3.5\n", "3,3\n1,1\n2,2\n"),
        ("store,v\n1,1.5\n1,2.5\n2,3.5\n", "store,v\n2,3\n1,1\n1,2\n"),
        ("t,v\n0.5,1\n1.5,2\n2.5,7\n", "t,v\n2.5,3\n0.5,1\n1.5,2\n"),
        ("id,y,other\n1,2,0.5\n2,3,0.7\n", "id,y\n1,1\n2,2\n"),
        ("1,5\n1,25\n", "2,5\n3,75\n"),
    ],
)
def test_a_key_is_not_scored_as_an_output(cli, predictions, targets):
    files = {"p.csv": predictions, "t.csv": targets}
    assert "--pred" in cli("compute -l mse p.csv t.csv", files).refusal


def test_a_class_may_have_the_name_of_the_label_column(cli):
    files = {"p.csv": "0,1,2\n.7,.2,.1\n", "t.csv": "0\n0\n"}
    assert cli("compute -l ce p.csv t.csv -f value", files).json == pytest.approx(-math.log(0.7))


def test_predicted_labels_under_the_targets_name_are_not_passed_over(cli):
    files = {"p.csv": "label,fold\n1,0\n0,0\n", "t.csv": "label\n1\n0\n"}
    assert "--pred" in cli("compute -l zero-one p.csv t.csv", files).refusal


def test_the_suggested_positive_class_is_the_one_that_the_column_names(cli):
    files = {"p.csv": "prob_0,y\n.1,1\n.8,0\n"}
    assert "Try: --positive 0" in cli("compute -l ce p.csv", files).refusal


def test_a_spark_vector(cli):
    row = '{"label": 1.0, "probability": {"type": 1, "values": [0.1, 0.9]}, "prediction": 1.0}\n'
    value = cli("compute -l ce p.json -f value", {"p.json": row * 2}).json
    assert value == pytest.approx(-math.log(0.9))


def test_shapes_are_not_broadcast(cli):
    files = {"p.json": "[[1, 2], [3, 4]]", "t.json": "[1, 3]"}
    assert "--pred" in cli("compute -l mse p.json t.json", files).refusal
    assert "never broadcast" in cli("compute -l mse p.json t.json --pred @1-2").refusal


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("pred,y\nDog,dog\n1.0,1\ncat,dog\nNone,None\n", "", 0.25),
        ("pred,y\na,A\nA,A\na,a\nb,b\n", "", 0.25),
        ("pred,y\nno,0\nyes,0\nno,1\nyes,1\n", "--classes no,yes", 0.5),
        ("pred,y\n0.9,1\n0.5,0\n0.2,1\n0.1,0\n", "", 0.25),
        ("a,b,y\n2,2,a\n2,2,b\n", "", 0.5),
    ],
)
def test_zero_one(cli, text, options, expected):
    assert cli(f"compute -l zero-one p.csv {options} -f value", {"p.csv": text}).json == expected


@pytest.mark.parametrize(
    ("arguments", "text", "code"),
    [
        ("-l hinge", "a,b,y\n.7,.3,a\n.2,.8,b\n", "scores-are-probabilities"),
        ("-l ce --from logits", "prob,y\n.7,1\n.2,0\n", "from-logits"),
        ("-l ce", "a,b,y\n.7,.3,0\n.2,.8,1\n", "labels-as-positions"),
        ("-l ce", "a,b,y\n.7,.3,a\n", "unused-class"),
        ("-l ce", "pred,y\n1,1\n0,0\n", "hard-predictions"),
        ("-l mse", "mine,y\n1,1\n", "column-assumed"),
        ("-l huber", "pred,y\n1,2\n", "automatic-k"),
    ],
)
def test_an_unproven_reading_gets_a_note(cli, arguments, text, code):
    outcome = cli(f"compute {arguments} p.csv -f json", {"p.csv": text})
    [note] = outcome.json["notes"]
    assert (note["code"], outcome.err) == (code, f"Note: {note['message']}\n")


OUTPUTS = "id,u,v\n1,1.5,2.5\n2,3.5,4.5\n"


@pytest.mark.parametrize(
    "rows", ["1,1.5,2.5,2,3\n2,3.5,4.5,4,5\n", "2,3.5,4.5,4,5\n1,1.5,2.5,2,3\n"]
)
def test_repeated_outputs_are_not_scored_against_themselves(cli, rows):
    files = {"p": f"id,u,v,pred_u,pred_v\n{rows}", "t": OUTPUTS}
    assert cli("compute -l mae p t -f value", files).json == 0.5


def test_repeated_outputs_that_the_first_rows_do_not_reveal_are_refused(cli):
    files = {"p": "id,u,v,a,b\n2,3.5,4.5,4,5\n", "t": OUTPUTS}
    assert "--pred" in cli("compute -l mae p t --subset", files).refusal


def test_the_spread_of_outputs_is_not_scored(cli):
    files = {"p": "id,u_std,v_std,u_pred,v_pred\n1,.1,.2,2,3\n2,.3,.4,4,5\n", "t": OUTPUTS}
    assert cli("compute -l mae p t --target u,v -f value", files).json == 0.5


@pytest.mark.parametrize("rivals", ["u_net,v_net", "u,v"])
def test_two_sets_of_columns_that_name_the_outputs_are_refused(cli, rivals):
    files = {"p": f"id,{rivals},u_pred,v_pred\n1,.1,.2,2,3\n2,.3,.4,4,5\n", "t": OUTPUTS}
    assert "Try: --pred u_pred,v_pred" in cli("compute -l mae p t --target u,v", files).refusal
    assert cli("compute -l mae p t --target u,v --pred u_pred,v_pred -f value").json == 0.5


def test_a_perfect_model_of_several_outputs_scores_zero(cli):
    assert cli("compute -l mae p t -f value", {"p": OUTPUTS, "t": OUTPUTS}).json == 0


@pytest.mark.parametrize("loss", ["ce --target cat,dog", "bce"])
def test_repeated_hot_targets_are_not_scores(cli, loss):
    files = {"p": "id,cat,dog,p_cat,p_dog\n1,1,0,.8,.2\n", "t": "id,cat,dog\n1,1,0\n2,0,1\n"}
    value = cli(f"compute -l {loss} p t --subset -f value", files).json
    assert value == pytest.approx(-math.log(0.8))


@pytest.mark.parametrize(
    ("labels", "birds", "repeats"),
    [("cat dog cat", "1 0 2", 1), ("0 1 0", "1 0 2", 1), ("cat dog cat", "1 0 -1", 20)],
)
def test_a_class_of_whole_numbers_is_not_lost(cli, labels, birds, repeats):
    rows = zip(labels.split(), ["2.5,0.3", "0.1,1.5", "1.2,0.4"], birds.split(), strict=True)
    text = "label,cat,dog,bird\n" + "".join(",".join(row) + "\n" for row in rows) * repeats
    assert "Try: --pred cat,dog,bird" in cli("compute -l ce d.csv", {"d.csv": text}).refusal
