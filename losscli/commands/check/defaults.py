"""How the [defaults] of a file reach each of its checks."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from losscli.commands.check.baseline import load_baseline
from losscli.commands.check.gates import NamedLimit, named_limits
from losscli.commands.check.options import GROUP_LIMITS, LIMITS
from losscli.core.errors import InputError
from losscli.core.keywords import option_name, texts
from losscli.core.names import folded
from losscli.losses import registry

_OF_GROUPS = ("by", "sort", "min_rows")


def with_defaults(
    checks: Sequence[Mapping[str, Any]], defaults: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """Return each check's keywords. Its own replace the defaults', but limits merge by loss.

    A default that is of use only to other checks is left out. One that is of use to none stays,
    to be refused, as it may be a slip.
    """
    completed = [{**defaults, **own} for own in checks]
    keys = [key for key in LIMITS if key in defaults]
    if keys:
        losses = [_losses_of(keywords) for keywords in completed]
        for key in keys:
            stray = _stray_limits(key, defaults, losses)
            for own, keywords, specs in zip(checks, completed, losses, strict=True):
                limits = _merged(key, own, defaults, specs)
                if limits or key not in own:  # an empty list undoes them all
                    limits += [limit for limit in stray if limit not in limits]
                keywords[key] = [f"{name}={value!r}" for name, value in limits]
    if "by" in defaults and any(map(_judges_groups, completed)):
        for own, keywords in zip(checks, completed, strict=True):
            if "by" not in own and not _judges_groups(keywords):
                for key in set(_OF_GROUPS) - own.keys():
                    keywords.pop(key, None)
    return completed


def _stray_limits(
    key: str, defaults: Mapping[str, Any], losses: Sequence[Sequence[str]]
) -> list[NamedLimit]:
    """Return the default limits that are on no loss of the file. `losses` are each check's."""
    if not all(losses):
        return []  # a check whose losses are not yet known inherits them all, and judges them
    in_file = [*texts(defaults.get("loss")), *chain.from_iterable(losses)]
    limits = named_limits(defaults[key], option_name(key))
    return [limit for limit in limits if not _meant_by(limit, in_file)]


def _merged(
    key: str, check: Mapping[str, Any], defaults: Mapping[str, Any], specs: Sequence[str]
) -> list[NamedLimit]:
    """Return a check's own limits under one key, and the defaults' on its other losses."""
    inherited = named_limits(defaults[key], option_name(key))
    if key not in check:
        return [limit for limit in inherited if not specs or _meant_by(limit, specs)]
    own = named_limits(check[key], option_name(key))
    if not own or not all(limit.loss for limit in own):
        return own  # an empty list undoes the defaults, and a bare limit is on the only loss
    default_losses = texts(defaults.get("loss"))
    if len(default_losses) == 1:
        inherited = [NamedLimit(name or default_losses[0], value) for name, value in inherited]
    specs = specs or [limit.loss for limit in (*inherited, *own) if limit.loss]
    taken = {spec for limit in own for spec in _meant_by(limit, specs)}
    kept = []
    for limit in inherited:
        meant = _meant_by(limit, specs)
        if meant and taken.isdisjoint(meant):
            kept.append(limit)
    return [*kept, *own]


def _losses_of(keywords: Mapping[str, Any]) -> tuple[str, ...]:
    """Return a check's specs, or none where only running it can tell what they are."""
    if not keywords.get("loss") and "baseline" in keywords:
        with suppress(InputError, OSError):
            return tuple(each.spec for each in load_baseline(keywords["baseline"], ()).measures)
    return texts(keywords.get("loss"))


def _meant_by(limit: NamedLimit, specs: Sequence[str]) -> list[str]:
    """Return the specs that a limit may be on. One without a name may be on any."""
    return [spec for spec in specs if not limit.loss or _is_name_of(limit.loss, spec)]


def _is_name_of(name: str, spec: str) -> bool:
    """Tell whether a name means a spec. No plug-in is loaded yet, so those go by their spelling."""
    stem = spec.partition(":")[0]
    if not (registry.is_known(name) and registry.is_known(spec)):
        return _plain(name) in (_plain(spec), _plain(stem))
    if ":" not in name and "@" not in name:
        return registry.find(name) is registry.find(stem)
    with suppress(InputError):  # which the check's own run reports
        return registry.parse(name) == registry.parse(spec)
    return True


def _judges_groups(keywords: Mapping[str, Any]) -> bool:
    has_limit = any(keywords.get(key) not in (None, [], {}) for key in GROUP_LIMITS)
    return has_limit or "against" in keywords


def _plain(spec: str) -> str:
    return folded(spec).replace("_", "-")
