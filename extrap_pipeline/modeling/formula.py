"""Formulas inside the modeler: shapes by their number, and coefficients in the units of the data and of the tables."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.pmnf import Formulas
from ..core.pmnf.layout import FAR
from ..profile import Floats, Indices
from .design import SearchDesign
from .hypotheses import count_terms
from .observations import Observations
from .stats.least_squares import Solution, solve

SIGNIFICANT = 2.0  # a constant that is fewer standard errors from 0 is left out
MINOR = 0.03  # if it is also less than this share of the forecast
_EXACT_DIGITS = 11


@dataclass(frozen=True)
class ScaledFormulas:
    """One formula for each of S series."""

    design: SearchDesign
    terms: Indices  # (T, P, S)
    coefficients: Floats  # (1 + T, S) the constant's first

    def __setitem__(self, series: Indices, other: ScaledFormulas) -> None:
        self.terms[..., series], self.coefficients[:, series] = other.terms, other.coefficients

    def at_points(self) -> Floats:
        """(M, S) the formulas at the points."""
        return self._value(columns_of(self.design, self.terms))

    def along(self, k: int, table: Floats) -> Floats:
        """(Q, S) the formulas where parameter k's shapes are `table` (H, Q), and the others are at their largest."""
        return self._value(columns_of(self.design, self.terms, k, table))

    def _value(self, columns: list[Floats]) -> Floats:
        return np.asarray(sum(c * column for c, column in zip(self.coefficients, columns, strict=False)))

    def formulas(self, unit: Floats) -> Formulas:
        """The formulas in the user's units, from the slowest term to the fastest.

        Coefficients are rounded to `_EXACT_DIGITS` digits, so that counts get whole numbers.
        """
        coefficients = self.coefficients * unit
        poly, log = np.zeros(self.terms.shape), np.zeros(self.terms.shape)
        for k, axis in enumerate(self.design.axes):
            shapes = self.terms[:, k] * (coefficients[1:] != 0)
            coefficients[1:] /= axis.norms[shapes]
            poly[:, k], log[:, k] = axis.shapes.poly[shapes], axis.shapes.log[shapes]
        coefficients = _rounded(coefficients)
        terms = coefficients[1:].T, poly.transpose(2, 0, 1), log.transpose(2, 0, 1)
        if len(several := np.flatnonzero(coefficients[2:].any(axis=0))):
            poly, log, unused = poly[..., several], log[..., several], coefficients[1:, several] == 0
            keys = ((poly != 0) | (log != 0)).argmax(axis=1), log.sum(axis=1), poly.sum(axis=1).round(9), unused
            order = several[:, None], np.lexsort(keys, axis=0).T
            for column in terms:
                column[several] = column[order]
        return Formulas(coefficients[0] + 0.0, *terms)


def columns_of(design: SearchDesign, terms: Indices, k: int | None = None, table: Floats | None = None) -> list[Floats]:
    """The constant's column, and `SearchDesign.columns` up to the last term that any series uses."""
    used = terms[: np.flatnonzero(terms.any(axis=(1, 2))).max(initial=-1) + 1]
    size = len(design.points) if table is None else table.shape[1]
    return [np.broadcast_to(1.0, (size, terms.shape[2])), *design.columns(used, k, table)]


def least_squares(
    design: SearchDesign, data: Observations, terms: Indices, plain: bool = False
) -> tuple[ScaledFormulas, Solution]:
    """Fit the coefficients of `terms`. Also returns the solution with a free constant, for its errors.

    Unless the fit is `plain`, a constant is left out if it is negative without need, or if the data do not show it and
    the forecast does not depend on it. Rounded values would otherwise give `-3e-07 + 4.03 * p^(1/2)`.
    """
    columns = columns_of(design, terms)
    solution = solve(data, columns)
    fitted = ScaledFormulas(design, terms.copy(), np.zeros((1 + len(terms), len(data))))
    fitted.coefficients[: len(columns)] = solution.coefficients
    constant, has_terms = solution.coefficients[0], terms.any(axis=(0, 1))
    dropped = np.abs(constant) < 1e-9 * data.finest
    if not plain:
        variance = np.maximum(solution.rss / np.maximum(data.count - 1 - count_terms(terms), 1), data.known_noise)
        variance *= solution.rss > data.exact_below
        ahead = [np.abs(fitted.along(k, design.axes[k].ahead[:, [FAR]])[0]) for k in design.varied]
        unseen = constant**2 < SIGNIFICANT**2 * variance * solution.variances[0]
        dropped |= unseen & (np.abs(constant) < MINOR * np.min(ahead, axis=0, initial=np.inf))
        dropped |= (constant < 0) & (solution.rss > data.free_below)
    if len(series := np.flatnonzero(dropped & has_terms)):
        without = solve(data[series], [column[:, series] for column in columns[1:]])
        fitted.coefficients[: len(columns), series] = np.pad(without.coefficients, [(1, 0), (0, 0)])
    return fitted, solution


def from_curves(
    design: SearchDesign, chosen: dict[int, Indices], level: Floats, last: dict[int, Indices]
) -> ScaledFormulas:
    """The product of one curve (S,) per parameter, which has the value `level` at the nodes `last`.

    All but one of a series' curves must be pure, so that the product has two terms at most.
    """
    pair, share = np.zeros((2, len(design.axes), len(level)), np.int64), np.ones(len(level))
    coefficients = np.tile(level, (2, 1))
    for k, curve in chosen.items():
        curves = design.curves[k]
        pair[:, k] = np.where(curves.pure[curve], curves.term[curve], curves.base[curve]), curves.term[curve]
        share = share * curves.share[curve]
        coefficients /= design.axes[k].at_levels[pair[:, k], -1] * np.exp(curves.formula_at_nodes[last[k], curve])
    coefficients *= [1 - share, share]
    is_term = pair.any(axis=1)
    fitted = ScaledFormulas(
        design, np.zeros((design.room + 1, *pair.shape[1:]), np.int64), np.zeros((design.room + 2, len(level)))
    )
    fitted.coefficients[0] = (coefficients * ~is_term).sum(axis=0)
    coefficients *= is_term
    fitted.terms[:2], fitted.coefficients[1:3] = pair[::-1] * (coefficients[::-1, None] != 0), coefficients[::-1]
    return ScaledFormulas(design, fitted.terms[:-1], fitted.coefficients[:-1])


def _rounded(values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        power = np.where(values != 0, _EXACT_DIGITS - 1 - np.floor(np.log10(np.abs(values))), 0)
        usual = (power >= 0) & (power <= 22)  # powers of ten that a float holds exactly
        factor = 10.0 ** (power * usual)
        return np.where(usual, np.round(values * factor) / factor, values)
