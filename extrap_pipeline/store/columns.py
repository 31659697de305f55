"""Long columns: as Arrow arrays, and as integer keys to group by."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..profile import Floats, Indices


def lists(lengths: NDArray[np.integer], values: pa.Array, absent: pa.Array | None = None) -> pa.Array:
    """A column of lists, cut from `values` by their lengths."""
    return pa.ListArray.from_arrays(np.concatenate([[0], lengths.cumsum()]).astype(np.int32), values, mask=absent)


def finite(values: Floats) -> pa.Array:
    """A column in which NaN and infinities are null."""
    return pa.array(values, mask=~np.isfinite(values))


def gathered(column: pa.Array, positions: Indices) -> pa.Array:
    """The values at some positions, and null for -1."""
    return column.take(pa.array(positions, mask=positions < 0))


def grouped(table: pa.Table, keys: Sequence[str], aggregates: Sequence[tuple[str, str]]) -> pa.Table:
    """Arrow's grouping, on one thread so that sums always add in the same order. A result is `COLUMN_FUNCTION`."""
    return table.group_by(list(keys), use_threads=False).aggregate(list(aggregates))


def joined(left: pa.Table, right: pa.Table, keys: Sequence[str]) -> pa.Table:
    """Arrow's inner join, on one thread. `right` should be the smaller table."""
    return left.join(right, list(keys), join_type="inner", use_threads=False)


def dense(column: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sorted distinct values, and each row's position among them.

    Small integers are counted, since Arrow and DuckDB take over twice as long on them in the benchmark `engines`.
    """
    if column.dtype.kind == "i" and len(column) and column.min() >= 0 and column.max() < len(column):
        is_used = np.zeros(column.max() + 1, bool)
        is_used[column] = True
        return np.flatnonzero(is_used), column if is_used.all() else (is_used.cumsum() - 1)[column]
    coded = pa.array(column).dictionary_encode()
    distinct, rank = np.unique(np.asarray(coded.dictionary), return_inverse=True)
    return distinct, rank.astype(np.int32)[np.asarray(coded.indices)]


def combined(*columns: NDArray[np.integer]) -> Indices:
    """One integer per row, from 0 on, that sorts as the columns do together."""
    ranges = [(int(column.min()), int(column.max())) for column in columns] if len(columns[0]) else []
    is_small = math.prod(high - low + 1 + abs(low) for low, high in ranges) < 2**31  # then half the memory will do
    key: NDArray[Any] = np.zeros(len(columns[0]), np.int32 if is_small else np.int64)
    size = 1
    for column, (low, high) in zip(columns, ranges, strict=False):
        if size * (high - low + 1) >= 2**62:
            key, column, size, low, high = dense(key)[1].astype(np.int64), dense(column)[1], len(key), 0, len(key)
        if low < high:
            key *= high - low + 1
            key += column
            if low:
                key -= low
            size *= high - low + 1
    return key


def numbered(*columns: NDArray[np.integer]) -> Indices:
    """For each row of some columns, its place among the distinct rows in their order."""
    return dense(combined(*columns))[1]


def sorted_groups(key: Indices) -> tuple[Indices, NDArray[np.bool_]]:
    """The rows in the stable order of a key from `combined`, and whether each of them is the first with its key.

    In the benchmark `engines`, Arrow's and DuckDB's sorts take over a quarter longer.
    """
    shift = len(key).bit_length()
    if int(key.max(initial=0)).bit_length() + shift < 63:  # each key can carry its row, and a plain sort is quicker
        order = (key.astype(np.int64) << shift) | np.arange(len(key))
        order.sort()
        order &= (1 << shift) - 1
    else:
        order = np.argsort(key, kind="stable")
    return order, np.diff(key[order], prepend=key.dtype.type(-1)) > 0


def run_starts(ordered: NDArray[np.integer]) -> Indices:
    """Where each run of equal keys begins."""
    return np.flatnonzero(np.concatenate([[len(ordered) > 0], ordered[1:] != ordered[:-1]]))
