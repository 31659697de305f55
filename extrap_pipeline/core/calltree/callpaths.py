"""Columns of call paths: as numbers in a tree, and as text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...errors import UsageError, unknown_name
from ...profile import SEPARATOR, Indices
from ..settings import Names, as_list
from .merging import merge_trees
from .tree import PathTree, inverse

TEXT_AT_ONCE = 16 << 20
"""The most bytes of whole call paths that are held while they are written, read or searched."""
_PUNCTUATION = re.compile(r"[ -/:-@\[-`{-~]")


@dataclass(frozen=True, eq=False)
class CallPaths:
    """A column of call paths, each a number in one tree. Numbers sort as the text does."""

    tree: PathTree
    nodes: Indices

    def __len__(self) -> int:
        return len(self.nodes)

    @classmethod
    def of(cls, tree: PathTree) -> CallPaths:
        """All nodes of a tree, in order."""
        return cls(tree, np.arange(len(tree)))

    @classmethod
    def parse(cls, text: pa.Array) -> CallPaths:
        """From whole call paths."""
        return cls(*PathTree.parse(text))

    @classmethod
    def concat(cls, columns: Sequence[CallPaths]) -> CallPaths:
        """The columns one after another, in a common tree."""
        tree, numbers = merge_trees([column.tree for column in columns])
        nodes = [new[column.nodes] for new, column in zip(numbers, columns, strict=True)]
        return cls(tree, np.concatenate([np.zeros(0, np.int64), *nodes]))

    def take(self, rows: NDArray[Any] | slice) -> CallPaths:
        """The call paths at these positions, or where this mask is true."""
        return CallPaths(self.tree, self.nodes[rows])

    def unique(self) -> CallPaths:
        """The distinct call paths in the order of their text."""
        return CallPaths(self.tree, np.flatnonzero(np.bincount(self.nodes)))

    def pruned(self) -> CallPaths:
        """The same call paths in a tree that has only them and their callers."""
        kept = self.tree.with_callers(self.nodes)
        if len(kept) == len(self.tree):
            return self
        return CallPaths(self.tree.subtree(kept), np.searchsorted(kept, self.nodes))

    def text(self) -> pa.Array:
        """The whole call paths. Take the rows that are needed first, since this can be large."""
        kept = self._short_text
        return self.tree.text(self.nodes) if kept is None else kept

    @cached_property
    def _short_text(self) -> pa.Array | None:
        few = self.pruned() if 4 * len(self) < len(self.tree) else self
        return few.tree.text(few.nodes) if few.tree.lengths[few.nodes].sum() <= 2 * TEXT_AT_ONCE else None

    def slices(self) -> list[slice]:
        """The rows in ranges whose text has about `TEXT_AT_ONCE` bytes at most."""
        ends = self.tree.lengths[self.nodes].cumsum() // TEXT_AT_ONCE
        return [slice(*pair) for pair in pairwise([0, *(np.flatnonzero(np.diff(ends)) + 1).tolist(), len(self)])]

    def regions(self) -> pa.Array:
        """The last element of each call path."""
        return self.tree.names.take(self.nodes)

    def depths(self) -> Indices:
        """How many callers each call path has."""
        return self.tree.depths[self.nodes]

    def positions(self, among: CallPaths) -> Indices:
        """Where each call path first stands in `among`, or -1."""
        both = CallPaths.concat([self, among])
        return inverse(both.nodes[len(self) :], len(both.tree))[both.nodes[: len(self)]]

    def equal_to(self, text: str) -> NDArray[np.bool_]:
        """Which rows have this whole call path."""
        node = -1
        for name in text.split(SEPARATOR):
            callees = np.flatnonzero(self.tree.parents == node)
            if (found := pc.index(self.tree.names.take(callees), name).as_py()) < 0:
                return np.zeros(len(self), bool)
            node = callees[found]
        return np.equal(self.nodes, node)

    def parents(self) -> Indices:
        """For each call path, the position of its nearest caller in this column, or -1."""
        row: Indices = np.append(inverse(self.nodes, len(self.tree)), -1)
        above: Indices = np.append(self.tree.parents, -1)
        while (absent := (above >= 0) & (row[above] < 0)).any():
            above[absent] = above[above[absent]]
        return row[above[self.nodes]]

    def tree_order(self) -> Indices:
        """The order in which each call path is followed at once by its callees."""
        return np.argsort(self.tree.preorder(np.arange(len(self.tree)))[self.nodes], kind="stable")

    def with_callers(self) -> CallPaths:
        """These call paths and all their callers, each once, in the order of their text."""
        return CallPaths(self.tree, self.tree.with_callers(self.nodes))

    def select(self, globs: Names) -> NDArray[np.bool_]:
        """Which rows fit any of the patterns; all if there is none. One that fits nothing gets the closest names."""
        patterns = as_list(globs)
        chosen = np.full(len(self), not patterns)
        for glob in patterns:
            found = self.matching(glob)
            if not found.any():
                names = pc.unique(next(self._texts()) if SEPARATOR in glob else self.regions())
                raise unknown_name("call path", glob, names.to_pylist())
            chosen |= found
        return chosen

    def named(self, glob: str) -> NDArray[np.bool_]:
        """The call path that has this text, whatever `*` or `?` its names hold, or else those that are `matching`."""
        exact = self.equal_to(glob)
        return exact if exact.any() else self.matching(glob)

    def matching(self, glob: str) -> NDArray[np.bool_]:
        """Which call paths fit a pattern, in which only `*` and `?` are special.

        A pattern that fits no whole call path is tried on their ends, so that a region's name alone finds it, and then
        on the function's name in a signature such as `void Domain::solve(int)`.
        """
        body = _PUNCTUATION.sub(lambda sign: {"*": ".*", "?": "."}.get(sign[0], rf"\x{ord(sign[0]):02x}"), glob)
        try:
            found = _search(self._texts(), f"(?s)^{body}$")
            if not found.any():
                found = _search(self._texts(), f"(?s){SEPARATOR}{body}$")
            if not found.any():
                found = _search([self.regions()], rf"(?s)^([^(]*[ :*&])?{body}\(")
            return found
        except (pa.ArrowInvalid, UnicodeEncodeError) as error:
            raise UsageError(f"The pattern {glob[:80]!r} cannot be used. Shorten it with *.") from error

    def _texts(self) -> Iterator[pa.Array]:
        if len(parts := self.slices()) <= 2:
            yield self.text()
        else:
            yield from (self.take(part).text() for part in parts)


def positions(paths: pa.Array, among: pa.Array) -> Indices:
    """Where each text stands in `among`, or -1."""
    return np.array(pc.index_in(paths, among).fill_null(-1), dtype=np.int64)


def _search(texts: Iterable[pa.Array], expression: str) -> NDArray[np.bool_]:
    return np.concatenate([np.asarray(pc.match_substring_regex(text, expression)) for text in texts])
