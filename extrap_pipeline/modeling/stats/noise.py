"""The noise model: how much each measured value can be trusted.

Noise is relative, a share of the value. A variance from a few repetitions is itself noisy, so it is moderated by
empirical Bayes. The true variances of a batch are taken to follow a scaled inverse chi-squared distribution with the
scale `s0^2` and `d0` degrees of freedom. An estimate `s^2` with `d` degrees of freedom then has the posterior value
`(d s^2 + d0 s0^2) / (d + d0)`, and a t statistic made with it has `d + d0`. That is done twice: a point's variance is
moderated by its series', and a series' by its batch's.

A timer or a sampler adds noise of its own, which repetitions may not show: all its values are multiples of one step.
"""

from __future__ import annotations

from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
import scipy

from ...core.pmnf.formulas import Floats
from ...profile import Indices
from .repetitions import Summary

EXACT = 1e-20
"""A relative variance below this is a rounding error."""
MOST_DOF = 60.0
"""No variance is taken to be known better than from so many degrees of freedom."""
FEWEST_PEERS = 5
"""Fewer noisy series than this say nothing about what they have in common."""
_FEWEST_DOF = 0.2
_ZERO = 1e-14  # of the largest value
_PEER_LIMIT = 4.0  # peers change a variance that rests on many repetitions by this factor at most
_LUCK = 1e-6  # but about this share of the estimates with d degrees of freedom is `_LUCK^(2/d)` of the truth
_POINT_LIMIT = 3.0  # and a series lowers the variance of one of its points by this factor at most
_NEAR_ZERO = 1000  # a lone value this many times below all others does not gain weight from being smaller
_MANY_SERIES = 20  # fewer may share a divisor because of their formula, as 8, 16 and 32 do
_FEW_TICKS = 10
_FINEST_DECIMAL = 9
_TICK_TOLERANCE = 1e-4
_OFF_TICK = 0.02  # the share of values that may come from another clock


@dataclass(frozen=True)
class VariancePrior:
    """What a batch says about noise. Degrees of freedom say how firm that is. Arrays hold one per series."""

    variance: Floats | float = 0.03**2  # of one repetition, relative
    series_dof: Floats | float = 0.0  # the weight of `variance` against a series' own repetitions
    point_dof: Floats | float = 8.0  # the weight of a series' variance against a point's own repetitions


@dataclass(frozen=True)
class Noise:
    """The noise of S series at M points. A point's value has the variance `variance * scale^2 / precision`."""

    values: Floats  # (M, S) divided by `unit`; 0 where missing
    unit: Floats  # (S,) negative if the series mostly is, so that `values` are mostly positive
    scale: Floats  # (M, S) what each value's noise is a share of
    precision: Floats  # (M, S) repetitions, discounted where a point scatters more than its series; 0 where missing
    variance: Floats  # (S,) of one repetition, relative and moderated; 0 for exact series and without repetitions
    sample_variance: Floats  # (S,) the same from the series' own repetitions alone
    dof: Floats  # (S,) of `variance`; 0 without repetitions


class Timer(NamedTuple):
    """The clock behind a batch of times. A value of n ticks has the variance `step^2 (1/6 + dispersion * n)`.

    1/6 comes from rounding a start and an end. A sampler's hits are Poisson counts, with the dispersion 1.
    """

    step: float = 0.0  # 0 where the values show none
    dispersion: float = 0.0
    coarse: bool = False  # many series are only a few ticks long


