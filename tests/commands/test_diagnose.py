"""Each part of a diagnosis, against scikit-learn, statsmodels or arithmetic by hand."""

import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit, softmax
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression

import losscli

CHURN = "samples/churn.csv samples/customers.csv"
ROWS = 600


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def churn():
    frame = pd.read_csv("samples/churn.csv").merge(pd.read_csv("samples/customers.csv"))
    return frame.assign(w=np.arange(len(frame)) % 4)


def kinds(result):
    return [finding.kind for finding in result.findings]


def classes(random, count, sharpness=1, rows=ROWS, spread=2):
    logits = random.normal(0, spread, (rows, count))
    return sharpness * logits, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize(
    ("loss", "oracle"), [("ce", metrics.log_loss), ("brier", metrics.brier_score_loss)]
)
def test_two_classes(churn, loss, oracle, weight):
    result = losscli.diagnose(predictions=churn, pred="prob", loss=loss, weight=weight)
    y, p, w = churn.target, churn.prob, churn.w if weight else None
    best = IsotonicRegression(out_of_bounds="clip").fit(p, y, w).predict(p)
    mean = np.full(len(y), np.average(y, weights=w))
    value, least, constant = (oracle(y, each, sample_weight=w) for each in (p, best, mean))
    assert (result.loss.value, result.loss.skill) == pytest.approx((value, 1 - value / constant))
    assert [*vars(result.split).values()] == pytest.approx(
        [constant, constant - least, value - least]
    )
    expected = {
        "accuracy": metrics.accuracy_score(y, p > 0.5, sample_weight=w),
        "balanced-accuracy": metrics.balanced_accuracy_score(y, p > 0.5, sample_weight=w),
        "f1": metrics.f1_score(y, p > 0.5, sample_weight=w),
        "roc-auc": metrics.roc_auc_score(y, p, sample_weight=w),
    }
    assert {name: result.scores[name] for name in expected} == pytest.approx(expected)
    matrix = metrics.confusion_matrix(y, p > 0.5, sample_weight=w)
    assert np.array_equal(result.confusion.counts, matrix)


def test_numbers(random):
    y = random.normal(size=ROWS)
    p = (2 * y + random.normal(size=ROWS)).round(1)
    result, errors = losscli.diagnose(predictions=p, targets=y), (p - y) ** 2
    assert result.scores == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, p),
            "mae": metrics.mean_absolute_error(y, p),
            "r2": metrics.r2_score(y, p),
            "bias": (p - y).mean(),
        }
    )
    interval = stats.ttest_1samp(errors, 0).confidence_interval()
    assert result.loss.interval == pytest.approx(interval)
    least = metrics.mean_squared_error(y, IsotonicRegression().fit_transform(p, y))
    assert result.split.miscalibration == pytest.approx(errors.mean() - least)
    assert result.worst_share == pytest.approx(np.sort(errors)[-6:].sum() / errors.sum())
    assert kinds(result) == ["no-skill", "miscalibrated"]
    assert "vary too much" in result.findings[1].message
    assert (result.confusion, result.temperature, result.slices) == (None, None, None)
    root = losscli.diagnose(predictions=p, targets=y, loss="rmse")
    assert root.loss.interval == pytest.approx(np.sqrt(interval))


def test_the_interval_respects_clusters(random):
    user = np.arange(ROWS) % 30
    errors = random.normal(size=30)[user] + random.normal(size=ROWS)
    table = {"y": errors, "pred": np.full(ROWS, 0.5), "user": user}
    result = losscli.diagnose(predictions=table, loss="mae", cluster="user")
    fit = sm.OLS(abs(errors - 0.5), np.ones(ROWS)).fit("pinv", "cluster", {"groups": user}, True)
    assert (result.clusters, result.loss.interval) == (30, pytest.approx(fit.conf_int()[0]))
    assert result.reliability is None  # mae asks for the median


def test_reliability_is_by_tenths_of_the_rows(random):
    p = np.sort(random.random(ROWS))
    y = (random.random(ROWS) < p).astype(int)
    bins = losscli.diagnose(predictions=p, targets=y).reliability
    expected = np.column_stack([p.reshape(10, -1).mean(1), y.reshape(10, -1).mean(1), [60] * 10])
    np.testing.assert_allclose([(b.predicted, b.observed, b.rows) for b in bins], expected)


