"""Totals and averages, which arithmetic tells from data."""

import pandas as pd
import pytest

import losscli

STORES = "store,y,pred\nLeeds,100,110\nYork,200,215\nBath,150,160\nDover,121,126\n"


@pytest.fixture
def mae(cli):
    def run(text, options=""):
        result = cli(f"compute -l mae p.csv -f json {options}", {"p.csv": text}).json
        return result["rows"], result["losses"][0]["value"]

    return run


@pytest.mark.parametrize(
    "summary",
    [
        "Total,571,611",
        "GRAND TOTAL:,571,611",
        "All,571,611",
        "Average,142.75,152.75",
        "Mean,142.8,152.8",
        "Avg,143,153",
        "Total,571,",
        ",571,611",
        ",,\nTotal,571,611\nAverage,142.75,152.75",
    ],
)
def test_a_summary_is_left_out(mae, summary):
    assert mae(f"{STORES}{summary}\n") == (4, 10)


@pytest.mark.parametrize(
    "row", ["Total,571,511", "average,140,200", "Rye,571,631", ",40,100", "All Saints,40,100"]
)
def test_any_other_row_is_data(mae, row):
    assert mae(f"{STORES}{row}\n") == (5, 20)


SUBTOTALS = (
    "region,store,y,pred\nNorth,Leeds,100,110\nNorth,York,200,215\nNorth,Total,300,325\n"
    "South,Bath,150,155\nSouth,Total,150,155\nGrand Total,,450,480\n"
)


def test_subtotals_in_any_column_are_left_out(mae):
    assert mae(SUBTOTALS) == (3, 10)


def test_rows_that_where_leaves_out_still_count_in_the_sum(mae):
    assert mae(SUBTOTALS, "--where 'y>120'") == (2, 10)


def test_subtotals_are_left_out_of_both_files_before_they_pair(cli):
    files = {
        "p.csv": "id,pred\na,1\nb,3\nSubtotal,4\nc,7\nSubtotal,7\n",
        "t.csv": "id,y\nc,5\nb,2\na,1\nTotal,8\n",
    }
    assert cli("compute -l mae p.csv t.csv --where 'y>1' -f value", files).json == 1.5


def test_the_margins_of_pandas_are_left_out():
    frame = pd.DataFrame({"site": list("aabc"), "y": [1.0, 3, 5, 9], "pred": [2.0, 4, 7, 12]})
    table = frame.pivot_table(index="site", aggfunc="sum", margins=True)
    result = losscli.compute(predictions=table, loss="mae")
    assert (result.rows, result.value) == (3, pytest.approx(7 / 3))


def test_a_category_is_not_taken_for_a_sum_of_labels(cli):
    files = {"p.csv": "damage,y,pred\npartial,1,0\npartial,0,1\ntotal,1,1\ntotal,0,0\n"}
    assert cli("compute -l accuracy p.csv -f value", files).json == 0.5


def test_a_sum_of_labels_is_no_class(cli):
    files = {"p.csv": "id,y,pred\na,1,1\nb,1,0\nc,0,1\nd,1,1\nTotal,3,3\n"}
    assert cli("compute -l accuracy p.csv -f value", files).json == 0.5
