"""Where the textbook formulas lose their digits in floats, mpmath still has them."""

import math

import mpmath as mp
import numpy as np
import pytest

import losscli


@pytest.fixture(autouse=True)
def _many_digits():
    with mp.workdps(120):
        yield


def close(expected):
    return pytest.approx(float(expected), rel=1e-9, abs=0)


def losses_of(spec, predictions, targets, **options):
    table = losscli.per_sample(predictions=predictions, targets=targets, loss=spec, **options)
    return table.iloc[:, -1].tolist()


OF_RESIDUAL = {
    "mse": lambda r: r**2,
    "log-cosh": lambda r: mp.log(mp.cosh(r)),
    "smooth-l1": lambda r: r**2 / 2 if abs(r) < 1 else abs(r) - 0.5,
    "huber:k=2": lambda r: r**2 / 2 if abs(r) < 2 else 2 * abs(r) - 2,
    "bisquare:k=2": lambda r: 4 * (1 - max(0, 1 - (r / 2) ** 2) ** 3) / mp.mpf(6),
    "cauchy:k=2": lambda r: 2 * mp.log(1 + (r / 2) ** 2),
    "andrews:k=2": lambda r: 4 * (1 - mp.cos(min(abs(r) / 2, mp.pi))),
    "hampel:k=20": lambda r: r**2 / 2 if abs(r) <= 20 else 1000,
}


@pytest.mark.parametrize("spec", OF_RESIDUAL)
def test_tiny_and_huge_residuals(spec):
    residuals = [1e-9, -1e-9, 1e-30, 0.3, 19.9, -900.0, 900.0, 1e150]
    expected = [close(OF_RESIDUAL[spec](mp.mpf(r))) for r in residuals]
    assert losses_of(spec, residuals, [0.0] * len(residuals)) == expected


NEAR_AND_FAR = [1 + 1e-12, 1 - 1e-9, 1 + 1e-5, 0.997, 1.0099, 1.011, 0.7, 3, 1e-12, 1e12]


def deviance(mu, y, p):
    mu, y, p = mp.mpf(mu), mp.mpf(y), mp.mpf(p)
    if p == 1:
        return 2 * ((y * mp.log(y / mu) if y else 0) - y + mu)
    if p == 2:
        return 2 * (mp.log(mu / y) + y / mu - 1)
    first = max(y, 0) ** (2 - p) / ((1 - p) * (2 - p))
    return 2 * (first - y * mu ** (1 - p) / (1 - p) + mu ** (2 - p) / (2 - p))


@pytest.mark.parametrize(
    "power", [-3, -1e-9, 1, 1 + 1e-12, 1.0001, 1.49, 1.5, 1.51, 2 - 1e-12, 2, 2 + 1e-9, 2.5, 6]
)
def test_deviances(power):
    pairs = [(mu, mu * ratio) for mu in (1e-6, 3.7, 1e9) for ratio in NEAR_AND_FAR]
    pairs += [(3.7, 0.0)] * (power < 2) + [(3.7, -2.0)] * (power < 0)
    found = losses_of(f"tweedie:power={power}", *map(list, zip(*pairs, strict=True)))
    assert found == [close(deviance(mu, y, power)) for mu, y in pairs]


def test_a_power_beyond_floats_is_refused():
    with pytest.raises(losscli.InputError, match="NaN"):
        losscli.compute(predictions=[1.5], targets=[2.5], loss="tweedie:power=-1e300")


def test_squared_log_error():
    pairs = [(y * ratio, y) for y in (1e-12, 5.0, 1e12) for ratio in NEAR_AND_FAR]
    pairs.append((-1 + 1e-12, 4.0))
    found = losses_of("msle", *map(list, zip(*pairs, strict=True)))
    assert found == [close((mp.log1p(mu) - mp.log1p(y)) ** 2) for mu, y in pairs]


OF_PROBABILITIES = {
    "cross-entropy": lambda p: -mp.log(p[0]),
    "kl": lambda p: -mp.log(p[0]),
    "focal": lambda p: -((1 - p[0]) ** 2) * mp.log(p[0]),
    "brier": lambda p: ((1 - p[0]) ** 2 + sum(q**2 for q in p[1:])) / (2 if len(p) == 2 else 1),
}


