"""From the posterior to the one formula that stands for it.

The absolute error of a logarithm is least at the posterior's median. So the formula is the likeliest one among those
that come near the median. It is also the forecast: nothing is added to it beyond the largest run.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.pmnf.layout import FAR, HORIZONS
from ..profile import Floats, Indices
from .formula import ScaledFormulas, from_curves, least_squares
from .hypotheses import Hypotheses
from .posterior import Posterior
from .random_walk import Walk
from .stats.arrays import Mask

NEAR_SHARE = 0.1  # how near, as a share of the posterior's mean distance from its median
NEAR_EXPONENT = 0.02  # but formulas whose exponents differ by this are always alike
SECOND_TERM = 1.0  # in nats: what a curve of two parts must gain over one shape alone
SECOND_TERM_OF_PRODUCT = 3.0  # and with several parameters, where a product of plain powers is much easier to read
OTHER_GROWTH = 0.15  # exponents that differ by more than this, over the next eightfold, are different growths
BEYOND = 0.5  # the last two steps are beyond the search space if their exponents exceed its steepest by this


@dataclass(frozen=True)
class Aim:
    """What the formulas of S series should come near, in one parameter."""

    median: Floats  # (2, S) of ln(value) at 2 and 8 times the largest run
    tolerance: Floats  # (2, S)

    @classmethod
    def of(cls, sample: Hypotheses, median: Floats, count: int) -> Aim:
        """The aim for a posterior whose `median` is (2, S)."""
        distance = [sample.mean(np.abs(sample.ahead[1 + h] - median[h][sample.series]), count) for h in range(2)]
        return cls(median, NEAR_SHARE * np.array(distance) + NEAR_EXPONENT * HORIZONS[1:3, None])


def choose_regression(posterior: Posterior, aims: dict[int, Aim]) -> Indices:
    """(T, P, S) the terms under independent errors. With several parameters they are the likeliest."""
    terms, count = posterior.regression.terms.copy(), len(posterior.data)
    if len(aims) == 1:
        ((k, aim),) = aims.items()
        sample = posterior.regression.samples[k]
        misses = (sample.ahead[1:3] - aim.median[:, sample.series]) / aim.tolerance[:, sample.series]
        terms[:, k] = sample.shapes[:, sample.best(np.log(sample.weight) - (misses**2).sum(axis=0) / 4, count)]
    return terms


def choose_curves(posterior: Posterior, walk: Walk, aims: dict[int, Aim]) -> dict[int, Indices]:
    """For each parameter, the curve (W,) of each walker. Only the parameter that gains most by it has two parts."""
    design, series = posterior.design, posterior.walkers
    log_level, each = walk.log_level(design, posterior.data[series]), np.arange(len(series))
    pure, mixed, gains = {}, {}, []
    for k, probabilities in walk.curves.items():
        curves, score = design.axes[k].curves, np.log(probabilities + np.float32(1e-30))
        growth, scale = aims[k].median[:, series] - log_level, 0.5 / aims[k].tolerance[:, series]
        # The squared misses at both horizons, multiplied out. What all curves of a series share is left out.
        rows, ahead = np.vstack([scale**2, -2 * scale**2 * growth]).T, curves.ahead[1:3]
        score -= rows.astype(np.float32) @ np.vstack([ahead**2, ahead]).astype(np.float32)
        alone = np.flatnonzero(curves.pure)
        pure[k], mixed[k] = alone[score[:, alone].argmax(axis=1)], score.argmax(axis=1)
        gains.append(score[each, mixed[k]] - score[each, pure[k]])
    price = SECOND_TERM if len(gains) == 1 else SECOND_TERM_OF_PRODUCT
    winner = np.where(np.max(gains, axis=0) > price, np.argmax(gains, axis=0), -1)
    return {k: np.where(winner == n, mixed[k], pure[k]) for n, k in enumerate(pure)}


def beyond_search_space(posterior: Posterior, walk: Walk, k: int) -> Mask:
    """(W,) whether both of the last two steps rise clearly faster than any shape of parameter k."""
    steps, curves = walk.seen.steps[k], posterior.design.axes[k].curves
    steepest = np.diff(curves.at_nodes[steps.node, steepest_curve(posterior, k)], axis=1)
    excess = steps.rise - 2 * np.sqrt(steps.variance) - np.maximum(steepest, 0) - BEYOND * steps.length
    usable = posterior.data.offset[posterior.walkers] == 0
    return np.asarray(((excess > 0) & steps.valid)[:, -2:].sum(axis=1) * usable == 2)


def steepest_curve(posterior: Posterior, k: int) -> int:
    """The fastest-growing curve of one shape."""
    return int(np.flatnonzero(posterior.design.axes[k].curves.pure)[-1])


def curves_as_formulas(posterior: Posterior, walk: Walk, chosen: dict[int, Indices], rows: Indices) -> ScaledFormulas:
    """The formulas of the `chosen` curves, for some `rows` of the walkers."""
    last = {k: np.broadcast_to(s.node[:, -1], len(s.height))[rows] for k, s in walk.seen.steps.items()}
    return from_curves(posterior.design, {k: curve[rows] for k, curve in chosen.items()}, walk.seen.level[rows], last)


def other_growth(sample: Hypotheses, growth: Floats) -> Mask:
    """(N,) which hypotheses grow otherwise than their series' formula, which has the `growth` (S,) ahead."""
    return np.asarray(
        np.abs(sample.ahead[FAR] - sample.ahead[0] - growth[sample.series]) > OTHER_GROWTH * HORIZONS[FAR]
    )


def rival_regression(posterior: Posterior, terms: Indices, k: int, series: Indices, growth: Floats) -> ScaledFormulas:
    """For some series, the likeliest formula with another growth in parameter k. Without one, its constant is NaN."""
    sample = posterior.regression.samples[k]
    score = np.where(other_growth(sample, growth) & (sample.shapes[0] >= 0), sample.weight, -np.inf)
    rows, terms = sample.best(score, len(growth))[series], terms[..., series]
    if len(posterior.design.varied) == 1:
        terms[:, k] = sample.shapes[:, rows]
    else:
        terms[terms[:, k].argmax(axis=0), k, np.arange(len(series))] = np.maximum(sample.shapes[-1, rows], 0)
    fitted, _ = least_squares(posterior.design, posterior.data[series], terms)
    fitted.coefficients[0, rows < 0] = np.nan
    return fitted


def rival_curves(posterior: Posterior, walk: Walk, chosen: dict[int, Indices], k: int, rows: Indices) -> ScaledFormulas:
    """The same for some `rows` of the walkers. The rival is one shape alone where another parameter has two."""
    curves = posterior.design.axes[k].curves
    allowed = np.abs(curves.exponent - curves.exponent[chosen[k][rows], None]) > OTHER_GROWTH
    rival = chosen[k].copy()
    rival[rows] = (walk.curves[k][rows] * (allowed & (curves.pure | (len(chosen) == 1)))).argmax(axis=1)
    return curves_as_formulas(posterior, walk, {**chosen, k: rival}, rows)
