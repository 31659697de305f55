"""How much each measured value can be trusted.

Noise is taken to be relative: a share of the value. A variance from a few repetitions is itself noisy, so it is pulled
towards that of its peers, a point's towards its series' and a series' towards its batch's. How hard it is pulled
depends on how alike the peers are, which `learn_noise` measures.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from ..pmnf.formulas import Floats
from .repetitions import Summary
from .shapes import Indices, Mask

ROUNDING = 1e-12  # the share of a series' variation that the normal equations lose to rounding
_ZERO = 1e-14  # of the largest value
_MOST_DOF = 60.0
_MOST_NOISE = 0.3**2  # relative errors cannot exceed 1, so more noise than this would excuse any formula
_PEER_LIMIT = 4.0  # peers change a variance that rests on many repetitions by this factor at most


@dataclass(frozen=True)
class NoisePrior:
    """What the batch says about noise. Variances are relative, and degrees of freedom say how firm they are."""

    variance: float = 0.03**2  # of one repetition
    series_dof: float = 0.0  # the weight of `variance` against a series' own repetitions
    point_dof: float = 8.0  # the weight of a series' variance against a point's own repetitions
    borrowed: float = 0.03**2  # the variance of a series without repetitions
    borrowed_dof: float = 2.0
    misfit_share: float = 0.3  # of the series, those that no formula fits to within their noise


@dataclass(frozen=True)
class Observations:
    """S series, ready for weighted least squares. A weighted sum of squares is one of relative errors."""

    values: Floats  # (M, S) divided by `unit`; 0 where missing
    weights: Floats  # (M, S) 0 where missing
    unit: Floats  # (S,) negative if the series mostly is, so that `values` are mostly positive
    noise: Floats  # (S,) the expected weighted square of one point's error
    noise_dof: Floats  # (S,) how firm that is
    repeated: Mask  # (S,) whether the noise is known from the series' own repetitions
    scatter: Floats  # (S,) the relative standard deviation of one repetition; 0 if unknown
    misfit_share: Floats  # (S,) the prior probability that no formula fits to within the noise

    def __len__(self) -> int:
        return len(self.unit)

    def __getitem__(self, series: slice | Indices) -> Observations:
        columns = (getattr(self, field.name) for field in fields(self))
        return Observations(*(a[..., series] if isinstance(series, slice) else a.take(series, -1) for a in columns))

    def within(self, points: Mask) -> Observations:
        """The same series with only the `points` (M, S) or (M, 1)."""
        return replace(self, weights=self.weights * points)

    @cached_property
    def seen(self) -> Mask:
        """(M, S) which points were measured."""
        return self.weights > 0

    @cached_property
    def count(self) -> Floats:
        """(S,) how many points were measured."""
        count: Floats = self.seen.sum(axis=0).astype(float)
        return count

    @cached_property
    def weight(self) -> Floats:
        """(S,) the sum of the weights."""
        weight: Floats = np.maximum(self.weights.sum(axis=0), 1e-100)
        return weight

    @cached_property
    def mean(self) -> Floats:
        """(S,) the weighted mean."""
        return dot(self.weights, self.values) / self.weight

    @cached_property
    def pull(self) -> Floats:
        """(M, S) the deviations from the mean, times the weights."""
        return self.weights * (self.values - self.mean)

    @cached_property
    def total(self) -> Floats:
        """(S,) the weighted sum of the squared deviations from the mean."""
        return dot(self.pull, self.values - self.mean)

    @cached_property
    def known_noise(self) -> Floats:
        """(S,) `noise` where the series' own repetitions vouch for it, else 0."""
        return self.noise * self.repeated

    @cached_property
    def finest(self) -> Floats:
        """(S,) about the size of the smallest value that is not 0."""
        size: Floats = 1 / np.sqrt(np.maximum(self.weights.max(axis=0), 1e-100))
        return size

    @cached_property
    def resolution(self) -> Floats:
        """(S,) the sum of squares below which a fit counts as exact."""
        return ROUNDING * self.total + 1e-26


def dot(a: Floats, b: Floats) -> Floats:
    """The scalar product of each series' column in `a` with its column in `b`: (M, S), (M, S) -> (S,)."""
    products: Floats = np.einsum("ms,ms->s", a, b)
    return products


