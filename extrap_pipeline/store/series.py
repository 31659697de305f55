"""Reading measurements back: as long rows, and as the dense blocks that the modeler takes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import inverse
from ..core.settings import View
from ..profile import Floats, Indices
from ..vocabulary import PARAMETER_PREFIX
from . import files
from .columns import sorted_by
from .design import Design, locate
from .folder import Store
from .memory import MemoryStore
from .row_groups import RowGroup, find_groups, paths_of
from .views import needed_columns, require_columns, values_under

BLOCK_CELLS = 4_000_000
_ROW_COLUMNS = ("callpath", "metric", "point", "repetition", "value")


@dataclass(frozen=True)
class Series:
    """S call paths of one metric at M points, with up to R repetitions each."""

    paths: CallPaths  # (S,) sorted
    paradigms: pa.Array  # (S,) null or empty where unknown
    points: Floats  # (M, P) sorted; the columns are the parameters that vary
    values: Floats  # (S, M, R) sorted along R, so NaN for an absent repetition comes last


@dataclass(frozen=True)
class Rows:
    """N measurements under one view."""

    design: Design
    paths: CallPaths  # distinct, and sorted except in what `scan` gives
    paradigms: pa.Array  # one per call path
    metrics: Sequence[str]
    callpath: NDArray[np.int32]  # (N,) position in `paths`
    metric: NDArray[np.int32]  # (N,) position in `metrics`
    point: NDArray[np.int32]  # (N,) position in `design.points`
    repetition: Indices  # (N,)
    value: Floats  # (N,)

    def take(self, chosen: NDArray[Any]) -> Rows:
        """The rows at these positions, or where this mask is true. The lists of names stay."""
        if chosen.dtype == bool and chosen.all():
            return self
        return replace(self, **{name: getattr(self, name)[chosen] for name in _ROW_COLUMNS})

    def of_paths(self, wanted: CallPaths | None) -> Rows:
        """The rows of the wanted call paths, or of all. The others leave the list."""
        if wanted is None or (chosen := self.paths.positions(wanted) >= 0).all():
            return self
        rows, place = self.take(chosen[self.callpath]), chosen.cumsum(dtype=np.int32) - 1
        paths, paradigms = self.paths.take(chosen), self.paradigms.filter(chosen)
        return replace(rows, paths=paths, paradigms=paradigms, callpath=place[rows.callpath])

    def of_metrics(self, metrics: Sequence[str]) -> Rows:
        """The rows of these metrics, which become the list."""
        if self.metrics == metrics:
            return self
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
            chosen = present[part]
            yield Series(self.paths.take(chosen), self.paradigms.take(chosen), self.design.points[points], values)

    def series(self, points: Indices | None = None) -> Series:
        """The rows of one metric as a single dense block."""
        measured = self.design.points[self.measured() if points is None else points]
        empty = Series(self.paths.take(slice(0)), self.paradigms[:0], measured, np.zeros((0, len(measured), 1)))
        return next(self.blocks(points, np.inf), empty)


def dense_blocks(
    cell: Indices, value: Floats, count: int, width: int, cells: float | None
) -> Iterator[tuple[slice, Floats]]:
    """Ranges of `count` series with their values (S, `width`, R). A row's `cell` is `series * width + point`.

    A block has about `cells` values, or by default `BLOCK_CELLS`. Repetitions are sorted, and absent ones are NaN.
    """
    cells = cells or BLOCK_CELLS
    cell, value = sorted_by(cell, value)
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


def read_rows(store: Store, view: View, metrics: Sequence[str], callpaths: CallPaths | None = None) -> Rows:
    """The rows of some metrics, and optionally only some call paths. Other columns and row groups are not read."""
    wanted = None if callpaths is None else callpaths.pruned()
    return read_rows_of(store, view, metrics, find_groups(store, Design.of(store, view), metrics, wanted), wanted)


def read_rows_of(
    store: Store, view: View, metrics: Sequence[str], groups: Sequence[RowGroup], wanted: CallPaths | None = None
) -> Rows:
    """`read_rows` of some row groups."""
    is_wanted = cache(lambda paths: paths.positions(wanted) >= 0)  # runs mostly share their list of call paths
    parts = []
    for rows in scan(store, view, metrics, groups):
        keep = np.isfinite(rows.value)
        if wanted is not None and len(wanted) < len(rows.paths):  # a longer list is looked at once, at the end
            keep &= is_wanted(rows.paths).take(rows.callpath)
        parts.append(rows.take(keep))
    return joined(parts or [_no_rows(Design.of(store, view))], metrics).of_paths(wanted)


def scan(store: Store, view: View, metrics: Sequence[str], groups: Sequence[RowGroup]) -> Iterator[Rows]:
    """The rows of some metrics under a view, one row group at a time. Values that are not finite are among them."""
    design = Design.of(store, view)
    require_columns(store, view)
    for name, own in groupby(sorted(groups, key=lambda group: group.file), key=lambda group: group.file):
        source = store.sources[name]
        for rows, stored in _read_groups(store, design, name, own, needed_columns(source, view)):
            value = values_under(view, source, design, stored, rows.metrics, rows.metric, rows.point)
            yield replace(rows, value=value).take(rows.point >= 0).of_metrics(metrics)


def joined(parts: Sequence[Rows], metrics: Sequence[str]) -> Rows:
    """The rows that one or more parts have of these metrics, with common lists of names."""
    lists = {part.paths: part.paradigms for part in parts}
    every = CallPaths.concat(list(lists))
    paths = every.unique()
    place = inverse(paths.nodes, len(paths.tree)).astype(np.int32)[every.nodes]
    places = dict(zip(lists, np.split(place, np.cumsum([len(own) for own in lists])[:-1]), strict=True))
    paradigms = merge_paradigms(len(paths), [(places[own], known) for own, known in lists.items()])
    parts = [replace(part, callpath=places[part.paths].take(part.callpath)).of_metrics(metrics) for part in parts]
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _ROW_COLUMNS}
    return Rows(parts[0].design, paths, paradigms, list(metrics), **columns)


def merge_paradigms(size: int, lists: Sequence[tuple[NDArray[Any], pa.Array]]) -> pa.Array:
    """The paradigm of each of `size` call paths, from lists of positions and what is known about them."""
    known = [(rows[np.asarray(own.is_valid())], own.drop_null()) for rows, own in lists if own.null_count < len(own)]
    if not known:
        return pa.nulls(size, pa.string())
    example = inverse(np.concatenate([rows for rows, _ in known]), size)
    return pa.concat_arrays([own for _, own in known]).take(pa.array(example, mask=example < 0))


def _read_groups(
    store: Store, design: Design, name: str, groups: Iterable[RowGroup], columns: Sequence[str]
) -> Iterator[tuple[Rows, dict[str, Floats]]]:
    """Some row groups of one file, with the values of some columns. A point that is sliced away is -1."""
    source = store.sources[name]
    points = source.point_array()
    position = design.position(points).astype(np.int32)
    if isinstance(store, MemoryStore):
        rows, unknown = store.rows, pa.nulls(len(store.rows.paths), pa.string())
        keys = rows.callpath.astype(np.int32), rows.metric.astype(np.int32), position[rows.point], rows.repetition
        stored = {column: rows.values[column] for column in columns}
        yield Rows(design, rows.paths, unknown, rows.metrics, *keys, stored[columns[0]]), stored
        return
    parameters = [PARAMETER_PREFIX + name for name in source.parameters] if len(points) > 1 else []
    with files.reading_parquet(store.measurements_folder / name, ("callpath", "metric", "paradigm")) as file:
        for group in groups:
            table = file.read_row_group(
                group.number, ["metric", *parameters, "repetition", *columns], use_threads=False
            )
            own, metric = paths_of(file, group.number), table["metric"].combine_chunks()
            point = position.take(locate([np.asarray(table[name]) for name in parameters], points, len(table)))
            codes = np.array(metric.indices)  # a copy, since Arrow's pool is slow to give memory back
            keys = own.row, codes, point, np.asarray(table["repetition"])
            stored = {column: np.asarray(table[column]) for column in columns}
            yield Rows(design, own.paths, own.paradigms, metric.dictionary.tolist(), *keys, stored[columns[0]]), stored


def _no_rows(design: Design) -> Rows:
    none = np.zeros(0, np.int32)
    return Rows(design, CallPaths.concat([]), pa.nulls(0), [], none, none, none, np.zeros(0, np.int64), np.zeros(0))
