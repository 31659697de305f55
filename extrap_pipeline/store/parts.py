"""Cutting a store into parts that fit in memory and can be worked on independently.

The cuts depend on the data alone. Each part comes with a sample of its whole metric, so that batch statistics are
the same however the work is divided and whichever call paths were selected.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import inverse
from ..core.expressions import parse_expressions
from ..core.settings import View
from ..core.workers import Executor
from ..errors import UsageError
from ..profile import Floats, Indices
from .design import Design
from .folder import Store
from .row_groups import packed
from .series import Series, dense_blocks
from .shards import Regrouped, Shard, gathered, regroup
from .sums import are_groups

PART_ROWS = 1_000_000
_PACKS_PER_PART = 5  # small metrics share a part up to a fifth of its rows, so two pieces of a large one never do
_SAMPLE_CELLS = 20_000_000


@dataclass(frozen=True)
class Batch:
    """The series of one metric in one part, all over the same points."""

    metric: str
    points: Indices  # their positions in the design
    total: Floats  # at these points: the sum of all call paths of the metric, also the unselected, in a mean run
    count: int  # of the metric's series, also the unselected
    sample: Series
    blocks: Iterator[Series]


@dataclass(frozen=True)
class _Share:
    """What a part has of one metric: the keys to fit, those of the metric's sample, and its total at each point."""

    metric: str
    keys: Indices
    sample: Indices
    total: Floats
    count: int
    rows: int


@dataclass(frozen=True, repr=False)
class Part:
    """Some small metrics whole, or some call paths of a large one. It has its own small tree of call paths."""

    design: Design
    rows: int
    paths: CallPaths  # all nodes of its tree, in order
    marks: Indices  # for each, the first of the marking patterns that it fits, or -1
    _paradigms: pa.Array
    _nodes: Indices  # their numbers in the whole tree
    _tree_size: int  # of the whole tree
    _metrics: Sequence[str]  # all that the keys count
    _shares: Sequence[_Share]
    _shards: Sequence[Shard]

    def batches(self) -> Iterator[Batch]:
        """Read the part."""
        shard = gathered(self._shards, _keys_of(self._shares))
        for share in self._shares:
            points = np.flatnonzero(~np.isnan(share.total))
            sample = next(self._blocks(shard, share.sample, points, _SAMPLE_CELLS))
            is_whole = len(sample.paths) == len(share.keys) and np.array_equal(share.sample, share.keys)
            own = iter([sample]) if is_whole else self._blocks(shard, share.keys, points, None)
            yield Batch(share.metric, points, share.total[points], share.count, sample, own)

    def companion(self, metric: str, paths: CallPaths, points: Indices) -> Floats:
        """The values (S, M, R) of a companion metric for the call paths of a block or a sample; NaN where absent."""
        keys = self._metrics.index(metric) * self._tree_size + self._nodes[paths.nodes]
        return next(self._blocks(gathered(self._shards, keys), keys, points, np.inf)).values

    def _blocks(self, shard: Shard, keys: Indices, points: Indices, cells: float | None) -> Iterator[Series]:
        """The series with some sorted keys of one metric, at some points of the design."""
        nodes, at = np.searchsorted(self._nodes, keys % self._tree_size), self.design.points[points]
        cell, point, value = shard.fetch(keys)
        column = inverse(points, len(self.design.full))[point]
        cell *= len(points)
        cell += column
        if (column < 0).any():  # a companion may have points that the metric lacks
            cell, value = cell[column >= 0], value[column >= 0]
        for part, values in dense_blocks(cell, value, len(keys), len(points), cells):
            yield Series(self.paths.take(nodes[part]), self._paradigms.take(nodes[part]), at, values)


