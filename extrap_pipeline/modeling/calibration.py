"""What a sample of a metric's series says about all of them, by empirical Bayes.

The sample is fitted once with the general priors. Each prior then moves towards the mean of the sample's posteriors,
but never all the way: a batch sharpens a result, and cannot rule out that one series differs.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace

import numpy as np
import scipy

from ..core.pmnf.layout import FAR
from ..core.settings import ModelSettings
from ..profile import Floats, Indices
from . import priors as beliefs
from .curves import CACHE, DEVICE, normalized
from .design import MOST_NODES, SearchDesign, in_order
from .hypotheses import Regression
from .last_step import shared_bend
from .likelihood import within_noise
from .observations import Observations, observe
from .posterior import Posterior, is_exact, regress
from .priors import Priors
from .stats.arrays import Numbers
from .stats.noise import find_timer, learn_prior
from .stats.repetitions import Summary, summarize
from .steps import decompose

CALIBRATION_SERIES = 400
_BLOCK_CELLS = 40_000  # series times points at a time
_ROUNDS = 30  # of expectation-maximisation for a share
_SHAPE_ROUNDS = 12
_LONE = 0.7  # is taken off each count there, so that one lucky series of the sample does not make a shape common
_LEAST_SHARE = 0.005
_ROUGH_SHARE, _MANY = 0.3, 200  # a batch is large and rough if this share of so many series shows a walk
_SAMPLE_CELLS = 60_000  # series times points that teach enough


@dataclass(frozen=True)
class MetricSample:
    """What is known about one metric before its series are fitted."""

    sample: Floats  # (S, M, R) up to `CALIBRATION_SERIES` of its series
    total: Floats | None = None  # (M,) the whole program; by default the sum of the sample
    is_count: bool = False  # it has no timer, and an exact formula leaves no doubt
    count: int = 0  # of all its series, if the sample does not hold them all


def calibrate(
    points: Floats,
    metrics: Sequence[MetricSample],
    settings: ModelSettings,
    along: int | None = None,
    sizes: Sequence[int] = (),
) -> Priors:
    """The priors of each of some metrics that were measured at the same `points` (M, P).

    `along` is the parameter in which series are compared with the whole program; by default all are. `sizes` are the
    parameters that are sizes of the problem. The others count processes or threads.
    """
    order = in_order(points)
    design = SearchDesign.of(points[order], settings, sizes)
    cells = np.cumsum([len(metric.sample) * len(points) for metric in metrics])
    blocks = np.split(np.arange(len(metrics)), np.flatnonzero(np.diff(cells // _BLOCK_CELLS)) + 1)
    parts = [_calibrate(design, [metrics[n] for n in block], order) for block in blocks]
    priors = Priors(*(np.concatenate([getattr(part, f.name) for part in parts], axis=-1) for f in fields(Priors)))
    if along is not None:
        priors.program_growth[np.arange(len(design.axes)) != along] = np.inf
    return priors


def general_priors(design: SearchDesign, count: int = 1) -> Priors:
    """The priors of `count` groups about which nothing is known."""
    walked = [k for k in design.walked if design.settings.method != "classic"]
    shapes = np.zeros((len(design.axes), max((len(axis.shapes) for axis in design.axes), default=0)))
    curves = np.zeros((len(design.axes), max((len(design.curves[k]) for k in walked), default=0)))
    for row, axis in zip(shapes, design.axes, strict=True):
        row[: len(axis.shapes)] = axis.shapes.prior
    for k in walked:
        own = design.curves[k]
        curves[k, : len(own)] = own.prior(own.ordinary_prior[:, None], 1 / len(walked))[:, 0]
    noise = beliefs.NOISE**2
    values = (
        (noise, 0, beliefs.POINT_DOF),
        (noise, beliefs.NOISE_DOF),
        (0, 0, 0),
        0,
        beliefs.contagion(np.array(beliefs.WALK_SHARE)),
        0,
        beliefs.TERM_COUNTS,
        [axis.tuning.is_size for axis in design.axes],
        shapes,
        curves,
        np.zeros((len(design.axes), MOST_NODES)),
        np.full(len(design.axes), np.inf),
    )
    return Priors(*(np.repeat(np.asarray(value, dtype=float)[..., None], count, axis=-1) for value in values))


def _calibrate(design: SearchDesign, metrics: Sequence[MetricSample], order: Indices) -> Priors:
    priors, settings = general_priors(design, len(metrics)), design.settings
    priors.is_count[:] = [metric.is_count for metric in metrics]
    if settings.method == "classic" or not design.varied:
        return priors
    step = -(-CALIBRATION_SERIES * len(order) // _SAMPLE_CELLS)
    samples = [_informative(m.sample[:: min(step, len(m.sample) // 4 + 1), order]) for m in metrics]
    for n, metric in enumerate(metrics):
        if not metric.is_count:
            priors.timer[:, n] = find_timer(metric.sample[:, order])
    increase = np.zeros(priors.program_growth.shape)
    if sum(map(len, samples)):
        depth = max(sample.shape[2] for sample in samples)
        padded = [np.pad(s, [(0, 0), (0, 0), (0, depth - s.shape[2])], constant_values=np.nan) for s in samples]
        group = np.repeat(np.arange(len(metrics)), [len(sample) for sample in samples])
        kept = np.minimum(CALIBRATION_SERIES / np.maximum([metric.count for metric in metrics], 1), 1)
        priors, posterior = _learn(design, summarize(np.concatenate(padded), settings.measure), group, priors, kept)
        for k, sample in posterior.samples.items():
            now, far = sample.mean(sample.ahead[0], len(group)), sample.quantiles(sample.ahead[FAR], [0.5], len(group))
            increase[k] = _total(posterior.data, (np.exp(far[0]) - np.exp(now)) * posterior.data.unit)
    return _with_program_growth(design, metrics, order, priors, increase)


def _informative(values: Floats) -> Floats:
    """The series that teach something: not constant, with three points or more, and not alone."""
    varies = np.fmax.reduce(values, axis=(1, 2)) > np.fmin.reduce(values, axis=(1, 2))
    values = values[varies & (np.isfinite(values).any(axis=2).sum(axis=1) >= min(values.shape[1], 3))]
    return np.asarray(values if len(values) > 1 else values[:0])


def _learn(
    design: SearchDesign, summary: Summary, group: Indices, priors: Priors, kept: Floats
) -> tuple[Priors, Posterior]:
    """Learn the noise, and then all else from the posteriors under it.

    `kept` (G,) scales the least weight of the general priors. It is below 1 for a metric with more series than a sample
    holds: the few that differ are then a smaller share, and more series fit a steep shape by luck.
    """
    priors.variance[:] = astuple(learn_prior(summary, group, len(priors)))
    terms = min(design.settings.max_terms, 2)
    # The first fit assumes next to nothing about series without repetitions.
    data = observe(summary, replace(priors, borrowed=priors.borrowed * [[1], [0.005]]), group)
    regression = regress(design, data, terms)
    _learn_borrowed(data, regression, summary, priors)
    misfits = _total(data, ~within_noise(data, regression.rss, regression.term_count, 1.5))
    priors.walk_share[:] = np.minimum(_mixed(misfits, _total(data, 1.0), beliefs.WALK_SHARE, 1), beliefs.WALK_SHARE)
    data = observe(summary, priors, group)
    if (priors.variance[1] == 0).any():
        regression = regress(design, data, terms)
    for k in design.sizes:
        steps = decompose(design, data).steps[k]
        priors.shared_bend[k, : steps.node.shape[1]] = shared_bend(steps, group, len(priors))
    posterior = Posterior.of(design, data, regression)
    learned = replace(priors, **{f.name: getattr(priors, f.name).copy() for f in fields(Priors)})
    inexact = ~is_exact(data, regression)
    share = _walk_share(data, posterior.log_bayes_factor, inexact)
    learned.walk_share[:] = beliefs.contagion(share)
    learned.rough[:] = (share > _ROUGH_SHARE) & (_total(data, inexact) >= _MANY)
    rough = scipy.special.expit(posterior.log_bayes_factor + scipy.special.logit(learned.walk_share)[group])
    _learn_formulas(posterior, 1 - rough, learned, kept)
    _learn_curves(posterior, rough, learned, kept)
    return learned, posterior


def _total(data: Observations, values: Numbers | float, series: Indices | None = None) -> Floats:
    """(..., G) the sums of `values` (..., S) over each group. `series` are the owners, ascending, if not all are."""
    group, shape = data.group if series is None else data.group[series], np.shape(values)[:-1]
    starts, sums = np.flatnonzero(np.diff(group, prepend=-1)), np.zeros((*shape, len(data.priors)))
    sums[..., group[starts]] = np.add.reduceat(np.broadcast_to(values, (*shape, len(group))), starts, -1, float)
    return sums


def _mixed(found: Numbers, count: Numbers, prior: Floats | float, most: Floats | float) -> Floats:
    """The `prior`, moved towards the frequencies `found / count`, the further the more series there are."""
    return np.asarray(prior + most * (found - count * prior) / (count + beliefs.PSEUDO_SERIES))


def _walk_share(data: Observations, log_factor: Floats, weight: Numbers) -> Floats:
    """(G,) the share of series that follow a random walk, given ln of each one's Bayes factor for that."""
    share, count = np.full(len(data.priors), beliefs.WALK_SHARE), np.bincount(data.group, weight, len(data.priors))
    against = np.exp(np.minimum(-log_factor, 100))
    for _ in range(_ROUNDS):
        found = np.bincount(data.group, weight / (1 + against * (1 / share - 1)[data.group]), len(share))
        share = np.clip(_mixed(found, count, beliefs.WALK_SHARE, 1), _LEAST_SHARE, 1 - _LEAST_SHARE)
    return share


