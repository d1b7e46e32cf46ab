from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import losscli
from losscli.core import hashing


@pytest.fixture(params=["one block", "a block a row"])
def mae(request, cli, shards):
    def run(predictions, targets, options):
        for name, text in [("p", predictions), ("t", targets)]:
            if request.param == "one block" or text.startswith("{"):
                Path(name).write_text(text)
            else:
                shards(name, text)
        return cli(f"compute -l mae p t {options} -f json")

    return run


@pytest.mark.parametrize(
    ("predictions", "targets", "options"),
    [
        ("id,pred\n7,6\n007,2\n", "id,y\n007,1\n7,5\n", ""),
        ("file,pred\na,2\nb,3\nc,4\n", "file,y\na,1\nc,3\nb,2\n", ""),
        ("a_id,b_id,pred\n1,11,2\n11,1,6\n", "b_id,a_id,y\n1,11,5\n11,1,1\n", ""),
        ("a_id,pred\n1,2\n1,6\n", "a_id,y\n1,1\n1,5\n", ""),
        ("q,pred\n1,2\n2,6\n", "r,y\n2,5\n1,1\n", "--id q=r"),
        ("id,pred\n1,2\n2,6\n", "id,y\n2,1\n1,5\n", "--by-order"),
        ("id,pred\nc,6\n", "id,y\na,\nb,2\nc,5\n", "--subset"),
        (",pred\n0,2\n1,6\n", ",y\n17,1\n4,5\n", ""),
        ("day,pred\n1,2\n1,6\n", "day,y\n1.0,1\n1.0,5\n", ""),
        ("id,pred\na,2\nb,6\nTotal,8\n", "id,y\nb,5\na,1\n", ""),
        ('{"id": 7, "pred": 2}\n{"id": 3, "pred": 6}', '{"3": 5, "7": 1}', ""),
        ('{"pred": {"0": 2, "1": 6}}', "id,y\n101,1\n102,5\n", ""),
    ],
)
def test_each_prediction_meets_its_own_target(mae, predictions, targets, options):
    [loss] = mae(predictions, targets, options).json["losses"]
    assert (loss["min"], loss["max"]) == (1, 1)


@pytest.mark.parametrize(
    ("predictions", "targets", "options", "message"),
    [
        ("pred\n1\n2\n3\n", "y\n1\n", "", "3 rows, but t has 1"),
        ("pred\n1\n", "y\n1\n2\n", "", "--header"),
        ("a_id,pred\n1,1\n1,1\n2,1\n", "a_id,y\n1,1\n2,1\n1,1\n", "", "duplicate"),
        ("id,pred\na,1\nx,1\n", "id,y\na,1\nb,1\n", "", '1 id of p not in t ("x")'),
        ("id,pred\na,1\nx,1\n", "id,y\na,1\n", "--subset", '("x")'),
        ("id,pred\na,1\n", "id,y\na,1\nb,1\n", "", "--subset"),
        ("q,pred\n1,1\n2,1\n", "q,y\n2,1\n1,1\n", "", "Try: --id q\n"),
        ("q,pred\n1,1\n2,1\n", "r,y\n2,1\n1,1\n", "", "--id"),
        (",pred\n0,1\n1,1\n", ",y\n1,1\n0,1\n", "", "in another order"),
        ("t,pred\n.5,1\n1.5,1\n", "t,y\n1.5,1\n.5,1\n", "", "not belong together"),
        ("y,pred\n1,1\n2,2\n", "y\n2\n1\n", "", "not belong together"),
        ("a_id,day,pred\n1,1,1\n1,2,1\n", "a_id,day,y\n1,2,1\n1,1,1\n", "", "--id"),
        (",name,pred\n0,b,1\n1,a,1\n", ",key,y\n0,a,1\n1,b,1\n", "", "--id"),
        ("pred,id\n1,2\n1,1\n", "y,a_id\n1,1\n1,2\n", "", "--id"),
        ("pred\n1\n", "y\n1\n", "--subset", "--id"),
    ],
)
def test_refusals(mae, predictions, targets, options, message):
    assert message in mae(predictions, targets, options).refusal


