"""Which rows of a history scale MASE."""

import pandas as pd
import pytest

import losscli

DAYS = ["2024-01-01", "2024-01-02", "2024-01-03"]
PAST = pd.DataFrame({"store": list("aaabbb"), "date": DAYS * 2, "y": [1, 2, 4, 100, 110, 130]})
AHEAD = pd.DataFrame({"store": ["a", "b"], "date": "2024-01-04", "y": [5, 140], "pred": [8, 110]})
MASE = (3 / 1.5 + 30 / 15) / 2


def mase(ahead, past, **options):
    return losscli.compute(predictions=ahead, history=past, loss="mase", **options).value


@pytest.mark.parametrize(
    "past",
    [
        PAST,
        PAST.drop(columns="date"),
        PAST.drop(columns="store"),
        PAST.drop(columns="store").assign(date=["1/1/24", "1/2/24", "1/3/24"] * 2),
        pd.DataFrame({"store": ["a"] * 1500 + ["b"] * 1500, "y": range(3000)}),
    ],
)
def test_series_are_never_pooled(past):
    with pytest.raises(losscli.InputError, match="--series"):
        mase(AHEAD, past)


def test_dates_put_a_series_in_order():
    assert mase(AHEAD, PAST.iloc[[1, 5, 0, 3, 2, 4]], series="store") == pytest.approx(MASE)


@pytest.mark.parametrize("name", ["date", "ds"])
def test_a_history_must_end_before_the_forecasts_or_their_cutoff(name):
    ahead = AHEAD.rename(columns={"date": name})
    past = pd.concat([PAST, AHEAD.drop(columns="pred")], ignore_index=True)
    past = past.rename(columns={"date": name})
    with pytest.raises(losscli.InputError, match="does not end before"):
        mase(ahead, past, series="store")
    assert mase(ahead.assign(cutoff=DAYS[-1]), past, series="store") == pytest.approx(MASE)


@pytest.mark.parametrize(
    ("past", "message"),
    [
        (PAST[:0], "no rows"),
        (PAST.assign(y=None), "is missing"),
        (PAST.assign(y=None, price=range(6)), "is missing"),
        (PAST.assign(y="high", price=range(6)), "not a number"),
    ],
)
def test_no_other_column_stands_in_for_a_history_without_values(past, message):
    with pytest.raises(losscli.InputError, match=message):
        mase(AHEAD, past, series="store")
