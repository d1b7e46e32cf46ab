from itertools import pairwise

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from losscli.stats.histogram import MOST_BINS, Bin, bins, fine_counts


@given(st.lists(st.floats(min_value=0) | st.floats(-1, 100), min_size=1))
@example([5e-324])
@example([1e-304, 3e-310])
@example([1.0, 1.79e308])
@example([0.1, 0.2, 0.3, 0.7, 1.1])
def test_merged_bins_hold_exactly_the_values_within_their_edges(values):
    values = np.array(values)
    found = bins(fine_counts(values[::2]) + fine_counts(values[1::2]))
    for each in found:
        is_within = (
            (values >= each.low) & (values < each.high) & ((values != 0) | (values.min() < 0))
        )
        assert each.rows == (values == each.low if each.low == each.high else is_within).sum()
    assert sum(each.rows for each in found) == len(values)
    assert all(first.high <= second.low for first, second in pairwise(found))
    assert len(found) <= MOST_BINS + 2  # and those at 0 and infinite


def test_even_values_get_even_bins():
    values = np.random.default_rng(0).uniform(0, 1, 1000)
    counts, edges = np.histogram(values, np.arange(11) / 10)
    assert bins(fine_counts(values)) == list(map(Bin, edges[:-1], edges[1:], counts))


def test_a_long_tail_gets_growing_bins():
    found = bins(fine_counts(np.geomspace(1.5e-4, 1.5e3, 200)))
    assert [each.high for each in found] == pytest.approx(10.0 ** np.arange(-3, 5))


def test_negative_losses_get_bins_too():
    values = np.linspace(-2.97, 0.8, 300)
    found = bins(fine_counts(values))
    expected, _ = np.histogram(values, np.arange(-3, 1.1, 0.5))
    assert [each.rows for each in found] == expected.tolist()
