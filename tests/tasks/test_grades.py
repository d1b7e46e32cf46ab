"""Rows that were graded elsewhere. The values are worked out by hand."""

import pytest

import losscli

GRADED = {"d.csv": "question_id,sample,correct\na,0,true\na,1,false\nb,0,true\nb,1,true\n"}


@pytest.mark.parametrize("name", ["correct", "passed", "acc", "score", "reward"])
def test_a_usual_name_needs_no_option(name):
    rows = {"length": [5, 9, 4], name: [True, False, True]}
    assert losscli.compute(predictions=rows, loss="mean").value == pytest.approx(2 / 3)


def test_of_two_grades_neither_is_guessed(cli):
    refusal = cli("compute -m mean d.csv", {"d.csv": "passed,score\n1,7\n0,2\n"}).refusal
    assert "Try: --pred passed" in refusal
    assert cli("compute -m mean d.csv --pred score -f value").json == 4.5


@pytest.mark.parametrize(("spec", "best"), [("mean", "large"), ("mean:better=lower", "small")])
def test_the_direction(spec, best):
    models = {"small": {"score": [1, 2, 1]}, "large": {"score": [3, 5, 4]}}
    assert losscli.rank(models=models, loss=spec).models[0].name == best


@pytest.mark.parametrize(
    "options", ["", "-m accuracy", "-m accuracy --pred correct", "-l mse", "-l mse --pred correct"]
)
def test_under_another_loss_the_refusal_names_mean(cli, options):
    assert "-m mean" in cli(f"compute {options} d.csv", GRADED).refusal


def test_a_grade_may_be_the_target_of_a_confidence(cli):
    files = {"d.csv": "prob,correct\n0.9,1\n0.2,0\n0.6,1\n"}
    assert cli("compute -l brier d.csv -f value", files).json == pytest.approx(0.07)


def test_a_target_is_not_passed_over(cli):
    assert "no use for --target" in cli("compute -m mean d.csv --target sample", GRADED).refusal


def test_what_each_model_wrote_may_differ(cli):
    header = "model,question_id,response,latency_ms,correct\n"
    files = {
        "a.csv": f"{header}a,1,oak,80,0\na,2,elm,95,1\n",
        "b.csv": f"{header}b,1,ash,20,1\nb,2,elm,31,1\n",
    }
    assert cli("compare -m mean a.csv b.csv -f value", files).json == 0.5


def test_a_model_tells_one_files_rows_apart(cli):
    files = {"d.csv": "model,id,correct\na,1,1\nb,1,0\n"}
    assert cli("compute -m mean d.csv --by model -f value", files).json == 0.5


@pytest.mark.parametrize(("grades", "most"), [([1, 1, 1, 0], 1), ([1, 1, 1, 0.5], 1.2728)])
def test_only_the_interval_of_verdicts_ends_at_one(grades, most):
    [loss] = losscli.compute(predictions={"score": grades}, loss="mean", interval=True).losses
    assert loss.interval[1] == pytest.approx(most, abs=1e-4)  # 0.875 + 3.1824 * 0.125
