"""Files that appear whole or not at all."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import StoreError

PARTIAL_SUFFIX = ".partial"


def hidden_beside(path: Path) -> Path:
    """A fresh name in the same folder that pandas, DuckDB and ingest all pass over."""
    return path.with_name(f".{secrets.token_hex(8)}{PARTIAL_SUFFIX}")


def sync(path: Path) -> None:
    """Force a file or a folder's list of names to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        if not path.is_dir():  # some network file systems cannot sync a folder
            raise
    finally:
        os.close(descriptor)


@contextmanager
def reporting_write_errors(path: Path) -> Iterator[None]:
    """Turn a failure to write into an error that names the remedy."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise StoreError(
            f"Cannot write {path}: {cause}. Check the folder, its permissions and the free space or quota, "
            "then run the same command again."
        ) from error


@contextmanager
def appearing(path: Path) -> Iterator[Path]:
    """Give a hidden path to write to. If the block ends well, the file is synced and renamed to `path`."""
    hidden = hidden_beside(path)
    try:
        with reporting_write_errors(path):
            yield hidden
            sync(hidden)
            hidden.replace(path)
    finally:
        with suppress(OSError):
            hidden.unlink(missing_ok=True)
