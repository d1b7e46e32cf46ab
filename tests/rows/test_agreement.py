"""Indexes, times and copies of the target, which show whether paired rows belong together."""

import numpy as np
import pandas as pd
import pytest

Y = np.array([10.123, 20.456, 30.789, 41.012])


@pytest.fixture
def mae(cli):
    def run(predictions, targets, options=""):
        tables = {"p.csv": predictions | {"pred": Y + 1}, "t.csv": targets | {"y": Y}}
        files = {name: pd.DataFrame(each).to_csv(index=False) for name, each in tables.items()}
        return cli(f"compute -l mae p.csv t.csv -f value {options}", files)

    return run


AGREE = {
    "an index spelt otherwise": ({"": [9.0, 42.0, 30.0, 3.0]}, {"": [9, 42, 30, 3]}),
    "an index beside a feature": ({"": [9, 42, 30, 3]}, {"age": [30, 41, 42, 9]}),
    "a rounded time": ({"t": [0.33, 0.67, 1, 1.33]}, {"t": np.arange(1, 5) / 3}),
    "a copy to one decimal": ({"y": Y.round(1)}, {}),
    "a copy to two digits": ({"y": [10, 20, 31, 41]}, {}),
    "a copy in float32": ({"y": Y.astype("f4").astype(float)}, {}),
    "a copy with a gap": ({"y": [Y[0], None, Y[2], Y[3]]}, {}),
}
FRESH = {
    "a fresh index": ({"": [0, 1, 2, 3]}, {"": [9, 42, 30, 3]}),
    "R's and pandas'": ({"": [1, 2, 3, 4]}, {"": [0, 1, 2, 3]}),
    "one for each fold": ({"": [0, 1, 0, 1]}, {"": [9, 42, 30, 3]}),
}
DISAGREE = {
    "indexes one step apart": ({"": [101, 102, 103, 104]}, {"": [100, 101, 102, 103]}),
    "indexes that part late": ({"": [0, 1, 2, 4]}, {"": [0, 1, 2, 5]}),
    "a shuffled index": ({"": [0, 1, 2, 3]}, {"": [2.0, 0.0, 3.0, 1.0]}),
    "an index and an id": ({"": [101, 102, 103, 104]}, {"id": [100, 101, 102, 103]}),
    "times half a step apart": ({"t": [1, 1.5, 2, 2.5]}, {"t": [1.5, 2, 2.5, 3]}),
    "a copy with one other value": ({"y": [*Y[:3], 41.5]}, {}),
}


@pytest.mark.parametrize("files", AGREE.values(), ids=AGREE)
def test_rows_that_agree_are_scored_without_a_note(mae, files):
    outcome = mae(*files, "--strict")
    assert (outcome.json, outcome.err) == (pytest.approx(1), "")


@pytest.mark.parametrize("files", DISAGREE.values(), ids=DISAGREE)
def test_rows_that_disagree_are_refused(mae, files):
    assert "[unpaired]" in mae(*files).refusal
    assert mae(*files, "--by-order").json == pytest.approx(1)


def test_where_hides_no_shuffled_index(mae):
    assert "another order" in mae(*DISAGREE["a shuffled index"], "--where 'y>15'").refusal


@pytest.mark.parametrize("rows", [1, 2])
def test_an_index_that_breaks_between_shards_is_no_fresh_count(cli, shards, rows):
    shards("p", ",pred\n0,1\n1,2\n3,3\n4,4\n", rows)
    shards("t", ",y\n0,2\n1,3\n5,4\n6,5\n", rows)
    assert "index differs" in cli("compute -l mae p t").refusal


def test_a_copy_shows_that_ids_mean_other_rows(mae):
    files = {"id": [0, 1, 2, 3], "y": Y[::-1]}, {"id": [0, 1, 2, 3]}
    assert "not belong together" in mae(*files).refusal
    assert mae(*files, "--id id --target y").json == pytest.approx(1)


TRUE = "label\n" + "a\n" * 5 + "b\n" * 5


def test_predicted_labels_whose_mistakes_cancel_are_no_shuffle(cli):
    right_and_wrong = ["a,.8,.2"] * 4 + ["b,.3,.7", "a,.6,.4"] + ["b,.1,.9"] * 4
    files = {"p.csv": "\n".join(["label,a,b", *right_and_wrong]), "t.csv": TRUE}
    assert cli("compute -l accuracy p.csv t.csv -f value", files).json == 0.8


def test_labels_that_are_not_the_models_must_be_the_targets(cli):
    rows = ["a,.8,.2"] * 4 + ["b,.7,.3"] + ["b,.1,.9"] * 5
    files = {"p.csv": "\n".join(["label,a,b", *rows]), "t.csv": TRUE}
    assert "line 6" in cli("compute -l ce p.csv t.csv", files).refusal


def test_targets_under_their_keys_pair_with_two_models(cli):
    files = {
        "a.csv": "id,pred\n0,3\n1,4\n",
        "b.csv": "id,pred\n0,2.5\n1,3.5\n",
        "t.json": '{"1": {"sample_id": "s7", "y": 3}, "0": {"sample_id": "s8", "y": 2}}',
    }
    [loss] = cli("compare -l mae a.csv b.csv t.json -f json", files).json["losses"]
    assert (loss["a"], loss["b"]) == (1, 0.5)


@pytest.mark.parametrize("name", ["latency", "confidence", "time"])
def test_two_models_may_each_begin_with_an_output_of_their_own(cli, name):
    pd.DataFrame({name: [0.3, 0.1, 0.7, 0.2], "pred": Y + 1}).to_csv("a.csv", index=False)
    pd.DataFrame({name: [0.9, 0.4, 0.5, 0.6], "pred": Y + 3}).to_csv("b.csv", index=False)
    pd.DataFrame({"y": Y}).to_csv("t.csv", index=False)
    assert cli("compare -l mae a.csv b.csv t.csv -f value").json == pytest.approx(2)


@pytest.mark.parametrize("times", [[1.5, 2.5, 3.5, 4.5], [2.5, 0.5, 3.5, 1.5]])
def test_two_models_must_agree_on_their_times(cli, times):
    pd.DataFrame({"time": [0.5, 1.5, 2.5, 3.5], "pred": Y + 1}).to_csv("a.csv", index=False)
    pd.DataFrame({"time": times, "pred": Y + 3}).to_csv("b.csv", index=False)
    pd.DataFrame({"y": Y}).to_csv("t.csv", index=False)
    assert "may not belong together" in cli("compare -l mae a.csv b.csv t.csv").refusal


@pytest.mark.parametrize("files", FRESH.values(), ids=FRESH)
def test_a_fresh_index_beside_another_is_scored_and_noted(mae, files):
    outcome = mae(*files, "--strict")
    assert outcome.json == pytest.approx(1)
    assert "The index of p.csv only counts its rows" in outcome.err
