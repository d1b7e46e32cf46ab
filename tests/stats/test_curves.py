import numpy as np
import pandas as pd
import pytest

from losscli.stats.curves import Curve, diverged_at, overfit_at, plateau_at

NAN, INF = np.nan, np.inf
IMPROVING = {
    "linear": lambda t: 2 - 1.5 * t,
    "exponential": lambda t: 0.3 + 2 * np.exp(-3 * t),
    "power": lambda t: 3 * (1 + 30 * t) ** -0.3,
    "barely": lambda t: 1 - 0.2 * t,
}


def curve(values):
    return Curve(np.arange(1.0, len(values) + 1), np.array(values, float))


def noisy(shape, points, noise, rng):
    return curve(shape(np.linspace(0, 1, points)) * rng.lognormal(0, noise, points))


def test_smoothing_is_a_centred_running_median():
    values = np.random.default_rng(0).normal(size=200)
    expected = pd.Series(values).rolling(11, center=True, min_periods=1).median()
    np.testing.assert_allclose(curve(values).smooth.y, expected)


def test_a_long_curve_is_smoothed_in_place_and_without_its_spikes():
    values = np.linspace(9, 1, 100_001)
    values[::777] = 1e6
    smooth = curve(values).smooth
    np.testing.assert_allclose(smooth.y[25:-25], 9 - 8e-5 * smooth.x[25:-25], atol=1e-3)


@pytest.mark.parametrize("shape", IMPROVING)
@pytest.mark.parametrize(("points", "noise"), [(20, 0.02), (50, 0.04), (300, 0.08), (3000, 0.2)])
def test_a_noisy_run_that_still_improves_has_no_finding(shape, points, noise):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        training, validation = (noisy(IMPROVING[shape], points, noise, rng) for _ in range(2))
        found = diverged_at(training), plateau_at(training), overfit_at(training, validation)
        assert found == (None, None, None), seed


@pytest.mark.parametrize(("points", "noise"), [(40, 0.005), (400, 0.02), (20_000, 0.1)])
def test_a_plateau_is_found_where_it_began(points, noise):
    for seed in range(20):
        run = noisy(
            lambda t: np.maximum(2.3 - 4 * t, 1.3), points, noise, np.random.default_rng(seed)
        )
        assert plateau_at(run) == pytest.approx(points / 4, rel=0.25), seed


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize(("stop", "expected"), [(10, 10), (19, 19), (23, None)])
def test_a_plateau_needs_a_third_of_the_run_in_any_unit(stop, expected, unit):
    assert plateau_at(curve(unit * (40 - np.minimum(np.arange(1, 31), stop)))) == expected


def test_a_loss_that_never_fell_is_level_from_the_start():
    assert plateau_at(curve([2.3] * 20)) == 1
    assert plateau_at(curve([2.3] * 5)) is None


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([2, 1.5, 1, NAN], 4),
        ([2, 1.5, 1, INF, NAN, NAN], 4),
        ([2, 1.8, 1.6, 1.4, 1.2, 1, 50, NAN], 7),
        ([2, 1.8, 1.6, 1.4, 1.2, 1, 9, 9, 9], 7),
        ([1, 10, 100, 1e4, 1e8, 1e300], 2),
        ([1, *(1e6 + 1e5 * np.sin(np.arange(99)))], 2),
        ([*np.linspace(2, 1, 5000), 8, 20, 90], 5001),
        ([2, 1.8, 1.6, 1.4, 1.2, 1, 50], None),  # one spike may yet pass
        ([2, 1.8, 9, 9, 9, 1.2, 1, 0.9], None),
        ([2, NAN, 1.5, 1], None),
        ([2, NAN, 1.5, NAN, 1, NAN], None),  # logged on every other row
        ([2], None),
    ],
)
def test_divergence(values, expected):
    assert diverged_at(curve(values)) == expected


@pytest.mark.parametrize(
    ("training", "validation", "expected"),
    [
        ([5, 4, 3, 2, 1], [1.2, 1.05, 1, 1.05, 1.2], 3),
        ([5, 4, 3, 2, 1], [1.09, 1.02, 1, 1.02, 1.09], None),
        ([5, 4, 3, 3.5, 4], [1.2, 1.05, 1, 1.05, 1.2], None),
        ([5, 4, 3, 2, 1], [-0.8, -0.95, -1, -0.95, -0.8], 3),
        ([5, 4, 3, 2, 1], [1], None),
    ],
)
def test_overfitting(training, validation, expected):
    assert overfit_at(curve(training), curve(validation)) == expected
