"""The intervals of scores and of related rows, against DeLong's test and the jackknife."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics

import losscli

ROWS = 120
BOTH = {"pred": "a", "pred_b": "b", "target": "y"}


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def scores(random):
    """Two classifiers, with tied scores."""
    y = random.integers(2, size=ROWS)
    a, b = special.expit(y + random.normal(size=(2, ROWS)) - 0.5).round(2)
    return pd.DataFrame({"y": y, "a": a, "b": b})


@pytest.fixture
def errors(random):
    """Two regressors whose errors differ from user to user."""
    user, y = np.arange(ROWS) % 12, random.normal(0, 9, ROWS)
    a, b = y + random.normal(size=(2, 12))[:, user] + random.normal(size=(2, ROWS))
    return pd.DataFrame({"user_id": user, "y": y, "a": a, "b": b})


def placements(table, model):
    """DeLong's V10 and V01."""
    positive, negative = (table[model][table.y == label].to_numpy() for label in (1, 0))
    wins = (np.sign(positive[:, None] - negative) + 1) / 2
    return wins.mean(axis=1), wins.mean(axis=0)


def by_cluster(table, keys):
    """The t interval of the clusters' mean differences in squared error. They are equally large."""
    change = (table.b - table.y) ** 2 - (table.a - table.y) ** 2
    return stats.ttest_1samp(change.groupby(keys).mean(), 0).confidence_interval()


def test_auc_gets_delongs_error(scores):
    changes = [b - a for a, b in zip(placements(scores, "a"), placements(scores, "b"), strict=True)]
    error = np.sqrt(sum(each.var(ddof=1) / len(each) for each in changes))
    [found] = losscli.compare(a=scores, loss="auc", **BOTH).losses
    assert found.difference == pytest.approx(changes[0].mean())
    # The degrees of freedom widen it a little beyond the normal interval.
    assert 1.96 < np.diff(found.interval).item() / 2 / error < 2.06


def test_the_interval_of_a_score_is_symmetric_in_its_logit(scores):
    [found] = losscli.compute(predictions=scores, pred="a", loss="auc", interval=True).losses
    centre = special.logit(metrics.roc_auc_score(scores.y, scores.a))
    assert special.logit(found.interval).mean() == pytest.approx(centre)


def test_the_interval_of_a_mean_stays_within_its_range():
    [found] = losscli.compute(
        predictions=[0, 0, 0, 9], targets=[0, 0, 0, 1], loss="mae", interval=True
    ).losses
    assert found.interval == pytest.approx((0, 2 + 2 * stats.t.ppf(0.975, 3)))


def test_each_group_has_the_interval_of_its_own_rows(errors):
    table = errors.drop(columns="user_id").assign(site=np.arange(ROWS) % 2)
    result = losscli.compute(predictions=table, pred="a", loss="mae", by="site", interval=True)
    for group in result.losses[0].groups:
        own = (table.a - table.y).abs()[table.site == int(group.key)]
        assert group.interval == pytest.approx(stats.ttest_1samp(own, 0).confidence_interval())


