"""Results on stdout, as a table, JSON or CSV."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import typer

from ..commands.shared.printout import FormatName, Printout, Row, records
from ..core.terminal import without_style
from ..errors import ExtrapError
from .messages import discard, tell

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 20_000


def emit(printout: Printout, format: FormatName) -> None:
    """Print the lines for people, or all rows as JSON or CSV."""
    try:
        if format == "table":
            for line in printout.lines:
                typer.echo(line)
        else:
            _write_rows(printout, format)
        sys.stdout.flush()
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # a reader such as `head` has seen enough, which is no fault
            raise ExtrapError(f"Cannot write the output: {error.strerror}. Check the free space.") from error


def _write_rows(printout: Printout, format: FormatName) -> None:
    """The whole text of long call paths could outgrow the memory, so an answer is printed piece by piece."""
    for line in printout.aside:
        tell(without_style(line))
    write = _write_json if format == "json" else _write_csv
    write([printout.rows] if isinstance(printout.rows, list) else printout.rows.frames())


def _write_json(pieces: Iterable[pd.DataFrame | list[Row]]) -> None:
    encode, opening = json.JSONEncoder(allow_nan=False).encode, "[\n"
    for piece in pieces:
        for start in range(0, len(piece), _ROWS_AT_ONCE):
            part = piece[start : start + _ROWS_AT_ONCE]
            rows = part if isinstance(part, list) else records(part)
            sys.stdout.write(opening + ",\n".join(map(encode, rows)))
            opening = ",\n"
    sys.stdout.write("[]\n" if opening == "[\n" else "\n]\n")


def _write_csv(pieces: Iterable[pd.DataFrame | list[Row]]) -> None:
    import pandas as pd

    from ..export.delimited import write_csv

    for number, piece in enumerate(pieces):
        write_csv(pd.DataFrame(piece), sys.stdout, header=number == 0)
