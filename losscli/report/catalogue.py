"""The report of `list`."""

from collections.abc import Iterator
from itertools import groupby

from losscli.core.inputs import Kind
from losscli.engine.catalogue import Catalogue, ListedLoss
from losscli.losses.base import spelled
from losscli.losses.steps import symbols
from losscli.report.model import Part, Report, Table, Text

_NOTATION = {
    "r": "r = prediction - target",
    "z": "z is a class's score",
    "p": "p is the predicted probability",
    "t": "t is the target's",
}


def report(result: Catalogue) -> Report:
    losses = result.losses
    main = Table(
        None,
        ("name", "input", "formula", "reduction", "params"),
        [(each.name, each.input, each.formula, each.reduction, _defaults(each)) for each in losses],
    )
    if len(losses) == 1:
        return Report(result, [Text(losses[0].name, "strong"), *details(losses[0])], main)
    overviews = [
        Table(title, ("name", "what it is", "parameters"), list(map(_overview, found)))
        for title, found in groupby(losses, _family)
    ]
    hint = Text("losscli list NAME shows the formula, and the spec that equals each framework's.")
    return Report(result, [*overviews, hint], main)


def _family(loss: ListedLoss) -> str:
    return "Losses on numbers" if loss.input == Kind.VALUES.value else "Losses on classes"


def _overview(loss: ListedLoss) -> tuple[str, ...]:
    return loss.name, _first_sentence(loss.description), ", ".join(loss.params)


def details(loss: ListedLoss) -> Iterator[Part]:
    yield Text(loss.description)
    facts = [("a row", loss.formula)]
    if used := [
        meaning for symbol, meaning in _NOTATION.items() if symbol in symbols(loss.formula)
    ]:
        facts.append(("where", ", ".join(used)))
    facts += [("the value", f"the {loss.reduction} over the rows"), ("input", loss.input)]
    facts += [(side, f"must be {domain}") for side, domain in loss.domain.items()]
    facts += [("also called", ", ".join(loss.aliases))] * bool(loss.aliases)
    yield Table(None, (), facts)
    if loss.params:
        cells = [
            (
                f"{key} (or {each.alias})" if each.alias else key,
                spelled(each.default),
                f"{each.help} Allowed: {each.accepts}.".lstrip(),
            )
            for key, each in loss.params.items()
        ]
        yield Table(None, ("parameter", "default", "meaning"), cells)
    if loss.equivalents:
        yield Table(None, ("to equal", "use"), list(loss.equivalents.items()))


def _defaults(loss: ListedLoss) -> str:
    return ",".join(f"{key}={spelled(each.default)}" for key, each in loss.params.items())


def _first_sentence(text: str) -> str:
    return text.partition(". ")[0].removesuffix(".")
