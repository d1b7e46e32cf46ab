"""In every task, damage has one outcome wherever it lies, here and on a cluster."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster
from scipy.special import softmax

import losscli
from losscli.core.errors import Fault
from losscli.tasks import TASKS

FIRST_ROWS, SECOND_SHARD, ROWS = 100, 150, 200
CLASSES = ["ash", "elm", "oak"]


@pytest.fixture(scope="module")
def address():
    settings = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **settings) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(autouse=True)
def _short_head(monkeypatch):
    """Let inference see fewer rows than its usual 1,000, which would take most of the time."""
    for module in ("head", "formats.json_lines"):
        monkeypatch.setattr(f"losscli.tables.{module}.HEAD_ROWS", FIRST_ROWS)


def numbers(random, *shape):
    return random.normal(size=shape).round(4).tolist()


def point(random):
    y = numbers(random)
    return {"pred": y + numbers(random), "y": y}


def scores(random):
    shares = softmax(numbers(random, 3)).tolist()
    return dict(zip(CLASSES, shares, strict=True)) | {"label": random.choice(CLASSES, p=shares)}


def labels(random):
    return {"pred": random.choice(CLASSES), "label": random.choice(CLASSES)}


def tags(random):
    return {"pred": CLASSES[random.integers(3) :], "label": CLASSES[random.integers(3) :]}


def several_labels(random):
    shares = dict(zip(CLASSES, random.random(3).tolist(), strict=True))
    true = {f"{name}_true": int(random.random() < p) for name, p in shares.items()}
    return {f"{name}_prob": p for name, p in shares.items()} | true


def sequences(random):
    return {side: random.choice(["O", "B-X", "I-X"], 4).tolist() for side in ("pred", "label")}


def masks(random):
    return {"logits": numbers(random, 2, 2), "labels": random.integers(2, size=(2, 2)).tolist()}


def quantiles(random):
    median, y = point(random).values()
    return {"q10": median - 1, "q50": median, "q90": median + 1, "y": y}


def normal(random):
    mean, y = point(random).values()
    return {"mean": mean, "std": random.uniform(1, 2), "y": y}


def samples(random):
    return {"draws": numbers(random, 4), "y": numbers(random)}


def tokens(random):
    return {"token_logprobs": (-random.uniform(1, 5, 5)).tolist()}


def choices(random):
    return {"filtered_resps": [[-random.uniform(1, 5), False] for _ in CLASSES], "target": 1}


def answers(random):
    return {"filtered_resps": [random.choice(CLASSES)], "target": random.choice(CLASSES)}


def grades(random):
    return {"reward": numbers(random)}


def judged(random):
    return {"score": numbers(random), "relevance": random.choice([0.0, 1.0]), "query": "q"}


def array(random):
    return {"logits": numbers(random, 2, 3), "labels": random.integers(3, size=2).tolist()}


# For each module in the list of tasks: how to make a row, the options, and a bad cell of its own.
LAYOUTS = [
    ("points", point, {"loss": "mse"}, ("pred", float("inf"))),
    ("classes.finding", scores, {"loss": "ce"}, ("ash", 1.5)),
    ("classes.finding", labels, {"loss": "accuracy", "classes": CLASSES}, ("pred", "fir")),
    ("classes.finding", tags, {"loss": "accuracy"}, ("pred", "[ash")),
    ("multilabel.finding", several_labels, {"loss": "f1"}, ("ash_true", 2)),
    ("sequences.finding", sequences, {"loss": "f1"}, ("pred", ["O"])),
    ("arrays.masks", masks, {"loss": "dice-loss"}, ("labels", [[0, 1], [255, 0]])),
    ("quantiles.finding", quantiles, {"loss": "wis"}, ("q90", "high")),
    ("normals", normal, {"loss": "crps"}, ("std", -1.0)),
    ("ensembles", samples, {"loss": "crps", "from_": "samples"}, ("draws", [1.0, 2.0])),
    ("tokens.task", tokens, {"loss": "ce"}, ("token_logprobs", [-1.0, -2.0, 0.0, 0.0, 0.0])),
    ("harness.choices", choices, {"loss": "ce"}, ("target", 7)),
    ("harness.continuations", answers, {"loss": "accuracy"}, ("filtered_resps", ["ash", "elm"])),
    ("grades", grades, {"loss": "mean"}, ("reward", "high")),
    ("relevance", judged, {"loss": "ndcg", "per": "query"}, ("relevance", "high")),
    ("arrays.finding", array, {"loss": "ce", "no_shift": True}, ("labels", [0, 9])),
]


def bad_cell(rows, at, cell):
    rows[at] |= dict([cell])


def missing_prediction(rows, at, _):
    name, value = next(iter(rows[at].items()))
    rows[at][name] = np.full(np.shape(value), np.nan).tolist() if name == "logits" else None


def repeated_row(rows, at, _):
    rows[at] = rows[0]


def save(rows, path, is_array):
    if is_array:
        np.savez(path, **{name: np.array([row[name] for row in rows]) for name in rows[0]})
    else:
        path.with_suffix(".jsonl").write_text("\n".join(map(json.dumps, rows)))


def outcome(**arguments):
    try:
        return losscli.compute(predictions="parts", **arguments).rows
    except losscli.InputError as error:
        return error.code


def test_every_task_is_tried():
    assert {module for module, *_ in LAYOUTS} == {task.module for task in TASKS}


@pytest.mark.parametrize("damage", [bad_cell, missing_prediction, repeated_row])
@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout[1].__name__)
def test_damage_is_refused_alike_wherever_it_lies(address, layout, damage):
    _, make_row, options, cell = layout
    if "per" in options and damage is repeated_row:
        pytest.skip("a sample's rows may repeat")
    random = np.random.default_rng(0)
    clean = [make_row(random) | {"id": f"r{number}"} for number in range(ROWS)]
    found = set()
    for start, stop in ((5, FIRST_ROWS - 10), (FIRST_ROWS, SECOND_SHARD), (SECOND_SHARD, ROWS)):
        rows = [dict(row) for row in clean]
        damage(rows, random.integers(start, stop), cell)
        shutil.rmtree("parts", ignore_errors=True)
        Path("parts").mkdir()
        save(rows[:SECOND_SHARD], Path("parts/0"), make_row in (array, masks))
        save(rows[SECOND_SHARD:], Path("parts/1"), make_row in (array, masks))
        found |= {outcome(**options), outcome(**options, scheduler=address)}
    [code] = found
    assert code in {fault.value for fault in Fault}


def test_a_sample_may_span_shards(cli, address):
    files = {"p/0.csv": "q,correct\na,1\nb,0\n", "p/1.csv": "q,correct\nc,1\na,0\n"}
    for options in ("", f"--scheduler {address}"):
        [loss] = cli(f"compute -m mean p --per q {options} -f json", files).json["losses"]
        assert (loss["value"], [row["row"] for row in loss["worst"]]) == (0.5, [2, 1, 3])


def test_an_id_whose_partner_is_in_another_shard_is_not_dropped(cli, address):
    files = {
        "m/0.csv": "id,y,pred\na,1,1.5\nb,2,9.5\n",
        "m/1.csv": "id,y,pred\nc,4,4.5\n",
        "n/0.csv": "id,y,pred\na,1,1.6\n",
        "n/1.csv": "id,y,pred\nb,2,2.1\nc,4,4.6\n",
    }
    assert cli("rank -l mae m n --drop-missing -f json", files).json["rows"] == 3
    assert "another shard" in cli(f"rank -l mae m n --drop-missing --scheduler {address}").refusal


def test_a_total_of_earlier_shards_is_not_scored(cli, address):
    files = {"p/0.csv": "id,y,pred\na,1,2\nb,2,4\n", "p/1.csv": "id,y,pred\nc,4,7\nTotal,7,13\n"}
    assert cli("compute -l mae p -f value", files).json == 2
    assert "summary" in cli(f"compute -l mae p --scheduler {address}").refusal
