"""Damage has the same outcome on an early row, on a late one, and in a second shard."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import log_loss

import losscli

ROWS, SECOND_SHARD = 1400, 1100
CLASSES = ["a", "b", "c"]


def logits(rng):
    frame = pd.DataFrame(rng.normal(0, 3, (ROWS, 3)).round(3), columns=CLASSES)
    return frame.assign(label=rng.choice(CLASSES, ROWS))


def labels(rng):
    return pd.DataFrame(rng.choice(CLASSES, (ROWS, 2)), columns=["label", "pred"])


def numbers(rng):
    frame = pd.DataFrame(rng.normal(size=(ROWS, 2)).round(3), columns=["y", "pred"])
    frame.insert(0, "id", [f"r{row}" for row in range(ROWS)])
    return frame


def class_begins(frame, row):
    frame.loc[: row - 1, "c"] = np.nan


def probabilities(frame, row):
    frame.loc[row : row + 19, CLASSES] = softmax(frame.loc[row : row + 19, CLASSES], axis=1)


def header(frame, row):
    frame.loc[row] = frame.columns


def total(frame, row):
    frame.loc[row] = ["Total", *frame[["y", "pred"]][:row].sum().round(3)]


def duplicate(frame, row):
    frame.loc[row, "id"] = "r0"


DAMAGE = [
    (logits, class_begins, "cross-entropy", "missing-value"),
    (logits, probabilities, "cross-entropy", "unclear-scale"),
    (labels, header, "zero-one", "malformed"),
    (numbers, total, "mse", ["totals-row"]),
    (numbers, duplicate, "mse", "duplicate-id"),
]


def records(frame):
    return [{k: v for k, v in row.items() if v == v} for row in frame.to_dict("records")]


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "json": lambda frame, path: path.write_text(json.dumps(records(frame))),
    "jsonl": lambda frame, path: path.write_text("\n".join(map(json.dumps, records(frame)))),
}


def damaged_three_ways(make, damage, format, seed):
    """Yield each damaged table, and where it was written."""
    rng = np.random.default_rng(seed)
    Path("shards").mkdir(exist_ok=True)
    early, late = rng.integers(1, 900), rng.integers(SECOND_SHARD, ROWS - 60)
    for row, is_sharded in ((early, False), (late, False), (late, True)):
        frame = make(rng)
        damage(frame, row)
        path = Path(f"whole.{format}")
        parts = {path: frame}
        if is_sharded:
            path, halves = Path("shards"), (frame[:SECOND_SHARD], frame[SECOND_SHARD:])
            parts = {path / f"{i}.{format}": half for i, half in enumerate(halves)}
        for name, part in parts.items():
            WRITERS[format](part, name)
        yield frame, path


def outcome(path, loss):
    try:
        return [
            note.code
            for note in losscli.compute(predictions=path, loss=loss).notes
            if note.code != "no-skill"
        ]
    except losscli.InputError as error:
        return error.code


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize(("make", "damage", "loss", "expected"), DAMAGE)
@settings(max_examples=1)
@given(seed=st.integers(0, 999))
def test_the_place_of_damage_makes_no_difference(make, damage, loss, expected, format, seed):
    found = [outcome(path, loss) for _, path in damaged_three_ways(make, damage, format, seed)]
    assert found == [expected] * 3


@pytest.mark.parametrize("format", WRITERS)
def test_a_class_that_begins_late_is_scored_once_its_gaps_are_dropped(format):
    for frame, path in damaged_three_ways(logits, class_begins, format, seed=0):
        whole = frame.dropna()
        result = losscli.compute(predictions=path, loss="cross-entropy", drop_missing=True)
        assert result.value == pytest.approx(log_loss(whole.label, softmax(whole[CLASSES], axis=1)))
        assert result.rows == len(whole)


@pytest.mark.parametrize("row", [0, 3, 1200])
@pytest.mark.parametrize("path", ["p.csv", "p"])
def test_a_row_of_delimiters_keeps_its_place(cli, shards, row, path):
    true = pd.DataFrame({"u": np.arange(ROWS) + 0.25, "v": np.arange(ROWS) * 2.5})
    predicted = true + 0.5
    predicted.loc[row] = true.loc[1300] = np.nan
    shards("p", predicted.to_csv(index=False), SECOND_SHARD)
    files = {"p.csv": predicted.to_csv(index=False), "t.csv": true.to_csv(index=False)}
    assert "[missing-value]" in cli(f"compute -l mae {path} t.csv", files).refusal
    report = cli(f"compute -l mae {path} t.csv --drop-missing -f json").json
    assert (report["losses"][0]["value"], report["dropped"]) == (0.5, 2)


@pytest.mark.parametrize("names", ["u,v,w", "pred_u,pred_v,pred_w"])
@pytest.mark.parametrize("row", ["1.5,2.5,", "1.5,,"])
def test_an_output_that_is_empty_throughout_is_missing(cli, names, row):
    files = {"p.csv": f"{names}\n{row}\n{row}\n", "t.csv": "u,v,w\n1.25,2.25,5.5\n2.25,3.25,6.5\n"}
    assert "[missing-value]" in cli("check -l mse p.csv t.csv --max 9", files).refusal


def test_a_late_rival_is_as_ambiguous_as_an_early_one(cli):
    rows = (f"{i + 0.5},{i + 0.25},{i + 0.75 if i > 1100 else ''}\n" for i in range(ROWS))
    refusal = cli("compute -l mae p.csv", {"p.csv": "y,pred_a,pred_b\n" + "".join(rows)}).refusal
    assert '"pred_a", "pred_b"' in refusal


def test_late_text_beside_the_scores_changes_nothing(cli):
    text = "label,a,b,remark\n" + "a,0.5,0.5,\n" * ROWS + "b,0.5,0.5,odd\n"
    value = cli("compute -l cross-entropy p.csv -f value", {"p.csv": text}).json
    assert value == pytest.approx(np.log(2))


def test_a_short_shard_of_probabilities_is_refused_unless_they_are_called_logits(cli):
    files = {"s/0.csv": "label,a,b\na,2,-1\nb,3,3\n", "s/1.csv": "label,a,b\na,.5,.5\nb,.5,.5\n"}
    assert "s/1.csv, line 2" in cli("compute -l cross-entropy s", files).refusal
    value = cli("compute -l cross-entropy s --from logits -f value").json
    assert value == pytest.approx((np.log1p(np.exp(-3)) + 3 * np.log(2)) / 4)


def test_a_class_may_be_called_as_its_column_is(cli):
    files = {"p.csv": "target\ntarget\ndecoy\n", "t.csv": "target\ntarget\ntarget\n"}
    assert cli("compute -l zero-one p.csv t.csv --header both -f value", files).json == 0.5


@pytest.mark.parametrize("names", [("pred", "label"), ("label", "label"), ("guess", "species")])
def test_a_header_that_both_files_repeat_is_refused(cli, names):
    files = {"p.csv": f"{names[0]}\na\nb\na\nb\n" * 2, "t.csv": f"{names[1]}\na\nb\nb\nb\n" * 2}
    refusal = cli("compute -l zero-one p.csv t.csv", files).refusal
    assert f'line 6, column "{names[0]}": the header is repeated' in refusal


def test_a_repeated_header_of_numbers_is_refused(cli):
    files = {"p.csv": "0,1\n1.5,2.5\n3.5,1.0\n" * 2, "t.csv": "0,1\n1.25,2.0\n3.0,1.5\n" * 2}
    assert (
        "line 4: the header is repeated"
        in cli("compute -l mse p.csv t.csv --header both", files).refusal
    )


def test_an_id_that_is_meant_to_repeat_gets_no_note(cli):
    assert not cli("compute -l mse p.csv", {"p.csv": "user_id,y,pred\n7,1,2\n7,2,2\n8,1,1\n"}).err