def softmax(logits):
    return [mp.exp(z) / mp.fsum(map(mp.exp, logits)) for z in logits]


@pytest.mark.parametrize("spec", OF_PROBABILITIES)
def test_extreme_logits(spec):
    rows = [
        [1000, 999, -1000],
        [-1000, 1000, 0],
        [-1000, -1001, -1002],
        [51, 0, -1],  # a cross-entropy near 1e-22
        [2, -math.inf, 1],
        [-math.inf, 0, 1],
        [7, 7, 7],
    ]
    expected = [close(OF_PROBABILITIES[spec](softmax(row))) for row in rows]
    assert losses_of(spec, np.array(rows, float), [0] * len(rows), from_="logits") == expected


@pytest.mark.parametrize("spec", [*OF_PROBABILITIES, "bce"])
def test_one_extreme_logit(spec):
    oracle = OF_PROBABILITIES.get(spec, OF_PROBABILITIES["cross-entropy"])
    logits = [51.0, -1000.0, 1e-9, -math.inf]
    expected = [close(oracle(softmax([z, 0]))) for z in logits]
    assert losses_of(spec, logits, [1] * 4, from_="logits") == expected
    assert losses_of(spec, [-z for z in logits], [0] * 4, from_="logits") == expected


def test_a_tiny_probability_of_the_wrong_class_keeps_its_digits():
    assert losses_of("ce", [1e-22, 0.5], [0, 1]) == [close(1e-22), close(mp.ln2)]


def test_hinge_ignores_a_masked_class():
    scores = np.array([[2, -math.inf, 1.5], [-math.inf, 0, 1]])
    assert losses_of("hinge", scores, [0, 0]) == [0.5, math.inf]


@pytest.mark.parametrize(
    ("spec", "expected"), [("ce", 52 * math.log(2)), ("ce:clip=1e-7", 7 * math.log(10))]
)
def test_a_zero_probability_is_clipped_and_counted(spec, expected):
    result = losscli.compute(predictions=[[0, 1], [0.5, 0.5], [0, 1]], targets=[0, 0, 1], loss=spec)
    assert result.losses[0].max == close(expected)
    assert ["in 1 row," in n.message for n in result.notes if n.code == "clipped"] == [True]


def test_without_clipping_only_a_zero_that_counts_is_infinite():
    found = losses_of("ce:clip=0", [[0, 1], [0, 1], [0.5, 0.5]], [[1, 0], [0, 1], [0.5, 0.5]])
    assert found == [math.inf, 0, close(mp.ln2)]


@pytest.mark.parametrize(
    ("spec", "row", "column", "domain"),
    [
        ("mape", "1,0", "target", "other than 0"),
        ("msle", "-1,1", "pred", "above -1"),
        ("rmsle", "1,-1.5", "target", "above -1"),
        ("poisson", "0,1", "pred", "above 0"),
        ("poisson", "1,-1", "target", "0 or more"),
        ("gamma", "1,0", "target", "above 0"),
        ("tweedie:power=-1", "0,1", "pred", "above 0"),
        ("tweedie", "1,-1", "target", "0 or more"),
        ("tweedie:power=2", "1,0", "target", "above 0"),
    ],
)
def test_a_value_outside_the_domain_is_refused_with_its_line(cli, spec, row, column, domain):
    message = cli(f"compute -l {spec} d.csv", {"d.csv": f"pred,target\n1.5,2.5\n{row}\n"}).refusal
    assert f'd.csv, line 3, column "{column}"' in message
    assert domain in message


@pytest.mark.parametrize("spec", ["hinge", "focal", "zero-one"])
def test_soft_targets_are_refused_where_one_class_is_needed(cli, spec):
    files = {"p.csv": "a,b\n0.2,0.8\n0.6,0.4\n", "t.csv": "a,b\n0,1\n0.3,0.7\n"}
    assert "t.csv, line 3" in cli(f"compute -l {spec} p.csv t.csv", files).refusal
