"""From a table's samples to stored rows: labels, missing values, repetitions, locations and callees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..config import to_number
from ..errors import InputError, listing
from ..profile import Coded, Floats, Indices, Samples, escape
from ..store import callpaths
from ..store.measurements import Measurements, column_for
from .grouping import Groups, combined, dense, occurrences, reduce_groups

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
    return _take(samples, keep)


def join_ranks(parts: Sequence[Samples], ranks: Sequence[int], path: Path) -> Samples:
    """One run from a table per rank."""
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

    location = np.repeat(ranks, [len(part.value) for part in parts])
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
        {**first.metadata, "processes": str(len(parts))},
        list(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def tabulate(
    samples: Samples, fixed: Mapping[str, float], names: Sequence[str], path: Path
) -> tuple[Measurements, Floats, list[str]]:
    """The rows to store, their distinct points in the parameters `names`, and notes for the user."""
    notes: list[str] = []
    point, points = _points(samples, fixed, names, path)
    paths, callpath = _sorted_names(_labelled(samples, point, path, notes))
    metrics, metric = _sorted_names(samples.metric)
    key = combined(metric, callpath, point)
    repetition = _repetitions(samples, key, path, notes)
    finite = np.isfinite(samples.value)
    if not finite.any():
        raise InputError(path, "It holds no measured value", "Check that it has rows with numbers.")
    if not finite.all():
        row = int(np.argmin(finite))
        example = f"{paths[callpath[row]].as_py()!r}, {metrics[metric[row]].as_py()!r}"
        notes.append(f"Left out {int((~finite).sum()):,} missing, NaN or infinite values, the first for {example}.")
    rows = np.flatnonzero(finite)
    groups = Groups.of(combined(key, repetition)[rows])
    rows = rows[groups.order]
    value = samples.value[rows]
    rest = [metric, point, repetition] + ([] if samples.location is None else [samples.location])
    inclusive = _with_callees(paths, callpath[rows], value, [column[rows] for column in rest], path)
    if samples.location is None:
        values = {"value": value, "inclusive_mean": inclusive}
    else:
        both = {False: reduce_groups(value, groups), True: reduce_groups(inclusive, groups)}
        values = {column_for(name, kind): column for kind in both for name, column in both[kind].items()}
        rows = rows[groups.starts]
    used_points, point = dense(point[rows])
    used_metrics, metric = dense(metric[rows])
    metric_names = metrics.take(used_metrics).to_pylist()
    stored = Measurements(paths, None, metric_names, callpath[rows], metric, point, repetition[rows], values)
    return stored, points[used_points], notes


def _take(samples: Samples, keep: NDArray[np.bool_]) -> Samples:
    if keep.all():
        return samples
    return replace(
        samples,
        callpath=Coded(samples.callpath.names, samples.callpath.codes[keep]),
        metric=Coded(samples.metric.names, samples.metric.codes[keep]),
        value=samples.value[keep],
        parameters={name: column[keep] for name, column in samples.parameters.items()},
        repetition=None if samples.repetition is None else samples.repetition[keep],
        location=None if samples.location is None else samples.location[keep],
        labels={name: Coded(label.names, label.codes[keep]) for name, label in samples.labels.items()},
    )


def _sorted_names(column: Coded) -> tuple[pa.Array, NDArray[np.int32]]:
    """A column's names, sorted and distinct, and each row's position among them."""
    names = pa.array(column.names, pa.string())
    distinct = pc.unique(names).sort()
    return distinct, callpaths.positions(names, distinct).astype(np.int32)[column.codes]


def _points(samples: Samples, fixed: Mapping[str, float], names: Sequence[str], path: Path) -> tuple[Indices, Floats]:
    """Each row's point, and the sorted distinct points."""
    point = np.zeros(len(samples.value), np.int64)
    for name in names:
        if name in samples.parameters:
            if not np.isfinite(samples.parameters[name]).all():
                raise InputError(path, f"The parameter {name} is missing or not finite in a row", "Fill it in.")
            point = dense(combined(point, dense(samples.parameters[name] + 0.0)[1]))[1]
    example = np.zeros(point.max(initial=0) + 1, np.int64)
    if len(example) > MOST_POINTS:
        raise InputError(
            path,
            f"Its parameters ({listing(samples.parameters)}) form over {MOST_POINTS:,} different points",
            "If one of them is a measured value, say so with --column NAME=value.",
        )
    example[point] = np.arange(len(point))
    columns = [samples.parameters[n][example] if n in samples.parameters else [fixed[n]] * len(example) for n in names]
    return point, np.array(columns, dtype=float).reshape(len(names), len(example)).T + 0.0


