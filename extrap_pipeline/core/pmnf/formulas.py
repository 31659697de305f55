"""Batches of formulas: evaluation and order of growth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_MANY_POINTS = 64


def factor_values(x: Floats, poly: Floats | float, log: Floats | float) -> Floats:
    """`x^poly * log2(x)^log`, broadcast. Where it is undefined, as for a logarithm at 0, it is NaN or infinite."""
    with np.errstate(all="ignore"):
        return np.asarray(x**poly * np.log2(x) ** log)


@dataclass(frozen=True)
class Formulas:
    """S formulas in P parameters, with room for T terms each. An unused term has the coefficient 0.

    `f(x) = constant + sum over t of coefficients[t] * product over k of x[k]^poly[t, k] * log2(x[k])^log[t, k]`
    """

    constant: Floats  # (S,)
    coefficients: Floats  # (S, T)
    poly: Floats  # (S, T, P)
    log: Floats  # (S, T, P)

    @classmethod
    def constants(cls, values: Floats, parameters: int, terms: int = 0) -> Formulas:
        """Formulas without growth, with room for `terms` terms."""
        shape = (len(values), terms, parameters)
        return cls(values, np.zeros(shape[:2]), np.zeros(shape), np.zeros(shape))

    @classmethod
    def concatenate(cls, parts: Sequence[Formulas]) -> Formulas:
        """One batch from several, with room for the most terms that any has."""
        terms = max(part.coefficients.shape[1] for part in parts)
        columns = zip(*(vars(part.widened(terms)).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.constant)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Formulas:
        return Formulas(self.constant[rows], self.coefficients[rows], self.poly[rows], self.log[rows])

    def put(self, rows: slice | NDArray[Any], other: Formulas) -> None:
        """Overwrite some `rows`."""
        for mine, theirs in zip(vars(self).values(), vars(other.widened(self.poly.shape[1])).values(), strict=True):
            mine[rows] = theirs

    def widened(self, terms: int) -> Formulas:
        """The same formulas with room for `terms` terms."""
        if terms == self.coefficients.shape[1]:
            return self
        room = [(0, 0), (0, terms - self.coefficients.shape[1]), (0, 0)]
        return Formulas(
            self.constant, np.pad(self.coefficients, room[:2]), np.pad(self.poly, room), np.pad(self.log, room)
        )

    def term_values(self, points: Floats) -> Floats:
        """Each term at `points`, shaped (Q, P) or per formula (S, Q, P). Returns (S, Q, T).

        A term that is undefined at a point, such as a logarithm at 0, is NaN or infinite there.
        """
        factors = factor_values(points[..., None, :], self.poly[:, None], self.log[:, None])
        coefficients = self.coefficients[:, None]
        with np.errstate(all="ignore"):
            return np.where(coefficients == 0, 0.0, coefficients * factors.prod(axis=-1))

    def evaluate(self, points: Floats) -> Floats:
        """Each formula at `points`, shaped (Q, P) or per formula (S, Q, P). Returns (S, Q)."""
        if points.ndim == 2 and len(points) >= _MANY_POINTS:
            return self._evaluate_at_many(points)
        with np.errstate(invalid="ignore"):
            values: Floats = self.constant[:, None] + self.term_values(points).sum(axis=-1)
        return values

    def _evaluate_at_many(self, points: Floats) -> Floats:
        """Formulas share few shapes, so each distinct one is worked out once."""
        used = self.coefficients != 0
        shapes, which = np.unique(np.stack([self.poly[used], self.log[used]], axis=1), axis=0, return_inverse=True)
        shape_of = np.full(used.shape, len(shapes))  # an unused term gets a row of zeros
        shape_of[used] = which.ravel()
        values = np.repeat(self.constant[:, None], len(points), axis=1)
        with np.errstate(all="ignore"):
            rows = factor_values(points, shapes[:, None, 0], shapes[:, None, 1]).prod(axis=-1)
            rows = np.vstack([rows, np.zeros(len(points))])
            for term in np.flatnonzero(used.any(axis=0)):
                values += self.coefficients[:, term, None] * rows[shape_of[:, term]]
        return values

    def growth(self, parameter: int | None = None) -> tuple[Floats, Floats]:
        """The exponents `(poly, log)` of the fastest-growing term, each shaped (S,).

        Growth is in one parameter, or by default in all of them raised together. Only terms with a positive
        coefficient count. A formula that levels off at a positive constant, or has no such term, gives (0, 0).
        """
        chosen = slice(None) if parameter is None else slice(parameter, parameter + 1)
        flat = np.zeros((len(self), 1))
        poly = np.hstack([flat, self.poly[..., chosen].sum(axis=-1).round(9)])
        log = np.hstack([flat, self.log[..., chosen].sum(axis=-1).round(9)])
        counts = np.hstack([self.constant[:, None], self.coefficients]) > 0
        counts[:, 0] |= ~counts.any(axis=1)
        top = np.where(counts, poly, -np.inf).max(axis=1)
        return top, np.where(counts & (poly == top[:, None]), log, -np.inf).max(axis=1)
