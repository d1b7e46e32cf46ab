"""Which class a label means."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from losscli.core.errors import Fault, InputError, Place, listed, misspelt, quoted, suggestion
from losscli.core.fixes import Fix
from losscli.core.names import (
    NEGATIVES,
    POSITIVES,
    USUAL,
    is_missing,
    label_key,
    usual_form,
    usual_positive,
    whole_number,
)
from losscli.core.notes import Note, Remark
from losscli.core.records import record
from losscli.core.system import shell_quoted
from losscli.roles.affixes import positions_by_name, revealing, splits, stems
from losscli.tables.block import Field
from losscli.tables.head import Column

_MOST_LISTED = 100
_SCORE_WORDS = {
    "class", "is", "label", "logit", "of", "p", "pr", "pred", "predicted", "prediction", "prob",
    "proba", "probabilities", "probability", "probs", "score", "y",
}  # fmt: skip


@record
class ClassList:
    """The class of each score column. Labels either name them, or count them from 0."""

    names: tuple[str, ...]
    by_position: bool

    @cached_property
    def _positions(self) -> dict[str, int]:
        return positions_by_name(self.names)

    def index(self, label: str) -> int | None:
        if self.by_position:
            number = whole_number(label_key(label))
            return number if number is not None and 0 <= number < len(self.names) else None
        found = self._positions.get(label)
        return self._positions.get(label_key(label)) if found is None else found

    def positive(self, stated: str | None) -> str | None:
        """Return the name of the class that --positive states, or else of the conventional one."""
        label = stated or ("1" if self.by_position else usual_positive(self.names))
        index = None if label is None else self.index(label)
        return stated if index is None else self.names[index]

    def unknown(self, label: str, place: Place) -> InputError:
        problem = f"{quoted(label)} is not one of the classes."
        how = "--classes names the class of each prediction column, in order."
        joint = next((mark for mark in "|;" if mark in label), None)
        if joint:
            option = f"--tag-separator {shell_quoted(joint)}"
            hint = f"If it is several tags, add {option}, and use bce, f1 or roc-auc."
        elif self.by_position:
            hint = f"Labels count the {len(self.names)} prediction columns from 0. If not, {how}"
        else:
            ending = suggestion(label, self.names) if whole_number(label) is None else ""
            hint = f"The prediction columns are: {listed(self.names)}.{ending or ' If not, ' + how}"
        return Fault.UNKNOWN_CLASS(problem, hint, place)

    def unused(self, labels: Iterable[str]) -> list[str]:
        """Return the classes that no label names, unless they are the tokens of a vocabulary."""
        if self.by_position and len(self.names) > _MOST_LISTED and self.names[0] == "0":
            return []
        met = set(map(self.index, labels))
        return [name for position, name in enumerate(self.names) if position not in met]


def classes_of(scores: Field, labels: Collection[str], given: Sequence[str] | None) -> ClassList:
    """Name each score column's class, and tell whether the labels use those names."""
    names = scores.names
    if given and len(given) == len(names):
        names = tuple(given)
    elif not all(names):
        return ClassList(_numbers(len(names)), by_position=not any(names))
    else:
        affixes = [affix for affix in revealing(names, labels) if all(map(affix.fits, names))]
        names = tuple(map(affixes[0].stem, names) if affixes else stems(names))
    classes = ClassList(names, by_position=False)
    present = [label for label in labels if not is_missing(label)]
    is_numbered = any(whole_number(label_key(label)) is not None for label in present)
    is_named = any(classes.index(label) is not None for label in present)
    # Where the names are numbers too, a label further down may well name one of them.
    if not is_numbered or is_named or any(whole_number(name) is not None for name in names):
        return classes
    return ClassList(names, by_position=True)


@lru_cache(maxsize=1)
def _numbers(count: int) -> tuple[str, ...]:
    """Return the names 0, 1, 2... They are cached, as a vocabulary has a quarter of a million."""
    return tuple(map(str, range(count)))


def require_fitting_classes(scores: Field, given: Sequence[str]) -> None:
    names, place = scores.names, Place(scores.columns[0].file)
    if len(given) != len(names) or len(set(given)) < len(given):
        problem = f"--classes needs {len(names)} different names, one for each score column."
        raise Fault.BAD_OPTION(problem, f"It has: {listed(given)}.", place)
    own, keys = list(map(label_key, stems(names))), list(map(label_key, given))
    if own != keys and set(own) == set(keys) and not all(map(str.isdigit, own)):
        problem = f"--classes contradicts the columns, which are {listed(names)}."
        hint = "To count the classes in another order, list the columns so in --pred."
        raise Fault.BAD_OPTION(problem, hint, place)


