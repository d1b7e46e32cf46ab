import csv
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import losscli

SAMPLES = "samples/old_model.csv samples/new_model.csv samples/prices.csv"


@pytest.fixture
def errors():
    """The samples' residuals."""
    prices = pd.read_csv("samples/prices.csv")
    a, b = (pd.read_csv(f"samples/{age}_model.csv").prediction for age in ("old", "new"))
    return prices.assign(a=a - prices.target, b=b - prices.target)


def contrast(a, b, loss="mae", w=None, g=None, **options):
    """Compare two lists of residuals."""
    table = pd.DataFrame({"a": a, "b": b, "y": 0.0, "w": w, "g": g})
    options |= {"weight": None if w is None else "w", "by": None if g is None else "g"}
    result = losscli.compare(
        a=table, b=table, loss=loss, pred="a", pred_b="b", target="y", **options
    )
    return result.losses[0]


def assert_is_t_test(found, a, b):
    test = stats.ttest_rel(b, a)
    expected = a.mean(), b.mean(), (b - a).mean(), test.pvalue, *test.confidence_interval()
    figures = [found[key] for key in ("a", "b", "difference", "p")] + found["interval"]
    assert figures == pytest.approx(expected, rel=1e-9)
    direction = "worse" if test.statistic > 0 else "better"
    assert found["verdict"] == (direction if test.pvalue < 0.05 else "unclear")


@pytest.mark.parametrize("sizes", [(7, 11, 13), (60, 60, 60)])
def test_the_whole_and_each_group_equal_scipys_paired_test(cli, shards, errors, sizes):
    for folder, sample, rows in zip("abt", SAMPLES.split(), sizes, strict=True):
        shards(folder, Path(sample).read_text(), rows)
    [loss] = cli("compare -l mae a b t --by district -f json").json["losses"]
    assert_is_t_test(loss, errors.a.abs(), errors.b.abs())
    assert [group["key"] for group in loss["groups"]] == ["north", "south", "centre"]
    for group in loss["groups"]:
        rows = errors[errors.district == group["key"]]
        assert_is_t_test(group, rows.a.abs(), rows.b.abs())


def test_the_rows_that_changed_most(cli, errors):
    [loss] = cli(f"compare -l mse {SAMPLES} --worst 3 -f json").json["losses"]
    change = (errors.b**2 - errors.a**2).set_axis(errors.id)
    assert [row["id"] for row in loss["regressed"]] == list(change.nlargest(3).index)
    assert [row["id"] for row in loss["improved"]] == list(change.nsmallest(3).index)


def test_a_root_is_tested_as_its_square(errors):
    found, test = contrast(errors.a, errors.b, "rmse"), stats.ttest_rel(errors.b**2, errors.a**2)
    a, b = (math.sqrt((r**2).mean()) for r in (errors.a, errors.b))
    assert (found.difference, found.p) == pytest.approx((b - a, test.pvalue), rel=1e-9)
    assert found.interval == pytest.approx(np.array(test.confidence_interval()) / (a + b), rel=1e-9)


def test_rows_without_weight_do_not_count(errors):
    is_kept = errors.district != "north"
    found = contrast(errors.a, errors.b, w=is_kept * 2.5)
    expected = stats.ttest_rel(errors.b[is_kept].abs(), errors.a[is_kept].abs())
    assert found.interval == pytest.approx(expected.confidence_interval(), rel=1e-9)


