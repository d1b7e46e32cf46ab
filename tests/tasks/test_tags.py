"""Sets of tags, against scikit-learn on their indicator matrices."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import losscli

NAMES = np.array(["art", "food", "it's news"])
RNG = np.random.default_rng(3)
TRUE, P = RNG.random((30, 3)) < 0.4, RNG.uniform(0.05, 0.95, (30, 3))
PREDICTED, WEIGHTS = np.where(RNG.random((30, 3)) < 0.7, TRUE, P > 0.5), RNG.uniform(1, 2, 30)
STYLES = {
    "pandas": (lambda tags: tags.tolist(), "csv"),
    "numpy": (lambda tags: tags, "csv"),
    "joined": ("|".join, "csv"),
    "parquet": (lambda tags: tags.tolist(), "parquet"),
}


def saved(style, **columns):
    write, format = STYLES[style]
    listed = {
        name: [write(RNG.permutation(NAMES[row])) for row in x] if x.ndim == 2 else x
        for name, x in columns.items()
    }
    getattr(pd.DataFrame(listed), f"to_{format}")(f"d.{format}", index=False)
    return {"predictions": f"d.{format}", "tag_separator": "|" if style == "joined" else None}


@pytest.mark.parametrize("style", STYLES)
def test_tags_against_scores_in_any_order(style):
    data = saved(style, tags=TRUE, **dict(zip(NAMES[::-1], P.T[::-1], strict=True)))
    result = losscli.compute(**data)
    assert result.value == pytest.approx(metrics.log_loss(TRUE.ravel(), P.ravel()))


@pytest.mark.parametrize("style", STYLES)
def test_tags_against_tags(style):
    data = saved(style, label=TRUE, pred=PREDICTED, w=WEIGHTS, g=np.arange(30) % 2)
    specs = ["accuracy", "f1", "precision:average=micro", "recall:average=weighted"]
    losses = losscli.compute(**data, loss=specs, weight="w", by="g", sort="key").losses
    for rows, found in ((slice(None), losses), (slice(0, None, 2), [x.groups[0] for x in losses])):
        pair, weight = (TRUE[rows], PREDICTED[rows]), {"sample_weight": WEIGHTS[rows]}
        assert [each.value for each in found] == pytest.approx(
            [
                metrics.accuracy_score(*pair, **weight),
                metrics.f1_score(*pair, average="macro", **weight),
                metrics.precision_score(*pair, average="micro", **weight),
                metrics.recall_score(*pair, average="weighted", **weight),
            ]
        )


def test_a_list_that_repeats_a_name_is_a_sequence():
    data = {"label": [["O", "B", "O"], ["B", "O"]], "pred": [["B", "O", "O"], ["B", "O"]]}
    assert losscli.compute(predictions=data, loss="accuracy").value == pytest.approx(3 / 5)


@pytest.mark.parametrize(
    ("loss", "text", "message"),
    [
        ("bce", "art,food,label\n.1,.2,['fod']\n.3,.4,['art']", 'Did you mean "food"'),
        ("bce", "art,food,label\n.1,.2,art|food\n.3,.4,art", "--tag-separator '|'"),
        ("ce", "art,food,label\n.8,.2,['food']\n.6,.4,['art']", "--loss bce"),
        ("zero-one", "label,pred\na;b,b;a\nc,c", "--tag-separator ';'"),
    ],
)
def test_refusals(cli, loss, text, message):
    assert message in cli(f"compute -l {loss} d.csv", {"d.csv": text}).refusal


@pytest.mark.parametrize(
    ("predicted", "true", "f1"),
    [
        ([["a", "b"], ["c"]], [["a"], ["c", "b"]], 2 / 3),
        ([["a", "b"], []], [("a", "c"), ("b", "c")], 1 / 3),
        ([["a", "b"], ["c", "a"]], [["b", "a"], ["c", "b"]], 3 / 4),
        ([["id1", "a"], ["id2", "b"]], [["id2", "a"], ["id1", "a"]], 1 / 2),
        ([["B-PER", "O"], ["O"]], [["B-PER", "O"], ["B-LOC"]], 2 / 3),
    ],
)
def test_bare_lists_of_names_are_tags(predicted, true, f1):
    result = losscli.compute(predictions=predicted, targets=true, loss="f1:average=micro")
    assert result.value == pytest.approx(f1)


@pytest.mark.parametrize("separator", [";", " "])
def test_tags_that_are_always_joined_in_order_are_no_classes(cli, separator):
    text = "label,pred\na,a\nb,a+b\nb+c,c\n".replace("+", separator)
    assert "Try: --tag-separator" in cli("compute -m f1 d.csv", {"d.csv": text}).refusal
    found = cli(f"compute -m f1 d.csv --tag-separator '{separator}' -f value").json
    assert found == pytest.approx((2 / 3 + 2 / 3 + 1) / 3)
