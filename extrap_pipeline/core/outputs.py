"""The gate for files that the user names for results. They appear whole, and never replace the user's data."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import UsageError
from .atomic import appearing, reporting_write_errors
from .settings import MARKER, release

MARK = "Written by extrap-pipeline"
"""A result that has this text near its start may be replaced by a later one. A PDF has it near its end."""
_HEAD_BYTES = 4096
_PDF_TAIL_BYTES = 1 << 16


def mark_with_release() -> str:
    """The mark for results that say which release wrote them."""
    return f"{MARK} {release()}"


def check_output(
    path: str | os.PathLike[str],
    force: bool,
    *,
    stores: Iterable[Path] = (),
    inputs: Iterable[Path] = (),
    replace_own: bool = True,
) -> Path:
    """Refuse a path that cannot or should not be written. Call this before the work, so that none is wasted.

    `force` replaces a foreign file, but never a file of `inputs`, and never anything inside a store. `stores` are
    those that may not exist yet.
    """
    target = Path(path).expanduser()
    with reporting_write_errors(target):
        real = Path(os.path.realpath(target))
        stores = [*stores, *(folder for folder in real.parents if (folder / MARKER).is_file())]
        if store := next((store for store in stores if real.is_relative_to(os.path.realpath(store))), None):
            raise UsageError(f"{target} lies among the files of the store {store}. Choose a place outside it.")
        if target.is_dir():
            raise UsageError(f"{target} is a folder. Name a file to write.")
        if not target.parent.is_dir():
            raise UsageError(f"Cannot write {target}: the folder {target.parent} does not exist. Create it first.")
        if target.is_file():
            if any(real.is_relative_to(os.path.realpath(one)) for one in inputs):
                raise UsageError(f"{target} is an input, and inputs are never changed. Choose another name.")
            if target.stat().st_size and not force and not (replace_own and _is_marked(target)):
                raise UsageError(f"{target} exists already. Choose another name, or replace it with --force.")
    return target


def _is_marked(target: Path) -> bool:
    with target.open("rb") as file:
        text = file.read(_HEAD_BYTES)
        if text.startswith(b"%PDF"):
            file.seek(max(target.stat().st_size - _PDF_TAIL_BYTES, 0))
            text = file.read()
    return MARK.encode() in text


def write_text(target: Path, text: str) -> None:
    """Write a result as UTF-8."""
    with writing(target) as file:
        file.write_text(text, encoding="utf-8")


@contextmanager
def writing(target: Path) -> Iterator[Path]:
    """Give a path to write to, which then becomes `target`. A device or a pipe is written directly."""
    if target.exists() and not target.is_file():
        with reporting_write_errors(target):
            yield target
    else:
        with appearing(target.resolve()) as hidden:
            yield hidden
