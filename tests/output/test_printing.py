"""What `print` and a failed `assert` show of a result."""

from pathlib import Path

import pytest

import losscli


def test_print_shows_the_report_and_its_notes(cli):
    printed = cli("compute p.csv", {"p.csv": "y,pred\n1.5,1\n4,5\n"})
    assert "Note:" in printed.err
    assert f"{losscli.compute(predictions='p.csv')}\n" == printed.out + printed.err


def test_a_failed_assert_names_the_gate():
    limits = {"mse": 4, "mae": 2}
    with pytest.raises(AssertionError, match=r"mse max failed with value 4\.5, limit 4>"):
        assert losscli.check(predictions=[1, 5], targets=[1, 2], loss=["mse", "mae"], max=limits)


def test_a_failed_assert_names_the_check_of_a_file():
    Path("p.csv").write_text("y,pred\n1,1\n2,5\n")
    check = '[[check]]\nname="sales"\npredictions="p.csv"\nloss="mse"\nmax=4\n'
    Path("losscli.toml").write_text(check)
    with pytest.raises(AssertionError, match="sales: mse max failed"):
        assert losscli.check()
