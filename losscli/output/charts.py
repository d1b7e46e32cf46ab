"""Charts for a terminal. Each series has a mark of its own, so colour is never needed.

uniplot draws the lines. The axes are made here, as it would label a tick at 2.5 with "2".
"""

import math
import string
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len, chop_cells
from uniplot import plot_to_string

from losscli.core.errors import printable
from losscli.core.inputs import Floats
from losscli.core.records import record
from losscli.output.drawable import drawable, named_ticks
from losscli.output.report import Chart, Series

Grid: TypeAlias = NDArray[Any]  # of characters, top row first

_MARKS = "ox+*#@%&" + string.ascii_uppercase
_GUIDE = "."
_COLORS = (36, 33, 35, 32, 31, 34)  # ANSI: cyan, yellow, magenta, green, red, blue
_BOLD, _DIM = 1, 2
_ASCII_FRAME = str.maketrans("│┤└─┬", "|++-+")
_NARROWEST, _WIDEST = 10, 120
_MARK_SPACING = 14
_TICKS_PER_ROW = 3 / 8  # at most


@record
class _Axis:
    low: float
    high: float
    ticks: dict[float, str]

    def cell(self, value: Any, cells: int) -> Any:
        """Place values so that the axis runs from the middle of one end cell to the other's."""
        return (value - self.low) / (self.high - self.low) * (cells - 1)


def draw(chart: Chart, width: int, color: bool) -> str:
    series, caption = drawable(chart, 2 * _WIDEST)
    y_label = chart.y_title
    colors = [code if color else None for _, code in zip(series, cycle(_COLORS))]
    lines = _wrapped(chart.title, width, _BOLD if color else None)
    if any(np.isfinite(each.y).any() for each in series):
        lines += _wrapped(y_label, width)
        lines += _plot(series, colors, chart, min(width, _WIDEST))
        if chart.needs_legend:
            lines += _legend(series, colors, width)
    return "\n".join(lines + _wrapped(caption, width, _DIM if color else None))


