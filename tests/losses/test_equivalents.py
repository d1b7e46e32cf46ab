"""Each spec that `list` offers for a framework's function gives that function's number."""

import json
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from scipy.special import softmax

import losscli
from losscli.core import kinds
from losscli.losses import registry

RECORD = json.loads(Path(__file__).with_name("frameworks.json").read_text())
CLAIMS = {name: spec for loss in registry.declarations() for name, spec in loss.equivalents.items()}
LIGHTGBM = "lightgbm multi_logloss"

RNG = np.random.default_rng(2)
Y = RNG.gamma(3, 2, 50)
MU = Y * RNG.lognormal(0, 0.7, 50)
P = softmax(RNG.normal(0, 2, (50, 3)), axis=1)
P[0] = 0, 0.5, 0.5
LABELS = np.arange(50) % 3


def of(*frameworks):
    return pytest.mark.parametrize("name", [n for n in CLAIMS if n.startswith(frameworks)])


def test_every_claim_is_tested_here_and_names_its_own_loss():
    called = {name for name in CLAIMS if name.startswith(("sklearn.", "statsmodels."))}
    called |= {
        n for n in CLAIMS if n.startswith(("utilsforecast.", "scoringutils"))
    }  # test_forecasts
    assert set(CLAIMS) == {*called, *RECORD["values"], LIGHTGBM}
    for loss in registry.declarations():
        assert all(type(registry.parse(spec)) is loss for spec in loss.equivalents.values())
        assert set(loss.differences) <= set(loss.equivalents)


@of("sklearn")
def test_scikit_learn(name):
    loss = registry.parse(CLAIMS[name])
    predictions, targets = {
        kinds.NUMBERS: (MU, Y),
        kinds.LABELS: (P.argmax(axis=1) % 2, LABELS % 2),
        kinds.RANKS: (P[:, 1], LABELS % 2),
    }.get(loss.kind, (P, LABELS))
    value = losscli.compute(predictions=predictions, targets=targets, loss=loss).value
    assert value == pytest.approx(resolve_name(name)(targets, predictions), rel=1e-9)


def test_the_clip_offered_for_float32_gives_scikit_learns_number():
    name, p = "sklearn.metrics.log_loss", P.astype(np.float32)
    loss = registry.parse(CLAIMS[name])
    spec = f"cross-entropy:{loss.differences[name].split()[-1].rstrip('.')}"
    value = losscli.compute(predictions=p, targets=LABELS, loss=spec).value
    assert value == pytest.approx(resolve_name(name)(LABELS, p), rel=1e-6)


@of("statsmodels")
def test_statsmodels(name):
    value = losscli.compute(predictions=MU, targets=Y, loss=CLAIMS[name]).value
    assert value == pytest.approx(resolve_name(name)().rho(MU - Y).mean(), rel=1e-9)


@of("torch", "keras")
def test_recorded_frameworks(name):
    data, expected = RECORD["values"][name]
    predictions, targets = RECORD["data"][data]
    from_ = "logits" if "logits" in data else None
    result = losscli.compute(
        predictions=predictions, targets=targets, loss=CLAIMS[name], from_=from_
    )
    rounding = 1e-6 if name.startswith("keras") else 1e-9  # Keras works in float32
    assert result.value == pytest.approx(float(expected), rel=rounding)


def test_lightgbm_on_a_zero_probability():
    result = losscli.compute(predictions=[[0, 0.5, 0.5]], targets=[0], loss=CLAIMS[LIGHTGBM])
    assert round(result.value, 2) == 34.54
