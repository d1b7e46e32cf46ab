"""The worked example in every other format. Its hinge loss is 3.72."""

import json
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import losscli
from losscli.tables import options

CLASSES = ["dog", "cat", "panda"]
SCORES = [[4.26, 1.33, -1.01], [3.76, -1.2, -3.81], [-2.37, 1.03, -2.27]]
FRAME = pd.DataFrame(SCORES, columns=CLASSES)
BY_CLASS = FRAME.to_dict("records")
# Left to infer the type, pyarrow 21 sorts the fields.
STRUCTS = pd.array(BY_CLASS, pd.ArrowDtype(pa.struct(dict.fromkeys(CLASSES, pa.float64()))))
EXAMPLE = pytest.approx(3.72)


def hinge(cli, arguments, files=None):
    return cli(f"compute -l hinge {arguments} -f value", files).json


def lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_pandas_json(cli, orient):
    FRAME.to_json("p.json", orient=orient)
    assert hinge(cli, "p.json samples/labels.csv") == EXAMPLE


@pytest.mark.parametrize("orient", ["index", "records", "split"])
def test_pandas_series_json(cli, orient):
    pd.Series(CLASSES, name="label").to_json("t.json", orient=orient)
    assert hinge(cli, "samples/preds.csv t.json") == EXAMPLE


DOCUMENTS = {
    "columns": FRAME.to_dict("list") | {"label": CLASSES},
    "vectors and details": {"model": "m", "logits": SCORES, "labels": [0, 1, 2]},
    "wrapped records": {"rows": [s | {"label": c} for s, c in zip(BY_CLASS, CLASSES, strict=True)]},
    "keyed records": {f"{c}.jpg": s | {"label": c} for s, c in zip(BY_CLASS, CLASSES, strict=True)},
    "pipeline output": [
        {"label": c, "scores": [{"label": k, "score": v} for k, v in sorted(s.items())]}
        for s, c in zip(BY_CLASS, CLASSES, strict=True)
    ],
}


@pytest.mark.parametrize("name", ["p.json", "no-extension"])
@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_json_documents(cli, document, name):
    assert hinge(cli, name, {name: json.dumps(document, indent=1)}) == EXAMPLE


@pytest.mark.parametrize("targets", ['{"c": 2, "a": 0, "b": 1}', "id,label\nc,2\na,0\nb,1\n"])
def test_lists_keyed_by_the_other_files_ids(cli, targets):
    files = {"p.json": json.dumps(dict(zip("abc", SCORES, strict=True))), "t": targets}
    assert hinge(cli, "p.json t", files) == EXAMPLE


@pytest.mark.parametrize("is_long", [False, True])
@pytest.mark.parametrize("name", ["p.jsonl", "p.json", "p"])
@pytest.mark.parametrize("scores", [SCORES, BY_CLASS, [list(map(str, row)) for row in SCORES]])
def test_json_lines(cli, padding, scores, name, is_long):
    rows = [{"scores": row, "label": i, "meta": {"a": [i]}} for i, row in enumerate(scores)]
    rows[1]["meta"]["note"] = padding(1) if is_long else ""
    assert hinge(cli, name, {name: lines(rows).replace("\n", "\n\n", 1)}) == EXAMPLE


@pytest.mark.parametrize(
    "written",
    [
        str,
        lambda row: str(np.array(row)),
        lambda row: str(list(np.array(row))),
        lambda row: f"tensor({row}, device='cuda:0')",
        lambda row: str(dict(zip(CLASSES, row, strict=True))),
    ],
)
def test_a_vector_in_a_cell(cli, written):
    pd.DataFrame({"logits": map(written, SCORES), "label": [0, 1, 2]}).to_csv("p.csv")
    assert hinge(cli, "p.csv") == EXAMPLE


