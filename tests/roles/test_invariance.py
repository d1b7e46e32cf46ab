"""A change that leaves the data's meaning alone keeps the value, or else is refused."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics

ROWS = 24
TREES = np.array(["oak", "elm", "ash"])


@dataclass(frozen=True)
class Layout:
    files: dict[str, pd.DataFrame]
    values: dict[str, float]  # by loss, in the order of the -l options
    options: str = ""

    def with_file(self, name, frame):
        return replace(self, files=self.files | {name: frame})

    def with_options(self, options):
        return replace(self, options=f"{self.options} {options}")


def layout(values, p, t=None, options=""):
    files = {"p.csv": pd.DataFrame(p)} | ({"t.csv": pd.DataFrame(t)} if t else {})
    return Layout(files, values, options)


def named(template, classes, scores):
    return {template.format(name): scores[:, i] for i, name in enumerate(classes)}


IDS = {"id": [f"r{i:02}" for i in range(ROWS)]}
SITES = {"site": ["north", "south", "south"] * (ROWS // 3)}


def regression_layouts():
    random = np.random.default_rng(0)
    y, other = random.integers(50, 500, (2, ROWS))
    pred, other_pred = (np.array([y, other]) + random.normal(0, 20, (2, ROWS))).round(2)
    features = {"area": random.uniform(20, 90, ROWS).round(1), "rooms": random.integers(1, 6, ROWS)}

    def errors(y, pred):
        mae, mse = metrics.mean_absolute_error(y, pred), metrics.mean_squared_error(y, pred)
        return {"mae": mae, "mse": mse}

    one = errors(y, pred)
    both = errors(np.column_stack([y, other]), np.column_stack([pred, other_pred]))
    rents, outputs = IDS | {"rent": y}, IDS | {"rent": y, "bills": other}
    return {
        "values in one file": layout(one, IDS | SITES | features | {"y": y, "pred": pred}),
        "values with unusual names": layout(one, rents | {"gbm": pred}, options="--target rent"),
        "values by position": layout(one, {"prediction": pred}, SITES | {"actual": y}),
        "values under the target's name": layout(one, IDS | {"rent": pred}, rents | features),
        "values beside shared features": layout(
            one, IDS | features | {"gbm": pred}, IDS | features | {"target": y}
        ),
        "values beside a copy of the target": layout(one, rents | {"pred": pred}, rents),
        "unusual values beside a copy of the target": layout(one, rents | {"gbm": pred}, rents),
        "values that the targets' file also holds": layout(
            one, IDS | {"gbm": pred}, IDS | {"gbm": pred, "target": y}
        ),
        "two outputs": layout(both, IDS | {"rent": pred, "bills": other_pred}, outputs),
        "two outputs beside copies": layout(
            both, outputs | {"pred_rent": pred, "pred_bills": other_pred}, outputs
        ),
    }


def binary_layouts():
    random = np.random.default_rng(1)
    p = random.uniform(0.05, 0.95, ROWS).round(3)
    y = (random.random(ROWS) < p).astype(int)
    decided = (p > 0.7).astype(int)  # not 0.5, so that the labels and the scores disagree
    soft = {"ce": metrics.log_loss(y, p), "zero-one": metrics.zero_one_loss(y, p > 0.5)}
    hard = {"zero-one": metrics.zero_one_loss(y, decided)}
    labels, words = IDS | {"label": y}, np.where(y, "spam", "ham")
    return {
        "a probability in one file": layout(soft, labels | SITES | {"prob": p}),
        "a probability under the target's name": layout(
            soft, IDS | {"churn": p}, IDS | {"churn": y}
        ),
        "a probability named after its class": layout(
            soft, IDS | {"p_spam": p}, IDS | {"kind": words}
        ),
        "a probability beside a copy of the target": layout(
            {"ce": soft["ce"]}, labels | {"prob": p}, labels
        ),
        "decisions beside a probability": layout(hard, IDS | {"pred": decided, "risk": p}, labels),
    }


def multiclass_layouts():
    random = np.random.default_rng(2)
    y = random.permutation(ROWS) % 3
    logits = (random.normal(size=(ROWS, 3)) + np.eye(3)[y]).round(3)
    p, top = softmax(logits, axis=1), logits.argmax(axis=1)
    hard = {"zero-one": metrics.zero_one_loss(y, top)}
    soft = {"ce": metrics.log_loss(y, p)} | hard
    labels, answers = IDS | {"label": TREES[y]}, np.array(["low", "high", "NA"])
    never_na = logits[:, :2].argmax(axis=1)
    return {
        "classes in one file": layout(soft, labels | SITES | named("prob_{}", TREES, p)),
        "classes as bare names": layout(
            soft, IDS | named("{}", TREES, p), IDS | {"tree": TREES[y]}
        ),
        "numbered logits": layout(soft, named("logit_{}", range(3), logits), {"target": y}),
        "classes against one-hot rows": layout(
            soft, IDS | named("{}", TREES, p), IDS | named("{}", TREES, np.eye(3, dtype=int)[y])
        ),
        "classes beside a copy of the target": layout(
            soft, labels | named("p_{}", TREES, p), labels
        ),
        "predicted labels": layout(hard, IDS | {"tree": TREES[top]}, IDS | {"tree": TREES[y]}),
        "a class called NA": layout(
            {"zero-one": metrics.zero_one_loss(y, never_na), "ce": soft["ce"]},
            IDS | {"label": answers[y], "pred": answers[never_na]} | named("p_{}", answers, p),
            options="--drop-missing",
        ),
    }


LAYOUTS = regression_layouts() | binary_layouts() | multiclass_layouts()


def shuffled_rows(layout):
    for name, frame in layout.files.items():
        if "id" in frame:
            yield f"shuffle {name}", layout.with_file(name, frame.sample(frac=1, random_state=3))


def whole_numbers_with_a_point(layout):
    for name, frame in layout.files.items():
        if whole := list(frame.select_dtypes("integer")):
            floats = frame.astype(dict.fromkeys(whole, float))
            yield f"1.0 in {name}", layout.with_file(name, floats)


def idle_columns(layout):
    random = np.random.default_rng(4)
    comments = random.choice(["seen twice", "checked", "new"], ROWS)
    folds, seconds = random.integers(5, size=ROWS), random.uniform(2, 9, ROWS).round(2)
    for name, frame in layout.files.items():
        commented = frame.assign(comment=comments)[["comment", *frame]]
        yield f"comment in {name}", layout.with_file(name, commented)
        yield f"fold in {name}", layout.with_file(name, frame.assign(fold=folds))
        yield f"seconds in {name}", layout.with_file(name, frame.assign(seconds=seconds))


def moved_idle_columns(layout):
    for name, frame in layout.files.items():
        for column in frame.columns.intersection(["site", "area", "rooms"]):
            rest = list(frame.columns.drop(column))
            order = [*rest, column] if frame.columns[0] == column else [column, *rest]
            yield f"move {column} in {name}", layout.with_file(name, frame[order])


def groups(layout):
    for column in dict.fromkeys(column for frame in layout.files.values() for column in frame):
        yield f"--by {column}", layout.with_options(f"--by {column}")


def weights_of_one(layout):
    for name, frame in layout.files.items():
        weighted = layout.with_file(name, frame.assign(w=1))
        yield f"weights in {name}", weighted.with_options("--weight w")


def reordered_losses(layout):
    if len(layout.values) > 1:
        yield "losses reversed", replace(layout, values=dict(reversed(layout.values.items())))


CHANGES = [
    shuffled_rows,
    whole_numbers_with_a_point,
    idle_columns,
    moved_idle_columns,
    groups,
    weights_of_one,
    reordered_losses,
]


def changed_layouts():
    for title, original in LAYOUTS.items():
        for change in CHANGES:
            for how, changed in change(original):
                yield pytest.param(changed, id=f"{title}: {how}")


def compute(cli, layout):
    files = {name: frame.to_csv(index=False) for name, frame in layout.files.items()}
    losses = " ".join(f"-l {loss}" for loss in layout.values)
    return cli(f"compute {losses} {' '.join(files)} {layout.options} -f json", files)


def assert_is_right(result, layout):
    values = [loss["value"] for loss in result["losses"]]
    assert (result["rows"], values) == (ROWS, pytest.approx(list(layout.values.values())))


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_unchanged_layout_is_scored(cli, layout):
    assert_is_right(compute(cli, layout).json, layout)


@pytest.mark.parametrize("layout", list(changed_layouts()))
def test_a_change_keeps_the_value_or_is_refused(cli, layout):
    outcome = compute(cli, layout)
    if outcome.code == 0:
        assert_is_right(outcome.json, layout)
    else:
        assert outcome.refusal


@pytest.mark.parametrize("target", ["rent", "actual"])
def test_a_shuffled_copy_of_the_target_is_neither_scored_nor_offered(cli, target):
    original = LAYOUTS["unusual values beside a copy of the target"]
    files = {name: f.rename(columns={"rent": target}) for name, f in original.files.items()}
    original = replace(original, files=files)
    shuffled = dict(shuffled_rows(original))["shuffle p.csv"]
    outcome = compute(cli, shuffled)
    if outcome.code:
        advice = re.search(r"--pred \w+", outcome.refusal)
        outcome = compute(cli, shuffled.with_options(advice[0]))
    assert_is_right(outcome.json, shuffled)
