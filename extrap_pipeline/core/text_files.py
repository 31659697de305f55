"""Text and TOML files as people save them."""

from __future__ import annotations

import math
import tomllib
from pathlib import Path
from typing import Any

from ..errors import UsageError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]  # in order of preference


def decode(data: bytes) -> str:
    """Text as editors, spreadsheets and Windows save it, with `\\n` at the end of each line and no byte-order mark."""
    if data.isascii():  # which spares a large table a tenth of its time in the benchmark `text`
        text = data.decode()
    else:
        from charset_normalizer import from_bytes

        # Columns of numbers resemble no language, so no encoding is rejected or preferred for how its text looks.
        matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        text = str(min(matches, key=lambda match: _ENCODINGS.index(match.encoding)))
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\N{BYTE ORDER MARK}", "").removesuffix("\N{SUBSTITUTE}")  # DOS ends a file with the latter.


def read_text(file: Path, most_megabytes: int) -> str:
    """The text of a file, within a limit on its size."""
    try:
        with file.expanduser().open("rb") as stream:
            content = stream.read((most_megabytes << 20) + 1)
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}. Check the path.") from error
    if len(content) > most_megabytes << 20:
        raise UsageError(f"{file} is larger than the limit of {most_megabytes} MB. Check the path.")
    return decode(content)


def parse_toml(text: str, file: Path, example: str) -> dict[str, Any]:
    """The content of the text of `file`. `example` is a valid line, for the message about invalid ones."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        remedy = f"Use plain spaces and straight quotes, as in {example}."
        raise UsageError(f"{file} is not valid TOML: {error}. {remedy}") from error
