"""The one posterior of each series: over formulas, and over whether its errors are independent or a random walk."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from ..profile import Floats, Indices
from . import priors
from .design import SearchDesign
from .hypotheses import Hypotheses, Regression
from .last_step import last_bend
from .likelihood import log_jacobian, within_noise
from .observations import Observations
from .one_parameter import search_one_parameter
from .random_walk import Walk, walk_posterior
from .several_parameters import search_several_parameters
from .stats.arrays import Mask

_BOLD, _LINEAR = 8.0, 1.15  # what it pays, in nats, and the exponent up to which a step counts as linear
_NEGLIGIBLE = 1e-3  # a probability that moves no quantile


def regress(design: SearchDesign, data: Observations, max_terms: int) -> Regression:
    """The posterior under independent errors, with each parameter in at most `max_terms` terms."""
    method = search_several_parameters if len(design.varied) > 1 else search_one_parameter
    return method(design, data, max_terms)


@dataclass(frozen=True)
class Posterior:
    """The posterior of S series. The random walk is worked out only for those that it might matter to."""

    design: SearchDesign
    data: Observations
    regression: Regression
    walkers: Indices  # (W,) the series of `walk`
    walk: Walk | None

    @classmethod
    def of(cls, design: SearchDesign, data: Observations, regression: Regression | None = None) -> Posterior:
        """Work out the posterior. In a calm batch, a series that fits to within its noise has no use for the walk.

        The exception is one that bends in the last step along a size, as the machine may have bent it. No machine
        makes a count rough, so one that a formula nearly fits has no use for it either.
        """
        regression = regression or regress(design, data, design.settings.max_terms)
        is_noise = within_noise(data, regression.rss, regression.term_count, 2.0)
        for k in design.sizes:
            is_noise &= ~last_bend(design, data, k)[1]
        is_nearly_exact = fits_within(data, regression, data.free_below, spare=3)
        settled = is_exact(data, regression) | is_nearly_exact | data.calm & is_noise
        walkers = np.flatnonzero(~settled & ~data.signed & bool(design.walked))
        return cls(design, data, regression, walkers, walk_posterior(design, data[walkers]) if len(walkers) else None)

    @cached_property
    def independent_evidence(self) -> Floats:
        """(S,) ln of the density of the values' logarithms under independent errors."""
        data, regression = self.data, self.regression
        unexplained = np.maximum(regression.rss - 2 * data.count * data.known_noise, 0)
        price = unexplained / (2 * priors.LARGE_NOISE**2) * ~data.calm
        if len(self.design.varied) > 1:
            variance = regression.rss / data.count
            luck = data.count / 2 * np.log1p(priors.GRID_MISFIT**2 / np.maximum(variance, priors.ROUNDED**2))
            price += luck * (~data.trusted & (variance > priors.ROUNDED**2))
        return regression.evidence + log_jacobian(data) - price

    @cached_property
    def log_bayes_factor(self) -> Floats:
        """(S,) for the random walk against independent errors."""
        factor = np.full(len(self.data), -np.inf)
        if self.walk:
            factor[self.walkers] = self.walk.evidence - self.independent_evidence[self.walkers]
        return factor

    @cached_property
    def walk_probability(self) -> Floats:
        """(S,) that no formula holds to within independent errors.

        Along a size, a device that has just filled up can pass for a constant and a very steep term. So a formula pays
        for being far steeper than linear, unless the last step is clearly steeper than linear too.
        """
        log_odds = self.log_bayes_factor + scipy.special.logit(self.data.own(self.data.priors.walk_share))
        for k in self.design.sizes:
            is_steep = self.design.axes[k].shapes.poly[self.regression.terms[:, k]].max(axis=0) > 2
            log_odds += _BOLD * (is_steep & (last_bend(self.design, self.data, k)[0] < _LINEAR))
        return np.asarray(scipy.special.expit(log_odds))

    @cached_property
    def evidence(self) -> Floats:
        """(S,) ln of the density of the values' logarithms."""
        share = self.data.own(self.data.priors.walk_share)
        return self.independent_evidence + np.logaddexp(np.log1p(-share), np.log(share) + self.log_bayes_factor)

    @cached_property
    def samples(self) -> dict[int, Hypotheses]:
        """For each parameter that varies, the hypotheses of both kinds with their probabilities."""
        if not self.walk:
            return self.regression.samples
        share = self.walk_probability
        share = np.where(share < _NEGLIGIBLE, 0, np.where(share > 1 - _NEGLIGIBLE, 1, share))
        log_level, samples = self.walk.log_level(self.design, self.data[self.walkers]), {}
        for k, independent in self.regression.samples.items():
            walk = self.walk.sample(self.design, k, log_level)
            series = self.walkers[walk.series]
            both = Hypotheses.concatenate(
                [
                    replace(independent, weight=independent.weight * (1 - share[independent.series])),
                    replace(walk, series=series, weight=walk.weight * share[series]),
                ]
            )
            samples[k] = both.take(np.flatnonzero(both.weight))
        return samples


def is_exact(data: Observations, regression: Regression) -> Mask:
    """(S,) whether the likeliest formula goes through all points, with a point to spare."""
    return fits_within(data, regression, data.exact_below, spare=1)


def fits_within(data: Observations, regression: Regression, squares: Floats, spare: int) -> Mask:
    """(S,) whether the likeliest formula leaves at most this sum of `squares`, with so many points to spare."""
    return (regression.rss <= squares) & (data.count > regression.term_count + spare)
