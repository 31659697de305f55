"""CSV, TSV and aligned text. Arrow parses a tidy file at once, and any other is read line by line."""

from __future__ import annotations

import io
import re
import reprlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from extrap_pipeline.errors import InputError
from extrap_pipeline.reader import ReadOptions

from ..decoding import read_text
from ..names import MISSING_WORDS
from .cells import is_missing, is_number, parse_number
from .layout import RULE, Layout, find_layout, split
from .sheet import MOST_COLUMNS, Sheet, check_size, no_header
from .titles import CALLPATHS, Title

LONGEST_LINE = 4 * 2**20

_TEXT = pa.dictionary(pa.int32(), pa.string())
_NULLS = sorted({form(word) for word in MISSING_WORDS for form in (str.lower, str.upper, str.title)})
_COMMENT = re.compile(r" *+#(?![A-Z/0]+[!?]|N/A)[# ]*(.*)")
_TRAILING_COMMENT = re.compile(r"(?<=\d)[ \t]++#[^,;\"]*+$")
_MOST_REMARKS = 40
_ROWS_AT_ONCE = 50_000
_BYTES_SEARCHED_FOR_RULES = 4096


def read_delimited(path: Path, options: ReadOptions) -> Sheet:
    """The table in a text file."""
    data = read_text(path).encode()
    layout = find_layout(_lines(path, data))
    if layout is None:
        raise no_header(path)
    header = layout.header
    width = Counter(map(len, header.rows)).most_common(1)[0][0] if header.rows else len(header.names)
    check_size(path, 0, width)
    names = [*header.names, *[""] * width][:width]
    if (table := _parse_tidy(data, layout, names, options)) is None:
        return _Body(path, data, layout, names).sheet()

    def place(row: int) -> str:  # Only a message needs the text again, so it is not kept.
        lines = (line for line, _ in _Body(path, read_text(path).encode(), layout, names).rows(with_empty=True))
        return next((f"line {line}" for line in islice(lines, row, None)), f"row {row + 1}")

    return Sheet(path, names, table.columns, place, header.notes, layout.separator)


def _lines(path: Path, data: bytes) -> Iterator[str]:
    for number, line in enumerate(io.BytesIO(data), 1):
        if len(line) > LONGEST_LINE:
            cause = f"line {number} is longer than {LONGEST_LINE // 2**20} MiB, the limit"
            raise InputError(path, cause, "Check that the file is a table, and that its quotes are closed.")
        if len(line) > MOST_COLUMNS:
            check_size(path, 0, max(map(line.count, (b",", b";", b"\t", b"|"))) + 1)
        yield line.decode().removesuffix("\n")


def _numeric_columns(layout: Layout, names: list[str], options: ReadOptions) -> tuple[list[bool], str | None]:
    """Which columns start with numbers, and the decimal mark with which Arrow may convert them unchecked."""
    as_text = {name.casefold() for name, role in options.columns.items() if role in ("callpath", "metric", "label")}
    numeric, marks = [], set()
    for index, name in enumerate(names):
        cells = {row[index] for row in layout.header.rows if index < len(row)}
        numbers = [parse_number(cell) for cell in cells if not is_missing(cell)]
        is_name = name.casefold() in as_text or Title.of(name).key in CALLPATHS
        numeric.append(not is_name and 2 * numbers.count(None) < len(numbers))
        marks |= {number.mark for number in numbers if number and number.mark and numeric[-1]}
    if options.decimal or len(marks) == 1:
        return numeric, options.decimal or marks.pop()
    return numeric, None if marks or layout.separator == ";" else "."


def _parse_tidy(data: bytes, layout: Layout, names: list[str], options: ReadOptions) -> pa.Table | None:
    """The rows, unless Arrow refuses them or would take something in them without complaint, and wrongly."""
    start = sum(map(len, islice(io.BytesIO(data), layout.header.last_line)))
    numeric, mark = _numeric_columns(layout, names, options)
    has_comments = data.find(b"#", start) >= 0 and re.compile(rb"(?m)^ *#").search(data, start)
    has_padded_quotes = data.find(b'"', start) >= 0 and data.find(f'{layout.separator} "'.encode(), start) >= 0
    has_rule = b"--" + layout.separator.encode() + b"--" in data[start : start + _BYTES_SEARCHED_FOR_RULES]
    if not mark or layout.is_aligned or layout.separator == "|" or has_comments or has_padded_quotes or has_rule:
        return None
    types = {str(index): pa.float64() if is_numeric else _TEXT for index, is_numeric in enumerate(numeric)}
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(start)),
            pyarrow.csv.ReadOptions(column_names=list(types), block_size=LONGEST_LINE, use_threads=pa.cpu_count() > 1),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=b'"' in data),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=_NULLS, decimal_point=mark, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None