GOOD = '{"y": 0, "s": {"a": 1, "b": 2}}\n' * 1200


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.jsonl", GOOD + '{"y": 0, "s": {"a": 1, "b": 2, "c": 3}}', "line 1201"),
        (
            "p.jsonl",
            GOOD + '{"s": {"a": 1, "b": 2}}',
            'line 1201, column "y": the value is missing',
        ),
        ("p.jsonl", GOOD + '{"y": 0, "s": {"a": 1', "line 1201"),
        ("p.jsonl", GOOD + "[1, 2]", "line 1201: this row is not an object"),
        ("p.jsonl", '{"y": 0, "s": [1, 2]}\n{"y": 0, "s": [1, NaN]}', "line 2"),
        ("p.jsonl", '{"y": 0, "s": [1, 2]}\n{"y": 0, "s": [1, 2, 3]}', "line 2"),
        ("p.json", '{"a": {"y": 0, "s": [1, 2]}, "a": {"y": 1, "s": [1, 2]}}', 'duplicate key "a"'),
        ("p.json", '{"y": [0, 1], "s": [[1, 2]]}', "differ in length"),
        ("p.json", "[" * 65 + "]" * 65, "limit of 64"),
        ("p.csv", "y,s\n0,[1 2 3]\n1,[1 ... 3]\n", "vector.tolist()"),
        ("p.pkl", "x", "does not read .pkl"),
    ],
)
def test_refusals(cli, name, text, message):
    assert message in cli(f"compute -l hinge {name}", {name: text}).refusal


def test_document_size_limit(cli, monkeypatch):
    monkeypatch.setattr(options, "MAX_DOCUMENT_BYTES", 100)
    FRAME.to_json("p.json")
    FRAME.to_excel("p.xlsx")
    for name in ("p.json", "p.xlsx"):
        assert "JSON Lines or Parquet" in cli(f"compute -l hinge {name} samples/labels.csv").refusal


@pytest.mark.parametrize("columns", [FRAME.to_dict("list"), {"s": SCORES}, {"s": STRUCTS}])
def test_parquet(cli, columns):
    labels = pd.Categorical([0, 1, 2])
    pd.DataFrame(columns | {"label": labels}, index=[9, 4, 7]).to_parquet("p.parquet")
    assert hinge(cli, "p.parquet") == EXAMPLE


@pytest.mark.parametrize(
    "array",
    [
        np.array(SCORES),
        np.asfortranarray(SCORES),
        np.array(SCORES, ">f8"),
        np.array(SCORES)[:, None],
    ],
)
@pytest.mark.parametrize("labels", [[0, 1, 2], [[0.0], [1.0], [2.0]], np.eye(3, dtype=bool)])
def test_npy(cli, array, labels):
    np.save("p.npy", array)
    np.save("t.npy", labels)
    assert hinge(cli, "p.npy t.npy") == EXAMPLE


def test_npy_refusals(cli):
    np.save("objects.npy", np.array([{}, {}]))
    np.save("cube.npy", np.ones((3, 3, 3)))
    with Path("twice.npy").open("wb") as file:
        np.save(file, SCORES)
        np.save(file, SCORES)
    for name, message in [
        ("objects", "never unpickles"),
        ("cube", "(3, 3, 3)"),
        ("twice", "twice"),
    ]:
        assert message in cli(f"compute -l hinge {name}.npy samples/labels.csv").refusal


@pytest.mark.parametrize("name", ["p.parquet", "p.npy", "p.xlsx"])
def test_a_truncated_file_is_refused_by_name(cli, name):
    FRAME.to_parquet("p.parquet")
    FRAME.to_excel("p.xlsx")
    np.save("p.npy", SCORES)
    files = {name: Path(name).read_bytes()[:-9]}
    assert f"{name}: this is not a whole" in cli(f"compute -l hinge {name}", files).refusal


def test_workbook_sheets(cli):
    with pd.ExcelWriter("p.xlsx") as book:
        pd.DataFrame(["About this file"]).to_excel(
            book, sheet_name="Cover", header=False, index=False
        )
        FRAME.to_excel(book, sheet_name="New", startrow=2, startcol=1)
    assert hinge(cli, "p.xlsx samples/labels.csv") == EXAMPLE
    with pd.ExcelWriter("p.xlsx", engine="openpyxl", mode="a") as book:
        FRAME.replace(1.03, "oops").to_excel(book, sheet_name="Old", startrow=2)
    assert "--sheet" in cli("compute -l hinge p.xlsx samples/labels.csv").refusal
    assert hinge(cli, "p.xlsx samples/labels.csv --sheet new") == EXAMPLE
    refusal = cli("compute -l hinge p.xlsx samples/labels.csv --sheet Old").refusal
    assert 'row 6, column "cat"' in refusal


