"""Where Windows and macOS differ from Linux, as far as any system can show it."""

import errno
import io
import shlex
import sys
from pathlib import Path

import pytest

from losscli.core import system
from losscli.output import files


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(system, "is_windows", lambda: True)


@pytest.mark.parametrize(
    ("word", "written"),
    [
        (r"runs\a.csv", r"runs\a.csv"),
        ("age>=18", '"age>=18"'),
        ("@2,@3", '"@2,@3"'),
        ('5" disk', '"5"" disk"'),
        ("my runs\\", '"my runs\\\\"'),
    ],
)
def test_windows_gets_double_quotes(windows, word, written):
    assert system.command_line([word]) == written


def test_a_hint_on_windows(windows, cli):
    refusal = cli("compute -l mse p.csv --where y", {"p.csv": "y,pred\n1,2\n"}).refusal
    assert '--where "age>=18"' in refusal


@pytest.mark.posix
def test_a_quoted_word_comes_back_from_a_posix_shell():
    assert shlex.split(system.shell_quoted("it's $5")) == ["it's $5"]


def test_einval_is_a_closed_pipe_on_windows(windows, monkeypatch):
    with Path("out").open("w") as stdout:
        monkeypatch.setattr(sys, "stdout", stdout)
        with files.tolerating_closed_stdout():
            raise OSError(errno.EINVAL, "Invalid argument")
        stdout.write("nobody reads this")
    assert Path("out").read_text() == ""


@pytest.mark.posix
def test_einval_is_an_error_elsewhere():
    assert not system.is_closed_pipe(OSError(errno.EINVAL, "Invalid argument"))


@pytest.mark.posix
def test_a_descriptor_is_read_once_as_its_opens_may_share_an_offset(cli, monkeypatch):
    Path("p.csv").write_text("y,pred\n1,2\n1,4\n")
    opened, path_open = [], Path.open

    def open_counting(path, *arguments):
        opened.append(str(path))
        return path_open(path, *arguments)

    with io.FileIO("p.csv") as file:
        path = f"/dev/fd/{file.fileno()}"
        monkeypatch.setattr(Path, "open", open_counting)
        assert cli(f"compute -l mae {path} -f value").json == 2
    assert opened.count(path) == 1
