"""Files that the user names for results. They appear whole, and never replace the user's own work unasked."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import UsageError
from . import files

MARK = "Written by extrap-pipeline"
"""A result that has this text near its start may be replaced by a later one."""
_MARK_WITHIN = 4096


def check_output(path: str | os.PathLike[str], force: bool, replace_own: bool = True) -> Path:
    """Refuse a path that cannot or should not be written. Call this before the work, so that none is wasted."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise UsageError(f"{target} is a folder. Name a file to write.")
    if not target.parent.is_dir():
        raise UsageError(f"Cannot write {target}: the folder {target.parent} does not exist. Create it first.")
    if target.is_file() and target.stat().st_size and not force:
        with files.reporting_write_errors(target), target.open("rb") as file:
            if not (replace_own and MARK.encode() in file.read(_MARK_WITHIN)):
                raise UsageError(f"{target} exists already. Choose another name, or replace it with --force.")
    return target


@contextmanager
def writing(target: Path) -> Iterator[Path]:
    """Give a path to write to, which then becomes `target`. A device or a pipe is written directly."""
    if target.exists() and not target.is_file():
        with files.reporting_write_errors(target):
            yield target
    else:
        with files.appearing(target.resolve()) as hidden:
            yield hidden
