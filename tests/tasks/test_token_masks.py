"""Masks beside token log-probabilities. The values are worked out by hand."""

import pytest

import losscli


def loss(values, **masks):
    columns = {"token_logprobs": values, **masks}
    row = {name: [cell] for name, cell in columns.items()}
    return losscli.compute(predictions=row, loss="ce").value


@pytest.mark.parametrize(
    "name", ["mask", "attn_mask", "loss_mask", "completion_mask", "assistant_masks", "lossMask"]
)
@pytest.mark.parametrize("flags", [[1, 1, 0, 0], [True, True, False, False]])
def test_padding_on_the_right_is_left_out_under_any_usual_name(name, flags):
    assert loss([-1.0, -3.0, -9.0, -9.0], **{name: flags}) == 2


@pytest.mark.parametrize("values", [[None, -9.0, -1.0, -3.0], [-9.0, -1.0, -3.0], [-1.0, -3.0]])
def test_the_first_token_after_a_prompt_counts(values):
    assert loss(values, completion_mask=[0, 0, 1, 1]) == 2


def test_a_token_counts_if_every_mask_leaves_it_in():
    masks = {"attention_mask": [1, 1, 1, 1, 0], "loss_mask": [0, 0, 1, 1, 1]}
    assert loss([None, -9.0, -1.0, -3.0, -9.0], **masks) == 2


def test_a_decoders_mask_takes_the_place_of_the_encoders():
    masks = {"attention_mask": [1, 0, 0], "decoder_attention_mask": [1, 1, 0]}
    assert loss([-1.0, -3.0, -9.0], **masks) == 2


def test_a_mask_of_unknown_meaning_is_passed_over_beside_a_known_one():
    assert loss([-1.0, -3.0, -9.0], prompt_mask=[0, 1, 1], completion_mask=[1, 1, 0]) == 2


def test_a_column_called_mask_that_holds_no_lists_is_no_mask():
    assert loss([-1.0, -3.0], mask="[MASK]") == 2


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("mask", [0, 0, 1, 1], "first token after its 0s"),
        ("padding_mask", [0, 0, 0, 1], "marks the positions to score, or the others"),
        ("loss_mask", [0, 1], "not as long"),
        ("loss_mask", [0, 0.5, 1, 1], "more than 0 and 1"),
    ],
)
def test_a_mask_that_cannot_be_heeded_is_refused(name, flags, message):
    with pytest.raises(losscli.InputError, match=message):
        loss([None, -9.0, -1.0, -3.0], **{name: flags})
