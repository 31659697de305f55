"""Reading files as bytes or as text, and unpacking gzip and ZIP within the limit on unpacked size."""

from __future__ import annotations

import gzip
import io
import os
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO

from extrap_pipeline.errors import InputError
from extrap_pipeline.reader import decode

ALWAYS_UNPACKED = 256 * 2**20
MOST_EXPANSION = 100
GZIP_MAGIC = b"\x1f\x8b"

_UNPACKED_HEAD = 65_536
_TAIL = 2**18
_KEPT_IN_MEMORY = 16 * 2**20
_PIECE = 2**18
_NOT_ASCII = bytes(range(128, 256))
_SAVE_AGAIN = "Copy or save the file again."


def text_suffix(path: Path) -> str:
    """The suffix in lower case, looking through `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def unpacked_head(head: bytes) -> bytes:
    """The start of a file's content, looking through gzip. It is empty if that is damaged."""
    try:
        return zlib.decompressobj(wbits=31).decompress(head, _UNPACKED_HEAD) if head.startswith(GZIP_MAGIC) else head
    except zlib.error:
        return b""


@lru_cache(maxsize=1)  # Each reader asks about the same head.
def head_text(head: bytes) -> str:
    """The start of a file as text, for detection. It is empty for a binary file."""
    text = decode(unpacked_head(head).rstrip(_NOT_ASCII))  # The head may end in the middle of a character.
    return "" if "\0" in text else text


def tail_text(path: Path) -> str:
    """The end of a file, where a program prints its report. For detection, only its ASCII characters matter."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL, 0))
        return file.read(_TAIL).decode("latin-1")


def check_file_size(path: Path, most: int) -> None:
    """Refuse a file of more than `most` bytes, before it is read."""
    if path.is_file() and path.stat().st_size > most:
        limit = f"{most >> 30} GiB" if most >> 30 else f"{most >> 20} MiB"
        raise InputError(path, f"It is larger than {limit}, the limit", "Record less, or split the file.")


def read_text(path: Path, most: int = sys.maxsize) -> str:
    """The whole file as text. An empty or binary file is an error, and so is one of more than `most` bytes."""
    check_file_size(path, most)
    with open_unpacked(read_bytes(path), path) as content:
        text = decode(content.read())
    if (offset := text.find("\0")) >= 0:
        line = text.count("\n", 0, offset) + 1
        cause = f"line {line} holds binary data, or UTF-16 text that is damaged or has no byte-order mark"
        raise InputError(path, cause, "Check that this is the right file and is complete, or save it as UTF-8.")
    if not text or text.isspace():
        raise InputError(path, "the file is empty", "Check that the run finished and that the file was copied whole.")
    return text


def read_utf8(path: Path) -> bytes:
    """`read_text` as bytes. Plain ASCII is not converted, which saves a tenth of the time in the benchmark `text`."""
    data = read_bytes(path)
    is_plain = data.isascii() and not any(character in data for character in b"\r\0\x1a")
    return data if is_plain and data and not data.isspace() else read_text(path).encode()


def read_bytes(path: Path, most: int = -1) -> bytes:
    """The file's bytes, or the first `most` of them."""
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})", "Give the path of a readable file.") from error


def open_unpacked(data: bytes, path: Path) -> IO[bytes]:
    """A stream of `data`, unpacked if it is gzipped. Errors name the file `path`."""
    stream = io.BytesIO(data)
    return gunzip(stream, path) if data.startswith(GZIP_MAGIC) else stream


def gunzip(packed: IO[bytes], path: Path) -> IO[bytes]:
    """A temporary file with the content of a gzip stream, so that one past the limit never sits in memory."""
    packed_size = packed.seek(0, os.SEEK_END)
    packed.seek(0)
    content = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115 (the caller closes it)
    try:
        with gzip.GzipFile(fileobj=packed, mode="rb") as stream:
            while piece := stream.read(_PIECE):
                content.write(piece)
                check_unpacked_size(path, packed_size, content.tell(), "If that is right, unpack it with gunzip first.")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(path, f"its gzip data is damaged ({error})", "Copy the file again.") from None
    except OSError as error:
        raise InputError(path, f"it cannot be unpacked ({error})", "Set TMPDIR to a folder with room.") from None
    content.seek(0)
    return content


def check_unpacked_size(path: Path, packed: int, size: int, remedy: str) -> None:
    """Refuse a file of `packed` bytes that unpacks to `size` bytes, if that is past the limit."""
    limit = max(ALWAYS_UNPACKED, MOST_EXPANSION * packed)
    if size > limit:
        raise InputError(path, f"it unpacks to more than {limit / 2**20:,.0f} MiB, the limit for its size", remedy)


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
                raise InputError(path, "the ZIP archive uses a compression other than deflate", _SAVE_AGAIN)
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(path, f"it is not an intact ZIP archive ({error})", _SAVE_AGAIN) from error


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """One member, or KeyError. Unlike `ZipFile.read`, this never unpacks more than the member declares."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)
