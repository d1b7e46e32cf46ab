"""Which columns hold sequences of labels, and whether lists are sequences or sets."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from losscli.core import kinds
from losscli.core.errors import Fault, Place
from losscli.core.names import PREDICTIONS, TARGETS, label_key, whole_number
from losscli.roles.affixes import has_names
from losscli.roles.assignment import Role, Roles
from losscli.roles.evidence import Candidates, Evidence
from losscli.roles.words import name_of
from losscli.tables.block import Field
from losscli.tables.head import ArrayCell, Column
from losscli.tables.selection import undecided, with_usual_name
from losscli.tables.tokens import is_mask
from losscli.tables.values import number_of
from losscli.tasks.classes.entities import is_tag, mark_entities
from losscli.tasks.masking import marks_positions, masks_in
from losscli.tasks.matching import Finder, Query
from losscli.tasks.sequences.lists import Lists, class_named, spelling
from losscli.tasks.sequences.task import SequenceMask, Sequences

_TRIED_CELLS = 3  # which show cheaply that a column holds no lists
_NUMBER_SIGNS = "+-.0123456789"


class _Candidate(NamedTuple):
    """A column of lists or a matrix, with its first rows."""

    field: Field
    first: Lists

    @property
    def column(self) -> Column:
        return self.field.columns[0]

    @property
    def labels(self) -> set[str]:
        return set(self.first.labels) - {""}


def match(query: Query) -> Sequences | None:
    """Match lists on both sides, if --from or their labels show them to be sequences."""
    options, evidence = query.options, query.evidence
    is_stated = options.from_ == "sequences"
    if is_stated and (query.kind != kinds.LABELS or not query.has_targets):
        raise Fault.BAD_OPTION(
            f"--from sequences is for predicted labels, which {query.measure.label} cannot score.",
            "Use accuracy, precision, recall or f1, or leave --from out.",
        )
    if query.kind != kinds.LABELS or not query.has_targets or (options.from_ and not is_stated):
        return None
    _refuse_tags_in_columns(evidence)
    predicted, true = _choices(query, is_stated)
    pairs = [(a, b) for a in predicted for b in true if a.field != b.field]
    if not (pairs and (is_stated or any(_are_sequences(*pair, evidence) for pair in pairs))):
        if is_stated:
            raise Fault.NO_COLUMN(
                "--from sequences needs a list of labels on each side, and these were not found.",
                "Name them with --pred and --target, and what joins them with --tag-separator.",
                Place(evidence.predictions.head.file),
            )
        return None
    own = _only(predicted, "prediction", evidence.predictions)
    other = _only([b for a, b in pairs], "target", evidence.targets)
    names = tuple(map(spelling, options.classes or ()))
    ignored = tuple(class_named(spelling(label), names) for label in options.ignore_label)
    masks = masks_in(query, [*own.field.columns, *other.field.columns])
    words = filter(evidence.holds_tags, evidence.targets.head.data)
    return Sequences(
        predictions=own.field,
        targets=other.field,
        roles=Roles(_role(own, evidence.predictions), _role(other, evidence.targets)),
        names=names,
        has_entities=mark_entities((set(names) or own.labels | other.labels) - set(ignored)),
        is_stated=is_stated,
        goes_by_class=query.goes_by_class(other.field.columns),
        separator=options.tag_separator,
        ignored=ignored,
        positive=options.positive and class_named(spelling(options.positive), names),
        masks=tuple(SequenceMask(_field_of([x.column]), x.meaning, x.is_doubtful) for x in masks),
        words=tuple(words) if evidence.is_one_file else (),
    )


def default_loss(query: Query) -> str | None:
    """Return zero-one for what is said to be sequences. Whole numbers could be counts."""
    return "zero-one" if query.options.from_ == "sequences" else None


def _refuse_tags_in_columns(evidence: Evidence) -> None:
    """Refuse a table whose rows are tagged sentences, of which one column would be scored."""
    own = evidence.predictions
    columns = own.head.data
    if evidence.is_one_file or own.chosen or len(columns) < 2:
        return
    if has_names([column.name for column in columns if not is_tag(column.name)] or [""]):
        return
    if all(all(map(is_tag, column.present)) for column in columns):
        raise Fault.WRONG_SHAPE(
            "each row seems to be a sequence of tags, spread over several columns.",
            'Give each sequence as one cell, as in {"predictions": [["B-PER", "O"], ["O"]]}.',
            Place(own.head.file),
        )


def _choices(query: Query, is_stated: bool) -> tuple[list[_Candidate], list[_Candidate]]:
    """Return the best founded candidates for the predictions, and those for the targets."""
    own, targets = query.evidence.predictions, query.evidence.targets

    @cache
    def candidate(columns: tuple[Column, ...]) -> _Candidate | None:
        return _candidate(columns, query.options.tag_separator, is_stated)

    def among(side: Candidates, columns: Sequence[Column]) -> list[_Candidate]:
        is_matrix = not query.evidence.is_one_file and not has_names([c.name for c in side.columns])
        whole = side.chosen or (tuple(side.columns) if is_matrix else ())
        each = [whole] if whole else [(c,) for c in columns if not marks_positions(c)]
        return list(filter(None, map(candidate, each)))

    worded = [column for column in own.columns if name_of(column.name).hints_at_prediction]
    unnamed = [] if query.evidence.is_one_file else own.columns
    predicted = among(own, with_usual_name(own.columns, PREDICTIONS) or worded or unnamed)
    if not predicted:
        return [], []
    free = [column for column in targets.columns if column not in worded]
    usual = with_usual_name(free, TARGETS)
    # A `label_mask` has a target's word, but is the target only where no other list is.
    has_other_lists = among(targets, [column for column in free if not is_mask(column)])
    if has_other_lists:
        free = [column for column in free if not is_mask(column) or name_of(column.name).says_truth]
    true = among(targets, usual or [c for c in free if name_of(c.name).hints_at_target])
    if not (true or usual):  # a list of words may stand beside the list of their tags
        labels = set().union(*(each.labels for each in predicted))
        true = [x for x in among(targets, free) if 2 * len(x.labels & labels) > len(x.labels)]
    if len(predicted) > 1 and not worded:
        predicted = [a for a in predicted if any(a.column.name == b.column.name for b in true)]
    return predicted, true


def _candidate(
    columns: Sequence[Column], separator: str | None, is_stated: bool
) -> _Candidate | None:
    """Return these columns if their first rows are lists of names or of whole numbers."""
    field, first = _field_of(columns), columns[0]
    if field.numeric:
        is_matrix = len(columns) == 1 or is_stated or not has_names(field.names)
        if not is_matrix or any(c.has_fractions or not c.is_numeric for c in columns):
            return None
        return _Candidate(field, Lists.of_matrix(field.sample))
    tried = Lists.of_cells(first.present[:_TRIED_CELLS], separator)
    if (first.parts and any(first.parts)) or not (tried.sizes >= 0).any() or _has_scores(tried):
        return None
    lists = Lists.of_cells(first.present, separator)
    return None if _has_scores(lists) else _Candidate(field, lists)


def _field_of(columns: Sequence[Column]) -> Field:
    """Return a matrix as numbers, and lists as text, since their lengths may differ."""
    [first, *others] = columns
    is_matrix = others or any(isinstance(cell, ArrayCell) for cell in first.cells[:1])
    return Field.numbers(*columns) if is_matrix else Field.text(first)


def _has_scores(lists: Lists) -> bool:
    numbers = (number_of(label) for label in lists.labels if label[:1] in _NUMBER_SIGNS)
    return any(number and number % 1 > 0 for number in numbers)


def _are_sequences(predicted: _Candidate, true: _Candidate, evidence: Evidence) -> bool:
    """Tell sequences from sets of names, from one-hot or multi-hot rows, and from a table."""
    labels = {label_key(label) for label in true.labels}
    if evidence.holds_tags(true.column) or None in map(whole_number, labels):
        ignored = set(map(spelling, evidence.options.ignore_label))
        every = (predicted.labels | true.labels) - ignored
        return mark_entities(every) or predicted.first.repeats or true.first.repeats
    if labels <= {"0", "1"}:
        return len(set(true.first.sizes.tolist())) > 1
    first = true.field.columns[0]
    is_id = len(first.classes) == len(first.cells) > 2 and first.classes == predicted.column.classes
    return not (is_id and len(true.field.columns) > 1)


def _only(choices: Sequence[_Candidate], role: str, side: Candidates) -> _Candidate:
    columns = list(dict.fromkeys(each.column for each in choices))
    if len(columns) > 1:
        raise undecided(side.head, role, side.option, columns)
    return choices[0]


def _role(found: _Candidate, side: Candidates) -> Role:
    if side.chosen:
        return Role(f"{side.option} names it", side.option, is_stated=bool(side.asked))
    name = name_of(found.column.name)
    is_named = name.hints_at_prediction or name.hints_at_target or side.head.is_in_memory
    why = "it holds sequences, and its name fits" if is_named else "its sequences fit"
    return Role(why, side.option, is_evident=is_named, is_named=is_named or side.option != "--pred")


FINDER = Finder(match, default_loss)
