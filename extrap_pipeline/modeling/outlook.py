"""Blend formula and trend into the state from which `forecast` predicts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..pmnf.formulas import Floats
from . import layout
from .design import Design
from .posterior import Choice
from .profiles import Profile, profiles
from .search import Fitted
from .shapes import Indices, Mask
from .trend import extrapolate

SMALL_MISFIT = 0.003  # a formula with this relative error shares the forecast equally with the trend
WIDTH = 2.0  # of half the interval, in standard deviations
DRIFT = 1.0
CHOICE = 0.3
ROUGH0 = 0.03
_NEGLIGIBLE_WEIGHT = 0.02
_LEAST_MARGIN = 1e-6  # what the state's 32-bit floats may lose


@dataclass(frozen=True)
class TrendPrior:
    """What the batch says about trends along one parameter."""

    curves: Floats  # (K,) the probability of each curve
    roughness: float = 0.1  # a typical series' error in one step, on the ln scale


@dataclass(frozen=True)
class Outlook:
    """The forecasts of S series."""

    state: Floats  # (S, K)
    departure: Floats  # (S,) the largest |ln(forecast / formula)| at 8 times a parameter's largest value


def blank_state(design: Design, seen: Mask) -> Floats:
    """(K, S) the state of forecasts that equal their formulas, for series measured at the points `seen` (M, S)."""
    state = np.zeros((layout.SHARED + layout.PER_PARAMETER * len(design.axes), seen.shape[1]))
    state[layout.CUSHION] = layout.NO_CUSHION
    for axis, own in zip(design.axes, by_parameter(state), strict=True):
        own[layout.FIRST] = axis.levels[0] if seen.all() else axis.levels[first_level(axis.level_of, seen)]
        own[layout.LAST] = own[layout.END] = axis.levels[-1]
        own[layout.START], own[layout.STOP] = -layout.UNBOUNDED, layout.UNBOUNDED
    return state


def by_parameter(state: Floats) -> Floats:
    """(P, PER_PARAMETER, S) a view of a state (K, S)."""
    return state[layout.SHARED :].reshape(-1, layout.PER_PARAMETER, state.shape[1])


def first_level(level_of: Indices, seen: Mask) -> Indices:
    """(S,) each series' lowest measured level."""
    level: Indices = np.where(seen, level_of[:, None], level_of.max()).min(axis=0)
    return level


def formula_state(fitted: Fitted, choice: Choice, variance: Floats) -> tuple[Floats, Floats]:
    """The state (K, S) of forecasts that trust the formula's family, and the formulas at the horizons (P, 4, S).

    `variance` (S,) is that of a point with weight 1. Half-widths are left as variances, for `finish`.
    """
    design, data = fitted.design, fitted.data
    state = blank_state(design, data.seen)
    signed = (data.values * data.unit < 0).any(axis=0)
    touches_zero = ((data.values <= 0) & data.seen).any(axis=0)
    # A series that touches 0 has errors that do not shrink with its value.
    cushion = touches_zero / np.sqrt(np.maximum(data.weights.max(axis=0), 1e-100))
    state[layout.SIGNED] = signed
    state[layout.CUSHION, touches_zero] = np.log(cushion[touches_zero]) + np.log(np.abs(data.unit[touches_zero]))
    state[layout.MARGIN] = variance * (choice.term_count + 1) / data.count
    ahead = np.empty(choice.shift.shape)
    for k, (axis, own) in enumerate(zip(design.axes, by_parameter(state), strict=True)):
        columns = fitted.along(k, axis.ahead)
        ahead[k] = fitted.solution.value(columns)
        relative = variance * fitted.solution.leverage(columns) / ((np.abs(ahead[k]) + cushion) ** 2 + 1e-200)
        total = np.log1p(np.sqrt(relative)) ** 2 + choice.spread[k]
        own[layout.WIDENING] = np.maximum(total[1:] - total[0], 0)
        own[layout.OUTER] = (choice.shift[k, 1:] - choice.shift[k, 0]) * (ahead[k] > 0).all(axis=0)
        state[layout.MARGIN] = np.maximum(state[layout.MARGIN], total[0] - choice.spread[k, 0])
    state[layout.MARGIN] += choice.spread[:, 0].sum(axis=0)
    return state, ahead


def finish(state: Floats) -> Floats:
    """(S, K) the state with its variances turned into half-widths that never narrow with the distance."""
    state[layout.MARGIN] = WIDTH * np.sqrt(state[layout.MARGIN]) + _LEAST_MARGIN
    for own in by_parameter(state):
        widening = own[layout.WIDENING]
        for horizon in range(1, len(widening)):
            widening[horizon] = np.maximum(widening[horizon], widening[horizon - 1])
        widening[:] = WIDTH * np.sqrt(widening)
    return np.ascontiguousarray(state.T)


def least_squares_state(fitted: Fitted) -> Floats:
    """(S, K) the state of forecasts that take the formula for granted, and allow only for its coefficients' errors."""
    rss = fitted.solution.rss
    choice = Choice.undisputed(fitted.design, fitted.terms, np.zeros(len(rss)), rss)
    dof = np.maximum(fitted.data.count - 1 - choice.term_count, 1)
    return finish(formula_state(fitted, choice, rss / dof * (1 + 3 / dof))[0])


