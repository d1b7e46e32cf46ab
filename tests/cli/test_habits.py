"""Help, suggestions, completion, and reports that say a thing once."""

import re
from pathlib import Path

import numpy as np
import pytest

from losscli.cli import COMMANDS


@pytest.mark.parametrize("command", ["", *COMMANDS])
@pytest.mark.parametrize("width", [60, 80])
def test_help_fits_the_terminal(cli, monkeypatch, command, width):
    monkeypatch.setenv("COLUMNS", str(width))
    text = cli(f"help {command}").out
    assert text == cli(f"{command} --help").out
    assert 40 < max(map(len, text.splitlines())) <= width


def test_help_is_grouped(cli):
    groups = dict(
        re.findall(r"^(\w[\w ]*):\n(.*?)(?=\n\n|\Z)", cli("help compute").out, re.M | re.S)
    )
    places = {"Loss": "--loss", "Columns": "--pred", "Rows": "--where", "File format": "--sheet"}
    assert all(option in groups[group] for group, option in places.items())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compuet x", 'Did you mean "compute"?'),
        ("help chek", 'Did you mean "check"?'),
        ("'my preds.csv' y.csv", "Try: losscli diagnose 'my preds.csv' y.csv"),
        ("samples", "Try: losscli diagnose samples"),
        ("list -o markdown:", "Is a variable unset?"),
        ("list -o junit:x.json", "cannot write"),
    ],
)
def test_slips(cli, arguments, message):
    assert message in cli(arguments).refusal


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        ("cu", ["plain,curve"]),
        ("help ra", ["plain,rank"]),
        ("compute --stri", ["plain,--strict"]),
        ("compute sam", ["file,sam"]),
        ("shape mse hub", ["plain,huber"]),
        ("list hub", ["plain,huber"]),
        ("compute -l pinball :", ["plain,q="]),
        ("compute -l huber : k = a", ["plain,auto"]),
        ("compute -l hinge : margin = 2,p", ["plain,2,power="]),
        ("compute samples/preds.csv --pred dog,pa", ["plain,dog,panda"]),
        ("compute samples/new_model.csv samples/prices.csv --by = di", ["plain,district"]),
        ("compute odd.csv --pred a", [r"plain,a\\\ \\\$b"]),
        ("compute gone.csv --pred a", []),
    ],
)
def test_bash_completion(cli, monkeypatch, words, offers):
    monkeypatch.setenv("_LOSSCLI_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", f"losscli {words}")
    monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
    assert cli("", {"odd.csv": "y,a $b\n1,2\n"}).out.strip().splitlines() == offers


@pytest.mark.parametrize(("shell", "word"), [("zsh", "3"), ("fish", "pinball:")])
def test_other_shells_get_the_whole_word(cli, monkeypatch, shell, word):
    monkeypatch.setenv("_LOSSCLI_COMPLETE", f"{shell}_complete")
    monkeypatch.setenv("COMP_WORDS", "losscli compute -l pinball:")
    monkeypatch.setenv("COMP_CWORD", word)
    assert "pinball:q=" in cli("").out.replace("\\:", ":")


def test_fish_keeps_the_commas_of_a_list(cli, monkeypatch):
    monkeypatch.setenv("_LOSSCLI_COMPLETE", "fish_source")
    assert "string split --max 1 ," in cli("").out
    monkeypatch.setenv("_LOSSCLI_COMPLETE", "fish_complete")
    monkeypatch.setenv("COMP_WORDS", "losscli compute p.csv --by y,p")
    monkeypatch.setenv("COMP_CWORD", "y,p")
    assert cli("", {"p.csv": "y,pred\n1,2\n"}).out == "plain,y,pred\n"


def test_the_reading_is_said_once(cli):
    np.save("p.npy", np.arange(9.0).reshape(3, 3))
    out = cli("compute -l hinge -l ce p.npy y.csv --worst 1", {"y.csv": "y\n0\n1\n2\n"}).out
    assert out.count("3 unnamed columns in p.npy") == out.count("p.npy") == 1
    assert re.findall("Worst 1 row by (.*)", out) == ["hinge", "cross-entropy"]


def test_the_rmse_row_is_in_one_unit(cli):
    out = cli("compute -l rmse p.csv -f markdown", {"p.csv": "y,pred\n1,2\n2,9\n"}).out
    assert "| rmse | 5 |  | 1 | 7 |" in out


def test_verbose_gives_reasons_beside_any_format(cli):
    Path("p.csv").write_text("id,y,y_hat\na,1,3\n")
    outcome = cli("compute -l mae p.csv --target y --verbose -f value")
    assert outcome.out == "2.0\n"
    assert re.search(r"y_hat in p.csv, because .*usual name.*\n.*--target.*\nId: id", outcome.err)


@pytest.mark.parametrize("command", COMMANDS)
def test_brief_help_fits_40_lines(cli, command):
    lines = cli(f"{command} -h").out.splitlines()
    assert len(lines) <= 40
    assert lines[-1] == f"losscli {command} --help shows every option."


def test_brief_help_has_only_the_common_options(cli):
    brief, whole = cli("compute -h").out, cli("compute --help").out
    assert ("--by COL" in brief, "--encoding" in brief, "--encoding" in whole) == (
        True,
        False,
        True,
    )


def test_the_first_page_groups_the_commands(cli):
    groups = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", cli("--help").out, re.M))
    assert "compare" in groups["Choose among models, and gate them"]
    assert sorted(re.findall(r"^  (\w+)", "".join(groups.values()), re.M)) == sorted(COMMANDS)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("diagnose", "--full"),
        ("threshold", "--cost"),
        ("entropy", "2, e, 10"),
        ("compute", "normal"),
    ],
)
def test_brief_help_has_what_a_command_is_for_once(cli, command, words):
    assert cli(f"{command} -h").out.split("Common options")[1].count(words) == 1
