"""Noticing a text file that is cut off inside a number. It parses like a whole one, so only its siblings show it."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..results import Skipped
from ..store.records import Seen
from .discovery import without_digits
from .grouping import grouped
from .inputs import Input

_SIBLINGS_COMPARED = 8

log = logging.getLogger(__name__)


def unfinished(inputs: Sequence[Input], seen: Mapping[str, Seen]) -> dict[Path, Skipped]:
    """The new inputs with a file that ends in a number, while files named like it end their lines and have more."""
    last_byte = cache(_last_byte)
    new = [one for one in inputs if str(one.path) not in seen or seen[str(one.path)].stamp != one.stamp]
    suspects = [(one, file) for one in new for file in one.files if re.fullmatch(rb"[\d.]", last_byte(file))]
    known = {*map(Path, seen), *(file for one in inputs for file in one.files)} if suspects else set()
    forms = grouped((without_digits(str(file)), file) for file in sorted(known))
    found = {}
    for one, file in suspects:
        whole = [other for other in forms[without_digits(str(file))][:_SIBLINGS_COMPARED] if last_byte(other) == b"\n"]
        if fuller := next((other for other in whole if _count_lines(other) > _count_lines(file)), None):
            cause = f"{file.name} ends inside a number and has fewer lines than {fuller}, so it is still being written."
            found[one.path] = Skipped(str(one.path), f"{cause} If it is complete, end its last line.")
        elif len(whole) > 1:
            log.warning("%s does not end its last line, unlike its siblings. Check its last number.", file)
    return found


def _last_byte(file: Path) -> bytes:
    """It is empty for a folder, and for a file that cannot be read."""
    with suppress(OSError), file.open("rb") as stream:
        stream.seek(-1, os.SEEK_END)
        return stream.read()
    return b""


def _count_lines(file: Path) -> int:
    with suppress(OSError), file.open("rb") as stream:
        return sum(not line.isspace() for line in stream)
    return 0
