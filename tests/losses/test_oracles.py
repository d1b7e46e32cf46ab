"""Every loss against scikit-learn, statsmodels or its textbook formula in mpmath."""

from functools import partial

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from statsmodels.robust import norms, scale

import losscli
from losscli.losses import registry
from losscli.losses.metric import Metric

ROWS = 40
RNG = np.random.default_rng(4)
Y = RNG.gamma(3, 2, (ROWS, 3))
MU = Y * RNG.lognormal(0, 0.5, Y.shape)
LOGITS = RNG.normal(0, 3, (ROWS, 4))
LABELS = np.arange(ROWS) % 4
SOFT = RNG.dirichlet(np.ones(4), ROWS)
WEIGHTS = RNG.uniform(0, 3, ROWS) * (np.arange(ROWS) != 5)
GROUPS = np.where(np.arange(ROWS) < 17, "a", "b")


def close(expected):
    return pytest.approx(float(expected), rel=1e-9, abs=0)


def of_residuals(function):
    def oracle(y, mu, sample_weight):
        losses = np.vectorize(lambda r: float(function(r)))(mu - y)
        return np.average(losses, axis=0, weights=sample_weight).mean()

    return oracle


def by_output(metric):
    def oracle(y, mu, sample_weight):
        pairs = zip(y.T, mu.T, strict=True)
        return np.mean([metric(*pair, sample_weight=sample_weight) for pair in pairs])

    return oracle


def tweedie(power):
    return by_output(partial(metrics.mean_tweedie_deviance, power=power))


ON_NUMBERS = {
    "mse": metrics.mean_squared_error,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "median-ae": metrics.median_absolute_error,
    "mape": metrics.mean_absolute_percentage_error,
    "smape": by_output(
        lambda y, mu, sample_weight: np.average(2 * abs(mu - y) / (y + mu), weights=sample_weight)
    ),
    "msle": metrics.mean_squared_log_error,
    "rmsle": metrics.root_mean_squared_log_error,
    "log-cosh": of_residuals(lambda r: mp.log(mp.cosh(r))),
    "pinball:q=0.9": partial(metrics.mean_pinball_loss, alpha=0.9),
    "smooth-l1:beta=2": of_residuals(lambda r: norms.HuberT(2).rho(r) / 2),
    "smooth-l1:beta=0": metrics.mean_absolute_error,
    "poisson": by_output(metrics.mean_poisson_deviance),
    "gamma": by_output(metrics.mean_gamma_deviance),
    **{f"tweedie:power={power}": tweedie(power) for power in (-1, 0, 1, 1.2, 1.7, 2, 3)},
    "huber:k=2": of_residuals(norms.HuberT(2).rho),
    "bisquare:k=3": of_residuals(norms.TukeyBiweight(3).rho),
    "cauchy:k=2": of_residuals(lambda r: 2 * mp.log(1 + (r / 2) ** 2)),
    "andrews:k=1.5": of_residuals(norms.AndrewWave(1.5).rho),
    "hampel:k=1.5": of_residuals(norms.Hampel(1.5, 3, 6).rho),
}


def of_rows(function):
    def oracle(labels, logits, sample_weight):
        losses = [float(function(*row)) for row in zip(labels, logits, strict=True)]
        return np.average(losses, weights=sample_weight)

    return oracle


def on_probabilities(metric):
    return lambda labels, z, **weight: metric(labels, softmax(z, axis=1), **weight)


def hinge(true, z, margin=1, power=1):
    return sum(max(0, z[j] - z[true] + margin) ** power for j in range(len(z)) if j != true)


def surprise(true, z):
    return mp.log(mp.fsum(map(mp.exp, z))) - z[true]


def one_hot_log_loss(labels, z, sample_weight):
    pairs = zip(np.eye(4)[labels].T, expit(z).T, strict=True)
    return np.mean([metrics.log_loss(*pair, sample_weight=sample_weight) for pair in pairs])


ON_CLASSES = {
    "hinge": of_rows(hinge),
    "hinge:margin=2,power=2,over=mean": of_rows(lambda t, z: hinge(t, z, 2, 2) / 4),
    "hinge:over=max": metrics.hinge_loss,
    "cross-entropy": on_probabilities(metrics.log_loss),
    "cross-entropy:base=2,smoothing=0.2": of_rows(
        lambda t, z: (0.8 * surprise(t, z) + sum(0.05 * surprise(j, z) for j in range(4))) / mp.ln2
    ),
    "binary-cross-entropy": one_hot_log_loss,
    "kl": on_probabilities(metrics.log_loss),
    "focal:gamma=1.5,alpha=0.25": of_rows(
        lambda t, z: 0.25 * (1 - mp.exp(-surprise(t, z))) ** 1.5 * surprise(t, z)
    ),
    "brier": on_probabilities(metrics.brier_score_loss),
    "zero-one": lambda labels, z, **weight: metrics.zero_one_loss(labels, z.argmax(1), **weight),
    "accuracy": lambda y, z, **weight: metrics.accuracy_score(y, z.argmax(1), **weight),
}