def test_one_far_cell_does_not_allocate_the_whole_sheet(cli):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save("p.xlsx")
    assert "XFD1048576" in cli("compute -l mse p.xlsx").refusal


def test_a_missing_extra_names_its_install_command(cli, monkeypatch):
    FRAME.to_excel("p.xlsx")
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    assert 'pip install ".[excel]"' in cli("compute -l hinge p.xlsx").refusal


def test_json_with_default_names_on_both_levels(cli):
    pd.DataFrame(SCORES * 2).to_json("p.json")
    assert hinge(cli, "p.json t.json", {"t.json": "[0, 1, 2, 0, 1, 2]"}) == EXAMPLE
    pd.DataFrame(SCORES).to_json("p.json")
    assert "orient" in cli("compute -l hinge p.json t.json").refusal


def by_name(**columns):
    return pd.DataFrame(columns, index=["ab", "cd", "ef", "gh"])


def test_pandas_default_json_with_a_text_index(cli):
    by_name(price=[1.5, 2.5, 3.5, 4.5]).to_json("p.json")
    true = by_name(price=[1, 2, 3, 4])[::-1]
    true.to_json("t.json")
    true.to_csv("t.csv", index_label="id")
    by_name(label=[1, 2, 3, 4], forest=[1.5, 2.5, 3.5, 4.5]).to_json("both.json")
    assert "orient" in cli("compute -l mae p.json t.json").refusal
    for files in ("p.json t.csv", "p.json t.json --pred price", "both.json"):
        report = cli(f"compute -l mae {files} -f json").json
        assert (report["rows"], report["losses"][0]["value"]) == (4, 0.5)


def test_outer_keys_that_nothing_shows_to_be_rows_are_refused(cli):
    by_name(u=[1.5] * 4, v=[2.5] * 4).to_json("p.json", orient="index")
    by_name(u=[1] * 4, v=[2] * 4).to_json("t.json", orient="index")
    assert "--pred" in cli("compute -l mae p.json t.json").refusal
    assert cli("compute -l mae p.json t.json --pred u,v -f value").json == 0.5


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_names_for_both_roles_show_which_keys_are_the_columns(cli, orient):
    frame = by_name(true_price=[1, 2, 3, 4], pred_price=[1.5, 2.5, 3.5, 4.5])
    frame.to_json("p.json", orient=orient)
    report = cli("compute -l mae p.json -f json").json
    assert (report["rows"], report["losses"][0]["value"]) == (4, 0.5)


def keyed(rows, columns):
    values = np.arange(rows * columns, dtype=float).reshape(rows, columns)
    return pd.DataFrame(values, [f"r{i}" for i in range(rows)], [f"c{i}" for i in range(columns)])


@pytest.mark.parametrize("orient", ["columns", "index"])
@pytest.mark.parametrize("shape", [(5, 2), (2, 5), (4, 1), (3, 3), (1500, 2)])
def test_json_keyed_by_text_beside_a_file_without_ids(cli, shape, orient):
    frame = keyed(*shape)
    frame.to_json("p.json", orient=orient)
    np.save("t.npy", frame.to_numpy() + 0.5)
    (frame + 0.5).to_csv("t.csv", index=False)
    commands = ["t.npy", "t.npy --pred 'c*'", "t.csv"]
    if shape == (3, 3):
        assert "orient" in cli(f"compute -l mae p.json {commands.pop(0)}").refusal
    for command in commands:
        report = cli(f"compute -l mae p.json {command} -f json").json
        assert (report["rows"], report["losses"][0]["value"]) == (shape[0], 0.5)


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_labels_show_which_keys_are_the_classes(cli, orient):
    pd.DataFrame({"cat": [2, 3], "dog": [1, 5]}, ["ab", "cd"]).to_json("p.json", orient=orient)
    assert cli("compute -l zero-one p.json t -f value", {"t": "dog\ndog\n"}).json == 0.5


