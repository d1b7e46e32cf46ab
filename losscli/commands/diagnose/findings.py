"""The conclusions in words, each with the command that shows more."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from typing import Any, Self

import numpy as np

from losscli.commands.common.verbs import declared
from losscli.commands.compute.command import compute
from losscli.commands.diagnose.baseline import DiagnosedLoss
from losscli.commands.diagnose.calibration import Calibration, ReliabilityBin
from losscli.commands.diagnose.concentration import Concentration
from losscli.commands.diagnose.quantiles import Promises
from losscli.commands.diagnose.rows import HeldRows
from losscli.commands.diagnose.slices import Slice
from losscli.core.errors import counted
from losscli.core.fixes import NO_FIX, Fix
from losscli.core.keywords import (
    FLAG,
    option_name,
    several,
)
from losscli.core.records import record
from losscli.core.system import command_line
from losscli.tables.block import Field

_PRESENTATION = ("by", "sort", "min_rows")
_MOSTLY = 0.75  # of the gaps between predicted and observed, for one word to describe them
_SLIGHT = 0.01  # a share of the loss or of the targets that is not worth a finding
_LEVEL = "The predictions are too high", "The predictions are too low"
_SPREAD = "The predictions vary too much", "The predictions vary too little"
_CONFIDENCE = "The model is overconfident", "The model is underconfident"


@record
class Finding:
    kind: str
    message: str
    command: str
    share: float = field(repr=False)  # of the loss, which sets the order


@record
class Compute:
    """The `compute` command that reads the same rows in the same way."""

    spec: str
    files: tuple[str, ...]
    options: Fix

    @classmethod
    def of(cls, predictions: Any, targets: Any, spec: str, keywords: Mapping[str, Any]) -> Self:
        """Write out a call's keywords, less those that only arrange a report."""
        sources = {"PREDS": predictions, "TARGETS": targets}
        files = tuple(
            os.fspath(source) if isinstance(source, str | os.PathLike) else name
            for name, source in sources.items()
            if source is not None
        )
        options = NO_FIX
        for name, (keyword, _) in declared(compute).items():
            if name not in keywords or name in _PRESENTATION:
                continue
            if keyword.form is not FLAG:
                for text in _texts(keywords[name], keyword.form.repeats):
                    options += Fix.of(option_name(name), text)
            elif keywords[name]:
                options += Fix.of(option_name(name))
        return cls(spec, files, options)

    def stating(self, settings: Fix) -> Self:
        """Return the command with those of the settings that it does not have yet."""
        stated = [option for option, _ in self.options.options]
        if "--normalize" in stated:
            stated.append("--from")
        return replace(self, options=self.options + settings.without(stated))

    def adding(self, *words: str) -> str:
        """Return the command as text, with these words at its end."""
        start = ["losscli", "compute", "-l", self.spec]
        return command_line([*start, *self.files, *self.options.words, *words])

    def by(self, columns: Field | None, bins: str = "") -> str:
        """Return the command that shows the loss by one column or, of several, its histogram."""
        if columns is None or len(columns.names) > 1:
            return self.adding("--histogram")
        return self.adding("--by", columns.columns[0].option + (bins if columns.numeric else ""))


def _texts(value: Any, repeats: bool) -> list[str]:
    if isinstance(value, Mapping):
        value = [f"{key}={entry}" for key, entry in value.items()]
    texts = list(map(str, several(value)))
    return texts if repeats or not texts else [",".join(texts)]


def no_skill(held: HeldRows, loss: DiagnosedLoss, command: Compute) -> Iterator[Finding]:
    if loss.rival is None or loss.beats_constant is not False:
        return
    is_ahead = loss.value > loss.rival if held.loss.higher_is_better else loss.value < loss.rival
    verdict = "does not significantly beat" if is_ahead else "is no better than"
    own, constant = _told_apart(loss.value, loss.rival, 3)
    message = f"The model {verdict} a constant: {loss.name} is {own} against {constant}."
    if held.is_backwards:
        message += " Its predictions run against the targets, so the classes may be swapped."
    yield Finding("no-skill", message, command.by(held.task.targets, ":q5"), 1.0)