@pytest.mark.parametrize(("sharpness", "word"), [(2, "overconfident"), (0.5, "underconfident")])
@pytest.mark.parametrize("count", [2, 4])
def test_temperature(random, count, sharpness, word):
    logits, y = classes(random, count, sharpness)
    best = minimize_scalar(lambda t: metrics.log_loss(y, softmax(logits / t, 1)), bounds=(0.2, 5))
    result = losscli.diagnose(predictions=logits, targets=y, loss="ce")
    assert result.temperature.value == pytest.approx(best.x, rel=1e-4)
    assert result.temperature.loss == pytest.approx(best.fun)
    assert word in result.findings[0].message


@pytest.mark.parametrize("p", [[0.9, 0.2, 0.7], [0.1, 0.8, 0.3], [0.5, 0.5, 0.5]])
def test_no_temperature_where_the_best_is_0_or_infinite(p):
    asked = {"predictions": p, "targets": [1, 0, 1], "loss": "ce", "from_": "probs"}
    assert losscli.diagnose(**asked).temperature is None


def test_the_ece_of_a_calibrated_model(random):
    p = random.beta(1, 3, ROWS)
    draws, bins = random.random((400, ROWS)) < p, (p * 15).astype(int)
    expected = np.mean([abs(np.bincount(bins, p - y)).sum() / ROWS for y in draws])
    result = losscli.diagnose(predictions=p, targets=draws[0].astype(int))
    assert result.chance_ece == pytest.approx(expected, rel=0.05)


def test_a_small_lead_over_the_constant_is_no_skill():
    result = losscli.diagnose(predictions=[1.5, 1.5, 4.5, 2.5], targets=[1, 2, 6, 4], loss="mse")
    assert result.loss.skill == pytest.approx(1 - 5 / 14.75)
    assert "does not significantly beat" in result.findings[0].message


def test_outliers_among_numbers(random):
    y = random.normal(0, 50, 100)
    p = y + np.append(random.normal(size=99), 30)
    assert kinds(losscli.diagnose(predictions=p, targets=y)) == ["outliers"]
    assert kinds(losscli.diagnose(predictions=p[1:], targets=y[1:])) == []


def test_outliers_among_classes_must_exceed_a_calibrated_model(random):
    logits = random.choice([-5.5, 5.5], 2000)
    y = (random.random(2000) < expit(logits)).astype(int)
    sound = losscli.diagnose(predictions=expit(logits), targets=y)
    assert (sound.worst_share > 0.5, kinds(sound)) == (True, [])
    logits, y = classes(random, 3, rows=2000, spread=20)
    y[:15] = logits[:15].argmin(axis=1)
    findings = losscli.diagnose(predictions=logits, targets=y, loss="ce").findings
    assert any("wrong labels" in each.message for each in findings if each.kind == "outliers")


def test_labels_over_shards(cli, shards, random):
    y, p = random.choice([f"k{i:02}" for i in range(12)], (2, 90))
    p[:9], y[:9] = "k03", "k07"
    shards("s", pd.DataFrame({"label": y, "pred": p}).to_csv(index=False), 10)
    found = cli("diagnose s -f json").json
    assert found["confusion"]["counts"] == metrics.confusion_matrix(y, p).tolist()
    assert found["scores"]["f1"] == pytest.approx(metrics.f1_score(y, p, average="macro"))
    assert (found["scores"]["ece"], found["reliability"]) == (None, None)
    assert "│ k07    │ k03 " in cli("diagnose s --full").out.split("Commonest confusions")[1][:200]


@pytest.mark.parametrize("loss", ["zero-one", "accuracy", "hinge"])
def test_a_loss_on_raw_scores_still_has_their_calibration(random, loss):
    logits, y = classes(random, 3, 2)
    p = softmax(logits, axis=1)
    result = losscli.diagnose(predictions=p, targets=y, loss=loss)
    assert result.scores["roc-auc"] == pytest.approx(metrics.roc_auc_score(y, p, multi_class="ovr"))
    assert (kinds(result), result.split) == (["miscalibrated"], None)


