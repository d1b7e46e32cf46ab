"""Which columns tie rows together, and which are mere features."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import losscli

ROWS = 120
DAYS = pd.date_range("2019-12-01", periods=ROWS)
MONTHS = pd.date_range("2010-01-01", periods=ROWS, freq="MS")
Y = np.random.default_rng(0).normal(0, 9, ROWS)
DRIFT = np.linspace(0, 2, ROWS)
TWELVE = np.arange(ROWS) // 10


def compared(**columns):
    """Compare a model whose error is 1 with one whose error grows from row to row, shuffled."""
    table = pd.DataFrame({**columns, "y": Y, "a": Y + 1, "b": Y + DRIFT})
    table = table.sample(frac=1, random_state=0, ignore_index=True)
    return losscli.compare(a=table, pred="a", pred_b="b", target="y", loss="mse")


def interval_over(keys):
    """Return the t interval of equally large clusters' mean differences."""
    means = pd.Series(DRIFT**2 - 1).groupby(keys).mean()
    return pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())


IN_FOUR_BLOCKS = interval_over(np.arange(ROWS) // 30)


@pytest.mark.parametrize("name", ["user", "userid", "patient_no", "qid", "subject", "account"])
def test_an_id_is_known_by_its_name(name):
    assert compared(**{name: TWELVE}).losses[0].interval == interval_over(TWELVE)


@pytest.mark.parametrize("name", ["subject", "account", "client", "id_type", "label_id", "store"])
def test_a_category_ties_no_rows(name):
    kinds = np.array(list("abcdefghijkl"))[TWELVE]
    assert compared(**{name: kinds}).losses[0].interval == interval_over(np.arange(ROWS))


@pytest.mark.parametrize(
    "times",
    [
        DAYS.strftime("%d/%m/%Y"),
        DAYS.strftime("%m/%d/%y"),
        DAYS.strftime("%Y/%m/%d"),
        DAYS.strftime("%a, %d %B %Y"),
        DAYS.strftime("%b %d, %Y"),
        pd.date_range("2020-01-09", periods=ROWS, freq="h").strftime("%m/%d/%Y %I:%M %p"),
        MONTHS.strftime("%Y-%m"),
        MONTHS.strftime("%b-%y"),
        pd.period_range("1990Q1", periods=ROWS, freq="Q").astype(str),
        pd.date_range("2019-01-07", periods=ROWS, freq="W").strftime("%G-W%V"),
        np.arange(ROWS),
    ],
    ids=lambda times: str(times[0]),
)
def test_shuffled_times_are_put_in_order_however_they_are_spelt(times):
    assert compared(time=times).losses[0].interval == IN_FOUR_BLOCKS


@pytest.mark.parametrize("name", ["date", "ds"])
def test_the_date_that_pairs_two_files_is_their_time(name):
    a, b = (pd.DataFrame({name: DAYS, "y": Y, "pred": Y + error}) for error in (1, DRIFT))
    assert losscli.compare(a=a, b=b[::-1], loss="mse").losses[0].interval == IN_FOUR_BLOCKS


@pytest.mark.parametrize("odd", ["", "NaT", "0000-00-00", "31/02/2020", "soon", "1/1/2020 25:61"])
@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y"])
def test_an_odd_date_leaves_the_others_in_order(spelling, odd):
    dates = np.where(np.arange(ROWS) % 40 == 20, odd, DAYS.strftime(spelling))
    assert compared(id=np.arange(ROWS), date=dates).read.clustered_by == "blocks of date"


@pytest.mark.parametrize("columns", [{"birth_date": DAYS}, {"month": TWELVE}])
def test_a_time_that_is_a_feature_ties_no_rows(columns):
    assert compared(**columns).read.clustered_by is None


def test_the_key_of_several_series_needs_no_usual_name():
    result = compared(date=DAYS[np.arange(ROWS) % 10], city=np.array(list("abcdefghijkl"))[TWELVE])
    assert result.losses[0].interval == interval_over(TWELVE)


def test_a_date_that_repeats_by_chance_makes_no_series_of_a_category():
    signups = np.random.default_rng(0).permutation(DAYS)
    signups[-1] = signups[0]
    result = compared(signup=signups, city=np.array(list("abcdefghijkl"))[TWELVE])
    assert result.read.clustered_by is None


def test_a_regression_on_the_rows_without_a_date_fails():
    rows = np.arange(3000)
    random, is_undated = np.random.default_rng(0), rows % 10 == 9
    y, error = random.normal(0, 9, len(rows)), random.normal(size=len(rows))
    dates = np.where(is_undated, "", DAYS.astype(str)[rows // 30])
    table = pd.DataFrame({"date": dates, "y": y, "pred": y + error * np.where(is_undated, 1.15, 1)})
    [gate] = losscli.check(predictions=table, against=y + error, loss="mse").gates
    assert gate.value < 1.05 * gate.limit
    assert not gate.passed
