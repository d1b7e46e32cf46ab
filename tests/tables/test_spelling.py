"""A float or a timestamp is one id, and one group, in every format."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import losscli

HOURS = pd.date_range("2024-03-30 22:00", periods=4, freq="h")
KEYS = {
    "whole": (pd.Index([1.0, 2.0, 1e11, 1e17]), ["1", "2", "100000000000", "100000000000000000"]),
    "fractions": (pd.Index([0.1, 1e-7, 2.0, 2.5]), ["0.1", "1e-07", "2", "2.5"]),
    "float32": (pd.Index([0.1, 0.7, 2.0, 2.5], "float32"), ["0.1", "0.7", "2", "2.5"]),
    "days": (
        pd.date_range("2024-01-01", periods=4),
        ["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04"],
    ),
    "hours": (
        HOURS + pd.to_timedelta([0, 250, 0, 0], "ms"),
        ["2024-03-30 22:00:00", "2024-03-30 23:00:00.25", "2024-03-31", "2024-03-31 01:00:00"],
    ),
    "zoned": (
        HOURS.tz_localize("UTC").tz_convert("Europe/Berlin"),
        [f"2024-03-{time}:00:00+00:00" for time in ("30 22", "30 23", "31 00", "31 01")],
    ),
}


def saved(frame, name):
    is_float = frame["id"].dtype.kind == "f"
    match Path(name).suffix:
        case ".csv":
            frame.to_csv(name, index=False)
        case ".parquet":
            frame.to_parquet(name, index=False)
        case ".xlsx" if not getattr(frame["id"].dtype, "tz", None) and frame["id"].dtype != "f4":
            frame.to_excel(name, index=False)
        case ".jsonl" if is_float:
            frame.to_json(name, orient="records", lines=True, double_precision=7)
        case ".npy" if isinstance(frame["id"].dtype, np.dtype):
            np.save(name, frame.to_records(index=False))
        case ".records" if frame["id"].dtype != "f4":
            return frame.to_dict("records")
        case _:
            return frame
    return name


TYPED = ["parquet", "xlsx", "jsonl", "npy", "records", "frame"]


@pytest.mark.parametrize("kind", KEYS)
def test_ids_pair_across_formats(kind):
    predicted = pd.DataFrame({"id": KEYS[kind][0], "pred": [1.5, 2.5, 3.5, 4.5]})
    true = pd.DataFrame({"id": KEYS[kind][0], "y": [1, 2, 3, 4]})[::-1]
    for first, second in [*product(TYPED, ["csv", "parquet"]), ("csv", "parquet")]:
        p, t = saved(predicted, f"p.{first}"), saved(true, f"t.{second}")
        assert losscli.compute(predictions=p, targets=t, loss="mae").value == 0.5, (first, second)


@pytest.mark.parametrize("format", TYPED)
@pytest.mark.parametrize("kind", KEYS)
def test_groups_are_spelt_alike(kind, format):
    frame = pd.DataFrame({"id": KEYS[kind][0], "y": 0, "pred": [4.5, 3.5, 2.5, 1.5]})
    [loss] = losscli.compute(predictions=saved(frame, f"p.{format}"), loss="mae", by="id").losses
    assert [group.key for group in loss.groups] == KEYS[kind][1]


def test_units_and_zones_name_the_same_instant():
    zoned = KEYS["zoned"][0]
    predicted = pd.DataFrame({"id": zoned.as_unit("ns"), "pred": [1.5, 2.5, 3.5, 4.5]})
    for ids in (zoned.tz_convert("Asia/Tokyo").as_unit("s"), HOURS.strftime("%Y-%m-%dT%H:%MZ")):
        true = pd.DataFrame({"id": ids, "y": [1, 2, 3, 4]})[::-1]
        assert losscli.compute(predictions=predicted, targets=true, loss="mae").value == 0.5


def test_a_time_without_a_zone_is_not_guessed_to_be_in_one():
    predicted = pd.DataFrame({"id": KEYS["zoned"][0], "pred": 1.5})
    true = pd.DataFrame({"id": pd.date_range("2024-03-30", periods=99, freq="h"), "y": 1})
    with pytest.raises(losscli.InputError, match="the ids do not match"):
        losscli.compute(predictions=predicted, targets=true, loss="mae", subset=True)


def test_text_against_text_stays_text(cli):
    files = {"p.csv": "id,pred\n007,1\n1.0,2\n", "t.csv": "id,y\n7,1\n1,2\n"}
    assert "the ids do not match" in cli("compute -l mae p.csv t.csv", files).refusal


def test_a_spare_column_of_times_agrees_across_formats():
    pd.DataFrame({"time": HOURS, "pred": 1.5}).to_parquet("p.parquet")
    pd.DataFrame({"y": 1, "time": HOURS}).to_csv("t.csv", index=False)
    assert losscli.compute(predictions="p.parquet", targets="t.csv", loss="mae").value == 0.5


@pytest.mark.parametrize("odd", ["", '{"y":0,"pred":1,"g":1}'])
def test_a_slower_path_splits_no_group(cli, odd):
    line = '{"y":0,"pred":1,"g":1.0}\n'
    files = {"s/a.jsonl": line, "s/b.jsonl": f"{line}{odd}\n{line}"}
    [loss] = cli("compute -l mse s --by g -f json", files).json["losses"]
    assert [group["key"] for group in loss["groups"]] == ["1"]


@pytest.mark.parametrize(("type", "id"), [("f4", 20_000_000), ("f4", 2**30), ("f8", 2**60)])
def test_a_whole_number_is_not_rounded_to_a_float_id(cli, type, id):
    pd.DataFrame({"id": np.array([id], type), "pred": [1.5]}).to_parquet("p.parquet")
    command = "compute -l mae p.parquet t.csv --subset -f value"
    assert cli(command, {"t.csv": f"id,y\n{id + 1},9\n{id},1\n"}).json == 0.5
    assert "do not match" in cli(command, {"t.csv": f"id,y\n{id + 1},9\n"}).refusal
