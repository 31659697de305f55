"""Measurements read back: as long rows, and as the dense blocks that the modeler takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import inverse
from ..profile import Floats, Indices
from ..vocabulary import PARAMETER_PREFIX
from .design import Design, point_positions
from .folder import Store, changed_meanwhile
from .records import Source

BLOCK_CELLS = 4_000_000
_COLUMNS = ("callpath", "metric", "point", "repetition", "value")


@dataclass(frozen=True)
class Series:
    """S call paths of one metric at M points, with up to R repetitions each."""

    paths: CallPaths  # (S,) sorted
    points: Floats  # (M, P) sorted; the columns are the parameters that vary
    values: Floats  # (S, M, R) sorted along R, so NaN for an absent repetition comes last


@dataclass(frozen=True)
class Rows:
    """N measurements under one view. The lists may also name call paths and metrics that have no row."""

    design: Design
    paths: CallPaths  # distinct and sorted
    paradigms: pa.Array  # one per call path, null or empty where unknown
    metrics: Sequence[str]
    callpath: NDArray[np.int32]  # (N,) position in `paths`
    metric: NDArray[np.int32]  # (N,) position in `metrics`
    point: NDArray[np.int32]  # (N,) position in `design.points`
    repetition: Indices  # (N,)
    value: Floats  # (N,)

    @classmethod
    def none(cls, store: Store, design: Design, metrics: Sequence[str]) -> Rows:
        """No rows, with the call paths of a store."""
        tree, codes = store.tree, np.zeros(0, np.int32)
        return cls(design, tree.paths, tree.paradigms, metrics, codes, codes, codes, np.zeros(0, np.int64), np.zeros(0))

    def followed_by(self, others: Iterable[Rows], only: CallPaths | None = None) -> Rows:
        """These rows and then others that have the same lists. Of the others, `only` keeps some call paths."""
        if only is not None:
            is_wanted = self.paths.positions(only) >= 0
            others = (rows.take(is_wanted[rows.callpath]) for rows in others)
        parts = [self, *others]
        return self._with(lambda name: np.concatenate([getattr(part, name) for part in parts]))

    def table(self) -> pa.Table:
        """The five long columns, for Arrow to group and join."""
        return pa.table({name: getattr(self, name) for name in _COLUMNS})

    def with_table(self, table: pa.Table) -> Rows:
        """The same lists, with the long columns of a table."""
        return self._with(lambda name: np.asarray(table[name], getattr(self, name).dtype))

    def _with(self, column: Callable[[str], Any]) -> Rows:
        return replace(self, **{name: column(name) for name in _COLUMNS})

    def take(self, chosen: NDArray[Any]) -> Rows:
        """The rows at these positions, or where this mask is true. The lists stay."""
        if chosen.dtype == bool and chosen.all():
            return self
        return self._with(lambda name: getattr(self, name)[chosen])

    def of_metrics(self, metrics: Sequence[str]) -> Rows:
        """The rows of these metrics, which become the list."""
        number = {name: k for k, name in enumerate(metrics)}
        metric = np.array([number.get(name, -1) for name in self.metrics], np.int32).take(self.metric)
        return replace(self, metrics=metrics, metric=metric).take(metric >= 0)

    def present(self) -> Indices:
        """The positions of the call paths that have a row."""
        return np.flatnonzero(np.bincount(self.callpath, minlength=len(self.paths)))

    def measured(self) -> Indices:
        """The positions of the points that have a row."""
        return np.flatnonzero(np.bincount(self.point, minlength=len(self.design.points)))

    def blocks(self, points: Indices | None = None, cells: float | None = None) -> Iterator[Series]:
        """The rows of one metric as dense blocks of about `cells` values, over `points` or the measured points."""
        points = self.measured() if points is None else points
        present = self.present()
        cell = inverse(present, len(self.paths))[self.callpath] * len(points)
        cell += inverse(points, len(self.design.points))[self.point]
        for part, values in dense_blocks(cell, self.value, len(present), len(points), cells):
            yield Series(self.paths.take(present[part]), self.design.points[points], values)

    def series(self, points: Indices | None = None) -> Series:
        """The rows of one metric as a single dense block."""
        measured = self.design.points[self.measured() if points is None else points]
        empty = Series(self.paths.take(slice(0)), measured, np.zeros((0, len(measured), 1)))
        return next(self.blocks(points, np.inf), empty)


def scan_columns(
    store: Store,
    design: Design,
    metrics: Sequence[str],
    columns_of: Callable[[Source], Sequence[str]],
    files: Iterable[str] | None = None,
) -> Iterator[tuple[Source, Rows, dict[str, Floats]]]:
    """The stored rows of some metrics at the points of a design, one row group at a time, from all files or some.

    Each comes with its input and the stored columns that `columns_of` names for that input, with NaN for null. The
    first of those is the rows' `value`. A row's `callpath` is its node in `store.tree`.
    """
    empty, number = Rows.none(store, design, metrics), {name: k for k, name in enumerate(metrics)}
    for name in store.sources if files is None else files:
        source = store.sources[name]
        wanted, points = source.metrics.keys() & number, source.point_array()
        position = design.position(points).astype(np.int32)
        if not wanted or (position < 0).all():
            continue
        columns, count = columns_of(source), 0
        parameters = [PARAMETER_PREFIX + one for one in source.parameters] if len(points) > 1 else []
        for table in store.tables(name, ["node", "metric", *parameters, "repetition", *columns], wanted):
            coded = table["metric"].combine_chunks()
            metric = np.array([number.get(one, -1) for one in coded.dictionary.to_pylist()], np.int32)[coded.indices]
            point = position.repeat(len(table)) if not parameters else position[_points_of(table, parameters, points)]
            count += int(np.count_nonzero(metric >= 0))
            kept = (metric >= 0) & (point >= 0)
            chosen = slice(None) if kept.all() else kept
            stored = {column: np.asarray(table[column])[chosen] for column in columns}
            callpath, repetition = np.asarray(table["node"])[chosen], np.asarray(table["repetition"])[chosen]
            keys = {"callpath": callpath, "metric": metric[chosen], "point": point[chosen], "repetition": repetition}
            yield source, replace(empty, **keys, value=stored[columns[0]]), stored
        if count != sum(source.metrics[one].rows for one in wanted):
            raise changed_meanwhile(store.measurements_folder / name)


def _points_of(table: pa.Table, parameters: Sequence[str], points: Floats) -> Indices:
    return point_positions(np.column_stack([np.asarray(table[name]) for name in parameters]), points)


def dense_blocks(
    cell: Indices, value: Floats, count: int, width: int, cells: float | None
) -> Iterator[tuple[slice, Floats]]:
    """Ranges of `count` series with their values (S, `width`, R). A row's `cell` is `series * width + point`.

    A block has about `cells` values, or by default `BLOCK_CELLS`. Repetitions are sorted, and absent ones are NaN.
    The rows come in a few sorted runs. In the benchmark `engines`, Arrow and DuckDB take twice as long to merge such.
    """
    cells = cells or BLOCK_CELLS
    if (cell[1:] < cell[:-1]).any():
        order = np.argsort(cell, kind="stable")
        cell, value = cell[order], value[order]
    first = 0
    while first < count:
        window = int(min(cells / width + 1, count - first))
        low, high = np.searchsorted(cell, [first * width, (first + window) * width])
        filled = np.bincount(cell[low:high] - first * width, minlength=window * width)
        deepest = np.maximum.accumulate(np.maximum.reduceat(filled, np.arange(window) * width))
        size = max(int((deepest * np.arange(1, window + 1) * width <= cells).sum()), 1)
        filled, depth = filled[: size * width], max(deepest[size - 1], 1)
        own = value[low : low + filled.sum()]
        if len(own) == len(filled) * depth:
            values = own.reshape(-1, depth).copy()
        else:
            values = np.full((len(filled), depth), np.nan)
            values[np.arange(depth) < filled[:, None]] = own
        values.sort(axis=1)
        yield slice(first, first + size), values.reshape(size, width, depth)
        first += size