@pytest.mark.parametrize(
    ("predictions", "targets", "options", "in_one_file", "in_shards"),
    [
        ("a,1 b,1 a,1", "a,1 b,1 a,1", "", 'line 4, column "id": duplicate', "p/003.csv, line 2"),
        ("a,1 b,1 b,1", "b,1 a,1", "", 'duplicate id "b", as on line 3', "p/003.csv, line 2"),
        ("a,1 b,1", "b,1 a,1 b,2", "", "t, line 4", "t/003.csv, line 2"),
        ("a,1", "a,1 b,1 a,2", "--subset", "t, line 4", "t/003.csv, line 2"),
        ("a,1 b,1", "b,1 a,NA", "", 't, line 3, column "y"', 't/002.csv, line 2, column "y"'),
    ],
)
def test_a_refusal_names_the_row(mae, predictions, targets, options, in_one_file, in_shards):
    texts = (text.replace(" ", "\n") for text in (f"id,pred {predictions} ", f"id,y {targets} "))
    refusal = mae(*texts, options).refusal
    assert (in_shards if Path("p").is_dir() else in_one_file) in refusal


@pytest.mark.parametrize("kept_bits", [0xFFFF_FFFF_FFFF_FFFF, 0xF000_0000_0000_0000, 0])
def test_a_join_equals_pandas_even_where_hashes_collide(monkeypatch, shards, kept_bits):
    mixed = hashing.mixed
    monkeypatch.setattr(hashing, "mixed", lambda hashes: mixed(hashes) & np.uint64(kept_bits))
    random = np.random.default_rng(0)
    ids = [f"{'é' * (i % 19)}k{i}" for i in range(255)]
    predictions = pd.DataFrame({"id": ids, "pred": random.normal(size=255)})
    targets = pd.DataFrame({"id": ids[:50] + ids[:49:-1], "y": random.normal(size=255)})
    shards("p", predictions.to_csv(index=False), rows=40)
    shards("t", targets.to_csv(index=False), rows=30)
    rows = losscli.per_sample(predictions="p", targets="t", loss="mae")
    joined = predictions.merge(targets, on="id")
    assert rows["id"].tolist() == ids
    assert rows["mae"].tolist() == (joined.pred - joined.y).abs().tolist()


def test_a_join_of_tables_with_more_cells_than_a_block():
    ids = np.arange(410_000)  # a block holds 800,000 cells
    pd.DataFrame({"id": ids, "pred": 3.0 * ids}).to_parquet("p.parquet")
    targets = pd.DataFrame({"id": ids[::-1], "y": ids[::-1]})
    rows = losscli.per_sample(predictions="p.parquet", targets=targets, loss="mae")
    assert np.array_equal(rows["mae"], 2 * ids)


def test_two_models_meet_on_ids_in_three_orders(cli):
    files = {"a": "id,pred\nx,2\ny,6\n", "b": "id,pred\ny,8\nx,4\n", "t": "id,y\nz,0\ny,5\nx,1\n"}
    assert cli("compare -l mae a b t --subset -f json", files).json["losses"][0]["interval"] == [
        2,
        2,
    ]


@pytest.mark.parametrize("options", ["", "--target label"])
@pytest.mark.parametrize("b", ["dog,cat,label\n.8,.2,dog\n.3,.7,cat\n", "cat,dog\n.2,.8\n.7,.3\n"])
def test_one_models_scores_are_not_the_others_targets(cli, b, options):
    files = {"a": "dog,cat,label\n.9,.1,dog\n.4,.6,cat\n", "b": b}
    [loss] = cli(f"compare -l ce a b {options} -f json", files).json["losses"]
    assert [loss["a"], loss["b"]] == pytest.approx(-np.log([0.9 * 0.6, 0.8 * 0.7]) / 2)


@pytest.mark.parametrize("b", ["id,new,y\n2,5,0\n1,8,1\n", "id,y,by\n2,5,me\n1,8,me\n"])
def test_the_second_model_may_repeat_the_targets_or_only_their_name(cli, b):
    files = {"a": "id,old,y\n1,3,1\n2,4,0\n", "b": b}
    [loss] = cli("compare -l mae a b -f json", files).json["losses"]
    assert (loss["a"], loss["b"]) == (3, 6)


@pytest.mark.parametrize(
    "b",
    [
        "id,u,v,pred_u,pred_v\n2,3.5,4.5,4.5,5.5\n1,1.5,2.5,2.5,3.5\n",
        "id,u,v,fold\n1,2.5,3.5,0\n2,4.5,5.5,1\n",
    ],
)
def test_several_repeated_targets_are_told_from_predictions(cli, b):
    files = {"a": "id,u,v,pred_u,pred_v\n1,1.5,2.5,2,3\n2,3.5,4.5,4,5\n", "b": b}
    [loss] = cli("compare -l mae a b --target u,v -f json", files).json["losses"]
    assert (loss["a"], loss["b"]) == (0.5, 1)


