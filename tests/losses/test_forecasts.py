"""Quantiles, intervals and MASE, against utilsforecast, scikit-learn and sums by hand."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss
from utilsforecast import losses as utils

import losscli

Y, LEVELS = np.array([14, 0.5, 7]), [0.1, 0.5, 0.9]
QUANTILES = np.array([[8, 10, 13], [1, 2, 6], [5, 5.5, 7]])
COVERAGE, WINKLER, MAE = 1 / 3, ((5 + 10 * 1) + (5 + 10 * 0.5) + 2) / 3, (4 + 1.5 + 1.5) / 3
WIS = (MAE / 2 + 0.2 / 2 * WINKLER) / 1.5  # in Bracher's form, which scoringutils documents
PINBALLS = [mean_pinball_loss(Y, x, alpha=q) for x, q in zip(QUANTILES.T, LEVELS, strict=True)]


def wide(names):
    return pd.DataFrame(QUANTILES, columns=names).iloc[:, [2, 0, 1]].assign(y=Y)


def values(table, *specs, **options):
    return [x.value for x in losscli.compute(predictions=table, loss=specs, **options).losses]


@pytest.mark.parametrize(
    "names",
    [
        "q0.1 q0.5 q0.9",
        "sales_q10 sales_q50 sales_q90",
        "q_0.1 q_0.5 q_0.9",
        "P10 P50 P90",
        "q100 q500 q900",
        "quantile_0.1 median quantile_0.9",
        "0.1 0.5 0.9",
        "10% 50% 90%",
        "ets-lo-80 ets ets-hi-80",
    ],
)
def test_levels_come_from_the_names(names):
    table = wide(names.split())
    pinball, *others = losscli.compute(
        predictions=table, loss=["pinball", "wis", "coverage", "interval-score", "mae"]
    ).losses
    assert [(x.name, x.value) for x in pinball.outputs] == [
        (str(q), pytest.approx(x)) for q, x in zip(LEVELS, PINBALLS, strict=True)
    ]
    assert [x.value for x in others] == pytest.approx([WIS, COVERAGE, WINKLER, MAE])


def test_levels_may_be_given_in_any_order():
    options = {"pred": "c,a,b", "levels": [0.9, 0.1, 0.5]}
    assert values(wide(list("abc")), "wis", **options) == pytest.approx([WIS])


def test_q_that_is_written_out_picks_its_column_or_overrides_the_name():
    table = wide(["q10", "q50", "q90"])
    assert values(table, "pinball:q=0.9") == pytest.approx(PINBALLS[2:])
    assert values(table, "pinball", pred="q90") == pytest.approx(PINBALLS[2:])
    result = losscli.compute(predictions=table, loss="pinball:q=0.5", pred="q90")
    assert result.value == pytest.approx(mean_pinball_loss(Y, QUANTILES[:, 2]))
    assert [note.code for note in result.notes] == ["level-overridden"]


def test_outputs_and_features_are_not_taken_for_levels():
    outputs = {"p10": [1.0, 2], "p90": [3.0, 5]}
    assert values(outputs, "pinball", targets={"p10": [2.0, 2], "p90": [3.0, 8]}) == [0.5]
    assert values({"y": [1.0, 2], "pred": [2.0, 5], "q3": [4, 1]}, "pinball") == [1]


LONG = pd.DataFrame(
    {"id": np.repeat(list("abc"), 3), "level": LEVELS * 3, "value": QUANTILES.ravel()}
)
TARGETS = pd.DataFrame({"id": list("cba"), "y": Y[::-1], "w": [1, 1, 2]})


def test_a_long_table_against_one_row_of_targets(shards):
    shards("parts", LONG.to_csv(index=False), 4)
    common = {"predictions": "parts", "targets": TARGETS, "levels": "level"}
    with pytest.raises(losscli.InputError, match="--repeat-ids"):
        losscli.compute(**common, loss="wis")
    wis, pinball = losscli.compute(
        **common, loss=["wis", "pinball"], repeat_ids=True, by="level", sort="key"
    ).losses
    assert [wis.value, *(g.value for g in pinball.groups)] == pytest.approx([WIS, *PINBALLS])
    medians = losscli.compute(**common, loss="mae", where="level=0.5", weight="w")
    assert medians.value == pytest.approx((2 * 4 + 1.5 + 1.5) / 4)


def test_models_whose_ids_repeat_pair_by_their_order():
    common = {"targets": TARGETS, "loss": "wis", "levels": "level", "repeat_ids": True}
    result = losscli.compare(a=LONG, b=LONG.assign(value=Y.repeat(3)), **common)
    assert result.losses[0].difference == pytest.approx(-WIS)
    assert result.clusters == len(TARGETS)
    for shuffled in (LONG[::-1], LONG.iloc[[1, 0, *range(2, 9)]]):
        with pytest.raises(losscli.InputError, match="order"):
            losscli.compare(a=LONG, b=shuffled.reset_index(drop=True), **common)
    with pytest.raises(losscli.InputError, match="duplicate id"):
        losscli.compute(predictions=LONG, **common | {"targets": pd.concat([TARGETS] * 2)})


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        ("-l pinball", "y,q1,q2,q3\n4,1,2,3", "--levels"),
        ("-l pinball", "y,q010,q050,q090\n4,1,2,3", "--levels"),
        ("-l wis", "y,q10,q50,q80\n4,1,2,3", "0.1 lacks 0.9, 0.8 lacks 0.2"),
        ("-l wis", "y,q10,q90\n4,1,2", "the median"),
        ("-l wis --levels q", "y,pred,q\n4,1,.1\n4,2,.5\n4,3,.9\n5,1,.1", "0.1 lacks 0.9"),
        ("-l pinball", "y,pred,quantile\n4,1,.1\n4,2,.5", "Try: --levels quantile"),
        ("-l mae --levels q", "y,pred,q\n4,1,.1\n4,2,.5", "Try: --where q=0.5"),
        ("-l mae", "y,q10,q90\n4,1,2", "no point forecast"),
        ("-l coverage", "y,q5,q25,q75,q95\n4,1,2,3,4", "levels are 0.5, 0.9"),
        ("-l coverage", "y,lwr,upr\n4,5,2\n4,6,1\n4,1,6", "on most rows"),
        ("-l interval-score", "y,.pred_lower,.pred_upper\n4,1,2", "level="),
        ("-l pinball", "y,a_q10,a_q90,b_q10,b_q90\n4,1,2,3,4", "Try: --pred a_q10,a_q90"),
        ("-l mase", "y,pred\n1,2", "--history"),
    ],
)
def test_refusals(cli, arguments, text, message):
    assert message in cli(f"compute {arguments} d.csv", {"d.csv": text}).refusal


def test_crossed_quantiles_are_not_sorted():
    result = losscli.compute(
        predictions={"y": [5], "q10": [6], "q50": [4], "q90": [8]}, loss="pinball"
    )
    assert result.value == pytest.approx((0.9 + 0.5 + 0.3) / 3)
    assert [note.code for note in result.notes] == ["crossed-quantiles"]


@pytest.mark.parametrize("season", [1, 7])
def test_a_cross_validation_table_equals_utilsforecast(season):
    table, history = (pd.read_csv(f"samples/{name}.csv") for name in ("forecasts", "history"))
    specs = ["pinball", "coverage", f"mase:season={season}"]
    shuffled = history.sample(frac=1, random_state=0)
    for model in losscli.rank(models=table, loss=specs, history=shuffled).models:
        name = model.name
        columns = {name: [f"{name}-lo-80", name, f"{name}-hi-80"]}
        scaled = [
            utils.mase(rows.drop(columns="cutoff"), [name], season, history[history.ds <= cutoff])
            for cutoff, rows in table.groupby("cutoff")
        ]
        found = utils.mqloss(table, columns, np.array(LEVELS)), utils.coverage(table, [name], 80)
        expected = [each[name].mean() for each in (*found, pd.concat(scaled))]
        assert list(model.values.values()) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("history", "message"),
    [
        ("unique_id,y\nb,1\nb,2", '"a" is not in'),
        ("unique_id,y\na,1", '"a" has 1 value'),
        ("unique_id,y\na,1\na,1", '"a" never changes'),
        ("unique_id,ds,y\na,1,1\na,1,2", "this time twice"),
        ("y\n1\n2", "--series"),
    ],
)
def test_a_history_that_gives_no_scale(cli, history, message):
    files = {"d.csv": "unique_id,y,pred\na,1,1.5", "h.csv": history}
    assert message in cli("compute -l mase d.csv --history h.csv", files).refusal


@pytest.mark.parametrize("loss", ["pinball", "wis", "interval-score", "coverage", "mase"])
def test_explain_ends_in_computes_number(loss):
    options = {"predictions": wide(["q10", "q50", "q90"]), "loss": loss, "history": [1.0, 3.0, 7.0]}
    by_row = {row.row: row.loss for row in losscli.compute(**options).losses[0].worst}
    samples = losscli.explain(**options).samples
    assert {each.row: each.steps[-1].values[0] for each in samples} == pytest.approx(by_row)


@pytest.mark.parametrize("command", ["rank", "compare --pred Naive* --pred-b Mean*"])
def test_coverage_does_not_tell_which_model_is_better(cli, command):
    assert "interval-score" in cli(f"{command} -l coverage samples/forecasts.csv").refusal


@pytest.mark.parametrize(
    ("low", "high", "passed"), [(0.3, 0.4, True), (0.4, 0.9, False), (0, 0.3, False)]
)
def test_coverage_is_held_between_two_limits(low, high, passed):
    common = {"predictions": wide(["q10", "q50", "q90"]), "loss": "coverage"}
    assert losscli.check(**common, min=low, max=high).passed is passed
    with pytest.raises(losscli.InputError, match="interval-score"):
        losscli.check(**common, baseline=losscli.compute(**common).to_dict())


@pytest.mark.parametrize(
    ("before", "after", "loss", "options"),
    [
        (wide(["q10", "q50", "q90"]), wide(["q5", "q50", "q95"]), "wis", {}),
        (wide(["q10", "q50", "q90"]), {"y": Y, "pred": Y}, "pinball", {}),
        ({"y": Y, "pred": Y}, wide(["q10", "q50", "q90"]), "pinball", {}),
        ({"y": Y, "q90": Y + 1}, {"y": Y, "q10": Y + 1}, "pinball", {}),
        (
            LONG.assign(y=Y.repeat(3)),
            LONG.assign(y=Y.repeat(3), level=[0.25, 0.5, 0.75] * 3),
            "wis",
            {"levels": "level"},
        ),
    ],
)
def test_a_baseline_holds_only_at_its_own_levels(before, after, loss, options):
    saved = losscli.compute(predictions=before, loss=loss, **options).to_dict()
    assert losscli.check(predictions=before, baseline=saved, **options).passed
    with pytest.raises(losscli.InputError, match="same levels"):
        losscli.check(predictions=after, baseline=saved, **options)
