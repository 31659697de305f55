"""CSV, TSV and aligned text. Arrow parses a tidy file at once, and any other is read line by line."""

from __future__ import annotations

import io
import re
import reprlib
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from extrap_pipeline.errors import InputError, counted
from extrap_pipeline.reader import ReadOptions

from ..decoding import read_utf8
from ..names import MISSING_WORDS
from .cells import Number, is_missing, is_number, parse_number
from .layout import RULE, Header, find_layout, split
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
    data = read_utf8(path)
    header = find_layout(_lines(path, data))
    if header is None:
        raise no_header(path)
    width = Counter(map(len, header.rows)).most_common(1)[0][0] if header.rows else len(header.names)
    check_size(path, 0, width)
    names = [*header.names, *[""] * width][:width]
    if (table := _parse_tidy(data, header, names, options)) is None:
        return _Body(path, data, header, names).sheet()

    def place(row: int) -> str:  # Only a message needs the text again, so it is not kept.
        lines = (line for line, _ in _Body(path, read_utf8(path), header, names).rows(with_empty=True))
        return next((f"line {line}" for line in islice(lines, row, None)), f"row {row + 1}")

    return Sheet(path, names, table.columns, place, header.notes, header.separator)


def _lines(path: Path, data: bytes) -> Iterator[str]:
    for number, line in enumerate(io.BytesIO(data), 1):
        if len(line) > LONGEST_LINE:
            cause = f"line {number} is longer than {LONGEST_LINE // 2**20} MiB, the limit"
            raise InputError(path, cause, "Check that the file is a table, and that its quotes are closed.")
        if len(line) > MOST_COLUMNS:
            check_size(path, 0, max(map(line.count, (b",", b";", b"\t", b"|"))) + 1)
        yield line.decode().removesuffix("\n")


def _first_numbers(header: Header, index: int, name: str, options: ReadOptions) -> list[Number]:
    """The numbers with which a column starts, if they are most of its cells and it holds no names."""
    roles = {role for header, role in options.columns.items() if header.casefold() == name.casefold()}
    if roles & {"callpath", "metric", "label"} or Title.of(name).key in CALLPATHS:
        return []
    cells = {row[index] for row in header.rows if index < len(row) and not is_missing(row[index])}
    numbers = list(filter(None, map(parse_number, cells)))
    return numbers if 2 * len(numbers) > len(cells) else []


def _certain_mark(columns: list[list[Number]], separator: str) -> str | None:
    """The decimal mark with which Arrow may convert the numbers unchecked."""
    marks = {number.mark for numbers in columns for number in numbers if number.mark}
    if len(marks) == 1:
        return marks.pop()
    return None if marks or separator == ";" else "."


