import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from losscli.stats.moments import Groups
from losscli.stats.order import largest, medians, quantiles


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 4), st.integers(0, 3)), min_size=1).filter(
        lambda rows: any(weight for _, weight, _ in rows)
    ),
    st.sampled_from([1, 0.1, 1e-9]),
)
def test_a_weighted_median_is_that_of_repeated_values(rows, unit):
    values, repeats, codes = np.array(rows).T
    repeated = [np.repeat(values[codes == g], repeats[codes == g]) for g in range(4)]
    found = medians(values * 1.0, repeats * unit * 7.0**codes, Groups(codes, 4))
    np.testing.assert_array_equal(found, [np.median(x) if len(x) else np.nan for x in repeated])


def test_a_large_group_after_many_small_ones_has_its_exact_median():
    small, values = 99_999, np.random.default_rng(0).random(400_000)
    codes = np.minimum(np.arange(len(values)), small)
    found = medians(values, None, Groups(codes, small + 1))
    np.testing.assert_array_equal(found, [*values[:small], np.median(values[small:])])


@given(st.lists(st.floats(0, 1e6), min_size=1), st.lists(st.floats(0, 1), min_size=1, max_size=4))
def test_quantiles_equal_numpys(values, levels):
    assert quantiles(np.array(values), levels) == pytest.approx(np.quantile(values, levels))


def test_quantiles_beside_an_infinite_value():
    with np.errstate(invalid="ignore"):
        found = quantiles(np.array([np.inf, 1, 3]), [0.25, 0.5, 0.75, 1])
    assert found == [2, 3, np.inf, np.inf]


@given(st.lists(st.integers(0, 5), min_size=1, max_size=60), st.integers(0, 12))
def test_the_largest_are_the_first_of_their_ties(values, count):
    expected = sorted(range(len(values)), key=lambda i: -values[i])[:count]
    assert sorted(largest(np.array(values, float), count)) == sorted(expected)
