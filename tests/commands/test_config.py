"""Checks in a file. The residuals of p.csv are 1 and 3: its mae is 2, and its mse 5."""

import json
from pathlib import Path

import pytest
from junitparser import Error, JUnitXml

import losscli

DATA = "y,pred\n1,2\n2,5\n"


def plugin(name, factor):
    return f"""import losscli
@losscli.register
class Own(losscli.ResidualLoss):
    name, formula = "{name}", "c |r|"
    def of_residual(self, r):
        return {factor} * abs(r)
"""


def checks(*bodies, defaults='predictions = "p.csv"\nloss = "mae"'):
    tables = (f'[[check]]\nname = "{n}"\n{body}' for n, body in zip("abc", bodies, strict=False))
    return {"p.csv": DATA, "losscli.toml": "\n".join([f"[defaults]\n{defaults}", *tables])}


def test_the_verdict_leads_and_only_failures_get_details(cli):
    files = checks("max = 1", 'loss = ["mae", "mse"]\nmax = { mse = 5 }\nmax_row = ["mae=3"]')
    outcome = cli("check", files)
    assert (outcome.code, outcome.out.splitlines()[0]) == (1, "Failed 1 of 2 checks.")
    assert "Failed: a" in outcome.out
    assert outcome.out.count("p.csv (CSV)") == 2  # its predictions and its targets
    found = cli("check -f json").json["checks"]
    assert [[gate["value"] for gate in each["gates"]] for each in found] == [[2], [5, 3]]
    assert cli("check --only b -f csv").out.splitlines()[1] == "b,mse max,5.0,5.0,0.0,pass"
    assert '"a", "b"' in cli("check --only z").refusal


def test_every_path_is_relative_to_the_file(cli):
    body = """predictions = "../p.csv"
        against = "old.csv"
        plugin = ["../samples/plugin.py"]
        per-sample = "rows.csv"
        loss = "mae"
        """
    files = {
        "p.csv": DATA,
        "ci/old.csv": DATA,
        "ci/pyproject.toml": "[[tool.losscli.check]]\n" + body,
    }
    assert cli("check --config ci/pyproject.toml", files).code == 0
    assert Path("ci/rows.csv").exists()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("max_rwo = 1", 'no key "max_rwo". Did you mean "max-row"?'),
        ("only = 'a'", 'no key "only"'),
        ("max-row = 1\nmax_row = 2", "twice"),
        ("max = { mae = nan }", 'not "nan"'),
        ("max = 'mae=inf'", "finite"),
        ("max = true", "finite"),
        ("tolerance = 'much'", "finite"),
        ("subset = 1", "true or false"),
        ("min-rows = 2.5", "whole number"),
        ("from = 'odds'", "one of logits"),
        ("targets = [1, 2]", "a path"),
        ("targets = '-'", "cannot be"),
        ("pred = { a = 1 }", "column's name"),
        ("pred = true", "column's name"),
        ("positive = 2020-01-01", "text or a number"),
        ("class-weight = { a = 'x' }", "needs a number"),
        ("class-weight = { a = -1 }", "out of range"),
        ("encoding = 'klingon'", "not a text encoding"),
        ("loss = 'mae'\nmetric = 'mse'", "twice"),
    ],
)
def test_a_bad_key_is_refused_before_anything_runs(cli, body, message):
    refusal = cli("check", checks("max = 9\nper-sample = 'rows.csv'", body)).refusal
    assert 'losscli.toml: check "b": ' in refusal
    assert message in refusal
    assert not Path("rows.csv").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[checks]]", 'Did you mean "check"?'),
        ("[check]", "brackets"),
        ("loss = 'mae'", "outside any table"),
        ("[defaults]", "no [[check]]"),
        ("[[check]]\nmax = 1", "no predictions"),
        ("[[check]]\nname = 'a'\npredictions = 'p'\n" * 2, "two checks"),
        ("max = ", "not valid TOML"),
    ],
)
def test_a_bad_file_is_an_error_in_the_reports(cli, text, message):
    assert message in cli("check -o r.xml", {"losscli.toml": text}).refusal
    assert JUnitXml.fromfile("r.xml").errors == 1


@pytest.mark.parametrize("arguments", ["--max 1", "p.csv -l mae --max 9 --only a"])
def test_options_are_never_ignored(cli, arguments):
    assert "PREDS" in cli(f"check {arguments}", checks("max = 9")).refusal


