"""Which renderer serves which format or file suffix. Each is imported on use."""

import json
from collections.abc import Callable, Collection
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from losscli.core.errors import Fault, Place, needs_extra, printable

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


def as_file(report: "Report", path: str, precision: int) -> bytes:
    if is_image(path):
        from losscli.output.images import draw

        return draw(report, _suffix(path)[1:], precision)
    return as_text(report, _FORMATS[_suffix(path)], precision).encode(errors="backslashreplace")


def is_image(path: str) -> bool:
    return _suffix(path) in IMAGE_SUFFIXES


def require_writable_as(path: str, suffixes: Collection[str]) -> None:
    """Refuse, before any work is done, a file that could not be rendered afterwards."""
    if _suffix(path) not in suffixes:
        hint = f"The suffix picks the format, and this command writes: {', '.join(suffixes)}."
        raise Fault.UNWRITABLE("--output cannot write this kind of file.", hint, Place(path))
    if is_image(path):
        with needs_extra("plot", f"writing {path}"):
            import_module("matplotlib")


def _suffix(path: str) -> str:
    return Path(path).suffix.lower()