def test_a_group_without_weight_has_no_interval(errors):
    table = errors.assign(site=np.arange(ROWS) // 60, w=np.arange(ROWS) // 60)
    asked = {"pred": "a", "loss": ["mae", "r2"], "by": "site", "weight": "w", "interval": True}
    for loss in losscli.compute(predictions=table, **asked).losses:
        found = {group.key: group.interval for group in loss.groups}
        assert found == {"0": None, "1": pytest.approx(loss.interval)}


def test_precision_of_few_predicted_positives_has_no_interval(scores):
    table = scores.assign(a=np.arange(ROWS) < 9, b=scores.b > 0.5).astype(int)
    [found] = losscli.compare(a=table, loss="precision", **BOTH).losses
    assert (found.interval, found.verdict) == (None, "unclear")


@pytest.mark.parametrize("loss", ["ece", "median-ae"])
def test_a_loss_without_an_interval_says_so(scores, loss):
    result = losscli.compute(predictions=scores, pred="a", loss=loss, interval=True)
    assert (result.losses[0].interval, result.notes[-1].code) == (None, "no-interval")
    with pytest.raises(losscli.InputError, match="has no interval"):
        losscli.compare(a=scores, loss=loss, **BOTH)


def test_an_id_that_repeats_is_clustered_on(errors):
    result = losscli.compare(a=errors, loss="mse", **BOTH)
    assert result.losses[0].interval == pytest.approx(by_cluster(errors, errors.user_id))
    assert (result.clusters, result.read.clustered_by) == (12, "user_id")


def test_an_id_that_repeats_only_in_later_shards_is_clustered_on(errors, shards):
    shards("parts", errors.to_csv(index=False), rows=12)
    [found] = losscli.compare(a="parts", loss="mse", **BOTH).losses
    assert found.interval == pytest.approx(by_cluster(errors, errors.user_id))


def test_cluster_none_takes_the_rows_to_be_independent(errors):
    [found] = losscli.compare(a=errors, loss="mse", cluster="none", **BOTH).losses
    assert found.interval == pytest.approx(by_cluster(errors, errors.index))


def test_an_id_of_under_five_values_is_not_clustered_on(errors):
    table = errors.assign(user_id=errors.user_id % 4)
    assert losscli.compare(a=table, loss="mse", **BOTH).clusters is None


def test_of_several_ids_the_widest_interval_counts(errors):
    table = errors.assign(item_id=np.arange(ROWS) // 12)
    each = [by_cluster(table, table[name]) for name in ("item_id", "user_id")]
    [found] = losscli.compare(a=table, loss="mse", **BOTH).losses
    assert found.interval == pytest.approx(max(each, key=lambda ends: ends.high - ends.low))


def test_a_group_within_one_cluster_is_tested_by_its_rows(errors):
    groups = losscli.compare(a=errors, loss="mse", by="user_id", **BOTH).losses[0].groups
    own = errors[errors.user_id == int(groups[0].key)]
    assert groups[0].interval == pytest.approx(by_cluster(own, own.index))


def test_a_series_that_drifts_is_clustered_in_blocks_of_time(random):
    days = pd.date_range("2026-01-01", periods=ROWS).astype(str)
    y = random.normal(0, 9, ROWS)
    table = pd.DataFrame({"ds": days, "y": y, "a": y + 1, "b": y + np.linspace(0, 2, ROWS)})
    result = losscli.compare(a=table.sample(frac=1, random_state=0), loss="mse", **BOTH)
    assert result.losses[0].interval == pytest.approx(by_cluster(table, table.index // 30))
    assert result.read.clustered_by == "blocks of ds"


@pytest.fixture
def runs(random):
    """Two recipes with three seeds each, as a long table."""
    run, row = np.divmod(np.arange(6 * ROWS), ROWS)
    table = pd.DataFrame({"recipe": np.where(run < 3, "base", "new"), "seed": run % 3, "id": row})
    return table.assign(y=row % 9, pred=row % 9 + random.normal(size=len(row)) * (1 + run / 10))


def test_runs_count_the_noise_of_both_runs_and_rows(runs):
    squares = (runs.pred - runs.y) ** 2
    values = squares.groupby([runs.recipe, runs.seed]).mean()
    rows = squares.groupby([runs.recipe, runs.id]).mean()
    terms = np.array([stats.sem(x) ** 2 for x in (rows.new - rows.base, values.base, values.new)])
    freedom = terms.sum() ** 2 / (terms**2 / [ROWS - 1, 2, 2]).sum()
    gap = values.new.mean() - values.base.mean()
    base, new = losscli.rank(models=runs, model="recipe", loss="mse").models
    assert (base.value, base.sd, base.runs) == pytest.approx((*values.base.agg(["mean", "std"]), 3))
    assert new.interval == pytest.approx(stats.t.interval(0.95, freedom, gap, terms.sum() ** 0.5))


def test_runs_in_files_rank_as_those_in_a_table(runs, cli):
    for (recipe, seed), own in runs.groupby(["recipe", "seed"]):
        own[["id", "pred"]].to_csv(f"{recipe}_{seed}.csv", index=False)
    runs[["id", "y"]][:ROWS].to_csv("t.csv", index=False)
    found = cli("rank 'base=base_*.csv' 'new=new_*.csv' --targets t.csv -l mse -f json").json
    expected = losscli.rank(models=runs, model="recipe", loss="mse").models[1].interval
    assert found["models"][1]["interval"] == pytest.approx(expected)


def test_one_run_beside_several_gets_no_verdict(runs):
    table = runs[(runs.recipe == "base") | (runs.seed == 0)]
    models = losscli.rank(models=table, model="recipe", loss="mse").models
    assert [model.verdict for model in models] == [None, None]


def regression(random, worse_by):
    """Site a is hard for both models, and site b may have got worse."""
    site, y = random.choice(list("abcde"), 1000), random.normal(0, 30, 1000)
    old, new = random.normal(size=(2, 1000)) * np.where(site == "a", 4, 1)
    new *= np.where(site == "b", worse_by, 1)
    table = pd.DataFrame({"site": site, "x": random.normal(size=1000), "y": y, "pred": y + new})
    return table, y + old


def test_against_finds_the_slice_that_got_worse(random):
    table, old = regression(random, worse_by=3)
    result = losscli.diagnose(predictions=table, against=old, loss="mse")
    [found], rows = result.slices, table.site == "b"
    expected = [metrics.mean_squared_error(table.y[rows], x[rows]) for x in (old, table.pred)]
    assert (result.findings[0].kind, found.where) == ("regressed-slice", ("site=b",))
    assert [found.old, found.value] == pytest.approx(expected)


def test_rows_that_are_hard_for_both_models_are_no_finding(random):
    tables = (regression(random, worse_by=1) for _ in range(20))
    found = [losscli.diagnose(predictions=new, against=old, loss="mse") for new, old in tables]
    assert sum(bool(result.slices) for result in found) <= 1
