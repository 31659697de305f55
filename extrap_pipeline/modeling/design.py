"""The measured points, and what follows from them alone. All series of a batch share this."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from ..core.pmnf.layout import origin
from ..core.settings import ModelSettings
from ..profile import Floats, Indices
from .axis import Axis
from .curves import COARSE, FINE, Curves
from .priors import Tuning
from .shapes import usable_shapes

MOST_NODES = 8
_MOST_LINES = 3
_CONFOUNDED = 0.995


@dataclass(frozen=True)
class SearchDesign:
    """M different points of P parameters."""

    points: Floats  # (M, P)
    axes: tuple[Axis, ...]
    settings: ModelSettings

    @classmethod
    def of(cls, points: Floats, settings: ModelSettings, sizes: Iterable[int] = ()) -> SearchDesign:
        """The design of `points`, with the search space of the `settings`. Parameters are counts, but for `sizes`."""
        return _design(np.ascontiguousarray(points, dtype=float).tobytes(), points.shape, settings, tuple(sizes))

    @cached_property
    def room(self) -> int:
        """The most terms that a formula can have: one per parameter, and the further ones that the settings allow."""
        return self.settings.max_terms + max(len(self.axes) - 1, 0)

    @cached_property
    def confounded(self) -> list[tuple[int, int]]:
        """The `confounded_pairs` of the points."""
        return confounded_pairs(self.points)

    @cached_property
    def walked(self) -> list[int]:
        """The parameters along which a random walk can be seen. Of two that move together, that is the first."""
        return [k for k in self.varied if all(k != second for _, second in self.confounded)]

    @cached_property
    def curves(self) -> dict[int, Curves]:
        """The hypotheses under a random walk, for each of the `walked` parameters."""
        grid = FINE if len(self.walked) == 1 else COARSE
        return {k: Curves.of(self.axes[k], grid, self.settings.max_terms) for k in self.walked}

    @cached_property
    def sizes(self) -> list[int]:
        """Those of the `walked` parameters that are sizes of the problem."""
        return [k for k in self.walked if self.axes[k].tuning.is_size]

    @cached_property
    def depth(self) -> Floats:
        """(M,) how far each point is below the largest run. Each parameter adds up to 1."""
        return sum(
            (axis.positions[axis.level_of] / (axis.positions[0] or 1) for axis in self.axes), np.zeros(len(self.points))
        )

    @cached_property
    def varied(self) -> list[int]:
        """The parameters that can enter a formula."""
        return [k for k, axis in enumerate(self.axes) if len(axis.shapes) > 1]

    @cached_property
    def lines(self) -> list[list[Indices]]:
        """For each parameter, a few long lines of points that differ in it alone. The highest comes first."""
        lines = []
        for k in range(len(self.axes)):
            others = np.delete(self.points, k, axis=1)
            _, line_of, lengths = np.unique(others, axis=0, return_inverse=True, return_counts=True)
            longest = np.flatnonzero(lengths >= max(lengths.max() - 1, 3))[::-1]
            chosen = np.linspace(0, len(longest) - 1, min(len(longest), _MOST_LINES)).astype(int)
            lines.append([np.flatnonzero(line_of == line) for line in longest[chosen]])
        return lines

    def columns(self, terms: Indices, along: int | None = None, table: Floats | None = None) -> list[Floats]:
        """The value of each of T terms for each of S series, as T arrays (M, S).

        `terms` (T, P, S) holds a shape per parameter. A term without any factor is unused, and its column is 0.
        With `along` and a `table` (H, Q) of that parameter's shapes, the arrays are (Q, S): the terms at those values
        of that parameter, with all other parameters at their largest.
        """
        tables = [(axis.at_levels, axis.level_of) for axis in self.axes]
        if table is not None:
            whole = np.arange(table.shape[1])
            tables = [(table, whole) if k == along else (own, np.array([-1])) for k, (own, _) in enumerate(tables)]
        size = len(self.points) if table is None else table.shape[1]
        columns = []
        for term in terms:
            used = np.flatnonzero(term.any(axis=1))
            column = term.any(axis=0)[None].astype(float)
            for k in used:
                factor, rows = tables[k][0].T.take(term[k], axis=1), tables[k][1]
                column = (column * factor).take(rows, axis=0) if k == used[0] else column * factor.take(rows, axis=0)
            columns.append(np.broadcast_to(column, (size, term.shape[1])))
        return columns


@lru_cache(maxsize=8)
def _design(raw: bytes, shape: tuple[int, ...], settings: ModelSettings, sizes: tuple[int, ...]) -> SearchDesign:
    """Designs are kept, as each builds tables that cost more than fitting a few series does."""
    points = np.frombuffer(raw).reshape(shape)
    columns = [np.unique(column, return_inverse=True) for column in points.T]
    # Scattered points have as many levels as points, and cannot tell that many steps apart.
    determined = 1 + sum(min(len(levels), MOST_NODES) - 1 for levels, _ in columns) <= len(points)
    on_levels = determined and (len(columns) == 1 or all(len(levels) < len(points) for levels, _ in columns))
    most_nodes = MOST_NODES if on_levels else min(max(len(points) // (3 * len(columns)) + 1, 2), MOST_NODES)
    axes = (
        Axis(levels, level_of, usable_shapes(levels, settings), Tuning.of(k in sizes), most_nodes)
        for k, (levels, level_of) in enumerate(columns)
    )
    return SearchDesign(points, tuple(axes), settings)


def in_order(points: Floats) -> Indices:
    """The order of points (M, P) that designs have: by the first parameter, then by the second."""
    return np.lexsort(points.T[::-1]) if points.shape[1] else np.arange(len(points))


def confounded_pairs(points: Floats) -> list[tuple[int, int]]:
    """The pairs of parameters whose effects the points (M, P) cannot tell apart.

    That is so where one rises or falls strictly with the other, or where their logarithms are all but perfectly
    correlated once the other parameters are accounted for, as in `n = p * size`.
    """
    varied = [k for k, column in enumerate(points.T) if len(column) and column.min() < column.max()]
    if len(varied) < 2:
        return []
    values = points[:, varied]
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in values.T])
    logs = np.log(values - origin(values.min(axis=0), values.max(axis=0)))
    precision = np.linalg.inv(np.corrcoef(logs.T) + 1e-9 * np.eye(len(varied)))
    partial = np.abs(precision) / np.sqrt(np.outer(np.diag(precision), np.diag(precision)))
    in_step = np.abs(np.corrcoef(ranks)) > 1 - 1e-9
    pairs = itertools.combinations(range(len(varied)), 2)
    return [(varied[a], varied[b]) for a, b in pairs if in_step[a, b] or partial[a, b] > _CONFOUNDED]
