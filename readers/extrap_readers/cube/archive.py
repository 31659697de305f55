"""The tar container of a Cube4 profile.

`tarfile` will not do: some Cube versions write wrong checksums, and zero blocks between members.
"""

from __future__ import annotations

import os
import re
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from extrap_pipeline.errors import InputError

from ..decoding import unpacking_limit
from ..xml_input import COPY_AGAIN, GZIP_MAGIC, inflate

_BLOCK = 512
_MOST_ZERO_BLOCKS = 64
_PAX_SIZE = re.compile(rb"(?:^|\n)\d+ size=(\d{1,20})\n")


@dataclass(frozen=True)
class Member:
    """Where a member's content lies in the archive."""

    name: str
    offset: int
    size: int


class Archive:
    """The members of a profile. The file is open only while it is being read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._unpacked: IO[bytes] | None = None
        self._stamp: tuple[int, int] | None = None
        with self.open() as file:
            if file.read(2) == GZIP_MAGIC:
                self._unpack(file)
        with self.open() as file:
            self.members = {member.name: member for member in self._scan(file)}

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The archive as a file."""
        try:
            if self._unpacked is not None:
                yield self._unpacked
                return
            with self.path.open("rb") as file:
                status = os.fstat(file.fileno())
                stamp = status.st_size, status.st_mtime_ns
                if self._stamp not in (None, stamp):
                    raise InputError(self.path, "It changed while it was read", "Try again when the run has finished.")
                self._stamp = stamp
                yield file
        except OSError as error:
            raise InputError(self.path, error.strerror or str(error), "Check that the file is readable.") from None

    def read(self, member: Member, size: int, start: int = 0) -> bytes:
        """Up to `size` bytes of a member."""
        with self.open() as file:
            file.seek(member.offset + start)
            return file.read(max(min(size, member.size - start), 0))

    def damaged(self, cause: str) -> InputError:
        """The error for a fault in this archive."""
        return InputError(self.path, cause, COPY_AGAIN)

    def _unpack(self, file: IO[bytes]) -> None:
        limit = unpacking_limit(file.seek(0, os.SEEK_END))
        file.seek(0)
        self._unpacked = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the archive)
        weakref.finalize(self, self._unpacked.close)
        self._unpacked.writelines(inflate(file, self.path, limit))

    def _scan(self, file: IO[bytes]) -> Iterator[Member]:
        end = file.seek(0, os.SEEK_END)
        if end == 0:
            raise InputError(self.path, "The file is empty", "The run may have failed or may still be writing it.")
        offset = zero_blocks = 0
        long_size = None
        while offset + _BLOCK <= end and zero_blocks < _MOST_ZERO_BLOCKS:
            file.seek(offset)
            header = file.read(_BLOCK)
            offset += _BLOCK
            if not any(header):
                zero_blocks += 1
                continue
            name = header[:100].partition(b"\0")[0].decode("latin-1").removeprefix("./")
            size = self._size(header, offset - _BLOCK) if long_size is None else long_size
            if offset + size > end:
                raise self.damaged(f"It is cut short: {name!r} ends at byte {offset + size:,}, the file at {end:,}")
            long_size, zero_blocks = None, 0
            if header[156:157] == b"x":
                record = _PAX_SIZE.search(file.read(min(size, 8 * _BLOCK)))
                long_size = int(record[1]) if record else None
            else:
                yield Member(name, offset, size)
            offset += size + -size % _BLOCK

    def _size(self, header: bytes, offset: int) -> int:
        field = header[124:136]
        if field[0] == 0x80:  # GNU tar's form for 8 GiB and more
            return int.from_bytes(field[1:], "big")
        digits = field.partition(b"\0")[0].strip()
        if not re.fullmatch(rb"[0-7]+", digits):
            raise self.damaged(f"It is not a Cube4 archive, or is damaged: there is no tar header at byte {offset:,}")
        return int(digits, 8)
