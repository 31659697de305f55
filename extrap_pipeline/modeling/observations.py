"""A block of series as the modeler sees it: values, the weight of each point, and the priors that apply."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..profile import Floats, Indices
from . import priors as beliefs
from .design import SearchDesign
from .priors import Priors
from .stats.arrays import Mask
from .stats.least_squares import WeightedValues
from .stats.noise import VariancePrior, estimate_noise, own_step, timer_variance
from .stats.repetitions import Summary

ROUNDING = 1e-12  # the share of a series' variation that the normal equations lose to rounding
_FIRM_DOF = 10  # from which a borrowed variance is trusted
_MOST_NOISE = 0.3**2  # relative errors cannot exceed 1, so more noise than this would excuse any formula
_LEAST_VARIANCE = 1e-24
_EXACT_TICKS = (8, 50)  # fewer ticks of a fine and of a coarse timer fit a formula exactly by luck


@dataclass(frozen=True)
class Observations(WeightedValues):
    """S series, with `values` divided by `unit`. A weighted sum of squares is one of relative errors."""

    unit: Floats  # (S,) negative if the series mostly is, so that `values` are mostly positive
    scale: Floats  # (M, S) what each value's noise is a share of
    noise: Floats  # (S,) the expected weighted square of one point's error
    noise_dof: Floats  # (S,) how firm that is
    known_noise: Floats  # (S,) the part of it that the series' own repetitions and its timer vouch for
    trusted: Mask  # (S,) whether a fit to within `noise` leaves nothing to explain
    scatter: Floats  # (S,) the relative standard deviation of one repetition; 0 if unknown
    step: Floats  # (S,) of the timer
    may_be_exact: Mask  # (S,)
    group: Indices  # (S,) in `priors`
    guide: Indices  # (N, P, S) the shapes of N counts of the same call path; 0 for none
    count_slope: Floats  # (P, S) the exponent of the last step of a count that bends upward there; else -inf
    priors: Priors

    def __getitem__(self, series: Indices) -> Observations:
        part = copy(self)  # with the cached properties, which are all by series too
        vars(part).update({name: value.take(series, -1) for name, value in vars(self).items() if name != "priors"})
        return part

    def within(self, points: Mask) -> Observations:
        """The same series with only the `points` (M, S) or (M, 1)."""
        return replace(self, weights=self.weights * points)

    def at(self, points: Indices) -> Observations:
        """The same series for a design that has only these points."""
        return replace(self, values=self.values[points], weights=self.weights[points], scale=self.scale[points])

    def own(self, prior: Floats) -> Floats:
        """A field of `priors` for each series. Its last axis has the length 1 where all share it."""
        return prior if len(self.priors) == 1 else prior.take(self.group, -1)

    def guided(
        self, prior: Floats, given_count: Floats, k: int, share: Floats | float, fixed: Mask | bool = False
    ) -> Floats:
        """A prior (N, S or 1) over shapes or curves of parameter k, with a `share` from the series' counts.

        `given_count` (N, H) is the prior for each shape of a count. Hypotheses that are `fixed` keep their weight.
        """
        guides = self.guide[:, k]
        present = guides > 0
        weight = share * present.any(axis=0)
        suggested = (given_count[:, guides] * present).sum(axis=1) / np.maximum(present.sum(axis=0), 1)
        free = prior * ~np.reshape(fixed, (-1, 1))
        return np.asarray(prior + weight * (suggested * free.sum(axis=0) - free))

    def has_guide(self, k: int) -> bool:
        """Whether any series has a count that changes with parameter k."""
        return bool((self.guide[:, k] > 0).any())

    def shape_log_prior(self, design: SearchDesign, k: int) -> Floats:
        """(H, S or 1) ln of the prior of each shape as a factor of parameter k; 0 for the constant."""
        shapes = design.axes[k].shapes
        prior, is_guided = self.priors.shapes[k, : len(shapes)], self.has_guide(k)
        if is_guided:
            prior = self.guided(self.own(prior), shapes.given_count.T, k, beliefs.GUIDE_WEIGHT)
        logs: Floats = np.log(np.maximum(prior, 1e-30))
        logs[0] = 0
        return logs if is_guided else self.own(logs)

    @property
    def calm(self) -> Mask:
        """(S or 1,) whether hardly any series of the batch follows a random walk."""
        return self.own(self.priors.walk_share) < beliefs.CALM

    @cached_property
    def seen(self) -> Mask:
        """(M, S) which points were measured."""
        return self.weights > 0

    @cached_property
    def count(self) -> Floats:
        """(S,) how many points were measured."""
        return np.asarray(self.seen.sum(axis=0), dtype=float)

    @cached_property
    def signed(self) -> Mask:
        """(S,) whether the values have both signs."""
        return np.asarray(self.values.min(axis=0) < 0)

    @cached_property
    def finest(self) -> Floats:
        """(S,) about the size of the smallest value that is not 0."""
        return np.asarray(self.scale.min(axis=0))

    @cached_property
    def offset(self) -> Floats:
        """(S,) what is added to values before their logarithm is taken: 0 unless the series reaches 0."""
        touches = ((self.values <= 0) & self.seen).any(axis=0)
        return np.asarray(touches * self.finest * np.where(self.signed, 1, 0.5))

    @cached_property
    def resolution(self) -> Floats:
        """(S,) the least sum of squares that can be told from 0."""
        return ROUNDING * self.total + 1e-26

    @cached_property
    def exact_below(self) -> Floats:
        """(S,) the sum of squares up to which a fit is exact."""
        return np.where(self.may_be_exact, self.resolution, -1)

    @cached_property
    def terms_free_below(self) -> Floats:
        """(S,) the sum of squares up to which a formula may have negative terms."""
        return np.where(self.signed, np.inf, 100 * self.exact_below)

    @cached_property
    def free_below(self) -> Floats:
        """(S,) the sum of squares up to which it may have a negative constant."""
        nearly_exact = np.where(self.own(self.priors.is_count) > 0, beliefs.NEARLY_EXACT**2 * (self.count - 3), -1)
        return np.maximum(self.terms_free_below, nearly_exact)


def observe(
    summary: Summary, priors: Priors, group: Indices, guide: Indices | None = None, count_slope: Floats | None = None
) -> Observations:
    """Weigh each point by the inverse of its variance, scaled so that a typical point's weight is `1 / value^2`."""
    noise = estimate_noise(summary, VariancePrior(*priors.variance[:, group]))
    (borrowed, borrowed_dof), (step, dispersion, coarse) = priors.borrowed[:, group], priors.timer[:, group]
    repeated, seen = noise.dof > 0, noise.precision > 0
    step = own_step(noise.values, summary.count, step / np.abs(noise.unit))
    variance = np.where(repeated, noise.variance, borrowed) / np.maximum(noise.precision, 1e-30) + _LEAST_VARIANCE
    # Only a sampler's repetitions are independent draws, and they show its noise themselves.
    of_timer = timer_variance(noise.values, step, dispersion * ~repeated) / noise.scale**2
    precision = seen / (variance + of_timer)
    count = np.maximum(seen.sum(axis=0), 1)
    typical = count / np.maximum(precision.sum(axis=0), 1e-100)
    calm = (priors.walk_share[group] < beliefs.CALM) & (borrowed_dof >= _FIRM_DOF)
    return Observations(
        noise.values,
        precision * typical / noise.scale**2,
        noise.unit,
        noise.scale,
        np.minimum(typical, _MOST_NOISE),
        np.where(repeated, noise.dof, borrowed_dof),
        np.minimum(typical * np.where(repeated, 1, (precision * of_timer).sum(axis=0) / count), _MOST_NOISE),
        repeated | calm,
        np.sqrt(noise.sample_variance),
        step,
        step * np.where(coarse, _EXACT_TICKS[1], _EXACT_TICKS[0]) <= 1 + 1e-9,
        group,
        np.zeros((0, len(priors.shapes), len(group)), np.int64) if guide is None else guide,
        np.full((len(priors.shapes), len(group)), -np.inf) if count_slope is None else count_slope,
        priors,
    )
