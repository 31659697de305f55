"""How the stored columns of a run become its value under a view."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..core.settings import View
from ..errors import UsageError, counted
from ..profile import Floats
from .design import Design
from .folder import Store
from .records import Source
from .rows import Rows, scan_columns


def column_for(reduce: str, inclusive: bool) -> str:
    """The stored column that holds a reduction."""
    name = reduce.replace("-", "_")
    if inclusive:
        return f"inclusive_{name}"
    return "value" if name == "mean" else name


def scan(store: Store, view: View, metrics: Sequence[str], files: Iterable[str] | None = None) -> Iterator[Rows]:
    """The stored rows of some metrics with their values under a view, one row group at a time."""
    require_columns(store, view)
    design = Design.of(store, view)
    for source, rows, stored in scan_columns(store, design, metrics, lambda one: needed_columns(one, view), files):
        value = values_under(view, source, design, stored, metrics, rows.metric, rows.point)
        yield replace(rows, value=value).take(np.isfinite(value))


def read_rows(store: Store, view: View, metrics: Sequence[str], callpaths: CallPaths | None = None) -> Rows:
    """All of `scan` at once, or only the rows of some call paths."""
    return Rows.none(store, Design.of(store, view), metrics).followed_by(scan(store, view, metrics), callpaths)


def needed_columns(source: Source, view: View) -> list[str]:
    """The stored columns from which `values_under` computes the values of this input."""
    is_stored = source.has_locations and (view.reduce != "main-thread" or source.main_threads is not None)
    return [column_for(view.reduce if is_stored else "mean", view.inclusive)]


def values_under(
    view: View,
    source: Source,
    design: Design,
    stored: Mapping[str, Floats],
    metrics: Sequence[str],
    metric: NDArray[np.integer],
    point: NDArray[np.integer],
) -> Floats:
    """The value of each of N rows of one input. A row whose value is not finite counts as absent.

    `stored` has the `needed_columns`, with NaN for null. `metric` and `point` give each row's position in `metrics` and
    in the design. The rows are any part of the input, so a value must follow from its own row.
    """
    (value,) = stored.values()
    if view.reduce == "sum" and not source.has_locations:
        # The input has one value per process, so the sum is that value times their number.
        adds = np.array([name in source.metrics and source.metrics[name].combine == "sum" for name in metrics])
        return np.where(adds[metric], value * design.processes()[point], value)
    return value


def require_columns(store: Store, view: View) -> None:
    """Refuse a view that needs values which the store lacks."""
    old = [source.path for source in store.sources.values() if source.lacks_main_thread]
    if view.reduce == "main-thread" and old:
        command = shlex.join(["extrap-pipeline", "ingest", os.path.commonpath(old), "--store", str(store.path)])
        raise UsageError(
            f"--reduce main-thread needs values that release 1 did not store, for {counted(len(old), 'run')} such as "
            f"{old[0]}. They must be read again, with the options that they were first read with: {command}"
        )
