"""Measurements as Extra-P's text and JSON Lines.

Extra-P refuses a file in which a call path lacks a point. Such a gap is written as NaN, which it loads, and which
our own readers take for a missing value.
"""

from __future__ import annotations

import json
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TextIO

import numpy as np
import pyarrow as pa

from ..core.outputs import MARK
from ..core.settings import View
from ..errors import UsageError, listing
from ..profile import Indices
from ..store import Store
from ..store.derived import view_metrics, view_paths, view_rows
from ..store.design import Design
from ..store.folder import choose_metrics
from ..store.rows import Rows

_MOST_TEXT_PARAMETERS = 4
_USE_LINES = "Use --to jsonl, which has no such limit."

log = logging.getLogger(__name__)


def write_measurements(
    file: TextIO, store: Store, view: View, metric: Sequence[str], callpath: Sequence[str], as_text: bool
) -> int:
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
        file.write(_text_start(design, points, view))
    coordinates = [dict(zip(design.names, map(_shortest, row), strict=True)) for row in design.full[points].tolist()]
    starts = [f'{{"params": {json.dumps(point)}, ' for point in coordinates]
    count = gaps = 0
    for name in metrics:
        rows, unit = view_rows(store, view, [name], chosen), known[name].unit
        count += len(rows.value)
        if as_text and len(rows.value):
            file.write(f"\n# unit: {_one_line(unit)}\n" if unit else "\n")
            file.write(f"METRIC {_one_line(name)}\n")
        for path, cells in _cells(rows, points):
            gaps += cells.count([])
            if as_text:
                file.write(f"REGION {_one_line(path)}\n")
                file.writelines(f"DATA {' '.join(cell) or 'nan'}\n" for cell in cells)
                continue
            names = json.dumps({"callpath": path, "metric": name} | ({"unit": unit} if unit else {}))[1:-1]
            for start, cell in zip(starts, cells, strict=True):
                file.writelines(f'{start}{names}, "value": {value}}}\n' for value in cell or ["NaN"])
    if not count:
        raise UsageError("No measured value fits the selection. Widen --metric, --callpath or --where.")
    if gaps:
        log.warning(
            "Some call paths lack points (%s in all), which are written as NaN. Extra-P gives them NaN models.",
            f"{gaps:,}",
        )
    return count


def _cells(rows: Rows, points: Indices) -> Iterator[tuple[str, list[list[str]]]]:
    """Each call path with its values at each point, as the shortest texts that give them back."""
    rows, present = rows.take(np.lexsort((rows.repetition, rows.point, rows.callpath))), rows.present()
    width = len(rows.design.points)
    wanted = present[:, None] * width + np.append(points, width)
    ends = np.searchsorted(rows.callpath.astype(np.int64) * width + rows.point, wanted)
    texts = pa.array(rows.value).cast(pa.large_string())
    for path, own in zip(rows.paths.take(present).text(), ends.tolist(), strict=True):
        values = texts[own[0] : own[-1]].to_pylist()
        yield path.as_py(), [values[start - own[0] : end - own[0]] for start, end in pairwise(own)]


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
