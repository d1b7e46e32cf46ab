"""`--per` and `--fill-missing`. The values come from pandas and scipy, or by hand."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

import losscli

ANSWERS = "question_id,topic,w,correct\na,x,1,1\nb,y,3,0\na,x,1,0\na,x,1,0\nb,y,3,1\nc,x,2,1\n"


def answers(seed, questions=12):
    """Return between two and five graded answers to each question, in no order."""
    random = np.random.default_rng(seed)
    ids = np.arange(questions).repeat(random.integers(2, 6, questions))
    frame = pd.DataFrame({"question_id": ids, "correct": random.integers(2, size=len(ids))})
    return frame.sample(frac=1, random_state=seed)


def means(frame):
    return frame.groupby("question_id").correct.mean()


def compute(cli, options, text=ANSWERS):
    return cli(f"compute d.csv {options} -f json", {"d.csv": text})


def test_each_sample_counts_once_wherever_its_rows_lie(cli):
    found = compute(cli, "-m mean --per question_id").json
    assert (found["rows"], found["samples"]) == (6, 3)
    [loss] = found["losses"]
    assert loss["value"] == pytest.approx((1 / 3 + 1 / 2 + 1) / 3)
    assert [(row["row"], row["id"]) for row in loss["worst"]] == [(1, "a"), (2, "b"), (6, "c")]


def test_weights_and_groups_are_the_samples(cli):
    [loss] = compute(cli, "-m mean --per question_id --weight w --by topic").json["losses"]
    assert loss["value"] == pytest.approx((1 / 3 + 3 / 2 + 2) / 6)
    assert {g["key"]: g["value"] for g in loss["groups"]} == pytest.approx({"x": 7 / 9, "y": 0.5})


@pytest.mark.parametrize("option", ["--weight w", "--by w", "--interval --cluster w"])
def test_a_sample_has_one_weight_group_and_cluster(cli, option):
    assert 'the sample "x"' in compute(cli, f"-m mean --per topic {option}").refusal


def test_a_sample_may_be_named_by_two_columns(cli):
    text = "set,question_id,correct\ns,1,1\nt,1,0\nt,1,0\n"
    [loss] = compute(cli, "-m mean --per set+question_id", text).json["losses"]
    assert (loss["value"], loss["worst"][0]["id"]) == (0.5, "t,1")


def test_a_root_is_taken_of_the_samples_mean():
    rows = {"user_id": [1, 1, 1, 2], "y": [0, 0, 0, 0], "pred": [1, 1, 1, 3]}
    value = losscli.compute(predictions=rows, loss="rmse", per="user_id").value
    assert value == pytest.approx(math.sqrt(5))


def test_each_output_keeps_its_own_root():
    rows = {"user_id": [1, 1], "a": [0, 0], "b": [0, 0], "p": [1, 1], "q": [3, 3]}
    found = losscli.compute(predictions=rows, loss="rmse", per="user_id", pred="p,q", target="a,b")
    assert found.value == 2


def test_within_a_sample_each_token_counts_once():
    rows = {"doc": ["a", "b", "a"], "token_logprobs": [[-1.0, -1.0, -1.0], [-4.0], [-5.0]]}
    assert losscli.compute(predictions=rows, loss="ce", per="doc").value == 3


def test_per_sample_has_a_line_for_each_sample():
    frame = losscli.per_sample(predictions=answers(0), loss="mean", per="question_id")
    found = dict(zip(map(int, frame["id"]), frame["mean"], strict=True))
    assert found == pytest.approx(means(answers(0)).to_dict())


def test_models_pair_by_sample_though_their_rows_differ():
    a, b = answers(1), answers(2)
    [loss] = losscli.compare(a=a, b=b, loss="mean", per="question_id").losses
    test = ttest_rel(means(b), means(a))
    assert (loss.p, *loss.interval) == pytest.approx((test.pvalue, *test.confidence_interval()))


def test_a_sample_that_one_model_lacks():
    a, b = answers(1, questions=13), answers(2)
    with pytest.raises(losscli.InputError, match='sample "12"'):
        losscli.compare(a=a, b=b, loss="mean", per="question_id")
    found = losscli.compare(a=a, b=b, loss="mean", per="question_id", drop_missing=True)
    assert (found.samples, found.losses[0].a) == pytest.approx((12, means(a)[:12].mean()))


def test_a_gate_fails_where_the_new_model_lacks_a_sample():
    keywords = {"loss": "mean", "per": "question_id", "drop_missing": True}
    assert losscli.check(predictions=answers(1), against=answers(1), **keywords)
    fewer = answers(1).query("question_id > 0")
    assert not losscli.check(predictions=fewer, against=answers(1), **keywords)


def test_rankers_must_have_ranked_the_same_judgements():
    a = {"query_id": [1, 1, 1], "relevance": [1, 0, 1], "score": [3.0, 2.0, 1.0]}
    b = {name: values[:2] for name, values in a.items()}
    with pytest.raises(losscli.InputError, match="other targets"):
        losscli.compare(a=a, b=b, loss="ndcg", per="query_id")


def test_one_target_serves_all_the_rows_of_its_sample():
    predictions = {"question_id": ["a", "b", "a"], "prediction": ["oak", "elm", "ash"]}
    targets = {"question_id": ["b", "a"], "target": ["elm", "oak"]}
    found = losscli.compute(
        predictions=predictions, targets=targets, loss="accuracy", per="question_id"
    )
    assert found.value == 0.75


def test_a_ranker_is_not_judged_by_its_scale(cli):
    notes = cli("compute samples/search.csv --per query_id -f json").json["notes"]
    assert [note["code"] for note in notes] == ["default-loss"]


def test_a_query_without_a_relevant_row_is_left_out_and_counted(cli):
    text = "query_id,relevance,score\nq,0,2\nq,1,1\nr,0,5\nr,0,4\n"
    found = compute(cli, "-m mrr --per query_id", text).json
    assert (found["losses"][0]["value"], found["samples"], found["dropped"]) == (0.5, 1, 2)
    assert (
        "one at a time"
        in compute(cli, "-m mrr -l mae --target relevance --per query_id", text).refusal
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-m pass@3 --per question_id", 'the sample "b" of "question_id" has 2 rows'),
        ("-m pass@2", "Try: --per question_id"),
        ("-m pass@1 --pred w --per question_id", "0 or 1"),
        ("-l mse --pred w --target correct --per topic --gradient --per-sample o.csv", "not rows"),
        ("-m map", "average-precision"),
        ("-m f1 --pred correct --target w --per topic", "not a mean over rows"),
    ],
)
def test_refusals(cli, options, message):
    assert message in compute(cli, options).refusal


def test_a_row_must_name_its_sample(cli):
    assert "line 3" in compute(cli, "-m mean --per q", "q,correct\na,1\n,0\n").refusal


def test_a_baseline_knows_its_samples(cli):
    saved = json.dumps(compute(cli, "-m mean --per question_id").json)
    assert cli("check d.csv --per question_id --baseline b.json", {"b.json": saved}).code == 0
    assert "--per" in cli("check d.csv --baseline b.json").refusal


def test_few_disagreements_between_grades_get_the_exact_test():
    a, b = ({"correct": [1] * 96 + [last] * 4} for last in (0, 1))
    assert losscli.compare(a=a, b=b, loss="mean").losses[0].p == pytest.approx(2 / 2**4)


def test_a_missing_answer_is_filled_and_counted(cli):
    text = "target,prediction\nA,A\nB,\nC,NA\nD,D\n"
    assert "--fill-missing" in compute(cli, "-m accuracy", text).refusal
    found = compute(cli, "-m accuracy --fill-missing none", text).json
    assert (found["losses"][0]["value"], found["rows"]) == (0.5, 4)
    assert any("2 rows" in note["message"] for note in found["notes"])


def test_a_missing_grade_is_offered_as_wrong(cli):
    text = "id,correct\na,1\nb,\nc,1\nd,1\n"
    assert "Try: --fill-missing 0" in compute(cli, "-m mean", text).refusal
    assert compute(cli, "-m mean --fill-missing 0", text).json["losses"][0]["value"] == 0.75
    assert "needs a number" in compute(cli, "-m mean --fill-missing none", text).refusal


def test_a_missing_target_is_not_filled(cli):
    assert '"y"' in compute(cli, "-l mae --fill-missing 0", "y,pred\n1,2\n,3\n").refusal


def test_a_column_that_differs_within_a_sample_is_not_searched():
    rows = answers(0, questions=60)
    rows = rows.assign(topic=rows.question_id % 2, length=np.arange(len(rows)) % 7)
    assert losscli.diagnose(predictions=rows, loss="mean", per="question_id").features == ("topic",)
