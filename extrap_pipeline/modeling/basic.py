"""The search of Extra-P's modelers `basic` and `multi-parameter`, for many series at once.

Each parameter gets the one shape that cross-validates best. With several parameters, the sum or product of these
shapes with the least SMAPE wins.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..core.pmnf.formulas import Formulas, factor_values
from ..profile import Floats, Indices
from .stats.least_squares import Solution, WeightedValues, solve

_NEGLIGIBLE_CONSTANT = 5e-4
"""A fit whose constant is below this share of the least value predicts without it during cross-validation."""
_LEAST_FREEDOM = 1e-14
_TIE = 1e-12


@dataclass(frozen=True)
class BasicSearch:
    """The options of these modelers."""

    shapes: Sequence[tuple[float, float]]  # (poly, log); of equally good ones the first wins
    compare_with_rss: bool = False
    least_contribution: float = 5e-4  # a term must be this share of the value at some point
    mixes_sums_and_products: bool = True


@dataclass(frozen=True)
class BasicModels:
    """S formulas, and the predictions (S, M) that judged them: with one parameter, each without its own point."""

    formulas: Formulas
    judged: Floats


def fit_basic(points: Floats, values: Floats, search: BasicSearch) -> BasicModels:
    """Model S series with the `values` (S, M), NaN where missing, at the `points` (M, P) in the input's order."""
    data, dimensions = unweighted(values.T), points.shape[1]
    formulas = Formulas.constants(data.mean.copy(), dimensions, dimensions)
    if dimensions == 1:
        formulas, judged = _one_parameter(points[:, 0], data, search)
        return BasicModels(formulas, judged.T)
    alone = [_one_parameter(*mean_line(points, values.T, k), search)[0] for k in range(dimensions)]
    has_factor = np.array([one.coefficients[:, 0] != 0 for one in alone]).reshape(dimensions, len(data))
    for pattern in np.unique(has_factor, axis=1).T if dimensions else ():
        series = np.flatnonzero((pattern[:, None] == has_factor).all(axis=0))
        if factors := {k: alone[k][series] for k in np.flatnonzero(pattern).tolist()}:
            best = _combined(points, unweighted(values.T[:, series]), factors, search)
            for name, array in vars(best).items():
                getattr(formulas, name)[series] = array
    return BasicModels(formulas, formulas.evaluate(points))


def unweighted(values: Floats) -> WeightedValues:
    """Series (M, S), NaN where missing, with equal weights."""
    return WeightedValues(np.nan_to_num(values), np.isfinite(values).astype(float))


def mean_line(points: Floats, values: Floats, k: int) -> tuple[Floats, WeightedValues]:
    """The values of parameter k, and the mean over the longest lines along it that start where the first one does."""
    line_of = np.unique(np.delete(points, k, axis=1), axis=0, return_inverse=True)[1].ravel()
    lengths = np.bincount(line_of)[line_of]
    longest = lengths == lengths.max()
    chosen = np.isin(line_of, line_of[longest & (points[:, k] == points[longest.argmax(), k])])
    levels = np.unique(points[chosen, k])
    members, data = chosen & (points[:, k] == levels[:, None]), unweighted(values)
    with np.errstate(invalid="ignore"):
        return levels, unweighted((members @ data.values) / (members @ data.weights))


def _one_parameter(x: Floats, data: WeightedValues, search: BasicSearch) -> tuple[Formulas, Floats]:
    """A shape replaces the constant if its error on left-out points is below the constant's error on all points."""
    best = Formulas.constants(data.mean.copy(), 1, 1)
    judged = np.tile(data.mean, (len(x), 1))
    error, can_vary = _error(data, judged, search), (data.total > 0) & (data.weight > 2)
    has_logs = x.min() > 1 if any(log < 0 for _, log in search.shapes) else x.min() >= 1
    for poly, log in search.shapes:
        shape = factor_values(x, poly, log)[:, None]
        if (log and not has_logs) or not np.isfinite(shape).all():
            continue
        columns = [np.ones(data.values.shape), np.broadcast_to(shape, data.values.shape)]
        solution = solve(data, columns)
        constant, coefficient = solution.coefficients
        predicted = _left_out(data, columns, solution)
        new_error = _error(data, predicted, search)
        wins = can_vary & (new_error < error * (1 - _TIE)) & _contributes(data, coefficient * shape, search)
        best.constant[wins], best.coefficients[wins, 0] = constant[wins], coefficient[wins]
        best.poly[wins], best.log[wins] = poly, log
        error[wins], judged[:, wins] = new_error[wins], predicted[:, wins]
    return best, judged


