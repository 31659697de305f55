"""From the posterior to the one formula that stands for it.

The absolute error of a logarithm is least at the posterior's median. So the formula is the likeliest one among those
that come near the median. It is also the forecast: nothing is added to it beyond the largest run.
"""

from __future__ import annotations

import numpy as np

from ..core.pmnf.layout import FAR, HORIZONS
from ..profile import Floats, Indices
from .curves import ALONE
from .formula import ScaledFormulas, from_curves, least_squares
from .hypotheses import Hypotheses
from .last_step import LEAST_JUMP
from .posterior import Posterior
from .priors import OTHER_GROWTH
from .random_walk import Walk
from .stats.arrays import Mask

NEAR = 0.04  # formulas whose exponents differ by less forecast alike
SECOND_TERM = 1.0  # in nats: what a curve of two parts must gain over one shape alone
SECOND_TERM_OF_PRODUCT = 3.0  # and with several parameters, where a product of plain powers is much easier to read
BEYOND = 0.5  # the last two steps are beyond the search space if their exponents exceed its steepest by this


def choose_curves(posterior: Posterior, walk: Walk, medians: dict[int, Floats]) -> dict[int, Indices]:
    """For each parameter, the curve (W,) of each walker. Only the parameter that gains most by it has two parts.

    `medians` (2, S) are those of ln(value) at 2 and 8 times the largest run.
    """
    design, series = posterior.design, posterior.walkers
    log_level, each = walk.log_level(design, posterior.data[series]), np.arange(len(series))
    pure, mixed, gains = {}, {}, []
    for k, probabilities in walk.curves.items():
        curves, score = design.curves[k], np.log(probabilities + np.float32(1e-30))
        scale = 0.5 / (NEAR * HORIZONS[1:3, None])
        aim, ahead = (medians[k][:, series] - log_level) * scale, curves.ahead[1:3] * scale
        # The squared misses at both horizons, multiplied out. What all curves of a series share is left out.
        score += 2 * aim.T.astype(np.float32) @ ahead.astype(np.float32)
        score -= (ahead**2).sum(axis=0, dtype=np.float32)
        alone = np.flatnonzero(curves.pure)
        pure[k], mixed[k] = alone[score[:, alone].argmax(axis=1)], score.argmax(axis=1)
        gains.append(score[each, mixed[k]] - score[each, pure[k]])
    price = SECOND_TERM if len(gains) == 1 else SECOND_TERM_OF_PRODUCT
    winner = np.where(np.max(gains, axis=0) > price, np.argmax(gains, axis=0), -1)
    return {k: np.where(winner == n, mixed[k], pure[k]) for n, k in enumerate(pure)}


def beyond_search_space(posterior: Posterior, walk: Walk, k: int) -> Mask:
    """(W,) whether both of the last two steps rise clearly faster than any shape of parameter k."""
    steps, curves = walk.seen.steps[k], posterior.design.curves[k]
    steepest = np.diff(curves.at_nodes[steps.node, steepest_curve(posterior, k)], axis=1)
    excess = steps.rise - 2 * np.sqrt(steps.variance) - np.maximum(steepest, 0) - BEYOND * steps.length
    usable = posterior.data.offset[posterior.walkers] == 0
    return np.asarray(((excess > 0) & steps.valid)[:, -2:].sum(axis=1) * usable == 2)


def steepest_curve(posterior: Posterior, k: int) -> int:
    """The fastest-growing curve of one shape."""
    return int(np.flatnonzero(posterior.design.curves[k].family == ALONE)[-1])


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
    curves = posterior.design.curves[k]
    own, parting = curves.exponent[chosen[k][rows], None], walk.steep_above[k][rows, None]
    allowed = np.abs(curves.exponent - own) > OTHER_GROWTH
    allowed &= np.isnan(parting) | ((curves.exponent > parting) != (own > parting))
    score = np.log(walk.curves[k][rows] + np.float32(1e-30))
    if len(doubtful := np.flatnonzero(np.isfinite(parting))):  # the other reading must explain the last step too
        last = np.diff(curves.at_nodes[-2:], axis=0)
        score[doubtful] -= ((walk.seen.steps[k].rise[rows[doubtful], -1:] - last) / (LEAST_JUMP / 2)) ** 2
    rival = chosen[k].copy()
    rival[rows] = np.where(allowed & (curves.pure | (len(chosen) == 1)), score, -np.inf).argmax(axis=1)
    return curves_as_formulas(posterior, walk, {**chosen, k: rival}, rows)
