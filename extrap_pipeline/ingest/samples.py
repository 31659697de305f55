"""From a table's samples to stored rows: labels, missing values, repetitions, locations and callees."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..core.calltree import callpaths
from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import TEXT, PathTree, inverse
from ..core.settings import to_number
from ..errors import InputError, listing
from ..profile import SEPARATOR, Coded, Floats, Indices, Samples, escape
from ..store.columns import combined, dense, numbered, run_starts, sorted_groups
from ..store.measurements import Measurements
from ..store.views import column_for
from ..vocabulary import DEFAULT_CALLPATH, seconds_per
from .locations import LocatedRows
from .statistics import summary_columns

MOST_POINTS = 100_000
MOST_LEVELS = 10_000


def same_value(text: str, wanted: str) -> bool:
    """Whether a label or a piece of metadata is what `--where` asks for, as text or as a number."""
    return text.strip() == wanted or (to_number(text) is not None and to_number(text) == to_number(wanted))


def select(samples: Samples, where: Mapping[str, str]) -> Samples:
    """The rows whose labels have the wanted values."""
    keep = np.ones(len(samples.value), bool)
    for name, label in samples.labels.items():
        if name in where:
            keep &= np.array([same_value(text, where[name]) for text in label.names], bool)[label.codes]
    if keep.all():
        return samples
    optional = ("repetition", "location", "process", "minimum", "maximum")
    return replace(
        samples,
        **{name: column[keep] for name in optional if (column := getattr(samples, name)) is not None},
        callpath=Coded(samples.callpath.names, samples.callpath.codes[keep]),
        metric=Coded(samples.metric.names, samples.metric.codes[keep]),
        value=samples.value[keep],
        parameters={name: column[keep] for name, column in samples.parameters.items()},
        labels={name: Coded(label.names, label.codes[keep]) for name, label in samples.labels.items()},
    )


def has_alternatives(samples: Samples) -> bool:
    """Whether a label parts a call path into several series."""
    return any(
        not _only_describes(label.codes, combined(samples.callpath.codes, samples.metric.codes))
        for label in samples.labels.values()
    )


def join_ranks(parts: Sequence[Samples], ranks: Sequence[int], path: Path) -> Samples:
    """One run from a table per rank, or from several for its threads, of which the main thread's comes first."""
    first = parts[0]
    layouts = {(*p.parameters, "", *p.labels, p.repetition is None, p.location is None) for p in parts}
    units = {pair for part in parts for pair in part.units.items()}
    if len(layouts) > 1 or len(units) > len(dict(units)):
        raise InputError(path, "The files of its ranks differ in their columns or units", "Give them the same header.")

    def texts(columns: Sequence[Coded]) -> Coded:
        starts = np.cumsum([0, *(len(column.names) for column in columns)])
        codes = np.concatenate([column.codes + start for column, start in zip(columns, starts, strict=False)])
        names, merged = _sorted_names(Coded([name for column in columns for name in column.names], codes))
        return Coded(names.to_pylist(), merged)

    sizes = [len(part.value) for part in parts]
    location = np.repeat(np.arange(len(parts)), sizes)
    has_threads = first.process is not None or len(set(ranks)) < len(ranks)
    if first.location is not None:
        location = combined(location, np.concatenate([p.location for p in parts if p.location is not None]))
    repetitions = [part.repetition for part in parts if part.repetition is not None]
    return Samples(
        texts([part.callpath for part in parts]),
        texts([part.metric for part in parts]),
        np.concatenate([part.value for part in parts]),
        {name: np.concatenate([part.parameters[name] for part in parts]) for name in first.parameters},
        np.concatenate(repetitions) if repetitions else None,
        location,
        {name: texts([part.labels[name] for part in parts]) for name in first.labels},
        dict(units),
        {**first.metadata, "processes": str(len(set(ranks)))},
        list(dict.fromkeys(note for part in parts for note in part.notes)),
        list(dict.fromkeys(remark for part in parts for remark in part.remarks)),
        wholes={metric: whole for part in parts for metric, whole in part.wholes.items()},
        main_metric=first.main_metric,
        process=np.repeat(ranks, sizes) if has_threads else None,
    )


