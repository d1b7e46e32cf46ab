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
    "i.csv": ",pred\n0,1.5\n1,2.5\n",
    "j.csv": ",y\n7,1\n9,2\n",
}


@pytest.mark.parametrize(
    "arguments",
    [
        "compute -l mae a.csv",
        "explain -l mae a.csv",
        "compare -l mae a.csv b.csv",
        "check -l mae a.csv --against b.csv --tolerance 9",
        "compute -l ce samples/preds.csv positions.txt",
        "compute -l ce samples/preds.csv two.csv",
        "compute -l mae named.csv bare.csv",
        "compute -l mae i.csv j.csv",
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
    with pytest.raises(losscli.InputError, match="--from had no effect"):
        function(**data, from_="logits")


def test_a_refusal_leaves_no_file():
    Path("a.csv").write_text(FILES["a.csv"])
    with pytest.raises(losscli.InputError, match="ridge"):
        losscli.compute(predictions="a.csv", loss="mae", per_sample="rows.csv", strict=True)
    assert not Path("rows.csv").exists()