def left_out_misses(residuals: Floats, leverage: Floats) -> Floats:
    """By how much a fit to the other points misses each point. So nothing has to be fitted again."""
    return np.asarray(residuals / np.maximum(1 - leverage, _LEAST_FREEDOM))


def _left_out(data: WeightedValues, columns: Sequence[Floats], solution: Solution) -> Floats:
    """(M, S) each point as the others predict it. Coefficients are less by `(X'X)^-1 x` times the miss."""
    miss = left_out_misses(data.values - solution.value(columns), solution.leverage(columns))
    influence = np.einsum("ks,jks,jms->ms", solution.root[0], solution.root, np.asarray(columns))
    constant = solution.coefficients[0] - influence * miss
    measured = np.where(data.weights > 0, data.values, np.inf)
    least, second = np.sort(measured, axis=0)[[0, min(1, len(measured) - 1)]]
    scale = np.abs(np.where(measured == least, second, least))
    is_negligible = np.abs(constant) < _NEGLIGIBLE_CONSTANT * np.where(scale == 0, 1, scale)
    return np.asarray(data.values - miss - np.where(is_negligible, constant, 0))


def smape(measured: Floats, predicted: Floats) -> Floats:
    """Each point's symmetric absolute error in percent, and 0 where both values are 0."""
    size = np.abs(measured) + np.abs(predicted)
    return np.asarray(200 * np.abs(predicted - measured) / np.where(size == 0, 1, size))


def _error(data: WeightedValues, predicted: Floats, search: BasicSearch) -> Floats:
    errors = np.square(predicted - data.values) if search.compare_with_rss else smape(data.values, predicted)
    return np.asarray((errors * data.weights).sum(axis=0))


def _contributes(data: WeightedValues, term: Floats, search: BasicSearch) -> Indices:
    counts = (np.abs(term) >= search.least_contribution * np.abs(data.values)) & (data.weights > 0)
    return np.asarray(counts.any(axis=0) & term.any(axis=0))


def _structures(factors: tuple[int, ...], is_mixed: bool) -> list[list[tuple[int, ...]]]:
    """The hypotheses, each as its terms. Sums of products are tried for two and three factors."""
    singles: list[tuple[int, ...]] = [(k,) for k in factors]
    found = [[factors], singles]
    if is_mixed and len(factors) == 2:
        found += [[single, factors] for single in singles]
    elif is_mixed and len(factors) == 3:
        pairs = [(pair, tuple(set(factors) - set(pair))) for pair in combinations(factors, 2)]
        found += [[factors, term] for term in [*singles, *(pair for pair, _ in pairs)]]
        found += [[factors, pair, other] for pair, other in pairs]
        found += [[factors, *two] for two in combinations(singles, 2)]
        found += [[pair, other, *more] for pair, other in pairs for more in ([], [pair[:1]], [pair[1:]])]
    return found


def _combined(points: Floats, data: WeightedValues, factors: dict[int, Formulas], search: BasicSearch) -> Formulas:
    """The best hypothesis for series that have a shape in the same parameters. The product stands unless beaten."""
    shapes = {k: factor_values(points[:, [k]], one.poly[:, 0, 0], one.log[:, 0, 0]) for k, one in factors.items()}
    best = Formulas.constants(np.zeros(len(data)), points.shape[1], points.shape[1])
    error = np.full(len(data), np.inf)
    for number, terms in enumerate(_structures(tuple(factors), search.mixes_sums_and_products)):
        columns = np.array([np.ones(data.values.shape), *(np.prod([shapes[k] for k in t], axis=0) for t in terms)])
        if len(factors) == 1 and number == 0:  # a lone factor may keep the coefficients of its line
            (line,) = factors.values()
            coefficients = np.array([line.constant, line.coefficients[:, 0]])
        else:
            coefficients = solve(data, list(columns)).coefficients
        parts = columns * coefficients[:, None]
        new_error = _error(data, parts.sum(axis=0), search)
        all_count = len(factors) == 1 or np.all([_contributes(data, part, search) for part in parts[1:]], axis=0)
        wins = ((new_error < error * (1 - _TIE)) & all_count) | (number == 0)
        error[wins], best.constant[wins] = new_error[wins], coefficients[0, wins]
        best.coefficients[wins], best.poly[wins], best.log[wins] = 0, 0, 0
        for t, term in enumerate(terms):
            best.coefficients[wins, t] = coefficients[t + 1, wins]
            for k in term:
                best.poly[wins, t, k], best.log[wins, t, k] = factors[k].poly[wins, 0, 0], factors[k].log[wins, 0, 0]
    return best
