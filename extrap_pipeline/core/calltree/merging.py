"""Merging trees of call paths, with little more memory than they and the result take."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...profile import Indices
from .tree import TEXT, PathTree

NODES_AT_ONCE = 500_000
_SAMPLES_PER_RANGE = 50


def merge_trees(trees: Sequence[PathTree]) -> tuple[PathTree, list[Indices]]:
    """One tree with the call paths of all, and for each of them the new numbers of its nodes."""
    distinct: list[PathTree] = []
    by_size: dict[tuple[int, int], int] = {}
    which = []
    for tree in trees:
        known = by_size.get(size := (len(tree), tree.names.nbytes))
        if known is None or not distinct[known].equals(tree):
            known = by_size[size] = len(distinct)
            distinct.append(tree)
        which.append(known)
    if len(filled := [tree for tree in distinct if len(tree)]) == 1:
        merged, numbers = filled[0], [np.arange(len(tree)) for tree in distinct]
    elif sum(map(len, distinct)) <= NODES_AT_ONCE:
        merged, numbers = _at_once(distinct)
    else:
        merged, numbers = _range_by_range(distinct)
    return merged, [numbers[k] for k in which]


def _at_once(trees: Sequence[PathTree]) -> tuple[PathTree, list[Indices]]:
    starts = np.cumsum([0, *map(len, trees)])
    parents = [np.where(t.parents < 0, -1, t.parents + start) for t, start in zip(trees, starts, strict=False)]
    names = pa.concat_arrays([pa.array([], TEXT), *(tree.names for tree in trees)]).dictionary_encode()
    merged, numbers = PathTree.build(
        np.concatenate([starts[:0], *parents]), names.dictionary, np.asarray(names.indices)
    )
    return merged, np.split(numbers, starts[1:-1])


def _range_by_range(trees: Sequence[PathTree]) -> tuple[PathTree, list[Indices]]:
    """All trees are in the order of the text, so they can be cut at the same texts and merged range by range.

    The nodes of a range bring their callers along. Those from earlier ranges sort first, and have their numbers.
    """
    step = max(NODES_AT_ONCE // _SAMPLES_PER_RANGE, 1)
    samples = [_text(tree, np.arange(k * step // len(trees), len(tree), step)) for k, tree in enumerate(trees)]
    cuts = pa.concat_arrays(samples).sort()[_SAMPLES_PER_RANGE::_SAMPLES_PER_RANGE]
    bounds = np.array([[0, *_first_at_least(tree, cuts), len(tree)] for tree in trees])
    numbers = [np.empty(len(tree), np.int64) for tree in trees]
    parents, names, count = [], [], 0
    for lows, highs in zip(bounds.T[:-1], bounds.T[1:], strict=True):
        kept = {k: trees[k].with_callers(np.arange(lows[k], highs[k])) for k in np.flatnonzero(lows < highs).tolist()}
        merged, local = _at_once([trees[k].subtree(nodes) for k, nodes in kept.items()])
        final = np.full(len(merged) + 1, -1)
        for (k, nodes), own in zip(kept.items(), local, strict=False):
            final[own[nodes < lows[k]]] = numbers[k][nodes[nodes < lows[k]]]
        earlier = int((final >= 0).sum())
        final[earlier:-1] = np.arange(count, count := count + len(merged) - earlier)
        for (k, nodes), own in zip(kept.items(), local, strict=False):
            numbers[k][nodes] = final[own]
        parents.append(final[merged.parents[earlier:]])
        names.append(merged.names[earlier:])
    return PathTree(np.concatenate(parents), pa.concat_arrays(names)), numbers


def _first_at_least(tree: PathTree, texts: pa.Array) -> Indices:
    """For each text, the first node whose call path does not sort before it, by bisection."""
    low, high = np.zeros(len(texts), np.int64), np.full(len(texts), len(tree))
    while (is_open := low < high).any():
        middle = np.minimum((low + high) // 2, len(tree) - 1)
        is_before = np.asarray(pc.less(_text(tree, middle), texts))
        low, high = np.where(is_open & is_before, middle + 1, low), np.where(is_open & ~is_before, middle, high)
    return low


def _text(tree: PathTree, nodes: Indices) -> pa.Array:
    """The text of a few nodes, without what a large tree would cache for it."""
    kept = tree.with_callers(nodes)
    return tree.subtree(kept).text(np.searchsorted(kept, nodes))
