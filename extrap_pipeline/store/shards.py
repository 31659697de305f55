"""Measurements regrouped by series, so that any of them can be fetched without reading the store again.

The store has one file per run, and the modeler needs all runs of a series. Each row group is read once into a shard
that is sorted by series. Fetching series then costs one search per shard, however many runs there are.

A series' key is `metric * len(tree) + node`, so keys sort by metric and then by call path.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.merging import merge_trees
from ..core.calltree.tree import PathTree
from ..core.settings import View
from ..core.workers import Executor
from ..profile import Floats, Indices
from . import files
from .columns import run_starts, sorted_by
from .derived import Derivation
from .design import Design
from .folder import Store
from .row_groups import find_groups, packed
from .series import Rows, merge_paradigms, read_rows_of
from .sums import are_groups

SHARD_ROWS = 2_000_000
_ROWS_READ_PER_SECOND = 1e7

_Column = NDArray[Any] | Path


@dataclass(frozen=True)
class Shard:
    """Rows that are sorted by series. Each column is in memory, or in a file that all workers see."""

    keys: _Column  # distinct
    starts: _Column  # the first row of each key, and then the number of rows
    point: _Column
    value: _Column

    @classmethod
    def of(cls, key: Indices, point: NDArray[np.int32], value: Floats) -> Shard:
        """A shard in memory, of rows in any order."""
        key, point, value = sorted_by(key, point, value)
        starts = run_starts(key)
        return cls(key[starts], np.append(starts, len(key)), point, value)

    def fetch(self, keys: Indices) -> tuple[Indices, NDArray[np.int32], Floats]:
        """The rows of some sorted keys: the position of each row's key, its point and its value."""
        own, runs = _load(self.keys), run_starts(keys - np.arange(len(keys)))  # keys are mostly consecutive
        first = keys[runs]
        low, high = np.searchsorted(own, [first, first + np.diff(runs, append=len(keys))])
        if not len(place := _spans(low, high - low)):
            return place, np.zeros(0, np.int32), np.zeros(0)
        found = own[place] + np.repeat(runs - first, high - low)
        starts = _load(self.starts)
        begin, end = starts[place], starts[place + 1]
        is_consecutive = place[-1] - place[0] == len(place) - 1
        rows = slice(begin[0], end[-1]) if is_consecutive else _spans(begin, end - begin)
        return np.repeat(found, end - begin), _load(self.point)[rows], _load(self.value)[rows]

    def only(self, keys: Indices) -> Shard:
        """A shard without the other keys' rows, where they would have to be sent to a worker."""
        return self if isinstance(self.value, Path) else gathered([self], keys)


@dataclass(frozen=True)
class Regrouped:
    """K metrics of a store at the M points of a design."""

    design: Design
    metrics: Sequence[str]
    paths: CallPaths  # all nodes of the tree, in order
    paradigms: pa.Array  # one per node
    shards: Sequence[Shard]
    keys: Indices  # of the series that have a row, sorted
    counts: Indices  # the rows of each
    totals: Floats  # (K, M) the sum of all rows but those of groups, and NaN where there is none


@dataclass(frozen=True)
class _Sorted:
    """A shard whose keys still count within its own tree, and the sum of its rows by metric and point."""

    shard: Shard
    tree: PathTree
    paradigms: pa.Array  # one per node
    cells: Indices
    sums: Floats


def gathered(shards: Sequence[Shard], keys: Indices) -> Shard:
    """One shard in memory with the rows that several have of some sorted keys."""
    by_position = Shard.of(*map(np.concatenate, zip(*(shard.fetch(keys) for shard in shards), strict=True)))
    return replace(by_position, keys=keys[_load(by_position.keys)])


