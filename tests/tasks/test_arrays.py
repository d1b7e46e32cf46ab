"""Arrays whose rows hold several positions, against scipy and scikit-learn on the flat values."""

from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats
from sklearn import metrics

import losscli

RNG = np.random.default_rng(15)
LABELS = RNG.integers(0, 4, (6, 3, 5))
LOGITS = np.moveaxis(RNG.normal(size=(6, 3, 5, 4)) + 1.5 * np.eye(4)[LABELS], -1, 1)  # N, C, H, W
PADDED = np.where(RNG.random(LABELS.shape) < np.linspace(0.1, 0.8, 6)[:, None, None], 255, LABELS)
IS_SCORED = PADDED != 255
P = special.softmax(np.moveaxis(LOGITS, 1, -1), axis=-1)
LOSSES = -np.log(np.take_along_axis(P, LABELS[..., None], -1)[..., 0])
WEIGHTS, SITES = RNG.uniform(1, 3, 6), np.array(list("aabbab"))


def spread(values):
    return np.broadcast_to(values[:, None, None], LABELS.shape)


ORACLES = {
    "ce": lambda y, p, **w: metrics.log_loss(y, p, labels=range(4), **w),
    "perplexity": lambda y, p, **w: np.exp(metrics.log_loss(y, p, labels=range(4), **w)),
    "accuracy": lambda y, p, **w: metrics.accuracy_score(y, p.argmax(1), **w),
    "f1": lambda y, p, **w: metrics.f1_score(y, p.argmax(1), average="macro", **w),
    "auc": lambda y, p, **w: metrics.roc_auc_score(y, p, multi_class="ovr", **w),
}


@pytest.mark.parametrize("source", ["dict", "npz", "compressed", "shards", "probabilities"])
@pytest.mark.parametrize("loss", ORACLES)
def test_the_value_is_over_all_positions_and_not_a_mean_of_means(source, loss):
    data = arrays = {"logits": LOGITS, "labels": PADDED, "w": WEIGHTS, "site": SITES}
    if source == "probabilities":
        data = {"probs": np.moveaxis(P, -1, 1)} | {k: arrays[k] for k in list(arrays)[1:]}
    elif source == "shards":
        Path(data := "parts").mkdir()
        for start in (0, 2, 4):
            np.savez(f"parts/{start}.npz", **{k: x[start : start + 2] for k, x in arrays.items()})
    elif source != "dict":
        save = np.savez if source == "npz" else np.savez_compressed
        save(data := "d.npz", **{key: np.asfortranarray(x) for key, x in arrays.items()})
    result = losscli.compute(predictions=data, loss=loss, ignore_label=255, weight="w", by="site")
    assert (result.rows, result.positions) == (6, IS_SCORED.sum())
    for key, value in {
        None: result.value,
        **{g.key: g.value for g in result.losses[0].groups},
    }.items():
        at = IS_SCORED & spread((key or SITES) == SITES)
        expected = ORACLES[loss](LABELS[at], P[at], sample_weight=spread(WEIGHTS)[at])
        assert value == pytest.approx(expected, rel=1e-9)


def compute(predictions=LOGITS, targets=PADDED, loss="ce", **options):
    options = {"ignore_label": 255} | options
    return losscli.compute(predictions=predictions, targets=targets, loss=loss, **options)


def test_rows_stay_the_unit_of_the_worst_rows_and_of_a_filter():
    means = (LOSSES * IS_SCORED).sum(axis=(1, 2)) / IS_SCORED.sum(axis=(1, 2))
    worst = {row.row: row.loss for row in compute().losses[0].worst}
    assert worst == pytest.approx(dict(enumerate(means, 1)))
    targets = {"labels": PADDED, "site": SITES}
    at = IS_SCORED & spread(SITES == "b")
    assert compute(targets=targets, where="site=b").value == pytest.approx(LOSSES[at].mean())


def test_classes_are_weighed_and_grouped_over_positions():
    result = compute(by="target", class_weight={0: 3}, sort="key")
    factors = np.where(PADDED == 0, 3, IS_SCORED)
    assert result.value == pytest.approx(np.average(LOSSES, weights=factors))
    assert [(g.key, g.rows, g.value) for g in result.losses[0].groups] == [
        (str(c), (c == PADDED).sum(), pytest.approx(LOSSES[c == PADDED].mean())) for c in range(4)
    ]


