"""Measurements regrouped by series, so that any of them can be fetched without reading the store again.

The store has one file per run, and the modeler needs all runs of a series. Arrow sorts the rows, a few million at a
time, into shards. The key of a series is `metric * len(paths) + callpath`, and a row's cell is `key * points + point`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..core.atomic import reporting_write_errors
from ..core.calltree.tree import inverse
from ..profile import Floats, Indices
from ..store.rows import Rows, dense_blocks
from ..store.sums import are_groups, packed

SHARD_ROWS = 2_000_000


@dataclass(frozen=True)
class Regrouped:
    """K metrics of N call paths at the M points of a design. It is small enough to be sent to each worker."""

    metrics: Sequence[str]
    size: int  # N
    totals: Floats  # (K, M) the sum of all rows but those of groups, and NaN where there is none
    shards: Sequence[pa.Table | Path]  # with the columns `cell` and `value`, in the order of the cells

    @classmethod
    def of(cls, lists: Rows, parts: Iterable[Rows], folder: Path | None) -> Regrouped:
        """Regroup rows that all have the same lists. The shards go to `folder`, and without one they stay in memory."""
        size, width, is_group = len(lists.paths), len(lists.design.points), are_groups(lists.paradigms)
        sums, counts = np.zeros((2, len(lists.metrics) * width))
        shards: list[pa.Table | Path] = []
        for pack in packed(parts, lambda rows: len(rows.value), SHARD_ROWS):
            tables = []
            for rows in pack:
                place, key = rows.metric * width + rows.point, rows.metric * np.int64(size) + rows.callpath
                # In the benchmark `engines`, Arrow and DuckDB take half as long again for these few large sums.
                sums += np.bincount(place, np.where(is_group[rows.callpath], 0, rows.value), len(sums))
                counts += np.bincount(place, minlength=len(sums))
                tables.append(pa.table({"cell": key * width + rows.point, "value": rows.value}))
            shard = pa.concat_tables(tables).combine_chunks().sort_by("cell")
            shards.append(shard if folder is None else spilled(shard, folder / f"shard-{len(shards)}.arrow"))
        return cls(lists.metrics, size, np.where(counts > 0, sums, np.nan).reshape(-1, width), shards)

    def keys(self, metric: str, callpaths: NDArray[np.integer]) -> Indices:
        """The keys of some call paths in one metric."""
        return self.metrics.index(metric) * np.int64(self.size) + callpaths

    def counts(self, metric: str) -> Indices:
        """How many rows each call path has of a metric."""
        first, counts = self.metrics.index(metric) * self.size, np.zeros(self.size, np.int64)
        width = self.totals.shape[1]
        for cell, _ in self._arrays():
            low, high = np.searchsorted(cell, [first * width, (first + self.size) * width])
            np.add.at(counts, cell[low:high] // width - first, 1)
        return counts

    def blocks(self, keys: Indices, points: Indices, cells: float | None = None) -> Iterator[tuple[slice, Floats]]:
        """The series with some sorted keys at some points of the design, as `dense_blocks` gives them."""
        width, places, values = self.totals.shape[1], [keys[:0]], [np.zeros(0)]
        column_of = inverse(points, width)
        for cell, value in self._arrays():
            wanted = np.arange(*np.searchsorted(keys, [cell[0] // width, cell[-1] // width + 1]))
            low, high = np.searchsorted(cell, [keys[wanted] * width, (keys[wanted] + 1) * width])
            lengths = high - low
            rows = np.arange(lengths.sum()) + np.repeat(high - lengths.cumsum(), lengths)
            column = column_of[cell[rows] % width]
            places.append((np.repeat(wanted, lengths) * len(points) + column)[column >= 0])
            values.append(value[rows[column >= 0]])
        return dense_blocks(np.concatenate(places), np.concatenate(values), len(keys), len(points), cells)

    def _arrays(self) -> Iterator[tuple[Indices, Floats]]:
        """The cells and values of one shard at a time, so that the pages of the others take no memory."""
        for shard in filter(len, map(loaded, self.shards)):
            yield shard["cell"].chunk(0).to_numpy(), shard["value"].chunk(0).to_numpy()


def spilled(table: pa.Table, path: Path) -> Path:
    """Put a table into a file that all workers see."""
    with reporting_write_errors(path), pa.ipc.new_stream(str(path), table.schema) as stream:
        stream.write_table(table)
    return path


def loaded(table: pa.Table | Path) -> pa.Table:
    """A table from wherever it waits. A file is mapped, so only what is used of it is read."""
    if not isinstance(table, Path):
        return table
    with pa.memory_map(str(table)) as file:
        return pa.ipc.open_stream(file).read_all()
