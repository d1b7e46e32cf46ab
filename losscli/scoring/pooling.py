"""Long tables, in which several models answer the same questions and would share one mean."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from losscli.core.errors import Fault, listed
from losscli.core.fixes import Fix
from losscli.core.hashing import Hashes, hashes_of, mixed
from losscli.core.inputs import Integers
from losscli.core.names import is_id_name, usual_form
from losscli.core.records import record
from losscli.rows.groupings import Grouping
from losscli.tables.block import Block, Field, ids_of
from losscli.tables.head import Column

_QUESTIONS = frozenset({"ds", "problem", "prompt", "qid", "query", "question", "task"})
_FEWEST_ITEMS = 3  # fewer may be the same for two groups by chance
_SLIPS = 1.1  # so many targets to an id still show that the id decides the target
_MOST_OFFERED = 3


@dataclass
class Answers:
    """Hashes of each row's model, key and target. They join over blocks."""

    names: Counter[str]
    models: list[Hashes]
    keys: list[Hashes]
    items: list[Hashes]  # the key with the target


@record
class Pooling:
    """A column that may name models, and what shows that they were asked the same."""

    model: Column
    key: tuple[Column, ...]
    target: Column | None
    per: Grouping | None

    @classmethod
    def of(
        cls, model: Column, spare: Sequence[Column], target: Column | None, per: Grouping | None
    ) -> Self | None:
        """Return the check, unless nothing could tell that two rows answer one question."""
        if per:
            return cls(model, tuple(part.column for part in per.parts), None, per)
        key = tuple(column for column in spare if column is not model and _names_question(column))
        return cls(model, key, target, None) if key or target else None

    @property
    def fields(self) -> list[Field]:
        """All that `answers` needs."""
        return [Field.text(c) for c in (self.model, *self.key, self.target) if c]

    def answers(self, block: Block) -> Answers:
        """Hash the rows of a block."""
        models = block[Field.text(self.model)]
        keys = hashes_of(ids_of(block, self.key)) if self.key else np.zeros(block.rows, np.uint64)
        items = mixed(keys ^ hashes_of(block[Field.text(self.target)])) if self.target else keys
        return Answers(Counter(models.unique().to_pylist()), [hashes_of(models)], [keys], [items])

    def refuse(self, answers: Answers) -> None:
        """Refuse models that share their questions. A car's or a phone's model shares none."""
        if len(answers.names) < 2:
            return
        models, keys, items = map(np.concatenate, (answers.models, answers.keys, answers.items))
        codes = np.unique(models, return_inverse=True)[1]
        has_one_target = len(np.unique(items)) <= _SLIPS * len(np.unique(keys))
        if (self.key and has_one_target and _share_keys(codes, keys)) or _are_alike(codes, items):
            self._refuse(answers.names)

    def _refuse(self, names: Collection[str]) -> None:
        column = self.model.option
        each = Fix.of("--by", column)
        if self.per:
            each = Fix.of("--per", f"{self.per.option}+{column}") + each
        plain = [name for name in names if name and "," not in name][:_MOST_OFFERED]
        raise Fault.DUPLICATE_ID(
            f"several models ({listed(names, 4)}) have the same samples, and would be pooled.",
            f"Choose one with --where, see each with {each}, or compare them with rank --model "
            f"{column}. To pool them, list them all after --where {column}=.",
            Field.text(self.model).place,
            [Fix.of("--where", f"{column}={name}") for name in plain],
        )


def _names_question(column: Column) -> bool:
    """Tell whether a column says what was asked, unlike an id that a log gives to every row."""
    name = usual_form(column.name)
    is_of_call = name.removesuffix("_id") in ("call", "request", "response", "run", "trace")
    return (is_id_name(name) and not is_of_call) or name in _QUESTIONS


def _share_keys(models: Integers, keys: Hashes) -> bool:
    """Tell whether the model with the second most keys shares over half of them with others."""
    distinct, numbers = np.unique(keys, return_inverse=True)
    owners, own_keys = np.divmod(np.unique(models * len(distinct) + numbers), len(distinct))
    is_shared = np.bincount(own_keys)[own_keys] > 1
    second = np.argsort(np.bincount(owners), kind="stable")[-2]
    return bool(is_shared[owners == second].mean() > 0.5)


def _are_alike(models: Integers, items: Hashes) -> bool:
    """Tell whether every model has the same items, in any order, and few of them repeat."""
    sums = np.zeros(models.max() + 1, np.uint64)
    np.add.at(sums, models, mixed(items.copy()))
    distinct = len(np.unique(items))
    is_varied = distinct >= _FEWEST_ITEMS and 2 * distinct * len(sums) > len(items)
    return is_varied and bool((sums == sums[0]).all())