def _learn_borrowed(data: Observations, regression: Regression, summary: Summary, priors: Priors) -> None:
    """The noise of series without repetitions: that of the others, or else the typical residual of their own fits."""
    repeated, terms = summary.repeated, regression.term_count
    dof = data.count - 1 - terms
    usable = np.flatnonzero(~repeated & (dof > 0) & (regression.rss > data.resolution))
    # The choice of a shape takes part of a degree of freedom.
    left = np.maximum(dof - 0.5 * terms, 0.5)[usable]
    variances = np.maximum(regression.rss[usable] / left - data.known_noise[usable], regression.rss[usable] / left / 10)
    variances *= left / np.maximum(left - 2 / 3, left / 2)  # the median of chi-squared is about 2/3 below its mean
    group = data.group[usable]
    count = np.bincount(group, minlength=len(priors))
    middles = np.minimum(count.cumsum() - (count + 1) // 2, len(group))
    typical, share = np.r_[variances[np.lexsort((variances, group))], 1][middles], count / (count + 1)
    priors.borrowed[0] = typical**share * beliefs.NOISE ** (2 * (1 - share))
    priors.borrowed[1] = np.minimum(beliefs.NOISE_DOF + count, beliefs.BORROWED_DOF)
    lenders = (priors.variance[1] > 0) & (_total(data, repeated) >= count)
    priors.borrowed[:, lenders] = (
        priors.variance[0, lenders],
        np.maximum(priors.variance[1, lenders], beliefs.NOISE_DOF),
    )


def _learn_formulas(posterior: Posterior, weight: Floats, priors: Priors, kept: Floats) -> None:
    """Which shapes, and how many terms, the formulas of a metric have. Series count by their `weight`.

    A series that says little repeats the prior. So a large metric's shapes are learned by expectation-maximisation.
    """
    data, groups = posterior.data, len(priors)
    sizes = np.minimum(posterior.regression.term_count, 2)
    found: Numbers = _total(data, (sizes == np.arange(3)[:, None]) * weight)
    for k, sample in posterior.regression.samples.items():
        shapes, group = posterior.design.axes[k].shapes, data.group[sample.series]
        factors, share, learned = np.maximum(sample.shapes, 0), sample.weight, priors.shapes[k, : len(shapes)]
        cells = factors * groups + group
        for _ in range(_SHAPE_ROUNDS if (kept < 1).any() else 1):
            counts = np.bincount(cells.ravel(), (share * weight[sample.series] * (factors > 0)).ravel(), learned.size)
            counts = np.maximum(counts.reshape(learned.shape) - _LONE * (1 - kept), 0)
            learned[:] = _mixed(counts, counts.sum(axis=0), shapes.prior[:, None], _most(beliefs.BATCH_WEIGHT, kept))
            gain = np.where(
                (factors > 0) & (kept < 1)[group], learned.take(cells) / shapes.prior[factors].clip(1e-30), 1
            )
            share = sample.weight * gain.prod(axis=0)
            share /= np.bincount(sample.series, share)[sample.series]
        if len(posterior.design.varied) == 1:
            cells = np.minimum((factors > 0).sum(axis=0), 2) * groups + group
            found = np.bincount(cells, share * weight[sample.series], 3 * groups).reshape(3, groups)
    general = np.array(beliefs.TERM_COUNTS)[:, None]
    priors.term_counts[:] = _mixed(found, found.sum(axis=0), general, _most(beliefs.BATCH_WEIGHT, kept))


def _most(weight: float, kept: Floats) -> Floats:
    return 1 - (1 - weight) * kept


def _learn_curves(posterior: Posterior, weight: Floats, priors: Priors, kept: Floats) -> None:
    """Which curves a metric's rough series follow. Series count by their `weight`."""
    if not posterior.walk:
        return
    data, series = posterior.data, posterior.walkers
    weight, most = weight[series], beliefs.BATCH_WEIGHT
    count = _total(data, weight, series)
    for k, probabilities in posterior.walk.curves.items():
        curves = posterior.design.curves[k]
        found = _total(data, probabilities.T * weight, series)
        for family in CACHE, DEVICE:  # one series alone does not show that the machine bends them
            own = found[curves.family == family]
            found[curves.family == family] = normalized(own) * np.maximum(own.sum(axis=0) - 1, 0)
        ordinary = _mixed(normalized(curves.neighbours @ found) * count, count, curves.ordinary_prior[:, None], most)
        priors.curves[k, : len(curves)] = curves.prior(ordinary, kept / len(posterior.walk.curves))


def _with_program_growth(
    design: SearchDesign, metrics: Sequence[MetricSample], order: Indices, priors: Priors, increase: Floats
) -> Priors:
    """Fit each metric's total as a series of its own.

    That does not see a steep series that is still small. So the total grows by the sample's own `increase` (P, G) over
    the next eightfold at least.
    """
    totals = np.array([np.nansum(m.sample[..., 0], axis=0) if m.total is None else m.total for m in metrics])[:, order]
    if not len(group := np.flatnonzero(totals.any(axis=1) * np.array([len(m.sample) > 1 for m in metrics]))):
        return priors
    summary = summarize(np.where(totals != 0, totals, np.nan)[group, :, None], "mean")
    # With several parameters a sum of many formulas has no short one, so its search would be the longest of all.
    brief = replace(priors, rough=np.maximum(priors.rough, len(design.varied) > 1))
    data = observe(summary, brief, group)
    for k, sample in Posterior.of(design, data).samples.items():
        own = sample.quantiles(sample.ahead[FAR] - sample.ahead[0], [0.5], len(group))[0]
        share = increase[k, group] / (np.exp(sample.mean(sample.ahead[0], len(group))) * data.unit)
        priors.program_growth[k, group] = np.where(share > 0, np.maximum(own, np.log1p(np.abs(share))), own)
    return priors
