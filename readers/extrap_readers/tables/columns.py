"""From a sheet's cells to columns of numbers or text, under one decimal mark."""

from __future__ import annotations

import re
import reprlib
import shlex
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Coded, Floats
from extrap_pipeline.vocabulary import key_of

from ..arrow_columns import distinct_codes, merged, to_array, to_coded, to_floats
from ..names import SUMMARY_WORDS, clean_name
from ..rows import common_unit
from .cells import Number, is_missing, is_number, parse_number
from .sheet import Sheet, check_size
from .titles import CATEGORIES, IDENTIFIER, INCLUSIVE, Dimension, Title

KEYS = ("parameter", "callpath", "metric", "repetition", "location", "label")
"""The roles of the columns that tell rows apart."""
NUMBERS, TEXT = "numbers", "text"
"""The roles of columns about which no rule has decided yet."""
SQUARE = re.compile(r"^ *(\d+)(?: ?[xX\N{MULTIPLICATION SIGN}] ?\1)+ *$")  # `512x512` stands for its side
_PLAIN = r"^ *-?(?:\d+|(?:0|\d{4,})\.\d+|\d+\.(?:\d{1,2}|\d{4,}))(?:[eE][-+]?\d+)? *$"  # but not 1.024
_FORMULA_GUARD = re.compile(r"^'(?='*[=+\-@])")
_MAY_CHANGE = r"^[^!-&(-~]|[^!-~]$|[^ -~]"  # white space or a quote at an end, or more than ASCII
_CELLS_JUDGED = 1000
_MOST_FOOTER_ROWS = 10


