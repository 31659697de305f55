"""Writing the measurement file of one input."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..core.calltree.callpaths import CallPaths
from ..profile import Floats, Indices
from ..vocabulary import PARAMETER_PREFIX
from . import files
from .records import Source

_REDUCTIONS = ("min", "max", "median", "sum", "active_mean", "main_thread")
VALUE_COLUMNS = ("value", *_REDUCTIONS, "inclusive_mean", *(f"inclusive_{name}" for name in _REDUCTIONS))
_TEXT = pa.dictionary(pa.int32(), pa.string())
_SMALLEST_GROUP, _LARGEST_GROUP = 100_000, 300_000
_TEXT_PER_ROW = 8  # a group's list of call paths should cost no more than one of its columns


@dataclass(frozen=True)
class Measurements:
    """The N rows of one input, sorted by metric and then by call path, as both lists of names are."""

    paths: CallPaths
    paradigms: pa.Array | None  # one per call path
    metrics: Sequence[str]
    callpath: NDArray[np.integer]  # (N,) position in `paths`
    metric: NDArray[np.integer]  # (N,) position in `metrics`
    point: NDArray[np.integer]  # (N,) position in the source's points
    repetition: Indices  # (N,)
    values: Mapping[str, Floats]  # by the names in `VALUE_COLUMNS`; a missing column is stored as nulls


def write_measurements(path: Path, source: Source, rows: Measurements) -> None:
    """Write an input's rows with its description as the footer."""
    points = source.point_array()
    paradigms = None if rows.paradigms is None else rows.paradigms.dictionary_encode()
    metrics = pa.array(rows.metrics, pa.string())

    def table(part: slice | Indices) -> pa.Table:
        callpath = rows.callpath[part]
        (used, path_codes), (used_metrics, metric_codes) = _used_only(callpath), _used_only(rows.metric[part])
        text = (rows.paths if len(used) == len(rows.paths) else rows.paths.take(used)).text().cast(pa.string())
        nothing = pa.nulls(len(callpath), pa.float64())
        return pa.table(
            {
                "callpath": pa.DictionaryArray.from_arrays(path_codes, text, safe=False),
                "metric": pa.DictionaryArray.from_arrays(metric_codes, metrics.take(used_metrics), safe=False),
                **{PARAMETER_PREFIX + name: points[:, k][rows.point[part]] for k, name in enumerate(source.parameters)},
                "repetition": rows.repetition[part],
                **{name: rows.values[name][part] if name in rows.values else nothing for name in VALUE_COLUMNS},
                "paradigm": pa.nulls(len(callpath), _TEXT) if paradigms is None else paradigms.take(callpath),
            }
        )

    _write(path, source, map(table, _row_groups(rows)))


def renumber(path: Path, target: Path, shift: int) -> Source:
    """Copy a measurement file, with `shift` added to its repetition numbers."""
    with files.reading_parquet(path, ("callpath", "metric", "paradigm")) as file:
        source = file.description(Source.from_json)
        source = replace(source, repetitions=[number + shift for number in source.repetitions])
        position = file.schema_arrow.get_field_index("repetition")
        groups = (t.set_column(position, "repetition", pc.add(t["repetition"], shift)) for t in file.tables())
        _write(target, source, groups)
    return source


def _write(path: Path, source: Source, groups: Iterator[pa.Table]) -> None:
    parameters = [PARAMETER_PREFIX + name for name in source.parameters]
    schema = pa.schema(
        [("callpath", _TEXT), ("metric", _TEXT)]
        + [(name, pa.float64()) for name in parameters]
        + [("repetition", pa.int64())]
        + [(name, pa.float64()) for name in VALUE_COLUMNS]
        + [("paradigm", _TEXT)]
    )
    keys = ["callpath", "metric", *parameters, "repetition"]
    # Ranges of call paths are costly to find, and help a query only where a metric fills several row groups.
    ranged = keys if max(info.rows for info in source.metrics.values()) > _LARGEST_GROUP else keys[1:]
    with files.writing_parquet(
        path,
        schema,
        source.to_json(),
        use_dictionary=[*keys, "paradigm"],
        write_statistics=ranged,
        compression="snappy",
        write_batch_size=1 << 16,
    ) as writer:
        for group in groups:
            writer.write_table(group)


def _used_only(codes: NDArray[np.integer]) -> tuple[Indices, NDArray[np.int32]]:
    """The codes that a row group has, and each row's position among them."""
    first = int(codes.min())
    codes = codes - first
    used = np.bincount(codes) > 0
    return first + np.flatnonzero(used), (used.cumsum(dtype=np.int32) - 1).take(codes)


def _row_groups(rows: Measurements) -> Iterator[slice | Indices]:
    """Cut the call paths into ranges with a bounded text, and each range where a metric ends.

    A query can then pass over the other metrics. Small metrics share a group, and so one list of call paths.
    """
    ranges = rows.paths.slices()
    ends = np.append(np.flatnonzero(rows.metric[1:] != rows.metric[:-1]) + 1, len(rows.metric))
    spans = list(pairwise([0, *ends.tolist()]))
    for paths in ranges:
        smallest = max(_SMALLEST_GROUP, rows.paths.tree.lengths[rows.paths.nodes[paths]].sum() // _TEXT_PER_ROW)
        waiting: list[range] = []
        count = 0
        for start, stop in spans:
            if len(ranges) > 1:
                bounds = np.array([paths.start, paths.stop], rows.callpath.dtype)
                start, stop = start + np.searchsorted(rows.callpath[start:stop], bounds)
            for first in range(start, stop, _LARGEST_GROUP):
                waiting.append(range(first, min(first + _LARGEST_GROUP, stop)))
                count += len(waiting[-1])
                if count >= min(smallest, _LARGEST_GROUP):
                    yield _joined(waiting)
                    waiting, count = [], 0
        if waiting:
            yield _joined(waiting)


def _joined(spans: Sequence[range]) -> slice | Indices:
    if sum(map(len, spans)) == spans[-1].stop - spans[0].start:
        return slice(spans[0].start, spans[-1].stop)
    return np.concatenate([np.arange(span.start, span.stop) for span in spans])
