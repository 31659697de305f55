"""The shared statistics against SciPy, NumPy and planted truths."""

import numpy as np
import pytest
from scipy import stats

from extrap_pipeline.modeling.stats.arrays import median
from extrap_pipeline.modeling.stats.false_discovery import benjamini_hochberg
from extrap_pipeline.modeling.stats.least_squares import WeightedValues, solve
from extrap_pipeline.modeling.stats.noise import VariancePrior, estimate_noise, fit_variance_prior, learn_prior
from extrap_pipeline.modeling.stats.repetitions import summarize
from extrap_pipeline.modeling.stats.student import mean_intervals, t_tail


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_benjamini_hochberg_equals_scipy_and_skips_what_was_not_tested(rng):
    p_values = rng.random(200) ** 4
    expected = stats.false_discovery_control(p_values) <= 0.05
    assert 0 < expected.sum() < 200
    assert benjamini_hochberg(np.r_[p_values, [np.nan] * 500], 0.05).tolist() == [*expected, *[False] * 500]


def test_t_intervals_and_tails_equal_scipy():
    mean, lower, upper = mean_intervals(np.array([[1, 2, 4, np.nan], [3, np.nan, np.nan, np.nan]]))
    assert (lower[0], upper[0]) == pytest.approx(stats.ttest_1samp([1, 2, 4], 0).confidence_interval())
    assert mean[1] == 3
    assert np.isnan(lower[1])
    assert t_tail(np.array([2.5]), np.array([7.0])) == pytest.approx(stats.t.sf(2.5, 7))


def test_the_median_leaves_out_nan(rng):
    values = np.where(rng.random((9, 40)) < 0.3, np.nan, rng.random((9, 40)))
    for axis in 0, 1:
        assert median(values, axis) == pytest.approx(np.nanmedian(values, axis))


def test_the_variances_of_coefficients_are_those_of_the_normal_equations(rng):
    columns, weights = rng.random((3, 8, 1)), rng.random((8, 1))
    fit = solve(WeightedValues(rng.random((8, 1)), weights), list(columns))
    design = columns[..., 0].T
    assert fit.variances[:, 0] == pytest.approx(np.diag(np.linalg.inv(design.T @ (weights * design))))


def test_the_prior_of_planted_variances_is_recovered(rng):
    true = 0.01 * 6 / rng.chisquare(6, 20_000)
    estimates = true * rng.chisquare(4, len(true)) / 4
    assert fit_variance_prior(estimates, np.full(len(true), 4.0)) == pytest.approx((0.01, 6), rel=0.1)


def test_moderated_variances_are_nearer_the_truth(rng):
    summary = summarize(100 * rng.normal(1, 0.05, (500, 4, 2)), "mean")
    alone, moderated = (estimate_noise(summary, prior).variance for prior in (VariancePrior(), learn_prior(summary)))
    errors = [np.abs(np.log(variance / 0.05**2)).mean() for variance in (alone, moderated)]
    assert errors[1] < errors[0] / 3


def test_an_outlier_leaves_the_value_and_the_scatter():
    values = np.array([[[10, 10.1, 9.9, 1000], [20, 20.2, 19.8, 20]]])
    summary = summarize(values, "robust")
    assert summary.value[:, 0] == pytest.approx([10, 20])
    assert summary.count[:, 0].tolist() == [3, 4]
    assert summary.scatter[0, 0] * summary.unit[0] ** 2 == pytest.approx(0.02)
