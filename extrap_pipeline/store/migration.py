"""All that is known about formats 1 and 2.

An `OldFile` reads a file of these formats as if it had format 3, so an old store needs no write access. `migrate`
writes what it reads back in place. Each file states its own format, and so a store is whole after any number of them.

Format 2 has call paths only as text, its checksums lie elsewhere, and it does not say which columns an input fills.
Format 1 also lacks those checksums, the values of the main threads, and the downward reach of a forecast's interval.
It kept fewer or more words of a run's name as its application.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import PathTree, inverse
from ..vocabulary import PARAMETER_PREFIX
from .columns import gathered, lists
from .parquet import DIGEST_KEY, SEAL_KEY, DamagedFileError, Description, Seal, StoredFile, write_tree, writing_parquet
from .records import VALUE_COLUMNS, Source

_FORMAT_2_KEY, _CHECKSUMS_KEY = b"extrap_pipeline.format", b"extrap_pipeline.checksums"
_LATER_MEASUREMENTS = {"main_thread": pa.float64(), "inclusive_main_thread": pa.float64()}  # columns since format 2
_LATER_MODELS = {"outgrow_probability": pa.float64(), "growth_bounds": pa.list_(pa.float64())}
_DIGITS = 16  # of each of the two checksums, for the body and for the footer


def as_format_3(path: Path, stream: pa.NativeFile, coded: Sequence[str]) -> StoredFile:
    """Open a file of any format."""
    metadata = pq.read_metadata(stream)
    keys = (metadata.metadata or {}).keys()
    if keys.isdisjoint([SEAL_KEY, DIGEST_KEY]):
        return OldFile(path, stream, metadata, coded, 1 if keys.isdisjoint([_FORMAT_2_KEY, _CHECKSUMS_KEY]) else 2)
    file = StoredFile(path, stream, metadata, coded)
    return OldFile(path, stream, metadata, coded, 3) if file.seal.tree and not file.tree_file.exists() else file


def migrate(file: StoredFile) -> bool:
    """Replace measurements or models that lack a tree by a file of format 3, and say whether that was needed.

    A damaged file is refused, since new checksums would hide the damage. Other files read the same in all formats.
    """
    if not (isinstance(file, OldFile) and file.has_nodes):
        return False
    file.verify()
    times, tree = file.path.stat(), write_tree(file.path, *file.tree())
    with writing_parquet(file.path, next(file.tables()).schema, file.description(dict), tree) as writer:
        for table in file.tables():
            writer.write_table(table)
    os.utime(file.path, ns=(times.st_atime_ns, times.st_mtime_ns))  # the date of ingest, where the catalog has none
    return True


class OldFile(StoredFile):
    """A file whose tree and column `node` come from the text of its call paths. One of format 3 has lost its tree."""

    def __init__(
        self, path: Path, stream: pa.NativeFile, metadata: pq.FileMetaData, coded: Sequence[str], version: int
    ) -> None:
        self._version, self._has_measurements = version, "value" in metadata.schema.names
        self.has_nodes = "paradigm" in metadata.schema.names  # as measurements and models have
        super().__init__(path, stream, metadata, ["callpath", "metric", "paradigm"] if self.has_nodes else coded)
        later = _LATER_MEASUREMENTS if self._has_measurements else _LATER_MODELS
        self._lacking = {name: later[name] for name in later if self.has_nodes and name not in self.schema_arrow.names}

    def _checked_seal(self) -> Seal:
        """The checksum of format 2 is that of the footer's bytes, with `#` in the place of the checksums."""
        if self._version != 2:
            return Seal() if self._version == 1 else super()._checked_seal()
        size, checksums = self.stream.size(), self.footer.get(_CHECKSUMS_KEY, b"")
        start = size - 8 - int.from_bytes(self.stream.read_at(4, size - 8), "little")
        footer = self.stream.read_at(size - start, start).replace(checksums, b"#" * len(checksums))
        if xxhash.xxh3_64_hexdigest(footer).encode() != checksums[_DIGITS:]:
            raise DamagedFileError(self.path, "its footer does not match its checksum")
        return Seal(body_bytes=start, body_hash=checksums[:_DIGITS].decode())

    def description(self, parse: Callable[[dict[str, Any]], Description]) -> Description:
        if self._has_measurements and self._version < 3:
            return super().description(lambda fields: parse(_upgraded_source(fields)))
        return super().description(parse)

    @property
    def tree_file(self) -> Path:
        return self.path

    def tree(self) -> tuple[PathTree, pa.Array]:
        return self._parsed[:2]

    @cached_property
    def _parsed(self) -> tuple[PathTree, pa.Array, list[NDArray[np.int32]]]:
        """The tree, its paradigms, and for each row group the node of each row."""
        distinct: list[CallPaths] = []
        paradigms, codes = [pa.nulls(0, pa.string())], []
        for group in range(self.num_row_groups):
            table = super()._table(group, ["callpath", "paradigm"])
            column, paradigm = table["callpath"].combine_chunks(), table["paradigm"].combine_chunks()
            codes.append(np.asarray(column.indices) + sum(map(len, distinct)))
            distinct.append(CallPaths.parse(column.dictionary))
            example = inverse(np.asarray(column.indices), len(column.dictionary))
            paradigms.append(gathered(paradigm, example).cast(pa.string()))
        paths = CallPaths.concat(distinct)
        known = gathered(pa.concat_arrays(paradigms), inverse(paths.nodes, len(paths.tree)))
        return paths.tree, known, [paths.nodes[own].astype(np.int32) for own in codes]

    def _table(self, group: int, columns: Sequence[str] | None) -> pa.Table:
        stored = [name for name in self.schema_arrow.names if name != "node" and (columns is None or name in columns)]
        table = super()._table(group, stored)
        for name, kind in self._lacking.items():
            table = table.append_column(name, pa.nulls(len(table), kind))
        if self._version == 1 and "forecast" in stored:
            state = _with_downward_reach(table["forecast"].combine_chunks())
            table = table.set_column(table.schema.get_field_index("forecast"), "forecast", state)
        if self.has_nodes and (columns is None or "node" in columns):
            table = table.append_column("node", pa.array(self._parsed[2][group]))
        return table.select([name for name in columns or table.column_names if name in table.column_names])

    def verify(self) -> None:
        """Format 1 has only the checksums of the pages, so its description is held against its rows."""
        super().verify()
        if self._version == 1 and self._has_measurements and not self._describes_its_rows():
            raise DamagedFileError(self.path, "its footer does not describe its rows")

    def _describes_its_rows(self) -> bool:
        source = self.description(Source.from_json)
        described: dict[str, set[object]] = {"metric": set(source.metrics)}
        for k, name in enumerate(source.parameters):
            described[PARAMETER_PREFIX + name] = {point[k] for point in source.points}
        table = self.read(list(described), use_threads=False)
        found = {name: set(table[name].unique().to_pylist()) for name in table.column_names}
        return found == described and len(table) == sum(info.rows for info in source.metrics.values())


def _upgraded_source(fields: dict[str, Any]) -> dict[str, Any]:
    """The description of an input, with what the old formats leave unsaid."""
    columns = list(VALUE_COLUMNS) if fields["has_locations"] else ["value", "inclusive_mean"]
    if fields.get("main_threads") is None:
        columns = [name for name in columns if not name.endswith("main_thread")]
    return {**fields, "columns": columns, "has_loose_application": not fields.get("reader_version")}


def _with_downward_reach(forecast: pa.Array) -> pa.Array:
    """A state of format 1 has 3 numbers, and then 16 for each parameter. The last 3 of those reach both ways."""
    state = np.asarray(forecast.flatten()).reshape(len(forecast), -1)
    own = state[:, 3:].reshape(len(state), state.shape[1] // 16, 16)
    own = np.concatenate([own, own[:, :, 13:]], axis=2)
    state = np.hstack([state[:, :3], own.reshape(len(state), -1)])
    return lists(np.full(len(state), state.shape[1]), pa.array(state.ravel()))
