"""Text files as editors, spreadsheets and Windows save them, turned into UTF-8 with `\\n` at the end of each line."""

from __future__ import annotations

import codecs
import gzip
import zlib
from functools import lru_cache
from pathlib import Path

from extrap_pipeline.errors import InputError

ALWAYS_UNPACKED = 256 * 2**20
MOST_EXPANSION = 100

_GZIP = b"\x1f\x8b"
_UNPACKED_HEAD = 65_536
_END_OF_FILE_MARK = b"\x1a"
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def _as_western(error: UnicodeError) -> tuple[str, int]:
    """Take a byte that is not UTF-8 for Windows-1252, which includes the printable part of Latin-1."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error("extrap-western", _as_western)


def text_suffix(path: Path) -> str:
    """The suffix in lower case, looking through `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@lru_cache(maxsize=1)  # Each reader asks about the same head.
def head_text(head: bytes) -> str:
    """The start of a file as text, for detection. It is empty for a binary file."""
    if head.startswith(_GZIP):
        try:
            head = zlib.decompressobj(wbits=31).decompress(head, _UNPACKED_HEAD)
        except zlib.error:
            return ""
    encoding = _wide_encoding(head)
    if not encoding and b"\0" in head:
        return ""
    text = head.decode(encoding, "replace") if encoding else head.decode("utf-8", "extrap-western")
    return "" if "\0" in text else text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_utf8(path: Path) -> bytes:
    """The whole file as valid UTF-8 without a byte-order mark. An empty or binary file is an error."""
    data = read_bytes(path)
    if data.startswith(_GZIP):
        data = _gunzip(path, len(data))
    if encoding := _wide_encoding(data[:256]):
        try:
            data = data.decode(encoding).encode()
        except UnicodeDecodeError as error:
            cause = f"the {encoding.upper()} text is damaged at byte {error.start:,}"
            raise InputError(path, cause, "Copy or save the file again.") from error
    if not (is_ascii := data.isascii()):
        data = data.decode("utf-8", "extrap-western").encode()
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not is_ascii:  # Files that were joined with `cat` keep a mark at the start of each part.
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    data = data.removesuffix(_END_OF_FILE_MARK)
    if (offset := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, offset) + 1
        raise InputError(path, f"line {line} holds binary data", "Check that this is the right file and is complete.")
    if not data or data.isspace():
        raise InputError(path, "the file is empty", "Check that the run finished and that the file was copied whole.")
    return data


def read_text(path: Path) -> str:
    """The whole file as text."""
    return read_utf8(path).decode()


def read_bytes(path: Path, most: int = -1) -> bytes:
    """The file's bytes, or the first `most` of them."""
    try:
        with path.open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})", "Give the path of a readable file.") from error


def unpacking_limit(packed: int) -> int:
    """How many bytes a compressed file of this size may unpack to."""
    return max(ALWAYS_UNPACKED, MOST_EXPANSION * packed)


def too_large_unpacked(path: Path, limit: int, remedy: str) -> InputError:
    """The error for a file that goes past its `unpacking_limit`."""
    return InputError(path, f"it unpacks to more than {limit / 2**20:,.0f} MiB, the limit for its size", remedy)


def _gunzip(path: Path, packed: int) -> bytes:
    limit = unpacking_limit(packed)
    try:
        with gzip.open(path) as file:
            if file.seek(limit + 1) > limit:  # Seeking unpacks piece by piece and keeps nothing.
                raise too_large_unpacked(path, limit, "If that is right, unpack it with gunzip first.")
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(path, f"the gzip data is damaged ({error})", "Copy the file again.") from error


def _wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32 by the byte-order mark; without a mark, UTF-16 by the zero bytes of its ASCII characters."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0:256:2], head[1:256:2]
    if odd.count(0) > len(odd) / 2 and 0 not in even:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and 0 not in odd:
        return "utf-16-be"
    return None
