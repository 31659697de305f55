"""What Cube's value types and locations mean, for both versions of the format."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import NDArray

from extrap_pipeline.errors import InputError
from extrap_pipeline.profile import Floats, Indices, Locations, Metric, Profile

from ..sparse_profile import MERGES
from .anchor import Anchor, Declaration

RowSource = Callable[[Indices], NDArray[Any]]

_SCAN_CELLS = 1 << 18
COMBINE: dict[str, Literal["sum", "min", "max"]] = {"MINDOUBLE": "min", "MAXDOUBLE": "max"}
_SPELLINGS = {
    "f8": ("DOUBLE", "FLOAT", "MINDOUBLE", "MAXDOUBLE"),
    "i1": ("INT8",),
    "u1": ("UINT8", "CHAR"),
    "i2": ("INT16", "SHORT INT", "SIGNED SHORT INT"),
    "u2": ("UINT16", "UNSIGNED SHORT INT"),
    "i4": ("INT32", "INT", "SIGNED INT"),
    "u4": ("UINT32", "UNSIGNED INT"),
    "i8": ("INT64", "INTEGER", "SIGNED INTEGER"),
    "u8": ("UINT64", "UNSIGNED INTEGER"),
}
DTYPES: dict[str, np.dtype[Any]] = {name: np.dtype(code) for code, names in _SPELLINGS.items() for name in names}
DTYPES["TAU_ATOMIC"] = np.dtype([("n", "u4"), ("min", "f8"), ("max", "f8"), ("sum", "f8"), ("squares", "f8")])

_MISDECLARED_TUPLES = (
    "Score-P's tuple formats store inclusive clock ticks and counts, and declare them as exclusive seconds and counts. "
    "Measure again with SCOREP_PROFILING_FORMAT=cube4"
)


def build_profile(anchor: Anchor, open_rows: Callable[[Declaration], RowSource | None]) -> Profile:
    """The profile of an anchor. `open_rows` gives a metric's stored rows, or None if it has none."""
    metrics: list[Metric] = []
    notes = list(anchor.notes)
    left_out: dict[str, list[str]] = {}
    has_tuple_time = any((m.name, m.kind, m.dtype) == ("time", "EXCLUSIVE", "TAU_ATOMIC") for m in anchor.metrics)
    for declaration in anchor.metrics:
        if reason := _unreadable(declaration, has_tuple_time):
            left_out.setdefault(reason, []).append(declaration.name)
            continue
        try:
            stored = open_rows(declaration)
        except InputError as error:
            stored = partial(_failing, error)
        if stored is None and declaration.void:
            left_out.setdefault("marked as inactive, without values", []).append(declaration.name)
            continue
        rows = partial(_zeros, len(anchor.system.ranks)) if stored is None else partial(_as_numbers, stored)
        combine = COMBINE.get(declaration.dtype, "sum")
        metrics.append(Metric(declaration.name, declaration.unit, rows, declaration.kind == "INCLUSIVE", combine))
    kept = {metric.name for metric in metrics}
    if tuples := [m.name for m in anchor.metrics if m.dtype == "TAU_ATOMIC" and m.name in kept]:
        notes.append(f"Took the sum from each TAU_ATOMIC tuple of {_quoted(tuples)}.")
    notes += [f"Left out {_quoted(names)}: {reason}." for reason, names in left_out.items()]
    if anchor.system.is_sensor.any():
        metrics = [part for metric in metrics for part in _split_sensors(metric, anchor, notes)]
    visits = next((metric for metric in metrics if metric.name == "visits" and not metric.inclusive), None)
    metrics = [m if m.combine == "sum" else replace(m, rows=partial(_visited_only, m, visits)) for m in metrics]
    return Profile(anchor.tree, metrics, _locations(anchor, metrics), anchor.metadata, notes)


def _locations(anchor: Anchor, metrics: Iterable[Metric]) -> Locations:
    """Score-P's formats thread_sum, key_threads and cluster_threads add up threads, and say how many in a metric."""
    locations = anchor.system.locations
    for metric in metrics:
        if (metric.name, metric.unit) == ("num_threads", "threads"):
            counts = _column_maxima(metric, len(anchor.cnode_ids), len(locations.ranks)).astype(np.int64)
            if (counts != 1).any() and counts.any():
                return replace(locations, thread_counts=counts)
    return locations


