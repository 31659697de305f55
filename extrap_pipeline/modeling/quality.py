"""How well formulas fit, as figures and as flags."""

from __future__ import annotations

import numpy as np

from ..core.pmnf import Fits, Flag, Formulas, Segments
from ..profile import Floats, Indices
from .design import SearchDesign
from .observations import Observations
from .stats.arrays import Mask, dot

ENOUGH_LEVELS = 5  # values of each parameter
NOISY = 0.1  # the relative standard deviation of a repetition
POOR_SMAPE = 10.0  # percent


def fit_errors(
    values: Floats, seen: Mask, unit: Floats, fitted: Floats, terms: Indices
) -> tuple[Floats, Floats, Floats]:
    """The RSS, the adjusted R^2 and the SMAPE (in percent) of the values `fitted` (M, S), each (S,) and unweighted.

    They and the measured `values` are in multiples of each series' `unit`. A value that was not `seen` is 0.
    `adjusted R^2 = 1 - (1 - R^2) (points - 1) / (points - terms - 1)`. It is NaN without a degree of freedom, and 1 for
    values that are all equal. A point where the value and the fit are both 0 adds nothing to the SMAPE.
    """
    count = seen.sum(axis=0)
    residuals = np.where(seen, values - fitted, 0)
    residuals[np.abs(residuals) < 1e-14] = 0
    deviations = (values - values.sum(axis=0) / count) * seen
    rss, total, dof = dot(residuals, residuals), dot(deviations, deviations), count - terms - 1
    unexplained = rss / np.where(total > 1e-27, total, np.inf)
    adjusted = np.where(dof > 0, 1 - unexplained * (count - 1) / np.maximum(dof, 1), np.nan)
    shares = np.abs(residuals) / np.maximum(np.abs(values) + np.abs(fitted), 1e-300)
    with np.errstate(over="ignore"):
        rss = np.minimum(rss * np.abs(unit) * np.abs(unit), np.finfo(float).max)
    return rss, adjusted, 200 * shares.sum(axis=0) / count


def levels_seen(design: SearchDesign, seen: Mask) -> Indices:
    """(P, S) how many values of each parameter a series has, given which points (M, S) it has."""
    counts = np.array([len(axis.levels) for axis in design.axes], np.int64).reshape(-1, 1).repeat(seen.shape[1], axis=1)
    for count, axis in zip(counts, design.axes, strict=True) if not seen.all() else ():
        order = np.argsort(axis.level_of, kind="stable")
        starts = np.searchsorted(axis.level_of[order], np.arange(len(axis.levels)))
        count[:] = np.logical_or.reduceat(seen[order], starts, axis=0).sum(axis=0)
    return counts


def coverage_flags(design: SearchDesign, seen: Mask) -> Indices:
    """(S,) the flags that follow from which points (M, S) of the experiment's design each series has."""
    few = (levels_seen(design, seen) < ENOUGH_LEVELS).any(axis=0) | (not design.axes)
    return when(few, Flag.TOO_FEW_POINTS) | when(~seen.all(axis=0), Flag.MISSING_POINTS)


def assess(data: Observations, formulas: Formulas, values: Floats, state: Floats, terms: Indices | None = None) -> Fits:
    """Models with the figures of their fit. Errors that the repetitions' noise explains are no poor fit."""
    terms = (formulas.coefficients != 0).sum(axis=1) if terms is None else terms
    errors = fit_errors(data.values, data.seen, data.unit, values, terms)
    is_poor = errors[2] > np.maximum(POOR_SMAPE, 150 * np.sqrt(data.known_noise))
    flags = when(data.scatter > NOISY, Flag.NOISY_REPETITIONS) | when(is_poor, Flag.POOR_FIT)
    return plain_fits(formulas, errors, data.count.astype(np.int64), flags, state)


def plain_fits(
    formulas: Formulas, errors: tuple[Floats, Floats, Floats], points: Indices, flags: Indices, state: Floats
) -> Fits:
    """Models without what only a posterior can tell."""
    count, room, parameters = formulas.poly.shape
    no_rival = Formulas.constants(np.full(count, np.nan), parameters, room)
    unknown = np.full(count, np.nan), np.full((count, parameters, 2, 2), np.nan)
    return Fits(formulas, no_rival, Segments.none(parameters), *errors, points, flags, state, *unknown)


def when(condition: Mask | np.bool_, flag: Flag) -> Indices:
    """The flag's bit where the condition holds, else 0."""
    return np.asarray(condition * np.int64(flag))
