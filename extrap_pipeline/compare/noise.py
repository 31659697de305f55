"""The noise of a comparison: between repetitions, between points, between experiments and between nights."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri, ndtri

from ..modeling.stats.arrays import TINY, Mask, Numbers, median
from ..modeling.stats.noise import fit_variance_prior, moderated_variance
from ..modeling.stats.repetitions import summarize
from ..profile import Floats
from ..program.observations import FEWEST_FOR_A_BATCH, Observed, sampled
from .ratios import LogRatios, PerSeries, RatioFit

EXACT = 1e-14
"""The variance of a log ratio below this is a rounding error."""
FLOOR = 1e-4**2
"""The least variance that a test assumes."""
FEWEST_PEERS = 4
"""So many series tell a drift of the machine from a change of one of them."""
_LEAST_PEER_WEIGHT = 0.2
SAMPLE = 5_000
"""So many series stand for a larger batch."""
_ASSUMED_DRIFT, _DRIFT_DOF = 0.015, 8.0  # of a whole machine from night to night, until the nights tell
_STEP_DOF = 2 / 3  # of each difference between successive nights, since neighbours share a night
_ASSUMED_NOISE, _ASSUMED_DOF = 0.05, 4.0  # for a few series without repetitions, at one or two points
_LEAST_ASSUMED_NOISE = 0.01
_EXACT_DOF = 10.0
_NEAR_COUNTING = 1.5  # times the variance of counting
_MOST_LENT_DOF = 20.0  # by the batch to a series
_PEERS_PER_LENT_DOF = 4
_PER_GROUP, _MOST_GROUPS = 200, 8  # of series of similar size
_LARGE_BATCH = 30
_MOST_DRIFT = 0.04
_QUIET_SHARE = 0.3  # of the series, those from which the drift is estimated
_NOISIEST_POINT = 25  # its variance over that of the middle one
_FEWEST_TO_VOUCH = 4  # degrees of freedom from repetitions
_MOST_EXCESS = 16  # of the variance between points over the usual one
_MOST_DISCOUNT = 4  # of the repetitions of a few series
_JOB_NOISE = 0.1  # by which jobs may differ however well their repetitions agree


@dataclass(frozen=True)
class Variance(PerSeries):
    """Estimates of a variance, with their degrees of freedom."""

    value: Floats
    dof: Floats

    def times(self, factor: Floats | float) -> Variance:
        """The variance of a multiple or of a mean."""
        return Variance(self.value * factor, self.dof)

    def plus(self, other: Variance) -> Variance:
        """The sum, with the degrees of freedom of Welch and Satterthwaite."""
        total = self.value + other.value
        shares = ((part.value / np.maximum(total, TINY)) ** 2 / np.maximum(part.dof, 0.1) for part in (self, other))
        return Variance(total, 1 / np.maximum(sum(shares), 1e-9))

    def at_least(self, other: Variance) -> Variance:
        """The `other` estimate where it is larger. This one then vouches for it as far as the two agree."""
        dof = other.dof + self.dof * self.value / np.maximum(other.value, self.value)
        return Variance(other.value, dof).where(other.value > self.value, self)

    def pooled_with(self, other: Variance) -> Variance:
        """Two estimates of one variance as one."""
        return Variance(moderated_variance(self.value, self.dof, other.value, other.dof), self.dof + other.dof)

    def typical(self) -> float:
        """The variance behind the middle estimate; 0 if all are exact or have no degree of freedom."""
        usable = self[(self.value > EXACT) & (self.dof > 0)]
        if not len(usable.value):
            return 0.0
        dof, index = np.unique(np.maximum(usable.dof.round(1), 0.5), return_inverse=True)
        return float(np.median(usable.value * (dof / chdtri(dof, 0.5))[index]))

    def moderated(self, size: Floats) -> Variance:
        """Each estimate with what the series of about its `size` lend it. That never lowers it."""
        prior, lent = np.zeros(len(size)), np.zeros(len(size))
        usable = np.flatnonzero((self.value > EXACT) & (self.dof > 0))
        if len(usable) < FEWEST_FOR_A_BATCH:
            return self
        groups = np.array_split(usable[np.argsort(size[usable])], np.clip(len(usable) // _PER_GROUP, 1, _MOST_GROUPS))
        for group in groups:
            most = min(_MOST_LENT_DOF, len(group) / _PEERS_PER_LENT_DOF)
            prior[group], lent[group] = fit_variance_prior(self.value[group], self.dof[group], most)
        pooled = self.pooled_with(Variance(prior, lent))
        return Variance(np.maximum(self.value, pooled.value), pooled.dof)


@dataclass(frozen=True)
class NightNoise(PerSeries):
    """By how much S series differ from night to night, as variances of logarithms."""

    point: Variance  # (S,) of a value at one point, in units of one repetition
    level: Variance  # (S,) of a series' mean over the points
    machine: Variance  # (S,) of the factor that all series share

    def of_means(self, before: Numbers, after: Numbers) -> NightNoise:
        """The noise of the mean of so many nights (S,) against that of so many others."""
        factor = 1 / np.maximum(before, 1) + 1 / np.maximum(after, 1)
        # A series with fewer nights than the others does not share their mean of the machine's drift.
        unshared = self.machine.times(np.abs(factor - np.median(factor)))
        return NightNoise(self.point, self.level.times(factor).plus(unshared), self.machine.times(factor))


def peers(batch: LogRatios) -> LogRatios:
    """The series that show what a whole run did: those that are not 0, and have not far fewer samples than others."""
    weight = batch.weights.max(axis=1, initial=0) * (batch.size > 0)
    return batch[sampled(np.flatnonzero(weight > _LEAST_PEER_WEIGHT * weight.max(initial=0)), SAMPLE)]


def night_noise(past: Floats, like: Observed, explained: Mask) -> NightNoise:
    """The noise of one night, from the steps between the nights of `past` (S, N, M), which were measured `like` this.

    `explained` (S, N - 1) marks the steps that are known to be changes. Any other lasting change is an outlier.
    """
    own, levels, shared = np.full(past.shape, np.nan), np.full(past.shape[:2], np.nan), np.full(past.shape[1], np.nan)
    for k in np.flatnonzero(np.isfinite(past[:, 1:] + past[:, :-1]).any(axis=(0, 2))):
        step = LogRatios.of(replace(like, value=past[:, k]), replace(like, value=past[:, k + 1]))
        rows = np.flatnonzero((step.size > 0) & ~explained[:, k])
        step, moves = step[rows], np.asarray(step.values[rows].any(axis=1))
        if len(moving := peers(step[moves])):
            shared[k] = np.nanmedian(moving.known)
        if len(moving) >= FEWEST_PEERS:
            step = step.minus(moving.usual() * moves[:, None])
        own[rows, k] = step.known * np.sqrt(2 * step.weights)
        levels[rows, k] = step.level
    size, learned = np.fmax.reduce(np.abs(like.value), axis=1, initial=0), _variance_of_steps(shared[None, None])
    machine = learned.pooled_with(Variance(np.array([_ASSUMED_DRIFT**2]), np.array([_DRIFT_DOF])))
    return NightNoise(
        _variance_of_steps(own.swapaxes(1, 2)).moderated(size),
        _variance_of_steps(levels[:, None]).moderated(size),
        Variance(np.maximum(machine.value, learned.value), machine.dof)[np.zeros(len(size), np.int64)],
    )


def _variance_of_steps(steps: Floats) -> Variance:
    """The variance of one night in each series, from logarithmic steps (S, M, R). They are taken as repetitions."""
    summary = summarize(np.exp(np.clip(steps, -50, 50)), "robust")
    spare = np.maximum(summary.count - 1, 0).sum(axis=0)
    scatter = np.nansum(summary.scatter * (summary.unit / np.maximum(summary.value, TINY)) ** 2, axis=0)
    return Variance(scatter / np.maximum(spare, 1) / 2, _STEP_DOF * spare)


def repetition_variance(data: LogRatios, fit: RatioFit) -> Variance:
    """The variance of one repetition in each series, from its repetitions, its points and its batch."""
    within, between = Variance(data.scatter / np.maximum(data.dof, 1), data.dof), Variance(fit.mean_square, fit.dof)
    repeated = within.value > EXACT
    is_batch, usual_between = repeated.sum() >= FEWEST_FOR_A_BATCH, between[repeated].typical()
    # A ratio that none of the contrasts follows is a large change, and must not pass for noise of that size.
    usual = np.maximum(within.value, usual_between * is_batch)
    plausible = np.where(data.dof >= _FEWEST_TO_VOUCH, _MOST_EXCESS * usual + _JOB_NOISE**2, np.inf)
    # Repetitions in one job can agree better than runs at different points do. Then they count for less.
    discount = np.clip(usual_between / (within.typical() or 1), 1, np.inf if is_batch else _MOST_DISCOUNT)
    dof = np.where(repeated, data.dof / discount, data.dof) + fit.dof
    own = (data.scatter + np.minimum(between.value, plausible) * fit.dof) / np.maximum(dof, 0.1)
    found = Variance(own, dof).moderated(data.size)
    value, dof = np.where(dof > 0, found.value, _disagreement(fit)), np.where(dof > 0, found.dof, _ASSUMED_DOF)
    # Values that are exact, or that scatter about as counting samples must, have a variance that is known.
    is_known = value <= np.maximum(_NEAR_COUNTING * data.counting, EXACT)
    value = np.maximum(value, np.maximum(data.counting, FLOOR))
    return Variance(value, np.where(is_known, np.maximum(dof, _EXACT_DOF), dof))


def point_variances(deviations: Floats, weights: Floats) -> Floats:
    """By how much each point is noisier than the middle one, (M,). None is taken to be quieter."""
    if len(deviations) < _LARGE_BATCH:
        return np.ones(deviations.shape[1])
    spread = np.nan_to_num(median(np.where(weights > 0, deviations**2 * weights, np.nan)))
    return np.clip(spread / max(float(np.median(spread)), TINY), 1, _NOISIEST_POINT)


def drift(levels: Floats, variances: Floats) -> float:
    """The variance by which call paths move between two experiments beyond their noise, as through other nodes.

    It comes from the series that moved least, and it is bounded, so that real changes are not taken for it.
    """
    if len(levels) < _LARGE_BATCH:
        return 0.0
    spread = _standard_deviation(levels - np.median(levels), _QUIET_SHARE)
    return float(np.clip(spread**2 - np.median(variances), 0, _MOST_DRIFT**2))


def _disagreement(fit: RatioFit) -> float:
    """The variance for series that show nothing of their own noise: how far the batch disagrees."""
    if len(fit.level) < FEWEST_FOR_A_BATCH:
        return _ASSUMED_NOISE**2
    deviations = (fit.level - np.median(fit.level)) * np.sqrt(fit.weight)
    return max(_standard_deviation(deviations, 0.5), _LEAST_ASSUMED_NOISE) ** 2


def _standard_deviation(deviations: Floats, share: float) -> float:
    """That of a normal distribution of which this `share` lies as close to 0 as it does here."""
    return float(np.quantile(np.abs(deviations), share) / ndtri((1 + share) / 2))
