"""A Cube4 profile from its archive, in which the members `N.index` and `N.data` hold the values of the metric N."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path
from tarfile import TarInfo
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from extrap_pipeline.profile import Indices, Profile

from .. import xml_input
from .anchor import Declaration, parse_anchor
from .archive import Archive
from .metrics import DTYPES, RowSource, build_profile

try:  # ISA-L unpacks measured times half as fast again as zlib, but is built only for x86-64 and ARM64.
    from isal.isal_zlib import decompressobj
    from isal.isal_zlib import error as InflateError
except ImportError:
    from zlib import decompressobj  # type: ignore[assignment]
    from zlib import error as InflateError  # type: ignore[assignment]

_INDEX, _PLAIN, _COMPRESSED = b"CUBEX.INDEX", b"CUBEX.DATA", b"ZCUBEX.DATA"
_BYTE_ORDERS = {b"\1\0\0\0": "<", b"\0\0\0\1": ">"}
_SPARSE, _DENSE = b"\1", b"\3"


def read_cubex(path: Path) -> Profile:
    """Read the description and the indices. Values stay in the file until they are asked for."""
    archive = Archive(path)
    member = archive.members.get("anchor.xml")
    if member is None:
        raise archive.damaged("It is cut short or is not a Cube4 profile: there is no anchor.xml in it")
    xml_input.check_size(member.size, path)
    anchor = parse_anchor(xml_input.unpack(archive.read(member, member.size), path), path)
    parents = anchor.tree.parents
    exclusive_order, inclusive_order = np.arange(len(parents)), _inclusive_order(parents)

    def open_rows(metric: Declaration) -> RowSource | None:
        index, data = (archive.members.get(f"{metric.id}.{part}") for part in ("index", "data"))
        if index is None and data is None:
            return None
        if index is None or data is None:
            raise archive.damaged(f"Only one of {metric.id}.index and {metric.id}.data is there")
        nodes = inclusive_order if metric.kind == "INCLUSIVE" else exclusive_order
        return _StoredRows(archive, index, data, nodes, len(anchor.system.ranks), DTYPES[metric.dtype])

    return build_profile(anchor, open_rows)


def _inclusive_order(parents: Indices) -> Indices:
    """The call nodes as an inclusive metric counts them: a root, then the children of each node of its tree.

    Nodes are numbered in pre-order, so this is a stable sort by parent in which a root precedes its own children.
    """
    return np.argsort(np.where(parents < 0, np.arange(len(parents)), parents), kind="stable")


class _StoredRows:
    """Rows of `width` values of type `dtype`, by call node. `nodes` holds the call node at each index position."""

    def __init__(
        self, archive: Archive, index: TarInfo, data: TarInfo, nodes: Indices, width: int, dtype: np.dtype[Any]
    ) -> None:
        self._archive, self._data, self._width = archive, data, width
        self._row_bytes = width * dtype.itemsize
        byte_order, positions = self._read_index(index, len(nodes))
        self._dtype = dtype.newbyteorder("<" if byte_order == "<" else ">")
        self._slots = np.full(len(nodes), -1)
        self._slots[nodes[positions]] = np.arange(len(positions))
        self._streams = self._read_layout(byte_order, len(positions))

    def __call__(self, nodes: Indices) -> NDArray[Any]:
        """The rows of these call nodes. A row that is not stored is zero. Equal columns share their memory."""
        slots = self._slots[nodes]
        in_order = bool((slots[1:] > slots[:-1]).all())
        wanted, places = (slots, None) if in_order else np.unique(slots, return_inverse=True)
        absent = int(np.count_nonzero(wanted[:1] < 0))
        if absent == len(wanted):
            return np.broadcast_to(np.zeros((), self._dtype), (len(nodes), self._width))
        raw = np.empty((len(wanted), self._row_bytes), np.uint8)
        raw[:absent] = 0
        with self._archive.open() as file:
            if self._streams is None:
                self._read_plain(file, wanted[absent:], raw[absent:])
            else:
                self._read_compressed(file, self._streams[wanted[absent:]], raw[absent:])
        values = raw.view(self._dtype)
        if places is None:
            return values
        if (values[:, 0] == values[:, -1]).all() and (values[:, :1] == values).all():
            return np.broadcast_to(values[places, :1], (len(nodes), self._width))
        return values.take(places, axis=0)

    def _read_plain(self, file: IO[bytes], slots: Indices, out: NDArray[np.uint8]) -> None:
        edges = [0, *(np.flatnonzero(np.diff(slots) != 1) + 1).tolist(), len(slots)]
        for start, stop in pairwise(edges):
            file.seek(self._data.offset_data + len(_PLAIN) + int(slots[start]) * self._row_bytes)
            if file.readinto(out[start:stop].data) != out[start:stop].size:  # type: ignore[attr-defined]
                raise self._archive.damaged(f"{self._data.name} is cut short")

    def _read_compressed(self, file: IO[bytes], streams: Indices, out: NDArray[np.uint8]) -> None:
        target, size = out.reshape(-1).data, self._row_bytes
        for row, (offset, length) in enumerate(streams.tolist()):
            file.seek(offset)
            inflater = decompressobj()
            try:
                content = inflater.decompress(file.read(length), size + 1)
            except InflateError:  # type: ignore[misc]  # its stub declares an instance
                content = b""
            if len(content) != size or not inflater.eof:
                raise self._archive.damaged(f"{self._data.name} has a damaged compressed row at byte {offset:,}")
            target[row * size : (row + 1) * size] = content

    def _read_index(self, index: TarInfo, nodes: int) -> tuple[str, Indices]:
        content = self._archive.read(index, 22 + 4 * nodes)
        byte_order, layout = _BYTE_ORDERS.get(content[11:15]), content[17:18]
        if not content.startswith(_INDEX) or byte_order is None or layout not in (_SPARSE, _DENSE):
            raise self._archive.damaged(f"{index.name} has a damaged header at byte {index.offset_data:,}")
        if layout == _DENSE:
            return byte_order, np.arange(nodes)
        count = int.from_bytes(content[18:22], "little" if byte_order == "<" else "big")
        if len(content) < 22 + 4 * count:
            raise self._archive.damaged(f"{index.name} lists {count:,} rows, more than it or the call tree holds")
        positions = np.frombuffer(content, f"{byte_order}u4", count, 22).astype(np.int64)
        if count and (positions.max() >= nodes or np.bincount(positions).max() > 1):
            raise self._archive.damaged(f"{index.name} lists a row twice, or one that is not in the call tree")
        return byte_order, positions

    def _read_layout(self, byte_order: str, rows: int) -> Indices | None:
        """The offset in the archive and the length of each row's zlib stream, or None if the rows are plain."""
        data = self._data
        head = self._archive.read(data, len(_COMPRESSED) + 8)
        if head.startswith(_PLAIN):
            if data.size < len(_PLAIN) + rows * self._row_bytes:
                raise self._archive.damaged(f"{data.name} is too short for {rows:,} rows of {self._width:,} values")
            return None
        if not head.startswith(_COMPRESSED):
            raise self._archive.damaged(f"{data.name} has a damaged header at byte {data.offset_data:,}")
        count = int.from_bytes(head[len(_COMPRESSED) :], "little" if byte_order == "<" else "big")
        start = len(_COMPRESSED) + 8 + 24 * count
        broken = f"{data.name} has a damaged table of compressed rows at byte {data.offset_data:,}"
        if count < rows or start > data.size:
            raise self._archive.damaged(broken)
        table = np.frombuffer(self._archive.read(data, 24 * count, len(head)), f"{byte_order}i8").reshape(-1, 3)
        table = table[table[:, 2] != 0]
        plain, offsets, lengths = table[np.argsort(table[:, 0], kind="stable")[:rows]].astype(np.int64).T
        if not np.array_equal(plain, np.arange(rows) * self._row_bytes) or (
            ((offsets < 0) | (lengths < 0) | (offsets > data.size) | (lengths > data.size - start - offsets)).any()
        ):
            raise self._archive.damaged(broken)
        return np.column_stack([data.offset_data + start + offsets, lengths])
