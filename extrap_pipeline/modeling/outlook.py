"""Blend formula and trend into one forecast."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..pmnf.formulas import Floats
from . import layout
from .posterior import Choice
from .profiles import Profile, profiles
from .search import Fitted
from .shapes import Mask
from .state import Draft, follow_formula, widened
from .trend import TrendPrior, extrapolate, step_likelihood

SMALL_MISFIT = 0.003  # at this relative error, the formula shares the forecast equally with the trend
FORMULA_ODDS = 0.02  # the prior odds of a formula against all the trend's curves; low, as it was fitted to the steps
CURVE_DOUBT = 0.3  # the share of the variance among the trend's curves that the random walk does not cover already
LEAST_ROUGHNESS = 0.03  # of one step of the random walk, on the ln scale
_EXTENDED_MISFIT = 6.0
_NEGLIGIBLE_WEIGHT = 0.02


@dataclass(frozen=True)
class Outlook:
    """The forecasts of S series."""

    state: Floats  # (S, K)
    departure: Floats  # (S,) the largest |ln(forecast / formula)| at 8 times a parameter's largest value


def outlook(fitted: Fitted, choice: Choice, priors: tuple[TrendPrior, ...], lean: float) -> Outlook:
    """Follow the formula as far as it fits to within the noise, and the measured values and their trend otherwise.

    `lean` is the trend's weight even where the formula seems to fit. A formula that falls to 0 is not trusted unless it
    is exact. Trends are read from logarithms, so a series that changes sign or ends in 0 stays with its formula.
    """
    data, rss = fitted.data, fitted.solution.rss
    dof = data.count - 1 - choice.term_count
    misfit = 1 / (1 + np.exp(-choice.misfit_odds(data)))
    error = np.where(dof > 0, rss / np.maximum(dof, 1), 0.1**2)
    error = np.maximum(error, data.known_noise * (rss > data.resolution))
    noise = (data.noise_dof * data.noise + rss) / (data.noise_dof + dof)
    variance = widened(misfit * error + (1 - misfit) * noise, np.maximum(dof + (1 - misfit) * data.noise_dof, 1))
    draft = follow_formula(fitted, choice, variance)

    # A formula that misses by little, but by more than noise, misses by several times as much once it is extended.
    slight = misfit * np.minimum(error, SMALL_MISFIT**2) * layout.HORIZONS[1:, None]
    draft.by_parameter[:, layout.WIDENING] += _EXTENDED_MISFIT**2 * slight * (rss > data.resolution)

    weight = np.where((fitted.ahead > 0).all(axis=(0, 1)), misfit + (1 - misfit) * lean, 1)
    weight *= error / (error + SMALL_MISFIT**2) * (data.values >= 0).all(axis=0) * (data.count > 1)
    for axis in fitted.design.axes:
        weight *= (data.values[axis.level_of == len(axis.levels) - 1] > 0).any(axis=0)
    departure = np.zeros(len(data))
    if len(series := np.flatnonzero(weight > _NEGLIGIBLE_WEIGHT)):
        part = Draft(fitted.design, draft.entries.take(series, axis=1))
        departure[series] = _lean_on_trend(part, fitted[series], weight[series], priors)
        draft.entries[:, series] = part.entries
    return Outlook(draft.finish(), departure)


def _lean_on_trend(draft: Draft, fitted: Fitted, weight: Floats, priors: tuple[TrendPrior, ...]) -> Floats:
    """Move the forecasts towards the measured values and their trends by `weight` (S,). Returns the departure."""
    found, based = profiles(fitted, weight < 0.5)
    weight = np.where(based, weight, 1)
    rises = (fitted.ahead > 0).all(axis=(0, 1))
    follows = based & rises
    corner = found[0].residual[-1] - _hold_base(draft, fitted, based, follows)
    now = np.maximum(fitted.ahead[:, :1], 1e-100)
    formulas = np.log(np.maximum(fitted.ahead[:, 1:] / now, 0.01))
    offset = np.where(based, weight * corner, found[0].residual[-1] - np.log(now[0, 0]))

    departure, roughness = np.zeros(len(weight)), np.zeros(len(weight))
    for own, profile, prior, formula in zip(draft.by_parameter, found, priors, formulas, strict=True):
        own[layout.INNER] = weight * (_at_knots(profile, own) - profile.residual[-1] + corner / len(found))
        steps = profile.steps(fitted.data.known_noise)
        trend = extrapolate(steps, prior.curves)
        # The formula, moved to pass through the last value, competes with the trend's curves.
        odds = FORMULA_ODDS * follows * step_likelihood(steps, np.diff(profile.base, axis=0)) / trend.likelihood
        share = weight / (1 + odds)
        family = formula + own[layout.OUTER]
        blend = share * trend.growth[1:] + (1 - share) * family
        own[layout.OUTER] = blend - follows * formula
        rough = (trend.roughness + prior.roughness) / 2
        disagreement = share * (1 - share) * (trend.growth[1:] - family) ** 2
        own[layout.WIDENING] *= 1 - share
        own[layout.WIDENING] += (
            weight * _drift(profile, rough) + share * CURVE_DOUBT * trend.variance[1:] + disagreement
        )
        departure = np.maximum(departure, np.abs(offset + blend[1] - formula[1]))
        roughness = np.maximum(roughness, rough)
    draft.entries[layout.MARGIN] = (1 - weight) * draft.entries[layout.MARGIN] + weight * roughness**2
    return departure


def _hold_base(draft: Draft, fitted: Fitted, based: Mask, follows: Mask) -> Floats:
    """Clamp the formulas where they are no use as a base, and return ln of the constant that then is the base, or 0.

    A formula that is not `based` is held at the point where it is largest. One that is, but must not be `follows`ed
    beyond the measured range, is held at the range's ends.
    """
    peak = np.where(fitted.data.seen, fitted.values, -np.inf).argmax(axis=0)
    for own, held in zip(draft.by_parameter, fitted.design.points[peak].T, strict=True):
        for clamp, end in (layout.START, layout.FIRST), (layout.STOP, layout.LAST):
            own[clamp] = np.where(follows, own[clamp], np.where(based, own[end], held))
    return np.where(based, 0, np.log(np.maximum(fitted.values[peak, np.arange(len(peak))], 1e-100)))


def _drift(profile: Profile, roughness: Floats) -> Floats:
    """(3, S) the variance at the horizons of a random walk whose steps are as rough as the measured ones."""
    step = np.diff(profile.positions)[-3:].mean() if len(profile.positions) > 1 else 1.0
    return np.asarray((roughness**2 + LEAST_ROUGHNESS**2) * layout.HORIZONS[1:, None] / step)


def _at_knots(profile: Profile, own: Floats) -> Floats:
    """(5, S) the residuals at the knots of the inner table, which starts at each series' first measured value."""
    zero = layout.origin(own[layout.FIRST], own[layout.LAST])
    low = np.log((own[layout.FIRST] - zero) / (own[layout.LAST] - zero))
    place = np.interp(low * (1 - layout.INNER_KNOTS[:, None]), profile.positions, np.arange(len(profile.positions)))
    below = place.astype(np.int64)
    above = np.minimum(below + 1, len(profile.positions) - 1)
    lower, upper = (np.take_along_axis(profile.residual, node, axis=0) for node in (below, above))
    values: Floats = lower + (place - below) * (upper - lower)
    return values
