"""How often `diagnose` cries wolf, and how often it finds what was planted.

For the rates in the manual, run `python tests/commands/test_diagnose_rates.py 200`.
"""

import sys

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import binom

import losscli

ROWS = 2000


def features(random):
    numbers = {f"x{i}": random.normal(size=ROWS).round(3) for i in range(6)}
    categories = {f"c{i}": random.choice(list("abcdefgh"[: 4 + i]), ROWS) for i in range(4)}
    return numbers | categories


def in_pair(table):
    """A quarter of the rows crossed with a fifth."""
    return (table["c0"] == "a") & (table["x0"] > 0.8416)


def numbers(random, errors, planted=1):
    table, pred = features(random), random.normal(50, 10, ROWS)
    errors = errors * np.where(in_pair(table), planted, 1)
    return {"predictions": table | {"pred": pred, "y": pred + errors}, "loss": "mse"}


def two_classes(random, sharpness=1, centre=0):
    logits = random.normal(centre, 1.5, ROWS)
    y = (random.random(ROWS) < expit(logits)).astype(int)
    table = features(random) | {"prob": expit(sharpness * logits), "y": y}
    return {"predictions": table, "loss": "ce", "pred": "prob"}


def five_classes(random, sharpness=1):
    logits = random.normal(0, 2, (ROWS, 5))
    y = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    scores = {f"p_{i}": p for i, p in enumerate(softmax(sharpness * logits, axis=1).T)}
    return {"predictions": features(random) | scores | {"y": y}, "loss": "ce", "pred": "p_*"}


def labels(random, planted):
    table, y = features(random), random.integers(2, size=ROWS)
    is_wrong = random.random(ROWS) < 0.1 * np.where(in_pair(table), planted, 1)
    return {"predictions": table | {"pred": y ^ is_wrong, "y": y}, "loss": "zero-one"}


def weighted(random):
    asked = numbers(random, random.normal(size=ROWS))
    asked["predictions"]["w"] = random.lognormal(0, 1.5, ROWS)
    return asked | {"weight": "w"}


def clustered(random):
    """Fifty users, each with features, a bias and a size of error of their own."""
    user = random.integers(50, size=ROWS)
    errors = (random.normal(size=ROWS) + random.normal(size=50)[user]) * random.gamma(4, 0.25, 50)[
        user
    ]
    asked = numbers(random, errors)
    for name in ("x0", "x1", "c0", "c1"):
        asked["predictions"][name] = asked["predictions"][name][user]
    asked["predictions"]["user"] = user
    return asked | {"cluster": "user"}


def any_finding(result):
    return bool(result.findings)


def any_but_outliers(result):
    return any(finding.kind != "outliers" for finding in result.findings)


def miscalibration(result):
    return any(finding.kind == "miscalibrated" for finding in result.findings)


def the_pair(result):
    return any({"c0", "x0"} == {text[:2] for text in each.where} for each in result.slices)


SOUND = {
    "normal errors": (lambda r: numbers(r, r.normal(size=ROWS)), any_finding),
    "two classes": (two_classes, any_finding),
    "a rare class": (lambda r: two_classes(r, centre=-4), any_finding),
    "five classes": (five_classes, any_finding),
    "labels": (lambda r: labels(r, 1), any_finding),
    "heavy tails": (lambda r: numbers(r, r.standard_t(2, ROWS)), any_but_outliers),
    "skewed errors": (lambda r: numbers(r, r.lognormal(size=ROWS) - np.exp(0.5)), any_but_outliers),
    "weights": (weighted, any_finding),
    "clusters": (clustered, any_finding),
}
FAULTY = {
    "doubled logits": (lambda r: two_classes(r, 2), miscalibration),
    "doubled logits of five": (lambda r: five_classes(r, 2), miscalibration),
    "tripled errors": (lambda r: numbers(r, r.normal(size=ROWS), 3), the_pair),
    "tripled mistakes": (lambda r: labels(r, 3), the_pair),
}


def count(scenario, seeds):
    make, is_found = scenario
    asked = ({"pred": "pred"} | make(np.random.default_rng(seed)) for seed in seeds)
    return sum(is_found(losscli.diagnose(target="y", **each)) for each in asked)


def test_sound_models_seldom_get_a_finding():
    runs = 8
    counts = {
        name: count(scenario, range(i * runs, (i + 1) * runs))
        for i, (name, scenario) in enumerate(SOUND.items())
    }
    assert sum(counts.values()) <= 0.05 * runs * len(SOUND), counts
    assert max(counts.values()) <= binom.ppf(0.95, runs, 0.05), counts


@pytest.mark.parametrize("name", ["doubled logits", "doubled logits of five", "tripled errors"])
def test_faults_are_found(name):
    assert count(FAULTY[name], range(10)) >= 9


if __name__ == "__main__":
    runs = int(sys.argv[1])
    for name, scenario in (SOUND | FAULTY).items():
        print(f"{name}: {count(scenario, range(runs)) / runs:.1%}", flush=True)
