"""A first guess at a formula in several parameters: one factor per parameter, and which of them multiply."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..pmnf.formulas import Floats
from .design import Design
from .evidence import evidence
from .least_squares import screen, solve_normal_equations
from .noise import Observations
from .shapes import Indices

_MOST_PARTITIONED = 5  # parameters; six have 877 partitions

Partition = tuple[tuple[int, ...], ...]
"""Terms, each as the parameters that it multiplies. No parameter is in two terms, and some may be in none."""


def partitions(parameters: Sequence[int]) -> Iterator[Partition]:
    """All ways to put parameters into terms. With very many parameters: just the plain sum, the product and each alone."""
    if len(parameters) > _MOST_PARTITIONED:
        yield from [(), tuple((k,) for k in parameters), (tuple(parameters),), *(((k,),) for k in parameters)]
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
    """(N, T, P) the partitions of `parameters`, fewest terms first: 1 where a term holds a parameter, of `count` in all."""
    found = sorted(partitions(parameters), key=len)
    table = np.zeros((len(found), len(parameters), count), np.int64)
    for n, terms in enumerate(found):
        for t, term in enumerate(terms):
            table[n, t, list(term)] = 1
    return table


def best_factors(design: Design, data: Observations) -> Indices:
    """(P, S) for each parameter, the shape that best fits the lines along which only it varies.

    Each line gets its own constant and coefficient, so the result does not depend on whether effects add or multiply.
    Without such lines, the parameter is fitted to all points as if it were the only one.
    """
    factors = np.zeros((len(design.axes), len(data)), np.int64)
    for k in design.varied:
        table = design.axes[k].at_points[1:]
        rss, dof = np.zeros((len(table), len(data))), np.zeros(len(data))
        for line in design.lines[k] or [np.arange(len(design.points))]:
            part = replace(data, values=data.values[line], weights=data.weights[line])
            rss += screen(part, [], [table[:, line]]).rss
            dof += np.maximum(part.count - 2, 0)
        rss += dof * data.noise * data.repeated / 4 + data.resolution
        factors[k] = 1 + (design.axes[k].shapes.log_prior[1:, None] - dof / 2 * np.log(rss)).argmax(axis=0)
    return factors


def rank_partitions(design: Design, data: Observations, factors: Indices) -> tuple[Indices, Floats]:
    """The table of partitions (N, T, P), and the evidence (N, S) for each when it combines the `factors` (P, S)."""
    table = partition_table(tuple(design.varied), len(design.axes))
    products, which = np.unique(table.reshape(-1, table.shape[2]), axis=0, return_inverse=True)
    which = which.reshape(table.shape[:2])
    columns = np.array(design.columns(products[:, :, None] * factors))
    means = np.einsum("ams,ms->as", columns, data.weights) / data.weight
    columns -= means[:, None]
    moments = np.einsum("ams,ms->as", columns, data.pull)
    columns *= np.sqrt(data.weights)
    gram = np.zeros((len(products), len(products), len(data)))
    for a, b in itertools.combinations_with_replacement(range(1, len(products)), 2):
        if a == b or not products[a] @ products[b]:
            gram[a, b] = gram[b, a] = np.einsum("ms,ms->s", columns[a], columns[b])

    sizes = table.any(axis=2).sum(axis=1)
    priors = np.array([axis.shapes.log_prior[shapes] for axis, shapes in zip(design.axes, factors, strict=True)])
    log_prior = table.sum(axis=1) @ priors - 1e-4 * np.arange(len(table))[:, None]  # ties go to the earlier partition
    support = np.empty(log_prior.shape)
    for size in np.unique(sizes).tolist():
        used = which[sizes == size, :size].T
        fits = solve_normal_equations(
            data,
            [[gram[a, b] for b in used[: i + 1]] for i, a in enumerate(used)],
            [moments[a] for a in used],
            [means[a] for a in used],
            [gram[a, a] + data.weight * means[a] ** 2 for a in used],
        )
        support[sizes == size] = evidence(data, fits, size, log_prior[sizes == size])
    return table, support
