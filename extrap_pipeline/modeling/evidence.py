"""The evidence for a hypothesis: the logarithm of its prior times the likelihood of the data under it.

With d degrees of freedom left and errors of variance v, the likelihood is proportional to `v^(-d/2) exp(-rss / 2v)`
once the coefficients are integrated out. The variance is not known, and there are two accounts of it:

- *noise*: v is about what the repetitions, or else the batch, say. Integrating over v gives Student's t.
- *misfit*: v is anything on a logarithmic scale. This covers series that no formula fits, and exact ones in a
  noisy batch.

A hypothesis is judged by the account that suits it better.
"""

from __future__ import annotations

import numpy as np

from ..pmnf.formulas import Floats
from .least_squares import Fits
from .noise import Observations
from .shapes import Mask

TERM_SIZE = 1.0  # the typical relative effect of a term. The larger it is, the more a term must explain to be kept.
NEGATIVE_COST = 3.0  # in nats, for each negative coefficient: costs add up, and seldom cancel
LARGE_MISFIT = 0.25  # relative errors beyond this are ever less likely
_MISFIT_RANGE = 5.0  # the width of the range of ln(misfit)


def accounts(data: Observations, rss: Floats, terms: Floats | int) -> tuple[Floats, Floats]:
    """The log-likelihoods of `rss` (..., S) under noise and under misfit, each with the prior of its account."""
    dof = np.maximum(data.count - 1 - terms, 0)
    prior_squares = data.noise_dof * data.noise + data.resolution
    both = (data.noise_dof + dof) / 2
    shared = -dof / 2 * np.log(np.pi)
    noise = _log_gamma(both) - _log_gamma(data.noise_dof / 2) + data.noise_dof / 2 * np.log(prior_squares)
    misfit = np.where(dof > 0, _log_gamma(np.maximum(dof, 1) / 2) - np.log(2 * _MISFIT_RANGE), 0)
    noise = shared + noise + np.log1p(-data.misfit_share) - both * np.log(rss + prior_squares)
    least = np.where(rss > data.resolution, _least_squares(data, dof), data.resolution)
    misfit = shared + misfit + np.log(data.misfit_share) - dof / 2 * np.log(rss + least)
    return noise, misfit - rss * (0.5 / LARGE_MISFIT**2 / np.maximum(dof, 1))


def _least_squares(data: Observations, dof: Floats) -> Floats:
    """(S,) the sum of squares that is known to be there, however well a formula seems to fit."""
    return dof * data.known_noise + data.resolution


def term_cost(data: Observations) -> Floats:
    """(S,) the nats that one more coefficient costs, beyond the degree of freedom that it takes."""
    return np.log(TERM_SIZE * np.sqrt(np.maximum(data.count, 1)))


def evidence(data: Observations, fits: Fits, terms: Floats | int, log_prior: Floats | float) -> Floats:
    """(N, S) the evidence for fits with `terms` terms, whose shapes have the `log_prior`.

    A negative constant costs as much as a negative coefficient if it is clearly below 0, and less if that is in doubt.
    A fit through all its points has no evidence, unless there are just two.
    """
    dof = data.count - 1 - terms
    allowed = (dof > 0) | ((dof == 0) & (np.asarray(terms) <= 1))
    result: Floats = np.maximum(*accounts(data, fits.rss, terms))
    result += np.where(allowed, -terms * term_cost(data), -np.inf)
    result += log_prior
    below = np.minimum(fits.constant, 0) ** 2
    doubt = fits.constant_variance * (fits.rss + _least_squares(data, dof)) * (3 / np.maximum(dof, 1))
    negatives = below / (below + np.abs(doubt) + 1e-300)
    for coefficient in fits.coefficients:
        negatives += coefficient < 0
    result -= NEGATIVE_COST * negatives
    return result


def within_noise(data: Observations, rss: Floats, terms: Floats | int, deviations: float) -> Mask:
    """(S,) whether `rss` is exact, or at most so many standard `deviations` above what known noise would leave."""
    dof = np.maximum(data.count - 1 - terms, 1)
    limit = dof * data.noise * (1 + deviations * np.sqrt(2 / dof + 2 / data.noise_dof))
    return rss <= limit * data.repeated + data.resolution


def _log_gamma(x: Floats) -> Floats:
    """ln Gamma(x) for x > 0, to 1e-4, by Stirling's series at x + 2."""
    z = x + 2
    value: Floats = (z - 0.5) * np.log(z) - z + 0.5 * np.log(2 * np.pi) + 1 / (12 * z) - np.log(x * (x + 1))
    return value