class _Body:
    """The lines below the header: rows, rules, comments, the header again, and remarks below the table."""

    def __init__(self, path: Path, data: bytes, layout: Layout, names: list[str]) -> None:
        self._path, self._data, self._layout, self._names = path, data, layout, names
        self._notes = dict(enumerate(layout.header.notes, -len(layout.header.notes)))  # one for each kind
        self._headings: dict[int, list[str]] = {}  # the text above a block of rows, by the block's first line

    def sheet(self) -> Sheet:
        numbers: list[int] = []
        chunks: list[list[pa.Array]] = []
        rows = self.rows()
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            numbers += [number for number, _ in batch]
            chunks.append([pa.array(cells, pa.string()) for cells in zip(*(row for _, row in batch), strict=True)])
        names, columns = self._names, [pa.chunked_array(parts) for parts in zip(*chunks, strict=True)]
        if has_headings := len(self._headings) > 1:
            names, columns = [*names, "heading"], [*columns, pa.chunked_array([self._heading_of_rows(numbers)])]
        notes, separator = list(self._notes.values()), self._layout.separator
        return Sheet(self._path, names, columns, lambda row: f"line {numbers[row]}", notes, separator, has_headings)

    def rows(self, with_empty: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line. Text between rows is an error, unless it is a comment or the header follows it."""
        separator, width, header = self._layout.separator, len(self._names), self._layout.header
        above: list[str] = []
        strays: list[tuple[int, list[str]]] = []
        for number, line in self._records():
            if RULE.fullmatch(line.lstrip("#")) and not (with_empty and line):
                continue
            comment = _COMMENT.match(line) if "#" in line else None
            text = comment[1] if comment else _TRAILING_COMMENT.sub("", line) if "#" in line else line
            cells = split(text, separator)
            if len(cells) > width and not any(cells[width:]):
                del cells[width:]
            if number <= header.last_line:
                above += [line.strip("# ")] * (number < header.line)
            elif cells == self._names or cells == header.names:
                self._notes.setdefault(0, f"The header stands again on line {number}. It is read as one table.")
                strays.clear()
            elif len(cells) == width and not comment:
                if strays:
                    raise self._misfit(*strays[0])
                if above or not self._headings:
                    self._headings[number], above = above, []
                yield number, cells
            elif len(cells) == width and any(map(is_number, cells[:1] + cells[-1:])) and self._is_like_row(cells):
                note = f"Rows that start with # are comments, as on line {number}. Quote a name that starts with #."
                self._notes.setdefault(1, note)
            else:
                above.append(line.strip("# "))
                if not comment and self._is_like_row(cells):
                    raise self._misfit(number, cells)
                strays += [(number, cells)] * (not comment)
        if len(strays) > _MOST_REMARKS:
            raise self._misfit(*strays[0])
        if strays:
            shown = reprlib.repr(" ".join(strays[0][1]))
            self._notes[2] = f"Left out the text below the table, from line {strays[0][0]} on: {shown}."

    def _records(self) -> Iterator[tuple[int, str]]:
        """The lines, with those joined that a quoted cell runs through."""
        lines = enumerate(_lines(self._path, self._data), 1)
        opening = re.compile(rf'(?:^|{re.escape(self._layout.separator)}) *"(?:[^"]|"")*+$')
        for number, line in lines:
            parts = [line]
            if line.count('"') % 2 and not self._layout.is_aligned and "#" not in line[:1] and opening.search(line):
                while len(parts) == 1 or not parts[-1].count('"') % 2:
                    if (following := next(lines, None)) is None:
                        raise InputError(self._path, f"line {number} opens a quote", "Close the quote.")
                    parts.append(following[1])
            yield number, "\n".join(parts)

    def _is_like_row(self, cells: list[str]) -> bool:
        """Whether cells have their numbers where the first row has. A total below the table may have fewer cells."""
        first = next(iter(self._layout.header.rows), cells)
        shapes = [(is_number(a), is_number(b)) for a, b in zip(cells, first, strict=False) if a and b]
        numbers = sum(map(is_number, cells))
        is_alike = all(a == b for a, b in shapes) or 2 * numbers > len(cells)
        return numbers > 0 and is_alike and not Title.of(cells[0]).is_total

    def _heading_of_rows(self, numbers: list[int]) -> list[str]:
        """For each row, what the text above its block says and that above the other blocks does not."""
        most = max(map(len, islice(self._headings.values(), 1, None)))
        blocks = {start: lines[-most:] for start, lines in self._headings.items()}
        shared = set.intersection(*map(set, blocks.values()))
        texts = {start: " ".join(line for line in lines if line not in shared) for start, lines in blocks.items()}
        text = ""
        return [text := texts.get(number, text) for number in numbers]

    def _misfit(self, line: int, cells: list[str]) -> InputError:
        width = len(self._names)
        if len(cells) < width:
            remedy = "Complete the line, with NA for a missing value, or start it with # to leave it out."
        elif self._layout.is_aligned:
            remedy = "Put names with spaces in double quotes, or keep the columns two spaces apart."
        else:
            remedy = f"Put double quotes around each name or number that has {self._layout.separator!r} in it."
        cause = f"line {line} has {len(cells)} cell{'s' * (len(cells) != 1)}"
        return InputError(self._path, f"{cause}, but the header on line {self._layout.header.line} has {width}", remedy)
