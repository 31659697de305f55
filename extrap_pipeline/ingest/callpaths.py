"""From a profile's call nodes to its call paths: siblings with the same name become one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.calltree.callpaths import CallPaths
from ..core.calltree.tree import TEXT, PathTree, depths_of, inverse
from ..errors import InputError
from ..profile import SEPARATOR, CallTree, Indices, escape

MAX_DEPTH = 20_000
MAX_TEXT = 4_000_000_000
"""Bytes in all call paths of one profile. Paths repeat their callers, so this grows with depth squared."""
_FILTER = "Filter recursive functions when you measure."


@dataclass(frozen=True, eq=False)
class MergedTree:
    """Distinct call paths in depth-first pre-order, so that each subtree is one range of positions.

    Only `paths` and `paradigms` are in alphabetical order; `ordering` holds the position of each.
    """

    paths: CallPaths
    paradigms: pa.Array
    ordering: Indices
    parents: Indices
    heights: Indices
    """The number of levels below each path: 0 for a leaf."""
    path_of_node: Indices


def merge_siblings(tree: CallTree, source: str) -> MergedTree:
    """Merge same-named siblings, and their subtrees with them. `source` names the profile in errors."""
    _check(tree, source)
    paradigms = ("",) * len(tree.names) if tree.paradigms is None else tuple(tree.paradigms)
    merged = _merge(tuple(tree.names), tree.parents.astype(np.int64).tobytes(), paradigms)
    if (size := merged.paths.tree.lengths.sum()) > MAX_TEXT:
        cause = f"Its call tree has call paths of {size:,} characters in all, and the limit is {MAX_TEXT:,}"
        raise InputError(source, cause, _FILTER)
    return merged


@lru_cache(maxsize=1)
def _merge(names: tuple[str, ...], callers: bytes, paradigms: tuple[str, ...]) -> MergedTree:
    """Runs of one program often have the same tree, which is then merged once."""
    parents = np.frombuffer(callers, np.int64)
    coded = pa.array(names, TEXT).dictionary_encode()
    escaped = pc.replace_substring(coded.dictionary, SEPARATOR, escape(SEPARATOR))
    tree, path_of_node = PathTree.build(parents, escaped, np.asarray(coded.indices))
    heights = np.zeros(len(tree), np.int64)
    for nodes in tree.levels[:0:-1]:
        np.maximum.at(heights, tree.parents[nodes], heights[nodes] + 1)
    first_nodes = inverse(path_of_node, len(tree))
    positions = tree.preorder(first_nodes)  # as the profile has them, so that its rows are read in their order
    order = inverse(positions, len(tree))
    return MergedTree(
        paths=CallPaths.of(tree),
        paradigms=pa.array(paradigms, pa.string()).take(first_nodes),
        ordering=positions,
        parents=np.append(positions, -1)[tree.parents[order]],
        heights=heights[order],
        path_of_node=positions[path_of_node],
    )


def _check(tree: CallTree, source: str) -> None:
    count = len(tree.names)
    if count == 0:
        raise InputError(source, "Its call tree is empty", "Check that the run finished and was instrumented.")
    if (
        tree.parents.shape != (count,)
        or (tree.paradigms is not None and len(tree.paradigms) != count)
        or ((tree.parents < -1) | (tree.parents >= np.arange(count))).any()
    ):
        cause = "The reader gave a call tree that does not list each node once, after its parent"
        raise InputError(source, cause, "Report this to the reader's authors.")
    if (depth := depths_of(tree.parents).max()) >= MAX_DEPTH:
        raise InputError(source, f"Its call tree is {depth + 1:,} levels deep, and the limit is {MAX_DEPTH:,}", _FILTER)
