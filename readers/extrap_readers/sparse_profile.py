"""Parts of a `Profile` for formats that list their values one by one and name no paradigms."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import CallTree, Floats, Indices, Locations, Samples, escape
from extrap_pipeline.vocabulary import MPI_CALL

from .decoding import read_text
from .rows import RowCollector

COPY_AGAIN = "Copy the file again, or repeat the run."
MOST_TEXT_BYTES = 1 << 30
MOST_NODES = 5_000_000
MERGES: dict[str, tuple[np.ufunc, float]] = {"sum": (np.add, 0.0), "min": (np.fmin, np.nan), "max": (np.fmax, np.nan)}
"""For each `Metric.combine`, what merges two values, and what a cell without a value holds."""


def read_profile_text(path: Path) -> str:
    """The text of a profile, within the limit on its size."""
    return read_text(path, MOST_TEXT_BYTES)


class TreeBuilder:
    """Collects a call tree from lists of names, the outermost first."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._nodes: dict[tuple[int, str], int] = {}

    def node(self, names: Sequence[str]) -> int:
        """The node at the end of a call path."""
        node = -1
        for name in names:
            node = self.child(node, name)
        return node

    def child(self, parent: int, name: str) -> int:
        """The node of this name below a node, or below -1 for a root."""
        node = self._nodes.setdefault((parent, name), len(self._nodes))
        if node >= MOST_NODES:
            raise InputError(self._path, f"It has over {MOST_NODES:,} call paths, the limit", "Record less detail.")
        return node

    def build(self) -> CallTree:
        """The tree of all call paths so far."""
        return call_tree([name for _, name in self._nodes], [parent for parent, _ in self._nodes])


class SparseRows:
    """Rows of `width` columns from entries (node, column, value). Entries of one cell merge by `combine`.

    A cell without an entry is 0 in a sum, and NaN in a minimum or maximum, where 0 could win.
    """

    def __init__(
        self, nodes: ArrayLike, columns: ArrayLike, values: ArrayLike, width: int, combine: str = "sum"
    ) -> None:
        order = np.argsort(nodes, kind="stable")
        self._nodes, self._columns, self._values = (np.asarray(part)[order] for part in (nodes, columns, values))
        self._width = width
        self._merge, self._empty = MERGES[combine]

    def __call__(self, nodes: Indices) -> Floats:
        wanted = nodes.astype(self._nodes.dtype)
        starts = np.searchsorted(self._nodes, wanted, "left")
        counts = np.searchsorted(self._nodes, wanted, "right") - starts
        shape = len(nodes), self._width
        if not counts.any():
            return np.broadcast_to(self._empty, shape)
        entries = np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)
        cells = np.repeat(np.arange(len(nodes)) * self._width, counts) + self._columns[entries]
        rows = np.full(shape, self._empty)
        self._merge.at(rows.reshape(-1), cells, self._values[entries])
        return rows


def flat_samples(path: Path, metrics: Mapping[str, Mapping[str, float]]) -> Samples:
    """One run without a call tree, from the values of each metric by function. The first metric is the main one."""
    functions = list(dict.fromkeys(function for values in metrics.values() for function in values))
    rows = RowCollector(path)
    for metric, values in metrics.items():
        for function in functions:
            rows.add(escape(function), metric, [], [values.get(function, 0)], "s" if metric == "time" else "")
    return rows.samples(main_metric=next(iter(metrics)))


def call_tree(names: Sequence[str], parents: Sequence[int]) -> CallTree:
    """The tree in which MPI's functions, and all that they call, have the paradigm `mpi`."""
    calls = set(filter(re.compile(MPI_CALL).match, set(names)))
    paradigms: list[str] = []
    for name, parent in zip(names, parents, strict=True):
        paradigms.append("mpi" if name in calls else paradigms[parent] if parent >= 0 else "")
    return CallTree(names, np.array(parents, np.int64), paradigms)


def locations(ranks: Sequence[int], is_thread: Sequence[bool] | None = None) -> Locations:
    """Locations from plain lists. Without `is_thread`, all are threads."""
    return Locations(np.array(ranks, np.int64), np.array(is_thread or [True] * len(ranks), bool))
