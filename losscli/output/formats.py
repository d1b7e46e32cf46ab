"""Which renderer serves which format or file suffix. Each is imported on use."""

import json
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from losscli.core.errors import printable

if TYPE_CHECKING:
    from losscli.output.report import Report

TEXT_SUFFIXES = (".json", ".csv", ".md", ".html")
IMAGE_SUFFIXES = (".png", ".svg")

_RENDERERS = {
    "table": "terminal.render",
    "csv": "spreadsheet.render",
    "markdown": "markup.as_markdown",
    "html": "pages.as_page",
    "junit": "suites.as_junit",
}
_FORMATS = {".json": "json", ".csv": "csv", ".md": "markdown", ".html": "html", ".xml": "junit"}


def as_text(report: "Report", format: str, precision: int) -> str:
    if format == "json":
        return json.dumps(report.result.to_dict(), indent=2, allow_nan=False) + "\n"
    if format == "value":
        return "".join(f"{printable(str('nan' if x is None else x))}\n" for x in report.values)
    module, name = _RENDERERS[format].split(".")
    render: Callable[[Report, int], str] = getattr(import_module(f"{__package__}.{module}"), name)
    return render(report, precision)


def as_file(report: "Report", suffix: str, precision: int) -> bytes:
    if suffix in IMAGE_SUFFIXES:
        from losscli.output.images import draw

        return draw(report, suffix.removeprefix("."), precision)
    return as_text(report, _FORMATS[suffix], precision).encode(errors="backslashreplace")
