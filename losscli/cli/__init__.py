"""The command line: a thin layer, and the one place where errors become exit codes."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import click

from losscli import __version__
from losscli.cli.commands import COMMANDS, Purpose
from losscli.cli.stderr import make_harmless, say
from losscli.core.errors import Fault, InputError, Place, quoted, suggestion
from losscli.core.system import command_line, is_closed_pipe

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

GATE_FAILED, BAD_INPUT, BUG, INTERRUPTED = 1, 2, 3, 130
_COMPLETION = "_LOSSCLI_COMPLETE"
_QUESTIONS = {name: each.question for name, each in COMMANDS.items()} | {
    "help": "What does this command take?"
}


class _Stopped(KeyboardInterrupt):
    """A signal to end, raised as Ctrl-C is, so that drafts are removed on the way out."""

    def __init__(self, number: int) -> None:
        self.code = 128 + number


class _Commands(click.Group):
    """Imports only the command that runs, as a small run is mostly import time."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_QUESTIONS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return super().get_command(ctx, cmd_name)
        from losscli.cli.adapter import click_command

        return click_command(cmd_name, COMMANDS[cmd_name])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not (args[0] in _QUESTIONS or args[0].startswith("--") or ctx.resilient_parsing):
            raise _no_such_command(args)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for purpose in Purpose:
            names = [name for name, each in COMMANDS.items() if each.purpose is purpose]
            with formatter.section(purpose.value):
                formatter.write_dl([(name.ljust(width), _QUESTIONS[name]) for name in names])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)  # the only two options are in the text

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        return [*_commands(incomplete), *click.Command.shell_complete(self, ctx, incomplete)]


def _commands(typed: str) -> list["CompletionItem"]:
    from click.shell_completion import CompletionItem

    return [
        CompletionItem(name, help=x) for name, x in _QUESTIONS.items() if name.startswith(typed)
    ]


def _no_such_command(words: Sequence[str]) -> InputError:
    name, nearest = words[0], suggestion(words[0], _QUESTIONS)
    if name == "-" or set(name) & set("./") or os.path.lexists(name):
        problem = f"a command must come before {quoted(name)}."
        error = Fault.BAD_OPTION(problem)
        error.tries = [command_line(["losscli", "diagnose", *words])]
        return error
    return Fault.BAD_OPTION(
        f"there is no command {quoted(name)}.{nearest}", f"The commands are {', '.join(COMMANDS)}."
    )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="losscli", message="%(prog)s %(version)s")
def group() -> None:
    """\b
    Example: losscli compute --loss hinge preds.csv labels.csv

    How wrong is the model, on which rows, why, and should CI fail? After a command, -h shows its
    common options and --help all of them. See also --version.
    """


@group.command("help")
@click.argument("command", required=False, shell_complete=lambda _, __, typed: _commands(typed))
def _help(command: str | None) -> None:
    """Show the help of losscli, or of COMMAND."""
    if command is not None and command not in _QUESTIONS:
        raise _no_such_command([command])
    with group.make_context("losscli", [*filter(None, [command]), "--help"]) as context:
        group.invoke(context)


def run(arguments: Sequence[str]) -> int:
    """Return the exit code. click's `main` would exit 1 on errors, which means a failed gate."""
    try:
        if os.environ.get(_COMPLETION):
            from losscli.cli.shells import complete

            complete(group, _COMPLETION)
            return 0
        with group.make_context("losscli", [*arguments] or ["--help"]) as context:
            return GATE_FAILED if group.invoke(context) is False else 0
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "losscli"
        return _refuse(Fault.BAD_OPTION(error.format_message(), f"See {path} --help."))
    except InputError as error:
        return _refuse(error)
    except MemoryError:
        hint = "Shuffled ids, k=auto, median-ae, AUC and --quantiles keep something of every row."
        return _refuse(Fault.OVER_LIMIT("there is not enough memory.", hint))
    except _Stopped as stopped:
        return stopped.code
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        if is_closed_pipe(error) and not error.filename:
            return 0  # only --help gets here, as reports outlive a closed pipe by themselves
        place = Place(str(error.filename)) if error.filename else None
        return _refuse(Fault.UNREADABLE(f"{error.strerror or error}.", "", place))
    except Exception:
        traceback.print_exc()
        click.echo("This is a bug in losscli. Please report it, with the lines above.", err=True)
        return BUG


def _refuse(error: InputError) -> int:
    for each in (error, *error.others):
        say(f"Error: {each.headline} [{each.code}]")
        for line in filter(None, [each.hint, *each.details]):
            say(f"  {line}")
        for line in each.to_paste:
            say(f"  {line}", wraps=False)  # a broken line could not be choosing
    return BAD_INPUT


def _stop(number: int, _: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)  # a shell passes on the hang-up that the terminal sent
    raise _Stopped(number)


def main() -> NoReturn:
    """Run as the whole process, which may then be tuned in ways that a library must not be."""
    # OpenBLAS starts threads that spin on the cores that the parser wants.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # One allocator for Arrow, numpy and Python lets each reuse what the others have freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imports make many objects and no garbage; collecting them would be a tenth of a small run.
    gc.set_threshold(200_000)
    # Freeing one large buffer makes glibc reuse the blocks' memory, not map it afresh for each.
    bytes(16 << 20)
    make_harmless()
    for number in (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")):
        if signal.getsignal(number) is signal.SIG_DFL:  # as it is not under nohup
            signal.signal(number, _stop)
    code = run(sys.argv[1:])
    gc.freeze()  # or the collector would go through every object once more at exit
    sys.exit(code)
