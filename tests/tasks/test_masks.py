"""Masks, against scikit-learn on their pixels and the Dice loss by hand."""

import numpy as np
import pytest
from scipy.special import logit, softmax
from sklearn import metrics

import losscli
from losscli.tasks.arrays import task

RNG = np.random.default_rng(0)
P = RNG.uniform(0.02, 0.98, (5, 6, 7))
TRUE, HARD = (RNG.random(P.shape) < P).astype(np.uint8), (P > 0.5).astype(np.uint8)
LOGITS = RNG.normal(size=(5, 3, 6, 7))
CLASSES = (LOGITS + RNG.normal(size=LOGITS.shape)).argmax(axis=1)


def values(predictions, targets, loss, **options):
    result = losscli.compute(predictions=predictions, targets=targets, loss=loss, **options)
    return [each.value for each in result.losses]


def dice_losses(p, t, smooth=0):
    overlap, sizes = (p * t).sum(axis=(-2, -1)), (p + t).sum(axis=(-2, -1))
    return 1 - (2 * overlap + smooth) / (sizes + smooth)


def one_hot(mask):
    return np.stack([1 - mask, mask], axis=1)


@pytest.mark.parametrize(
    ("predictions", "targets", "options"),
    [
        (P, TRUE, {}),
        (HARD, TRUE > 0, {}),
        (HARD * 255, TRUE * 255, {}),
        (P[:, None], TRUE, {}),
        (logit(P), TRUE, {"from_": "logits"}),
        (one_hot(P), TRUE, {}),
        (one_hot(HARD), one_hot(TRUE), {"class_axis": 1}),
    ],
)
def test_the_foreground_is_pooled_over_pixels(predictions, targets, options):
    pair = TRUE.ravel(), HARD.ravel()
    expected = [metrics.f1_score(*pair), metrics.jaccard_score(*pair)]
    assert values(predictions, targets, ["dice", "iou"], **options) == pytest.approx(expected)


@pytest.mark.parametrize(
    "predictions", [LOGITS, LOGITS.argmax(axis=1), LOGITS.argmax(axis=1) * 1.0]
)
def test_several_classes_are_averaged(predictions):
    expected = metrics.jaccard_score(CLASSES.ravel(), LOGITS.argmax(1).ravel(), average="macro")
    assert values(predictions, CLASSES, "iou") == pytest.approx([expected])


@pytest.mark.parametrize("predictions", [P, one_hot(P)])
def test_each_image_has_its_dice_loss_across_chunks(monkeypatch, predictions):
    monkeypatch.setattr(task, "_CHUNK_CELLS", 50)
    rows = losscli.per_sample(predictions=predictions, targets=TRUE, loss="dice-loss:smooth=1")
    assert rows["dice-loss"].tolist() == pytest.approx(dice_losses(P, TRUE, 1))


def test_images_weigh_alike_however_many_pixels_are_ignored():
    is_kept = RNG.random(P.shape) < np.linspace(0.3, 1, 5)[:, None, None]
    found = values(P, np.where(is_kept, TRUE, 255), "dice-loss", ignore_label=255)
    assert found == pytest.approx([dice_losses(P * is_kept, TRUE * is_kept).mean()])


def test_the_dice_loss_of_several_classes_is_their_mean():
    t = np.moveaxis(np.eye(3)[CLASSES], -1, 1)
    expected = dice_losses(softmax(LOGITS, axis=1), t).mean()
    assert values(LOGITS, CLASSES, "dice-loss") == pytest.approx([expected])


def test_empty_against_empty_costs_nothing():
    assert values(0 * P, 0 * TRUE, "dice-loss") == [0]


@pytest.mark.parametrize(
    ("predictions", "targets"),
    [(HARD, TRUE * 255), (HARD * 255, TRUE), (P, TRUE * 255), ((P * 255).astype(int), TRUE * 255)],
)
@pytest.mark.parametrize("loss", ["dice", "accuracy", "dice-loss"])
def test_255_for_1_on_one_side_is_refused_without_an_offer_to_ignore_it(predictions, targets, loss):
    with pytest.raises(losscli.InputError, match=r"255|is not a probability") as refusal:
        values(predictions, targets, loss)
    assert refusal.value.tries == ()


def test_255_beside_two_classes_may_be_ignored():
    with pytest.raises(losscli.InputError) as refusal:
        values(HARD, np.where(P < 0.1, 255, TRUE), "iou")
    assert refusal.value.tries == ("--ignore-label 255",)


@pytest.mark.parametrize("predictions", [one_hot(HARD), one_hot(P)])
def test_one_hot_masks_on_both_sides_need_their_axis(predictions):
    with pytest.raises(losscli.InputError) as refusal:
        values(predictions, one_hot(TRUE), "dice")
    assert refusal.value.tries == ("--class-axis 1",)


def test_channels_without_the_background_are_not_pooled():
    channels = np.moveaxis(np.eye(3, dtype=int)[CLASSES], -1, 1)[:, 1:]
    with pytest.raises(losscli.InputError, match="a channel for the background"):
        values(channels[::-1], channels, "dice")


def test_the_dice_loss_takes_no_slices_of_pixels():
    with pytest.raises(losscli.InputError, match="whole images"):
        values(P, TRUE, "dice-loss", by="target")


def test_levels_of_grey_are_no_classes():
    with pytest.raises(losscli.InputError, match="divide it by 255"):
        values((P * 255).astype(np.uint8), TRUE, "dice")


@pytest.mark.parametrize(("predictions", "targets"), [(HARD * 255, TRUE), (CLASSES, CLASSES)])
def test_whole_numbers_are_not_offered_as_logits(predictions, targets):
    with pytest.raises(losscli.InputError, match="whole numbers") as refusal:
        values(predictions, targets, "dice-loss")
    assert "logits" not in str(refusal.value)


@pytest.mark.parametrize(
    ("predictions", "loss"), [(HARD * 255, "dice"), (P, "iou"), (P, "dice-loss"), (P, "bce")]
)
def test_ignoring_the_foreground_is_refused(predictions, loss):
    with pytest.raises(losscli.InputError, match="leaves only the class 0"):
        values(predictions, TRUE * 255, loss, ignore_label=255)


def test_an_ignored_class_is_in_no_mean():
    predicted, is_kept = LOGITS.argmax(axis=1), CLASSES > 0
    pair = CLASSES[is_kept], predicted[is_kept]
    iou = metrics.jaccard_score(*pair, labels=[1, 2], average="macro")
    for predictions in (LOGITS, predicted):
        found = values(predictions, CLASSES, "iou:average=macro", ignore_label=0, interval=True)
        assert found == pytest.approx([iou])
    p, t = softmax(LOGITS, axis=1) * is_kept[:, None], np.moveaxis(np.eye(3)[CLASSES], -1, 1)
    expected = dice_losses(p, t)[:, 1:].mean()
    assert values(LOGITS, CLASSES, "dice-loss", ignore_label=0) == pytest.approx([expected])


def test_255_for_1_is_refused_in_a_single_image():
    with pytest.raises(losscli.InputError, match="divide it by 255"):
        values(HARD[0], TRUE[0] * 255, "dice")
