"""Rankers and pass@K in the commands. The values are worked out by hand."""

import pytest

import losscli

RANKED = {"query_id": [1, 1, 1], "relevance": [0, 1, 1], "score": [3.0, 2.0, 1.0]}


def test_a_score_is_labelled_with_its_k():
    found = losscli.compute(predictions=RANKED, loss=["ndcg@2", "mrr"], per="query_id")
    assert [each.label for each in found.losses] == ["ndcg@2", "mrr"]


def test_a_limit_at_one_k_is_not_applied_at_another():
    with pytest.raises(losscli.InputError, match="not a --loss"):
        losscli.check(predictions=RANKED, loss="ndcg@2", per="query_id", min="ndcg@3=0.1")


def test_rankers_may_retrieve_other_irrelevant_rows():
    only_relevant = {name: values[1:] for name, values in RANKED.items()}
    [loss] = losscli.compare(a=RANKED, b=only_relevant, loss="mrr", per="query_id").losses
    assert (loss.a, loss.b) == (0.5, 1)


def test_a_ranker_must_not_lack_one_of_two_equally_relevant_rows():
    a, b = ({name: values[first:] for name, values in RANKED.items()} for first in (1, 2))
    with pytest.raises(losscli.InputError, match="other targets"):
        losscli.compare(a=a, b=b, loss="map", per="query_id")


def test_judged_rows_that_were_not_retrieved_cannot_be_left_out():
    run = {"query_id": [1], "doc_id": ["a"], "score": [0.5]}
    judged = {"query_id": [1, 1], "doc_id": ["a", "b"], "relevance": [1, 1]}
    with pytest.raises(losscli.InputError, match="would flatter its map"):
        losscli.compute(predictions=run, targets=judged, loss="map", per="query_id", subset=True)


def test_a_seed_numbers_the_answers_to_a_question(cli):
    text = "model,question_id,seed,correct\n" + "".join(
        f"{model},{question},{seed},{int(seed == 0 and (model == 'a' or question == 1))}\n"
        for model in "ab"
        for question in (1, 2)
        for seed in (0, 1)
    )
    found = cli("rank -m pass@2 d.csv --model model --per question_id -f json", {"d.csv": text})
    assert [(each["name"], each["value"]) for each in found.json["models"]] == [
        ("a", 1),
        ("b", 0.5),
    ]


@pytest.mark.parametrize("drop_missing", [False, True])
def test_a_relevant_row_without_a_score_is_not_dropped(drop_missing):
    options = {"predictions": RANKED | {"score": [3.0, 2.0, None]}, "per": "query_id"}
    with pytest.raises(losscli.InputError, match="would flatter") as refusal:
        losscli.compute(loss="map", drop_missing=drop_missing, **options)
    assert refusal.value.tries == ()
    filled = losscli.compute(loss="map", fill_missing=0, **options)
    assert filled.value == pytest.approx((1 / 2 + 2 / 3) / 2)


def test_a_document_is_in_a_list_once(cli):
    text = "qid,docid,relevance,score\n1,a,1,2\n1,b,0,3\n2,a,1,2\n"
    assert cli("compute -m mrr d.csv --per qid -f value", {"d.csv": text}).json == 0.75
    twice = cli("compute -m mrr d.csv --per qid", {"d.csv": text + "1,b,0,3\n"})
    assert "a duplicate of line 3" in twice.refusal
