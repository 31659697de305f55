"""Checksums for the parts of a Parquet file that its own do not cover: the footer and the headers of the pages.

They are an entry of the footer. It is written as a placeholder, and filled in once the file is complete.
"""

from __future__ import annotations

import os
from typing import BinaryIO

import xxhash

KEY = "extrap_pipeline.checksums"
_DIGITS = 16
PLACEHOLDER = b"#" * (2 * _DIGITS)  # for the checksum of the body, and then that of the footer
_TRAILER_BYTES = 8  # a Parquet file ends with the length of its footer and "PAR1"
_VALUE_HEADER_BYTES = 2  # what Thrift puts between a key and its value: the field's type and the value's length
_CHUNK_BYTES = 1 << 18


def fill_in(stream: BinaryIO) -> None:
    """Replace the placeholder in a finished file."""
    start, footer = _footer(stream)
    checksums = _of_body(stream, start) + xxhash.xxh3_64_hexdigest(footer).encode()
    stream.seek(start + _position(footer))
    stream.write(checksums)


def footer_matches(stream: BinaryIO) -> bool | None:
    """Whether the footer is as it was written; None if it has no checksum."""
    _, footer = _footer(stream)
    if KEY.encode() not in footer:
        return None
    position = _position(footer)
    end = position + len(PLACEHOLDER)
    found = xxhash.xxh3_64_hexdigest(footer[:position] + PLACEHOLDER + footer[end:])
    return found.encode() == footer[position + _DIGITS : end]


def body_matches(stream: BinaryIO) -> bool:
    """Whether all that comes before the footer is as it was written, in a file that has checksums."""
    start, footer = _footer(stream)
    return footer.startswith(_of_body(stream, start), _position(footer))


def _footer(stream: BinaryIO) -> tuple[int, bytes]:
    """Where the footer starts, and the bytes from there on."""
    end = stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TRAILER_BYTES))
    length = int.from_bytes(stream.read(4), "little")
    start = stream.seek(end - length if length <= end else end)
    return start, stream.read()


def _position(footer: bytes) -> int:
    """Where the checksums stand. The key's length goes before it, which no text in JSON can imitate."""
    entry = bytes([len(KEY)]) + KEY.encode()
    return footer.rfind(entry) + len(entry) + _VALUE_HEADER_BYTES


def _of_body(stream: BinaryIO, size: int) -> bytes:
    hasher = xxhash.xxh3_64()
    stream.seek(0)
    for start in range(0, size, _CHUNK_BYTES):
        hasher.update(stream.read(min(_CHUNK_BYTES, size - start)))
    return hasher.hexdigest().encode()
