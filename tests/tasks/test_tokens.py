"""Token log-probabilities and multiple choice. The values are worked out by hand."""

import json
import math

import pandas as pd
import pytest
from scipy.special import log_softmax

import losscli

LISTS = [[None, -5.0], [-1.0, -0.5, -1.5], [None]]
TEXTS = [' é, "a"', "猫\n", "x"]  # of 8, 4 and 1 bytes


def chat(values):
    content = [{"token": f"t{i}", "logprob": value} for i, value in enumerate(values)]
    return {"choices": [{"index": 0, "logprobs": {"content": content}}]}


LAYOUTS = {
    "list": lambda values: {"token_logprobs": values},
    "completion": lambda values: {"logprobs": {"token_logprobs": values}},
    "chat": chat,
}
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_in_every_format(layout, format):
    rows = [{"text": text, **LAYOUTS[layout](x)} for text, x in zip(TEXTS, LISTS, strict=True)]
    WRITERS[format](pd.DataFrame(rows), f"d.{format}")
    result = losscli.compute(predictions=f"d.{format}", loss=["ce", "perplexity", "bits-per-byte"])
    assert (result.rows, result.dropped, result.positions) == (2, 1, 4)
    expected = 2, math.exp(2), 8 / math.log(2) / 12
    assert [loss.value for loss in result.losses] == pytest.approx(expected)


def lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def test_weights_groups_filters_and_shards(cli):
    files = {
        "parts/1.jsonl": lines({"lp": [-1, -3], "w": 1, "g": "a"}, {"lp": [-9], "w": 1, "g": "x"}),
        "parts/2.jsonl": lines({"lp": [-4], "w": 3, "g": "a"}, {"lp": [-6], "w": 1, "g": "b"}),
    }
    command = "compute parts --from token-logprobs --weight w --by g --where g!=x -f json"
    [loss] = cli(command, files).json["losses"]
    assert [loss["value"], *(g["value"] for g in loss["groups"])] == pytest.approx(
        [22 / 6, 6, 16 / 5]
    )


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ([-1, 0.25], "", "0.25 is above 0"),
        ([-9999], "", "stand-in"),
        ([-1, -100], "", "padded"),
        ([-1, None], "", "--drop-missing"),
        (None, "", "--drop-missing"),
        ([], "", "--drop-missing"),
        ("oops", "", "not a list"),
        ([-1], "-l ce:smoothing=0.1", "needs more than"),
        ([-1], "-l bits-per-byte", "--text"),
    ],
)
def test_refusals(cli, second, options, message):
    files = {"d.jsonl": lines({"token_logprobs": [-1, -2]}, {"token_logprobs": second})}
    assert message in cli(f"compute d.jsonl {options}", files).refusal


def bare(*lists):
    return lines(*({"token_logprobs": each} for each in lists))


@pytest.mark.parametrize(
    ("first", "values", "mask"),
    [
        ([-2, -2], [-1, -3, 0, 0], [1, 1, 0, 0]),
        ([-2, -2], [0, 0, -1, -3], [0, 0, 1, 1]),
        ([-2, -2], [-1, -3, None, -100], [1, 1, 0, 0]),
        ([-2, -2], [-1, -3], [1, 1, 0]),
        ([None, -2], [None, -1, -3, -9], [1, 1, 1, 0]),
        ([None, -2], [None, -9, -9, -1, -3], [0, 0, 1, 1, 1]),
        ([None, -2], [0, None, -1, -3], [0, 1, 1, 1]),
        ([None, -2], [None, None, -1, -3], [0, 1, 1, 1]),
        ([-2], [-1, -3, -9], [1, 1, 1, 0]),
        ([-2], [-9, -9, -1, -3], [0, 0, 1, 1, 1]),
    ],
)
def test_a_mask_leaves_out_padding_and_what_it_predicts(cli, first, values, mask):
    rows = [(first, [1, 1]), (values, mask)]
    files = {"d.jsonl": lines(*({"token_logprobs": x, "attention_mask": m} for x, m in rows))}
    result = cli("compute d.jsonl -f json", files).json
    assert (result["losses"][0]["value"], result["positions"]) == (2, first.count(-2) + 2)


@pytest.mark.parametrize(("values", "mask"), [([-1, -3], [1, 1, 0]), ([None, -1, -3], [0, 1, 1])])
def test_a_mask_that_can_be_laid_on_in_two_ways_is_refused(cli, values, mask):
    files = {"d.jsonl": lines({"token_logprobs": values, "attention_mask": mask})}
    assert "does not show which" in cli("compute d.jsonl", files).refusal


@pytest.mark.parametrize("padded", [[-1, -2, 0, 0, 0], [0, 0, 0, -1, -2], [None, 0, 0, 0, -2]])
@pytest.mark.parametrize("cut", [1, 2, 3])
def test_zero_padding_is_refused_wherever_the_shards_are_cut(cli, padded, cut):
    rows = [[-1], [-1] * 5, padded, [-1, -2]]
    files = {"parts/1.jsonl": bare(*rows[:cut]), "parts/2.jsonl": bare(*rows[cut:])}
    assert "padded" in cli("compute parts", files).refusal


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (bare([-4, 0, 0, 0], [-1, -1, -1, -1]), "--from token-logprobs"),
        (lines(chat([0, -4, 0, 0, 0]), chat([0, -2, -2, -1, -1])), ""),
        (bare([-4, 0, 0, 0], [-1, -1]), ""),
        (bare([-2, -2, 0, 0], [0, -2, -1, -1]), ""),
    ],
)
def test_true_zeros_are_scored(cli, text, options):
    assert cli(f"compute d.jsonl -f value {options}", {"d.jsonl": text}).json == 1


