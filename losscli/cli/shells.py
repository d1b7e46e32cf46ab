"""click's shell completion, with what bash and fish need for `huber:k=auto` and `a,b`."""

import os
import re

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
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


class _Fish(FishComplete):
    """click's own script splits each offer at every comma, and so loses all but a list's start."""

    source_template = """\
function %(complete_func)s
    set -l words (commandline -cp | string collect)
    set -l typed (commandline -ct)
    set -l option (string match --regex -- '^--[^=]*=' "$typed")
    for offer in (env %(complete_var)s=fish_complete COMP_WORDS=$words COMP_CWORD="$typed" \\
            %(prog_name)s)
        set -l parts (string split --max 1 , -- $offer)
        if test $parts[1] = file
            string join \\n -- "$option"(__fish_complete_path $parts[2])
        else
            string join \\n -- "$option$parts[2]"
        end
    end
end

complete --no-files --command %(prog_name)s --arguments "(%(complete_func)s)"
"""

    def format_completion(self, item: CompletionItem) -> str:
        """Return one line, in which a tab comes before any description."""
        description = " ".join((item.help or "").split())
        return f"{item.type},{item.value}\t{description}".removesuffix("\t")


def complete(group: click.Group, variable: str) -> None:
    """Print a shell's script, or the completions that it asks for."""
    add_completion_class(_Bash)
    add_completion_class(_Fish)
    if shell_complete(group, {}, "losscli", variable, os.environ[variable]):
        raise Fault.BAD_OPTION(f"{variable} takes bash_source, zsh_source or fish_source.")
