import struct
import zlib

import numpy as np
import pandas as pd
import pytest

import losscli


def fingerprint(targets, loss="mae", predictions=None):
    predictions = targets if predictions is None else predictions
    return losscli.compute(predictions=predictions, targets=targets, loss=loss).fingerprint


def mixed(code):
    code = code * 0x9E3779B97F4A7C15 % 2**64
    return code ^ code >> 32


def hashed(code):
    return mixed(mixed(code + 1))


def bits(number):
    return int.from_bytes(struct.pack(">f", number))


def as_text(hashes):
    return f"{hashed(sum(hashes) % 2**64):016x}"


def test_the_stored_format():
    numbers, labels = [0.1, -2.0, 0.0] * 20_000, ["cat", "dog", "cat"]
    assert fingerprint(np.array(numbers)) == as_text(hashed(bits(x)) for x in numbers)
    words = [2**32 + zlib.crc32(label.encode()) for label in labels]
    assert fingerprint(labels, "zero-one") == as_text(map(hashed, words))


def test_order_type_spelling_and_loss_do_not_count():
    assert fingerprint([0.1, -0.0, 7]) == fingerprint(np.float32([7, 0.1, 0]))
    assert fingerprint(np.array([[1, 2], [3, 5]])) == fingerprint(np.array([[5, 3], [2, 1]]))
    assert fingerprint([1, 0, 1]) == fingerprint([True, True, False], "ce", [0.9, 0.8, 0.1])


def test_values_and_their_counts_do():
    sets = [[1, 4], [2, 3], [1, 1, 4], [1, 4, 4], [1, 4, 0], [1, 4.0001]]
    assert len(set(map(fingerprint, sets))) == len(sets)


def fingerprints(loss="mae", weight=None, **columns):
    table = pd.DataFrame(columns).assign(pred=lambda table: table.y)
    return losscli.compute(predictions=table, loss=loss, weight=weight).fingerprints


def test_the_stored_format_of_ids_and_weights():
    def of_id(text):
        return mixed(mixed(mixed(len(text)) ^ int.from_bytes(text.encode(), "little"))) | 1

    ids, targets, weights = ["a", "bc"], [0.5, 2.0], [1.0, 3.0]
    weighted = [
        hashed(bits(y)) * (mixed(hashed(bits(w))) | 1)
        for y, w in zip(targets, weights, strict=True)
    ]
    with_ids = [each * of_id(id) for each, id in zip(weighted, ids, strict=True)]
    found = fingerprints(weight="w", id=ids, y=targets, w=weights)
    assert (found.weights, found.ids) == (as_text(weighted), (as_text(with_ids),))


def test_an_id_is_tied_to_its_label():
    first, second = (fingerprints("accuracy", id=[1, 2], y=list(y)) for y in ("ab", "ba"))
    assert (first.targets == second.targets, first.ids == second.ids) == (True, False)


@pytest.mark.parametrize(
    ("ids", "respelt"),
    [
        (
            ["2024-01-10T09:30Z", "2024-01-11T00:00Z"],
            ["2024-01-10 10:30+01:00", "2024-01-10 19:00-05:00"],
        ),
        ([7, 100000], ["7.0", "1e+05"]),
        (["2024-01-01", "2024-01-02"], ["2024-01-01T00:00:00", "2024-01-02 00:00"]),
        (
            pd.to_datetime(["2024-01-01 09:30", "2024-01-02 10:00"]),
            ["2024-01-01T09:30", "2024-01-02T10:00:00.000"],
        ),
    ],
)
def test_the_spelling_of_an_id_does_not_count(ids, respelt):
    assert fingerprints(id=ids, y=[1.5, 2.5]) == fingerprints(id=respelt[::-1], y=[2.5, 1.5])


def test_an_id_with_one_value_does_not_count():
    first, second = (fingerprints(user_id=[1, 2], run_id=run, y=[1.5, 2.5]) for run in "ab")
    assert (first, len(first.ids)) == (second, 1)


def test_a_weight_is_tied_to_its_row_of_tokens():
    def of(rows, weights):
        table = {"token_logprobs": rows, "w": weights}
        return losscli.compute(predictions=table, loss="ce", weight="w").fingerprints

    short, long = [-1.0], [-1.0, -2.0]
    assert of([short, long], [1, 2]) == of([long, short], [2, 1]) != of([long, short], [1, 2])
