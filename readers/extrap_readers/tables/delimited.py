"""CSV, TSV and aligned text, through Arrow's parser.

A tidy file is parsed as it is. Any other is first mended by patterns over the whole text. These empty the lines
that are no rows and never remove one, so that a row can still be traced to its line.
"""

from __future__ import annotations

import csv
import io
import re
import reprlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice, pairwise, takewhile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from extrap_pipeline.errors import InputError
from extrap_pipeline.reader import ReadOptions

from ..decoding import read_utf8
from ..names import MISSING_WORDS
from .cells import is_missing, is_number, parse_number
from .layout import RULE, Layout, find_layout, split
from .sheet import MOST_COLUMNS, Sheet, check_size, no_header
from .vocabulary import CALLPATHS, Title

LONGEST_LINE = 4 * 2**20

_TEXT = pa.dictionary(pa.int32(), pa.string())
_NULLS = sorted({form(word) for word in MISSING_WORDS for form in (str.lower, str.upper, str.title)})
_RULES = re.compile(rb"\n(?:%s)(?=\n|\Z)" % RULE.encode())
_COMMENTS = re.compile(rb"\n *+#(?![A-Z/0]+[!?]|N/A)(.*)")
_TRAILING_COMMENTS = re.compile(rb"(?<=\d)[ \t]++#[^\n,;\"]*+(?=\n|\Z)")
_QUOTED = re.compile(rb'(?<!\S)"(?:[^"\n]|"")*+"(?!\S)')
_BLOCK_BYTES = 2**20
_MOST_FOOTER_LINES = 10


def read_delimited(path: Path, options: ReadOptions) -> Sheet:
    """The table in a text file."""
    data = read_utf8(path)
    layout = find_layout(_lines(path, data))
    if layout is None:
        raise no_header(path)
    header, notes = layout.header, list(layout.header.notes)
    width = Counter(map(len, header.rows)).most_common(1)[0][0] if header.rows else len(header.names)
    check_size(path, 0, width)
    names = [*header.names, *[""] * width][:width]
    start = sum(map(len, islice(io.BytesIO(data), header.last_line))) - 1  # the line break before the first row
    separator = "\t" if layout.is_aligned else layout.separator
    numeric, mark = _numeric_columns(layout, names, options)
    parse = partial(_parse, separator=separator, mark=mark or ".")
    typed = [pa.float64() if is_numeric else _TEXT for is_numeric in numeric]

    is_tidy = mark and not layout.is_aligned and not _needs_mending(data, start, separator)
    if is_tidy and (table := parse(data, start, typed)) is not None:
        text = partial(read_utf8, path)  # Only a message needs the text again, so it is not kept.
    else:
        data, start = _mended(data[start:], layout, width, notes), 0
        table, text = parse(data, start, typed) if mark else None, partial(bytes, data)
    if table is None:
        table = parse(data, start, [pa.string() if is_numeric else _TEXT for is_numeric in numeric])
    if table is None:
        raise _misfit(path, _numbered_rows(data, start, header.last_line, separator), layout, width)

    def place(row: int) -> str:
        rows = _numbered_rows(text(), start, header.last_line, separator)
        return next((f"line {line}" for line, _ in islice(rows, row, None)), f"row {row + 1}")

    return Sheet(path, names, table.columns, place, notes, uses_semicolons=separator == ";")


def _lines(path: Path, data: bytes) -> Iterator[str]:
    for number, line in enumerate(io.BytesIO(data), 1):
        if len(line) > LONGEST_LINE:
            raise _too_long(path, number)
        if len(line) > MOST_COLUMNS:
            check_size(path, 0, max(map(line.count, (b",", b";", b"\t", b"|"))) + 1)
        yield line.decode().removesuffix("\n")


def _too_long(path: Path, line: int) -> InputError:
    cause = f"line {line} is longer than {LONGEST_LINE // 2**20} MiB, the limit"
    return InputError(path, cause, "Check that the file is a table, and that its quotes are closed.")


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


def _needs_mending(data: bytes, start: int, separator: str) -> bool:
    """Whether the text has something that Arrow would take without complaint, and wrongly."""
    has_comments = data.find(b"#", start) >= 0 and _COMMENTS.search(data, start) is not None
    return has_comments or (data.find(b'"', start) >= 0 and data.find(f'{separator} "'.encode(), start) >= 0)


