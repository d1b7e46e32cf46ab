from itertools import pairwise

import numpy as np
import pytest

from losscli.stats.moments import Groups, Moments


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("cuts", [(0, 300), (0, 1, 2, 150, 300)])
def test_merged_parts_equal_numpy_on_the_whole(offset, is_weighted, cuts):
    rng = np.random.default_rng(0)
    values, codes = offset + rng.normal(5, 1, (300, 2)), rng.integers(0, 3, 300)
    weights = rng.uniform(0, 2, 300) if is_weighted else np.ones(300)
    parts = [
        Moments.of(values[a:b], weights[a:b] if is_weighted else None, Groups(codes[a:b], 3))
        for a, b in pairwise(cuts)
    ]
    merged = Moments.merge(parts, Groups(np.tile([0, 1, 2], len(parts)), 3))
    for group in range(3):
        x, w = values[codes == group] - offset, weights[codes == group]
        mean = np.average(x, axis=0, weights=w)
        std = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=w))
        assert merged.mean[group] == pytest.approx(offset + mean, rel=1e-13)
        assert merged.std[group] == pytest.approx(std, rel=1e-6 if offset else 1e-12)


def test_equal_values_have_that_mean_and_no_spread():
    parts = [Moments.of(np.full((n, 1), 0.1), np.linspace(1, 2, n), Groups()) for n in (7, 1000)]
    merged = Moments.merge(parts, Groups())
    assert (merged.mean.item(), merged.std.item()) == (0.1, 0)


def test_infinity_counts_only_with_weight_and_no_weight_has_no_mean():
    values = np.array([[np.inf], [1.0], [np.inf], [3.0], [5.0]])
    part = Moments.of(values, np.array([1.0, 1, 0, 1, 0]), Groups(np.array([0, 0, 1, 1, 2]), 3))
    merged = Moments.merge([part, part], Groups(np.tile([0, 1, 2], 2), 3))
    np.testing.assert_array_equal(merged.mean[:, 0], [np.inf, 3, np.nan])
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(merged.std[:, 0], [np.nan, 0, np.nan])
