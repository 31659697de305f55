"""Any log, read with the regular expressions of `--extract`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from extrap_pipeline.errors import ExtrapError, InputError
from extrap_pipeline.profile import Samples
from extrap_pipeline.reader import Match, ReadOptions

__all__ = ["LogReader"]


class LogReader:
    """The named groups of the matches form a table, which is then read like any other."""

    description = "Any log, with --extract REGEX"

    def detect(self, path: Path, head: bytes) -> Match:
        return Match.NO

    def accepts(self, path: Path, options: ReadOptions) -> bool:
        """Whether each expression matches, as it does in the logs and not in the job script beside them."""
        from .extraction import compiled, read_lines

        try:
            lines = read_lines(path)
        except InputError:
            return False
        return all(any(map(pattern.search, lines)) for pattern in compiled(path, options.extract, lines))

    def advice(self, paths: Sequence[Path]) -> str:
        """A command that reads these files, if they look like logs with timers."""
        from .suggestion import suggested_command

        try:
            return suggested_command(paths)
        except ExtrapError:
            return ""

    def read(self, path: Path, options: ReadOptions) -> Samples:
        from .extraction import extract

        if not options.extract:
            raise InputError(path, "a log is read with --extract", self.advice([path]))
        return extract(path, options)
