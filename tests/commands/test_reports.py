"""What people read: one screen of findings, names, titles and charts."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

import losscli
from losscli.commands.common.tradeoffs import tradeoff_charts

CHURN = "diagnose samples/churn.csv samples/customers.csv"
DAYS = "ds,y,pred\n2024-12-29,1,2\n2024-12-30,1,3\n2025-01-05 23:59,1,5\n2025-01-06,1,6\n"


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_a_diagnosis_with_every_finding_fits_a_screen(cli, random):
    x, y = random.normal(size=(2, 3000))
    errors = random.standard_t(1.5, 3000) * np.where(x > 1, 9, 1)
    table = pd.DataFrame({"x": x, "target": y, "pred": y + errors + 3})
    table.assign(lower_90=table.pred - 0.1, upper_90=table.pred + 0.1).to_csv("p.csv", index=False)
    assert len(cli("diagnose p.csv -f json").json["findings"]) >= 4
    lines = cli("diagnose p.csv").out.splitlines()
    assert len(lines) <= 30
    assert "--full" in lines[-1]


def test_commands_give_way_where_a_diagnosis_would_not_fit(cli, random):
    x, y = random.normal(size=(2, 3000))
    errors = random.standard_t(1.5, 3000) * np.where(x > 1, 9, 1)
    long = f"{'a_long_name_' * 12}.csv"
    for name in ("p.csv", long):
        pd.DataFrame({"x": x, "target": y, "pred": y + errors + 3}).to_csv(name, index=False)
    findings = len(cli("diagnose p.csv -f json").json["findings"])
    assert cli("diagnose p.csv").out.count("losscli compute") == findings
    filters = " ".join(f"--where 'x>-{limit}'" for limit in range(10, 16))
    outcome = cli(f"diagnose {long} {filters}")
    assert 0 < outcome.out.count("losscli compute") < findings
    assert len((outcome.err + outcome.out).splitlines()) <= 30


@pytest.mark.parametrize("purpose", ["", "-m mcc", "--cost fp=1,fn=5", "--min precision=0.7"])
def test_a_threshold_fits_a_screen(cli, purpose):
    lines = cli(f"threshold samples/churn.csv samples/customers.csv {purpose}").out.splitlines()
    assert len(lines) <= 30
    assert any(line.startswith("Predict class 1 above") for line in lines[-4:])


@pytest.mark.parametrize(
    "command",
    [
        "compute new.csv",
        "diagnose new.csv",
        "compare old.csv new.csv",
        "rank old.csv new.csv",
        "check new.csv --min-per-group 0.9",
    ],
)
def test_samples_are_counted_as_samples(cli, command):
    rows = "question_id,topic,correct\n" + "a,x,1\nb,x,0\nc,y,1\n" * 2
    out = cli(
        f"{command} -m mean --per question_id --by topic", {"old.csv": rows, "new.csv": rows}
    ).out
    assert "6 rows, 3 samples by question_id" in out
    assert re.search(r"topic +│ samples", out)


def test_the_trend_of_a_score_makes_a_picture(cli):
    cli("compute -m f1 samples/churn.csv samples/customers.csv --by joined:year -o trend.svg")
    assert "Trend of f1" in Path("trend.svg").read_text()


def test_a_picture_gives_the_value(cli):
    cli("compute -l mae p.csv -o p.svg", {"p.csv": DAYS})
    assert "mae is 3." in Path("p.svg").read_text()  # (1 + 2 + 4 + 5) / 4


def test_rows_that_fail_two_checks_are_shown_once(cli):
    checks = "".join(f'[[check]]\nname = "{name}"\nmax = 1\n' for name in "ab")
    config = f'[defaults]\npredictions = "p.csv"\nloss = "mae"\n{checks}'
    out = cli("check", {"p.csv": DAYS, "losscli.toml": config}).out
    assert out.count("to look at") == 1
    assert out.endswith("What failed: a, b.\n")


@pytest.mark.parametrize(
    ("option", "title"),
    [("--full", "What it is made of"), ("--by region", "by region"), ("--worst 2", "Worst 2 rows")],
)
def test_a_diagnosis_shows_more_when_asked(cli, option, title):
    assert title not in cli(CHURN).out
    assert title in cli(f"{CHURN} {option}").out


def test_most_of_the_rows_are_no_weak_slice(random):
    y, is_new = random.normal(0, 9, 2000), np.arange(2000) % 5 > 0
    pred = y + random.normal(size=2000) * np.where(is_new, 3, 1)
    table = {"y": y, "pred": pred, "plan": np.where(is_new, "new", "old")}
    assert losscli.diagnose(predictions=table).slices == ()


def test_a_slight_miscalibration_is_no_finding(random):
    logits = random.normal(0, 2, 200_000)
    y = (random.random(len(logits)) < expit(logits)).astype(int)
    result = losscli.diagnose(predictions={"y": y, "prob": expit(logits + 0.05)}, full=True)
    assert result.findings == ()
    assert "not significant" not in str(result)


@pytest.mark.parametrize("name", ["customer", "zip_code", "ticket"])
def test_an_id_is_not_cut_into_ranges(random, name):
    y, ids = random.normal(0, 9, 2000), random.permutation(6000)[:2000]
    pred = y + random.normal(size=2000) * np.where(ids < 1000, 4, 1)
    assert losscli.diagnose(predictions={"y": y, name: ids, "pred": pred}).slices in (None, ())


def test_a_page_is_whole_and_names_its_model(cli):
    cli(f"{CHURN} -o page.html")
    page = Path("page.html").read_text()
    assert "<title>losscli diagnose: prob in samples/churn.csv</title>" in page
    assert re.findall(r'alt="([\w-]+)', page) == [
        "Calibration", "Confusions", "ROC", "Precision-recall", "Concentration",
    ]  # fmt: skip
    assert ("What it is made of" in page, "true classes down" in page) == (True, False)


def test_a_picture_has_the_title_and_the_findings(cli):
    cli(f"{CHURN} -o sheet.svg")
    picture = Path("sheet.svg").read_text()
    assert "prob in samples/churn.csv" in picture
    assert "Where region=west" in picture


def test_the_curves_are_scikit_learns(random):
    y, weights = random.random(150) < 0.3, random.uniform(1, 2, 150)
    scores = (y + random.normal(size=150)).round(1)
    roc_line, precision_line = (x.series[0] for x in tradeoff_charts(scores, y, weights, "1"))
    roc = metrics.roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)
    precision, recall, _ = metrics.precision_recall_curve(y, scores, sample_weight=weights)
    np.testing.assert_allclose([roc_line.x, roc_line.y], roc[:2], atol=1e-12)
    falling = np.array([recall, precision])[:, -2::-1]
    np.testing.assert_allclose([precision_line.x, precision_line.y], falling)


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("ds:week", {"2024-W52": 1, "2025-W01": 3, "2025-W02": 5}),
        ("ds:2025-01-05", {"< 2025-01-05": 1.5, ">= 2025-01-05": 4.5}),
        (
            "ds:2024-12-30,2025-01-06",
            {"< 2024-12-30": 1, "[2024-12-30, 2025-01-06)": 3, ">= 2025-01-06": 5},
        ),
    ],
)
def test_groups_of_dates(cli, by, expected):
    groups = cli(f"compute -l mae p.csv --by {by} -f json", {"p.csv": DAYS}).json["losses"][0]
    assert [(x["key"], x["value"]) for x in groups["groups"]] == list(expected.items())


@pytest.mark.parametrize("cuts", ["2025-01-06,2024-12-30", "2025-02-30", "2025-01-05T12:00"])
def test_cuts_must_be_rising_dates(cli, cuts):
    assert "rising dates" in cli(f"compute -l mae p.csv --by ds:{cuts}", {"p.csv": DAYS}).refusal


def test_groups_in_time_get_a_trend(cli):
    shown = cli("compute -l mae p.csv --by ds:week", {"p.csv": DAYS}).out
    assert re.search(r"Trend of mae.*2024-W52 +2025-W01 +2025-W02", shown, re.DOTALL)
    assert "Trend" not in cli("compute -l mae p.csv --by y").out


def test_a_parameter_that_was_set_is_shown():
    result = losscli.compute(predictions=[0.4, 0.1], targets=[1, 0], loss="precision:threshold=0.3")
    assert "precision (threshold=0.3, class 1)" in str(result)


def test_accuracy_has_no_spread():
    assert "std" not in str(losscli.compute(predictions=[0, 1], targets=[1, 1], loss="accuracy"))


@pytest.mark.parametrize("save", ["to_csv", "to_parquet"])
def test_a_saved_index_is_shown_with_the_rows(cli, save):
    name = f"p.{save[3:]}"
    getattr(pd.DataFrame({"y": [1.0, 2], "pred": [1.5, 9]}, index=[407, 311]), save)(name)
    assert re.search(r"index.*│ +2 │ 311 ", cli(f"compute -l mae {name}").out, re.DOTALL)


def test_a_class_has_one_name_on_both_sides():
    result = losscli.compute(predictions={"y": [0, 1], "cat": [0.3, 0.6], "dog": [0.7, 0.4]})
    assert re.search(r"1 │ cat +│ dog", str(result))
    assert result.losses[0].worst[0].target == "0"


def test_compare_takes_the_default_loss():
    result = losscli.compare(a=[3.5, 5], b=[1.5, 3], targets=[1.5, 2])
    assert result.losses[0].name == "mse"
