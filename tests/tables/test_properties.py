"""Seeded random files: whole ones give the oracle's number, and damaged ones never crash."""

import csv
import gzip
import io
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mean_absolute_error

import losscli
from losscli.tables.formats.cutter import cut
from losscli.tables.stream import TextStream

NUMBERS = st.floats(-1e6, 1e6).map(lambda x: x + 0.0)
# test_delimited.py has the quoted lines that look like comments, or like tab-separated rows.
NOTES = st.text(' ab1,;|\t"\n#é', max_size=8).filter(
    lambda note: "\n#" not in note and not ("\n" in note and note.count("\t") > 1)
)
DIALECTS = {
    "rows": st.lists(st.tuples(NUMBERS, NUMBERS, NOTES), min_size=1, max_size=12),
    "order": st.permutations(range(3)),
    "delimiter": st.sampled_from(",;\t|"),
    "decimal_comma": st.booleans(),
    "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    "line_end": st.sampled_from(["\n", "\r\n"]),
    "top": st.sampled_from(["", "\ufeff", "# a comment\n", "Test results\n\n"]),
    "bottom": st.sampled_from(["", "\n\n"]),
}


@settings(max_examples=150)
@given(case=st.fixed_dictionaries(DIALECTS))
def test_any_dialect(case):
    assert_is_read(**case)


@settings(max_examples=6)
@given(case=st.fixed_dictionaries(DIALECTS))
def test_any_dialect_across_blocks(padding, case):
    rows = [(y, pred, padding(3000) + note) for y, pred, note in islice(cycle(case["rows"]), 3000)]
    assert_is_read(**case | {"rows": rows})


def assert_is_read(rows, order, delimiter, decimal_comma, quoting, line_end, top, bottom):
    mark = "," if decimal_comma and delimiter == ";" else "."
    cells = [
        [f"{y:.17e}".replace(".", mark), f"{p:.17e}".replace(".", mark), n] for y, p, n in rows
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=line_end)
    writer.writerows([row[i] for i in order] for row in [["y", "pred", "note"], *cells])
    Path("p.csv").write_bytes((top + text.getvalue() + bottom).encode())
    result = losscli.compute(predictions="p.csv", loss="mae")
    y, pred, _ = zip(*rows, strict=True)
    assert (result.rows, result.value) == (len(rows), pytest.approx(mean_absolute_error(y, pred)))


@settings(max_examples=300)
@given(text=st.text('a,"\n', max_size=30), size=st.integers(1, 12))
def test_pieces_end_where_the_csv_module_ends_a_record(text, size):
    def records(text):
        return [row for row in csv.reader(io.StringIO(text)) if any(row)]

    with suppress(losscli.InputError):  # an unclosed quote
        pieces = list(cut(TextStream("t", text), size, delimiter=","))
        assert [row for piece in pieces for row in records(piece.data.decode())] == records(text)


def valid_files():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(8, 2)).round(2), columns=["a", "b"])
    frame = frame.assign(label=list("abbaabab"), id=[f"k{i}" for i in range(8)])
    vectors = pd.DataFrame({"logits": frame[["a", "b"]].to_numpy().tolist(), "label": [0, 1] * 4})
    array, book = io.BytesIO(), io.BytesIO()
    np.save(array, frame[["a", "b"]].to_numpy())
    frame.to_excel(book)
    return {
        "p.csv": frame.to_csv().encode(),
        "vectors.csv": vectors.to_csv().encode(),
        "p.txt": frame.to_string().encode(),
        "p.csv.gz": gzip.compress(frame.to_csv().encode(), mtime=0),
        "p.json": frame.to_json().encode(),
        "split.json": frame.to_json(orient="split").encode(),
        "p.jsonl": vectors.to_json(orient="records", lines=True).encode(),
        "p.parquet": frame.to_parquet(),
        "p.npy": array.getvalue(),
        "p.xlsx": book.getvalue(),
    }


def damaged(data, random):
    for _ in range(random.integers(1, 4)):
        at = int(random.integers(len(data) + 1))
        stray = bytes([random.choice(list(b'",\n[]{}# ;0e-'))])
        data = [
            data[:at],
            data[:at] + data[at + int(random.integers(1, 20)) :],
            data[:at] + random.bytes(1) + data[at + 1 :],
            data[:at] + stray + data[at:],
        ][random.integers(4)]
    return data


@pytest.mark.parametrize(("name", "data"), valid_files().items(), ids=valid_files())
def test_damage_gives_a_result_or_a_refusal(cli, name, data):
    random = np.random.default_rng(1)
    Path("t.csv").write_text("label\n" + "0\n1\n" * 4)
    command = f"compute -l cross-entropy {name} {'t.csv' if name == 'p.npy' else ''} -f value"
    assert cli(command, {name: data}).code == 0
    for _ in range(60):
        outcome = cli(command, {name: damaged(data, random)})
        assert outcome.code in (0, 2), outcome.err


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("p.csv", "a,b,label,note\n", "1.5,-2.5,a,~\n"),
        ("vectors.csv", "logits,label,note\n", '"[1.5, -2.5]",0,~\n'),
        ("p.txt", "a    b  label  note\n", "1.5  -2.5  a  ~\n"),
        ("p.jsonl", "", '{"logits": [1.5, -2.5], "label": 0, "note": "~"}\n'),
    ],
    ids=["csv", "vectors", "aligned", "jsonl"],
)
def test_damage_in_a_later_block_gives_a_result_or_a_refusal(cli, padding, name, header, row):
    random = np.random.default_rng(1)
    whole = (header + row.replace("~", padding(3000)) * 3000).encode()
    command = f"compute -l cross-entropy {name} -f value"
    assert cli(command, {name: whole}).json == pytest.approx(np.log1p(np.exp(-4)))
    for _ in range(4):
        outcome = cli(command, {name: whole + damaged(row.encode() * 4, random)})
        assert outcome.code in (0, 2), outcome.err