class Column:
    """One column. Its cells are converted when a role needs them, so that a fault in an unused one does no harm."""

    role = ""
    name = ""  # of its parameter or metric, where that is not the header's
    is_given = False  # whether the user gave the role

    def __init__(self, table: Table, position: int, cells: pa.ChunkedArray) -> None:
        self.title = Title.of(table.sheet.headers[position - 1])  # A rule may shorten it, as `solve_mean` to `solve`.
        self.header, self._stated_unit = self.title.text, self.title.unit
        self.statistic, self.subject = self.title.as_statistic()
        self.is_inclusive = bool(INCLUSIVE.search(self.title.name))
        self.position = position  # from 1 on
        self.holds_headings = table.sheet.has_headings and position == len(table.sheet.headers)
        self.cells = cells
        self.is_typed = bool(cells.type == pa.float64())  # the container gave numbers
        self._table = table

    @property
    def key(self) -> str:
        """The title's name in lower case, with `_` between its words."""
        return self.title.key

    @property
    def called(self) -> str:
        """Its name as a metric."""
        return self.name or self.title.spelled

    @property
    def is_unnamed(self) -> bool:
        """Whether the header has no word, or only the one that pandas puts there."""
        return not self.key or self.key.startswith("unnamed_")

    @property
    def dimension(self) -> Dimension:
        """What it measures, by its title and the unit in its cells."""
        return self.title.dimension if self.unit == self.title.unit else replace(self.title, unit=self.unit).dimension

    @property
    def codes(self) -> NDArray[Any]:
        """For each row, the position of its cell among the column's different cells."""
        if self.role == "location" and self.numeric_share == 1 and np.isfinite(self.numbers).all():
            return np.unique(self.numbers, return_inverse=True)[1]  # in order, so the main thread comes first
        return self._levels if self.role in ("parameter", NUMBERS) or self.is_typed else self.texts.codes

    @property
    def distinct(self) -> int:
        """The number of its different cells."""
        return int(self.codes.max()) + 1

    def looks_like(self, pattern: re.Pattern[str]) -> bool:
        """Whether all its `examples` fit a pattern."""
        return all(map(pattern.fullmatch, self.examples))

    @property
    def is_generated(self) -> bool:
        """Whether the cells were made from a run's settings or identify it, as `4x8`, `run_16` and a file's name do."""
        are_made = all(re.search(r"\d", text) or IDENTIFIER.fullmatch(text) for text in self.examples)
        return are_made and self.key not in CATEGORIES

    @cached_property
    def texts(self) -> Coded:
        """The cells as names. An empty cell is the empty name."""
        if self.is_typed:
            values, codes = np.unique(self.numbers, return_inverse=True)
            return merged(["" if value != value else f"{value:.15g}" for value in values.tolist()], codes)
        coded = to_coded(self.cells)
        if not pc.any(pc.match_substring_regex(pa.array(coded.names, pa.large_string()), _MAY_CHANGE)).as_py():
            return coded
        return merged([_FORMULA_GUARD.sub("", clean_name(name)) for name in coded.names], coded.codes)

    @cached_property
    def examples(self) -> list[str]:
        """Some of the distinct cells of a text column, without those that say nothing."""
        start = pc.unique(self.cells.slice(0, 100 * _CELLS_JUDGED).cast(pa.string()))
        found = [name or "" for name in start[:_CELLS_JUDGED].to_pylist()]
        return [name for name in found if not is_missing(name)] or [n for n in self.texts.names if not is_missing(n)]

    @cached_property
    def is_empty(self) -> bool:
        """Whether no cell says anything."""
        return bool(self.cells.null_count == len(self.cells)) if self.is_typed else not self.examples

    @cached_property
    def numeric_share(self) -> float:
        """The share of numbers among the different cells."""
        return 1.0 if self.is_typed else sum(map(is_number, self.examples)) / max(len(self.examples), 1)

    @property
    def is_numeric(self) -> bool:
        """Whether at least half of its different cells are numbers."""
        return self.numeric_share >= 0.5

    @property
    def numbers(self) -> Floats:
        """The cells as numbers, with NaN for a missing one. Any other cell is an error."""
        return self._converted[0]

    @cached_property
    def is_whole(self) -> bool:
        """Whether all its numbers are whole."""
        return np.array_equal(self.numbers, self.numbers.round(), equal_nan=True)

    @cached_property
    def _levels(self) -> NDArray[np.int32]:
        return distinct_codes(self.numbers)

    @property
    def unit(self) -> str:
        """The unit of `numbers`, from the header or the cells."""
        return self._converted[1]

    @cached_property
    def marks(self) -> set[str]:
        """The decimal marks that cells of this column prove."""
        if self.is_typed:
            return set()
        plain, _, numbers = self._parsed
        marks = {number.mark for number in numbers if number and number.mark}
        return marks | {"."} if (plain[np.isfinite(plain)] % 1).any() else marks

    def option(self, role: str) -> str:
        """The option that gives it a role, ready for a shell."""
        is_nameable = self.header and "=" not in self.header and not self.header.startswith("-")
        return "--column " + shlex.quote(f"{self.header if is_nameable else self.position}={role}")

    def error(self, row: int | np.integer, cause: str, remedy: str) -> InputError:
        """The error for one of its cells."""
        sheet, kept = self._table.sheet, self._table.kept
        place = sheet.place(int(row if kept is None else kept[row]))
        return InputError(sheet.path, f"{place}, column {self.header!r}: {cause}", remedy)

    @cached_property
    def _parsed(self) -> tuple[Floats, Coded, list[Number | None]]:
        """The plain numbers, which Arrow converts; the other cells; and the reading of each of those."""
        cells = self.cells.cast(pa.string())
        is_plain, nothing = pc.match_substring_regex(cells, _PLAIN), pa.nulls(len(cells), pa.string())
        plain = to_floats(pc.utf8_trim_whitespace(pc.if_else(is_plain, cells, nothing)))
        others = to_coded(pc.if_else(is_plain, nothing, cells))
        return plain, others, [parse_number(SQUARE.sub(r"\1", _FORMULA_GUARD.sub("", name))) for name in others.names]

    @cached_property
    def _converted(self) -> tuple[Floats, str]:
        if self.is_typed:
            return to_floats(self.cells), self._stated_unit
        plain, others, numbers = self._parsed
        mark = self._table.decimal_mark(self)
        values = np.full(len(numbers), np.nan)
        for code, (text, number) in enumerate(zip(others.names, numbers, strict=True)):
            if number is not None:
                values[code] = self._value(number, mark, code)
            elif not is_missing(text):
                raise self._error_at(code, "is not a number", "Correct it or remove the row. A missing value is NA.")
        unit, factors, plain_factor = self._units(values)
        return np.where(np.isnan(plain), (values * factors)[others.codes], plain * plain_factor), unit

    def _value(self, number: Number, mark: str | None, code: int) -> float:
        point, comma, _ = number
        if point is None or comma is None or point == comma:
            return (comma if point is None else point) or 0.0
        if mark is None and ("," in self._parsed[1].names[code] or self._may_group_with_points):
            remedy = "Pass --decimal . if the decimal mark is a point, or --decimal , if it is a comma."
            raise self._error_at(code, f"could be {min(point, comma):g} or {max(point, comma):g}", remedy)
        return comma if mark == "," else point

    @cached_property
    def _may_group_with_points(self) -> bool:
        """`512` beside `1.024`, in a file with the semicolons of a locale that has decimal commas."""
        return self._table.sheet.separator == ";" and not self.marks and bool((np.abs(self._parsed[0]) > 9).any())

    def _units(self, values: Floats) -> tuple[str, Floats, float]:
        """The column's unit, and the factors that bring the other cells and the plain ones to it."""
        plain, _, numbers = self._parsed
        stated = {code: number.unit for code, number in enumerate(numbers) if number and number.unit}
        factors = np.ones(len(numbers))
        if not stated:
            return self._stated_unit, factors, 1.0
        bare = [code for code in np.flatnonzero(np.abs(values) > 0).tolist() if code not in stated]
        has_bare = bool(bare) or bool((np.abs(plain) > 0).any())
        units = list(dict.fromkeys([*stated.values(), *([self._stated_unit] if has_bare else [])]))
        common = common_unit(units)
        if common is None:
            code = next(code for code, unit in stated.items() if common_unit([unit, units[-1]]) is None)
            raise self._error_at(code, "is not in the unit of the other cells", "Give all of them a unit, or none.")
        factor = dict(zip(units, common[1], strict=True))
        factors[:] = plain_factor = factor.get(self._stated_unit, 1.0)
        factors[list(stated)] = [factor[unit] for unit in stated.values()]
        return common[0], factors, plain_factor

    def _error_at(self, code: int, cause: str, remedy: str) -> InputError:
        others = self._parsed[1]
        return self.error(np.argmax(others.codes == code), f"{reprlib.repr(others.names[code])} {cause}", remedy)