def test_scores_that_compute_refuses_are_null():
    result = losscli.diagnose(predictions=["a", "b", "b"], targets=["a", "b", "a"])
    assert result.scores["f1"] is None  # neither class is the positive one
    assert losscli.diagnose(predictions=[1.5, 2.5], targets=[2, 2], loss="mse").scores["r2"] is None


@pytest.mark.parametrize(
    ("loss", "text"),
    [
        ("mse", "y,pred\n1,2\n"),
        ("mse", "y,pred,x\n" + "1,1,a\n2,2,b\n" * 20),
        ("mse", "y,pred,x\n" + "1,2,a\n2,2,b\n" * 20 + "0,1e200,a\n"),
        ("mse --weight w", "y,pred,w\n1,2,1\n3,2,1\n0,1e200,0\n"),
        ("mse --pred 'p*' --target 'y*'", "y_a,y_b,p_a,p_b\n1,2,3,4\n2,1,0,0\n"),
        ("huber", "y,pred\n1,2\n3,7\n4,4.5\n"),
        ("ce:clip=0", "y,prob\n1,0\n0,0.2\n1,0.7\n"),
        ("ce", "y,prob\n0.3,0.1\n0.9,0.8\n0.5,0.4\n"),
        ("ce --from logits", "label,a,b,c\na,1,-inf,0\nb,2,1,-inf\nc,0,0,3\n"),
        ("bce --pred 'p*' --target 'y*'", "y_a,y_b,p_a,p_b\n1,1,.3,.9\n0,1,.2,.6\n"),
        ("zero-one", "label,pred\na,a\na,a\n"),
    ],
)
def test_degenerate_files_get_what_applies(cli, loss, text):
    value = cli(f"compute p.csv -l {loss} -f json", {"p.csv": text}).json["losses"][0]["value"]
    outcome = cli(f"diagnose p.csv -l {loss} -o r.md -o r.csv")
    assert (outcome.code, "nan" in outcome.out) == (0, False), outcome.err
    assert cli(f"diagnose p.csv -l {loss} -f json").json["loss"]["value"] == value


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-l f1", "--loss zero-one"),
        ("--scheduler somewhere", "one place"),
        ("--features age,target", "is the target"),
        ("--features prob", "is a prediction"),
        ("--features id", "is the id"),
        ("--features height", "no column"),
    ],
)
def test_refusals(cli, options, message):
    assert message in cli(f"diagnose {CHURN} {options}").refusal


def test_each_finding_has_a_command_that_reads_the_same_rows(cli, random):
    row, y = np.arange(ROWS), random.normal(size=ROWS)
    errors = (1 + random.normal(size=ROWS)) * np.where(row % 4, 1, 5)
    frame = pd.DataFrame({"y": y, "my guess": y + errors, "site": row % 4, "w": row % 3, "n": row})
    frame.to_csv("a file.csv", index=False)
    found = cli("diagnose 'a file.csv' --pred 'my guess' --weight w --where 'n>=100' -f json").json
    assert len(found["findings"]) == 3
    for finding in found["findings"]:
        rows = (row >= 100) & ((row % 4 == 0) | (finding["kind"] != "weak-slice"))
        value = cli(finding["command"].removeprefix("losscli") + " -f value").json
        assert value == pytest.approx(np.average(errors[rows] ** 2, weights=row[rows] % 3))


def test_by_show_and_the_other_formats(cli, churn):
    found = cli(f"diagnose {CHURN} --by channel --show age --worst 1 -f json").json
    assert {g["key"]: g["rows"] for g in found["groups"]} == dict(churn.channel.value_counts())
    assert [row["show"] for row in found["worst"]] == [{"age": "78"}]
    outcome = cli(f"diagnose {CHURN} -f value -o r.csv -o r.md -o r.svg")
    assert outcome.json == pytest.approx(metrics.log_loss(churn.target, churn.prob))
    assert "region=west and age>=55" in set(pd.read_csv("r.csv").name)
    assert "```sh\nlosscli compute" in Path("r.md").read_text()
    titles = "Calibration", "Confusions", "Concentration"
    assert all(f">{title}<" in Path("r.svg").read_text() for title in titles)


LEVELS = [0.1, 0.5, 0.9]


