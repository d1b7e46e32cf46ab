"""Sequences of labels, against seqeval's recorded values and scikit-learn."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import losscli

SPECS = ["f1", "precision:average=macro", "recall:average=weighted", "accuracy"]
# What seqeval 1.2.2 gives for those, on the sentences with these prefixes. It has no wheel.
SEQEVAL = {
    "BI": [0.8144329897, 0.7989907485, 0.8315789474, 0.8277777778],
    "BIES": [0.8015267176, 0.8096204345, 0.7954545455, 0.8],
    "I": [0.7482014388, 0.75066313, 0.7323943662, 0.85],
    "IE": [0.8040201005, 0.7859649123, 0.824742268, 0.8277777778],
}
RNG = np.random.default_rng(1)
TRUE = RNG.integers(4, size=(20, 6))
PREDICTED = np.where(RNG.random(TRUE.shape) < 0.7, TRUE, RNG.integers(4, size=TRUE.shape))
IS_REAL = np.arange(6) < RNG.integers(1, 7, (20, 1))


def sentences(prefixes):
    random = np.random.default_rng(0)
    tags = ["O"] * 3 + [f"{prefix}-{kind}" for prefix in prefixes for kind in ("PER", "LOC")]
    true = [random.choice(tags, size) for size in random.integers(1, 9, 40)]
    predicted = [
        np.where(random.random(len(x)) < 0.8, x, random.choice(tags, len(x))) for x in true
    ]
    return {"labels": [x.tolist() for x in true], "predictions": [x.tolist() for x in predicted]}


def values(**arguments):
    return [loss.value for loss in losscli.compute(**arguments).losses]


def lines(rows):
    return "".join(
        json.dumps({"label": true, "pred": predicted}) + "\n" for true, predicted in rows
    )


@pytest.mark.parametrize("prefixes", SEQEVAL)
def test_entities_are_counted_as_by_seqeval(prefixes):
    assert values(predictions=sentences(prefixes), loss=SPECS) == pytest.approx(SEQEVAL[prefixes])


@pytest.mark.parametrize("style", ["csv", "parquet", "joined", "shards"])
def test_every_way_to_write_a_list(shards, style):
    table, options = pd.DataFrame(sentences("BI")), {}
    if style == "joined":
        table, options = table.map(" ".join), {"tag_separator": " "}
    path = {"shards": "parts", "parquet": "d.parquet"}.get(style, "d.csv")
    if style == "shards":
        shards(path, table.to_csv(index=False), 7)
    else:
        getattr(table, f"to_{Path(path).suffix[1:]}")(path, index=False)
    assert values(predictions=path, loss=SPECS, **options) == pytest.approx(SEQEVAL["BI"])


def test_a_weight_counts_as_so_many_copies_in_each_group():
    table = pd.DataFrame(sentences("BI")).assign(w=np.arange(40) % 3, g=np.arange(40) % 2)
    [f1] = losscli.compute(predictions=table, loss="f1", weight="w", by="g", sort="key").losses
    copies = table.loc[table.index.repeat(table.w * table.g)].reset_index(drop=True)
    assert [f1.groups[1].value] == pytest.approx(values(predictions=copies, loss="f1"))


def test_an_entity_ends_with_its_row():
    data = {"labels": [["O", "B-X"], ["I-X", "O"]], "preds": [["O", "B-X"], ["O", "O"]]}
    assert values(predictions=data, loss=["precision", "recall"]) == [1, 0.5]


def test_bilou_ends_its_entities():
    data = {"labels": [["B-X", "L-X", "U-X", "O"]], "preds": [["B-X", "L-X", "O", "O"]]}
    assert values(predictions=data, loss=["precision", "recall"]) == [1, 0.5]


def test_no_predicted_entity_is_a_precision_of_0():
    data = {"labels": [["O", "B-X"]], "preds": [["O", "O"]]}
    assert values(predictions=data, loss="precision") == [0]


def test_words_beside_their_tags_are_neither_targets_nor_ids():
    tags = sentences("BI")
    words = [[f"w{row}"] * len(each) for row, each in enumerate(tags["labels"])]
    table = pd.DataFrame({"tokens": words, "ner": tags["labels"], "pred": tags["predictions"]})
    twice = pd.concat([table, table[:2]], ignore_index=True)
    assert losscli.compute(predictions=twice, loss="f1").rows == 42


PADDED = {
    "matrices": {"predictions": PREDICTED, "targets": np.where(IS_REAL, TRUE, -100)},
    "a mask": {"predictions": {"preds": PREDICTED, "labels": TRUE, "attention_mask": IS_REAL}},
    "ragged lists": {
        "predictions": {
            name: [row[is_real].tolist() for row, is_real in zip(side, IS_REAL, strict=True)]
            for name, side in (("preds", PREDICTED), ("labels", TRUE))
        }
    },
}


@pytest.mark.parametrize("layout", PADDED)
def test_whole_numbers_go_by_position(layout):
    pair = TRUE[IS_REAL], PREDICTED[IS_REAL]
    expected = [metrics.accuracy_score(*pair), metrics.f1_score(*pair, average="macro")]
    found = values(**PADDED[layout], loss=["accuracy", "f1"], ignore_label=-100)
    assert found == pytest.approx(expected)


def test_padding_is_no_class():
    with pytest.raises(losscli.InputError) as refusal:
        values(**PADDED["matrices"], loss="accuracy")
    assert refusal.value.tries == ("--ignore-label -100",)


def test_0_and_1_are_sequences_only_if_stated():
    data = {"predictions": PREDICTED % 2, "targets": TRUE % 2, "loss": "accuracy"}
    is_right = PREDICTED % 2 == TRUE % 2
    assert values(**data) == pytest.approx([is_right.all(axis=1).mean()])
    assert values(**data, from_="sequences") == pytest.approx([is_right.mean()])


def test_ids_beside_labels_are_no_sequence():
    predictions, targets = (np.column_stack([np.arange(20), x[:, 0]]) for x in (PREDICTED, TRUE))
    with pytest.raises(losscli.InputError):
        values(predictions=predictions, targets=targets, loss="accuracy")


def test_tags_that_are_spread_over_columns_are_refused():
    predicted, true = np.array([[["O", "B-X"], ["B-X", "I-X"]], [["O", "O"], ["O", "O"]]])
    with pytest.raises(losscli.InputError, match="as one cell"):
        values(predictions=predicted, targets=true, loss="f1")


def test_a_late_repeat_is_refused_until_from_settles_it(cli):
    files = {"d.jsonl": lines([(["a", "b"], ["b", "a"])] * 1000 + [(["a", "a"], ["a", "a"])])}
    assert "line 1001" in cli("compute -m accuracy d.jsonl", files).refusal
    assert cli("compute -m accuracy d.jsonl --from tags -f value").json == 1
    assert cli("compute -m accuracy d.jsonl --from sequences -f value").json == 1 / 1001


def test_repeats_are_sets_where_stated(cli):
    files = {"d.jsonl": lines([(["a", "b", "a"], ["b", "a"]), (["b", "b"], ["a"])])}
    assert cli("compute -m accuracy d.jsonl --from tags -f value", files).json == 0.5


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ((["O", "B-X"], ["O"]), "", "has 1 label, and its target has 2"),
        (([], ["O"]), "", "has 1 label, and its target has 0"),
        ((["O", "PAD"], ["O", "O"]), "", "Try: --ignore-label PAD"),
        ((["O", None], ["O", "O"]), "", "is missing"),
        ((["O"], "O"), "", "is not a list"),
        ((["O"], ["O"]), "--ignore-label O", "would hide false entities"),
        ((["O"], ["O"]), "--by target", "counts whole entities"),
    ],
)
def test_refusals(cli, row, options, message):
    files = {"d.jsonl": lines([(["B-X", "I-X", "O"], ["B-X", "O", "O"]), row])}
    assert message in cli(f"compute -m f1 d.jsonl {options}", files).refusal


@pytest.mark.parametrize("separator", [" ", ",", "|"])
def test_joined_tags_are_not_one_class_a_sentence(cli, separator):
    pd.DataFrame(sentences("BI")).map(separator.join).to_csv("d.csv", index=False)
    fix = cli("compute -m f1 d.csv").refusal.split("Try: ")[1]
    assert cli(f"compute -m f1 d.csv -f value {fix}").json == pytest.approx(SEQEVAL["BI"][0])


TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def numbered(rows, padding):
    return np.array([[*map(TAGS.index, row), *[padding] * (8 - len(row))] for row in rows])


@pytest.mark.parametrize("has_logits", [False, True])
def test_classes_name_the_tags_that_numbers_stand_for(has_logits):
    tags = sentences("BI")
    predicted, true = numbered(tags["predictions"], 1), numbered(tags["labels"], -100)
    predictions = 4 * np.eye(5)[predicted] - 1 if has_logits else predicted
    options = {"loss": SPECS, "classes": TAGS, "ignore_label": -100}
    assert values(predictions=predictions, targets=true, **options) == pytest.approx(SEQEVAL["BI"])


@pytest.mark.parametrize("predictions", [PREDICTED, 4 * np.eye(4)[PREDICTED] - 1])
def test_the_number_of_o_cannot_be_ignored(predictions):
    with pytest.raises(losscli.InputError, match="would hide false entities"):
        values(predictions=predictions, targets=TRUE, loss="f1", classes=TAGS[:4], ignore_label=0)


def test_a_number_beyond_the_classes_is_refused():
    with pytest.raises(losscli.InputError, match="not among --classes"):
        values(predictions=PREDICTED, targets=TRUE, loss="f1", classes=TAGS[:3])


def test_sets_of_numbers_are_told_to_become_names(cli):
    files = {"d.jsonl": lines([([0, 2], [2]), ([1], [1, 3])])}
    assert "save names" in cli("compute -m f1 d.jsonl", files).refusal
