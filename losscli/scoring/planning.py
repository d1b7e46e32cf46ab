"""Make a plan from the files' first rows, the options and the losses' input kinds."""

import operator
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress, product

import numpy as np

from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.inputs import Kind
from losscli.core.names import TARGETS, is_id_name, label_key
from losscli.core.notes import Note, idle_option
from losscli.roles.classes import ClassList, TwoClasses
from losscli.roles.evidence import FEW_ROWS, Alignment, Candidates, Evidence
from losscli.roles.targets import find_targets
from losscli.roles.words import name_of
from losscli.rows.filters import condition_of, nothing_left, sieves_of
from losscli.rows.groupings import Grouping
from losscli.rows.ids import (
    Ids,
    chosen_ids,
    find_cross_checks,
    infer_ids,
    is_unique_id,
    own_id,
    totals_column,
)
from losscli.rows.order import ids_for_order
from losscli.scoring.plan import Plan, ReadingKey
from losscli.scoring.request import Model, files_of
from losscli.tables.block import Field
from losscli.tables.filtered import Filtered, Sieve, filtered
from losscli.tables.head import Column, Head
from losscli.tables.late import with_late_rows
from losscli.tables.selection import (
    Names,
    matching,
    named,
    select,
    select_among,
    select_one,
    with_usual_name,
)
from losscli.tables.table import Table
from losscli.tasks.arrays.task import Arrays
from losscli.tasks.base import Reading, Scores, Values, place_of
from losscli.tasks.defaults import default_kind
from losscli.tasks.matching import find_reading
from losscli.tasks.options import Options
from losscli.tasks.positions import Positional
from losscli.tasks.quantiles.task import Quantiles, typed_levels
from losscli.tasks.scores.scale import look_like_probabilities
from losscli.tasks.tags import TagScores, TagSets


def plan_tables(
    tables: Sequence[Table],
    models: Sequence[Model],
    kinds: Collection[Kind],
    options: Options,
    has_targets: bool = True,
) -> tuple[list[Table], Plan]:
    """Plan from the first rows and, unless those leave no doubt, from what columns begin later."""
    plan: Plan | None = None
    first: _Rows | None = None
    with suppress(InputError):  # to be raised again, unless the later rows mend it
        first = _Rows(tables, models, options)
        plan = _plan([view.head for view in first.views], first, kinds, has_targets)
    rows = first
    if not (plan and all(reading.is_settled for reading in plan.readings.values())):
        whole = [table.with_keys(table.later_keys()) for table in tables]
        if rows is None or any(map(operator.is_not, whole, tables)):
            rows = _Rows(whole, models, options)
        heads = list(map(with_late_rows, rows.views))
        if plan is None or rows is not first or heads != [view.head for view in rows.views]:
            tables, plan = whole, _plan(heads, rows, kinds, has_targets)
    assert plan is not None
    return _keeping_places(tables, plan.join), plan


def _keeping_places(tables: Sequence[Table], join: Ids | None) -> list[Table]:
    is_by_position = len(tables) > 1 and join is None
    return [table.keeping_places() if is_by_position else table for table in tables]


def _searched(heads: Sequence[Head], models: Sequence[Model]) -> list[Head]:
    """Return the files in the order in which an option's column is looked for."""
    return list(dict.fromkeys([heads[_target_file(heads, models)], *heads]))


def _target_file(heads: Sequence[Head], models: Sequence[Model]) -> int:
    return len(heads) - 1 if len(heads) > files_of(models)[-1] + 1 else 0


class _Rows:
    """The rows that inference may look at: those that --where keeps."""

    def __init__(self, tables: Sequence[Table], models: Sequence[Model], options: Options) -> None:
        self.models, self.options = models, options
        self.views: Sequence[Table] = tables
        self.sieves: tuple[Sieve, ...] = ()
        self.paired: _Files | None = None  # if how rows pair had to be settled first
        heads = [table.head for table in tables]
        for head in heads:
            head.require_rows()
        if not options.where:
            return
        conditions = [condition_of(text, _searched(heads, models)) for text in options.where]
        self.sieves = sieves_of(conditions, heads, None)
        self.views = list(map(Filtered, tables, self.sieves))
        if len(tables) > 1 and all(view.head.rows for view in self.views):
            self.paired = _Files([view.head for view in self.views], self)
            join = self.paired.join
            self.sieves = sieves_of(conditions, heads, join and join.within(heads))
            self.views = filtered(_keeping_places(tables, join), self.sieves)
        if not all(view.head.rows for view in self.views):
            raise nothing_left(conditions, lacks_partners=self.paired is not None)