def test_every_registered_loss_has_an_oracle():
    tested = {spec.partition(":")[0] for spec in (*ON_NUMBERS, *ON_CLASSES)}
    in_test_scores = {d.name for d in registry.declarations() if issubclass(d, Metric)}
    tested |= {"perplexity", "bits-per-byte"}  # in tests/tasks/test_tokens.py
    tested |= {"wis", "interval-score", "coverage", "mase"}  # in test_forecasts.py
    tested |= {"crps", "gaussian-nll"}  # in tests/tasks/test_normals.py
    tested |= {"pass", "ndcg", "mrr", "map"}  # in test_samples.py
    tested |= {"hamming", "dice-loss"}  # in tests/tasks/test_multilabel.py and test_masks.py
    tested |= {"mean"}  # in tests/tasks/test_grades.py
    tested |= {"cosine"}  # in test_cosine.py
    assert tested == {loss.name for loss in registry.declarations()} - in_test_scores


def assert_agrees(spec, oracle, predictions, targets, is_weighted, **options):
    """Compare the whole and each group."""
    table = pd.DataFrame(predictions).add_prefix("p_").join(pd.DataFrame(targets).add_prefix("t_"))
    [loss] = losscli.compute(
        predictions=table.assign(w=WEIGHTS, g=GROUPS),
        loss=spec,
        pred="p_*",
        target="t_*",
        weight="w" if is_weighted else None,
        by="g",
        **options,
    ).losses

    def expected(rows):
        weights = WEIGHTS[rows] if is_weighted else None
        return close(oracle(targets[rows], predictions[rows], sample_weight=weights))

    assert loss.value == expected(slice(None))
    assert {g.key: g.value for g in loss.groups} == {g: expected(g == GROUPS) for g in "ab"}


weighted = pytest.mark.parametrize("is_weighted", [False, True], ids=["plain", "weighted"])


@weighted
@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("spec", ON_NUMBERS)
def test_losses_on_numbers(spec, outputs, is_weighted):
    assert_agrees(spec, ON_NUMBERS[spec], MU[:, :outputs], Y[:, :outputs], is_weighted)


@weighted
@pytest.mark.parametrize("spec", ON_CLASSES)
def test_losses_on_logits(spec, is_weighted):
    assert_agrees(spec, ON_CLASSES[spec], LOGITS, LABELS, is_weighted, from_="logits")


@pytest.mark.parametrize("spec", [s for s in ON_CLASSES if not s.startswith(("hinge", "binary"))])
@pytest.mark.parametrize("targets", [LABELS, np.eye(4)[LABELS]], ids=["labels", "one-hot"])
def test_probabilities_give_what_their_logits_give(spec, targets):
    result = losscli.compute(predictions=softmax(LOGITS, axis=1), targets=targets, loss=spec)
    assert result.value == close(ON_CLASSES[spec](LABELS, LOGITS, sample_weight=None))


@weighted
@pytest.mark.parametrize(("spec", "own_entropy"), [("cross-entropy", 0), ("kl", 1)])
def test_soft_targets(spec, own_entropy, is_weighted):
    oracle = of_rows(
        lambda t, z: sum(t[j] * (surprise(j, z) + own_entropy * mp.log(t[j])) for j in range(4))
    )
    assert_agrees(spec, oracle, LOGITS, SOFT, is_weighted)


@weighted
@pytest.mark.parametrize(
    ("spec", "oracle"),
    [
        ("cross-entropy", metrics.log_loss),
        ("bce", metrics.log_loss),
        ("focal:gamma=0", metrics.log_loss),
        ("brier", metrics.brier_score_loss),
        ("hinge", lambda y, p, **weight: metrics.hinge_loss(y, p.ravel(), **weight)),
        ("zero-one", lambda y, p, **weight: metrics.zero_one_loss(y, p > 0.5, **weight)),
    ],
)
def test_one_column_is_the_binary_case(spec, oracle, is_weighted):
    assert_agrees(spec, oracle, expit(LOGITS[:, :1]), LABELS % 2, is_weighted, classes="1")


def test_class_weights_weigh_the_rows_of_each_class():
    result = losscli.compute(predictions=LOGITS, targets=LABELS, loss="ce", class_weight={2: 5})
    weights = np.where(LABELS == 2, 5, 1)
    assert result.value == close(ON_CLASSES["cross-entropy"](LABELS, LOGITS, sample_weight=weights))


@pytest.mark.parametrize(
    ("name", "tuning"),
    [("huber", 1.345), ("bisquare", 4.685), ("cauchy", 2.385), ("andrews", 1.339), ("hampel", 2)],
)
@pytest.mark.parametrize(
    ("measure", "spread"), [("mad", partial(scale.mad, center=0)), ("std", partial(np.std, ddof=1))]
)
def test_automatic_k(name, tuning, measure, spread):
    data = {"predictions": MU[:, 0], "targets": Y[:, 0]}
    k = float(tuning * spread(MU[:, 0] - Y[:, 0]))
    [loss] = losscli.compute(**data, loss=f"{name}:scale={measure}").losses
    assert loss.params["k"] == close(k)
    assert loss.value == close(losscli.compute(**data, loss=f"{name}:k={k}").value)


def test_automatic_k_without_a_scale():
    assert losscli.compute(predictions=[1, 2, 3], targets=[1, 2, 3], loss="huber").value == 0
    with pytest.raises(losscli.InputError, match="huber:k=1"):
        losscli.compute(predictions=[1, 2, 9], targets=[1, 2, 3], loss="huber")
