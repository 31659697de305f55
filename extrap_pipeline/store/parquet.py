"""Parquet files that describe themselves and notice damage.

Parquet's own checksums cover the pages. The footer adds three entries: the file's description, a `Seal`, and a digest
of these two. Whenever a file is opened, that digest is checked, and so is the whole footer against `checksums.json`.
"""

from __future__ import annotations

import errno
import json
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from ..core.atomic import appearing, reporting_write_errors, sync
from ..core.calltree.tree import TEXT, PathTree
from ..core.settings import MARKER
from ..errors import StoreError
from ..vocabulary import PARAMETER_PREFIX
from .checksums import read_checksums
from .records import digest

TREES = "trees"
"""The folder of a store in which each distinct call tree is a file, named after its content."""
DESCRIPTION_KEY, SEAL_KEY, DIGEST_KEY = b"extrap_pipeline", b"extrap_pipeline.seal", b"extrap_pipeline.digest"
_PASSING_ERRORS = (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ESTALE)  # they say nothing about the file
_CHUNK_BYTES = 1 << 18
_METRIC_COLUMN = 1  # of measurements and of models

Description = TypeVar("Description")


@dataclass(frozen=True)
class Seal:
    """What a file was like when its rows had been written. Its body is all that comes before the footer."""

    tree: str = ""  # the name of the file in `TREES` to which the column `node` refers
    body_bytes: int = 0
    body_hash: str = ""
    pyarrow: str = ""  # the version that wrote it, on which the bytes of the footer depend


class DamagedFileError(StoreError):
    """A file of the store that cannot be read back."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return (
            f"{self.path} is damaged ({self.cause}). "
            f"`extrap-pipeline status --verify --store {_store_of(self.path)}` says how to rebuild it."
        )


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn a failure to read a Parquet file into an error that names the remedy."""
    try:
        yield
    except FileNotFoundError as error:
        raise StoreError(f"{path} was removed while it was being read. Run the command again.") from error
    except PermissionError as error:
        raise StoreError(f"Cannot read {path}: permission denied. Ask its owner for access.") from error
    except MemoryError:
        raise
    except (OSError, pa.ArrowException, KeyError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None) in _PASSING_ERRORS:
            raise StoreError(f"Cannot read {path} ({error}). Run the command again.") from error
        raise DamagedFileError(path, str(error).strip().partition("\n")[0].rstrip(".")) from error


class StoredFile(pq.ParquetFile):  # type: ignore[misc]
    """An open Parquet file of the store. Its footer is checked at once, and each page as it is read."""

    def __init__(self, path: Path, stream: pa.NativeFile, metadata: pq.FileMetaData, coded: Sequence[str] = ()) -> None:
        """The text columns `coded` are read as dictionaries."""
        super().__init__(
            stream, metadata=metadata, page_checksum_verification=True, pre_buffer=False, read_dictionary=list(coded)
        )
        self.path, self.stream, self.footer = path, stream, metadata.metadata or {}
        self.digest, self.seal = self.footer.get(DIGEST_KEY, b"").decode(), self._checked_seal()
        self._listed_hash = (read_checksums(_store_of(path)) or {}).get(self.digest)
        if self._listed_hash and self._listed_hash != self.footer_hash():
            raise DamagedFileError(path, "its footer does not match its checksum")

    def _checked_seal(self) -> Seal:
        description, seal, stored = (self.footer.get(key, b"") for key in (DESCRIPTION_KEY, SEAL_KEY, DIGEST_KEY))
        if digest(description.decode(), seal.decode()) != stored.decode():
            raise DamagedFileError(self.path, "its footer does not match its checksum")
        return Seal(**json.loads(seal))

    def description(self, parse: Callable[[dict[str, Any]], Description]) -> Description:
        """The description that `writing_parquet` left in the footer, as an object."""
        try:
            return parse(json.loads(self.footer[DESCRIPTION_KEY]))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise DamagedFileError(self.path, "it lacks the description that extrap-pipeline writes") from error

    def tables(self, columns: Sequence[str] | None = None, metrics: Collection[str] = ()) -> Iterator[pa.Table]:
        """The row groups, one at a time. With `metrics`, those are passed over that cannot hold any of them."""
        may_skip = metrics and self._listed_hash  # Arrow aborts the process when it describes a damaged column.
        for group in range(self.num_row_groups):
            span = self.metadata.row_group(group).column(_METRIC_COLUMN).statistics if may_skip else None
            if not (span and span.has_min_max) or any(span.min <= name <= span.max for name in metrics):
                yield self._table(group, columns)

    def _table(self, group: int, columns: Sequence[str] | None) -> pa.Table:
        return self.read_row_group(group, columns, use_threads=False)

    @property
    def tree_file(self) -> Path:
        """Where the call tree is. Files that have the same tree give the same path."""
        return _store_of(self.path) / TREES / self.seal.tree

    def tree(self) -> tuple[PathTree, pa.Array]:
        """The call tree that the column `node` counts in, and the paradigm of each of its nodes."""
        path = self.tree_file
        with reporting_damage(path), pa.OSFile(str(path)) as stream:
            file = StoredFile(path, stream, pq.read_metadata(stream))
            table = file.read(use_threads=False)
            if file.description(dict) != {"name": path.name, "nodes": len(table)}:
                raise DamagedFileError(path, "it does not hold the tree that it is named after")
            tree = PathTree(np.asarray(table["parent"]), table["region"].cast(TEXT).combine_chunks())
            return tree, table["paradigm"].combine_chunks()

    def footer_hash(self) -> str:
        """What `checksums.json` lists under the file's digest."""
        return _hash_of(self.stream, self.seal.body_bytes, self.stream.size())

    def verify(self) -> None:
        """Raise `DamagedFileError` unless the file is as it was written. One that is not listed is read in full."""
        if self.seal.body_hash and _hash_of(self.stream, 0, self.seal.body_bytes) != self.seal.body_hash:
            raise DamagedFileError(self.path, "its content does not match its checksum")
        for table in () if self._listed_hash else self.tables():
            table.validate(full=True)