class Table:
    """A sheet's columns, without its empty rows and without totals or remarks below the data."""

    def __init__(self, sheet: Sheet, decimal: str | None) -> None:
        self.sheet = sheet = _upright(sheet)
        self._decimal = decimal
        self.notes = list(sheet.notes)
        self.rows = len(sheet.columns[0]) if sheet.columns else 0
        self.kept: NDArray[np.intp] | None = None  # the rows of the sheet, if some are left out
        self.columns = [Column(self, position, cells) for position, cells in enumerate(sheet.columns, 1)]
        keep = self._filled_rows()
        self._leave_out_footer(keep)
        if not keep.all():
            self.kept, self.rows = np.flatnonzero(keep), int(keep.sum())
            plain = (one.cells if one.is_typed else one.cells.cast(pa.string()) for one in self.columns)
            self.columns = [Column(self, k, cells.filter(pa.array(keep))) for k, cells in enumerate(plain, 1)]
        if not self.rows:
            raise InputError(sheet.path, "it has no rows below its header", "Check that the file is complete.")

    def having(self, *roles: str, is_given: bool | None = None) -> list[Column]:
        """The columns that have one of the roles. `is_given` chooses those of the user, or the others."""
        return [column for column in self.columns if column.role in roles and is_given in (None, column.is_given)]

    def first_position(self, *roles: str) -> int:
        """The position of the first column with one of the roles, or 0."""
        return next((column.position for column in self.columns if column.role in roles), 0)

    @cached_property
    def first_filled(self) -> Column | None:
        """The first column that is not empty."""
        return next((column for column in self.columns if not column.is_empty), None)

    @cached_property
    def has_header(self) -> bool:
        """Whether the file names any of its columns."""
        return any(column.header and not column.holds_headings for column in self.columns)

    def decimal_mark(self, column: Column) -> str | None:
        """The mark that the user gave, or the one that the column proves, or else the rest of the table."""
        marks = self._decimal or column.marks or self._marks
        return next(iter(marks)) if len(marks) == 1 else None

    @cached_property
    def _marks(self) -> set[str]:
        return {mark for column in self.columns if column.numeric_share > 0.5 for mark in column.marks}

    def _filled_rows(self) -> NDArray[np.bool_]:
        filled = np.zeros(self.rows, bool)
        for column in sorted(self.columns, key=lambda column: not column.is_typed):
            if column.is_typed:
                filled |= ~np.isnan(column.numbers)
            else:
                lengths = pc.binary_length(pc.utf8_trim_whitespace(column.cells.cast(pa.string())))
                filled |= to_array(lengths, np.int32, 0) > 0
            if filled.all():
                break
        return filled

    def _leave_out_footer(self, keep: NDArray[np.bool_]) -> None:
        for row in np.flatnonzero(keep)[: -_MOST_FOOTER_ROWS - 1 : -1].tolist():
            cells = [(column, column.cells[row].as_py()) for column in self.columns if not column.is_empty]
            filled = [(column, cell) for column, cell in cells if cell is not None and str(cell).strip()]
            if not filled or filled[0][0].is_typed:
                return
            column, text = filled[0]
            if len(filled) == 1 < len(cells) and not is_number(text):
                self.notes.append(f"Left out {self.sheet.place(row)}, which has no number ({reprlib.repr(text)}).")
            elif key_of(text) in SUMMARY_WORDS and _stands_out(column, row, keep, has_gaps=len(filled) < len(cells)):
                self.notes.append(f"Left out {self.sheet.place(row)}, which sums up the rows above it ({text!r}).")
            else:
                return
            keep[row] = False


