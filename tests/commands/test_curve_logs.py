"""Each log is laid out as its library writes it."""

import gzip
import json

import pytest

SUMMARY = {"epoch": 1.0, "step": 40, "train_loss": 1.5, "train_runtime": 9.0}


@pytest.fixture
def read(cli):
    """Return each series as (name, points, last, best, best_at), and the notes' codes."""

    def run(content, name="log.csv", options=""):
        found = cli(f"curve '{name}' -f json {options}", {name: content}).json
        keys = ("name", "points", "last", "best", "best_at")
        series = [tuple(each[key] for key in keys) for each in found["series"]]
        return series, [note["code"] for note in found["notes"]]

    return run


def test_keras_csv_logger_writes_na_between_validations(read):
    log = "epoch,accuracy,loss,val_loss\r\n0,0.4,2.0,NA\r\n1,0.5,1.5,1.7\r\n2,0.6,1.25,NA\r\n"
    assert read(log) == ([("loss", 3, 1.25, 1.25, 2), ("val_loss", 1, 1.7, 1.7, 1)], [])


def test_keras_history_counts_rows_from_one(read):
    history = {"loss": [2.0, 1.0, 0.5], "accuracy": [0.1, 0.2, 0.3], "val_loss": [2.0, 1.1, 1.15]}
    expected = [("loss", 3, 0.5, 0.5, 3), ("val_loss", 3, 1.15, 1.1, 2)], []
    assert read(json.dumps(history), "history.json") == expected
    assert read(json.dumps({"history": history, "epoch": [0, 1, 2]}), "h.json") == expected
    by_column = {name: dict(enumerate(values)) for name, values in history.items()}
    assert read(gzip.compress(json.dumps(by_column).encode()), "frame.json.gz") == expected


@pytest.mark.parametrize(("epochs", "validated"), [(6, [3, 6]), (10, [3, 6, 9])])
def test_keras_validation_freq_is_spread_over_the_epochs(read, epochs, validated):
    for best, epoch in enumerate(validated):
        values = [1 if index == best else 2 for index in range(len(validated))]
        history = {"loss": [*range(epochs, 0, -1)], "val_loss": values, "val_acc": values}
        series, notes = read(json.dumps(history), "history.json")
        assert series[1] == ("val_loss", len(validated), values[-1], 1, epoch)
        assert notes == ["validation-spread"]


@pytest.mark.parametrize("count", [2, 4])
def test_validations_that_show_no_one_frequency_keep_their_own_count(cli, count):
    history = {"loss": [*range(10, 0, -1)], "val_loss": [*range(count, 0, -1)]}
    [_, series] = cli("curve h.json -f json", {"h.json": json.dumps(history)}).json["series"]
    assert (series["best"], series["best_at"], series["x"]) == (1, count, "validation")


def export(values):
    return "\n".join(["Wall time,Step,Value", *(f"17.5,{i},{x}" for i, x in enumerate(values))])


@pytest.mark.parametrize("values", [[0.5, 0.6, 0.7, 0.9], [0.3, 0.2, 0.7, 0.9], [50, 49, 70, 90]])
def test_an_unnamed_series_that_rises_is_not_said_to_diverge(cli, values):
    assert "it rises" in cli("curve run1.csv", {"run1.csv": export(values)}).refusal


def test_acc_in_the_name_of_a_run_makes_no_score(cli, read):
    falling = export([2, 1.5, 1])
    assert read(falling, "grad_acc_4.csv")[0] == [("Value", 3, 1, 1, 2)]
    assert "may not stand for accuracy" in cli("curve acc4.csv", {"acc4.csv": falling}).refusal


def test_two_runs_in_one_log_are_not_one_resumed_run(cli):
    log = "epoch,loss\n" + "1,5\n2,4\n3,3\n4,2\n" * 2
    assert "several runs" in cli("curve log.csv", {"log.csv": log}).refusal


def test_keras_history_that_never_validated(read):
    assert read('{"loss": [2, 1], "val_loss": []}', "h.json") == ([("loss", 2, 1, 1, 2)], [])


