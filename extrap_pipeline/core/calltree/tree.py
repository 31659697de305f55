"""One table of parents and region names, in which a call path is a number.

A whole call path repeats all its callers, so in a C++ program its text can have many kilobytes. The tree holds each
region once per call path. Nothing here loops over nodes, only over the levels of the tree.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...profile import SEPARATOR, Indices

TEXT = pa.large_string()
"""The type of all text that holds call paths. The offsets of Arrow's plain strings end at 2 GB."""


@dataclass(frozen=True, eq=False)
class PathTree:
    """Distinct call paths, numbered in the order of their text. So each comes after its caller."""

    parents: Indices  # -1 for a root
    names: pa.Array  # of the regions, with `->` escaped

    def __len__(self) -> int:
        return len(self.parents)

    def __getstate__(self) -> dict[str, object]:
        return {"parents": self.parents, "names": self.names}  # a worker does not need what is cached

    @classmethod
    def build(cls, parents: Indices, names: pa.Array, name_of: Indices | None = None) -> tuple[PathTree, Indices]:
        """The tree of call nodes in any order, and the number of each. Siblings with the same name become one.

        Node `k` is called `names[name_of[k]]`, or `names[k]` without `name_of`.
        """
        if not len(parents):
            return cls(parents, pa.array([], TEXT)), parents
        name_of = np.arange(len(parents)) if name_of is None else name_of
        as_leaf, as_caller = _name_ranks(names, name_of[parents[parents >= 0]])
        merged, example, levels = _merge_siblings(parents, as_leaf[name_of])
        parents, name_of = merged[parents[example]], name_of[example]
        number = np.append(_text_order(parents, levels, as_leaf[name_of], as_caller[name_of]), -1)
        order = inverse(number[:-1], len(parents))
        return cls(number[parents[order]], names.take(name_of[order]).cast(TEXT)), number[merged[:-1]]

    @classmethod
    def parse(cls, text: pa.Array) -> tuple[PathTree, Indices]:
        """The tree of call paths given as text, and the number of each. It also has the callers that `text` lacks."""
        text = text.cast(TEXT)
        pieces = pc.split_pattern(text, SEPARATOR, max_splits=1, reverse=True)
        offsets = np.asarray(pieces.offsets)
        nested = np.diff(offsets) > 1
        callers = pieces.values.take(offsets[:-1][nested]).dictionary_encode()
        found = _look_up(callers.dictionary, text)
        chains = pc.split_pattern(callers.dictionary.filter(found < 0), SEPARATOR)
        links, ends = chains.values.dictionary_encode(), np.asarray(chains.offsets)
        found[found < 0] = len(text) + ends[1:] - 1
        parents = np.arange(-1, len(text) + len(links) - 1)
        parents[: len(text)] = parents[len(text) + ends[:-1]] = -1
        parents[: len(text)][nested] = found[np.asarray(callers.indices)]
        names = pa.concat_arrays([pieces.values.take(offsets[1:] - 1), links.dictionary])
        name_of = np.concatenate([np.arange(len(text)), len(text) + np.asarray(links.indices)])
        tree, numbers = cls.build(parents, names, name_of)
        return tree, numbers[: len(text)]

    def equals(self, other: PathTree) -> bool:
        """Whether both have the same call paths, and so the same numbers."""
        return self is other or (np.array_equal(self.parents, other.parents) and bool(self.names.equals(other.names)))

    @cached_property
    def depths(self) -> Indices:
        """How many callers each node has."""
        return depths_of(self.parents)

    @cached_property
    def levels(self) -> list[Indices]:
        """The nodes of each depth, from the roots down."""
        return _by_depth(self.depths)

    @cached_property
    def lengths(self) -> Indices:
        """The bytes in the text of each call path."""
        own = np.asarray(pc.binary_length(self.names)) + len(SEPARATOR)
        return _sum_from_root(self.parents, own) - len(SEPARATOR)

    @cached_property
    def sizes(self) -> Indices:
        """How many nodes each subtree has."""
        return _subtree_sizes(self.parents, self.levels)

    def preorder(self, key: Indices) -> Indices:
        """Each node's position when it is followed at once by its callees, and siblings go by a key below 2^31."""
        return _sum_from_root(self.parents, _before(self.parents, key, self.sizes) + 1) - 1

    def with_callers(self, nodes: Indices) -> Indices:
        """These nodes and all above them, sorted and distinct."""
        wanted = np.zeros(len(self) + 1, bool)
        wanted[-1] = True
        while len(nodes := nodes[~wanted[nodes]]):
            wanted[nodes] = True
            nodes = self.parents[nodes]
        return np.flatnonzero(wanted[:-1])

    def with_callees(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which nodes are chosen, or lie below one that is."""
        return _sum_from_root(self.parents, chosen.astype(np.int64)) > 0

    def subtree(self, nodes: Indices) -> PathTree:
        """The tree of nodes from `with_callers`, numbered by their positions."""
        above = self.parents[nodes]
        return PathTree(np.where(above < 0, -1, np.searchsorted(nodes, above)), self.names.take(nodes))

    def text(self, nodes: Indices) -> pa.Array:
        """The whole call paths of these nodes.

        With `->` in front of each name but a root's, the names along the paths lie in memory as the paths do.
        """
        ends = np.cumsum(self.depths[nodes] + 1)
        steps, place = np.empty(ends[-1] if len(ends) else 0, np.int64), ends - 1
        while len(nodes):
            steps[place] = nodes
            nodes, place = self.parents[nodes], place - 1
            if nodes.min() < 0:
                nodes, place = nodes[nodes >= 0], place[nodes >= 0]
        _, offsets, data = self._steps.take(steps).buffers()
        bounds = np.frombuffer(offsets, np.int64, len(steps) + 1)[np.append(0, ends)]
        return pa.Array.from_buffers(TEXT, len(ends), [None, pa.py_buffer(bounds), data])

    @cached_property
    def _steps(self) -> pa.Array:
        arrows = pa.array(["", SEPARATOR], TEXT).take((self.parents >= 0).view(np.int8))
        return pc.binary_join_element_wise(arrows, self.names, pa.scalar("", TEXT))


def depths_of(parents: Indices) -> Indices:
    """How many callers each node has."""
    return _sum_from_root(parents, np.ones(len(parents), np.int64)) - 1


def inverse(chosen: Indices, size: int) -> Indices:
    """For each of `size` numbers, its first position in `chosen`, or -1."""
    positions = np.full(size, -1)
    positions[chosen[::-1]] = np.arange(len(chosen) - 1, -1, -1)
    return positions


def _look_up(wanted: pa.Array, text: pa.Array) -> Indices:
    """The position of each wanted text, or -1. Only text of a fitting length is hashed."""
    rows = np.flatnonzero(np.isin(np.asarray(pc.binary_length(text)), np.asarray(pc.binary_length(wanted))))
    return np.append(rows, -1)[np.array(pc.index_in(wanted, text.take(rows)).fill_null(-1), np.int64)]


def _name_ranks(names: pa.Array, callers: Indices) -> tuple[Indices, Indices]:
    """How each name sorts at the end of a call path, and how the names of callers do with `->` after them."""
    callers = np.flatnonzero(np.bincount(callers))
    arrow, nothing = pa.scalar(SEPARATOR, names.type), pa.scalar("", names.type)
    keys = pa.concat_arrays([names, pc.binary_join_element_wise(names.take(callers), arrow, nothing)])
    ranks = np.asarray(pc.rank(keys, tiebreaker="dense")).view(np.int64)
    as_caller = np.zeros(len(ranks), np.int64)
    as_caller[ranks[callers] - 1] = ranks[len(names) :]
    return ranks[: len(names)], as_caller[ranks[: len(names)] - 1]


def _merge_siblings(parents: Indices, names: Indices) -> tuple[Indices, Indices, list[Indices]]:
    """Number the call paths level by level: the path of each node and then -1, a node of each path, and the levels."""
    merged, span = np.full(len(parents) + 1, -1), int(names.max()) + 1
    bounds = [0]
    for nodes in _by_depth(depths_of(parents)):
        key = merged[parents[nodes]] * span + names[nodes]
        order = np.argsort(key, kind="stable")
        key = key[order]
        numbers = np.cumsum(np.append(False, key[1:] != key[:-1])) + bounds[-1]
        merged[nodes[order]] = numbers
        bounds.append(int(numbers[-1]) + 1)
    return merged, inverse(merged[:-1], bounds[-1]), [np.arange(*pair) for pair in pairwise(bounds)]


def _text_order(parents: Indices, levels: list[Indices], as_leaf: Indices, as_caller: Indices) -> Indices:
    """Each node's position in the order of the text.

    The callees of a node stay together, but not always right behind it: `f(int)` sorts between `f` and `f->g`. So
    among its siblings a node stands twice, for itself and for the block of its callees.
    """
    below = _subtree_sizes(parents, levels) - 1
    callers = np.flatnonzero(below)
    sizes = np.concatenate([np.ones(len(parents), np.int64), below[callers]])
    before = _before(np.append(parents, parents[callers]), np.append(as_leaf, as_caller[callers]), sizes)
    below[callers] = before[len(parents) :]
    order: Indices = np.append(_sum_from_root(parents, below), 0)[parents] + before[: len(parents)]
    return order


def _before(parents: Indices, key: Indices, sizes: Indices) -> Indices:
    """For each entry, the sum of the sizes of its siblings with a lower key."""
    order = np.argsort(parents * (int(key.max(initial=0)) + 1) + key, kind="stable")
    sizes = sizes[order]
    total = sizes.cumsum() - sizes
    total -= np.maximum.accumulate(np.where(np.diff(parents[order], prepend=-2), total, 0))
    sizes[order] = total
    return sizes


def _subtree_sizes(parents: Indices, levels: list[Indices]) -> Indices:
    sizes = np.ones(len(parents), np.int64)
    for nodes in levels[:0:-1]:
        np.add.at(sizes, parents[nodes], sizes[nodes])
    return sizes


def _sum_from_root(parents: Indices, weights: Indices) -> Indices:
    """For each node, the sum of its weight and its callers'. Each step doubles the distance that is summed up."""
    total: Indices = np.pad(weights, (0, 1))
    above = np.append(parents, -1)
    while above.max() >= 0:
        total += total[above]
        above = above[above]
    return total[:-1]


def _by_depth(depths: Indices) -> list[Indices]:
    order = np.argsort(depths.astype(np.min_scalar_type(depths.max(initial=0))), kind="stable")
    return np.split(order, np.bincount(depths).cumsum()[:-1])
