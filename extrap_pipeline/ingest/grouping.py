"""Grouping long columns by integer keys, with array operations alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..profile import Floats, Indices


def dense(column: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """The sorted distinct values, and each row's position among them. Hashing spares the sort of all rows."""
    coded = pa.array(column).dictionary_encode()
    distinct, rank = np.unique(np.asarray(coded.dictionary), return_inverse=True)
    return distinct, rank[np.asarray(coded.indices)]


def combined(*columns: NDArray[np.integer]) -> Indices:
    """One integer per row that sorts as the columns do together."""
    key = np.zeros(len(columns[0]), np.int64)
    for column in columns if len(key) else ():
        low, high = int(column.min()), int(column.max())
        if (int(key.max()) + 1) * (high - low + 1) >= 2**62:
            key, column, low, high = dense(key)[1], dense(column)[1], 0, len(key)
        key *= high - low + 1
        key += column
        key -= low
    return key


@dataclass(frozen=True)
class Groups:
    """Rows in the order of their keys, equal keys in their order of appearance."""

    order: Indices
    starts: Indices  # where each run of equal keys begins in that order

    @classmethod
    def of(cls, key: NDArray[np.integer]) -> Groups:
        """Group rows by a key."""
        shift, low = len(key).bit_length(), int(key.min(initial=0))
        if (int(key.max(initial=0)) - low).bit_length() + shift < 63:  # a plain sort is far quicker than a stable one
            packed = np.sort(((key.astype(np.int64) - low) << shift) | np.arange(len(key)))
            order, ordered = packed & ((1 << shift) - 1), packed >> shift
        else:
            order = np.argsort(key, kind="stable")
            ordered = key[order]
        return cls(order, np.flatnonzero(np.concatenate([[len(key) > 0], ordered[1:] != ordered[:-1]])))

    @property
    def sizes(self) -> Indices:
        """The number of rows in each group."""
        return np.diff(self.starts, append=len(self.order))


def occurrences(key: Indices) -> Indices:
    """For each row, how many rows before it have its key."""
    groups = Groups.of(key)
    result = np.empty(len(key), np.int64)
    result[groups.order] = np.arange(len(key)) - np.repeat(groups.starts, groups.sizes)
    return result


def reduce_groups(values: Floats, groups: Groups) -> dict[str, Floats]:
    """Each reduction of `values`, which are in the groups' order already."""
    starts, sizes = groups.starts, groups.sizes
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
    }
