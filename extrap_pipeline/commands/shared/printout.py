"""What a command hands to the shell, and the options that only a command line has."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ...core.options import Options, option, parse_count
from ...core.settings import PathLike
from ...core.terminal import paragraph
from ...errors import counted

if TYPE_CHECKING:
    import pandas as pd

    from ...core.answer import Answer

FOUND = 1
"""The exit status where a check failed or a regression was found."""
UNUSABLE = 2
"""The exit status for wrong usage, or where nothing is usable."""
SKIPPED = 3
"""The exit status where the work is done, but some inputs were skipped."""

Row = dict[str, Any]
FormatName = Literal["table", "json", "csv"]


@dataclass(frozen=True)
class Printout:
    """A command's result: `lines` for people, or `rows` for JSON and CSV. Where the rows are printed, `aside` goes to
    stderr.
    """

    lines: Iterable[str]
    rows: Answer[Any, Any] | list[Row] = field(default_factory=list)
    status: int = 0
    aside: Iterable[str] = ()


class FormatOptions(Options):
    """How a result is printed."""

    format: FormatName = option("A table for people, or all rows as JSON or CSV.", default="table")


class TableOptions(FormatOptions):
    """For commands whose table shows only the first rows."""

    top: int | None = option("The rows of each table.", "N", parse_count, default=None)


class SettingsFileOptions(Options):
    """For commands that take their defaults from a file."""

    config: PathLike | None = option("Take options from this TOML file.", "FILE", reads=True, default=None)


def records(frame: pd.DataFrame) -> list[Row]:
    """The rows as dicts of plain values, with None for what is missing or not finite."""
    columns = []
    for name in frame.columns:
        column = frame[name].replace([math.inf, -math.inf], math.nan) if frame[name].dtype.kind == "f" else frame[name]
        columns.append((column.astype(object).where(column.notna(), None) if column.hasnans else column).tolist())
    return [dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def left_out(shown: int, total: int, noun: str, remedy: str | None = None) -> list[str]:
    """The line that says that a table is shortened, if it is."""
    remedy = remedy or "--top N shows more, and --format csv all"
    verb = "is" if total - shown == 1 else "are"
    return [paragraph(f"{counted(total - shown, f'more {noun}')} {verb} left out. {remedy}.")] if total > shown else []
