"""All that is reported about a series, read off its posterior: formula, interval, growth and doubts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy

from ..core.pmnf import Fits, Flag, layout
from ..core.pmnf.layout import FAR, HORIZONS
from ..profile import Floats, Indices
from . import decision, priors
from .formula import ScaledFormulas, least_squares
from .hypotheses import count_terms, log_size
from .likelihood import error_variance
from .posterior import Posterior, fits_within, is_exact
from .quality import ENOUGH_LEVELS, assess, levels_seen, when
from .state import DOUBLINGS, LEVEL, NORMAL, Draft, coefficient_reach
from .stats.arrays import Mask

CREDIBLE = 0.05, 0.95  # the range of the leading growth
DOUBTFUL = 1 / 3  # the probability of another growth
FASTER = 0.1  # an exponent that exceeds the program's by this adds a quarter to a share over the next eightfold
_COUNTS_STRAY = 0.1  # how far the exponent of a count strays, beside that of a time: no machine bends it
_FASTEST = 50.0  # the largest logarithm of a growth


def conclude(posterior: Posterior) -> tuple[Fits, Floats]:
    """Choose each series' formula, and say how sure it is. Also returns the formulas' values (M, S) at the points."""
    design, data, walk, count = posterior.design, posterior.data, posterior.walk, len(posterior.data)
    quantiles = {
        k: np.array([sample.quantiles(values, (1 - LEVEL, 0.5, LEVEL), count) for values in sample.ahead[1:]])
        for k, sample in posterior.samples.items()
    }
    exact, flat = is_exact(data, posterior.regression), data.total <= data.resolution
    terms = posterior.regression.terms * ~flat
    fitted, solution = least_squares(design, data, terms)
    variance, dof = error_variance(data, solution.rss, count_terms(terms))
    variance = np.where(exact, data.known_noise * flat, variance)  # a timer's step makes only constants look exact
    margin, reach = coefficient_reach(data, fitted, solution, variance, dof + 100 * exact)
    margin, upward, downward = _with_walk(posterior, exact, margin, reach)

    # A few whole ticks may lie on a formula by luck. That leaves its interval wide, but no other formula is better.
    on_formula = fits_within(data, posterior.regression, data.resolution, spare=2)
    rough, chosen, beyond = (posterior.walk_probability > 0.5) & ~flat & ~on_formula, {}, {}
    if walk:
        chosen = decision.choose_curves(posterior, walk, {k: found[:2, 1] for k, found in quantiles.items()})
        beyond = {k: decision.beyond_search_space(posterior, walk, k) for k in chosen}
        for k, steep in beyond.items():
            chosen[k][steep], rough[posterior.walkers[steep]] = decision.steepest_curve(posterior, k), True
        rows = np.flatnonzero(rough[posterior.walkers])
        fitted[posterior.walkers[rows]] = decision.curves_as_formulas(posterior, walk, chosen, rows)

    ahead = {k: log_size(fitted.along(k, design.axes[k].ahead), data) for k in quantiles}
    for k, found in quantiles.items():
        stretch = ~exact * design.axes[k].tuning.future_steep ** posterior.walk_probability
        upward[k, 1:] += (np.maximum(found[:, 2] - ahead[k][1:], 0) * stretch) ** 2
        downward[k, 1:] += (np.maximum(ahead[k][1:] - found[:, 0], 0) * ~exact) ** 2
    for k, steps in walk.seen.steps.items() if walk else ():
        # A series that has just levelled off may stay level, though its likeliest curves take that step for a jump.
        series, slope = posterior.walkers[rows], np.maximum(steps.rise / steps.length, 0)[rows, -1]
        gap = (ahead[k] - ahead[k][0])[:, series] - slope * HORIZONS[:, None] + np.sqrt(margin[series])
        downward[k][:, series] = np.maximum(downward[k][:, series], np.maximum(gap, 0) ** 2)
    draft = Draft.of(design, data, margin, upward, downward)
    if walk:
        draft.follow_measurements(walk, chosen, rows, posterior.walkers[rows])
    growth = {k: values[FAR] - values[0] for k, values in ahead.items()}
    rival, flags = _rival(posterior, terms, chosen, rough, growth, ~exact)
    values = fitted.at_points()
    models = assess(data, fitted.formulas(data.unit), values, draft.entries.T)
    models = replace(
        models,
        runner_up=rival.formulas(data.unit),
        flags=models.flags | flags,
        outgrow_probability=_outgrow_probability(posterior, exact),
        growth_bounds=_growth_bounds(posterior, fitted, exact),
    )
    for k, steep in beyond.items():
        _continue_beyond(posterior, models, draft, k, np.flatnonzero(steep))
    return models, values


def _with_walk(posterior: Posterior, exact: Mask, margin: Floats, reach: Floats) -> tuple[Floats, Floats, Floats]:
    """The squared margin, and the squared reach upward and downward, with the walk that goes on after the last run."""
    data, share = posterior.data, posterior.walk_probability
    least = priors.EXACT_TIME_WIDTH**2 * (1 - data.own(data.priors.is_count))
    margin, reach = margin * (1 - share) + least, reach * (1 - share) + least * (1 + DOUBLINGS)
    if posterior.walk:
        series, steps = posterior.walkers, posterior.walk.seen.steps
        level = NORMAL**2 * posterior.walk.seen.level_variance * share[series]
        roughness = {k: found * share[series] for k, found in posterior.walk.roughness.items()}
        margin[series] += level + sum(roughness.values()) / 2
        reach[..., series] += level
        for k, squares in roughness.items():
            axis = posterior.design.axes[k]
            missed = -axis.positions[axis.nodes][steps[k].node[:, -1]] / np.log(2)  # where a series ends early
            reach[k][:, series] += axis.tuning.future_walk**2 * squares * (DOUBLINGS + missed)
    exposed = _exposure(posterior, exact)
    upward, downward = reach, reach.copy()
    for k, tuning in enumerate(axis.tuning for axis in posterior.design.axes):
        unseen = exposed * (tuning.future_jump**2 * DOUBLINGS + (tuning.future_bend * DOUBLINGS) ** 2)
        upward[k] += unseen
        downward[k] += tuning.future_down**2 * unseen
    return margin, upward, downward


def _rival(
    posterior: Posterior,
    terms: Indices,
    chosen: dict[int, Indices],
    rough: Mask,
    growth: dict[int, Floats],
    open_: Mask,
) -> tuple[ScaledFormulas, Indices]:
    """The likeliest formula of another growth, where that is likely or the last step is doubtful, and the flags."""
    count = len(posterior.data)
    rival = ScaledFormulas(posterior.design, np.zeros_like(terms), np.zeros((1 + len(terms), count)))
    rival.coefficients[0] = np.nan
    doubts = [sample.mean(decision.other_growth(sample, growth[k]), count) for k, sample in posterior.samples.items()]
    for k, doubt in zip(posterior.samples, doubts, strict=True):
        doubtful = (doubt > DOUBTFUL) & (doubt == np.max(doubts, axis=0)) & open_
        if len(series := np.flatnonzero(doubtful & ~rough)):
            rival[series] = decision.rival_regression(posterior, terms, k, series, growth[k])
        if posterior.walk and k in chosen and len(rows := np.flatnonzero((doubtful & rough)[posterior.walkers])):
            rival[posterior.walkers[rows]] = decision.rival_curves(posterior, posterior.walk, chosen, k, rows)
    flags = when(np.isfinite(rival.coefficients[0]), Flag.GROWTH_UNCERTAIN)
    if not posterior.walk:
        return rival, flags
    for k in chosen:
        rows = np.flatnonzero(np.isfinite(posterior.walk.steep_above[k]) & rough[posterior.walkers])
        rival[posterior.walkers[rows]] = decision.rival_curves(posterior, posterior.walk, chosen, k, rows)
        flags[posterior.walkers[rows]] = Flag.DOUBTFUL_LAST_STEP
    return rival, flags


def _outgrowing(posterior: Posterior) -> Floats:
    """(P, S) ln of the growth over the next eightfold above which a series grows faster than its program."""
    return np.asarray(posterior.data.priors.program_growth[:, posterior.data.group] + FASTER * HORIZONS[FAR])


def _outgrow_probability(posterior: Posterior, exact: Mask) -> Floats:
    """(S,) the probability of growing faster than the program, in the parameter where that is likeliest.

    Where series are rough or short, the exponents of both stray, and the program's more often upward. So the
    limit is blurred by a logistic distribution. The result is NaN without a program, or with under three values.
    """
    data, limits, result = posterior.data, _outgrowing(posterior), np.full(len(exact), np.nan)
    levels, exposed = levels_seen(posterior.design, data.seen), _exposure(posterior, exact)
    for k, sample in posterior.samples.items():
        unsure = np.where(exact | (levels[k] >= ENOUGH_LEVELS), exposed, 1)
        unsure *= np.where(data.own(data.priors.is_count) > 0, _COUNTS_STRAY, 1)
        spread = posterior.design.axes[k].tuning.outgrow_spread * HORIZONS[FAR] * unsure + 1e-9
        lead = sample.ahead[FAR] - sample.ahead[0] - limits[k][sample.series]
        own = sample.mean(scipy.special.expit(lead / spread[sample.series] - 1), len(data))
        result = np.fmax(result, np.where(np.isfinite(limits[k]) & (levels[k] >= 3), own, np.nan))
    return result.round(3)


def _exposure(posterior: Posterior, exact: Mask) -> Floats:
    """(S,) how far a series will stray as rough ones do. In a rough batch, one that was smooth may not stay so."""
    data = posterior.data
    return np.where(exact, 0, np.maximum(posterior.walk_probability, data.own(data.priors.walk_share) ** 4))


def _growth_bounds(posterior: Posterior, fitted: ScaledFormulas, exact: Mask) -> Floats:
    """(S, P, 2, 2) the exponents of the credible range of the leading growth, which includes the formula's own."""
    bounds = np.zeros((len(exact), len(posterior.design.axes), 2, 2))
    for k, sample in posterior.samples.items():
        shapes = posterior.design.axes[k].shapes
        own = (shapes.rank[np.pad(fitted.terms[:, k], [(1, 0), (0, 0)])] * (fitted.coefficients > 0)).max(axis=0)
        own = np.where((fitted.coefficients > 0).any(axis=0), own, shapes.rank[0])
        low, high = np.where(exact, own, sample.quantiles(sample.rank, CREDIBLE, len(exact)))
        ends = shapes.by_growth[np.column_stack([np.minimum(low, own), np.maximum(high, own)])]
        bounds[:, k, :, 0], bounds[:, k, :, 1] = shapes.poly[ends], shapes.log[ends]
    return bounds


