"""A mean with its deviation, against scipy's normal and the integral that defines the CRPS."""

import json
import math
import re

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn import metrics

import losscli

ROWS = 40
random = np.random.default_rng(0)
mean, std = random.normal(50, 10, ROWS).round(2), random.uniform(1, 3, ROWS).round(2)
y = random.normal(mean, std).round(2)
NLL = -stats.norm.logpdf(y, mean, std)


def crps_by_integral(target, loc, scale):
    below = integrate.quad(lambda x: stats.norm.cdf(x, loc, scale) ** 2, loc - 12 * scale, target)
    above = integrate.quad(lambda x: stats.norm.sf(x, loc, scale) ** 2, target, loc + 12 * scale)
    return below[0] + above[0]


@pytest.fixture
def compute(cli):
    def run(options, **columns):
        table = pd.DataFrame({"y": y} | columns).to_csv(index=False)
        return cli(f"compute p.csv -f json {options}", {"p.csv": table})

    return run


def value(outcome):
    return pytest.approx(outcome.json["losses"][0]["value"])


def tries(outcome):
    return re.findall(r"^  Try: (.*)$", outcome.refusal, re.MULTILINE)


def test_crps_is_the_integral_of_the_squared_gap_between_distribution_functions(compute):
    expected = np.mean(list(map(crps_by_integral, y[:8], mean, std)))
    assert value(compute("-l crps", y=y[:8], mean=mean[:8], std=std[:8])) == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("mean", "std"),
        ("mu", "sigma"),
        ("Mean", "SD"),
        ("y_pred_mean", "y_pred_std"),
        ("mean_gp", "std_gp"),
        ("predMean", "predStdDev"),
        ("DeepAR-loc", "DeepAR-scale"),
        ("y_pred", "y_pred_std"),
        ("pred", "std"),
    ],
)
def test_the_names_of_a_mean_and_its_deviation(compute, first, second):
    columns = {"age_mean": mean[::-1], "age_std": std, second: std, first: mean}
    assert value(compute("-l gaussian-nll", **columns)) == NLL.mean()
    assert value(compute("", **columns)) == metrics.mean_squared_error(y, mean)


@pytest.mark.parametrize("name", ["var", "variance", "Var"])
@pytest.mark.parametrize("options", ["", "--pred mean,{} --from normal", "--pred {},mean"])
def test_a_variance_is_no_deviation(compute, name, options):
    outcome = compute(f"-l gaussian-nll {options.format(name)}", mean=mean, **{name: std**2})
    assert value(outcome) == NLL.mean()


def test_an_array_is_a_mean_and_then_a_deviation():
    both = np.column_stack([mean, std])
    result = losscli.compute(predictions=both, targets=y, loss="gaussian-nll", from_="normal")
    assert result.value == pytest.approx(NLL.mean())


def test_an_object_in_a_cell_is_read_by_its_keys(cli):
    rows = zip(y, mean, std, strict=True)
    lines = "\n".join(json.dumps({"y": t, "pred": {"std": s, "mean": m}}) for t, m, s in rows)
    outcome = cli("compute p.jsonl -l gaussian-nll --from normal -f json", {"p.jsonl": lines})
    assert value(outcome) == NLL.mean()


def test_the_quantiles_of_a_normal(compute):
    lower, upper = stats.norm.interval(0.8, mean, std)
    outside = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    expected = {
        "coverage:level=0.8": (outside == 0).mean(),
        "interval-score:level=0.8": (upper - lower + 10 * outside).mean(),
        "pinball:q=0.9": metrics.mean_pinball_loss(y, upper, alpha=0.9),
        "pinball": metrics.mean_pinball_loss(y, mean),
        "pinball --levels 0.1": metrics.mean_pinball_loss(y, lower, alpha=0.1),
    }
    for spec, number in expected.items():
        assert value(compute(f"-l {spec}", mean=mean, std=std)) == number


