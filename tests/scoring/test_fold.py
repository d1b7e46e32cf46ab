"""Totals, weights and groups, at any block size."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss, median_absolute_error

import losscli


@settings(max_examples=25)
@given(seed=st.integers(0, 1000), size=st.integers(10, 120))
def test_the_result_does_not_depend_on_block_size(shards, seed, size):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({
        "y": 0.0,
        "pred": 1e9 + random.integers(0, 9, 120),  # many ties, far from 0
        "w": random.integers(1, 4, 120),
        "site": random.choice(list("abcd"), 120),
    })  # fmt: skip
    shards("p", frame.to_csv(index=False), rows=size)
    result = losscli.compute(
        predictions="p", loss=["mae", "median-ae"], weight="w", by="site", quantiles=[0.3]
    )
    mean, median = result.losses
    repeated = np.repeat(frame.pred, frame.w)
    assert mean.value == pytest.approx(repeated.mean(), rel=1e-14)
    assert mean.std == pytest.approx(repeated.std(ddof=0), rel=1e-6)
    assert mean.quantiles["0.3"] == pytest.approx(np.quantile(frame.pred, 0.3), rel=1e-14)
    assert [row.row - 1 for row in mean.worst] == list(frame.pred.nlargest(10, keep="first").index)
    for group in median.groups:
        rows = frame[frame.site == group.key]
        expected = median_absolute_error(rows.y, rows.pred, sample_weight=rows.w)
        assert (group.rows, group.value) == (len(rows), expected)


@pytest.mark.parametrize(
    "targets", ["label\ndog\ncat\ncat\n", "label\n0\n1\n1\n", "cat,dog\n0,1\n1,0\n1,0\n"]
)
def test_class_weights_however_the_targets_are_written(cli, targets):
    files = {"p.csv": "dog,cat\n.7,.3\n.4,.6\n.9,.1\n", "t.csv": targets}
    value = cli("compute -l ce p.csv t.csv --class-weight cat=3 -f value", files).json
    assert value == pytest.approx(log_loss([0, 1, 1], [0.3, 0.6, 0.1], sample_weight=[1, 3, 3]))
    assert 'Did you mean "cat"' in cli("compute -l ce p.csv t.csv --class-weight caat=3").refusal


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--ignore-label=-1", 2),
        ("--class-weight 1=3,-1=0", 1.5),
        ("--weight w --class-weight 2=2", 2.6),
    ],
)
def test_labels_and_weights_apply_to_regression_too(cli, options, expected):
    files = {"p.csv": "y,pred,w\n1.0,2,1\n2,5,2\n-1,50,0\n"}
    assert cli(f"compute -l mae p.csv {options} -f value", files).json == pytest.approx(expected)


@pytest.mark.parametrize(
    ("weights", "message"), [((1, -2), "line 3"), ((0, 0), "sum to 0"), (("", 1), "--drop-missing")]
)
def test_bad_weights(cli, weights, message):
    files = {"p.csv": "y,pred,w\n1,2,{}\n1,2,{}\n".format(*weights)}
    assert message in cli("compute -l mae p.csv --weight w", files).refusal


def test_a_row_without_weight_cannot_make_the_loss_infinite(cli):
    files = {"p.csv": "y,p,w,g\n1,0,0,a\n1,.25,1,b\n"}
    [loss] = cli("compute -l ce:clip=0,base=2 p.csv --weight w --by g -f json", files).json[
        "losses"
    ]
    assert (loss["value"], [group["value"] for group in loss["groups"]]) == (2, [2, None])


def test_dropped_rows_keep_their_numbers(cli):
    files = {"p.csv": "y,pred\n1,NA\n,1\n1,4\n"}
    result = cli("compute -l mae p.csv --drop-missing -f json", files).json
    assert (result["rows"], result["dropped"], result["losses"][0]["worst"][0]["row"]) == (1, 2, 3)
    assert "no rows" in cli("compute -l mae p.csv --drop-missing --ignore-label 1").refusal


@pytest.mark.parametrize("name", ["label", "pet"])
def test_groups_by_the_target_merge_spellings_of_a_class(cli, name):
    files = {"p.csv": "dog,cat\n2,0\n2,0\n2,0\n", "t.csv": f"{name}\ndog\nCat\ncat\n"}
    [loss] = cli(f"compute -l hinge p.csv t.csv --by {name} -f json", files).json["losses"]
    assert [(g["key"], g["rows"], g["value"]) for g in loss["groups"]] == [
        ("cat", 2, 3),
        ("dog", 1, 0),
    ]


def test_a_group_column_is_not_a_class(cli):
    files = {"p.csv": "dog,cat,label,age\n2.5,0.5,cat,1.5\n"}
    assert cli("compute -l hinge p.csv --by age -f value", files).json == 3


def test_the_group_limit_counts_the_groups_of_all_blocks(cli, shards):
    shards("p", "y,pred,g\n" + "".join(f"1,1,g{i}\n" for i in range(100_001)), rows=60_000)
    refusal = cli("compute -l mae p --by g").refusal
    assert "--by" in refusal
    assert "100,000" in refusal


def test_rows_without_weight_do_not_set_k(cli):
    files = {"p.csv": "y,pred,w\n0,2,1\n0,100,0\n0,100,0\n"}
    [loss] = cli("compute -l huber p.csv --weight w -f json", files).json["losses"]
    assert loss["params"]["k"] == pytest.approx(1.345 * 2 / 0.6744897501960817)
