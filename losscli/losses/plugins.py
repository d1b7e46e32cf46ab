"""Losses of the user's own, from files and from installed packages."""

import os
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from types import ModuleType

from losscli.core.errors import Fault, InputError, Place
from losscli.losses import registry
from losscli.losses.base import Loss

ENTRY_POINTS = "losscli.losses"
MODULE_PREFIX = "losscli_plugin_"


def load_files(paths: Iterable[str | os.PathLike[str]]) -> None:
    """Run each Python file, so that it registers its losses."""
    for path in map(Path, paths):
        module = ModuleType(MODULE_PREFIX + bytes(path.absolute()).hex())
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        with _blaming(str(path), "the plug-in could not be loaded"):
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        if module.__name__ not in registry.plugin_modules():
            raise Fault.BAD_PLUGIN(
                "the plug-in registers no loss.",
                "Put @losscli.register above the class.",
                Place(str(path)),
            )


@contextmanager
def confined(paths: Sequence[str]) -> Iterator[None]:
    """Make the losses of these files known within, and not after."""
    if paths:
        load_installed()  # which happens only once, so it must not be undone
    with registry.restoring() if paths else nullcontext():
        load_files(paths)
        yield


@cache
def load_installed() -> None:
    """Import what packages advertise under the entry-point group."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS):
        with _blaming(entry.value, f"the installed plug-in {entry.name} could not be loaded"):
            entry.load()


def loss_of(spec: str | Loss) -> Loss:
    """Parse a spec. Installed plug-ins are slow to find, so a known name spares that."""
    if isinstance(spec, Loss):
        return spec
    if not registry.is_known(spec):
        load_installed()
    return registry.parse(spec)


def loaded_files() -> list[ModuleType]:
    return [module for name, module in sys.modules.items() if name.startswith(MODULE_PREFIX)]


@contextmanager
def running(loss: Loss) -> Iterator[None]:
    """Report an exception in a plug-in's formula as its fault, and not as a bug in losscli."""
    if registry.is_built_in(type(loss)):
        yield
        return
    module = type(loss).__module__
    origin = getattr(sys.modules.get(module), "__file__", None) or module
    with _blaming(origin, f"the plug-in loss {loss.name} failed"):
        yield


@contextmanager
def _blaming(origin: str, problem: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == origin]
        cause = f"{type(error).__name__}: {error}"
        cause = f"{error.problem} {error.hint}".strip() if isinstance(error, InputError) else cause
        place = Place(origin, lines[-1] if lines else None)
        raise Fault.BAD_PLUGIN(f"{problem}: {cause}", place=place) from error
