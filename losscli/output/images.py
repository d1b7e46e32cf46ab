"""A report's title, conclusions and charts as one PNG or SVG picture."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, product

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from losscli.core.errors import Fault, printable, shortened
from losscli.output.drawable import drawable, named_ticks
from losscli.output.report import (
    DEFAULT_PRECISION,
    Bars,
    Chart,
    Drawing,
    Heatmap,
    Intervals,
    Report,
    drawing_in,
    written,
)

_WIDTH, _HEIGHT, _TEXT_LINE = 6.6, 4.4, 0.22  # of one chart, in inches
_DPI = 120
_LINE_LENGTH = 70  # characters that fit that width
_COLUMNS = 2
_MOST_NAMED = 40
_MANY_POINTS = 2000
_MOST_NUMBERED, _LONGEST_TICK = 12, 20  # a heatmap's columns, and the characters of their names
_STYLE = {
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "losscli",  # the same report gives the same bytes
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.alpha": 0.3,
}


def draw(report: Report, format: str, precision: int = DEFAULT_PRECISION) -> bytes:
    """Draw a report's charts in a grid, under its title and its conclusions."""
    drawings = list(filter(None, map(drawing_in, report.parts)))
    if not drawings:
        hint = "Write .json, .csv or .md instead."
        raise Fault.UNWRITABLE(f"this report has no chart to save as {format.upper()}.", hint)
    columns = min(len(drawings), _COLUMNS)
    rows = [drawings[start : start + columns] for start in range(0, len(drawings), columns)]
    heights = [max(map(_height, row)) for row in rows]
    said = [*report.conclusions, *report.figures]
    sentences = [report.title, *(written(each.content, precision) for each in said)]
    texts = [_text(sentence, columns * _LINE_LENGTH) for sentence in sentences]
    lines = [1.2 + text.count("\n") for text in texts]
    above = _TEXT_LINE * (1 + sum(lines))
    with _figure(columns * _WIDTH, above + sum(heights)) as figure:
        halves = figure.subfigures(2, squeeze=False, height_ratios=[above, sum(heights)])
        heading, body = halves.flat
        for number, text in enumerate(texts):
            top = 1 - (0.5 + sum(lines[:number])) * _TEXT_LINE / above
            heading.text(0.01, top, text, va="top", weight="normal" if number else "bold")
        panels = body.subfigures(len(rows), columns, squeeze=False, height_ratios=heights)
        for drawing, panel in zip(drawings, panels.flat, strict=False):
            _draw_on(panel.subplots(), drawing)
        return _saved(figure, format)


def alone(drawing: Drawing, format: str) -> bytes:
    """Draw one chart."""
    with _figure(_WIDTH, _height(drawing)) as figure:
        _draw_on(figure.subplots(), drawing)
        return _saved(figure, format)


@contextmanager
def _figure(width: float, height: float) -> Iterator[Figure]:
    # "default" sets aside the user's matplotlibrc, which might send names through LaTeX.
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield Figure((width, height), _DPI, layout="constrained")


def _saved(figure: Figure, format: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=format, metadata={"Date": None})
    return picture.getvalue()


def _height(drawing: Drawing) -> float:
    return _HEIGHT + _TEXT_LINE * _legend_lines(drawing)


def _draw_on(axes: Axes, drawing: Drawing) -> None:
    axes.set_title(_text(drawing.title), loc="left")
    match drawing:
        case Chart():
            _chart(axes, drawing)
        case Intervals():
            _intervals(axes, drawing)
        case Heatmap():
            _heatmap(axes, drawing)
        case Bars():
            _bars(axes, drawing)