@pytest.mark.parametrize(("orient", "shape"), [("index", (2, 5)), ("columns", (5, 2))])
def test_two_files_keyed_alike_are_settled_by_naming_the_columns(cli, orient, shape):
    keyed(*shape).to_json("p.json", orient=orient)
    (keyed(*shape) + 0.5).to_json("t.json", orient=orient)
    assert "--pred COLUMNS" in cli("compute -l mae p.json t.json").refusal
    report = cli("compute -l mae p.json t.json --pred 'c*' -f json").json
    assert (report["rows"], report["losses"][0]["value"]) == (shape[0], 0.5)


def test_plain_parquet_that_is_named_after_its_codec(cli):
    FRAME.to_parquet("p.parquet.gz", compression="gzip")
    assert hinge(cli, "p.parquet.gz samples/labels.csv") == EXAMPLE


def test_scores_in_a_parquet_map(cli):
    scores = pa.array([list(row.items()) for row in BY_CLASS], pa.map_(pa.string(), pa.float64()))
    pq.write_table(pa.table({"label": CLASSES, "scores": scores}), "p.parquet")
    assert hinge(cli, "p.parquet") == EXAMPLE


UNUSED = {
    "far time": pa.array([{"t": 2**63 - 1}] * 3, pa.struct([("t", pa.timestamp("us"))])),
    "invalid text": pa.array([b"\xff"] * 3).view(pa.string()),
    "images": pa.array([{"bytes": bytes([i]) * 9000, "path": "a.png"} for i in range(3)]),
}


@pytest.mark.parametrize("column", UNUSED.values(), ids=UNUSED)
def test_an_unused_column_may_hold_anything(cli, column):
    pq.write_table(pa.table({"extra": column, **FRAME, "label": CLASSES}), "p.parquet")
    assert hinge(cli, "p.parquet") == EXAMPLE


def test_a_column_that_cannot_be_decoded_is_named_once_it_is_used(cli):
    pq.write_table(pa.table({**FRAME, "label": UNUSED["invalid text"]}), "p.parquet")
    assert 'column "label": a value is corrupt' in cli("compute -l hinge p.parquet").refusal


def test_damaged_text_in_an_array(cli):
    np.save("p.npy", np.array([(1, 3, "a")], [("y", "f8"), ("pred", "f8"), ("g", "U1")]))
    Path("p.npy").write_bytes(Path("p.npy").read_bytes()[:-1] + b"\x7f")
    assert cli("compute -l mae p.npy -f value").json == 2
    assert 'column "g"' in cli("compute -l mae p.npy --by g").refusal


def test_an_array_with_a_long_header(cli):
    np.save("p.npy", np.zeros(2, [(f"class_{i}", "f8") for i in range(600)]))
    value = cli("compute -l ce --from logits p.npy t.csv -f value", {"t.csv": "y\n0\n1\n"}).json
    assert value == pytest.approx(np.log(600))


def test_a_tensor_that_will_not_convert():
    class Tensor:
        def __array__(self, dtype=None, copy=None):
            raise RuntimeError("The tensor is sparse.")

    with pytest.raises(losscli.InputError, match=r"(?s)is sparse.*numpy array"):
        losscli.compute(predictions=Tensor(), targets=[1], loss="mse")


@pytest.mark.parametrize("name", ["p.arff", "p.txt"])
def test_arff_is_named(cli, name):
    text = "% a run\n\n@RELATION run\n@ATTRIBUTE y NUMERIC\n@DATA\n1\n"
    assert "ARFF is not read" in cli(f"compute -l mse {name}", {name: text}).refusal


