"""Reading and writing the files of a store, with errors that name the remedy."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from ..core.atomic import PARTIAL_SUFFIX, appearing
from ..core.atomic import hidden_beside as hidden_beside
from ..core.atomic import reporting_write_errors as reporting_write_errors
from ..core.atomic import sync as sync
from ..errors import StoreError
from .migration import as_format_3
from .parquet import DamagedFileError as DamagedFileError
from .parquet import StoredFile, reporting_damage
from .parquet import writing_parquet as writing_parquet

FORMAT_VERSION = 3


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
def reading_parquet(path: Path, coded: Sequence[str] = ()) -> Iterator[StoredFile]:
    """Open a Parquet file of the store, with the text columns `coded` as dictionaries."""
    with reporting_damage(path), pa.OSFile(str(path)) as stream:
        yield as_format_3(path, stream, coded)


def verify(path: Path) -> None:
    """Raise `DamagedFileError` unless a Parquet file of the store is as it was written."""
    with reading_parquet(path) as file:
        file.verify()


def parquet_files(folder: Path) -> list[Path]:
    """The files of a folder that pandas and DuckDB would read."""
    with reporting_read_errors(folder):
        found = list(folder.iterdir()) if folder.exists() else []
    return sorted(file for file in found if file.suffix == ".parquet" and file.name[0] not in "._")
