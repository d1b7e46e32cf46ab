"""What is settled before any role: the rows that count, how they pair, and what options name."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from losscli.core.errors import Fault
from losscli.core.kinds import Kind
from losscli.core.names import TARGETS, is_id_name
from losscli.roles.evidence import FEW_ROWS, Candidates, Evidence
from losscli.roles.words import name_of
from losscli.rows.alignment import Alignment
from losscli.rows.filters import condition_of, nothing_left, sieves_of
from losscli.rows.groupings import Grouping
from losscli.rows.ids import Ids, chosen_ids, infer_ids
from losscli.rows.order import ids_for_order
from losscli.scoring.request import Request, files_of
from losscli.tables.filtered import Filtered, Sieve, filtered
from losscli.tables.head import Column, Head
from losscli.tables.selection import Names, named, select, select_one, with_usual_name
from losscli.tables.table import Table

NO_CLUSTERS = "none"  # as --cluster


class FirstRows:
    """The rows that inference may look at: those that --where keeps."""

    def __init__(self, tables: Sequence[Table], request: Request) -> None:
        self.request = request
        self.views: Sequence[Table] = tables
        self.sieves: tuple[Sieve, ...] = ()
        self.paired: Files | None = None  # if how rows pair had to be settled first
        heads = [table.head for table in tables]
        for head in heads:
            head.require_rows()
        if not request.options.where:
            return
        searched = _in_search_order(heads, request)
        conditions = [condition_of(text, searched) for text in request.options.where]
        self.sieves = sieves_of(conditions, heads, None)
        self.views = list(map(Filtered, tables, self.sieves))
        if len(tables) > 1 and all(head.rows for head in self.heads):
            self.paired = Files(self.heads, self)
            join = self.paired.join
            self.sieves = sieves_of(conditions, heads, join and join.within(heads))
            self.views = filtered(keeping_places(tables, join), self.sieves)
        if not all(head.rows for head in self.heads):
            raise nothing_left(conditions, lacks_partners=self.paired is not None)

    @property
    def heads(self) -> list[Head]:
        """The first rows of each file that meet --where."""
        return [view.head for view in self.views]


def keeping_places(tables: Sequence[Table], join: Ids | None) -> list[Table]:
    """Have tables that pair by position keep their empty rows, so that the others stay in step."""
    is_by_position = len(tables) > 1 and join is None
    return [table.keeping_places() if is_by_position else table for table in tables]


class Files:
    """The columns that options name, and the ids that rows pair on."""

    def __init__(self, heads: Sequence[Head], rows: FirstRows) -> None:
        request, options = rows.request, rows.request.options
        self.heads, self.options = heads, options
        self.target_file = _target_file(heads, request)
        self.searched = searched = _in_search_order(heads, request)
        self.weight = select_one(searched, options.weight, "--weight") if options.weight else None
        self.groups = tuple(dict.fromkeys(Grouping.of(by, searched) for by in options.by))
        self.cluster = None
        if options.cluster and options.cluster != NO_CLUSTERS:
            self.cluster = Grouping.of(options.cluster, searched, "--cluster")
        self.per = Grouping.of(options.per, searched, "--per") if options.per else None
        if self.per and self.per.unresolved:
            raise Fault.BAD_OPTION("--per takes no bins at quantiles.", "Give their edges.")
        self._models = []
        for file, model in zip(files_of(request.models), request.models, strict=True):
            if options.pred and not model.columns:
                self._models.append(_candidates(heads[file], options.pred, "--pred"))
            else:
                self._models.append(_candidates(heads[file], model.columns, model.option))
        self._targets = _candidates(heads[self.target_file], options.target, "--target")
        self._taken = {column for role in (*self._models, self._targets) for column in role.chosen}
        earlier = rows.paired
        self.ids: Ids | None = earlier.ids and earlier.ids.within(heads) if earlier else self._ids()
        self._taken.update(*(self.ids.columns if self.ids else ()))
        self.join = self.ids if len(heads) > 1 and not options.by_order else None
        self.alignment = Alignment(heads, self.join)
        if self._has_a_target_a_sample():
            self.options = replace(options, repeat_ids=True)

    def _has_a_target_a_sample(self) -> bool:
        """Tell whether the targets' file has one row for each sample of --per."""
        if not (self.per and self.join and self.target_file):
            return False
        ids = self.join.columns[-1]
        keys = list(zip(*(column.cells for column in ids), strict=True))
        is_by_sample = set(ids) == {part.column for part in self.per.parts}
        return is_by_sample and len(set(keys)) == len(keys)

    def _ids(self) -> Ids | None:
        heads, options = self.heads, self.options
        ids = chosen_ids(heads, options.id) if options.id else None
        if ids is None and len(heads) > 1:
            ids = infer_ids(heads, self._taken)
        if len(heads) > 1 and (ids is None or options.by_order):
            ids = ids_for_order(heads, self._taken, options.by_order) or ids
        return ids

    def evidence(self, model: int, kind: Kind) -> Evidence:
        """Return the columns that are free to be one model's predictions, or its targets."""

        def is_free(column: Column) -> bool:
            is_id = is_id_name(column.name) and not (kind.has_classes and _numbers_classes(column))
            return not is_id and column not in self._taken

        own, targets = self._models[model], self._targets
        # Row labels are never scores, and a folder's key is the target only by its name.
        scores = [column for column in own.columns if is_free(column) and not column.is_named_index]
        true = [*filter(is_free, targets.columns), *with_usual_name(targets.head.folders, TARGETS)]
        return Evidence(
            kind,
            self.options,
            self.alignment,
            predictions=replace(own, columns=scores),
            targets=replace(targets, columns=true),
            reserved=self._reserved,
        )

    @cached_property
    def group_keys(self) -> list[Column]:
        """The columns that --by, --cluster and --per read."""
        groupings = filter(None, [*self.groups, self.cluster, self.per])
        return [part.column for each in groupings for part in each.parts]

    @cached_property
    def _reserved(self) -> set[Column]:
        read = [*self.group_keys, *filter(None, [self.weight])]
        twins = (twin for c in read for head in self.heads for twin in named(head.columns, c.name))
        return {*read, *twins}


def _candidates(head: Head, names: Names | None, option: str) -> Candidates:
    chosen = select(head, names, option) if names else []
    return Candidates(head, head.data, tuple(chosen), option, names or ())


def _target_file(heads: Sequence[Head], request: Request) -> int:
    has_own_file = len(heads) > files_of(request.models)[-1] + 1
    return len(heads) - 1 if has_own_file else 0


def _in_search_order(heads: Sequence[Head], request: Request) -> list[Head]:
    """Return the files in the order in which an option's column is looked for."""
    return list(dict.fromkeys([heads[_target_file(heads, request)], *heads]))


def _numbers_classes(column: Column) -> bool:
    """Tell `label_id` and `pred_id` from the id of a row."""
    name = name_of(column.name)
    is_named = bool(name.words & {"class", "label"}) or name.says_prediction or name.says_truth
    return is_named and (len(column.cells) < FEW_ROWS or not column.is_mostly_distinct)
