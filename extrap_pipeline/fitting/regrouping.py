"""Measurements regrouped by series, so that any of them can be fetched without reading the store again.

The store has one file per run, and the modeler needs all runs of a series. Arrow groups the rows, a few million at a
time, into shards: tables with one row per series, in the order of its key. The key is `metric * len(paths) + callpath`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.atomic import reporting_write_errors
from ..core.calltree.tree import inverse
from ..profile import Floats, Indices
from ..store.columns import grouped
from ..store.rows import Rows, dense_blocks
from ..store.sums import are_groups, packed

SHARD_ROWS = 2_000_000


@dataclass(frozen=True)
class Regrouped:
    """K metrics of N call paths at the M points of a design. It is small enough to be sent to each worker."""

    metrics: Sequence[str]
    size: int  # N
    totals: Floats  # (K, M) the sum of all rows but those of groups, and NaN where there is none
    shards: Sequence[pa.Table | Path]  # with the columns `key`, `point_list` and `value_list`

    @classmethod
    def of(cls, lists: Rows, parts: Iterable[Rows], folder: Path | None) -> Regrouped:
        """Regroup rows that all have the same lists. The shards go to `folder`, and without one they stay in memory."""
        size, width, is_group = len(lists.paths), len(lists.design.points), are_groups(lists.paradigms)
        sums, counts = np.zeros((2, len(lists.metrics) * width))
        shards: list[pa.Table | Path] = []
        for pack in packed(parts, lambda rows: len(rows.value), SHARD_ROWS):
            tables = []
            for rows in pack:
                cell, key = rows.metric * width + rows.point, rows.metric * np.int64(size) + rows.callpath
                # The benchmark `engines` has these few large sums at a third of the time of Arrow and DuckDB.
                sums += np.bincount(cell, np.where(is_group[rows.callpath], 0, rows.value), len(sums))
                counts += np.bincount(cell, minlength=len(sums))
                tables.append(pa.table({"key": key, "point": rows.point, "value": rows.value}))
            shard = grouped(pa.concat_tables(tables), ["key"], [("point", "list"), ("value", "list")]).sort_by("key")
            shards.append(shard if folder is None else spilled(shard, folder / f"shard-{len(shards)}.arrow"))
        return cls(lists.metrics, size, np.where(counts > 0, sums, np.nan).reshape(-1, width), shards)

    def keys(self, metric: str, callpaths: Indices) -> Indices:
        """The keys of some call paths in one metric."""
        return self.metrics.index(metric) * self.size + callpaths

    def counts(self, metric: str) -> Indices:
        """How many rows each call path has of a metric."""
        first, counts = self.metrics.index(metric) * self.size, np.zeros(self.size, np.int64)
        for shard in map(loaded, self.shards):
            own = shard[slice(*np.searchsorted(shard["key"], [first, first + self.size]))]
            counts[np.asarray(own["key"]) - first] += np.asarray(pc.list_value_length(own["point_list"]))
        return counts

    def blocks(self, keys: Indices, points: Indices, cells: float | None = None) -> Iterator[tuple[slice, Floats]]:
        """The series with some sorted keys at some points of the design, as `dense_blocks` gives them."""
        column_of, places, values = inverse(points, self.totals.shape[1]), [keys[:0]], [np.zeros(0)]
        for shard in map(loaded, self.shards):
            own = np.asarray(shard["key"])
            if not len(own):
                continue
            wanted = np.arange(np.searchsorted(keys, own[0]), np.searchsorted(keys, own[-1], side="right"))
            row = np.searchsorted(own, keys[wanted])
            is_found = own[row] == keys[wanted]
            found = shard.take(row[is_found])
            column = column_of[np.asarray(pc.list_flatten(found["point_list"]))]
            series = np.repeat(wanted[is_found], np.asarray(pc.list_value_length(found["point_list"])))
            places.append((series * len(points) + column)[column >= 0])
            values.append(np.asarray(pc.list_flatten(found["value_list"]))[column >= 0])
        return dense_blocks(np.concatenate(places), np.concatenate(values), len(keys), len(points), cells)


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
