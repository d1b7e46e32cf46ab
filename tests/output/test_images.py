import io
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from losscli import InputError
from losscli.output.images import draw
from losscli.output.report import Chart, Report, Series, Text

X = np.arange(1.0, 5)


def report(*parts):
    return Report(SimpleNamespace(command="draw"), parts, None)


def texts(svg):
    return {each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")}


def has_first_colour(png):
    pixels = np.round(imread(io.BytesIO(png))[..., :3] * 255)
    return (pixels == (0x1F, 0x77, 0xB4)).all(axis=2).any()


def test_names_stay_text():
    names = ["_hidden", r"$\frac$", "<b>&損失"]
    chart = Chart("a\x00b", "$x$", "$y$", [Series(name, X, X) for name in names])
    assert texts(draw(report(chart), "svg")) >= {*names, "a\\x00b", "$x$", "$y$"}


def test_a_log_axis_has_plain_numbers():
    found = texts(draw(report(Chart("t", "x", "y", [Series("a", X, 10**X)], log_y=True)), "svg"))
    assert found >= {"10", "1000", "y (log scale)"}
    assert not any("$" in text for text in found)


@pytest.mark.parametrize("log_y", [False, True])
@pytest.mark.parametrize(
    ("y", "caption"),
    [([2, 2, 2, 2], None), ([1, 1e199, 1e308, np.inf], "2 points"), ([np.nan] * 4, "4 points")],
)
def test_awkward_values(y, caption, log_y):
    chart = Chart("t", "x", "y", [Series("a", X, np.array(y, float))], log_y)
    captions = [text for text in texts(draw(report(chart), "svg")) if text.startswith("Not drawn")]
    assert [caption in text for text in captions] == ([True] if caption else [])


def test_a_million_points_make_a_small_file():
    x, y = np.arange(1e6), np.random.default_rng(0).normal(size=10**6)
    chart = Chart("t", "x", "y", [Series("line", x, y), Series("points", x, y, is_line=False)])
    assert len(draw(report(chart), "svg")) < 500_000


def test_a_report_without_a_chart_is_refused():
    with pytest.raises(InputError, match="no chart"):
        draw(report(Text("words")), "png")


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("compute -l hinge samples/preds.csv samples/labels.csv --histogram", "Rows by hinge"),
        ("curve samples/stalled.csv", "Training curves of samples/stalled.csv"),
    ],
)
def test_commands_write_pictures(cli, command, title):
    assert cli(f"{command} -o x.png -o x.svg").code == 0
    assert has_first_colour(Path("x.png").read_bytes())
    assert title in texts(Path("x.svg").read_bytes())
