"""What holds for every registered loss."""

import pickle
import re

import mpmath as mp
import numpy as np
import pytest
from scipy.special import expit, softmax

import losscli
from losscli.core import kinds
from losscli.losses import gradients, registry
from losscli.losses.metric import Metric

VARIANTS = [
    "huber:k=0.5", "bisquare:k=2", "cauchy:k=2", "andrews:k=0.5", "hampel:k=0.6", "huber:scale=std",
    "pinball:q=0.9", "smooth-l1:beta=0", "tweedie:power=-1", "tweedie:power=0", "tweedie:power=1",
    "tweedie:power=2", "tweedie:power=3", "hinge:over=max,margin=2", "hinge:over=mean,power=2",
    "ce:base=2", "ce:clip=0", "ce:smoothing=0.1", "bce:smoothing=0.1,base=10", "kl:smoothing=0.1",
    "focal:gamma=0.5",
]  # fmt: skip
# The others need tokens, levels, a distribution, a history or masks, and have their own tests.
LOSSES = [
    each()
    for each in registry.declarations()
    if each.kind.has_classes or each.kind == kinds.NUMBERS
    if each.name not in ("bits-per-byte", "mase", "dice-loss")
]
LOSSES += map(registry.parse, VARIANTS)

RNG = np.random.default_rng(11)
Y = RNG.gamma(3, 2, (8, 2)).round(2)
MU = (Y * RNG.lognormal(0, 0.4, Y.shape)).round(2)
LOGITS = np.vstack(
    [
        RNG.normal(0, 3, (3, 3)).round(2),
        [[51, 0, -1], [1000.1, -1000, 1000.3], [0, 5, -1000], [-590, -750, -595], [1, -np.inf, 2]],
    ]
)
LABELS = [0, 1, 2, 0, 1, 2, 1, 0]


def each(condition=lambda loss: True):
    chosen = list(filter(condition, LOSSES))
    return pytest.mark.parametrize("loss", chosen, ids=lambda loss: loss.spec)


def has_rows(loss):
    return not isinstance(loss, Metric)


def datasets(loss):
    """Yield every form of input that the loss takes."""
    if loss.kind == kinds.NUMBERS:
        if loss.name != "cosine":
            yield {"predictions": MU[:, 0], "targets": Y[:, 0]}
        yield {"predictions": MU, "targets": Y}
        return
    yield {"predictions": LOGITS, "targets": LABELS, "from_": "logits"}
    yield {"predictions": LOGITS[:, 0], "targets": [0, 1, 1, 1] * 2, "from_": "logits"}
    if loss.kind == kinds.RAW_SCORES:
        return
    p = expit(LOGITS) if loss.kind == kinds.MULTILABEL else softmax(LOGITS, axis=1)
    yield {"predictions": p, "targets": LABELS, "from_": "probs"}
    yield {"predictions": p[:, 0], "targets": [0, 1, 1, 1] * 2, "from_": "probs"}
    if loss.target_domain is None:
        yield {"predictions": LOGITS, "targets": [[0.25, 0, 0.75]] * 8, "from_": "logits"}


def by_hand(written):
    """Evaluate arithmetic as a reader would, from the digits that are shown."""
    code = re.sub(r"(?<![\w.])(\d[\d.]*(e[-+]\d+)?|inf)", r"mpf('\1')", written)
    code = re.sub(r"\|([^|]+)\|", r"abs(\1)", code).replace("^", "**").replace(" = ", " == ")
    logs = {"ln": mp.log, "log10": mp.log10, "log2": lambda x: mp.log(x, 2)}
    with mp.workdps(400):
        return eval(code, vars(mp) | logs)


@each(has_rows)
def test_a_loss_is_never_negative(loss):
    for data in datasets(loss):
        [result] = losscli.compute(**data, loss=loss).losses
        assert 0 <= result.min < result.max


@each(lambda loss: not loss.params.get("smoothing"))
def test_a_perfect_prediction_costs_nothing_or_scores_1(loss):
    data = {"predictions": Y, "targets": Y}
    if loss.kind != kinds.NUMBERS:
        data = {"predictions": np.where(np.eye(3), 1000.0, -1000.0), "targets": [0, 1, 2]}
        data["from_"] = "logits"
    best = 1 if loss.higher_is_better or loss.name == "perplexity" else 0
    assert losscli.compute(**data, loss=loss).value == best


@each(has_rows)
def test_explain_ends_in_computes_number_by_arithmetic_that_holds(loss):
    for data in datasets(loss):
        worst = losscli.compute(**data, loss=loss).losses[0].worst
        samples = losscli.explain(**data, loss=loss, row=range(1, 9)).samples
        assert {sample.row: sample.steps[-1].values for sample in samples} == {
            row.row: pytest.approx((row.loss,), rel=1e-12, abs=0) for row in worst
        }
        for step in (step for sample in samples for step in sample.steps):
            # Operands show six digits, which a difference of two keeps only as decimals.
            assert_holds(step, slack=1e-6 if step.name == "difference" else 1e-300)


def assert_holds(step, slack):
    for working, value, reason in zip(step.working, step.values, step.reasons, strict=True):
        if working:
            assert float(by_hand(working)) == pytest.approx(value, rel=2e-4, abs=slack), working
        if re.search("[<>]", reason):
            assert by_hand(reason.removeprefix("as ")), reason


@each(gradients.has_gradient)
def test_explain_ends_in_the_gradient_by_arithmetic_that_holds(loss):
    for data in datasets(loss):
        if loss.params.get("clip") == 0 and data["from_"] == "probs":
            continue  # where a probability of 0 is infinitely steep
        for sample in losscli.explain(**data, loss=loss, row=range(1, 9), gradient=True).samples:
            assert sample.steps[-1].values == pytest.approx(sample.gradient, rel=1e-12, abs=0)
            for step in sample.steps:
                assert_holds(step, slack=1e-5)


@each(lambda loss: isinstance(loss, losscli.ResidualLoss))
def test_the_slope_is_the_derivative(loss):
    r = np.linspace(-12, 12, 200)
    rise = loss.of_residual(r + 1e-6) - loss.of_residual(r - 1e-6)
    np.testing.assert_allclose(loss.slope(r), rise / 2e-6, atol=1e-6)


@each()
def test_a_loss_survives_its_spec_and_a_pickle(loss):
    in_full = ",".join(f"{key}={value}" for key, value in loss.params.items())
    assert registry.parse(loss.spec) == registry.parse(f"{loss.name}:{in_full}") == loss
    assert pickle.loads(pickle.dumps(loss)) == loss
