"""Scores of several rows together, against their definitions on every order of tied rows."""

from itertools import combinations, permutations

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from losscli.core.errors import InputError
from losscli.losses import registry

RANDOM = np.random.default_rng(3)
SIZES = RANDOM.integers(2, 7, 40)
QUERIES = [(RANDOM.integers(3, size=n) / 2, RANDOM.integers(3, size=n) * 1.0) for n in SIZES]


def scores_of(spec, samples):
    predictions, targets = map(np.concatenate, zip(*samples, strict=True))
    sizes = np.array([len(own) for own, _ in samples])
    return registry.parse(spec).of_samples(predictions, targets, sizes)


def reciprocal_rank(relevant, k):
    return next((1 / rank for rank, is_so in enumerate(relevant[:k], 1) if is_so), 0)


def average_precision(relevant, k):
    ranks = [rank for rank, is_so in enumerate(relevant[:k], 1) if is_so]
    return sum(found / rank for found, rank in enumerate(ranks, 1)) / sum(relevant)


@pytest.mark.parametrize("k", [1, 3, None])
@pytest.mark.parametrize(("name", "oracle"), [("mrr", reciprocal_rank), ("map", average_precision)])
def test_the_mean_over_every_order_of_ties(name, oracle, k):
    def expected(scores, gains):
        orders = map(list, permutations(range(len(scores))))
        ranked = (gains[order] > 0 for order in orders if (np.diff(scores[order]) <= 0).all())
        return np.mean([oracle(each, k) for each in ranked]) if gains.any() else np.nan

    found = scores_of(f"{name}@{k}" if k else name, QUERIES)
    assert found == pytest.approx([expected(*query) for query in QUERIES], nan_ok=True)


@pytest.mark.parametrize("k", [1, 3, None])
def test_ndcg(k):
    expected = [ndcg_score([y], [x], k=k) if y.any() else np.nan for x, y in QUERIES]
    assert scores_of(f"ndcg@{k}" if k else "ndcg", QUERIES) == pytest.approx(expected, nan_ok=True)


def test_a_negative_judgement_has_no_gain():
    assert scores_of("ndcg", [([3.0, 2.0, 1.0], [-2.0, 0.0, 1.0])]) == pytest.approx([0.5])


@pytest.mark.parametrize("k", [1, 2])
def test_pass_is_the_share_of_draws_with_a_right_one(k):
    samples = [((gains > 1) * 1.0, gains) for _, gains in QUERIES]
    expected = [np.mean([any(x) for x in combinations(own, k)]) for own, _ in samples]
    assert scores_of(f"pass@{k}", samples) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("pass@0", "k=0"),
        ("pass@1.5", "k=1.5"),
        ("pass@k", "whole number"),
        ("pass@2:k=3", "twice"),
        ("recall@10", "not offered"),
    ],
)
def test_a_bad_k_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        registry.parse(spec)
