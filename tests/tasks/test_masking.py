"""Masks beside arrays and sequences, against numpy on the positions that they leave in."""

import numpy as np
import pytest
from scipy.special import log_softmax

import losscli

RNG = np.random.default_rng(0)
LOGITS, LABELS = RNG.normal(size=(3, 6, 4)), RNG.integers(0, 4, (3, 6))
PADDED = np.array([[1, 1, 1, 1, 1, 1], [1, 1, 1, 0, 0, 0], [1, 1, 1, 1, 0, 0]])
ANSWERS = np.array([[0, 0, 1, 1, 1, 1], [0, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]])
IMAGES, REGION = RNG.random((2, 3, 5, 5)), RNG.random((3, 5, 5)) < 0.5


def value(loss, columns, **options):
    return losscli.compute(predictions=columns, loss=loss, **options).value


def of_tokens(masks, **options):
    return value("ce", {"logits": LOGITS, "labels": LABELS, **masks}, **options)


def nll(logits, labels):
    return -np.take_along_axis(log_softmax(logits, axis=-1), labels[..., None], -1)[..., 0]


@pytest.mark.parametrize(
    ("name", "flags"),
    [("mask", PADDED), ("loss_mask", ANSWERS), ("completion_mask", ANSWERS > 0)],
)
def test_a_mask_leaves_out_its_zeros(name, flags):
    expected = nll(LOGITS, LABELS)[flags > 0].mean()
    assert of_tokens({name: flags}, no_shift=True) == pytest.approx(expected)


def test_the_token_after_a_prompt_counts_if_every_mask_leaves_it_in():
    expected = nll(LOGITS[:, :-1], LABELS[:, 1:])[(ANSWERS & PADDED)[:, 1:] > 0].mean()
    masks = {"attention_mask": PADDED, "loss_mask": ANSWERS}
    assert of_tokens(masks, shift=True) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("masks", "options", "message"),
    [
        ({"mask": ANSWERS}, {"shift": True}, "first token after its 0s"),
        ({"mask": 1 - PADDED}, {"no_shift": True}, "--mask mask"),
        ({"padding_mask": 1 - PADDED}, {"no_shift": True}, "invert it"),
        ({"loss_mask": ANSWERS / 2}, {"no_shift": True}, "more than 0 and 1"),
        ({"loss_mask": ANSWERS[:, 1:]}, {"shift": True}, "its shape"),
    ],
)
def test_an_unclear_mask_is_refused(masks, options, message):
    with pytest.raises(losscli.InputError, match=message):
        of_tokens(masks, **options)


@pytest.mark.parametrize("name", ["mask", "target_mask", "brain_mask"])
def test_an_image_called_mask_needs_the_option(name):
    columns, errors = {"pred": IMAGES[0], "y": IMAGES[1], name: REGION}, abs(IMAGES[0] - IMAGES[1])
    with pytest.raises(losscli.InputError, match=f"--mask {name}"):
        value("mae", columns)
    assert value("mae", columns, mask=name) == pytest.approx(errors[REGION].mean())
    assert value("mae", columns, mask="none") == pytest.approx(errors.mean())


@pytest.mark.parametrize("name", ["mask", "gt_mask", "target_mask"])
def test_a_mask_may_be_the_target(name):
    expected = np.mean((IMAGES[0] > 0.5) == REGION)
    assert value("accuracy", {"pred": IMAGES[0], name: REGION}) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "flags"), [("mask", PADDED), ("label_mask", ANSWERS > 0)])
@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist])
def test_sequences_heed_their_masks(name, flags, form):
    predicted = LOGITS.argmax(axis=-1)
    columns = {"pred": form(predicted), "labels": form(LABELS), name: form(flags)}
    assert value("accuracy", columns) == pytest.approx((predicted == LABELS)[flags > 0].mean())


def test_sequences_refuse_a_mask_that_may_be_inverted():
    with pytest.raises(losscli.InputError, match="--mask mask"):
        value("accuracy", {"pred": LOGITS.argmax(axis=-1), "labels": LABELS, "mask": 1 - PADDED})


def test_the_option_settles_a_mask_of_log_probabilities():
    columns = {"token_logprobs": [[None, -9.0, -1.0, -3.0]], "keep": [[0, 0, 1, 1]]}
    assert value("ce", columns, mask="keep") == 2


def test_a_mask_beside_a_matrix_is_not_passed_over():
    predicted, true = LOGITS[..., 0], LOGITS[..., 1]
    columns, errors = {"pred": predicted, "y": true, "mask": PADDED}, abs(predicted - true)
    for options in ({}, {"mask": "mask"}):
        with pytest.raises(losscli.InputError, match="mask == 1"):
            value("mae", columns, **options)
    assert value("mae", columns, mask="none") == pytest.approx(errors.mean())


def test_a_mask_of_labels_is_not_taken_for_them():
    columns = {"ner_tags": [[3, 4, 5]], "pred": [[3, 5, 5]], "label_mask": [[1, 0, 1]]}
    assert value("accuracy", columns) == 1
