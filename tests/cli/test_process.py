"""What only a real process shows: pipes, signals, exit codes and imports."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pytest

from losscli.cli import COMMANDS
from losscli.scoring import run

pytestmark = pytest.mark.posix

LOSSCLI = f"{sys.executable} -m losscli"
EXAMPLE = "-l hinge samples/preds.csv samples/labels.csv"


def shell(command):
    return subprocess.run(["bash", "-c", command], capture_output=True, text=True, timeout=60)


@contextmanager
def heeding(number):
    """A child inherits a signal that is ignored, as under nohup, but not one that is handled."""
    before = signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(number, before)


@contextmanager
def running(command, **settings):
    """Start a process, and kill it at the end, so that a failed test does not wait for it."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, **settings) as child:
        try:
            yield child
        finally:
            child.kill()


def test_pipes_are_replayed_for_a_second_pass():
    # The residuals 1 to 200,000 outgrow the first block. Their median is 100,000.5.
    done = shell(f"seq 200000 | gzip | {LOSSCLI} compute -l huber - <(yes 0.0 | head -200000)")
    assert f"k={1.345 * 100_000.5 / 0.6744897501960817:.6g}" in done.stdout, done.stderr


def test_parquet_from_a_pipe():
    pd.DataFrame({"y": [1], "pred": [4]}).to_parquet("p.parquet")
    assert shell(f"cat p.parquet | {LOSSCLI} compute -l mse - -f value").stdout == "9.0\n"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [("compute -l mse n m --per-sample - -q", 0), (f"check {EXAMPLE} --max 1", 1), ("--help", 0)],
)
def test_a_closed_pipe_is_quiet_and_changes_no_verdict(arguments, code):
    done = shell(
        f"seq 99999 >n; seq 2 100000 >m; {LOSSCLI} {arguments} | true; exit ${{PIPESTATUS[0]}}"
    )
    assert (done.returncode, done.stderr) == (code, "")


@pytest.mark.parametrize("stderr", ["2>&-", "2>/dev/full", "2>&1 | true"])
@pytest.mark.parametrize(("limit", "code"), [("1", 1), ("9", 0), ("none", 2)])
def test_the_state_of_stderr_changes_no_exit_code(stderr, limit, code):
    with_a_note = f"{LOSSCLI} check {EXAMPLE} -l ce --max hinge={limit}"
    assert shell(f"{with_a_note} {stderr}; exit ${{PIPESTATUS[0]}}").returncode == code


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("-l mse - <&-", "standard input"), (f"{EXAMPLE} >&-", "standard output")],
)
def test_a_stream_that_is_closed_from_the_start(arguments, message):
    done = shell(f"{LOSSCLI} compute {arguments}")
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.parametrize("arguments", ["-l mse loop.csv", f"{EXAMPLE} -o loop.csv"])
def test_a_symlink_loop(cli, arguments):
    Path("loop.csv").symlink_to("loop.csv")
    assert "symbolic links" in cli(f"compute {arguments}").refusal


def test_a_pipe_gets_no_escape_codes():
    output = shell(f"FORCE_COLOR=1 {LOSSCLI} compute {EXAMPLE}").stdout
    assert "3.72" in output
    assert "\x1b" not in output


def test_redirected_input_is_not_replaced():
    done = shell(f"printf 'y,pred\\n1,2\\n' >p.csv; {LOSSCLI} compute -l mse - -o p.csv <p.csv")
    assert (done.returncode, Path("p.csv").read_text()) == (2, "y,pred\n1,2\n")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_slow_work_shows_progress_and_a_signal_leaves_nothing(name):
    stop = signal.Signals[name]
    ours, terminal = os.openpty()
    command = [*LOSSCLI.split(), "compute", "-l", "mse", "-", "--per-sample", "out.csv"]
    environment = os.environ | {"TERM": "xterm"}
    with heeding(stop), running(command, stderr=terminal, env=environment) as child:
        os.close(terminal)
        child.stdin.write(b"y,pred\n" + b"1,2\n" * 500_000)
        child.stdin.flush()
        shown = b""
        while b" rows" not in shown:
            shown += os.read(ours, 1000)
        child.send_signal(stop)
        with suppress(OSError):
            while os.read(ours, 1000):
                pass
        assert child.wait(30) == 128 + stop
    os.close(ours)
    assert [path.name for path in Path().iterdir()] == ["samples"]


@pytest.mark.parametrize(
    "arguments",
    [
        f"compute {EXAMPLE} --by label --histogram --per-sample out.csv",
        "compute -l huber p.parquet t.jsonl --drop-missing",
        f"check {EXAMPLE} --max 4 -o out.xml",
    ],
)
def test_a_small_run_imports_nothing_heavy(arguments):
    pd.DataFrame({"id": list("abc"), "pred": [1, 2, None]}).to_parquet("p.parquet")
    pd.DataFrame({"id": list("cba"), "y": 0}).to_json("t.jsonl", orient="records", lines=True)
    done = shell(f"{sys.executable} -X importtime -m losscli {arguments}")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "pyarrow" in imported) == (0, True)
    assert not imported & {"pandas", "scipy", "matplotlib"}


def test_importing_the_package_loads_nothing():
    done = shell(f"{sys.executable} -c 'import losscli, sys; print(\"numpy\" in sys.modules)'")
    assert done.stdout == "False\n"


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_starts_with_an_example(cli, command):
    usage, example = cli(f"{command} --help").out.split("\n\n")[:2]
    assert example.strip().startswith(f"Example: losscli {command}"), usage


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("comput", "compute"),
        ("compare samples/preds.csv", "B"),
        (f"compute {EXAMPLE} --wrost 3", "--worst"),
        (f"compute {EXAMPLE} --quantiles 50", "from 0 to 1"),
        (f"compute {EXAMPLE} --delimiter ab", "one ASCII character"),
        (f"compute {EXAMPLE} --encoding nope", "not a text encoding"),
        (f"compute {EXAMPLE} --class-weight dog", "dog=2"),
        (f"compute {EXAMPLE} --class-weight dog=2 --class-weight cat=3", "given twice"),
        (f"compute {EXAMPLE} --weight ''", "--weight is empty"),
        (f"compute {EXAMPLE} -o {'x' * 300}.json", "too long"),
        ("compute -l mse ''", "name is empty"),
        ("entropy --probs .2,.8 --from logits", "--probs goes with"),
        ("compute -l mse nope.csv", "nope.csv: no such file"),
        ("compute -l mse - -", "only one file"),
    ],
)
def test_bad_usage_is_one_short_message(cli, arguments, message):
    refusal = cli(arguments).refusal
    assert message in refusal
    assert len(refusal.splitlines()) <= 2


def test_a_bug_exits_3(cli, monkeypatch):
    monkeypatch.setattr(run, "fold", lambda *_: 1 / 0)
    outcome = cli(f"compute {EXAMPLE}")
    assert (outcome.code, outcome.out) == (3, "")
    assert "bug in losscli" in outcome.err


def test_a_choice_that_is_given_twice_is_refused(cli):
    assert "given twice" in cli("entropy --probs .5,.5 --base 10 --base 2").refusal