@pytest.mark.parametrize(
    ("loss", "is_weighted", "truth"),
    [
        ("mae", False, 0.2 * math.sqrt(2 / math.pi)),
        ("mae", True, 0.2 * math.sqrt(2 / math.pi)),
        ("rmse", False, 0.2),
        ("rmse", True, 0.2),
    ],
)
def test_the_interval_covers_the_truth_95_times_in_100(loss, is_weighted, truth):
    """Each group is one experiment, with normal residuals of deviation 1 for A and 1.2 for B."""
    rng, experiments, rows = np.random.default_rng(1), 1500, 80
    a, noise = rng.normal(size=(2, experiments * rows))
    weights = rng.exponential(size=len(a)) if is_weighted else None
    found = contrast(a, 1.2 * (0.6 * a + 0.8 * noise), loss, weights, np.arange(len(a)) // rows)
    covered = [group.interval[0] <= truth <= group.interval[1] for group in found.groups]
    assert len(covered) == experiments
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_one_row_has_no_interval():
    found = contrast([1.0], [9.0])
    assert (found.difference, found.interval, found.p, found.verdict) == (8, None, None, "unclear")


@pytest.mark.parametrize("weights", [None, [0.1, 0.7, 3.0]])
@pytest.mark.parametrize(
    ("shift", "p", "verdict"), [(0.5, 0, "worse"), (-0.5, 0, "better"), (0, 1, "unclear")]
)
def test_a_constant_difference_has_an_interval_of_one_point(weights, shift, p, verdict):
    a = np.array([1.0, 2.0, 4.0])
    found = contrast(a, a + shift, w=weights)
    assert (found.interval, found.p, found.verdict) == ((shift, shift), p, verdict)


def test_rounding_is_no_difference():
    assert contrast([0.3] * 5, [0.1 + 0.2] * 5).verdict == "unclear"


@pytest.mark.parametrize(
    ("a", "b", "difference", "words"),
    [
        ("0.6,0.7", "0,0.7", "inf", "B is worse"),
        ("0,0.7", "0.6,0.7", "-inf", "B is better"),
        ("0,0.7", "0.6,0", None, "infinite for both"),
        ("0,0.7", "0,0.6", None, "infinite for both"),
    ],
)
def test_an_infinite_loss_is_worse_than_any_other(cli, a, b, difference, words):
    files = {"a.json": f"[{a}]", "b.json": f"[{b}]", "t.json": "[1, 1]"}
    command = "compare -l ce:clip=0 a.json b.json t.json"
    [loss] = cli(f"{command} -f json", files).json["losses"]
    assert (loss["difference"], loss["interval"], loss["p"]) == (difference, None, None)
    table = cli(command).out
    assert words in table
    assert "nan" not in table


def test_groups_of_one_row_or_no_weight_are_unclear():
    found = contrast([1.0, 2, 3, 4], [2.0, 3, 9, 9], w=[1, 1, 1, 0], g=["x", "x", "one", "none"])
    assert [(g.key, g.difference, g.verdict) for g in found.groups] == [
        ("one", 6, "unclear"),
        ("x", 1, "worse"),
        ("none", None, "unclear"),
    ]


def test_vanishing_weights_are_refused():
    with pytest.raises(losscli.InputError, match="Multiply them all"):
        contrast([1.0, 2, 3], [2.0, 1, 3.5], w=[1e-200] * 3)


def test_both_models_get_the_least_k_in_either_order(errors):
    k = 1.345 * errors[["a", "b"]].abs().median().min() / stats.norm.ppf(0.75)
    expected = pytest.approx((k, special.huber(k, errors.b).mean()))
    found, swapped = contrast(errors.a, errors.b, "huber"), contrast(errors.b, errors.a, "huber")
    assert (found.params["k"], found.b) == expected
    assert (swapped.params["k"], swapped.a) == expected


@pytest.mark.parametrize(("loss", "instead"), [("median-ae", "mae"), ("rmse", "mse")])
def test_what_is_not_a_mean_over_rows_is_refused(loss, instead):
    a = np.arange(6.0).reshape(3, 2)
    with pytest.raises(losscli.InputError, match=f"--loss {instead}"):
        losscli.compare(a=a + 1, b=a + 2, targets=a, loss=loss)


def test_the_report_says_who_is_who_and_who_won(cli, errors):
    out = cli(f"compare -l mae {SAMPLES}").out
    gain = 1 - errors.b.abs().mean() / errors.a.abs().mean()
    assert "A is samples/old_model.csv, and B is samples/new_model.csv" in out
    assert out.endswith(f"B is better than A on mae, by {gain:.1%}.\n")


def test_a_difference_of_any_ratio_can_be_put_in_words(cli):
    files = {"a.json": "[1e-300, 1e-300]", "b.json": "[1e10, 1e10]", "t.json": "[0, 0]"}
    assert "worse than A on mae.\n" in cli("compare -l mae a.json b.json t.json", files).out


def test_csv_has_a_row_for_the_whole_and_each_group(cli):
    out = cli(f"compare -l mae {SAMPLES} --by district -f csv").out
    rows = [(row["key"], row["rows"]) for row in csv.DictReader(out.splitlines())]
    assert rows == [("", "60"), ("north", "23"), ("south", "18"), ("centre", "19")]
