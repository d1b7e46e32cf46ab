"""Arithmetic written out for a person to follow."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from losscli.core.records import record

MAX_WRITTEN_TERMS = 10
GRADIENT = "gradient"  # the name of the step that ends in it
_SYMBOL = re.compile(r"\b[A-Za-z_]\w*")


@record
class Term:
    """One line of arithmetic: `working` equals `value`, and `reason` says why it applies."""

    label: str
    value: float
    working: str = ""
    reason: str = ""


@record
class Step:
    """`rule` says in symbols or words what the terms do with numbers."""

    name: str
    terms: Sequence[Term]
    rule: str = ""


def given(number: float) -> str:
    """Write a number of the user's as their file has it."""
    return f"{number + 0.0:.15g}"


def derived(number: float) -> str:
    """Write an intermediate result, to as many digits as anyone would copy."""
    return f"{number + 0.0:.6g}"


def probability(log_p: float) -> str:
    """Write a probability from its log. One near 1 is written by what it lacks, as digits count."""
    if -0.001 < log_p < 0:
        return f"1 - {derived(-math.expm1(log_p))}"
    return derived(math.exp(log_p))


def fill(formula: str, numbers: Mapping[str, str]) -> str:
    """Put numbers in place of a formula's symbols, bracketing negative ones where needed."""

    def substitute(symbol: re.Match[str]) -> str:
        number = numbers.get(symbol[0], symbol[0])
        before, after = formula[: symbol.start()].rstrip(), formula[symbol.end() :]
        opens = not before or before[-1] in "(|,"
        needs_brackets = number.startswith("-") and (not opens or after.startswith("^"))
        return f"({number})" if needs_brackets else number

    return _SYMBOL.sub(substitute, formula)


def abridged(operands: Sequence[str], separator: str = " + ") -> str:
    """Write out the operands of a sum or a maximum, unless there are too many to read."""
    if len(operands) > MAX_WRITTEN_TERMS:
        operands = [*operands[:2], "...", operands[-1]]
    return separator.join(operands)


def joined(values: Iterable[float], separator: str = " + ") -> str:
    return abridged([derived(value) for value in values], separator)


def symbols(formula: str) -> set[str]:
    return set(_SYMBOL.findall(formula))


def listing(name: str, labels: Iterable[str], values: Iterable[float], rule: str = "") -> Step:
    """Make a step that shows numbers without working on them."""
    pairs = zip(labels, values, strict=True)
    return Step(name, [Term(label, float(value)) for label, value in pairs], rule)


def averaged(name: str, values: Sequence[float]) -> Step:
    working = f"({joined(values)}) / {len(values)}"
    return Step(name, [Term("", sum(values) / len(values), working)])


def divided_among(things: str, step: Step) -> Iterator[Step]:
    """Go from the slopes of several terms to the gradient of their mean."""
    count = len(step.terms)
    if count == 1:
        yield step
        return
    yield replace(step, name="slopes")
    terms = [
        Term(term.label, term.value / count, f"{derived(term.value)} / {count}")
        for term in step.terms
    ]
    yield Step(GRADIENT, terms, f"divide by {count}, as the loss is the mean over the {things}")
