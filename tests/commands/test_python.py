import dataclasses
import doctest
import inspect
import pickle
import re

import numpy as np
import pandas as pd
import pytest

import losscli

CLASSES = ["dog", "cat", "panda"]
SCORES = [[4.26, 1.33, -1.01], [3.76, -1.2, -3.81], [-2.37, 1.03, -2.27]]
FRAME = pd.DataFrame(SCORES, columns=CLASSES)


@pytest.mark.parametrize(
    ("predictions", "targets"),
    [
        ("samples/preds.csv", CLASSES),
        (FRAME, pd.Series(CLASSES, dtype="category")),
        (FRAME.to_dict("list"), np.array(CLASSES)),
        (FRAME.to_dict("records"), pd.get_dummies(CLASSES)),
        (SCORES, range(3)),
        (np.array(SCORES), np.eye(3)),
        (list(np.array(SCORES)), (0.0, 1.0, 2.0)),
        (pd.DataFrame(SCORES), pd.Series([0, 1, 2], dtype="Int64")),
        (pd.Series(list(np.array(SCORES))), [0, 1, 2]),
        (FRAME.assign(label=CLASSES), None),
        (FRAME.rename_axis("id"), pd.Series(CLASSES).rename_axis("id")[::-1]),
    ],
)
def test_any_container(predictions, targets, capfd):
    result = losscli.compute(predictions=predictions, targets=targets, loss="hinge")
    assert result.value == pytest.approx(3.72)
    assert capfd.readouterr() == ("", "")


def test_a_result_is_frozen_and_equals_the_command_line(cli):
    paths = {"predictions": "samples/preds.csv", "targets": "samples/labels.csv"}
    result = losscli.compute(**paths, loss="hinge", by="label")
    assert (
        result.to_dict()
        == cli(f"compute -l hinge {' '.join(paths.values())} --by label -f json").json
    )
    assert result.to_frame()["value"].tolist() == pytest.approx([3.72, 5.96, 5.2, 0])
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.rows = 4


def test_a_notebook_gets_tables_of_escaped_text():
    html = losscli.compute(predictions=["<b>"], targets=["<b>"], loss="zero-one")._repr_html_()
    assert "<td>&lt;b&gt;</td>" in html


def test_per_sample():
    rows = losscli.per_sample(predictions=[1, 5], targets=[1, 2], loss=["mse", "mae"])
    assert rows.to_dict("list") == {"row": [1, 2], "target": [1, 2], "mse": [0, 9], "mae": [0, 3]}


def test_keywords_take_python_values():
    result = losscli.compute(
        predictions=[[0.5, 0.5], [0.75, 0.25], [1, 0]],
        targets=[1, 2, -100],
        loss="ce:base=2",
        classes=[1, 2],
        class_weight={2: 3},
        ignore_label=-100,
        from_="probs",
    )
    assert result.value == pytest.approx((1 + 3 * 2) / 4)


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([1, None], "predictions, row 2"),
        (pd.Series([1, pd.NA], dtype="Float64"), "predictions, row 2"),
        (np.ma.masked_equal([1, 2], 2), "predictions, row 2"),
        (pd.DataFrame({"p": [2, 1]}, index=[1, 0]), "in another order"),
        ([1], "1 row, but targets has 2"),
        ([], "no rows"),
        ({1, 2}, "cannot be of type set"),
    ],
)
def test_bad_input_raises(predictions, message):
    with pytest.raises(losscli.InputError, match=message):
        losscli.compute(predictions=predictions, targets=pd.Series([1, 2]), loss="mse")


def test_a_misspelt_keyword_is_not_ignored():
    with pytest.raises(TypeError, match="weights"):
        losscli.compute(predictions=[1], targets=[1], loss="mse", weights="w")


def test_every_public_name_exists_and_is_documented(root):
    manual = "".join(
        (root / "docs/guides" / page).read_text() for page in ("python.md", "own-loss.md")
    )
    for name in losscli.__all__:
        assert getattr(losscli, name)
        assert name in manual


@pytest.mark.parametrize(
    "keywords",
    [
        {"weight": {"a": 1}},
        {"class_weight": [2]},
        {"worst": "3"},
        {"per_sample": True},
        {"loss": abs},
    ],
)
def test_a_keyword_of_the_wrong_type(keywords):
    with pytest.raises(losscli.InputError):
        losscli.compute(**{"predictions": [1], "targets": [1], "loss": "mse"} | keywords)


VERBS = ["compute", "per_sample", "explain", "compare", "check", "fit"]
NEEDED = {
    "loss": "mse",
    "predictions": [1],
    "a": [1],
    "b": [1],
    "max": 1,
    "data": "samples/line.csv",
}


@pytest.mark.parametrize("name", VERBS)
def test_help_shows_every_option_and_an_example_that_runs(cli, name):
    function = getattr(losscli, name)
    options = re.findall(r"(?m)^  (?:-l, )?--([a-z-]+)", cli(f"{name} --help").out)
    keywords = {keyword.rstrip("_") for keyword in inspect.signature(function).parameters}
    assert {option.replace("-", "_") for option in options} - keywords <= {"precision", "help"}
    assert all(f"\n{keyword}" in function.__doc__ for keyword in {"sheet", *keywords})
    test = doctest.DocTestParser().get_doctest(function.__doc__, {"losscli": losscli}, "", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("name", VERBS)
def test_every_keyword_refuses_what_is_no_value_of_its_own(name):
    function = getattr(losscli, name)
    keywords = inspect.signature(function).parameters
    needed = {key: value for key, value in NEEDED.items() if key in keywords}
    for keyword in keywords:
        with pytest.raises(losscli.InputError, match=keyword):
            function(**needed | {keyword: object()})


def test_numpy_values_and_none_serve_as_keywords():
    result = losscli.check(
        predictions=pd.DataFrame([[1.0, 4.0, 2.0]]),
        loss="mse",
        pred=np.array([1]),
        target=0,
        max=np.float32(9),
        expect_rows=1.0,
        worst=np.int64(1),
        drop_missing=np.True_,
        min_rows=None,
    )
    assert (result.passed, result.losses[0].value) == (True, 9)


@pytest.mark.parametrize("keywords", [{"min_rows": 1.5}, {"drop_missing": 7}])
def test_a_value_near_the_right_type_is_refused(keywords):
    with pytest.raises(losscli.InputError, match=next(iter(keywords))):
        losscli.check(predictions=[1.5], targets=[1], loss="mae", max=9, **keywords)


def test_an_error_has_a_code_and_the_options_to_try():
    data = {"y": [1, 2, 4], "a": [1, 2, 5], "b": [1, 3, 5]}
    with pytest.raises(losscli.InputError) as raised:
        losscli.compute(predictions=data, loss="mae")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.tries) == ("unclear-column", ("--pred a", "--pred b"))
    assert str(error).endswith("\n  Try: --pred a\n  Try: --pred b")
