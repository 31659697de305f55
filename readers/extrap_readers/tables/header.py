"""Finding the header among the first rows of a table, below titles and above a row of units."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile, zip_longest

from .cells import is_missing, is_number, to_number
from .titles import CALLPATHS, METRIC_COLUMNS, TIMES, VALUES, Title, is_unit

SAMPLE_ROWS = 200
"""The header must stand among this many rows that are not empty."""


@dataclass(frozen=True)
class Row:
    """The stripped cells of one line. For a comment they are those after the `#`."""

    line: int
    cells: Sequence[str]
    is_comment: bool = False

    @cached_property
    def has_numbers(self) -> bool:
        """Whether it could be a row of data."""
        return not self.is_comment and any(map(is_number, self.cells))

    @property
    def filled(self) -> int:
        """The number of cells that are not empty."""
        return sum(map(bool, self.cells))

    @property
    def extent(self) -> int:
        """The number of cells up to the last one that is not empty."""
        return next((count for count in range(len(self.cells), 0, -1) if self.cells[count - 1]), 0)


@dataclass(frozen=True)
class Header:
    """The names of the columns, and how well the rows of the sample agree with them."""

    names: list[str]
    line: int
    last_line: int  # of the header, or of the units below it
    rows: list[Sequence[str]]  # the rows with numbers that fit the header
    misfits: int
    titles: int  # the rows above the header that are not comments
    known: int  # the names that suggest a role
    notes: list[str]


def find_header(rows: Sequence[Row]) -> Header | None:
    """The header of the first real table. A short list such as `Exported by, ...` above it is passed over."""
    found: list[tuple[int, Header]] = []
    words: list[Row] = []
    for index, row in enumerate(rows):
        if not row.has_numbers:
            words.append(row)
        elif (head := _choose(words, row)) is not None:
            block = takewhile(lambda row: row.has_numbers or row.is_comment, rows[index:])
            header = _header(head, words, rows)
            found.append((len(list(block)), header))
            if found[-1][0] >= 3 or header.known >= 2:
                return next(first for _, first in found if first.names == header.names)
            words = []
        elif not found and _lists_points(row, rows[index + 1 :]):
            words = [row]
    return max(found, key=lambda pair: (pair[1].known, pair[0]))[1] if found else None


def _fits(head: Row, row: Row) -> bool:
    return len(row.cells) >= head.extent and row.extent <= len(head.cells)


def _known(row: Row) -> int:
    return sum(Title.of(cell).is_known for cell in row.cells)


def _choose(words: Sequence[Row], first: Row) -> Row | None:
    """The row of words that names the columns of the first row of numbers."""

    def could_name(row: Row) -> bool:
        if len(row.cells) == 1:
            return Title.of(row.cells[0]).key in TIMES | VALUES
        if row.is_comment and not (_fits(row, first) and (_known(row) or row.filled == first.filled)):
            return False
        return row.filled >= 2 and 2 * row.filled >= first.filled

    def merit(row: Row) -> tuple[object, ...]:
        is_units = all(is_unit(cell) or not cell for cell in row.cells)
        return not is_units, _known(row) > 0, _fits(row, first), not row.is_comment, _known(row), row.filled, row.line

    head = max(filter(could_name, words[-8:]), key=merit, default=None)
    return head if head and (_fits(head, first) or _known(head) >= 2) else None


def _lists_points(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row with numbers is a header all the same, as `function, 2, 4, 8` is."""
    cells = list(row.cells[: row.extent])
    names = [Title.of(cell) for cell in cells if not is_number(cell)]
    values = list(map(to_number, cells[len(names) :]))
    if not names or len(values) < 2:
        return False
    is_grid = len(names) == 1 and len(values) > 2 and {is_number(other.cells[0]) for other in below} == {True}
    return all(a < b for a, b in pairwise(values)) and (is_grid or all(map(_names_rows, names)))


def _names_rows(title: Title) -> bool:
    return not title.key or title.is_parameter or title.key in CALLPATHS or title.key in METRIC_COLUMNS


def _header(head: Row, words: Sequence[Row], rows: Sequence[Row]) -> Header:
    """`words` are the rows without numbers around the head."""
    place, last_line = words.index(head), head.line
    names = _with_groups(head.cells, words[place - 1]) if place else list(head.cells)
    if (units := next(iter(words[place + 1 :]), None)) and _fits(head, units) and any(map(_is_unit, units.cells)):
        names, last_line = _with_units(names, units), units.line
    body = [row for row in rows if row.line > last_line and not row.is_comment and row.cells != head.cells]
    fitting = [row.cells for row in body if row.has_numbers and _fits(head, row)]
    titles = [row for row in rows[: rows.index(head)] if not row.is_comment]
    notes = _doubt_titles(titles, fitting[0]) if fitting else []
    return Header(names, head.line, last_line, fitting, len(body) - len(fitting), len(titles), _known(head), notes)


def _with_groups(names: Sequence[str], above: Row) -> list[str]:
    """Where names recur, as in `mean, sd, mean, sd`, the row above says which group each belongs to."""
    if max(Counter(filter(None, names)).values()) == 1 or above.filled < 2:
        return list(names)
    grouped, group = [], ""
    for name, cell in zip_longest(names, above.cells[: len(names)], fillvalue=""):
        group = cell or group
        grouped.append(f"{group} {name}".strip())
    return grouped


def _is_unit(cell: str) -> bool:
    return not is_missing(cell) and (is_unit(cell) or cell[0] in "[(")


def _with_units(names: list[str], units: Row) -> list[str]:
    for index, (name, cell) in enumerate(zip(names, units.cells, strict=False)):
        unit = cell.strip("[]() ")
        if name and unit and not is_missing(cell) and not Title.of(name).unit:
            names[index] = f"{name} [{unit}]"
    return names


def _doubt_titles(titles: Sequence[Row], first: Sequence[str]) -> list[str]:
    strays = [row.line for row in titles if list(map(is_number, row.cells)) == list(map(is_number, first))]
    return [f"Line {line} looks like data, but stands above the header and is left out." for line in strays[:1]]
