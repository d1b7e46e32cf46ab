"""Rows that a file has twice, and ids that repeat by nature."""

import numpy as np
import pandas as pd
import pytest

import losscli

TWICE = {
    "a plain id": "id,y,pred\na,1,2\nb,2,4\na,1,3\n",
    "beside a fresh index": ",id,y,pred\n0,a,1,2\n1,b,2,4\n2,a,1,3\n",
    "beside a latency": "id,latency_ms,y,pred\na,31,1,2\nb,40,2,4\na,35,1,3\n",
    "written later": "id,created_at,y,pred\na,2024-01-01,1,2\nb,2024-01-01,2,4\na,2024-01-02,1,3\n",
    "in another request": "id,request_id,y,pred\na,r1,1,2\nb,r2,2,4\na,r3,1,3\n",
    "at another instant": "id,timestamp,y,pred\na,2024-01-01 09:00:01,1,2\n"
    "b,2024-01-01 09:00:02,2,4\na,2024-01-01 09:00:03,1,2\n",
    "in one fold": "id,fold,y,pred\na,1,1,2\na,2,2,4\na,1,1,3\n",
    "a user's whole row": "user_id,y,pred\na,1.5,2\na,2.5,4\na,1.5,2\n",
    "a forecast": "unique_id,ds,y,pred\na,1,1,2\na,2,2,4\na,1,1,3\n",
    "a dated one": "shop,day,y,pred\na,2024-01-01,1,2\nb,2024-01-01,2,4\n"
    "b,2024-01-02,5,4\na,2024-01-01,1,3\n",
}
APART = {
    "by a repeat": "id,repeat,y,pred\na,1,1,2\nb,1,2,4\na,2,1,4\n",
    "by a cutoff": "unique_id,ds,cutoff,y,pred\na,3,1,1,2\na,4,1,2,4\na,3,2,1,4\n",
    "by a date": "id,date,y,pred\na,2024-01-01,1,3\nb,2024-01-01,2,4\na,2024-01-02,1,3\n",
    "as events": "id,timestamp,y,pred\na,2024-01-01 09:00:01,1,3\n"
    "b,2024-01-01 09:00:02,2,4\na,2024-01-01 09:00:03,5,7\n",
    "by when it was made": "unique_id,ds,created_at,y,pred\na,3,1,1,2\na,4,1,2,4\na,3,2,1,4\n",
    "by their values": "user_id,y,pred\na,1,2\na,2,4\na,1,4\n",
    "by a feature": "user_id,price,y,pred\na,0.5,1,3\na,0.7,1,3\nb,0.9,2,4\n",
    "sales of one day": "day,y,pred\n2024-01-01,1,2\n2024-01-01,2,4\n2024-01-02,5,8\n",
}


@pytest.mark.parametrize("text", TWICE.values(), ids=TWICE)
def test_a_row_that_would_count_twice_is_refused(cli, text):
    refusal = cli("compute -l mae p.csv", {"p.csv": text}).refusal
    assert "a duplicate of line 2" in refusal
    assert "Try:" not in refusal
    assert cli("compute -l mae p.csv --repeat-ids --strict").code == 0


@pytest.mark.parametrize("text", APART.values(), ids=APART)
def test_rows_that_something_tells_apart_are_scored(cli, text):
    assert cli("compute -l mae p.csv -f value", {"p.csv": text}).json == 2


def test_only_the_rows_that_where_keeps_are_compared(cli):
    files = {"p.csv": TWICE["a plain id"]}
    assert cli("compute -l mae p.csv --where pred!=3 -f value", files).json == 1.5


def visits(decimals, rows=3000):
    random = np.random.default_rng(0)
    prob = random.uniform(0.1, 0.9, rows).round(decimals)
    label = (random.random(rows) < prob).astype(int)
    return pd.DataFrame({"user_id": random.integers(100, size=rows), "label": label, "prob": prob})


@pytest.mark.parametrize("decimals", [1, 2, 4])
def test_a_users_rows_may_be_alike_by_chance(decimals):
    frame = visits(decimals)
    assert frame.duplicated().any()
    assert losscli.compute(predictions=frame, loss="brier").rows == len(frame)


def test_more_such_rows_than_chance_explains_are_refused():
    frame = visits(decimals=4)
    with pytest.raises(losscli.InputError, match="duplicate"):
        losscli.compute(predictions=pd.concat([frame, frame[:100]]), loss="brier")


def labelled(name, keys):
    labels = np.random.default_rng(0).integers(2, size=(2, len(keys)))
    return pd.DataFrame({name: keys, "label": labels[0], "pred": labels[1]})


@pytest.mark.parametrize("name", ["image_id", "filename"])
@pytest.mark.parametrize(("rows", "again"), [(40, 20), (200, 200), (1500, 1)])
def test_an_id_that_never_has_two_different_rows_names_a_row(name, rows, again):
    frame = labelled(name, [f"{number}.png" for number in range(rows)])
    with pytest.raises(losscli.InputError, match="duplicate"):
        losscli.compute(predictions=pd.concat([frame, frame[:again]]), loss="accuracy")


@pytest.mark.parametrize("users", [20, 1200])
def test_a_users_labels_may_be_alike_where_others_differ(users):
    frame = labelled("user_id", np.arange(1500) % users)
    expected = (frame.label == frame.pred).mean()
    assert losscli.compute(predictions=frame, loss="accuracy").value == pytest.approx(expected)


def test_a_sentence_may_recur_in_a_test_set():
    frame = labelled("text", [f"review number {number}" for number in range(200)])
    assert losscli.compute(predictions=pd.concat([frame, frame[:3]]), loss="accuracy").rows == 203