@contextmanager
def writing_parquet(
    path: Path, schema: pa.Schema, description: Mapping[str, Any], tree: str = "", coded: Sequence[str] = ()
) -> Iterator[pq.ParquetWriter]:
    """Give a writer for a file that appears atomically. `coded` names more columns that have few distinct values."""
    keys = [name for name in schema.names if name.startswith(PARAMETER_PREFIX) or name == "repetition"]
    options = {
        "use_dictionary": [*keys, *coded, *(field.name for field in schema if pa.types.is_dictionary(field.type))],
        "column_encoding": {"node": "DELTA_BINARY_PACKED", "parent": "DELTA_BINARY_PACKED"},
        "compression": "zstd",
        "compression_level": -1,  # call paths shrink as much as at higher levels, and measured values hardly at any
        "write_statistics": ["metric"],
        "write_page_checksum": True,
        "write_batch_size": 1 << 16,
        "store_schema": False,
    }
    with appearing(path) as hidden, pq.ParquetWriter(hidden, schema, **options) as writer:
        yield writer
        with pa.OSFile(str(hidden)) as body:
            seal = Seal(tree, body.size(), _hash_of(body, 0, body.size()), pa.__version__)
        texts = json.dumps(description, allow_nan=False), json.dumps(asdict(seal))
        writer.add_key_value_metadata({DESCRIPTION_KEY: texts[0], SEAL_KEY: texts[1], DIGEST_KEY: digest(*texts)})


def write_tree(user: Path, tree: PathTree, paradigms: pa.Array | None = None) -> str:
    """Put a call tree into the store of the file `user`, unless it is there, and return its name."""
    known = pa.nulls(len(tree), pa.string()) if paradigms is None else paradigms
    columns = {"node": np.arange(len(tree)), "parent": tree.parents, "region": tree.names, "paradigm": known}
    nodes = pa.record_batch(columns)
    path = _store_of(user) / TREES / f"{xxhash.xxh3_128_hexdigest(nodes.serialize())}.parquet"
    if not os.path.exists(path):  # noqa: PTH110, which is False without permission
        with writing_parquet(path, nodes.schema, {"name": path.name, "nodes": len(tree)}, coded=["paradigm"]) as writer:
            writer.write_table(pa.table(nodes))
        with reporting_write_errors(path):
            sync(path.parent)
    return path.name


def _hash_of(stream: pa.NativeFile, start: int, stop: int) -> str:
    """A hash of some bytes of a file."""
    hasher = xxhash.xxh3_64()
    for first in range(start, stop, _CHUNK_BYTES):
        hasher.update(stream.read_at(min(_CHUNK_BYTES, stop - first), first))
    return hasher.hexdigest()


def _store_of(path: Path) -> Path:
    """A file lies in the folder of its store, or one level below."""
    return path.parent if os.path.exists(path.parent / MARKER) else path.parent.parent  # noqa: PTH110
