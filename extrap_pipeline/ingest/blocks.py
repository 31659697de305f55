"""A call tree cut into blocks of rows, and the conversion between exclusive and inclusive values block by block.

A block is a range of call paths in pre-order. Blocks are visited from the last to the first, so a path's children
are in its own block or in one that is done. What a finished block owes to parents outside it waits as one row per
parent. Only ancestors of the current block can be waiting, so memory does not grow with the size of the tree.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..profile import Indices
from ..store.columns import run_starts
from .callpaths import MergedTree

Rows = NDArray[Any]
"""Values shaped (call paths, locations), as float64 or int64. A single column stands for equal ones."""


@dataclass(frozen=True)
class Family:
    """Callers that one array operation serves: they have the same height and equally many callees in the block."""

    callers: slice  # of the block's `inner` rows
    callees: Indices  # (callees of each, callers) rows of the block
    subtrees: Indices  # the same, but an inner row is replaced by the row that holds its inclusive values


@dataclass(frozen=True)
class Block:
    """The call paths from `start` to `stop`. Rows count from `start`."""

    start: int
    stop: int
    nodes: Indices
    """The first call node of each row."""
    twins: Indices
    """The other call nodes of these paths, ordered by `twin_rows`, the rows that they merge into."""
    twin_rows: Indices
    inner: Indices
    """The rows that are not leaves, lowest first. Only there do inclusive and exclusive values differ."""
    families: list[Family]
    """In the order of `inner`, so that a row is a caller before it is a callee."""
    exports: list[tuple[int, Indices, Indices]]
    """Each caller in an earlier block, with its callees in this one and their subtrees, as in `Family`."""
    place: Indices
    """For each row, its position in `inner`, or -1."""


def cut_into_blocks(tree: MergedTree, rows: int) -> list[Block]:
    """Blocks of at most `rows` call paths, in the order in which to visit them."""
    count = len(tree.parents)
    nodes = np.argsort(tree.path_of_node, kind="stable")
    paths = tree.path_of_node[nodes]
    is_first = np.diff(paths, prepend=-1) > 0
    firsts, twins, twin_paths = nodes[is_first], nodes[~is_first], paths[~is_first]
    blocks = []
    for start in reversed(range(0, count, rows)):
        stop = min(start + rows, count)
        low, high = np.searchsorted(twin_paths, (start, stop))
        parents = tree.parents[start:stop]
        inner, families, subtree = _families(parents - start, tree.heights[start:stop])
        outside = np.flatnonzero((parents >= 0) & (parents < start))
        exports = [
            (int(parents[outside[run.start]]), outside[run], subtree[outside[run]]) for run in _runs(parents[outside])
        ]
        own = firsts[start:stop], twins[low:high], twin_paths[low:high] - start
        blocks.append(Block(start, stop, *own, inner, families, exports, np.maximum(subtree - len(subtree), -1)))
    return blocks


def _families(parents: Indices, heights: Indices) -> tuple[Indices, list[Family], Indices]:
    """The inner rows, their families, and each row's subtree: itself for a leaf, and else a row after the block."""
    callees = np.flatnonzero(parents >= 0)
    sizes = np.bincount(parents[callees], minlength=len(parents))
    inner = np.flatnonzero(heights)
    kinds = heights[inner] * len(parents) + sizes[inner]
    order = np.argsort(kinds, kind="stable")
    inner, subtree = inner[order], np.arange(len(parents))
    subtree[inner] = len(parents) + np.arange(len(inner))
    callees = callees[np.argsort(subtree[parents[callees]], kind="stable")]
    families, first = [], 0
    for run in _runs(kinds[order]):
        shape = run.stop - run.start, int(sizes[inner[run.start]])
        if shape[1]:
            members = callees[first : (first := first + shape[0] * shape[1])].reshape(shape).T
            families.append(Family(run, members, subtree[members]))
    return inner, families, subtree


def _runs(keys: Indices) -> list[slice]:
    """The ranges of equal keys."""
    edges = [*run_starts(keys).tolist(), len(keys)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


class Converter:
    """Converts one metric. Give it each block in turn. `combine` merges two values: add, fmin or fmax.

    Both ways return only the block's `inner` rows.
    """

    def __init__(self, combine: np.ufunc) -> None:
        self._combine = combine
        self._waiting: dict[int, Rows] = {}

    def to_inclusive(self, block: Block, exclusive: Rows) -> Rows:
        """Each row combined with all rows of its subtree."""
        due, width = self._due(block, exclusive)
        values = np.empty((len(exclusive) + len(block.inner), width), exclusive.dtype)
        values[: len(exclusive)] = exclusive
        inner = values[len(exclusive) :]
        values[: len(exclusive)].take(block.inner, axis=0, out=inner, mode="clip")
        for place, callees in due.items():
            self._combine(inner[place], callees, out=inner[place])
        for family in block.families:
            callers = inner[family.callers]
            self._combine(callers, self._gather(values, family.subtrees), out=callers)
        for caller, _, subtrees in block.exports:
            self._export(caller, self._gather(values, subtrees))
        return inner

    def to_exclusive(self, block: Block, inclusive: Rows) -> Rows:
        """Each row minus the rows of its callees."""
        due, width = self._due(block, inclusive)
        inner = inclusive.take(block.inner, axis=0)
        inner = inner if width == inner.shape[1] else inner.repeat(width, axis=1)
        for place, callees in due.items():
            inner[place] -= callees
        for family in block.families:
            inner[family.callers] -= self._gather(inclusive, family.callees)
        for caller, callees, _ in block.exports:
            self._export(caller, self._gather(inclusive, callees))
        return inner

    def _due(self, block: Block, stored: Rows) -> tuple[dict[int, Rows], int]:
        """What finished blocks owe to this one's inner rows, and the columns that are needed with it."""
        paths = [path for path in self._waiting if path >= block.start]
        due = {int(block.place[path - block.start]): self._waiting.pop(path) for path in paths}
        return due, max([stored.shape[1], *map(len, due.values())])

    def _gather(self, values: Rows, callees: Indices) -> Rows:
        rows = values.take(callees, axis=0)
        combined: Rows = rows[0] if len(rows) == 1 else self._combine.reduce(rows)
        return combined

    def _export(self, caller: int, row: Rows) -> None:
        self._waiting[caller] = self._combine(self._waiting[caller], row) if caller in self._waiting else row