def _parse(data: bytes, start: int, types: list[pa.DataType], separator: str, mark: str) -> pa.Table | None:
    names = [str(index) for index in range(len(types))]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(start)),
            pyarrow.csv.ReadOptions(column_names=names, block_size=LONGEST_LINE, use_threads=pa.cpu_count() > 1),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in data),
            pyarrow.csv.ConvertOptions(
                column_types=dict(zip(names, types, strict=True)),
                null_values=_NULLS,
                decimal_point=mark,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None


def _mended(body: bytes, layout: Layout, width: int, notes: list[str]) -> bytes:
    """The rows alone, with one character between the cells. `body` starts with a line break."""
    if b"#" in body:
        body = _TRAILING_COMMENTS.sub(b"", _without_comments(body, layout, width, notes))
    body = _without_repeated_headers(_RULES.sub(b"\n", body), layout, notes)
    body = _without_footer(body, layout, width, notes)
    if layout.is_aligned:
        return _in_blocks(body, partial(_with_tabs, gap=layout.separator.encode()))
    mark = re.escape(layout.separator).encode()
    if b' "' in body:
        padded = re.compile(rb'(?:(?<=%s)|(?<=\n)) *+("(?:[^"\n]|"")*+") *+' % mark)
        body = _in_blocks(body, partial(padded.sub, rb"\1"))
    if re.search(rb"%s *+(?:\n|\Z)" % mark, body):
        cell = rb'(?:"[^"\n]*+")*+[^%s\n]*+' % mark
        surplus = re.compile(rb"(\n(?:%s%s){%d}+%s)[%s ]++(?=\n|\Z)" % (cell, mark, width - 1, cell, mark))
        body = _in_blocks(body, partial(surplus.sub, rb"\1"))
    return body


def _in_blocks(body: bytes, change: Callable[[bytes], bytes]) -> bytes:
    """Change some lines at a time: a substitution keeps an object per match, many times the size of the text."""
    cuts = {cut for at in range(0, len(body), _BLOCK_BYTES) if (cut := body.find(b"\n", at)) >= 0}
    return b"".join(change(body[start:end]) for start, end in pairwise([*sorted(cuts), len(body)]))


def _with_tabs(lines: bytes, gap: bytes) -> bytes:
    """One tab for each run of white space that is as wide as `gap`, and none at the ends of a line."""
    if b'"' in lines:
        lines = _QUOTED.sub(lambda found: found[0].replace(b" ", b"\0"), lines)
    lines = lines.replace(gap, b"\t").replace(b"\t ", b"\t").replace(b" \t", b"\t")
    while b"\t\t" in lines:
        lines = lines.replace(b"\t\t", b"\t")
    for space in b"\t", b" ":
        lines = lines.replace(b"\n" + space, b"\n").replace(space + b"\n", b"\n").removesuffix(space)
    return lines.replace(b"\0", b" ")


def _without_comments(body: bytes, layout: Layout, width: int, notes: list[str]) -> bytes:
    rows = [
        found
        for found in _COMMENTS.finditer(body)
        if len(cells := split(found[1].decode(), layout.separator)) == width and any(map(is_number, cells))
    ]
    if rows:
        line = _line_at(body, rows[0].start(), layout)
        notes.append(
            f"Rows that start with # are comments ({len(rows):,}, the first on line {line}). "
            "If the # is part of a name, put the name in double quotes."
        )
    return _COMMENTS.sub(b"\n", body)


def _without_repeated_headers(body: bytes, layout: Layout, notes: list[str]) -> bytes:
    """Files that were joined with `cat`, or appended to by each job, repeat their header."""
    names = [re.escape(name).encode() for name in layout.header.names if name]
    between = rb'[ \t,;|"]*'
    pattern = re.compile(rb"\n" + between.join([b"", *names[:100], b".*" if names[100:] else b""]) + rb"(?=\n|\Z)")
    if found := pattern.search(body):
        line = _line_at(body, found.start(), layout)
        notes.append(f"The header stands again on line {line}. The rows below it are read as part of the same table.")
        return pattern.sub(b"\n", body)
    return body


def _without_footer(body: bytes, layout: Layout, width: int, notes: list[str]) -> bytes:
    """Remarks below the table have fewer or more cells than a row, and no number but for a total."""

    def is_remark(line: bytes) -> bool:
        cells = split(line.decode(), layout.separator)
        is_total = bool(cells) and Title.of(cells[0]).key in ("total", "sum")
        return not line or (len(cells) != width and (is_total or not any(map(is_number, cells))))

    last = body.rstrip().rsplit(b"\n", _MOST_FOOTER_LINES)[1:]
    remarks: list[bytes] = list(takewhile(is_remark, reversed(last)))
    footer = b"\n".join(reversed(remarks)).lstrip(b"\n")
    if not footer:
        return body
    end = body.rindex(footer)
    shown = reprlib.repr(footer.decode())
    notes.append(f"Left out the text below the table, from line {_line_at(body, end - 1, layout)} on: {shown}.")
    return body[:end]


def _line_at(body: bytes, line_break: int, layout: Layout) -> int:
    return layout.header.last_line + body.count(b"\n", 0, line_break + 1)


def _numbered_rows(data: bytes, start: int, first_line: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it starts. This is slow, and serves messages only."""
    stream = io.BytesIO(data)
    stream.seek(start)
    reader = csv.reader(map(bytes.decode, stream), delimiter=separator)
    line = first_line
    with suppress(csv.Error):
        for cells in reader:
            if cells:
                yield line, cells
            line = first_line + reader.line_num
        return
    yield line, []


def _misfit(path: Path, rows: Iterator[tuple[int, list[str]]], layout: Layout, width: int) -> InputError:
    line, cells = next(((line, cells) for line, cells in rows if len(cells) != width), (0, []))
    if not line:
        return no_header(path)
    if not cells:
        return InputError(path, f"line {line} has a cell that is too long", "Check that its quotes are closed.")
    if any("\n" in cell for cell in cells):
        remedy = "Close the quote that starts on that line."
    elif len(cells) < width:
        remedy = "Complete the line, with NA for a missing value, or start it with # to leave it out."
    elif layout.is_aligned:
        remedy = "Put names with spaces in double quotes, or keep the columns two spaces apart."
    else:
        remedy = f"Put double quotes around each name or number that has {layout.separator!r} in it."
    cause = f"line {line} has {len(cells)} cell{'s' * (len(cells) != 1)}"
    return InputError(path, f"{cause}, but the header on line {layout.header.line} has {width}", remedy)