def tabulate(
    samples: Samples, fixed: Mapping[str, float], names: Sequence[str], path: Path
) -> tuple[Measurements, Floats, list[int], list[str]]:
    """The rows to store, their points in the parameters `names`, the processes of each if known, and notes."""
    notes: list[str] = []
    point, points = _points(samples, fixed, names, path)
    paths, callpath = _sorted_paths(_labelled(samples, point, path, notes), path)
    metrics, metric = _sorted_names(samples.metric)
    notes += [*_look_alikes(paths.tree), *_look_alikes(PathTree(np.full(len(metrics), -1), metrics))]
    rows, repetition = _in_order(samples, (metric, callpath, point), path, notes)
    finite = np.isfinite(samples.value)
    if not finite.any():
        raise InputError(path, "It holds no measured value", "Check that it has rows with numbers.")
    if not finite.all():
        row = int(np.argmin(finite))
        example = f"{paths.take(callpath[row : row + 1]).text()[0].as_py()!r}, {metrics[metric[row]].as_py()!r}"
        notes.append(f"Left out {int((~finite).sum()):,} missing, NaN or infinite values, the first for {example}.")
        rows, repetition = rows[finite[rows]], repetition[finite[rows]]
    failed = {samples.metric.names[code] for code in np.unique(samples.metric.codes[samples.value == -1])}
    if timed := sorted(name for name in failed if "time" in name.lower() or seconds_per(samples.units.get(name, ""))):
        notes.append(f"Some values of {listing(timed)} are -1, and are modeled. If that marks a failed run, write NA.")
    value, callpath, metric, point = samples.value[rows], callpath[rows], metric[rows], point[rows]
    place = combined(point, repetition, *([] if samples.location is None else [samples.location[rows]]))
    inclusive = _with_callees(paths.parents(), paths.depths(), metric, callpath, place, value)
    processes = np.zeros(len(points), np.int64)
    if samples.location is None:
        values = {"value": value, "inclusive_mean": inclusive}
        if samples.minimum is not None or samples.maximum is not None:
            stated = (value if column is None else column[rows] for column in (samples.minimum, samples.maximum))
            values |= summary_columns(value, inclusive, *stated)
    else:
        starts = run_starts(combined(metric, callpath, point, repetition))
        location = samples.location[rows]
        process = location if samples.process is None else samples.process[rows]
        located = LocatedRows.of(starts, metric, combined(point, repetition), location, process, value)
        np.maximum.at(processes, point[starts], located.processes)
        both = {False: located.reduce(value), True: located.reduce(inclusive)}
        values = {column_for(name, kind): column for kind in both for name, column in both[kind].items()}
        callpath, metric, point, repetition = callpath[starts], metric[starts], point[starts], repetition[starts]
    (used_points, point_of_row), (used_metrics, metric_of_row) = dense(point), dense(metric)
    metric_names = metrics.take(used_metrics).to_pylist()
    stored = Measurements(paths, None, metric_names, callpath, metric_of_row, point_of_row, repetition, values)
    return stored, points[used_points], processes[used_points].tolist() if processes.any() else [], notes


def _sorted_names(column: Coded) -> tuple[pa.Array, NDArray[np.int32]]:
    """A column's names, sorted and distinct, and each row's position among them."""
    names = pa.array(column.names, TEXT)
    distinct = pc.unique(names).sort()
    return distinct, callpaths.positions(names, distinct).astype(np.int32)[column.codes]


def _look_alikes(tree: PathTree) -> Iterator[str]:
    """Point out siblings that may be one name typed in two ways."""
    names = tree.names
    plain = names if pc.all(pc.string_is_ascii(names)).as_py() else pc.utf8_normalize(names, "NFKC")
    plain = pc.utf8_rtrim(pc.utf8_lower(plain), ".,:; ")
    if plain.equals(names):
        return
    codes = numbered(tree.parents, np.asarray(plain.dictionary_encode().indices))
    if len(rows := np.flatnonzero(np.bincount(codes)[codes] > 1)):
        alike = map(repr, tree.text(rows[np.argsort(codes[rows], kind="stable")]).to_pylist())
        yield f"These names differ only in case or punctuation, and are kept apart: {listing(alike, 4)}."


