"""What `--output` names: a file, and a format, by its suffix or as in `markdown:FILE`."""

from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Self

from losscli.core.errors import Fault, Place, needs_extra
from losscli.output import formats
from losscli.output.files import staged
from losscli.output.report import Report

_SUFFIXES = {"markdown": ".md", "junit": ".xml"} | {
    suffix[1:]: suffix for suffix in (*formats.TEXT_SUFFIXES, *formats.IMAGE_SUFFIXES, ".xml")
}


class Destination(NamedTuple):
    path: str
    suffix: str  # that stands for the format

    @classmethod
    def parse(cls, text: str, suffixes: Collection[str]) -> Self:
        """Refuse, before any work is done, what a command with these `suffixes` cannot write."""
        name, colon, path = text.partition(":")
        if not (colon and name in (*_SUFFIXES, *(suffix[1:] for suffix in suffixes))):
            found = cls(text, Path(text).suffix.lower())
        elif path in ("", "-"):
            hint = "Is a variable unset? For standard output, use --format."
            raise Fault.BAD_OPTION(f"--output {text} names no file.", hint)
        else:
            found = cls(path, _SUFFIXES.get(name, f".{name}"))
        if found.suffix not in suffixes:
            raise Fault.UNWRITABLE(
                "--output cannot write this kind of file.",
                f"This command writes: {', '.join(suffixes)}. "
                "The suffix picks the format, or a prefix does, as in markdown:FILE.",
                Place(text),
            )
        if found.suffix in formats.IMAGE_SUFFIXES:
            with needs_extra("plot", f"writing {found.path}"):
                import_module("matplotlib")
        return found

    def write(self, report: Report, precision: int) -> None:
        with staged(self.path) as file:
            file.write(formats.as_file(report, self.suffix, precision))
