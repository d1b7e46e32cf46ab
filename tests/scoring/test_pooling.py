"""Long tables of several models, and classes that lose every row. The values are by hand."""

import numpy as np
import pytest

import losscli

GRADED = "model,question_id,correct\na,1,1\na,2,1\na,3,0\nb,1,0\nb,2,0\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (GRADED, "-m mean"),
        (GRADED, "-m pass@1 --per question_id"),
        ("id,model,y,pred\n1,a,3,4\n1,b,3,9\n2,a,5,5\n2,b,5,1\n", "-l mae"),
        ("model,y,pred\na,3,4\na,5,5\na,7,8\nb,7,1\nb,5,9\nb,3,3\n", "-l mae"),
    ],
)
def test_models_with_the_same_samples_are_not_pooled(cli, shards, text, options):
    shards("parts", text, rows=2)
    for source in ("d.csv", "parts"):
        refusal = cli(f"compute {source} {options}", {"d.csv": text}).refusal
        assert "Try: --where model=a" in refusal


@pytest.mark.parametrize(
    ("options", "value"),
    [("--where model=a", 2 / 3), ("--where model=a,b", 0.4), ("--by model", 0.4)],
)
def test_an_option_on_the_models_settles_it(cli, options, value):
    found = cli(f"compute -m mean d.csv -f value {options}", {"d.csv": GRADED}).json
    assert found == pytest.approx(value)


@pytest.mark.parametrize(
    "text",
    [
        "id,model,y,pred\n1,golf,3,4\n2,polo,5,6\n3,golf,7,8\n4,polo,3,4\n",
        "store_id,model,y,pred\n1,golf,3,4\n1,polo,5,6\n2,golf,7,8\n2,polo,9,8\n",
    ],
)
def test_a_cars_model_is_a_feature(cli, text):
    assert cli("compute -l mae d.csv -f value", {"d.csv": text}).json == 1


def test_a_class_of_positions_that_lost_every_row_fails_a_gate():
    labels = np.array([[0, 1, 0, 1], [1, 0, 0, 1], [2, 2, 0, 1]])
    logits = 5 * np.eye(3)[labels] - np.arange(4)[:, None] / 3
    logits[2, 0] = np.nan
    options = {"loss": "ce", "no_shift": True, "by": "target", "drop_missing": True}
    result = losscli.check(predictions=logits, targets=labels, max_group=1, **options)
    assert not result.passed
    assert 'no row of "2"' in " ".join(str(result).split())
