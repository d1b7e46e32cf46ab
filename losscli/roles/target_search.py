"""The columns that could be the targets, and what the rules and objections work out about them."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from losscli.core.names import TARGETS, label_key
from losscli.roles.evidence import MANY_ROWS, Evidence, Fit, separates
from losscli.roles.score_sets import complete_rows, distributions, families, is_distribution
from losscli.roles.vetoes import Veto, is_bookkeeping, residuals, veto_of
from losscli.roles.words import BOUNDS, name_of
from losscli.stats.agreement import is_calibrated
from losscli.tables.head import Column
from losscli.tables.selection import with_usual_name

MOST_COMPARED = 100
_NEARLY_ALL = 0.9


class TargetSearch:
    """The evidence, sorted for the search for the targets."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.has_classes = evidence.kind.has_classes
        own, columns = evidence.predictions, evidence.targets.columns
        self.named = [  # as a model's
            column
            for column in (*own.chosen, *own.columns)
            if evidence.is_named_prediction(column) and (column.is_numeric or self.has_classes)
        ]
        self.predictions = self._likely_predictions()
        taken = self._taken()
        self.free = [column for column in columns if column not in taken]
        self.serving = list(filter(self._can_serve, self.free))
        self.hot = self._hot_columns() if self.has_classes else []
        usual = with_usual_name(columns, TARGETS)
        self.usual = [column for column in usual if column not in taken and column not in self.hot]
        # Comparing every column with every other is too slow where they are hundreds.
        most = MOST_COMPARED if self.predictions else MOST_COMPARED // 3
        self.compared = self.serving if len(self.serving) <= most else []
        self.errors = list(residuals(evidence, self.predictions, self.serving))
        self.score_sets = cache(self._score_sets)
        self.fit = cache(self._fit)

    def _likely_predictions(self) -> list[Column]:
        """Return the columns that an option, their names or their file show to be a model's."""
        own = self.evidence.predictions
        central = [
            column
            for column in self.named
            if not (is_bookkeeping(column) or name_of(column.name).words & BOUNDS)
        ]
        alone = own.numeric if len(own.numeric) == 1 and not self.evidence.is_one_file else []
        return list(own.chosen) or central or self.named or alone

    def _taken(self) -> set[Column]:
        """Return the columns of the targets' file that are a model's."""
        columns = self.evidence.targets.columns
        taken: set[Column] = set()
        # A file of targets may call them Predicted, as Kaggle's do, if nothing has a better name.
        if self.evidence.is_one_file or with_usual_name(columns, TARGETS):
            taken |= {*self.named, *(c for c in columns if name_of(c.name).says_prediction)}
        if self.has_classes:  # a class may be called y
            labels = {key for c in columns if not c.has_fractions for key in c.classes}
            taken |= {c for c in columns if c.has_fractions and label_key(c.name) in labels}
        return taken

    def _can_serve(self, column: Column) -> bool:
        if not self.has_classes:
            return column.is_numeric
        return bool(column.present) and (column.is_probability or not column.has_fractions)

    def _hot_columns(self) -> list[Column]:
        """Return columns that are one target: `true_a` and `true_b`, beside `p_a` and `p_b`."""
        stems = {name_of(column.name).stem for column in self.named} - {frozenset()}

        def is_label(column: Column) -> bool:
            name = name_of(column.name)
            is_worded = name.says_truth or (name.hints_at_target and bool(name.subject))
            is_score = name.says_score and column.has_fractions
            return name.stem in stems or (is_worded and not is_score)

        hot = [column for column in self.serving if column.is_probability and is_label(column)]
        if self.evidence.kind.has_outputs:  # reading names a stray -1 or 2, or leaves out a total
            stray = [c for c in self.serving if c.is_numeric and name_of(c.name).stem in stems]
            if hot or any(np.isin(c.numbers, (0, 1)).mean() > _NEARLY_ALL for c in stray):
                hot = [column for column in self.serving if column in hot or column in stray]
        if len(hot) < 2:
            return []
        is_one_target = self.evidence.kind.has_outputs or is_distribution(complete_rows(hot)).all()
        return hot if is_one_target else []

    def _score_sets(self, labels: Column) -> list[Sequence[Column]]:
        """Return the sets of class scores that a column's values name or count."""
        if not self.has_classes or labels.has_fractions:
            return []
        own = self.evidence.predictions
        numeric = own.chosen or own.numeric
        named = [members for _, members in families(numeric, labels.classes) if len(members) > 1]
        vectors = [[column] for column in numeric if column.parts]
        return [
            scores
            for scores in (*named, *distributions(numeric), *vectors)
            if any(column.has_fractions for column in scores) and self.evidence.fit(scores, labels)
        ]

    def _fit(self, column: Column) -> Fit:
        """Return the best fit to a column of the predictions or, if none is named, of any other."""
        others = (self.predictions or self.evidence.predictions.columns)[:MOST_COMPARED]
        every = self.score_sets(column) or [[other] for other in others if other is not column]
        return max((self.evidence.fit(each, column) for each in every), default=Fit.UNLIKE)

    @cached_property
    def worded(self) -> list[Column]:
        """The columns whose names hint at a target, without being usual ones."""
        found = []
        for column in self.serving:
            name = name_of(column.name)
            is_score = name.says_score and column.has_fractions and self.has_classes
            if name.hints_at_target and not (is_score or column in self.hot + self.usual):
                found.append(column)
        return found[:MOST_COMPARED]

    @cached_property
    def followed(self) -> list[Column]:
        """The columns that the predictions follow, less those that cannot be the target."""
        return [
            column
            for column in self.compared
            if self.fit(column) is Fit.FOLLOWS
            if self.veto(column) is not Veto.SURE and not self.is_decision(column)
        ]

    def is_calibrated_to(self, column: Column) -> bool:
        """Tell whether some probability of the model has the rate of a column of two classes."""
        scores = [each[-1] for each in self.score_sets(column)] or self.predictions[:3]
        return len(column.classes) == 2 and any(
            is_calibrated(*self.evidence.outcomes(score, column))
            for score in scores
            if score.has_fractions and score.is_probability
        )

    def is_cut_from_score(self, column: Column) -> bool:
        """Tell whether thresholds of a score in the same file give a column's labels."""
        if not self._may_be_derived(column):
            return False
        scores = [c for c in self.predictions[:3] if c.has_fractions and not c.parts]
        return any(separates(score, column) for score in scores)

    def is_decision(self, column: Column) -> bool:
        """Tell whether a column is the top class of the scores beside it, or a threshold of one."""
        if len(column.cells) >= MANY_ROWS and self.is_cut_from_score(column):
            return True
        return self._may_be_derived(column) and any(
            self.evidence.agreement(scores, column) == 1 for scores in self.score_sets(column)
        )

    def _may_be_derived(self, column: Column) -> bool:
        is_beside_scores = self.evidence.is_one_file and self.has_classes
        return is_beside_scores and not name_of(column.name).says_truth

    def veto(self, column: Column) -> Veto:
        """Tell whether a column is something else than a target."""
        veto = veto_of(column, self.predictions, self.errors, self.evidence)
        if not veto and self.compared and self.is_decision(column):
            return Veto.DOUBTFUL
        return veto