def test_lightning_with_a_validation_column_that_starts_late(read, padding):
    rate = "0.01" + padding(1500, "0")
    rows = [f"0,,{step},{3000 - step},\n,{rate},{step},,\n" for step in range(1500)]
    log = f"epoch,lr-Adam,step,train_loss,val_loss\n{''.join(rows)}0,,1499,,1600.5\n"
    series = [("train_loss", 1500, 1501, 1501, 1499), ("val_loss", 1, 1600.5, 1600.5, 1499)]
    assert read(log, "metrics.csv") == (series, [])


def test_lightning_validation_steps_are_no_resumption(read):
    log = "step,train_loss,val_loss_step\n49,3,\n99,2,\n0,,2.5\n1,,2.4\n149,1,\n"
    assert read(log) == ([("train_loss", 3, 1, 1, 149), ("val_loss_step", 2, 2.4, 2.4, 1)], [])


@pytest.mark.parametrize(
    ("means", "overfit"), [([4, 3, 2, 1.5, 1.2, 1], []), ([4, 3, 2, 3, 4, 5], [299])]
)
def test_lightning_validation_is_judged_by_epoch(cli, means, overfit):
    rows = ["step,train_loss,val_loss_epoch,val_loss_step"]
    for epoch, mean in enumerate(means):
        # The batches get harder, so their curve ends far above its best.
        rows += [f"{epoch * 40 + batch},,,{mean * (0.5 + batch / 39)}" for batch in range(40)]
        rows += [f"{epoch * 100 + 99},{6 - epoch},{mean},"]
    found = cli("curve metrics.csv -f json", {"metrics.csv": "\n".join(rows)}).json
    findings = [(each["kind"], each["name"], each["at"]) for each in found["findings"]]
    assert findings == [("overfit", "val_loss_epoch", at) for at in overfit]
    assert [note["code"] for note in found["notes"]] == ["own-counter"]


@pytest.mark.parametrize("as_lines", [False, True])
def test_trainer_state_with_a_late_key_and_a_closing_summary(read, as_lines):
    records = [
        {"epoch": step / 1200, "grad_norm": 1.5, "loss": 2000.0 - step, "step": step}
        for step in range(1, 1201)
    ]
    records += [
        {"epoch": 1.0, "eval_loss": 0.75, "eval_runtime": 3.2, "step": 1200},
        {
            "epoch": 1.0,
            "step": 1200,
            "total_flos": 1e15,
            "train_loss": 1399.5,
            "train_runtime": 9.0,
        },
    ]
    state = {"best_metric": None, "epoch": 1.0, "global_step": 1200, "log_history": records}
    log = "\n".join(map(json.dumps, records)) if as_lines else json.dumps(state, indent=2)
    series = [("loss", 1200, 800, 800, 1200), ("eval_loss", 1, 0.75, 0.75, 1200)]
    assert read(log, "trainer_state.json") == (series, [])
    assert read(log, "unnamed") == (series, [])
    assert read(log, "unnamed", "--input-format json") == (series, [])


@pytest.mark.parametrize(
    ("name", "best", "notes"),
    [
        ("run-train-tag-epoch_loss.csv", 0.4, []),
        ("run-train-tag-accuracy.csv", 0.9, []),
        ("run-focal_loss-tag-val_accuracy.csv", 0.9, []),
        ("run-best_accuracy-tag-loss.csv", 0.4, []),
        ("run-best_accuracy-tag-energy.csv", 0.4, ["loss-assumed"]),
        ("val_accuracy.csv", 0.9, []),
        ("val_accuracy (1).csv", 0.9, []),
        ("loss.csv", 0.4, []),
        ("resnet_accuracy_run.csv", 0.4, ["loss-assumed"]),
        ("lr_0.001.csv", 0.4, ["loss-assumed"]),
        ("csv.csv", 0.4, ["loss-assumed"]),
    ],
)
def test_tensorboard_names_its_values_by_the_tag(read, name, best, notes):
    log = "Wall time,Step,Value\n1700000000.25,10,0.9\n1700000009.5,20,0.4\n1700000019.5,30,0.42\n"
    series = [("Value", 3, 0.42, best, 10 if best == 0.9 else 20)]
    assert read(log, name) == (series, notes)


