"""Refuse a baseline of another test set, or of other settings: its values would mean nothing."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import NamedTuple

from losscli.commands.check.baseline import SAVE_AGAIN, Baseline, Settings
from losscli.commands.compute.result import ComputeResult
from losscli.core import kinds
from losscli.core.errors import Fault, Place, counted, listed, quoted
from losscli.core.names import folded, label_key
from losscli.core.notes import Note, Remark
from losscli.scoring.fingerprint import Fingerprints
from losscli.scoring.plan import Plan
from losscli.tables.selection import named


class _Difference(NamedTuple):
    problem: str
    remedy: str  # what to do if the baseline is right, as the start of a sentence


def require_comparable(
    baseline: Baseline, result: ComputeResult, plan: Plan, expect_rows: int | None
) -> list[Note]:
    """Refuse a run that differs from its baseline in anything that the baseline records.

    Return notes on what could not be compared. Expecting another count of rows announces another
    test set, which is then held only to the settings.
    """
    is_resized = expect_rows not in (None, baseline.rows) and result.rows != baseline.rows
    # Tokens are known by their texts only where a loss reads those.
    is_hashed_alike = baseline.counts_bytes == any(m.loss.is_per_byte for m in baseline.measures)
    saved = baseline.fingerprints if is_hashed_alike and not is_resized else None
    now = Settings.of(asdict(result.read))
    differences = [
        *_in_filters(baseline.settings, now),
        *_in_samples(baseline.settings, now),
        *_in_weights(baseline.settings, now, by_name=not (saved and saved.weights)),
        *_in_target_columns(baseline.settings, now, plan, by_name=saved is None),
        *_in_positive_classes(baseline, now, result),
        *_in_levels(baseline, now),
    ]
    if not is_resized:
        differences += _in_size(baseline, result)
    if saved and result.fingerprints:
        differences += _in_rows(saved, result.fingerprints)
    if differences:
        problem, remedy = differences[0]
        raise Fault.BAD_BASELINE(problem, f"{remedy}, or {SAVE_AGAIN}", Place(baseline.file))
    if is_resized:
        rows = counted(baseline.rows, "row")
        return [Remark.BASELINE_ROWS(f"The baseline scored {rows}, and this run {result.rows:,}.")]
    if saved and saved.ids and result.fingerprints and not result.fingerprints.ids:
        message = "The baseline's rows had ids, and these have none, so ids were not compared."
        return [Remark.BASELINE_WITHOUT_IDS(message)]
    return []


def _in_filters(before: Settings, now: Settings) -> Iterator[_Difference]:
    if set(map(_parts_of, before.where)) != set(map(_parts_of, now.where)):
        problem = f"its --where was {_all(before.where)}, but this run's is {_all(now.where)}."
        yield _Difference(problem, "Use the same --where")


def _in_samples(before: Settings, now: Settings) -> Iterator[_Difference]:
    if folded(before.per or "") != folded(now.per or ""):
        problem = f"its --per was {before.per or 'none'}, but this run's is {now.per or 'none'}."
        yield _Difference(problem, "Use the same --per")


def _parts_of(condition: str) -> tuple[str, str, frozenset[str]]:
    """Split a --where into its column, its operator and its values, whose order means nothing."""
    parts = re.split(r"([<>!=]+)", condition, maxsplit=1)
    column, operator, values = parts if len(parts) > 1 else (condition, "", "")
    return column.strip(), operator, frozenset(map(str.strip, values.split(",")))


def _in_weights(before: Settings, now: Settings, by_name: bool) -> Iterator[_Difference]:
    """Compare the options. The column's name counts only where its values cannot be compared."""

    def by_key(weights: Mapping[str, float]) -> dict[str, float]:
        return {label_key(label): weight for label, weight in weights.items() if weight != 1}

    was, current = folded(before.weight or ""), folded(now.weight or "")
    is_same_column = was == current if by_name else bool(was) == bool(current)
    if not is_same_column or by_key(before.class_weight) != by_key(now.class_weight):
        pairs = ",".join(f"{label}={weight:g}" for label, weight in before.class_weight.items())
        given = {"--weight": before.weight, "--class-weight": pairs}
        used = " ".join(f"{option} {value}" for option, value in given.items() if value)
        problem = f"it was made with other weights: {used or 'none'}."
        yield _Difference(problem, "Weigh the rows in the same way")


