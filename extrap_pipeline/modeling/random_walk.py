"""The posterior of series whose formula holds only roughly.

Here `ln y(x) = ln f(x) + w(x) + noise`, where f is one of the `curves` and the discrepancy w is a random walk in ln x
that ends at 0 in the largest run. (Kennedy and O'Hagan, 2001, give a model such a discrepancy.) So the curve describes
the largest runs, and what the small runs did differently does not pull it away. The steps of w are independent, and
the likelihood of a curve is a product over the steps j of the series:

    p(data | f, rho) = product of Student(rise_j(y) - rise_j(f); scale_j, 2 tails - 1 degrees of freedom)
    scale_j^2 = noise_j + bend_j^2 + (rho * length_j^STEP_POWER * ageing^age_j)^2

The length is in doublings, and the age counts the steps after j. The noise is that of the repetitions and the timer,
plus `Steps.zigzag`, since steps that keep reversing are noise too. A bend that most series share is the machine's, so
a step that has one says less about the curve. Heavy tails let one step be a jump, where Gaussian ones would take it for
growth. The roughness rho is summed out over `priors.ROUGHNESS`.
"""

from __future__ import annotations

import itertools
import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import scipy

from ..profile import Floats, Indices
from . import last_step, priors
from .curves import EMERGING, Curves, normalized
from .design import SearchDesign
from .hypotheses import Hypotheses
from .observations import Observations
from .steps import MOST_VARIANCE, Decomposition, Steps, decompose

_BINS = np.array([0, 0.015, 0.035, 0.065, 0.12, 0.2, 0.32, 0.45, 0.55, 0.68, 0.8, 0.88, 0.935, 0.965, 0.985, 1])
"""A series' curves are sampled at the middle of each of these bins of probability, so at 2.5%, 5% and 50% too."""
_CELLS = 100_000  # curves times scales times series at a time, so that the arrays stay in the processor's cache
_ROUNDING = 2e-6  # of the square of a step: more than the matrix product can lose, so no denominator reaches 0
_LEAST_LIKELY = np.float32(1e28)  # keeps the likelihoods within 32 bits
_SHORTEST = 0.15  # in doublings: two runs at nearly the same scale still differ


@dataclass(frozen=True)
class Walk:
    """The posterior of S series, given that their errors are a random walk. The dictionaries are by parameter."""

    seen: Decomposition
    evidence: Floats  # (S,)
    curves: dict[int, Floats]  # (S, C) the probability of each curve
    roughness: dict[int, Floats]  # (S,) the mean square of the roughness
    steep_above: dict[int, Floats]  # (S,) for a doubtful last step, the exponent that parts its readings; else NaN

    def log_level(self, design: SearchDesign, data: Observations) -> Floats:
        """(S,) ln of the value at the largest run of the design, on the scale of `hypotheses.log_size`."""
        logs = np.log(self.seen.level + data.offset + 1e-200)
        for k, steps in self.seen.steps.items():  # a series may end early
            table, last = design.curves[k].at_nodes, steps.node[:, -1]
            if len(early := np.flatnonzero(np.broadcast_to(last < len(table) - 1, logs.shape))):
                logs[early] -= (self.curves[k][early] * table[np.broadcast_to(last, logs.shape)[early]]).sum(axis=1)
        return np.asarray(logs)

    def sample(self, design: SearchDesign, k: int, log_level: Floats) -> Hypotheses:
        """Parameter k's curves as a sample: their quantiles in the order of growth."""
        count, rank = len(log_level), design.axes[k].shapes.rank
        if k not in self.curves:
            flat = np.full(count, rank[0])
            return Hypotheses(
                np.arange(count), np.ones(count), _no_shapes(design, count), flat, np.tile(log_level, (4, 1))
            )
        curves = design.curves[k]
        curve = _quantiles(self.curves[k], (_BINS[1:] + _BINS[:-1]) / 2).T.ravel()
        series = np.arange(count).repeat(len(_BINS) - 1)
        ahead, weight = curves.ahead.take(curve, 1) + log_level[series], np.tile(np.diff(_BINS), count)
        return Hypotheses(series, weight, _no_shapes(design, len(curve)), curves.rank[curve], ahead)


def _quantiles(probabilities: Floats, levels: Floats) -> Indices:
    """(Q, S) the first of each series' `probabilities` (S, C) at which their sum reaches each of Q `levels`."""
    reached, count = np.array(probabilities.T, order="C"), len(probabilities)
    for before, row in itertools.pairwise(reached):  # several times as fast as `cumsum`
        row += before
    reached[-1] = np.inf
    found, last = np.tile(np.arange(count), (len(levels), 1)), (len(reached) - 1) * count + np.arange(count)
    for stride in count * 2 ** np.arange(len(reached).bit_length())[::-1]:  # a binary search in all series at once
        found += stride * (reached.take(np.minimum(found + (stride - count), last)) < levels[:, None])
    return found // count


def _no_shapes(design: SearchDesign, count: int) -> Indices:
    return np.full((design.room, count), -1)