def _points(samples: Samples, fixed: Mapping[str, float], names: Sequence[str], path: Path) -> tuple[Indices, Floats]:
    """Each row's point, and the sorted distinct points."""
    point: NDArray[Any] = np.zeros(len(samples.value), np.int32)
    for name in names:
        if name in samples.parameters:
            if not np.isfinite(samples.parameters[name]).all():
                raise InputError(path, f"The parameter {name} is missing or not finite in a row", "Fill it in.")
            level = dense(samples.parameters[name])[1]
            point = numbered(point, level).astype(np.int32, copy=False) if point.any() else level
    example = np.zeros(point.max(initial=0) + 1, np.int64)
    if len(example) > MOST_POINTS:
        raise InputError(
            path,
            f"Its parameters ({listing(samples.parameters)}) form over {MOST_POINTS:,} different points",
            "If one of them is a measured value, say so with --column NAME=value.",
        )
    example[point] = np.arange(len(point), dtype=np.int32)
    columns = [samples.parameters[n][example] if n in samples.parameters else [fixed[n]] * len(example) for n in names]
    return point, np.array(columns, dtype=float).reshape(len(names), len(example)).T + 0.0


def _labelled(samples: Samples, point: Indices, path: Path, notes: list[str]) -> Coded:
    """The call paths, with each label that varies put in front, so that its values are never pooled."""
    callpath = samples.callpath
    for name, label in reversed(list(samples.labels.items())):
        used, codes = dense(label.codes)
        if len(used) < 2 or _only_describes(codes, combined(callpath.codes, samples.metric.codes)):
            continue
        shown = listing((repr(label.names[code]) for code in used), 4)
        ignore, join = ("--column " + shlex.quote(f"{name}={role}") for role in ("ignore", "callpath"))
        choice = "--where " + shlex.quote(f"{name}={label.names[used[0]]}")
        if point.any() and len(dense(combined(codes, point))[0]) == len(used):
            raise InputError(
                path,
                f"The text column {name!r} ({shown}) has each value at one point only, so it neither belongs in the "
                "call path nor can be pooled safely",
                f"Choose one value with {choice}, or say {ignore} or {join}.",
            )
        pairs, merged = dense(codes.astype(np.int64) * len(callpath.names) + callpath.codes)
        tops = pa.array([escape(label.names[code]) for code in used], TEXT).take(pairs // len(callpath.names))
        if list(callpath.names) != [DEFAULT_CALLPATH]:
            paths = pa.array(callpath.names, TEXT).take(pairs % len(callpath.names))
            tops = pc.binary_join_element_wise(tops, paths, pa.scalar(SEPARATOR, TEXT))
        callpath = Coded(tops.to_pylist(), merged)
        notes.append(
            f"The text column {name!r} ({shown}) is made part of the call path, so that its values are not pooled. "
            f"{choice} keeps one value; {ignore} pools them."
        )
    return callpath


def _only_describes(label: NDArray[Any], series: Indices) -> bool:
    """Whether each series has one value of a label, as a function has one source file. Then nothing is pooled."""
    return len(dense(combined(series, label))[0]) == len(dense(series)[0])


def _in_order(samples: Samples, keys: Sequence[NDArray[Any]], path: Path, notes: list[str]) -> tuple[Indices, Indices]:
    """The rows by these keys, repetition and location, and the repetition of each.

    The input's own repetition numbers hold where they tell rows apart, and else the order of appearance does.
    """
    location = [] if samples.location is None else [samples.location]
    if samples.repetition is not None:
        rows, is_first = sorted_groups(combined(*keys, samples.repetition, *location))
        if is_first.all():
            return rows, samples.repetition[rows]
        if location:
            raise InputError(
                path, "A rank has several rows for one run and call path", "Add them up or number the runs."
            )
        notes.append("Some rows share a repetition number at one point. Each row is kept as a repetition of its own.")
    rows, is_first = sorted_groups(combined(*keys, *location))
    starts = np.flatnonzero(is_first)
    repetition = np.arange(1, len(rows) + 1) - np.repeat(starts, np.diff(starts, append=len(rows)))
    if location and not is_first.all():
        again, _ = sorted_groups(combined(combined(*keys)[rows], repetition))
        rows, repetition = rows[again], repetition[again]
    return rows, repetition


def _sorted_paths(column: Coded, path: Path) -> tuple[CallPaths, NDArray[np.int32]]:
    """A column's call paths, sorted and distinct, and each row's position among them."""
    if (parsed := _parsed_paths(tuple(column.names))) is None:
        raise InputError(path, f"A call path is over {MOST_LEVELS:,} levels deep", "Shorten its call paths.")
    return parsed[0], parsed[1][column.codes]


@lru_cache(maxsize=1)
def _parsed_paths(names: tuple[str, ...]) -> tuple[CallPaths, NDArray[np.int32]] | None:
    """None if one is too deep. Runs of one program often have the same call paths, which are then parsed once."""
    text = pa.array(names, TEXT)
    long = text.filter(np.asarray(pc.binary_length(text)) > MOST_LEVELS)
    if np.asarray(pc.count_substring(long, SEPARATOR)).max(initial=0) > MOST_LEVELS:
        return None
    given = CallPaths.parse(text)
    paths = given.unique()
    return paths, inverse(paths.nodes, len(paths.tree))[given.nodes].astype(np.int32)


def _with_callees(
    caller: Indices, depth: Indices, metric: NDArray[Any], callpath: NDArray[Any], place: Indices, value: Floats
) -> Floats:
    """Each value plus those below it in the call tree with its metric and place. Rows are sorted by these three."""
    if caller.max() < 0:
        return value
    place = place if place.max() < len(place) else dense(place)[1]
    shape = int(metric.max()) + 1, len(caller), int(place.max()) + 1
    if math.prod(shape) == len(value):  # no cell is empty, so the rows are the grid
        return _sum_up_grid(value.reshape(shape).copy(), caller, depth)
    cell: Indices = (metric.astype(np.int64) * shape[1] + callpath) * shape[2] + place
    if math.prod(shape) <= 2 * len(value):
        grid = np.zeros(shape)
        grid.reshape(-1)[cell] = value
        return _sum_up_grid(grid, caller, depth)[cell]
    return _sum_up_rows(cell, value, callpath, shape[2], caller, depth)


def _sum_up_grid(grid: Floats, caller: Indices, depth: Indices) -> Floats:
    """Where most call paths have most runs: all runs of a level at once, in an array by metric, call path and place."""
    called = np.flatnonzero(caller >= 0)
    called = called[np.lexsort((caller[called], -depth[called]))]
    for level in np.split(called, run_starts(depth[called])[1:]):
        starts = run_starts(caller[level])
        grid[:, caller[level[starts]]] += np.add.reduceat(grid[:, level], starts, axis=1)
    return grid.reshape(-1)


def _sum_up_rows(
    cell: Indices, value: Floats, callpath: NDArray[Any], stride: int, caller: Indices, depth: Indices
) -> Floats:
    """The same sums where that array would be mostly empty: each row looks for its caller's row."""
    rows = np.flatnonzero((caller >= 0)[callpath])
    parent_row, above = np.full(len(value), -1), caller[callpath[rows]]
    while len(rows):  # a caller may lack this run, and then its own caller takes the value
        wanted = cell[rows] + (above - callpath[rows]) * stride
        found = np.minimum(np.searchsorted(cell, wanted), len(cell) - 1)
        hit = cell[found] == wanted
        parent_row[rows] = np.where(hit, found, -1)
        rows, above = rows[~hit], caller[above[~hit]]
        rows, above = rows[above >= 0], above[above >= 0]
    total, rows = value.copy(), np.flatnonzero(parent_row >= 0)
    order, is_first = sorted_groups(combined(-depth[callpath[rows]]))
    for level in np.split(rows[order], np.flatnonzero(is_first)[1:]):
        np.add.at(total, parent_row[level], total[level])
    return total
