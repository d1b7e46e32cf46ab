"""Text with enough columns of numbers to be parsed as a grid."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

from losscli.tables.formats.delimited import WIDE

ROWS = 12
CLASSES = [f"logit_{i}" for i in range(WIDE)]
COMMAND = "compute -l cross-entropy wide.csv -f json"


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(ROWS, WIDE)).round(4), columns=CLASSES)
    frame.insert(0, "id", [f"00{i}" for i in range(ROWS)])
    frame.insert(9, "note", "naïve")
    return frame.assign(label=random.integers(WIDE, size=ROWS))


def expected(frame):
    return log_loss(frame["label"], softmax(frame[CLASSES], axis=1), labels=range(WIDE))


def with_cell(frame, text):
    """Return CSV with `text` as one score of line 9."""
    spoilt = frame.astype(str)
    spoilt.loc[7, "logit_20"] = text
    return spoilt.to_csv(index=False).replace('"', "")


@pytest.mark.parametrize("rows_a_block", [5, 2 * ROWS])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", ", "),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n005", "\n\n005"),
        lambda text: text.replace("\n005", "\n" + "," * (WIDE + 2) + "\n005"),
        lambda text: text.replace("naïve", '"a,b"', 1),
    ],
)
def test_it_reads_as_narrow_text_does(cli, frame, shards, rows_a_block, saved):
    shards("wide", saved(frame.to_csv(index=False)), rows_a_block)
    result = cli("compute -l cross-entropy wide -f json --per-sample out.parquet").json
    assert result["losses"][0]["value"] == pytest.approx(expected(frame), rel=1e-12)
    assert pd.read_parquet("out.parquet")["id"].tolist() == frame["id"].tolist()


@pytest.mark.parametrize("cell", ["", "NA", "nan", "0x1p3", "1.5.2", "1,5"])
def test_a_bad_cell_in_a_later_block_is_refused_by_its_line(cli, frame, padding, cell):
    header, first, rest = with_cell(frame, cell).split("\n", 2)
    wide = first.partition(",")[2].replace("naïve", padding(3000))
    above = [f"k{i},{wide}" for i in range(3000)]
    text = "\n".join([header, *above, first, rest])
    assert "line 3009" in cli(COMMAND, {"wide.csv": text}).refusal


@pytest.mark.parametrize("cell", ["", "nan"])
def test_a_missing_cell_can_be_dropped(cli, frame, cell):
    result = cli(f"{COMMAND} --drop-missing", {"wide.csv": with_cell(frame, cell)}).json
    assert result["losses"][0]["value"] == pytest.approx(expected(frame.drop(7)), rel=1e-12)


def test_a_long_line_does_not_make_up_for_a_short_one(cli):
    header, line = ",".join([*CLASSES, "label"]), ",".join(["-1"] * WIDE + ["0"])
    lines = [header, *[line] * 1500, f"{line},1", line.partition(",")[2], line]
    assert "line 1502" in cli(COMMAND, {"wide.csv": "\n".join(lines)}).refusal
