"""Arrays are read whole and as they were saved, or refused."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import losscli
from losscli.tables import table
from losscli.tables.block import Field
from losscli.tables.opening import open_table
from losscli.tables.options import FileOptions

Y = np.arange(20) + 0.5
MAE = "compute -l mae p.npz -f value"


def npy_bytes(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def save_members(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile("p.npz", "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(f"{name}.npy", data)


@pytest.mark.parametrize(
    "arrays",
    [
        {"y_true": Y, "y_pred": Y[:5], "feature": Y + 3},
        {"y_true": Y, "y_pred": 2.0, "feature": Y + 3},
        {"y_true": Y, "forest": Y[:5], "feature": Y + 3},
        {"y_true": Y, "y_pred": Y + 1, "forest": Y[1:]},
        {"x": Y, "y_train": Y, "pred_train": Y, "y_test": Y[:5], "pred_test": Y[:5]},
    ],
)
def test_an_array_of_another_length_that_may_have_a_role_is_refused(cli, arrays):
    np.savez("p.npz", **arrays)
    assert "differ in length" in cli(MAE).refusal


def test_options_choose_among_arrays_of_several_lengths(cli):
    np.savez("p.npz", y_train=Y, pred_train=Y, y_test=Y[:5], pred_test=Y[:5] + 2)
    assert cli(f"{MAE} --pred pred_test --target y_test").json == 2
    assert "differ in length" in cli(f"{MAE} --pred pred_test --target y_train").refusal


def test_settings_are_left_out_without_a_note(cli):
    settings = {"layers": [64, 32], "betas": [0.9, 0.99], "target_names": ["a", "b"], "score": 0.5}
    np.savez("p.npz", **settings, y_true=Y, y_pred=Y + 1)
    outcome = cli(f"{MAE} --strict")
    assert (outcome.json, outcome.err) == (1, "")


def test_an_array_of_objects_is_refused_only_in_use(cli):
    np.savez("p.npz", site=np.array(["a"] * 20, object), y=Y, pred=Y + 1)
    assert cli(MAE).json == 1
    assert '"site": the array holds Python objects' in cli(f"{MAE} --by site").refusal


def test_ids_that_are_objects_do_not_give_way_to_the_order_of_rows(cli):
    np.savez("p.npz", id=np.array(["b", "a"], object), pred=[2.5, 1.5])
    assert "Python objects" in cli(f"{MAE} t.csv", {"t.csv": "id,y\na,1\nb,2\n"}).refusal


@pytest.mark.parametrize("shape", [(3, 0), (3, 0, 4), (3, 4, 0), (0, 0, 4)])
def test_an_empty_axis_is_refused(cli, shape):
    np.savez("p.npz", pred=np.ones(shape), y=np.ones(shape))
    np.save("p.npy", np.ones(shape))
    assert "no values" in cli(MAE).refusal
    assert "no values" in cli("compute -l mae p.npy p.npy").refusal


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("others", [["温度"], [f"feature_{i}" for i in range(600)]])
def test_a_header_may_be_long_or_in_any_script(cli, others):
    frame = pd.DataFrame(dict.fromkeys(others, Y + 2) | {"y": Y})
    np.savez("p.npz", frame.to_records(index=False))
    assert cli(f"{MAE} --pred {others[0]} --target y").json == 2


def test_an_archive_that_was_saved_twice_is_refused(cli):
    with Path("p.npz").open("wb") as file:
        np.savez(file, y=Y, pred=Y + 9)
        np.savez(file, y=Y, pred=Y + 1)
    assert "saved more than once" in cli(MAE).refusal


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_archive_that_was_added_to_under_the_same_name_is_refused(cli):
    np.savez("p.npz", y=Y, pred=Y + 9)
    with zipfile.ZipFile("p.npz", "a") as archive:
        archive.writestr("pred.npy", npy_bytes(Y + 1))
    assert "saved more than once" in cli(MAE).refusal


def test_a_member_that_holds_two_arrays_is_refused(cli):
    save_members({"y": npy_bytes(Y) * 2, "pred": npy_bytes(Y + 1) * 2})
    assert "more data follows" in cli(MAE).refusal


@pytest.mark.parametrize("shape", [b"(-20,)", b"(21, )", b"(20,)(", b"(2.0,)"])
def test_a_damaged_header_is_refused(cli, shape):
    save_members({"y": npy_bytes(Y), "pred": npy_bytes(Y).replace(b"(20,),", shape + b",")})
    assert "corrupt" in cli(MAE).refusal


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_damaged_value_fails_the_checksum(cli, compression):
    values = np.random.default_rng(0).normal(size=3000)
    save_members({"y": npy_bytes(values), "pred": npy_bytes(values + 1)}, compression)
    data = bytearray(Path("p.npz").read_bytes())
    data[-1000] ^= 1
    assert "corrupt" in cli(MAE, {"p.npz": bytes(data)}).refusal


def save(name, values):
    if name.endswith(".parquet"):
        pd.DataFrame({"pred": values}).to_parquet(name)
    else:
        (np.save if name.endswith(".npy") else np.savez)(name, values)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".parquet"])
def test_a_file_that_is_replaced_during_the_run_is_refused(suffix):
    save(f"p{suffix}", Y)
    save(f"q{suffix}", Y + 1)
    opened = open_table(f"p{suffix}", FileOptions())
    fields = [Field.numbers(opened.head.columns[0])]
    Path(f"q{suffix}").replace(f"p{suffix}")
    with pytest.raises(losscli.InputError, match="changed while it was being read"):
        list(opened.blocks(fields))


@pytest.mark.parametrize("name", ["p.npy", "p.parquet"])
def test_passes_that_overlap_count_their_own_rows(monkeypatch, name):
    monkeypatch.setattr(table, "BLOCK_CELLS", 5)
    save(name, Y)
    opened = open_table(name, FileOptions())
    field = Field.numbers(opened.head.columns[0])
    first_rows = []
    for make in opened.block_makers([field]):
        first_rows.append(make().place(field, 0).line)
        list(opened.blocks([field]))
    assert first_rows == [1, 6, 11, 16]


@pytest.mark.parametrize("is_in_dict", [False, True])
def test_a_mask_is_not_dropped(is_in_dict):
    predictions, targets = (
        np.ma.masked_equal(np.arange(8.0).reshape(2, 2, 2), 7),
        np.ones((2, 2, 2)),
    )
    given = {"predictions": predictions, "targets": targets}
    if is_in_dict:
        given = {"predictions": {"pred": predictions, "y": targets}}
    with pytest.raises(losscli.InputError, match="masked values"):
        losscli.compute(loss="mae", **given)