def miscalibrated(
    held: HeldRows, loss: DiagnosedLoss, calibration: Calibration, command: Compute
) -> Iterator[Finding]:
    basis = "" if held.losses.weights is None else ", by weight"
    if not (calibration.is_off and calibration.reliability):
        return
    verdict, example = _pattern(calibration, calibration.reliability, held.has_numbers)
    message, share = f"{verdict}: {example}{basis}.", 0.0
    if not loss.beats_constant and held.is_backwards:  # which no recalibration would mend
        message = f"The probabilities run backwards: {example}{basis}."
    elif calibration.split and loss.value:
        share = calibration.split.miscalibration / loss.value
        message += f" Recalibrating would save up to {percent(share)} of the loss."
    elif temperature := calibration.temperature:
        share = 1 - temperature.loss / temperature.before
        message += f" A temperature of {temperature.value:.3g} would save {percent(share)} of"
        message += " the cross-entropy."
    if 0 < share < _SLIGHT or (not share and _is_slight(calibration.reliability, held)):
        return
    predictions = held.task.predictions
    columns = predictions if len(predictions.names) == 1 else held.task.targets
    yield Finding("miscalibrated", message, command.by(columns, ":q10"), share)


def _is_slight(bins: Sequence[ReliabilityBin], held: HeldRows) -> bool:
    """Tell whether the predictions are off by next to nothing, beside how much the targets vary."""
    predicted, observed, weights = np.array([(b.predicted, b.observed, b.weight) for b in bins]).T
    scale = held.inputs.targets.std() if held.has_numbers else 1
    return bool(np.average(np.abs(predicted - observed), weights=weights) < _SLIGHT * scale)


def broken_promise(held: HeldRows, promises: Promises, command: Compute) -> Iterator[Finding]:
    """Report the interval or quantile that is furthest from its level, if any is significantly off.

    Quantiles that are all off the same way are shifted, whatever that does to the intervals.
    """
    basis = "" if held.losses.weights is None else ", by weight"
    quantiles, intervals = map(promises.broken, (promises.quantiles, promises.intervals))
    sides = {each.observed > each.level for each in quantiles}
    is_shifted = len(sides) == 1 and len(quantiles) > len(promises.quantiles) / 2
    broken = quantiles if is_shifted else intervals or quantiles
    if held.is_exact or not broken:
        return
    worst = max(broken, key=lambda each: abs(each.observed - each.level))
    # Far in a tail, a fraction of a percent may double the misses.
    if abs(worst.observed - worst.level) < min(_SLIGHT, (0.5 - abs(worst.level - 0.5)) / 2):
        return
    is_over, (_, found) = worst.observed > worst.level, _as_percentages(worst.level, worst.observed)
    if broken is intervals:
        message = f"The {100 * worst.level:g}% interval is too {'wide' if is_over else 'narrow'}: "
        message += f"it holds {'about ' * promises.is_long}{found} of the targets"
        spec = f"coverage:level={worst.level:g}"
    else:
        message = f"The {worst.level:g} quantile is too {'high' if is_over else 'low'}: "
        message += f"{found} of the targets are at or below it"
        spec = f"pinball:q={worst.level:g}"
    if promises.is_long:  # whose levels cannot be scored one by one
        shown = command.adding("--worst", "20")
    else:
        shown = replace(command, spec=spec).adding()
    yield Finding("miscalibrated", f"{message}{basis}.", shown, promises.share)


def _pattern(
    calibration: Calibration, bins: Sequence[ReliabilityBin], has_numbers: bool
) -> tuple[str, str]:
    """Name the way in which most of the gaps lean, and quote the bin that shows it best."""
    predicted, observed, weights = np.array([(b.predicted, b.observed, b.weight) for b in bins]).T
    gaps, upwards = weights * (predicted - observed), np.ones(len(bins))
    outwards = np.sign(predicted - np.average(predicted, weights=weights))
    if has_numbers:
        leanings = [(upwards, _LEVEL), (outwards, _SPREAD)]
    elif calibration.judged_class is None:
        leanings = [(upwards, _CONFIDENCE)]
    else:
        leanings = [(upwards, _LEVEL), (outwards, _CONFIDENCE)]
    signs, words = max(leanings, key=lambda leaning: abs(leaning[0] @ gaps))
    net = signs @ gaps
    if words is _CONFIDENCE and calibration.judged_class is not None:
        signs = np.sign(predicted - 0.5)  # a row is confident of whichever class it predicts
    verdict, support = words[int(net < 0)], np.sign(net) * signs * gaps
    if abs(net) < (2 * _MOSTLY - 1) * np.abs(gaps).sum() or support.max() <= 0:
        verdict, support = "The model is miscalibrated", np.abs(gaps)
    example = bins[int((support / np.sqrt(weights)).argmax())]
    if has_numbers:
        said, found = _told_apart(example.predicted, example.observed, 3)
        return verdict, f"where the model says {said}, the mean target is {found}"
    return verdict, _in_shares(example, calibration.judged_class, verdict in _CONFIDENCE)


