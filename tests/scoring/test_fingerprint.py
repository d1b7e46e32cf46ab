import struct
import zlib

import numpy as np
import pytest

import losscli


def fingerprint(targets, loss="mae", predictions=None):
    predictions = targets if predictions is None else predictions
    return losscli.compute(predictions=predictions, targets=targets, loss=loss).fingerprint


def in_plain_python(codes):
    def hashed(code):
        code += 1
        for _ in range(2):
            code = code * 0x9E3779B97F4A7C15 % 2**64
            code ^= code >> 32
        return code

    return f"{hashed(sum(map(hashed, codes)) % 2**64):016x}"


def test_the_stored_format():
    numbers, labels = [0.1, -2.0, 0.0] * 20_000, ["cat", "dog", "cat"]
    bits = [int.from_bytes(struct.pack(">f", x)) for x in numbers]
    assert fingerprint(np.array(numbers)) == in_plain_python(bits)
    words = [2**32 + zlib.crc32(label.encode()) for label in labels]
    assert fingerprint(labels, "zero-one") == in_plain_python(words)


def test_order_type_spelling_and_loss_do_not_count():
    assert fingerprint([0.1, -0.0, 7]) == fingerprint(np.float32([7, 0.1, 0]))
    assert fingerprint(np.array([[1, 2], [3, 5]])) == fingerprint(np.array([[5, 3], [2, 1]]))
    assert fingerprint([1, 0, 1]) == fingerprint([True, True, False], "ce", [0.9, 0.8, 0.1])


def test_values_and_their_counts_do():
    sets = [[1, 4], [2, 3], [1, 1, 4], [1, 4, 4], [1, 4, 0], [1, 4.0001]]
    assert len(set(map(fingerprint, sets))) == len(sets)


def test_a_baseline_of_other_targets():
    saved = losscli.compute(predictions=[2, 5], targets=[1, 2], loss="mae").to_dict()
    other = {"predictions": [7, 9], "targets": [7, 8], "baseline": saved}
    result = losscli.check(**other)
    assert (result.gates[0].limit, result.notes[0].code) == (2, "baseline-targets")
    with pytest.raises(losscli.InputError, match="other targets"):
        losscli.check(**other, strict=True)
    del saved["fingerprint"]
    assert losscli.check(**other, strict=True).notes == ()