@np.errstate(all="ignore")
def _plan(heads: Sequence[Head], rows: _Rows, kinds: Collection[Kind], has_targets: bool) -> Plan:
    models, options = rows.models, rows.options
    has_arrays = any(
        column.shape or column.name == "token_logprobs" for head in heads for column in head.columns
    )
    if options.ignore_label and has_targets and not has_arrays:
        heads = _without_ignored_rows(_Files(heads, rows), next(iter(kinds), Kind.LABELS))
    files = _Files(heads, rows)
    kinds = kinds or [default_kind(partial(files.evidence, 0))]
    notes: list[Note] = []
    readings: dict[ReadingKey, Reading] = {}
    for model, kind in product(range(len(models)), kinds):
        is_point = kind is Kind.QUANTILES and models[model].is_point
        evidence = files.evidence(model, Kind.VALUES if is_point else kind)
        evidence = _for_later_model(evidence, readings[0, kind]) if model else evidence
        readings[model, kind] = find_reading(evidence, has_targets, notes)
        _require_same_task(readings[0, kind], readings[model, kind])
    if len({isinstance(reading, Positional) for reading in readings.values()}) > 1:
        raise Fault.BAD_LOSS("these losses read different columns.", "Score them one at a time.")
    later = () if files.target_file else heads[1:]
    repeated = [pair for head in later for pair in _repeated_targets(readings.values(), head)]
    used = {column for reading in readings.values() for column in reading.spoken_for}
    used |= {column for _, field in repeated for column in field.columns}
    own_ids = files.ids.columns if files.ids else [own_id(head, used) for head in heads]
    labels = [
        r.targets.columns[0] for r in readings.values() if r.targets and len(r.targets.names) == 1
    ]
    checks = () if options.by_order else find_cross_checks(heads, used, files.join, labels[:1])
    if options.repeat_ids and files.join:  # the models then pair by their order
        checks += find_cross_checks(heads[: files.target_file or None], used, None, ())
    return Plan(
        heads=tuple(heads),
        model_files=files_of(models),
        target_file=files.target_file,
        options=options,
        readings=readings,
        join=files.join,
        cross_checks=checks,
        repeated_targets=tuple(repeated),
        totals=tuple(totals_column(h, own, used) for h, own in zip(heads, own_ids, strict=True)),
        shown_id=next(filter(None, own_ids), ()),
        has_unique_id=len(heads) == 1 and is_unique_id(heads[0], own_ids[0], bool(options.id)),
        weight=files.weight,
        groups=tuple(_by_class(each, readings[0, next(iter(kinds))]) for each in files.groups),
        cluster=files.cluster,
        shown=select_among(_searched(heads, models), options.show or (), "--show"),
        sieves=rows.sieves,
        options_of_models=tuple(model.option for model in models),
        notes=tuple(dict.fromkeys(notes)),
    )


class _Files:
    """What is settled before any role: the columns that options name, and how rows pair."""

    def __init__(self, heads: Sequence[Head], rows: _Rows) -> None:
        models, options = rows.models, rows.options
        self.heads, self.options = heads, options
        self.target_file = _target_file(heads, models)
        searched = _searched(heads, models)
        self.weight = select_one(searched, options.weight, "--weight") if options.weight else None
        self.groups = tuple(dict.fromkeys(Grouping.of(by, searched) for by in options.by))
        self.cluster = (
            Grouping.of(options.cluster, searched, "--cluster") if options.cluster else None
        )
        asked: list[tuple[Head, Names | None, str]] = [
            (head, options.pred, "--pred")
            if options.pred and not model.columns
            else (head, model.columns, model.option)
            for head, model in zip((heads[i] for i in files_of(models)), models, strict=True)
        ]
        asked.append((heads[self.target_file], options.target, "--target"))
        self._roles = [
            Candidates(
                head,
                head.data,
                tuple(select(head, names, option) if names else ()),
                option,
                names or (),
            )
            for head, names, option in asked
        ]
        self._taken = {column for role in self._roles for column in role.chosen}
        earlier = rows.paired
        self.ids: Ids | None = earlier.ids and earlier.ids.within(heads) if earlier else self._ids()
        self._taken |= {column for own in (self.ids.columns if self.ids else ()) for column in own}
        self.join = self.ids if len(heads) > 1 and not options.by_order else None
        self.alignment = Alignment(heads, self.join)

    def _ids(self) -> Ids | None:
        heads, options = self.heads, self.options
        ids = chosen_ids(heads, options.id) if options.id else None
        if ids is None and len(heads) > 1:
            ids = infer_ids(heads, self._taken)
        if len(heads) > 1 and (ids is None or options.by_order):
            ids = ids_for_order(heads, self._taken, options.by_order) or ids
        return ids

    def evidence(self, model: int, kind: Kind) -> Evidence:
        def is_free(column: Column) -> bool:
            is_id = is_id_name(column.name) and (
                kind in (Kind.VALUES, Kind.QUANTILES) or not _numbers_classes(column)
            )
            return not is_id and column not in self._taken

        own, targets = (
            replace(role, columns=list(filter(is_free, role.columns)))
            for role in (self._roles[model], self._roles[-1])
        )
        # A folder's key is the target only by its name, and row labels are never scores.
        targets = replace(
            targets, columns=[*targets.columns, *with_usual_name(targets.head.folders, TARGETS)]
        )
        own = own.without(column for column in own.columns if column.is_named_index)
        read = [part.column for each in (*self.groups, self.cluster) if each for part in each.parts]
        read += filter(None, [self.weight])
        twins = {twin for c in read for head in self.heads for twin in named(head.columns, c.name)}
        return Evidence(kind, self.options, self.alignment, own, targets, {*read, *twins})


