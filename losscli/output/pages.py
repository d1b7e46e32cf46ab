"""Reports as HTML with their charts inline: a fragment for a notebook, or a page of its own."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.util import find_spec

from losscli.output.report import (
    Bars,
    Cell,
    Code,
    Drawing,
    Part,
    Picture,
    Report,
    Table,
    Text,
    drawing_in,
    numeric_columns,
    written,
)

_NO_CHARTS = 'Charts need the plot extra: in the losscli folder, pip install ".[plot]"'
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_GRID = "display: grid; grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr))"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff;
  max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.4rem }
p { margin: .4rem 0 }
p:empty { height: .6rem }
pre { margin: .3rem 0 1rem; padding: .4rem .7rem; background: #f6f8fa; white-space: pre-wrap }
img { margin-top: 1.5rem }
table { border-collapse: collapse; margin: 1.5rem 0 .4rem; font-variant-numeric: tabular-nums }
caption { font-weight: 600; text-align: left; white-space: nowrap; padding-bottom: .3rem }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #d1d9e0; text-align: left }
th { background: #f6f8fa }
.scrolls { overflow-x: auto }
.number { text-align: right; white-space: nowrap }
.strong, .good, .bad { font-weight: 600 }
.muted { color: #59636e }
.good { color: #1a7f37 }
.bad { color: #cf222e }
"""


def as_page(report: Report, precision: int) -> str:
    title = escape(written(report.title, precision))
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n</head>\n"
        f"<body>\n<h1>{title}</h1>\n{as_fragment(report, precision)}\n</body>\n</html>\n"
    )


def as_fragment(report: Report, precision: int) -> str:
    parts = report.parts_and_notes
    drawings = list(filter(None, map(drawing_in, parts)))
    if not drawings:
        blocks = [_part(part, precision) for part in parts]
    elif find_spec("matplotlib") is None:
        blocks = [_part(part, precision) for part in (*parts, Text(_NO_CHARTS, "muted"))]
    else:
        blocks = [_part(part, precision) for part in parts if not drawing_in(part)]
        first = next(i for i, part in enumerate(parts) if drawing_in(part))
        blocks.insert(first, _grid(drawings, precision))
    body = "\n".join(filter(None, blocks))
    # The classes keep MathJax from reading text between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _grid(drawings: Sequence[Drawing], precision: int) -> str:
    from losscli.output.images import alone

    images = []
    for drawing in drawings:
        # As an image, an SVG cannot share its ids and styles with the page or the notebook.
        source = f"data:image/svg+xml;base64,{b64encode(alone(drawing, 'svg')).decode()}"
        title = escape(written(drawing.title, precision))
        images.append(f'<img alt="{title}" style="max-width: 100%" src="{source}">')
    return f'<div style="{_GRID}">{"".join(images)}</div>'


def _part(part: Part, precision: int) -> str:
    """Write a part without drawing it."""
    match part:
        case Text():
            return _element("p", part.content, precision, part.tone)
        case Code():
            return _element("pre", part.content, precision)
        case Table():
            return _table(part, precision)
        case Picture(table=Table() as table):
            return _table(table, precision)
        case Bars():
            return _table(part.as_table(), precision)
    return ""


def _table(table: Table, precision: int) -> str:
    kinds = ["number" if is_numeric else "plain" for is_numeric in numeric_columns(table)]
    header = [("th", table.columns, "plain")] if table.columns and table.rows else []
    tones = table.tones or ["plain"] * len(table.rows)
    lines = [_element("caption", table.title, precision)] if table.title else []
    for tag, row, tone in [*header, *(("td", *x) for x in zip(table.rows, tones, strict=True))]:
        cells = (_element(tag, x, precision, kind) for x, kind in zip(row, kinds, strict=True))
        lines.append(f"<tr{_class(tone)}>{''.join(cells)}</tr>")
    caption = _element("p", table.caption, precision, "muted") if table.caption else ""
    return f'<div class="scrolls"><table>{"".join(lines)}</table></div>{caption}'


def _element(tag: str, cell: Cell, precision: int, kind: str = "plain") -> str:
    return f"<{tag}{_class(kind)}>{escape(written(cell, precision))}</{tag}>"


def _class(kind: str) -> str:
    return "" if kind == "plain" else f' class="{kind}"'
