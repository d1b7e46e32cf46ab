import pandas as pd
import pytest

import losscli

INDEXES = [list("abcd"), [0.5, 1.5, 2.5, 3.5], range(4), pd.date_range("2020", periods=4)]


def mse(**data):
    result = losscli.compute(**data, loss="mse")
    return result.value, [note.code for note in result.notes]


@pytest.mark.parametrize("index", INDEXES)
def test_the_same_index_in_another_order_is_aligned(index):
    y = pd.Series([1.5, 9.5, 2.5, 20.0], index=index)
    pred = (y + 1).iloc[[2, 0, 3, 1]]
    aligned = (1, ["index-aligned"])
    assert mse(predictions=pred, targets=y) == aligned
    assert mse(predictions=y + 1, targets=y.iloc[::-1]) == aligned
    assert mse(predictions={"pred": pred, "y": y}) == aligned
    assert mse(predictions={"pred": pred}, targets={"y": y}) == aligned


def test_a_fresh_index_pairs_by_position():
    y, pred = pd.Series([1.0, 5.0], index=[7, 3]), pd.Series([2.0, 6.0])
    assert mse(predictions=pred, targets=y) == (1, ["index-differs"])
    assert mse(predictions={"pred": pred, "y": y}) == (1, [])


def test_other_indexes_that_differ_are_refused():
    y, pred = pd.Series([1.0, 5.0], index=[7, 8]), pd.Series([2.0, 6.0], index=[8, 9])
    for data in ({"predictions": pred, "targets": y}, {"predictions": {"pred": pred, "y": y}}):
        with pytest.raises(losscli.InputError, match="may not belong together"):
            mse(**data)
        assert mse(**data, by_order=True)[0] == 1


def test_a_fresh_index_beside_shuffled_targets_is_refused():
    y = pd.Series([1.5, 9.5, 2.5], index=[2, 0, 1])
    pred = pd.Series(y.to_numpy() + 1)
    with pytest.raises(losscli.InputError, match="by_order"):
        mse(predictions=pred, targets=y)
    assert mse(predictions=pred, targets=y, by_order=True) == (1, [])


def test_a_list_beside_series_in_two_orders_is_refused():
    y = pd.Series([1.5, 9.5], index=["a", "b"])
    with pytest.raises(losscli.InputError, match="another order"):
        mse(predictions={"pred": y.iloc[::-1], "y": y, "w": [1, 2]}, weight="w")


def test_fresh_scores_beside_shuffled_words_are_refused():
    scores, labels = pd.Series([0.1, 0.9]), pd.Series(["no", "yes"], index=[1, 0])
    with pytest.raises(losscli.InputError, match="by_order"):
        losscli.compute(predictions=scores, targets=labels, loss="ce")
