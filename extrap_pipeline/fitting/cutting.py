"""Cutting the series of a store into batches that fit in memory and can be fitted independently.

The cuts depend on the data alone. Each batch comes with a sample of its whole metric, so that the priors are the same
however the work is divided and whichever call paths were selected.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .. import modeling
from ..errors import UsageError
from ..profile import Floats, Indices
from ..store import Store
from ..store.models import ModelInfo
from ..store.rows import Rows
from ..store.sums import are_groups, count_runs, packed
from .flags import measurement_flags
from .regrouping import Regrouped

BATCH_ROWS = 1_000_000
_ROWS_FITTED_PER_SECOND = 5e5
_PACKS_PER_BATCH = 5  # small metrics share a batch up to a fifth of its rows, so two pieces of a large one never do


@dataclass(frozen=True)
class MetricPiece:
    """The series that a batch has of one metric, and what the modeler must know of the whole metric."""

    metric: str
    series: pa.Table  # `key` in `Regrouped`, `node`, `paradigm`, `flags`, and the number of its `assumption` or -1
    rows: int
    points: Indices  # where the metric was measured, as positions in the design
    total: Floats  # at these points: the sum of all call paths of the metric, also the unselected, in a mean run
    count: int  # of the metric's series, also the unselected
    sample: Indices  # the keys of some of those
    profiles: Indices  # at these points: how many runs are whole profiles


def cut_into_batches(
    store: Store, info: ModelInfo, lists: Rows, whole: Regrouped, assumption: NDArray[np.int32]
) -> list[Sequence[MetricPiece]]:
    """Batches that hold the series which `info` selects, in the order of metrics and call paths.

    A batch has some small metrics whole, or some call paths of a large one. `assumption` has one entry per call path.
    """
    pieces = _pieces(store, info, lists, whole, assumption)
    batches: list[Sequence[MetricPiece]] = list(packed(pieces, lambda one: one.rows, BATCH_ROWS // _PACKS_PER_BATCH))
    if not batches:
        raise UsageError("No measurement fits the selection. Widen --metric, --callpath or --where.")
    return batches


def fitting_seconds(batches: Sequence[Sequence[MetricPiece]]) -> float:
    """A rough guess at the time that fitting takes on one core."""
    return sum(piece.rows for batch in batches for piece in batch) / _ROWS_FITTED_PER_SECOND


def _pieces(
    store: Store, info: ModelInfo, lists: Rows, whole: Regrouped, assumption: NDArray[np.int32]
) -> Iterator[MetricPiece]:
    is_group, is_chosen = are_groups(lists.paradigms), _selection(info, lists, whole)
    runs, profiles = count_runs(store, info.design, whole.metrics)
    for metric, flags in zip(info.metrics, measurement_flags(store, info, lists), strict=True):
        k, counts = whole.metrics.index(metric), whole.counts(metric)
        present = np.flatnonzero(counts).astype(np.int32)  # there may be ten million
        own = present if is_group[present].all() else present[~is_group[present]]  # a group moves no other model
        sample = whole.keys(metric, own[_spread(len(own), modeling.CALIBRATION_SERIES)])
        points, chosen = np.flatnonzero(~np.isnan(whole.totals[k])), present[is_chosen[present]]
        total = whole.totals[k, points] / runs[k, points]
        ends = np.append(0, counts[chosen].cumsum())
        cuts = np.searchsorted(ends, np.linspace(0, ends[-1], -(-ends[-1] // BATCH_ROWS) + 1))
        for start, stop in pairwise(np.unique(cuts)):
            callpaths = chosen[start:stop]
            series = {
                "key": whole.keys(metric, callpaths),
                "node": lists.paths.nodes[callpaths].astype(np.int32),
                "paradigm": lists.paradigms.take(callpaths),
                "flags": flags[callpaths],
                "assumption": assumption[callpaths],
            }
            rows = int(ends[stop] - ends[start])
            yield MetricPiece(metric, pa.table(series), rows, points, total, len(own), sample, profiles[k, points])


def _selection(info: ModelInfo, lists: Rows, whole: Regrouped) -> NDArray[np.bool_]:
    """Which call paths are to be fitted. Patterns are tried on those that have a row, and groups always count."""
    if not (globs := info.selection["callpath"]):
        return np.ones(whole.size, bool)
    is_chosen = np.zeros(whole.size, bool)
    for metric in info.metrics:
        is_chosen |= whole.counts(metric) > 0
    is_chosen[is_chosen] = lists.paths.take(is_chosen).select([*globs, *info.view.groups])
    return is_chosen


def _spread(count: int, size: int) -> Indices:
    """Up to `size` of `count` positions. Steps of the golden ratio cannot fall in with a period of the call tree."""
    if count <= size:
        return np.arange(count)
    return np.unique((np.arange(size) * 0.6180339887498949 % 1 * count).astype(np.int64))
