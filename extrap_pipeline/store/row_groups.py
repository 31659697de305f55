"""Reading the row groups of measurement files as numbers. Their call paths become trees, and the text is let go."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from ..profile import Floats, Indices
from . import files
from .callpaths import CallPaths, positions
from .design import Design, locate
from .folder import Store
from .measurements import PARAMETER_PREFIX
from .memory import MemoryStore
from .records import Source

_TEXT_COLUMNS = ("callpath", "metric", "paradigm")
_REMEMBERED_BYTES = 64 << 20


@dataclass(frozen=True)
class RowGroup:
    """Where some rows are: the name of a measurement file, the number of the group in it, and their count."""

    file: str
    number: int
    rows: int


@dataclass(frozen=True, eq=False)
class GroupPaths:
    """The distinct call paths of a row group, the paradigm of each, and each row's position among them."""

    paths: CallPaths
    paradigms: pa.Array
    row: NDArray[np.int32]

    @property
    def size(self) -> int:
        """About the bytes that it takes."""
        return int(self.paths.tree.names.nbytes + 32 * len(self.paths.tree) + self.row.nbytes)


@dataclass(frozen=True)
class GroupRows:
    """The N rows of one row group."""

    source: Source
    callpaths: GroupPaths
    metric: NDArray[np.int32]  # (N,) position among the wanted metrics, or -1
    point: NDArray[np.int32]  # (N,) position in the design, or -1
    repetition: Indices
    value: Floats


def find_groups(store: Store, design: Design, metrics: Sequence[str], paths: CallPaths | None = None) -> list[RowGroup]:
    """The row groups that may hold these metrics and call paths at the design's points."""
    if not metrics or (paths is not None and not len(paths)):
        return []
    if isinstance(store, MemoryStore):
        return [RowGroup(name, 0, len(store.rows.metric)) for name in store.sources]
    ranges = {"metric": (min(metrics), max(metrics))}
    if paths is not None:
        first, last = paths.take(np.array([paths.nodes.argmin(), paths.nodes.argmax()])).text().to_pylist()
        ranges["callpath"] = first, last
    found = []
    for name, source in store.sources.items():
        if not source.metrics.keys().isdisjoint(metrics) and (design.position(source.point_array()) >= 0).any():
            with files.reading_parquet(store.measurements_folder / name) as file:
                groups = set.intersection(*(file.groups_within(column, [span]) for column, span in ranges.items()))
                found += [RowGroup(name, group, file.metadata.row_group(group).num_rows) for group in sorted(groups)]
    return found


def read_groups(
    store: Store, design: Design, metrics: Sequence[str], name: str, numbers: Sequence[int], column: str
) -> Iterator[GroupRows]:
    """Some row groups of one file, with the values of one column."""
    source, wanted = store.sources[name], pa.array(metrics, pa.string())
    points = source.point_array()
    position = design.position(points).astype(np.int32)
    if isinstance(store, MemoryStore):
        rows, codes = store.rows, positions(pa.array(store.rows.metrics, pa.string()), wanted).astype(np.int32)
        paths = GroupPaths(rows.paths, pa.nulls(len(rows.paths), pa.string()), rows.callpath.astype(np.int32))
        yield GroupRows(source, paths, codes[rows.metric], position[rows.point], rows.repetition, rows.values[column])
        return
    parameters = [PARAMETER_PREFIX + name for name in source.parameters] if len(points) > 1 else []
    with files.reading_parquet(store.measurements_folder / name, _TEXT_COLUMNS) as file:
        for number in numbers:
            table = file.read_row_group(number, ["metric", *parameters, "repetition", column], use_threads=False)
            metric = table["metric"].combine_chunks()
            yield GroupRows(
                source,
                paths_of(file, number),
                positions(metric.dictionary, wanted).astype(np.int32).take(np.asarray(metric.indices)),
                position.take(locate([np.asarray(table[name]) for name in parameters], points, len(table))),
                np.asarray(table["repetition"]),
                np.asarray(table[column]),
            )


class _DecodedPaths:
    """The call paths of the latest row groups, by a hash of their stored bytes.

    Runs of one program mostly repeat the same bytes, and a report reads each file several times. Both then skip
    the text, which is most of the work.
    """

    def __init__(self) -> None:
        self._known: OrderedDict[bytes, GroupPaths] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()  # Dask's workers are threads

    def get(self, file: files.StoredFile, number: int) -> GroupPaths:
        """The call paths of one row group of a file that is open with `callpath` and `paradigm` as dictionaries."""
        hasher, group = xxhash.xxh3_128(), file.metadata.row_group(number)
        for chunk in map(group.column, range(group.num_columns)):
            if chunk.path_in_schema in ("callpath", "paradigm"):
                start = chunk.dictionary_page_offset if chunk.has_dictionary_page else chunk.data_page_offset
                hasher.update(file.stream.read_at(chunk.total_compressed_size, start))
        key = hasher.digest()
        found = self._known.get(key) or _decode(file.read_row_group(number, ["callpath", "paradigm"], False))
        with self._lock:
            self._size += 0 if self._known.pop(key, None) else found.size
            self._known[key] = found
            while self._size > _REMEMBERED_BYTES:
                self._size -= self._known.popitem(last=False)[1].size
        return found


def _decode(table: pa.Table) -> GroupPaths:
    column, paradigm = table["callpath"].combine_chunks(), table["paradigm"].combine_chunks()
    row, example = np.asarray(column.indices), np.zeros(len(column.dictionary), np.int64)
    example[row] = np.arange(len(row))
    return GroupPaths(CallPaths.parse(column.dictionary), paradigm.take(example).dictionary_decode(), row)


paths_of = _DecodedPaths().get