def _parse_tidy(data: bytes, header: Header, names: list[str], options: ReadOptions) -> pa.Table | None:
    """The rows, unless Arrow refuses them or would take something in them without complaint, and wrongly."""
    start = sum(map(len, islice(io.BytesIO(data), header.last_line)))
    numeric = [_first_numbers(header, index, name, options) for index, name in enumerate(names)]
    mark = options.decimal or _certain_mark(numeric, header.separator)
    has_comments = data.find(b"#", start) >= 0 and re.compile(rb"(?m)^ *#").search(data, start)
    has_padded_quotes = data.find(b'"', start) >= 0 and data.find(f'{header.separator} "'.encode(), start) >= 0
    has_rule = b"--" + header.separator.encode() + b"--" in data[start : start + _BYTES_SEARCHED_FOR_RULES]
    if not mark or header.is_aligned or header.separator == "|" or has_comments or has_padded_quotes or has_rule:
        return None
    types = {str(index): pa.float64() if numbers else _TEXT for index, numbers in enumerate(numeric)}
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(start)),
            pyarrow.csv.ReadOptions(column_names=list(types), block_size=LONGEST_LINE, use_threads=pa.cpu_count() > 1),
            pyarrow.csv.ParseOptions(delimiter=header.separator, newlines_in_values=b'"' in data),
            pyarrow.csv.ConvertOptions(column_types=types, null_values=_NULLS, decimal_point=mark, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None


class _Body:
    """The lines below the header: rows, rules, comments, the header again, and remarks below the table."""

    def __init__(self, path: Path, data: bytes, header: Header, names: list[str]) -> None:
        self._path, self._data, self._header, self._names = path, data, header, names
        self._notes: dict[str, str] = {}  # one of each kind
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
        notes, separator = [*self._header.notes, *self._notes.values()], self._header.separator
        return Sheet(self._path, names, columns, lambda row: f"line {numbers[row]}", notes, separator, has_headings)

    def rows(self, with_empty: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line. Text between rows is an error, unless it is a comment or the header follows it."""
        width, header = len(self._names), self._header
        above: list[str] = []
        strays: list[tuple[int, list[str]]] = []
        for number, line, cells, is_comment in self._split_lines(with_empty):
            if number <= header.last_line:
                if number < header.line:
                    above.append(line.strip("# "))
            elif cells in (self._names, header.names):
                self._notes.setdefault("header", f"The header stands again on line {number}. It is read as one table.")
                strays.clear()
            elif len(cells) == width and not is_comment:
                if strays:
                    raise self._misfit(*strays[0])
                if above or not self._headings:
                    self._headings[number], above = above, []
                yield number, cells
            elif not is_comment:
                if self._is_like_row(cells):
                    raise self._misfit(number, cells)
                above.append(line.strip("# "))
                strays.append((number, cells))
            elif not self._is_disabled_row(number, cells):
                above.append(line.strip("# "))
        self._leave_out_remarks(strays)

    def _split_lines(self, with_empty: bool) -> Iterator[tuple[int, str, list[str], bool]]:
        """Each line that is no rule: its number, its text, its cells and whether it is a comment."""
        width = len(self._names)
        for number, line in self._records():
            if RULE.fullmatch(line.lstrip("#")) and not (with_empty and line):
                continue
            text, comment = line, None
            if "#" in line:
                comment = _COMMENT.match(line)
                text = comment[1] if comment else _TRAILING_COMMENT.sub("", line)
            cells = split(text, self._header.separator)
            if not any(cells[width:]):
                del cells[width:]
            yield number, line, cells, comment is not None

    def _is_disabled_row(self, number: int, cells: list[str]) -> bool:
        """Whether a comment is a row with a `#` in front. The user is told, since that may be a part of a name."""
        if len(cells) != len(self._names) or not any(map(is_number, cells[:1] + cells[-1:])):
            return False
        if is_row := self._is_like_row(cells):
            note = f"Rows that start with # are comments, as on line {number}. Quote a name that starts with #."
            self._notes.setdefault("comment", note)
        return is_row

    def _leave_out_remarks(self, lines: list[tuple[int, list[str]]]) -> None:
        if len(lines) > _MOST_REMARKS:
            raise self._misfit(*lines[0])
        for number, cells in lines[:1]:
            shown = reprlib.repr(" ".join(cells))
            self._notes["remarks"] = f"Left out the text below the table, from line {number} on: {shown}."

    def _records(self) -> Iterator[tuple[int, str]]:
        """The lines, with those joined that a quoted cell runs through."""
        lines = enumerate(_lines(self._path, self._data), 1)
        opening = re.compile(rf'(?:^|{re.escape(self._header.separator)}) *"(?:[^"]|"")*+$')
        for number, line in lines:
            parts = [line]
            if line.count('"') % 2 and not self._header.is_aligned and "#" not in line[:1] and opening.search(line):
                while len(parts) == 1 or not parts[-1].count('"') % 2:
                    if (following := next(lines, None)) is None:
                        raise InputError(self._path, f"line {number} opens a quote", "Close the quote.")
                    parts.append(following[1])
            yield number, "\n".join(parts)

    def _is_like_row(self, cells: list[str]) -> bool:
        """Whether cells have their numbers where the first row has. A total below the table may have fewer cells."""
        first = next(iter(self._header.rows), cells)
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
        starts = list(texts)
        return [texts[starts[bisect(starts, number) - 1]] for number in numbers]

    def _misfit(self, line: int, cells: list[str]) -> InputError:
        width = len(self._names)
        if len(cells) < width:
            remedy = "Complete the line, with NA for a missing value, or start it with # to leave it out."
        elif self._header.is_aligned:
            remedy = "Put names with spaces in double quotes, or keep the columns two spaces apart."
        else:
            remedy = f"Put double quotes around each name or number that has {self._header.separator!r} in it."
        cause = f"line {line} has {counted(len(cells), 'cell')}"
        return InputError(self._path, f"{cause}, but the header on line {self._header.line} has {width}", remedy)
