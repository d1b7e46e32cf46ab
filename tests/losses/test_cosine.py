import numpy as np
import pytest
from sklearn.metrics.pairwise import paired_cosine_distances

import losscli

PREDICTED, TRUE = np.random.default_rng(3).normal(size=(2, 20, 4))


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_it_is_scikit_learns_at_any_scale(scale):
    value = losscli.compute(predictions=PREDICTED * scale, targets=TRUE, loss="cosine").value
    assert value == pytest.approx(paired_cosine_distances(PREDICTED, TRUE).mean(), rel=1e-12)


def test_a_tiny_angle_keeps_its_digits():
    value = losscli.compute(predictions=[[2, 2e-10]], targets=[[1.5, 0]], loss="cosine").value
    assert value == pytest.approx(1e-20 / 2, rel=1e-9, abs=0)


@pytest.mark.parametrize("side", ["predictions", "targets"])
def test_a_vector_of_zeros_is_refused_with_its_row(side):
    data = {"predictions": PREDICTED.copy(), "targets": TRUE.copy()}
    data[side][4] = 0
    with pytest.raises(losscli.InputError, match=f"row 5.*{side} that are non-zero vectors"):
        losscli.compute(**data, loss="cosine")


@pytest.mark.parametrize("shape", [(80,), (5, 4, 4)])
def test_rows_that_are_not_vectors_are_refused(shape):
    with pytest.raises(losscli.InputError, match="one vector a row"):
        losscli.compute(
            predictions=PREDICTED.reshape(shape), targets=TRUE.reshape(shape), loss="cosine"
        )


def test_typed_vectors_may_share_an_entry(cli):
    found = cli("compute -l cosine [[1,2]] [[1,3]] -f value").json
    assert found == pytest.approx(1 - 7 / 50**0.5)
