"""The layouts of APIs' responses. The values are worked out by hand."""

import json

import pandas as pd
import pytest


def content(values):
    return [{"token": "t", "logprob": value, "top_logprobs": []} for value in values]


def chat(*texts):
    return {"choices": [{"logprobs": {"content": each and content(each)}} for each in texts]}


def responses(values):
    message = {"type": "message", "content": [{"type": "output_text", "logprobs": content(values)}]}
    return {"output": [{"type": "reasoning", "content": None}, message]}


def prompt(values):
    likeliest = {"logprob": -0.01, "rank": 1}
    return [None, *({"9": {"logprob": x, "rank": 7}, "1": likeliest} for x in values)]


LAYOUTS = {
    "choices": lambda values: chat(*([value] for value in values)),
    "echoes": lambda values: {
        "choices": [{"logprobs": {"token_logprobs": [None, value]}} for value in values]
    },
    "batch": lambda values: {"response": {"status_code": 200, "body": chat(values)}, "error": None},
    "responses": responses,
    "batch of responses": lambda values: {"response": {"body": responses(values)}},
    "content": lambda values: {"logprobs": content(values)},
    "prompt": lambda values: {"prompt_logprobs": prompt(values)},
    "prompt of a choice": lambda values: {
        "choices": [{"logprobs": None, "prompt_logprobs": prompt(values)}]
    },
}


def lines(*rows):
    return {"d.jsonl": "".join(json.dumps(row) + "\n" for row in rows)}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("file", ["d.jsonl", "d.parquet"])
def test_every_layout(cli, layout, file):
    rows = [LAYOUTS[layout](values) for values in ([-0.5, -1.5], [-4.0])]
    pd.DataFrame(rows).to_parquet("d.parquet")
    assert cli(f"compute -l ce {file} -f value", lines(*rows)).json == 2


@pytest.mark.parametrize(
    "body",
    [
        chat(None),
        chat([-1.0], None),
        {"error": {"message": "busy"}},
        {"output": [{"type": "function_call", "call_id": "c"}]},
        None,
    ],
)
def test_a_response_without_its_tokens_is_missing(cli, body):
    files = lines(*({"response": {"body": each}} for each in (body, chat([-3.0]))))
    assert "--drop-missing" in cli("compute -l ce d.jsonl", files).refusal
    assert cli("compute -l ce d.jsonl --drop-missing -f value").json == 3


def test_a_prompts_token_is_not_guessed_once_its_place_is_lost(cli):
    first, second, far = ({"logprob": -rank, "rank": rank} for rank in (1, 2, 9))
    kept = [None, {"5": second, "3": first}, {"7": far, "3": first, "5": second}]
    assert cli("compute -l ce d.jsonl -f value", lines({"prompt_logprobs": kept})).json == 5.5
    lost = json.loads(json.dumps(kept, sort_keys=True))
    command = "compute -l ce d.jsonl --from token-logprobs --pred prompt_logprobs"
    assert (
        "not a list of log-probabilities" in cli(command, lines({"prompt_logprobs": lost})).refusal
    )


@pytest.mark.parametrize("cell", [[-1.0, False], ["-1.0", "False"], [False, False]])
def test_a_boolean_is_no_log_probability(cli, cell):
    refusal = cli("compute -l ce d.jsonl", lines({"token_logprobs": cell})).refusal
    assert "not a list of log-probabilities" in refusal


def test_several_choices_have_no_one_text(cli):
    files = lines(chat([-1.0], [-2.0]) | {"text": "ab"})
    assert "several choices" in cli("compute -l bpb d.jsonl", files).refusal


@pytest.mark.parametrize("loss", ["ce", "bpb"])
def test_two_models_texts_must_be_the_same(cli, loss):
    rows = [{"id": 1, "text": text, "token_logprobs": [-1.0]} for text in ("oak", "elm")]
    files = {f"{row['text']}.jsonl": json.dumps(row) for row in rows}
    assert "same texts" in cli(f"compare -l {loss} oak.jsonl elm.jsonl", files).refusal


def test_two_responses_tokens_must_be_the_same(cli):
    files = {"a.jsonl": json.dumps(chat([-1.0])), "b.jsonl": json.dumps(chat([-3.0]))}
    assert cli("compare -l ce a.jsonl b.jsonl -f value", files).json == 2
    files["b.jsonl"] = files["b.jsonl"].replace('"t"', '"u"')
    assert "same texts" in cli("compare -l ce a.jsonl b.jsonl", files).refusal
