import numpy as np
import pytest
from scipy import stats

from losscli.stats.moments import Groups, Moments, paired_test


@pytest.mark.parametrize("unit", [1, 1e-100, 1e100])
def test_weights_follow_the_formula_in_any_unit(unit):
    rng = np.random.default_rng(0)
    d, w = rng.normal(0.3, 1, 25), rng.uniform(0.1, 3, 25)
    mean = np.average(d, weights=w)
    error = np.sqrt(25 / 24 * np.sum(w**2 * (d - mean) ** 2)) / w.sum()
    moments = [Moments.of(d[:, None], (w * unit) ** power, Groups()) for power in (1, 2)]
    expected = mean, stats.t.ppf(0.975, 24) * error, 2 * stats.t.sf(abs(mean) / error, 24)
    assert np.ravel(paired_test(*moments, np.array([25.0]))) == pytest.approx(expected, rel=1e-9)


def test_weights_whose_squares_vanish_give_no_test():
    d, w = np.array([[1.0], [-0.5], [0.2]]), np.full(3, 1e-200)
    moments = [Moments.of(d, w**power, Groups()) for power in (1, 2)]
    _, half_width, p = paired_test(*moments, np.array([3.0]))
    assert np.isnan([half_width, p]).all()