def test_checks_run_after_those_that_cannot_be_read(cli):
    files = checks("predictions = 'no/*.csv'\nmax = 1", "max = 1", "pred = '<z>'\nmax = 1")
    refusal = cli("check -o r.xml -o json:report", files).refusal
    assert [line[:16] for line in refusal.splitlines() if line.startswith("Error")] == [
        'Error: check "a"',
        'Error: check "c"',
    ]
    suites = list(JUnitXml.fromfile("r.xml"))
    assert [(s.name, s.errors, s.failures) for s in suites] == [
        ("a", 1, 0),
        ("b", 0, 1),
        ("c", 1, 0),
    ]
    [[error]] = (case.result for case in suites[2])
    assert isinstance(error, Error)
    assert "<z>" in error.message
    first, second, _ = json.loads(Path("report").read_text())["checks"]
    assert (first["error"]["code"], second["gates"][0]["value"]) == ("unreadable", 2)


@pytest.mark.parametrize("extra", ["", "typo = 1"])
@pytest.mark.parametrize("output", ["p.csv", "b.json", "markdown:losscli.toml"])
def test_no_report_replaces_an_input(cli, output, extra):
    files = checks("max = 9", f"baseline = 'b.json'\n{extra}") | {"b.json": "{}"}
    assert "an input" in cli(f"check --only a -o {output}", files).refusal
    assert {name: Path(name).read_text() for name in files} == files


def test_python(cli):
    cli("check", checks("max = 2", "max = 1", "predictions = 'gone.csv'\nmax = 1"))
    assert losscli.check(only="a")
    assert [each.passed for each in losscli.check(only=["a", "b"]).checks] == [True, False]
    with pytest.raises(losscli.InputError, match=r'check "c": gone\.csv') as raised:
        losscli.check(config=Path("losscli.toml"))
    assert raised.value.result.to_frame()["result"].tolist() == ["pass", "FAIL", "ERROR"]


def test_strict_reaches_every_check(cli):
    assert cli("check", checks("max = 9\nsheet = 'x'\nstrict = false")).code == 0
    assert "[strict]" in cli("check --strict").refusal


def test_updates_show_old_and_new_and_keep_the_losses_of_all(cli):
    files = checks("baseline = 'b.json'", "loss = 'mse'\nbaseline = 'b.json'")
    assert cli("check --update-baselines", files).code == 0
    assert cli("check", {"p.csv": "y,pred\n1,5\n2,6\n"}).code == 1
    updates = cli("check --update-baselines --only a -f json").json["baselines"]
    assert [(u["loss"], u["old"], u["new"]) for u in updates] == [("mae", 2, 4), ("mse", 5, 16)]
    assert cli("check").code == 0


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("predictions = 'gone.csv'\nbaseline = 'c.json'", "gone.csv"),
        ("where = 'y>1'\nbaseline = 'b.json'", "differ in where"),
        ("baseline = 'p.csv'", "an input"),
        ("baseline = 'no/c.json'", 'check "b": no/c.json'),
        ("baseline = 'b.json'\nexpect-rows = 3", '"b" expects 3'),
    ],
)
def test_baselines_are_written_whole_or_not_at_all(cli, second, message):
    files = checks("baseline = 'b.json'", second) | {"b.json": ""}
    refusal = cli("check --update-baselines -o r.md", files).refusal
    assert message in refusal
    assert refusal.endswith("No baseline was written.\n")
    assert Path("r.md").read_text().strip("*").startswith("No baseline was written.")
    assert {name: Path(name).read_text() for name in files} == files


def test_keys_that_are_as_valid_as_their_options(cli):
    body = "metric = 'mse'\nwhere = []\nignore-label = false\nmax = 9"
    files = checks(body, defaults="predictions = 'p.csv'\nloss = 'mae'\nwhere = 'y>1'")
    assert cli("check -f json", files).json["checks"][0]["gates"][0]["value"] == 5


@pytest.mark.parametrize("predictions", ["sh/*.csv", "sh/a.csv", "sh"])
def test_the_folder_of_the_file_is_no_glob(cli, predictions):
    config = f"[[check]]\npredictions = '{predictions}'\nloss = 'mae'\nbaseline = 'b.json'"
    files = {"p[1]/losscli.toml": config, "p1/sh/a.csv": "y,pred\n1,9\n"}
    command = "check --config p[1]/losscli.toml --update-baselines -f json"
    assert "no such files" in cli(command, files).refusal
    assert cli(command, {"p[1]/sh/a.csv": DATA}).json["baselines"][0]["new"] == 2
    assert Path("p[1]/b.json").exists()


