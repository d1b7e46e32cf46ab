"""Weak slices: the planted rows are found, and `--where` selects exactly those."""

import numpy as np
import pandas as pd
import pytest

import losscli

ROWS = 800
ROW = np.arange(ROWS)
QUARTER = ROW % 4 == 0


def table(scale, **columns):
    random = np.random.default_rng(0)
    pred = random.normal(500, 100, ROWS)
    errors = scale * random.choice([-1, 1], ROWS) * random.uniform(0.5, 1.5, ROWS)
    return pd.DataFrame({"y": pred + errors, "pred": pred, **columns})


def slices_of(data, **keywords):
    return losscli.diagnose(predictions=data, loss="mse", **keywords).slices


def category(weak, *others):
    return QUARTER, np.where(QUARTER, weak, np.resize(others, ROWS))


DAYS = np.datetime64("2023-01-01") + ROW.astype("timedelta64[D]")
PLANTED = {
    "a comma": category("a,b", "a", "b", "c"),
    "an operator": category("=x or y>1", "p", "q", "r"),
    "a quote": category('5" nail', "p", "q", "r"),
    "a number among words": category("2", "two", "2.0", "many"),
    "a missing category": category("NA", "p", "q", "r"),
    "a missing number": (QUARTER, np.where(QUARTER, np.nan, ROW / 7)),
    "one of few numbers": (ROW % 5 == 2, ROW % 5),
    "true": (QUARTER, QUARTER),
    "a range": ((ROW >= 200) & (ROW < 400), ROW / 1000),
    "float32": (ROW >= 700, (ROW / 1000).astype("f4")),
    "days": (np.datetime64("2024-07-01") <= DAYS, DAYS.astype(str)),
    "times": (np.datetime64("2024-01-01") > DAYS, pd.to_datetime(DAYS).tz_localize("Asia/Tokyo")),
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_slice_selects_exactly_its_rows(name):
    is_weak, values = PLANTED[name]
    frame = table(np.where(is_weak, 5, 1), **{"a b>c": values})
    frame.to_parquet("p.parquet")
    found = slices_of("p.parquet")[0]
    pasted = losscli.per_sample(predictions="p.parquet", loss="mse", where=found.where)
    is_selected = np.isin(ROW + 1, pasted.row)
    errors = (frame.y - frame.pred) ** 2
    expected = is_selected.sum(), errors[is_selected].mean(), errors[~is_selected].mean()
    assert (found.rows, found.value, found.rest) == pytest.approx(expected)
    # A limit is near a twentieth of the rows or, in a range with two, near a tenth.
    assert (is_selected != is_weak).mean() <= {"a range": 0.1, "days": 0.05}.get(name, 0)


def test_an_idle_condition_and_a_near_copy_are_left_out():
    site = np.resize(list("abcd"), ROWS)
    frame = table(np.where(QUARTER, 3, 1), site=site, twin=np.where(ROW < 40, "e", site), x=ROW % 7)
    assert [each.where for each in slices_of(frame)] == [("site=a",)]


def test_an_idle_limit_is_left_out():
    files = {"targets": "samples/customers.csv", "where": "joined>=2023-04-01"}
    [found] = losscli.diagnose(predictions="samples/churn.csv", **files).slices
    assert found.where == ("region=west", "age>=55")


def test_at_most_five_by_excess():
    scale = np.array([9, 8, 7, 6, 5, 4, *[1] * 14])[ROW % 20]
    found = slices_of(table(scale, site=[f"s{i % 20}" for i in ROW]))
    assert [each.where for each in found] == [(f"site=s{i}",) for i in range(5)]


def test_one_cluster_is_no_evidence():
    frame = table(np.where(ROW < 40, 5, 1), user=ROW // 40, site=np.where(ROW < 40, "a", "b"))
    assert slices_of(frame, features="site")
    assert not slices_of(frame, features="site", cluster="user")


def test_weights():
    frame = table(np.where(QUARTER, 5, 1), site=np.resize(list("abcd"), ROWS), w=ROW % 3)
    [found], rows = slices_of(frame, weight="w"), frame[QUARTER]
    assert found.rows == len(rows)
    assert found.value == pytest.approx(np.average((rows.y - rows.pred) ** 2, weights=rows.w))


def test_only_what_describes_the_rows_is_searched():
    frame = table(1, id=ROW, credit_score=ROW % 50 + 600, store_id=ROW % 9, p_other=ROW / ROWS)
    frame = frame.assign(error=frame.pred - frame.y, Theta=frame.y + 3, note=[f"n{i}" for i in ROW])
    assert losscli.diagnose(predictions=frame).features == ("credit_score", "store_id")
    assert losscli.diagnose(predictions=frame, features="Theta").features == ("Theta",)


def test_the_classes_under_other_names_are_not_searched():
    y, pred = ROW % 3, np.where(ROW % 5 == 0, 0, ROW % 3)
    names = np.array(["oak", "elm", "ash"])
    frame = {"y": y, "pred": pred, "tree": names[y], "top": names[pred], "is_oak": y == 0}
    assert losscli.diagnose(predictions=frame, loss="zero-one").features == ("is_oak",)


def test_a_late_word_among_numbers_is_noted(cli):
    text = "y,pred,x\n" + "".join(f"{i}.5,{i},{i % 30}\n" for i in range(1100)) + "1,2,lots\n"
    assert '"x" was not searched' in cli("diagnose p.csv", {"p.csv": text}).err
