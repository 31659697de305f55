"""The files of the store: JSON, and Parquet files that describe themselves."""

from __future__ import annotations

import errno
import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from ..core.atomic import PARTIAL_SUFFIX as PARTIAL_SUFFIX
from ..core.atomic import appearing as appearing
from ..core.atomic import hidden_beside as hidden_beside
from ..core.atomic import reporting_write_errors as reporting_write_errors
from ..core.atomic import sync as sync
from ..errors import StoreError
from . import checksums

FORMAT_VERSION = 2
_PASSING_ERRORS = (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ESTALE)  # they say nothing about the file
_FOOTER_KEY = "extrap_pipeline"
_FORMAT_KEY = "extrap_pipeline.format"

Description = TypeVar("Description")


def is_partial(name: str) -> bool:
    """Whether a name comes from `hidden_beside`."""
    return name.startswith(".") and name.endswith(PARTIAL_SUFFIX)


def remove_partial(folder: Path) -> None:
    """Delete what a killed writer left half done in a folder. The caller must hold the lock."""
    for entry in [entry for entry in folder.iterdir() if is_partial(entry.name)]:
        if entry.is_dir():
            shutil.rmtree(entry, ignore_errors=True)
        else:
            entry.unlink(missing_ok=True)


@contextmanager
def reporting_read_errors(path: Path) -> Iterator[None]:
    """Turn a failure to read into an error that names the remedy."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}. Check its permissions, or ask its owner.") from error


def write_json(path: Path, content: object) -> None:
    """Write a JSON file atomically."""
    with appearing(path) as hidden:
        hidden.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


@contextmanager
def writing_parquet(path: Path, schema: pa.Schema, footer: Mapping[str, Any], **options: Any) -> Iterator[Any]:
    """Give a writer for a file that appears atomically, with checksums and with `footer` as its description."""
    with appearing(path) as hidden:
        with pq.ParquetWriter(hidden, schema, store_schema=False, write_page_checksum=True, **options) as writer:
            yield writer
            description = json.dumps(footer, allow_nan=False)
            writer.add_key_value_metadata(
                {_FOOTER_KEY: description, _FORMAT_KEY: str(FORMAT_VERSION), checksums.KEY: checksums.PLACEHOLDER}
            )
        with hidden.open("r+b") as stream:
            checksums.fill_in(stream)


class DamagedFileError(StoreError):
    """A file of the store that cannot be read back."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        store = self.path.parent.parent
        return (
            f"{self.path} is damaged ({self.cause}). "
            f"`extrap-pipeline status --verify --store {store}` says how to rebuild it."
        )


class StoredFile(pq.ParquetFile):  # type: ignore[misc]
    """An open Parquet file of the store. Its footer is checked at once, and each page as it is read."""

    def __init__(self, path: Path, stream: pa.NativeFile, dictionaries: Sequence[str]) -> None:
        if (matches := checksums.footer_matches(stream)) is False:
            raise DamagedFileError(path, "its footer does not match its checksum")
        super().__init__(stream, page_checksum_verification=True, pre_buffer=False, read_dictionary=list(dictionaries))
        self.path, self.stream = path, stream
        self.is_format_1 = _FORMAT_KEY.encode() not in (self.metadata.metadata or {})  # even in a store of format 2
        if matches is None and not self.is_format_1:
            raise DamagedFileError(path, "its footer has lost its checksum")

    def description(self, parse: Callable[[dict[str, Any]], Description]) -> Description:
        """The description that `writing_parquet` left in the footer, as an object."""
        try:
            footer = dict(json.loads((self.metadata.metadata or {})[_FOOTER_KEY.encode()]))
        except (KeyError, ValueError, TypeError) as error:
            raise DamagedFileError(self.path, "it lacks the description that extrap-pipeline writes") from error
        try:
            return parse(footer)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise DamagedFileError(self.path, "its description is incomplete") from error

    def tables(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The row groups, one at a time."""
        return (self.read_row_group(group, columns, use_threads=False) for group in range(self.num_row_groups))

    def groups_within(self, column: str, spans: Sequence[tuple[str, str]]) -> set[int]:
        """The row groups whose statistics allow, in a text column, a value between the bounds of one of the spans."""
        position = {one.path: k for k, one in enumerate(self.schema)}[column]

        def may_hold(group: int) -> bool:
            known = self.metadata.row_group(group).column(position).statistics
            if known is None or not known.has_min_max:
                return True
            least, most = known.min, known.max
            return any(least <= high and low <= most for low, high in spans)

        return set(filter(may_hold, range(self.num_row_groups)))


@contextmanager
def reading_parquet(path: Path, dictionaries: Sequence[str] = ()) -> Iterator[StoredFile]:
    """Open a file of the store, with some columns as dictionaries. Each failure to read it names the remedy."""
    try:
        with pa.OSFile(str(path)) as stream:
            yield StoredFile(path, stream, dictionaries)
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


def verify(path: Path) -> None:
    """Read all of a file, and raise `DamagedFileError` unless it is as it was written."""
    with reading_parquet(path) as file:
        if file.is_format_1:  # which has only the checksums of the pages
            for table in file.tables():
                table.validate(full=True)
        elif not checksums.body_matches(file.stream):
            raise DamagedFileError(path, "its content does not match its checksum")