def regroup(store: Store, view: View, metrics: Sequence[str], executor: Executor, folder: Path | None) -> Regrouped:
    """Read these metrics once. Several shards go to files in `folder`, and without one they stay in memory."""
    design = Design.of(store, view)
    groups = find_groups(store, design, metrics)
    derivation = Derivation.of(store, view, metrics)
    # The same group of different runs has much the same call paths, so these share a shard.
    packs = packed(sorted(groups, key=lambda group: group.number), lambda group: group.rows, SHARD_ROWS)
    readers = [partial(read_rows_of, store, view, metrics, pack) for pack in packs]
    readers += [partial(derivation.rows, runs) for runs in derivation.packs()]
    stems = [folder / f"shard-{k}" if folder and len(readers) > 1 else None for k in range(len(readers))]
    tasks = [partial(_sort, read, stem) for read, stem in zip(readers, stems, strict=True)]
    seconds = sum(group.rows for group in groups) / _ROWS_READ_PER_SECOND
    results = executor.map(call, tasks, "Regrouping", seconds)
    totals = np.full(len(metrics) * len(design.points), np.nan)
    for result in results:
        totals[result.cells] = np.nan_to_num(totals[result.cells]) + result.sums
    tree, paradigms, shards = _in_one_tree(results, stems)
    results.clear()
    keys, counts = _count(shards)
    paths = CallPaths(tree, np.arange(len(tree)))
    return Regrouped(design, metrics, paths, paradigms, shards, keys, counts, totals.reshape(len(metrics), -1))


def _in_one_tree(results: Sequence[_Sorted], stems: Sequence[Path | None]) -> tuple[PathTree, pa.Array, list[Shard]]:
    """The common tree, the paradigm of each node, and the shards with keys that count in it."""
    tree, numbers = merge_trees([result.tree for result in results])
    shards = []
    for result, new, stem in zip(results, numbers, stems, strict=True):
        metric, node = np.divmod(_load(result.shard.keys), max(len(new), 1))
        shards.append(replace(result.shard, keys=_keep(metric * len(tree) + new[node], stem, "common-keys")))
    paradigms = [(new, result.paradigms) for new, result in zip(numbers, results, strict=True)]
    return tree, merge_paradigms(len(tree), paradigms), shards


def _sort(read: Callable[[], Rows], stem: Path | None) -> _Sorted:
    rows = read()
    tree = rows.paths.tree
    key = rows.metric.astype(np.int64) * len(tree) + rows.paths.nodes.take(rows.callpath)
    cell = rows.metric.astype(np.int64) * len(rows.design.points) + rows.point
    cells = np.flatnonzero(np.bincount(cell))
    is_group = are_groups(rows.paradigms)
    summands = rows.value * ~is_group[rows.callpath] if is_group.any() else rows.value
    sums = np.bincount(cell, summands)[cells].astype(float)
    columns = vars(Shard.of(key, rows.point, rows.value))
    shard = Shard(**{name: _keep(column, stem, name) for name, column in columns.items()})
    return _Sorted(shard, tree, merge_paradigms(len(tree), [(rows.paths.nodes, rows.paradigms)]), cells, sums)


def _count(shards: Sequence[Shard]) -> tuple[Indices, Indices]:
    """The distinct keys and their rows. Shards are merged whenever they outgrow the result, which bounds memory."""
    keys, counts = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for shard in shards:
        keys.append(_load(shard.keys))
        counts.append(np.diff(_load(shard.starts)))
        if shard is shards[-1] or sum(map(len, keys[1:])) > len(keys[0]):
            key, count = sorted_by(np.concatenate(keys), np.concatenate(counts))
            starts = run_starts(key)
            keys, counts = [key[starts]], [np.add.reduceat(count, starts)]
    return keys[0], counts[0]


def _spans(first: Indices, counts: Indices) -> Indices:
    """So many consecutive numbers from each first one on."""
    return np.asarray(np.arange(counts.sum()) + np.repeat(first - (counts.cumsum() - counts), counts))


def _keep(column: NDArray[Any], stem: Path | None, name: str) -> _Column:
    if stem is None:
        return column
    path = stem.with_name(f"{stem.name}-{name}.{column.dtype}")
    with files.reporting_write_errors(path):
        path.write_bytes(np.ascontiguousarray(column).data)
    return path


def _load(column: _Column) -> NDArray[Any]:
    """A file is mapped, and its suffix is its type. `np.load` would spend most of a small fetch on its header."""
    if not isinstance(column, Path):
        return column
    with pa.memory_map(str(column)) as file:
        return np.frombuffer(file.read_buffer(), column.suffix[1:])
