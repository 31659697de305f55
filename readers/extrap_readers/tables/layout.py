"""Finding a table among the first lines of a file: what separates its columns, and which row is its header."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, takewhile, zip_longest

from .cells import is_missing, is_number, to_number
from .titles import CALLPATHS, METRIC_COLUMNS, TIMES, VALUES, Title, is_unit

SAMPLE_ROWS = 200
"""The header must stand among this many rows that are not empty."""
WIDE_GAPS = "  "
ANY_GAPS = " "
RULE = re.compile(r"[-=+|:_*~ \t,;]*+|```.*")
"""A line that holds no cell: it is empty, underlines the header, or fences the table in Markdown."""

_SEPARATORS = ("\t", ";", ",", "|", WIDE_GAPS, ANY_GAPS)
_SEPARATOR_HINT = re.compile(r'"?sep=.*', re.IGNORECASE)
_CELL = {
    WIDE_GAPS: re.compile(r'"(?:[^"]|"")*+"(?!\S)|\S++(?: \S++)*+'),
    ANY_GAPS: re.compile(r'"(?:[^"]|"")*+"(?!\S)|\S++(?: [\[(][^\s\])]++[\])](?!\S))?'),
}
_GROUPING = re.compile(r'["(\[]')
_SAMPLE_CHARACTERS = 100_000
_FEWEST_ROWS = 20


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
    separator: str = ""  # of a text file

    @property
    def is_aligned(self) -> bool:
        """Whether runs of white space separate the columns."""
        return self.separator in _CELL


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


def find_layout(lines: Iterable[str]) -> Header | None:
    """The header, under the separator with which most lines fit it. None if there are no rows of numbers."""
    sample = _sample(lines)
    layouts = [
        replace(header, separator=separator)
        for separator in _SEPARATORS
        if (separator == ANY_GAPS or any(separator in line for _, line in sample))
        and (header := find_header(_rows(sample, separator)))
        and (len(header.names) > 1 or separator == ANY_GAPS)
    ]
    best = max(layouts, key=lambda one: (one.known > 0, len(one.rows), one.known), default=None)
    return best or _without_header(sample)


def split(line: str, separator: str) -> list[str]:
    """The stripped cells of one line."""
    if separator == ANY_GAPS and not _GROUPING.search(line):
        return line.split()
    if separator in _CELL:
        cells = _CELL[separator].findall(line)
        return [cell[1:-1].replace('""', '"') if cell[0] == cell[-1] == '"' else cell for cell in cells]
    if '"' in line and len(line) < csv.field_size_limit():
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return [cell.strip() for cell in line.split(separator)]


def _without_header(sample: Sequence[tuple[int, str]]) -> Header | None:
    """Columns of numbers alone, which the user can name by their positions."""
    lines = [(number, line) for number, line in sample if not line.lstrip().startswith("#")]
    for separator in _SEPARATORS:
        rows: list[Sequence[str]] = [split(line, separator) for _, line in lines]
        if rows and all(len(row) == len(rows[0]) > 1 and any(map(is_number, row)) for row in rows):
            return Header([""] * len(rows[0]), lines[0][0], lines[0][0] - 1, rows, 0, 0, 0, [], separator)
    return None


def _sample(lines: Iterable[str]) -> list[tuple[int, str]]:
    """The first lines that hold cells, with their numbers. Of a long block of comments only the end counts."""
    sample: list[tuple[int, str]] = []
    size = 0
    for number, line in enumerate(lines, 1):
        if RULE.fullmatch(line.lstrip("#")) or _SEPARATOR_HINT.fullmatch(line):
            continue
        if line.startswith("#") and len(sample) >= 8 and all(text.startswith("#") for _, text in sample[-8:]):
            size -= len(sample.pop(-8)[1])
        sample.append((number, line))
        size += len(line)
        if len(sample) == SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and len(sample) >= _FEWEST_ROWS):
            break
    return sample


def _rows(sample: Sequence[tuple[int, str]], separator: str) -> list[Row]:
    rows = []
    for number, line in sample:
        is_comment = line.lstrip(" ").startswith("#")
        cells = split(line.lstrip("# ") if is_comment else line, separator)
        if any(cells):
            rows.append(Row(number, cells, is_comment))
    index = [row.cells[0] for row in rows[1:] if len(row.cells) == len(rows[0].cells) + 1 > 2]
    counted = [[str(k + start) for k in range(len(rows) - 1)] for start in (0, 1)]
    if separator in _CELL and len(rows) > 2 and index in counted:  # pandas and R print row numbers without a header
        rows[0] = Row(rows[0].line, ["", *rows[0].cells])
    return rows
