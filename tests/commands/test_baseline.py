import json
from pathlib import Path

import pandas as pd
import pytest
from scipy.special import huber

import losscli

STORED = (Path(__file__).parent.parent / "fixtures/baseline_schema1.json").read_text()
ZEROS = [0.0] * 3


@pytest.fixture
def check(cli):
    def run(options, baseline=STORED, model="new"):
        data = f"samples/{model}_model.csv samples/prices.csv"
        return cli(f"check {data} --baseline b.json -f json {options}", {"b.json": baseline})

    return run


def edited(**changes):
    """The stored file, with keys changed wherever they occur: at the top, or in its losses."""
    document = json.loads(STORED)
    for part in (document, *document["losses"]):
        part |= {key: value for key, value in changes.items() if key in part}
    return json.dumps(document)


def test_a_stored_schema_1_file_lends_its_k_and_its_values(check):
    target = pd.read_csv("samples/prices.csv").target
    old, new = (
        pd.read_csv(f"samples/{age}_model.csv").prediction - target for age in ("old", "new")
    )
    k = 1.345 * old.abs().median() / 0.6744897501960817
    gates = check("-l huber -l L1").json["gates"]
    assert [(gate["value"], gate["limit"]) for gate in gates] == [
        pytest.approx((huber(k, new).mean(), huber(k, old).mean())),
        pytest.approx((new.abs().mean(), old.abs().mean())),
    ]


def test_a_model_passes_its_own_baseline(check):
    k = json.loads(STORED)["losses"][1]["params"]["k"]
    assert check(f"-l mae -l huber -l huber:k={k}", model="old").code == 0


@pytest.mark.parametrize(
    ("tolerance", "passed"),
    [(None, False), (0.09, False), (0.1, True), ("4%", False), ("5%", True)],
)
def test_tolerance(tolerance, passed):
    saved = losscli.compute(predictions=[1.0, 2, 3], targets=ZEROS, loss="mae").to_dict()
    result = losscli.check(
        predictions=[1, 2, 3.3], targets=ZEROS, loss="mae", baseline=saved, tolerance=tolerance
    )
    assert result.passed is passed


def test_a_perfect_baseline_has_no_k_to_anchor_a_tolerance():
    saved = losscli.compute(predictions=ZEROS, targets=ZEROS, loss="huber").to_dict()
    common = {"targets": ZEROS, "loss": "huber", "baseline": saved}
    assert losscli.check(predictions=ZEROS, **common)
    assert not losscli.check(predictions=[1e-9, 1e-9, 1000], **common)
    with pytest.raises(losscli.InputError, match="needs a fixed k"):
        losscli.check(predictions=[1e-9, 1e-9, 1000], tolerance=0.01, **common)


@pytest.mark.parametrize(("options", "rows"), [("", 30), ("--expect-rows 60", 120)])
def test_other_rows_get_a_note(check, options, rows):
    notes = check(f"-l mae {options}", edited(rows=rows)).json["notes"]
    assert [note["code"] for note in notes] == ["baseline-rows"]


@pytest.mark.parametrize("loss", ["mse", "huber:k=1", "huber:scale=std"])
def test_another_spec_is_refused(check, loss):
    assert f"b.json: it was made with mae, huber, not {loss}" in check(f"-l {loss}").refusal


def test_other_weights_are_refused(check):
    assert "other weights: none" in check("-l mae --weight target").refusal
    weighted = edited(read={"weight": "w", "class_weight": {"a": 2}})
    assert "other weights: --weight w --class-weight a=2" in check("-l mae", weighted).refusal


UNUSABLE = [
    (edited(schema=2), "Upgrade losscli"),
    (edited(schema="1"), "no schema"),
    ("[1, 2]", "no schema"),
    (STORED[:200], "line"),
    ("", "b.json"),
    (edited(command="check"), "not a result of losscli compute"),
    (edited(value="inf"), "any model would pass"),
    (edited(value=None), "damaged"),
    (edited(value=True), "damaged"),
    (edited(value=float("nan")), "damaged"),
    (edited(losses=[]), "damaged"),
    (edited(losses=7), "damaged"),
    (edited(rows=None), "damaged"),
    (edited(params={}), "damaged: it lacks 'k'"),
    (edited(params={"k": -1}), "damaged"),
    (edited(params={"k": 1, "colour": 2}), "damaged"),
    (edited(spec="huber:k"), "damaged"),
]


@pytest.mark.parametrize(("baseline", "message"), UNUSABLE, ids=range(len(UNUSABLE)))
def test_an_unusable_file_is_refused_by_name(check, baseline, message):
    refusal = check("-l huber", baseline).refusal
    assert "b.json" in refusal
    assert message in refusal


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        ("u\n1.5\n2.5\n", "--weight w", "it scored u, v"),
        ("u,v\n1.5,2.5\n2.5,NA\n", "--weight w --drop-missing", "--expect-rows 1"),
        ("u,v\n1.5,2.5\n2.5,3.5\n", "--weight @4", "other weights"),
    ],
)
def test_a_run_that_scores_something_else_is_refused(cli, predictions, options, message):
    files = {"old.csv": "u,v\n2.5,9\n3.5,9\n", "t.csv": "u,v,w,x\n1,2,1,2\n2,3,1,1\n"}
    assert cli("compute -l mae old.csv t.csv --weight w -o saved.json", files).code == 0
    command = f"check -l mae new.csv t.csv --baseline saved.json {options}"
    assert message in cli(command, {"new.csv": predictions}).refusal


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_a_file_that_powershell_wrote(check, encoding):
    assert check("-l mae", STORED.encode(encoding)).json["gates"] == check("-l mae").json["gates"]


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ("--positive no", ["positive class", '"yes"', '"no"']),
        ("--from logits", ["scale", '"probabilities"', '"logits"']),
        ("--target second", ["target column", '"label"', '"second"']),
        ("", []),
    ],
)
def test_another_reading_is_named(cli, change, names):
    files = {"d.csv": "prob,label,second\n0.8,yes,yes\n0.3,no,yes\n0.4,no,no\n"}
    assert cli("compute -l bce d.csv -o saved.json", files).code == 0
    notes = cli(f"check -l bce d.csv --baseline saved.json {change} -f json").json["notes"]
    found = [note["message"] for note in notes if note["code"] == "baseline-reading"]
    assert [all(name in message for name in names) for message in found] == [True] * bool(names)
