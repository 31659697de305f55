"""The evidence for a formula whose errors are independent: its prior times the marginal likelihood of the data.

Let n values have relative errors of variance `v / w_i`, and let a formula have J coefficients, its constant included.
Write `u_j` for the root mean square share of column j in the values. The sum of the u is the series' level, which has
a flat prior on the logarithmic scale, and their proportions are uniform on the simplex, whose density is `(J - 1)!`.
The likelihood is Gaussian in u, so with `d = n - J` and the columns' correlation matrix R,

    p(data | formula, v) = (2 pi v)^(-d/2) exp(-rss / 2v) * (J - 1)! / sqrt(n^J det R)

up to a factor that all formulas share. The second part is the Occam factor. It cannot exceed that of a formula with
one coefficient, so `det R` is raised by `(2 pi v / n)^(J - 1)`. No coefficient may be negative, unless the fit is exact
or the series changes its sign.

The variance is not known, and has a mixed prior:

- *noise*: scaled inverse chi-squared with the scale s^2 and f degrees of freedom, from the repetitions or else from the
  batch. That gives Student's t: `Gamma((f + d)/2) / Gamma(f/2) (f s^2)^(f/2) pi^(-d/2) (f s^2 + rss)^(-(f + d)/2)`.
- *scatter*: flat in ln v over `SCATTER_RANGE`, which gives `Gamma(d/2) (pi rss)^(-d/2) / (2 SCATTER_RANGE)`. Known
  noise is added to the RSS here, so that no formula is rewarded for fitting more closely than the noise allows. An
  exact fit is the exception.

The larger of the two stands for their sum. `random_walk` has the likelihood for errors that are not independent.
"""

from __future__ import annotations

import numpy as np
import scipy

from ..profile import Floats, Indices
from . import priors
from .observations import Observations
from .stats.arrays import Mask, Numbers
from .stats.least_squares import Screening

IMPOSSIBLE = 1e7  # nats. Finite, so that a search can climb out of a formula that is ruled out.
_LOG_FACTORIAL = np.r_[0, np.log(np.arange(1, 64)).cumsum()]


def marginal_likelihoods(data: Observations, rss: Floats, terms: Indices | int) -> tuple[Floats, Floats]:
    """The logarithms of the integrals over v for `rss` (..., S), as noise and as scatter, each with its prior."""
    dof = np.maximum(data.count - 1 - terms, 0)
    share = priors.SCATTER_SHARE
    prior_squares, both = data.noise_dof * data.noise + data.resolution, (data.noise_dof + dof) / 2
    log_gammas = scipy.special.gammaln(both) - scipy.special.gammaln(data.noise_dof / 2)
    constant = log_gammas + data.noise_dof / 2 * np.log(prior_squares)
    noise = _line_of_log(rss + prior_squares, both, constant - dof / 2 * np.log(np.pi) + np.log1p(-share))
    known = dof * data.known_noise
    if (rss.min(axis=0, initial=np.inf) <= data.exact_below.max(initial=-1)).any():
        known = known * (rss > data.exact_below)
    return noise, scatter_evidence(rss + (known + data.resolution), dof, priors.LARGE_SCATTER, np.log(share))


def scatter_evidence(squares: Floats, dof: Floats, large: float, log_prior: Floats | float = 0.0) -> Floats:
    """ln of the integral over a variance that is flat in ln v and seldom large. It is `log_prior` without a `dof`."""
    log_gamma = scipy.special.gammaln(np.maximum(dof, 1) / 2)
    constant = log_gamma - np.log(2 * priors.SCATTER_RANGE) - dof / 2 * np.log(np.pi)
    single = squares.astype(np.float32)
    result = _line_of_log(single, dof / 2, np.where(dof > 0, constant, 0) + log_prior)
    single *= np.float32(0.5 / large**2)
    result -= single
    return result


def _line_of_log(values: Numbers, fall: Floats, start: Floats) -> Floats:
    """`start - fall * ln(values)`. Most of the modeler's time goes into arrays like these, so they have 32 bits."""
    result: Floats = np.log(values, dtype=np.float32)
    result *= fall.astype(np.float32)
    return np.subtract(start.astype(np.float32), result, out=result)


def evidence(data: Observations, fits: Screening, terms: Indices | int, log_prior: Floats | float) -> Floats:
    """(N, S) ln of the evidence for fits with `terms` terms, whose shapes have the `log_prior`.

    A fit through all its points has none, unless it is the constant.
    """
    result, spare = marginal_likelihoods(data, fits.rss, terms)
    np.maximum(result, spare, out=result)
    dof, count = data.count - 1 - terms, np.maximum(data.count, 1)
    least = (2 * np.pi * (fits.rss.min(axis=0) / np.maximum(dof, 1) + data.known_noise) / count) ** terms + 1e-30
    constant = _LOG_FACTORIAL[terms] - (terms + 1) / 2 * np.log(count) + _term_count_log_prior(data, terms)
    constant = np.where((dof > 0) | (np.asarray(terms) == 0), constant, -IMPOSSIBLE)
    result += _line_of_log(fits.determinant + least, np.full(1, 0.5), constant)
    result += np.asarray(log_prior, dtype=np.float32)
    if fits.coefficients:
        negative = fits.coefficients[0] < 0
        for coefficient in fits.coefficients[1:]:
            negative |= coefficient < 0
        negative &= fits.rss > data.terms_free_below
        result -= negative * np.float32(IMPOSSIBLE)
    return result


def _term_count_log_prior(data: Observations, terms: Indices | int) -> Floats:
    """(S or 1,) the prior of so many terms, which may come in any order."""
    none, one, more = np.log(data.own(data.priors.term_counts))
    several = more + (terms - 2) * np.log(priors.FURTHER_TERM) + _LOG_FACTORIAL[terms]
    return np.asarray(np.where(terms == 0, none, np.where(terms == 1, one, several)))


def log_jacobian(data: Observations) -> Floats:
    """(S,) the factor that all formulas share. With it, the evidence is a density of the values' logarithms."""
    size = np.abs(data.values) + data.offset
    return np.asarray(np.log(np.where(data.seen, data.weights * size**2, 1)).sum(axis=0) / 2)


def error_variance(data: Observations, rss: Floats, terms: Indices) -> tuple[Floats, Floats]:
    """(S,) the posterior variance of a point with weight 1, and its degrees of freedom, as noise or as scatter."""
    noise, scatter = marginal_likelihoods(data, rss, terms)
    dof = np.maximum(data.count - 1 - terms, 0)
    alone = (scatter > noise) & (dof > 0)
    total_dof = dof + data.noise_dof * ~alone
    return np.maximum((rss + data.noise_dof * data.noise * ~alone) / total_dof, data.known_noise * alone), total_dof


def within_noise(data: Observations, rss: Floats, terms: Indices | int, deviations: Floats | float) -> Mask:
    """(S,) whether `rss` is exact, or at most so many standard `deviations` above what trusted noise would leave."""
    dof = np.maximum(data.count - 1 - terms, 1)
    limit = dof * data.noise * (1 + deviations * np.sqrt(2 / dof + 2 / data.noise_dof))
    return rss <= limit * data.trusted + data.resolution