def cut_into_parts(
    store: Store,
    view: View,
    metrics: Sequence[str],
    globs: Sequence[str],
    sample_size: int,
    executor: Executor,
    folder: Path | None = None,
    companions: Sequence[str] = (),
    marks: Sequence[str] = (),
) -> list[Part]:
    """Parts that hold the chosen metrics and call paths, in the order of both.

    Their rows wait in `folder`, if there is one and they are many. `Part.companion` can give the metrics `companions`.
    """
    whole = regroup(store, view, sorted({*metrics, *companions}), executor, folder)
    shares = _shares(whole, set(metrics), globs, sample_size, _runs(store, view, whole))
    packs = packed(shares, lambda share: share.rows, PART_ROWS // _PACKS_PER_PART)
    if not packs:
        raise UsageError("No measurement fits the selection. Widen --metric, --callpath or --where.")
    marked = np.full(len(whole.paths), -1)
    for n, glob in reversed(list(enumerate(marks))):
        marked[whole.paths.select(glob)] = n
    return [_part(whole, pack, companions, marked) for pack in packs]


def _shares(
    whole: Regrouped, wanted: set[str], globs: Sequence[str], sample_size: int, runs: Floats
) -> Iterator[_Share]:
    size, names = len(whole.paths), whole.metrics
    bounds = np.searchsorted(whole.keys, np.arange(len(names) + 1) * size)
    spans = {k: slice(bounds[k], bounds[k + 1]) for k, name in enumerate(names) if name in wanted}
    chosen, is_group = np.zeros(size, bool), are_groups(whole.paradigms)
    if globs:
        for k, span in spans.items():
            chosen[whole.keys[span] - k * size] = True
        chosen[chosen] = whole.paths.take(chosen).select(globs)
    for k, span in spans.items():
        keys, counts = whole.keys[span], whole.counts[span]
        own = keys if (repeats := is_group[keys - k * size]).all() else keys[~repeats]  # a group moves no other model
        metric = own[_spread(len(own), sample_size)], whole.totals[k] / runs[k], len(own)
        if globs:
            keys, counts = (column[chosen[keys - k * size]] for column in (keys, counts))
        ends = np.append(0, counts.cumsum())
        pieces = -(-ends[-1] // PART_ROWS)
        cuts = np.unique(np.searchsorted(ends, np.linspace(0, ends[-1], pieces + 1))) if pieces > 1 else [0, len(keys)]
        for start, stop in pairwise(cuts if pieces else []):
            yield _Share(names[k], keys[start:stop], *metric, int(ends[stop] - ends[start]))


def _runs(store: Store, view: View, whole: Regrouped) -> Floats:
    """How many runs have each metric at each point, shaped (K, M)."""
    design, place = whole.design, {name: k for k, name in enumerate(whole.metrics)}
    runs = np.zeros((len(place), len(design.points) + 1))  # the last column takes the points that are sliced away
    derived = parse_expressions(view.derive)
    for source in store.sources.values():
        points = design.position(source.point_array())
        own = np.array([place[name] for name in (*source.metrics, *derived) if name in place], np.int64)
        runs[own[:, None], points] += source.runs
    return np.maximum(runs[:, :-1], 1)


def _part(whole: Regrouped, shares: Sequence[_Share], companions: Sequence[str], marks: Indices) -> Part:
    keys, tree = _keys_of(shares), whole.paths.tree
    nodes = tree.with_callers(keys % len(tree))
    keys = _distinct([keys, *(whole.metrics.index(name) * len(tree) + nodes for name in companions)])
    paths, paradigms = CallPaths(tree.subtree(nodes), np.arange(len(nodes))), whole.paradigms.take(nodes)
    rows, shards = sum(share.rows for share in shares), [shard.only(keys) for shard in whole.shards]
    return Part(whole.design, rows, paths, marks[nodes], paradigms, nodes, len(tree), whole.metrics, shares, shards)


def _keys_of(shares: Sequence[_Share]) -> Indices:
    return _distinct([keys for share in shares for keys in (share.keys, share.sample)])


def _distinct(columns: Sequence[Indices]) -> Indices:
    keys = np.sort(np.concatenate(columns))
    return keys[np.diff(keys, prepend=-1) > 0]


def _spread(count: int, size: int) -> Indices:
    """Up to `size` of `count` positions. Steps of the golden ratio cannot fall in with a period of the call tree."""
    if count <= size:
        return np.arange(count)
    return np.unique((np.arange(size) * 0.6180339887498949 % 1 * count).astype(np.int64))
