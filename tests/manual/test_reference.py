"""The generated pages are current, and their errors can be had and cured."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from losscli.cli.commands import COMMANDS
from losscli.core.errors import Fault
from losscli.core.notes import Doubt, Remark

generate = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("generate.py"))))
ERRORS = generate.CODES["errors"]


@pytest.mark.parametrize("name", generate.GENERATORS)
def test_the_page_is_current(root, name):
    is_current = (root / "docs/reference" / name).read_text("utf-8") == generate.page(name)
    assert is_current, f"docs/reference/{name} is stale. Run: python tests/manual/generate.py"


def test_codes_toml_has_every_code_and_no_other():
    assert set(ERRORS) == {fault.value for fault in Fault}
    notes = {remark.value for remark in Remark} | {doubt.code for doubt in Doubt}
    assert set(generate.CODES["notes"]) == notes


def test_the_json_page_has_every_command():
    assert {result.command for result in generate.RESULTS.values()} == set(COMMANDS)


@pytest.mark.parametrize("code", ERRORS)
def test_the_example_gives_its_code(code):
    exit_code, message = generate.run_example(ERRORS[code], "example")
    assert exit_code == 2
    assert message.splitlines()[0].endswith(f"[{code}]")


@pytest.mark.parametrize("code", [code for code, entry in ERRORS.items() if "mended" in entry])
def test_the_mended_command_succeeds(code):
    exit_code, message = generate.run_example(ERRORS[code], "mended")
    assert exit_code == 0, message