def walk_posterior(design: SearchDesign, data: Observations) -> Walk:
    """The posterior of series without negative values."""
    seen = decompose(design, data)
    walk = Walk(seen, seen.evidence.astype(float), {}, {}, {})
    for k, steps in seen.steps.items():
        curves = design.curves[k]
        prior = data.own(data.priors.curves[k, : len(curves)])
        if data.has_guide(k):
            first, last = np.abs(design.axes[k].at_levels[:, [0, -1]].T)[:, data.guide[:, k]]
            follows = (np.exp((steps.rise * steps.valid).sum(axis=1)) * first <= priors.OUTGROWN * last).any(axis=0)
            prior = data.guided(
                prior, curves.given_count, k, priors.ROUGH_GUIDE_WEIGHT * follows, curves.family >= EMERGING
            )
        bend = curves.tuning.shared_bend * data.priors.shared_bend[k, steps.node[:, 1:], data.group[:, None]]
        bend *= np.isinf(data.count_slope[k, :, None])  # no machine bends an exact count
        if bend[:, -1].any():  # the machine explains the last step, and leaves less for a new term to explain
            is_emerging = (curves.family == EMERGING)[:, None]
            prior = normalized(prior * np.where(is_emerging, np.exp(-curves.tuning.explained_away * bend[:, -1]), 1))
        found = _along(curves, steps, prior.T.astype(np.float32), bend)
        walk.curves[k], walk.roughness[k] = found[:2]
        walk.evidence[:] += found[2]
        walk.steep_above[k] = last_step.steep_above(steps, data.count_slope[k], curves.tuning.is_size)
        last_step.reweigh(walk.curves[k], curves, steps, data.count_slope[k], walk.steep_above[k])
    return walk


def _along(curves: Curves, steps: Steps, prior: Floats, bend: Floats) -> tuple[Floats, Floats, Floats]:
    """The posterior of the curves (S, C), the mean square of the roughness (S,), and ln of the evidence (S,).

    Student's density is in proportion to `(1 + (y - f)^2 / v)^-tails / sqrt(v)`, so the product over the steps needs no
    logarithm. Each bracket is the product of the row `(v + y^2, y, 1) / v` of a series with the column `(1, -2 f, f^2)`
    of a curve, which makes one matrix product of all of them.
    """
    count, age, tails = len(steps.height), np.arange(steps.length.shape[1])[::-1], int(curves.tuning.tails)
    spread = np.maximum(steps.length / np.log(2), _SHORTEST) ** priors.STEP_POWER * curves.tuning.ageing**age
    noise = np.minimum(steps.variance + steps.zigzag[:, None] + bend**2, MOST_VARIANCE) + _ROUNDING * steps.rise**2
    variance = (2 * tails - 1) * (noise + (priors.ROUGHNESS[:, None, None] * spread) ** 2)
    variance = np.where(steps.valid, variance, 1).T  # (J, S, R)
    factor = (priors.ROUGHNESS_PRIOR / np.sqrt(variance).prod(axis=0)).astype(np.float32)
    rise = (steps.rise * steps.valid).T[..., None]
    rows = np.stack([1 + rise**2 / variance, rise / variance, 1 / variance], axis=-1, dtype=np.float32)
    posterior, roughness = np.empty((count, len(curves)), np.float32), np.empty(factor.shape, np.float32)

    patterns = np.broadcast_to((steps.valid * 2.0 ** steps.node[:, :-1]).sum(axis=1) + 2.0 ** steps.node[:, -1], count)
    size = max(_CELLS // (len(curves) * len(priors.ROUGHNESS)), 1)
    for pattern in np.unique(patterns):
        alike = np.flatnonzero(patterns == pattern)
        first = alike[0] % len(steps.node)
        expected = np.diff(curves.at_nodes[steps.node[first]], axis=0) * steps.valid[first, :, None]
        columns = np.stack([np.ones_like(expected), -2 * expected, expected**2], axis=1, dtype=np.float32)
        for own in np.split(alike, range(size, len(alike), size)):
            brackets = map(np.matmul, rows[:, own].reshape(len(rows), -1, 3), columns)
            with np.errstate(over="ignore"):
                product = reduce(operator.imul, brackets).reshape(len(own), -1, len(curves))
                product = reduce(operator.imul, [product] * (tails - 2), product * product) if tails > 1 else product
            np.clip(product, 0, _LEAST_LIKELY, out=product)
            joint = np.divide(prior[own, None] if len(prior) > 1 else prior, product, out=product)
            posterior[own] = (factor[own, None] @ joint)[:, 0]
            roughness[own] = np.einsum("src->sr", joint) * factor[own]
    total = np.maximum(roughness.sum(axis=1, keepdims=True), np.float32(1e-37))
    evidence = np.log(total[:, 0], dtype=float) - steps.valid.sum(axis=1) * scipy.special.betaln(tails - 0.5, 0.5)
    return np.divide(posterior, total, out=posterior), roughness / total @ priors.ROUGHNESS**2, evidence