def _labelled(samples: Samples, point: Indices, path: Path, notes: list[str]) -> Coded:
    """The call paths, with each label that varies put in front, so that its values are never pooled."""
    callpath = samples.callpath
    for name, label in reversed(list(samples.labels.items())):
        used, codes = dense(label.codes)
        if len(used) < 2:
            continue
        shown = listing((repr(label.names[code]) for code in used), 4)
        choice = f"--where {name}={label.names[used[0]]}"
        if point.any() and len(dense(combined(codes, point))[0]) == len(used):
            raise InputError(
                path,
                f"The text column {name!r} ({shown}) has each value at one point only, so it neither belongs in the "
                "call path nor can be pooled safely",
                f"Choose one value with {choice}, or say --column {name}=ignore or --column {name}=callpath.",
            )
        pairs, merged = dense(codes * len(callpath.names) + callpath.codes)
        tops = pa.array([escape(label.names[code]) for code in used]).take(pairs // len(callpath.names))
        paths = pa.array(callpath.names, pa.string()).take(pairs % len(callpath.names))
        callpath = Coded(pc.binary_join_element_wise(tops, paths, "->").to_pylist(), merged)
        notes.append(
            f"The text column {name!r} ({shown}) is made part of the call path, so that its values are not pooled. "
            f"{choice} keeps one value; --column {name}=ignore pools them."
        )
    return callpath


def _repetitions(samples: Samples, key: Indices, path: Path, notes: list[str]) -> Indices:
    """The input's own repetition numbers where they tell rows apart, and else the order of appearance."""
    place = key if samples.location is None else combined(key, samples.location)
    if samples.repetition is None:
        return occurrences(place) + 1
    again = occurrences(combined(place, samples.repetition))
    if not again.any():
        return samples.repetition
    if samples.location is not None:
        raise InputError(path, "A rank has several rows for one run and call path", "Add them up or number the runs.")
    notes.append("Some rows share a repetition number at one point. Each row is kept as a repetition of its own.")
    return occurrences(place) + 1


def _with_callees(
    paths: pa.Array, callpath: NDArray[Any], value: Floats, rest: Sequence[NDArray[Any]], path: Path
) -> Floats:
    """Each value plus those of the rows below it in the call tree that agree with it in the `rest` of the key."""
    depth = callpaths.depths(paths)
    if depth.max() > MOST_LEVELS:
        raise InputError(path, f"A call path is over {MOST_LEVELS:,} levels deep", "Shorten its call paths.")
    caller = callpaths.parents(paths)
    rows = np.flatnonzero((caller >= 0)[callpath])
    if not len(rows):
        return value
    run = dense(combined(*rest))[1]
    own = callpath * (run.max() + 1) + run
    order = np.argsort(own, kind="stable")
    own, parent_row, above = own[order], np.full(len(value), -1), caller[callpath[rows]]
    while len(rows):  # a caller may lack this run, and then its own caller takes the value
        wanted = above * (run.max() + 1) + run[rows]
        place = np.minimum(np.searchsorted(own, wanted), len(own) - 1)
        hit = own[place] == wanted
        parent_row[rows[hit]] = order[place[hit]]
        again = ~hit & (caller[above] >= 0)
        rows, above = rows[again], caller[above[again]]
    total, rows = value.copy(), np.flatnonzero(parent_row >= 0)
    levels = Groups.of(-depth[callpath[rows]])
    for level in np.split(rows[levels.order], levels.starts[1:]):
        np.add.at(total, parent_row[level], total[level])
    return total
