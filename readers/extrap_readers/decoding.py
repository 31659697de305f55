"""Text files as editors, spreadsheets and Windows save them, turned into UTF-8 with `\\n` at the end of each line."""

from __future__ import annotations

import codecs
import gzip
import math
import re
import zlib
from functools import cache, lru_cache
from pathlib import Path

from extrap_pipeline.errors import InputError

ALWAYS_UNPACKED = 256 * 2**20
MOST_EXPANSION = 100
GZIP_MAGIC = b"\x1f\x8b"

_UNPACKED_HEAD = 65_536
_END_OF_FILE_MARK = b"\x1a"
_NARROW = ("utf_8", "cp1252", "latin_1")
_WIDE = ("utf_16", "utf_16_le", "utf_16_be", "utf_32")
_WIDE_START = re.compile(rb"(?s)\xff\xfe|\xfe\xff|.?\0")
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")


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
    head = unpacked_head(head)
    text = _to_utf8(head) if b"\0" not in head or _WIDE_START.match(head) else None
    return "" if text is None or b"\0" in text else text.decode()


def read_utf8(path: Path) -> bytes:
    """The whole file as valid UTF-8 without a byte-order mark. An empty or binary file is an error."""
    raw = read_bytes(path)
    data = _to_utf8(_gunzip(path, len(raw)) if raw.startswith(GZIP_MAGIC) else raw)
    if data is None:
        raise InputError(path, "it is binary data, or damaged UTF-16 text", "Copy or save the file again.")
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


def check_unpacked_size(path: Path, size: int, remedy: str) -> None:
    """Refuse a file that unpacks to `size` bytes, if that is past its `unpacking_limit`."""
    limit = unpacking_limit(path.stat().st_size)
    if size > limit:
        raise InputError(path, f"it unpacks to more than {limit / 2**20:,.0f} MiB, the limit for its size", remedy)


def _gunzip(path: Path, packed: int) -> bytes:
    try:
        with gzip.open(path) as file:
            size = file.seek(unpacking_limit(packed) + 1)  # Seeking unpacks piece by piece and keeps nothing.
            check_unpacked_size(path, size, "If that is right, unpack it with gunzip first.")
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(path, f"the gzip data is damaged ({error})", "Copy the file again.") from error


def _to_utf8(data: bytes) -> bytes | None:
    """Files that were joined with `cat` keep a byte-order mark, and perhaps an encoding, for each part."""
    if _WIDE_START.match(data):
        if (text := _recoded(data, _WIDE)) is None:
            return None
        data = text.replace(codecs.BOM_UTF8, b"")
    elif not data.isascii():
        recode = cache(lambda characters: _recoded(characters.replace(codecs.BOM_UTF8, b""), _NARROW) or b"")
        data = _NOT_ASCII.sub(lambda found: recode(found[0]), data)
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.removesuffix(_END_OF_FILE_MARK)


def _recoded(data: bytes, encodings: tuple[str, ...]) -> bytes | None:
    """Columns of numbers do not look like any language, so no encoding is refused for that, and valid UTF-8 wins."""
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=list(encodings), threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: (match.encoding != "utf_8", match.encoding == "latin_1"), default=None)
    return None if match is None else str(match).encode()
