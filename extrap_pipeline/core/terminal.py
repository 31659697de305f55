"""Headings, paragraphs and aligned tables for a terminal."""

from __future__ import annotations

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Sequence

from .short_names import short_paths
from .text import printable

_LOG_WIDTH = 160
_NARROWEST_NAME = 24
_GAP = "  "
_PLAIN, _BOLD, _DIM, _UNDERLINED = "\x1b[0m", "\x1b[1m", "\x1b[2m", "\x1b[4m"


def width() -> int:
    """The columns of the terminal. A log or a pipe gets more."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() or "COLUMNS" in os.environ else _LOG_WIDTH


def heading(text: str) -> str:
    """A line in bold. The shell drops the style where there is no terminal."""
    return f"{_BOLD}{paragraph(text)}{_PLAIN}"


def without_style(line: str) -> str:
    """A line as plain text."""
    return re.sub(r"\x1b\[\d+m", "", line)


def paragraph(text: str, indent: str = "") -> str:
    """Safe text, wrapped at spaces to the terminal's width."""
    wrapped = textwrap.wrap(
        printable(text), max(width() - len(indent), 20), break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(indent + line for line in wrapped)


def table(
    headers: Sequence[str], rows: Sequence[Sequence[str]], shrink: int | None = None, notes: Sequence[str] = ()
) -> list[str]:
    """Aligned lines. A header that starts with `>` aligns its column to the right.

    The column `shrink` holds call paths. They get short names, and lose their first calls where the table is too wide.
    Each of `notes`, unless empty, stands below its row.
    """
    from rich.cells import cell_len

    cells = [list(map(printable, row)) for row in ([header.removeprefix(">") for header in headers], *rows)]
    widths = [max(cell_len(row[k]) for row in cells) for k in range(len(headers))]
    if shrink is not None:
        room = max(width() - sum(widths) - len(_GAP) * (len(widths) - 1) + widths[shrink], _NARROWEST_NAME)
        for row, path in zip(cells[1:], short_paths([row[shrink] for row in cells[1:]], room), strict=True):
            row[shrink] = path
        widths[shrink] = max(cell_len(row[shrink]) for row in cells)

    def line(row: Sequence[str]) -> str:
        padded = []
        for header, cell, room in zip(headers, row, widths, strict=True):
            padding = " " * (room - cell_len(cell))
            padded.append(padding + cell if header.startswith(">") else cell + padding)
        return _GAP.join(padded).rstrip()

    lines = [_UNDERLINED + line(cells[0]) + _PLAIN]
    indent = " " * (sum(widths[: shrink or 0]) + len(_GAP) * (shrink or 0) + 2)
    for k, row in enumerate(cells[1:]):
        lines.append(line(row))
        if notes and notes[k]:
            lines.append(_DIM + paragraph(notes[k], indent) + _PLAIN)
    return lines
