from pathlib import Path

import pytest

import losscli

FILES = {
    "a.csv": "y,ridge fit\n1,2\n2,5\n",
    "b.csv": "y,lasso\n1,1.5\n2,2.5\n",
    "positions.txt": "0\n1\n2\n",
    "two.csv": "label\ndog\ncat\ncat\n",
    "named.csv": "a,b\n1,2\n3,5\n",
    "bare.csv": "1.5,2\n3,4\n",
    "worded.csv": "y,area,pred_xgb\n1,30,1.5\n2,45,2.5\n",
}


@pytest.mark.parametrize(
    "arguments",
    [
        "compute -l mae a.csv",
        "compute -l mae worded.csv",
        "explain -l mae a.csv",
        "compare -l mae a.csv b.csv",
        "check -l mae a.csv --against b.csv --tolerance 9",
        "compute -l ce samples/preds.csv positions.txt",
        "compute -l ce samples/preds.csv two.csv",
        "compute -l mae named.csv bare.csv",
    ],
)
def test_the_options_that_it_prints_settle_the_same_reading(cli, arguments):
    lenient = cli(f"{arguments} -f csv", FILES)
    options = cli(f"{arguments} --strict").refusal.partition("Try: ")[2]
    settled = cli(f"{arguments} --strict -f csv {options}")
    assert (settled.code, settled.out) == (0, lenient.out)


def test_no_options_are_offered_where_none_would_do(cli):
    refusal = cli("rank -l mae a.csv b.csv --strict", FILES).refusal
    assert "usual names" in refusal
    assert "Try:" not in refusal


@pytest.mark.parametrize("function", [losscli.compute, losscli.per_sample])
def test_python(function):
    data = {"predictions": [1, 5], "targets": [1, 2], "loss": "mse", "strict": True}
    function(**data)
    with pytest.raises(losscli.InputError, match="--classes had no effect"):
        function(**data, classes="a,b")


def test_a_refusal_leaves_no_file():
    Path("a.csv").write_text(FILES["a.csv"])
    with pytest.raises(losscli.InputError, match="ridge"):
        losscli.compute(predictions="a.csv", loss="mae", per_sample="rows.csv", strict=True)
    assert not Path("rows.csv").exists()


@pytest.mark.parametrize(
    ("loss", "text", "columns"),
    [
        ("mae", "foo,target\n1,2\n3,5\n4,4\n", "foo,target"),
        ("mae", "target\n2\n5\n4\n", "target"),
        ("zero-one", "label\ndog\ncat\ndog\n", "label"),
    ],
)
@pytest.mark.parametrize("targets", ["a.csv", "copy.csv"])
def test_the_targets_are_not_taken_for_a_perfect_model(cli, targets, loss, text, columns):
    run = f"check -l {loss} a.csv {targets} --max 0.5"
    refusal = cli(run, {"a.csv": text, "copy.csv": text}).refusal
    assert "equals the targets" in refusal
    assert "Try:" not in refusal
    assert cli(f"{run} --strict --pred {columns} --target {columns}").code == 0


def test_a_file_without_names_is_not_its_own_model(cli):
    files = {"y.txt": "2.5\n5\n4\n", "p.csv": "pred\n2.5\n5\n4\n"}
    assert "equals the targets" in cli("compute -l mae y.txt y.txt", files).refusal
    assert cli("compute -l mae p.csv y.txt --strict --header pred").code == 0
