"""click's shell completion, with what bash needs for values such as `huber:k=auto`."""

import os
import re

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    add_completion_class,
    shell_complete,
    split_arg_string,
)

from losscli.core.errors import Fault

_BREAKS = re.compile("[:=]+")


class _Bash(BashComplete):
    """bash makes words of `:` and `=`, and replaces only what follows the last of them."""

    source_template = BashComplete.source_template.replace(
        "    return 0\n", "    [[ ${COMPREPLY[0]} == *= ]] && compopt -o nospace\n    return 0\n"
    )
    _kept = ""

    def get_completion_args(self) -> tuple[list[str], str]:
        pieces = [*split_arg_string(os.environ["COMP_WORDS"]), ""]
        words: list[str] = []
        previous = ""
        for piece in pieces[: int(os.environ["COMP_CWORD"]) + 1]:
            is_attached = _BREAKS.fullmatch(piece) or _BREAKS.fullmatch(previous)
            words.append(words.pop() + piece if words and is_attached else piece)
            previous = piece
        value = re.sub("^--[^=]*=", "", words[-1])
        self._kept = re.sub("[^:=]*$", "", value)
        return words[1:-1], words[-1]

    def format_completion(self, item: CompletionItem) -> str:
        """A column's name is escaped twice, as the script's `read` takes one layer off."""
        text = re.sub(r"[^\w@%+=:,./-]", r"\\\\\\\g<0>", item.value.removeprefix(self._kept))
        return f"{item.type},{text}"


def complete(group: click.Group, variable: str) -> None:
    """Print a shell's script, or the completions that it asks for."""
    add_completion_class(_Bash)
    if shell_complete(group, {}, "losscli", variable, os.environ[variable]):
        raise Fault.BAD_OPTION(f"{variable} takes bash_source, zsh_source or fish_source.")
