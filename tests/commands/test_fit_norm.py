import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from statsmodels.robust.robust_linear_model import RLM

PLUGIN = """
import numpy as np
import losscli

@losscli.register
class Mine(losscli.ResidualLoss):
    name, formula = "mine", "f(r)"

    def of_residual(self, r):
        return {}
"""
ESTIMATOR = """
import numpy as np
import losscli

@losscli.register
class Mine(losscli.MEstimator):
    name, formula, tuning = "mine", "f(r)", 1.345

    def rho(self, r, k):
        return np.where(abs(r) < k, r * r / 2, k * abs(r) - k * k / 2)

    def psi(self, r, k):
        return np.minimum(np.maximum(r, -k), k)
"""
FIT = "fit samples/line.csv --plugin mine.py -l mine -f json"


def line():
    data = pd.read_csv("samples/line.csv")
    return np.column_stack([np.ones(len(data)), data.x]), data.y.to_numpy()


@pytest.mark.parametrize(
    ("formula", "has_errors"),
    [
        ("np.sqrt(1 + r * r) - 1", True),
        ("np.log(np.cosh(r))", True),
        ("abs(r) ** 1.5", True),
        ("np.where(r < 0, 0.8, 0.2) * r * r", True),
        ("np.maximum(r, -3 * r)", False),
        ("abs(r) + r * r / 100", False),
    ],
)
def test_a_plug_in_without_a_slope_is_minimised(cli, formula, has_errors):
    found = cli(FIT, {"mine.py": PLUGIN.format(formula)}).json
    terms, y = line()
    expected = minimize(
        lambda b: eval(formula, {"np": np, "r": terms @ b - y}).sum(),
        [3, 2],
        method="Nelder-Mead",
        options={"xatol": 1e-9, "fatol": 1e-12},
    )
    assert found["converged"]
    assert [c["estimate"] for c in found["coefficients"]] == pytest.approx(expected.x, rel=1e-5)
    assert (found["coefficients"][0]["std_error"] is not None) == has_errors


def test_a_plug_in_m_estimator_follows_the_scale(cli):
    terms, y = line()
    expected = RLM(y, terms).fit(conv="coefs", tol=1e-12)
    found = cli(FIT, {"mine.py": ESTIMATOR}).json
    assert [c["std_error"] for c in found["coefficients"]] == pytest.approx(expected.bse)
    assert found["params"]["k"] == pytest.approx(1.345 * expected.scale)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("r ** 4", "grows faster"),
        ("np.cosh(r) - 1", "grows faster"),
        ("np.maximum(abs(r) - 1, 0)", "flat beside 0"),
        ("r * r * np.exp(-r * r)", "falls as the residual grows"),
        ("r * r\n\n    def slope(self, r):\n        return np.tanh(r)", "not the derivative"),
        ("np.sqrt(r)", "gave NaN"),
        ("r.sum()", "returned the shape"),
        ("1 / 0", "mine.py, line 10: the plug-in loss mine failed"),
    ],
)
def test_a_plug_in_that_cannot_be_fitted_is_refused(cli, formula, reason):
    assert reason in cli(FIT, {"mine.py": PLUGIN.format(formula)}).refusal


@pytest.mark.parametrize(
    ("loss", "reason"),
    [
        ("median-ae", "a median over the rows"),
        ("pinball:q=1", "flat beside 0"),
        ("mape", "a loss of the residual alone"),
        ("hinge", "a loss of the residual alone"),
        ("bisquare:k=1e-6", "larger threshold"),
    ],
)
def test_a_built_in_loss_that_cannot_be_fitted_is_refused(cli, loss, reason):
    assert reason in cli(f"fit samples/line.csv -l {loss}").refusal