def observe(summary: Summary, prior: NoisePrior) -> Observations:
    """Weigh each point by the inverse of its variance, scaled so that a typical point's weight is `1 / value^2`."""
    seen = summary.count > 0
    values = np.where(seen, summary.value, 0) / summary.unit
    sign = np.where(values.sum(axis=0) < -1e-9, -1.0, 1.0)
    values *= sign
    sizes = noise_scale(values)
    squares, dof = summary.scatter / sizes**2, np.maximum(summary.count - 1, 0)
    series_dof = dof.sum(axis=0)
    repeated = series_dof > 0
    own = squares.sum(axis=0) / np.maximum(series_dof, 1)
    peers = np.clip(prior.variance, own / _PEER_LIMIT, own * _PEER_LIMIT)
    variance = (series_dof * own + prior.series_dof * peers) / np.maximum(series_dof + prior.series_dof, 1)

    # Each point's variance over its series'. One that scatters far more than the rest speaks for itself.
    relative = np.where(own > 1e-24, squares / np.maximum(own, 1e-24), dof)
    ratio = np.maximum((relative + prior.point_dof) / (dof + prior.point_dof), relative / np.maximum(dof, 1) / 3)
    precision = summary.count / ratio
    typical = np.maximum(precision.sum(axis=0), 1e-100) / np.maximum(seen.sum(axis=0), 1)
    return Observations(
        values,
        precision / typical / sizes**2,
        sign * summary.unit,
        np.minimum(np.where(repeated, variance / typical, prior.borrowed), _MOST_NOISE),
        np.where(repeated, np.minimum(series_dof + prior.series_dof, _MOST_DOF), prior.borrowed_dof),
        repeated,
        np.sqrt(own),
        np.full(len(sign), prior.misfit_share),
    )


def noise_scale(values: Floats) -> Floats:
    """(M, S) what each value's noise is a share of.

    That is the value itself. But a 0 takes the smallest other value, no value may outweigh all others by being next
    to 0, and in a series that changes sign all points weigh the same.
    """
    size = np.abs(values)
    present = np.where(size > _ZERO, size, 1.0)
    smallest = present.min(axis=0)
    second = np.where(present > smallest * (1 + 1e-9), present, 1.0).min(axis=0)
    alone = (present <= smallest * (1 + 1e-9)).sum(axis=0) == 1
    floor = np.where(alone, np.maximum(smallest, second / 1000), smallest)
    return np.maximum(size, np.where(values.min(axis=0) < -_ZERO, 1.0, floor))


def learn_noise(summary: Summary) -> NoisePrior:
    """The typical variance of the batch's repetitions, and how alike the variances of its series and points are."""
    prior = NoisePrior()
    values = np.where(summary.count > 0, summary.value, 0) / summary.unit
    squares = summary.scatter / noise_scale(values * np.where(values.sum(axis=0) < -1e-9, -1, 1)) ** 2
    dof = np.maximum(summary.count - 1, 0)
    noisy = squares.sum(axis=0) > 1e-20
    if noisy.sum() < 5:
        return prior
    squares, dof = squares[:, noisy], dof[:, noisy]
    series_dof = dof.sum(axis=0)
    own = squares.sum(axis=0) / series_dof
    logs = np.log(own) + 1 / series_dof  # the logarithm of a variance estimate is too low by about 1 / dof
    between = logs.var(ddof=1) - np.mean(_log_variance(series_dof))
    # Within a series with one true variance, each point's share of the scatter has a beta distribution.
    share, expected = squares / squares.sum(axis=0), dof / series_dof
    chance = (expected * (1 - expected) / (series_dof / 2 + 1)).sum()
    excess = ((share - expected) ** 2).sum() / chance - 1 if chance > 0 else 0.0
    return replace(
        prior,
        variance=float(np.exp(logs.mean())),
        series_dof=float(min(2 / max(between, 1e-9), _MOST_DOF, noisy.sum())),
        point_dof=float(np.clip(dof[dof > 0].mean() / max(excess, 1e-9), 2, min(_MOST_DOF, 2 * noisy.sum()))),
    )


def _log_variance(dof: Floats) -> Floats:
    """The variance of the logarithm of a variance estimate: the trigamma function of `dof / 2`, by its series."""
    return 2 / dof + 2 / dof**2 + 4 / (3 * dof**3)
