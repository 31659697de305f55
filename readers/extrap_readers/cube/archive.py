"""The tar container of a Cube4 profile."""

from __future__ import annotations

import os
import tarfile
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Self

from extrap_pipeline.errors import InputError

from ..decoding import GZIP_MAGIC, unpacking_limit
from ..xml_input import COPY_AGAIN, inflate

_MOST_ZERO_BYTES = 1 << 24
_BUFFER_BYTES = 1 << 15


class _LenientTarInfo(tarfile.TarInfo):
    """A tar header whose checksum is ignored, as CubeLib does, since some versions of Cube write wrong ones."""

    @classmethod
    def fromtarfile(cls, tar: Any) -> Self:
        """`ignore_zeros` steps over Cube's spare blocks. It must not step over damage, nor through endless zeros."""
        if tar.offset - (tar.members[-1].offset_data + tar.members[-1].size if tar.members else 0) > _MOST_ZERO_BYTES:
            raise tarfile.ReadError(f"only zeros before byte {tar.offset:,}")
        try:
            header = super().fromtarfile(tar)
        except tarfile.InvalidHeaderError:  # type: ignore[attr-defined]
            raise tarfile.ReadError(f"no tar header at byte {tar.offset:,}") from None
        if header.size < 0:
            raise tarfile.ReadError(f"{header.name!r} has a negative size")
        header.name = header.name.removeprefix("./")
        return header

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        return super().frombuf(_with_checksum(buf), encoding, errors)

    @classmethod
    def _frombuf(cls, buf: bytes, *arguments: Any, **options: Any) -> Any:  # what newer versions of Python call
        return super()._frombuf(_with_checksum(buf), *arguments, **options)  # type: ignore[misc]


def _with_checksum(block: bytes | bytearray) -> bytes | bytearray:
    is_header = len(block) == tarfile.BLOCKSIZE and block.strip(b"\0")
    return block[:148] + b"%07o\0" % sum(block[:148] + b" " * 8 + block[156:]) + block[156:] if is_header else block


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
            self.members = self._scan(file)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The archive as a file."""
        try:
            if self._unpacked is not None:
                yield self._unpacked
                return
            with self.path.open("rb", buffering=_BUFFER_BYTES) as file:
                status = os.fstat(file.fileno())
                stamp = status.st_size, status.st_mtime_ns
                if self._stamp not in (None, stamp):
                    raise InputError(self.path, "It changed while it was read", "Try again when the run has finished.")
                self._stamp = stamp
                yield file
        except OSError as error:
            raise InputError(self.path, error.strerror or str(error), "Check that the file is readable.") from None

    def read(self, member: tarfile.TarInfo, size: int, start: int = 0) -> bytes:
        """Up to `size` bytes of a member."""
        with self.open() as file:
            file.seek(member.offset_data + start)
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

    def _scan(self, file: IO[bytes]) -> dict[str, tarfile.TarInfo]:
        if file.seek(0, os.SEEK_END) == 0:
            raise InputError(self.path, "The file is empty", "The run may have failed or may still be writing it.")
        file.seek(0)
        try:
            with tarfile.TarFile(fileobj=file, tarinfo=_LenientTarInfo, ignore_zeros=True) as tar:
                return {member.name: member for member in tar}
        except (tarfile.TarError, ValueError, IndexError, OverflowError, MemoryError, RecursionError) as error:
            raise self.damaged(f"It is cut short or damaged, or is not a Cube4 archive ({error})") from None
