import numpy as np
import pytest
from statsmodels.robust import norms

PLUGIN = """
import numpy as np
import losscli

@losscli.register
class Capped(losscli.ResidualLoss):
    name, formula = "capped", "min(r^2, 4)"

    def of_residual(self, r):
        return np.minimum(r * r, 4)
"""


def points(outcome):
    return {point["residual"]: point["value"] for point in outcome.json["losses"][0]["points"]}


@pytest.mark.parametrize(
    ("specs", "lacking"),
    [
        ("mse log-cosh smooth-l1 huber bisquare cauchy andrews hampel", []),
        ("huber:k=1e-9 huber:k=1e9 bisquare:k=1e-9 hampel:k=1e9 smooth-l1:beta=1e-9", []),
        ("mae pinball smooth-l1:beta=0", ["smooth"]),
        ("pinball:q=0.9 pinball:q=0 pinball:q=0.5001", ["symmetric", "smooth"]),
    ],
)
def test_properties_of_the_built_in_losses(cli, specs, lacking):
    losses = cli(f"shape {specs} -f json").json["losses"]
    found = [[name for name, holds in each["properties"].items() if not holds] for each in losses]
    assert found == [lacking] * len(specs.split())


@pytest.mark.parametrize(
    ("of", "method"), [("loss", "rho"), ("slope", "psi"), ("weight", "weights")]
)
@pytest.mark.parametrize(
    ("loss", "norm"), [("huber", norms.HuberT), ("tukey", norms.TukeyBiweight)]
)
def test_points_agree_with_statsmodels(cli, loss, norm, of, method):
    found = points(cli(f"shape {loss} --of {of} --range=-6,9 -f json"))
    assert (min(found), max(found), 0 in found) == (-6, 9, True)
    assert [*found.values()] == pytest.approx(getattr(norm(), method)(np.array([*found])))


def test_the_weight_of_mae_is_infinite_at_zero(cli):
    found = points(cli("shape mae --of weight -f json"))
    assert (found[0], found[-2]) == ("inf", 0.5)
    chart = cli("shape mae huber --of weight").out
    ticks = [float(line.partition("┤")[0]) for line in chart.splitlines() if " ┤" in line]
    assert 1 < max(ticks) < 5  # uncut, mae would reach 40 and flatten huber


def test_a_plug_in_is_judged_without_a_slope(cli):
    outcome = cli("shape capped --plugin p.py --of weight -f json", {"p.py": PLUGIN})
    assert [points(outcome)[r] for r in (0, 1, 3)] == pytest.approx([2, 2, 0])
    assert not outcome.json["losses"][0]["properties"]["smooth"]


def test_csv_has_a_column_for_each_loss(cli):
    lines = cli("shape mse huber:k=1 huber:k=2 -f csv").out.splitlines()
    assert lines[0] == "residual,mse,huber:k=1,huber:k=2"
    assert list(map(float, lines[1].split(","))) == [-3, 9, 2.5, 4]


def test_a_root_is_shown_by_its_rows_figure(cli):
    assert "the squared error" in cli("shape rmse").err


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("mape", "mape is not one"),
        ("f1", "f1 is not one"),
        ("hinge mse", "cannot share a chart"),
        ("hinge --of weight", "Use --of slope"),
        ("zero-one --of slope", "zero-one has no gradient"),
        ("hubber", 'Did you mean "huber"'),
        ("mse --range=3,-3", "a lower and a higher"),
        ("mse --range=0,inf", "a lower and a higher"),
        ("mse --range=3", "a lower and a higher"),
        ("mse --range=a,b", "needs a number"),
    ],
)
def test_refusals(cli, arguments, expected):
    assert expected in cli(f"shape {arguments}").refusal


@pytest.mark.parametrize(
    ("arguments", "formula"),
    [
        ("hinge", lambda m: np.maximum(0, 1 - m)),
        ("cross-entropy", lambda m: np.log1p(np.exp(-m))),
        ("focal", lambda m: np.log1p(np.exp(-m)) / (1 + np.exp(m)) ** 2),
        ("zero-one", lambda m: 1.0 * (m <= 0)),
        ("hinge --of slope", lambda m: -1.0 * (m < 1)),
        ("cross-entropy --of slope", lambda m: -1 / (1 + np.exp(m))),
    ],
)
def test_a_loss_on_classes_is_drawn_against_the_margin(cli, arguments, formula):
    [loss] = cli(f"shape {arguments} -f json").json["losses"]
    margins, values = np.array([[each["margin"], each["value"]] for each in loss["points"]]).T
    assert values == pytest.approx(formula(margins))


def test_properties_against_the_margin(cli):
    losses = cli("shape ce hinge:power=2 hinge brier zero-one -f json").json["losses"]
    found = [[name for name, holds in each["properties"].items() if not holds] for each in losses]
    assert found == [[], [], ["smooth"], ["convex"], ["convex", "smooth"]]