def test_a_row_with_no_position_or_with_a_gap_is_dropped_and_counted():
    labels, logits = np.where(spread(np.arange(6) == 0), 255, LABELS), LOGITS.copy()
    logits[0] = logits[3, 1, 2, 2] = np.nan
    with pytest.raises(losscli.InputError, match=r"row 4.*missing"):
        compute(logits, labels)
    result = compute(logits, labels, drop_missing=True)
    assert (result.dropped, result.value) == (2, pytest.approx(LOSSES[[1, 2, 4, 5]].mean()))


def test_soft_targets_need_the_axis():
    soft = np.moveaxis(RNG.dirichlet(np.ones(4), LABELS.shape), -1, 1)
    with pytest.raises(losscli.InputError, match="--class-axis"):
        compute(targets=soft, ignore_label=())
    expected = -(soft * special.log_softmax(LOGITS, axis=1)).sum(axis=1).mean()
    assert compute(targets=soft, ignore_label=(), class_axis=-3).value == pytest.approx(expected)


A, B = RNG.integers(0, 256, (2, 4, 3, 5), np.uint8)
R = A.astype(float).ravel() - B.ravel()


@pytest.mark.parametrize(
    ("predictions", "targets", "loss", "expected"),
    [
        (A, B, "rmse", np.sqrt((R**2).mean())),
        (A, B, "median-ae", np.median(abs(R))),
        (A, B, "r2", metrics.r2_score(B.ravel(), A.ravel())),
        (A, B, "huber", special.huber(1.345 * np.median(abs(R)) / stats.norm.ppf(0.75), R).mean()),
        (
            A[:, None] / 256 + 0.001,
            B > 99,
            "bce",
            metrics.log_loss(B.ravel() > 99, A.ravel() / 256 + 0.001),
        ),
        (A[:, None] / 256, B > 99, "f1", metrics.f1_score(B.ravel() > 99, A.ravel() > 128)),
        (A % 3, B % 3, "accuracy", (A % 3 == B % 3).mean()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_equal_shapes_are_elementwise(predictions, targets, loss, expected):
    assert compute(predictions, targets, loss, ignore_label=()).value == pytest.approx(expected)


TOKENS = RNG.integers(0, 9, (4, 12))
CAUSAL = RNG.normal(size=(4, 12, 9)) + 3 * np.eye(9)[np.roll(TOKENS, -1, axis=1)]


def test_the_shift_is_asked_for_and_then_scores_the_next_token():
    with pytest.raises(losscli.InputError, match="--no-shift") as raised:
        compute(CAUSAL, TOKENS)
    assert raised.value.tries == ("--shift",)
    p = special.softmax(CAUSAL[:, :-1], axis=-1).reshape(-1, 9)
    expected = metrics.log_loss(TOKENS[:, 1:].ravel(), p, labels=range(9))
    assert compute(CAUSAL, TOKENS, shift=True).value == pytest.approx(expected)


def test_targets_are_not_shifted_twice():
    with pytest.raises(losscli.InputError, match="far better without --shift"):
        compute(CAUSAL, np.roll(TOKENS, -1, axis=1), shift=True)


def test_a_shift_that_the_first_rows_cannot_show_must_be_said():
    logits = np.broadcast_to(np.linspace(-1, 1, 50_000, dtype=np.float16), (3, 64, 50_000))
    labels = np.where(np.arange(64) < 62, -100, np.ones((3, 1), int))
    with pytest.raises(losscli.InputError, match="too few targets"):
        compute(logits, labels, ignore_label=-100)


MASK = np.array([[1] * 12, [1] * 9 + [0] * 3, [0] * 4 + [1] * 8, [0] + [1] * 11])


@pytest.mark.parametrize("pad", [0, -100])
def test_neither_padding_nor_what_it_predicts_is_scored(pad):
    data = {"logits": CAUSAL, "labels": np.where(MASK, TOKENS, pad), "attention_mask": MASK}
    rows = zip(CAUSAL, TOKENS, MASK == 1, strict=True)
    logits, labels = zip(*((x[real][:-1], y[real][1:]) for x, y, real in rows), strict=True)
    p = special.softmax(np.concatenate(logits), axis=-1)
    expected = metrics.log_loss(np.concatenate(labels), p, labels=range(9))
    assert compute(data, None, shift=True, ignore_label=-100).value == pytest.approx(expected)


def test_a_mask_of_steps_holds_for_each_of_their_outputs():
    data = {"pred": CAUSAL, "y": np.zeros_like(CAUSAL), "attention_mask": MASK}
    result = losscli.compute(predictions=data, loss="mse")
    assert result.value == pytest.approx(np.mean(CAUSAL[MASK == 1] ** 2))


@pytest.mark.parametrize(
    ("mask", "ignored"), [(MASK[:, 1:], ()), (MASK, -100)], ids=["shorter", "an encoder's"]
)
def test_a_mask_that_is_not_the_targets_is_refused(mask, ignored):
    labels = np.where(np.arange(12) < 11, TOKENS, ignored or 0)
    data = {"logits": CAUSAL, "labels": labels, "attention_mask": mask}
    with pytest.raises(losscli.InputError, match="may not be that of the targets"):
        compute(data, None, no_shift=True, ignore_label=ignored)


def test_shards_may_differ_in_their_length():
    Path("parts").mkdir()
    for number, length in enumerate((12, 7)):
        np.savez(f"parts/{number}.npz", logits=CAUSAL[:, :length], labels=TOKENS[:, :length])
    assert compute("parts", None, shift=True).positions == 4 * (11 + 6)


def test_either_of_two_classes_may_be_the_positive_one():
    expected = metrics.recall_score(
        LABELS.ravel() % 2, LOGITS[:, :2].argmax(1).ravel(), pos_label=0
    )
    assert compute(LOGITS[:, :2], LABELS % 2, "recall", positive=0).value == pytest.approx(expected)


def test_an_interval_is_over_rows_that_weigh_their_positions():
    other = LOGITS + RNG.normal(0, 0.5, LOGITS.shape)
    theirs = -np.take_along_axis(special.log_softmax(other, axis=1), LABELS[:, None], 1)[:, 0]
    counts = IS_SCORED.sum(axis=(1, 2))
    d = ((theirs - LOSSES) * IS_SCORED).sum(axis=(1, 2)) / counts
    mean = np.average(d, weights=counts)
    left_out = [np.average(np.delete(d, i), weights=np.delete(counts, i)) for i in range(6)]
    effective_rows = counts.sum() ** 2 / np.sum(counts**2)
    error = np.sqrt(5 / 6 * np.sum((left_out - mean) ** 2))
    common = {"targets": PADDED, "ignore_label": 255}
    ce, perplexity = losscli.compare(a=LOGITS, b=other, loss=["ce", "perplexity"], **common).losses
    expected = np.array(stats.t.interval(0.95, effective_rows - 1, mean, error))
    a, b = np.exp(LOSSES[IS_SCORED].mean()), np.exp(theirs[IS_SCORED].mean())
    assert ce.interval == pytest.approx(expected)
    assert perplexity.interval == pytest.approx(expected * (b - a) / np.log(b / a))
    ranked = losscli.rank(models={"a": LOGITS, "b": other}, **common)
    assert ranked.constant.value == pytest.approx(stats.entropy(np.bincount(LABELS[IS_SCORED])))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore_label": ()}, "Try: --ignore-label 255"),
        ({"targets": LABELS[:, :2]}, r"\(6, 4, 3, 5\), and the targets \(6, 2, 5\)"),
        ({"class_axis": 2}, "does not fit"),
        ({"shift": True}, "one sequence"),
        ({"predictions": special.expit(LOGITS)}, "do not sum to 1"),
        ({"from_": "probs"}, "not a probability"),
        ({"loss": "bits-per-byte"}, "token log-probabilities"),
        ({"loss": "mse"}, "never broadcast"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(losscli.InputError, match=message):
        compute(**options)


def test_an_archive_is_never_unpickled_or_read_in_part(cli):
    np.savez("p.npz", y=[1.0, 2], pred=np.array([1.5, {}], object))
    assert '"pred": the array holds Python objects' in cli("compute p.npz").refusal
    np.savez("p.npz", y=[1.0, 2], pred=[1.5, 2.5])
    assert "truncated" in cli("compute p.npz", {"p.npz": Path("p.npz").read_bytes()[:-30]}).refusal


def test_a_wide_matrix_is_one_column_and_its_unused_classes_get_no_note():
    logits, labels = RNG.normal(size=(5, 3000)), np.array([0, 2999, 7, 7, 1500])
    result = losscli.compute(predictions=logits, targets=labels, loss="ce")
    expected = -special.log_softmax(logits, axis=1)[range(5), labels].mean()
    assert (result.value, result.notes) == (pytest.approx(expected), ())
