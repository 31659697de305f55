"""Excel workbooks, through openpyxl."""

from __future__ import annotations

import datetime
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa
from openpyxl.reader.excel import ExcelReader
from openpyxl.worksheet.cell_range import CellRange

from extrap_pipeline.errors import ExtrapError, InputError, listing, unknown_name

from ..decoding import open_zip, read_member
from .layout import SAMPLE_ROWS, Header, Row, find_header
from .sheet import Sheet, check_size, no_header

MOST_WORKBOOK_CELLS = 20_000_000

_LAST_ROW = 1_048_576
_AS_CSV = "Save the sheet as CSV."
_PROLOG_BYTES = 65_536
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')  # openpyxl's read-only mode does not tell them.

_Cells = tuple[int, Sequence[Any]]


def read_workbook(path: Path, wanted: str | None) -> Sheet:
    """The named worksheet, or else the first visible one that holds a table."""
    with open_zip(path, _AS_CSV) as archive:
        for member in archive.infolist():
            with archive.open(member) as stream:
                if b"<!DOCTYPE" in stream.read(_PROLOG_BYTES).replace(b"\0", b"") and member.filename.endswith("xml"):
                    raise InputError(path, f"{member.filename} declares XML entities, which are not read", _AS_CSV)
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
            reader.read()
            worksheet, header = _choose(path, reader.wb.worksheets, wanted)
            member = next(link.target for sheet, link in reader.parser.find_sheets() if sheet.name == worksheet.title)
            return _sheet(path, worksheet, header, _MERGED.findall(read_member(reader.archive, member)))
    except (ExtrapError, MemoryError):
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file
        cause = f"it is not an intact workbook ({type(error).__name__}: {error})"
        raise InputError(path, cause, "Save it again as .xlsx, without a password, or as CSV.") from error


def _choose(path: Path, worksheets: Sequence[Any], wanted: str | None) -> tuple[Any, Header]:
    tables = {sheet: header for sheet in _candidates(path, worksheets, wanted) if (header := _find(path, sheet))}
    if not tables:
        raise no_header(path)
    chosen = max(tables, key=lambda sheet: tables[sheet].known > 0)
    if others := [repr(sheet.title) for sheet in tables if sheet is not chosen]:
        note = f"Read the worksheet {chosen.title!r} and not {listing(others)}. --sheet NAME chooses."
        tables[chosen].notes.append(note)
    return chosen, tables[chosen]


def _candidates(path: Path, worksheets: Sequence[Any], wanted: str | None) -> list[Any]:
    if wanted is None:
        return [sheet for sheet in worksheets if sheet.sheet_state == "visible"]
    if named := [sheet for sheet in worksheets if sheet.title.casefold() == wanted.casefold()]:
        return named
    known = unknown_name("worksheet", wanted, (sheet.title for sheet in worksheets))
    raise InputError(path, f"--sheet asks for {wanted!r}", str(known))


def _sheet(path: Path, worksheet: Any, header: Header, merged: list[bytes]) -> Sheet:
    """A cell that is merged with those below it holds for all their rows. The file has its value only in the first."""
    rows = {number: cells for number, cells in _rows(path, worksheet) if number > header.last_line}
    numbers, title = list(rows), worksheet.title
    check_size(path, len(rows), max(map(len, rows.values())), MOST_WORKBOOK_CELLS)
    columns = [list(cells) for cells in zip_longest(*rows.values())]
    for cells in map(CellRange, map(bytes.decode, merged)):
        if cells.min_row in rows and cells.min_col <= len(columns):
            start, stop = bisect_left(numbers, cells.min_row), bisect_right(numbers, cells.max_row)
            column = columns[cells.min_col - 1]
            column[start:stop] = [column[start]] * (stop - start)
    names = [*header.names, *[""] * len(columns)][: len(columns)]
    return Sheet(
        path, names, list(map(_column, columns)), lambda k: f"worksheet {title!r}, row {numbers[k]}", header.notes
    )


def _rows(path: Path, worksheet: Any) -> Iterator[_Cells]:
    """The rows that are not empty, with their numbers. The size that a sheet declares is often wrong."""
    worksheet.reset_dimensions()
    count = 0
    for number, cells in enumerate(worksheet.iter_rows(values_only=True), 1):
        count += len(cells)
        check_size(path, count, 1, MOST_WORKBOOK_CELLS)
        if number > _LAST_ROW:
            raise InputError(path, f"it has a row past {_LAST_ROW:,}, the last of a worksheet", _AS_CSV)
        if cells.count(None) < len(cells):
            yield number, cells


def _find(path: Path, worksheet: Any) -> Header | None:
    sample = [row for row, _ in zip(_rows(path, worksheet), range(SAMPLE_ROWS), strict=False)]
    width = max((len(cells) for _, cells in sample), default=0)
    return find_header([Row(n, [*map(_text, cells), *[""] * (width - len(cells))]) for n, cells in sample])


def _text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):
        return f"{_text(cell.total_seconds())} s"
    text = "" if cell is None else str(cell).strip()
    if isinstance(cell, float) and _LIKE_THOUSANDS.fullmatch(text):
        return f"{text}0"  # a true number must not be taken for one with a thousands point
    return text


def _column(cells: Sequence[Any]) -> pa.ChunkedArray:
    if set(map(type, cells)) <= {int, float, type(None)}:
        return pa.chunked_array([[None if cell is None else float(cell) for cell in cells]], pa.float64())
    return pa.chunked_array([list(map(_text, cells))], pa.string())
