"""Arrays as `weight`, `by` and `cluster`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm

import losscli
from losscli.tables import table

ERRORS_OF_1_AND_3 = {"predictions": [1, 5], "targets": [2, 2], "loss": "mae"}


@pytest.mark.parametrize("kind", [list, tuple, np.array, pd.Series, pa.array])
def test_weights(kind):
    assert losscli.compute(**ERRORS_OF_1_AND_3, weight=kind([3, 1])).value == 1.5


@pytest.mark.parametrize(
    ("by", "keys"),
    [
        (np.array(["a", "b"]), ["a", "b"]),
        (pd.Series(["a", "b"], dtype="category"), ["a", "b"]),
        ([0, 1], ["0", "1"]),
        (np.array(["2024-01-01", "2024-01-02"], "M8[ns]"), ["2024-01-01", "2024-01-02"]),
    ],
)
def test_groups(by, keys):
    [loss] = losscli.compute(**ERRORS_OF_1_AND_3, by=by, sort="key").losses
    assert [(group.key, group.value) for group in loss.groups] == [(keys[0], 1), (keys[1], 3)]


def test_an_array_beside_a_columns_name():
    data = {"y": [2, 2], "pred": [1, 5], "site": ["u", "u"]}
    [loss] = losscli.compute(predictions=data, loss="mae", by=[np.array([7, 8]), "site"]).losses
    assert {group.key: group.value for group in loss.groups} == {"7": 1, "8": 3, "u": 2}


def test_clusters():
    errors, users = np.random.default_rng(0).uniform(size=60), np.arange(60) // 4
    fit = sm.OLS(errors, np.ones(60)).fit(
        cov_type="cluster", cov_kwds={"groups": users}, use_t=True
    )
    zeros = np.zeros(60)
    result = losscli.compare(a=zeros + 1, b=errors + 1, targets=zeros, loss="mae", cluster=users)
    assert result.losses[0].interval == pytest.approx(fit.conf_int()[0])


def test_the_order_is_the_targets_before_any_filter(monkeypatch):
    monkeypatch.setattr(table, "BLOCK_CELLS", 2)
    predictions = {"id": ["c", "b", "a"], "pred": [8, 4, 1]}
    targets = {"id": ["a", "b", "c"], "y": [0.5, 0.5, 0.5]}
    result = losscli.compute(
        predictions=predictions, targets=targets, loss="mae", weight=[1, 9, 2], where="id!=b"
    )
    assert result.value == pytest.approx((1 * 0.5 + 2 * 7.5) / 3)


def test_beside_a_file():
    Path("p.csv").write_text("y,pred\n2,1\n2,5\n")
    assert losscli.compute(predictions="p.csv", loss="mae", weight=[3, 1]).value == 1.5


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"weight": [1]}, "more rows, but the weight array has 1 value"),
        ({"by": [1, 2, 3]}, "2 rows, but the group array has 3 values"),
        ({"weight": np.ones((2, 2))}, "one value a row"),
        ({"weight": [1, -1]}, 'row 2, column "weight array": weights cannot be negative'),
        ({"weight": np.ma.array([1, 2], mask=[False, True])}, "the value is missing"),
        ({"by": ["a", "b"]}, 'no column "a"'),
        ({"targets": pd.Series([2, 2]), "weight": pd.Series([1, 3], [1, 0])}, "another index"),
        (
            {
                "predictions": pd.Series([1, 5], ["a", "b"]),
                "targets": pd.Series([2, 3], ["b", "a"]),
                "weight": [1, 3],
            },
            "different orders",
        ),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(losscli.InputError, match=message):
        losscli.compute(**ERRORS_OF_1_AND_3 | keywords)


def test_shards_are_refused(shards):
    shards("parts", "y,pred\n2,1\n2,5\n")
    with pytest.raises(losscli.InputError, match="cannot follow shards"):
        losscli.compute(predictions="parts", loss="mae", weight=[3, 1])
