"""Whether series differ between two experiments by more than their noise. `diff`, `history` and the gate all ask here.

The test looks at `ln(new / old)` at each point. That is fitted by a level and the best of a few contrasts that rise
with the scale. Both get a moderated t-test, with a variance that the series and its batch estimate together.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from ..modeling.stats.arrays import TINY, Mask, median
from ..modeling.stats.false_discovery import benjamini_hochberg
from ..modeling.stats.repetitions import OUTLIER_LIMIT
from ..modeling.stats.student import t_tail
from ..profile import Floats, Indices
from ..program.observations import Observed, sampled
from . import noise
from .noise import FEWEST_PEERS, SAMPLE, NightNoise, Variance, peers
from .ratios import Contrasts, LogRatios, PerSeries, RatioFit

FALSE_ALARMS = 0.01
"""The false discovery rate of one comparison. If nothing changed, it bounds the probability of any finding."""
_SLOPE_LEVEL = 0.002  # the p-value below which a ratio is taken to depend on the scale
_ASSUMED_RUN_NOISE, _ASSUMED_RUN_DOF = 0.03, 4.0
_ASSUMED_NOISE = 0.02  # of a repetition, beside a model's standard error
_MOST_DISTURBED = 3  # points of one series
_PRIOR_POINTS, _PRIOR_DISTURBED, _PRIOR_DISTURBED_UNREPEATED = 100, 0.02, 0.5  # of so many points, so many


@dataclass(frozen=True)
class Changes(PerSeries):
    """The outcome for S series. Levels are logarithms of `new / old`."""

    p_value: Floats  # NaN for a series that is equal throughout or has no common point
    level: Floats  # the mean over the points
    bottom: Floats  # at the smallest scale; the level, unless the ratio clearly changes with the scale
    top: Floats  # at the largest scale; likewise
    variance: Floats  # of one repetition
    error: Floats  # the standard error of the ratio at one point
    level_error: Floats  # that of the level
    size: Floats  # the series' largest value

    @classmethod
    def none(cls, count: int) -> Changes:
        """For series that were not tested."""
        return cls(np.full(count, np.nan), *np.zeros((len(fields(cls)) - 1, count)))

    @property
    def slope(self) -> Floats:
        """1 where the ratio rises with the scale, -1 where it falls, and otherwise 0."""
        return np.sign(self.top - self.bottom)

    def direction(self, least: Floats) -> Floats:
        """The sign of the change, or 0 where it is smaller than `least`. The largest scale has the first say."""
        levels = [self.top, self.level, self.bottom]
        return np.select([np.abs(level) >= least for level in levels], list(np.sign(levels)), 0)


def confirmed(p_value: Floats, size: Floats, rate: float) -> Mask:
    """The changes that stand out at this false discovery rate.

    The tests are weighted. Half of the rate is spread evenly and half by size, so that many small call paths cannot
    hide a change of the main one.
    """
    tested = size[~np.isnan(p_value)]
    return benjamini_hochberg(p_value / (0.5 + 0.5 * size * len(tested) / max(tested.sum(), TINY)), rate)


def detect(old: Observed, new: Observed, least: Floats, bias: Floats, nights: NightNoise) -> Changes:
    """Test each series. A change must reach `least`. `nights` is the noise of this difference between nights.

    Noise that whole runs share makes the plain test weak. So each series is also tested against what most others did.
    """
    everything = LogRatios.of(old, new, bias)
    live = (np.abs(everything.values) > 1e-12).any(axis=1) | (everything.scatter > noise.EXACT)
    if not live.any():
        return Changes.none(len(live))
    data, contrasts = everything[live], Contrasts(old.points, np.asarray(everything.weights.any(axis=0)))
    shared, of_runs = _shared(peers(everything), contrasts, old, new)
    run_noise = (old.run_scatter + new.run_scatter) / max(old.run_dof + new.run_dof, 1)
    whole = replace(data, scatter=data.scatter + (data.scatter > noise.EXACT) * data.dof * run_noise)
    nights, least = nights[live], least[live]
    found = _test(whole, contrasts, least, of_runs, nights)
    if shared.any():
        relative = data.minus(shared)
        own_nights = replace(nights, machine=nights.machine.times(0))
        found = _either(
            found, _test(relative, contrasts, least, of_runs.times(0), own_nights), data.at_the_top(old.points), least
        )
    return Changes.none(len(live)).put(live, found)


def _either(plain: Changes, relative: Changes, top: Floats, least: Floats) -> Changes:
    """The test against the other series counts where it is the surer one, and the change was also measured."""
    agree = (np.sign(relative.top) * top >= least) | (np.sign(relative.level) * plain.level >= least)
    shift = plain.level - relative.level
    moved = replace(plain, p_value=relative.p_value, bottom=relative.bottom + shift, top=relative.top + shift)
    best = moved.where(agree & (relative.p_value < plain.p_value), plain)
    return replace(best, p_value=np.minimum(2 * best.p_value, 1))


def _shared(batch: LogRatios, contrasts: Contrasts, old: Observed, new: Observed) -> tuple[Floats, Variance]:
    """The ratio that most series show at each point, and the variance of whole runs."""
    shared, variance, dof = np.zeros(len(old.points)), 0.0, 1.0
    if len(batch) >= FEWEST_PEERS:
        shared = batch.usual()
        fit = contrasts.fit(shared[None], batch.weights.max(axis=0)[None])
        if dof := float(fit.dof[0]) + old.run_dof + new.run_dof:
            variance = (float(fit.rss[0]) + old.run_scatter + new.run_scatter) / dof
        else:  # single runs at one or two points: a shift of everything may be noise
            variance, dof = _ASSUMED_RUN_NOISE**2 * bool(shared.any()), _ASSUMED_RUN_DOF
    return shared, Variance(np.array(variance), np.array(dof))


@dataclass(frozen=True)
class _TTests:
    """The t-tests of the level and of the slope, for fits of some of the series."""

    data: LogRatios
    contrasts: Contrasts
    variance: Variance  # of one repetition
    drift: Floats
    nights: NightNoise

    def level_variance(self, fit: RatioFit, rows: Indices) -> Variance:
        """The variance of the mean over the points."""
        found = Variance(self.variance.value[rows] / fit.weight + self.drift[rows], self.variance.dof[rows])
        return found.at_least(self.nights.level[rows]).plus(self.nights.machine[rows])

    def p_values(self, fit: RatioFit, rows: Indices, weights: Floats) -> tuple[Floats, Floats]:
        """Two-sided, of the level and of the slope."""
        level, variance, bias = self.level_variance(fit, rows), self.variance[rows], weights * self.data.bias[rows]
        level_error = np.sqrt(level.value + (bias.sum(axis=1) / fit.weight) ** 2)
        slope_error = np.sqrt(variance.value * fit.contrast_squares + (bias * np.abs(fit.contrast)).sum(axis=1) ** 2)
        slope = np.abs(fit.slope) * fit.contrast_squares / (slope_error + TINY)
        of_level = 2 * t_tail(np.abs(fit.level) / level_error, level.dof)
        return of_level, 2 * self.contrasts.tests * t_tail(slope, variance.dof)

    def if_disturbed(self, fit: RatioFit, rows: Indices, weights: Floats, disturbed: float) -> Floats:
        """The probability that the points which speak most for a change come from disturbed jobs, and the rest from
        noise. `disturbed` is the share of such points."""
        values, fitted, left, total = self.data.values[rows], fit.fitted[rows], weights[rows], np.zeros(len(rows))
        for dropped in range(1, _MOST_DISTURBED + 1):
            support = np.where(left > 0, left * np.abs(values * fitted), -1)
            left[np.arange(len(rows)), support.argmax(axis=1)] = 0
            rest = np.minimum(*self.p_values(self.contrasts.fit(values, left), rows, left))
            total += (2 * disturbed) ** dropped * np.minimum(2 * rest, 1)
        return total


def _test(data: LogRatios, contrasts: Contrasts, least: Floats, runs: Variance, nights: NightNoise) -> Changes:
    rows = np.arange(len(data))
    weights, disturbed = _without_disturbed_points(data, _weights(data), contrasts)
    fit = contrasts.fit(data.values, weights)
    variance = noise.repetition_variance(data, fit)
    noisy = variance.value > noise.FLOOR
    share = np.minimum(runs.value / variance.value, 1) * noisy  # many series say no more about whole runs than one
    variance = Variance(variance.value, 1 / np.maximum(1 / variance.dof, share**2 / runs.dof))
    pooled = variance.pooled_with(nights.point).where(nights.point.value < variance.value, variance)
    variance = replace(pooled, value=np.maximum(pooled.value, data.counting + noise.FLOOR)).at_least(nights.point)
    nights = replace(nights, machine=nights.machine.times(noisy.astype(float)))
    drift = np.where(noisy, noise.drift(fit.level[noisy], (variance.value / fit.weight)[noisy]), 0.0)
    tests = _TTests(data, contrasts, variance, drift, nights)

    of_level, of_slope = tests.p_values(fit, rows, weights)
    contrast = np.where(weights > 0, fit.contrast, 0)
    ends = np.array([contrast.min(axis=1), contrast.max(axis=1)]) * fit.slope
    sloped = (of_slope < _SLOPE_LEVEL) & (np.abs(ends[1] - ends[0]) >= np.maximum(least, TINY))
    p_value = 2 * np.minimum(np.where(np.abs(fit.level) >= least, of_level, 1), np.where(sloped, of_slope, 1))
    suspects = np.flatnonzero((p_value < 2 * FALSE_ALARMS) & ((weights > 0).sum(axis=1) > 2))
    p_value[suspects] += tests.if_disturbed(fit, suspects, weights, disturbed)
    others = np.maximum((weights > 0).sum(axis=1) - 1, 0)
    of_mean = tests.level_variance(fit, rows).value
    errors = np.sqrt([of_mean + variance.value / fit.weight * others, of_mean])
    bottom, top = fit.level + sloped * ends
    return Changes(np.minimum(p_value, 1), fit.level, bottom, top, variance.value, errors[0], errors[1], data.size)


def _weights(data: LogRatios) -> Floats:
    """Less weight for the points at which the whole batch is noisier, and for those where a model is less sure."""
    sample = data[sampled(np.arange(len(data)), SAMPLE)]
    weights = data.weights / noise.point_variances(sample.values - sample.usual(), sample.weights)
    if not data.bias.any():
        return weights
    within = Variance(data.scatter / np.maximum(data.dof, 1), data.dof).typical() or _ASSUMED_NOISE**2
    usual = median(np.where(weights > 0, data.bias, np.nan), axis=1)[:, None]
    return weights / (1 + weights * np.maximum(data.bias**2 - usual**2, 0) / within)


def _without_disturbed_points(data: LogRatios, weights: Floats, contrasts: Contrasts) -> tuple[Floats, float]:
    """Take out a point that alone spoils a series' fit. Also gives the share of points at which that happens.

    Outliers among the repetitions are gone already. This is for a job that was disturbed as a whole.
    """
    fit, count = contrasts.fit(data.values, weights), (weights > 0).sum(axis=1)
    limit = max(Variance(fit.mean_square, fit.dof).typical(), noise.FLOOR) * OUTLIER_LIMIT**2 / 2
    rows = np.flatnonzero((fit.rss > limit) & (count > 3))
    values, trial = data.values[rows], weights[rows]
    middle = median(np.where(trial > 0, values, np.nan), axis=1)[:, None]
    trial[np.arange(len(rows)), (trial * (values - middle) ** 2).argmax(axis=1)] = 0
    rest = contrasts.fit(values, trial).rss
    lone = (fit.rss[rows] - rest > limit) & (rest < fit.rss[rows] / np.maximum(OUTLIER_LIMIT**2 / count[rows], 1.2))
    weights = weights.copy()
    weights[rows[lone]] = trial[lone]
    unseen = _PRIOR_DISTURBED if np.median(data.dof) else _PRIOR_DISTURBED_UNREPEATED  # a clean batch proves less
    return weights, float((lone.sum() + unseen) / (np.maximum(count - 2, 0).sum() + _PRIOR_POINTS))