def outlook(fitted: Fitted, choice: Choice, priors: tuple[TrendPrior, ...], lean: float) -> Outlook:
    """Follow the formula as far as it fits to within the noise, and the trend otherwise."""
    data = fitted.data
    dof = data.count - 1 - choice.term_count
    rss = fitted.solution.rss
    misfit = 1 / (1 + np.exp(-choice.misfit_odds(data)))
    error = np.where(dof > 0, rss / np.maximum(dof, 1), 0.1**2)
    noise = (data.noise_dof * data.noise + rss) / (data.noise_dof + dof)
    all_dof = np.maximum(dof + (1 - misfit) * data.noise_dof, 1)
    variance = ((1 - misfit) * noise + misfit * np.maximum(error, data.noise * data.repeated)) * (1 + 3 / all_dof)
    state, ahead = formula_state(fitted, choice, variance)

    collapses = (ahead <= 0).any(axis=(0, 1))
    inexact = np.maximum(error, data.noise * data.repeated)
    weight = np.where(collapses, 1, misfit + (1 - misfit) * lean) * inexact / (inexact + SMALL_MISFIT**2)
    top = (data.values > 0)[np.argmax(sum(axis.level_of for axis in fitted.design.axes))] if priors else False
    weight *= (data.values >= 0).all(axis=0) & (top | (len(priors) > 1))
    departure = np.zeros(len(data))
    if len(series := np.flatnonzero(weight > _NEGLIGIBLE_WEIGHT)):
        part = state[:, series]
        departure[series] = _lean_on_trend(part, fitted[series], ahead[..., series], weight[series], priors)
        state[:, series] = part
    return Outlook(finish(state), departure)


def _lean_on_trend(
    state: Floats, fitted: Fitted, ahead: Floats, weight: Floats, priors: tuple[TrendPrior, ...]
) -> Floats:
    """Move `state` (K, S) towards the measured values and their trends by `weight` (S,). Returns the departure."""
    design = fitted.design
    found, positive = profiles(fitted)
    # The formula stays the base only where it is positive. Elsewhere the base is its value at its largest point.
    follows = positive & (ahead > 0).all(axis=(0, 1)) & (weight < 0.5)
    peak = np.where(fitted.data.seen, fitted.values, -np.inf).argmax(axis=0)
    height = np.log(np.maximum(fitted.values[peak, np.arange(len(peak))], 1e-100)) * ~positive
    weight = np.where(positive, weight, 1)
    corner = np.mean([profile.residual[-1] for profile in found], axis=0) - height
    departure, rough = np.zeros(len(weight)), np.zeros(len(weight))
    for k, (own, profile, prior) in enumerate(zip(by_parameter(state), found, priors, strict=True)):
        own[layout.START] = np.where(
            positive, np.where(follows, own[layout.START], own[layout.FIRST]), design.points[peak, k]
        )
        own[layout.STOP] = np.where(
            positive, np.where(follows, own[layout.STOP], own[layout.LAST]), design.points[peak, k]
        )
        own[layout.INNER] = weight * (_at_knots(profile, own) - profile.residual[-1] + corner / len(found))
        trend = extrapolate(profile.steps(), prior.curves)
        formula = np.log(
            np.maximum(ahead[k, 1:], 0.01 * np.abs(ahead[k, 0]) + 1e-100) / np.maximum(ahead[k, 0], 1e-100)
        )
        family = np.where(positive, formula + own[layout.OUTER], 0)
        blend = weight * trend.growth[1:] + (1 - weight) * family
        own[layout.OUTER] = blend - follows * formula
        roughness = (trend.roughness + prior.roughness) / 2
        steps = np.diff(profile.positions)[-3:].mean() if len(profile.positions) > 1 else 1.0
        drift = DRIFT * (roughness**2 + ROUGH0**2) * (layout.HORIZONS[1:, None] / steps) + CHOICE * trend.variance[1:]
        disagreement = weight * (1 - weight) * (trend.growth[1:] - family) ** 2
        own[layout.WIDENING] = weight * drift + (1 - weight) * own[layout.WIDENING] + disagreement
        departure = np.maximum(departure, np.abs(blend[1] - formula[1] + weight * corner))
        rough = np.maximum(rough, roughness)
    state[layout.MARGIN] = (1 - weight) * state[layout.MARGIN] + weight * rough**2
    return departure


def _at_knots(profile: Profile, own: Floats) -> Floats:
    """(5, S) the residuals at the knots of the inner table."""
    zero = layout.origin(own[layout.FIRST], own[layout.LAST])
    low = np.log((own[layout.FIRST] - zero) / (own[layout.LAST] - zero))
    place = np.interp(low * (1 - layout.INNER_KNOTS[:, None]), profile.positions, np.arange(len(profile.positions)))
    below = place.astype(np.int64)
    above = np.minimum(below + 1, len(profile.positions) - 1)
    lower, upper = (np.take_along_axis(profile.residual, node, axis=0) for node in (below, above))
    values: Floats = lower + (place - below) * (upper - lower)
    return values