def _by_class(grouping: Grouping, reading: Reading) -> Grouping:
    """Where a row holds several targets, to group by their column is to group the positions."""
    targets = reading.targets.columns if reading.targets and isinstance(reading, Positional) else ()
    if not any(part.column in targets or part.column.shape for part in grouping.parts):
        return grouping
    if len(grouping.parts) > 1 or grouping.parts[0].column not in targets:
        problem = (
            f"{grouping.title} has several values a row, so --by can only take the targets, alone."
        )
        raise Fault.BAD_OPTION(problem)
    return replace(grouping, parts=())


def _numbers_classes(column: Column) -> bool:
    """Tell `label_id` and `pred_id` from the id of a row."""
    name = name_of(column.name)
    is_named = bool(name.words & {"class", "label"}) or name.says_prediction or name.says_truth
    return is_named and (len(column.cells) < FEW_ROWS or not column.is_mostly_distinct)


def _without_ignored_rows(files: _Files, kind: Kind) -> list[Head]:
    """Such rows are often padding, whose scores say nothing about the others'."""
    target, *others = find_targets(files.evidence(0, kind)).columns
    if others:
        return list(files.heads)
    keys = set(map(label_key, files.options.ignore_label))
    is_ignored = np.array([label_key(cell) in keys for cell in target.cells])
    pairs = [files.alignment.rows(head.columns[0], target) for head in files.heads]
    return [
        head.without_rows(set(own[is_ignored[rows]].tolist()))
        for head, (own, rows) in zip(files.heads, pairs, strict=True)
    ]


def _for_later_model(evidence: Evidence, first: Reading) -> Evidence:
    """Where the first model's file holds the targets, a later one's may repeat its layout."""
    own, targets = evidence.predictions, evidence.targets
    true = first.targets.columns if first.targets else ()
    if first.predictions.columns[0] not in targets.head.columns:
        return replace(evidence, earlier=true)
    rest = targets.without(column for field in first.predicted for column in field.columns)
    twins = own.twins(true)
    if len(twins) == len(true) and not any(t.has_fractions > twins[t].has_fractions for t in twins):
        # The twins are the predictions, unless other columns could be. Reading checks them.
        others = own.without([*twins, *own.twins(rest.columns)])
        candidates = others.numeric if first.predictions.numeric else others.columns
        if len(Field.numbers(*candidates).names) >= len(twins):
            evidence = replace(evidence, reserved={*evidence.reserved, *twins})
    return replace(evidence, targets=replace(rest, chosen=true))


def _require_same_task(first: Reading, second: Reading) -> None:
    """Models can be compared only on the same targets, read in the same way."""
    earlier, later = first.predictions.columns[0].file, second.predictions.columns[0].file
    if isinstance(first, Positional) + isinstance(second, Positional) and type(first) is not type(
        second
    ):
        problem = f"it holds {second.read_as}, but {earlier} holds {first.read_as}."
        raise Fault.WRONG_SHAPE(problem, "Save both models alike.", Place(later))
    if first.targets is None or second.targets is None:
        return
    if len({_looks_unlike_logits(first), _looks_unlike_logits(second)} - {None}) > 1:
        raise Fault.UNCLEAR_SCALE(
            "one model's scores look like probabilities and another's like logits, but --from "
            "speaks of all.",
            "Save them alike, or call the logits' column logit and leave --from out.",
            Place(later),
        )
    if set(first.targets.columns) != set(second.targets.columns):
        raise Fault.WRONG_SHAPE(
            f"it predicts {listed(second.targets.names)}, unlike {earlier}.",
            "Both models must be scored on the same targets: see --target and --pred.",
            Place(later),
        )
    if first.names == second.names:
        return
    orders = [list(map(label_key, reading.names)) for reading in (first, second)]
    if _counts_classes(first) and orders[0] != orders[1] and set(orders[0]) == set(orders[1]):
        raise Fault.UNCLEAR_CLASS(
            f"labels count the columns, which are in another order than in {earlier}.",
            "List them in the labels' order with --pred COLUMNS.",
            Place(later),
        )