def _in_target_columns(
    before: Settings, now: Settings, plan: Plan, by_name: bool
) -> Iterator[_Difference]:
    """Compare the targets' names. A column may be renamed where its values can be compared."""
    scored = set(map(folded, now.targets))
    unscored = [name for name in before.targets if folded(name) not in scored]
    is_passed_over = any(named(plan.target_head.columns, name) for name in unscored)
    is_renamed = not scored <= set(map(folded, before.targets))
    has_other_count = before.outputs and now.outputs and len(before.outputs) != len(now.outputs)
    if has_other_count or (unscored and is_renamed and (by_name or is_passed_over)):
        was, current = listed(sorted(before.targets)), listed(sorted(now.targets))
        yield _Difference(f"it scored {was}, but this run {current}.", "Score the same targets")


def _in_positive_classes(
    baseline: Baseline, now: Settings, result: ComputeResult
) -> Iterator[_Difference]:
    """Compare the class of a lone score column, and that of each score such as f1."""
    pairs = [(baseline.settings.scored_classes, now.scored_classes)]
    for saved, loss in zip(baseline.positives, result.losses, strict=True):
        if saved and loss.positive:
            pairs.append(((saved,), (loss.positive,)))
    for was, current in pairs:
        if was and not set(map(label_key, current)) <= set(map(label_key, was)):
            problem = f"its positive class was {_all(was)}, but this run's is {_all(current)}."
            yield _Difference(problem, "Score the same class")


def _in_levels(baseline: Baseline, now: Settings) -> Iterator[_Difference]:
    """Compare the levels of quantiles. An interval's level is a parameter, and so is reused."""
    for measure, params in zip(baseline.measures, baseline.params, strict=True):
        takes_levels = measure.is_of_one_quantile or measure.loss.kind == kinds.QUANTILES
        if not takes_levels or "level" in params:
            continue
        saved = [params["q"]] if "q" in params else list(baseline.settings.levels)
        scored = [measure.stated_level] if measure.written else list(now.levels or [0.5])
        if saved != scored:
            was, current = (listed(map("{:g}".format, each), 30) for each in (saved, scored))
            yield _Difference(
                f"its {measure.loss.name} is at the levels {was}, but this run's at {current}.",
                "Score the same levels",
            )


def _in_size(baseline: Baseline, result: ComputeResult) -> Iterator[_Difference]:
    if result.rows != baseline.rows:
        yield _Difference(
            f"it scored {counted(baseline.rows, 'row')}, but this run {result.rows:,}.",
            "Predict the same rows. If the test set has changed, state its size with --expect-rows",
        )
    by_token = [each.label for each in baseline.measures if not each.loss.is_per_byte]
    if by_token and not result.read.targets and baseline.positions not in (None, result.positions):
        yield _Difference(
            f"it scored {baseline.positions:,} tokens, but this run {result.positions or 0:,} "
            f"on as many rows. With another tokenizer, {by_token[0]} cannot be compared.",
            "Use --loss bits-per-byte",
        )


def _in_rows(saved: Fingerprints, now: Fingerprints) -> Iterator[_Difference]:
    """Compare the fingerprints that both have."""
    if saved.targets != now.targets:
        yield _Difference("it was made with other targets than this run's.", "Score the same rows")
    if saved.weights and saved.weights != now.weights:
        problem = "it was made with other weights on these targets."
        yield _Difference(problem, "Weigh the rows in the same way")
    # Either run may have an id column that the other lacks.
    if not (set(saved.ids) <= set(now.ids) or set(now.ids) <= set(saved.ids)):
        yield _Difference(
            "it was made with other ids, or with other targets for these ids.",
            "Score the same rows, with --id to name what identifies them",
        )
    if saved.history and now.history and saved.history != now.history:
        yield _Difference("it was made with another history.", "Give the same --history")


def _all(texts: Iterable[str]) -> str:
    return listed(map(quoted, texts)) or "none"