def test_a_class_may_go_by_the_targets_name(cli):
    files = {"a": "spam,p\n1,.9\n0,.4\n", "b": "ham,spam\n.2,.8\n.7,.3\n"}
    [loss] = cli("compare -l ce a b --target spam -f json", files).json["losses"]
    assert loss["b"] == pytest.approx(-np.log(0.8 * 0.7) / 2)


@pytest.mark.parametrize("command", ["compare -l mae a b", "compute -l mae b t"])
def test_the_one_column_beside_repeated_targets_is_taken_with_a_note(cli, command):
    files = {"a": "y,pred\n1,2\n2,3\n", "b": "y,age\n1,31\n2,45\n", "t": "y\n1\n2\n"}
    assert 'Took "age" in b' in cli(f"{command} -f csv", files).err


@pytest.mark.parametrize("command", ["compare -l mae a b", "check -l mae a --against b"])
@pytest.mark.parametrize(("b", "column"), [("u,v\n1,2\n3,4\n", "v"), ("y,fold\n2.5,0\n3,1\n", "y")])
def test_a_refusal_about_the_second_model_names_its_option(cli, command, b, column):
    assert "--pred-b" in cli(command, {"a": "y,pred\n1.5,1.5\n2,2\n", "b": b}).refusal
    assert cli(f"{command} --pred-b {column}").code == 0


def test_a_second_models_columns_need_a_second_model(cli):
    assert "--against" in cli("check -l mae a --max 1 --pred-b v", {"a": "y,pred\n1,1\n"}).refusal


def test_targets_that_both_models_hold_must_agree(cli):
    files = {"a": "y,pred\n1,2\n5,6\n", "b": "y,pred\n5,6\n1,2\n"}
    assert "the targets differ" in cli("compare -l mae a b", files).refusal
    assert (
        "the targets differ" in cli("compare -l mae a b", {"b": "actual,pred\n5,6\n1,2\n"}).refusal
    )


@pytest.mark.parametrize(
    ("loss", "a", "b", "targets", "message"),
    [
        ("mae", "u,v\n1.5,2.5\n", "u\n1.5\n", "u,v\n1,2\n", "same targets"),
        ("ce", "dog,cat\n.9,.1\n", "cat,dog\n.1,.9\n", "y\n0\n", "another order"),
        ("mse", "pred\n1\n2\n", "pred\n1e100\n3e100\n", "y\n1\n2\n", "overflow"),
    ],
)
def test_models_that_cannot_be_compared(cli, loss, a, b, targets, message):
    assert message in cli(f"compare -l {loss} a b t", {"a": a, "b": b, "t": targets}).refusal


def test_an_index_that_parquet_holds_as_metadata(cli):
    predictions = pd.DataFrame({"pred": [4, 2, 3]}, index=[2, 0, 1])
    targets = pd.DataFrame({"y": [1, 2, 3]})
    predictions.to_parquet("p")
    targets.to_parquet("t")
    assert "in another order" in cli("compute -l mae p t").refusal
    predictions.rename_axis("id").to_parquet("p")
    targets.rename_axis("id").to_parquet("t")
    assert cli("compute -l mse p t -f value").json == 1


def test_subset_lets_an_unused_id_repeat_but_not_a_used_one(cli):
    files = {"p.csv": "id,pred\na,1.5\nb,2.5\n", "t.csv": "id,y\nz,9\nb,2\nz,8\na,1\n"}
    assert "Try: --subset" in cli("compute -l mae p.csv t.csv", files).refusal
    assert cli("compute -l mae p.csv t.csv --subset -f value").json == 0.5
    files["t.csv"] += "b,7\n"
    assert 'duplicate id "b"' in cli("compute -l mae p.csv t.csv --subset", files).refusal


def test_spacers_above_the_last_total_are_no_rows(cli):
    files = {"p.csv": "x,pred\na,1\nb,2\n,\n,\nTotal,3\n", "t.csv": "y\n1\n5\n"}
    assert cli("compute -l mae p.csv t.csv -f value", files).json == 1.5
    files = {"p.csv": "x,pred\na,1\nb,\nc,2\n,\nTotal,3\n", "t.csv": "y\n1\n5\n2\n"}
    assert 'line 3, column "pred"' in cli("compute -l mae p.csv t.csv", files).refusal