def find_timer(values: Floats) -> Timer:
    """The timer of a batch of times (S, M, R), NaN where missing.

    The step is the least gap between two values, if nearly all are multiples of it. A few series cannot prove that, and
    get the last decimal place that they use.
    """
    sizes = np.abs(values[np.isfinite(values)])
    distinct = np.unique(np.r_[0, sizes])
    gaps = np.diff(distinct)
    gaps = gaps[gaps > 1e-9 * distinct[1:]]
    if not len(gaps):
        return Timer()
    steps = 10.0 ** -np.arange(_FINEST_DECIMAL + 1)
    if len(values) >= _MANY_SERIES:
        steps = np.r_[gaps.min(), steps]
    ticks = distinct[1 :: len(distinct) // 100 + 1] / steps[:, None]
    off = np.abs(ticks - np.maximum(ticks.round(), 1)) > _TICK_TOLERANCE
    step = float((steps * (off.mean(axis=1) <= _OFF_TICK)).max())
    if not step:
        return Timer()
    short = values[np.fmax.reduce(values, axis=(1, 2)) <= _FEW_TICKS * step, :, 0] / step
    if len(short) < _MANY_SERIES or short.shape[1] < 3:
        return Timer(step)
    short = np.nan_to_num(short)  # a sampler leaves out what it never hit
    variance = np.mean(np.diff(short, 2, axis=1) ** 2) / 6
    return Timer(step, float(np.clip((variance - 1 / 6) / max(short.mean(), 1e-9), 0, 1)), True)


def own_step(values: Floats, count: Floats, step: Floats) -> Floats:
    """(S,) the `step` of a batch's timer, or 0 for a series that has a finer clock.

    The `values` (M, S) are means or medians of `count` readings, and so multiples of `step / (2 count)`.
    """
    if not step.any():
        return step
    ticks = 2 * count * values / np.where(step > 0, step, np.inf)
    is_off = np.abs(ticks - ticks.round()) > 2 * count * _TICK_TOLERANCE
    return np.asarray(step * (2 * is_off.sum(axis=0) <= (count > 0).sum(axis=0)))


def timer_variance(values: Floats, step: Floats, dispersion: Floats) -> Floats:
    """The variance that the timer gives a value, in the units of `values` and `step`."""
    return step * (step / 6 + dispersion * np.abs(values))


def estimate_noise(summary: Summary, prior: VariancePrior) -> Noise:
    """The moderated variance of each series, and the precision of each of its points."""
    values, sign = _normalized(summary)
    scale = noise_scale(values)
    squares, dof = summary.scatter / scale**2, np.maximum(summary.count - 1, 0)
    series_dof = dof.sum(axis=0)
    own = squares.sum(axis=0) / np.maximum(series_dof, 1)
    peers = np.clip(
        prior.variance, own / _PEER_LIMIT, own * np.maximum(_PEER_LIMIT, _LUCK ** (-2 / series_dof.clip(1)))
    )
    variance = moderated_variance(own, series_dof, peers, prior.series_dof)

    # Each point's variance over its series'. One that scatters far more than the rest speaks for itself.
    relative = np.where(own > EXACT, squares / np.maximum(own, EXACT), dof) / np.maximum(dof, 1)
    ratio = np.maximum(moderated_variance(relative, dof, 1.0, prior.point_dof), relative / _POINT_LIMIT)
    total_dof = np.where(series_dof > 0, np.minimum(series_dof + prior.series_dof, MOST_DOF), 0)
    return Noise(values, sign * summary.unit, scale, summary.count / ratio, variance, own, total_dof)


def moderated_variance(variance: Floats, dof: Floats, prior: Floats | float, prior_dof: Floats | float) -> Floats:
    """The posterior variance `(d s^2 + d0 s0^2) / (d + d0)`. It is 0 where neither has a degree of freedom."""
    return (dof * variance + prior_dof * prior) / np.maximum(dof + prior_dof, 1e-9)


def fit_variance_prior(variances: Floats, dof: Floats, most_dof: float = MOST_DOF) -> tuple[float, float]:
    """`learn_variances` for one group of two or more."""
    variance, prior_dof = learn_variances(variances, dof, np.zeros(len(dof), np.int64), 1, most_dof)
    return float(variance[0]), float(prior_dof[0])


def learn_variances(
    variances: Floats, dof: Floats, group: Indices, groups: int, most_dof: Floats | float = MOST_DOF
) -> tuple[Floats, Floats]:
    """`s0^2` and `d0` of each group of positive estimates, by the moments of their logarithms.

    `ln s^2 - digamma(d/2) + ln(d/2)` has the mean `ln s0^2 - digamma(d0/2) + ln(d0/2)`, and the variance
    `trigamma(d/2) + trigamma(d0/2)`. So the more the series differ in their noise, the less they lend each other.
    """
    halves, index = np.unique(np.maximum(dof.round(1), 0.5) / 2, return_inverse=True)
    logs = np.log(variances) - (scipy.special.digamma(halves) - np.log(halves))[index]
    count = np.maximum(np.bincount(group, minlength=groups), 1)
    mean = np.bincount(group, logs, groups) / count
    excess = np.bincount(group, (logs - mean[group]) ** 2, groups) / np.maximum(count - 1, 1)
    excess = excess - np.bincount(group, scipy.special.polygamma(1, halves)[index], groups) / count
    grid = np.geomspace(_FEWEST_DOF, max(np.max(most_dof), MOST_DOF), 60)
    prior_dof = np.minimum(np.interp(-excess, -scipy.special.polygamma(1, grid / 2), grid), most_dof)
    return np.exp(mean + scipy.special.digamma(prior_dof / 2) - np.log(prior_dof / 2)), prior_dof


def learn_prior(summary: Summary, group: Indices | None = None, groups: int = 1) -> VariancePrior:
    """The typical variance of each group's repetitions, and how alike the variances of its series and points are."""
    squares = summary.scatter / noise_scale(_normalized(summary)[0]) ** 2
    noisy = squares.sum(axis=0) > EXACT
    group = np.zeros(noisy.sum(), np.int64) if group is None else group[noisy]
    squares, dof = squares[:, noisy], np.maximum(summary.count[:, noisy] - 1, 0)
    peers, series_dof = np.bincount(group, minlength=groups), dof.sum(axis=0)
    most = np.clip(peers.astype(float), 1, MOST_DOF)
    variance, prior_dof = learn_variances(squares.sum(axis=0) / series_dof, series_dof, group, groups, most)

    def total(values: Floats) -> Floats:
        return np.maximum(np.bincount(group, values.sum(axis=0), groups), 1e-30)

    # Within a series with one true variance, each point's share of the scatter has a beta distribution.
    share, expected = squares / squares.sum(axis=0), dof / series_dof
    excess = total((share - expected) ** 2) / total(expected * (1 - expected) / (series_dof / 2 + 1)) - 1
    point_dof = np.clip(total(dof) / total(np.sign(dof)) / np.maximum(excess, 1e-9), 2, np.minimum(MOST_DOF, 2 * most))
    found = zip((variance, prior_dof, point_dof), astuple(VariancePrior()), strict=True)
    return VariancePrior(*(np.where(peers >= FEWEST_PEERS, learned, general) for learned, general in found))


def noise_scale(values: Floats) -> Floats:
    """(M, S) what each value's noise is a share of, for values in units of their series' largest.

    That is the value itself. But a 0 takes the smallest other value, no value may outweigh all others by being next
    to 0, and in a series that changes sign all points weigh the same.
    """
    size = np.abs(values)
    present = np.where(size > _ZERO, size, 1.0)
    smallest = present.min(axis=0)
    second = np.where(present > smallest * (1 + 1e-9), present, 1.0).min(axis=0)
    alone = (present <= smallest * (1 + 1e-9)).sum(axis=0) == 1
    floor = np.where(alone, np.maximum(smallest, second / _NEAR_ZERO), smallest)
    return np.maximum(size, np.where(values.min(axis=0) < -_ZERO, 1.0, floor))


def _normalized(summary: Summary) -> tuple[Floats, Floats]:
    """The values in units of their largest and turned to be mostly positive, and the sign that turned them."""
    values = np.where(summary.count > 0, summary.value, 0) / summary.unit
    sign = np.where(values.sum(axis=0) < -1e-9, -1.0, 1.0)
    return values * sign, sign