def test_the_files_own_interval_comes_first_where_it_has_the_level(compute):
    columns = {"mean": mean, "std": std, "lower_90": mean - 1, "upper_90": mean + 1}
    for spec in "coverage", "coverage:level=0.9":
        assert value(compute(f"-l {spec}", **columns)) == (abs(y - mean) <= 1).mean()
    upper = stats.norm.ppf(0.9, mean, std)
    expected = metrics.mean_pinball_loss(y, upper, alpha=0.9)
    assert value(compute("-l pinball:q=0.9", **columns)) == expected


def test_a_deviation_of_0_is_a_point_under_crps(compute):
    assert value(compute("-l crps", mean=mean, std=0 * std)) == abs(y - mean).mean()


@pytest.mark.parametrize(("loss", "bad"), [("crps", -1), ("gaussian-nll", 0), ("crps", np.inf)])
def test_a_bad_deviation_is_refused_with_its_place(compute, loss, bad):
    refusal = compute(f"-l {loss}", mean=mean, std=[*std[:-1], bad]).refusal
    assert f'line {ROWS + 1}, column "std"' in refusal


@pytest.mark.parametrize("z", [1e-9, 40, 1e9])
def test_extreme_errors(z):
    with mp.workdps(50):
        exact = 1e-3 * (z * mp.erf(z / mp.sqrt(2)) + 2 * mp.npdf(z) - 1 / mp.sqrt(mp.pi))
    frame = pd.DataFrame({"y": [1e-3 * z], "mean": [0.0], "std": [1e-3]})
    assert losscli.compute(predictions=frame, loss="crps").value == pytest.approx(float(exact))


REFUSED = {
    "a logarithm": ("-l crps", {"mean": mean, "log_std": np.log(std + 1)}),
    "a logarithm that is named": (
        "-l crps --pred mu,log_var --from normal",
        {"mu": mean, "log_var": np.log(std + 1)},
    ),
    "Student's t": ("-l crps", {"X-loc": mean, "X-scale": std, "X-df": 3 + std}),
    "features": ("-l crps", {"pred": mean, "sales_mean": mean + 3, "sales_std": std}),
    "no level": ("-l coverage", {"mean": mean, "std": std}),
    "an infinite quantile": ("-l pinball:q=1", {"mean": mean, "std": std}),
    "a loss on classes": ("-l ce --from normal", {"mean": mean, "std": std}),
    "a point": ("-l gaussian-nll", {"pred": mean}),
    "two columns of any name": ("-l crps --from normal", {"a": std, "b": mean}),
}


@pytest.mark.parametrize(("options", "columns"), REFUSED.values(), ids=REFUSED)
def test_what_is_no_normal_gets_no_number_and_no_line_to_paste(compute, options, columns):
    assert tries(compute(options, **columns)) == []


@pytest.mark.parametrize(
    "columns",
    [
        {"y_pred": mean, "y_std": std},
        {"a_mean": mean, "a_std": std, "b_mean": mean + 1, "b_std": std},
    ],
)
def test_the_first_hint_leads_to_the_normal(compute, columns):
    options = tries(compute("-l gaussian-nll", **columns))[0]
    assert value(compute(f"-l gaussian-nll {options}", **columns)) == NLL.mean()


def test_a_prediction_beside_a_deviation_may_itself_be_the_quantile(compute):
    outcome = compute("-l pinball:q=0.9", pred=mean, std=std)
    assert tries(outcome) == ["--pred pred,std --from normal", "--pred pred"]


def test_outputs_called_mean_and_std_stay_outputs():
    targets = pd.DataFrame({"mean": y, "std": std + 1})
    result = losscli.compute(predictions=pd.DataFrame({"mean": mean, "std": std}), targets=targets)
    assert result.value == pytest.approx((((y - mean) ** 2).mean() + 1) / 2)


@pytest.mark.parametrize("pred", [None, "a_mean,b_mean"])
def test_rank_takes_each_mean_with_its_own_deviation(cli, pred):
    frame = pd.DataFrame({"y": y, "a_mean": mean, "b_mean": mean, "b_std": std / 3, "a_std": std})
    options = f"--pred {pred}" if pred else ""
    outcome = cli(f"rank -l gaussian-nll p.csv -f json {options}", {"p.csv": frame.to_csv()})
    narrow = -stats.norm.logpdf(y, mean, std / 3).mean()
    assert [each["value"] for each in outcome.json["models"]] == pytest.approx([NLL.mean(), narrow])


