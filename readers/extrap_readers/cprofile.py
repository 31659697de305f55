"""The reader for the files of Python's cProfile and profile.

They are written by `marshal`, which is not safe for damaged input: it builds code objects, allocates whatever a length
says, and can crash. So the few types that a profile has are parsed here.
"""

from __future__ import annotations

import io
import re
import struct
from collections import Counter, defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Samples
from extrap_pipeline.reader import Match, ReadOptions

from .decoding import check_file_size, read_bytes
from .sparse_profile import COPY_AGAIN, flat_samples

MOST_BYTES = 256 * 2**20

_START = re.compile(rb"[{\xfb](?:[)\xa9]\x03|[(\xa8]\x03\0\0\0)")  # a dictionary whose first key is a triple
_ADDRESS = re.compile(r" at 0x[\da-fA-F]+")
_IS_KEPT = 0x80  # This bit of a type says that later values may refer to this one.
_NUMBERS = {"i": "<i", "g": "<d", "r": "<I", **dict.fromkeys("zZ)", "<B"), **dict.fromkeys("aAuts(l", "<I")}
"""For each type, the number that follows it: a value, the place of a kept value, or a length."""
_DEEPEST = 5


class CProfileReader:
    """One run per file, with each function's own time and calls. The file has callers, but no call tree."""

    description = "Python's cProfile, as from python -m cProfile -o FILE"

    def detect(self, path: Path, head: bytes) -> Match:
        return Match.CONTENT if _START.match(head) else Match.NO

    def read(self, path: Path, options: ReadOptions) -> Samples:
        check_file_size(path, MOST_BYTES)
        data = read_bytes(path)
        times, calls = defaultdict[str, float](float), defaultdict[str, float](float)
        try:
            if not _START.match(data):
                raise ValueError("it does not start with a function")
            entries = _load(io.BytesIO(data), [], 0)
            names = [_name(file, function) for (file, _, function), _ in entries]
            counts = Counter(names)
            for name, ((_, line, _), (_, count, seconds, _, _)) in zip(names, entries, strict=True):
                place = f"{name[:-1]}:{line:d})" if counts[name] > 1 and line else name
                times[place] += seconds
                calls[place] += count
        except (ValueError, TypeError, LookupError, OverflowError, struct.error) as error:
            raise InputError(path, "It is damaged, or is no profile of cProfile", COPY_AGAIN) from error
        return flat_samples(path, {"time": times, "calls": calls})


def _name(file: str, function: str) -> str:
    """`solve (app.py)`, as py-spy writes it. Folders and addresses are left out, since they differ between runs."""
    function, place = _ADDRESS.sub("", function), PureWindowsPath(file)  # It takes both kinds of slash.
    if file == "~":
        return function
    return (
        f"{function} ({place.parent.name}/{place.name})" if place.stem == "__init__" else f"{function} ({place.name})"
    )


def _load(stream: io.BytesIO, kept: list[Any], depth: int) -> Any:
    """The next value. A dictionary becomes a list of pairs, and its end mark None."""
    code = stream.read(1)[0]
    kind, slot = chr(code & ~_IS_KEPT), len(kept)
    if depth > _DEEPEST:
        raise ValueError("it nests deeper than a profile")
    if code & _IS_KEPT:
        kept.append(None)
    value: Any = None
    if kind == "{":
        value = []
        while (key := _load(stream, kept, depth + 1)) is not None:
            value.append((key, _load(stream, kept, depth + 1)))
    elif kind != "0":
        (value,) = struct.unpack(_NUMBERS[kind], stream.read(struct.calcsize(_NUMBERS[kind])))
        if kind == "r":
            value = kept[value]
        elif kind in "()":
            value = [_load(stream, kept, depth + 1) for _ in range(value)]
        elif kind == "l":  # a large whole number, in digits of 15 bits
            digits = struct.unpack(f"<{min(value, 8)}H", stream.read(2 * value))
            value = sum(digit << 15 * place for place, digit in enumerate(digits))
        elif kind not in "ig":
            value = stream.read(value).decode(errors="replace")
    if code & _IS_KEPT:
        kept[slot] = value
    return value
