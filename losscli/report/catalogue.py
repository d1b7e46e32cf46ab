"""The report of `list`."""

from collections.abc import Iterator

from losscli.engine.catalogue import Catalogue, ListedLoss
from losscli.losses.base import spelled
from losscli.report.model import Part, Report, Table, Text


def report(result: Catalogue) -> Report:
    losses = result.losses
    main = Table(
        None,
        ("name", "input", "formula", "reduction", "params"),
        [(each.name, each.input, each.formula, each.reduction, _defaults(each)) for each in losses],
    )
    if len(losses) == 1:
        return Report(result, [Text(losses[0].name, "strong"), *details(losses[0])], main)
    cells = [
        (each.name, ", ".join(each.params), _first_sentence(each.description)) for each in losses
    ]
    overview = Table("Losses", ("name", "parameters", "what it is"), cells)
    hint = Text("losscli list NAME shows the formula, and the spec that equals each framework's.")
    return Report(result, [overview, hint], main)


def details(loss: ListedLoss) -> Iterator[Part]:
    yield Text(loss.description)
    facts = [("a row", loss.formula), ("the value", f"the {loss.reduction} over the rows")]
    facts.append(("input", loss.input))
    facts += [(side, f"must be {domain}") for side, domain in loss.domain.items()]
    facts += [("also called", ", ".join(loss.aliases))] * bool(loss.aliases)
    yield Table(None, (), facts)
    if loss.params:
        cells = [
            (
                f"{key} (or {each.alias})" if each.alias else key,
                spelled(each.default),
                f"{each.help} Takes {each.accepts}.".lstrip(),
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
