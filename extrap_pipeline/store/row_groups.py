"""Finding the row groups of measurement files. Their call paths are read as trees, and the text is let go."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from . import files
from .design import Design
from .folder import Store
from .memory import MemoryStore

_REMEMBERED_BYTES = 64 << 20

Item = TypeVar("Item")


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


def packed(items: Iterable[Item], rows_of: Callable[[Item], int], most: int) -> list[list[Item]]:
    """The items in their order, in packs of up to `most` rows. A larger item is a pack of its own."""
    packs: list[list[Item]] = []
    rows = 0
    for item in items:
        rows += rows_of(item)
        if not packs or rows > most:
            packs.append([])
            rows = rows_of(item)
        packs[-1].append(item)
    return packs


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
