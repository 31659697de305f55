"""From columns with roles to one row per value, and the note that says how the table was understood."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extrap_pipeline.errors import InputError, listing
from extrap_pipeline.profile import SEPARATOR, Coded, Floats, Indices, Samples
from extrap_pipeline.reader import ReadOptions
from extrap_pipeline.vocabulary import DEFAULT_CALLPATH

from ..arrow_columns import merged
from ..names import parameter_name
from ..rows import in_one_unit
from .columns import Column, Table
from .meanings import Meaning, doubts, meanings
from .patterns import row_keys
from .repetitions import doubt_repetitions
from .roles import assign_roles
from .sheet import Sheet
from .titles import Dimension
from .wholes import with_wholes

_FILL_IN = "Fill it in, or remove the row."
_COMPUTE = "In a workbook, formulas must have been computed."
_EMPTY_LABEL = "(empty)"
_MOST_LISTED = 8
_THREAD = re.compile("thread|^tid")


def to_samples(sheet: Sheet, options: ReadOptions) -> Samples:
    """The measurements in a sheet. The columns of values follow each other, each with all its rows."""
    table = Table(sheet, options.decimal)
    try:
        return _melt(table, options)
    finally:
        table.columns.clear()  # They refer back to the table, which would keep the whole file in memory.


def _melt(table: Table, options: ReadOptions) -> Samples:
    assign_roles(table, options.columns)
    _require_values(table)
    found = meanings(table)
    callpath = _crossed(_names(table, "callpath", SEPARATOR), [one.callpath for one in found], table.rows, SEPARATOR)
    metric = _crossed(_names(table, "metric", " "), [one.metric for one in found], table.rows, " ")
    parameters = _parameters(table, found)
    value, units = _in_one_unit(table, [one.column for one in found], metric)
    labels = _labels(table, len(found))
    samples = Samples(
        callpath,
        metric,
        value,
        parameters,
        _numbering(table, table.having("repetition"), [one.repetition for one in found]),
        _numbering(table, table.having("location"), [one.location for one in found]),
        labels,
        units,
        _constants(table, labels),
        notes=[*table.notes, *doubts(found), *islice(doubt_repetitions(table, found[0].column), 1)],
        remarks=[_describe(table, found, units)],
        process=_processes(table, found),
    )
    return with_wholes(samples, found, table.having("callpath"), options.total)


def _constants(table: Table, labels: dict[str, Coded]) -> dict[str, str]:
    """The metadata. A whole number that holds for all rows may be a setting, which only other files can show."""
    counts = [one for one in table.having("value")[1:] if not one.dimension.is_time and one.is_whole]
    settings = {one.title.name: f"{one.numbers[0]:.15g}" for one in counts if np.ptp(one.numbers) == 0}
    return settings | {name: label.names[0] for name, label in labels.items() if len(label.names) == 1}


def _require_values(table: Table) -> None:
    if not table.having("value"):
        numeric = [column for column in table.columns if column.numeric_share and not column.is_empty]
        remedy = f"Name the measured column, as with {numeric[-1].option('value')}." if numeric else _COMPUTE
        raise InputError(table.sheet.path, f"no column holds measured values. {_describe(table, [], {})}", remedy)


def _tiled(cells: NDArray[Any], times: int) -> NDArray[Any]:
    return cells if times == 1 else np.tile(cells, times)


def _labels(table: Table, times: int) -> dict[str, Coded]:
    labels = {}
    for column in table.having("label"):
        names = [text or _EMPTY_LABEL for text in column.texts.names]
        labels[column.title.text or str(column.position)] = merged(names, _tiled(column.texts.codes, times))
    return labels


def _parameters(table: Table, found: Sequence[Meaning]) -> dict[str, Floats]:
    columns, parameters = table.having("parameter"), {}
    has_twins = len({column.title.spelled for column in columns}) < len(columns)  # `n` beside `N`
    for column in columns:
        header = column.title.name if has_twins else column.title.spelled
        if column.key.startswith(("param_", "parameter_")):
            header = column.title.name[column.key.index("_") + 1 :]
        column.name = column.name or parameter_name(header) or "p"
        if column.name in parameters:
            raise InputError(table.sheet.path, f"two parameters have one name: {column.name}", "Rename one of them.")
        if not (finite := np.isfinite(column.numbers)).all():
            raise column.error(np.argmin(finite), "the parameter has no value", _FILL_IN)
        parameters[column.name] = _tiled(column.numbers, len(found))
    return parameters | {name: np.repeat([one.point[name] for one in found], table.rows) for name in found[0].point}


def _names(table: Table, role: str, joint: str) -> Coded | None:
    """The call path or metric of each row. Several columns are joined from left to right."""
    columns = table.having(role)
    _require_filled(columns)
    if len(columns) < 2:
        return columns[0].texts if columns else None
    _, rows, codes = np.unique(row_keys(columns, table.rows), return_index=True, return_inverse=True)
    parts = [[column.texts.names[code] for code in column.texts.codes[rows].tolist()] for column in columns]
    return merged([joint.join(names) for names in zip(*parts, strict=True)], codes)


def _require_filled(columns: Sequence[Column]) -> None:
    for column in columns:
        if "" in (texts := column.texts).names and (empty := texts.codes == texts.names.index("")).any():
            raise column.error(np.argmax(empty), "the cell is empty", _FILL_IN)


def _crossed(by_row: Coded | None, by_column: Sequence[str], rows: int, joint: str) -> Coded:
    """The name of each value, from that of its row and that of its column."""
    by_row = by_row or Coded.constant("", rows)
    if list(by_column) == [""] and all(by_row.names):
        return by_row
    columns = merged(list(by_column), np.arange(len(by_column), dtype=np.int32))
    names = [
        joint.join(filter(None, (row, part))) or DEFAULT_CALLPATH for part in columns.names for row in by_row.names
    ]
    return merged(names, (columns.codes[:, None] * len(by_row.names) + by_row.codes).ravel())


def _numbering(table: Table, columns: Sequence[Column], by_column: Sequence[int | None]) -> Indices | None:
    """The repetition or location of each value. A single column of whole numbers keeps its numbers."""
    across = None if None in by_column else np.repeat(np.array(by_column, np.int64), table.rows)
    if not columns:
        return across
    first = columns[0]
    if len(columns) == 1 and first.numeric_share == 1 and np.abs(first.numbers).max() < 2**31 and first.is_whole:
        down = first.numbers.astype(int)
    else:
        _require_filled([column for column in columns if column.role == "location"])
        down = row_keys(columns, table.rows).astype(np.int64) + 1
    down = _tiled(down, len(by_column))
    return down if across is None else (down - down.min()) * (across.max() + 1) + across


def _processes(table: Table, found: Sequence[Meaning]) -> Indices | None:
    """The process of each value, if a column numbers threads. Without another such column, there is one process."""
    others = [column for column in table.having("location") if not _THREAD.search(column.key)]
    if others == table.having("location"):
        return None
    process = _numbering(table, others, [one.location for one in found])
    return np.zeros(table.rows * len(found), np.int64) if process is None else process


def _in_one_unit(table: Table, columns: Sequence[Column], metric: Coded) -> tuple[Floats, dict[str, str]]:
    """A value has the unit of its column, or else that of its row. Beside times, the latter is theirs alone."""
    value = columns[0].numbers if len(columns) == 1 else np.concatenate([column.numbers for column in columns])
    if not table.having("unit") and not any(column.unit for column in columns):
        return value, {}
    by_row = next((column.texts for column in table.having("unit")), Coded.constant("", table.rows))
    has_times = any(column.dimension.is_time for column in columns)
    names = []
    for column in columns:
        is_apart = column.unit or (has_times and column.dimension in (Dimension.AMOUNT, Dimension.RATIO))
        names += [column.unit if is_apart else unit for unit in by_row.names]
    codes = np.arange(len(columns), dtype=np.int32)[:, None] * len(by_row.names) + by_row.codes
    return in_one_unit(table.sheet.path, value, metric, merged(names, codes.ravel()))


def _describe(table: Table, found: Sequence[Meaning], units: dict[str, str]) -> str:
    """`Columns: p = parameter; time = value; date = ignore.`"""
    groups: dict[str, list[str]] = defaultdict(list)
    described = {one.column: one.describe(units) for one in found}
    for column in table.columns:
        text = column.header or f"column {column.position}"
        if column.role == "parameter" and column.name not in ("", text):
            text = f"{text} (as {column.name})"
        if column.title.text or not column.is_empty:
            groups[described.get(column, column.role)].append(text)
    parts = "; ".join(f"{listing(groups[key], _MOST_LISTED)} = {key}" for key in sorted(groups, key="ignore".__eq__))
    return f"Columns: {parts}. --column changes a role."
