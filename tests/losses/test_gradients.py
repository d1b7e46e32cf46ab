"""Gradients, held to torch's autograd and to finite differences of the loss itself."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, softmax

import losscli
from losscli.core import kinds
from losscli.losses import gradients, registry

RECORD = json.loads(Path(__file__).with_name("gradients.json").read_text())
VARIANTS = [
    "smooth-l1:beta=0", "pinball:q=0.9", "tweedie:power=0", "tweedie:power=3", "hinge:over=max",
    "hinge:over=mean,power=2", "hinge:power=0.5,margin=2", "ce:base=2,smoothing=0.1",
    "bce:smoothing=0.1,base=10", "kl:smoothing=0.1", "focal:gamma=0.5", "focal:gamma=0",
    "focal:balance=0.25",
]  # fmt: skip
STATED = {"interval-score": "interval-score:level=0.8"}
SPECS = [
    f"{loss.name}:k=0.7" if "k" in loss.params else STATED.get(loss.name, loss.name)
    for loss in (each() for each in registry.declarations())
    if gradients.has_gradient(loss)
]

RNG = np.random.default_rng(5)
ROWS, STEP = 6, 1e-6
Y = RNG.gamma(3, 2, (ROWS, 3))
MU = Y * RNG.lognormal(0, 0.4, Y.shape)
LOGITS = RNG.normal(0, 2, (ROWS, 3))
LABELS = np.arange(ROWS) % 3


def gradient(**keywords):
    rows = range(1, len(keywords["targets"]) + 1)
    return np.array(
        [x.gradient for x in losscli.explain(**keywords, row=rows, gradient=True).samples]
    )


def named(*names):
    return lambda values: dict(zip(names, values.T, strict=True))


def readings(spec):
    """Yield a matrix, what makes predictions of it, and the other keywords, for every form."""
    loss, one_target = registry.parse(spec), {"targets": Y[:, 0]}
    if loss.kind.has_classes:
        yield from readings_of_classes(loss)
    elif loss.name == "mase":
        yield MU[:, :1], np.array, one_target | {"history": [1.0, 4.0, 2.0]}
    elif loss.kind == kinds.NUMBERS:
        yield MU, np.array, {"targets": Y}
    if loss.kind == kinds.QUANTILES or loss.name == "pinball":
        yield MU[:, :1] + [2, -2, 0], named("q0.9", "q0.1", "q0.5"), one_target
    needs_spread = not loss.kind.has_classes and loss.kind != kinds.NUMBERS
    if needs_spread or spec in ("mse", "pinball:q=0.9"):
        normal = one_target | {"from_": "normal"}
        normal |= {"levels": [0.1, 0.5, 0.9]} if spec == "wis" else {}
        yield MU[:, :2], named("mean", "std"), normal
        yield MU[:, 1::-1], named("variance", "mean"), normal


def readings_of_classes(loss):
    yield LOGITS[:, :1], np.array, {"targets": LABELS % 2, "from_": "logits"}
    if loss.kind != kinds.RAW_SCORES:
        yield expit(LOGITS[:, :1]), np.array, {"targets": LABELS % 2, "from_": "probs"}
    if "balance" in loss.spec:
        return
    three = {"targets": LABELS, "pred": "a,b,c", "classes": "0,1,2"}
    two = {"targets": LABELS % 2, "pred": "a,b", "classes": "0,1"}
    yield LOGITS, named(*"abc"), three | {"from_": "logits"}
    if loss.kind == kinds.PROBABILITIES:
        yield softmax(LOGITS, axis=1), named(*"abc"), three
        yield softmax(LOGITS[:, :2], axis=1), named(*"ab"), two
        yield MU, named(*"abc"), three | {"normalize": True}
    if loss.target_domain is None:
        yield LOGITS, np.array, {"targets": softmax(Y, axis=1), "from_": "logits"}


@pytest.mark.parametrize("spec", SPECS + VARIANTS)
def test_every_gradient_is_the_derivative_of_the_rows_figure(spec):
    forms = list(readings(spec))
    assert forms
    for values, written, keywords in forms:
        # Each row is moved ahead and behind along each column, all in one run.
        width = values.shape[1]
        moves = STEP * np.vstack([np.eye(width), -np.eye(width)])
        moved = np.vstack([values + move for move in moves])
        repeated = keywords | {"targets": np.concatenate([keywords["targets"]] * len(moves))}
        frame = losscli.per_sample(predictions=written(moved), loss=spec, **repeated)
        ahead, behind = frame.iloc[:, -1].to_numpy().reshape(2, width, ROWS)
        found = gradient(predictions=written(values), loss=spec, **keywords)
        np.testing.assert_allclose(found, (ahead - behind).T / (2 * STEP), rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(("spec", "data", "expected"), RECORD["gradients"])
def test_torch(spec, data, expected):
    predictions, targets = RECORD["data"][data]
    from_ = "logits" if "logits" in data else {"normals": "normal"}.get(data)
    found = gradient(predictions=predictions, targets=targets, loss=spec, from_=from_)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-15)


@pytest.mark.parametrize(
    ("spec", "logits", "expected"),
    [
        ("ce", [50, 0], [-np.exp(-50), np.exp(-50)]),
        ("ce", [-1000, 1000], [-1, 1]),
        ("ce", [0, -np.inf], [0, 0]),
        ("focal", [-1000, 1000], [-1, 1]),
        ("focal:gamma=0.5", [1000, -1000], [0, 0]),
        ("hinge", [0, -np.inf], [0, 0]),
    ],
)
def test_extreme_logits_keep_their_digits(spec, logits, expected):
    [found] = gradient(predictions=[logits], targets=[0], loss=spec, from_="logits")
    np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("spec", "predictions", "targets"),
    [
        ("mae", [2, 3], [2, 2]),
        ("pinball:q=0.9", [2, 3], [2, 2]),
        ("hinge", [[2, 1, -4], [2, 1.5, -4]], [0, 0]),
        ("hinge:over=max", [[0, 3, 3], [2, 1, 3]], [0, 0]),
        ("interval-score:level=0.8", {"q0.1": [1, 1], "q0.9": [2, 3]}, [2, 2]),
    ],
)
def test_only_the_row_at_a_kink_is_said_to_be(spec, predictions, targets):
    result = losscli.explain(predictions=predictions, targets=targets, loss=spec, gradient=True)
    assert [sample.is_kink for sample in result.samples] == [True, False]


def residual_loss(function, **members):
    members |= {"name": "own", "formula": "f(r)", "of_residual": lambda _, r: function(r)}
    return losscli.register(type("Own", (losscli.ResidualLoss,), members))()


@pytest.mark.parametrize(
    ("function", "prediction", "target", "expected"),
    [
        (lambda r: np.abs(r) ** 3, 1e9 + 2, 1e9, 12),
        (lambda r: np.abs(r) ** 3, 3e-9, 1e-9, 12e-18),
        (lambda r: 1 - np.exp(-r * r), 1.0001, 1, 2e-4),
        (lambda r: np.maximum(np.abs(r) - 1, 0), 1.000002, 0, 1),
        (lambda r: np.maximum(np.abs(r) - 1, 0), 0.999998, 0, 0),
    ],
)
def test_central_differences_find_their_step(function, prediction, target, expected):
    found = gradient(predictions=[prediction], targets=[target], loss=residual_loss(function))
    np.testing.assert_allclose(found, [[expected]], rtol=1e-5)


def test_central_differences_notice_a_kink():
    loss = residual_loss(lambda r: np.maximum(r, 0) + r * r)
    result = losscli.explain(predictions=[1, 2], targets=[1, 1], loss=loss, gradient=True)
    assert [sample.is_kink for sample in result.samples] == [True, False]


def test_central_differences_refuse_a_jump():
    with pytest.raises(losscli.InputError, match="no finite gradient on row 1"):
        gradient(predictions=[1], targets=[1], loss=residual_loss(lambda r: 1.0 * (r > 0)))


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_note_says_when_a_gradient_is_numerical(is_declared):
    members = {"slope": lambda _, r: 4 * r**3} if is_declared else {}
    loss = residual_loss(lambda r: r**4, **members)
    result = losscli.explain(predictions=[3], targets=[1], loss=loss, gradient=True)
    assert result.samples[0].gradient == pytest.approx([32])
    assert ("numerical-gradient" in {note.code for note in result.notes}) != is_declared


def test_a_plug_in_that_rewrites_a_formula_inherits_no_gradient():
    parent = type(residual_loss(np.square, slope=lambda _, r: 2 * r))
    child = type("Child", (parent,), {"name": "child", "of_residual": lambda _, r: r**4})
    assert gradient(predictions=[3], targets=[1], loss=child())[0] == pytest.approx([32])


def test_a_plug_ins_derivative_by_probabilities_is_taken_through_the_softmax():
    class Miss(losscli.ProbabilityLoss):
        name, formula = "miss", "1 - p[true]"

        def per_sample(self, predicted, target):
            return 1 - target.pick(predicted.p)

        def derivative(self, predicted, target):
            return -target.distribution

    found = gradient(predictions=[[0, 0]], targets=[0], loss=Miss(), from_="logits")
    assert found.tolist() == [[-0.25, 0.25]]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"loss": "zero-one"}, "zero-one has no gradient"),
        ({"loss": ["ce", "roc-auc"]}, "roc-auc has no gradient"),
        ({"loss": "ce:clip=0", "predictions": [0.0, 0.2]}, "no finite gradient on row 1"),
        (
            {"loss": "mse", "predictions": np.zeros((2, 2, 2)), "targets": np.ones((2, 2, 2))},
            "positions",
        ),
        ({"loss": "crps", "predictions": [[3, 1, 2]] * 2, "from_": "samples"}, "by 3 samples"),
        (
            {"predictions": {"a": [1, 0], "b": [0.9, 0.8]}, "pred": "a,b", "from_": "confidence"},
            "by a label and its confidence",
        ),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(losscli.InputError, match=message):
        gradient(**{"predictions": [0.9, 0.2], "targets": [1, 0], "loss": "ce"} | keywords)


@pytest.mark.parametrize("spec", SPECS)
def test_no_built_in_loss_needs_central_differences(spec):
    assert gradients.is_declared(registry.parse(spec))


def test_a_loss_of_predicted_labels_has_none():
    with pytest.raises(losscli.InputError, match="hamming has no gradient"):
        gradient(predictions=[0.9, 0.2], targets=[1, 0], loss="hamming")