@pytest.mark.parametrize("extra", ["", "tolerence = 1", "max = = 1"])
@pytest.mark.parametrize("output", ["sh/a.csv", "sh/new.csv"])
@pytest.mark.parametrize("predictions", ["sh", "sh/*.csv", "*/*.csv", "sh/**", "**/[an]*.csv"])
def test_no_report_replaces_or_adds_a_shard(cli, predictions, output, extra):
    files = checks(f"predictions = '{predictions}'\n{extra}") | {"sh/a.csv": DATA}
    refusal = cli(f"check -o {output}", files).refusal
    assert ("[unwritable]" in refusal, "[bad-config]" in refusal) == (True, bool(extra))
    assert {str(path): path.read_text() for path in Path("sh").iterdir()} == {"sh/a.csv": DATA}


@pytest.mark.parametrize(
    "files",
    [
        {},
        checks("decimal = '.'\npred = '*'\ntargets = '*.csv'\ntypo = 1"),
        checks("decimal = '.'\nmax ="),
        {"pyproject.toml": "[tool.other]\nwhere = ['.']"},
    ],
)
def test_a_report_is_written_whatever_is_wrong_with_the_file(cli, files):
    assert cli("check -o r.xml", files).refusal
    assert JUnitXml.fromfile("r.xml").errors == 1


@pytest.mark.parametrize("path", ["no/x.csv", "p.csv", "rows.csv"])
def test_a_bad_output_stops_only_its_check(cli, path):
    files = checks("max = 9\nper-sample = 'rows.csv'", f"max = 9\nper-sample = '{path}'", "max = 1")
    assert f'check "b": {path}' in cli("check -o r.xml", files).refusal
    assert [(s.errors, s.failures) for s in JUnitXml.fromfile("r.xml")] == [(0, 0), (1, 0), (0, 1)]


def test_each_check_sees_only_its_own_plugins(cli):
    defaults = "predictions = 'p.csv'\nloss = 'mine'\nmax = 99"
    files = checks("plugin = 'ten.py'", "plugin = 'two.py'", "", defaults=defaults)
    files |= {"ten.py": plugin("mine", 10), "two.py": plugin("mine", 2)}
    found = cli("check --only a --only b -f json", files).json["checks"]
    assert [each["gates"][0]["value"] for each in found] == [20, 4]
    assert 'check "c": there is no loss called "mine"' in cli("check").refusal


def test_what_a_plugin_imports_is_registered_for_each_check(cli, monkeypatch):
    files = checks("", "", defaults="predictions = 'p.csv'\nloss = 'two'\nplugin = 'a.py'\nmax = 4")
    files |= {"a.py": f"import more_losses\n{plugin('one', 1)}", "more_losses.py": plugin("two", 2)}
    monkeypatch.syspath_prepend(Path.cwd())
    assert cli("check", files).code == 0


@pytest.mark.parametrize(
    ("gate", "run", "data"),
    [
        ("max = 9", "check --strict", 'y,"ridge ""é"""\n1,2\n2,5\n'),
        ("baseline = 'b.json'", "check --strict --update-baselines", "y,ridge\n1,2\n2,5\n"),
        ("max = 9", "check", DATA + ",3\n4,4\n5,5\n"),
    ],
)
def test_the_keys_that_a_refusal_prints_can_be_pasted(cli, gate, run, data):
    files = checks(gate) | {"p.csv": data}
    keys = cli(run, files).refusal.partition("Try, in this check:")[2]
    assert cli(run, {"losscli.toml": files["losscli.toml"] + keys}).code == 0


@pytest.mark.parametrize(
    "text",
    [DATA, '{"name": "app"}', "[1]", '{"schema": 2, "command": "compute"}', '{"schema": 1, "comm'],
)
def test_an_update_replaces_only_a_baseline(cli, text):
    files = checks("baseline = 'b.json'") | {"b.json": text}
    assert "delete it first" in cli("check --update-baselines", files).refusal
    assert Path("b.json").read_text() == text


def test_an_update_knows_a_loss_however_it_is_spelt(cli):
    files = checks(*(f"loss = '{x}'\nbaseline = 'b.json'" for x in ("mae", "l1", "MAE")))
    cli("compute -l l1 old.csv -o b.json", {"old.csv": "y,pred\n1,5\n2,6\n"})
    Path("b.json").write_text(Path("b.json").read_text(), "utf-16")
    updates = cli("check --update-baselines -f json", files).json["baselines"]
    assert [(u["loss"], u["old"], u["new"]) for u in updates] == [("mae", 4, 2)]