def quantiles(random, width=1, shift=0):
    centre = random.normal(0, 5, ROWS)
    columns = {f"q{q}": centre + shift + width * stats.norm.ppf(q) for q in LEVELS}
    return pd.DataFrame({"y": centre + random.normal(size=ROWS), **columns})


@pytest.mark.parametrize("weight", [None, "w"])
def test_quantiles_show_the_share_at_or_below_each_level(random, weight):
    frame = quantiles(random).assign(w=np.arange(ROWS) % 3 + 1)
    result = losscli.diagnose(predictions=frame, loss="wis", weight=weight)
    w = frame.w if weight else None
    shares = [np.average(frame.y <= frame[f"q{q}"], weights=w) for q in LEVELS]
    assert [each.predicted for each in result.reliability] == LEVELS
    assert [each.observed for each in result.reliability] == pytest.approx(shares)
    assert result.scores["coverage:level=0.8"] == pytest.approx(shares[2] - shares[0])
    assert result.scores["mae"] == pytest.approx(
        metrics.mean_absolute_error(frame.y, frame["q0.5"], sample_weight=w)
    )
    assert kinds(result) == []


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"width": 0.5}, "80% interval is too narrow"),
        ({"width": 2}, "80% interval is too wide"),
        ({"shift": 1}, "quantile is too high"),
        ({"shift": -1}, "quantile is too low"),
    ],
)
def test_quantiles_that_break_their_promise_are_found(random, fault, words):
    [finding] = losscli.diagnose(predictions=quantiles(random, **fault), loss="pinball").findings
    assert finding.kind == "miscalibrated"
    assert words in finding.message


def test_a_long_table_is_diagnosed_by_level(random):
    wide = quantiles(random, width=0.5)
    long = wide.melt("y", var_name="level", value_name="pred")
    long["level"] = long.level.str[1:].astype(float)
    result = losscli.diagnose(predictions=long, loss="pinball", levels="level")
    shares = [(wide.y <= wide[f"q{q}"]).mean() for q in LEVELS]
    assert [each.observed for each in result.reliability] == pytest.approx(shares)
    [finding], held = result.findings, wide.y.between(wide["q0.1"], wide["q0.9"]).mean()
    assert f"80% interval is too narrow: it holds about {held:.0%} of" in finding.message
    assert set(result.scores.values()) == {None}


def test_true_quantiles_of_counts_are_calibrated(random):
    rates = random.uniform(0.5, 2, 3000)
    columns = {f"q{q}": stats.poisson.ppf(q, rates) for q in LEVELS}
    frame = pd.DataFrame({"y": random.poisson(rates), **columns})
    result = losscli.diagnose(predictions=frame, loss="wis")
    assert result.reliability[1].observed > 0.6
    assert kinds(result) == []


def test_an_interval_takes_its_level_from_the_loss(random):
    frame = quantiles(random).set_axis(["y", "lower", "yhat", "upper"], axis=1)
    found = {
        level: kinds(losscli.diagnose(predictions=frame, loss=f"interval-score:level={level}"))
        for level in (0.8, 0.95)
    }
    assert found == {0.8: [], 0.95: ["miscalibrated"]}


def test_tokens_give_their_weak_slices_in_perplexity(random):
    topic = np.where(np.arange(ROWS) % 4, "news", "law")
    texts = [
        (-random.exponential(3 if each == "law" else 1, random.integers(5, 9))).tolist()
        for each in topic
    ]
    result = losscli.diagnose(
        predictions={"token_logprobs": texts, "topic": topic}, loss="perplexity"
    )
    law = np.concatenate(texts[::4])
    assert result.slices[0].where == ("topic=law",)
    assert result.slices[0].value == pytest.approx(np.exp(-law.mean()))
    low, high = result.loss.interval
    assert low < np.exp(-np.concatenate(texts).mean()) < high
    assert "losses-only" in [note.code for note in result.notes]


def test_a_long_command_is_continued_as_a_shell_reads_it(cli, churn):
    name = "it's a file with a long name and spaces in it.csv"
    churn.to_csv(name, index=False)
    asked = f"diagnose {shlex.quote(name)} --pred prob"
    shown = cli(asked).out.split("\n\n")[0].partition("elsewhere.\n")[2]
    assert max(map(len, shown.splitlines())) <= 80 < len(shown)
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {shown}"], text=True)
    assert words.splitlines() == shlex.split(cli(f"{asked} -f json").json["findings"][0]["command"])