def test_a_first_token_that_is_always_0_is_refused(cli):
    files = {"parts/1.jsonl": bare([0, -1]), "parts/2.jsonl": bare([0, -2, -3])}
    assert "every row begins with 0" in cli("compute parts", files).refusal


def test_a_row_with_a_gap_is_dropped_whole(cli):
    files = {"d.jsonl": lines(*({"token_logprobs": x} for x in ([-1, -2], [-9, None], None)))}
    result = cli("compute d.jsonl --drop-missing -f json", files).json
    assert (result["losses"][0]["value"], result["dropped"]) == (1.5, 2)


def test_other_tokenizers_are_compared_by_the_byte(cli):
    def model(*lists):
        texts = zip(("abcd", "ef"), lists, strict=True)
        return lines(
            *({"text": t, "tokens": list(t[: len(x)]), "token_logprobs": x} for t, x in texts)
        )

    files = {"a.jsonl": model([-1, -2], [-3]), "b.jsonl": model([-4], [-3, -2])}
    assert "--loss bits-per-byte" in cli("compare -l ce a.jsonl b.jsonl", files).refusal
    difference = cli("compare -l bits-per-byte a.jsonl b.jsonl -f value").json
    assert difference == pytest.approx((9 - 6) / math.log(2) / 6)
    assert cli("rank -l bits-per-byte a.jsonl b.jsonl -f value").out == "a\n"


def test_explain_shows_each_token_and_marks_the_surprising(cli):
    row = {"tokens": ["<s>", "a", " b", " c"], "token_logprobs": [None, -0.5, -0.5, -8]}
    out = cli("explain d.jsonl", {"d.jsonl": lines(row, row)}).out
    marked = {line.split('"')[1]: line.endswith("!") for line in out.splitlines() if '"' in line}
    assert (marked, "9 / 3 = 3" in out) == ({"a": False, " b": False, " c": True}, True)


CHOICES = [([-1.5, -2.5], 0), ([-3, -1, -0.5], 2), ([-0.25, -2], 1)]


def harness(shards):
    rows = [
        {
            "doc_id": i,
            "target": str(t),
            "filtered_resps": [[str(x), "False"] for x in scores],
            "acc": float(scores[t] == max(scores)),
        }
        for i, (scores, t) in enumerate(CHOICES)
    ]
    return {f"{shards}/{i}.jsonl": lines(row) for i, row in enumerate(rows)}


def test_choices_may_differ_in_number(cli):
    losses = cli("compute -l ce -l accuracy log -f json", harness("log")).json["losses"]
    expected = -sum(log_softmax(scores)[target] for scores, target in CHOICES) / 3
    assert [loss["value"] for loss in losses] == pytest.approx([expected, 2 / 3])
    assert "number of choices" in cli("compute -l brier log").refusal


def test_a_baseline_from_another_tokenizer_is_refused():
    saved = losscli.compute(predictions={"token_logprobs": [[-1.0, -2.0], [-3.0]]}).to_dict()
    assert losscli.check(predictions={"token_logprobs": [[-1.0], [-2.0, -1.0]]}, baseline=saved)
    with pytest.raises(losscli.InputError, match="bits-per-byte"):
        losscli.check(predictions={"token_logprobs": [[-1.0], [-2.0]]}, baseline=saved)


def test_a_classifiers_scores_come_before_its_tokens(cli):
    rows = [{"label": y, "prob": p, "token_logprobs": [-1.5]} for y, p in ((1, 0.8), (0, 0.4))]
    value = cli("compute -l ce d.jsonl -f value", {"d.jsonl": lines(*rows)}).json
    assert value == pytest.approx(-math.log(0.8 * 0.6) / 2)


@pytest.mark.parametrize("options", ["", "--pred token_logprobs"])
def test_tokens_beside_a_label_of_the_text_are_no_class_scores(cli, options):
    rows = [{"label": y, "token_logprobs": [-0.25, -0.25, -2.5]} for y in (1, 0)]
    assert cli(f"compute -l ce d.jsonl -f value {options}", {"d.jsonl": lines(*rows)}).json == 1


@pytest.mark.parametrize(("name", "options"), [("logprobs", {}), ("lp", {"pred": "lp"})])
def test_another_name_needs_no_option_that_vouches_for_zeros(name, options):
    def loss(*rows):
        return losscli.compute(predictions={name: list(rows)}, loss="ce", **options).value

    assert loss([-0.25, -0.25, -2.5], [-1.0]) == 1
    with pytest.raises(losscli.InputError, match="padded"):
        loss([-1.0, -2.0, -1.0, -3.0], [-1.0, 0.0, 0.0, 0.0])


@pytest.mark.parametrize(
    "columns",
    [
        {"logprobs": [[-0.7, -0.7], [-0.1, -2.4]]},
        {"logprobs": [[-0.1, -0.2, -0.9], [-0.3, -0.1]], "answer": [0, 1]},
    ],
    ids=["classes without targets", "choices"],
)
def test_log_probabilities_of_classes_are_not_taken_for_tokens(columns):
    with pytest.raises(losscli.InputError):
        losscli.compute(predictions=columns, loss="ce")
