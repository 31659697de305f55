"""The published procedure: unweighted least squares, leave-one-out cross-validation, and adjusted R^2 as the stop."""

from __future__ import annotations

import numpy as np

from ..profile import Floats, Indices
from .axis import Axis
from .basic import left_out_misses, mean_line, smape
from .design import SearchDesign
from .observations import Observations
from .stats.least_squares import solve
from .structures import partition_table

_MOST_SUMS = 30_000  # of each size
_CELLS = 100_000  # hypotheses times points times series at a time
_TIE = 1e-7  # differences of SMAPE that are only rounding errors


def search_classic(design: SearchDesign, data: Observations, max_terms: int) -> Indices:
    """(T, P, S) the terms for unweighted `data`.

    With several parameters, each gets the factor that is best for it alone, and cross-validation picks among their sums
    and products.
    """
    terms = np.zeros((max(max_terms, len(design.varied)), len(design.axes), len(data)), np.int64)
    factors, is_alone = np.zeros(terms.shape[1:], np.int64), len(design.varied) == 1
    for k in design.varied:
        values, levels = np.where(data.seen, data.values, np.nan), design.axes[k].level_of
        if design.lines[k] and not is_alone:
            x, line = mean_line(design.points, values, k)
            values, levels = np.where(line.weights > 0, line.values, np.nan), np.searchsorted(design.axes[k].levels, x)
        found = _refine(design.axes[k], values, levels, max_terms if is_alone else 1)
        terms[: len(found), k], factors[k] = found, found[0]
    if len(design.varied) > 1:
        terms[: len(design.varied)] = _combine(design, data, factors)
    return terms


def _refine(axis: Axis, values: Floats, levels: Indices, max_terms: int) -> Indices:
    """(max_terms, S) the shapes for `values` (M, S), NaN where missing, at the `levels` (M,).

    The best hypothesis with N terms replaces that with fewer if it cross-validates better and, from the second term on,
    raises `adjusted R^2 = 1 - (1 - R^2)(M - 1)/(M - N - 2)`.
    """
    shapes = np.zeros((max_terms, values.shape[1]), np.int64)
    patterns, pattern_of = np.unique(~np.isnan(values), axis=1, return_inverse=True)
    for n, seen in enumerate(patterns.T):
        series, count = np.flatnonzero(pattern_of.ravel() == n), int(seen.sum())
        if count < 3:
            continue
        table, y = axis.at_levels[:, levels[seen]], values[seen]
        _, error, rss = _best(table, np.zeros((1, 0), np.int64), y[:, series])
        for size in range(1, min(max_terms, max(count - 3, 1), len(axis.shapes) - 1) + 1):
            subsets = axis.shapes.subsets(size)[:_MOST_SUMS]
            best, new_error, new_rss = _best(table, subsets, y[:, series])
            better = new_error < error - _TIE
            if size > 1:
                better &= new_rss / (count - size - 2) < rss / (count - size - 1)
            series, error, rss = series[better], new_error[better], new_rss[better]
            shapes[:size, series] = subsets[best[better]].T
    return shapes


def _best(table: Floats, subsets: Indices, values: Floats) -> tuple[Indices, Floats, Floats]:
    """For each series, the row of `subsets` that cross-validates best, with its error and its RSS."""
    count, series = values.shape
    best, error, rss = np.zeros(series, np.int64), np.full(series, np.inf), np.zeros(series)
    step = max(_CELLS // max(count * series, 1), 1)
    for start in range(0, len(subsets) if series else 0, step):
        columns = table[np.pad(subsets[start : start + step], [(0, 0), (1, 0)])]
        basis = np.linalg.qr(columns.transpose(0, 2, 1)).Q
        residuals = values - basis @ (basis.transpose(0, 2, 1) @ values)
        errors = _left_out_error(values, residuals, (basis**2).sum(axis=2, keepdims=True))
        errors += _TIE * np.arange(start, start + len(errors))[:, None] / len(subsets)
        winner = errors.argmin(axis=0)
        better = np.flatnonzero(errors.min(axis=0) < error)
        best[better], error[better] = start + winner[better], errors[winner[better], better]
        rss[better] = (residuals[winner[better], :, better] ** 2).sum(axis=1)
    return best, error, rss


def _left_out_error(values: Floats, residuals: Floats, leverage: Floats) -> Floats:
    """The SMAPE of predicting each point from the others. Points run along the last axis but one."""
    return np.asarray(smape(values, values - left_out_misses(residuals, leverage)).mean(axis=-2))


def _combine(design: SearchDesign, data: Observations, factors: Indices) -> Indices:
    """(T, P, S) the sum or product of the `factors` (P, S) that cross-validates best."""
    table = partition_table(tuple(design.varied), len(design.axes))
    errors = []
    for n, partition in enumerate(table):
        columns = [np.ones(data.values.shape), *design.columns(partition[:, :, None] * factors)]
        solution = solve(data, columns)
        residuals = (data.values - solution.value(columns)) * data.seen
        errors.append(_left_out_error(data.values, residuals, solution.leverage(columns) * data.seen) + _TIE * n)
    return np.asarray(table[np.argmin(errors, axis=0)].transpose(1, 2, 0) * factors)