def _continue_beyond(posterior: Posterior, models: Fits, draft: Draft, k: int, rows: Indices) -> None:
    """For growth beyond the search space, forecast the last step's power, and allow for exponential growth."""
    if not len(rows) or not posterior.walk:
        return
    series, steps = posterior.walkers[rows], posterior.walk.seen.steps[k]
    rise, length = steps.rise[rows, -1], np.broadcast_to(steps.length, steps.variance.shape)[rows, -1]
    power = HORIZONS[1:, None] * rise / length
    exponential = np.minimum(np.expm1(HORIZONS[1:, None]) * rise / -np.expm1(-length), power + _FASTEST)
    own, steepest = draft.by_parameter[k], decision.steepest_curve(posterior, k)
    own[layout.OUTER][:, series] = shift = power - posterior.design.curves[k].ahead[1:, steepest, None]
    own[layout.UPWARD][:, series] = np.maximum(own[layout.UPWARD][:, series], exponential - power)
    own[layout.DOWNWARD][:, series] = np.maximum(own[layout.DOWNWARD][:, series], shift)
    models.flags[series] &= ~(Flag.GROWTH_UNCERTAIN | Flag.DOUBTFUL_LAST_STEP).value
    models.flags[series] |= Flag.GROWTH_BEYOND_SEARCH_SPACE | Flag.FORECAST_DEPARTS_FROM_FORMULA
    models.runner_up.constant[series] = np.nan
    models.outgrow_probability[series[power[FAR - 1] > _outgrowing(posterior)[k, series]]] = 1
    models.growth_bounds[series, k, 0] = models.growth_bounds[series, k, 1]