def test_a_temperature_leaves_0_and_1_alone_and_promises_nothing_past_a_clip(random):
    y = (random.random(ROWS) < expit(z := random.normal(size=ROWS))).astype(int)
    p = np.append(y[:200], expit(6 * z[200:]))
    best = minimize_scalar(lambda t: metrics.log_loss(y, expit(logit(p) / t)), bounds=(1, 20))
    found = losscli.diagnose(predictions=p, targets=y, loss="ce").temperature
    assert found.value == pytest.approx(best.x, rel=1e-4)
    assert (found.loss, found.before) == pytest.approx((best.fun, metrics.log_loss(y, p)))
    wrong = np.append(1 - y[0], p[1:])
    for given, loss in (wrong, "ce"), (wrong, "ce:clip=0"), (p, "ce:clip=0.01"):
        assert losscli.diagnose(predictions=given, targets=y, loss=loss).temperature is None


def test_the_worst_rows_are_those_that_add_most_to_a_weighted_loss(random):
    y, errors, w = random.normal(0, 50, ROWS), random.normal(size=ROWS), np.ones(ROWS)
    w[0], w[1:12], errors[1:12] = 1000, 0.001, 20
    for errors[0], expected in (15, True), (2, False):
        table = {"y": y, "pred": y + errors, "w": w}
        result, parts = losscli.diagnose(predictions=table, weight="w"), np.sort(w * errors**2)
        assert result.worst_share == pytest.approx(parts[-6:].sum() / parts.sum())
        assert (result.worst_share > 0.5, "outliers" in kinds(result)) == (True, expected)


def test_outcomes_on_another_scale_are_skipped_and_named(cli, random):
    z, x = random.normal(0, 2, (2, ROWS))
    y = (random.random(ROWS) < expit(z)).astype(int)
    spare = {"margin": -z, "diff": y - expit(z), "a": np.logaddexp(0, z) - y * z, "loss_type": y}
    table = {"case": 3 * np.arange(ROWS), "id": np.arange(ROWS), "target": y, "prob": expit(z)}
    pd.DataFrame({**table, **spare, "x": x + z}).to_csv("p.csv", index=False)
    found = cli("diagnose p.csv --pred prob -f json").json
    assert (found["features"], set(found["skipped"])) == (["x"], {"case", *spare})
    text = " ".join(cli("diagnose p.csv --pred prob --full").out.split())
    assert "case, loss_type, margin, diff, a. To search one, name it in --features" in text


@pytest.mark.parametrize("loss", ["huber", "mape", "smape", "rmsle", "log-cosh", "smooth-l1"])
def test_no_skill_without_a_best_constant(random, loss):
    y = random.normal(100, 10, ROWS)
    junk = losscli.diagnose(predictions=random.permutation(y), targets=y, loss=loss)
    assert (kinds(junk)[0], junk.loss.constant, junk.loss.skill) == ("no-skill", None, None)
    sound = losscli.diagnose(predictions=y + random.normal(size=ROWS), targets=y, loss=loss)
    assert sound.loss.beats_constant


@pytest.mark.parametrize("loss", ["hinge", "focal"])
@pytest.mark.parametrize("count", [1, 3])
def test_no_skill_in_class_scores_without_a_best_constant(random, loss, count):
    logits, y = classes(random, max(count, 2), 0.5)
    logits = logits if count > 1 else logits[:, 1] - logits[:, 0]
    for sign in 1, -1:
        result = losscli.diagnose(
            predictions=sign * logits,
            targets=y,
            loss=loss,
            from_="logits",
            classes="0,1,2" if count > 1 else None,
        )
        assert ("no-skill" in kinds(result)) == (sign < 0)


def test_quantiles_are_held_against_those_of_the_targets(random):
    frame = quantiles(random)
    frame["y"] = y = random.permutation(frame.y)
    constant = np.mean(
        [metrics.mean_pinball_loss(y, np.full(ROWS, np.quantile(y, q)), alpha=q) for q in LEVELS]
    )
    found = losscli.diagnose(predictions=frame, loss="pinball").findings[0]
    assert (found.kind, found.message.split()[-1]) == ("no-skill", f"{constant:.3g}.")


