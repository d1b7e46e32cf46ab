"""Totals and averages, which arithmetic tells from data."""

import numpy as np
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


HEADER, ROWS = STORES.split("\n", 1)


@pytest.mark.parametrize(
    "label", ["Grand_Total", "GrandTotal", "TOTAL_ALL", "NorthTotal", "Total North", "All stores"]
)
def test_a_label_may_have_any_separator(mae, label):
    assert mae(f"{STORES}{label},571,611\n") == (4, 10)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\nTotal,571,611\n{ROWS}",
        f"{HEADER}\nTotal,571,611\nAverage,142.75,152.75\n{ROWS}",
        f"{STORES},571,611\nAverage,142.75,152.75\n",
        f"{STORES}Total,571,611\nAverage,228.4,244.4\n",
        f"{STORES}Average,142.75,152.75\nTotal,713.75,763.75\n",
    ],
)
def test_a_summary_may_stand_on_top_or_beside_another(mae, text):
    assert mae(text) == (4, 10)


@pytest.mark.parametrize(
    "rows",
    [
        "Heat,4,4\nUp,2,4\nAll About Eve,3,4\nJaws,5,3\n",
        "Heat,4,4\nUp,2,4\nJaws,3,1\nMean Girls,3,3\n",
        "Heat,4,4\nTotal Recall,4,4\nUp,2,4\nJaws,3,1\n",
        "Heat,2,3\nUp,3,2\nSum 41,5,5\nJaws,3,1\n",
        "poor,100,110\naverage,200,210\ngood,300,310\n",
    ],
)
def test_a_name_that_equals_a_summary_by_chance_is_data(mae, rows):
    count, value = mae(f"title,y,pred\n{rows}")
    frame = pd.read_csv("p.csv")
    assert (count, value) == (len(frame), pytest.approx((frame.y - frame.pred).abs().mean()))


def sales(rows=40):
    random = np.random.default_rng(0)
    y = random.normal(100, 20, rows).round(1)
    regions = np.sort(random.choice(list("NSEW"), rows))
    stores = [f"s{number}" for number in range(rows)]
    pred = (y + random.normal(0, 5, rows)).round(1)
    return pd.DataFrame({"region": regions, "store": stores, "y": y, "pred": pred})


@pytest.mark.parametrize("rows", [40, 1500])
@pytest.mark.parametrize("layout", ["appended", "above each", "with a grand total"])
def test_subtotals_need_not_stand_below_their_rows(rows, layout):
    data = sales(rows)
    totals = data.groupby("region", as_index=False)[["y", "pred"]].sum().assign(store="Total")
    table = pd.concat([data, totals], ignore_index=True)
    if layout == "above each":
        table = table.sort_values(["region", "store"], ignore_index=True)
    elif layout == "with a grand total":
        table.loc[len(table)] = ["Total", "", data.y.sum(), data.pred.sum()]
    result = losscli.compute(predictions=table, loss="mae")
    assert (result.rows, result.value) == (rows, pytest.approx((data.y - data.pred).abs().mean()))


def test_a_total_that_shows_only_in_a_later_shard_is_refused(cli, shards):
    shards("s", f"{HEADER}\nTotal,571,611\n{ROWS}", 3)
    assert "Try: --where 'store!=Total'" in cli("compute -l mae s").refusal
    assert cli("compute -l mae s --where store!=Total -f value").json == 10


def test_a_margin_of_unequal_groups_is_refused(cli):
    table = sales().pivot_table(index="region", values=["y", "pred"], margins=True)
    table.to_csv("p.csv")
    assert "Try: --where 'region!=All'" in cli("compute -l mae p.csv").refusal
    expected = (table.y - table.pred)[:-1].abs().mean()
    assert cli("compute -l mae p.csv --where region!=All -f value").json == pytest.approx(expected)


def test_each_groups_average_may_stand_at_the_end():
    data = sales()
    means = data.groupby("region", as_index=False)[["y", "pred"]].mean().assign(store="Average")
    result = losscli.compute(predictions=pd.concat([data, means], ignore_index=True), loss="mae")
    assert result.value == pytest.approx((data.y - data.pred).abs().mean())


def test_a_last_total_is_found_below_many_names_that_look_like_one():
    data = sales(1500).drop(columns="region").assign(store=lambda x: x.store + " total")
    table = data.copy()
    table.loc[len(table)] = ["Total", data.y.sum(), data.pred.sum()]
    result = losscli.compute(predictions=table, loss="mae")
    assert result.value == pytest.approx((data.y - data.pred).abs().mean())


def many_regions(regions):
    """Return three stores in each region, and the regions' subtotals."""
    data = sales(3 * regions).assign(region=[f"r{row // 3:04}" for row in range(3 * regions)])
    totals = data.groupby("region", as_index=False)[["y", "pred"]].sum().round(1)
    return data, totals.assign(store="Total")


def test_a_thousand_subtotals_may_stand_at_the_end():
    data, totals = many_regions(1000)
    result = losscli.compute(predictions=pd.concat([data, totals], ignore_index=True), loss="mae")
    assert result.value == pytest.approx((data.y - data.pred).abs().mean())


def test_more_subtotals_above_their_rows_than_are_kept_are_refused(cli):
    data, totals = many_regions(1100)
    table = pd.concat([totals, data]).sort_values("region", kind="stable")
    table[data.columns].to_csv("p.csv", index=False)
    assert "Try: --where 'store!=Total'" in cli("compute -l mae p.csv").refusal
    found = cli("compute -l mae p.csv --where store!=Total -f value").json
    assert found == pytest.approx((data.y - data.pred).abs().mean())


def test_a_large_category_that_is_called_like_a_summary_is_data():
    table = sales(3300).assign(store=["poor", "average", "good"] * 1100)
    assert losscli.compute(predictions=table, loss="mae").rows == 3300


def test_subtotals_are_found_below_many_names_that_only_begin_like_one():
    data = sales(1500).assign(store=lambda x: "All Saints " + x.store)
    totals = data.groupby("region", as_index=False)[["y", "pred"]].sum().assign(store="Total")
    table = pd.concat([data, totals]).sort_values("region", kind="stable", ignore_index=True)
    assert losscli.compute(predictions=table, loss="mae").rows == 1500


def test_subtotals_of_an_earlier_shard_are_all_offered_to_be_left_out(cli, shards):
    shards("s", f"{HEADER}\nNorth total,300,325\nSouth total,271,286\n{ROWS}", 3)
    options = "--where 'store!=North total' --where 'store!=South total'"
    assert f"Try: {options}" in cli("compute -l mae s").refusal
    assert cli(f"compute -l mae s {options} -f value").json == 10


@pytest.mark.parametrize("namesakes", [1, 40, 1500])
def test_a_total_on_top_is_found_beside_names_that_look_like_one(namesakes):
    data = sales(1500).drop(columns="region")
    data.loc[data.index[-namesakes:], "store"] += " total"
    top = pd.DataFrame({"store": ["Total"], "y": [data.y.sum()], "pred": [data.pred.sum()]})
    result = losscli.compute(predictions=pd.concat([top, data], ignore_index=True), loss="mae")
    assert result.value == pytest.approx((data.y - data.pred).abs().mean())
