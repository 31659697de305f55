"""One binary file of a version 4 database. Each offset and count is checked against its size before use."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from extrap_pipeline.errors import InputError

REMEDY = "Copy the database again, or run hpcprof again."

_VERSION = 4
_HEADER_BYTES = 16
_TEXT_STEP = 256


class DbFile:
    """Little-endian structures at absolute offsets."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path, self._file = path, file
        self.size = file.seek(0, os.SEEK_END)
        self._texts: dict[int, str] = {0: ""}
        # In a sound file no two structures overlap, so what is read stays near the size of the file. Pointers that
        # run in a circle, or that all lead to one large block, use this up.
        self._budget = 16 * self.size + 2**16

    def read(self, offset: int, size: int) -> bytes:
        """Exactly `size` bytes."""
        if offset + size > self.size:
            raise self.damaged(f"{size:,} bytes at byte {offset:,} lie past its end, at byte {self.size:,}")
        self._budget -= size
        if self._budget < 0:
            raise self.damaged(f"its pointers lead to the same data again and again, as at byte {offset:,}")
        self._file.seek(offset)
        return self._file.read(size)

    def fields(self, layout: str, offset: int) -> tuple[Any, ...]:
        """One structure, whose layout is in the notation of `struct`."""
        return struct.unpack(f"<{layout}", self.read(offset, struct.calcsize(f"<{layout}")))

    def array(self, layout: str, offset: int, count: int, stride: int) -> list[tuple[Any, ...]]:
        """The known fields of `count` structures, which a later version may have extended to `stride` bytes."""
        spare = stride - struct.calcsize(f"<{layout}")
        if count and spare < 0:
            raise self.damaged(f"the structures at byte {offset:,} are too small")
        return list(struct.iter_unpack(f"<{layout}{spare}x", self.read(offset, count * stride))) if count else []

    def section(self, number: int) -> int:
        """The offset of a section, counted from 0 in the order of the file header."""
        return int(self.fields("8xQ", _HEADER_BYTES + 16 * number)[0])

    def text(self, offset: int) -> str:
        """The string at an offset, or "" for a null pointer."""
        if offset not in self._texts:
            pieces, end, place = [], b"", offset
            while not end:
                piece, end, _ = self.read(place, max(min(_TEXT_STEP, self.size - place), 1)).partition(b"\0")
                pieces.append(piece)
                place += len(piece)
            self._texts[offset] = b"".join(pieces).decode(errors="replace")
        return self._texts[offset]

    def damaged(self, cause: str) -> InputError:
        """The error for a fault in this file. It names the database, which is what the user gave."""
        return InputError(self.path.parent, f"Its {self.path.name} is damaged: {cause}", REMEDY)


@contextmanager
def open_db(path: Path, kind: bytes) -> Iterator[DbFile]:
    """The file, once its header and footer are found in order. `kind` is `meta` or `prof`."""
    if not path.is_file():
        raise InputError(path.parent, f"Its {path.name} is missing", REMEDY)
    with path.open("rb") as file:
        db = DbFile(path, file)
        if db.size < _HEADER_BYTES or db.read(0, 14) != b"HPCTOOLKIT" + kind:
            raise db.damaged("it is empty" if db.size == 0 else "there is no HPCToolkit header at byte 0")
        if (version := db.fields("B", 14)[0]) != _VERSION:
            cause = f"Its {path.name} has format version {version}, and only version {_VERSION} is known"
            raise InputError(path.parent, cause, "Look for a newer extrap-pipeline.")
        if db.read(db.size - 8, 8) != b"_%b.db" % kind:
            raise db.damaged(f"it is cut short at byte {db.size:,}, or is still being written")
        yield db
