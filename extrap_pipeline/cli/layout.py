"""Text for people: numbers, names that are safe on a terminal, and aligned tables."""

from __future__ import annotations

import os
import re
import shutil
import sys
import textwrap
from collections.abc import Sequence

import typer

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_LOG_WIDTH = 160
_NARROWEST_NAME = 24
_GAP = "  "


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that a name cannot command the terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def number(value: float | None, digits: int = 3) -> str:
    """`0.00123`, `12.3`, `12,345` or `1.23e+09`; a dash for no value."""
    if value is None or value != value:
        return "-"
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e7 else f"{value:.{digits}g}"


def roughly(value: float) -> str:
    """`1,700` for 1,732."""
    return number(float(f"{value:.2g}"))


def percent(share: float | None) -> str:
    """`12.3%`; a dash for no value."""
    if share is None or share != share:
        return "-"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}" if abs(share) < 10 else f"{number(share * 100)}%"


def interval(lower: float | None, upper: float | None, digits: int = 3) -> str:
    """`1.2 to 3.4`."""
    return "-" if number(lower) == number(upper) == "-" else f"{number(lower, digits)} to {number(upper, digits)}"


def with_unit(name: str, unit: str) -> str:
    """`time [s]`."""
    return f"{name} [{unit}]" if unit else name


def width() -> int:
    """The columns of the terminal. A log or a pipe gets more."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() or "COLUMNS" in os.environ else _LOG_WIDTH


def heading(text: str) -> str:
    """A line in bold. `typer.echo` drops the style where there is no terminal."""
    return typer.style(paragraph(text), bold=True)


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

    Where the table is too wide, the column `shrink` loses the start of its texts, since a call path's end says most.
    Each of `notes`, unless empty, stands below its row.
    """
    from rich.cells import cell_len

    cells = [list(map(printable, row)) for row in ([header.removeprefix(">") for header in headers], *rows)]
    widths = [max(cell_len(row[k]) for row in cells) for k in range(len(headers))]
    if shrink is not None:
        room = max(width() - sum(widths) - len(_GAP) * (len(widths) - 1) + widths[shrink], _NARROWEST_NAME)
        for row in cells:
            row[shrink] = shortened(row[shrink], room)
        widths[shrink] = max(cell_len(row[shrink]) for row in cells)

    def line(row: Sequence[str]) -> str:
        padded = [(cell, " " * (room - cell_len(cell))) for cell, room in zip(row, widths, strict=True)]
        return _GAP.join("".join(p[::-1] if h[:1] == ">" else p) for p, h in zip(padded, headers, strict=True)).rstrip()

    lines = [typer.style(line(cells[0]), underline=True)]
    indent = " " * (sum(widths[: shrink or 0]) + len(_GAP) * (shrink or 0) + 2)
    for k, row in enumerate(cells[1:]):
        lines.append(line(row))
        if notes and notes[k]:
            lines.append(typer.style(paragraph(notes[k], indent), dim=True))
    return lines


def shortened(path: str, room: int) -> str:
    """A call path in at most `room` characters: its last calls, or else the start of its last name."""
    if len(path) <= room:
        return path
    cut = path.find("->", len(path) - room + len("..."))
    if cut >= 0:
        return "..." + path[cut:]
    last = path.rpartition("->")[2]
    last = last if last == path else "...->" + last
    return last[: room - len("...")] + "..."
