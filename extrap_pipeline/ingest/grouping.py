"""Grouping: of objects by any key, and of long columns by integer keys, with array operations alone."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..profile import Floats, Indices
from ..store.records import Point, Source

Key = TypeVar("Key")
Item = TypeVar("Item")


def grouped(pairs: Iterable[tuple[Key, Item]]) -> dict[Key, list[Item]]:
    """The items of each key. Keys and items keep their order of appearance."""
    groups: dict[Key, list[Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def sources_by_point(sources: Iterable[Source]) -> dict[Point, list[Source]]:
    """The sources that have runs at each point."""
    return grouped((point, source) for source in sources for point in source.named_points())


def sorted_groups(key: Indices) -> tuple[Indices, NDArray[np.bool_]]:
    """The rows in the order of a key from `combined`, and whether each of them is the first with its key.

    Each way gives what a stable sort would, and the first are quickest.
    """
    size, shift = int(key.max(initial=0)) + 1, len(key).bit_length()
    if len(key) <= size <= 2 * len(key):  # a full grid, perhaps, where each row has a slot of its own
        slots: NDArray[Any] = np.full(size, -1, np.int32 if size < 2**31 else np.int64)
        slots[key] = np.arange(len(key), dtype=slots.dtype)
        if np.count_nonzero(filled := slots >= 0) == len(key):
            return slots if filled.all() else slots[filled], np.ones(len(key), bool)
    if size.bit_length() + shift < 63:  # a plain sort is far quicker than a stable one
        order = (key.astype(np.int64) << shift) | np.arange(len(key))
        order.sort()
        order &= (1 << shift) - 1
    else:
        order = np.argsort(key, kind="stable")
    return order, np.diff(key[order], prepend=key.dtype.type(-1)) > 0


def reduce_groups(values: Floats, starts: Indices) -> dict[str, Floats]:
    """Each reduction of the runs of `values` that begin at `starts`."""
    sizes = np.diff(starts, append=len(values))
    total = np.add.reduceat(values, starts)
    active = np.add.reduceat(values != 0, starts, dtype=np.int64)
    median = np.empty(len(starts))
    for size in np.unique(sizes).tolist():
        rows = np.sort(values[starts[sizes == size, None] + np.arange(size)], axis=1)
        median[sizes == size] = (rows[:, (size - 1) // 2] + rows[:, size // 2]) / 2
    return {
        "mean": total / sizes,
        "min": np.minimum.reduceat(values, starts),
        "max": np.maximum.reduceat(values, starts),
        "median": median,
        "sum": total,
        "active_mean": total / np.maximum(active, 1),
        "main_thread": total / sizes,  # each location of a table counts as a process
    }
