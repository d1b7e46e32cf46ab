"""Folders and indexes as Spark, Dask and pandas mean them. Rightly paired, the MAE is 0.5."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import losscli

Y = np.arange(24) * 1.5
FRAME = pd.DataFrame({"id": range(100, 124), "fold": np.arange(24) % 3, "y": Y, "pred": Y + 0.5})


def mae(predictions, targets=None, **options):
    return losscli.compute(predictions=predictions, targets=targets, loss="mae", **options).value


def partitioned(folder, *columns):
    FRAME[["fold", *columns]].to_parquet(folder, partition_cols=["fold"], index=False)
    return folder


def numbered(folder, frame, sizes=(2,) * 12, index=False):
    Path(folder).mkdir()
    for number, end in enumerate(np.cumsum(sizes)):
        frame[end - sizes[number] : end].to_csv(f"{folder}/part.{number}.csv", index=index)
    return folder


@pytest.mark.parametrize("path", ["p", "p/*/*", "p/fold=*/*.parquet", "p/**/*.parquet"])
def test_a_folders_key_is_a_column(path):
    partitioned("p", "y", "pred")
    [loss] = losscli.compute(predictions=path, loss="mae", by="fold").losses
    assert [(g.key, g.rows, g.value) for g in loss.groups] == [(k, 8, 0.5) for k in "012"]


def test_keys_are_unquoted_and_may_be_targets_or_weights(cli):
    files = {"s/label=a%2Fb/w=3/0.csv": "pred\na/b\n", "s/label=c/w=1/0.csv": "pred\na/b\n"}
    assert cli("compute -l zero-one s --weight w -f value", files).json == 0.25


def test_a_key_above_the_folder_named_is_no_column(cli):
    files = {"lr=0.1/a.csv": "y,pred\n1,2\n"}
    assert "no column" in cli("compute -l mae lr=0.1 --by lr", files).refusal


def test_a_key_is_never_a_score(cli):
    files = {"s/t=0.5/a.csv": "label,a,b\na,2.5,2.5\n", "s/t=1.5/a.csv": "label,a,b\nb,-1.5,-1.5\n"}
    assert cli("compute -l cross-entropy s -f value", files).json == pytest.approx(np.log(2))


def test_regrouped_rows_pair_only_on_evidence():
    predictions = partitioned("p", "pred")
    with pytest.raises(losscli.InputError, match="regroup the rows by fold"):
        mae(predictions, FRAME[["y"]])
    with pytest.raises(losscli.InputError, match="may not belong together"):
        mae(predictions, FRAME[["fold", "y"]])
    in_order = FRAME.sort_values("fold", kind="stable").reset_index()
    assert mae(predictions, in_order[["fold", "y"]]) == 0.5
    assert mae(predictions, in_order[["y"]], by_order=True) == 0.5
    assert mae(predictions, partitioned("t", "y")) == 0.5
    assert mae(partitioned("q", "id", "pred"), FRAME[["id", "y"]]) == 0.5


@pytest.mark.parametrize("path", ["p", "p/*/*", "p/fold=0"])
def test_a_delta_table_is_refused(path):
    Path(partitioned("p", "y", "pred"), "_delta_log").mkdir()
    with pytest.raises(losscli.InputError, match="Delta table"):
        mae(path)


def test_an_output_cannot_join_a_partition(cli):
    partitioned("p", "y", "pred")
    assert "become a shard" in cli("compute -l mae p -o p/fold=1/report.csv").refusal


@pytest.mark.parametrize("by_order", [False, True])
def test_the_order_of_unpadded_shards_is_no_guess(by_order):
    with pytest.raises(losscli.InputError, match="10 comes before 2"):
        mae(numbered("p", FRAME[["pred"]]), Y, by_order=by_order)


def test_unpadded_shards_pair_on_an_index_or_a_first_column():
    assert mae(numbered("p", FRAME[["pred"]], index=True), FRAME[["y"]]) == 0.5
    dated = FRAME.set_index(pd.date_range("2024-01-01", periods=24, name="day"))
    assert mae(numbered("q", dated[["pred"]], index=True), dated[["y"]]) == 0.5


SHUFFLED = FRAME.iloc[np.arange(24) * 7 % 24]
RENUMBERED = SHUFFLED.reset_index(drop=True)


@pytest.mark.parametrize("is_partitioned", [False, True])
@pytest.mark.parametrize(
    ("predicted", "true"), [(RENUMBERED, SHUFFLED), (SHUFFLED, RENUMBERED), (SHUFFLED, SHUFFLED)]
)
def test_a_fresh_index_is_not_joined_to_a_shuffled_one(cli, predicted, true, is_partitioned):
    if is_partitioned:
        predicted[["fold", "pred"]].to_parquet("p", partition_cols=["fold"], index=True)
    else:
        numbered("p", predicted[["pred"]], index=True)
    true[["y"]].to_csv("t.csv")
    outcome = cli("compute -l mae p t.csv -f value")
    if predicted is true:
        assert outcome.json == 0.5
    else:
        assert "numbered afresh" in outcome.refusal


def test_an_index_that_starts_again_in_each_shard_proves_no_order():
    frame = FRAME.set_index(np.arange(24) % 2)
    with pytest.raises(losscli.InputError, match="10 comes before 2"):
        mae(numbered("p", frame[["pred"]], index=True), frame[["y"]])


def test_shards_that_are_numbered_alike_must_hold_the_same_rows():
    predictions = numbered("p", FRAME[["pred"]])
    assert mae(predictions, numbered("t", FRAME[["y"]])) == 0.5
    with pytest.raises(losscli.InputError, match=r"p/part\.1\.csv: it has 2 rows"):
        mae(predictions, numbered("u", FRAME[["y"]], (2, 3, 1, *[2] * 9)))


@pytest.mark.parametrize("name", ["__null_dask_index__", "time", "score"])
def test_parquets_index_is_never_a_class(name):
    frame = pd.DataFrame({"a": [2.5, -1.5], "b": [2.5, -1.5], "label": ["a", "b"]})
    frame.set_index(pd.Index([0.5, 1.5], name=name)).to_parquet("p.parquet")
    assert losscli.compute(predictions="p.parquet", loss="ce").value == pytest.approx(np.log(2))


def test_a_named_index_can_be_the_target_or_a_group():
    FRAME.set_index(["y", "fold"]).to_parquet("p.parquet")
    [loss] = losscli.compute(predictions="p.parquet", loss="mae", by="fold").losses
    assert [group.value for group in loss.groups] == [0.5] * 3


def test_position_is_not_offered_where_a_folders_key_disagrees(cli):
    files = {"p/fold=0/0.csv": "pred\n1\n3\n", "p/fold=1/0.csv": "pred\n2\n4\n"}
    files["t.csv"] = "fold,y\n0,1\n1,2\n0,3\n1,4\n"
    refusal = cli("compute -l mae p t.csv", files).refusal
    assert "Folders regroup the rows" in refusal
    assert "--by-order" not in refusal
