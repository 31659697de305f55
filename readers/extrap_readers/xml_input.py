"""Reading XML that may be compressed, damaged or hostile, within fixed limits."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from extrap_pipeline.errors import InputError
from extrap_pipeline.reader import decode

from .decoding import open_unpacked, read_bytes

MAX_BYTES = 1 << 30
MAX_TAGS = 30_000_000
ALWAYS_ALLOWED_TAGS = 2_000_000
TAGS_PER_PACKED_BYTE = 20
"""With gzip, which could otherwise turn a few kilobytes into gigabytes of elements. Real profiles stay under 2."""
MAX_NESTING = 50_000
COPY_AGAIN = "Copy it again from where it was written, or repeat the run."

_CHUNK = 1 << 18
_LATE_DECLARATION = re.compile(r"(\s++)<\?xml [^>]*>")


def check_size(size: int, path: Path) -> None:
    """Refuse a document that is too large before it is read."""
    if size > MAX_BYTES:
        raise _too_large(path, f"Its XML has {size:,} bytes, and the limit is {MAX_BYTES:,}")


def unpack(document: bytes, path: Path) -> str:
    """The text of a document that may be gzipped."""
    most_tags = min(max(ALWAYS_ALLOWED_TAGS, TAGS_PER_PACKED_BYTE * len(document)), MAX_TAGS)
    with open_unpacked(document, path) as content:
        tags = sum(piece.count(b"<") for piece in iter(lambda: content.read(_CHUNK), b""))
        check_size(content.tell(), path)
        if tags > most_tags:
            raise _too_large(path, f"Its XML has more than the limit of {most_tags:,} tags")
        content.seek(0)
        return decode(content.read())


def read_document(path: Path) -> str:
    """The text of an XML file."""
    try:
        check_size(path.stat().st_size, path)
        return unpack(read_bytes(path), path)
    except OSError as error:
        raise InputError(path, error.strerror or str(error), "Check that the file exists and is readable.") from None


def parse(text: str, path: Path) -> Element:
    """The root element."""
    if not text or text.isspace():
        raise InputError(path, "Its XML is empty", "The run may have failed or may still be writing it.")
    if late := _LATE_DECLARATION.match(text):
        text = late[1] + text[late.end() :]

    def refuse_entities(*declaration: object) -> None:
        raise InputError(path, "Its XML declares entities, which no profiler does", "Remove the declarations.")

    builder = TreeBuilder()
    holder = builder.start("document", {})
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.specified_attributes = True  # Otherwise each element would get a copy of the DTD's default attributes.
    parser.EntityDeclHandler = refuse_entities
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        start = 0
        while start < len(text):
            # Expat scans an unfinished token anew with each piece, so a piece ends where a tag begins.
            next_tag = text.find("<", start + _CHUNK)
            stop = len(text) if next_tag < 0 else next_tag
            parser.Parse(text[start:stop], stop == len(text))
            _check_nesting(holder, path)
            start = stop
    except expat.ExpatError as error:
        raise InputError(path, f"Its XML is damaged or cut short ({error})", COPY_AGAIN) from None
    return holder[0]


def _check_nesting(element: Element, path: Path) -> None:
    for _ in range(MAX_NESTING + 1):
        if len(element) == 0:
            return
        element = element[-1]
    raise _too_large(path, f"Its XML is nested more than {MAX_NESTING:,} levels deep, which is the limit")


def _too_large(path: Path, cause: str) -> InputError:
    return InputError(path, cause, "If it is a real profile, measure with a filter to make it smaller.")
