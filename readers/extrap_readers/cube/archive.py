"""The tar container of a Cube4 profile."""

from __future__ import annotations

import os
import tarfile
import weakref
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any, Self, cast

from extrap_pipeline.errors import InputError

from ..decoding import GZIP_MAGIC, gunzip
from ..xml_input import COPY_AGAIN

_MOST_ZERO_BYTES = 1 << 24
_BUFFER_BYTES = 1 << 15


class _CheckedTarInfo(tarfile.TarInfo):
    """A tar header that follows its predecessor with nothing but a few blocks of zeros between them."""

    @classmethod
    def fromtarfile(cls, tar: Any) -> Self:
        """`ignore_zeros` steps over Cube's spare blocks. It must not step over damage, nor through endless zeros."""
        end_of_last = tar.members[-1].offset_data + tar.members[-1].size if tar.members else 0
        if tar.offset - end_of_last > _MOST_ZERO_BYTES:
            raise tarfile.ReadError(f"only zeros before byte {tar.offset:,}")
        try:
            header = super().fromtarfile(tar)
        except tarfile.InvalidHeaderError:  # type: ignore[attr-defined]
            raise tarfile.ReadError(f"no tar header at byte {tar.offset:,}") from None
        if header.size < 0:
            raise tarfile.ReadError(f"{header.name!r} has a negative size")
        header.name = header.name.removeprefix("./")
        return header


class _MendedChecksums:
    """A tar file whose headers are read with the right checksum. Some versions of Cube write wrong ones."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int) -> bytes:
        block = self._file.read(size)
        if len(block) != tarfile.BLOCKSIZE or block[257:262] != b"ustar":
            return block
        before, after = block[:148], block[156:]
        return before + b"%07o\0" % sum(before + b" " * 8 + after) + after


class Archive:
    """The members of a profile. The file is open only while it is being read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._unpacked: IO[bytes] | None = None
        with self.open() as file:
            if file.read(2) == GZIP_MAGIC:
                self._unpacked = gunzip(file, path)
                weakref.finalize(self, self._unpacked.close)
        with self.open() as file:
            self.members = self._scan(file)

    def open(self) -> AbstractContextManager[IO[bytes]]:
        """The archive as a file."""
        return self.path.open("rb", buffering=_BUFFER_BYTES) if self._unpacked is None else nullcontext(self._unpacked)

    def read(self, member: tarfile.TarInfo, size: int, start: int = 0) -> bytes:
        """Up to `size` bytes of a member."""
        with self.open() as file:
            file.seek(member.offset_data + start)
            return file.read(max(min(size, member.size - start), 0))

    def damaged(self, cause: str) -> InputError:
        """The error for a fault in this archive."""
        return InputError(self.path, cause, COPY_AGAIN)

    def _scan(self, file: IO[bytes]) -> dict[str, tarfile.TarInfo]:
        if file.seek(0, os.SEEK_END) == 0:
            raise InputError(self.path, "The file is empty", "The run may have failed or may still be writing it.")
        file.seek(0)
        try:
            mended = cast(IO[bytes], _MendedChecksums(file))
            with tarfile.TarFile(fileobj=mended, tarinfo=_CheckedTarInfo, ignore_zeros=True) as tar:
                return {member.name: member for member in tar}
        except (tarfile.TarError, ValueError, IndexError, OverflowError, MemoryError, RecursionError) as error:
            raise self.damaged(f"It is cut short or damaged, or is not a Cube4 archive ({error})") from None
