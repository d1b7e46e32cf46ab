import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares
from sklearn.linear_model import QuantileRegressor
from statsmodels.regression.linear_model import OLS
from statsmodels.robust import norms
from statsmodels.robust.robust_linear_model import RLM

import losscli
from losscli.stats import linear, quantile

NORMS = {
    "huber": norms.HuberT(),
    "bisquare": norms.TukeyBiweight(),
    "andrews": norms.AndrewWave(),
    "hampel": norms.Hampel(),
    "cauchy": norms.StudentT(c=2.385, df=1),
}
LINE = "x,y\n1,5\n2,8\n3,11\n4,{}\n5,17\n6,20\n7,23\n8,26\n"


def problem(seed, rows=120, features=3):
    """Return the terms, with ones first, and a target with outliers."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, features)) * 10.0 ** random.integers(-1, 3, features) + 5
    terms = np.column_stack([np.ones(rows), x])
    y = terms @ random.normal(size=features + 1) + random.normal(size=rows)
    y[: rows // 10] += random.normal(10, 10, rows // 10)
    return terms, y


def fit(terms, y, **keywords):
    return losscli.fit(data=np.column_stack([y, terms[:, 1:]]), target="@1", **keywords)


def column(result, name="estimate"):
    return np.array([getattr(each, name) for each in result.coefficients])


def codes(result):
    return [note.code for note in result.notes]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("loss", NORMS)
def test_agrees_with_statsmodels(loss, seed):
    terms, y = problem(seed, rows=40 + 70 * seed, features=1 + seed)
    expected = RLM(y, terms, NORMS[loss]).fit(conv="coefs", tol=1e-12, maxiter=500)
    result = fit(terms, y, loss=loss)
    assert result.converged
    assert column(result) == pytest.approx(expected.params, rel=1e-6, abs=1e-8)
    assert column(result, "std_error") == pytest.approx(expected.bse, rel=1e-6)
    assert result.scale == pytest.approx(expected.scale, rel=1e-6)
    weights = expected.weights / NORMS[loss].weights(np.zeros(1))
    listed = {each.row - 1: each.weight for each in result.downweighted}
    assert listed == pytest.approx({i: w for i, w in enumerate(weights) if w < 0.999}, abs=1e-6)
    assert list(listed.values()) == sorted(listed.values())


@pytest.mark.parametrize("no_intercept", [False, True])
def test_mse_is_least_squares_however_the_rows_are_tiled(no_intercept, monkeypatch):
    monkeypatch.setattr(linear, "_TILE_CELLS", 1)
    monkeypatch.setattr(linear, "_TILES_A_TASK", 11)
    terms, y = problem(0, rows=1234)
    expected = OLS(y, terms[:, int(no_intercept) :]).fit()
    result = fit(terms, y, loss="mse", no_intercept=no_intercept)
    for prefix in ("", "ols_"):
        assert column(result, f"{prefix}estimate") == pytest.approx(expected.params, rel=1e-10)
        assert column(result, f"{prefix}std_error") == pytest.approx(expected.bse, rel=1e-10)
    assert result.scale == pytest.approx(np.sqrt(expected.scale))
    assert not result.downweighted


@pytest.mark.parametrize("free_rows", [5, 2000])
@pytest.mark.parametrize(("loss", "q"), [("mae", 0.5), ("pinball:q=0.9", 0.9)])
def test_straight_losses_reach_the_exact_quantile(loss, q, free_rows, monkeypatch):
    monkeypatch.setattr(quantile, "_FIRST_FREE_ROWS", free_rows)
    terms, y = problem(3, rows=301)
    expected = QuantileRegressor(quantile=q, alpha=0, fit_intercept=False).fit(terms, y)
    result = fit(terms, y, loss=loss)
    assert result.converged
    assert column(result) == pytest.approx(expected.coef_, rel=1e-9)
    assert set(column(result, "std_error")) == {None}
    assert codes(result) == ["no-standard-errors"]


@pytest.mark.parametrize(("loss", "k"), [("huber:k=0.5", 0.5), ("smooth-l1:beta=2", 2)])
def test_a_given_threshold_is_in_the_targets_units(loss, k):
    terms, y = problem(1)
    tight = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15, "x_scale": "jac"}
    start = np.linalg.lstsq(terms, y)[0]
    expected = least_squares(lambda b: terms @ b - y, start, loss="huber", f_scale=k, **tight).x
    assert column(fit(terms, y, loss=loss)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("factor", [1e-140, 1e-6, 1e6, 1e140])
@pytest.mark.parametrize("loss", ["huber", "bisquare", "cauchy:scale=std", "mae", "mse"])
def test_units_do_not_matter(loss, factor):
    terms, y = problem(2)
    plain, scaled = fit(terms, y, loss=loss), fit(terms * [1, 1e9, 1, 1e-9], y * factor, loss=loss)
    assert column(scaled) * [1, 1e9, 1, 1e-9] / factor == pytest.approx(column(plain), rel=1e-7)
    assert scaled.scale / factor == pytest.approx(plain.scale, rel=1e-7)


def test_a_large_offset_costs_no_digits():
    terms, y = problem(4)
    terms, y = (terms * 64).round() / 64, (y * 64).round() / 64
    shifted = fit(terms + 1.7e9, y + 1e9)
    assert column(shifted)[1:] == pytest.approx(column(fit(terms, y))[1:], rel=1e-6)


@pytest.mark.parametrize("loss", ["huber", "mae"])
def test_how_far_out_an_outlier_lies_does_not_matter(loss):
    terms, y = problem(5, rows=121)
    near, far = (fit(terms, np.append(size, y[1:]), loss=loss) for size in (1e4, 1e30))
    assert far.converged
    assert column(far) == pytest.approx(column(near), rel=1e-6)


@pytest.mark.parametrize("loss", ["huber", "mse", "mae", "log-cosh"])
def test_an_exact_fit(loss):
    x = np.arange(1, 30) / 10
    result = losscli.fit(data={"x": x, "y": (0.7 * x).round(2)}, loss=loss)
    assert column(result).tolist() == [0, pytest.approx(0.7, rel=1e-14)]
    assert (result.scale, result.converged, codes(result)) == (0, True, ["exact-fit"])


@pytest.mark.parametrize("loss", [*NORMS, "mae"])
def test_one_outlier_beside_an_exact_line(cli, loss):
    found = cli(f"fit p.csv -l {loss} -f json", {"p.csv": LINE.format(90)}).json
    assert [c["estimate"] for c in found["coefficients"]] == pytest.approx([2, 3], rel=1e-12)
    assert [c["std_error"] for c in found["coefficients"]] == [None, None]
    assert [row["row"] for row in found["downweighted"]] == [4]
    assert (found["scale"], found["converged"]) == (0, True)


def test_a_target_that_is_mostly_zero():
    result = losscli.fit(data={"x": range(20), "y": [0, 0, 0, 7, 0] * 4})
    assert (column(result).tolist(), codes(result)) == ([0, 0], ["zero-scale"])


def test_as_many_rows_as_coefficients_leave_no_standard_errors():
    result = losscli.fit(data={"x": [1, 2], "y": [5, 8]})
    assert column(result) == pytest.approx([2, 3])
    assert {*column(result, "std_error"), *column(result, "ols_std_error")} == {None}


def test_a_fit_that_runs_out_of_steps_unasked_is_refused(monkeypatch):
    monkeypatch.setattr("losscli.commands.fit.command._MOST_STEPS", 2)
    with pytest.raises(losscli.InputError, match="did not converge"):
        fit(*problem(0))


def test_not_converging_is_said_and_the_trace_starts_at_least_squares():
    terms, y = problem(0)
    result = fit(terms, y, max_iter=2, trace=True)
    assert (result.converged, result.iterations, codes(result)) == (False, 2, ["not-converged"])
    assert result.trace[0].coefficients == pytest.approx(OLS(y, terms).fit().params)
    assert result.trace[2].coefficients == pytest.approx(RLM(y, terms).fit(maxiter=3).params)


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        (lambda a, b: 0.1 * a, '"a", "c".'),
        (lambda a, b: a - 1e-3 * b, '"a", "b", "c".'),
        (lambda a, b: 1.8 * a + 32, '"intercept", "a", "c".'),
        (lambda a, b: 0 * a + 0.1, '"intercept", "c".'),
        (lambda a, b: 0 * a, '"c" is 0 in every row'),
    ],
)
def test_dependent_columns_are_named(extra, expected):
    terms, y = problem(0)
    _, a, b, d = terms.T
    with pytest.raises(losscli.InputError) as refusal:
        losscli.fit(data={"a": a, "b": b, "c": extra(a, b), "d": d, "y": y})
    assert expected in str(refusal.value)


def test_columns_that_are_dependent_but_for_rounding_get_a_note():
    terms, y = problem(0)
    _, a, b, _ = terms.T
    result = losscli.fit(data={"a": a, "b": b, "c": (1.8 * a + 32).astype("float32"), "y": y})
    assert codes(result) == ["nearly-dependent"]
    assert result.notes[0].message.endswith(': "a", "c".')


def test_a_coefficient_whose_rows_all_lose_their_weight_is_refused():
    noise = np.random.default_rng(0).normal(size=30)
    data = {"rare": [1, 1] + [0] * 28, "y": np.append([100, -100], noise[2:])}
    with pytest.raises(losscli.InputError, match='do not determine: "rare"'):
        losscli.fit(data=data, loss="bisquare")


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl", "rows.parquet"])
def test_per_sample_has_every_row(cli, name, shards):
    text = "id,x,y\na,1,5\nb,2,8\nc,3,\nd,4,90\ne,5,17\nf,6,20\ng,7,23\nh,8,26\n"
    shards("p", text, rows=3)
    assert cli(f"fit p --drop-missing -l bisquare --per-sample {name}").code == 0
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet}.get(name[5:])
    rows = read(name) if read else pd.read_json(name, lines=True)
    assert rows["row"].tolist() == [1, 2, 4, 5, 6, 7, 8]
    assert rows.iloc[2].to_dict() == pytest.approx(
        {"row": 4, "id": "d", "target": 90, "fitted": 14, "residual": -76, "weight": 0}
    )


def test_the_list_of_down_weighted_rows_is_capped_at_the_lowest():
    terms, y = problem(0, rows=8000, features=1)
    weights = RLM(y, terms).fit(conv="coefs", tol=1e-12).weights
    result = fit(terms, y)
    assert result.downweighted_rows == (weights < 0.999).sum() > 1000
    assert [each.row - 1 for each in result.downweighted] == np.argsort(weights)[:1000].tolist()


def test_the_table_has_both_fits_and_a_chart(cli):
    data = pd.read_csv("samples/line.csv")
    terms = np.column_stack([np.ones(len(data)), data.x])
    fits = RLM(data.y, terms).fit(conv="coefs", tol=1e-12), OLS(data.y, terms).fit()
    out = cli("fit samples/line.csv --trace --precision 4").out
    row = [line for line in out.splitlines() if line.startswith("│ x ")][-1]
    figures = [f"{each.iloc[1]:.4g}" for fit in fits for each in (fit.params, fit.bse)]
    assert row.replace("│", " ").split() == ["x", *figures]
    assert "y against x" in out
    assert "Iterations" in out
    assert max(map(len, out.splitlines())) <= 80
