"""Frames that speak Arrow, and tensors, as data."""

import numpy as np
import pyarrow as pa
import pytest

import losscli


class Frame:
    """Offers nothing but the protocol."""

    def __init__(self, data):
        self.__arrow_c_stream__ = data.__arrow_c_stream__


class Tensor:
    """Converts to numpy only when torch's would."""

    def __init__(self, values, is_tracked=True, is_bfloat16=False):
        self.values, self.is_tracked, self.is_bfloat16 = values, is_tracked, is_bfloat16

    def detach(self):
        return Tensor(self.values, False, self.is_bfloat16)

    def cpu(self):
        return self

    def float(self):
        return Tensor(self.values, self.is_tracked, False)

    def __array__(self, dtype=None, copy=None):
        if self.is_tracked:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad.")
        if self.is_bfloat16:
            raise TypeError("Got unsupported ScalarType BFloat16")
        return np.array(self.values, np.float32)


PREDICTED, TRUE = pa.chunked_array([[1.5], [4.0]]), pa.chunked_array([[1, 2]])


@pytest.mark.parametrize(
    ("predictions", "targets"),
    [
        (Frame(pa.table({"y": TRUE, "pred": PREDICTED})), None),
        ({"y": Frame(TRUE), "pred": Frame(PREDICTED)}, None),
        (Frame(PREDICTED), pa.array([1, 2])),
        (Tensor([1.5, 4]), [1, 2]),
        (Tensor([1.5, 4], is_bfloat16=True), [1, 2]),
        ({"y": [1, 2], "pred": Tensor([1.5, 4], is_bfloat16=True)}, None),
    ],
)
def test_is_data(predictions, targets):
    assert losscli.compute(predictions=predictions, targets=targets, loss="mae").value == 1.25


@pytest.mark.parametrize("is_categorical", [False, True])
def test_text_as_polars_holds_it(is_categorical):
    sites = pa.array(["a", "b"], pa.string_view())
    if is_categorical:
        sites = pa.DictionaryArray.from_arrays(pa.array([0, 1], pa.uint32()), sites)
    frame = Frame(pa.table({"y": TRUE, "pred": PREDICTED, "site": sites}))
    [loss] = losscli.compute(predictions=frame, loss="mae", by="site").losses
    assert {group.key: group.value for group in loss.groups} == {"a": 0.5, "b": 2}


def test_a_null_is_named():
    frame = Frame(pa.table({"y": [1, None], "pred": PREDICTED}))
    with pytest.raises(losscli.InputError, match='row 2, column "y": the value is missing'):
        losscli.compute(predictions=frame, loss="mae")
