"""Whether a column that is named like a spread or a bound, such as `pred_var`, is a model."""

from collections.abc import Sequence

import numpy as np

from losscli.core.errors import Fault, Place
from losscli.core.names import TARGETS
from losscli.roles.evidence import FEW_ROWS, is_on_scale
from losscli.stats.agreement import correlation
from losscli.tables.head import Column
from losscli.tables.selection import choosing

_ALSO_MODELS = frozenset({"max", "var"})  # as a vector autoregression is
_FOLLOWS = 0.5  # a correlation with the models that a spread seldom has


@np.errstate(all="ignore")
def is_model_too(column: Column, words: Sequence[str], models: Sequence[Column]) -> bool:
    """Judge a column by its values beside those of the models, or refuse if they do not settle it.

    `words` are those of its name that the models' names lack. A model follows the others and lies
    among them. A spread does neither, and a bound stays on one side of its own model.
    """
    has_two_meanings = set(words) <= _ALSO_MODELS
    if not models or column.parts or set(words) & (TARGETS | {"true"}):
        return False
    if not all(each.is_numeric and not each.parts for each in (column, *models)):
        return has_two_meanings and not column.is_numeric  # predicted labels have no spread
    numbers = np.hstack([each.numbers for each in (column, *models)])
    numbers = numbers[np.isfinite(numbers).all(axis=1)]
    own, others = numbers[:, :1], numbers[:, 1:]
    follows = len(own) >= FEW_ROWS and correlation(own[:, 0], others.mean(axis=1)) > _FOLLOWS
    is_near = is_on_scale(own, others)
    is_below, is_above = (own < others).any(axis=0), (own > others).any(axis=0)
    if not has_two_meanings:
        is_alike = follows and is_near and column.has_fractions == models[0].has_fractions
        if not (is_alike and (is_below & is_above).all()):
            return False
    elif follows and is_near and is_below.any() and is_above.any():
        return True
    elif "var" in words and not (follows or is_near or (own < 0).any()):
        return False
    raise Fault.UNCLEAR_COLUMN(
        f"{column.title} could be a model, or something else that the models put out.",
        "Name the models with --pred.",
        Place(column.file),
        [choosing("--pred", each) for each in ([*models, column], models) if len(each) > 1],
    )