def _upright(sheet: Sheet) -> Sheet:
    """Turn a table that lies on its side, with `p, 2, 4, 8` as its first row and a name in front of each other."""
    points = [index for index, header in enumerate(sheet.headers) if header][1:]
    if not (points and Title.of(sheet.headers[0]).is_parameter and all(is_number(sheet.headers[k]) for k in points)):
        return sheet
    check_size(sheet.path, len(points), len(sheet.columns[0]))
    names = sheet.columns[0].cast(pa.string()).fill_null("").to_pylist()
    if any(map(is_number, names)):
        return sheet
    cells = [[sheet.headers[k], *sheet.columns[k].cast(pa.string()).to_pylist()] for k in points]
    columns = [pa.chunked_array([row], pa.string()) for row in zip(*cells, strict=True)]
    headers = [sheet.headers[0], *names]
    return Sheet(sheet.path, headers, columns, lambda row: f"under {sheet.headers[points[row]]}", sheet.notes)


def _stands_out(column: Column, row: int, keep: NDArray[np.bool_], has_gaps: bool) -> bool:
    """A timer may be called `total` too. That one recurs if its neighbours do, and has a full row like theirs."""
    counts = np.bincount(column.texts.codes[keep])
    is_alone = counts[column.texts.codes[row]] == 1
    return bool(column.is_numeric or (is_alone and (has_gaps or counts.max() > 1)))
