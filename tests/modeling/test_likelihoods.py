"""The two likelihoods against slow twins that follow their docstrings."""

import numpy as np
import pytest
from scipy import integrate, stats

from extrap_pipeline.modeling import priors
from extrap_pipeline.modeling.calibration import general_priors
from extrap_pipeline.modeling.design import SearchDesign
from extrap_pipeline.modeling.likelihood import marginal_likelihoods
from extrap_pipeline.modeling.observations import observe
from extrap_pipeline.modeling.random_walk import walk_posterior
from extrap_pipeline.modeling.stats.repetitions import summarize
from tests.modeling.batch import DEFAULT

X = np.array([4.0, 8, 12, 32, 64, 200])
DESIGN = SearchDesign.of(X[:, None], DEFAULT)


def observed(values, design=DESIGN):
    return observe(summarize(values, "mean"), general_priors(design), np.zeros(len(values), int))


@pytest.mark.parametrize(("sizes", "dof"), [([], 1), ([0], 5)])
def test_the_random_walk_is_a_product_of_students_densities(sizes, dof):
    values = X**0.7 * np.random.default_rng(0).lognormal(0, 0.2, (4, 6))
    values[1, 2] = values[2, -1] = values[3, 0] = np.nan
    design = SearchDesign.of(X[:, None], DEFAULT, sizes)
    data, curves = observed(values[..., None], design), design.curves[0]
    walk = walk_posterior(design, data)
    for s, y in enumerate(values):
        seen = np.isfinite(y)
        length, expected = np.diff(np.log(X[seen]))[:, None], np.diff(curves.at_nodes[seen], axis=0)
        spread = (length / np.log(2)) ** priors.STEP_POWER * curves.tuning.ageing ** np.arange(len(length))[::-1, None]
        scale = priors.ROUGHNESS[:, None, None] * spread
        joint = stats.t.pdf(np.diff(np.log(y[seen]))[:, None], dof, expected, scale).prod(axis=1)
        joint *= priors.ROUGHNESS_PRIOR[:, None] * data.priors.curves[0, :, 0]
        assert walk.evidence[s] == pytest.approx(np.log(joint.sum()), abs=0.01)
        weights = joint.sum(axis=0) * np.where(curves.exponent > walk.steep_above[0][s], curves.tuning.lone_step, 1)
        assert walk.curves[0][s] == pytest.approx(weights / weights.sum(), abs=1e-3)
        assert walk.roughness[0][s] == pytest.approx(joint.sum(axis=1) @ priors.ROUGHNESS**2 / joint.sum(), rel=0.01)


@pytest.mark.parametrize("terms", [0, 1, 2])
def test_the_variance_is_integrated_out(terms):
    data, rss = observed(np.random.default_rng(0).lognormal(0, 0.02, (1, 6, 3))), 2e-4
    dof, (known,), (firmness,) = 5 - terms, data.noise, data.noise_dof
    log_v = np.linspace(-25, 5, 20_001)
    v = np.exp(log_v)

    def integral(squares, prior):
        return np.log(integrate.trapezoid((2 * np.pi * v) ** (-dof / 2) * np.exp(-squares / (2 * v)) * prior, log_v))

    as_noise = integral(rss, v * stats.invgamma.pdf(v, firmness / 2, scale=firmness * known / 2))
    squares = rss + dof * known
    as_scatter = integral(squares, 1 / (2 * priors.SCATTER_RANGE)) - squares / (2 * priors.LARGE_SCATTER**2)
    expected = np.log([1 - priors.SCATTER_SHARE, priors.SCATTER_SHARE]) + np.array([as_noise, as_scatter])
    assert np.ravel(marginal_likelihoods(data, np.array([[rss]]), terms)) == pytest.approx(expected, abs=1e-3)
