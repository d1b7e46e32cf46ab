from pathlib import Path

import numpy as np
import pandas as pd
import pytest

EPOCHS = np.arange(1, 31)
FALLING = 4 - 0.1 * EPOCHS
STALLING = np.maximum(FALLING, 3)
TURNING = 2 + 0.05 * np.abs(EPOCHS - 12)
BREAKING = np.where(EPOCHS < 25, STALLING, np.nan)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"loss": FALLING, "val_loss": TURNING}, [("overfit", 12, "val_loss")]),
        ({"loss": BREAKING, "val_loss": TURNING}, [("diverged", 25, "loss")]),
        ({"loss": FALLING, "aux_loss": BREAKING}, []),
        ({"box_loss": FALLING, "cls_loss": STALLING}, []),
        ({"box_loss": STALLING, "cls_loss": STALLING}, [("plateau", 10, "cls_loss")]),
        (
            {"train/a_loss": FALLING, "train/b_loss": FALLING, "val/b_loss": TURNING},
            [("overfit", 12, "val/b_loss")],
        ),
        ({"accuracy": 1 - FALLING / 4}, []),
        ({"val_loss": TURNING}, []),
    ],
)
def test_which_series_are_judged(cli, columns, expected):
    pd.DataFrame({"epoch": EPOCHS, **columns}).to_csv("run.csv", index=False, na_rep="nan")
    findings = cli("curve run.csv -f json").json["findings"]
    assert [(each["kind"], each["at"], each["name"]) for each in findings] == expected


@pytest.mark.parametrize(
    ("loss", "codes"),
    [(np.where(EPOCHS < 25, FALLING, 3), ["loss-rose"]), (np.where(EPOCHS < 25, FALLING, 9), [])],
)
def test_a_rise_short_of_divergence_gets_a_note(cli, loss, codes):
    pd.DataFrame({"epoch": EPOCHS, "loss": loss}).to_csv("run.csv", index=False)
    assert [note["code"] for note in cli("curve run.csv -f json").json["notes"]] == codes


def test_one_sample_learns_and_one_stalls(cli):
    runs = ["samples/learning.csv", "samples/stalled.csv"]
    found = cli(f"curve {' '.join(runs)} -f json").json
    assert found["findings"] == [{"run": runs[1], "kind": "plateau", "at": 10, "name": "loss"}]
    assert len(found["series"]) == 4
    for each in found["series"]:
        values = pd.read_csv(each["run"], index_col="epoch")[each["name"]]
        figures = each["points"], each["last"], each["best"], each["best_at"]
        assert figures == (len(values), values.iloc[-1], values.min(), values.idxmin())


def test_the_report_says_it_in_words(cli):
    out = cli("curve samples/learning.csv samples/stalled.csv --log --smooth").out
    assert "learning.csv: no plateau" in out
    assert "stalled.csv: plateau from epoch 10." in out
    assert "2 runs, smoothed\nloss (log scale)" in out
    assert "not judged" in cli("curve samples/stalled.csv --y val_loss").out


def test_x_can_be_chosen_and_a_mixed_axis_gets_a_note(cli):
    files = {"a.csv": "epoch,step,loss\n1,50,2\n2,100,1\n", "b.csv": "epoch,loss\n1,3\n"}
    assert "step in a.csv, epoch in b.csv" in cli("curve a.csv b.csv", files).err
    outcome = cli("curve a.csv b.csv --x epoch -f csv")
    assert list(map(float, outcome.out.splitlines()[1].split(",")[2:])) == [2, 1, 1, 2]
    assert outcome.err == ""


def test_a_log_is_neither_overwritten_nor_counted_twice(cli):
    files = {"a.csv": "epoch,loss\n1,2\n"}
    assert "a.csv" in cli("curve a.csv -o a.csv", files).refusal
    assert Path("a.csv").read_text() == files["a.csv"]
    assert "twice" in cli("curve a.csv a.csv").refusal
