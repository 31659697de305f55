"""Opening ZIP archives, such as workbooks and Extra-P's experiments, within the limit on unpacked size."""

from __future__ import annotations

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from extrap_pipeline.errors import InputError

from .decoding import check_unpacked_size

_REMEDY = "Copy or save the file again."


@contextmanager
def open_zip(path: Path, remedy_if_large: str) -> Iterator[zipfile.ZipFile]:
    """The archive. Damage that shows while it is open becomes an `InputError`.

    `zipfile` stops at the size that a member declares, so checking the declared sizes bounds what is unpacked.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            check_unpacked_size(path, path.stat().st_size, size, remedy_if_large)
            if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in archive.infolist()):
                raise InputError(path, "the ZIP archive uses a compression other than deflate", _REMEDY)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(path, f"it is not an intact ZIP archive ({error})", _REMEDY) from error


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """One member, or KeyError. Unlike `ZipFile.read`, this never unpacks more than the member declares."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)
