import re
import sys
from pathlib import Path

import pytest

from losscli.losses import plugins

FILES = {"d.csv": "pred,old,target\n1.5,9.5,1.0\n7.0,0.5,3.0\n-2.0,20.0,5.0\n"}
DATA = "d.csv --pred pred"
DEAD_ZONE = "--plugin samples/plugin.py -l dead-zone:width=2"  # 0, 2 and 5; of old, 6.5, 0.5, 13


def plugin(body="return abs(r)", head='name = "mine"', formula="|r|"):
    source = f"""import losscli, numpy as np
@losscli.register
class Mine(losscli.ResidualLoss):
    {head}
    formula = "{formula}"
    def of_residual(self, r):
        {body}
"""
    return FILES | {"mine.py": source}


def test_the_sample_works_in_compute_and_explain(cli):
    assert float(cli(f"compute {DATA} {DEAD_ZONE} -f value", FILES).out) == pytest.approx(7 / 3)
    assert "max(|-7| - 2, 0) = 5" in cli(f"explain {DATA} {DEAD_ZONE} --row 3").out


def test_the_sample_works_in_compare_and_check(cli):
    [loss] = cli(f"compare d.csv {DATA} --pred-b old {DEAD_ZONE} -f json", FILES).json["losses"]
    assert loss["difference"] == pytest.approx(13 / 3)
    assert cli(f"check {DATA} {DEAD_ZONE} --max-row dead_zone=5").code == 0
    assert cli(f"check {DATA} {DEAD_ZONE} --max 2").code == 1


def test_the_sample_is_listed(cli):
    assert "dead-zone" in cli("list --plugin samples/plugin.py").out
    [loss] = cli("list dead-zone --plugin samples/plugin.py -f json").json["losses"]
    assert (loss["formula"], loss["params"]["width"]["default"]) == ("max(|r| - width, 0)", 1)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (FILES, "mine.py: the plug-in could not be loaded: FileNotFoundError"),
        (FILES | {"mine.py": "def broken(:\n"}, r"mine.py.*SyntaxError.*line 1"),
        (FILES | {"mine.py": "\nimport absent_module\n"}, "mine.py, line 2.*absent_module"),
        (FILES | {"mine.py": "raise SystemExit(0)\n"}, "mine.py, line 1.*SystemExit"),
        (FILES | {"mine.py": "x = 1\n"}, "mine.py: the plug-in registers no loss"),
        (plugin(head="pass"), "mine.py.*lacks name"),
        (plugin(head='name = "L2"'), 'mine.py.*already is a loss called "l2"'),
        (plugin(head='name = "a:b"'), "mine.py.*cannot name a loss"),
        (plugin(head='name: str = "mine"'), "mine.py.*name has a type annotation"),
        (plugin(head='name = "mine"; a: float'), "mine.py.*lacks a default for a"),
        (
            plugin(head='name = "mine"; a: float = losscli.param(2, "", losscli.UNIT)'),
            "mine.py.*cannot take a=2",
        ),
        (plugin("return 1 / 0"), "mine.py, line 7: the plug-in loss mine failed: ZeroDivision"),
        (plugin("return np.sqrt(r)"), "d.csv, line 4.*mine gave NaN"),
        (plugin("return abs(r).mean()"), r"mine returned the shape \(\), not \(3, 1\)"),
        (plugin("return abs(r)[1:]"), r"mine returned the shape \(2, 1\)"),
        (plugin("return 'many'"), "the plug-in loss mine failed"),
    ],
)
def test_a_broken_plugin_is_named(cli, files, message):
    assert re.search(message, cli(f"compute {DATA} --plugin mine.py -l mine", files).refusal)


def test_a_plugin_cannot_change_the_rows_that_other_losses_read(cli):
    source = """import losscli
@losscli.register
class Mine(losscli.RegressionLoss):
    name, formula = "mine", "|r|"
    def per_sample(self, prediction, target):
        target -= prediction
        return abs(target)
"""
    files = {"mine.py": source, "p.json": "[[1, 2], [3, 5]]", "t.json": "[[2, 4], [7, 9]]"}
    outcome = cli("compute p.json t.json --plugin mine.py -l mine -l mse", files)
    assert "read-only" in outcome.refusal


@pytest.mark.parametrize(
    ("formula", "line"),
    [
        ("1 if |r| > 1 else 0", "1 if |0.5| > 1 else 0 = 0"),
        ("1 if |r| > 1; 0 if |r| <= 1", "1 if |0.5| > 1; 0 if |0.5| <= 1 = 0"),
    ],
)
def test_explain_keeps_a_choice_that_it_cannot_make(cli, formula, line):
    files = plugin("return 1.0 * (abs(r) > 1)", formula=formula)
    assert line in cli(f"explain {DATA} --plugin mine.py -l mine --row 1", files).out


def test_a_baseline_outlives_a_change_of_default(cli):
    head = 'name = "mine"; factor: float = {}'
    body = "return self.factor * abs(r)"
    cli(f"compute {DATA} --plugin mine.py -l mine -o b.json", plugin(body, head.format(1.0)))
    check = "check d.csv --pred old --plugin mine.py -l mine --baseline b.json -f json"
    [gate] = cli(check, plugin(body, head.format(0.01))).json["gates"]
    assert (gate["value"], gate["passed"]) == (pytest.approx(26 / 3), False)


@pytest.fixture
def installed(monkeypatch):
    """Install `mine.py`, as a package that advertises it."""
    metadata = Path("mine-1.0.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[losscli.losses]\nextra = mine\n")
    monkeypatch.syspath_prepend(Path.cwd())
    plugins.load_installed.cache_clear()
    yield
    plugins.load_installed.cache_clear()
    sys.modules.pop("mine", None)


@pytest.mark.usefixtures("installed")
def test_an_entry_point_needs_no_option(cli):
    assert float(cli(f"compute {DATA} -l mine -f value", plugin()).out) == pytest.approx(11.5 / 3)
    assert "mine" in cli("list").out


@pytest.mark.usefixtures("installed")
def test_a_broken_entry_point_is_named_and_spares_the_built_in_losses(cli):
    assert cli(f"compute {DATA} -l mae", FILES | {"mine.py": "1 / 0\n"}).code == 0
    assert "the installed plug-in extra could not be loaded" in cli("list").refusal


def test_the_examples_in_the_docs(cli, root):
    blocks = re.findall(
        r"```python\n(.*?)```", (root / "docs/guides/own-loss.md").read_text(), re.DOTALL
    )
    assert blocks[0] in (root / "samples/plugin.py").read_text()
    files = {"mine.py": "\n".join(blocks), "p.csv": "a,b\n0.6,0.4\n0.2,0.8\n", "t.csv": "y\na\na\n"}
    spherical = 1 - (0.6 / 0.52**0.5 + 0.2 / 0.68**0.5) / 2
    outcome = cli("compute p.csv t.csv --plugin mine.py -l spherical -f value", files)
    assert float(outcome.out) == pytest.approx(spherical)
    outcome = cli(f"compute {DATA} --plugin mine.py -l welsch:k=1e6 -f value", FILES)
    assert float(outcome.out) == pytest.approx((0.25 + 16 + 49) / 6)
