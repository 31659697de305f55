"""From a profile's call nodes to its call paths: siblings with the same name become one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..errors import InputError
from ..profile import SEPARATOR, CallTree, Indices, escape

MAX_DEPTH = 20_000
MAX_TEXT = 1_000_000_000
"""Characters in all call paths of one profile. Paths repeat their callers, so this grows with depth squared."""


@dataclass(frozen=True)
class PathTree:
    """Distinct call paths in depth-first pre-order, so that each subtree is one range of positions.

    Only `callpaths` and `paradigms` are in alphabetical order; `ordering` holds the position of each.
    """

    callpaths: list[str]
    paradigms: list[str]
    ordering: Indices
    parents: Indices
    heights: Indices
    """The number of levels below each path: 0 for a leaf."""
    path_of_node: Indices


def merge_siblings(tree: CallTree, source: str) -> PathTree:
    """Merge same-named siblings, and their subtrees with them. `source` names the profile in errors."""
    _check(tree, source)
    paradigms = ("",) * len(tree.names) if tree.paradigms is None else tuple(tree.paradigms)
    try:
        return _merge(tuple(tree.names), tuple(tree.parents.tolist()), paradigms)
    except _TooLargeError as error:
        raise InputError(source, f"Its call tree {error}", "Filter recursive functions when you measure.") from None


class _TooLargeError(Exception):
    """A call tree past a limit."""


@lru_cache(maxsize=1)
def _merge(names: tuple[str, ...], callers: tuple[int, ...], paradigms: tuple[str, ...]) -> PathTree:
    """Runs of one program often have the same tree, which is then merged once."""
    escaped = {name: escape(name) for name in set(names)}
    paths: dict[tuple[int, str], int] = {}
    path_of_node = [-1] * (len(names) + 1)  # the spare entry answers for a root's parent, -1
    for node, (parent, name) in enumerate(zip(callers, names, strict=True)):
        path_of_node[node] = paths.setdefault((path_of_node[parent], escaped[name]), len(paths))
    parents = [parent for parent, _ in paths]
    positions, heights = _arrange(parents)
    if heights.max() >= MAX_DEPTH:
        raise _TooLargeError(f"is {heights.max() + 1:,} levels deep, and the limit is {MAX_DEPTH:,}")
    callpaths = _join(paths)

    order = np.argsort(positions[:-1])
    merged = positions[path_of_node[:-1]]
    first_nodes = np.unique(merged, return_index=True)[1]
    alphabetical = sorted(range(len(callpaths)), key=callpaths.__getitem__)
    return PathTree(
        callpaths=[callpaths[path] for path in alphabetical],
        paradigms=[paradigms[node] for node in first_nodes[positions[alphabetical]].tolist()],
        ordering=positions[alphabetical],
        parents=positions[parents][order],
        heights=heights[order],
        path_of_node=merged,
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


def _arrange(parents: list[int]) -> tuple[Indices, Indices]:
    """Each path's position in pre-order, followed by -1 for "no parent", and each path's height."""
    count = len(parents)
    sizes, heights = [1] * (count + 1), [0] * (count + 1)
    for path in range(count - 1, -1, -1):
        parent = parents[path]
        sizes[parent] += sizes[path]
        if heights[parent] <= heights[path]:
            heights[parent] = heights[path] + 1
    positions, next_free = [-1] * (count + 1), [0] * (count + 1)
    for path, parent in enumerate(parents):
        position = positions[path] = next_free[parent]
        next_free[parent] = position + sizes[path]
        next_free[path] = position + 1
    return np.array(positions), np.array(heights[:-1])


def _join(paths: dict[tuple[int, str], int]) -> list[str]:
    lengths: list[int] = []
    for parent, name in paths:
        lengths.append(len(name) if parent < 0 else lengths[parent] + len(SEPARATOR) + len(name))
    if sum(lengths) > MAX_TEXT:
        raise _TooLargeError(f"has call paths of {sum(lengths):,} characters in all, and the limit is {MAX_TEXT:,}")
    callpaths: list[str] = []
    for parent, name in paths:
        callpaths.append(name if parent < 0 else f"{callpaths[parent]}{SEPARATOR}{name}")
    return callpaths