def test_the_headline_says_what_was_not_tested(cli):
    text = '{"token_logprobs": [-1, -2]}\n{"token_logprobs": [-2, -3]}\n' * 60
    out = cli("diagnose p.jsonl -l perplexity", {"p.jsonl": text}).out
    assert out.startswith("Nothing stands out, but there was no test of skill or calibration.")


def test_rows_that_share_a_target_are_one_cluster(random):
    wide = quantiles(random).assign(id=np.arange(ROWS), x=random.normal(size=ROWS))
    long = wide.melt(["y", "id", "x"], var_name="level", value_name="pred")
    long["level"] = q = long.level.str[1:].astype(float)
    asked = {"loss": "pinball", "levels": "level"}
    result, r = losscli.diagnose(predictions=long, **asked), long.y - long.pred
    means = np.maximum(q * r, (q - 1) * r).groupby(long.id).mean()
    assert result.loss.interval == pytest.approx(stats.ttest_1samp(means, 0).confidence_interval())
    assert (result.clusters, result.slices, result.untested) == (ROWS, (), ())
    for table in long.drop(columns="id"), long.assign(id=long.index), long.assign(id=q * 10):
        result = losscli.diagnose(predictions=table, **asked)
        assert (result.clusters, result.untested) == (ROWS, ())
    files = {"predictions": long[["id", "pred"]], "targets": wide[["id", "y"]]}
    assert losscli.diagnose(**files, repeat_ids=True).clusters == ROWS


@pytest.mark.parametrize(
    ("true", "name"), [("target", "logit"), ("label", "prob"), ("actual_churn", "prob")]
)
def test_a_slice_is_read_as_the_whole_file_was(cli, random, true, name):
    is_weak = np.arange(ROWS) % 5 == 0
    z = np.where(is_weak, random.random(ROWS), random.normal(0, 6, ROWS))
    y = (random.random(ROWS) < np.where(is_weak, 0.4, expit(z))).astype(int)
    table = {true: y, name: z if name == "logit" else expit(z), "g": np.where(is_weak, "a", "b")}
    pd.DataFrame({**table, "x": random.normal(size=ROWS)}).to_csv("p.csv", index=False)
    findings = cli("diagnose p.csv -l ce -f json").json["findings"]
    [command] = (each["command"] for each in findings if each["kind"] == "weak-slice")
    assert ("--target" in command) == (true == "actual_churn")
    value = cli(command.removeprefix("losscli") + " -f value").json
    assert value == pytest.approx(metrics.log_loss(y[is_weak], expit(z[is_weak])))


def test_positive_chooses_the_class_of_f1(random):
    y, p = random.choice(["cat", "dog"], (2, 50))
    result = losscli.diagnose(predictions=p, targets=y, positive="cat")
    assert result.scores["f1"] == pytest.approx(metrics.f1_score(y, p, pos_label="cat"))
    assert "idle-option" not in [note.code for note in result.notes]


def test_scores_of_the_other_class_are_not_called_overconfident(churn):
    asked = {"predictions": 1 - churn.prob, "targets": churn.target, "loss": "ce"}
    text = " ".join(each.message for each in losscli.diagnose(**asked).findings)
    assert ("may be swapped" in text, "overconfident" in text) == (True, False)


def test_rows_chosen_by_their_target_show_nothing_of_calibration(churn):
    asked = {"predictions": churn[["target", "prob"]], "loss": "ce"}
    for chosen in {"where": "target=1"}, {"ignore_label": "0"}:
        result = losscli.diagnose(**asked, **chosen)
        assert (kinds(result), result.untested) == ([], ("skill", "calibration"))
        assert result.loss.value == pytest.approx(-np.log(churn.prob[churn.target == 1]).mean())
    assert losscli.diagnose(**asked, ignore_label="-100").untested == ()


def test_rounding_is_no_finding(random):
    y = random.lognormal(size=ROWS)
    assert kinds(losscli.diagnose(predictions=y + 1e-12, targets=y)) == []
    assert kinds(losscli.diagnose(predictions=y + 1e-3, targets=y)) == ["miscalibrated"]