@pytest.mark.parametrize("only", ["", "--only a"])
def test_checks_with_other_plugins_share_a_baseline(cli, only):
    files = checks("baseline = 'b.json'", "baseline = 'b.json'\nloss = 'own'\nplugin = 'own.py'")
    assert cli(f"check --update-baselines {only}", files | {"own.py": plugin("own", 3)}).code == 0
    assert cli("check").code == 0


def test_two_losses_of_one_name_share_no_baseline(cli):
    defaults = "predictions = 'p.csv'\nloss = 'mine'\nbaseline = 'b.json'"
    files = checks("plugin = 'two.py'", "plugin = 'ten.py'", defaults=defaults)
    files |= {"two.py": plugin("mine", 2), "ten.py": plugin("mine", 10)}
    assert "Rename yours" in cli("check --update-baselines", files).refusal


def test_a_file_that_says_min_group_still_opens(cli):
    check = "[[check]]\npredictions = 'p.csv'\nloss = 'mae'\nby = 'g'\nmax-group = 2\n"
    rows = "g,y,pred\na,1,2\na,1,2\nb,1,9\n"
    assert cli("check", {"losscli.toml": check, "p.csv": rows}).code == 1
    assert cli("check", {"losscli.toml": check + "min-group = 2"}).code == 0


BOTH = "predictions = 'p.csv'\nloss = ['mae', 'mse']\nmax = { mae = 10, mse = 20 }"


@pytest.mark.parametrize(
    ("defaults", "body", "limits"),
    [
        (BOTH, "max = { mse = 4 }", {"mae max": 10, "mse max": 4}),
        (BOTH, "max = { l1 = 30 }", {"mae max": 30, "mse max": 20}),
        (BOTH, "loss = 'mse'", {"mse max": 20}),
        (BOTH, "loss = 'mse'\nmax = 30", {"mse max": 30}),
        (BOTH, "max = []\nmax-row = 'mae=3'", {"mae max-row": 3}),
        (BOTH, "min = { mae = 1 }", {"mae max": 10, "mse max": 20, "mae min": 1}),
        (
            "predictions = 'p.csv'\nloss = 'mae'\nmax = 10",
            "loss = ['mae', 'mse']\nmax = { mse = 4 }",
            {"mae max": 10, "mse max": 4},
        ),
    ],
)
def test_limits_merge_with_the_defaults_by_loss(cli, defaults, body, limits):
    [check] = cli("check -f json", checks(body, defaults=defaults)).json["checks"]
    assert sorted((gate["name"], gate["limit"]) for gate in check["gates"]) == sorted(
        limits.items()
    )


def test_a_default_limit_on_no_loss_of_the_file_is_refused(cli):
    files = checks("", defaults=BOTH.replace("mse = 20", "rmse = 20"))
    assert "names rmse, which is not a --loss" in cli("check", files).refusal


def test_a_count_of_rows_is_no_gate_on_a_loss(cli):
    assert "no gate on mae" in cli("check", checks("expect-rows = 2")).refusal


@pytest.mark.parametrize(("second", "code"), [("max-group = 9", 0), ("max = 9", 2)])
def test_a_default_by_needs_one_check_that_judges_groups(cli, second, code):
    files = checks("max = 9", second, defaults="predictions = 'p.csv'\nloss = 'mae'\nby = 'g'")
    assert cli("check --strict", files | {"p.csv": "g,y,pred\na,1,2\na,2,5\n"}).code == code


def test_a_full_disk_leaves_every_baseline_as_it_was(cli):
    resource = pytest.importorskip("resource")
    files = checks("loss = ['mae', 'mse', 'rmse']\nbaseline = 'b.json'", "baseline = 'c.json'")
    assert cli("check --update-baselines", files).code == 0
    before = [Path(name).read_bytes() for name in ("b.json", "c.json")]
    Path("p.csv").write_text("y,pred\n1,3\n2,6\n")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (sum(map(len, before)) // 2, limits[1]))
    try:
        with pytest.raises(losscli.InputError, match=r"b\.json: it cannot be written"):
            losscli.check(update_baselines=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [Path(name).read_bytes() for name in ("b.json", "c.json")] == before


@pytest.mark.parametrize("own", ["{ mae = 50 }", "50"])
@pytest.mark.parametrize("name", ["mea", "rmse"])
def test_a_checks_own_limit_hides_no_stray_default(cli, own, name):
    defaults = f"predictions = 'p.csv'\nloss = 'mae'\nmax = {{ {name} = 1 }}"
    files = {"p.csv": DATA, "losscli.toml": f"[defaults]\n{defaults}\n[[check]]\nmax = {own}\n"}
    assert f"names {name}" in cli("check", files).refusal
