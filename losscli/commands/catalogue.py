"""`list`: which losses exist, with what formula and parameters?"""

from collections.abc import Iterator, Mapping
from dataclasses import field
from itertools import groupby
from typing import Annotated

from losscli.commands.common.shared import Plugins
from losscli.commands.common.verbs import verb
from losscli.core.keywords import (
    NAME,
    Keyword,
    several,
)
from losscli.core.records import record
from losscli.losses import gradients, plugins, registry
from losscli.losses.base import Loss, Reduction, spelled
from losscli.losses.numbers.numeric import MEstimator
from losscli.losses.steps import symbols
from losscli.output.report import Part, Report, Table, Text
from losscli.output.result import Result

_DIRECTIONS = {True: "higher", False: "lower", None: "neither higher nor lower"}
_NOTATION = {
    "r": "r = prediction - target",
    "z": "z is a class's score",
    "p": "p is the predicted probability",
    "t": "t is the target's",
}


@record
class ListedParameter:
    default: float | str
    accepts: str
    help: str
    alias: str | None


@record
class ListedLoss:
    name: str
    aliases: tuple[str, ...]
    description: str
    input: str
    formula: str  # of one row
    gradient: str | None  # its derivative by a prediction; None where it has none
    reduction: str
    higher_is_better: bool | None  # None where neither is
    domain: Mapping[str, str]
    params: Mapping[str, ListedParameter]
    equivalents: Mapping[str, str]
    differences: Mapping[str, str]  # where an equivalent is not exact
    has_classes: bool = field(repr=False)


@record
class Catalogue(Result):
    command = "list"

    losses: tuple[ListedLoss, ...]

    def _report(self) -> Report:
        return _report(self)


@verb
def list_losses(
    *,
    name: Annotated[str | None, Keyword(NAME, "NAME", "The one loss to describe.")] = None,
    plugin: Plugins = (),
) -> Catalogue:
    """Describe every loss, or one."""
    plugins.load_files(several(plugin))
    plugins.load_installed()
    declarations = [registry.find(name.partition(":")[0])] if name else registry.declarations()
    return Catalogue(tuple(_listed(declaration()) for declaration in declarations))


def _listed(loss: Loss) -> ListedLoss:
    domains = {"predictions": loss.prediction_domain, "targets": loss.target_domain}
    tuning = f" k=auto is {loss.tuning:g} times the scale." if isinstance(loss, MEstimator) else ""
    return ListedLoss(
        name=loss.name,
        aliases=loss.aliases,
        description=loss.description() + tuning,
        input=loss.kind.description,
        formula=loss.formula,
        gradient=_gradient(loss),
        reduction=loss.reduction.value,
        higher_is_better=None if loss.ideal_is_between else loss.higher_is_better,
        domain={side: domain.description for side, domain in domains.items() if domain},
        params={
            key: ListedParameter(each.default, each.accepted, each.help, each.alias)
            for key, each in loss.parameters().items()
        },
        equivalents=dict(loss.equivalents),
        differences=dict(loss.differences),
        has_classes=loss.kind.has_classes,
    )


def _gradient(loss: Loss) -> str | None:
    if not gradients.has_gradient(loss):
        return None
    if not gradients.is_declared(loss):
        return "by central differences"
    return loss.gradient_formula or "as the plug-in declares it"


def _report(result: Catalogue) -> Report:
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
    subject = "classes" if loss.has_classes else "numbers"
    is_score = loss.higher_is_better is not False or loss.reduction == Reduction.WHOLE.value
    return f"{'Scores' if is_score else 'Losses'} on {subject}"


def _overview(loss: ListedLoss) -> tuple[str, ...]:
    return loss.name, _first_sentence(loss.description), " ".join(loss.params)


def details(loss: ListedLoss) -> Iterator[Part]:
    yield Text(loss.description)
    has_rows = loss.reduction != Reduction.WHOLE.value
    facts = [("a row" if has_rows else "the value", loss.formula)]
    if loss.gradient:
        facts.append(("its gradient", loss.gradient))
    written = symbols(f"{loss.formula} {loss.gradient}")
    used = [meaning for symbol, meaning in _NOTATION.items() if symbol in written]
    if not loss.has_classes:  # where a z is a normal's, and a t is a time
        used = [_NOTATION["r"]] if "r" in written else []
    if used:
        facts.append(("where", ", ".join(used)))
    if has_rows:
        facts.append(("the value", f"the {loss.reduction} over the rows"))
    facts += [("better", _DIRECTIONS[loss.higher_is_better]), ("input", loss.input)]
    facts += [(side, f"must be {domain}") for side, domain in loss.domain.items()]
    if loss.aliases:
        facts.append(("also called", ", ".join(loss.aliases)))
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
    yield from (Text(f"{name}: {how}") for name, how in loss.differences.items())


def _defaults(loss: ListedLoss) -> str:
    return ",".join(f"{key}={spelled(each.default)}" for key, each in loss.params.items())


def _first_sentence(text: str) -> str:
    return text.partition(". ")[0].removesuffix(".")