def _looks_unlike_logits(reading: Reading) -> bool | None:
    """None unless they are read as logits, and there are enough rows to tell."""
    if not isinstance(reading, Scores) or reading.scale != "logits":
        return None
    is_enough = len(reading.predictions.columns[0].present) >= FEW_ROWS
    return look_like_probabilities(reading.predictions, reading.independent) if is_enough else None


def _counts_classes(reading: Reading) -> bool:
    classes = reading.classes if isinstance(reading, Scores) else None
    return isinstance(classes, ClassList) and classes.by_position


def _repeated_targets(readings: Collection[Reading], second: Head) -> list[tuple[Field, Field]]:
    """Find the first model's targets again in the second model's file."""
    predictions = {
        column for reading in readings for field in reading.predicted for column in field.columns
    }
    usual = with_usual_name(second.data, TARGETS)
    pairs = []
    for targets in filter(None, dict.fromkeys(reading.targets for reading in readings)):
        twins = [matching(second, column.option) for column in targets.columns]
        twins = [usual] if twins == [[]] and len(usual) == 1 else twins
        if all(twin and twin[0] not in predictions for twin in twins):
            pairs.append((targets, replace(targets, columns=tuple(twin[0] for twin in twins))))
    return pairs


def idle_options(plan: Plan, aggregates: bool, has_metric: bool) -> Iterator[Note]:
    """Refuse those that show the files to be other than the user thinks, and note the rest."""
    options, readings = plan.options, plan.readings.values()
    scores = [reading for reading in readings if isinstance(reading, Scores)]
    arrays = [reading for reading in readings if isinstance(reading, Arrays)]
    if options.subset and plan.join is None:
        raise Fault.BAD_OPTION("--subset needs two files that share an id.", "Name it with --id.")
    if options.repeat_ids and not plan.join:
        yield idle_option("--repeat-ids", "it is for files that pair on an id")
    if typed_levels(options.levels) and not any(
        kind is Kind.QUANTILES for _, kind in plan.readings
    ):
        yield idle_option("--levels", "no loss here is on quantiles")
    if (options.history is not None or options.series) and not plan.history:
        yield idle_option("--history" if options.series is None else "--series", "it is for mase")
    if options.normalize and not any(
        [*(r.normalize for r in scores), *(r.normalize for r in arrays)]
    ):
        raise Fault.BAD_OPTION(
            "--normalize has nothing to rescale here.",
            "It is for several columns of class probabilities, under a loss such as cross-entropy.",
        )
    if has_metric and (flipped := [reading for reading in scores if reading.is_flipped]):
        raise Fault.UNCLEAR_CLASS(
            f"--positive says that the scores are of class {flipped[0].names[1]}, but they seem to "
            f"be of {flipped[0].names[0]}.",
            "Name the class that they are of. precision, recall and f1 then show both classes.",
            place_of(flipped[0].predictions),
        )
    has_classes = not all(isinstance(reading, Values | Quantiles) for reading in readings)
    has_scale = plan.has_positions or any(reading.scale != "scores" for reading in scores)
    if options.shift and not arrays:
        raise Fault.BAD_OPTION("--shift is for class scores along one sequence, as in [N, T, C].")
    if options.class_axis and not any(reading.axis for reading in arrays):
        yield idle_option(
            "--class-axis", "it is for class scores in an array of three axes or more"
        )
    if options.text and not options.counts_bytes:
        yield idle_option("--text", "it is for bits-per-byte")
    if options.tag_separator and not any(isinstance(r, TagScores | TagSets) for r in readings):
        yield idle_option("--tag-separator", "no loss here takes tags")
    has_positive = any(isinstance(reading.classes, TwoClasses) for reading in scores)
    if options.from_ and not (has_classes if options.from_ == "confidence" else has_scale):
        yield idle_option("--from", "no loss here takes scores as probabilities")
    if options.positive is not None and not (has_positive or (has_metric and has_classes)):
        yield idle_option("--positive", "it is for a single column of class scores")
    if options.classes and not has_classes:
        yield idle_option("--classes", "the losses here are on numbers")
    if options.by_order and len(plan.heads) == 1:
        yield idle_option("--by-order", "there is one file")
    if not options.by:
        for option in compress(("--sort", "--min-rows"), (options.sort, options.min_rows)):
            yield idle_option(option, "it applies to the groups of --by")
    over_rows = {
        "--by": options.by,
        "--weight": options.weight,
        "--class-weight": options.class_weight,
    }
    for option in (option for option, given in over_rows.items() if given and not aggregates):
        yield idle_option(option, "a row's own loss is neither grouped nor weighted")