@pytest.mark.parametrize("name", ["run-test-tag-loss.csv", "test.csv", "lr_0.001.csv"])
def test_a_tensorboard_run_is_judged_whatever_it_is_called(cli, name):
    rows = [f"17.5,{step},{loss}" for step, loss in enumerate([2, 1.5, 1.2, 1.1, 9, 30, 60, 99])]
    log = "\n".join(["Wall time,Step,Value", *rows])
    [finding] = cli(f"curve {name} -f json", {name: log}).json["findings"]
    assert (finding["kind"], finding["at"]) == ("diverged", 4)


@pytest.mark.parametrize(
    ("name", "best", "notes"),
    [
        ("val_mean_io_u", 0.9, []),
        ("val_MeanIoU", 0.9, []),
        ("val_fbeta_score", 0.9, []),
        ("val_cosine_similarity", 0.9, []),
        ("eval_matthews_correlation", 0.9, []),
        ("val_cosine_similarity_loss", 0.4, []),
        ("val_brier_score", 0.4, []),
        ("val_top5_error", 0.4, []),
        ("val_mae", 0.4, []),
        ("val_energy", 0.4, ["loss-assumed"]),
    ],
)
def test_the_name_says_which_end_is_best(read, name, best, notes):
    [series], found = read(f"epoch,loss,{name}\n1,3,0.5\n2,2,0.9\n3,1,0.4\n", options=f"--y {name}")
    assert (series[3], found) == (best, notes)


@pytest.mark.parametrize("axis", ["Relative Time (Process)", "train/tokens", "_runtime"])
@pytest.mark.parametrize("ends", [[""], ["", "__MIN", "__MAX"]])
def test_a_wandb_export_has_x_first(cli, axis, ends):
    names = [f"{run} - train/loss{end}" for run in ("sun-1", "test-2") for end in ends]
    rows = [[axis, *names], ["0.5", *"3" * len(names)], ["12.5", *"2" * len(names)]]
    log = "\n".join(map(",".join, rows))
    series = cli("curve export.csv -f json", {"export.csv": log}).json["series"]
    found = [(each["run"], each["x"], each["best_at"]) for each in series]
    assert found == [("sun-1", axis, 12.5), ("test-2", axis, 12.5)]


@pytest.mark.parametrize("options", ["", "--y '*loss*'"])
def test_a_wandb_export_holds_several_runs(cli, options):
    names = [
        f"{run} - train/loss{end}" for run in ("sun-1", "fog-2") for end in ("", "__MIN", "__MAX")
    ]
    rows = [["Step", *names], ["0", *"333", *"444"], ["1", *"222", "", "", ""]]
    log = "\n".join(",".join(f'"{cell}"' for cell in row) for row in rows)
    series = cli(f"curve export.csv -f json {options}", {"export.csv": log}).json["series"]
    found = [(each["run"], each["name"], each["points"], each["last"]) for each in series]
    assert found == [("sun-1", "train/loss", 2, 2), ("fog-2", "train/loss", 1, 4)]


def test_ultralytics_pads_names_and_cells(read):
    rows = [
        ("epoch", "train/box_loss", "metrics/mAP50(B)", "val/box_loss", "lr/pg0"),
        (1, 1.5, 0.2, "nan", 0.003),
        (2, 1.25, 0.4, 1.4, 0.006),
    ]
    log = "".join(",".join(f"{cell:>23}" for cell in row) + "\n" for row in rows)
    series = [("train/box_loss", 2, 1.25, 1.25, 2), ("val/box_loss", 2, 1.4, 1.4, 2)]
    assert read(log, "results.csv") == (series, ["not-finite"])
    assert read(log, "results.csv", "--y '*mAP*'") == ([("metrics/mAP50(B)", 2, 0.4, 0.4, 2)], [])


def test_ultralytics_writes_zeros_until_it_validates(cli, read):
    unvalidated = "epoch,train/box_loss,metrics/mAP50(B),val/box_loss\n1,4,0,0\n2,3,0,0\n"
    log = f"{unvalidated}3,2,0,1.5\n4,1,0.5,1.25\n"
    assert read(log) == ([("train/box_loss", 4, 1, 1, 4), ("val/box_loss", 2, 1.25, 1.25, 4)], [])
    # A score of 0 beside a validation loss was measured.
    assert read(log, options="--y '*mAP*'") == ([("metrics/mAP50(B)", 2, 0.5, 0.5, 4)], [])
    assert read(f"{log}5,0.5,0,0\n")[0][1] == ("val/box_loss", 3, 0, 0, 5)
    assert read(unvalidated) == ([("train/box_loss", 2, 3, 3, 2)], [])
    assert "no validation yet" in cli("curve log.csv --y val/box_loss").refusal


