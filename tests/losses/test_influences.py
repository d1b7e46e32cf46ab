"""A score's influences are its derivatives by the rows' weights, for every score that has them."""

import numpy as np
import pytest
from scipy.special import softmax

from losscli.core import kinds
from losscli.core.inputs import Inputs
from losscli.losses import registry
from losscli.losses.metric import Metric, Retained
from losscli.stats.moments import Groups
from losscli.tasks.classes.entities import entities_of

ROWS, STEP = 90, 1e-6  # the scores are rounded, so that some tie
random = np.random.default_rng(0)
labels = random.integers(3, size=ROWS)
shares = softmax(random.normal(size=(ROWS, 3)) + np.eye(3)[labels], axis=1).round(1)
is_first = 1.0 * (labels == 0)[:, None]
numbers = random.normal(5, 2, (ROWS, 2))
NAMES = ("ab", "b", "", "abc")
SETS = tuple(map(frozenset, NAMES))

OF_CLASSES = {
    "three classes": Inputs(shares, labels, ("a", "b", "c")),
    "one column": Inputs(
        shares[:, :1] + 0.2, 1.0 * (labels == 0)[:, None], ("0", "1"), positive="1"
    ),
}
OF_NUMBERS = {"two outputs": Inputs(numbers + random.normal(size=(ROWS, 2)), numbers, ("u", "v"))}
OF_TAGS = Inputs(
    random.integers(4, size=ROWS), labels, tuple("0123"), keys=tuple("0123"), tags=SETS
)
OF_LABELS = Inputs(shares, 1.0 * (random.random((ROWS, 3)) < shares), NAMES[:3], is_multilabel=True)
OF_GRADES = Inputs(shares, labels, ("1", "2", "7"))
OF_TIES = Inputs(shares[:, :1], 1.0 * labels[:, None], ("",))
BIO = ("O", "B-X", "I-Y")
ENTITIES = entities_of(BIO, labels, shares.argmax(axis=1), np.arange(0, ROWS, 9))
OF_ENTITIES = Inputs(shares.argmax(axis=1), labels, BIO, keys=BIO, entities=ENTITIES)


def parsed(*specs):
    return list(map(registry.parse, specs))


SCORES = [
    loss() for loss in registry.declarations() if issubclass(loss, Metric) and loss.has_interval
]
AVERAGES = [
    registry.parse(f"{name}:average={average}")
    for name in ("precision", "recall", "f1", "iou")
    for average in ("micro", "weighted", "macro")
]
CASES = [
    pytest.param(score, inputs, id=f"{score.spec} of {name}")
    for score in (*SCORES, *AVERAGES)
    for name, inputs in (OF_NUMBERS if score.kind == kinds.NUMBERS else OF_CLASSES).items()
]
CASES += [
    pytest.param(score, inputs, id=f"{score.spec} of {name}")
    for name, inputs, scores in (
        ("tags", OF_TAGS, AVERAGES),
        ("several labels", OF_LABELS, [*AVERAGES, *parsed("roc-auc", "average-precision")]),
        ("entities", OF_ENTITIES, AVERAGES),
        ("grades", OF_GRADES, parsed("kappa:weights=linear", "kappa:weights=quadratic")),
        ("ties", OF_TIES, parsed("spearman")),
    )
    for score in scores
]


@pytest.mark.parametrize("groups", [Groups(), Groups(np.arange(ROWS) % 2, 2)], ids=["all", "by"])
@pytest.mark.parametrize(("score", "inputs"), CASES)
@np.errstate(all="ignore")
def test_influences_equal_finite_differences(score, inputs, groups):
    weights, codes = np.random.default_rng(1).uniform(0.5, 2, ROWS), groups.each(ROWS)

    def values(weights):
        return score.figures(score.summarise(inputs, weights, groups), inputs).values

    def slope(row):
        step = STEP * (np.arange(ROWS) == row)
        return (values(weights + step) - values(weights - step))[codes[row]] / (2 * STEP)

    summary = score.summarise(inputs, weights, groups)
    found = score.influences(summary, inputs, [Retained(score.retain(inputs), weights, codes)])
    assert found[:20] == pytest.approx([slope(row) for row in range(20)], abs=1e-7)