def test_the_skill_in_crps_is_over_the_targets_own_distribution():
    weights = random.integers(0, 3, ROWS)
    frame, repeated = (
        pd.DataFrame({"y": y, "mean": mean, "std": std, "w": weights}),
        y.repeat(weights),
    )
    result = losscli.diagnose(predictions=frame, loss="crps", weight="w")
    assert result.loss.constant == pytest.approx(np.abs(repeated[:, None] - repeated).mean() / 2)


def test_a_log_likelihood_has_no_skill_as_its_zero_depends_on_the_units():
    frame = pd.DataFrame({"y": y, "mean": mean, "std": std})
    loss = losscli.diagnose(predictions=frame, loss="gaussian-nll").loss
    assert (loss.skill, loss.beats_constant) == (None, True)


@pytest.mark.parametrize("loss", ["crps", "gaussian-nll", "mae"])
@pytest.mark.parametrize("factor", [1, 0.4])
def test_diagnose_finds_deviations_that_are_too_small_under_any_loss(loss, factor):
    frame = pd.DataFrame({"y": y, "mean": mean, "std": factor * std})
    result = losscli.diagnose(predictions=frame, loss=loss)
    is_within = abs(y - mean) <= stats.norm.ppf(0.95) * factor * std
    assert result.scores["coverage:level=0.9"] == pytest.approx(is_within.mean())
    assert any("too narrow" in each.message for each in result.findings) == (factor < 1)


@pytest.mark.parametrize(("loss", "scale"), [("crps", 2), ("crps", 0), ("gaussian-nll", 0.01)])
def test_explain_by_arithmetic_that_holds(loss, scale):
    frame = pd.DataFrame({"y": [1.0], "mean": [1.02], "std": [scale]})
    [sample] = losscli.explain(predictions=frame, loss=loss).samples
    for step in sample.steps:
        code = re.sub(r"\|(.+)\|", r"abs(\1)", step.working[0]).replace("^", "**")
        assert eval(code, vars(math) | {"ln": math.log}) == pytest.approx(step.values[0], rel=1e-4)
    assert sample.steps[-1].values == (sample.loss,)


@pytest.mark.parametrize("name", ["sigma_sq", "sigma^2", "sigma²", "sigmaSquared", "predvar"])
def test_any_name_of_a_variance_is_one(name):
    frame = pd.DataFrame({"y": y, "mu": mean, name: std**2})
    arguments = {"loss": "gaussian-nll", "pred": ["mu", name], "from_": "normal"}
    assert losscli.compute(predictions=frame, **arguments).value == pytest.approx(NLL.mean())


@pytest.mark.parametrize("name", ["logsd", "lnsigma", "log_scale", "logvariance"])
def test_any_name_of_a_logarithm_is_refused(name):
    frame = pd.DataFrame({"y": y, "mu": mean, name: np.log(std)})
    with pytest.raises(losscli.InputError, match="no standard deviation"):
        losscli.compute(predictions=frame, loss="crps", pred=["mu", name], from_="normal")


@pytest.mark.parametrize(
    "names",
    [
        ("laplace_loc", "laplace_scale", "area"),
        ("mu", "sigma", "degrees_of_freedom"),
        ("price_mean", "price_std", "xgb"),
        ("y_pred", "y_true_std", "area"),
    ],
)
def test_what_is_not_the_models_normal_is_refused_without_a_hint(names):
    frame = pd.DataFrame(dict(zip(names, (mean, std, y + 0.5), strict=True))).assign(y_true=y)
    with pytest.raises(losscli.InputError) as refusal:
        losscli.compute(predictions=frame, loss="crps")
    assert not refusal.value.tries


def test_coverage_is_not_of_a_leftover_column():
    frame = pd.DataFrame({"mean": mean, "std": std, "height": y[::-1] + 100})
    with pytest.raises(losscli.InputError, match="--target"):
        losscli.compute(predictions=frame, loss="coverage:level=0.9")
