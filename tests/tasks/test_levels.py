"""When names and values show columns to be quantiles, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, mean_pinball_loss

import losscli

RANDOM, LEVELS = np.random.default_rng(0), [0.1, 0.5, 0.9]
Y = RANDOM.normal(10, 2, 40)
PRED, OTHER = Y + RANDOM.normal(size=(2, 40))
LOW, HIGH = PRED - 1, PRED + 1
FLAGS = RANDOM.integers(0, 2, (2, 40))


def pinball(predictions, q):
    return mean_pinball_loss(Y, predictions, alpha=q)


WIS = 2 * np.mean([pinball(x, q) for x, q in zip((LOW, PRED, HIGH), LEVELS, strict=True)])


def table(columns):
    return pd.DataFrame({"y": Y, **columns})


def compute(data, loss, **options):
    return losscli.compute(predictions=data, loss=loss, **options)


def refusal(run, *arguments, **options):
    with pytest.raises(losscli.InputError) as caught:
        run(*arguments, **options)
    return str(caught.value)


def long(rows=40, name="quantile"):
    each = zip(LEVELS, (LOW, PRED, HIGH), strict=True)
    parts = (
        pd.DataFrame(
            {"id": range(rows), name: q, "pred": np.resize(x, rows), "y": np.resize(Y, rows)}
        )
        for q, x in each
    )
    return pd.concat(parts, ignore_index=True)


@pytest.mark.parametrize(
    "features",
    [
        {"discount_10%": FLAGS[0], "discount_20%": FLAGS[1]},
        {"discount_10%": FLAGS[0] * FLAGS[1], "discount_20%": FLAGS[1]},
        {"income_p10": 1000 + LOW, "income_p90": 1000 + HIGH},
        {"p10": OTHER, "p90": PRED},
    ],
)
@pytest.mark.parametrize("loss", ["pinball", "pinball:q=0.1"])
def test_features_do_not_displace_the_prediction(features, loss):
    expected = pinball(PRED, 0.1 if "=" in loss else 0.5)
    assert compute(table({"pred": PRED, **features}), loss).value == pytest.approx(expected)


def test_quantiles_displace_only_the_prediction_that_they_enclose():
    data = table({"pred": PRED, "q0.1": LOW, "q0.9": HIGH})
    expected = (pinball(LOW, 0.1) + pinball(HIGH, 0.9)) / 2
    assert compute(data, "pinball").value == pytest.approx(expected)
    assert "Try: --pred pred" in refusal(compute, data.assign(pred=PRED + 3), "pinball")
    aside = data.drop(columns="pred").assign(forecast_hour=range(40), pred_std=OTHER / 10)
    assert compute(aside, "pinball").value == pytest.approx(expected)


def test_a_level_in_the_targets_name_is_what_was_measured():
    data = pd.DataFrame({"latency_p50": Y / 2, "latency_p99": Y, "pred": PRED})
    expected = pytest.approx(pinball(PRED, 0.5))
    assert compute(data, "pinball", target="latency_p99").value == expected
    assert compute({"pred_p99": PRED, "true_p99": Y}, "pinball").value == expected
    assert "--target" in refusal(compute, data, "mae")


@pytest.mark.parametrize("others", [[], ["pinball"], ["pinball:q=0.5"], ["coverage"], ["mae"]])
def test_a_written_q_takes_its_column_whatever_else_is_asked(others):
    result = compute(table({"q0.1": LOW, "pred": PRED, "q0.9": HIGH}), ["pinball:q=0.9", *others])
    assert result.losses[0].value == pytest.approx(pinball(HIGH, 0.9))


def test_a_quantile_on_the_wrong_side_of_the_prediction_does_not_displace_it():
    data = table({"pred": HIGH, "p90": PRED})
    assert "Try: --pred pred" in refusal(compute, data, "pinball:q=0.9")


@pytest.mark.parametrize("name", ["Net_ql0.9", ("sales", 0.9), ("sales", 0.8, "upper")])
def test_the_levels_of_neuralforecast_and_sktime(name):
    result = compute(pd.DataFrame({name: HIGH}), "pinball", targets=Y)
    assert result.value == pytest.approx(pinball(HIGH, 0.9))


def test_wis_needs_one_weight_for_a_forecast():
    options = {"levels": "quantile", "weight": "w"}
    assert compute(long().assign(w=2), "wis", **options).value == pytest.approx(WIS)
    assert "--weight must be" in refusal(compute, long().assign(w=range(120)), "wis", **options)


def test_float32_levels_pair_with_each_other():
    levels = np.float32(LEVELS)
    data = long().astype({"quantile": "float32"})
    assert compute(data, "wis", levels="quantile").value == pytest.approx(WIS, rel=1e-12)
    data = table({f"q{q}": x for q, x in zip(levels.tolist(), (LOW, PRED, HIGH), strict=True)})
    assert compute(data, "wis").value == pytest.approx(WIS, rel=1e-12)


@pytest.mark.parametrize("rows", [50, 500])
def test_a_forecast_may_be_there_twice_only_if_a_column_tells_them_apart(shards, rows):
    data = pd.concat([long(), long()[::40]], ignore_index=True)
    shards("parts", data.to_csv(), rows)
    assert "here twice" in refusal(compute, "parts", "pinball", levels="quantile")
    told_apart = data.assign(cutoff=[1] * 120 + [2] * 3)
    assert compute(told_apart, "wis", levels="quantile").rows == 123


@pytest.mark.parametrize(("name", "unit"), [("q", 1), ("level", 1), ("percentile", 100)])
@pytest.mark.parametrize("shuffled", [False, True])
def test_levels_that_only_the_whole_file_shows_are_not_pooled(name, unit, shuffled):
    y = np.random.default_rng(1).normal(size=2000)
    levels = np.repeat(LEVELS, 2000)
    data = pd.DataFrame({name: unit * levels, "y": [*y] * 3, "pred": 3.2 * (levels - 0.5)})[1:]
    data = data.sample(frac=1, random_state=0) if shuffled else data
    assert "several levels" in refusal(compute, data, "mae")


def test_levels_are_not_pooled_against_targets_in_another_file():
    data = long()
    assert "several levels" in refusal(compute, data[["quantile", "pred"]], "mae", targets=data.y)


def test_means_and_medians_are_not_pooled():
    kinds = np.repeat(["mean", "median"], 40)
    data = pd.DataFrame({"output_type": kinds, "y": [*Y, *Y], "pred": [*OTHER, *PRED]})
    assert "Try: --where output_type=median" in refusal(compute, data, "mae")
    result = compute(data, "mae", where="output_type=median")
    assert result.value == pytest.approx(mean_absolute_error(Y, PRED))


def ranked(columns):
    return {model.name for model in losscli.rank(models=table(columns), loss="mae").models}


def test_a_distributions_parameters_are_not_ranked():
    parts = {f"A-{part}": PRED + 0.1 for part in ("median", "loc", "scale", "df")}
    others = {"B-median": OTHER, "B-scale": OTHER / 9, "A-tuned": OTHER + 1}
    data = {"unique_id": "s", "ds": range(40), "A": PRED, **parts, **others}
    assert ranked(data) == {"A", "B-median", "A-tuned"}


@pytest.mark.parametrize("name", ["pred_var", "pred_max"])
def test_a_model_that_is_named_like_a_spread_is_ranked(name):
    assert ranked({"pred_a": PRED, "pred_b": OTHER, name: Y + 0.1}) == {"pred_a", "pred_b", name}


def test_a_var_model_is_not_the_variance_of_a_mean_model():
    models = {"Mean": PRED, "Naive": OTHER, "VAR": Y + 0.1}
    assert ranked({"unique_id": "s", "ds": range(40), **models}) == set(models)


def test_a_column_that_behaves_as_a_model_is_not_passed_over_for_its_name():
    models = {"pred_a": PRED, "pred_b": OTHER}
    assert ranked(models | {"pred_low": LOW}) == set(models)
    assert "could be a model" in refusal(ranked, models | {"pred_low": Y + 0.1})


def test_a_variance_is_not_ranked_and_a_maximum_is_asked_about():
    models = {"pred_a": PRED + 100, "pred_b": OTHER + 100}
    assert ranked(models | {"pred_var": FLAGS[0] + 0.5}) == set(models)
    highest = np.maximum(*models.values())
    assert "could be a model" in refusal(ranked, models | {"pred_max": highest})


def test_penalties_are_not_levels():
    data = table({"lasso_0.1": PRED, "lasso_0.5": OTHER})
    for loss in ("mae", "pinball"):
        assert "could be any of" in refusal(compute, data, loss)
    assert compute(data, "pinball", pred="lasso_0.1").value == pytest.approx(pinball(PRED, 0.5))


@pytest.mark.parametrize("name", ["horizon", "forecast_hour"])
def test_what_is_left_beside_bounds_is_no_point_forecast(name):
    data = table({"q0.1": LOW, "q0.9": HIGH, name: np.arange(40) % 12})
    assert "no point forecast" in refusal(compute, data, "mae")
    result = compute(data.assign(mean=PRED), "mae", pred="mean")
    assert result.value == pytest.approx(mean_absolute_error(Y, PRED))


def test_hints_offer_no_bound_and_no_loss_that_fails():
    data = table({"mean": PRED + 0.1, "0.1": LOW, "0.5": PRED, "0.9": HIGH})
    assert refusal(losscli.rank, models=data, loss="mae").endswith("Try: --pred mean,0.5")
    assert "pinball" not in refusal(compute, table({"lower": LOW, "upper": HIGH}), "mae")


def test_a_width_in_the_names_of_an_interval():
    data = table({"80%_lower": LOW, "80%_upper": HIGH})
    winkler = 10 * (pinball(LOW, 0.1) + pinball(HIGH, 0.9))
    assert compute(data, "interval-score").value == pytest.approx(winkler)
    assert "levels are 0.8" in refusal(compute, data, "interval-score:level=0.95")


@pytest.mark.parametrize(
    ("names", "message"), [("q01 q05 q09", "several levels"), ("0.0 0.5 1.0", "Try: --pred 0.5")]
)
def test_names_that_give_no_usable_level(names, message):
    data = table(dict(zip(names.split(), (LOW, PRED, HIGH), strict=True)))
    assert message in refusal(compute, data, "pinball")


def test_an_array_takes_its_levels_in_order():
    result = compute(np.column_stack([LOW, PRED, HIGH]), "wis", targets=Y, levels=LEVELS)
    assert result.value == pytest.approx(WIS)


@pytest.mark.parametrize("order", [1, -1])
def test_the_order_of_models_does_not_matter(order):
    def compare(columns, loss):
        a, b = [table({"pred": OTHER}), table(columns)][::order]
        return order * losscli.compare(a=a, b=b, loss=loss).losses[0].difference

    assert "pinball:q=" in refusal(compare, {"q0.9": HIGH}, "pinball")
    expected = pinball(HIGH, 0.9) - pinball(OTHER, 0.9)
    assert compare({"q0.9": HIGH}, "pinball:q=0.9") == pytest.approx(expected)
    assert compare({"q0.1": LOW, "q0.9": HIGH}, "pinball:q=0.9") == pytest.approx(expected)
    expected = pinball(PRED, 0.5) - pinball(OTHER, 0.5)
    assert compare({"q0.5": PRED}, "pinball") == pytest.approx(expected)


def test_models_need_to_share_only_the_levels_that_are_scored():
    a = {"A": PRED, "A-lo-80": LOW, "A-hi-80": HIGH, "A-lo-95": LOW - 1, "A-hi-95": HIGH + 1}
    b = {"B": OTHER, "B-lo-80": OTHER - 1, "B-hi-80": OTHER + 1}
    data = table({"unique_id": "s", "ds": range(40), **a, **b})
    ranked = losscli.rank(models=data, loss=["pinball:q=0.9", "interval-score:level=0.8"])
    for model in ranked.models:
        low, high = (
            pinball(data[f"{model.name}-lo-80"], 0.1),
            pinball(data[f"{model.name}-hi-80"], 0.9),
        )
        assert list(model.values.values()) == pytest.approx([high, 10 * (low + high)])
    assert "same levels" in refusal(losscli.rank, models=data, loss="wis")
    assert '"B"' in refusal(losscli.rank, models=data.iloc[:, :-2], loss="wis")


def test_wis_needs_each_level_for_each_forecast(shards):
    shards("parts", long().sample(frac=1, random_state=0).to_csv(index=False), 50)
    assert compute("parts", "wis", levels="quantile").value == pytest.approx(WIS)
    for ragged in (long().drop([0, 80]), long().drop([0, 41, 80]).assign(y=10.0)):
        data = ragged.reset_index(drop=True)
        assert "every level" in refusal(compute, data, "wis", levels="quantile")
        assert compute(data, "pinball", levels="quantile").rows == len(data)
    swapped = long().assign(quantile=np.repeat(LEVELS[::-1], 40))
    assert "swapped" in refusal(compute, swapped, "wis", levels="quantile")


@pytest.mark.parametrize(
    ("name", "rows"),
    [("quantile", 1200), ("output_type_id", 40), (".quantile_levels", 40), ("level", 40)],
)
def test_a_point_loss_takes_one_level_of_a_long_table(name, rows):
    data = long(rows, name)
    assert f"Try: --where {name}=0.5" in refusal(compute, data, "mae")
    assert f"Try: --where {name}=0.9" in refusal(compute, data, "pinball:q=0.9")
    assert f"Try: --levels {name}" in refusal(compute, data, "pinball", pred="pred")
    result = compute(data, "mae", where=f"{name}=0.5", levels=name)
    assert result.value == pytest.approx(mean_absolute_error(Y, PRED))
    assert not result.notes


def test_rows_without_a_level_count_as_another():
    data = long(name="output_type_id").replace({"output_type_id": {0.5: np.nan}})
    assert "--where" in refusal(compute, data, "mae")


def test_levels_of_noise_are_not_those_of_quantiles():
    data = pd.DataFrame(
        {"level": np.repeat([0.1, 0.5], 40), "y": [*Y, *Y], "pred": [*PRED, *OTHER]}
    )
    assert compute(data, "mae").value == pytest.approx(mean_absolute_error(data.y, data.pred))


def test_long_tables_that_hold_their_targets_are_compared():
    common = {"a": long(), "b": long().assign(pred=[*Y] * 3), "loss": "wis", "levels": "quantile"}
    assert "--repeat-ids" in refusal(losscli.compare, **common)
    result = losscli.compare(**common, repeat_ids=True)
    assert result.losses[0].difference == pytest.approx(-WIS)
    assert "idle-option" not in [note.code for note in result.notes]


def test_levels_called_alpha_are_not_pooled():
    pred = np.concatenate([LOW, PRED, HIGH])
    table = pd.DataFrame({"alpha": np.repeat(LEVELS, len(Y)), "y": np.tile(Y, 3), "pred": pred})
    with pytest.raises(losscli.InputError, match="several levels"):
        losscli.compute(predictions=table, loss="mae")
    median = losscli.compute(predictions=table, loss="mae", where="alpha=0.5")
    assert median.value == pytest.approx(mean_absolute_error(Y, PRED))