def _unreadable(declaration: Declaration, has_tuple_time: bool) -> str | None:
    if has_tuple_time and declaration.dtype == "TAU_ATOMIC" and declaration.name not in ("visits", "hits"):
        return _MISDECLARED_TUPLES
    if "DERIVED" in declaration.kind:
        return "derived by a CubePL formula, without stored values"
    if declaration.kind not in ("EXCLUSIVE", "INCLUSIVE", "SIMPLE"):
        return f"the metric type {declaration.kind} is unknown"
    if declaration.dtype not in DTYPES:
        return f"a value of type {declaration.dtype} is not a single number"
    return None


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _zeros(width: int, nodes: Indices) -> Floats:
    return np.broadcast_to(0.0, (len(nodes), width))


def _failing(error: InputError, nodes: Indices) -> NoReturn:
    """The rows of a damaged metric. Ingest names it and keeps the others."""
    raise error


def _as_numbers(stored: RowSource, nodes: Indices) -> Floats | Indices:
    """Unsigned values are counters, and become int64 so that a wrapped one is a small negative number."""
    values = stored(nodes)
    if values.dtype.names:
        values = values["sum"]
    if values.dtype == np.uint64:
        return values.view(np.int64)
    return values.astype(np.int64) if values.dtype.kind == "u" else values.astype(np.float64, copy=False)


def _visited_only(metric: Metric, visits: Metric | None, nodes: Indices) -> Floats | Indices:
    """Cube stores 0 where a location never ran a call path. As NaN, that 0 cannot win the minimum."""
    values = metric.rows(nodes)
    if values.strides[1] == 0 and not values[:, 0].any():
        return np.broadcast_to(np.nan, values.shape)
    unvisited = values == 0
    if not unvisited.any():
        return values
    if visits is not None:
        with suppress(InputError):  # that is reported for the visits themselves
            unvisited &= visits.rows(nodes) == 0
    return np.where(unvisited, np.nan, values)


def _split_sensors(metric: Metric, anchor: Anchor, notes: list[str]) -> list[Metric]:
    """Take the `metric` locations out of the columns. What they hold goes to the first thread of their rank."""
    system = anchor.system
    ranks = system.locations.ranks
    first_columns = dict(zip(ranks[::-1].tolist(), range(len(ranks) - 1, -1, -1), strict=True))
    targets = [first_columns.get(rank, 0) for rank in system.ranks[system.is_sensor].tolist()]

    def sensor_rows(nodes: Indices) -> NDArray[Any]:
        values = metric.rows(nodes)[:, system.is_sensor]
        if metric.combine != "sum":
            values = np.where(values == 0, np.nan, values)
        merge, empty = MERGES[metric.combine]
        moved = np.full((len(nodes), len(ranks)), empty, values.dtype)
        merge.at(moved, (np.arange(len(nodes))[:, None], np.array(targets)), values)
        return moved

    on_threads = replace(metric, rows=lambda nodes: metric.rows(nodes).compress(~system.is_sensor, axis=1))
    try:
        in_use = _column_maxima(metric, len(anchor.cnode_ids), len(system.ranks)) != 0
    except InputError:  # it is raised again when the metric is read, and the metric is then named as left out
        return [on_threads]
    if not in_use[system.is_sensor].any():
        return [on_threads]
    both = bool(in_use[~system.is_sensor].any())
    name = f"{metric.name} (metric locations)" if both else metric.name
    notes.append(f"{name!r} was recorded on metric locations. Each counts for the first thread of its rank.")
    on_sensors = replace(metric, name=name, rows=sensor_rows)
    return [on_threads, on_sensors] if both else [on_sensors]


def _column_maxima(metric: Metric, nodes: int, width: int) -> Floats:
    """The largest absolute value in each column."""
    largest = np.zeros(width)
    step = max(_SCAN_CELLS // width, 1)
    for start in range(0, nodes, step):
        rows = metric.rows(np.arange(start, min(start + step, nodes)))
        largest = np.maximum(largest, np.abs(rows).max(axis=0))
    return largest
