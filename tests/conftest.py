"""Fixtures that every test can use. Each test runs in an empty folder of its own."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

from losscli import cli as command_line
from losscli.losses import registry

ROOT = Path(__file__).parent.parent
MORE_THAN_A_BLOCK = 5 << 20  # bytes; a block of text holds about 4 MiB

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    phases=[Phase.explicit, Phase.generate],  # shrinking a failure can take many minutes
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if sys.platform == "win32" and item.get_closest_marker("posix"):
        pytest.skip("needs a POSIX system")


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code in (0, 1), self.err
        return json.loads(self.out)

    @property
    def refusal(self):
        """The message of a run that must have been refused, with nothing on stdout."""
        assert (self.code, self.out) == (2, ""), self.err
        return self.err


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(registry, "_PLUGINS", {})


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def cli(capfd):
    """Run `losscli ARGUMENTS` in this process, after writing `files` (a name to text or bytes)."""

    def run(arguments, files=None):
        for name, content in (files or {}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        code = command_line.run(shlex.split(arguments))
        return Outcome(code, *capfd.readouterr())

    return run


@pytest.fixture
def padding():
    """Return a cell so wide that `rows` rows with it overflow a block of text."""
    return lambda rows, fill="x": fill * (MORE_THAN_A_BLOCK // rows)


@pytest.fixture
def shards():
    """Split CSV into files of `rows` lines under its header. No block spans two shards."""

    def split(folder, text, rows=1):
        header, *lines = text.splitlines(keepends=True)
        Path(folder).mkdir(exist_ok=True)
        for stale in Path(folder).iterdir():
            stale.unlink()
        for number, start in enumerate(range(0, len(lines), rows), 1):
            Path(folder, f"{number:03}.csv").write_text(
                "".join([header, *lines[start : start + rows]]), encoding="utf-8"
            )

    return split
