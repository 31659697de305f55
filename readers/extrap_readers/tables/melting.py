"""From columns with roles to one row per value, and the note that says how the table was understood."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extrap_pipeline.errors import InputError, listing
from extrap_pipeline.profile import SEPARATOR, Coded, Floats, Indices, Samples
from extrap_pipeline.reader import ReadOptions
from extrap_pipeline.vocabulary import DEFAULT_CALLPATH

from ..arrow_columns import merged
from .cells import common_unit
from .columns import Table
from .meanings import Meaning, dimension, doubts, meanings
from .repetitions import doubt_repetitions
from .roles import Use, assign_roles, row_keys, with_role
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
    uses = assign_roles(table, options.columns)
    if not with_role(uses, "value"):
        numeric = [column for column in table.columns if column.numeric_share and not column.is_empty]
        remedy = f"Name the measured column, as with {numeric[-1].option('value')}." if numeric else _COMPUTE
        raise InputError(table.sheet.path, f"no column holds measured values. {_describe(uses, [], {})}", remedy)
    headers = meanings(uses)
    values = [meaning.use for meaning in headers]

    def tiled(column: NDArray[Any]) -> NDArray[Any]:
        return column if len(values) == 1 else np.tile(column, len(values))

    parameters = _parameters(table, uses)
    across = {name: np.repeat([m.point[name] for m in headers], table.rows) for name in headers[0].point}
    callpath = _crossed(_names(table, uses, "callpath"), [m.callpath for m in headers], table.rows, SEPARATOR)
    metric = _crossed(_names(table, uses, "metric"), [m.metric for m in headers], table.rows, " ")
    value = values[0].column.numbers if len(values) == 1 else np.concatenate([u.column.numbers for u in values])
    value, units = _in_one_unit(table, uses, values, metric, value)
    labels = {use.title.text or str(use.column.position): use.column.texts for use in with_role(uses, "label")}
    samples = Samples(
        callpath,
        metric,
        value,
        {name: tiled(column) for name, column in parameters.items()} | across,
        _numbering(table, with_role(uses, "repetition"), [m.repetition for m in headers]),
        _numbering(table, with_role(uses, "location"), [m.location for m in headers]),
        {name: merged([text or _EMPTY_LABEL for text in c.names], tiled(c.codes)) for name, c in labels.items()},
        units,
        {name: column.names[0] for name, column in labels.items() if len(column.names) == 1},
        notes=[*table.notes, *doubts(headers), *filter(None, [doubt_repetitions(table, uses, values[0])])],
        remarks=[_describe(uses, headers, units)],
        process=_processes(table, with_role(uses, "location"), headers),
    )
    return with_wholes(samples, headers, with_role(uses, "callpath"), options.total)


def _parameters(table: Table, uses: Sequence[Use]) -> dict[str, Floats]:
    columns = with_role(uses, "parameter")
    has_twins = len({use.title.spelled for use in columns}) < len(columns)  # `n` beside `N`
    names = [_parameter_name(use, use.title.name if has_twins else use.title.spelled) for use in columns]
    if len(set(names)) < len(names):
        raise InputError(table.sheet.path, f"two parameters have one name: {listing(names)}", "Rename one of them.")
    for use, name in zip(columns, names, strict=True):
        use.name = name
        if not (finite := np.isfinite(use.column.numbers)).all():
            raise use.column.error(np.argmin(finite), "the parameter has no value", _FILL_IN)
    return {use.name: use.column.numbers for use in columns}


def _parameter_name(use: Use, header: str) -> str:
    """A name that can stand in a formula and in `--at`."""
    if use.title.key.startswith(("param_", "parameter_")):
        header = use.title.name[use.title.key.index("_") + 1 :]
    return use.name or "_".join(re.findall(r"\w+", header)) or "p"


def _names(table: Table, uses: Sequence[Use], role: str) -> Coded | None:
    """The call path or metric of each row. Several columns are joined from left to right."""
    columns = with_role(uses, role)
    _require_filled(columns)
    if len(columns) < 2:
        return columns[0].column.texts if columns else None
    _, rows, codes = np.unique(row_keys(columns, table.rows), return_index=True, return_inverse=True)
    parts = [[use.column.texts.names[code] for code in use.column.texts.codes[rows].tolist()] for use in columns]
    return merged([(SEPARATOR if role == "callpath" else " ").join(names) for names in zip(*parts, strict=True)], codes)


def _require_filled(columns: Sequence[Use]) -> None:
    for use in columns:
        if "" in (texts := use.column.texts).names and (empty := texts.codes == texts.names.index("")).any():
            raise use.column.error(np.argmax(empty), "the cell is empty", _FILL_IN)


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


def _numbering(table: Table, columns: Sequence[Use], by_column: Sequence[int | None]) -> Indices | None:
    """The repetition or location of each value. A single column of whole numbers keeps its numbers."""
    across = None if None in by_column else np.repeat(np.array(by_column, np.int64), table.rows)
    if not columns:
        return across
    numbers = columns[0].column.numbers if len(columns) == 1 and columns[0].column.numeric_share == 1 else None
    if numbers is not None and np.abs(numbers).max() < 2**31 and np.array_equal(whole := numbers.astype(int), numbers):
        down = whole
    else:
        _require_filled(with_role(columns, "location"))
        down = row_keys(columns, table.rows).astype(np.int64) + 1
    down = np.tile(down, len(by_column)) if len(by_column) > 1 else down
    return down if across is None else (down - down.min()) * (across.max() + 1) + across


def _processes(table: Table, locations: Sequence[Use], headers: Sequence[Meaning]) -> Indices | None:
    """The process of each value, if a column numbers threads. Without another such column, there is one process."""
    others = [use for use in locations if not _THREAD.search(use.title.key)]
    if len(others) == len(locations):
        return None
    process = _numbering(table, others, [header.location for header in headers])
    return np.zeros(table.rows * len(headers), np.int64) if process is None else process


def _in_one_unit(
    table: Table, uses: Sequence[Use], values: Sequence[Use], metric: Coded, value: Floats
) -> tuple[Floats, dict[str, str]]:
    """Each metric's unit. Where its values come in several units of time or size, they become seconds or bytes."""
    by_row = next((use.column.texts for use in with_role(uses, "unit")), None)
    by_column = [use.column.unit for use in values]
    has_times = by_row is not None and any(dimension(use).is_time for use in values)  # then the unit is theirs alone
    if by_row is None and not any(by_column):
        return value, {}
    cells = by_row or Coded.constant("", table.rows)
    takes_unit = [not has_times or dimension(use) not in (Dimension.AMOUNT, Dimension.RATIO) for use in values]
    names = [own or row * takes for own, takes in zip(by_column, takes_unit, strict=True) for row in cells.names]
    pair = (np.arange(len(values))[:, None] * len(cells.names) + cells.codes).ravel()
    pair += metric.codes.astype(np.int64) * len(names)
    present, pair = np.unique(pair, return_inverse=True)
    stated: dict[str, dict[int, str]] = defaultdict(dict)
    for index, code in enumerate(present.tolist()):
        stated[metric.names[code // len(names)]][index] = names[code % len(names)]
    factors, units = np.ones(len(present)), {}
    for name, found in stated.items():
        different = list(dict.fromkeys(filter(None, found.values())))
        common = common_unit(different) if different else ("", [])
        if common is None or (len(different) > 1 and "" in found.values()):
            cause = f"the metric {name!r} comes in several units: {listing(map(repr, dict.fromkeys(found.values())))}"
            raise InputError(table.sheet.path, cause, "Give its values one unit, or its parts their own metrics.")
        factor = dict(zip(different, common[1], strict=True))
        factors[list(found)] = [factor.get(unit, 1.0) for unit in found.values()]
        units[name] = common[0]
    return value * factors[pair], {name: unit for name, unit in units.items() if unit}


def _describe(uses: Sequence[Use], headers: Sequence[Meaning], units: dict[str, str]) -> str:
    """`Columns: p = parameter; time = value; date = ignore.`"""
    groups: dict[str, list[str]] = defaultdict(list)
    meaning = {header.use: header for header in headers}
    for use in uses:
        role, text = use.role, use.column.title.text or f"column {use.column.position}"
        if role == "value":
            role = meaning[use].describe(units)
        elif role == "parameter" and use.name not in ("", text):
            text = f"{text} (as {use.name})"
        if use.title.text or not use.column.is_empty:
            groups[role].append(text)
    parts = "; ".join(f"{listing(groups[key], _MOST_LISTED)} = {key}" for key in sorted(groups, key="ignore".__eq__))
    return f"Columns: {parts}. --column changes a role."
