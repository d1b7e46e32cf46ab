"""A baseline of release 0.2.0, which has the scale and the positive class only in `read_as`."""

import json
from pathlib import Path

import pytest
from sklearn import metrics

FILES = {
    "one.csv": "label,prob\nyes,0.8\nno,0.3\nno,0.4\n",
    "logit.csv": "label,logit\nyes,1.5\nno,-0.5\nno,0.25\n",
    "each.csv": "label,a,b,c\na,0.5,0.3,0.2\nb,0.1,0.8,0.1\nc,0.2,0.2,0.6\n",
    "sure.csv": "label,pred,sure\nyes,yes,0.8\nno,no,0.7\nno,no,0.6\n",
    "numbers.csv": "y,pred\n1.5,2\n3,4.5\n",
}
CONFIDENCE = "-l ce sure.csv --pred pred,sure --from confidence"
# For each run, the words that 0.2.0 saved as `read_as`.
WORDS = {
    "-l ce one.csv": "probabilities of class yes",
    "-l ce one.csv --positive no": "probabilities of class no",
    "-l ce logit.csv": "logits of class yes",
    "-l hinge logit.csv": "scores of class yes",
    "-l ce each.csv": "probabilities",
    CONFIDENCE: "a label and its confidence (positive class: yes)",
    "-l mse numbers.csv": "numbers",
}


@pytest.fixture
def save(cli):
    """Save a run in old.json, as 0.2.0 did."""

    def run(arguments):
        document = cli(f"compute {arguments} -f json", FILES).json
        del document["fingerprints"]
        read = document["read"]
        for columns in (*read["predictions"], *read["targets"]):
            del columns["scale"], columns["positive"]
        read["predictions"][0]["read_as"] = WORDS[arguments]
        Path("old.json").write_text(json.dumps(document))

    return run


def test_its_value_is_the_limit(cli, save):
    save("-l ce one.csv")
    [gate] = cli("check one.csv --baseline old.json -f json").json["gates"]
    assert gate["limit"] == pytest.approx(metrics.log_loss([1, 0, 0], [0.8, 0.3, 0.4]))


@pytest.mark.parametrize("arguments", WORDS)
def test_the_same_reading_passes_without_a_note(cli, save, arguments):
    save(arguments)
    outcome = cli(f"check {arguments} --baseline old.json --strict -f json")
    assert (outcome.code, outcome.json["notes"]) == (0, [])


@pytest.mark.parametrize(
    ("saved", "now"),
    [
        ("-l ce one.csv", "-l ce logit.csv"),
        ("-l ce logit.csv", "-l ce one.csv"),
        (CONFIDENCE, "-l ce one.csv"),
    ],
)
def test_another_scale_is_judged(cli, save, saved, now):
    save(saved)
    assert cli(f"check {now} --baseline old.json --strict -f json").json["notes"] == []


@pytest.mark.parametrize(
    ("saved", "now", "words"),
    [
        ("", "--positive no", 'positive class was "yes", but this run\'s is "no"'),
        (" --positive no", "", 'positive class was "no", but this run\'s is "yes"'),
    ],
)
def test_another_positive_class_is_refused(cli, save, saved, now, words):
    save(f"-l ce one.csv{saved}")
    assert words in cli(f"check one.csv {now} --baseline old.json").refusal


def test_other_targets_are_refused(cli, save):
    save("-l mse numbers.csv")
    files = {"other.csv": "y,pred\n1.5,2\n4,4.5\n"}
    assert "other targets" in cli("check other.csv --baseline old.json", files).refusal