@record
class TwoClasses:
    """The classes of a single score column. The negative one may not have been met yet."""

    positive: str
    negative: str | None
    is_conventional: bool

    @property
    def names(self) -> tuple[str, ...]:
        return (self.negative or f"not {self.positive}", self.positive)

    def index(self, label: str) -> int | None:
        key = label_key(label)
        if key == label_key(self.positive):
            return 1
        if self.negative is not None:
            return 0 if key == label_key(self.negative) else None
        is_negative = key in NEGATIVES if self.is_conventional else not is_missing(label)
        return 0 if is_negative else None

    def unknown(self, label: str, place: Place) -> InputError:
        return Fault.UNKNOWN_CLASS(
            f"{quoted(label)} is neither of the two classes: {listed(self.names)}.",
            "A single score column speaks of two classes. See --positive and --pred.",
            place,
        )

    def audit(self, seen: Mapping[str, int], place: Place) -> Iterator[Note]:
        """Refuse a third class, and note that the positive one never occurs."""
        if len({label_key(label) for label in seen if not self.index(label)}) > 1:
            raise _too_many(list(seen), self.positive, place)
        if not self.is_conventional and not any(map(self.index, seen)):
            nearest = misspelt(self.positive, seen)
            if nearest:
                problem = f"no label is the positive class, {quoted(self.positive)}."
                raise Fault.UNKNOWN_CLASS(problem, f"Did you mean {quoted(nearest)}?", place)
            yield Remark.UNUSED_CLASS(f"No label is the positive class, {quoted(self.positive)}.")


def likely_positive(labels: Collection[str]) -> str:
    """Return the positive class by convention, and else the last by name."""
    return max(labels, key=lambda label: (label_key(label) in POSITIVES, label_key(label)))


def find_positive(
    score: Column, labels: Sequence[str], target: Column, stated: str | None, favoured: str | None
) -> TwoClasses:
    """Find the class that a single score column speaks of. It is seen to rise with `favoured`."""
    place = Place(target.file, column=target.title)
    present = {label_key(label): label for label in reversed(labels) if not is_missing(label)}
    usual = usual_positive(present.values())
    is_conventional = usual is not None
    subject = _named_after(score, target, [*present.values(), *NEGATIVES, "neg", "negative"])
    if stated is None:
        if is_conventional and (subject == usual or not (subject or _hints_at_negative(score))):
            stated = usual
        elif not is_conventional and subject in present.values():
            stated = subject
    if stated is None:
        if len(present) > 2:
            raise _too_many(list(present.values()), None, place)
        choices = [label for label in (subject, favoured) if label in present.values()]
        raise Fault.UNCLEAR_CLASS(
            f"it is not clear which class the scores in {score.title} speak of.",
            f"Say which with --positive LABEL. The labels are: {listed(sorted(present.values()))}.",
            Place(score.file),
            [Fix.of("--positive", label) for label in choices[:1]],
        )
    others = [
        label for label in labels if not is_missing(label) and label_key(label) != label_key(stated)
    ]
    if label_key(stated) not in present and len(present) > 1:
        raise _too_many(list(present.values()), stated, place)
    return TwoClasses(stated, others[0] if others else None, is_conventional and stated == usual)


def refuse_other_positive(
    score: Column, target: Column, two: TwoClasses, favoured: str | None
) -> None:
    """Refuse a --positive where the column is named after the other class, or rises with that."""
    named = _named_after(score, target, two.names)
    rival = named or (None if two.is_conventional else favoured)  # a model may simply be bad
    if rival and two.index(rival) == 0:
        why = "is named after" if named else "rises with"
        raise Fault.UNCLEAR_CLASS(
            f"--positive says that the scores are of class {two.positive}, but {score.title} {why} "
            f"{rival}.",
            "Name the class that they are of; precision, recall and f1 show both classes. If they "
            f"are of {two.positive} all the same, give that with --classes instead.",
            Place(score.file),
        )


def _named_after(score: Column, target: Column, labels: Sequence[str]) -> str | None:
    """Return the label in a name such as `spam` or `prob_spam`, but not in `not_spam`."""
    if usual_form(score.name) in USUAL | _SCORE_WORDS | {"0"}:  # pandas calls a lone column 0
        return None
    allowed = {*_SCORE_WORDS, "target", "", *usual_form(target.name).split("_")}
    by_key = {label_key(label): label for label in reversed(labels)}
    for affix, stem in splits(score.name):
        words = usual_form(" ".join(affix).translate(str.maketrans("()[]=:", "      "))).split("_")
        if label_key(stem) in by_key and set(words) <= allowed:
            return by_key[label_key(stem)]
    return None


def _hints_at_negative(score: Column) -> bool:
    """Tell whether a name, as `output_0` or `prob_not_spam`, may speak of the negative class."""
    words = usual_form(score.name).split("_")
    return len(words) > 1 and (words[-1] == "0" or not {"non", "not"}.isdisjoint(words))


def _too_many(labels: Sequence[str], positive: str | None, place: Place) -> InputError:
    beside = f", of which one is {quoted(positive)}" if positive else ""
    return Fault.UNKNOWN_CLASS(
        f"a single score column needs two classes{beside}, but the labels are: {listed(labels)}.",
        "Check --positive, or name a score column for every class with --pred.",
        place,
    )
