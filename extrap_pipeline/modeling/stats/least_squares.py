"""Weighted least squares for many series and many hypotheses at once.

There are few coefficients and very many systems. So the factorisations are written out entry by entry, and each entry
is an array over all systems. `screen` is fast and ranks hypotheses; `solve` is precise and fits the chosen one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.pmnf.formulas import Floats
from .arrays import TINY, dot

_DEPENDENT = 1e-11  # the share of a column's square that must be left once the earlier columns are taken out


@dataclass(frozen=True)
class WeightedValues:
    """S series at M points, with the weight of each point."""

    values: Floats  # (M, S) finite, also where missing
    weights: Floats  # (M, S) 0 where missing

    def __len__(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def weight(self) -> Floats:
        """(S,) the sum of the weights."""
        weight: Floats = np.maximum(self.weights.sum(axis=0), 1e-100)
        return weight

    @cached_property
    def mean(self) -> Floats:
        """(S,) the weighted mean."""
        return dot(self.weights, self.values) / self.weight

    @cached_property
    def weighted_deviations(self) -> Floats:
        """(M, S) the deviations from the mean, times the weights."""
        return self.weights * (self.values - self.mean)

    @cached_property
    def total(self) -> Floats:
        """(S,) the total sum of squares: the weighted squared deviations from the mean."""
        return dot(self.weighted_deviations, self.values - self.mean)


@dataclass(frozen=True)
class Screening:
    """N hypotheses `constant + sum of coefficient * column` fitted to each of S series. All arrays are (N, S)."""

    rss: Floats
    constant: Floats
    coefficients: list[Floats]
    determinant: Floats  # of the columns' correlation matrix without centring: near 0 where they are alike


def screen(
    data: WeightedValues,
    fixed: Sequence[Floats],
    tables: Sequence[Floats] = (),
    factor: Floats | None = None,
    free_below: Floats | None = None,
    levels: Floats | None = None,
) -> Screening:
    """Fit hypotheses that share the `fixed` columns (M, S) and differ in the others.

    Hypothesis n has one more column for each table (N, M): the table's row n, times the series' `factor` (M, S) if
    there is one. The sums over the points are then matrix products. Coefficients come in the order fixed, tables.
    `free_below` is that of `solve_normal_equations`. Where many points share few values of the tables, these can be
    (N, L), with `levels` (L, M) being 1 where a point has a value.
    """
    means = [dot(data.weights, column)[None] / data.weight for column in fixed]
    centred = [column - mean for column, mean in zip(fixed, means, strict=True)]
    weighted = [data.weights * column for column in centred]
    gram = [[dot(column, other)[None] for other in weighted[: i + 1]] for i, column in enumerate(centred)]
    moments = [dot(data.weighted_deviations, column)[None] for column in centred]
    squares = [row[-1] + data.weight * mean**2 for row, mean in zip(gram, means, strict=True)]

    once = twice = data.weights
    deviations = data.weighted_deviations
    if factor is not None:
        once, deviations, weighted = once * factor, deviations * factor, [column * factor for column in weighted]
        twice = once * factor
    if levels is not None:
        once, twice, deviations, *weighted = (levels @ column for column in (once, twice, deviations, *weighted))
    for i, table in enumerate(tables):
        sums = table @ once
        means.append(sums / data.weight)
        products = [(table * other) @ twice for other in tables[: i + 1]]
        among_tables = [product - sums * mean for product, mean in zip(products, means[len(fixed) :], strict=True)]
        gram.append([table @ column for column in weighted] + among_tables)
        moments.append(table @ deviations)
        squares.append(products[-1])
    return solve_normal_equations(data, gram, moments, means, squares, free_below)


def residual_squares(data: WeightedValues, table: Floats) -> Floats:
    """(N, S) the RSS of `screen` for one table and nothing else, at a quarter of its cost."""
    centred = table - table.mean(axis=1, keepdims=True)
    sums, spread, moments = (
        centred @ (data.weights / np.sqrt(data.weight)),
        centred**2 @ data.weights,
        centred @ data.weighted_deviations,
    )
    spread *= 1 + _DEPENDENT
    spread -= np.square(sums, out=sums)
    spread += TINY
    moments *= moments
    moments /= spread
    return np.asarray(np.abs(np.subtract(data.total, moments, out=moments), out=moments))


def solve_normal_equations(
    data: WeightedValues,
    gram: list[list[Floats]],
    moments: list[Floats],
    means: list[Floats],
    squares: list[Floats],
    free_below: Floats | None = None,
) -> Screening:
    """Solve `gram @ coefficients = moments` by the factorisation `gram = L D L^T`.

    `gram` is the lower triangle of the weighted products of the centred columns, and `moments` are their products with
    the values. `means` and `squares` are the columns' weighted means and their sums of squares before centring.
    A column that the earlier ones already span, such as one of zeros, gets the coefficient 0.

    With `free_below` (S,), a negative constant c is held at 0 unless the RSS is below that. If c has the variance v,
    this adds `c^2 / v` to the RSS, and moves each coefficient by its covariance with c, times `-c / v`.
    """
    rss, constant, variance = data.total[None], data.mean[None], 1 / data.weight[None]
    determinant, covariances = np.ones((1, 1)), []
    lower: list[list[Floats]] = []
    inverses: list[Floats] = []
    moments, means, coefficients = list(moments), list(means), []
    for i, entries in enumerate(gram):
        row, scaled = list(entries), []
        for j in range(i):
            for k in range(j):
                row[j] = row[j] - lower[j][k] * row[k]
            scaled.append(row[j] * inverses[j])
            row[i] = row[i] - scaled[j] * row[j]
            moments[i] = moments[i] - scaled[j] * moments[j]
            means[i] = means[i] - scaled[j] * means[j]
        lower.append(scaled)
        independent = row[i] > _DEPENDENT * squares[i]
        if independent.all():
            inverses.append(1 / row[i])
            determinant = determinant * (row[i] / squares[i])
        else:
            inverses.append(1 / np.where(independent, row[i], np.inf))
            determinant = determinant / np.maximum(squares[i] * inverses[i], 1)
        coefficients.append(moments[i] * inverses[i])
        rss = rss - coefficients[i] * moments[i]
        constant = constant - coefficients[i] * means[i]
        covariances.append(means[i] * inverses[i])
        variance = variance + means[i] * covariances[i]
    if free_below is not None and gram:
        excess = np.minimum(constant, 0)
        excess *= rss > free_below
        multiplier = excess / variance
        rss, constant = rss + excess * multiplier, constant - excess
        coefficients = [c + covariance * multiplier for c, covariance in zip(coefficients, covariances, strict=True)]
    for i in reversed(range(len(gram))):
        for j in range(i):
            coefficients[j] = coefficients[j] - lower[i][j] * coefficients[i]
    return Screening(np.abs(rss), constant, coefficients, determinant)


@dataclass(frozen=True)
class Solution:
    """One fit for each of S series, with J columns."""

    coefficients: Floats  # (J, S)
    rss: Floats  # (S,)
    root: Floats  # (J, J, S) `root @ root.T` is the coefficients' covariance, over the variance of a point of weight 1

    @property
    def variances(self) -> Floats:
        """(J, S) of the coefficients, over the variance of a point of weight 1."""
        return np.asarray((self.root**2).sum(axis=1))

    def value(self, columns: Sequence[Floats]) -> Floats:
        """(Q, S) the fits where the J columns have the values (Q, S)."""
        return np.einsum("jqs,js->qs", np.asarray(columns), self.coefficients)  # type: ignore[no-any-return]

    def leverage(self, columns: Sequence[Floats]) -> Floats:
        """(Q, S) the variance of `value`, over the variance of a point of weight 1."""
        spread = np.einsum("jqs,jks->kqs", np.asarray(columns), self.root)
        return np.einsum("kqs,kqs->qs", spread, spread)  # type: ignore[no-any-return]


def solve(data: WeightedValues, columns: Sequence[Floats]) -> Solution:
    """Fit the J `columns` (M, S) or (M, 1), among them the constant's, by modified Gram-Schmidt.

    That loses half as many digits as the normal equations. A column that the earlier ones span gets the coefficient 0.
    """
    scale = np.sqrt(data.weights)
    residual = data.values * scale
    root = np.zeros((len(columns), len(columns), len(data)))
    coefficients = np.zeros(root.shape[1:])
    basis: list[Floats] = []
    for i, column in enumerate(columns):
        rest = column * scale
        square = dot(rest, rest)
        root[i, i] = 1
        for j, earlier in enumerate(basis):
            overlap = dot(earlier, rest)
            rest -= overlap * earlier
            root[:, i] -= overlap * root[:, j]
        left = dot(rest, rest)
        inverse = 1 / np.sqrt(np.where(left > _DEPENDENT**2 * square, left, np.inf))
        basis.append(rest * inverse)
        root[:, i] *= inverse
        along = dot(basis[i], residual)
        residual -= along * basis[i]
        coefficients += along * root[:, i]
    return Solution(coefficients, dot(residual, residual), root)
