"""Logs: known ones by a recipe, and any other with the regular expressions of `--extract`."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Samples
from extrap_pipeline.reader import HEAD_BYTES, Match, ReaderOption, ReadOptions

from ..decoding import head_text, read_bytes, tail_text
from .advice import how_to_extract
from .matching import plain, read_lines
from .recipes import Recipe, load, shipped

__all__ = ["LogReader"]

_GMON = b"gmon\x01"


class LogReader:
    """The named groups of the matches form a table, which is then read like any other."""

    description = "Logs of PETSc, LAMMPS, gprof, CP2K, GROMACS, AMReX, GPTL and ReFrame; any log with --extract REGEX"
    options = (ReaderOption("recipes", "A TOML file with recipes for logs of your own.", (), load),)

    def detect(self, path: Path, head: bytes) -> Match:
        if path.is_dir():
            return Match.NAME if self.members(path) else Match.NO
        if head.startswith(_GMON):
            return Match.GUESS
        text = head_text(head)
        is_known = text and _recipe_for(plain(f"{text}\n{tail_text(path)}"), shipped())
        return Match.NAME if is_known else Match.NO  # Any real profile beside a log displaces it.

    def accepts(self, path: Path, options: ReadOptions) -> bool:
        """Whether a recipe or each expression matches, as it does in the logs and not in the job script beside them."""
        from .extraction import compiled

        try:
            lines = read_lines(path)
        except InputError:
            return False
        if not options.extract:
            return _recipe_for("\n".join(lines), options.own.get("recipes") or shipped()) is not None
        return all(any(map(pattern.search, lines)) for pattern in compiled(path, options.extract, lines))

    def advice(self, paths: Sequence[Path]) -> str:
        return how_to_extract(paths)

    def read(self, path: Path, options: ReadOptions) -> Samples:
        from .extraction import extract
        from .timers import read_timers

        if path.is_file() and read_bytes(path, len(_GMON)) == _GMON:
            command = f"gprof -b -p PROGRAM {shlex.quote(str(path))} > {shlex.quote(f'{path}.txt')}"
            raise InputError(path, "It is gprof's raw data, which lacks the names", f"Convert it with: {command}")
        if options.extract:
            return extract(path, options)
        lines = [] if path.is_dir() else read_lines(path)
        for rank, file in enumerate(self.members(path)):
            lines += [f"* PROCESS {rank}", *read_lines(file)]  # as GPTL heads the ranks that share a file
        recipe = _recipe_for("\n".join(lines), [*options.own.get("recipes", ()), *shipped()])
        if recipe is None:
            raise InputError(path, "no recipe recognizes it", f"Check that the run finished. {how_to_extract([])}")
        return read_timers(path, lines, recipe, options)

    def members(self, folder: Path) -> list[Path]:
        """GPTL writes a file for each rank, or a summary of them all."""
        for name, pattern in (("timing.summary", "timing.summary"), ("timing.0", "timing.[0-9]*")):
            first = folder / name
            if first.is_file() and self.detect(first, read_bytes(first, HEAD_BYTES)):
                return sorted(file for file in folder.glob(pattern) if file == first or file.suffix[1:].isdecimal())
        return []


def _recipe_for(text: str, recipes: Sequence[Recipe]) -> Recipe | None:
    return next((recipe for recipe in recipes if recipe.detect.search(text)), None)