@pytest.mark.parametrize("group", [7, 150_000, 450_000])
def test_parquet_rows_keep_their_numbers_and_labels_across_row_groups(cli, group):
    rows = 500_000 if group > 7 else 100
    frame = pd.DataFrame({"y": np.zeros(rows), "pred": np.arange(rows) % 2.0})
    frame.loc[rows - 3, "pred"] = 9
    frame.index = pd.RangeIndex(10, 10 + rows, name="id")
    frame.to_parquet("p.parquet", row_group_size=group)
    [loss] = cli("compute -l mae p.parquet -f json").json["losses"]
    assert loss["value"] == pytest.approx(frame.pred.mean())
    assert (loss["worst"][0]["row"], loss["worst"][0]["id"]) == (rows - 2, str(rows + 7))


@pytest.mark.parametrize("id", [2**63 - 1, 2**64 + 1, -(2**63) - 1, 10**30 + 1])
def test_a_json_document_keeps_every_digit_of_an_id(cli, id):
    records = [{"id": id, "y": 0, "pred": 3}, {"id": id + 1, "y": 0, "pred": 1}]
    [loss] = cli("compute -l mae p.json -f json", {"p.json": json.dumps(records)}).json["losses"]
    assert [row["id"] for row in loss["worst"]] == [str(id), str(id + 1)]


@pytest.mark.parametrize("note", ['"a:b"', r'"\":{"', r'"\\"', '{"k": [{"k": 1}]}', "NaN"])
def test_a_repeated_json_key_is_found_beside_any_value(cli, note):
    text = '[{"note": %s, "y": 0, "pred": 3}, {"y": 0, "pred": 1%s}]'
    assert cli("compute -l mae p.json -f value", {"p.json": text % (note, "")}).json == 2
    for repeat in (', "pred": 2', ', "note": [{"k": 1, "k": 2}]'):
        refusal = cli("compute -l mae p.json", {"p.json": text % (note, repeat)}).refusal
        assert "duplicate key" in refusal


def test_long_ids_that_differ_only_at_the_end_pair_rightly(cli):
    a, b, c = ("x" * 3000 + end for end in "abc")
    files = {"p.csv": f"id,pred\n{a},1\n{b},2\n{c},4\n", "t.csv": f"id,y\n{c},4\n{a},1\n{b},5\n"}
    assert cli("compute -l mae p.csv t.csv -f value", files).json == 1


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "extra", [None, "}, {", [{"k": 1}, {"k": 2}], float("nan")], ids=["null", "text", "list", "nan"]
)
def test_a_long_list_of_records_gives_every_row(cli, extra, indent):
    errors = np.arange(20_000) % 7
    records = [{"note": extra, "y": 0, "pred": error} for error in errors.tolist()]
    records[-1] = {"pred": 9, "y": 0, "note": extra}
    files = {"p.json": json.dumps(records, indent=indent)}
    [loss] = cli("compute -l mae p.json -f json", files).json["losses"]
    assert loss["value"] == pytest.approx((errors[:-1].sum() + 9) / len(errors))
    assert loss["worst"][0]["row"] == len(errors)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('{"y": 0, "other": 1}]', "row 20001"),
        ("[0, 1]]", "row 20001: this row is not an object"),
        ('{"y": 0, "pred": 1, "pred": 2}]', "duplicate key"),
        ('{"y": 0, "pred": 1}', "not valid JSON"),
    ],
)
def test_a_fault_at_the_end_of_many_records_is_found(cli, last, message):
    text = "[" + '{"y": 0, "pred": 1}, ' * 20_000 + last
    assert message in cli("compute -l mae p.json", {"p.json": text}).refusal


def test_row_groups_may_each_have_their_own_categories(cli):
    stores = [pd.Categorical([f"{part}{i}" for i in range(100)]) for part in "ab"]
    parts = [pa.table(pd.DataFrame({"store": s, "y": 0.0, "pred": 2.0})) for s in stores]
    with pq.ParquetWriter("p.parquet", parts[0].schema) as writer:
        for part in parts:
            writer.write_table(part)
    [loss] = cli("compute -l mse p.parquet --by store -f json").json["losses"]
    assert (loss["value"], len(loss["groups"])) == (4, 200)


def test_complex_numbers_in_a_list_are_refused():
    with pytest.raises(losscli.InputError, match="not a number"):
        losscli.compute(
            predictions={"pred": list(np.array([1 + 2j, 2])), "y": [1, 2]}, loss="mae", pred="pred"
        )
