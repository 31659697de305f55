"""From a table's samples to stored rows: labels, missing values, repetitions, locations and callees."""

from __future__ import annotations

import shlex
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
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
from ..errors import InputError, counted, listing
from ..profile import SEPARATOR, Coded, Floats, Indices, Samples, escape
from ..store.columns import combined, dense, numbered, run_starts, sorted_groups
from ..store.measurements import Measurements
from ..store.views import column_for
from ..vocabulary import DEFAULT_CALLPATH, seconds_in
from .callees import Callees
from .locations import main_threads, reduce_groups
from .statistics import summary_columns

MOST_POINTS = 100_000
MOST_LEVELS = 10_000
_ROUNDED = 0.01
"""Printed values of callees may add up to this share more than that of their caller."""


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
    layouts = {(*p.parameters, "", *p.labels, p.repetition is None, p.location is None, *p.inclusive) for p in parts}
    units = {pair for part in parts for pair in part.units.items()}
    if len(layouts) > 1 or len(units) > len(dict(units)):
        raise InputError(path, "The files of its ranks differ in their columns or units", "Give them the same header.")
    names = ("callpath", "metric", "value", "parameters", "repetition", "location", "labels")
    joined = replace(first, **{name: _joined([getattr(part, name) for part in parts]) for name in names})
    sizes = [len(part.value) for part in parts]
    file = np.repeat(np.arange(len(parts)), sizes)
    has_threads = first.process is not None or len(set(ranks)) < len(ranks)
    return replace(
        joined,
        location=file if joined.location is None else combined(file, joined.location),
        process=np.repeat(ranks, sizes) if has_threads else None,
        units=dict(units),
        metadata={**first.metadata, "processes": str(len(set(ranks)))},
        notes=list(dict.fromkeys(chain.from_iterable(part.notes for part in parts))),
        paradigms={callpath: text for part in parts for callpath, text in part.paradigms.items()},
        wholes=dict(ChainMap(*(dict(part.wholes) for part in parts))),
    )


def _joined(columns: Sequence[Any]) -> Any:
    """One column from several of its kind: numbers, text, named columns, or None."""
    first = columns[0]
    if isinstance(first, Mapping):
        return {name: _joined([column[name] for column in columns]) for name in first}
    if not isinstance(first, Coded):
        return None if first is None else np.concatenate(columns)
    starts = np.cumsum([0, *(len(column.names) for column in columns)])
    codes = np.concatenate([column.codes + start for column, start in zip(columns, starts, strict=False)])
    names, merged = _sorted_names(Coded([name for column in columns for name in column.names], codes))
    return Coded(names.to_pylist(), merged)


def tabulate(
    samples: Samples, fixed: Mapping[str, float], names: Sequence[str], path: Path
) -> tuple[Measurements, Floats, list[int], list[str]]:
    """The rows to store, their points in the parameters `names`, the processes of each if known, and notes."""
    if not len(samples.value):
        raise InputError(path, "It holds no measurement", "Check that it has rows below its header.")
    notes = list(samples.notes)
    point, points = _points(samples, fixed, names, path)
    paths, callpath = _sorted_paths(_labelled(samples, point, path, notes), path)
    metrics, metric = _sorted_names(samples.metric)
    notes += [*_look_alikes(paths.tree), *_look_alikes(PathTree(np.full(len(metrics), -1), metrics))]
    rows, repetition = _in_order(samples, (metric, callpath, point), path, notes)
    is_measured = np.isfinite(samples.value) & ~_marks_of_failure(samples, notes)
    if not is_measured.any():
        raise InputError(path, "It holds no measured value", "Check that it has rows with numbers.")
    if len(missing := np.flatnonzero(~np.isfinite(samples.value))):
        example = f"{paths.take(callpath[missing[:1]]).text()[0].as_py()!r}, {metrics[metric[missing[0]]].as_py()!r}"
        notes.append(f"Left out {len(missing):,} missing, NaN or infinite values, the first for {example}.")
    if not is_measured.all():
        rows, repetition = rows[is_measured[rows]], repetition[is_measured[rows]]
    value, callpath, metric, point = samples.value[rows], callpath[rows], metric[rows], point[rows]
    place = combined(point, repetition, *([] if samples.location is None else [samples.location[rows]]))
    callees = Callees(paths, metric, callpath, place)
    if samples.inclusive:
        is_inclusive = np.isin(metrics.to_pylist(), samples.inclusive)[metric]
        value = _exclusive(value, is_inclusive, callees, notes)
    inclusive = callees.added(value)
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
        is_main, averaged, counts = main_threads(starts, metric, combined(point, repetition), location, process, value)
        np.maximum.at(processes, point[starts], counts)
        both = {kind: reduce_groups(inclusive if kind else value, starts, is_main, averaged) for kind in (False, True)}
        values = {column_for(name, kind): column for kind in both for name, column in both[kind].items()}
        callpath, metric, point, repetition = callpath[starts], metric[starts], point[starts], repetition[starts]
    (used_points, point_of_row), (used_metrics, metric_of_row) = dense(point), dense(metric)
    metric_names, paradigms = metrics.take(used_metrics).to_pylist(), pa.nulls(len(paths.tree), pa.string())
    if samples.paradigms:
        texts = paths.tree.text(np.arange(len(paths.tree))).to_pylist()
        paradigms = pa.array(map(samples.paradigms.get, texts), pa.string())
    stored = Measurements(paths, paradigms, metric_names, callpath, metric_of_row, point_of_row, repetition, values)
    return stored, points[used_points], processes[used_points].tolist() if processes.any() else [], notes


def _marks_of_failure(samples: Samples, notes: list[str]) -> NDArray[np.bool_]:
    """Scripts write a time of -1 for a run that failed. Among other negative times, it is a difference like them."""
    is_mark: NDArray[np.bool_] = samples.value == -1
    for code in np.unique(samples.metric.codes[is_mark]).tolist():
        name, own = samples.metric.names[code], samples.metric.codes == code
        if seconds_in(name, samples.units.get(name, "")) and not (own & ~is_mark & (samples.value < 0)).any():
            notes.append(f"Left out {counted(int(is_mark[own].sum()), 'value')} of {name!r}, since -1 is no time.")
        else:
            is_mark &= ~own
    return is_mark


def _exclusive(value: Floats, is_inclusive: NDArray[np.bool_], callees: Callees, notes: list[str]) -> Floats:
    exclusive = np.where(is_inclusive, callees.subtracted(value), value)
    if count := int((is_inclusive & (exclusive < -_ROUNDED * np.abs(value))).sum()):
        notes.append(
            f"In {counted(count, 'row')}, the callees exceed the value that should include them. The caller's own "
            "value is then negative, so that the total holds. Check that the values are inclusive."
        )
    return exclusive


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
