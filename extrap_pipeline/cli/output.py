"""Results on stdout, as a table, JSON or CSV."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import typer

from ..core.options import Options, option, parse_count
from ..errors import ExtrapError
from .layout import paragraph
from .messages import discard

if TYPE_CHECKING:
    import pandas as pd

    from ..core.answer import Answer

Row = dict[str, Any]
FormatName = Literal["table", "json", "csv"]
_ROWS_AT_ONCE = 20_000


class FormatOptions(Options):
    """How a result is printed."""

    format: FormatName = option("A table for people, or all rows as JSON or CSV.", default="table")


class TableOptions(FormatOptions):
    """For commands whose table shows only the first rows."""

    top: int | None = option("The rows of each table.", "N", parse_count, default=None)


def say(lines: Iterable[str]) -> None:
    """Print lines for people."""
    with _writing_stdout():
        for line in lines:
            typer.echo(line)


def emit(result: Answer[Any, Any] | list[Row], format: FormatName, table: Iterable[str]) -> None:
    """Print all rows as JSON or CSV, or else the lines of `table`.

    The whole text of long call paths could outgrow the memory, so an answer is printed piece by piece.
    """
    pieces: Iterable[pd.DataFrame | list[Row]] = [result] if isinstance(result, list) else result.frames()
    with _writing_stdout():
        if format == "table":
            say(table)
        elif format == "json":
            opening = "[\n"
            for part in (one[k : k + _ROWS_AT_ONCE] for one in pieces for k in range(0, len(one), _ROWS_AT_ONCE)):
                rows = part if isinstance(part, list) else records(part)
                sys.stdout.write(opening + ",\n".join(map(json.JSONEncoder(allow_nan=False).encode, rows)))
                opening = ",\n"
            sys.stdout.write("[]\n" if opening == "[\n" else "\n]\n")
        else:
            import pandas as pd

            from ..export.delimited import write_csv

            for number, piece in enumerate(pieces):
                write_csv(pd.DataFrame(piece), sys.stdout, header=number == 0)


def records(frame: pd.DataFrame) -> list[Row]:
    """The rows as dicts of plain values, with None for what is missing or not finite."""
    columns = []
    for name in frame.columns:
        column = frame[name].replace([math.inf, -math.inf], math.nan) if frame[name].dtype.kind == "f" else frame[name]
        columns.append((column.astype(object).where(column.notna(), None) if column.hasnans else column).tolist())
    return [dict(zip(frame.columns, row, strict=True)) for row in zip(*columns, strict=True)]


def left_out(shown: int, total: int, noun: str) -> list[str]:
    """The line that says that a table is shortened, if it is."""
    text = f"{total - shown:,} more {noun} are left out. --top N shows more, and --format csv all."
    return [paragraph(text)] if total > shown else []


@contextmanager
def _writing_stdout() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough, which is no fault
            raise ExtrapError(f"Cannot write the output: {error.strerror}. Check the free space.") from error
