"""Values that no option takes are refused, wherever they are given."""

import pytest

import losscli

FILES = {"p.csv": "y,pred\n1,3\n"}


@pytest.mark.parametrize(
    "options",
    ["--skip " + "9" * 20, "--encoding a\0b", "-o a\0b.csv", "--per-sample a\0b", "a\0b -o r.csv"],
)
def test_on_the_command_line(cli, options):
    refusal = cli(f"compute -l mae p.csv {options}", FILES).refusal
    assert ("NUL" if "\0" in options else "to 1e15") in refusal


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"worst": 10**20}, "to 1e15"),
        ({"where": [10**5000]}, "beyond the range"),
        ({"targets": "a\0b"}, "NUL"),
        ({"targets": "a" * 5000}, "too long"),
    ],
)
def test_from_python(keywords, message):
    with pytest.raises(losscli.InputError, match=message):
        losscli.compute(predictions=[1.5], loss="mae", **keywords)


@pytest.mark.parametrize(
    ("line", "message"), [("skip = " + "9" * 20, "to 1e15"), ('encoding = "a\\u0000"', "NUL")]
)
def test_in_a_file_of_checks(cli, line, message):
    checks = f'[[check]]\npredictions = "p.csv"\nloss = "mae"\nmax = 5\n{line}\n'
    assert message in cli("check", FILES | {"losscli.toml": checks}).refusal
