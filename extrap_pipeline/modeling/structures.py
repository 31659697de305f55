"""A first guess at a formula in several parameters: one factor per parameter, and which of them multiply."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from ..profile import Floats, Indices
from .design import SearchDesign
from .observations import Observations
from .one_parameter import LIKELY_PAIRS
from .stats.least_squares import WeightedValues, residual_squares, screen

_MOST_DOUBLED = 4  # parameters; four with two factors each have 80 products
_RIDGE = 1e-12
_MOST_PARTITIONED = 5  # parameters; six have 877 partitions

Partition = tuple[tuple[int, ...], ...]
"""Terms, each as the parameters that it multiplies. No parameter is in two terms, and some may be in none."""


def partitions(parameters: Sequence[int]) -> Iterator[Partition]:
    """All ways to put parameters into terms. With very many: those for up to three, the sum and the product."""
    if len(parameters) > _MOST_PARTITIONED:
        few = (partitions(three) for three in itertools.combinations(parameters, 3))
        yield from dict.fromkeys(itertools.chain(*few, [tuple((k,) for k in parameters), (tuple(parameters),)]))
    elif not parameters:
        yield ()
    else:
        *others, k = parameters
        for terms in partitions(others):
            yield terms
            yield (*terms, (k,))
            yield from ((*terms[:t], (*term, k), *terms[t + 1 :]) for t, term in enumerate(terms))


@lru_cache(maxsize=16)
def partition_table(parameters: tuple[int, ...], count: int) -> Indices:
    """(N, T, P) the partitions of `parameters`, fewest terms first: 1 where a term holds one of `count`."""
    found = sorted(partitions(parameters), key=len)
    table = np.zeros((len(found), len(parameters), count), np.int64)
    for n, terms in enumerate(found):
        for t, term in enumerate(terms):
            table[n, t, list(term)] = 1
    return table


def best_factors(design: SearchDesign, data: Observations, k: int, most: int, log_prior: Floats) -> Indices:
    """(most, S) the one or two shapes that best fit the lines along which only parameter k varies; 0 for none.

    Each line gets its own constant and coefficients, so the result does not depend on whether effects add or multiply.
    Without such lines, the parameter is fitted to all points as if it were the only one.
    """
    axis, lines = design.axes[k], design.lines[k] or [np.arange(len(design.points))]
    parts = [WeightedValues(data.values[line], data.weights[line]) for line in lines]
    counts = np.array([data.seen[line].sum(axis=0) for line in lines])
    dof = np.maximum(counts - 2, 0).sum(axis=0)
    factors, top = np.zeros((most, len(data)), np.int64), np.full(len(data), -np.inf)
    for size in range(1, min(most + 1, len(axis.shapes))):
        subsets = axis.shapes.subsets(size)[: LIKELY_PAIRS if size > 1 else None]
        subsets = subsets[np.isfinite(log_prior[subsets].sum(axis=1)).any(axis=1)]
        tables = axis.at_points[subsets.T]
        rss = sum(
            screen(part, [], list(tables[..., line])).rss if size > 1 else residual_squares(part, tables[0][:, line])
            for line, part in zip(lines, parts, strict=True)
        )
        left = np.maximum(counts - 1 - size, 0).sum(axis=0)
        variance = rss / np.maximum(left, 1) + data.known_noise / 4 + data.resolution
        support = log_prior[subsets].sum(axis=1) - dof / 2 * np.log(variance, dtype=np.float32)
        better = (support.max(axis=0) > top) & ((left > 0) | (size == 1))
        factors[:size, better], top = subsets[support.argmax(axis=0)[better]].T, support.max(axis=0)
    return factors


def with_two_factors(design: SearchDesign, data: Observations, log_priors: Sequence[Floats]) -> Iterator[Indices]:
    """Formulas (room, P, S) with `design.room` down to two terms, in which a parameter may have two different factors.

    All products of the parameters' factors are fitted together, and the least significant is dropped again and again.
    That finds `n / p + log2(p)`, which no chain of single changes leads to.
    """
    if len(design.varied) > _MOST_DOUBLED:
        return
    room, best = design.room, [best_factors(design, data, k, 2, prior) for k, prior in enumerate(log_priors)]
    factors = np.pad(best, [(0, 0), (1, 0), (0, 0)])
    picks = np.array(list(itertools.product(*(range(3 if k in design.varied else 1) for k in range(len(factors))))))[1:]
    products = factors[np.arange(len(factors)), picks]  # (D, P, S)
    alive = ((products > 0) == (picks > 0)[..., None]).all(axis=1).T  # (S, D)
    columns = np.array(design.columns(products * alive.T[:, None]))
    columns -= (np.einsum("dms,ms->ds", columns, data.weights) / data.weight)[:, None]
    columns = np.ascontiguousarray((columns * np.sqrt(data.weights)).transpose(2, 0, 1))
    columns /= np.linalg.norm(columns, axis=2, keepdims=True) + 1e-100
    inverse = np.linalg.inv(columns @ columns.transpose(0, 2, 1) + _RIDGE * np.eye(len(picks)))
    moments = columns @ ((data.values - data.mean) * np.sqrt(data.weights)).T[..., None]
    coefficients, each = (inverse @ moments)[..., 0], np.arange(len(data))
    for size in range(max(alive.sum(axis=1).max(), room), 1, -1):
        if len(series := each[alive.sum(axis=1) > size]):
            pivots = np.diagonal(inverse, axis1=1, axis2=2)[series]
            pivots[pivots < 0.5] = np.inf  # they are at least 1, unless rounding has spoilt a dependent column
            worst = np.where(alive[series], coefficients[series] ** 2 / pivots, np.inf).argmin(axis=1)
            row = inverse[series, worst]
            step = row / pivots[np.arange(len(series)), worst, None]
            coefficients[series] -= step * coefficients[series, worst, None]
            inverse[series] -= step[:, :, None] * row[:, None]
            alive[series, worst] = False
        if size <= room:
            kept = np.argsort(~alive, axis=1, kind="stable")[:, :room].T
            terms = products[kept, :, each] * alive[each, kept][..., None]
            yield np.pad(terms.transpose(0, 2, 1), [(0, room - len(terms)), (0, 0), (0, 0)])
