"""Inclusive and exclusive values in the rows of a table, where any call path may lack some runs."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..profile import Floats, Indices
from ..store.columns import dense, run_starts

_ROUNDING = 1e-9


class Callees:
    """The rows of a table as a call tree. They are sorted by metric, call path and place, which is a run's location."""

    def __init__(self, paths: CallPaths, metric: NDArray[Any], callpath: NDArray[Any], place: Indices) -> None:
        self._caller, self._depth, self._metric, self._callpath = paths.parents(), paths.depths(), metric, callpath
        self._place = place if place.max() < len(place) else dense(place)[1]
        self._shape = int(metric.max()) + 1, len(paths), int(self._place.max()) + 1

    def added(self, value: Floats) -> Floats:
        """Each exclusive value plus all those below it."""
        if self._caller.max() < 0:
            return value
        total = value.copy()
        if np.prod(self._shape, dtype=float) == len(value):  # Each call path has each run, so whole blocks are added.
            grid = total.reshape(self._shape)
            for level in _deepest_first(self._caller, self._depth):
                level = level[np.argsort(self._caller[level], kind="stable")]
                starts = run_starts(self._caller[level])
                grid[:, self._caller[level[starts]]] += np.add.reduceat(grid[:, level], starts, axis=1)
        else:
            caller_row = self._caller_rows()
            for level in _deepest_first(caller_row, self._depth.astype(np.int16)[self._callpath]):
                np.add.at(total, caller_row[level], total[level])
        return total

    def subtracted(self, value: Floats) -> Floats:
        """Each inclusive value less those of its direct callees."""
        own = value - np.bincount(self._caller_rows() + 1, value, len(value) + 1)[1:]
        return np.where(np.abs(own) <= _ROUNDING * np.abs(value), 0.0, own)

    def _caller_rows(self) -> Indices:
        """For each row, that of its caller, or -1. Where the caller lacks this run, its own caller stands in."""
        callpath, (_, callpaths, stride) = self._callpath, self._shape
        cell = (self._metric.astype(np.int64) * callpaths + callpath) * stride + self._place
        found, rows, above = np.full(len(cell), -1), np.arange(len(cell)), self._caller[callpath]
        while (has_caller := above >= 0).any():
            rows, above = rows[has_caller], above[has_caller]
            wanted = cell[rows] + (above - callpath[rows]) * stride
            nearest = np.minimum(np.searchsorted(cell, wanted), len(cell) - 1)
            is_hit = cell[nearest] == wanted
            found[rows[is_hit]] = nearest[is_hit]
            rows, above = rows[~is_hit], self._caller[above[~is_hit]]
        return found


def _deepest_first(caller: Indices, depth: NDArray[Any]) -> list[Indices]:
    """The positions that have a caller, level by level."""
    called = np.flatnonzero(caller >= 0)
    called = called[np.argsort(-depth[called], kind="stable")]
    return np.split(called, np.flatnonzero(np.diff(depth[called])) + 1)
