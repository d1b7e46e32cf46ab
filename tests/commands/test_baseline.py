import json
from pathlib import Path

import numpy as np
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


@pytest.mark.parametrize("rows", [30, 120])
@pytest.mark.parametrize("is_expected", [False, True])
def test_another_count_of_rows_is_refused(check, rows, is_expected):
    options = f"--expect-rows {rows}" if is_expected else ""
    refusal = check(f"-l mae {options}", edited(rows=rows)).refusal
    assert f"it scored {rows} rows, but this run 60" in refusal
    assert "--update-baselines" in refusal


@pytest.mark.parametrize("rows", [30, 120])
def test_expecting_a_new_count_accepts_a_test_set_of_that_size(check, rows):
    outcome = check("-l mae --expect-rows 60 --strict", edited(rows=rows))
    assert (outcome.code, [note["code"] for note in outcome.json["notes"]]) == (
        0,
        ["baseline-rows"],
    )


def test_a_baseline_without_a_fingerprint_is_held_to_its_target_column(check):
    saved = STORED.replace('"target"\n', '"price"\n')
    assert "it scored price, but this run target" in check("-l mae", saved).refusal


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
        ("u,v\n1.5,2.5\n2.5,NA\n", "--weight w --drop-missing", "2 rows, but this run 1"),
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


LABELS = "prob,label,second,age\n0.8,yes,no,1\n0.3,no,yes,2\n0.4,no,no,3\n"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--positive no", 'positive class was "yes", but this run\'s is "no"'),
        ("--target second", "it scored label, but this run second"),
        ("--where age>0", 'its --where was none, but this run\'s is "age>0"'),
    ],
)
def test_other_settings_are_refused(cli, change, message):
    assert cli("compute -l bce d.csv -o saved.json", {"d.csv": LABELS}).code == 0
    assert message in cli(f"check d.csv --baseline saved.json {change}").refusal


def test_the_spaces_in_a_filter_do_not_count(cli):
    assert cli("compute -l bce d.csv --where age>0 -o saved.json", {"d.csv": LABELS}).code == 0
    assert cli("check d.csv --baseline saved.json --where 'age > 0'").code == 0


ROWS = "id,y,w,pred\n1,10,1,11\n2,20,3,21\n"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,10,1,10\n2,21,3,21\n", "other targets than"),
        ("1,10,3,10\n2,20,1,20\n", "other weights"),
        ("3,10,1,10\n4,20,3,20\n", "other ids"),
        ("2,10,1,10\n1,20,3,20\n", "other targets for these ids"),
    ],
)
@pytest.mark.parametrize("options", ["", "--expect-rows 2"])
def test_another_test_set_of_the_same_size_is_refused(cli, rows, message, options):
    files = {"old.csv": ROWS, "new.csv": f"id,y,w,pred\n{rows}"}
    assert cli("compute -l mae old.csv --weight w -o b.json", files).code == 0
    assert message in cli(f"check new.csv --weight w --baseline b.json {options}").refusal


@pytest.mark.parametrize(
    ("table", "weight"),
    [
        ("pred,w,y,id\n20.5,3.0,2e1,2.0\n10.5,1.0,10.0,1.0\n", "w"),
        ("row_id,target,size,pred\n1,10,1,10.5\n2,20,3,20.5\n", "size"),
        ("y,w,pred\n10,1,10.5\n20,3,20.5\n", "w"),
    ],
    ids=["order and spelling", "renamed columns", "no ids"],
)
def test_the_same_test_set_in_another_form_passes(cli, table, weight):
    files = {"old.csv": ROWS, "new.csv": table}
    assert cli("compute -l mae old.csv --weight w -o b.json", files).code == 0
    assert cli(f"check new.csv --weight {weight} --baseline b.json --strict").code == 0


def test_another_history_is_refused():
    forecast = {"predictions": [52.0, 53.0], "targets": [50.0, 51.0], "loss": "mase"}
    saved = losscli.compute(**forecast, history=[1.0, 2.0, 3.0]).to_dict()
    assert losscli.check(**forecast, history=[1, 2, 3], baseline=saved)
    with pytest.raises(losscli.InputError, match="another history"):
        losscli.check(**forecast, history=[10.0, 20.0, 30.0], baseline=saved)


def test_tokens_pass_a_baseline_that_also_has_a_loss_per_byte():
    rows = {"text": ["abc", "defgh"], "token_logprobs": [[-1.0], [-2.0, -1.0]]}
    saved = losscli.compute(predictions=rows, loss=["ce", "bits-per-byte"]).to_dict()
    assert losscli.check(predictions=rows, loss="ce", baseline=saved)


@pytest.mark.parametrize("files", [{}, {"b.json": ""}], ids=["absent", "empty"])
def test_a_missing_baseline_says_how_to_save_one(cli, files):
    refusal = cli("check d.csv -l mae --baseline b.json", files | {"d.csv": ROWS}).refusal
    assert "--update-baselines" in refusal


def test_one_check_saves_a_baseline_that_quotes_no_data(cli):
    table = "id,y,pred,team\nann,91250,110,amber\nbob,200,190,amber\ncy,,310,blue\n"
    command = "check d.csv -l mae --by team --max-group 1e5 --drop-missing --baseline b.json"
    assert cli(f"{command} --update-baselines", {"d.csv": table}).code == 0
    saved = Path("b.json").read_text()
    assert json.loads(saved)["losses"][0]["value"] == (91140 + 10) / 2
    assert not [word for word in ("ann", "91250", "amber", "blue") if word in saved]
    assert cli(command).code == 0


def test_python_saves_a_baseline_of_arrays():
    data = {"predictions": np.array([1.0, 5]), "targets": np.array([1.0, 2]), "loss": "mae"}
    [update] = losscli.check(**data, baseline=Path("b.json"), update_baselines=True).baselines
    assert (update.check, update.old, update.new) == (None, None, 1.5)
    assert losscli.check(**data, baseline="b.json")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--baseline FILE"),
        ("--baseline -", "--baseline FILE"),
        ("--baseline d.csv", "it is an input"),
        ("--baseline b.json --expect-rows 3", "the check expects 3"),
    ],
)
def test_one_check_saves_no_wrong_baseline(cli, options, message):
    refusal = cli(f"check d.csv -l mae --update-baselines {options}", {"d.csv": ROWS}).refusal
    assert (message in refusal, Path("b.json").exists()) == (True, False)
    assert Path("d.csv").read_text() == ROWS


def test_the_order_of_the_values_of_where_means_nothing(cli):
    check = "check -l mae p.csv --baseline b.json"
    cli(f"{check} --where g=a,b --update-baselines", {"p.csv": "g,y,pred\na,1,2\nb,2,5\nc,3,9\n"})
    assert cli(f"{check} --where g=b,a").code == 0