def _chart(axes: Axes, chart: Chart) -> None:
    series, caption = drawable(chart, round(_WIDTH * _DPI))
    styles = cycle(product(("-", "--", ":", "-."), range(10)))
    handles = []
    for each, (dashes, color), marker in zip(series, styles, cycle("oxs^+D")):
        shown = np.count_nonzero(~np.isnan(each.y))
        if each.is_guide:
            handles += axes.plot(each.x, each.y, color="grey", linestyle=":")
        elif each.is_line and shown > 1:
            handles += axes.plot(each.x, each.y, color=f"C{color}", linestyle=dashes)
        else:
            is_cloud = shown > _MANY_POINTS  # as shapes, these would make a huge SVG
            handles += axes.plot(
                each.x, each.y, "," if is_cloud else marker, color=f"C{color}", markersize=4,
                rasterized=is_cloud, zorder=1.9,
            )  # fmt: skip
    if chart.log_y and any(np.isfinite(each.y).any() for each in series):
        _log_scale(axes)
    axes.ticklabel_format(axis="x", scilimits=(-5, 8))
    if chart.x_names:
        ticks = named_ticks(chart.x_names, _LINE_LENGTH)
        axes.set_xticks(list(ticks), list(ticks.values()))
    elif all(np.array_equal(each.x, np.round(each.x), equal_nan=True) for each in series):
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    axes.set_xlabel("\n".join(filter(None, [_text(chart.x_label), caption])))
    axes.set_ylabel(_text(chart.y_title, _LINE_LENGTH // 2))
    axes.grid()
    # Given outright, as matplotlib skips a line whose own label starts with an underscore.
    names = _names(chart)
    if not names:
        return
    legend = axes.figure.legend(
        handles[: len(names)], [""] * len(names), loc="outside lower center", frameon=False,
        ncols=_legend_columns(names),
    )  # fmt: skip
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)


def _log_scale(axes: Axes) -> None:
    """Label ticks plainly: matplotlib's own labels are formulas, and those are switched off."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.yaxis.set_major_formatter("{x:.12g}")
    axes.yaxis.set_minor_formatter("{x:.12g}" if high < 20 * low else "")


def _bars(axes: Axes, bars: Bars) -> None:
    positions = range(len(bars.names))
    drawn = axes.barh(positions, bars.counts)
    axes.bar_label(drawn, [f"{count:,}" for count in bars.counts], padding=3)
    axes.set_yticks(positions, [_text(name) for name in bars.names])
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    axes.invert_yaxis()
    axes.set_xlabel("rows")
    axes.set_ylabel(_text(bars.label, _LINE_LENGTH // 2))


def _intervals(axes: Axes, chart: Intervals) -> None:
    names, lows, middles, highs = zip(*chart.rows, strict=True)
    positions = range(len(names))
    axes.axvline(0, color="grey", linestyle=":")
    axes.hlines(positions, lows, highs, linewidth=2)
    axes.plot(middles, positions, "o")
    axes.set_yticks(positions, [_text(name, _LINE_LENGTH // 2) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlabel(_text(chart.label))
    axes.grid(axis="x")


def _heatmap(axes: Axes, heatmap: Heatmap) -> None:
    """Shade by the root of a cell's share of its row, or a good model's mistakes would not show."""
    counts, positions = np.array(heatmap.counts, float), range(len(heatmap.names))
    totals = counts.sum(axis=1, keepdims=True)
    shades = np.sqrt(counts / np.where(totals > 0, totals, 1))
    axes.pcolormesh(positions, positions, shades, cmap="Blues", vmin=0, vmax=1, shading="nearest")
    is_numbered = len(positions) <= _MOST_NUMBERED
    for (row, column), count in np.ndenumerate(counts) if is_numbered else ():
        label = f"{count:,.0f}" if count >= 100 else f"{count:.3g}"
        color = "white" if shades[row, column] > 0.6 else "black"
        axes.text(column, row, label, ha="center", va="center", color=color, size="small")
    names = [shortened(printable(name), _LONGEST_TICK) for name in heatmap.names]
    is_crowded = len(names) * (1 + max(map(len, names))) > _LINE_LENGTH - _LONGEST_TICK
    axes.set_xticks(positions, names, rotation=90 if is_crowded else 0)
    axes.set_yticks(positions, names)
    axes.tick_params(labelsize="medium" if is_numbered else "xx-small")
    axes.invert_yaxis()
    axes.set_xlabel(heatmap.x_label)
    axes.set_ylabel(heatmap.y_label)


def _names(chart: Chart) -> list[str]:
    """Name only as many series as there are styles to tell apart."""
    return [_text(each.name) for each in chart.series[:_MOST_NAMED] if chart.needs_legend]


def _legend_columns(names: list[str]) -> int:
    return max(1, _LINE_LENGTH // (8 + max(map(len, names), default=0)))


def _legend_lines(part: Drawing) -> float:
    names = _names(part) if isinstance(part, Chart) else []
    return sum(1 + name.count("\n") for name in names) / _legend_columns(names)


def _text(text: str, length: int = _LINE_LENGTH) -> str:
    return textwrap.fill(printable(text), length, max_lines=4, placeholder="...")
