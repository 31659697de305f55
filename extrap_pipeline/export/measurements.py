"""Measurements as Extra-P's text and JSON Lines. Arrow builds the lines, many at a time.

Extra-P refuses a file in which a call path lacks a point. Such a gap is written as NaN, which it loads, and which
our own readers take for a missing value.
"""

from __future__ import annotations

import json
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.outputs import MARK
from ..core.settings import Names, View
from ..errors import UsageError, listing
from ..profile import Floats, Indices
from ..store import Store
from ..store.derived import view_metrics, view_paths, view_rows
from ..store.design import Design
from ..store.folder import choose_metrics
from ..store.rows import Rows

_MOST_TEXT_PARAMETERS = 4
_CELLS_AT_ONCE = 50_000
_TEXT = pa.large_string()
_USE_LINES = "Use --to jsonl, which has no such limit."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ExportedCells:
    """Some call paths of one metric. Each has a cell at each point, and each cell at least one value."""

    callpaths: list[str]
    cell: Indices  # of each value, ascending: call path * points + point
    value: Floats


def write_measurements(file: BinaryIO, store: Store, view: View, metric: Names, callpath: Names, as_text: bool) -> int:
    """Write one value per run, in the order of the repetitions, and return how many there are."""
    store.require_data()
    known = view_metrics(store, view)
    metrics, design = choose_metrics(known, metric), Design.of(store, view)
    if not design.names:
        raise UsageError("Extra-P needs a parameter, and the store has none. Ingest again with --param NAME=VALUE.")
    paths, points = view_paths(store, view, metrics)
    chosen = paths.take(paths.select(callpath)) if callpath else None
    if chosen is not None:
        points = view_rows(store, view, metrics, chosen).measured()
    if as_text:
        _check_names([*metrics], "metrics")
        _check_names((paths if chosen is None else chosen).text().to_pylist(), "call paths")
        file.write(_text_start(design, points, view).encode())
    coordinates = [dict(zip(design.names, map(_shortest, row), strict=True)) for row in design.full[points].tolist()]
    count = gaps = 0
    for name in metrics:
        rows, unit = view_rows(store, view, [name], chosen), known[name].unit
        count += len(rows.value)
        if as_text and len(rows.value):
            file.write((f"\n# unit: {_one_line(unit)}" * bool(unit) + f"\nMETRIC {_one_line(name)}\n").encode())
        for block in _blocks(rows, points):
            gaps += int(np.isnan(block.value).sum())
            _write(file, _text_lines(block, len(points)) if as_text else _json_lines(block, coordinates, name, unit))
    if not count:
        raise UsageError("No measured value fits the selection. Widen --metric, --callpath or --where.")
    if gaps:
        log.warning(
            "Some call paths lack points (%s in all), which are written as NaN. Extra-P gives them NaN models.",
            f"{gaps:,}",
        )
    return count


def _blocks(rows: Rows, points: Indices) -> Iterator[_ExportedCells]:
    present, width = rows.present(), len(points)
    cell = np.searchsorted(present, rows.callpath) * width + np.searchsorted(points, rows.point)
    order = np.lexsort((rows.repetition, cell))
    cell, value = cell[order], rows.value[order]
    step = max(_CELLS_AT_ONCE // max(width, 1), 1)
    for first in range(0, len(present), step):
        names = rows.paths.take(present[first : first + step]).text().to_pylist()
        part = slice(*np.searchsorted(cell, [first * width, (first + step) * width]))
        own = cell[part] - first * width
        empty = np.flatnonzero(np.bincount(own, minlength=len(names) * width) == 0)
        places = np.searchsorted(own, empty)
        yield _ExportedCells(names, np.insert(own, places, empty), np.insert(value[part], places, np.nan))


def _json_lines(block: _ExportedCells, coordinates: Sequence[dict[str, float]], metric: str, unit: str) -> pa.Array:
    rest = json.dumps({"metric": metric, **({"unit": unit} if unit else {})})[1:-1]
    starts = pa.array([f'{{"params": {json.dumps(point)}, ' for point in coordinates], _TEXT)
    names = pa.array([f'"callpath": {json.dumps(path)}, {rest}, "value": ' for path in block.callpaths], _TEXT)
    path, point = np.divmod(block.cell, len(coordinates))
    return _joined(starts.take(point), names.take(path), _numbers(block.value, "NaN"), "}\n")


def _text_start(design: Design, points: Indices, view: View) -> str:
    names = list(design.names) if len(design.names) <= _MOST_TEXT_PARAMETERS else design.parameters
    if not 0 < len(names) <= _MOST_TEXT_PARAMETERS:
        raise UsageError(f"Extra-P's text format takes 1 to {_MOST_TEXT_PARAMETERS} parameters. {_USE_LINES}")
    if odd := [name for name in names if re.search(r"[\s,]|^#", name)]:
        raise UsageError(f"Extra-P's text format cannot hold the parameter name {odd[0]!r}. {_USE_LINES}")
    if left_out := [name for name in design.names if name not in names]:
        log.warning("The format takes few parameters, so these, with one value, are left out: %s.", listing(left_out))
    rows = design.full[points][:, [design.names.index(name) for name in names]].tolist()
    texts = [" ".join(str(_shortest(value)) for value in row) for row in rows]
    listed = " ".join(texts if len(names) == 1 else (f"({text})" for text in texts))
    return f"# {MARK} ({_one_line(str(view))})\nPARAMETER {' '.join(names)}\nPOINTS {listed}\n"


def _text_lines(block: _ExportedCells, width: int) -> pa.Array:
    """Each value with what stands before it: a space, `DATA` for a new point, and `REGION` for a new call path."""
    regions = [f"REGION {_one_line(path)}\nDATA " for path in block.callpaths]
    is_first = np.diff(block.cell, prepend=-1) > 0
    kind = np.where(is_first & (block.cell % width == 0), 2 + block.cell // width, is_first)
    ends = pa.array(["", "\n"], _TEXT).take(np.roll(is_first, -1).astype(np.int8))
    return _joined(pa.array([" ", "DATA ", *regions], _TEXT).take(kind), _numbers(block.value, "nan"), ends)


def _one_line(name: str) -> str:
    """A name that reads back as it is written: with single spaces, and nothing that would start a comment."""
    return re.sub(r" (#+)(?= |$)", r"\1", " ".join(name.split()))


def _check_names(names: list[str], kind: str) -> None:
    written = Counter(map(_one_line, names))
    if clash := [repr(name) for name in names if written[_one_line(name)] > 1 or not _one_line(name)]:
        raise UsageError(f"Extra-P's text format cannot tell these {kind} apart: {listing(clash, 4)}. {_USE_LINES}")
    if changed := [repr(name) for name in names if _one_line(name) != name]:
        log.warning(
            "The text format changes the white space in these %s: %s. %s", kind, listing(changed, 4), _USE_LINES
        )


def _shortest(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 1e15 else value


def _numbers(values: Floats, missing: str) -> pa.Array:
    """The shortest text that gives each value back."""
    return pa.array(values, mask=np.isnan(values)).cast(_TEXT).fill_null(missing)


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*(pa.scalar(p, _TEXT) if isinstance(p, str) else p for p in (*pieces, "")))


def _write(file: BinaryIO, texts: pa.Array) -> None:
    """The texts of a new array stand one after the other in its buffer."""
    file.write(texts.buffers()[2][: pc.sum(pc.binary_length(texts)).as_py()])