def _plot(
    series: Sequence[Series], colors: Sequence[int | None], chart: Chart, width: int
) -> list[str]:
    heights = [np.log10(each.y) if chart.log_y else each.y for each in series]
    y_axis = _y_axis(np.concatenate(heights), chart.log_y, chart.height)
    steps = len(y_axis.ticks) - 1
    rows = steps * round(chart.height / steps) + 1  # so that every tick is in the middle of a row
    margin = max(map(len, y_axis.ticks.values()))
    columns = max(width - margin - 2, _NARROWEST)
    x_axis = _x_axis(np.concatenate([each.x for each in series]), columns)
    if chart.x_names:
        x_axis = replace(x_axis, ticks=named_ticks(chart.x_names, columns))
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")

    grid = np.full((rows, columns), " ", object)
    layers: list[tuple[int, int, Grid]] = []
    for position, (each, y) in enumerate(zip(series, heights, strict=True)):
        x, y = x_axis.cell(each.x, columns), y_axis.cell(y, rows)
        layers += _layers(x, y, grid.shape, each, is_unicode, position, len(series))
    for _, position, layer in sorted(layers, key=lambda entry: entry[:2]):
        filled = layer != " "
        grid[filled] = [_styled(character, colors[position]) for character in layer[filled]]

    labels = {round(y_axis.cell(tick, rows)): label for tick, label in y_axis.ticks.items()}
    lines = [
        f"{labels.get(row, ''):>{margin}} {'┤' if row in labels else '│'}{''.join(cells)}"
        for row, cells in zip(reversed(range(rows)), grid, strict=True)
    ]
    lines += _ruler(x_axis, columns, margin + 2)
    if not is_unicode:
        lines = [line.translate(_ASCII_FRAME) for line in lines]
    names = _wrapped(chart.x_label, columns)
    return lines + [" " * (margin + 2 + (columns - cell_len(name)) // 2) + name for name in names]


def _layers(
    x: Floats,
    y: Floats,
    shape: tuple[int, ...],
    series: Series,
    is_unicode: bool,
    position: int,
    count: int,
) -> Iterator[tuple[int, int, Grid]]:
    """Yield the grids of a series, each with its depth. The highest is drawn last."""
    mark = _GUIDE if series.is_guide else _MARKS[position % len(_MARKS)]
    if not series.is_line:
        points, shown = np.full(shape, " "), ~np.isnan(y)
        points[shape[0] - 1 - np.rint(y[shown]).astype(int), np.rint(x[shown]).astype(int)] = mark
        # A cloud would hide the lines, and a line would hide the few points along it.
        is_cloud = np.count_nonzero(points != " ") > shape[1]
        yield 0 if is_cloud else 2, position, points
        return
    line = _line(x, y, shape)
    yield 1, position, line if is_unicode else np.where(line == " ", " ", mark)
    if series.is_guide:
        return
    marks, crossed = np.full(shape, " "), np.flatnonzero((line != " ").any(axis=0))
    # Staggered, so that lines that coincide still show each one's mark.
    spacing = min(max(_MARK_SPACING, 2 * count), len(crossed) or 1)
    for column in crossed[spacing * (2 * position + 1) // (2 * count) :: spacing]:
        rows = np.flatnonzero(line[:, column] != " ")
        marks[rows[len(rows) // 2], column] = mark
    yield 3, position, marks


def _line(x: Floats, y: Floats, shape: tuple[int, ...]) -> Grid:
    """Draw in Braille, which has 2 by 4 dots to a cell."""
    rows, columns = shape
    if np.isnan(y).all():
        return np.full(shape, " ")
    framed = plot_to_string(
        y, x, lines=True, character_set="braille", color=False, width=columns, height=rows,
        x_min=-1 / 4, x_max=columns - 3 / 4, y_min=-3 / 8, y_max=rows - 5 / 8,
        x_labels=False, y_labels=False, x_gridlines=[], y_gridlines=[],
    )  # fmt: skip
    return np.array([list(line[1:-1]) for line in framed.splitlines()[1:-1]])


def _y_axis(values: Floats, is_log: bool, rows: int) -> _Axis:
    low, high = _extent(values)
    step = _round_step((high - low) / (rows * _TICKS_PER_ROW))
    if is_log and high - low > 2:
        step = math.ceil(step)
    ticks = [k * step for k in range(math.floor(low / step), math.ceil(high / step) + 1)]
    digits = max(3, 1 - math.floor(math.log10(step)))
    labels = [f"{10**tick:.{digits}g}" if is_log else _number(tick) for tick in ticks]
    return _Axis(ticks[0], ticks[-1], dict(zip(ticks, labels, strict=True)))


def _x_axis(values: Floats, columns: int) -> _Axis:
    low, high = _extent(values)
    step = _round_step((high - low) * min(8 / columns, 0.4))
    if np.array_equal(values, np.round(values), equal_nan=True):
        step = max(step, 1)  # there is no epoch 2.5
    ticks = [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return _Axis(low, high, {tick: _number(tick) for tick in ticks})


def _extent(values: Floats) -> tuple[float, float]:
    """Return the lowest and highest value, or some room around a constant."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if high - low > max(1e-11 * abs(high), 1e-300):
        return low, high
    room = abs(high) / 10 if abs(high) > 1e-290 else 1
    return low - room, high + room


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)


def _number(tick: float) -> str:
    return f"{tick:,.13g}"


def _ruler(axis: _Axis, columns: int, indent: int) -> list[str]:
    rule, labels = ["─"] * columns, ""
    for tick, label in axis.ticks.items():
        column = round(axis.cell(tick, columns))
        start = max(0, min(indent + column - len(label) // 2, indent + columns - len(label)))
        if not labels or start > len(labels):
            rule[column] = "┬"
            labels = labels.ljust(start) + label
    return [f"{'└':>{indent}}{''.join(rule)}", labels]


def _legend(series: Sequence[Series], colors: Sequence[int | None], width: int) -> list[str]:
    lines: list[str] = []
    used = width
    for each, color, mark in zip(series, colors, cycle(_MARKS)):
        key, name = f"-{mark}-" if each.is_line else f" {mark} ", printable(each.name)
        key = 3 * _GUIDE if each.is_guide else key
        first, *rest = chop_cells(name, max(width - 4, _NARROWEST)) or [""]
        entry, size = f"{_styled(key, color)} {first}", 4 + cell_len(name)
        if used + 3 + size <= width:
            lines[-1] += f"   {entry}"
            used += 3 + size
        else:
            lines += [entry, *(f"    {piece}" for piece in rest)]
            used = size
    return lines


def _wrapped(text: str, width: int, style: int | None = None) -> list[str]:
    return [_styled(line, style) for line in chop_cells(printable(text), max(width, 2)) if line]


def _styled(text: str, code: int | None) -> str:
    return text if code is None else f"\x1b[{code}m{text}\x1b[0m"