def _in_shares(example: ReliabilityBin, judged_class: str | None, is_confidence: bool) -> str:
    pair = example.predicted, example.observed
    if judged_class is not None and not is_confidence:
        said, found = _as_percentages(*pair)
        return f"where the model says {said} for class {judged_class}, the true rate is {found}"
    if judged_class is not None and example.predicted < 0.5:
        pair = 1 - example.predicted, 1 - example.observed
    said, found = _as_percentages(*pair)
    return f"where it is {said} sure, it is right {found} of the time"


def outliers(
    held: HeldRows, worst: Concentration | None, command: Compute, unit: str
) -> Iterator[Finding]:
    if not (worst and worst.is_excessive):
        return
    figure = held.loss.per_sample_name or "loss"
    message = (
        f"The worst 1% of {unit}s ({worst.rows:,}) hold {percent(worst.share)} of the {figure}"
    )
    if not held.has_numbers:
        message += ", more than for a calibrated model. Confident mistakes are often wrong labels"
    yield Finding("outliers", f"{message}.", command.adding("--worst", "20"), worst.share)


def weak_slice(
    loss: DiagnosedLoss, slices: Sequence[Slice], command: Compute, unit: str
) -> Iterator[Finding]:
    """Report the weak slices in one sentence, so that the findings fit a screen."""
    if slices:
        value, rest = _told_apart(slices[0].value, slices[0].rest, 3)
        clause = f"{loss.name} is {value} against {rest} elsewhere"
        yield _of_slices("weak", clause, slices, command, unit)


def regressed_slice(
    loss: DiagnosedLoss, slices: Sequence[Slice], command: Compute, unit: str
) -> Iterator[Finding]:
    """Report the slices that are worse than under the old model, in one sentence."""
    if slices and slices[0].old is not None:
        old, new = _told_apart(slices[0].old, slices[0].value, 3)
        clause = f"{loss.name} went from {old} to {new}"
        yield _of_slices("regressed", clause, slices, command, unit)


def _of_slices(
    kind: str, clause: str, slices: Sequence[Slice], command: Compute, unit: str
) -> Finding:
    first, *others = slices
    message = f"Where {' and '.join(first.where)} ({counted(first.rows, unit)}), {clause}."
    if others:
        verb = "is" if len(others) == 1 else "are"
        message += f" There {verb} {counted(len(others), f'more {kind} slice')}."
    conditions = (word for text in first.where for word in ("--where", text))
    shown = command.stating(first.settings).adding(*conditions)
    return Finding(f"{kind}-slice", message, shown, first.share)


def percent(share: float) -> str:
    return f"{100 * share:.{3 if share > 0.99 else 2}g}%"


def _as_percentages(first: float, second: float) -> tuple[str, str]:
    said, found = (f"{100 * float(text):.10g}%" for text in _told_apart(first, second, 2))
    return said, found


def _told_apart(first: float, second: float, least: int) -> tuple[str, str]:
    """Write two numbers with as few digits as show their difference, and neither as a false 1."""

    def suffices(digits: int) -> bool:
        a, b = (float(f"{x:.{digits}g}") for x in (first, second))
        is_faithful = not abs((a - b) - (first - second)) > abs(first - second) / 4
        return is_faithful and (a == 1) == (first == 1) and (b == 1) == (second == 1)

    digits = next(filter(suffices, range(least, 18)), least)
    first, second = (float(f"{x:.{digits}g}") for x in (first, second))
    return f"{first:.{max(digits, 10)}g}", f"{second:.{max(digits, 10)}g}"
