"""The flags that come from where and how a call path was measured, and not from its fit."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..core.pmnf import Flag
from ..core.settings import Reduce
from ..modeling.stats.arrays import Mask
from ..modeling.stats.repetitions import combine
from ..profile import INCLUDES_THROTTLED, THROTTLED, Floats, Indices
from ..store import Store
from ..store.models import ModelInfo, time_metric
from ..store.rows import Rows
from ..store.views import concurrent_nodes, counts_of, gives, is_hybrid, read_rows
from ..vocabulary import IDLE_REGIONS, TAU_ROOT

LEAST_SHARE = 0.1
"""An imbalanced call path takes at least this share of the wall-clock time on its slowest location."""
LEAST_RATIO = 1.9
"""It takes so many times its average there. What one process of two runs alone takes twice that."""


def measurement_flags(store: Store, info: ModelInfo, lists: Rows) -> Iterator[NDArray[np.int32]]:
    """For each metric of `info`, the bits of `Flag` of each call path of `lists`."""
    throttled = np.zeros(len(lists.paths), np.int32)
    for paradigm, flag in (THROTTLED, Flag.THROTTLED), (INCLUDES_THROTTLED, Flag.INCLUDES_THROTTLED):
        throttled[np.asarray(pc.equal(lists.paradigms, paradigm).fill_null(False))] = flag
    concurrent, counts, time = concurrent_nodes(store, info.view), counts_of(store), time_metric(store.metrics)

    def places(nodes: Indices) -> Indices:
        return store.tree.paths.take(nodes).positions(lists.paths) if len(nodes) else nodes

    for metric in info.metrics:
        flags = throttled.copy()
        if metric in concurrent and metric not in counts:
            flags[places(concurrent[metric])] |= Flag.CONCURRENT
        # The count of a process cannot be held against that of one of its threads.
        if metric == time and gives(store, "max") and not (metric in counts and is_hybrid(store)):
            flags[places(_imbalanced_nodes(store, info, metric))] |= Flag.IMBALANCED
        yield flags


def in_largest_run(store: Store, info: ModelInfo, metric: str, reduce: Reduce, inclusive: bool) -> Floats:
    """A reduction of each node of the store's tree, with the repetitions combined. NaN where that run lacks it."""
    view = replace(info.view, reduce=reduce, inclusive=inclusive, where={**info.view.where, **info.largest})
    rows, values = read_rows(store, view, [metric]), np.full(len(store.tree.paths), np.nan)
    if len(rows.value):
        values[rows.present()] = combine(rows.series().values, info.settings.measure)[:, 0]
    return values


def wall_clock_time(store: Store, info: ModelInfo, metric: str, own: Floats) -> float:
    """The whole program's time, from the exclusive `in_largest_run`. NaN if the call paths add up to no program."""
    paths, described = store.tree.paths, store.metrics[metric]
    if described.combine != "sum" or described.whole is None:
        return np.nan
    if described.whole:
        return float(own[paths.equal_to(described.whole)].sum())
    return float(np.nansum(np.delete(own, _concurrent(store, info, metric))))


def is_imbalanced(slowest: Floats, average: Floats, wall_clock: float) -> Mask:
    """Which of some call paths take much of the wall-clock time on one location, and far less on average."""
    return np.asarray((slowest >= LEAST_SHARE * wall_clock) & (slowest >= LEAST_RATIO * average) & (wall_clock > 0))


def _concurrent(store: Store, info: ModelInfo, metric: str) -> Indices:
    return concurrent_nodes(store, replace(info.view, reduce="wall-clock")).get(metric, np.zeros(0, np.int64))


def _imbalanced_nodes(store: Store, info: ModelInfo, metric: str) -> Indices:
    """Those that are imbalanced by their own time, or by that of callees which are too small to be so themselves."""
    paths = store.tree.paths
    own, whole = (in_largest_run(store, info, metric, "wall-clock", inclusive) for inclusive in (False, True))
    own_slowest, slowest = (in_largest_run(store, info, metric, "max", inclusive) for inclusive in (False, True))
    wall_clock = wall_clock_time(store, info, metric, own)
    with_callees = is_imbalanced(slowest, whole, wall_clock)
    with_callees[paths.tree.with_callers(_concurrent(store, info, metric))] = False  # its slowest may be a stream
    found = is_imbalanced(own_slowest, own, wall_clock)
    explained = np.bincount(paths.tree.parents + 1, np.where(with_callees, slowest, 0), len(paths) + 1)[1:]
    found |= with_callees & (slowest - explained >= LEAST_SHARE * wall_clock)
    idle = [*IDLE_REGIONS, TAU_ROOT] if is_hybrid(store) else IDLE_REGIONS
    found[found] = ~np.isin(paths.take(found).regions().to_pylist(), idle)
    return np.flatnonzero(found)
