"""Logs of lm-evaluation-harness, laid out as its version 0.4.13 writes them."""

import json
import math

import pytest
from scipy.special import log_softmax

SCORES = [[-0.5, -2, -3], [-3, -0.5, -2], [-3, -2, -0.5], [-3, -2, -0.5]]
RIGHT = [0, 1, 2, 0]
ENTROPY = -sum(log_softmax(each)[right] for each, right in zip(SCORES, RIGHT, strict=True)) / 4


def row(target, requests, responses, **more):
    arguments = {
        f"gen_args_{i}": {f"arg_{j}": argument for j, argument in enumerate(request)}
        for i, request in enumerate(requests)
    }
    return {"target": target, "arguments": arguments, "filtered_resps": responses, **more}


def log(rows):
    return "".join(
        json.dumps({"doc_id": i, "filter": "none"} | each) + "\n" for i, each in enumerate(rows)
    )


def choice_rows(targets, texts, prompt="Which?"):
    requests = [(prompt, f" {text}") for text in texts]
    return [
        row(target, requests, [[str(x), "False"] for x in scores], acc=float(i < 3))
        for i, (target, scores) in enumerate(zip(targets, SCORES, strict=True))
    ]


def values(cli, options, rows):
    found = cli(f"compute {options} log.jsonl -f json", {"log.jsonl": log(rows)}).json
    return [loss["value"] for loss in found["losses"]]


def refusal(cli, options, rows):
    return cli(f"compute {options} log.jsonl", {"log.jsonl": log(rows)}).refusal


@pytest.mark.parametrize(
    ("targets", "texts"),
    [
        ("0120", ["oak", "elm", "ash"]),
        ("ABCA", "ABC"),
        ("ABCA", ["(A)", "(B)", "(C)"]),
        (["oak", "elm", "ash", "oak"], ["oak", "elm", "ash"]),
        (["[0]", "[1]", "[2]", "[0]"], ["oak", "elm", "ash"]),
        (["['oak']", "['elm']", "['ash']", "['oak']"], ["oak", "elm", "ash"]),
        ("2102", "210"),  # texts that look like positions
        ("0120", "210"),  # and positions that look like texts
    ],
)
def test_a_target_names_its_choice(cli, targets, texts):
    found = values(cli, "-l accuracy -l ce", choice_rows(targets, texts))
    assert found == pytest.approx([0.75, ENTROPY])


def test_a_target_that_fits_two_choices_needs_the_logs_own_grade(cli):
    rows = [each | {"acc": None} for each in choice_rows("2102", "210")]
    assert "position of another" in refusal(cli, "-l accuracy", rows)
    assert values(cli, "-l accuracy --classes 2,1,0", rows) == [0.75]


def test_letters_for_other_texts_need_classes(cli):
    rows = choice_rows("ABCA", ["oak", "elm", "ash"])
    assert "Try: --classes A,B,C" in refusal(cli, "-l accuracy", rows)
    assert values(cli, "-l accuracy --classes A,B,C", rows) == [0.75]


def test_the_choices_without_their_context_are_left_out(cli):
    rows = choice_rows("0120", "ABC")
    for each in rows:
        each["filtered_resps"] += [["-0.1", "False"]] * 3
        for i, text in enumerate("ABC", 3):
            each["arguments"][f"gen_args_{i}"] = {"arg_0": "", "arg_1": f" {text}"}
    assert values(cli, "-l accuracy -l ce", rows) == pytest.approx([0.75, ENTROPY])


def test_another_grade_than_the_logs_own_is_refused(cli):
    message = refusal(cli, "-l ce", choice_rows("0122", "ABC"))
    assert "line 4" in message
    assert "-m mean --pred acc" in message


def test_other_targets_are_not_held_to_the_logs_grades(cli):
    rows = [each | {"gold": 2} for each in choice_rows("0120", "ABC")]
    assert values(cli, "-l accuracy --target gold", rows) == [0.5]


def test_choices_that_are_contexts_are_refused(cli):
    responses = [["-1", "False"], ["-2", "False"]]
    rows = [row("1", [("Bus", " 1"), ("Tram", " 1")], responses, acc=1.0)]
    assert "contexts" in refusal(cli, "-l accuracy", rows)


@pytest.mark.parametrize("options", ["-l accuracy", "-m mean"])
def test_two_prompts_pair_on_the_document(cli, options):
    files = {
        f"{prompt}.jsonl": log(
            x | {"prompt_hash": prompt} for x in choice_rows("0120", "ABC", prompt)
        )
        for prompt in "ab"
    }
    assert cli(f"compare {options} a.jsonl b.jsonl -f value", files).json == 0


def test_a_likelihood_and_its_flag(cli):
    responses = [("-0.5", "True"), ("-2.5", "False"), ("0.0", "True")]
    rows = [row(" tea", [("Drink", " tea")], [each]) for each in responses]
    assert values(cli, "-l perplexity -l accuracy", rows) == pytest.approx([math.e, 2 / 3])


def test_a_document_has_the_bytes_that_the_harness_counted(cli):
    rows = [row("né", [("né",)], ["-6.0"]), row("ok", [("ok",)], ["-4.0"])]
    assert values(cli, "-l bpb", rows) == pytest.approx([10 / 5 / math.log(2)])
    counted = [each | {"bits_per_byte": [-5.0, 10]} for each in rows]
    assert values(cli, "-l bpb", counted) == pytest.approx([10 / 20 / math.log(2)])


def test_a_document_has_no_perplexity(cli):
    assert "bits-per-byte" in refusal(cli, "-l ppl", [row("ok", [("ok",)], ["-4.0"])])


def answer_rows(pairs, **more):
    return [row(target, [("Q", {"until": ["."]})], [answer], **more) for target, answer in pairs]


def test_generated_answers(cli):
    pairs = [("-1.5", "-1.5"), ("None", " None"), ("['UK', 'Britain']", "Britain"), ("7", "")]
    assert values(cli, "-l accuracy", answer_rows(pairs)) == [0.75]


def test_answers_that_the_harness_matched_loosely_are_refused(cli):
    rows = answer_rows([("So it is 18. #### 18", "18")], exact_match=1.0)
    assert "-m mean --pred exact_match" in refusal(cli, "-l accuracy", rows)


@pytest.mark.parametrize("options", ["-l accuracy", "-m mean"])
def test_filters_are_not_pooled(cli, options):
    rows = answer_rows([("7", "[invalid]")], filter="strict", exact_match=0.0, doc_id=0)
    rows += answer_rows([("7", "7")], filter="loose", exact_match=1.0, doc_id=0)
    assert "Try: --where filter=strict" in refusal(cli, options, rows)
    assert values(cli, f"{options} --where filter=loose", rows) == [1]
