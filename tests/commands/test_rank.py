"""`rank` and --cluster, against scipy, statsmodels and scikit-learn."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn import metrics

import losscli

ROWS = 120
RNG = np.random.default_rng(14)
Y = RNG.gamma(4, 2, ROWS)
NOISE = {"b": 1.1, "a": 1.0, "c": 3.0}
MODELS = {name: np.abs(Y + RNG.normal(0, size, ROWS)) + 0.1 for name, size in NOISE.items()}
FRAME = pd.DataFrame({"id": [f"k{i}" for i in range(ROWS)], "y": Y, "user": np.arange(ROWS) // 4})
WIDE = FRAME.assign(**{f"pred_{name}": values for name, values in MODELS.items()})
ERRORS = {name: abs(values - Y) for name, values in MODELS.items()}
ORDER = sorted(ERRORS, key=lambda name: ERRORS[name].mean())


def write_files(with_targets):
    for number, (name, values) in enumerate(MODELS.items()):
        Path("runs", name).mkdir(parents=True)
        own = FRAME.assign(pred=values)[["id", "pred", *["y"] * with_targets]]
        own.sample(frac=1, random_state=number).to_csv(f"runs/{name}/p.csv", index=False)
    FRAME.to_csv("t.csv", index=False)


def long_table():
    return pd.concat(FRAME.assign(model=name, pred=values) for name, values in MODELS.items())


LAYOUTS = {
    "files": "'runs/*/p.csv' --targets t.csv",
    "files with targets": "runs/a/p.csv runs/b/p.csv runs/c/p.csv",
    "folders": "'runs/*' --targets t.csv",
    "columns": "wide.csv",
    "named columns": "wide.csv --pred a=pred_a --pred b=pred_b --pred c=pred_c",
    "rows": "long.csv --model model",
    "rows in order": "ordered.parquet --model model",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_scipys_test_at_bonferronis_level(cli, layout):
    write_files(layout == "files with targets")
    WIDE.to_csv("wide.csv", index=False)
    long_table().sample(frac=1, random_state=0).to_csv("long.csv", index=False)
    long_table().drop(columns="id").to_parquet("ordered.parquet", index=False)
    leader, *others = cli(f"rank -l mae {LAYOUTS[layout]} --cluster none -f json").json["models"]
    assert [each["name"].removeprefix("pred_") for each in (leader, *others)] == ORDER
    for model, name in zip(others, ORDER[1:], strict=True):
        test = stats.ttest_rel(ERRORS[name], ERRORS[ORDER[0]])
        expected = (
            ERRORS[name].mean(),
            min(1, 3 * test.pvalue),
            *test.confidence_interval(1 - 0.05 / 3),
        )
        assert (model["value"], model["p"], *model["interval"]) == pytest.approx(expected, rel=1e-9)
    assert [each["verdict"] for each in (leader, *others)] == ["best", "unclear", "worse"]


def test_nearly_equal_models_keep_their_difference_beside_a_poor_one():
    gaps = RNG.uniform(1e-9, 3e-9, ROWS)
    models = {"poor": RNG.uniform(1e6, 9e6, ROWS), "a": Y, "b": Y + gaps}
    found = losscli.rank(models=models, targets=0 * Y, loss="mae").models[1]
    expected = stats.ttest_rel(Y + gaps, Y).confidence_interval(1 - 0.05 / 3)
    assert found.interval == pytest.approx(expected, rel=1e-9, abs=0)


WEIGHTS = RNG.uniform(0.5, 2, ROWS)
P = RNG.dirichlet(np.ones(3), (2, ROWS))
LABELS = RNG.choice(3, ROWS, p=[0.6, 0.3, 0.1])


def d2_pinball(y, mu, sample_weight, alpha):
    def loss(predicted):
        return metrics.mean_pinball_loss(y, predicted, sample_weight=sample_weight, alpha=alpha)

    return 1 - loss(mu) / min(loss(np.full(ROWS, constant)) for constant in y)


def skill_of_classes(y, p, sample_weight):
    errors = metrics.zero_one_loss(y, p.argmax(1), sample_weight=sample_weight)
    return 1 - errors / np.average(y != 0, weights=sample_weight)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("loss", "oracle", "options"),
    [
        ("mse", metrics.r2_score, {}),
        ("mae", d2_pinball, {"alpha": 0.5}),
        ("pinball:q=0.8", d2_pinball, {"alpha": 0.8}),
        ("poisson", metrics.d2_tweedie_score, {"power": 1}),
        ("ce", metrics.d2_log_loss_score, {}),
        ("brier", metrics.d2_brier_score, {}),
        ("zero-one", skill_of_classes, {}),
        ("accuracy", skill_of_classes, {}),
    ],
)
def test_skill_is_scikit_learns_d2(loss, oracle, options, weight):
    on_classes = loss in ("ce", "brier", "zero-one", "accuracy")
    models, y = ({"a": P[0], "b": P[1]}, LABELS) if on_classes else (MODELS, Y)
    result = losscli.rank(models=models, targets={"y": y, "w": WEIGHTS}, loss=loss, weight=weight)
    for model in result.models:
        expected = oracle(y, models[model.name], sample_weight=weight and WEIGHTS, **options)
        assert (model.skill, model.beats_constant) == (pytest.approx(expected), expected > 0)


@pytest.mark.parametrize(("loss", "targets"), [("huber", Y), ("r2", Y), ("mse", 0 * Y + 0.1)])
def test_no_skill_without_a_constant_that_has_a_loss(loss, targets):
    assert losscli.rank(models=MODELS, targets=targets, loss=loss).models[0].skill is None


def test_a_loss_without_an_interval_ranks_without_a_verdict():
    models = losscli.rank(models=WIDE, loss=["median-ae", "mae"]).models
    expected = sorted(metrics.median_absolute_error(Y, values) for values in MODELS.values())
    assert [model.value for model in models] == pytest.approx(expected)
    assert {(model.interval, model.verdict) for model in models} == {(None, None)}
    assert models[-1].values["mae"] == pytest.approx(ERRORS["c"].mean())


def test_a_row_that_one_model_lacks_is_refused_or_left_out_for_all(cli):
    table = long_table()
    lacking = (table.model + table.id).isin(["bk0", "ck5", "ck0"])
    table[~lacking].to_csv("long.csv", index=False)
    assert "(model b)" in cli("rank -l mae long.csv --model model").refusal
    result = cli("rank -l mae long.csv --model model --drop-missing -f json").json
    assert (result["rows"], result["dropped"]) == (ROWS - 2, 2)
    assert result["models"][-1]["value"] == pytest.approx(np.delete(ERRORS["c"], [0, 5]).mean())


def test_a_repeated_id_is_not_dropped_as_absent(cli):
    files = {
        "a.csv": "id,pred\nu,1\nv,2\n",
        "b.csv": "id,pred\nv,1\nu,2\nv,3\n",
        "t.csv": "id,y\nu,1\nv,2\n",
    }
    assert "duplicate id" in cli("rank -l mae ?.csv --targets t.csv --drop-missing", files).refusal


def test_slices_and_the_table_for_programs(cli):
    long_table().to_csv("long.csv", index=False)
    out = cli("rank -l mae long.csv --model model --where 'user<20' --by user:10 -f csv").out
    rows = {(row["key"], row["model"]): row for row in csv.DictReader(out.splitlines())}
    assert float(rows["", "c"]["mae"]) == pytest.approx(ERRORS["c"][:80].mean())
    assert float(rows["", "(constant)"]["mae"]) == pytest.approx(
        abs(Y[:80] - np.median(Y[:80])).mean()
    )
    best = min(ERRORS, key=lambda name: ERRORS[name][40:80].mean())
    assert [name for name in MODELS if rows[">= 10", name]["verdict"] == "best"] == [best]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("label,p_cat,p_dog", "nothing shows"),
        ("y,pred_lower,pred_upper", "nothing shows"),
        ("y,pred_label,pred_prob", "nothing shows"),
    ],
)
def test_one_models_columns_are_not_taken_for_several(cli, header, message):
    files = {"d.csv": f"{header}\ncat,0.6,0.3\ndog,0.2,0.7\n"}
    assert message in cli("rank d.csv", files).refusal


@pytest.mark.parametrize("option", ["", "--model m", "--pred p_*"])
def test_an_empty_file_is_called_empty(cli, option):
    assert "no rows" in cli(f"rank -l mae d.csv {option}", {"d.csv": ""}).refusal


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("y,p_logit,p_low_lr,p_std\n1,.9,.6,.1\n0,.2,.3,.1", ["p_logit", "p_low_lr"]),
        ("y,logit_oof,mae_oof\n1.5,1.4,1.1\n2.5,2.4,2.1", ["logit_oof", "mae_oof"]),
        ("label,pred_rf,pred_gb\ncat,dog,cat\ndog,dog,dog", ["pred_gb", "pred_rf"]),
    ],
)
def test_every_column_of_a_family_is_a_model(cli, text, names):
    assert [m["name"] for m in cli("rank d.csv -f json", {"d.csv": text}).json["models"]] == names


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            "y,pred_a,pred_b,pred_c\n1.5,1.2,1.1,\n2.5,2.2,2.1,",
            "",
            '"pred_c": the value is missing',
        ),
        ("unique_id,ds,y,model,yhat,h\nu,1,2.5,a,2.4,1\nu,1,2.5,b,2.1,1", "", "Try: --model model"),
        ("y,p_a_0,p_a_1,p_b_0,p_b_1\n1,.1,.9,.3,.7\n0,.8,.2,.6,.4", "", "Try: --pred 'p_a=p_a_*'"),
        ("y,p_a,p_b\n" + "1,.9,2.5\n0,.2,-1.5\n" * 6, "--from logits", "Save them alike"),
    ],
)
def test_what_would_rank_the_wrong_things_is_refused(cli, text, options, message):
    assert message in cli(f"rank d.csv {options}", {"d.csv": text}).refusal


def test_a_filter_on_the_models_column_chooses_among_them():
    result = losscli.rank(models=long_table(), model="model", where="model!=a", loss="mae")
    assert [(each.name, each.value) for each in result.models] == [
        (name, pytest.approx(ERRORS[name].mean())) for name in "bc"
    ]


def test_the_limit_on_models():
    with pytest.raises(losscli.InputError, match="limit of 200"):
        losscli.rank(models={"y": [1.0]} | {f"pred_{i}": [1.5] for i in range(201)})


def test_the_report_leads_with_the_verdict_and_draws_the_intervals(cli):
    WIDE.to_csv("wide.csv", index=False)
    lines = cli("rank -l mae wide.csv -o chart.svg").out.splitlines()
    assert lines[0] == f"pred_{ORDER[0]} is best; pred_{ORDER[1]} is not significantly worse."
    assert (max(map(len, lines)) <= 80, sum("●" in line for line in lines)) == (True, 3)
    assert "pred_c" in Path("chart.svg").read_text()


def clustered(table, **options):
    return losscli.compare(a=table, pred="pred_a", pred_b="pred_c", loss="mae", **options)


def test_clusters_of_equal_size_give_statsmodels_interval():
    result = clustered(WIDE, cluster="user")
    fit = sm.OLS(ERRORS["c"] - ERRORS["a"], np.ones(ROWS)).fit(
        cov_type="cluster", cov_kwds={"groups": WIDE.user}, use_t=True
    )
    expected = *fit.conf_int()[0], fit.pvalues[0]
    assert (*result.losses[0].interval, result.losses[0].p) == pytest.approx(expected, rel=1e-9)
    assert result.clusters == 30


def test_uneven_weighted_clusters_are_each_left_out_within_each_group(shards):
    table = WIDE.assign(
        w=WEIGHTS * (WIDE.user != 3), user=WIDE.user**2 // 90, g=np.arange(ROWS) % 2
    )
    shards("parts", table.to_csv(index=False), 25)
    [loss] = clustered("parts", cluster="user", weight="w", by="g").losses
    table["d"] = ERRORS["c"] - ERRORS["a"]
    for found, rows in [(loss, table), *((g, table[table.g == int(g.key)]) for g in loss.groups)]:
        rests = [rows[rows.user != user] for user in rows.user.unique()]
        mean, *without = (np.average(each.d, weights=each.w) for each in (rows, *rests))
        error = np.sqrt((len(rests) - 1) / len(rests) * np.sum((without - mean) ** 2))
        expected = stats.t.interval(0.95, len(rests) - 1, mean, error)
        assert found.interval == pytest.approx(expected, rel=1e-9)


def test_against_counts_clusters_and_not_rows():
    table = {"y": [0] * 60, "pred": [1.1] * 40 + [0.9] * 20, "user_id": np.arange(60) // 20}
    common = {"predictions": table, "against": [1.0] * 60, "loss": "mae"}
    by_row = losscli.check(**common)
    assert (by_row.passed, losscli.check(**common, cluster="user_id").passed) == (False, True)
    with pytest.raises(losscli.InputError, match="2 clusters"):
        losscli.check(**common, cluster="y")


def share_with_a_worse_model(runs, has_clusters, seed=0):
    """Five equal models on 200 rows. With clusters, each has a level of its own for each of 25."""
    rng, users, found = np.random.default_rng(seed), np.arange(200) // 8, 0
    for _ in range(runs):
        errors = rng.normal(size=(5, 200)) + has_clusters * rng.normal(size=(5, 25))[:, users]
        table = {"y": np.zeros(200), "user": users} | dict(zip("abcde", errors, strict=True))
        result = losscli.rank(
            models=table,
            pred="a,b,c,d,e",
            target="y",
            loss="mae",
            cluster="user" if has_clusters else None,
        )
        found += any(model.verdict == "worse" for model in result.models)
    return found / runs


@pytest.mark.parametrize("has_clusters", [False, True])
def test_among_equal_models_one_is_seldom_called_worse(has_clusters):
    assert share_with_a_worse_model(150, has_clusters) <= 0.06
