import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from losscli.output.charts import draw
from losscli.output.report import Chart, Series

X = np.arange(11.0)
BRAILLE = "[\u2801-\u28ff]"


def chart(*series, log_y=False):
    return Chart("Title", "across", "upward", series, log_y)


def plot_rows(text):
    return [line for line in text.splitlines() if "│" in line or "┤" in line]


@pytest.mark.parametrize(("log_y", "y"), [(False, [0, 1.5, 2.5]), (True, [0.01, 1, 1000])])
def test_a_point_lies_at_the_ticks_of_its_values(log_y, y):
    points = Series("p", np.array([0, 2.5, 3]), np.array(y, float), is_line=False)
    text = draw(chart(points, log_y=log_y), 80, False)
    marked = [row for row in plot_rows(text) if "o" in row]
    assert [float(row.split("┤")[0]) for row in marked] == y[::-1]
    labels = text.splitlines()[2 + len(plot_rows(text)) + 1]
    assert marked[1].index("o") == labels.index("2.5") + 1


def test_series_are_told_apart_without_colour_even_where_they_coincide():
    text = draw(chart(Series("a", X, X), Series("b", X, X), Series("c", X, -X, False)), 80, False)
    plot = "".join(plot_rows(text))
    assert min(plot.count("o"), plot.count("x")) >= 3
    assert plot.count("+") >= 10
    assert re.search(BRAILLE, plot)
    assert text.split()[:2] == ["Title", "upward"]
    assert text.split()[-7:] == ["across", "-o-", "a", "-x-", "b", "+", "c"]


def test_a_line_neither_hides_a_few_points_nor_is_hidden_by_a_cloud():
    line = Series("line", X, X)
    few = "".join(plot_rows(draw(chart(line, Series("few", X, X, False)), 80, False)))
    assert few.count("x") >= 9
    cloud = Series("cloud", *np.random.default_rng(0).uniform(0, 10, (2, 10**5)), False)
    assert len(re.findall(BRAILLE, draw(chart(line, cloud), 80, False))) > 60


def test_colour_is_all_that_colour_adds():
    two = chart(Series("a", X, X), Series("b", X, -X))
    colored, plain = draw(two, 80, True), draw(two, 80, False)
    assert colored != plain == re.sub(r"\x1b\[\d+m", "", colored)


def test_a_spike_and_a_gap_survive_among_a_million_points():
    x, y = np.arange(1e6), np.zeros(10**6)
    y[123_457], y[500_000:800_000] = 10, np.inf
    text = draw(chart(Series("a", x, y)), 80, False)
    assert re.search(f"10 ┤ +({BRAILLE}|o)", text)
    assert re.search(r"\S {20,24}\S", plot_rows(text)[-1])
    assert "Not drawn: 300,000 points" in text


def test_names_are_printable_and_whole():
    text = draw(chart(Series("\x1b[31m" + "損" * 90, X, X)), 80, False)
    assert "\\x1b[31m" in text
    assert text.count("損") == 90
    assert max(map(cell_len, text.splitlines())) <= 80


def test_a_terminal_without_unicode_gets_ascii(monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    text = draw(chart(Series("a", X, X)), 80, False)
    assert text.isascii()
    assert text.count("o") > 50


@settings(max_examples=300)
@given(
    st.lists(st.tuples(st.floats(), st.floats()), max_size=4),
    st.booleans(),
    st.booleans(),
    st.integers(40, 200),
)
def test_any_values_fit_the_width_and_are_drawn_or_counted(points, is_line, log_y, width):
    x, y = np.array(points).reshape(-1, 2).T
    text = draw(chart(Series("a", x, y, is_line), log_y=log_y), width, False)
    assert max(map(len, text.splitlines())) <= width
    assert "o" in "".join(plot_rows(text)) or f"Not drawn: {len(x)} point" in text or not points