@pytest.mark.parametrize(
    ("rest", "best_at"),
    [
        ("epoch,loss\n4,2\n5,1\n", 5),
        ("epoch,loss\n1,2\n2,1\n", 5),
        ("1,2\n2,1\n", 5),
        ("2,2\n3,1\n", 3),  # from a checkpoint
    ],
)
def test_a_resumed_log_keeps_every_point(read, rest, best_at):
    assert read(f"epoch,loss\n1,5\n2,4\n3,3\n{rest}") == (
        [("loss", 5, 1, 1, best_at)],
        ["log-resumed"],
    )


def test_a_log_in_reverse_is_sorted(read):
    assert read("step,loss\n3,1\n2,2\n1,3\n") == ([("loss", 3, 1, 1, 3)], ["log-sorted"])


def test_nan_is_a_point_and_an_empty_cell_is_not(read):
    log = "step,loss,loss_scale,val_loss,test_loss\n1,2,64,3,\n2,nan,32,,\n"
    assert read(log) == ([("loss", 2, None, 2, 1), ("val_loss", 1, 3, 3, 1)], ["not-finite"])


def test_decimal_commas_and_bare_values(read):
    assert read("epoch;loss\n1;2,5\n2;1,5\n") == ([("loss", 2, 1.5, 1.5, 2)], [])
    assert read("2.5\n1.5\n") == ([("@1", 2, 1.5, 1.5, 2)], ["loss-assumed"])


@pytest.mark.parametrize(
    ("name", "log", "words"),
    [
        ("a.csv", "", "no rows"),
        (
            "a.csv",
            "epoch,loss\n1,2\n2,oops\n3,1\n",
            'line 3, column "loss": "oops" is not a number',
        ),
        ("a.csv", "epoch,loss\n1,2\n,1.5\n3,1\n", 'line 3, column "epoch"'),
        ("a.csv", "epoch,loss\n1,nan\n2,nan\n", "no finite number"),
        ("a.csv", "epoch,a,b\n1,2,3\n", "--y COLUMN"),
        ("a.csv", "epoch,loss,acc\n1,2,.1\n2,1,.2\nepoch,acc,loss\n3,.3,.5\n", "line 4"),
        ("a.csv", "epoch,phase,loss\n1,train,2\n1,val,3\n", 'several curves: "train", "val"'),
        ("a.json", '{"log_history": []}', "no rows"),
        ("a.json", '{"loss": [1], "val_loss": [1, 2]}', "differ in length"),
        ("a.json", '{"loss": [1, 2], "box_loss": [1]}', "differ in length"),
        ("a.json", json.dumps({"log_history": [SUMMARY]}), "only as a summary"),
        ("train_results.json", json.dumps(SUMMARY), "only as a summary"),
        ("a.jsonl", '{"loss": 1}\n{"loss": ', "line 2"),
    ],
)
def test_refusals(cli, name, log, words):
    assert words in cli(f"curve {name}", {name: log}).refusal


@pytest.mark.parametrize(
    ("name", "best"),
    [("ce_acc", 0.5), ("d2_absolute_error_score", 0.5), ("neg_log_loss", 0.5), ("top1_error", 0.1)],
)
def test_a_name_with_the_words_of_a_score_and_of_an_error(cli, name, best):
    files = {"log.csv": f"epoch,{name}\n1,0.1\n2,0.3\n3,0.5\n"}
    assert cli(f"curve log.csv --y {name} -f json", files).json["series"][0]["best"] == best


def test_a_chart_against_the_learning_rate_is_not_judged(cli):
    files = {"w.csv": "lr,a - loss\n0.1,3\n0.05,2\n0.01,1\n0.001,0.5\n"}
    result = cli("curve w.csv -f json", files).json
    assert (result["findings"], result["series"][0]["last"]) == ([], 0.5)
